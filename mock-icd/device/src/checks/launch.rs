//! A checked launch. The engine finds bad accesses and races. It can only suspect a read of garbage
//! or a loss of precision, since both are often harmless, so the kernel then runs again on a kinder
//! device and the results are compared.

use cltape_engine::{Checks, Outcome, Touched};
use cltape_findings::{Argument, Finding, Kind, Stress};
use cltape_state::Rows;

use super::allocation::Allocations;
use super::block::{bytes, edit, part};
use super::garbage::{self, GARBAGE};
use super::numbers::Float;
use super::reporter::Draft;
use super::{Caller, Checker, Watched};
use crate::command::{BoundArg, Launch};

/// Memory is saved before every launch while that costs no more than this, and this for each
/// work-item. Beyond that it is saved only before the first, second, fourth launch and so on.
const CHEAP_BYTES: u64 = 1 << 20;
const CHEAP_BYTES_AN_ITEM: u64 = 1 << 10;
const MOST_SAVED_BYTES: u64 = 1 << 30;

/// What the engine is to do in one run of a kernel.
#[derive(Clone, Copy)]
pub(crate) struct Conditions {
    pub(crate) checks: Checks,
    /// A bit for each argument that may hold garbage. The last stands for all later ones too.
    pub(crate) garbage_arguments: u64,
}

pub(crate) type Run<'a> = &'a dyn Fn(&Conditions) -> Result<Outcome, String>;

/// Memory that a kernel can reach. Arguments that overlap share one.
struct Region {
    rows: Rows,
    may_change: bool,
    float: Option<Float>,
    /// Its bytes before the launch, if they may change.
    before: Vec<u8>,
}

fn memory_arguments(launch: &Launch) -> impl Iterator<Item = (usize, Rows)> {
    launch.arguments.iter().enumerate().filter_map(|(index, argument)| match argument {
        BoundArg::Memory { rows, .. } => Some((index, *rows)),
        _ => None,
    })
}

fn regions(launch: &Launch) -> Vec<Region> {
    let region = |(argument, declared): (&BoundArg, &cltape_source::Argument)| {
        let BoundArg::Memory { rows, image, may_change, read_only, .. } = *argument else {
            return None;
        };
        let float = match image {
            Some((image, _)) => Float::of_channel(image.format[1]),
            None => Float::of_type(&declared.resolved_type),
        };
        Some(Region { rows, may_change: may_change && !read_only, float, before: Vec::new() })
    };
    let mut all: Vec<_> =
        launch.arguments.iter().zip(&launch.code.signature.arguments).filter_map(region).collect();
    all.sort_by_key(|region| region.rows.start());
    all.dedup_by(|next, kept| {
        let overlaps = kept.rows.overlaps(&next.rows);
        if overlaps {
            let length = kept.rows.span().end.max(next.rows.span().end) - kept.rows.start();
            kept.rows = part(kept.rows.pointer(), 0..length);
            kept.may_change |= next.may_change;
            kept.float = kept.float.filter(|&float| next.float == Some(float));
        }
        overlaps
    });
    all
}

/// One launch that has run, with what is needed to run it again.
struct Repeat<'a> {
    checker: &'a Checker,
    regions: Vec<Region>,
    conditions: Conditions,
    run: Run<'a>,
}

