//! The source behind a call, and builds that a rule has failed.

use std::sync::{Arc, OnceLock};

use cltape_api::{
    Args, Call, Class, Driver, Entry, Id, Kind, Notice, Notify, Reply, Role, Value, cl,
};
use cltape_source::{Analysis, Kernel, Options, analyze, includes};

use super::{Inner, queries};

/// The source is empty for a program made from a binary.
#[derive(Default)]
pub(super) struct Program {
    pub(super) source: Arc<[u8]>,
    options: Vec<u8>,
    analysis: OnceLock<Analysis>,
}

impl Program {
    pub(super) fn kernels(&self) -> &[Kernel] {
        let analysis = self.analysis.get_or_init(|| {
            let options = Options::parse(&self.options);
            let includes = includes(&self.source, &options, &[], &mut |_, _| None);
            analyze(&self.source, &options, &includes).unwrap_or_default()
        });
        &analysis.kernels
    }

    pub(super) fn kernel_names(&self) -> Vec<String> {
        self.kernels().iter().map(|kernel| kernel.name.clone()).collect()
    }
}

fn handle(call: &Call, class: Class) -> Id {
    call.find(|kind| kind == Kind::Handle(class)).id()
}

impl Inner {
    /// The program that a call makes or uses, with the options that it is built with.
    pub(super) fn program(&self, call: &Call) -> Option<Arc<Program>> {
        let known = self.known.lock();
        let of = |id: Id| known.get(id)?.program.clone();
        let made = |source, options: &[u8]| {
            Some(Arc::new(Program { source, options: options.to_vec(), ..Program::default() }))
        };
        match call.args() {
            Args::clCreateProgramWithSource { strings, .. } => {
                let pieces = strings.blobs().iter().flatten();
                made(pieces.flat_map(|piece| piece.iter().copied()).collect(), &[])
            }
            Args::clBuildProgram { program, options, .. }
            | Args::clCompileProgram { program, options, .. } => {
                made(of(program)?.source.clone(), options.bytes())
            }
            Args::clLinkProgram { input_programs, .. } => {
                let inputs: Vec<_> = input_programs.iter().filter_map(|&id| of(id)).collect();
                let sources: Vec<_> = inputs.iter().map(|input| &*input.source).collect();
                made(sources.join(&b'\n').into(), &inputs.first()?.options)
            }
            _ => of(handle(call, Class::Kernel)).or_else(|| of(handle(call, Class::Program))),
        }
    }

    /// The name of the one kernel that a call makes or uses.
    pub(super) fn kernel_name(&self, call: &Call) -> Option<String> {
        if let Args::clCreateKernel { kernel_name, .. } = call.args() {
            return Some(kernel_name.text());
        }
        let kernel = handle(call, Class::Kernel);
        if let Some(name) = &self.known.lock().get(kernel)?.kernel_name {
            return Some(name.clone());
        }
        let name = self.own().info(Entry::clGetKernelInfo, kernel, cl::CL_KERNEL_FUNCTION_NAME)?;
        Some(self.known.lock().get_mut(kernel)?.kernel_name.insert(name.text()).clone())
    }

    pub(super) fn fail_build(&self, call: &Call, log: &str) -> Reply {
        // A link that fails need not give a program, and then has no log.
        if call.row().role != Role::Build {
            return Reply::status(cl::CL_LINK_PROGRAM_FAILURE);
        }
        match self.known.lock().get_mut(call.subject()) {
            Some(program) => program.failed_build = Some(log.to_owned()),
            None => return Reply::status(cl::CL_INVALID_PROGRAM),
        }
        let callback = call.find(|kind| matches!(kind, Kind::Callback(Notify::Built, _)));
        callback.callback().inspect(|callback| callback.notify(Notice::Object(call.subject())));
        Reply::status(match call.entry {
            Entry::clCompileProgram => cl::CL_COMPILE_PROGRAM_FAILURE,
            _ => cl::CL_BUILD_PROGRAM_FAILURE,
        })
    }

    /// The reply to a call on a program whose build a rule has failed, where that changes it.
    pub(super) fn after_failed_build(&self, call: &Call) -> Option<Reply> {
        let program = Some(call.subject()).filter(|subject| subject.is(Class::Program))?;
        let log = self.known.lock().get(program)?.failed_build.clone()?;
        let answer = match (call.row().role, call.query()) {
            (Role::Create, _)
            | (_, Some(cl::CL_PROGRAM_NUM_KERNELS | cl::CL_PROGRAM_KERNEL_NAMES)) => {
                return Some(Reply::status(cl::CL_INVALID_PROGRAM_EXECUTABLE));
            }
            (_, Some(cl::CL_PROGRAM_BUILD_STATUS)) => Value::Int(cl::CL_BUILD_ERROR as u64),
            (_, Some(cl::CL_PROGRAM_BUILD_LOG)) => Value::from_bytes((log + "\0").as_bytes()),
            _ => return None,
        };
        Some(queries::respond(call, answer))
    }
}
