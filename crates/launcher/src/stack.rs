//! What an application runs on: real drivers, an emulated device or a capture, under fault rules.

use std::collections::BTreeSet;
use std::env;
use std::ffi::{OsStr, OsString};
use std::path::Path;
use std::process::Command;
use std::sync::Arc;

use anyhow::{Context, Result, anyhow, bail, ensure};
use cltape_abi::outbound;
use cltape_faults::{Account, Rule, RuleFile, account};
use cltape_format::session::{Report, variable};
use cltape_mock::{Engine, Schedule, engine_clang};
use cltape_profile::Profile;

use crate::child::{self, Ended};
use crate::stage::Stage;
use crate::system::{System, libraries};
use crate::{Checking, Launch, Replay, Verdict};

#[derive(Clone)]
pub struct Stack {
    pub base: Base,
    /// The user's rules. An emulated device brings its own too.
    pub faults: Vec<Rule>,
    pub seed: u64,
    /// Say why each call is rejected, and which of the device's faults never fired.
    pub verbose: bool,
}

#[derive(Clone)]
pub enum Base {
    /// These libraries or `.icd` files, or else the installed drivers.
    Drivers(Vec<OsString>),
    Emulated(Emulated),
    Replay(Replay),
}

#[derive(Clone)]
pub struct Emulated {
    pub profile: Arc<Profile>,
    /// What runs the kernels, as for [`Base::Drivers`].
    pub drivers: Vec<OsString>,
    pub engine: Engine,
    pub dry: bool,
    /// The default is eager, and late in a checked run.
    pub schedule: Option<Schedule>,
    pub checking: Option<Checking>,
    /// List the objects that are left at exit.
    pub leaks: bool,
}

impl Emulated {
    /// `device` is a built-in name, a profile or a capture.
    pub fn load(device: &OsStr) -> Result<Emulated> {
        let (profile, drivers) = (Arc::new(Profile::load(device)?), Vec::new());
        let named = env::var(variable::ENGINE).ok().filter(|name| !name.is_empty());
        let engine = named.map(|name| name.parse()).transpose();
        let engine =
            engine.map_err(|cause| anyhow!("{}: {cause}", variable::ENGINE))?.unwrap_or_default();
        Ok(Emulated {
            profile,
            drivers,
            engine,
            dry: false,
            schedule: None,
            checking: None,
            leaks: false,
        })
    }

    pub fn name(&self) -> &str {
        &self.profile.name
    }

    /// Only the engine can check kernels, and a run that cannot check them must not look clean.
    fn engine(&self) -> Engine {
        if self.checking.is_some() { Engine::Clang } else { self.engine }
    }

    /// Whether no kernel will run: by choice, or because nothing that could run one is installed.
    pub fn is_dry(&self) -> bool {
        let has_none = || libraries(&self.drivers).is_empty();
        self.dry
            || match self.engine() {
                Engine::Auto => has_none() && engine_clang().is_err(),
                Engine::Clang => false,
                Engine::Driver => has_none(),
            }
    }
}

pub(crate) fn path_list(libraries: &[OsString]) -> Result<OsString> {
    env::join_paths(libraries).context("the path of a driver must not hold a colon")
}

impl Stack {
    /// With no faults, and the default seed.
    pub fn on(base: Base) -> Stack {
        Stack { base, faults: Vec::new(), seed: 0, verbose: false }
    }

    pub fn emulated(&self) -> Option<&Emulated> {
        if let Base::Emulated(device) = &self.base { Some(device) } else { None }
    }

    /// Runs the application with this process's streams.
    pub fn run(&self, launch: &Launch) -> Result<Verdict> {
        let stage = Stage::new(self, launch)?;
        let ended = child::run(self.command(&stage, launch)?, launch, &stage.session)?;
        if self.emulated().is_some() && !ended.has(|report| *report == Report::Loaded) {
            (launch.note)(
                "cltape: the application never loaded cltape's library, so nothing ran on the emulated device; check that it uses OpenCL through libOpenCL.so",
            );
        }
        self.judge(&ended, &stage, launch)
    }

