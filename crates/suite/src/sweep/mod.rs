//! Failing each call of a run in turn, and sorting what the application does about it.

mod errors;
mod sites;

use std::collections::BTreeMap;
use std::io::{self, Write};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};
use cltape_faults::Account;
use cltape_findings::{Kind, Severity};
use cltape_format::Exit;
use cltape_format::text::{printable, shell_words, signal_name};
use cltape_launcher::behaviour::Filter;
use cltape_launcher::{
    Ending, Launch, Observed, Stack, Verdict, counted, counted_as, indented, last_lines,
};
use signal_hook::consts::{SIGABRT, SIGBUS, SIGFPE, SIGILL, SIGSEGV};

use crate::{Pool, Shard};

/// With no time limit given, a run has hung once it has taken this many times as long as a good one.
const SLOWDOWN: u32 = 10;
const LEAST_PATIENCE: Duration = Duration::from_secs(10);

pub struct Sweep {
    pub stack: Stack,
    pub launch: Launch,
    pub filters: Vec<Filter>,
    /// Try only the calls whose titles hold one of these, if any is given.
    pub only: Vec<String>,
    /// Try every repeat of a call.
    pub all: bool,
    pub shard: Shard,
    /// The options of `cltape mock` that give the same stack.
    pub options: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Reaction {
    Reported,
    Recovered,
    /// The run differed from the good one before it came to the call.
    NotReached,
    /// With `--check`: the way in which it handles the failure has this bug.
    Found(Kind),
    WrongOutput,
    Crashed(i32),
    Hung,
}

impl Reaction {
    fn is_finding(self) -> bool {
        self > Reaction::NotReached
    }

    fn text(self) -> String {
        match self {
            Reaction::Reported => "reported the failure".into(),
            Reaction::Recovered => "recovered with the right output".into(),
            Reaction::NotReached => "never reached the call".into(),
            Reaction::Found(kind) => format!("had the finding {}", kind.name()),
            Reaction::WrongOutput => "exited 0 with wrong output".into(),
            Reaction::Crashed(signal) => format!("crashed with {}", signal_name(signal)),
            Reaction::Hung => "hung".into(),
        }
    }
}

/// One call, failed in one way.
struct Trial {
    call: String,
    error: &'static str,
    /// As `--fail` takes it.
    rule: String,
}

impl Sweep {
    /// Prints the results, and gives whether any is a finding.
    pub fn run(&self, pool: &Pool) -> Result<bool> {
        // A loader answers some calls itself and adds others, so it would upset the count.
        let mut launch = Launch { drop_in: true, ..self.launch.clone() };
        let good = self.good_run(&launch)?;
        // The second run has the driver's cache, and shows whether outputs can be compared.
        let (began, expected) = (Instant::now(), self.output(&good));
        let again = self.output(&self.good_run(&launch)?);
        launch.timeout = launch.timeout.or(Some((began.elapsed() * SLOWDOWN).max(LEAST_PATIENCE)));
        ensure!(
            expected == again,
            "two runs with no fault print different things; hide what varies with --redact. The first line that differs is: {}",
            again
                .lines()
                .zip(expected.lines())
                .find(|(one, other)| one != other)
                .map_or("", |pair| pair.0)
        );

        let mut sites = sites::all(&good.calls)?;
        ensure!(!sites.is_empty(), "the application made no OpenCL call that could fail");
        sites.retain(|site| {
            self.only.is_empty() || self.only.iter().any(|part| site.title.contains(part))
        });
        ensure!(!sites.is_empty(), "no call of the run matches --only");
        let fallible = counted_as(sites.len(), "call that can fail", "calls that can fail");
        let (before, sites) = (sites.len(), if self.all { sites } else { sites::sampled(sites) });
        let scope = match sites.len() {
            tried if tried == before => fallible,
            tried => format!("{tried} of {fallible}; --all tries every repeat"),
        };
        let trials = sites.iter().flat_map(|site| {
            site.errors.iter().map(|&error| Trial {
                call: format!("{}, use {}", site.title, site.nth),
                error,
                rule: format!("{}:{}={error}", site.entry.row().symbol(), site.nth),
            })
        });
        let trials = self.shard.of(trials.collect());
        let reactions = pool.map(&trials, |trial| {
            self.attempt(trial, &launch, &expected)
                .with_context(|| format!("with --fail {}", trial.rule))
        })?;
        let reactions = reactions.into_iter().collect::<Result<Vec<_>>>()?;
        let results = Vec::from_iter(trials.into_iter().zip(reactions));
        // A closed pipe must not turn a failure into a pass.
        _ = self.print(&results, &scope);
        Ok(results.iter().any(|(_, reaction)| reaction.is_finding()))
    }

