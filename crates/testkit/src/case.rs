//! The public API: a Rust test runs a command, or its own body, on a device or a capture.

use std::cell::RefCell;
use std::ffi::OsStr;
use std::io::Write;
use std::path::Path;
use std::process::Command;
use std::time::Duration;
use std::{env, fmt, thread};

use anyhow::{Context, Result, bail};
use cltape_faults::RuleFile;
use cltape_format::Exit;
use cltape_format::session::variable;
use cltape_launcher::behaviour::{Filter, Source, Summarised};
use cltape_launcher::{Base, Checking, Emulated, Ending, Launch, Record, Replay, Stack, Verdict};
use cltape_replay::nearest_project;
use serde::{Deserialize, Serialize};

/// Set by the user: record each capture before replaying it.
const RECORD: &str = "CLTAPE_TEST_RECORD";
/// Set in the process that runs a test's body: the file with the test's earlier behaviours.
const EARLIER: &str = "CLTAPE_TEST_EARLIER";
/// Parts what the test harness has printed from what the body prints.
const BEGIN: &str = "\u{1e}cltape: the body begins\n";

const TIME_LIMIT: Duration = Duration::from_secs(60);

thread_local! {
    /// What each run of this test has given so far.
    static BEHAVIOURS: RefCell<Vec<Behaviour>> = const { RefCell::new(Vec::new()) };
}

/// A device or a capture to run something on.
///
/// Every method panics on a mistake, with the message that the `cltape` command would give.
#[derive(Clone)]
#[must_use]
pub struct Case {
    stack: Stack,
    timeout: Duration,
    filters: Vec<Filter>,
}

/// How a run went. Its `Display` form is the behaviour summary, for `insta::assert_snapshot!`.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Behaviour {
    code: Option<i32>,
    stdout: String,
    stderr: String,
    summary: String,
    is_verified: bool,
}

impl Behaviour {
    /// The exit status. `None` if it crashed or met the time limit.
    pub fn code(&self) -> Option<i32> {
        self.code
    }

    /// Whether every answer came from the capture of a real device.
    pub fn is_verified(&self) -> bool {
        self.is_verified
    }

    /// Standard output, unfiltered.
    pub fn stdout(&self) -> &str {
        &self.stdout
    }

    /// Standard error, unfiltered.
    pub fn stderr(&self) -> &str {
        &self.stderr
    }
}

impl fmt::Display for Behaviour {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.summary)
    }
}

#[track_caller]
fn or_panic<T>(result: Result<T, impl fmt::Display>) -> T {
    match result {
        Ok(value) => value,
        Err(error) => panic!("cltape: {error:#}"),
    }
}

impl Case {
    /// An emulated device: a built-in name, or the path of a profile or a capture.
    #[track_caller]
    pub fn on_device(device: impl AsRef<OsStr>) -> Case {
        Case::on(Base::Emulated(or_panic(Emulated::load(device.as_ref()))))
    }

    /// A replay, under the rules of the nearest `cltape.ron`. The run must use every recorded launch.
    ///
    /// With `CLTAPE_TEST_RECORD=1` in the environment, the capture is first recorded on the
    /// installed driver.
    pub fn on_capture(capture: impl AsRef<Path>) -> Case {
        let replay = Replay::of(capture.as_ref());
        Case::on(Base::Replay(Replay { project: nearest_project(), require_all: true, ..replay }))
    }

    fn on(base: Base) -> Case {
        let filters = Vec::from_iter(Filter::folder(".".as_ref()));
        Case { stack: Stack::on(base), timeout: TIME_LIMIT, filters }
    }

    /// Adds a fault in the form of `--fail`, such as `clCreateBuffer:3=CL_OUT_OF_RESOURCES`.
    #[track_caller]
    pub fn fail(mut self, rule: &str) -> Case {
        self.stack.faults.push(or_panic(rule.parse()));
        self
    }

    /// Adds the fault rules in a file.
    #[track_caller]
    pub fn faults(mut self, file: impl AsRef<Path>) -> Case {
        self.stack.faults.extend(or_panic(RuleFile::read_all(&[file])));
        self
    }

    /// Decides everything that is left to chance. The default is 0.
    pub fn seed(mut self, seed: u64) -> Case {
        self.stack.seed = seed;
        self
    }

    /// When an emulated device completes commands: `eager`, `late` or `seeded`.
    #[track_caller]
    pub fn schedule(mut self, schedule: &str) -> Case {
        self.emulated("schedule").schedule = Some(or_panic(schedule.parse()));
        self
    }

    /// An emulated device checks kernels but does not run them, even where a driver is installed.
    #[track_caller]
    pub fn dry(mut self) -> Case {
        self.emulated("dry").dry = true;
        self
    }

    /// An emulated device runs with every check on, as with `--check`, under the suppressions of the
    /// nearest `cltape.ron`. The summary then lists the findings, and one that is an error turns an
    /// exit status of 0 into 1.
    #[track_caller]
    pub fn check(mut self) -> Case {
        self.emulated("check").checking = Some(or_panic(Checking::nearest()));
        self
    }

    /// A replay need not use every recorded launch.
    pub fn allow_unused(mut self) -> Case {
        if let Base::Replay(replay) = &mut self.stack.base {
            replay.require_all = false;
        }
        self
    }

    /// A replay emulates what its capture does not hold, and need not use every recorded launch.
    /// [`Behaviour::is_verified`] tells whether it had to.
    #[track_caller]
    pub fn fallback(mut self) -> Case {
        let Base::Replay(replay) = &mut self.stack.base else {
            panic!("cltape: `fallback` is for a capture, and this case is on an emulated device");
        };
        replay.fallback = true;
        self
    }

