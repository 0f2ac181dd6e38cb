//! Queries: as the application was answered, or else from the whole answer, from the object model
//! or from the description of the devices, in that order.

use cltape_api::{Call, Reply, cl, info};
use cltape_state::Facts;

use super::{Served, Serving, State};
use crate::index::{Answer, Pick, Table};
use crate::key::{Key, Keyer};
use crate::protocol::{Room, exact_key, size_key, whole_key};

/// An answer, and whether it is a whole one that still has to be fitted to the call.
type Known = (Pick<Answer>, bool);

fn search(
    table: &mut Table<Answer>,
    call: &Call,
    key: Key,
    own: Option<usize>,
    lineage: u64,
) -> Option<Known> {
    let room = Room::of(call);
    let mut pick = |key, is_whole| {
        Some((table.pick(key, own, lineage), is_whole))
            .filter(|known| !matches!(known.0, Pick::Missing))
    };
    pick(exact_key(key, call), false).or_else(|| pick(whole_key(key), true)).or_else(|| {
        room.filter(|room| !room.wants_value()).and_then(|_| pick(size_key(key), false))
    })
}

impl Serving<'_> {
    pub(super) fn query(&mut self, call: &Call) -> Served {
        let (facts, mut keyer) = (Facts::default(), Keyer::default());
        let key = self.state.model.key(call, &facts, &mut keyer);
        self.widen_unless(|index| index.calls.find(exact_key(key, call)).is_some());
        let State { model, index, own, .. } = &mut *self.state;
        let (lineage, room) = (model.query_lineage(call), Room::of(call));
        let structural = |serving: &Self| {
            room.zip(serving.state.model.structural(call)).map(|(room, value)| room.respond(&value))
        };

        let known = match search(&mut index.calls, call, key, *own, lineage) {
            Some(known) => known,
            None => {
                if let Some(reply) = keyer.invalid.map(Reply::status).or_else(|| structural(self)) {
                    return self.told(call, key, reply);
                }
                let State { model, index, own, .. } = &mut *self.state;
                let for_source = model.key(call, &facts, &mut Keyer::for_source());
                let of_source = search(&mut index.calls, call, for_source, *own, lineage);
                match of_source.or_else(|| search(&mut index.described, call, key, None, 0)) {
                    Some(known) => known,
                    // Only a loader asks for this, and the C boundary makes up for a missing one.
                    None if call.query() == Some(cl::CL_PLATFORM_ICD_SUFFIX_KHR) => {
                        return Ok(Reply::status(cl::CL_INVALID_VALUE));
                    }
                    None => (Pick::Missing, false),
                }
            }
        };
        let known = match known {
            (Pick::Missing | Pick::Doubt, _) if self.has_fallback() => {
                (Pick::Found(self.emulate_call(call)?), false)
            }
            known => known,
        };
        let answer = self.found(call, &facts, known.0)?;
        let reply = match (&*answer, room) {
            (Answer::Structural, _) => match structural(self) {
                Some(reply) => reply,
                None => return self.found(call, &facts, Pick::Missing).map(|_| Reply::default()),
            },
            (answer, Some(room)) if known.1 && answer.replied().reply.status == cl::CL_SUCCESS => {
                room.respond(&answer.replied().reply.result)
            }
            (answer, _) => answer.replied().reply.clone(),
        };
        let is_narrow = call.query().is_some_and(|name| info::type_of(name).is_narrow());
        let sizes = reply.info(call).filter(|_| is_narrow && usize::BITS < u64::BITS);
        if sizes.is_some_and(|sizes| {
            sizes.ints().iter().chain([&sizes.int()]).any(|&size| size > u32::MAX.into())
        }) {
            return Err(self.diverge_at(call, |explainer| {
                explainer.unsupported("a size of more than 32 bits")
            }));
        }
        if self.state.model.overflows(call, &reply) {
            let cause = "the capture has a binary that is larger than the size that it gave for it; record it again";
            (self.inner.settings.report)(cltape_format::session::Report::Failed(cause.into()));
            return Err(super::Stop::Diverged);
        }
        self.told(call, key, reply)
    }

    fn told(&mut self, call: &Call, key: Key, reply: Reply) -> Served {
        self.state.model.take(call, key, &reply, Facts::default());
        let status = reply
            .info(call)
            .filter(|_| call.query() == Some(cl::CL_EVENT_COMMAND_EXECUTION_STATUS));
        if status.is_some_and(|status| status.int() as i32 <= cl::CL_COMPLETE) {
            let complete = self.state.model.show_complete(call.subject());
            self.after_completion(&complete, Some(call))?;
        }
        Ok(reply)
    }
}
