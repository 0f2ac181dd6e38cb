//! Reading a packed capture.

use std::io;
use std::path::Path;

use rustc_hash::FxHashMap;
use serde::de::DeserializeOwned;

use crate::frame::{self, CHUNK, Frame, MAGIC, Tag};
use crate::pages::Pages;
use crate::redacted::Redacted;
use crate::{Blob, BlobHasher, Error, Meter, Process, Records, Run, VERSION, parts};

/// An open capture. Opening reads only the frame headers: records and payloads are unpacked, and
/// checked, as they are used.
pub struct Capture {
    file: Pages,
    run: Run,
    processes: Vec<Process>,
    /// The offsets of each process's blocks of records.
    blocks: Vec<Vec<u64>>,
    /// The offset of each payload's first frame.
    blobs: FxHashMap<Blob, u64>,
    torn_at: Option<u64>,
    meter: Meter,
}

impl Capture {
    pub fn open(path: &Path) -> Result<Capture, Error> {
        // Opening a named pipe would wait for a writer.
        match std::fs::metadata(path) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => {
                let advice =
                    "there is no such file; check the path, or make a capture with `cltape record`";
                return Err(io::Error::new(error.kind(), advice).into());
            }
            Ok(found) if found.is_dir() => return Err(Error::Folder),
            Ok(found) if !found.is_file() => return Err(Error::Foreign),
            _ => {}
        }
        let file = Pages::open(path)?;
        frame::check_signature(&file, MAGIC, VERSION)?;
        let mut offset = frame::SIGNATURE;
        let (mut run, mut processes, mut blocks) = (None, Vec::new(), Vec::<Vec<u64>>::new());
        // The offset and the unpacked size of each block of records.
        let (mut blobs, mut stored) = (FxHashMap::default(), Vec::new());
        let mut room = file
            .length()
            .saturating_mul(frame::MOST_EXPANSION)
            .saturating_add(frame::SPARE_RECORDS);
        let torn_at = loop {
            let Some(frame) = Frame::at(&file, offset) else { break Some(offset) };
            match frame.tag {
                Tag::Run => run = Some(description(&frame)?),
                Tag::Process => {
                    processes.push(description(&frame)?);
                    blocks.push(Vec::new());
                }
                Tag::Records | Tag::Repeat => {
                    let (offset, size) = if frame.tag == Tag::Repeat {
                        let number =
                            frame.checked()?.first_chunk().copied().map(u32::from_le_bytes);
                        let earlier = number.and_then(|number| stored.get(number as usize));
                        *earlier
                            .ok_or_else(|| damaged("it repeats records that it does not have"))?
                    } else {
                        *stored.push_mut((offset, frame.unpacked_size().unwrap_or(0)))
                    };
                    let Some(left) = room.checked_sub(size) else {
                        frame.checked()?;
                        return Err(Error::Limit(
                            "its records unpack to over 1,000 times its size",
                        ));
                    };
                    room = left;
                    blocks.last_mut().ok_or_else(|| damaged("records of no process"))?.push(offset);
                }
                Tag::Plain | Tag::Compressed | Tag::Parts => {
                    let blob = frame.name().ok_or_else(|| damaged("unnamed data"))?;
                    blobs.entry(blob).or_insert(offset);
                }
                Tag::End => break None,
            }
            offset += frame.size();
        };
        file.check()?;
        let run = run.ok_or_else(|| damaged("it ends before its first frame"))?;
        Ok(Capture { file, run, processes, blocks, blobs, torn_at, meter: Meter::default() })
    }

    /// Reports to `meter` how far into the file records and payloads have been read.
    pub fn watch(&mut self, meter: Meter) {
        self.meter = meter;
    }

    pub fn run(&self) -> &Run {
        &self.run
    }

    pub fn processes(&self) -> &[Process] {
        &self.processes
    }

    /// What any process leaves out.
    pub fn redacted(&self) -> Redacted {
        self.processes
            .iter()
            .map(|process| process.redacted)
            .fold(Redacted::default(), Redacted::or)
    }

    /// Whether a payload is named on purpose without being stored.
    pub fn withholds(&self, blob: Blob) -> bool {
        blob.length > 0 && !self.blobs.contains_key(&blob) && self.redacted().withholds_data()
    }

    /// Whether a payload is stored.
    pub fn holds(&self, blob: Blob) -> bool {
        self.blobs.contains_key(&blob)
    }

    /// The size of the file.
    pub fn size(&self) -> u64 {
        self.file.length()
    }

    /// What to tell the user if the file was cut short or changed. The part before is intact.
    pub fn torn(&self) -> Option<String> {
        let at = self.torn_at?;
        Some(format!(
            "the capture is cut short or damaged at byte {at}; only what comes before is used"
        ))
    }

    pub fn records(&self, process: usize) -> Records<'_> {
        Records::new(&self.file, &self.blocks[process], &self.meter)
    }

    /// Gives `sink` a payload, piece by piece. An error means that the pieces were wrong.
    pub fn stream(
        &self,
        blob: Blob,
        sink: &mut dyn FnMut(&[u8]) -> io::Result<()>,
    ) -> Result<(), Error> {
        let missing = || damaged(&format!("its data of {blob} is missing or changed"));
        let first = |blob| self.blobs.get(&blob).copied().unwrap_or(0);
        let list = Frame::at(&self.file, first(blob)).filter(|frame| frame.tag == Tag::Parts);
        let parts = list.map(|frame| parts::listed(&frame.piece()?, blob.length));
        let mut hasher = BlobHasher::default();
        for part in parts.unwrap_or(Some(vec![blob])).ok_or_else(missing)? {
            let (mut offset, mut left) = (first(part), part.length);
            while left > 0 {
                let frame = Frame::at(&self.file, offset).ok_or_else(missing)?;
                let stored = &*frame.piece().ok_or_else(missing)?;
                let length = left.min(CHUNK as u64) as usize;
                let unpacked;
                let chunk = if frame.tag == Tag::Compressed {
                    unpacked = zstd::bulk::decompress(stored, length).map_err(|_| missing())?;
                    &unpacked
                } else {
                    stored
                };
                if chunk.len() != length {
                    return Err(missing());
                }
                self.meter.tell(offset, self.size());
                hasher.add(chunk);
                sink(chunk)?;
                left -= length as u64;
                offset += frame.size();
            }
        }
        if hasher.finish() == blob { Ok(()) } else { Err(missing()) }
    }

    pub fn read(&self, blob: Blob) -> Result<Vec<u8>, Error> {
        let mut bytes = Vec::new();
        self.stream(blob, &mut |piece| io::Write::write_all(&mut bytes, piece))?;
        Ok(bytes)
    }
}

