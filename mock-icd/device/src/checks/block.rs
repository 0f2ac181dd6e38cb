//! Memory of the checker's own, and comparisons between boxes of bytes.

use std::ops::Range;

use cltape_api::{Host, Pointer};
use cltape_state::Rows;

/// Zeroed pages, which are committed as they are touched.
pub(super) struct Block {
    pub(super) start: Pointer,
    pub(super) size: u64,
    host: &'static dyn Host,
}

impl Block {
    pub(super) fn new(host: &'static dyn Host, size: u64) -> Option<Block> {
        Some(Block { start: host.allocate(size, host.page_size())?, size, host })
    }

    /// The box of the same shape as `rows`, at `offset` in this block.
    pub(super) fn like(&self, rows: &Rows, offset: u64) -> Rows {
        moved(rows, self.start.offset(offset))
    }
}

impl Drop for Block {
    fn drop(&mut self) {
        self.host.free(self.start);
    }
}

/// The box of the same shape at another place, which must have room for it.
pub(super) fn moved(rows: &Rows, start: Pointer) -> Rows {
    Rows::pitched(start, [0; 3], rows.size(), rows.pitch()).expect("the box is inside its memory")
}

/// The bytes of `range`, which counts from `start` and is inside its memory.
pub(super) fn part(start: Pointer, range: Range<u64>) -> Rows {
    Rows::linear(start.offset(range.start), range.end - range.start)
        .expect("the range is inside its memory")
}

/// Where each row starts.
pub(super) fn row_starts(rows: &Rows) -> impl Iterator<Item = Pointer> {
    let ([_, height, depth], [row, slice], start) = (rows.size(), rows.pitch(), rows.pointer());
    (0..depth).flat_map(move |z| (0..height).map(move |y| start.offset(z * slice + y * row)))
}

pub(super) fn edit(rows: &Rows, host: &dyn Host, mut editor: impl FnMut(u64, &mut [u8])) {
    for start in row_starts(rows) {
        host.write(start, rows.size()[0], &mut |row| editor(start.address(), row));
    }
}

pub(super) fn bytes(rows: &Rows, host: &dyn Host) -> Vec<u8> {
    let mut bytes = Vec::with_capacity(rows.length() as usize);
    rows.read(host, &mut |row| bytes.extend_from_slice(row));
    bytes
}

/// The position of the first byte that differs between two boxes of one length.
pub(super) fn first_difference(one: &Rows, other: &Rows, host: &dyn Host) -> Option<u64> {
    let position = |one: &[u8], other: &[u8]| {
        (one != other).then(|| one.iter().zip(other).take_while(|(a, b)| a == b).count() as u64)
    };
    if one == other {
        return None;
    }
    if one.size() != other.size() {
        return position(&bytes(one, host), &bytes(other, host));
    }
    let width = one.size()[0];
    row_starts(one).zip(row_starts(other)).zip(0..).find_map(|((one, other), row)| {
        let mut found = None;
        host.read(one, width, &mut |one| {
            host.read(other, width, &mut |it| found = position(one, it))
        });
        Some(row * width + found?)
    })
}