    fn output(&self, run: &Observed) -> String {
        let filtered = Filter::apply_all(&self.filters, &run.stdout);
        // Escaped, so that bytes which are not text still differ.
        filtered
            .split(|&byte| byte == b'\n')
            .map(|line| format!("{}\n", line.escape_ascii()))
            .collect()
    }

    fn good_run(&self, launch: &Launch) -> Result<Observed> {
        let run = self.stack.observe(launch)?;
        if run.verdict != Verdict::Ended(Exit::Status(0)) {
            let said = String::from_utf8_lossy(&run.stderr);
            let messages = run.messages.iter().map(String::as_str);
            bail!(
                "the application fails before cltape has made any call fail, so there is no good run to compare with{}",
                indented(last_lines(said.lines(), 5).into_iter().chain(messages))
            );
        }
        Ok(run)
    }

    fn attempt(&self, trial: &Trial, launch: &Launch, expected: &str) -> Result<Reaction> {
        let mut stack = self.stack.clone();
        stack.faults.push(trial.rule.parse().map_err(anyhow::Error::msg)?);
        let run = stack.observe(launch)?;
        ensure!(run.verdict != Verdict::Failed, "{}", run.messages.join("\n"));
        let fatal = [SIGABRT, SIGBUS, SIGFPE, SIGILL, SIGSEGV];
        // A failed call leaves null handles and unwritten buffers behind, which is no further bug.
        let follows = [Kind::RefusedCall, Kind::Uninitialised];
        let mut found = stack.findings(&run.reports).into_iter().flatten();
        let found =
            found.find(|it| it.severity() == Severity::Error && !follows.contains(&it.kind));
        let has_fired = matches!(stack.accounts(&run.reports).last(), Some(Account::Fired { .. }));
        Ok(match run.ending {
            _ if !has_fired => Reaction::NotReached,
            Ending::Hung => Reaction::Hung,
            Ending::Crashed(signal) => Reaction::Crashed(signal),
            // A shell script passes on a crash in this way.
            Ending::Exited(status) if fatal.contains(&(status - 128)) => {
                Reaction::Crashed(status - 128)
            }
            _ if let Some(finding) = found => Reaction::Found(finding.kind),
            Ending::Exited(0) if self.output(&run) == expected => Reaction::Recovered,
            Ending::Exited(0) => Reaction::WrongOutput,
            Ending::Exited(_) => Reaction::Reported,
        })
    }

    /// The command that repeats one trial.
    fn command_line(&self, rule: &str) -> String {
        let [options, command] = [&self.options, &self.launch.words()].map(|it| shell_words(it));
        let options = if options.is_empty() { options } else { options + " " };
        format!("cltape mock --drop-in {options}--fail {rule} -- {command}")
    }

    /// Lists the findings by call, then the totals. `scope` says which calls were tried.
    fn print(&self, results: &[(Trial, Reaction)], scope: &str) -> io::Result<()> {
        let mut out = io::stdout().lock();
        let findings: Vec<_> = results.iter().filter(|trial| trial.1.is_finding()).collect();
        for of_call in findings.chunk_by(|one, next| one.0.call == next.0.call) {
            writeln!(out, "{}", printable(&of_call[0].0.call))?;
            for alike in of_call.chunk_by(|one, next| one.1 == next.1) {
                let (Trial { rule, .. }, reaction) = alike[0];
                let errors: Vec<_> = alike.iter().map(|trial| trial.0.error).collect();
                writeln!(out, "  {} after {}", reaction.text(), errors.join(", "))?;
                writeln!(out, "    {}", self.command_line(rule))?;
            }
        }
        let mut totals = BTreeMap::<_, u64>::new();
        results.iter().for_each(|trial| *totals.entry(trial.1).or_default() += 1);
        let gap = if findings.is_empty() { "" } else { "\n" };
        writeln!(out, "{gap}{} over {scope}", counted(results.len(), "run"))?;
        for (reaction, count) in totals {
            writeln!(out, "{count:6}  {}", reaction.text())?;
        }
        writeln!(out, "{}", counted(findings.len(), "finding"))
    }
}
