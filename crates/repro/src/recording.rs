//! An open capture, and its processes as plans to run.

use std::path::Path;

use anyhow::{Context, Result, bail};
use cltape_api::{Entry, Id, Value, cl};
use cltape_child::signals::Scratch;
use cltape_format::text::printable;
use cltape_format::{Exit, Meter, Process, Purpose, Summary};
use cltape_launcher::counted;
use tempfile::TempDir;

use crate::data::Data;
use crate::devices::{Devices, IDENTITY};
use crate::flow::Facts;
use crate::script::Script;
use crate::target::{PATIENCE, Target};
use crate::trace::programs::{Binaries, binaries};
use crate::trace::{Item, Trace};

pub struct Recording {
    pub(crate) data: Data,
    pub(crate) devices: Devices,
    /// The application's processes that are to be worked on.
    pub(crate) processes: Vec<usize>,
    /// What the capture lacks, since the file was cut short or the recorder could not see it.
    pub warnings: Vec<String>,
    _scratch: Scratch<TempDir>,
}

/// A trace, with all that follows from it.
pub(crate) struct Plan {
    pub(crate) trace: Trace,
    pub(crate) facts: Vec<Facts>,
    pub(crate) script: Script,
}

impl Recording {
    /// `process` picks one of the application's processes, counting from 1.
    pub fn open(path: &Path, process: Option<usize>) -> Result<Recording> {
        Recording::watched(path, process, Meter::default())
    }

    /// `meter` is told of every pass over the capture.
    pub fn watched(path: &Path, process: Option<usize>, meter: Meter) -> Result<Recording> {
        let scratch = Scratch::new(|| TempDir::with_prefix("cltape-")).with_context(|| {
            format!("cannot use {}; set TMPDIR to another folder", std::env::temp_dir().display())
        })?;
        let mut data = Data::open(path, scratch.path())?;
        data.capture.watch(meter);
        let devices = Devices::of(&data.capture).with_context(|| path.display().to_string())?;
        let summary = Summary::of(&data.capture)?;
        if summary.processes.values().all(|counts| counts.calls == 0) {
            let cause = data.capture.torn().unwrap_or("record the application again".into());
            bail!("{} holds no call of an application; {cause}", path.display());
        }
        let gaps =
            summary.gaps.iter().map(|gap| format!("the capture does not hold {}", printable(gap)));
        let warnings = data.capture.torn().into_iter().chain(gaps).collect();
        let mut recording =
            Recording { data, devices, processes: Vec::new(), warnings, _scratch: scratch };
        let all = recording.applications();
        recording.processes = match process.map(|number| all.get(number.wrapping_sub(1))) {
            None => all,
            Some(Some(&chosen)) => vec![chosen],
            Some(None) => bail!(
                "{} has {}; `cltape info` lists them, and --process counts them from 1",
                path.display(),
                counted(all.len(), "process")
            ),
        };
        Ok(recording)
    }

    pub(crate) fn applications(&self) -> Vec<usize> {
        let processes = self.data.capture.processes();
        (0..processes.len()).filter(|&at| processes[at].purpose == Purpose::Application).collect()
    }

    /// Refuses a capture that lacks what its calls would send.
    pub(crate) fn require_whole(&self) -> Result<()> {
        if !self.data.capture.redacted().is_nothing() {
            bail!(
                "{} has had data or sources redacted, so its calls cannot be issued; use the capture that it was made from",
                self.data.path.display()
            );
        }
        Ok(())
    }

