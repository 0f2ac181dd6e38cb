//! Gathering the description of the devices, in processes of its own, so that a driver that crashes
//! or hangs on a query cannot harm the run.

use std::ffi::OsString;
use std::io;
use std::os::unix::fs::FileExt;
use std::path::Path;
use std::process::{Child, Command, ExitStatus, Stdio};
use std::sync::OnceLock;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail};
use cltape_abi::vendor::Vendor;
use cltape_abi::{ThisProcess, crash};
use cltape_format::Purpose;
use cltape_recorder::Recorder;

/// The subcommand of this executable that calls [`serve`], with a folder, a step and the drivers.
pub const SUBCOMMAND: &str = "describe";

const MOST_ATTEMPTS: usize = 16;
const TIME_LIMIT: Duration = Duration::from_secs(60);

/// The number of the step that the process has begun.
const STEP: &str = "step";
/// Why there is no platform, if there is none.
const REFUSAL: &str = "refusal";

/// Describes the devices into the raw files of `folder`. False if a part had to be left out.
pub(crate) fn gather(folder: &Path, drivers: &[OsString]) -> Result<bool> {
    let mut done = 0;
    for _ in 0..MOST_ATTEMPTS {
        let mut command = Command::new(std::env::current_exe()?);
        command.arg(SUBCOMMAND).arg(folder).arg(done.to_string()).arg("--").args(drivers);
        let child =
            command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null()).spawn();
        let status = wait(child.context("cannot start a process to describe the devices")?)?;
        if let Ok(causes) = std::fs::read_to_string(folder.join(REFUSAL)) {
            bail!(
                "there is no OpenCL driver to record from: {causes}; install one, or name its library with --driver"
            );
        }
        let step = std::fs::read(folder.join(STEP))
            .ok()
            .and_then(|bytes| bytes.try_into().ok())
            .map_or(0, u64::from_le_bytes);
        if status.success() || step <= done {
            return Ok(status.success());
        }
        done = step;
    }
    Ok(false)
}

fn wait(mut child: Child) -> io::Result<ExitStatus> {
    let began = Instant::now();
    while child.try_wait()?.is_none() && began.elapsed() < TIME_LIMIT {
        std::thread::sleep(Duration::from_millis(2));
    }
    child.kill()?;
    child.wait()
}

/// The describing process. It leaves out the first `done` steps.
pub fn serve(folder: &Path, done: u64, drivers: Vec<OsString>) -> Result<()> {
    static RECORDER: OnceLock<Recorder> = OnceLock::new();
    crash::watch(|signal, on_driver_thread| {
        RECORDER.get().inspect(|recorder| recorder.crashing(signal, on_driver_thread));
    });
    let vendor = || Vendor::new(drivers.clone(), cltape_abi::inbound::loader_sorts_platforms());
    let recorder = RECORDER.get_or_init(|| {
        Recorder::new(Box::new(vendor()), &ThisProcess, folder.into(), Purpose::Description, |_| {})
    });
    let (progress, mut step) = (std::fs::File::create(folder.join(STEP))?, 0u64);
    let platforms = cltape_recorder::describe(recorder, &mut || {
        step += 1;
        step > done && progress.write_all_at(&step.to_le_bytes(), 0).is_ok()
    });
    if platforms == 0 {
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
