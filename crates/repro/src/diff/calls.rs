//! How two processes differ in their calls, statuses and outputs.

use std::time::{Duration, Instant};

use anyhow::Result;
use cltape_api::{Form, Kind, Value};
use cltape_format::text::{printable, show};
use cltape_launcher::{counted, counted_as};
use rustc_hash::FxHashMap;
use similar::{Algorithm, DiffTag, capture_diff_slices_deadline};

use super::{NAMES, Side};
use crate::differences::{
    computed_by, headline, output_difference, output_name, outputs_differ, sides,
    status_difference, statuses_differ,
};
use crate::flow::{Definedness, Facts};
use crate::numbers::{Element, Mismatch, Tolerance};
use crate::site::Site;
use crate::trace::{Item, holds_handle, programs};

/// After this long, calls are paired less well.
const PAIRING: Duration = Duration::from_secs(10);

/// How much of two long texts is shown before the place where they part.
const CONTEXT: usize = 24;

/// The differences of one kind: how many there are, and the first in words.
#[derive(Default)]
struct Tally {
    count: usize,
    first: Option<(usize, String)>,
}

impl Tally {
    /// The first is that of the lowest rank.
    fn add(&mut self, rank: usize, describe: impl FnOnce() -> String) {
        self.count += 1;
        if self.first.as_ref().is_none_or(|(first, _)| rank < *first) {
            self.first = Some((rank, describe()));
        }
    }

    fn paragraph(&self, write: impl FnOnce(usize, &str) -> String) -> String {
        self.first.as_ref().map(|(_, first)| write(self.count, first)).unwrap_or_default()
    }
}

/// Calls are named as in the first process, but for those that are alone.
#[derive(Default)]
pub(super) struct Comparison {
    calls: usize,
    compared: usize,
    /// The calls of each process that the other lacks.
    alone: [Tally; 2],
    changed: Tally,
    statuses: Tally,
    outputs: Tally,
    /// The outputs of which only the hashes are there, and differ.
    withheld: Tally,
    sites: [Option<Site>; 2],
}

