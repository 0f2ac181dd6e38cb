//! Why OpenCL does not work on this machine: the loader, then each driver and its devices.

mod devices;
mod files;
mod nodes;

use std::ffi::OsString;
use std::io;
use std::path::Path;
use std::time::Duration;

use cltape_api::{Kind, Value, cl};
use cltape_format::text::signal_name;
use cltape_profile::Info;

use crate::description::Description;
use crate::worker::{self, End, Job, Outcome};

const TIME_LIMIT: Duration = Duration::from_secs(60);

/// The name of the loader that applications link with, and the name on Android and some boards.
const LOADERS: [&str; 2] = ["libOpenCL.so.1", "libOpenCL.so"];

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Severity {
    Fine,
    /// Some applications will not work.
    Warning,
    Problem,
}

#[derive(Debug)]
pub struct Finding {
    pub severity: Severity,
    pub text: String,
    /// The next thing to try.
    pub help: Option<String>,
}

#[derive(Default)]
pub struct Diagnosis {
    pub findings: Vec<Finding>,
    /// The devices on which a context can be made and a kernel built.
    pub usable: usize,
    /// Whether an application can reach them: the loader is there, and no driver crashes it.
    pub is_reachable: bool,
    has_gpu: bool,
    /// What the platforms of each driver so far said of themselves.
    seen: Vec<Vec<Info>>,
}

pub fn diagnose() -> io::Result<Diagnosis> {
    let mut diagnosis = Diagnosis::default();
    let loader = diagnosis.loader(&LOADERS)?;
    let mut drivers = files::registered(&mut diagnosis);
    if let Some((name, 1..)) = loader.filter(|_| drivers.is_empty()) {
        diagnosis.findings.retain(|finding| finding.severity == Severity::Fine);
        diagnosis.fine(format!("{name} has platforms of its own: it is a driver, not a loader"));
        drivers.push((name.into(), name.into()));
    }
    for (source, library) in &drivers {
        diagnosis.driver(source, library)?;
    }
    if diagnosis.usable != 0
        && loader.is_some_and(|(_, platforms)| platforms == 0)
        && diagnosis.is_reachable
    {
        diagnosis.is_reachable = false;
        diagnosis.problem(
            "the loader lists no platform, though a driver works".into(),
            "loaders differ in the variables that they read: set OCL_ICD_VENDORS to a folder of .icd files",
        );
    }
    if diagnosis.usable != 0 && !diagnosis.has_gpu {
        diagnosis.warning(
            "there is no GPU, so an application that asks for one gets CL_DEVICE_NOT_FOUND".into(),
            "install the GPU's own driver, or have the application ask for CL_DEVICE_TYPE_ALL",
        );
    }
    Ok(diagnosis)
}

impl Diagnosis {
    fn fine(&mut self, text: String) {
        self.findings.push(Finding { severity: Severity::Fine, text, help: None });
    }

    fn warning(&mut self, text: String, help: &str) {
        self.findings.push(Finding { severity: Severity::Warning, text, help: Some(help.into()) });
    }

    fn problem(&mut self, text: String, help: &str) {
        self.findings.push(Finding { severity: Severity::Problem, text, help: Some(help.into()) });
    }

    /// The first of these libraries that loads, and the number of platforms that it lists.
    fn loader(&mut self, names: &[&'static str]) -> io::Result<Option<(&'static str, usize)>> {
        let mut causes = Vec::new();
        for &name in names {
            let outcome = worker::run(&Job::List, &[name.into()], TIME_LIMIT)?;
            let cause = outcome.load_errors().next().map(String::from);
            // Applications look no further than a library that is there and broken.
            let is_absent = cause.as_ref().is_some_and(|cause| cause.contains("No such file"));
            if let Some(cause) = cause {
                causes.push(cause);
                if is_absent { continue } else { break }
            }
            self.is_reachable = outcome.end == End::Done;
            match failure(&outcome) {
                None => self.fine(format!("the loader, {name}, is there")),
                Some(failure) => self.problem(
                    format!("listing the platforms through {name} {failure}, as it will in every application"),
                    "the loader starts every driver, so one broken driver stops them all; update or remove it",
                ),
            }
            let is_list = |kind| matches!(kind, Kind::OutHandles(..));
            let lists = outcome.calls().filter_map(|(call, reply)| reply?.output(call, is_list));
            return Ok(Some((name, lists.flat_map(Value::ids).count())));
        }
        self.problem(
            format!("there is no OpenCL loader that works: {}", causes[0]),
            "install one, such as ocl-icd-libopencl1 (Debian, Ubuntu) or ocl-icd (Fedora, Arch)",
        );
        Ok(None)
    }

    /// `source` is what names the library: its `.icd` file, or a variable.
    fn driver(&mut self, source: &str, library: &OsString) -> io::Result<()> {
        let description = Description::gather(std::slice::from_ref(library), TIME_LIMIT)?;
        let (first, name) = (&description.workers[0], library.display());
        if let Some(cause) = first.load_errors().next() {
            let (cause, help) = files::why_unloadable(Path::new(library), cause);
            self.problem(format!("{source} names {name}, {cause}"), &help);
            return Ok(());
        }
        let profile = description.profile()?;
        let platforms: Vec<_> =
            profile.platforms.iter().map(|platform| platform.info.clone()).collect();
        if !platforms.is_empty() && self.seen.contains(&platforms) {
            self.fine(format!("{source} names {name}, a driver that is listed above"));
            return Ok(());
        }
        self.seen.push(platforms);
        match failure(first) {
            Some(failure) => self.problem(
                format!("{source} names {name}, which {failure}"),
                "update or remove that driver; until then, set OCL_ICD_VENDORS to a folder with the other .icd files",
            ),
            None if profile.platforms.is_empty() => {
                self.warning(format!("{source} names {name}, which has no platform"), devices::NO_HARDWARE);
            }
            None => self.fine(format!("{source} names {name}, which loads")),
        }
        if description.is_emulated() {
            self.fine("it is cltape's own library: what follows is emulated".into());
        }
        let usable = devices::examine(self, &profile, &description);
        let is_gpu = |kind: &u64| kind & cl::CL_DEVICE_TYPE_GPU != 0;
        if !usable.iter().any(is_gpu) {
            let platforms =
                profile.platforms.iter().map(|platform| platform.info.text(cl::CL_PLATFORM_NAME));
            let names: Vec<_> = platforms.chain([name.to_string()]).collect();
            nodes::examine(self, Path::new("/dev"), &names.join(" "), usable.is_empty());
        }
        self.usable += usable.len();
        self.has_gpu |= usable.iter().any(is_gpu);
        Ok(())
    }
}

/// How a worker failed, if it did.
fn failure(outcome: &Outcome) -> Option<String> {
    let unfinished = outcome.calls().last().filter(|(_, reply)| reply.is_none());
    let place = unfinished.map_or(String::new(), |(call, _)| format!(" in {}", call.entry.name()));
    match outcome.end {
        End::Done => None,
        End::Signal(signal) => Some(format!("crashes with {}{place}", signal_name(signal))),
        End::TimedOut => Some(format!("hangs{place}")),
        End::Exited => Some(format!("ends the process{place}")),
    }
}
