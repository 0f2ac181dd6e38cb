//! A capture as its frames, to change what is in them and keep the checksums right.

use twox_hash::XxHash3_64;

const SIGNATURE: usize = 12;
const HEADER: usize = 17;
/// The tag of a piece of data in zstd, and the size of the name that comes before that.
pub const COMPRESSED: u8 = 5;
pub const NAME: usize = 24;

pub fn holds_records(tag: u8) -> bool {
    tag == 3
}

/// Gives `change` the tag and the payload of each frame in turn. Records are given unpacked.
pub fn rewrite(file: &[u8], mut change: impl FnMut(&mut u8, &mut Vec<u8>)) -> Vec<u8> {
    let (mut out, mut rest) = (file[..SIGNATURE].to_vec(), &file[SIGNATURE..]);
    while let Some((header, after)) = rest.split_at_checked(HEADER) {
        let length = u32::from_le_bytes(header[1..5].try_into().unwrap());
        let (mut tag, mut payload) = (header[0], after[..length as usize].to_vec());
        rest = &after[length as usize..];
        if holds_records(tag) {
            payload = zstd::decode_all(&payload[..]).unwrap();
        }
        change(&mut tag, &mut payload);
        if holds_records(tag) {
            payload = zstd::bulk::compress(&payload, 1).unwrap();
        }
        out.extend(frame(tag, &payload));
    }
    out
}

fn frame(tag: u8, payload: &[u8]) -> Vec<u8> {
    let mut frame = vec![tag];
    frame.extend((payload.len() as u32).to_le_bytes());
    frame.extend(XxHash3_64::oneshot(payload).to_le_bytes());
    frame.extend((XxHash3_64::oneshot(&frame) as u32).to_le_bytes());
    frame.extend(payload);
    frame
}
