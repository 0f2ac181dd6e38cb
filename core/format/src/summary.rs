//! What a capture holds, in figures.

use std::collections::{BTreeMap, BTreeSet};

use cltape_api::{Entry, Id, Role, Value, cl};
use rustc_hash::FxHashSet;

use crate::text::{CallLine, RecordLine};
use crate::{Attachment, Blob, Capture, Error, Purpose, Record, Recorded, Stack};

const TEXTS: [u32; 5] = [
    cl::CL_PLATFORM_NAME,
    cl::CL_PLATFORM_VERSION,
    cl::CL_DEVICE_NAME,
    cl::CL_DEVICE_VERSION,
    cl::CL_DRIVER_VERSION,
];

#[derive(Default)]
pub struct Summary {
    /// The names and versions of platforms and devices, by query.
    pub texts: BTreeMap<(Id, u32), String>,
    pub is_described: bool,
    /// Each application process, by its number in the capture.
    pub processes: BTreeMap<usize, Counts>,
    pub gaps: Vec<String>,
    /// What the applications ran on, each once.
    pub stacks: Vec<Stack>,
    /// A program was made from a binary that no earlier call had fetched from a built one.
    pub has_foreign_binaries: bool,
    fetched_binaries: FxHashSet<Blob>,
}

#[derive(Default)]
pub struct Counts {
    pub calls: u64,
    pub failed: u64,
    pub threads: usize,
    pub builds: u64,
    pub commands: u64,
    pub launches: u64,
    pub sent: u64,
    pub received: u64,
    /// The calls that never returned, and any crash.
    pub endings: Vec<String>,
}

impl Summary {
    pub fn of(capture: &Capture) -> Result<Summary, Error> {
        let mut summary = Summary::default();
        for (number, process) in capture.processes().iter().enumerate() {
            let (mut counts, mut threads) = (Counts::default(), FxHashSet::default());
            let mut records = capture.records(number);
            while let Some(record) = records.advance()? {
                match record {
                    Record::Call(recorded) => {
                        summary.note_text(recorded);
                        summary.note_binaries(recorded);
                        threads.insert(recorded.thread);
                        counts.add(recorded);
                    }
                    Record::Fork => (counts, threads) = Default::default(),
                    Record::Gap { what } if !summary.gaps.contains(what) => {
                        summary.gaps.push(what.clone())
                    }
                    crash @ Record::Crash { .. } => {
                        counts.endings.push(RecordLine(crash).to_string())
                    }
                    _ => {}
                }
            }
            match process.purpose {
                Purpose::Description => summary.is_described = true,
                Purpose::Application => {
                    summary.processes.insert(number, Counts { threads: threads.len(), ..counts });
                    if !summary.stacks.contains(&process.stack) {
                        summary.stacks.push(process.stack.clone());
                    }
                }
            }
        }
        Ok(summary)
    }

    pub fn launches(&self) -> u64 {
        self.processes.values().map(|counts| counts.launches).sum()
    }

    /// The devices, as a message names them. Empty where nobody asked for their names.
    pub fn devices(&self) -> String {
        let names = self.texts.iter().filter(|((_, query), _)| *query == cl::CL_DEVICE_NAME);
        let names =
            Vec::from_iter(BTreeSet::from_iter(names.map(|(_, name)| name.trim()))).join(" and ");
        match self.stacks.iter().find(|stack| stack.emulated.is_some() && !names.is_empty()) {
            Some(stack) => format!("{} emulated {names}", if stack.dry { "a dry" } else { "an" }),
            None => names,
        }
    }

    fn note_binaries(&mut self, Recorded { call, reply, .. }: &Recorded) {
        let hashes = |value: &Value| match value {
            Value::Blobs(binaries) => binaries.iter().flatten().map(|it| Blob::of(it)).collect(),
            _ => Vec::new(),
        };
        match (call.entry, reply) {
            (Entry::clGetProgramInfo, Some(reply)) => {
                self.fetched_binaries.extend(reply.info(call).into_iter().flat_map(hashes));
            }
            (Entry::clCreateProgramWithBinary, Some(reply)) if reply.succeeded(call) => {
                let mut loaded = call.values.iter().flat_map(hashes);
                self.has_foreign_binaries |= loaded.any(|it| !self.fetched_binaries.contains(&it));
            }
            _ => {}
        }
    }

    fn note_text(&mut self, Recorded { call, reply, .. }: &Recorded) {
        if let Some(name) =
            call.query().filter(|name| TEXTS.contains(name) && call.subject().is_fixed())
            && let Some(text) = reply.as_ref().and_then(|reply| reply.info(call))
        {
            self.texts.insert((call.subject(), name), text.text());
        }
    }
}

impl Counts {
    fn add(&mut self, Recorded { call, reply, attachments, .. }: &Recorded) {
        self.calls += 1;
        match (reply, call.row().role) {
            (None, _) => self.endings.push(format!("unfinished: {}", CallLine(call))),
            (Some(reply), _) if !reply.succeeded(call) => self.failed += 1,
            (_, Role::Build) => self.builds += 1,
            (_, Role::Command(_)) => {
                self.commands += 1;
                let launches = [
                    Entry::clEnqueueNDRangeKernel,
                    Entry::clEnqueueTask,
                    Entry::clEnqueueCommandBufferKHR,
                ];
                self.launches += u64::from(launches.contains(&call.entry));
            }
            _ => {}
        }
        for attachment in attachments {
            match attachment {
                Attachment::Sent(blob) => self.sent = self.sent.saturating_add(blob.length),
                Attachment::Received(blob) => {
                    self.received = self.received.saturating_add(blob.length)
                }
                _ => {}
            }
        }
    }
}
