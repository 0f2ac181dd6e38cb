//! The options that these subcommands share.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::time::Duration;

use anyhow::Result;
use clap::builder::TypedValueParser;
use cltape_format::{Capture, Meter};
use cltape_repro::{Element, Recording, Target, Tolerance};

#[derive(clap::Args)]
#[group(skip)]
pub(super) struct Input {
    /// The capture
    #[arg(value_name = "FILE")]
    pub(super) capture: PathBuf,

    /// Use only this process, counting from 1 as `cltape info` lists them
    #[arg(long, value_name = "N")]
    process: Option<usize>,
}

impl Input {
    pub(super) fn open(&self) -> Result<Recording> {
        open(&self.capture, self.process, Meter::default())
    }
}

pub(super) fn open(capture: &Path, process: Option<usize>, meter: Meter) -> Result<Recording> {
    let recording = Recording::watched(capture, process, meter)?;
    for warning in &recording.warnings {
        crate::say(&format!("cltape: warning: {warning}"));
    }
    Ok(recording)
}

#[derive(clap::Args)]
#[group(skip)]
pub(super) struct Numbers {
    /// Count two floats as equal if they differ by at most N units in the last place
    #[arg(long, value_name = "N", default_value_t = 0)]
    ulps: u64,

    /// Count two integers, or channels of an image, as equal if they differ by at most N [default: 0; in
    /// reduce and report, 1 for an image that a kernel wrote with write_imagef]
    #[arg(long, value_name = "N")]
    within: Option<u64>,

    /// Read data as this type (float, uint, ...), in place of the one that the kernel declares
    #[arg(long = "type", value_name = "TYPE")]
    element: Option<Element>,
}

impl From<Numbers> for Tolerance {
    fn from(Numbers { ulps, within, element }: Numbers) -> Tolerance {
        Tolerance { ulps, within, allows_rounding: false, element }
    }
}

#[derive(clap::Args)]
#[group(skip)]
pub(super) struct Setup {
    /// Run on this library or .icd file, in place of the installed drivers; may be repeated
    #[arg(long, value_name = "LIBRARY")]
    driver: Vec<OsString>,

    /// Run on an emulated device: a built-in name, a profile or a capture
    #[arg(long, value_name = "DEVICE")]
    device: Option<OsString>,

    /// Add the fault rules of this file; may be repeated
    #[arg(long, value_name = "FILE")]
    faults: Vec<OsString>,

    /// Fail a call, or only its Nth use, as in `cltape mock`; may be repeated
    #[arg(long, value_name = "CALL[:N]=ERROR")]
    fail: Vec<OsString>,

    /// When the emulated device completes commands, as in `cltape mock`
    #[arg(long, requires = "device", value_name = "WHEN")]
    #[arg(value_parser = crate::runs::stack::schedules().map(|it| OsString::from(it.name())))]
    schedule: Option<OsString>,

    /// The seed of the first run on an emulated device or with faults; each later run adds 1
    #[arg(long, value_name = "N", default_value_t = 0)]
    seed: u64,

    /// Take the correct results from here instead of the recording: a library or .icd file, a capture
    /// of the same run on another machine, `engine` for cltape's own (needs clang), or `no-opt` for
    /// the same driver with -cl-opt-disable
    #[arg(long, value_name = "SOURCE")]
    reference: Option<OsString>,

    /// Count a call as a hang after this long [default: 30, or 5 times the longest recorded call]
    #[arg(long, value_name = "SECONDS", value_parser = crate::runs::launch::seconds)]
    timeout: Option<Duration>,

    #[command(flatten)]
    numbers: Numbers,
}

impl Setup {
    /// `complete` may change the target before the reference is derived from it.
    pub(super) fn of(
        self,
        recording: &Recording,
        complete: impl FnOnce(&mut Target) -> Result<()>,
    ) -> Result<cltape_repro::Setup> {
        let Setup { driver, device, faults, fail, schedule, seed, reference, timeout, numbers } =
            self;
        let mut target =
            Target { drivers: driver, device, schedule, faults, fail, seed, ..Target::default() };
        complete(&mut target)?;
        let mut reference_capture = None;
        let reference = match reference {
            None => None,
            Some(word) if word == "engine" => Some(recording.engine()?),
            Some(word) if word == "no-opt" => Some(Target { unoptimised: true, ..target.clone() }),
            Some(path) if Capture::open(path.as_ref()).is_ok() => {
                reference_capture = Some(Rc::new(open(path.as_ref(), None, Meter::default())?));
                None
            }
            Some(driver) => Some(Target { drivers: vec![driver], ..Target::default() }),
        };
        let (tolerance, limit) = (numbers.into(), timeout);
        Ok(cltape_repro::Setup { target, reference, reference_capture, tolerance, limit })
    }
}
