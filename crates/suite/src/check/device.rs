//! The runs on one device. The first has every stress on. More follow only to get past a refusal,
//! to explain a failure, or to settle a suspicion.

use anyhow::{Result, ensure};
use cltape_faults::{Account, account};
use cltape_findings::{Checks, Finding, Findings, Kind, Severity, Stress};
use cltape_format::session::Report;
use cltape_format::text::{printable, signal_name};
use cltape_launcher::{Base, Checking, Emulated, Ending, Observed, Stack, indented, last_lines};

use super::Check;

const REFUSALS: [Kind; 4] =
    [Kind::RefusedCall, Kind::DeviceLimit, Kind::MissingFeature, Kind::BuildError];

/// A suspicion under one of these is settled by the output. Arithmetic moves any printed float.
const MEMORY_STRESSES: [Stress; 3] = [Stress::Garbage, Stress::DeviceCopies, Stress::LateCommands];

const LAST_LINES: usize = 5;

pub(super) struct DeviceRun {
    pub(super) device: String,
    pub(super) headline: String,
    /// The suppressed ones too.
    pub(super) findings: Vec<Finding>,
    pub(super) warnings: Vec<String>,
    /// Standard output and standard error of the first run.
    pub(super) output: String,
}

struct Runs<'a> {
    check: &'a Check,
    device: &'a Emulated,
}

fn passes(run: &Observed) -> bool {
    run.ending == Ending::Exited(0)
}

fn is_error(finding: &Finding) -> bool {
    finding.severity() == Severity::Error
}

impl Check {
    pub(super) fn run_on(&self, device: &Emulated) -> Result<DeviceRun> {
        let runs = Runs { check: self, device };
        let first = runs.without(&[])?;
        let has_calls = !first.calls.processes().is_empty();
        ensure!(
            has_calls || !passes(&first),
            "the application made no OpenCL call, so nothing was checked; make sure that it uses OpenCL through libOpenCL.so"
        );
        let mut findings = Checking::all_findings(&first.reports);
        let is_refused = findings.iter().any(|it| is_error(it) && REFUSALS.contains(&it.kind));
        let mut warnings = first.warnings.clone();
        let past = Checks { carry_on: true, ..self.checking.checks.clone() };
        match is_refused.then(|| runs.run(past)) {
            None => {}
            Some(Ok(past)) => {
                let mut all: Findings = findings.into_iter().collect();
                Checking::all_findings(&past.reports).into_iter().for_each(|it| all.merge(it));
                findings = all.into_sorted();
            }
            Some(Err(cause)) => warnings.push(format!(
                "there may be more findings after the refusals on {}: {cause:#}",
                device.name()
            )),
        }
        // An application that gives up leaves everything behind.
        findings.retain(|it| it.kind != Kind::Leak || (passes(&first) && !self.is_capture));
        let is_explained = findings.iter().any(|it| is_error(it) && !self.checking.hides(it));
        if !is_explained && !self.is_capture {
            match passes(&first) {
                true => runs.settle_suspicions(&first, &mut findings)?,
                false => runs.explain_failure(&first, &mut findings)?,
            }
        }
        let unchecked = Stack::on(Base::Emulated(device.clone()));
        let summary = unchecked.summarise(&first, &[])?;
        // For a capture, the exit status is that of cltape's own rerun, which would only mislead.
        let headline = match first.ending {
            Ending::Exited(_) if self.is_capture => summary.gist,
            _ => summary.headline(),
        };
        let output = printable(&String::from_utf8_lossy(&[first.stdout, first.stderr].concat()));
        let device = device.name().to_owned();
        Ok(DeviceRun { device, headline, findings, warnings, output })
    }
}

