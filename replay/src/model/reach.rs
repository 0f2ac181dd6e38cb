//! Under `--fallback`, a kernel is known by the code that it can reach, and not by its whole program.

use std::borrow::Cow;
use std::sync::Arc;

use cltape_api::Id;
use cltape_source::{Digests, Include, Options};
use cltape_state::{Program, Unit};
use parking_lot::Mutex;
use rustc_hash::FxHashMap;

use super::Model;
use crate::key::Key;

/// The digests of each built program, by its identity. The models of a process share them.
#[derive(Default)]
pub(crate) struct Reach(Mutex<FxHashMap<Key, Arc<Digests>>>);

impl Model {
    /// `None` without `--fallback`, and for a kernel whose code cltape cannot read.
    pub(super) fn identity_by_reach(&self, kernel: Id) -> Option<Key> {
        let reach = self.reach.as_ref()?;
        let signature = Some(self.tracker.kernel(kernel)?.signature).filter(|it| it.is_analysed)?;
        let object = self.tracker.get(kernel)?;
        let program = self.tracker.program(object.parent)?;
        let mut known = reach.0.lock();
        let digests = known.entry(self.identity(object.parent)?);
        let digest = digests.or_insert_with(|| self.digests(program)).of_kernel(&signature.name);

        let listed = program.built_for.first().filter(|devices| !devices.is_empty());
        let devices = listed.map_or(self.tracker.devices_of(object.parent), |devices| devices);
        let devices = Vec::from_iter(devices.iter().map(|&device| self.identity(device)));
        let options = self.rules.options(program.options.as_ref()?.bytes());
        Some(Key::of((digest, self.identity(object.context), devices, options)))
    }

    fn digests(&self, program: &Program) -> Arc<Digests> {
        let units = Vec::from_iter(program.units.iter().map(|unit| self.under_rules(unit)));
        let borrowed = units.iter().map(|(source, options, files)| (&**source, options, &**files));
        Arc::new(Digests::new(&Vec::from_iter(borrowed)))
    }

    fn under_rules<'u>(&self, unit: &'u Unit) -> (Cow<'u, [u8]>, Options, Vec<Include>) {
        let include = |file: &Include| {
            let content = file.content.as_deref().map(|text| self.rules.source(text).into_owned());
            Include { content, ..file.clone() }
        };
        let options = Options::parse(self.rules.options(&unit.options).as_bytes());
        (self.rules.source(&unit.source.text), options, unit.includes.iter().map(include).collect())
    }
}
