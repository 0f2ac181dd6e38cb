//! What new memory holds, and which results depend on it.
//!
//! A word that equals [`GARBAGE`] has not been written. A kernel that reads one runs a second time
//! with zeros there, and the bytes that come out differently are *tainted*. Copies and later
//! kernels carry the taint along. It becomes a finding only when the application reads it back, so
//! a kernel may compute on padding that nobody looks at.

/// As a float this is a signalling NaN, so it survives a multiplication by zero, and any arithmetic
/// changes its bits. As an integer it is large, and it is rare in real data.
pub(super) const GARBAGE: u32 = 0x7fbb_aded;

const WORD: [u8; 4] = GARBAGE.to_ne_bytes();

/// How many bytes lie between `address` and the next whole word.
fn before_word(address: u64, bytes: &[u8]) -> usize {
    ((address.wrapping_neg() % 4) as usize).min(bytes.len())
}

pub(super) fn fill(address: u64, bytes: &mut [u8]) {
    let mut done = bytes.len().min(4);
    for (offset, byte) in bytes[..done].iter_mut().enumerate() {
        *byte = WORD[((address % 4) as usize + offset) % 4];
    }
    while done < bytes.len() {
        let more = done.min(bytes.len() - done);
        bytes.copy_within(..more, done);
        done += more;
    }
}

/// How many bytes are in words of garbage.
pub(super) fn count(address: u64, bytes: &[u8]) -> u64 {
    memchr::memmem::find_iter(bytes, &WORD)
        .filter(|&at| (address + at as u64).is_multiple_of(4))
        .count() as u64
        * 4
}

/// Makes the bytes what they would be on a device whose new memory holds zeros.
pub(super) fn replace_by_zeros(address: u64, bytes: &mut [u8]) {
    let skipped = before_word(address, bytes);
    let words = bytes[skipped..].as_chunks_mut().0.iter_mut();
    words.filter(|word| **word == WORD).for_each(|word| *word = [0; 4]);
}

pub(super) fn xor(bytes: &mut [u8], with: &[u8]) {
    bytes.iter_mut().zip(with).for_each(|(byte, with)| *byte ^= with);
}

/// Turns the result of the run with zeros into the taint of `result`: the bits that differ, apart
/// from garbage that was only left alone or copied. Returns whether there are any.
pub(super) fn into_taint(address: u64, with_zeros: &mut [u8], result: &[u8]) -> bool {
    let mut expected = result.to_vec();
    replace_by_zeros(address, &mut expected);
    let differs = *with_zeros != *expected;
    if differs {
        xor(with_zeros, &expected)
    } else {
        with_zeros.fill(0)
    }
    differs
}

#[cfg(test)]
mod tests {
    use super::{GARBAGE, count, fill, into_taint, replace_by_zeros};

    #[test]
    fn garbage_lines_up_with_its_address() {
        for (address, length, whole) in [(0, 16, 16), (1, 16, 12), (3, 5, 4), (2, 1, 0), (0, 0, 0)]
        {
            let mut bytes = vec![1; length];
            fill(address, &mut bytes);
            assert_eq!(count(address, &bytes), whole);
            replace_by_zeros(address, &mut bytes);
            assert_eq!(bytes.iter().filter(|&&byte| byte == 0).count() as u64, whole);
        }
    }

    #[test]
    fn copied_garbage_is_no_taint_and_computed_garbage_is() {
        let bytes = |words: [u32; 3]| words.map(u32::to_ne_bytes).concat();
        let mut with_zeros = bytes([0, 7, 0]);
        assert!(!into_taint(0, &mut with_zeros, &bytes([GARBAGE, 7, GARBAGE])));
        assert_eq!(with_zeros, [0; 12]);
        let mut with_zeros = bytes([0, 7, 1]);
        assert!(into_taint(0, &mut with_zeros, &bytes([GARBAGE, 7, GARBAGE + 1])));
        assert_eq!(with_zeros, bytes([0, 0, (GARBAGE + 1) ^ 1]));
    }
}
