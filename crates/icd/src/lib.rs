//! The one shared library: it reads its settings and stacks the drivers. `docs/library.md` lists
//! the settings.
//!
//! Internal to cltape: this crate has no stable Rust API.

mod drivers;
mod exports;
mod fallback;
mod fork;
mod report;
mod settings;

use std::ffi::OsStr;
use std::path::PathBuf;
use std::sync::OnceLock;

use cltape_abi::inbound::{Stack, loader_sorts_platforms};
use cltape_abi::outbound::Vendor;
use cltape_abi::{ThisProcess, crash, process};
use cltape_api::{Argument, Call, Driver, Entry, Reply, Value};
use cltape_faults::{Compiler, Faults, Rule};
use cltape_format::Process;
use cltape_format::raw::Limits;
use cltape_format::session::{Report, Session, command_line, variable};
use cltape_format::text::shell_words;
use cltape_mock::{Backends, Engine, Mock, Schedule, engine_clang, predefined_macros};
use cltape_profile::Profile;
use cltape_recorder::Recorder;
use cltape_replay::{Replay, Rules};

static RECORDER: OnceLock<Recorder> = OnceLock::new();
static FAULTS: OnceLock<Faults> = OnceLock::new();
static MOCK: OnceLock<Mock> = OnceLock::new();
static REPLAY: OnceLock<Replay> = OnceLock::new();
/// The device's rules, and the user's.
static RULES: OnceLock<[Vec<Rule>; 2]> = OnceLock::new();

/// A layer that the one above it shares with the hooks on fork and exit.
struct Shared(&'static dyn Driver);

impl Driver for Shared {
    fn call(&self, call: &Call) -> Reply {
        self.0.call(call)
    }

    fn aside(&self, call: &Call) -> Reply {
        self.0.aside(call)
    }

    fn set_argument(&self, argument: &Argument) -> i32 {
        self.0.set_argument(argument)
    }
}

fn stack() -> Stack {
    let driver = layers().unwrap_or_else(|cause| {
        report::failed(&cause);
        Box::leak(Box::new(Vendor::new(Vec::new(), false)))
    });
    let is_stand_in = MOCK.get().is_some() || REPLAY.get().is_some();
    drivers::check_loader(is_stand_in);
    if REPLAY.get().is_none() {
        report::report(Report::Loaded);
    }
    let driver =
        if is_stand_in { Box::leak(Box::new(fork::ForkSafe::new(driver))) } else { driver };
    process::after_fork(forked);
    process::at_exit(|status| _ = RECORDER.get().inspect(|recorder| recorder.exiting(status)));
    exports::call_last(exiting);
    Stack { driver, failed: report::failed, warn }
}

/// A recording names the same things as gaps of its capture.
fn warn(warning: &str) {
    if settings::text(variable::RECORD).is_none() {
        report::report(Report::Warning(warning.to_owned()));
    }
}

extern "C" fn forked() {
    RECORDER.get().inspect(|recorder| recorder.forked());
    REPLAY.get().inspect(|replay| replay.forked());
}

/// Runs after the application's destructors, which may release objects.
fn exiting() {
    if let (Some(mock), Ok(true)) = (MOCK.get(), settings::switch(variable::LEAKS)) {
        mock.leaks().into_iter().for_each(|leak| report::report(Report::Note(leak)));
    }
    MOCK.get().inspect(|mock| mock.exiting());
    report::findings();
    FAULTS.get().inspect(|faults| faults.exiting());
    RULES.get().inspect(|[device, user]| report::account(device, user));
    // A recording that has failed leaves the application's status alone.
    if RECORDER.get().is_none() || REPLAY.get().is_some() {
        report::exiting();
    }
}

fn layers() -> Result<&'static dyn Driver, String> {
    let [record, observe, replay, device, faults, fail] = [
        variable::RECORD,
        variable::OBSERVE,
        variable::REPLAY,
        variable::DEVICE,
        variable::FAULTS,
        variable::FAIL,
    ]
    .map(settings::text);
    if [&record, &replay, &device, &faults, &fail].iter().all(|setting| setting.is_none()) {
        use variable::{DEVICE, FAULTS, RECORD, REPLAY};
        return Err(format!(
            "cltape's library was loaded; set one of {RECORD}, {REPLAY}, {DEVICE} and {FAULTS}"
        ));
    }
    if record.is_some() {
        crash::watch(|signal, on_driver_thread| {
            RECORDER.get().inspect(|recorder| recorder.crashing(signal, on_driver_thread));
        });
    }
    let (seed, own_rules) =
        (settings::parsed(variable::SEED)?.unwrap_or_default(), settings::faults()?);
    let mut stack = cltape_format::Stack::default();
    let (mut driver, device_rules): (&'static dyn Driver, _) = match (replay, device) {
        (Some(_), Some(_)) => {
            return Err(format!("set only one of {} and {}", variable::REPLAY, variable::DEVICE));
        }
        (Some(capture), None) => (replayed(capture.into())?, Vec::new()),
        (None, Some(device)) => emulated(&device, seed, &mut stack)?,
        (None, None) => {
            let vendor = Vendor::new(drivers::of_application(), loader_sorts_platforms());
            // A recording has the driver start inside a call, so that a crash there is recorded.
            if record.is_none() {
                require_driver(&vendor)?;
            }
            (Box::leak(Box::new(vendor)), Vec::new())
        }
    };
    let stack = cltape_format::Stack {
        dry: stack.dry || (record.is_some() && MOCK.get().is_some_and(Mock::is_dry)),
        replayed: REPLAY.get().is_some(),
        faults: own_rules.iter().map(Rule::to_string).collect(),
        seed,
        ..stack
    };
    let rules = RULES.get_or_init(|| [device_rules, own_rules]).concat();
    if !rules.is_empty() {
        let below = Box::new(Shared(driver));
        let compiler = Compiler { macros: predefined_macros, is_real: MOCK.get().is_none() };
        let faults = Faults::new(below, &ThisProcess, rules, seed, report::report);
        driver = FAULTS.get_or_init(|| faults.with_compiler(compiler));
    }
    if let Some(folder) = record.as_ref().or(observe.as_ref()) {
        // The application may change its working folder.
        let folder = std::path::absolute(folder).unwrap_or(folder.into());
        let limits = Limits {
            max_size: settings::parsed(variable::MAX_SIZE)?,
            sync: settings::switch(variable::SYNC)?,
        };
        let settings = cltape_recorder::Settings {
            folder,
            process: Process { stack, ..Process::default() },
            limits: if record.is_some() { limits } else { Limits::default() },
            with_data: record.is_some(),
            failed: report::failed,
        };
        let below = Box::new(Shared(driver));
        driver = RECORDER.get_or_init(|| Recorder::new(below, &ThisProcess, settings));
    }
    Ok(driver)
}

