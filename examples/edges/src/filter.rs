//! The filter on a device, using only OpenCL 1.1.

#![expect(unsafe_code, reason = "opencl3 cannot check buffers, kernel arguments or launches")]

use std::ffi::CStr;
use std::{fmt, mem, ptr};

use anyhow::{Context as _, Result, bail, ensure};
use opencl3::command_queue::CommandQueue;
use opencl3::context::Context;
use opencl3::error_codes::ClError;
use opencl3::event::{CL_COMPLETE, Event};
use opencl3::kernel::Kernel;
use opencl3::memory::{Buffer, CL_MEM_READ_ONLY, CL_MEM_READ_WRITE, CL_MEM_WRITE_ONLY, ClMem};
use opencl3::program::{Program, build_program};
use opencl3::types::{CL_BLOCKING, cl_int, cl_mem_flags};

use crate::device::{Target, local_buffers};
use crate::picture::{MARGIN, Picture, Size};

const SOURCE: &str = include_str!("edges.cl");

#[derive(Clone, Copy)]
pub(crate) enum Method {
    /// One kernel that works in local memory.
    Tiled,
    /// Two kernels, small enough for any device.
    Simple,
}

impl fmt::Display for Method {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Tiled => "tiled kernel",
            Self::Simple => "simple kernels",
        })
    }
}

/// One kernel and the buffer that it fills, which is the next pass's input.
struct Pass {
    kernel: Kernel,
    /// The work-group's shape, or `None` to let the driver choose.
    tile: Option<Size>,
    output: Buffer<u8>,
    /// How far the output reaches beyond the strip, for later passes to read.
    margin: usize,
}

/// Filters `picture` strip by strip, and describes how.
///
/// Each attempt has its own context, since a failed launch can leave one unusable.
pub(crate) fn edges(
    target: &Target,
    method: Method,
    picture: &Picture,
) -> Result<(String, Picture)> {
    let strip = target.limits.strip(picture.size)?;
    let context = Context::from_device(&target.device).context("clCreateContext")?;
    let context = non_null(context.get(), context, "clCreateContext")?;
    let queue = CommandQueue::create_default(&context, 0).context("clCreateCommandQueue")?;
    let queue = non_null(queue.get(), queue, "clCreateCommandQueue")?;
    let passes = match method {
        Method::Tiled => tiled_passes(target, &context, strip)?,
        Method::Simple => simple_passes(&context, strip)?,
    };
    let mut input = create_buffer(&context, CL_MEM_READ_ONLY, strip.grown(MARGIN))?;

    let padded = picture.padded();
    let mut pixels = vec![0; picture.size.area()];
    for (index, rows) in pixels.chunks_mut(strip.area()).enumerate() {
        let size = Size { width: strip.width, height: rows.len() / strip.width };
        let start = index * strip.height * padded.size.width;
        let source = &padded.pixels[start..][..size.grown(MARGIN).area()];
        // SAFETY: the write blocks, so the driver is done with `source` when it returns.
        let write = unsafe { queue.enqueue_write_buffer(&mut input, CL_BLOCKING, 0, source, &[]) };
        complete(write, "clEnqueueWriteBuffer")?;

        let mut latest = &input;
        for pass in &passes {
            // SAFETY: each buffer was made for a whole strip and the margin that its reader needs.
            unsafe { pass.run(&queue, latest, size.grown(pass.margin)) }?;
            latest = &pass.output;
        }
        // SAFETY: the read blocks, so the driver is done with `rows` when it returns.
        let read = unsafe { queue.enqueue_read_buffer(latest, CL_BLOCKING, 0, rows, &[]) };
        complete(read, "clEnqueueReadBuffer")?;
    }

    let mut path = method.to_string();
    if let Some(tile) = passes[0].tile {
        path += &format!(", {}x{} work-groups", tile.width, tile.height);
    }
    if strip != picture.size {
        path += &format!(", {} strips", picture.size.height.div_ceil(strip.height));
    }
    Ok((path, Picture { size: picture.size, pixels }))
}

fn tiled_passes(target: &Target, context: &Context, strip: Size) -> Result<Vec<Pass>> {
    let kernel = create_kernel(&build(context, c"-DTILED")?, "blur_sobel")?;
    let device = target.device.id();
    let tile = target.limits.tile(
        kernel.get_work_group_size(device).context("CL_KERNEL_WORK_GROUP_SIZE")?,
        kernel.get_local_mem_size(device).context("CL_KERNEL_LOCAL_MEM_SIZE")?,
    )?;
    for (index, bytes) in (4..).zip(local_buffers(tile)) {
        // SAFETY: arguments 4 and 5 of `blur_sobel` are its local pointers.
        unsafe { kernel.set_arg_local_buffer(index, bytes) }.context("clSetKernelArg")?;
    }
    let output = create_buffer(context, CL_MEM_WRITE_ONLY, strip)?;
    Ok(vec![Pass { kernel, tile: Some(tile), output, margin: 0 }])
}

