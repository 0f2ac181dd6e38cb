//! What a rule does to the call that it fires on.

use std::cell::LazyCell;
use std::sync::Arc;

use cltape_api::info::{self, Type};
use cltape_api::{Call, Driver, Entry, Id, Reply, Value, call, cl};
use cltape_format::text::{print_error, printable};

use super::{Layer, queries};
use crate::rule::{Effect, Fields, Pattern, Word};

/// Each of a few edits can multiply the length of an answer.
pub(super) const LONGEST_ANSWER: usize = 16 << 20;

impl Layer {
    pub(super) fn apply(
        self: &Arc<Self>,
        rules: &[&Fields],
        call: &Call,
        below: &dyn Driver,
    ) -> Reply {
        let effects = &Vec::from_iter(rules.iter().flat_map(|rule| &rule.then))[..];
        self.interrupt(effects);
        let is_skipped = effects.contains(&&Effect::Skip);
        let own_event = self.missing_event(call).filter(|_| !is_skipped);
        let with_event = own_event.map(|at| {
            let mut call = call.clone();
            call.values[at] = Value::Present;
            call
        });
        let answer = || self.answer(effects, with_event.as_ref().unwrap_or(call), below);
        let mut reply = self.refuse(rules, effects, call).unwrap_or_else(answer);
        let event = reply.event(call);
        reply.outputs.retain(|(at, _)| Some(usize::from(*at)) != own_event);
        let position = |name: &Word| call.params().position(|(param, _)| param.name == name.0);
        for effect in effects {
            match effect {
                Effect::Status(code) => reply.status = code.0,
                Effect::Output(name, int) => {
                    position(name).inspect(|&at| reply.set(at, Value::Int(*int)));
                }
                Effect::Unwritten(name) => {
                    reply.outputs.retain(|(at, _)| Some(usize::from(*at)) != position(name));
                }
                _ => {}
            }
        }
        if let Some(command) = &self.track(call, &reply) {
            if effects.contains(&&Effect::UntilFlush) && !call.is_blocking() {
                self.state.lock().events.hold_until_flush(command.stamp);
            }
            if !is_skipped {
                self.corrupt(call, command, event, effects.contains(&&Effect::Corrupt));
            }
        }
        if own_event.is_some() && !event.is_null() {
            self.own_call(Entry::clReleaseEvent, event);
            self.state.lock().events.forget(event);
        }
        self.spoil_finished_reads(Id::NULL);
        reply
    }

    /// The effects that come before the call, and may keep it from returning.
    pub(super) fn interrupt(&self, effects: &[&Effect]) {
        for effect in effects {
            if let Effect::Print(text) = effect {
                print_error(&printable(text.strip_suffix('\n').unwrap_or(text)));
            }
        }
        for effect in effects {
            match effect {
                Effect::Crash(signal) => self.host.crash(signal.0),
                Effect::Hang => loop {
                    std::thread::sleep(std::time::Duration::MAX);
                },
                _ => {}
            }
        }
    }

    /// The reply to a call that is not made. The first such effect decides it.
    fn refuse(&self, rules: &[&Fields], effects: &[&Effect], call: &Call) -> Option<Reply> {
        // However many effects fail a build, it ends once, and so calls its callback once.
        let failed_build = LazyCell::new(|| self.fail_build(call, self.log(rules, call)));
        let replies = effects.iter().filter_map(|effect| match effect {
            Effect::Fail(code) => Some(Reply::status(code.0)),
            Effect::Null => Some(Reply::default()),
            Effect::FailBuild(_) => Some(Reply::clone(&failed_build)),
            Effect::LoseDevice(code) => {
                self.lose(call, code.0);
                Some(Reply::status(code.0))
            }
            _ => None,
        });
        replies.reduce(|first, _| first)
    }

    fn answer(self: &Arc<Self>, effects: &[&Effect], call: &Call, below: &dyn Driver) -> Reply {
        let Some(answer) = call.query().map(info::type_of) else {
            return self.forward(call, effects, below);
        };
        let mut value: Option<Result<Value, i32>> = None;
        for effect in effects {
            let edited = |edit: &dyn Fn(&[u8]) -> Option<Vec<u8>>| {
                let own = || queries::whole(call, &|ask| self.forward(ask, &[], below));
                let old = value.clone().unwrap_or_else(own)?;
                // The edit is of the text, which keeps its terminator.
                let end: &[u8] = if answer == Type::Text { &[0] } else { &[] };
                let text = old.bytes().strip_suffix(end).unwrap_or(old.bytes());
                let new = edit(text).filter(|new| new.len() <= LONGEST_ANSWER);
                Ok(Value::from_bytes(&[&new.ok_or(cl::CL_OUT_OF_HOST_MEMORY)?, end].concat()))
            };
            value = Some(match effect {
                Effect::Answer(word) => Ok(word.answer(answer.form()).unwrap_or_default()),
                _ if !matches!(answer, Type::Text | Type::Raw) => continue,
                Effect::Append(more) => edited(&|text| Some([text, more.as_bytes()].concat())),
                Effect::Replace(old, new) => edited(&|text| replace(text, old, new.as_bytes())),
                _ => continue,
            });
        }
        match value {
            Some(Ok(value)) => queries::respond(call, value),
            Some(Err(status)) => Reply::status(status),
            None => self.forward(call, effects, below),
        }
    }

    /// Does nothing and succeeds. A marker stands in for a command whose event is wanted.
    pub(super) fn skip(&self, call: &Call) -> Reply {
        let Some(at) = call.wanted_event() else { return Reply::default() };
        let (queue, list) = (call.subject(), call.wait_list());
        let (count, events) = (list.len() as u64, Value::Ids(list.into()));
        let waiting = call!(clEnqueueMarkerWithWaitList, queue, count, events, Value::Present);
        // Only the plain marker is in every version of OpenCL.
        let plain = call!(clEnqueueMarker, queue, Value::Present);
        let mut status = cl::CL_SUCCESS;
        for marker in [waiting, plain].iter().skip(usize::from(list.is_empty())) {
            let reply = self.driver.call(marker);
            if reply.succeeded(marker) {
                return Reply::default().with(at, Value::Id(reply.event(marker)));
            }
            status = reply.status;
        }
        Reply::status(status)
    }
}

/// `None` as soon as the result might be too long.
fn replace(text: &[u8], old: &Pattern, new: &[u8]) -> Option<Vec<u8>> {
    let groups = new.iter().filter(|&&byte| byte == b'$').count();
    let (mut out, mut copied, mut room) = (Vec::new(), 0, LONGEST_ANSWER);
    for found in old.anywhere.captures_iter(text) {
        let whole = found.get_match();
        room = room.checked_sub(groups.saturating_mul(whole.len()).saturating_add(new.len()))?;
        out.extend(&text[copied..whole.start()]);
        found.expand(new, &mut out);
        copied = whole.end();
    }
    out.extend(&text[copied..]);
    Some(out)
}
