//! One run of clang, in an empty folder and under limits.

use std::fs::{self, File};
use std::io::{self, Read};
use std::os::unix::process::ExitStatusExt;
use std::path::{Component, Path};
use std::process::{Command, ExitStatus};
use std::time::{Duration, Instant};

use cltape_child::Child;
use rustix::process::{Pid, Resource, Rlimit, Signal, prlimit};

use crate::{Job, Output};

const LONGEST_LOG: u64 = 1 << 20;
/// A busy machine must not fail a build, so the limit on elapsed time is only for a clang that waits.
const ELAPSED_PER_CPU_SECOND: u32 = 5;

#[derive(Clone, Copy, Debug)]
pub struct Limits {
    pub cpu_seconds: u64,
    pub memory_bytes: u64,
    /// For the input, and for each file that clang writes.
    pub file_bytes: u64,
}

impl Default for Limits {
    fn default() -> Limits {
        Limits { cpu_seconds: 120, memory_bytes: 4 << 30, file_bytes: 256 << 20 }
    }
}

/// The error is a build log.
pub(crate) fn run(program: &Path, job: &Job, limits: &Limits) -> Result<Output, String> {
    if job.input.len() as u64 > limits.file_bytes {
        return Err(too_large(limits));
    }
    try_run(program, job, limits).unwrap_or_else(|cause| {
        Err(format!("error: cltape could not run {}: {cause}\n", program.display()))
    })
}

fn too_large(limits: &Limits) -> String {
    format!("error: the program is past cltape's limit of {} MiB\n", limits.file_bytes >> 20)
}

fn try_run(program: &Path, job: &Job, limits: &Limits) -> io::Result<Result<Output, String>> {
    let root = tempfile::Builder::new().prefix("cltape-clang-").tempdir()?;
    let [folder, input, output, log] = ["cwd", "in", "out", "log"].map(|of| root.path().join(of));
    fs::create_dir(&folder)?;
    fs::write(&input, job.input)?;
    for (name, bytes) in job.files {
        write_within(&folder, name.as_ref(), bytes)?;
    }
    // Variables such as CPATH and CCC_OVERRIDE_OPTIONS would change the result behind the cache.
    let kept = ["PATH", "LD_LIBRARY_PATH"].map(|name| Some((name, std::env::var_os(name)?)));
    let mut command = Command::new(program);
    command
        .args(["-fno-crash-diagnostics", "-fintegrated-cc1", "-fno-color-diagnostics"])
        .args(job.arguments)
        .env_clear()
        .envs(kept.into_iter().flatten())
        .env("TMPDIR", root.path())
        .current_dir(&folder)
        .stdin(File::open(&input)?)
        .stdout(File::create(&output)?)
        .stderr(File::create(&log)?);
    let ending = supervise(Child::spawn(&mut command)?, limits);

    let mut bytes = Vec::new();
    File::open(log)?.take(LONGEST_LOG).read_to_end(&mut bytes)?;
    let log = String::from_utf8_lossy(&bytes).into_owned();
    let output = job.output.map_or(output, |name| folder.join(name));
    let signal = match ending {
        Ending::Exited(status) if status.success() => None,
        Ending::Exited(status) => Some(status.signal().and_then(Signal::from_named_raw)),
        Ending::Unknown => log.contains("error: ").then_some(None),
        Ending::TimedOut => Some(Some(Signal::XCPU)),
    };
    Ok(match signal {
        None => Ok(Output { bytes: fs::read(output)?, log }),
        Some(signal) => Err(explain(signal, log, limits)),
    })
}

fn write_within(folder: &Path, name: &Path, bytes: &[u8]) -> io::Result<()> {
    if !name.components().all(|part| matches!(part, Component::Normal(_) | Component::CurDir)) {
        return Err(io::Error::other(format!("{} is outside its folder", name.display())));
    }
    let path = folder.join(name);
    fs::create_dir_all(path.parent().unwrap_or(folder))?;
    fs::write(path, bytes)
}

enum Ending {
    Exited(ExitStatus),
    TimedOut,
    /// The application ignores `SIGCHLD`, or has waited for our child itself.
    Unknown,
}

fn supervise(child: Child, limits: &Limits) -> Ending {
    for (resource, limit) in [
        (Resource::Cpu, limits.cpu_seconds),
        (Resource::As, limits.memory_bytes),
        (Resource::Fsize, limits.file_bytes),
        (Resource::Core, 0),
    ] {
        // This fails if clang has ended already, or if the user's own limit is lower.
        let limit = Rlimit { current: Some(limit), maximum: Some(limit) };
        _ = Pid::from_raw(child.id() as i32).map(|pid| prlimit(Some(pid), resource, limit));
    }
    let (start, cpu_time) = (Instant::now(), Duration::from_secs(limits.cpu_seconds));
    // The kernel counts CPU time in ticks, so its limit can strike a little early.
    let is_out_of_time = |status: ExitStatus| {
        status.signal() == Some(Signal::KILL.as_raw()) && start.elapsed() > cpu_time / 2
    };
    match child.wait(Some(cpu_time * ELAPSED_PER_CPU_SECOND)) {
        Ok(Some(status)) if !is_out_of_time(status) => Ending::Exited(status),
        Ok(_) => Ending::TimedOut,
        Err(_) => Ending::Unknown,
    }
}

/// clang catches most signals, and prints a stack dump that would mean nothing to the user.
fn explain(signal: Option<Signal>, log: String, limits: &Limits) -> String {
    let says =
        |texts: &[&str]| log.lines().any(|line| texts.iter().any(|text| line.starts_with(text)));
    let has_crashed = signal.is_some() || says(&["PLEASE submit a bug report", "Stack dump:"]);
    let cause = |text| has_crashed && log.contains(text);
    if signal == Some(Signal::XCPU) {
        format!("error: clang took more than cltape's limit of {} s\n", limits.cpu_seconds)
    } else if signal == Some(Signal::XFSZ) || cause("exit code 153") {
        too_large(limits)
    } else if says(&["LLVM ERROR: out of memory"]) || cause("bad_alloc") {
        format!(
            "error: clang needs more than cltape's limit of {} MiB\n",
            limits.memory_bytes >> 20
        )
    } else if has_crashed {
        let place = log.lines().filter_map(|line| line.strip_prefix("1.\t"));
        let place: String = place.map(|place| format!("note: {place}\n")).collect();
        format!("error: clang crashed on this program, which the device may well build\n{place}")
    } else {
        log
    }
}
