//! The summary of a replay with `--fallback`: what was verified, and what needs the device.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;
use cltape_api::{Entry, cl};
use cltape_format::emulation::{Emulated, Emulation};
use cltape_format::session::Report;
use cltape_format::text::printable;
use cltape_format::{Capture, Purpose, Record, Recorded};

use crate::counted;

/// A longer list of kernels, tests or calls ends with a count.
const MOST_NAMED: usize = 20;

/// The devices of a capture, as messages name them. `None` if nobody asked for their names.
pub(crate) fn device_names(capture: &Capture) -> Result<Option<String>> {
    let mut names = BTreeMap::new();
    // The description has them all, and is much shorter than the application's calls.
    let mut order = Vec::from_iter(0..capture.processes().len());
    order.sort_by_key(|&process| capture.processes()[process].purpose != Purpose::Description);
    for process in order {
        for record in capture.records(process) {
            if let Record::Call(Recorded { call, reply: Some(reply), .. }) = record?
                && (call.entry, call.query()) == (Entry::clGetDeviceInfo, Some(cl::CL_DEVICE_NAME))
            {
                names.extend(reply.info(&call).map(|name| (call.subject(), name.text())));
            }
        }
        if !names.is_empty() {
            break;
        }
    }
    let names = Vec::from_iter(BTreeSet::from_iter(names.into_values()));
    Ok((!names.is_empty()).then(|| printable(&names.join(" and "))))
}

pub(crate) fn is_of_an_emulation(capture: &Capture) -> bool {
    capture.processes().iter().any(|process| process.stack.emulated.is_some())
}

/// What a run with these reports has verified and emulated.
pub(crate) fn summary(capture: &Capture, verified: usize, reports: &[Report]) -> Result<String> {
    let names = device_names(capture)?.unwrap_or("the recorded device".into());
    let device = if is_of_an_emulation(capture) { format!("an emulated {names}") } else { names };
    Ok(Emulations::of(reports).summary(verified as u64, &device))
}

pub(crate) fn has_emulated(reports: &[Report]) -> bool {
    reports.iter().any(|report| matches!(report, Report::Emulated(_)))
}

/// All that a run has taken from the emulated device.
#[derive(Default)]
struct Emulations<'a> {
    /// How often each kernel was launched.
    kernels: BTreeMap<&'a str, u64>,
    /// The tests with an emulated launch or read.
    tests: BTreeSet<&'a str>,
    has_reads: bool,
    builds: u64,
    calls: BTreeSet<&'a str>,
}

impl<'a> Emulations<'a> {
    fn of(reports: &'a [Report]) -> Emulations<'a> {
        let mut all = Emulations::default();
        for report in reports {
            let Report::Emulated(Emulation { test, what }) = report else { continue };
            match what {
                Emulated::Launch(kernel) => *all.kernels.entry(kernel).or_default() += 1,
                Emulated::Read => all.has_reads = true,
                Emulated::Build => all.builds += 1,
                Emulated::Call(title) => _ = all.calls.insert(title),
            }
            let is_result = matches!(what, Emulated::Launch(_) | Emulated::Read);
            all.tests.extend(test.as_deref().filter(|_| is_result));
        }
        all
    }

    /// `verified` launches came from the capture of `device`.
    fn summary(&self, verified: u64, device: &str) -> String {
        let (verified, emulated) =
            (counted(verified, "launch"), self.kernels.values().sum::<u64>());
        let mut text = format!("cltape: {verified} verified on {device}, {emulated} emulated");
        let kernels = self.kernels.iter().map(|(name, launches)| format!("{name} ({launches})"));
        let kernels = listed(kernels, ", ");
        let mut others = Vec::from_iter((self.builds > 0).then(|| counted(self.builds, "build")));
        // Where a launch is emulated, it goes without saying that the calls around it are.
        if emulated == 0 {
            others.extend(self.has_reads.then(|| "data that the application read".into()));
            others.extend(self.calls.iter().map(|&title| title.into()));
        }
        for (heading, list) in [
            ("kernels that need the device: ", kernels),
            (
                "tests that need the device:\n    ",
                listed(self.tests.iter().map(|&test| test.into()), "\n    "),
            ),
            ("also emulated: ", listed(others.into_iter(), ", ")),
        ] {
            text.extend(list.map(|list| format!("\n  {heading}{list}")));
        }
        printable(&text)
    }
}

fn listed(names: impl ExactSizeIterator<Item = String>, separator: &str) -> Option<String> {
    let more = names.len().checked_sub(MOST_NAMED).filter(|&more| more > 0);
    let shown = names.take(MOST_NAMED).chain(more.map(|more| format!("and {more} more")));
    Some(Vec::from_iter(shown).join(separator)).filter(|list| !list.is_empty())
}

#[cfg(test)]
mod tests {
    use super::{Emulated, Emulation, Emulations, Report};

    fn summary(all: impl IntoIterator<Item = (String, Emulated)>) -> String {
        let report = |(test, what)| Report::Emulated(Emulation { test: Some(test), what });
        Emulations::of(&Vec::from_iter(all.into_iter().map(report))).summary(15, "Mali")
    }

    #[test]
    fn only_a_launch_or_a_read_makes_a_test_need_the_device() {
        let blur = || ("test_blur".into(), Emulated::Launch("blur".into()));
        let rest = [("test_sum".into(), Emulated::Build), ("test_peek".into(), Emulated::Read)];
        let expected = "cltape: 15 launches verified on Mali, 2 emulated
  kernels that need the device: blur (2)
  tests that need the device:
    test_blur
    test_peek
  also emulated: 1 build";
        assert_eq!(summary([blur(), blur()].into_iter().chain(rest)), expected);
    }

    #[test]
    fn a_long_list_ends_with_a_count() {
        let text = summary((100..125).map(|number| (format!("test_{number}"), Emulated::Read)));
        assert!(text.contains("test_119\n    and 5 more\n  also emulated: data that"), "{text}");
    }
}
