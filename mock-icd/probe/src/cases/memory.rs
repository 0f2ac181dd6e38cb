//! Cases for memory objects and transfers.

use cltape_api::Value::{Null, Present};
use cltape_api::{Call, Id, call, cl};

use super::only_if;
use crate::bench::{Bench, RGBA, SIDE, SIZE, zeros};

const IMAGE: u64 = cl::CL_MEM_OBJECT_IMAGE2D as u64;
const ORIGIN: [u64; 3] = [0; 3];

cases! { b:
    MemFlags => call!(clCreateBuffer, b.context, cl::CL_MEM_READ_ONLY | cl::CL_MEM_WRITE_ONLY, SIZE);
    HostPtrMissing => call!(clCreateBuffer, b.context, cl::CL_MEM_COPY_HOST_PTR, SIZE, Null);
    HostPtrUnused => call!(clCreateBuffer, b.context, cl::CL_MEM_READ_WRITE, SIZE, b.host());
    BufferEmpty => call!(clCreateBuffer, b.context, cl::CL_MEM_READ_WRITE, 0);
    BufferTooLarge => {
        let size = b.limit(cl::CL_DEVICE_MAX_MEM_ALLOC_SIZE)?.checked_add(1)?;
        usize::try_from(size).ok()?;
        call!(clCreateBuffer, b.context, cl::CL_MEM_READ_WRITE, size)
    };
    MemKind => call!(clEnqueueReadBuffer, b.queue, b.image()?, 1, 0, 4, b.host());

    MemFlagsInherited => part(b.buffer_with(cl::CL_MEM_READ_ONLY)?, cl::CL_MEM_WRITE_ONLY, [0, 4]);
    SubBufferNested => part(b.make(part(b.buffer()?, 0, [0, 8]))?, 0, [0, 4]);
    SubBufferRegion => part(b.buffer()?, 0, [0, SIZE + 4]);
    SubBufferEmpty => part(b.buffer()?, 0, [0, 0]);
    SubBufferMisaligned => {
        only_if(b.limit(cl::CL_DEVICE_MEM_BASE_ADDR_ALIGN)? > 32)?;
        part(b.buffer()?, 0, [4, 4])
    };

    ImagesUnsupported => {
        only_if(b.limit(cl::CL_DEVICE_IMAGE_SUPPORT).is_none())?;
        b.create_image(0, RGBA, &[IMAGE, SIDE, SIDE])
    };
    ImageFormat => image(b, [cl::CL_RGBA.into(), 0x7ff0], &[IMAGE, SIDE, SIDE])?;
    ImageFormatUnsupported => {
        let format = [cl::CL_RGBx.into(), cl::CL_UNORM_SHORT_555.into()];
        image(b, format, &[IMAGE, SIDE, SIDE]).filter(|_| !b.lists_format(format))?
    };
    ImageDescriptor => image(b, RGBA, &[0x7ff0, SIDE, SIDE])?;
    ImageEmpty => image(b, RGBA, &[IMAGE, 0, SIDE])?;
    ImageTooLarge => image(b, RGBA, &[IMAGE, b.limit(cl::CL_DEVICE_IMAGE2D_MAX_WIDTH)? + 1, 1])?;
    ImagePitch => image(b, RGBA, &[IMAGE, SIDE, SIDE, 0, 0, SIDE * 8])?;
    ImageType => {
        b.limit(cl::CL_DEVICE_IMAGE_SUPPORT)?;
        call!(clGetSupportedImageFormats, b.context, cl::CL_MEM_READ_ONLY, 0x7ff0, 0, Null, Present)
    };
    SamplerValue => {
        b.limit(cl::CL_DEVICE_IMAGE_SUPPORT)?;
        call!(clCreateSampler, b.context, 1, 0x7ff0, cl::CL_FILTER_NEAREST)
    };
    PipeSize => {
        b.limit(cl::CL_DEVICE_MAX_PIPE_ARGS)?;
        call!(clCreatePipe, b.context, cl::CL_MEM_READ_WRITE, 0, 4)
    };
    SvmAllocation => {
        b.limit(cl::CL_DEVICE_SVM_CAPABILITIES)?;
        call!(clSVMAlloc, b.context, cl::CL_MEM_READ_WRITE, SIZE, 3)
    };

    ReadEmpty => call!(clEnqueueReadBuffer, b.queue, b.buffer()?, 1, 0, 0, b.host());
    CopyEmpty => call!(clEnqueueCopyBuffer, b.queue, b.buffer()?, b.buffer()?, 0, 0, 0);
    MapEmpty => call!(clEnqueueMapBuffer, b.queue, b.buffer()?, 1, cl::CL_MAP_READ, 0, 0);
    RegionEmpty => read_rectangle(b, [4, 0, 1], 0)?;
    OutOfBounds => call!(clEnqueueReadBuffer, b.queue, b.buffer()?, 1, 0, SIZE + 4, b.host());
    TransferPitch => read_rectangle(b, [8, 2, 1], 4)?;
    HostAccess => {
        only_if(b.version >= (1, 2))?;
        let buffer = b.buffer_with(cl::CL_MEM_HOST_NO_ACCESS)?;
        call!(clEnqueueReadBuffer, b.queue, buffer, 1, 0, 4, b.host())
    };
    CopyOverlap => {
        let buffer = b.buffer()?;
        call!(clEnqueueCopyBuffer, b.queue, buffer, buffer, 0, 4, 8)
    };
    CopyFormats => {
        let other = b.image_with(0, [cl::CL_RGBA.into(), cl::CL_SIGNED_INT8.into()])?;
        call!(clEnqueueCopyImage, b.queue, b.image()?, other, ORIGIN, ORIGIN, [1, 1, 1])
    };
    FillPattern => call!(clEnqueueFillBuffer, b.queue, b.buffer()?, zeros(3), 3, 0, 12);
    FillMisaligned => call!(clEnqueueFillBuffer, b.queue, b.buffer()?, zeros(4), 4, 0, 6);
    MapFlags => {
        let flags = cl::CL_MAP_READ | cl::CL_MAP_WRITE_INVALIDATE_REGION;
        call!(clEnqueueMapBuffer, b.queue, b.buffer()?, 1, flags, 0, 4)
    };
    MapOverlap => {
        only_if(b.version >= (2, 0))?;
        let map = call!(clEnqueueMapBuffer, b.queue, b.buffer()?, 1, cl::CL_MAP_WRITE, 0, 4);
        b.get(map.clone())?;
        map
    };
    UnmapPointer => call!(clEnqueueUnmapMemObject, b.queue, b.buffer()?, b.host());
    MigrateFlags => call!(clEnqueueMigrateMemObjects, b.queue, 1, [b.buffer()?], 1u64 << 20);
}

/// `region` is an offset and a size.
fn part(buffer: Id, flags: u64, region: [u64; 2]) -> Call {
    call!(clCreateSubBuffer, buffer, flags, cl::CL_BUFFER_CREATE_TYPE_REGION, region)
}

fn image(b: &Bench<'_>, format: [u64; 2], descriptor: &[u64]) -> Option<Call> {
    b.limit(cl::CL_DEVICE_IMAGE_SUPPORT)?;
    Some(b.create_image(cl::CL_MEM_READ_ONLY, format, descriptor))
}

fn read_rectangle(b: &Bench<'_>, region: [u64; 3], pitch: u64) -> Option<Call> {
    let (buffer, host) = (b.buffer()?, b.host());
    Some(call!(
        clEnqueueReadBufferRect,
        b.queue,
        buffer,
        1,
        ORIGIN,
        ORIGIN,
        region,
        pitch,
        0,
        0,
        0,
        host
    ))
}