    /// The application, set up to run on this stack.
    pub(crate) fn command(&self, stage: &Stage, launch: &Launch) -> Result<Command> {
        let mut command = stage.command(launch)?;
        let mut switches = vec![(variable::VERBOSE, self.verbose)];
        match &self.base {
            // The library looks again, since the application may have another loader.
            Base::Drivers(named) if named.is_empty() => {
                command.env(variable::DRIVER, path_list(&System::get().drivers())?);
                command.env(
                    variable::OUTER_VENDORS,
                    env::var_os("OCL_ICD_VENDORS").unwrap_or_default(),
                );
                command.envs(
                    env::var_os("OCL_ICD_FILENAMES").map(|it| (variable::OUTER_FILENAMES, it)),
                );
            }
            Base::Drivers(named) => {
                _ = command.env(variable::DRIVER, path_list(&libraries(named))?)
            }
            Base::Emulated(device) => {
                for driver in device.drivers.iter().map(Path::new) {
                    let is_path = driver.components().count() > 1 || outbound::is_icd_file(driver);
                    ensure!(
                        !is_path || driver.exists(),
                        "there is no {}; give --driver the path of a library or an .icd file",
                        driver.display()
                    );
                }
                if device.engine() == Engine::Clang
                    && !device.dry
                    && let Err(cause) = engine_clang()
                {
                    let who = if device.checking.is_some() { "a check" } else { "--engine clang" };
                    bail!(
                        "{who} cannot run kernels: {cause}; install clang, or name it in CLTAPE_CLANG"
                    );
                }
                command.env(variable::ENGINE, device.engine().name());
                // A profile is known by the name of its file.
                let file = Path::new("device").join(device.name());
                command.env(variable::DEVICE, stage.file(&file, &device.profile.to_ron())?);
                command.env(variable::DRIVER, path_list(&libraries(&device.drivers))?);
                command.envs(device.schedule.map(|it| (variable::SCHEDULE, it.to_string())));
                command.envs(
                    device.checking.iter().map(|it| (variable::CHECK, it.checks.to_string())),
                );
                switches
                    .extend([(variable::DRY, device.is_dry()), (variable::LEAKS, device.leaks)]);
            }
            Base::Replay(replay) => replay.set_up(&mut command)?,
        }
        // A capture or a profile has its platforms in the order that the application is to see.
        if !matches!(self.base, Base::Drivers(_)) {
            command.env("OCL_ICD_PLATFORM_SORT", "none");
        }
        let rules = cltape_ron::write(&RuleFile { rules: self.faults.clone() }, 2);
        command.env(variable::FAULTS, stage.file("faults.ron".as_ref(), &rules)?);
        command.env(variable::SEED, self.seed.to_string());
        command.envs(switches.into_iter().filter(|switch| switch.1).map(|(name, _)| (name, "1")));
        Ok(command)
    }

    /// Fails where the application was to run on the installed drivers, and had none.
    pub(crate) fn require_driver(&self, ended: &Ended) -> Result<()> {
        let is_missing = matches!(&self.base, Base::Drivers(named) if named.is_empty())
            && System::get().drivers().is_empty()
            && ended.drivers().is_none();
        ensure!(
            !is_missing,
            "there is no OpenCL driver: none is installed; install one, name its library with --driver, or emulate one with --device"
        );
        Ok(())
    }

    /// What has become of each rule. The user's come last.
    pub fn accounts(&self, reports: &[Report]) -> Vec<Account> {
        let device = self.emulated().map_or(&[][..], |device| &device.profile.faults);
        account(device, &self.faults, reports)
    }

    /// Each once. A run that was meant to be dry needs no warning of that.
    pub(crate) fn warnings(&self, ended: &Ended) -> Vec<String> {
        let reported = ended.reports.iter().filter_map(|report| match report {
            Report::Warning(text) => Some(text.clone()),
            Report::Dry(text) if self.emulated().is_some_and(|it| !it.is_dry()) => {
                Some(text.clone())
            }
            _ => None,
        });
        let idle = self.accounts(&ended.reports).into_iter().filter_map(|account| match account {
            Account::Idle(text) => Some(text),
            _ => None,
        });
        Vec::from_iter(BTreeSet::from_iter(reported.chain(idle)))
    }

    /// Says which rules fired, and which never did.
    pub(crate) fn account(&self, ended: &Ended, launch: &Launch) {
        for line in self.accounts(&ended.reports) {
            match line {
                Account::Idle(text) => (launch.say)(&format!("cltape: warning: {text}")),
                Account::Spared(_) if !self.verbose => {}
                Account::Fired { line, .. } | Account::Spared(line) => (launch.note)(&line),
            }
        }
    }

    pub(crate) fn judge(&self, ended: &Ended, stage: &Stage, launch: &Launch) -> Result<Verdict> {
        self.require_driver(ended)?;
        if ended.has(|report| matches!(report, Report::Failed(_))) {
            return Ok(Verdict::Failed);
        }
        self.account(ended, launch);
        let exit = self.show_findings(ended, launch);
        match &self.base {
            Base::Replay(replay) => replay.judge(ended, &stage.session, launch),
            _ if ended.timed_out => {
                (launch.say)("cltape: the time limit ended the run");
                Ok(Verdict::TimedOut)
            }
            _ => Ok(Verdict::Ended(exit)),
        }
    }
}
