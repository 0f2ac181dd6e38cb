//! Cases for programs, kernels and launches.

use cltape_api::Value::{Blobs, Null, Present};
use cltape_api::{Id, call, cl};

use super::only_if;
use crate::bench::{Bench, RGBA, zeros};

const EMPTY: &str = "kernel void k() {}";
const BROKEN: &str = "#error This program does not build.";
const UNKNOWN_OPTION: &str = "-cl-no-such-option";
const FIXED_GROUP: &str = "kernel __attribute__((reqd_work_group_size(2, 1, 1))) void k() {}";

/// Most cases share these parameters, and so one build where the driver keeps a cache.
const MIXED: &str = "global int *buffer, int value, local int *scratch";
const IMAGE: &str = "read_only image2d_t image, sampler_t sampler";

/// No case tries to exceed a limit that is larger than this, since that would take too much memory.
const LARGEST: u64 = 16 << 20;

cases! { b:
    Binary => {
        let binary = Blobs(vec![Some(b"This is no binary of any driver."[..].into())]);
        call!(clCreateProgramWithBinary, b.context, 1, [b.device], [32], binary)
    };
    BuildOption => b.build(b.source(EMPTY)?, UNKNOWN_OPTION);
    CompileOption => call!(clCompileProgram, b.source(EMPTY)?, 0, Null, UNKNOWN_OPTION);
    LinkOption => call!(clLinkProgram, b.context, 0, Null, UNKNOWN_OPTION, 1, [compiled(b, EMPTY)?]);
    LanguageVersion => {
        only_if(b.version.0 != 2)?;
        let listed = cltape_profile::values::names_and_versions(&b.info(cl::CL_DEVICE_OPENCL_C_ALL_VERSIONS));
        let version_2 = cltape_profile::values::pack_version(2, 0, 0);
        only_if(listed?.iter().all(|entry| entry.1 != version_2))?;
        b.build(b.source(EMPTY)?, "-cl-std=CL2.0")
    };
    BuildFailed => b.build(b.source(BROKEN)?, "");
    CompileFailed => call!(clCompileProgram, b.source(BROKEN)?, 0, Null, "");
    LinkFailed => {
        let object = compiled(b, "void missing(void); kernel void k() { missing(); }")?;
        call!(clLinkProgram, b.context, 0, Null, "", 1, [object])
    };
    BuildWithKernels => {
        let program = b.built(EMPTY)?;
        b.make(call!(clCreateKernel, program, "k"))?;
        b.build(program, "")
    };
    ProgramKind => call!(clLinkProgram, b.context, 0, Null, "", 1, [b.source(EMPTY)?]);
    ProgramNotBuilt => call!(clCreateKernel, b.source(EMPTY)?, "k");
    KernelName => call!(clCreateKernel, b.built(EMPTY)?, "missing");

    ArgIndex => call!(clSetKernelArg, b.kernel(MIXED)?, 3, 4, zeros(4));
    ArgSize => call!(clSetKernelArg, b.kernel(MIXED)?, 1, 2, zeros(2));
    ArgStructSize => {
        let kernel = b.kernel_of("typedef struct { int a, b, c; } S; kernel void k(S s) {}")?;
        call!(clSetKernelArg, kernel, 0, 16, zeros(16))
    };
    ArgHandleSize => call!(clSetKernelArg, b.kernel(MIXED)?, 0, 16, zeros(16));
    ArgNull => call!(clSetKernelArg, b.kernel(MIXED)?, 1, 4, Null);
    ArgLocalValue => call!(clSetKernelArg, b.kernel(MIXED)?, 2, 4, zeros(4));
    ArgLocalEmpty => call!(clSetKernelArg, b.kernel(MIXED)?, 2, 0, Null);
    ArgKind => b.set_object(image_kernel(b)?, 0, b.buffer()?);
    ArgImageAccess => b.set_object(image_kernel(b)?, 0, b.image_with(cl::CL_MEM_WRITE_ONLY, RGBA)?);
    InvalidSampler => call!(clSetKernelArg, image_kernel(b)?, 1, size_of::<usize>() as u64, zeros(8));
    ArgInfo => call!(clGetKernelArgInfo, b.kernel(MIXED)?, 0, cl::CL_KERNEL_ARG_NAME, 64, Present);

    ArgsUnset => b.launch(b.kernel(MIXED)?, [1], Null);
    WorkDimensions => {
        only_if(b.limit(cl::CL_DEVICE_MAX_WORK_ITEM_DIMENSIONS)? < 4)?;
        b.launch(b.kernel("")?, [1, 1, 1, 1], Null)
    };
    GlobalSizeEmpty => b.launch(b.kernel("")?, [0], Null);
    GlobalOffset => {
        call!(clEnqueueNDRangeKernel, b.queue, b.kernel("")?, 1, [usize::MAX as u64], [2], Null)
    };
    WorkGroupEmpty => b.launch(b.kernel("")?, [4], [0]);
    WorkGroupTooWide => {
        let width = 2 * b.limit(cl::CL_DEVICE_MAX_WORK_GROUP_SIZE)?.max(item_limit(b, 0)?);
        b.launch(b.kernel("")?, [width], [width])
    };
    WorkGroupTooLarge => {
        let width = item_limit(b, 0)?.min(b.limit(cl::CL_DEVICE_MAX_WORK_GROUP_SIZE)?);
        let height = b.limit(cl::CL_DEVICE_MAX_WORK_GROUP_SIZE)? / width + 1;
        only_if(height <= item_limit(b, 1)?)?;
        b.launch(b.kernel("")?, [width, height], [width, height])
    };
    WorkGroupAboveKernel => {
        let (kernel, query) = (b.kernel("")?, cl::CL_KERNEL_WORK_GROUP_SIZE);
        let width = b.answer(call!(clGetKernelWorkGroupInfo, kernel, b.device, query, 8, Present))?.int() + 1;
        only_if(width <= item_limit(b, 0)?.min(b.limit(cl::CL_DEVICE_MAX_WORK_GROUP_SIZE)?))?;
        b.launch(kernel, [width], [width])
    };
    WorkItemTooLarge => {
        let depth = item_limit(b, 2)? + 1;
        only_if(depth <= b.limit(cl::CL_DEVICE_MAX_WORK_GROUP_SIZE)?)?;
        b.launch(b.kernel("")?, [1, 1, depth], [1, 1, depth])
    };
    WorkGroupUneven => b.launch(b.kernel("")?, [3], [2]);
    WorkGroupRequired => b.launch(b.kernel_of(FIXED_GROUP)?, [4], [1]);
    WorkGroupUnstated => b.launch(b.kernel_of(FIXED_GROUP)?, [4], Null);
    LocalMemory => {
        let size = 4 * b.limit(cl::CL_DEVICE_LOCAL_MEM_SIZE).filter(|&size| size <= LARGEST)?;
        let kernel = b.kernel_of("kernel void k(local volatile int *scratch) { *scratch = 0; }")?;
        b.get(call!(clSetKernelArg, kernel, 0, size, Null))?;
        b.launch(kernel, [1], [1])
    };
    ConstantMemory => {
        let size = 2 * b.limit(cl::CL_DEVICE_MAX_CONSTANT_BUFFER_SIZE).filter(|&size| size <= LARGEST)?;
        let buffer = b.make(call!(clCreateBuffer, b.context, cl::CL_MEM_READ_ONLY, size))?;
        let kernel = b.kernel("constant int *table")?;
        b.get(b.set_object(kernel, 0, buffer))?;
        b.launch(kernel, [1], Null)
    };
    ConstantArgs => {
        let count = b.limit(cl::CL_DEVICE_MAX_CONSTANT_ARGS).filter(|&count| count < 32)? + 1;
        let parameters: Vec<_> = (0..count).map(|at| format!("constant int *table{at}")).collect();
        let (kernel, buffer) = (b.kernel(&parameters.join(", "))?, b.buffer()?);
        (0..count).try_for_each(|at| b.get(b.set_object(kernel, at, buffer)).map(drop))?;
        b.launch(kernel, [1], Null)
    };
    ParameterSize => {
        let size = 2 * b.limit(cl::CL_DEVICE_MAX_PARAMETER_SIZE).filter(|&size| size <= 65536)?;
        let source = format!("typedef struct {{ char bytes[{size}]; }} S; kernel void k(S s) {{}}");
        let kernel = b.kernel_of(&source)?;
        b.get(call!(clSetKernelArg, kernel, 0, size, zeros(size)))?;
        b.launch(kernel, [1], Null)
    };
}

fn compiled(b: &Bench<'_>, source: &str) -> Option<Id> {
    let program = b.source(source)?;
    b.get(call!(clCompileProgram, program, 0, Null, "")).map(|_| program)
}

fn image_kernel(b: &Bench<'_>) -> Option<Id> {
    b.limit(cl::CL_DEVICE_IMAGE_SUPPORT)?;
    b.kernel(IMAGE)
}

fn item_limit(b: &Bench<'_>, dimension: usize) -> Option<u64> {
    b.info(cl::CL_DEVICE_MAX_WORK_ITEM_SIZES)
        .ints()
        .get(dimension)
        .copied()
        .filter(|&limit| limit != 0)
}
