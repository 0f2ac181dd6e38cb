//! Finding the recorded call that is most like one that has no answer.

use cltape_api::Entry;
use cltape_format::text::CallLine;
use cltape_source::normalize;
use cltape_state::Facts;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::index::{Found, Index, Sink};
use crate::key::{Detail, Field, Key, Keyer};
use crate::model::{Content, Enqueued, Execution, Inputs, Model};

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Wanted {
    Call(Entry),
    /// The same call, which has this key, on other data.
    Data(Key),
}

/// A field as it was recorded and as it is in this run. Either may lack it.
pub(super) struct Difference {
    pub(super) recorded: Option<Field>,
    pub(super) live: Option<Field>,
}

pub(super) struct Candidate {
    pub(super) differences: Vec<Difference>,
    pub(super) process: usize,
    pub(super) line: usize,
    pub(super) call: String,
    /// Lower is nearer.
    rank: (usize, bool, bool, usize),
}

pub(super) struct Search<'a> {
    pub(super) wanted: Wanted,
    pub(super) fields: &'a [Field],
    pub(super) index: &'a Index,
    pub(super) process: usize,
    pub(super) own: Option<usize>,
    pub(super) tried: FxHashSet<(usize, Key)>,
    pub(super) entries: FxHashSet<Entry>,
    pub(super) best: Option<Candidate>,
}

impl Difference {
    pub(super) fn field(&self) -> &Field {
        self.live.as_ref().or(self.recorded.as_ref()).expect("one side has the field")
    }

    /// For two sources, about the length of the statements that only one of them has. Otherwise zero.
    fn distance(&self) -> usize {
        let (
            Some(Field { detail: Detail::Source(first), .. }),
            Some(Field { detail: Detail::Source(second), .. }),
        ) = (&self.recorded, &self.live)
        else {
            return 0;
        };
        let codes = [first, second].map(|source| normalize(source));
        let mut surplus: FxHashMap<&[u8], isize> = FxHashMap::default();
        for (code, count) in codes.iter().zip([1, -1]) {
            code.split(|&byte| byte == b'\n')
                .for_each(|line| *surplus.entry(line).or_default() += count);
        }
        1 + surplus.iter().map(|(line, count)| line.len() * count.unsigned_abs()).sum::<usize>()
    }
}

impl Search<'_> {
    fn consider(&mut self, found: &Found<'_>, key: Key, explain: impl FnOnce(&mut Keyer)) {
        if !self.tried.insert((self.process, key)) {
            return;
        }
        let mut keyer = Keyer::explaining();
        explain(&mut keyer);
        let mut recorded = keyer.into_fields();
        let mut differences = Vec::new();
        for live in self.fields {
            let same = recorded
                .iter()
                .position(|field| field.name == live.name)
                .map(|at| recorded.remove(at));
            if same.as_ref().is_none_or(|field| field.digest != live.digest) {
                differences.push(Difference { recorded: same, live: Some(live.clone()) });
            }
        }
        differences.extend(
            recorded.into_iter().map(|field| Difference { recorded: Some(field), live: None }),
        );

        // A call on another kernel, or another query, is hardly the same call.
        let weight = |difference: &Difference| match difference.field() {
            Field { detail: Detail::Kernel(_) | Detail::Query(_), .. } => 100,
            _ => 1,
        };
        let is_used = self.index.calls.is_used(key) || self.index.outcomes.is_used(key);
        let distance = differences.iter().map(Difference::distance).sum();
        let rank = (
            differences.iter().map(weight).sum(),
            is_used,
            self.own != Some(self.process),
            distance,
        );
        let rank = if distance > 0 { (rank.0, false, false, distance) } else { rank };
        if self.best.as_ref().is_none_or(|best| rank < best.rank) {
            let call = CallLine(&found.recorded.call).to_string();
            self.best = Some(Candidate {
                differences,
                process: self.process,
                line: found.line,
                call,
                rank,
            });
        }
    }
}

impl Sink for Search<'_> {
    fn call(&mut self, model: &Model, found: &Found<'_>, key: Key, facts: &Facts) {
        let call = &found.recorded.call;
        self.entries.insert(call.entry);
        if self.wanted == Wanted::Call(call.entry) {
            self.consider(found, key, |keyer| _ = model.key(call, facts, keyer));
        }
    }

    fn created(&mut self, found: &Found<'_>, call_key: Key, content: Option<Content>) {
        if self.wanted == Wanted::Data(call_key) {
            let key = Model::data_key(call_key, content, &mut Keyer::default());
            self.consider(found, key, |keyer| _ = Model::data_key(call_key, content, keyer));
        }
    }

    fn command(
        &mut self,
        model: &Model,
        found: &Found<'_>,
        command: &Enqueued,
        inputs: &Inputs,
        execution: &Execution,
    ) {
        if self.wanted == Wanted::Data(command.call_key) {
            self.consider(found, execution.key, |keyer| {
                _ = model.command_key(command, inputs, keyer)
            });
        }
    }
}
