//! Writing a packed capture.

use std::io::{self, Write};

use rustc_hash::{FxHashMap, FxHashSet};
use serde::Serialize;
use zstd::bulk::Compressor;

use crate::frame::{self, CHUNK, LARGEST_BLOCK, MAGIC, Tag};
use crate::parts::{self, Cutter};
use crate::{Attachment, Blob, Capture, Error, Process, Record, Run, VERSION};

/// Records are compressed in blocks of about this size.
const BLOCK: usize = 1 << 20;

/// Forked processes begin with the same records, and share each whole block of those.
const INHERITED_BLOCK: usize = 64 << 10;

/// Writes processes one after another. Add a payload before the record that names it, so that any
/// prefix of the file is a whole capture.
pub struct Writer<W> {
    out: W,
    compressor: Compressor<'static>,
    block: Vec<u8>,
    /// The bytes of data that have gone into the file ahead of the block.
    ahead: u64,
    time: u64,
    stored: FxHashSet<Blob>,
    /// The records are those that a process has from before its fork.
    is_inherited: bool,
    /// The numbers of the blocks of such records.
    inherited: FxHashMap<Blob, u32>,
    blocks: u32,
    /// How many more bytes of records a reader will unpack.
    room: u64,
}

impl<W: Write> Writer<W> {
    pub fn new(mut out: W, run: &Run) -> io::Result<Writer<W>> {
        out.write_all(MAGIC)?;
        out.write_all(&VERSION.to_le_bytes())?;
        let compressor = Compressor::new(zstd::DEFAULT_COMPRESSION_LEVEL)?;
        let (block, ahead, time, stored, is_inherited, inherited, blocks) = Default::default();
        let room = frame::SPARE_RECORDS;
        let mut writer = Writer {
            out,
            compressor,
            block,
            ahead,
            time,
            stored,
            is_inherited,
            inherited,
            blocks,
            room,
        };
        writer.describe(Tag::Run, run)?;
        Ok(writer)
    }

    pub fn begin_process(&mut self, process: &Process) -> io::Result<()> {
        self.flush_block()?;
        self.is_inherited = process.forked;
        self.describe(Tag::Process, process)
    }

    pub fn add_record(&mut self, mut record: Record) -> io::Result<()> {
        if matches!(record, Record::Fork) {
            self.flush_block()?;
            self.is_inherited = false;
        }
        if let Some(time) = record.time_mut() {
            (*time, self.time) = (frame::to_step(*time, self.time), *time);
        }
        let block = std::mem::take(&mut self.block);
        self.block =
            postcard::serialize_with_flavor(&record, Block(block)).map_err(io::Error::other)?;
        let full = if self.is_inherited { INHERITED_BLOCK } else { BLOCK };
        if self.block.len() >= full { self.flush_block() } else { Ok(()) }
    }

    pub fn has_blob(&self, blob: Blob) -> bool {
        self.stored.contains(&blob)
    }

    /// Stores `bytes`, which `blob` must name, unless they are stored already.
    pub fn add_blob(&mut self, blob: Blob, bytes: &[u8]) -> io::Result<()> {
        if !self.begin_blob(blob)? {
            return Ok(());
        }
        bytes.chunks(CHUNK).try_for_each(|chunk| self.add_chunk(blob, chunk))
    }

    /// The same for the data of an attachment, which `read` gives piece by piece.
    pub fn add_data(
        &mut self,
        attachment: &Attachment,
        read: impl FnOnce(&mut dyn FnMut(&[u8]) -> io::Result<()>) -> Result<(), Error>,
    ) -> Result<(), Error> {
        let Some(blob) = attachment.blob().filter(|&blob| !self.has_blob(blob)) else {
            return Ok(());
        };
        if attachment.is_shared() && parts::is_cut(blob.length) {
            let mut cutter = Cutter::new(|bytes| {
                let part = Blob::of(bytes);
                self.add_blob(part, bytes).map(|()| part)
            });
            read(&mut |piece| cutter.add(piece))?;
            let list = cutter.finish()?;
            self.stored.insert(blob);
            return Ok(frame::write(&mut self.out, Tag::Parts, &[&blob.to_bytes(), &list])?);
        }
        self.begin_blob(blob)?;
        // The pieces of data that was cut into parts are smaller than a frame.
        let (mut chunk, mut left) = (Vec::new(), blob.length);
        read(&mut |piece| {
            piece.chunks(CHUNK).try_for_each(|piece| {
                left = left.saturating_sub(piece.len() as u64);
                if left > 0 && chunk.len() + piece.len() < CHUNK {
                    chunk.extend_from_slice(piece);
                    return Ok(());
                }
                let whole = if chunk.is_empty() {
                    piece
                } else {
                    &[&std::mem::take(&mut chunk), piece].concat()
                };
                self.add_chunk(blob, whole)
            })
        })
    }