/// The keys of the calls of each process after the first `done`, as numbers.
fn later_keys(pair: &[Side<'_>; 2], done: usize) -> Result<[Vec<usize>; 2]> {
    let (mut numbers, mut keys) = (FxHashMap::default(), [Vec::new(), Vec::new()]);
    for (side, keys) in pair.iter().zip(&mut keys) {
        let mut side = side.again()?;
        (0..done).try_for_each(|_| side.advance())?;
        while let Some((entry, kernel)) = side.key() {
            let next = numbers.len();
            keys.push(*numbers.entry((entry, kernel.clone())).or_insert(next));
            side.advance()?;
        }
    }
    Ok(keys)
}

impl Comparison {
    pub(super) fn of(mut pair: [Side<'_>; 2], tolerance: Tolerance) -> Result<Comparison> {
        let mut comparison = Comparison::default();
        while pair[0].key().is_some_and(|key| Some(key) == pair[1].key()) {
            comparison.both(&mut pair, tolerance)?;
        }
        if pair.iter().any(|side| side.current.is_some()) {
            let [a, b] = later_keys(&pair, comparison.calls)?;
            let deadline = Some(Instant::now() + PAIRING);
            for op in capture_diff_slices_deadline(Algorithm::Myers, &a, &b, deadline) {
                match op.as_tag_tuple() {
                    (DiffTag::Equal, mut old, _) => {
                        old.try_for_each(|_| comparison.both(&mut pair, tolerance))?;
                    }
                    (_, mut old, mut new) => {
                        old.try_for_each(|_| comparison.only(&mut pair, 0))?;
                        new.try_for_each(|_| comparison.only(&mut pair, 1))?;
                    }
                }
            }
        }
        Ok(Comparison { sites: pair.each_ref().map(Side::site), ..comparison })
    }

    fn only(&mut self, pair: &mut [Side<'_>; 2], side: usize) -> Result<()> {
        if let Some((item, facts)) = &pair[side].current {
            self.alone[side].add(0, || headline(item, facts));
        }
        pair[side].advance()
    }

    fn both(&mut self, pair: &mut [Side<'_>; 2], tolerance: Tolerance) -> Result<()> {
        if let [Some((item, facts)), Some((other, _))] = pair.each_ref().map(|side| &side.current) {
            self.calls += 1;
            self.call([item, other], facts);
            self.output(pair, [item, other], facts, tolerance)?;
        }
        pair.iter_mut().try_for_each(Side::advance)
    }

    fn call(&mut self, items: [&Item; 2], facts: &Facts) {
        if let Some((name, values)) = differing_argument(items, facts) {
            let describe =
                || format!("{}: {name}\n{}", headline(items[0], facts), sides(NAMES, values));
            self.changed.add(0, describe);
        }
        let errors = items.map(Item::error);
        if errors[0] != errors[1] && items.iter().all(|item| item.reply.is_some()) {
            self.statuses.add(0, || status_difference(items[0], facts, errors, NAMES));
        }
    }

    fn output(
        &mut self,
        [a, b]: &[Side<'_>; 2],
        items: [&Item; 2],
        facts: &Facts,
        tolerance: Tolerance,
    ) -> Result<()> {
        let [Some(one), Some(other)] = items.map(|item| item.received()) else { return Ok(()) };
        let is_output =
            items[0].role().command().is_some() && facts.definedness != Definedness::Undefined;
        if !is_output || one.length != other.length {
            return Ok(());
        }
        self.compared += 1;
        if one == other {
            return Ok(());
        }
        let Some((first, second)) = a.read(one)?.zip(b.read(other)?) else {
            self.withheld.add(0, || output_name(items[0], facts));
            return Ok(());
        };
        let element = tolerance.element.unwrap_or(facts.element()).fitting(one.length);
        let allowed = tolerance.allowed(element, facts.is_rounded());
        if let Some(mismatch) = Mismatch::of(&first, &second, element, allowed) {
            let describe = || output_difference(items[0], facts, &mismatch, NAMES);
            self.outputs.add(computed_by(items[0], facts), describe);
        }
        Ok(())
    }

    /// A paragraph for each kind of difference.
    pub(super) fn differences(&self) -> String {
        let mut text = String::new();
        for (alone, name) in self.alone.iter().zip(NAMES) {
            text += &alone.paragraph(|count, first| {
                let calls = counted_as(count, "call is", "calls are");
                format!("{calls} only in {name}, first {first}\n")
            });
        }
        text += &self.changed.paragraph(|count, first| {
            let calls = counted_as(count, "call has", "calls have");
            format!("{calls} other arguments, first {first}\n")
        });
        text += &self.statuses.paragraph(statuses_differ);
        text += &self.outputs.paragraph(|count, first| outputs_differ(count, self.compared, first));
        text += &self.withheld.paragraph(|count, first| {
            let outputs = counted_as(count, "redacted output differs", "redacted outputs differ");
            format!("{outputs}, first {first}\n")
        });
        text + &Site::difference(&self.sites, NAMES)
    }

    /// What is the same.
    pub(super) fn agreement(&self, is_all: bool) -> String {
        let outputs = counted(self.compared, "output");
        if is_all {
            let calls = counted(self.calls, "call");
            format!("no difference in {calls} that do work and {outputs}\n")
        } else if self.outputs.count + self.withheld.count == 0 {
            format!("no difference in {outputs}\n")
        } else {
            String::new()
        }
    }
}

/// The first argument in which two calls differ, beyond their handles and addresses.
pub(crate) fn differing_argument(
    items: [&Item; 2],
    facts: &Facts,
) -> Option<(String, [String; 2])> {
    if items[0].call == items[1].call && items[0].sent() == items[1].sent() {
        return None;
    }
    if let [Some(one), Some(other)] = items.map(programs::source) {
        let (line, texts) = parting([&one, &other])?;
        return Some((format!("line {line} of the source"), texts));
    }
    for (position, param) in items[0].call.row().params.iter().enumerate() {
        let values = items.map(|item| &item.call.values[position]);
        let ints = values[0].ints();
        let varies = matches!(param.kind.form(), Form::Handle | Form::Address)
            || matches!(param.kind, Kind::Count | Kind::Lengths(_))
            || values.iter().all(|value| !value.id().is_null())
            || (0..ints.len()).any(|at| holds_handle(param.kind, ints, at));
        if varies || values[0] == values[1] {
            continue;
        }
        if param.kind == Kind::Options {
            return Some((param.name.into(), parting(values.map(Value::bytes))?.1));
        }
        let declared = facts.param.as_ref().filter(|_| matches!(param.kind, Kind::Argument(_)));
        let element = declared.and_then(|declared| Element::of_type(&declared.type_name));
        let text = |value: &Value| match element.filter(|it| it.size() == value.bytes().len()) {
            Some(element) => element.show(value.bytes()),
            None => show(param.kind.form(), value),
        };
        let name = declared.map_or(param.name, |declared| &declared.name);
        return Some((printable(name), values.map(text)));
    }
    let [Some(one), Some(other)] = items.map(|item| item.sent()) else { return None };
    (one != other).then(|| ("the data sent".into(), [one, other].map(|blob| blob.to_string())))
}

/// The line in which two texts part, and each from a little before that place.
fn parting(texts: [&[u8]; 2]) -> Option<(usize, [String; 2])> {
    let [one, other] = texts;
    let at = (0..one.len().max(other.len())).find(|&at| one.get(at) != other.get(at))?;
    let lines: Vec<_> = one[..at].split(|&byte| byte == b'\n').collect();
    let before = lines.last().map_or(0, |line| line.len());
    let rest = |text: &[u8]| {
        let line = text[at - before.min(CONTEXT)..].split(|&byte| byte == b'\n').next();
        let shown = show(Form::Text, &Value::from_bytes(line.unwrap_or_default()));
        if before > CONTEXT { format!("...{shown}") } else { shown }
    };
    Some((lines.len(), texts.map(rest)))
}
