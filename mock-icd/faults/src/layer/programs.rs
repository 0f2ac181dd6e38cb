//! The source behind a call, and builds that a rule has failed.

use std::sync::Arc;

use cltape_api::{Args, Call, Class, Entry, Id, Kind, Notice, Reply, Role, Value, cl};
use cltape_source::Include;
use cltape_state::{Source, Unit};

use super::{Layer, queries};

fn handle(call: &Call, class: Class) -> Id {
    call.find(|kind| kind == Kind::Handle(class)).id()
}

impl Layer {
    pub(super) fn includes(&self, build: &Call) -> Vec<Include> {
        let inputs = self.state.lock().tracker.build_inputs(build);
        inputs.map(|inputs| inputs.includes(|_, _| None)).unwrap_or_default()
    }

    /// The sources of the program that a call makes or uses, with the options of their builds. A
    /// program that was made from a binary has none.
    pub(super) fn units(&self, call: &Call) -> Vec<Arc<Unit>> {
        let (is_build, options) =
            (call.row().role == Role::Build, call.find(|it| it == Kind::Options));
        let includes = if is_build { self.includes(call) } else { Vec::new() };
        let new = |source: Option<Source>| {
            let options = if is_build { options.bytes() } else { &[] };
            Vec::from_iter(source.map(|it| Arc::new(Unit::new(it, options, includes.clone()))))
        };
        if let Args::clCreateProgramWithSource { .. } = call.args() {
            return new(Source::of(call));
        }
        let programs = self.programs(call);
        let tracker = &self.state.lock().tracker;
        let of = |id| match tracker.program(id) {
            Some(program) if is_build || program.units.is_empty() => new(program.source.clone()),
            program => program.map(|program| program.units.clone()).unwrap_or_default(),
        };
        programs.into_iter().flat_map(of).collect()
    }

    /// The programs that a call links, or else its own or that of its kernel.
    pub(super) fn programs(&self, call: &Call) -> Vec<Id> {
        if let Args::clLinkProgram { input_programs, .. } = call.args() {
            return input_programs.to_vec();
        }
        let of_kernel =
            self.state.lock().tracker.get(handle(call, Class::Kernel)).map(|it| it.parent);
        vec![of_kernel.unwrap_or(handle(call, Class::Program))]
    }

    /// The name of the one kernel that a call makes or uses.
    pub(super) fn kernel_name(&self, call: &Call) -> Option<String> {
        self.state.lock().tracker.kernel_of(call)
    }

    pub(super) fn fail_build(&self, call: &Call, log: String) -> Reply {
        // A link that fails need not give a program, and then has no log.
        if call.row().role != Role::Build {
            return Reply::status(cl::CL_LINK_PROGRAM_FAILURE);
        }
        let mut state = self.state.lock();
        if state.tracker.program(call.subject()).is_none() {
            return Reply::status(cl::CL_INVALID_PROGRAM);
        }
        state.failed_builds.insert(call.subject(), log);
        drop(state);
        call.callback().inspect(|(_, callback)| callback.notify(Notice::Object(call.subject())));
        Reply::status(match call.entry {
            Entry::clCompileProgram => cl::CL_COMPILE_PROGRAM_FAILURE,
            _ => cl::CL_BUILD_PROGRAM_FAILURE,
        })
    }

    /// The reply to a call on a program whose build a rule has failed, where that changes it.
    pub(super) fn after_failed_build(&self, call: &Call) -> Option<Reply> {
        let program = Some(call.subject()).filter(|subject| subject.is(Class::Program))?;
        let log = self.state.lock().failed_builds.get(&program)?.clone();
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
