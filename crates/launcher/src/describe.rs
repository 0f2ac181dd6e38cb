//! Gathering the description of the devices, in processes of its own, so that a driver that crashes
//! or hangs on a query cannot harm the run.

use std::collections::BTreeMap;
use std::env;
use std::ffi::{OsStr, OsString};
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::OnceLock;
use std::time::Duration;

use anyhow::{Context, Result, bail};
use cltape_abi::outbound::Vendor;
use cltape_abi::{ThisProcess, crash};
use cltape_api::Driver;
use cltape_child::Child;
use cltape_faults::Faults;
use cltape_format::session::variable;
use cltape_format::{Process, Purpose};
use cltape_mock::{Mock, Settings};
use cltape_profile::Profile;
use cltape_recorder::Recorder;

use crate::Launch;

/// The subcommand of this executable that calls [`serve`], with a folder and a step.
pub const SUBCOMMAND: &str = "describe";

const SETTINGS: [&str; 3] = [variable::DEVICE, variable::DRIVER, variable::SEED];
const MOST_ATTEMPTS: usize = 16;
const TIME_LIMIT: Duration = Duration::from_secs(60);

/// The number of the step that the process has begun.
const STEP: &str = "step";
/// Why there is no platform, if there is none.
const REFUSAL: &str = "refusal";

/// A description in the raw files of a recording.
pub(crate) struct Description {
    settings: BTreeMap<OsString, OsString>,
    folder: PathBuf,
    files: Vec<PathBuf>,
}

impl Description {
    /// Describes the devices that `application` is set up with, before it runs.
    pub(crate) fn gather(
        folder: &Path,
        application: &Command,
        launch: &Launch,
    ) -> Result<Description> {
        let wanted =
            application.get_envs().filter(|(name, _)| SETTINGS.iter().any(|it| name == it));
        let settings =
            wanted.filter_map(|(name, value)| Some((name.into(), value?.into()))).collect();
        let mut description = Description { settings, folder: folder.into(), files: Vec::new() };
        description.write(launch)?;
        description.files =
            folder.read_dir()?.map(|file| Ok(file?.path())).collect::<Result<_>>()?;
        Ok(description)
    }

    /// Describes the devices anew, if the application's own loader found other drivers.
    pub(crate) fn follow(mut self, drivers: &[OsString], launch: &Launch) -> Result<()> {
        let list = env::join_paths(drivers)?;
        if self.settings.insert(variable::DRIVER.into(), list.clone()) != Some(list) {
            self.files.iter().try_for_each(std::fs::remove_file)?;
            self.write(launch)?;
        }
        Ok(())
    }

    fn write(&self, launch: &Launch) -> Result<()> {
        let has = |name: &str| self.settings.get(OsStr::new(name)).is_some_and(|it| !it.is_empty());
        if (has(variable::DEVICE) || has(variable::DRIVER))
            && !attempt(&self.folder, &self.settings)?
        {
            (launch.say)(
                "cltape: warning: a driver crashed or hung, so the description of the devices is incomplete",
            );
        }
        Ok(())
    }
}

/// Starts a process again after each step that kills it. False if a part had to be left out.
fn attempt(folder: &Path, settings: &BTreeMap<OsString, OsString>) -> Result<bool> {
    let mut done = 0;
    for _ in 0..MOST_ATTEMPTS {
        let mut command = Command::new(env::current_exe()?);
        command.arg(SUBCOMMAND).arg(folder).arg(done.to_string());
        SETTINGS.iter().for_each(|name| _ = command.env_remove(name));
        command.envs(settings);
        command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null());
        let child =
            Child::spawn(&mut command).context("cannot start a process to describe the devices")?;
        let is_whole = child.wait(Some(TIME_LIMIT))?.is_some_and(|status| status.success());
        if let Ok(causes) = std::fs::read_to_string(folder.join(REFUSAL)) {
            bail!(
                "there is no OpenCL driver to record from: {causes}; install one, or name its library with --driver"
            );
        }
        let step = std::fs::read(folder.join(STEP))
            .ok()
            .and_then(|bytes| bytes.try_into().ok())
            .map_or(0, u64::from_le_bytes);
        if is_whole || step <= done {
            return Ok(is_whole);
        }
        done = step;
    }
    Ok(false)
}

/// The describing process. It leaves out the first `done` steps.
pub fn serve(folder: &Path, done: u64) -> Result<()> {
    static RECORDER: OnceLock<Recorder> = OnceLock::new();
    crash::watch(|signal, on_driver_thread| {
        RECORDER.get().inspect(|recorder| recorder.crashing(signal, on_driver_thread));
    });
    let listed = env::var_os(variable::DRIVER).filter(|list| !list.is_empty());
    let drivers: Vec<OsString> = listed.iter().flat_map(env::split_paths).map(Into::into).collect();
    let vendor = || Vendor::new(drivers.clone(), cltape_abi::inbound::loader_sorts_platforms());
    let device = env::var_os(variable::DEVICE);
    let mut process = Process::from(Purpose::Description);
    let driver = match &device {
        Some(device) => emulated(device, &mut process)?,
        None => Box::new(vendor()),
    };
    let settings = cltape_recorder::Settings {
        folder: folder.into(),
        process,
        limits: Default::default(),
        with_data: true,
        failed: |_| {},
    };
    let recorder = RECORDER.get_or_init(|| Recorder::new(driver, &ThisProcess, settings));
    let (progress, mut step) = (std::fs::File::create(folder.join(STEP))?, 0u64);
    let platforms = cltape_recorder::describe(recorder, &mut || {
        step += 1;
        step > done && progress.write_all_at(&step.to_le_bytes(), 0).is_ok()
    });
    if platforms == 0 && device.is_none() {
        let mut causes: Vec<_> = vendor().errors().iter().map(ToString::to_string).collect();
        if causes.len() < drivers.len() {
            causes.push("no library has a platform".into());
        }
        std::fs::write(folder.join(REFUSAL), causes.join("; "))?;
    }
    recorder.exiting(0);
    Ok(())
}

/// An emulated device with its own faults. The user's faults are no part of its description.
fn emulated(device: &OsStr, process: &mut Process) -> Result<Box<dyn Driver>> {
    let profile = Profile::load(device)?;
    let seed = env::var(variable::SEED)?.parse()?;
    (process.stack.emulated, process.stack.seed) = (Some(profile.name.clone()), seed);
    let (rules, schedule, report) = (profile.faults.clone(), Default::default(), Box::new(drop));
    let settings =
        Settings { profile, backing: None, seed, schedule, verbose: false, checks: None, report };
    let mock = Box::new(Mock::new(settings, &ThisProcess));
    Ok(Box::new(Faults::new(mock, &ThisProcess, rules, seed, drop)))
}