/// Faults over no driver would test nothing.
fn require_driver(vendor: &Vendor) -> Result<(), String> {
    let count = Call::new(Entry::clGetPlatformIDs, [Value::Int(0), Value::Null, Value::Present]);
    if vendor.call(&count).succeeded(&count) {
        return Ok(());
    }
    let causes: String = vendor.errors().iter().map(|error| format!(": {error}")).collect();
    Err(format!("there is no OpenCL driver{causes}; install one, or emulate a device"))
}

fn emulated(
    device: &OsStr,
    seed: u64,
    stack: &mut cltape_format::Stack,
) -> Result<(&'static dyn Driver, Vec<Rule>), String> {
    let profile = Profile::load(device).map_err(|error| error.to_string())?;
    let rules = profile.faults.clone();
    let is_dry = settings::switch(variable::DRY)?;
    let drivers = Some(drivers::named_or_installed()).filter(|drivers| !drivers.is_empty());
    (stack.emulated, stack.dry) = (Some(profile.name.clone()), is_dry);
    let engine = settings::parsed(variable::ENGINE)?.unwrap_or_default();
    if engine == Engine::Clang && !is_dry {
        engine_clang().map_err(|cause| format!("the engine cannot run kernels: {cause}"))?;
    }
    let driver = drivers.map(|drivers| Box::new(Vendor::new(drivers, false)) as _);
    settings::switch(variable::LEAKS)?;
    let is_checked = settings::text(variable::CHECK).is_some_and(|value| value != "0");
    let checks = if is_checked { settings::parsed(variable::CHECK)? } else { None };
    let schedule = if is_checked { Schedule::Late } else { Schedule::default() };
    let settings = cltape_mock::Settings {
        profile,
        backing: (!is_dry).then_some(Backends { engine, driver, announce: Some(report::running) }),
        seed,
        schedule: settings::parsed(variable::SCHEDULE)?.unwrap_or(schedule),
        checks,
        verbose: settings::switch(variable::VERBOSE)?,
        report: Box::new(report::report),
    };
    Ok((MOCK.get_or_init(|| Mock::new(settings, &ThisProcess)), rules))
}

fn replayed(capture: PathBuf) -> Result<&'static dyn Driver, String> {
    let project = settings::text(variable::PROJECT).map(|project| Rules::read(project.as_ref()));
    let mut rules = project.transpose().map_err(|error| error.to_string())?.unwrap_or_default();
    rules.mode = settings::parsed(variable::MATCH)?.unwrap_or_default();
    let (session, name) = (Session::from_environment(), capture.display().to_string());
    let command =
        session.as_ref().and_then(|session| std::fs::read_to_string(session.command()).ok());
    let command = command.unwrap_or_else(|| shell_words(&command_line()));
    let fallback = fallback::wanted(rules.mode)?;
    let settings =
        cltape_replay::Settings { capture, command, session, report: report::report, fallback };
    let replay =
        Replay::open(settings, rules, &ThisProcess).map_err(|error| format!("{name}: {error}"))?;
    Ok(REPLAY.get_or_init(|| replay))
}
