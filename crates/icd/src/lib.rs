//! The one shared library: it reads its settings and stacks the drivers. `docs/library.md` lists
//! the settings.
//!
//! Internal to cltape: this crate has no stable Rust API.

mod exports;
mod report;

use std::env;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use cltape_abi::inbound::{Stack, loader_sorts_platforms};
use cltape_abi::vendor::{self, Vendor};
use cltape_abi::{ThisProcess, crash, process};
use cltape_api::Driver;
use cltape_format::Purpose;
use cltape_format::session::{Session, command_line, variable};
use cltape_format::text::shell_words;
use cltape_recorder::Recorder;
use cltape_replay::{Replay, Rules, Settings};

static RECORDER: OnceLock<Recorder> = OnceLock::new();
static REPLAY: OnceLock<Replay> = OnceLock::new();

fn setting(name: &str) -> Option<OsString> {
    env::var_os(name).filter(|value| !value.is_empty())
}

fn stack() -> Stack {
    let driver = match (setting(variable::RECORD), setting(variable::REPLAY)) {
        (Some(folder), None) => Ok(record(folder.into())),
        (None, Some(capture)) => replay(capture.into()),
        _ => Err(format!(
            "cltape's library was loaded; set one of {} and {}",
            variable::RECORD,
            variable::REPLAY
        )),
    };
    let driver = driver.unwrap_or_else(|cause| {
        report::failed(&cause);
        Box::leak(Box::new(Vendor::new(Vec::new(), false)))
    });
    process::after_fork(forked);
    process::at_exit(|status| match RECORDER.get() {
        Some(recorder) => recorder.exiting(status),
        None => report::exiting(),
    });
    Stack { driver, failed: report::failed }
}

extern "C" fn forked() {
    RECORDER.get().inspect(|recorder| recorder.forked());
    REPLAY.get().inspect(|replay| replay.forked());
}

fn record(folder: PathBuf) -> &'static dyn Driver {
    crash::watch(|signal, on_driver_thread| {
        RECORDER.get().inspect(|recorder| recorder.crashing(signal, on_driver_thread));
    });
    let vendor = Box::new(Vendor::new(drivers(), loader_sorts_platforms()));
    // The application may change its working folder.
    let folder = std::path::absolute(&folder).unwrap_or(folder);
    RECORDER.get_or_init(|| {
        Recorder::new(vendor, &ThisProcess, folder, Purpose::Application, report::failed)
    })
}

fn drivers() -> Vec<OsString> {
    if let Some(list) = setting(variable::DRIVER) {
        return env::split_paths(&list).map(PathBuf::into_os_string).collect();
    }
    let mut found = vendor::installed_drivers();
    found.retain(|library| {
        Path::new(library).file_name() != Some(cltape_format::session::LIBRARY.as_ref())
    });
    // The loader's variables may have been pointed at this library alone.
    if found.is_empty() { vendor::registered(vendor::VENDORS.as_ref()) } else { found }
}

fn replay(capture: PathBuf) -> Result<&'static dyn Driver, String> {
    let project = setting(variable::PROJECT).map(|project| Rules::read(project.as_ref()));
    let mut rules = project.transpose().map_err(|error| error.to_string())?.unwrap_or_default();
    if let Some(mode) = setting(variable::MATCH) {
        rules.mode = mode
            .to_string_lossy()
            .parse()
            .map_err(|cause| format!("{}: {cause}", variable::MATCH))?;
    }
    let (session, name) = (Session::from_environment(), capture.display().to_string());
    let command =
        session.as_ref().and_then(|session| std::fs::read_to_string(session.command()).ok());
    let command = command.unwrap_or_else(|| shell_words(&command_line()));
    let settings = Settings { capture, command, session, report: report::report };
    let replay =
        Replay::open(settings, rules, &ThisProcess).map_err(|error| format!("{name}: {error}"))?;
    Ok(REPLAY.get_or_init(|| replay))
}
