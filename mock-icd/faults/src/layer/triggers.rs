//! Whether a rule fires.

use std::cell::LazyCell;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use cltape_api::{Args, Call, Class, Driver, Entry, Form, Group, Id, Kind, Value, cl};
use cltape_format::session::{Firing, Report};
use twox_hash::XxHash3_64;

use super::Layer;
use crate::Rule;
use crate::account::MOST_REPORTED;
use crate::rule::{Awaited, Chance, Effect, Fields, Pattern, Test, Trigger, Word};

/// A rule, and what has come of it in this run.
pub(super) struct RunningRule {
    pub(super) rule: Fields,
    /// Stands for the rule and the seed, so that adding a rule does not change another's chances.
    seed: u64,
    pub(super) is_in_force: bool,
    /// The calls that have met its conditions.
    matched: AtomicU64,
    fired: AtomicU64,
}

/// A number that depends on nothing but these two.
pub(super) fn random(seed: u64, draw: u64) -> u64 {
    XxHash3_64::oneshot_with_seed(seed, &draw.to_le_bytes())
}

fn is_drawn(chance: Option<Chance>, seed: u64, draw: u64) -> bool {
    let fraction = || (random(seed, draw) >> 11) as f64 / (1u64 << 53) as f64;
    chance.is_none_or(|chance| fraction() < chance.0)
}

impl RunningRule {
    pub(super) fn new(Rule(rule): Rule, seed: u64) -> RunningRule {
        let identity = rule.name.clone().unwrap_or_else(|| cltape_ron::write(&rule.when, 0));
        let seed = XxHash3_64::oneshot_with_seed(seed, identity.as_bytes());
        let is_in_force = is_drawn(rule.when.runs, seed, 0);
        RunningRule {
            rule,
            seed,
            is_in_force,
            matched: AtomicU64::new(0),
            fired: AtomicU64::new(0),
        }
    }

    fn has_fired(&self) -> bool {
        self.fired.load(Relaxed) > 0
    }
}

impl Layer {
    /// Those of the rules that fire on this call, or else at exit.
    pub(super) fn fire(
        &self,
        rules: impl Iterator<Item = usize>,
        call: Option<&Call>,
    ) -> Vec<&Fields> {
        // All are decided first, so that `after` means an earlier call.
        let firing: Vec<_> = rules.filter(|&at| self.fires(&self.rules[at], call)).collect();
        for &rule in &firing {
            let times = self.rules[rule].fired.fetch_add(1, Relaxed) + 1;
            let at = || call.map_or("exit".into(), |call| self.title(call));
            if times <= MOST_REPORTED {
                (self.report)(Report::Fired(Firing { rule, times, at: at() }));
            }
            let fields = &self.rules[rule].rule;
            if fields.then.contains(&Effect::Hang) {
                let title = Rule(fields.clone()).title();
                (self.report)(Report::Hanging(format!("the fault {title} hangs in {}", at())));
            }
        }
        firing.into_iter().map(|at| &self.rules[at].rule).collect()
    }

    fn title(&self, call: &Call) -> String {
        match self.kernel_name(call) {
            Some(kernel) => format!("{}(kernel {kernel:?})", call.row().symbol()),
            None => call.row().symbol().to_owned(),
        }
    }

    fn fires(&self, running: &RunningRule, call: Option<&Call>) -> bool {
        let when = &running.rule.when;
        let named = |name: &String, wanted: fn(&RunningRule) -> bool| {
            self.rules.iter().any(|other| other.rule.name.as_ref() == Some(name) && wanted(other))
        };
        let has_the_run = |other: &RunningRule| {
            other.has_fired() || (other.rule.when.runs.is_some() && other.is_in_force)
        };
        let holds = running.is_in_force
            && when.after.iter().all(|name| named(name, RunningRule::has_fired))
            && !when.unless.iter().any(|name| named(name, has_the_run))
            && when.live.iter().all(|(&what, test)| test.passes_count(self.live(what, call)))
            && call
                .is_none_or(|call| self.is_about(when, call) && self.can_act(&running.rule, call));
        holds && {
            let nth = running.matched.fetch_add(1, Relaxed) + 1;
            when.nth.iter().all(|test| test.passes_count(nth))
                && is_drawn(when.chance, running.seed, nth)
        }
    }

    /// A binary has no source in which a function could be replaced.
    fn can_act(&self, rule: &Fields, call: &Call) -> bool {
        let has_source = || self.state.lock().tracker.build_inputs(call).is_some();
        !rule.then.iter().any(|effect| matches!(effect, Effect::ReplaceFunction(..)))
            || has_source()
    }

