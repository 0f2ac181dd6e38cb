//! The driver that applies rules to the calls on their way to another.
//!
//! It cannot count on the driver below for anything that the application did not ask, since that may
//! be a replay. So a fault that shows later, on an event, a program or a buffer, is kept here and
//! laid over that driver's answers.

mod corruption;
mod effects;
mod events;
mod log;
mod objects;
mod preprocessed;
mod programs;
mod queries;
mod replacements;
mod triggers;

use std::sync::Arc;

use cltape_api::{Argument, Aside, Call, Driver, Entry, Host, Reply};
use cltape_format::session::Report;
use cltape_state::{Analyses, Settings, Tracker};
use parking_lot::{Condvar, Mutex};

use crate::Rule;
use crate::rule::Effect;
use corruption::Corruption;
use objects::State;
pub use preprocessed::Compiler;
use replacements::Replacements;
use triggers::RunningRule;

pub struct Faults(Arc<Layer>);

/// What [`Faults`] shares with the callbacks that it gives the driver.
struct Layer {
    driver: Box<dyn Driver>,
    host: &'static dyn Host,
    rules: Vec<RunningRule>,
    /// The positions of the rules for each entry point.
    by_entry: Vec<Vec<usize>>,
    seed: u64,
    report: fn(Report),
    state: Mutex<State>,
    analyses: Arc<Analyses>,
    /// Signalled when a queue has been flushed.
    flushed: Condvar,
    /// Only where a rule corrupts results.
    corruption: Option<Mutex<Corruption>>,
    /// Only where a rule replaces a function.
    replacements: Option<Replacements>,
    /// Whether a rule needs sources after preprocessing.
    reads_preprocessed: bool,
    compiler: Option<Compiler>,
}

impl Faults {
    /// `report` is told before a rule has its effects, which may end the process.
    pub fn new(
        driver: Box<dyn Driver>,
        host: &'static dyn Host,
        rules: Vec<Rule>,
        seed: u64,
        report: fn(Report),
    ) -> Faults {
        let mut by_entry = vec![Vec::new(); Entry::ALL.len()];
        for (position, Rule(rule)) in rules.iter().enumerate().filter(|(_, r)| !r.0.when.exit) {
            let fits =
                |&entry: &Entry| rule.then.iter().all(|effect| effect.fits(&Call::new(entry, [])));
            for entry in rule.when.call.entries().filter(fits) {
                by_entry[entry as usize].push(position);
            }
        }
        let corrupts = rules.iter().any(|rule| rule.0.then.contains(&Effect::Corrupt));
        let analyses = Arc::<Analyses>::default();
        // Only wrong data has to be followed through kernels.
        let settings =
            Settings { analyses: corrupts.then(|| analyses.clone()), ..Settings::default() };
        let rules = Vec::from_iter(rules.into_iter().map(|rule| RunningRule::new(rule, seed)));
        let in_force = || rules.iter().filter(|it| it.is_in_force).map(|it| &it.rule);
        let replacements = Replacements::new(in_force().flat_map(|rule| &rule.then));
        let reads_preprocessed =
            in_force().any(|rule| rule.when.preprocessed.is_some() || rule.when.uses.is_some());
        Faults(Arc::new(Layer {
            driver,
            host,
            rules,
            by_entry,
            seed,
            report,
            state: Mutex::new(State::new(Tracker::new(settings))),
            analyses,
            flushed: Condvar::new(),
            corruption: corrupts.then(Mutex::default),
            replacements,
            reads_preprocessed,
            compiler: None,
        }))
    }

    /// Without this, a rule on the preprocessed source warns that it cannot tell. Call it before the
    /// first call.
    #[must_use]
    pub fn with_compiler(mut self, compiler: Compiler) -> Faults {
        Arc::get_mut(&mut self.0).expect("no callback holds the layer").compiler = Some(compiler);
        self
    }

    /// The process has called `exit`.
    pub fn exiting(&self) {
        let rules = (0..self.0.rules.len()).filter(|&at| self.0.rules[at].rule.when.exit);
        let fired = self.0.fire(rules, None);
        self.0.interrupt(&Vec::from_iter(fired.iter().flat_map(|rule| &rule.then)));
    }
}

impl Driver for Faults {
    fn call(&self, call: &Call) -> Reply {
        let layer = &self.0;
        if let Some(status) = layer.lost(call) {
            return Reply::status(status);
        }
        let rules = layer.by_entry[call.entry as usize].iter().copied();
        let answer = || layer.apply(&layer.fire(rules, Some(call)), call, &*layer.driver);
        layer.with_preprocessed(call, answer)
    }

    fn aside(&self, call: &Call) -> Reply {
        self.0.apply(&[], call, &self.0.own())
    }

    fn set_argument(&self, argument: &Argument) -> i32 {
        let Layer { driver, by_entry, corruption, .. } = &*self.0;
        if by_entry[Entry::clSetKernelArg as usize].is_empty() && corruption.is_none() {
            driver.set_argument(argument)
        } else {
            self.call(&argument.to_call()).status
        }
    }
}

impl Layer {
    /// The driver below, for calls that the application did not make.
    fn own(&self) -> Aside<'_> {
        Aside(&*self.driver)
    }

    /// Passes a call down, as the earlier faults have it.
    fn forward(self: &Arc<Self>, call: &Call, effects: &[&Effect], below: &dyn Driver) -> Reply {
        if let Some(reply) = self.after_failed_build(call) {
            return reply;
        }
        self.with_events(call, effects, &|call| match &self.replacements {
            _ if effects.contains(&&Effect::Skip) => self.skip(call),
            Some(replacements) => replacements.call(call, effects, below),
            None => below.call(call),
        })
    }
}