fn simple_passes(context: &Context, strip: Size) -> Result<Vec<Pass>> {
    let program = build(context, c"")?;
    let pass = |name, flags, margin| -> Result<Pass> {
        let kernel = create_kernel(&program, name)?;
        let output = create_buffer(context, flags, strip.grown(margin))?;
        Ok(Pass { kernel, tile: None, output, margin })
    };
    Ok(vec![pass("blur", CL_MEM_READ_WRITE, 1)?, pass("sobel", CL_MEM_WRITE_ONLY, 0)?])
}

impl Pass {
    /// Computes `size` pixels of output, and waits for them.
    ///
    /// # Safety
    ///
    /// The output must hold `size`, and `input` must hold that and the margin that the kernel reads.
    unsafe fn run(&self, queue: &CommandQueue, input: &Buffer<u8>, size: Size) -> Result<()> {
        for (index, buffer) in [(0, input), (1, &self.output)] {
            // SAFETY: every kernel in `edges.cl` starts with two global pointers.
            unsafe { self.kernel.set_arg(index, &buffer.get()) }.context("clSetKernelArg")?;
        }
        for (index, side) in [(2, size.width), (3, size.height)] {
            let side = cl_int::try_from(side)?;
            // SAFETY: two `int` arguments follow the pointers.
            unsafe { self.kernel.set_arg(index, &side) }.context("clSetKernelArg")?;
        }
        // OpenCL 1.1 needs whole work-groups. Where the driver chooses their shape, a round size
        // keeps it from being left with groups of one.
        let unit = self.tile.unwrap_or(Size { width: 8, height: 8 });
        let global =
            [size.width.next_multiple_of(unit.width), size.height.next_multiple_of(unit.height)];
        let local = self.tile.map(|tile| [tile.width, tile.height]);
        let local = local.as_ref().map_or(ptr::null(), |sides| sides.as_ptr());
        let kernel = self.kernel.get();
        // SAFETY: both arrays have two elements, and work-items beyond `size` write nothing.
        let launch = unsafe {
            queue.enqueue_nd_range_kernel(kernel, 2, ptr::null(), global.as_ptr(), local, &[])
        };
        complete(launch, "clEnqueueNDRangeKernel")
    }
}

fn build(context: &Context, options: &CStr) -> Result<Program> {
    let program =
        Program::create_from_source(context, SOURCE).context("clCreateProgramWithSource")?;
    let program = non_null(program.get(), program, "clCreateProgramWithSource")?;
    // `Program::build` would also ask for CL_PROGRAM_KERNEL_NAMES, which OpenCL 1.1 lacks.
    if let Err(code) =
        build_program(program.get(), context.devices(), options, None, ptr::null_mut())
    {
        match program.get_build_log(context.default_device()) {
            Ok(log) => bail!("clBuildProgram: {}, with the log {:?}", ClError(code), log.trim()),
            Err(error) => bail!("clBuildProgram: {}, with no log ({error})", ClError(code)),
        }
    }
    Ok(program)
}

fn create_kernel(program: &Program, name: &str) -> Result<Kernel> {
    let kernel = Kernel::create(program, name).context("clCreateKernel")?;
    non_null(kernel.get(), kernel, "clCreateKernel")
}

fn create_buffer(context: &Context, flags: cl_mem_flags, size: Size) -> Result<Buffer<u8>> {
    // SAFETY: there is no host pointer for the driver to read or keep.
    let buffer = unsafe { Buffer::create(context, flags, size.area(), ptr::null_mut()) }
        .context("clCreateBuffer")?;
    non_null(buffer.get(), buffer, "clCreateBuffer")
}

/// Waits for a command. Some drivers accept one and report its failure only on the event.
fn complete(enqueued: Result<Event, ClError>, call: &'static str) -> Result<()> {
    let event = enqueued.context(call)?;
    let event = non_null(event.get(), event, call)?;
    let waited = event.wait();
    let status = event.command_execution_status().context("clGetEventInfo")?.0;
    ensure!(status >= 0, "{call} failed on the device: {}", ClError(status));
    waited.context("clWaitForEvents")?;
    ensure!(status == CL_COMPLETE, "clWaitForEvents returned before {call} had finished");
    Ok(())
}

/// Mali's r3p0 driver can return NULL together with `CL_SUCCESS`.
fn non_null<H, T>(handle: *mut H, object: T, call: &str) -> Result<T> {
    if handle.is_null() {
        // Dropping it would release NULL, and opencl3 panics when a release fails.
        mem::forget(object);
        bail!("{call} returned NULL with no error code");
    }
    Ok(object)
}
