//! How two processes differ in their calls, statuses and outputs.

use std::time::{Duration, Instant};

use anyhow::Result;
use cltape_api::{Form, Kind, Value};
use cltape_format::text::{printable, show};
use cltape_testkit::counted;
use similar::{Algorithm, DiffTag, capture_diff_slices_deadline};

use super::{NAMES, Side};
use crate::findings::{Findings, Output, headline, output_name, sides};
use crate::flow::{Contents, Facts};
use crate::numbers::{Element, Mismatch, Tolerance};
use crate::site::Site;
use crate::trace::{Item, holds_handle, programs};

/// After this long, calls are paired less well.
const PAIRING: Duration = Duration::from_secs(10);

/// How much of two long texts is shown before the place where they part.
const CONTEXT: usize = 24;

/// Calls are named by their positions in the first process, but for those that are alone.
pub(super) struct Comparison<'a> {
    pair: &'a [Side<'a>; 2],
    tolerance: Tolerance,
    findings: Findings,
    /// The calls of each process that the other lacks.
    alone: [Vec<usize>; 2],
    /// A call, the name of an argument and its two values.
    changed: Vec<(usize, (String, [String; 2]))>,
    /// The outputs of which only the hashes are there, and differ.
    withheld: Vec<usize>,
}

impl<'a> Comparison<'a> {
    pub(super) fn of(pair: &'a [Side<'a>; 2], tolerance: Tolerance) -> Result<Comparison<'a>> {
        let (findings, alone, changed, withheld) = Default::default();
        let mut comparison = Comparison { pair, tolerance, findings, alone, changed, withheld };
        let ([a, b], deadline) = (pair, Some(Instant::now() + PAIRING));
        for op in capture_diff_slices_deadline(Algorithm::Myers, &a.keys(), &b.keys(), deadline) {
            match op.as_tag_tuple() {
                (DiffTag::Equal, old, new) => {
                    let mut pairs = a.work[old].iter().zip(&b.work[new]);
                    pairs.try_for_each(|(&at, &there)| comparison.call(at, there))?;
                }
                (_, old, new) => {
                    comparison.alone[0].extend(&a.work[old]);
                    comparison.alone[1].extend(&b.work[new]);
                }
            }
        }
        Ok(comparison)
    }

    fn call(&mut self, at: usize, there: usize) -> Result<()> {
        let [a, b] = self.pair;
        let (items, facts) = ([&a.trace.items[at], &b.trace.items[there]], &a.facts[at]);
        self.changed.extend(argument(items, facts).map(|found| (at, found)));
        let errors = items.map(Item::error);
        if errors[0] != errors[1] && items.iter().all(|item| item.reply.is_some()) {
            self.findings.statuses.push((at, errors));
        }
        let [Some(one), Some(other)] = items.map(|item| item.received()) else { return Ok(()) };
        let is_output =
            items[0].role().command().is_some() && facts.contents != Contents::Undefined;
        if !is_output || one.length != other.length {
            return Ok(());
        }
        self.findings.compared += 1;
        if one == other {
            return Ok(());
        }
        match a.read(one)?.zip(b.read(other)?) {
            None => self.withheld.push(at),
            Some((first, second)) => {
                let element = self.tolerance.element.unwrap_or(facts.element()).fitting(one.length);
                let mismatch = Mismatch::of(&first, &second, element, self.tolerance.ulps);
                let output = |mismatch| Output { item: at, expected: one, mismatch };
                self.findings.outputs.extend(mismatch.map(output));
            }
        }
        Ok(())
    }

    /// A paragraph for each kind of difference.
    pub(super) fn differences(&self) -> String {
        let (Side { trace, facts, .. }, mut text) = (&self.pair[0], String::new());
        for ((side, name), alone) in self.pair.iter().zip(NAMES).zip(&self.alone) {
            if let Some(&at) = alone.first() {
                let calls = counted(alone.len() as u64, "call is", "calls are");
                let first = headline(&side.trace, &side.facts, at);
                text += &format!("{calls} only in {name}, first {first}\n");
            }
        }
        if let Some((at, (name, values))) = self.changed.first() {
            let calls = counted(self.changed.len() as u64, "call has", "calls have");
            let (first, values) = (headline(trace, facts, *at), sides(NAMES, values.clone()));
            text += &format!("{calls} other arguments, first {first}: {name}\n{values}\n");
        }
        text += &self.findings.describe(trace, facts, NAMES);
        if let Some(&at) = self.withheld.first() {
            let count = self.withheld.len() as u64;
            let outputs = counted(count, "redacted output differs", "redacted outputs differ");
            text += &format!("{outputs}, first {}\n", output_name(trace, facts, at));
        }
        let sites = self.pair.each_ref().map(|side| Site::recorded(&side.trace, &side.facts));
        if !Site::are_alike(&sites) {
            let endings = sides(NAMES, sites.each_ref().map(Site::ending));
            text += &format!("the endings differ\n{endings}\n");
        }
        text
    }

    /// What is the same.
    pub(super) fn agreement(&self, is_all: bool) -> String {
        let outputs = counted(self.findings.compared as u64, "output", "outputs");
        if is_all {
            let calls = counted(self.pair[0].work.len() as u64, "call", "calls");
            format!("no difference in {calls} that do work and {outputs}\n")
        } else if self.findings.outputs.is_empty() && self.withheld.is_empty() {
            format!("no difference in {outputs}\n")
        } else {
            String::new()
        }
    }
}

/// The first argument in which two calls differ, beyond their handles and addresses.
fn argument(items: [&Item; 2], facts: &Facts) -> Option<(String, [String; 2])> {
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