    fn is_about(&self, when: &Trigger, call: &Call) -> bool {
        let named = |name: &str| call.params().find(|(param, _)| param.name == name);
        let work_group = || match call.args() {
            Args::clEnqueueNDRangeKernel { local_work_size, .. } => {
                local_work_size.iter().copied().reduce(u64::saturating_mul)
            }
            _ => None,
        };
        let has_argument = |(name, test): (&Word, &Test)| {
            named(&name.0).is_some_and(|(param, value)| test.passes(param.kind.form(), value))
        };
        let is_on_device = |it| self.devices(call).into_iter().any(|id| self.is_named(id, it));
        when.args.iter().all(has_argument)
            && when.work_group.iter().all(|test| work_group().is_some_and(|n| test.passes_count(n)))
            && when.device.iter().all(is_on_device)
            && when.waits_for.iter().all(|awaited| self.waits_for(awaited, call))
            && self.has_code(when, call)
            && self.has_preprocessed(when, call)
            && when.state.iter().all(|(query, test)| self.is_in_state(query, test, call))
    }

    pub(super) fn is_named(&self, device: Id, pattern: &Pattern) -> bool {
        let is_named = |name: String| pattern.whole.is_match(name.as_bytes());
        let name = || self.own().info(Entry::clGetDeviceInfo, device, cl::CL_DEVICE_NAME);
        is_named(device.to_string()) || name().is_some_and(|name| is_named(name.text()))
    }

    fn waits_for(&self, awaited: &Awaited, call: &Call) -> bool {
        let events = match call.args() {
            Args::clWaitForEvents { event_list, .. } => event_list,
            _ => call.wait_list(),
        };
        let tracker = &self.state.lock().tracker;
        let queue = tracker.place(call).map(|place| place.queue);
        events.iter().filter_map(|&id| tracker.event(id)).any(|event| {
            let (is_complete, is_elsewhere) = match event.is_user() {
                true => (event.status.is_some(), None),
                false => (
                    tracker.order.is_complete(event.stamp),
                    queue.map(|it| it != event.stamp.queue),
                ),
            };
            let command = Value::Int(event.command_type.into());
            awaited.command.iter().all(|it| it.passes(Form::Symbol(Group::CommandType), &command))
                && awaited.complete.is_none_or(|wanted| wanted == is_complete)
                && awaited.other_queue.is_none_or(|wanted| Some(wanted) == is_elsewhere)
        })
    }

    fn has_preprocessed(&self, when: &Trigger, call: &Call) -> bool {
        let sources = LazyCell::new(|| self.preprocessed(when, call));
        let has_match =
            |it: &Pattern| sources.iter().any(|source| it.anywhere.is_match(&source.text));
        when.preprocessed.iter().all(has_match)
            && when.uses.iter().all(|it| sources.iter().any(|source| it.find(source).is_some()))
    }

    fn has_code(&self, when: &Trigger, call: &Call) -> bool {
        let Trigger { kernel, source, source_hash, source_size, kernel_count, .. } = when;
        let units = LazyCell::new(|| self.units(call));
        let names = || {
            let kernels = units.iter().filter_map(|unit| unit.analysis(&self.analyses));
            Vec::from_iter(kernels.flat_map(|it| &it.kernels).map(|kernel| kernel.name.clone()))
        };
        let has_kernel = |pattern: &Pattern| {
            let names = self.kernel_name(call).map_or_else(names, |name| vec![name]);
            names.iter().any(|name| pattern.whole.is_match(name.as_bytes()))
        };
        let has_source = |passes: &dyn Fn(&[u8]) -> bool| {
            let text = Vec::from_iter(units.iter().map(|unit| &*unit.source.raw)).join(&b'\n');
            !text.is_empty() && passes(&text)
        };
        kernel.iter().all(has_kernel)
            && source.iter().all(|pattern| has_source(&|text| pattern.anywhere.is_match(text)))
            && source_hash.iter().all(|hash| has_source(&|text| crate::source_hash(text) == *hash))
            && source_size
                .iter()
                .all(|test| has_source(&|text| test.passes_count(text.len() as u64)))
            && kernel_count
                .iter()
                .all(|test| has_source(&|_| test.passes_count(names().len() as u64)))
    }

    /// Whether any object of the call that takes the query gives an answer that passes.
    fn is_in_state(&self, query: &Word, test: &Test, call: &Call) -> bool {
        let Ok(query) = query.query() else { return false };
        let Kind::Handle(class) = query.entry.row().params[0].kind else { return false };
        let devices = self.devices(call);
        let handles = call.values.iter().flat_map(Value::ids).chain(&devices);
        let platforms = devices.iter().filter(|id| id.is_fixed()).map(|device| device.platform());
        handles.copied().chain(platforms).filter(|id| id.is(class)).any(|object| {
            let mut ask = Call::new(query.entry, [Value::Id(object)]);
            for (param, value) in query.entry.row().params.iter().zip(&mut ask.values).skip(1) {
                match (param.kind, devices.first()) {
                    (Kind::Handle(Class::Device), Some(&device)) => *value = Value::Id(device),
                    (Kind::Query, _) => *value = Value::Int(query.value.into()),
                    _ => {}
                }
            }
            let answer = super::queries::whole(&ask, &|ask| self.own().call(ask));
            answer.is_ok_and(|answer| test.passes(query.answer.form(), &answer))
        })
    }
}
