//! The records of one process of a packed capture, block by block.

use crate::frame::{self, Frame, LARGEST_BLOCK};
use crate::pages::Pages;
use crate::reader::damaged;
use crate::{Error, Meter, Record, decode};

/// The records of one process, in order. None follows an error.
pub struct Records<'a> {
    file: &'a Pages,
    meter: &'a Meter,
    /// The offsets of the blocks that are left, and of the one before them.
    blocks: &'a [u64],
    offset: u64,
    block: Vec<u8>,
    position: usize,
    time: u64,
    record: Record,
}

impl<'a> Records<'a> {
    pub(crate) fn new(file: &'a Pages, blocks: &'a [u64], meter: &'a Meter) -> Records<'a> {
        let (offset, block, position, time) = Default::default();
        Records { file, meter, blocks, offset, block, position, time, record: Record::Fork }
    }

    /// Borrows the next record. That is much faster than moving it out, as the iterator does.
    pub fn advance(&mut self) -> Result<Option<&Record>, Error> {
        match self.read() {
            Ok(has_read) => Ok(has_read.then_some(&self.record)),
            Err(error) => {
                (self.blocks, self.position) = (&[], self.block.len());
                Err(error)
            }
        }
    }

    fn read(&mut self) -> Result<bool, Error> {
        while self.position == self.block.len() {
            let Some(&offset) = self.blocks.split_off_first() else { return Ok(false) };
            self.unpack(offset)?;
        }
        self.position += decode::record(&self.block[self.position..], &mut self.record)?;
        if let Some(time) = self.record.time_mut() {
            self.time = frame::from_step(*time, self.time);
            *time = self.time;
        }
        Ok(true)
    }

    #[cold]
    fn unpack(&mut self, offset: u64) -> Result<(), Error> {
        // In the file, a block comes after the payloads that its records name.
        self.meter.tell(std::mem::replace(&mut self.offset, offset), self.file.length());
        let frame = Frame::at(self.file, offset).ok_or_else(|| damaged("it changed"))?;
        let packed = &*frame.checked()?;
        let size = zstd::zstd_safe::get_frame_content_size(packed).ok().flatten();
        let size = size.filter(|&size| size <= LARGEST_BLOCK as u64);
        let block = size.and_then(|size| zstd::bulk::decompress(packed, size as usize).ok());
        self.block = block.ok_or_else(|| damaged("a block of records does not unpack"))?;
        (self.position, self.time) = (0, 0);
        Ok(())
    }
}

impl Iterator for Records<'_> {
    type Item = Result<Record, Error>;

    fn next(&mut self) -> Option<Self::Item> {
        let found = self.advance().transpose()?.map(drop);
        Some(found.map(|()| std::mem::replace(&mut self.record, Record::Fork)))
    }
}

impl Drop for Records<'_> {
    fn drop(&mut self) {
        self.meter.end(self.file.length());
    }
}
