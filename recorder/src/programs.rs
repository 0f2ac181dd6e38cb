//! What a build reads besides its arguments, and the names of the kernels that it gives.

use std::sync::Arc;

use cltape_api::{Args, Aside, Call, Class, Driver, Entry, Id, Kind, Reply, Role, cl};
use cltape_format::Attachment;
use cltape_format::raw::Mark;
use cltape_source::{Options, includes};
use parking_lot::Mutex;
use rustc_hash::FxHashMap;

use crate::Inner;

type Source = Arc<[u8]>;

/// The source of each program that the application holds, with its number of references.
#[derive(Default)]
pub(crate) struct Programs(Mutex<FxHashMap<Id, (Source, u32)>>);

impl Programs {
    fn source(&self, program: Id) -> Option<Source> {
        self.0.lock().get(&program).map(|(source, _)| source.clone())
    }
}

impl Inner {
    pub(crate) fn before_build(&self, call: &Call, mark: Mark) {
        if call.row().role != Role::Build {
            return;
        }
        let Some(source) = self.programs.source(call.subject()) else { return };
        let mut headers = Vec::new();
        if let Args::clCompileProgram { input_headers, header_include_names, .. } = call.args() {
            for (&header, name) in input_headers.iter().zip(header_include_names.blobs()) {
                let name = name.as_deref().map(String::from_utf8_lossy);
                headers.extend(name.zip(self.programs.source(header)));
            }
        }
        let headers: Vec<_> = headers.iter().map(|(name, source)| (&**name, &**source)).collect();
        let options = Options::parse(call.find(|kind| kind == Kind::Options).bytes());
        for include in includes(&source, &options, &headers, &mut |_, _| None) {
            let from = include.from.map(|from| from as u32);
            let content = include.content.as_deref().map(Into::into);
            self.log.attach(mark, &Attachment::Include { name: include.name, from, content });
        }
    }

    pub(crate) fn after_program(&self, call: &Call, mark: Mark, reply: &Reply) {
        let role = call.row().role;
        match call.entry {
            _ if !reply.succeeded(call) => {}
            Entry::clCreateProgramWithSource => {
                let pieces = call.find(|kind| matches!(kind, Kind::Sources(..))).blobs();
                let source =
                    pieces.iter().flatten().flat_map(|piece| piece.iter().copied()).collect();
                self.programs.0.lock().insert(reply.result.id(), (source, 1));
            }
            Entry::clCreateKernelsInProgram => {
                let kernels = reply.output(call, |kind| matches!(kind, Kind::OutHandles(..)));
                for &kernel in kernels.map_or(&[][..], |kernels| kernels.ids()) {
                    let name = Aside(&*self.driver).info(
                        Entry::clGetKernelInfo,
                        kernel,
                        cl::CL_KERNEL_FUNCTION_NAME,
                    );
                    self.log.attach(mark, &Attachment::KernelName(name.unwrap_or_default().text()));
                }
            }
            _ if matches!(role, Role::Retain | Role::Release)
                && call.subject().is(Class::Program) =>
            {
                let mut programs = self.programs.0.lock();
                match (programs.get_mut(&call.subject()), role) {
                    (Some((_, references)), Role::Retain) => *references += 1,
                    (Some((_, references @ 2..)), _) => *references -= 1,
                    _ => drop(programs.remove(&call.subject())),
                }
            }
            _ => {}
        }
    }
}
