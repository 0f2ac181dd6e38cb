//! The one trait that every layer of a stack implements.

use crate::{Argument, Call, Entry, Id, Kind, Pointer, Reply, Value};

/// Answers OpenCL calls, from any thread. A driver may run callbacks inside a call, and they may
/// call it again, so it holds no lock across one.
pub trait Driver: Send + Sync {
    fn call(&self, call: &Call) -> Reply;

    /// A call of cltape's own, which the application did not make. Fault rules leave it alone.
    fn aside(&self, call: &Call) -> Reply {
        self.call(call)
    }

    /// `clSetKernelArg`, which outnumbers all other calls. A layer may serve it with no [`Call`].
    fn set_argument(&self, argument: &Argument) -> i32 {
        self.call(&argument.to_call()).status
    }

    /// The platforms or devices that an entry point lists, after its `leading` arguments.
    fn list(&self, entry: Entry, leading: &[Value]) -> Vec<Id> {
        const MOST: u64 = 256;
        let room = [Value::Int(MOST), Value::Present, Value::Present];
        let call = Call::new(entry, leading.iter().cloned().chain(room));
        let reply = self.call(&call);
        let found = reply.output(&call, |kind| matches!(kind, Kind::OutHandles(..)));
        found.map_or(Vec::new(), |found| found.ids().to_vec())
    }

    /// The whole answer to a query about one object, by the size-then-value protocol.
    fn info(&self, entry: Entry, object: Id, name: u32) -> Option<Value> {
        let size = Call::ask(entry, object, name, 0);
        let size = self.call(&size).output(&size, |kind| kind == Kind::OutInfoSize)?.int();
        let value = Call::ask(entry, object, name, size);
        self.call(&value).info(&value).cloned()
    }
}

/// A driver to which every call is made [aside](Driver::aside).
pub struct Aside<'a>(pub &'a dyn Driver);

impl Driver for Aside<'_> {
    fn call(&self, call: &Call) -> Reply {
        self.0.aside(call)
    }
}

/// What a driver wrote to the standard output.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Printed {
    pub text: Vec<u8>,
    /// It went through C's `stdout`, and so came after what the application had buffered there.
    pub is_buffered: bool,
}

/// The application's process and its memory.
///
/// Memory is named by a [`Pointer`] that the C boundary or [`Host::allocate`] made. To read, write
/// or free a range that the pointer does not [reach](Pointer::reaches) is a bug, and panics.
///
/// Use the application's memory only after a device has accepted the sizes in its call, because
/// tests of error paths name more memory than they have.
pub trait Host: Send + Sync {
    /// Whether the range is still mapped. An application may free memory that it never waited for.
    fn is_mapped(&self, start: Pointer, length: u64) -> bool;
    fn read(&self, start: Pointer, length: u64, reader: &mut dyn FnMut(&[u8]));
    fn write(&self, start: Pointer, length: u64, writer: &mut dyn FnMut(&mut [u8]));
    /// Zeroed, page-aligned memory that the application may be given.
    fn allocate(&self, length: u64, alignment: u64) -> Option<Pointer>;
    fn free(&self, start: Pointer);
    /// The size of the pages that the next two methods work on.
    fn page_size(&self) -> u64 {
        4096
    }
    /// Gives up the whole pages in a range of an allocation. What they hold afterwards is undefined.
    fn discard(&self, _start: Pointer, _length: u64) {}
    /// Whether one of the whole pages in a range has been read or written since it was discarded.
    fn is_touched(&self, _start: Pointer, _length: u64) -> bool {
        false
    }
    /// Runs `work`, and gives what the process wrote to its standard output meanwhile, which still
    /// arrives there. `None` if that cannot be told from other output.
    fn watch_output(&self, work: &mut dyn FnMut()) -> Option<Printed> {
        work();
        None
    }
    /// Writes to the standard output in the way that the driver did.
    fn print(&self, _printed: &Printed) {}
    /// Ends the process as a crash by this signal would.
    fn crash(&self, signal: i32) -> !;
}
