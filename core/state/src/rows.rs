//! A box of bytes: rows and slices, with padding between them that is never touched.

use std::ops::Range;

use cltape_api::{Host, Pointer};

/// The start is a pointer into host memory, or an offset in an allocation. Only a box that was made
/// from a [`Pointer`] of the C boundary or the allocator can be read or written.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Rows {
    start: Pointer,
    /// Bytes in a row, rows in a slice, and slices.
    size: [u64; 3],
    /// Between rows, and between slices.
    pitch: [u64; 2],
    end: u64,
}

impl Rows {
    /// `None` if the range does not fit in 64 bits.
    pub fn linear(start: impl Into<Pointer>, length: u64) -> Option<Rows> {
        Rows::pitched(start, [0; 3], [length, 1, 1], [0; 2])
    }

    /// The box of `size` at `origin`, both in bytes, rows and slices. A pitch of 0 means no padding.
    pub fn pitched(
        base: impl Into<Pointer>,
        origin: [u64; 3],
        size: [u64; 3],
        pitch: [u64; 2],
    ) -> Option<Rows> {
        let row = if pitch[0] == 0 { size[0] } else { pitch[0] };
        let slice = if pitch[1] == 0 { row.checked_mul(size[1])? } else { pitch[1] };
        let offset = |[x, y, z]: [u64; 3]| {
            x.checked_add(y.checked_mul(row)?)?.checked_add(z.checked_mul(slice)?)
        };
        let start = base.into().checked_add(offset(origin)?)?;
        let length = size[0].checked_mul(size[1])?.checked_mul(size[2])?;
        let span = if length == 0 { 0 } else { offset([size[0], size[1] - 1, size[2] - 1])? };
        let end = start.address().checked_add(span)?;
        let packed =
            (size[1] <= 1 || row == size[0]) && (size[2] <= 1 || slice == size[0] * size[1]);
        Some(if packed || length == 0 {
            Rows { start, size: [length, 1, 1], pitch: [length; 2], end }
        } else {
            Rows { start, size, pitch: [row, slice], end }
        })
    }

    pub fn start(&self) -> u64 {
        self.start.address()
    }

    /// The start, with the right to use the memory there.
    pub fn pointer(&self) -> Pointer {
        self.start
    }

    /// From the first byte to the last, padding included.
    pub fn span(&self) -> Range<u64> {
        self.start()..self.end
    }

    /// The bytes, without padding.
    pub fn length(&self) -> u64 {
        self.size.iter().product()
    }

    /// Bytes in a row, rows in a slice, and slices.
    pub fn size(&self) -> [u64; 3] {
        self.size
    }

    /// Between rows, and between slices.
    pub fn pitch(&self) -> [u64; 2] {
        self.pitch
    }

    pub fn is_contiguous(&self) -> bool {
        self.size[1] * self.size[2] == 1
    }

    pub fn overlaps(&self, other: &Rows) -> bool {
        self.start().max(other.start()) < self.end.min(other.end)
    }

    pub fn is_mapped(&self, host: &dyn Host) -> bool {
        host.is_mapped(self.start, self.end - self.start())
    }

    fn row_start(&self, row: u64) -> Pointer {
        self.start.offset(row % self.size[1] * self.pitch[0] + row / self.size[1] * self.pitch[1])
    }

    /// Gives `reader` each row in turn.
    pub fn read(&self, host: &dyn Host, reader: &mut dyn FnMut(&[u8])) {
        for row in 0..self.size[1] * self.size[2] {
            host.read(self.row_start(row), self.size[0], reader);
        }
    }

    /// Copies the bytes to another box. The two may overlap.
    pub fn copy_to(&self, other: &Rows, host: &dyn Host) {
        if self == other {
            return;
        }
        if self.overlaps(other) {
            let mut bytes = Vec::new();
            self.read(host, &mut |row| bytes.extend_from_slice(row));
            return other.write(host, 0, &bytes);
        }
        let mut position = 0;
        self.read(host, &mut |row| {
            other.write(host, position, row);
            position += row.len() as u64;
        });
    }

    /// Whether a byte is in both boxes. Unlike [`Rows::overlaps`], this does not count padding.
    /// The rows of each must ascend.
    pub fn shares_bytes(&self, other: &Rows) -> bool {
        let (mut own, mut others) = (0, 0);
        while self.overlaps(other) && own < self.rows() && others < other.rows() {
            let (start, other_start) =
                (self.row_start(own).address(), other.row_start(others).address());
            if start + self.size[0] <= other_start {
                own += 1;
            } else if other_start + other.size[0] <= start {
                others += 1;
            } else {
                return true;
            }
        }
        false
    }

    fn rows(&self) -> u64 {
        self.size[1] * self.size[2]
    }

    /// Writes `bytes` from `position` on, where positions do not count padding. Whatever does not
    /// fit is dropped.
    pub fn write(&self, host: &dyn Host, mut position: u64, mut bytes: &[u8]) {
        while !bytes.is_empty() && position < self.length() {
            let (row, column) = (position / self.size[0], position % self.size[0]);
            let length = (self.size[0] - column).min(bytes.len() as u64);
            let (piece, rest) = bytes.split_at(length as usize);
            host.write(self.row_start(row).offset(column), length, &mut |place| {
                place.copy_from_slice(piece)
            });
            (position, bytes) = (position + length, rest);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::Rows;

    #[test]
    fn a_padded_box_ends_at_its_last_row() {
        let rows = Rows::pitched(1000, [2, 1, 1], [4, 3, 2], [10, 50]).unwrap();
        assert_eq!((rows.span(), rows.length(), rows.is_contiguous()), (1062..1136, 24, false));
        assert_eq!([0, 2, 3, 5].map(|row| rows.row_start(row).address()), [1062, 1082, 1112, 1132]);
    }

    #[test]
    fn a_box_without_padding_is_one_row() {
        assert_eq!(Rows::pitched(8, [0; 3], [4, 3, 2], [4, 0]), Rows::linear(8, 24));
        assert_eq!(Rows::pitched(8, [0; 3], [4, 1, 1], [99, 999]), Rows::linear(8, 4));
    }

    #[test]
    fn boxes_side_by_side_share_no_byte() {
        let at = |x, y| Rows::pitched(0, [x, y, 0], [4, 3, 1], [10, 0]).unwrap();
        assert!(at(0, 0).overlaps(&at(4, 0)) && !at(0, 0).shares_bytes(&at(4, 0)));
        assert!(at(0, 0).shares_bytes(&at(3, 2)) && !at(0, 0).shares_bytes(&at(3, 3)));
    }

    #[test]
    fn sizes_that_overflow_are_refused() {
        assert_eq!(Rows::linear(2, u64::MAX), None);
        assert_eq!(Rows::pitched(0, [0; 3], [1 << 32, 1 << 32, 1], [0; 2]), None);
        assert_eq!(Rows::pitched(0, [0, 2, 0], [1; 3], [u64::MAX, 1]), None);
    }
}