    /// The default is a minute.
    pub fn timeout(self, timeout: Duration) -> Case {
        Case { timeout, ..self }
    }

    /// Replaces each match of a regular expression in the summary.
    #[track_caller]
    pub fn filter(mut self, pattern: &str, replacement: &str) -> Case {
        self.filters.push(or_panic((pattern.to_owned(), replacement.to_owned()).try_into()));
        self
    }

    #[track_caller]
    fn emulated(&mut self, method: &str) -> &mut Emulated {
        let Base::Emulated(device) = &mut self.stack.base else {
            panic!("cltape: `{method}` is for an emulated device, and this case is on a capture");
        };
        device
    }

    /// Runs a command with its arguments, its working folder and the variables that it sets.
    ///
    /// An application that fails is a behaviour like any other. A replay that diverges panics.
    #[track_caller]
    #[must_use = "nothing is checked until the behaviour is"]
    pub fn run(&self, command: &Command) -> Behaviour {
        let mut launch = Launch::new([command.get_program()].into_iter().chain(command.get_args()));
        launch.folder = command.get_current_dir().map(Into::into);
        for (name, value) in command.get_envs() {
            let value = or_panic(value.context("a command cannot remove a variable; set it empty"));
            launch.variables.push((name.into(), value.into()));
        }
        or_panic(earlier().transpose().unwrap_or_else(|| self.observe(launch)).map(remember))
    }

    /// Runs `body` in a process of its own, since a process has only one OpenCL. The test fails if
    /// the body panics, crashes, hangs or diverges.
    ///
    /// That process runs the test from its start, so what comes before this call runs twice.
    #[track_caller]
    pub fn run_test(&self, body: impl FnOnce()) -> Behaviour {
        if let Some(behaviour) = or_panic(earlier()) {
            return remember(behaviour);
        }
        if env::var_os(EARLIER).is_some() {
            or_panic(
                write!(std::io::stdout(), "{BEGIN}").and(write!(std::io::stderr(), "{BEGIN}")),
            );
            body();
            std::process::exit(0);
        }
        remember(or_panic(self.observe_test()))
    }

    fn observe_test(&self) -> Result<Behaviour> {
        let name = thread::current().name().filter(|&name| name != "main").map(String::from);
        let name = name.context("call `run_test` on the thread of a #[test]")?;
        let file = tempfile::NamedTempFile::new()?;
        BEHAVIOURS.with_borrow(|behaviours| serde_json::to_writer(&file, behaviours))?;
        let options = [&name, "--exact", "--include-ignored", "--nocapture"].map(Into::into);
        let mut launch = Launch::new([env::current_exe()?].into_iter().chain(options));
        // The earlier snapshots have been judged, and reported, in this process.
        let quiet = [("INSTA_UPDATE", "no"), ("INSTA_FORCE_PASS", "1"), ("INSTA_OUTPUT", "none")];
        launch.variables.extend(quiet.map(|(name, value)| (name.into(), value.into())));
        launch.variables.push((EARLIER.into(), file.path().into()));
        let behaviour = self.observe(launch)?;
        if behaviour.code != Some(0) {
            bail!("the body of the test failed\n{behaviour}");
        }
        Ok(behaviour)
    }

    fn observe(&self, launch: Launch) -> Result<Behaviour> {
        let mut launch = Launch { timeout: Some(self.timeout), ..launch };
        let test = thread::current().name().unwrap_or_default().to_owned();
        launch
            .variables
            .push((variable::RECORD_AGAIN.into(), format!("{RECORD}=1 cargo test {test}").into()));
        if let Base::Replay(Replay { capture, .. }) = &self.stack.base
            && env::var_os(RECORD).is_some_and(|value| value == "1")
        {
            let record = Record { output: capture.clone(), undescribed: true, ..Record::default() };
            record.run(&Stack::on(Base::Drivers(Vec::new())), &launch)?;
        }
        let mut run = self.stack.observe(&launch)?;
        if matches!(run.verdict, Verdict::Diverged | Verdict::Failed) {
            bail!("the run failed\n{}", Vec::from_iter(run.explanation()).join("\n"));
        }
        run.messages.iter().for_each(|message| eprintln!("{message}"));
        if launch.variables.iter().any(|(name, _)| name == EARLIER) {
            for stream in [&mut run.stdout, &mut run.stderr] {
                let at = stream.windows(BEGIN.len()).position(|text| text == BEGIN.as_bytes());
                let at = at.context("the test did not reach `run_test` when it was run again")?;
                stream.drain(..at + BEGIN.len());
            }
        }
        let Summarised { text: summary, source, .. } = self.stack.summarise(&run, &self.filters)?;
        // A finding can change the application's own status.
        let code = match (run.verdict, run.ending) {
            (Verdict::Ended(Exit::Status(code)), _) | (_, Ending::Exited(code)) => Some(code),
            _ => None,
        };
        let [stdout, stderr] =
            [run.stdout, run.stderr].map(|text| String::from_utf8_lossy(&text).into());
        Ok(Behaviour { code, stdout, stderr, summary, is_verified: source == Source::Recording })
    }
}

/// In the process that runs a body: what this run of the test gave before, if it is not that body's.
fn earlier() -> Result<Option<Behaviour>> {
    let Some(file) = env::var_os(EARLIER) else { return Ok(None) };
    let all: Vec<Behaviour> = serde_json::from_slice(&std::fs::read(file)?)?;
    Ok(all.into_iter().nth(BEHAVIOURS.with_borrow(Vec::len)))
}

fn remember(behaviour: Behaviour) -> Behaviour {
    BEHAVIOURS.with_borrow_mut(|behaviours| behaviours.push(behaviour.clone()));
    behaviour
}
