//! A list of findings in which repeats are counted.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;

use crate::{Finding, Kind, Severity};

/// What two findings share if they are the same mistake.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
struct Identity {
    kind: Kind,
    severity: Severity,
    rule: Option<String>,
    kernel: Option<String>,
    place: Place,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Place {
    Source { file: Option<String>, line: u32, column: u32, text: String },
    Host { call: Option<String>, argument: Option<u32> },
}

impl Identity {
    fn of(finding: &Finding) -> Identity {
        let place = match finding.locations.first().cloned() {
            Some(at) => {
                Place::Source { file: at.file, line: at.line, column: at.column, text: at.text }
            }
            None => Place::Host {
                call: finding.call.clone(),
                argument: finding.argument.as_ref().map(|argument| argument.index),
            },
        };
        let (rule, kernel) = (finding.rule.clone(), finding.kernel.clone());
        Identity { kind: finding.kind, severity: finding.severity(), rule, kernel, place }
    }
}

/// Findings in the order in which each first happened.
#[derive(Clone, Debug, Default)]
pub struct Findings {
    list: Vec<Finding>,
    positions: BTreeMap<Identity, usize>,
}

impl Findings {
    /// Adds a finding of the same run. Returns whether it is new.
    pub fn add(&mut self, finding: Finding) -> bool {
        self.insert(finding, u64::saturating_add)
    }

    /// Adds a finding of another run of the same application, which is not a repeat.
    pub fn merge(&mut self, finding: Finding) {
        self.insert(finding, u64::max);
    }

    fn insert(&mut self, finding: Finding, count: fn(u64, u64) -> u64) -> bool {
        match self.positions.entry(Identity::of(&finding)) {
            Entry::Vacant(entry) => {
                entry.insert(self.list.len());
                self.list.push(finding);
                true
            }
            Entry::Occupied(entry) => {
                let first = &mut self.list[*entry.get()];
                first.count = count(first.count, finding.count);
                for device in finding.devices {
                    if !first.devices.contains(&device) {
                        first.devices.push(device);
                    }
                }
                false
            }
        }
    }

    pub fn as_slice(&self) -> &[Finding] {
        &self.list
    }

    /// Errors first, then warnings, then notes.
    pub fn into_sorted(mut self) -> Vec<Finding> {
        self.list.sort_by_key(Finding::severity);
        self.list
    }
}

impl FromIterator<Finding> for Findings {
    fn from_iter<I: IntoIterator<Item = Finding>>(all: I) -> Findings {
        let mut findings = Findings::default();
        for finding in all {
            findings.add(finding);
        }
        findings
    }
}

#[cfg(test)]
mod tests {
    use super::{Finding, Findings, Kind};
    use crate::Location;

    fn overrun(line: u32, device: &str) -> Finding {
        let finding = Finding::new(Kind::OutOfBounds, format!("on {device}"));
        Finding { devices: vec![device.into()], count: 2, ..finding }
            .at(Location::in_source("a\nb", None, line, 1))
    }

    #[test]
    fn a_repeat_is_counted_and_another_device_is_named() {
        let mut findings: Findings =
            [overrun(1, "a"), overrun(2, "a"), overrun(1, "a")].into_iter().collect();
        findings.merge(overrun(1, "b"));
        let [first, second] = findings.as_slice() else { panic!("{findings:?}") };
        assert_eq!((first.count, first.devices.join(" "), second.count), (4, "a b".into(), 2));
        assert_eq!(first.message, "on a");
    }
}
