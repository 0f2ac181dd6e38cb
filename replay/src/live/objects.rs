//! The calls that make, change and release objects.

use std::sync::Arc;

use cltape_api::{Args, Call, Entry, Kind, Notice, Notify, Reply, Returns, Role, Value, cl};
use cltape_format::emulation::Emulated;
use cltape_state::{Destroyed, Facts, Memories};
use rangemap::RangeSet;

use super::{Served, Serving, State, Stop};
use crate::index::{Answer, Pick, Replied};
use crate::key::{Key, Keyer};
use crate::model::Model;

impl Serving<'_> {
    /// The key of a call, and its recorded reply.
    pub(super) fn look_up(&mut self, call: &Call, facts: &Facts) -> Served<(Key, Arc<Answer>)> {
        let mut keyer = Keyer::default();
        let mut key = self.state.model.key(call, facts, &mut keyer);
        self.widen_unless(|index| index.calls.find(key).is_some());
        let state = &mut *self.state;
        if call.entry == Entry::clSetKernelArg && !state.index.valued.is_empty() {
            key = Some(state.model.valued_key(call, key))
                .filter(|valued| state.index.valued.contains(valued))
                .unwrap_or(key);
        }
        let needs_no_driver =
            matches!(call.row().role, Role::Retain | Role::Release | Role::Hint | Role::Free);
        let answer = match (state.index.calls.pick(key, state.own, 0), keyer.invalid) {
            (Pick::Missing, Some(status)) => Arc::new(Answer::plain(Reply::status(status))),
            (Pick::Missing, _) if let Some(reply) = state.model.reply_for_known_binary(call) => {
                Arc::new(Answer::plain(reply))
            }
            (Pick::Missing, _) if needs_no_driver => Arc::new(Answer::plain(Reply::default())),
            (Pick::Missing | Pick::Doubt, _) if call.outside().is_none() && self.has_fallback() => {
                self.emulate_call(call)?
            }
            (pick, _) => self.found(call, facts, pick)?,
        };
        match (keyer.unsupported, &*answer) {
            (Some(what), Answer::Replied(Replied { reply, .. })) if reply.succeeded(call) => {
                Err(self.diverge_at(call, |explainer| explainer.unsupported(what)))
            }
            _ => Ok((key, answer)),
        }
    }

    /// An answer that the application can be given, or else the reason why there is none.
    pub(super) fn found(
        &mut self,
        call: &Call,
        facts: &Facts,
        pick: Pick<Answer>,
    ) -> Served<Arc<Answer>> {
        match pick {
            Pick::Missing => Err(self.diverge_at(call, |explainer| explainer.call(call, facts))),
            Pick::Doubt => Err(self.diverge_at(call, |explainer| explainer.doubt())),
            Pick::Found(answer) => match *answer {
                Answer::Termination(termination) | Answer::Interrupted(termination) => {
                    Err(Stop::Termination(termination, self.state.model.title(call)))
                }
                Answer::Unportable => Err(self.diverge_at(call, |explainer| {
                    explainer.unsupported("a handle or address of the driver's own")
                })),
                _ => Ok(answer),
            },
        }
    }

    pub(super) fn diverge_at(
        &mut self,
        call: &Call,
        explain: impl FnOnce(&crate::explain::Explainer<'_>) -> String,
    ) -> Stop {
        let title = self.state.model.title(call);
        self.diverge(&title, explain)
    }

    pub(super) fn act(&mut self, call: &Call) -> Served {
        let mut facts = Facts::default();
        if call.row().role == Role::Build {
            facts.includes = self.find_includes(call);
        }
        let (key, answer) = self.look_up(call, &facts)?;
        let replied = answer.replied();
        let mut reply = replied.reply.clone();
        match call.row().returns {
            _ if reply.result.is_null() => {}
            Returns::Object(class) => reply.result = Value::Id(self.fresh(class)),
            _ => reply.result = self.allocate_svm(call)?,
        }
        for (at, value) in &mut reply.outputs {
            if let Kind::OutHandles(class, room) = call.row().params[usize::from(*at)].kind {
                let count = value.int().min(call.values[usize::from(room)].int());
                *value = Value::Ids((0..count).map(|_| self.fresh(class)).collect());
            } else if let Kind::OutObject(class) = call.row().params[usize::from(*at)].kind {
                *value = Value::Id(self.fresh(class));
            }
        }
        facts.kernel_names.clone_from(&replied.kernel_names);
        self.state.model.take(call, key, &reply, facts);
        if let State { model, fallback: Some(fallback), .. } = &mut *self.state {
            fallback.note(call, &reply, &model.tracker);
        }
        self.pass_on_messages(call, replied);
        self.notify_built(call, replied, &reply);
        if !reply.succeeded(call) {
            return Ok(reply);
        }
        match (call.row().role, call.args()) {
            (Role::Create, _) => self.fill_new_memory(call, key, replied, &reply)?,
            (Role::Free, _) => self.free_svm(&[call.values[1].int()]),
            (_, Args::clSetUserEventStatus { event, .. }) => self.user_event_set(event)?,
            (_, Args::clSetEventCallback { event, command_exec_callback_type, pfn_notify, .. }) => {
                self.listen(event, command_exec_callback_type as i32, pfn_notify);
            }
            _ => {}
        }
        Ok(reply)
    }

    fn fill_new_memory(
        &mut self,
        call: &Call,
        key: Key,
        replied: &Replied,
        reply: &Reply,
    ) -> Served<()> {
        let Some(store) = self.state.model.new_store(reply) else { return Ok(()) };
        let given = Memories::initial_rows(call);
        if let Some(((rows, _), blob)) = store.shared.zip(replied.contents) {
            self.deliver(blob, rows)?;
        }
        let Some(rows) = given.or(store.shared.map(|(rows, _)| rows)) else { return Ok(()) };
        let content = self.content(rows, Some((store.size, 0)));
        self.state.model.initialise(&store, content.key);
        self.state.shared.add(&store, content.blob);
        self.load(&store, (rows, content.blob), &RangeSet::new());
        let data_key = Model::data_key(key, Some(content), &mut Keyer::default());
        self.widen_unless(|index| given.is_none() || index.outcomes.find(data_key).is_some());
        match self.state.index.outcomes.pick(data_key, None, 0) {
            Pick::Missing if given.is_some() && self.has_fallback() => {
                self.count(Emulated::Call(call.row().symbol().into()));
                Ok(())
            }
            Pick::Missing if given.is_some() => Err(self
                .diverge_at(call, |explainer| explainer.creation(key, content, rows, store.size))),
            _ => Ok(()),
        }
    }

    pub(super) fn pass_on_messages(&mut self, call: &Call, replied: &Replied) {
        for message in &replied.messages {
            let own = call
                .find(|kind| matches!(kind, Kind::Callback(Notify::ContextError, _)))
                .callback()
                .cloned();
            let Some(callback) =
                own.or_else(|| self.state.model.tracker.error_callback(call.subject()))
            else {
                return;
            };
            let message = message.clone();
            self.inline.push(Box::new(move || {
                callback.notify(Notice::ContextError { message: message.as_bytes(), private: &[] })
            }));
        }
    }

    fn notify_built(&mut self, call: &Call, replied: &Replied, reply: &Reply) {
        let has_run = [
            cl::CL_SUCCESS,
            cl::CL_BUILD_PROGRAM_FAILURE,
            cl::CL_COMPILE_PROGRAM_FAILURE,
            cl::CL_LINK_PROGRAM_FAILURE,
        ];
        let program =
            if call.row().role == Role::Build { call.subject() } else { reply.result.id() };
        if let Some(callback) =
            call.find(|kind| matches!(kind, Kind::Callback(Notify::Built, _))).callback().cloned()
            && (replied.notified || (has_run.contains(&reply.status) && !program.is_null()))
        {
            self.inline.push(Box::new(move || callback.notify(Notice::Object(program))));
        }
    }

    /// Tells the application of the objects that have been destroyed.
    pub(super) fn notify_destroyed(&mut self) {
        for Destroyed { id, destructors, .. } in self.state.model.take_destroyed() {
            self.forget_memory(id);
            self.state.fallback.iter_mut().for_each(|fallback| fallback.forget(id));
            for destructor in destructors {
                self.inline.push(Box::new(move || destructor.notify(Notice::Object(id))));
            }
        }
        for store in self.state.model.tracker.memories.take_freed() {
            self.state.shared.remove(&store);
            self.state.fallback.iter_mut().for_each(|fallback| fallback.free(&store));
        }
    }
}
