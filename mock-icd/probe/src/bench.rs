//! Valid objects on one device, from which a case builds its one invalid call.

use cltape_abi::ThisProcess;
use cltape_api::Value::{Null, Present};
use cltape_api::{Call, Driver, Entry, Host, Id, IntoValue, Kind, Origin, Value, call, cl};
use cltape_profile::{Version, values};

/// The size of each buffer. It is less than a page, so a small overrun stays inside the page.
pub(crate) const SIZE: u64 = 4000;

/// The width and height of each image.
pub(crate) const SIDE: u64 = 12;

pub(crate) const RGBA: [u64; 2] = [cl::CL_RGBA as u64, cl::CL_UNORM_INT8 as u64];

/// Each method gives `None` where the device cannot do what it asks.
pub(crate) struct Bench<'a> {
    driver: &'a dyn Driver,
    pub(crate) device: Id,
    pub(crate) context: Id,
    pub(crate) queue: Id,
    pub(crate) version: Version,
}

impl<'a> Bench<'a> {
    pub(crate) fn new(driver: &'a dyn Driver, device: Id) -> Option<Bench<'a>> {
        let version = driver.info(Entry::clGetDeviceInfo, device, cl::CL_DEVICE_VERSION)?;
        let version = values::version_in(&version.text())?;
        let mut bench = Bench { driver, device, context: Id::NULL, queue: Id::NULL, version };
        bench.context = bench.new_context()?;
        bench.queue = bench.make(call!(clCreateCommandQueue, bench.context, device))?;
        Some(bench)
    }

    /// Whether the driver has the function. The dispatch table of an older driver may end before it.
    pub(crate) fn has(&self, call: &Call) -> bool {
        match call.row().origin {
            Origin::Core(major, minor) => (major.into(), minor.into()) <= self.version,
            _ => false,
        }
    }

    /// Makes a call that must succeed, and gives what it returns, or else its event.
    pub(crate) fn get(&self, call: Call) -> Option<Value> {
        let reply = self.has(&call).then(|| self.driver.call(&call))?;
        let event = Value::handle(reply.event(&call));
        reply.succeeded(&call).then(|| if event.is_null() { reply.result } else { event })
    }

    pub(crate) fn make(&self, call: Call) -> Option<Id> {
        self.get(call).map(|value| value.id())
    }

    pub(crate) fn answer(&self, query: Call) -> Option<Value> {
        self.driver.call(&query).info(&query).cloned()
    }

    pub(crate) fn info(&self, query: u32) -> Value {
        self.driver.info(Entry::clGetDeviceInfo, self.device, query).unwrap_or_default()
    }

    /// A limit of the device that is not 0.
    pub(crate) fn limit(&self, query: u32) -> Option<u64> {
        Some(self.info(query).int()).filter(|&limit| limit != 0)
    }

    /// Zeroed host memory, larger than any case needs.
    pub(crate) fn host(&self) -> Value {
        Value::pointer(ThisProcess.allocate(1 << 20, 4096).unwrap_or_default())
    }

    pub(crate) fn new_context(&self) -> Option<Id> {
        self.make(call!(clCreateContext, Null, 1, [self.device]))
    }

    pub(crate) fn buffer_with(&self, flags: u64) -> Option<Id> {
        self.make(call!(clCreateBuffer, self.context, flags, SIZE))
    }

    pub(crate) fn buffer(&self) -> Option<Id> {
        self.buffer_with(cl::CL_MEM_READ_WRITE)
    }

    /// `descriptor` is the leading fields of a `cl_image_desc`.
    pub(crate) fn create_image(&self, flags: u64, format: [u64; 2], descriptor: &[u64]) -> Call {
        let mut fields = [0; 10];
        fields[..descriptor.len()].copy_from_slice(descriptor);
        call!(clCreateImage, self.context, flags, format, fields)
    }

    pub(crate) fn image_with(&self, flags: u64, format: [u64; 2]) -> Option<Id> {
        self.limit(cl::CL_DEVICE_IMAGE_SUPPORT)?;
        self.make(self.create_image(flags, format, &[cl::CL_MEM_OBJECT_IMAGE2D.into(), SIDE, SIDE]))
    }

    pub(crate) fn image(&self) -> Option<Id> {
        self.image_with(cl::CL_MEM_READ_WRITE, RGBA)
    }

    pub(crate) fn lists_format(&self, format: [u64; 2]) -> bool {
        let (access, kind) = (cl::CL_MEM_READ_ONLY, cl::CL_MEM_OBJECT_IMAGE2D);
        let ask = call!(clGetSupportedImageFormats, self.context, access, kind, 1024, Present);
        let reply = self.driver.call(&ask);
        let listed = reply.output(&ask, |kind| matches!(kind, Kind::OutFormats(_)));
        listed.is_some_and(|listed| listed.ints().as_chunks().0.contains(&format))
    }

    pub(crate) fn source(&self, text: &str) -> Option<Id> {
        let strings = Value::Blobs(vec![Some(text.as_bytes().into())]);
        self.make(call!(clCreateProgramWithSource, self.context, 1, strings))
    }

    pub(crate) fn build(&self, program: Id, options: &str) -> Call {
        call!(clBuildProgram, program, 0, Null, options)
    }

    pub(crate) fn built(&self, text: &str) -> Option<Id> {
        let program = self.source(text)?;
        self.get(self.build(program, "")).map(|_| program)
    }

    /// The kernel `k` of a source.
    pub(crate) fn kernel_of(&self, text: &str) -> Option<Id> {
        self.make(call!(clCreateKernel, self.built(text)?, "k"))
    }

    /// A kernel with these parameters that does nothing.
    pub(crate) fn kernel(&self, parameters: &str) -> Option<Id> {
        self.kernel_of(&format!("kernel void k({parameters}) {{}}"))
    }

    pub(crate) fn set_object(&self, kernel: Id, index: u64, object: Id) -> Call {
        call!(clSetKernelArg, kernel, index, size_of::<usize>() as u64, object)
    }

    pub(crate) fn launch<const N: usize>(
        &self,
        kernel: Id,
        global: [u64; N],
        local: impl IntoValue,
    ) -> Call {
        call!(clEnqueueNDRangeKernel, self.queue, kernel, N as u64, Null, global, local)
    }

    /// The event of a command that has completed.
    pub(crate) fn event(&self) -> Option<Id> {
        let (queue, buffer, host) = (self.queue, self.buffer()?, self.host());
        self.make(call!(clEnqueueWriteBuffer, queue, buffer, 1, 0, 4, host, 0, Null, Present))
    }

    pub(crate) fn user_event(&self, context: Id) -> Option<Id> {
        self.make(call!(clCreateUserEvent, context))
    }
}

pub(crate) fn zeros(length: u64) -> Value {
    Value::from_bytes(&vec![0; length as usize])
}
