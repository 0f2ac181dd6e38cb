//! `cltape check`: runs an application on several harsh devices, and makes one list of findings.

mod device;
mod html;
mod sarif;
mod sources;
mod terminal;

use std::path::Path;

use anyhow::{Context, Result};
use cltape_findings::{Finding, Findings, Severity};
use cltape_launcher::{Checking, Emulated, Launch, counted};

use self::device::DeviceRun;
use crate::{Pool, files, plan};

/// A recent GPU, another vendor's with OpenCL 2.0, and a small 32-bit board with OpenCL 1.1.
pub const USUAL_DEVICES: [&str; 3] = ["mali-g610", "adreno-650", "vivante-imx6"];

pub struct Check {
    pub devices: Vec<Emulated>,
    pub checking: Checking,
    pub launch: Launch,
    /// The command issues the calls of a capture, so its exit status and output mean nothing.
    pub is_capture: bool,
}

pub struct Checked {
    /// Errors first. The suppressed ones are left out.
    pub findings: Vec<Finding>,
    runs: Vec<DeviceRun>,
    pub has_failed: bool,
    suppressed: usize,
    warnings: Vec<String>,
}

/// The devices that names, files and patterns stand for. Paths are relative to `root`.
pub fn load_devices(root: &Path, patterns: &[String]) -> Result<Vec<Emulated>> {
    let mut paths = Vec::new();
    for pattern in patterns {
        let new = plan::devices(root, pattern)?.into_iter().filter(|path| !paths.contains(path));
        paths.extend(new.collect::<Vec<_>>());
    }
    paths.iter().map(|path| Emulated::load(path.as_os_str())).collect()
}

impl Check {
    pub fn run(&self, pool: &Pool) -> Result<Checked> {
        let runs = pool.map(&self.devices, |device| {
            self.run_on(device).with_context(|| format!("on {}", device.name()))
        })?;
        let runs = runs.into_iter().collect::<Result<Vec<_>>>()?;

        let all = || runs.iter().flat_map(|run| &run.findings);
        let (mut shown, mut hidden) = (Findings::default(), Findings::default());
        for finding in all() {
            let list = if self.checking.hides(finding) { &mut hidden } else { &mut shown };
            list.merge(finding.clone());
        }
        let mut findings = shown.into_sorted();
        sources::locate(&mut findings, Path::new("."));

        let mut warnings = Vec::new();
        for warning in runs.iter().flat_map(|run| &run.warnings) {
            warnings.extend((!warnings.contains(warning)).then(|| warning.clone()));
        }
        let unused = self.checking.suppress.iter().filter(|it| !all().any(|found| it.hides(found)));
        for name in unused.map(|it| it.name.name()) {
            warnings.push(format!(
                "a suppression of {name} hid nothing; correct it in cltape.ron, or remove it"
            ));
        }
        let has_failed = findings.iter().any(|finding| self.checking.fails_on(finding));
        Ok(Checked { findings, has_failed, suppressed: hidden.as_slice().len(), warnings, runs })
    }
}

impl Checked {
    pub fn write_sarif(&self, path: &Path) -> Result<()> {
        files::write(path, &format!("{:#}\n", sarif::log(&self.findings)))
    }

    pub fn write_html(&self, path: &Path) -> Result<()> {
        files::write(path, &html::page(self))
    }

    /// "2 errors, 1 note"
    fn totals(&self) -> String {
        let count = |severity| self.findings.iter().filter(|it| it.severity() == severity).count();
        let (errors, warnings, notes) =
            (count(Severity::Error), count(Severity::Warning), count(Severity::Note));
        let mut parts =
            vec![if errors == 0 { "no errors".into() } else { counted(errors, "error") }];
        parts.extend((warnings > 0).then(|| counted(warnings, "warning")));
        parts.extend((notes > 0).then(|| counted(notes, "note")));
        parts.extend((self.suppressed > 0).then(|| format!("{} suppressed", self.suppressed)));
        parts.join(", ")
    }

    /// A device, how many findings other than notes it has, and how its first run went.
    fn rows(&self) -> Vec<[String; 3]> {
        let row = |run: &DeviceRun| {
            let own =
                self.findings.iter().filter(|it| !it.is_note && it.devices.contains(&run.device));
            [run.device.clone(), own.count().to_string(), run.headline.clone()]
        };
        self.runs.iter().map(row).collect()
    }
}

const HEADINGS: [&str; 3] = ["device", "findings", "the application"];
const CAVEAT: &str = "Emulated: a profile stood in for each device. That is not a run on hardware.";
