//! Shared memory is saved again and again with few changes. So it is cut into parts, which are stored
//! once each, and the whole is only a list of their names.

use std::io;

use crate::{Attachment, Blob};

pub(crate) const PART: usize = 64 << 10;

/// Whether shared memory of this length is cut into parts.
pub(crate) fn is_cut(length: u64) -> bool {
    length > 4 * PART as u64
}

impl Attachment {
    pub(crate) fn is_shared(&self) -> bool {
        matches!(self, Attachment::SharedBefore { .. } | Attachment::SharedAfter { .. })
    }
}

/// Takes bytes in pieces of any size, and has `store` store each part.
pub(crate) struct Cutter<F> {
    store: F,
    part: Vec<u8>,
    names: Vec<u8>,
}

impl<F: FnMut(&[u8]) -> io::Result<Blob>> Cutter<F> {
    pub(crate) fn new(store: F) -> Cutter<F> {
        Cutter { store, part: Vec::with_capacity(PART), names: Vec::new() }
    }

    pub(crate) fn add(&mut self, mut piece: &[u8]) -> io::Result<()> {
        while let Some(start) = piece.split_off(..piece.len().min(PART - self.part.len()))
            && !start.is_empty()
        {
            self.part.extend_from_slice(start);
            if self.part.len() == PART {
                self.end_part()?;
            }
        }
        Ok(())
    }

    fn end_part(&mut self) -> io::Result<()> {
        self.names.extend((self.store)(&self.part)?.to_bytes());
        self.part.clear();
        Ok(())
    }

    /// Gives the list of the parts.
    pub(crate) fn finish(mut self) -> io::Result<Vec<u8>> {
        if !self.part.is_empty() {
            self.end_part()?;
        }
        Ok(self.names)
    }
}

/// The parts in a list. `None` unless they are those of `length` bytes.
pub(crate) fn listed(list: &[u8], length: u64) -> Option<Vec<Blob>> {
    let parts: Vec<_> =
        list.chunks(Blob::SIZE).map(|name| Some(Blob::split(name)?.0)).collect::<Option<_>>()?;
    let are_small = parts.iter().all(|part| part.length <= PART as u64);
    (are_small && parts.iter().map(|part| part.length).sum::<u64>() == length).then_some(parts)
}

#[cfg(test)]
mod tests {
    use cltape_api::{Call, Entry, Reply};

    use super::PART;
    use crate::raw::{Folder, Limits, Tape};
    use crate::{Attachment, Blob, Capture, Process, Run, Writer};

    #[test]
    fn shared_memory_costs_only_the_parts_that_changed() {
        let folder = tempfile::tempdir().unwrap();
        let [raw, packed, copied] = ["raw", "packed", "copied"].map(|it| folder.path().join(it));
        let tape = Tape::create(&raw, &Process::default(), Limits::default(), None).unwrap();
        let noise = |at: usize| Blob::of(&at.to_le_bytes()).hash.to_le_bytes();
        let mut memory: Vec<u8> = (0..PART + 3).flat_map(noise).collect();
        let mut states = Vec::new();
        for round in 0..10 {
            memory[round * 100_000] ^= 1;
            let content =
                tape.store_shared(&|reader| memory.chunks(50_001).for_each(reader)).unwrap();
            let mark = tape.begin(1, 0, &Call::new(Entry::clEnqueueTask, [])).unwrap();
            tape.attach(mark, &Attachment::SharedAfter { address: 1, content }).unwrap();
            tape.end(mark, None, &Reply::default()).unwrap();
            states.push((content, memory.clone()));
        }
        let writer =
            |path| Writer::new(std::fs::File::create(path).unwrap(), &Run::default()).unwrap();
        let (mut first, mut second) = (writer(&packed), writer(&copied));
        Folder::open(&raw).unwrap().pack(&mut first).unwrap();
        first.finish().unwrap();
        second.copy_process(&Capture::open(&packed).unwrap(), 0).unwrap();
        second.finish().unwrap();

        let data = raw.join(format!("{}-0.data", std::process::id()));
        for path in [&data, &packed, &copied] {
            assert!(path.metadata().unwrap().len() < 2 * memory.len() as u64, "{path:?}");
        }
        let capture = Capture::open(&copied).unwrap();
        assert!(states.iter().all(|(blob, bytes)| capture.read(*blob).unwrap() == *bytes));
    }
}
