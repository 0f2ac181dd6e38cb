//! Runs one kernel, which is called `k`, on slices.

use std::marker::PhantomData;
use std::sync::LazyLock;

use bytemuck::Pod;
use cltape_api::cl;
use cltape_clang::{Clang, Language};
use cltape_engine::{
    Argument, Buffer, Checks, Image, Launch, Outcome, Program, Range, Target, Unit,
};

pub(crate) static CLANG: LazyLock<&Clang> = LazyLock::new(|| Clang::shared().unwrap());

const IEEE: u64 = cl::CL_FP_DENORM | cl::CL_FP_INF_NAN | cl::CL_FP_ROUND_TO_NEAREST | cl::CL_FP_FMA;

pub(crate) const PLAIN: Target =
    Target { address_bits: 64, sub_group_size: 4, single: IEEE, half: IEEE, checks: false };
pub(crate) const CHECKED: Target = Target { checks: true, ..PLAIN };
pub(crate) const NARROW: Target = Target { address_bits: 32, ..PLAIN };

pub(crate) const CHECKS: Checks = Checks {
    races: true,
    garbage: 0x7fbb_aded,
    coarse_native: false,
    keep_denormals: false,
    silent: false,
};

const EXTENSIONS: &str = "cl_khr_fp16 cl_khr_fp64 cl_khr_subgroups cl_khr_3d_image_writes \
    cl_khr_int64_base_atomics cl_khr_int64_extended_atomics cl_khr_depth_images";

pub(crate) struct Kernel {
    pub(crate) program: Program,
    pub(crate) checks: Option<Checks>,
}

/// An argument, which borrows its memory.
pub(crate) enum Given<'a> {
    Value(Vec<u8>),
    Other(Argument<'static>, PhantomData<&'a mut ()>),
}

pub(crate) fn value(value: impl Pod) -> Given<'static> {
    Given::Value(bytemuck::bytes_of(&value).into())
}

pub(crate) fn local(size: u64) -> Given<'static> {
    Given::Other(Argument::Local(size), PhantomData)
}

pub(crate) fn buffer<T: Pod>(slice: &mut [T]) -> Given<'_> {
    buffer_with(slice, Buffer::default())
}

/// A buffer with the flags of `like`.
pub(crate) fn buffer_with<T: Pod>(slice: &mut [T], like: Buffer) -> Given<'_> {
    Given::Other(Argument::Buffer(over(slice, like)), PhantomData)
}

pub(crate) fn image<T: Pod>(slice: &mut [T], image: Image) -> Given<'_> {
    Given::Other(Argument::Image(over(slice, Buffer::default()), image), PhantomData)
}

fn over<T: Pod>(slice: &mut [T], like: Buffer) -> Buffer {
    Buffer { address: slice.as_mut_ptr() as u64, size: size_of_val(slice) as u64, ..like }
}

/// A source in OpenCL C 2.0, with `half` and sub-groups.
pub(crate) fn unit(source: &str, target: &Target) -> Unit {
    let extensions = EXTENSIONS.split_whitespace().map(String::from).collect();
    let language = Language { version: (2, 0), address_bits: target.address_bits, extensions };
    let text = format!("#pragma OPENCL EXTENSION cl_khr_fp16 : enable\n#line 1\n{source}");
    Unit { text: text.into(), written: None, arguments: language.arguments() }
}

pub(crate) fn build(sources: &[&str], target: &Target) -> Result<Program, String> {
    cltape_engine::build(
        &CLANG,
        sources.iter().map(|source| unit(source, target)).collect(),
        target,
    )
}

impl Kernel {
    pub(crate) fn new(source: &str) -> Kernel {
        Kernel::on(PLAIN, source)
    }

    pub(crate) fn on(target: Target, source: &str) -> Kernel {
        let program = build(&[source], &target).unwrap_or_else(|log| panic!("{log}"));
        Kernel { program, checks: target.checks.then_some(CHECKS) }
    }

    pub(crate) fn run(&self, global: &[u64], local: &[u64], given: &[Given]) -> Outcome {
        self.run_named("k", Range::new(&[], global, local), given)
    }

    #[allow(unsafe_code)]
    pub(crate) fn run_named(&self, kernel: &str, range: Range, given: &[Given]) -> Outcome {
        let arguments = given.iter().map(|given| match given {
            Given::Value(bytes) => Argument::Bytes(bytes),
            Given::Other(argument, _) => *argument,
        });
        let (arguments, checks) = (&arguments.collect::<Vec<_>>(), self.checks.as_ref());
        // SAFETY: the arguments borrow their memory, and only checked kernels leave it.
        unsafe { self.program.launch(&Launch { kernel, range, arguments, shared: &[], checks }) }
            .unwrap()
    }
}