    /// False if it is stored already. Pending records are written before much more data is, so that
    /// a truncated file loses few of them.
    fn begin_blob(&mut self, blob: Blob) -> io::Result<bool> {
        let is_new = self.stored.insert(blob);
        if is_new {
            self.ahead = self.ahead.saturating_add(blob.length);
            if self.ahead >= BLOCK as u64 {
                self.flush_block()?;
            }
        }
        Ok(is_new)
    }

    fn add_chunk(&mut self, blob: Blob, chunk: &[u8]) -> io::Result<()> {
        let compressed = self.compressor.compress(chunk)?;
        // Uncompressed bytes replay at the speed of memory, so compression must save a lot to be used.
        let worth_it = compressed.len() < chunk.len() - chunk.len() / 8;
        let (tag, bytes) =
            if worth_it { (Tag::Compressed, &*compressed) } else { (Tag::Plain, chunk) };
        frame::write(&mut self.out, tag, &[&blob.to_bytes(), bytes])
    }

    /// Copies one process of another capture, with its payloads.
    pub fn copy_process(&mut self, capture: &Capture, index: usize) -> Result<(), Error> {
        self.begin_process(&capture.processes()[index])?;
        for record in capture.records(index) {
            let record = record?;
            for attachment in record.attachments() {
                if let Some(blob) = attachment.blob().filter(|&blob| !capture.withholds(blob)) {
                    self.add_data(attachment, |sink| capture.stream(blob, sink))?;
                }
            }
            self.add_record(record)?;
        }
        Ok(())
    }

    pub fn finish(mut self) -> io::Result<W> {
        self.flush_block()?;
        frame::write(&mut self.out, Tag::End, &[])?;
        self.out.flush()?;
        Ok(self.out)
    }

    /// Descriptions are RON, so that a later version can add fields.
    fn describe(&mut self, tag: Tag, value: &impl Serialize) -> io::Result<()> {
        frame::write(
            &mut self.out,
            tag,
            &[ron::to_string(value).map_err(io::Error::other)?.as_bytes()],
        )
    }

    fn flush_block(&mut self) -> io::Result<()> {
        if self.block.len() > LARGEST_BLOCK {
            return Err(io::Error::other("one call holds over 512 MiB of source or binaries"));
        }
        let (name, size) =
            (self.is_inherited.then(|| Blob::of(&self.block)), self.block.len() as u64);
        if let Some(number) =
            name.and_then(|name| self.inherited.get(&name)).filter(|_| size <= self.room)
        {
            self.room -= size;
            frame::write(&mut self.out, Tag::Repeat, &[&number.to_le_bytes()])?;
        } else if size > 0 {
            self.inherited.extend(name.map(|name| (name, self.blocks)));
            self.blocks += 1;
            let compressed = self.compressor.compress(&self.block)?;
            // Readers refuse a block that compresses too well, so it is padded with a frame that zstd skips.
            let lack = (self.block.len() / frame::MOST_EXPANSION as usize)
                .saturating_sub(compressed.len());
            let allowed = (compressed.len() + lack) as u64 * frame::MOST_EXPANSION;
            self.room = (self.room + allowed).saturating_sub(size);
            let padding =
                [&0x184D_2A50u32.to_le_bytes()[..], &(lack as u32).to_le_bytes(), &vec![0; lack]]
                    .concat();
            frame::write(
                &mut self.out,
                Tag::Records,
                &[&compressed, if lack > 0 { &padding } else { &[] }],
            )?;
        }
        self.block.clear();
        (self.ahead, self.time) = (0, 0);
        Ok(())
    }
}

/// postcard's own flavours call `memcpy` for each integer.
struct Block(Vec<u8>);

impl postcard::ser_flavors::Flavor for Block {
    type Output = Vec<u8>;

    #[inline]
    fn try_push(&mut self, byte: u8) -> postcard::Result<()> {
        self.0.push(byte);
        Ok(())
    }

    fn finalize(self) -> postcard::Result<Vec<u8>> {
        Ok(self.0)
    }
}

#[cfg(test)]
mod tests {
    use crate::{Blob, Capture, Process, Record, Run, Writer};

    #[test]
    fn forked_processes_share_the_records_that_they_inherit() {
        let record = |at: usize| Record::Gap { what: Blob::of(&at.to_le_bytes()).to_string() };
        let size = |forks: usize| {
            let file = tempfile::NamedTempFile::new().unwrap();
            let mut writer = Writer::new(file.as_file(), &Run::default()).unwrap();
            let records = |fork| (0..20_000).map(record).chain([Record::Fork, record(fork)]);
            for fork in 0..forks {
                writer.begin_process(&Process { forked: true, ..Process::default() }).unwrap();
                records(fork).for_each(|record| writer.add_record(record).unwrap());
            }
            writer.finish().unwrap();
            let capture = Capture::open(file.path()).unwrap();
            assert!(capture.records(forks - 1).map(Result::unwrap).eq(records(forks - 1)));
            capture.size()
        };
        assert!(size(10) < size(1) * 11 / 10);
    }
}
