//! The programs that would not build in a capture, and the kernels that could not be created.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use cltape_api::{Args, Call, Entry, Id, Kind, cl};
use regex::Regex;

use super::description::Renamed;
use super::{Ending, Tally};
use crate::Profile;
use crate::rules::Failure;

/// The errors of a call that was wrongly made, which the emulated device finds for itself.
const MISUSE: [i32; 7] = [
    cl::CL_INVALID_VALUE,
    cl::CL_INVALID_PROGRAM,
    cl::CL_INVALID_DEVICE,
    cl::CL_INVALID_OPERATION,
    cl::CL_INVALID_PROGRAM_EXECUTABLE,
    cl::CL_INVALID_KERNEL_NAME,
    cl::CL_INVALID_BINARY,
];

/// What a rule can know a build or the creation of a kernel by.
#[derive(Clone, Default, PartialEq, Eq, PartialOrd, Ord)]
struct Attempt {
    call: &'static str,
    /// The only device of the program's context, or null.
    device: Id,
    source_hash: Option<String>,
    options: Option<String>,
    kernel: Option<String>,
}

#[derive(Default)]
pub(super) struct Programs {
    /// The only device of each context that has one, by process.
    contexts: BTreeMap<(usize, Id), Id>,
    /// The latest build of each program, by process.
    programs: BTreeMap<(usize, Id), Attempt>,
    tallies: BTreeMap<Attempt, Tally>,
}

impl Programs {
    pub(super) fn note(&mut self, process: usize, call: &Call, ending: Ending<'_>) {
        let key = (process, call.subject());
        let text = |wanted| call.find(|kind| kind == wanted).text();
        match (call.args(), ending) {
            (Args::clCreateContext { devices: &[only], .. }, Ending::Returned(reply)) => {
                self.contexts.insert((process, reply.result.id()), only);
            }
            (Args::clCreateProgramWithSource { strings, .. }, Ending::Returned(reply)) => {
                let source = strings.blobs().iter().flatten().flat_map(|string| string.iter());
                let source: Vec<u8> = source.copied().collect();
                let program = Attempt {
                    device: self.contexts.get(&key).copied().unwrap_or_default(),
                    source_hash: Some(cltape_faults::source_hash(&source)),
                    ..Attempt::default()
                };
                self.programs.insert((process, reply.result.id()), program);
            }
            (Args::clBuildProgram { .. } | Args::clCompileProgram { .. }, _) => {
                let Some(program) = self.programs.get_mut(&key) else { return };
                (program.call, program.options) = (call.entry.name(), Some(text(Kind::Options)));
                let attempt = program.clone();
                self.count(attempt, call, ending);
            }
            (Args::clCreateKernel { .. } | Args::clCreateKernelsInProgram { .. }, _) => {
                let program = self.programs.get(&key).cloned().unwrap_or_default();
                let kernel = (call.entry == Entry::clCreateKernel).then(|| text(Kind::Text));
                if kernel.is_some() || program.source_hash.is_some() {
                    let attempt =
                        Attempt { call: call.entry.name(), options: None, kernel, ..program };
                    self.count(attempt, call, ending);
                }
            }
            (Args::clGetProgramBuildInfo { .. }, Ending::Returned(reply))
                if call.query() == Some(cl::CL_PROGRAM_BUILD_LOG) =>
            {
                let tally = self.programs.get(&key).and_then(|build| self.tallies.get_mut(build));
                if let Some(Tally { first: Some(Failure::Build { log }), .. }) = tally
                    && let Some(text) = reply.info(call)
                {
                    *log = text.text();
                }
            }
            _ => {}
        }
    }

    fn count(&mut self, attempt: Attempt, call: &Call, ending: Ending<'_>) {
        let failure = match ending.failure(call) {
            Some(Failure::Status(status)) if MISUSE.contains(&status) => return,
            Some(Failure::Status(
                cl::CL_BUILD_PROGRAM_FAILURE | cl::CL_COMPILE_PROGRAM_FAILURE,
            )) if attempt.options.is_some() => {
                Some(Failure::Build { log: "This build failed in the capture.".into() })
            }
            other => other,
        };
        self.tallies.entry(attempt).or_default().add(failure);
    }

    pub(super) fn add_rules(&self, profile: &mut Profile, renamed: &Renamed) -> Result<(), String> {
        for (attempt, tally) in &self.tallies {
            let device = renamed.get(&attempt.device).filter(|id| !id.is_null());
            let conditions = [
                Some(format!("call: {}", attempt.call)),
                device.map(|id| format!("device: \"{id}\"")),
                attempt.source_hash.as_ref().map(|hash| format!("source_hash: {hash:?}")),
                attempt.kernel.as_ref().map(|name| format!("kernel: {:?}", regex::escape(name))),
                attempt
                    .options
                    .as_ref()
                    .map(|options| format!("args: {{options: {}}}", test_of(options))),
            ];
            let when: Vec<_> = conditions.into_iter().flatten().collect();
            let subject = attempt.kernel.as_ref().or(attempt.source_hash.as_ref());
            let name = format!(
                "{}({}) failed in the capture",
                attempt.call,
                subject.map_or("", |text| text)
            );
            tally.add_rule(profile, &name, &when.join(", "))?;
        }
        Ok(())
    }
}

/// A test for these build options, wherever this machine keeps the folders to include from.
fn test_of(options: &str) -> String {
    const INCLUDE: &str = r#"-I\s*("[^"]*"|\S+)"#;
    static FOLDERS: LazyLock<Regex> = LazyLock::new(|| Regex::new(INCLUDE).expect("a pattern"));
    if options.is_empty() {
        return "OneOf([NULL, \"\"])".into();
    }
    let parts: Vec<_> = FOLDERS.split(options).map(regex::escape).collect();
    format!("Matches({:?})", format!("^{}$", parts.join(INCLUDE)))
}