    /// Has a target that names nothing stand for the emulated device and the faults of the
    /// recording, if it had any. Gives what that is.
    pub fn complete(&self, target: &mut Target) -> Result<Option<String>> {
        let stack = &self.data.capture.processes()[self.processes[0]].stack;
        let was_stacked = stack.emulated.is_some() || !stack.faults.is_empty();
        if !was_stacked || stack.replayed || target.is_stacked() || !target.drivers.is_empty() {
            return Ok(None);
        }
        // A recorder keeps only a profile's name, so a capture cannot point anywhere else.
        if let Some(name) =
            stack.emulated.as_ref().filter(|it| it.contains('/') || it.starts_with('-'))
        {
            bail!(
                "the capture names its device {name:?}, which is no profile's name; choose one with --device"
            );
        }
        target.device = stack.emulated.as_ref().map(Into::into);
        if target.seed == 0 {
            target.seed = stack.seed;
        }
        if !stack.faults.is_empty() {
            let file = self.data.folder.join("recorded-faults.ron");
            std::fs::write(&file, format!("(rules: [{}])", stack.faults.join(",\n")))?;
            target.faults.push(file.into());
        }
        Ok(Some(stack.to_string()))
    }

    /// The recorded device, emulated, with its kernels in the engine. It is made from the
    /// description alone, since a whole capture would bring its failures along.
    pub fn engine(&self) -> Result<Target> {
        let path = self.data.folder.join("device.cltape");
        let process = self.data.capture.processes()[self.processes[0]].clone();
        let no_calls = Trace { process, items: Vec::new(), death: None, died_elsewhere: false };
        no_calls.write(&self.data, std::fs::File::create(&path)?)?;
        Ok(Target { device: Some(path.into()), engine: true, ..Target::default() })
    }

    /// A recorded device and its driver, and what set it apart from a real one.
    pub(crate) fn label(&self, process: &Process, device: Id) -> String {
        let label = if device.is_null() { "no device".into() } else { self.devices.label(device) };
        let stack = &process.stack;
        if stack.is_plain() { label } else { printable(&format!("{label}; {stack}")) }
    }

    pub(crate) fn has_failed(&self) -> bool {
        self.data.capture.run().exit.is_some_and(|exit| exit != Exit::Status(0))
    }

    pub(crate) fn plan(&self, trace: Trace) -> Plan {
        let facts = Facts::of(&trace);
        Plan { script: Script::of(&trace, &facts, &self.devices), trace, facts }
    }

    /// The trace with sources in place of the binaries that were built from them, if it has any.
    pub(crate) fn with_sources(&self, trace: &Trace) -> Result<Option<Trace>> {
        if trace.items.iter().flat_map(binaries).next().is_none() {
            return Ok(None);
        }
        Ok(Binaries::of(&self.data, &self.applications())?.replace(trace))
    }

    /// A trace as these targets can run it. A binary fits only the driver that made it.
    pub(crate) fn fitted(&self, trace: Trace, targets: &[&Target]) -> Result<Trace> {
        let (Some(portable), Some(&device)) = (self.with_sources(&trace)?, trace.devices().first())
        else {
            return Ok(trace);
        };
        let query = [Value::Id(device), Value::Int(cl::CL_DEVICE_NAME.into())];
        let items = vec![Item::added(0, Entry::clGetDeviceInfo, query)];
        let probe = self.plan(Trace { items, death: None, ..trace.clone() });
        let recorded = IDENTITY.map(|query| self.devices.text(device, query));
        for target in targets {
            let found = target.run(&probe, &self.data, PATIENCE, 0, None)?.devices;
            if found.first().is_none_or(|(_, identity)| *identity != recorded) {
                return Ok(portable);
            }
        }
        Ok(trace)
    }
}

impl Plan {
    /// What will not be as it was in the recording.
    pub(crate) fn caveats(&self) -> Vec<String> {
        let mut caveats = Vec::new();
        if let Some(&(first, cause)) = self.script.left_out.first() {
            let item = &self.trace.items[first];
            caveats.push(format!(
                "{} cannot be issued; the first is call {}, {}, with {cause}",
                counted(self.script.left_out.len(), "call"),
                item.number,
                item.call.entry.name(),
            ));
        }
        if self.trace.items.iter().any(|item| item.call.entry == Entry::clSetKernelExecInfo) {
            caveats.push("pointers that are stored inside SVM keep their recorded values".into());
        }
        caveats
    }
}