impl Checker {
    pub(crate) fn launch(&self, launch: &Launch, caller: &Caller, run: Run) -> Result<(), String> {
        let (watched, host) = (&mut *self.watched.lock(), self.host);
        let caller = &Caller { kernel: Some(launch.code.name.clone()), ..caller.clone() };
        let checks = Checks {
            races: true,
            garbage: if self.settings.has(Stress::Garbage) { GARBAGE } else { 0 },
            coarse_native: self.settings.has(Stress::CoarseNative),
            keep_denormals: !self.settings.has(Stress::FlushedDenormals),
            silent: false,
        };
        let mut conditions = Conditions { checks, garbage_arguments: 0 };
        for (index, rows) in memory_arguments(launch) {
            self.prepare(watched, &rows, false);
            watched.mappings.write_through(&rows, host);
            let has_garbage = watched.allocations.at(&rows).is_some_and(|it| it.has_garbage);
            conditions.garbage_arguments |= u64::from(has_garbage) << index.min(63);
        }

        let launches = watched.launches.entry(launch.code.name.clone()).or_default();
        *launches += 1;
        let (mut regions, is_sampled) = (regions(launch), launches.is_power_of_two());
        let size: u64 = regions.iter().filter(|it| it.may_change).map(|it| it.rows.length()).sum();
        let cheap =
            launch.range.items().saturating_mul(CHEAP_BYTES_AN_ITEM).saturating_add(CHEAP_BYTES);
        let is_saved =
            size <= MOST_SAVED_BYTES && (is_sampled || size <= cheap) && !launch.is_indirect;
        for region in regions.iter_mut().filter(|region| region.may_change && is_saved) {
            region.before = bytes(&region.rows, host);
        }

        let outcome = run(&conditions)?;
        let inherited = self.record_accesses(watched, launch, &outcome, caller);
        let can_repeat = is_saved && outcome.is_repeatable;
        let repeat = Repeat { checker: self, regions, conditions, run };
        let (suspects, found): (Vec<_>, Vec<_>) = outcome
            .findings
            .into_iter()
            .map(|finding| add_context(finding, launch, caller, &mut watched.allocations))
            .partition(|draft| draft.finding.is_note);
        // A kernel that has been stopped from doing what it asked for has no results to compare.
        let is_sound = found.is_empty();
        found.into_iter().for_each(|draft| self.reporter.report(draft));

        let suspect = |kind| suspects.iter().find(|draft| draft.finding.kind == kind).cloned();
        let garbage = suspect(Kind::Uninitialised).filter(|_| self.settings.has(Stress::Garbage));
        match inherited.or(garbage).filter(|_| is_sound) {
            Some(cause) if can_repeat => repeat.with_zeros(&mut watched.allocations, cause),
            cause => {
                self.report(cause.map(Draft::noted));
                for (index, rows) in memory_arguments(launch) {
                    let Some(Touched { written: Some(range), .. }) = outcome.touched.get(index)
                    else {
                        continue;
                    };
                    let rows = part(rows.pointer(), range.clone());
                    watched.allocations.clear_taint(&rows, host);
                }
            }
        }
        self.report(
            suspect(Kind::HalfOverflow).map(|it| if is_saved { repeat.overflowed(it) } else { it }),
        );
        if can_repeat && is_sampled && is_sound {
            let exact = Checks { coarse_native: false, ..checks };
            let native = suspect(Kind::NativePrecision).filter(|_| checks.coarse_native);
            self.report(native.and_then(|suspect| repeat.compare(exact, suspect)));
            let exact = Checks { keep_denormals: true, ..checks };
            let denormal = suspect(Kind::Denormal).filter(|_| !checks.keep_denormals);
            self.report(denormal.and_then(|suspect| repeat.compare(exact, suspect)));
        }
        Ok(())
    }

    /// Checks what a kernel used against the host and other commands. Gives the cause of the taint
    /// that it read, or may have written over.
    fn record_accesses(
        &self,
        watched: &mut Watched,
        launch: &Launch,
        outcome: &Outcome,
        caller: &Caller,
    ) -> Option<Draft> {
        let mut inherited = None;
        for (index, whole) in memory_arguments(launch) {
            let Some(Touched { read, written }) = outcome.touched.get(index) else { continue };
            for (range, writes) in [(read, false), (written, true)] {
                let Some(range) = range else { continue };
                let rows = match launch.arguments[index] {
                    // The padding of an image may be the host's to change.
                    BoundArg::Memory { image: Some((image, _)), .. } => image
                        .rows(whole.pointer(), [0; 3], image.extent, image.pitch)
                        .unwrap_or(whole),
                    _ => part(whole.pointer(), range.clone()),
                };
                let caller = Caller { argument: Some(argument(launch, index)), ..caller.clone() };
                self.used(watched, &rows, writes, &caller);
                self.used_by_device(watched, &rows, writes, &caller);
                let Some(allocation) = watched.allocations.at(&rows) else { continue };
                inherited = inherited.or_else(|| Some(allocation.taint_in(&rows, self.host)?.1));
                // A kernel may copy garbage from one argument to another.
                allocation.has_garbage |=
                    writes && outcome.findings.iter().any(|it| it.kind == Kind::Uninitialised);
            }
        }
        inherited
    }
}

fn argument(launch: &Launch, index: usize) -> Argument {
    let declared = launch.code.signature.arguments.get(index);
    Argument { index: index as u32, name: declared.map(|it| it.name.clone()).unwrap_or_default() }
}

