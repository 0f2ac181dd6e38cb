//! A small OpenCL application that unit tests run in their own process, on any [`Driver`].
//!
//! Internal to cltape: this crate has no stable API.

use cltape_abi::ThisProcess;
use cltape_api::Value::{Null, Present};
use cltape_api::{Call, Class, Driver, Entry, Host, Id, Kind, Pointer, Reply, Value, call, cl};

pub const HOST: &dyn Host = &ThisProcess;
pub const DEVICE: Id = Id::device(Id::new(Class::Platform, 0), 0);

/// The size of every buffer and transfer.
pub const SIZE: u64 = 4096;

/// It has a context and an in-order queue on the first device. Every call must succeed.
pub struct Application<D> {
    pub driver: D,
    pub context: Id,
    pub queue: Id,
}

/// New host memory whose bytes all have this value.
pub fn host_memory(byte: u8) -> Pointer {
    let memory = HOST.allocate(SIZE, SIZE).expect("there is memory");
    fill(memory, byte);
    memory
}

pub fn fill(memory: Pointer, byte: u8) {
    HOST.write(memory, SIZE, &mut |bytes| bytes.fill(byte));
}

pub fn contents(memory: Pointer) -> Vec<u8> {
    let mut contents = Vec::new();
    HOST.read(memory, SIZE, &mut |bytes| contents.extend(bytes));
    contents
}

/// The command, made to wait for an event.
pub fn after(event: Id, mut command: Call) -> Call {
    let list = command.position(|kind| matches!(kind, Kind::WaitList(_))).expect("a wait list");
    (command.values[list - 1], command.values[list]) =
        (Value::Int(1), Value::Ids([event][..].into()));
    command
}

impl<D: Driver> Application<D> {
    pub fn new(driver: D) -> Application<D> {
        let mut application = Application { driver, context: Id::NULL, queue: Id::NULL };
        application.context = application.make(call!(clCreateContext, Null, 1, [DEVICE]));
        application.queue = application.new_queue(0);
        application
    }

    #[track_caller]
    pub fn run(&self, call: Call) -> Reply {
        let reply = self.driver.call(&call);
        assert!(reply.succeeded(&call), "{:?} gave {}", call.entry, reply.status);
        reply
    }

    /// The object that a call creates.
    #[track_caller]
    pub fn make(&self, call: Call) -> Id {
        self.run(call).result.id()
    }

    /// Runs a command, and gives its event.
    #[track_caller]
    pub fn event_of(&self, mut command: Call) -> Id {
        let at = command.position(|kind| kind == Kind::OutEvent).expect("a command");
        command.values[at] = Present;
        self.run(command.clone()).event(&command)
    }

    pub fn new_queue(&self, properties: u64) -> Id {
        self.make(call!(clCreateCommandQueue, self.context, DEVICE, properties))
    }

    pub fn buffer(&self) -> Id {
        self.make(call!(clCreateBuffer, self.context, 0, SIZE))
    }

    pub fn sub_buffer(&self, parent: Id, origin: u64, size: u64) -> Id {
        let region = cl::CL_BUFFER_CREATE_TYPE_REGION;
        self.make(call!(clCreateSubBuffer, parent, 0, region, [origin, size]))
    }

    /// The kernel `k` of a new program, with these buffers as its arguments.
    pub fn kernel(&self, source: &str, buffers: &[Id]) -> Id {
        let strings = Value::Blobs(vec![Some(source.as_bytes().into())]);
        let program = self.make(call!(clCreateProgramWithSource, self.context, 1, strings));
        self.run(call!(clBuildProgram, program));
        let kernel = self.make(call!(clCreateKernel, program, "k"));
        for (index, &buffer) in (0u64..).zip(buffers) {
            self.run(call!(clSetKernelArg, kernel, index, size_of::<usize>() as u64, buffer));
        }
        kernel
    }

    pub fn launch(&self, kernel: Id) -> Call {
        call!(clEnqueueNDRangeKernel, self.queue, kernel, 1, Null, [1])
    }

    /// A write that does not block.
    pub fn write(&self, buffer: Id, from: Pointer) -> Call {
        call!(clEnqueueWriteBuffer, self.queue, buffer, 0, 0, SIZE, from)
    }

    /// A read that does not block.
    pub fn read(&self, buffer: Id, to: Pointer) -> Call {
        Call { entry: Entry::clEnqueueReadBuffer, ..self.write(buffer, to) }
    }

    pub fn finish(&self) {
        self.run(call!(clFinish, self.queue));
    }

    /// A new buffer whose bytes all have this value.
    pub fn buffer_of(&self, byte: u8) -> Id {
        let flags = cl::CL_MEM_COPY_HOST_PTR;
        self.make(call!(clCreateBuffer, self.context, flags, SIZE, host_memory(byte)))
    }

    /// What a buffer holds.
    pub fn contents(&self, buffer: Id) -> Vec<u8> {
        let memory = host_memory(0);
        self.run(self.read(buffer, memory));
        self.finish();
        contents(memory)
    }
}
