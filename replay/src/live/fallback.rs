//! Where a replay with `--fallback` turns to the emulated device, and says that it has.

use std::sync::Arc;

use cltape_api::{Call, Entry, Role, Value, cl};
use cltape_format::Blob;
use cltape_format::emulation::{Emulated, Emulation};
use cltape_format::session::Report;
use cltape_format::text::printable;
use cltape_state::{Facts, MapAction, Rows, Store};
use rangemap::RangeSet;

use super::commands::Pending;
use super::{Served, Serving, State, Stop};
use crate::fallback::Plan;
use crate::index::{Answer, Index, Outcome};
use crate::key::Keyer;
use crate::model::{Enqueued, Execution, HostChange, Inputs, Model};
use crate::protocol::whole_key;

/// The capture's platforms, in the order that the application sees.
pub(super) fn platforms(model: &Model, index: &Index) -> Vec<cltape_api::Id> {
    let list = Call::new(Entry::clGetPlatformIDs, [Value::Int(1), Value::Present]);
    let key = whole_key(model.key(&list, &Facts::default(), &mut Keyer::default()));
    match index.calls.first(key).or(index.described.first(key)) {
        Some(Answer::Replied(replied)) => replied.reply.result.ids().to_vec(),
        _ => Vec::new(),
    }
}

impl Serving<'_> {
    pub(super) fn has_fallback(&self) -> bool {
        self.state.fallback.is_some()
    }

    /// The emulated device's answer to a call that the capture has none for.
    pub(super) fn emulate_call(&mut self, call: &Call) -> Served<Arc<Answer>> {
        let State { model, fallback, .. } = &mut *self.state;
        let answer = fallback.as_mut().expect("it was checked").answer(call, &model.tracker);
        let title = model.title(call);
        let replied = answer.map_err(|cause| self.cannot_emulate(&title, &cause))?;
        match call.row().role {
            Role::Build => self.count(Emulated::Build),
            // A command is counted when it runs.
            Role::Command(_) if replied.reply.succeeded(call) => {}
            _ => self.count(Emulated::Call(title)),
        }
        Ok(Arc::new(Answer::Replied(replied)))
    }

    /// Tells the journal of a command, and emulates it if `recorded` says that the capture has no
    /// outcome for it.
    pub(super) fn follow(
        &mut self,
        command: &Enqueued,
        (inputs, execution): (&Inputs, &Execution),
        (plan, pending): (Plan, &Pending),
        recorded: Served<Arc<Outcome>>,
    ) -> Served<Arc<Outcome>> {
        for HostChange { store, content, .. } in &inputs.changed {
            let written = self.state.shared.undelivered(store);
            store.shared.inspect(|(rows, _)| self.load(store, (*rows, content.blob), &written));
        }
        let is_emulated = matches!(recorded, Err(Stop::Missing));
        self.state.is_emulating = is_emulated;
        if is_emulated {
            return self.emulate_command(command, inputs, plan, pending).map(Arc::new);
        }
        let fallback = self.state.fallback.as_mut().expect("there is a plan");
        match recorded.as_deref() {
            // Bytes that no launch had a part in are exact in the journal already.
            Ok(&Outcome { received: Some(blob), .. })
                if execution.history.lineage != 0
                    && command.mapping != MapAction::MapInvalidated =>
            {
                fallback.confirm(plan, command, blob);
            }
            Ok(Outcome { status: cl::CL_COMPLETE, .. }) => {
                fallback.defer(plan, command, inputs.sent.map(|it| it.blob))
            }
            _ => {}
        }
        recorded
    }

    fn emulate_command(
        &mut self,
        command: &Enqueued,
        inputs: &Inputs,
        plan: Plan,
        pending: &Pending,
    ) -> Served<Outcome> {
        let (title, host) = (command.title(), self.inner.host);
        let output = command.output.filter(|rows| !pending.was_held || rows.is_mapped(host));
        let output = output.filter(|_| command.mapping != MapAction::MapInvalidated);
        let runs_now = !command.follows_failure && (command.is_launch || output.is_some());
        self.count(match command.kernel {
            _ if !runs_now => Emulated::Call(title.clone()),
            Some(kernel) => Emulated::Launch(kernel.name.clone()),
            None if command.is_launch => Emulated::Launch("a command buffer".into()),
            None => Emulated::Read,
        });
        let State { model, fallback, .. } = &mut *self.state;
        let fallback = fallback.as_mut().expect("there is a plan");
        if command.follows_failure {
            let status = cl::CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST;
            return Ok(Outcome { status, ..Outcome::default() });
        } else if runs_now {
            let ran = fallback.run(plan, command, &model.tracker);
            ran.map_err(|cause| self.cannot_emulate(&title, &cause))?;
        } else {
            fallback.defer(plan, command, inputs.sent.map(|sent| sent.blob));
        }
        // The hash tells whether the host has changed a mapping by the time that it ends.
        let mapped = output.filter(|_| command.mapping == MapAction::Map);
        Ok(Outcome { received: mapped.map(|rows| self.hash(rows)), ..Outcome::default() })
    }

    /// Tells the journal what the host has put in an allocation, outside the ranges in `except`.
    pub(super) fn load(&mut self, store: &Store, bytes: (Rows, Blob), except: &RangeSet<u64>) {
        let State { model, fallback: Some(fallback), .. } = &mut *self.state else { return };
        for range in except.gaps(&(0..store.size)) {
            fallback.load(store, range, bytes, &model.tracker);
        }
    }

    /// Gives these ranges of shared memory what the emulated device leaves in them.
    pub(super) fn emulate_shared(
        &mut self,
        store: &Store,
        ranges: RangeSet<u64>,
        title: &str,
    ) -> Served<()> {
        let Some((rows, _)) = store.shared.filter(|_| !ranges.is_empty()) else { return Ok(()) };
        self.count(Emulated::Read);
        let State { model, fallback, .. } = &mut *self.state;
        let fallback = fallback.as_mut().expect("it was checked");
        let fetch = |range| fallback.fetch(store, range, rows, &model.tracker);
        ranges.into_iter().try_for_each(fetch).map_err(|cause| self.cannot_emulate(title, &cause))
    }

    /// Reports each launch and build, and anything else once for each test.
    pub(super) fn count(&mut self, what: Emulated) {
        let (settings, emulation) = (&self.inner.settings, Emulation::in_current_test(what));
        let is_new = self.state.emulated.insert(emulation.clone());
        match (&settings.session, &emulation.what) {
            (None, what) if is_new => (settings.report)(Report::Note(format!("emulated {what}"))),
            (Some(_), what) if is_new || matches!(what, Emulated::Launch(_) | Emulated::Build) => {
                (settings.report)(Report::Emulated(emulation));
            }
            _ => {}
        }
    }

    fn cannot_emulate(&mut self, title: &str, cause: &str) -> Stop {
        let message =
            printable(&format!("{title} is not in the capture, and cannot be emulated: {cause}"));
        if self.state.warned.insert(cause.into()) {
            (self.inner.settings.report)(Report::Failed(message));
        }
        Stop::Diverged
    }
}