/// Adds what the engine does not know.
fn add_context(
    mut finding: Finding,
    launch: &Launch,
    caller: &Caller,
    allocations: &mut Allocations,
) -> Draft {
    let index = finding.argument.as_ref().map(|argument| argument.index as usize);
    (finding.kernel, finding.argument) =
        (caller.kernel.clone(), index.map(|at| argument(launch, at)));
    finding.work_item.iter_mut().for_each(|id| id.truncate(launch.range.global.len()));
    let rows = memory_arguments(launch).find(|&(at, _)| Some(at) == index);
    Draft::new(finding, &caller.site).about(rows.and_then(|(_, rows)| allocations.creation(&rows)))
}

impl Repeat<'_> {
    fn changed(&self) -> impl Iterator<Item = &Region> {
        self.regions.iter().filter(|region| region.may_change)
    }

    /// Runs the kernel again from the same start, and gives what came of each region that may
    /// change: first by the true run, and then by this one. Memory is left as the true run left it.
    fn again(&self, checks: Checks, prepare: impl FnOnce()) -> Option<Vec<[Vec<u8>; 2]>> {
        let host = self.checker.host;
        let results: Vec<_> = self.changed().map(|region| bytes(&region.rows, host)).collect();
        self.changed().for_each(|region| region.rows.write(host, 0, &region.before));
        prepare();
        let checks = Checks { races: false, silent: true, ..checks };
        let ran = (self.run)(&Conditions { checks, ..self.conditions });
        let restore = |(region, result): (&Region, Vec<u8>)| {
            let other = bytes(&region.rows, host);
            region.rows.write(host, 0, &result);
            [result, other]
        };
        let pairs = self.changed().zip(results).map(restore).collect();
        ran.is_ok().then_some(pairs)
    }

    /// Marks the results that would differ if new memory held zeros.
    fn with_zeros(&self, allocations: &mut Allocations, cause: Draft) {
        let (host, mut inputs) = (self.checker.host, Vec::new());
        let pairs = self.again(Checks { garbage: 0, ..self.conditions.checks }, || {
            for Region { rows, may_change, .. } in &self.regions {
                let Some(allocation) = allocations.at(rows) else { continue };
                let taint = allocation.taint_in(rows, host).map(|(bits, _)| bytes(&bits, host));
                if allocation.has_garbage || taint.is_some() {
                    inputs.extend((!may_change).then(|| (*rows, bytes(rows, host))));
                    edit(rows, host, garbage::replace_by_zeros);
                    taint.inspect(|bits| edit(rows, host, |_, bytes| garbage::xor(bytes, bits)));
                }
            }
        });
        inputs.into_iter().for_each(|(rows, bytes)| rows.write(host, 0, &bytes));
        for (Region { rows, .. }, [result, mut bits]) in
            self.changed().zip(pairs.into_iter().flatten())
        {
            if !garbage::into_taint(rows.start(), &mut bits, &result) {
                allocations.clear_taint(rows, host);
            } else if let Some(place) =
                allocations.at(rows).and_then(|it| it.taint_of(rows, &cause, host))
            {
                place.write(host, 0, &bits);
            } else {
                // The host reads this memory with no call, so it is not known whether it looks.
                self.checker.reporter.report(cause.clone().noted());
            }
        }
    }

    /// A finding if the results move with the arithmetic. It is a note while they move only a little.
    fn compare(&self, exact: Checks, mut suspect: Draft) -> Option<Draft> {
        let pairs = self.again(exact, || {})?;
        let differing = self.changed().zip(&pairs).filter(|(_, [result, exact])| result != exact);
        let distances = differing.map(|(region, [result, exact])| {
            region.float.map_or(0.0, |float| float.distance(&region.before, [result, exact]))
        });
        let distance = distances.reduce(f64::max)?;
        let cause = match suspect.finding.kind {
            Kind::Denormal => "when denormals are flushed to zero",
            _ => "with the least precision of this function",
        };
        suspect.finding.message = match distance {
            f64::INFINITY => format!("a result is lost {cause}"),
            0.0 => format!("some results change {cause}"),
            _ => format!("the results change by {:.2} % {cause}", 100.0 * distance),
        };
        suspect.finding.is_note = distance <= self.checker.settings.tolerance;
        Some(suspect)
    }

    /// An overflow is harmless where the infinity does not reach a result, as in `1 / (1 + exp(x))`.
    fn overflowed(&self, mut suspect: Draft) -> Draft {
        suspect.finding.is_note = !self.changed().any(|region| {
            let result = || bytes(&region.rows, self.checker.host);
            region.float.is_some_and(|float| float.stored_non_finite(&region.before, &result()))
        });
        if !suspect.finding.is_note {
            suspect.finding.message =
                "a value overflows half, and the kernel stores a result that is not finite".into();
        }
        suspect
    }
}
