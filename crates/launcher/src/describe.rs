//! Gathering the description of the devices, in processes of its own, so that a driver that crashes
//! or hangs on a query cannot harm the run.

use std::env;
use std::ffi::{OsStr, OsString};
use std::os::unix::fs::FileExt;
use std::path::Path;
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

/// The subcommand of this executable that calls [`serve`], with a folder and a step.
pub const SUBCOMMAND: &str = "describe";

const MOST_ATTEMPTS: usize = 16;
const TIME_LIMIT: Duration = Duration::from_secs(60);

/// The number of the step that the process has begun.
const STEP: &str = "step";
/// Why there is no platform, if there is none.
const REFUSAL: &str = "refusal";

/// Describes the devices that `application` is set up with, into the raw files of `folder`. False if
/// a part had to be left out.
pub(crate) fn gather(folder: &Path, application: &Command) -> Result<bool> {
    let mut done = 0;
    for _ in 0..MOST_ATTEMPTS {
        let mut command = Command::new(env::current_exe()?);
        command.arg(SUBCOMMAND).arg(folder).arg(done.to_string());
        for name in [variable::DEVICE, variable::DRIVER, variable::SEED] {
            match application.get_envs().find(|setting| setting.0 == name) {
                Some((_, Some(value))) => command.env(name, value),
                _ => command.env_remove(name),
            };
        }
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
        if causes.len() < drivers.len() || drivers.is_empty() {
            causes.push(
                if drivers.is_empty() { "none is installed" } else { "no library has a platform" }
                    .into(),
            );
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
