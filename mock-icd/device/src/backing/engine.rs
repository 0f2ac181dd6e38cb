//! Building and running kernels on cltape's own engine.

use std::sync::OnceLock;

use cltape_api::{Host, Printed, cl};
use cltape_clang::Clang;
use cltape_engine::{Argument, Buffer, Image, Outcome, Program, Range, Target, Unit};
use cltape_source::ParamKind;
use smallvec::SmallVec;

use crate::checks::Conditions;
use crate::command::{BoundArg, Launch};
use crate::kernel::sub_groups::SubGroupSizes;
use crate::machine::Device;
use crate::program::KernelCode;
use crate::sampler::Modes;

/// A program for the engine, which is built when it is first needed.
pub(super) struct LazyProgram {
    units: Vec<Unit>,
    target: Target,
    sub_group_sizes: SubGroupSizes,
    /// One for each size of sub-groups that a kernel may have. The usual size is first.
    builds: Vec<(u64, OnceLock<Result<Program, String>>)>,
}

const LARGEST_SUB_GROUP: u64 = 128;

impl LazyProgram {
    pub(super) fn new(units: Vec<Unit>, device: &Device, checks: bool) -> LazyProgram {
        // A profile that does not say is taken to follow IEEE 754.
        let config = |query| match device.int(query) {
            0 => cl::CL_FP_DENORM | cl::CL_FP_ROUND_TO_NEAREST,
            config => config,
        };
        let sub_group_sizes = SubGroupSizes::of(device);
        let flushes = |unit: &Unit| unit.arguments.iter().any(|it| it == "-cl-denorms-are-zero");
        let waived = if units.iter().all(flushes) { cl::CL_FP_DENORM } else { 0 };
        let target = Target {
            address_bits: 8 * device.pointer_size() as u32,
            sub_group_size: sub_group_sizes.usual.min(LARGEST_SUB_GROUP) as u32,
            single: config(cl::CL_DEVICE_SINGLE_FP_CONFIG) & !waived,
            half: config(cl::CL_DEVICE_HALF_FP_CONFIG),
            checks,
        };
        let builds = sub_group_sizes.all().map(|size| (size, OnceLock::new())).collect();
        LazyProgram { units, target, sub_group_sizes, builds }
    }

    /// Whether it has pointers that a driver's wider ones could not stand in for.
    pub(super) fn needs_narrow_pointers(&self, clang: &Clang) -> bool {
        let makes_pointers = |unit: &Unit| cltape_engine::makes_pointers(clang, unit, &self.target);
        self.target.address_bits == 32 && self.units.iter().any(makes_pointers)
    }

    /// The error is a build log, as is that of the next.
    pub(super) fn compile(&self, clang: &Clang) -> Result<(), String> {
        self.units.iter().try_for_each(|unit| cltape_engine::compile(clang, unit, &self.target))
    }

    /// The program for sub-groups of the usual size.
    pub(super) fn usual(&self, clang: &Clang) -> Result<&Program, String> {
        self.build(0, clang)
    }

    /// The program for the sub-groups of this kernel.
    pub(super) fn for_kernel(
        &self,
        kernel: &KernelCode,
        clang: &Clang,
    ) -> Result<&Program, String> {
        let size = self.sub_group_sizes.of_kernel(kernel);
        let index = self.builds.iter().position(|(of, _)| *of == size && kernel.uses_sub_groups);
        let index = index.unwrap_or(0);
        // Each build would have its own copy of them.
        if index != 0 && self.usual(clang)?.has_program_variables() {
            return Err("cltape's engine cannot require a size of sub-groups in a program with \
                        program-scope variables"
                .into());
        }
        self.build(index, clang)
    }

    fn build(&self, index: usize, clang: &Clang) -> Result<&Program, String> {
        let (size, program) = &self.builds[index];
        let target = Target { sub_group_size: LARGEST_SUB_GROUP.min(*size) as u32, ..self.target };
        let build = || cltape_engine::build(clang, self.units.clone(), &target);
        program.get_or_init(build).as_ref().map_err(String::clone)
    }
}

/// The value that a sampler has in OpenCL C.
fn sampler_bits([is_normalized, addressing, filter]: Modes) -> u32 {
    let addressing = (addressing as u32).wrapping_sub(cl::CL_ADDRESS_NONE).min(4);
    let filter = if filter == u64::from(cl::CL_FILTER_LINEAR) { 0x20 } else { 0x10 };
    u32::from(is_normalized != 0) | addressing << 1 | filter
}

fn argument<'a>(
    bound: &'a BoundArg,
    declared: &cltape_source::Argument,
    has_garbage: bool,
) -> Argument<'a> {
    let (rows, image, is_read_only, shared) = match *bound {
        BoundArg::Bytes(ref bytes) => return Argument::Bytes(bytes),
        BoundArg::Local(size) => return Argument::Local(size),
        BoundArg::Null => return Argument::Null,
        BoundArg::Sampler(modes) => return Argument::Sampler(sampler_bits(modes)),
        BoundArg::Memory { rows, image, read_only, shared, .. } => (rows, image, read_only, shared),
    };
    let whole = shared.unwrap_or(rows);
    let buffer = Buffer {
        address: whole.start(),
        size: whole.length(),
        offset: rows.start() - whole.start(),
        is_shared: shared.is_some(),
        is_read_only,
        is_constant: declared.kind == ParamKind::Constant,
        is_const: declared.is_const || image.is_some(),
        has_garbage,
    };
    let Some((image, _)) = image else { return Argument::Buffer(buffer) };
    let cltape_state::Image { kind, format, extent, pitch, .. } = image;
    Argument::Image(
        buffer,
        Image { kind, format, extent, pitch, element: image.element().unwrap_or(0) },
    )
}

pub(super) fn launch(
    program: &Program,
    launch: &Launch,
    host: &dyn Host,
    conditions: Option<&Conditions>,
) -> Result<Outcome, String> {
    let garbage = conditions.map_or(0, |conditions| conditions.garbage_arguments);
    let pairs = launch.arguments.iter().zip(&launch.code.signature.arguments).enumerate();
    let arguments: SmallVec<[_; 8]> = pairs
        .map(|(index, (bound, declared))| {
            argument(bound, declared, garbage >> index.min(63) & 1 != 0)
        })
        .collect();
    let shared = launch.reachable.iter().map(|rows| Buffer {
        address: rows.start(),
        size: rows.length(),
        is_shared: true,
        ..Buffer::default()
    });
    let range = &launch.range;
    let given = cltape_engine::Launch {
        kernel: &launch.code.name,
        range: Range::new(&range.offset, &range.global, &range.local),
        arguments: &arguments,
        shared: &shared.collect::<Vec<_>>(),
        checks: conditions.map(|conditions| &conditions.checks),
    };
    // SAFETY: the command keeps the device's memory alive, and the application's has been found to
    // be mapped. A kernel is the application's own code, as it is on any driver for a CPU.
    #[allow(unsafe_code)]
    let mut outcome = unsafe { program.launch(&given) }?;
    if !outcome.printed.is_empty() {
        host.print(&Printed { text: std::mem::take(&mut outcome.printed), is_buffered: false });
    }
    Ok(outcome)
}
