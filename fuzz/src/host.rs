//! A process whose every byte is accounted for: touching any other is a panic.

use std::collections::BTreeMap;
use std::sync::Arc;

use cltape_api::{Host, Pointer};
use parking_lot::Mutex;

const LARGEST: u64 = 1 << 20;

type Block = Arc<Mutex<Vec<u8>>>;

/// What unwinds where the process would have crashed, exited or hung.
pub(crate) struct Ended;

/// No panic hook sees this, so a fuzzer does not take it for a failure.
pub(crate) fn end() -> ! {
    std::panic::resume_unwind(Box::new(Ended))
}

#[derive(Default)]
pub struct StrictHost {
    /// By address, with their lengths.
    blocks: Mutex<BTreeMap<u64, (u64, Block)>>,
    made: Mutex<u64>,
}

impl StrictHost {
    /// Frees everything, and gives how many allocations that was.
    pub fn clear(&self) -> usize {
        *self.made.lock() = 0;
        std::mem::take(&mut *self.blocks.lock()).len()
    }

    fn find(&self, start: Pointer, length: u64) -> Option<(Block, std::ops::Range<usize>)> {
        if length == 0 {
            return Some((Block::default(), 0..0));
        }
        let address = start.reaches(length).then_some(start.address())?;
        let blocks = self.blocks.lock();
        let (start, (size, block)) = blocks.range(..=address).next_back()?;
        let end = (address - start).checked_add(length).filter(|end| end <= size)?;
        Some((block.clone(), (address - start) as usize..end as usize))
    }
}

impl Host for StrictHost {
    fn is_mapped(&self, start: Pointer, length: u64) -> bool {
        self.find(start, length).is_some()
    }

    fn read(&self, start: Pointer, length: u64, reader: &mut dyn FnMut(&[u8])) {
        let (block, range) = self.find(start, length).expect("a wild read");
        let bytes = block.lock()[range].to_vec();
        reader(&bytes);
    }

    fn write(&self, start: Pointer, length: u64, writer: &mut dyn FnMut(&mut [u8])) {
        let (block, range) = self.find(start, length).expect("a wild write");
        writer(&mut block.lock()[range]);
    }

    #[allow(unsafe_code)]
    fn allocate(&self, length: u64, _: u64) -> Option<Pointer> {
        let block = (length <= LARGEST).then(|| vec![0; length as usize])?;
        let mut made = self.made.lock();
        *made += 1;
        self.blocks.lock().insert(*made << 32, (length, Arc::new(Mutex::new(block))));
        // SAFETY: the fuzzers give this pointer to this host alone, which looks its block up.
        Some(unsafe { Pointer::allocated(*made << 32, length) })
    }

    fn free(&self, start: Pointer) {
        assert!(start.reaches(0), "a bare address is freed");
        self.blocks.lock().remove(&start.address()).expect("a wild free");
    }

    fn crash(&self, signal: i32) -> ! {
        assert!(cltape_profile::FATAL_SIGNALS.contains(&signal), "signal {signal} is no crash");
        end()
    }
}
