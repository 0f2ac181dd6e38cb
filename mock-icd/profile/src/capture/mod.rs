//! The machine in a capture, as a profile.

mod description;
mod programs;

use std::collections::BTreeMap;

use cltape_api::{Call, Reply};
use cltape_format::text::shell_words;
use cltape_format::{Capture, Error, Purpose, Record};

use crate::rules::{self, Failure};
use crate::{FATAL_SIGNALS, Origin, Profile};
use description::Description;
use programs::Programs;

/// How a recorded call ended.
#[derive(Clone, Copy)]
pub enum Ending<'a> {
    Returned(&'a Reply),
    Crashed(i32),
}

impl Profile {
    /// What the platforms and devices answered to calls that cltape made to describe them.
    pub fn of_description<'a>(
        calls: impl Iterator<Item = (&'a Call, Ending<'a>)>,
        origin: Origin,
    ) -> Result<Profile, String> {
        let (mut description, mut profile) = (Description::default(), Profile::default());
        calls.for_each(|(call, ending)| description.note(call, ending, true));
        description.fill(&mut profile, origin)?;
        Ok(profile)
    }

    /// Its devices, and a fault rule for each query, build and kernel that failed on them.
    pub fn of_capture(capture: &Capture) -> Result<Profile, Error> {
        let (mut description, mut programs) = (Description::default(), Programs::default());
        for (number, process) in capture.processes().iter().enumerate() {
            let is_ours = process.purpose == Purpose::Description;
            let mut note = |call: &_, ending: Ending<'_>| {
                description.note(call, ending, is_ours);
                programs.note(number, call, ending);
            };
            let mut unfinished = BTreeMap::new();
            for record in capture.records(number) {
                match record? {
                    Record::Call(recorded) => match &recorded.reply {
                        Some(reply) => note(&recorded.call, Ending::Returned(reply)),
                        None => _ = unfinished.insert(recorded.thread, recorded.call),
                    },
                    Record::Crash { signal, thread: Some(thread) } => {
                        let call =
                            unfinished.get(&thread).filter(|_| FATAL_SIGNALS.contains(&signal));
                        call.inspect(|call| note(call, Ending::Crashed(signal)));
                    }
                    _ => {}
                }
            }
        }
        let command = shell_words(&capture.run().command);
        let mut profile =
            Profile { sources: vec![format!("A capture of `{command}`")], ..Profile::default() };
        let is_emulated =
            capture.processes().iter().any(|process| process.stack.emulated.is_some());
        let origin = if is_emulated { Origin::Assumed } else { Origin::Recorded };
        let ids = description.fill(&mut profile, origin).map_err(Error::Text)?;
        programs.add_rules(&mut profile, &ids).map_err(Error::Text)?;
        profile.summary = profile.device_names();
        Ok(profile)
    }
}

/// How often calls that meet the same conditions failed.
#[derive(Default)]
struct Tally {
    calls: u32,
    failed: u32,
    first: Option<Failure>,
}

impl Tally {
    fn add(&mut self, failure: Option<Failure>) {
        self.calls += 1;
        self.failed += u32::from(failure.is_some());
        self.first = self.first.take().or(failure);
    }

    /// What failed only some of the time fails by chance, as often.
    fn add_rule(&self, profile: &mut Profile, name: &str, when: &str) -> Result<(), String> {
        let Some(failure) = &self.first else { return Ok(()) };
        let chance = f64::from(self.failed) / f64::from(self.calls);
        let chance = if chance < 1.0 { format!(", chance: {chance:.6}") } else { String::new() };
        rules::add(profile, name, &format!("{when}{chance}"), failure)
    }
}

impl Ending<'_> {
    fn failure(self, call: &Call) -> Option<Failure> {
        match self {
            Ending::Crashed(signal) => Some(Failure::Crash(signal)),
            Ending::Returned(reply) if reply.succeeded(call) => None,
            Ending::Returned(Reply { status: 0, .. }) => Some(Failure::Null),
            Ending::Returned(reply) => Some(Failure::Status(reply.status)),
        }
    }
}
