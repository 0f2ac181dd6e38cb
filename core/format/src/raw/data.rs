//! Appending to the file of payloads: each is its name, and then its bytes.

use std::fs::OpenOptions;
use std::io::{self, BufWriter, Seek, SeekFrom, Write};
use std::os::unix::fs::FileExt;
use std::path::PathBuf;
use std::thread;

use rustc_hash::FxHashSet;
use rustix::fs::{FallocateFlags, fallocate};

use super::Budget;
use crate::mapping::within_size_limit;
use crate::{Blob, BlobHasher};

/// From this size on, it pays to claim a payload's space first, and to hash it as it is written.
pub(super) const LARGE: u64 = 1 << 20;

/// A piece of this size takes much longer to hash than a thread takes to start.
const WORTH_A_THREAD: usize = 2 << 20;

/// At most this many payloads are remembered, to bound memory. Packing removes any duplicates.
const REMEMBERED: usize = 1 << 17;

/// Gives some bytes to a reader, in order, as often as it is asked.
pub(super) type Pieces<'a> = &'a dyn Fn(&mut dyn FnMut(&[u8]));

pub(super) struct Data {
    path: PathBuf,
    pub(super) length: u64,
    /// The names of what is stored, here or in the log, and the samples of what is large.
    seen: FxHashSet<Blob>,
}

/// A few bytes from all over a payload. Where these are new, so is the payload, unless it came in
/// other pieces before. Packing then removes the copy.
pub(super) fn sample(pieces: Pieces<'_>, length: u64) -> Blob {
    let sampled = Blob::of_pieces(|reader| {
        pieces(&mut |piece| {
            piece.chunks(64 << 10).for_each(|part| reader(&part[..part.len().min(64)]));
        });
    });
    Blob { length, ..sampled }
}

impl Data {
    pub(super) fn new(path: PathBuf) -> Data {
        Data { path, length: 0, seen: FxHashSet::default() }
    }

    pub(super) fn has_seen(&self, blob: Blob) -> bool {
        self.seen.contains(&blob)
    }

    pub(super) fn remember(&mut self, blob: Blob) {
        if self.seen.len() == REMEMBERED {
            self.seen.clear();
        }
        self.seen.insert(blob);
    }

    /// Writes `length` bytes. Without a `hash`, they are hashed on the way and named last.
    pub(super) fn append(
        &mut self,
        pieces: Pieces<'_>,
        length: u64,
        hash: Option<u128>,
        budget: &Budget,
    ) -> io::Result<Blob> {
        let (start, end) = (self.length, self.length + Blob::SIZE as u64 + length);
        within_size_limit(end)?;
        budget.spend(end - start)?;
        let mut file =
            OpenOptions::new().write(true).create(true).truncate(false).open(&self.path)?;
        if length >= LARGE {
            // Only a hint: the write says whether there is room.
            _ = fallocate(&file, FallocateFlags::KEEP_SIZE, start, end - start);
        }
        file.seek(SeekFrom::Start(start))?;
        let mut file = BufWriter::with_capacity(64 << 10, file);
        let mut blob = Blob { hash: hash.unwrap_or_default(), length };
        let mut hasher = hash.is_none().then(BlobHasher::default);
        let mut written = file.write_all(&blob.to_bytes());
        pieces(&mut |piece| {
            if written.is_ok() {
                written = match &mut hasher {
                    Some(hasher) => write_and_hash(&mut file, hasher, piece),
                    None => file.write_all(piece),
                };
            }
        });
        written.and_then(|()| file.flush())?;
        if let Some(hasher) = hasher {
            blob = hasher.finish();
            file.get_ref().write_all_at(&blob.to_bytes(), start)?;
        }
        self.length = end;
        Ok(blob)
    }
}

fn write_and_hash(file: &mut impl Write, hasher: &mut BlobHasher, piece: &[u8]) -> io::Result<()> {
    if piece.len() >= WORTH_A_THREAD
        && let Some(written) = thread::scope(|scope| {
            // The application may be at its limit of threads.
            let helper = thread::Builder::new().spawn_scoped(scope, || hasher.add(piece)).ok()?;
            let written = file.write_all(piece);
            helper.join().expect("hashing does not panic");
            Some(written)
        })
    {
        return written;
    }
    file.write_all(piece).map(|()| hasher.add(piece))
}

#[cfg(test)]
mod tests {
    use std::os::unix::fs::FileExt;

    use super::super::stream::Stream;
    use super::super::{CALLS, DATA, Limits, Tape};
    use crate::{Blob, Process};

    #[test]
    fn large_payloads_are_stored_once_under_their_true_names() {
        let folder = tempfile::tempdir().unwrap();
        let tape =
            Tape::create(folder.path(), &Process::default(), Limits::default(), None).unwrap();
        let stem = folder.path().join(format!("{}-0", std::process::id()));
        let first: Vec<u8> = (0..2_500_001u32).map(|at| (at % 251) as u8).collect();
        // The second differs where no sample is taken, and the third where one is.
        let [mut second, mut third] = [first.clone(), first.clone()];
        (second[1000], third[0]) = (255, 255);
        for bytes in [&first, &first, &second, &third, &second, &third] {
            let stored = tape.store(&|reader| bytes.chunks(2_100_007).for_each(reader)).unwrap();
            assert_eq!(stored, Blob::of(bytes));
        }
        let each = (Blob::SIZE + first.len()) as u64;
        let data = std::fs::File::options().write(true).open(stem.with_extension(DATA)).unwrap();
        assert_eq!(data.metadata().unwrap().len(), 3 * each);
        let found = || {
            let stream = Stream::open(&stem.with_extension(CALLS)).unwrap();
            [&first, &second, &third]
                .map(|it| stream.payload(Blob::of(it), &Default::default()).is_some())
        };
        assert_eq!(found(), [true; 3]);

        // The file looks like this if the process dies before it writes the last payload's name.
        data.write_all_at(&[0; 16], 2 * each).unwrap();
        assert_eq!(found(), [true, true, false]);
    }
}
