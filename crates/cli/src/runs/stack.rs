//! The options that choose what an application runs on.

use std::ffi::OsString;
use std::path::PathBuf;

use anyhow::Result;
use clap::builder::{PossibleValuesParser, TypedValueParser};
use cltape_faults::{Rule, RuleFile};
use cltape_launcher::{Base, Checking, Emulated, Stack};
use cltape_mock::{Engine, Schedule};

/// An emulated device, or else real drivers.
#[derive(clap::Args)]
#[group(skip)]
pub(crate) struct Device {
    /// Emulate this device: a name from `cltape devices`, a profile or a capture
    #[arg(long)]
    pub(crate) device: Option<OsString>,

    /// Use this library or .icd file instead of the installed drivers. With --device, it runs the
    /// emulated device's kernels. May be repeated
    #[arg(long, value_name = "LIBRARY")]
    driver: Vec<OsString>,

    /// What runs the kernels. clang: cltape's own engine. driver: an installed OpenCL driver. auto: the
    /// driver where it can, and otherwise the engine [default: auto]
    #[arg(long, requires = "device", conflicts_with = "dry", value_parser = engines())]
    engine: Option<Engine>,

    /// Validate calls and kernel sources, but run no kernel
    #[arg(long, requires = "device", conflicts_with = "driver")]
    dry: bool,

    /// Look for the application's bugs, as `cltape check` does but in a single run. Exit with 1 if there
    /// is one
    #[arg(long, requires = "device")]
    check: bool,

    /// When commands run. eager: at once. late: only when the application waits. seeded: at random
    /// [default: eager, or late with --check]
    #[arg(long, requires = "device", value_name = "WHEN", value_parser = schedules())]
    schedule: Option<Schedule>,

    /// At exit, list the objects that were never released
    #[arg(long, requires = "device")]
    leaks: bool,

    /// Explain every call that the emulated device rejects, not only the first
    #[arg(short, long, requires = "device")]
    verbose: bool,

    #[command(flatten)]
    faults: Faults,
}

#[derive(clap::Args)]
#[group(skip)]
pub(crate) struct Faults {
    /// Apply the fault rules in this file; may be repeated
    #[arg(long, value_name = "FILE")]
    faults: Vec<PathBuf>,

    /// Make a call fail, as in clCreateBuffer:3=CL_OUT_OF_RESOURCES. :N means the Nth such call, :N+ that
    /// one and all later ones, and no number means all. ERROR may also be NULL, hang or a signal. May be
    /// repeated
    #[arg(long, value_name = "CALL[:N]=ERROR")]
    fail: Vec<Rule>,

    /// The random seed, for fault rules and for --schedule seeded
    #[arg(long, value_name = "N", default_value_t = 0)]
    seed: u64,
}

pub(crate) fn schedules() -> impl TypedValueParser<Value = Schedule> {
    PossibleValuesParser::new(Schedule::ALL.map(Schedule::name))
        .try_map(|name| name.parse::<Schedule>())
}

pub(crate) fn engines() -> impl TypedValueParser<Value = Engine> {
    PossibleValuesParser::new(Engine::ALL.map(Engine::name)).try_map(|name| name.parse::<Engine>())
}

impl Device {
    /// The options that decide how a run goes, to give to another command.
    pub(crate) fn words(&self) -> Vec<String> {
        let Faults { faults, fail, seed } = &self.faults;
        let mut pairs = Vec::new();
        pairs.extend(self.device.iter().map(|device| ("--device", device.display().to_string())));
        pairs.extend(self.driver.iter().map(|driver| ("--driver", driver.display().to_string())));
        pairs.extend(self.engine.map(|engine| ("--engine", engine.to_string())));
        pairs.extend(self.schedule.map(|schedule| ("--schedule", schedule.to_string())));
        pairs.extend(faults.iter().map(|file| ("--faults", file.display().to_string())));
        pairs.extend(fail.iter().filter_map(|rule| Some(("--fail", rule.name()?.to_owned()))));
        pairs.extend((*seed != 0).then(|| ("--seed", seed.to_string())));
        let words = pairs.into_iter().flat_map(|(option, value)| [option.to_owned(), value]);
        let switches = [("--dry", self.dry), ("--check", self.check)];
        words.chain(switches.iter().filter(|it| it.1).map(|it| it.0.to_owned())).collect()
    }

    pub(crate) fn stack(self) -> Result<Stack> {
        let base = match self.device {
            Some(device) => {
                let checking = self.check.then(Checking::nearest).transpose()?;
                let loaded = Emulated::load(&device)?;
                let (drivers, engine) = (self.driver, self.engine.unwrap_or(loaded.engine));
                let Device { dry, schedule, leaks, .. } = self;
                Base::Emulated(Emulated {
                    drivers,
                    engine,
                    dry,
                    schedule,
                    checking,
                    leaks,
                    ..loaded
                })
            }
            None => Base::Drivers(self.driver),
        };
        Ok(Stack { verbose: self.verbose, ..self.faults.over(base)? })
    }
}

impl Faults {
    pub(crate) fn over(self, base: Base) -> Result<Stack> {
        let faults = [RuleFile::read_all(&self.faults)?, self.fail].concat();
        Ok(Stack { faults, seed: self.seed, ..Stack::on(base) })
    }
}