impl Runs<'_> {
    fn run(&self, checks: Checks) -> Result<Observed> {
        let checking = Some(Checking { checks, ..Checking::default() });
        let stack = Stack::on(Base::Emulated(Emulated { checking, ..self.device.clone() }));
        let run = stack.observe(&self.check.launch)?;
        let causes = Vec::from_iter(run.reports.iter().filter_map(|report| match report {
            Report::Failed(cause) => Some(printable(cause)),
            _ => None,
        }));
        ensure!(causes.is_empty(), "{}", causes.join("\n"));
        Ok(run)
    }

    fn without(&self, stresses: &[Stress]) -> Result<Observed> {
        self.run(Checks { without: stresses.into(), ..self.check.checking.checks.clone() })
    }

    /// A note becomes an error if the application prints something else without its stress.
    fn settle_suspicions(&self, first: &Observed, findings: &mut Vec<Finding>) -> Result<()> {
        for stress in MEMORY_STRESSES {
            let is_suspect =
                |it: &Finding| it.kind == stress.kind() && !self.check.checking.hides(it);
            if !findings.iter().any(is_suspect) {
                continue;
            }
            let kind = self.without(&[stress])?.stdout;
            if kind == first.stdout {
                continue;
            }
            let again = [self.without(&[])?.stdout, self.without(&[stress])?.stdout];
            if let Some([harsh, kind]) =
                steady_difference([&first.stdout, &again[0]], [&kind, &again[1]])
            {
                let evidence = format!(
                    "The application prints {harsh:?} here, but {kind:?} when {}.",
                    stress.opposite()
                );
                self.blame(stress, &evidence, findings);
            }
        }
        Ok(())
    }

    /// Finds the stresses that are each enough to make the application fail.
    fn explain_failure(&self, first: &Observed, findings: &mut Vec<Finding>) -> Result<()> {
        let needs_kindness = passes(&self.without(&Stress::ALL)?);
        if needs_kindness {
            let is_suspect = |stress: &Stress| findings.iter().any(|it| it.kind == stress.kind());
            let (suspects, others): (Vec<_>, Vec<_>) =
                Stress::ALL.into_iter().partition(is_suspect);
            if self.try_each(&suspects, findings)? || self.try_each(&others, findings)? {
                return Ok(());
            }
        }
        findings.push(self.failure(first, needs_kindness));
        Ok(())
    }

    /// Runs under each of these stresses alone. True if one is blamed.
    fn try_each(&self, stresses: &[Stress], findings: &mut Vec<Finding>) -> Result<bool> {
        let mut is_blamed = false;
        for &stress in stresses {
            let rest: Vec<_> = Stress::ALL.into_iter().filter(|&it| it != stress).collect();
            if !passes(&self.without(&rest)?) {
                let evidence = format!(
                    "The application fails here, but it passes when {}.",
                    stress.opposite()
                );
                is_blamed |= self.blame(stress, &evidence, findings);
            }
        }
        Ok(is_blamed)
    }

    /// Makes errors of the notes that a stress explains, or adds one. False if all are suppressed.
    fn blame(&self, stress: Stress, evidence: &str, findings: &mut Vec<Finding>) -> bool {
        if !findings.iter().any(|it| it.kind == stress.kind()) {
            let message = match stress {
                Stress::Garbage => "a result depends on memory that nothing wrote",
                Stress::DeviceCopies => {
                    "the host relies on CL_MEM_USE_HOST_PTR memory that it has not mapped"
                }
                Stress::MappedCopies => {
                    "the host relies on a mapping outside its rows, its size or its lifetime"
                }
                Stress::LateCommands => {
                    "the host uses a command's result without waiting for the command"
                }
                Stress::CoarseNative => {
                    "a result depends on the precision of a native_ or half_ function"
                }
                Stress::FlushedDenormals => "a result depends on denormals",
            };
            findings.push(self.finding(stress.kind(), message.into()));
        }
        let mut is_shown = false;
        for finding in findings.iter_mut().filter(|it| it.kind == stress.kind()) {
            (finding.is_note, finding.why) = (false, Some(format!("{} {evidence}", finding.why())));
            is_shown |= !self.check.checking.hides(finding);
        }
        is_shown
    }

    fn finding(&self, kind: Kind, message: String) -> Finding {
        Finding { devices: vec![self.device.name().into()], ..Finding::new(kind, message) }
    }

    fn failure(&self, run: &Observed, needs_kindness: bool) -> Finding {
        let how = match run.ending {
            Ending::Hung => "does not end within the time limit".to_owned(),
            Ending::Exited(status) => format!("exits with status {status}"),
            Ending::Crashed(signal) => format!("crashes with {}", signal_name(signal)),
        };
        let mut why = match needs_kindness {
            true => "It passes with the checks off, but no single check explains the failure.",
            false => "It also fails when new memory holds zeros, commands run at once and arithmetic is exact.",
        }
        .to_owned();
        let faults = &self.device.profile.faults;
        for (rule, account) in faults.iter().zip(account(faults, &[], &run.reports)) {
            if let Account::Fired { first, .. } = account {
                why += &format!(" The device's known fault {} fired in {first}.", rule.title());
            }
        }
        let printed = [&run.stdout, &run.stderr].map(|bytes| String::from_utf8_lossy(bytes));
        let lines = printed.iter().flat_map(|text| text.lines()).filter(|it| !it.trim().is_empty());
        let last = last_lines(lines, LAST_LINES);
        if !last.is_empty() {
            why += " Its last lines are:";
            why += &indented(last.iter().map(|line| format!("{:.200}", printable(line))));
        }
        let finding = self.finding(Kind::ApplicationFailed, format!("the application {how}"));
        Finding { why: Some(why), rule: Some(how), ..finding }
    }
}

/// The first line that is the same within each pair of outputs, and differs between the pairs. Lines
/// that vary from run to run, such as times, therefore do not count.
fn steady_difference(harsh: [&[u8]; 2], kind: [&[u8]; 2]) -> Option<[String; 2]> {
    let all = [harsh[0], harsh[1], kind[0], kind[1]].map(String::from_utf8_lossy);
    let mut all = all.each_ref().map(|text| text.lines());
    let rows = std::iter::repeat_with(|| all.each_mut().map(Iterator::next));
    let [harsh, _, kind, _] =
        rows.take_while(|row| *row != [None; 4]).find(|[a, b, c, d]| a == b && c == d && a != c)?;
    Some([harsh, kind].map(|line| format!("{:.100}", line.unwrap_or_default())))
}

#[cfg(test)]
mod tests {
    use super::steady_difference;

    #[test]
    fn lines_that_vary_anyway_are_no_evidence() {
        let difference = |all: [&str; 4]| {
            let [a, b, c, d] = all.map(str::as_bytes);
            steady_difference([a, b], [c, d])
        };
        assert_eq!(difference(["1 ms\nok", "1 ms\nok", "2 ms\nok", "3 ms\nok"]), None);
        let found = difference(["1 ms\nsum 9", "2 ms\nsum 9", "3 ms\nsum 0", "4 ms\nsum 0"]);
        assert_eq!(found, Some(["sum 9".into(), "sum 0".into()]));
        assert_eq!(difference(["a", "a", "a\nb", "a\nb"]), Some([String::new(), "b".into()]));
    }
}
