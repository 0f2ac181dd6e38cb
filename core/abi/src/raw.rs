//! Reading and writing C arrays and strings by address. Nothing here assumes alignment.

use std::ffi::CStr;

use cltape_api::cl::cl_image_desc;
use cltape_api::{Class, Ints, PropertyList};

/// The size of a pointer or a `size_t`.
pub(crate) const WORD: usize = size_of::<usize>();

/// No page is smaller than this.
const PAGE: u64 = 4096;

/// The offset and width of each field of `cl_image_desc`. The last is a handle.
pub(crate) const DESCRIPTOR: [(usize, usize); 10] = {
    use std::mem::offset_of;
    [
        (offset_of!(cl_image_desc, image_type), 4),
        (offset_of!(cl_image_desc, image_width), WORD),
        (offset_of!(cl_image_desc, image_height), WORD),
        (offset_of!(cl_image_desc, image_depth), WORD),
        (offset_of!(cl_image_desc, image_array_size), WORD),
        (offset_of!(cl_image_desc, image_row_pitch), WORD),
        (offset_of!(cl_image_desc, image_slice_pitch), WORD),
        (offset_of!(cl_image_desc, num_mip_levels), 4),
        (offset_of!(cl_image_desc, num_samples), 4),
        (offset_of!(cl_image_desc, buffer), WORD),
    ]
};

pub(crate) fn property_width(list: PropertyList) -> usize {
    if list.is_narrow() { WORD } else { 8 }
}

/// Whether a range can be read, given that its first byte can. An application that tests error
/// paths may name more than it owns, and the driver would refuse the call without reading.
#[inline]
pub(crate) fn continues(address: u64, length: u64) -> bool {
    let Some(last) = address.checked_add(length.saturating_sub(1)) else { return false };
    address / PAGE == last / PAGE || (is_mapped(address, length) && is_readable(last))
}

pub(crate) fn page_size() -> u64 {
    // SAFETY: sysconf has no preconditions.
    unsafe { libc::sysconf(libc::_SC_PAGESIZE) as u64 }
}

/// `msync` would tell the same, but valgrind takes it for a read of the whole pages.
pub(crate) fn is_mapped(address: u64, length: u64) -> bool {
    const PAGES_AT_ONCE: u64 = 1024;
    let page = page_size();
    let Ok(end) = usize::try_from(address.saturating_add(length)) else { return false };
    let step = (PAGES_AT_ONCE * page) as usize;
    // qemu-user reads this as a string, so the last byte stays 0.
    let mut resident = [0; PAGES_AT_ONCE as usize + 1];
    ((address - address % page) as usize..end).step_by(step).all(|start| {
        let length = step.min(end - start);
        // SAFETY: the kernel checks the range, and writes one byte for each of its pages.
        let failed = unsafe { libc::mincore(start as *mut _, length, resident.as_mut_ptr()) } != 0;
        !(failed && std::io::Error::last_os_error().raw_os_error() == Some(libc::ENOMEM))
    })
}

/// Tells a guard page from memory. Where the kernel will not say, the answer is yes.
fn is_readable(address: u64) -> bool {
    let mut byte = 0u8;
    let local = libc::iovec { iov_base: (&raw mut byte).cast(), iov_len: 1 };
    let remote = libc::iovec { iov_base: address as usize as *mut _, iov_len: 1 };
    // SAFETY: the kernel checks the remote address, and writes one byte to `byte`.
    let read = unsafe { libc::process_vm_readv(libc::getpid(), &local, 1, &remote, 1, 0) };
    read == 1 || std::io::Error::last_os_error().raw_os_error() != Some(libc::EFAULT)
}

/// # Safety
/// The range is readable for as long as the slice is used.
pub(crate) unsafe fn bytes<'a>(address: u64, length: u64) -> &'a [u8] {
    if length == 0 {
        return &[];
    }
    // SAFETY: the caller's promise.
    unsafe { std::slice::from_raw_parts(address as usize as *const u8, length as usize) }
}

/// # Safety
/// The range is writable for as long as the slice is used.
pub(crate) unsafe fn bytes_mut<'a>(address: u64, length: u64) -> &'a mut [u8] {
    if length == 0 {
        return &mut [];
    }
    // SAFETY: the caller's promise.
    unsafe { std::slice::from_raw_parts_mut(address as usize as *mut u8, length as usize) }
}

/// # Safety
/// There is a NUL-terminated string at `address`.
pub(crate) unsafe fn string<'a>(address: u64) -> &'a [u8] {
    // SAFETY: the caller's promise.
    unsafe { CStr::from_ptr(address as usize as *const _) }.to_bytes()
}

/// Reads an unsigned integer of 4 or 8 bytes.
///
/// # Safety
/// `width` bytes are readable at `address`.
pub(crate) unsafe fn int(address: u64, width: usize) -> u64 {
    // SAFETY: the caller's promise.
    unsafe {
        match width {
            4 => (address as usize as *const u32).read_unaligned().into(),
            _ => (address as usize as *const u64).read_unaligned(),
        }
    }
}

/// # Safety
/// `count` integers of `width` bytes are readable at `address`.
pub(crate) unsafe fn ints(address: u64, count: u64, width: usize) -> Ints {
    // SAFETY: the caller's promise.
    (0..count).map(|index| unsafe { int(address + index * width as u64, width) }).collect()
}

/// Writes integers of 4 or 8 bytes one after another.
///
/// # Safety
/// There is room for all of them at `address`.
pub(crate) unsafe fn write_ints(address: u64, width: usize, ints: impl IntoIterator<Item = u64>) {
    for (index, int) in ints.into_iter().enumerate() {
        let place = address as usize + index * width;
        // SAFETY: the caller's promise.
        unsafe {
            match width {
                4 => (place as *mut u32).write_unaligned(int as u32),
                _ => (place as *mut u64).write_unaligned(int),
            }
        }
    }
}

/// Replaces the handles in a property list, between their pointers and their ids.
pub(crate) fn map_handles(list: PropertyList, ints: &mut [u64], map: impl Fn(Class, u64) -> u64) {
    // A handle that maps to null would end an inner list, so the layout is worked out first.
    let handles = (0..ints.len()).filter_map(|at| Some((at, list.handle_at(ints, at)?)));
    for (at, class) in handles.collect::<Vec<_>>() {
        ints[at] = map(class, ints[at]);
    }
}

#[cfg(test)]
mod tests {
    use cltape_api::Host;

    use super::is_mapped;
    use crate::ThisProcess;

    #[test]
    fn a_hole_is_found_however_far_into_a_range_it_is() {
        const PIECE: u64 = 64 << 10;
        let (start, hole) =
            (ThisProcess.allocate(200 * PIECE, PIECE).unwrap().address(), 150 * PIECE);
        assert!(is_mapped(start + 1, 200 * PIECE - 1));
        // SAFETY: the allocation is this test's own, and is not used again.
        unsafe { libc::munmap((start + hole) as usize as *mut _, PIECE as usize) };
        assert!(is_mapped(start + 1, hole - 1));
        assert!(!is_mapped(start + 1, 200 * PIECE - 1) && !is_mapped(start, u64::MAX));
    }
}
