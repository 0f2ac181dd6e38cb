//! The kernels that an emulated device is running now, so that a time limit can name them.

use std::io;
use std::sync::atomic::AtomicU8;
use std::sync::atomic::Ordering::Relaxed;

use crate::SharedFlags;
use crate::session::Session;

/// A slot is a flag, and then a name that ends with a zero unless it fills the slot.
const SLOT_BYTES: usize = 128;
const SLOTS: usize = 32;

/// A mapped file, which costs a launch no system call and outlives a killed process.
pub struct RunningKernels(SharedFlags);

/// The kernel is running until this is dropped.
pub struct RunningKernel<'a>(&'a AtomicU8);

impl RunningKernels {
    pub fn open(session: &Session) -> io::Result<RunningKernels> {
        SharedFlags::open(&session.0.join("running"), SLOTS * SLOT_BYTES).map(RunningKernels)
    }

    fn slots(&self) -> impl Iterator<Item = (&AtomicU8, &[AtomicU8])> {
        self.0.flags().chunks(SLOT_BYTES).filter_map(<[_]>::split_first)
    }

    /// `None` if every slot is taken.
    pub fn start(&self, name: &str) -> Option<RunningKernel<'_>> {
        let (flag, room) = self.slots().find(|(flag, _)| flag.swap(1, Relaxed) == 0)?;
        room.iter().zip(name.bytes().chain([0])).for_each(|(to, byte)| to.store(byte, Relaxed));
        Some(RunningKernel(flag))
    }

    pub fn names(&self) -> Vec<String> {
        let name = |(_, room): (_, &[AtomicU8])| {
            let bytes = room.iter().map(|byte| byte.load(Relaxed)).take_while(|&byte| byte != 0);
            String::from_utf8_lossy(&bytes.collect::<Vec<_>>()).into_owned()
        };
        self.slots().filter(|(flag, _)| flag.load(Relaxed) != 0).map(name).collect()
    }
}

impl Drop for RunningKernel<'_> {
    fn drop(&mut self) {
        self.0.store(0, Relaxed);
    }
}

#[cfg(test)]
mod tests {
    use super::{RunningKernels, Session};

    #[test]
    fn another_mapping_sees_only_the_kernels_that_have_not_ended() {
        let folder = tempfile::tempdir().unwrap();
        let [own, other] =
            [(); 2].map(|()| RunningKernels::open(&Session(folder.path().into())).unwrap());
        let (first, _second) = (own.start("a_long_name"), own.start("second"));
        drop(first);
        let _third = own.start("third");
        assert_eq!(other.names(), ["third", "second"]);
    }
}