pub(crate) fn damaged(what: &str) -> Error {
    Error::Damaged(what.to_owned())
}

fn description<T: DeserializeOwned>(frame: &Frame<'_>) -> Result<T, Error> {
    ron::de::from_bytes(&frame.checked()?).map_err(|_| damaged("a description makes no sense"))
}

#[cfg(test)]
mod tests {
    use std::io::{Seek, SeekFrom, Write};

    use crate::frame::{self, CHUNK, Tag};
    use crate::{Blob, Capture, Process, Record, Run, Writer};

    /// On a 32-bit machine, such a file cannot be mapped whole.
    #[test]
    fn a_capture_may_exceed_four_gibibytes() {
        let mut start = Vec::new();
        Writer::new(&mut start, &Run::default()).unwrap();
        let mut writer = Writer::new(Vec::new(), &Run::default()).unwrap();
        writer.begin_process(&Process::default()).unwrap();
        writer.add_blob(Blob::of(b"last"), b"last").unwrap();
        writer.add_record(Record::Fork).unwrap();
        let (whole, zeros, mut filler) = (writer.finish().unwrap(), vec![0; CHUNK], Vec::new());
        frame::write(&mut filler, Tag::Plain, &[&Blob::of(&zeros).to_bytes(), &zeros]).unwrap();

        // The zeros are holes in the file.
        let mut file = tempfile::NamedTempFile::new().unwrap();
        file.write_all(&start).unwrap();
        for _ in 0..1100 {
            file.write_all(&filler[..filler.len() - CHUNK]).unwrap();
            file.seek(SeekFrom::Current(CHUNK as i64)).unwrap();
        }
        file.write_all(&whole[start.len()..]).unwrap();

        let capture = Capture::open(file.path()).unwrap();
        assert!(capture.size() > 1 << 32 && capture.torn().is_none());
        assert_eq!(capture.read(Blob::of(b"last")).unwrap(), b"last");
        assert!(capture.read(Blob::of(&zeros)).unwrap() == zeros);
        assert_eq!(capture.records(0).map(Result::unwrap).collect::<Vec<_>>(), [Record::Fork]);
    }
}
