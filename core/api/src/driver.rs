//! The one trait that every layer of a stack implements.

use crate::{Argument, Call, Entry, Id, Kind, Reply, Value};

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

/// The application's process and its memory.
///
/// The caller names only memory that the application handed over in a call that a device accepted,
/// or that it allocated here.
pub trait Host: Send + Sync {
    /// Whether the range is still mapped. An application may free memory that it never waited for.
    fn is_mapped(&self, address: u64, length: u64) -> bool;
    fn read(&self, address: u64, length: u64, reader: &mut dyn FnMut(&[u8]));
    fn write(&self, address: u64, length: u64, writer: &mut dyn FnMut(&mut [u8]));
    /// Zeroed, page-aligned memory that the application may be given.
    fn allocate(&self, length: u64, alignment: u64) -> Option<u64>;
    fn free(&self, address: u64);
    /// Ends the process as a crash by this signal would.
    fn crash(&self, signal: i32) -> !;
}
