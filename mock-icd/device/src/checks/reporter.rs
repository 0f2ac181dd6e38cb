//! Sends findings out at once, so that they survive a crash, and counts their repeats.

use cltape_findings::{Finding, Kind};
use parking_lot::Mutex;
use rustc_hash::FxHashMap;

use super::Site;

/// Of findings that look alike before their stacks are read, this many are sent one by one.
const MOST_SENT: u32 = 16;

/// A finding that lacks only what is slow to work out.
#[derive(Clone)]
pub(super) struct Draft {
    pub(super) finding: Finding,
    pub(super) call: Site,
    /// The other call of a pair, with the words for its line.
    pub(super) other: Option<(Site, String)>,
    pub(super) memory: Option<Creation>,
}

/// A memory object, and the call that made it.
#[derive(Clone)]
pub(crate) struct Creation {
    pub(super) name: String,
    pub(super) size: u64,
    pub(super) call: Site,
}

impl Draft {
    pub(super) fn new(finding: Finding, call: &Site) -> Draft {
        Draft { finding, call: call.clone(), other: None, memory: None }
    }

    pub(super) fn beside(self, other: &Site, label: impl Into<String>) -> Draft {
        Draft { other: Some((other.clone(), label.into())), ..self }
    }

    pub(super) fn about(self, memory: Option<&Creation>) -> Draft {
        Draft { memory: memory.cloned(), ..self }
    }

    pub(super) fn noted(mut self) -> Draft {
        self.finding.is_note = true;
        self
    }

    fn finish(self) -> Finding {
        let Draft { mut finding, call, other, memory } = self;
        let stack = call.to_string();
        if finding.locations.is_empty() {
            // Two mistakes may go through one line of a wrapper.
            finding.rule = Some(format!("{} {stack}", finding.rule.unwrap_or_default()));
            finding.locations.extend(call.lines().into_iter().next());
        }
        if let Some((other, label)) = other.filter(|_| !finding.locations.is_empty()) {
            finding.locations.extend(other.lines().into_iter().next().map(|it| it.labelled(label)));
        }
        finding.call = Some(stack);
        finding.memory = memory.map(|it| format!("{} of {} B, from {}", it.name, it.size, it.call));
        finding
    }
}

#[derive(PartialEq, Eq, Hash)]
struct RepeatKey {
    kind: (Kind, bool, Option<String>),
    kernel: Option<String>,
    function: &'static str,
    place: Option<(u32, u32)>,
}

#[derive(Default)]
struct Repeats {
    sent: u32,
    /// The last that was sent, with the count of those since.
    last: Option<Finding>,
}

pub(super) struct Reporter {
    device: String,
    send: Box<dyn Fn(Finding) + Send + Sync>,
    repeats: Mutex<FxHashMap<RepeatKey, Repeats>>,
}

impl Reporter {
    pub(super) fn new(device: String, send: Box<dyn Fn(Finding) + Send + Sync>) -> Reporter {
        Reporter { device, send, repeats: Mutex::default() }
    }

    pub(super) fn report(&self, draft: Draft) {
        let finding = &draft.finding;
        let likeness = RepeatKey {
            kind: (finding.kind, finding.is_note, finding.rule.clone()),
            kernel: finding.kernel.clone(),
            function: draft.call.function,
            place: finding.locations.first().map(|at| (at.line, at.column)),
        };
        let mut repeats = self.repeats.lock();
        match repeats.entry(likeness).or_default() {
            Repeats { sent: MOST_SENT.., last: Some(last) } => last.count += finding.count,
            Repeats { sent, last } => {
                let finding = draft.finish();
                (*sent, *last) = (*sent + 1, Some(Finding { count: 0, ..finding.clone() }));
                self.send(finding);
            }
        }
    }

    pub(super) fn send(&self, finding: Finding) {
        (self.send)(Finding { devices: vec![self.device.clone()], ..finding });
    }

    /// Sends the counts that are still due.
    pub(super) fn flush(&self) {
        let repeats = std::mem::take(&mut *self.repeats.lock());
        let due = repeats.into_values().filter_map(|it| it.last).filter(|last| last.count > 0);
        due.for_each(|last| self.send(last));
    }
}

#[cfg(test)]
mod tests {
    use std::sync::mpsc;

    use super::{Draft, Finding, Kind, MOST_SENT, Reporter, Site};

    #[test]
    fn a_loop_sends_few_findings_and_the_whole_count() {
        let (sender, sent) = mpsc::channel();
        let reporter = Reporter::new("d".into(), Box::new(move |it| sender.send(it).unwrap()));
        let draft = Draft::new(Finding::new(Kind::UseAfterUnmap, "again"), &Site::here("clFinish"));
        (0..100_000).for_each(|_| reporter.report(draft.clone()));
        reporter.flush();
        let counts: Vec<u64> = sent.try_iter().map(|finding| finding.count).collect();
        assert_eq!((counts.len() as u32, counts.iter().sum()), (MOST_SENT + 1, 100_000));
    }
}
