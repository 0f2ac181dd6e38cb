//! A capture in a form that can be changed freely: unpacked, with no checksum and no data.

use cltape_format::redacted::Redacted;
use cltape_format::{
    Attachment, Blob, Capture, Exit, Process, Purpose, Record, Run, Stack, Writer,
};
use serde::{Deserialize, Serialize};

use super::super::text::HOSTILE;
use super::frames;

/// The rest of a description is more of the same, and so is the rest of a long run.
const MOST_DESCRIBED: usize = 16;
const MOST_RECORDS: usize = 200;
/// Longer data is named and not stored.
const LARGEST_DATA: u64 = 256 << 10;

#[derive(Default, Serialize, Deserialize)]
pub struct Sample {
    pub exit: Option<Exit>,
    /// The bits that [`process`] reads, and the records.
    pub processes: Vec<(u8, Vec<Record>)>,
    /// Bytes to change once it is written: a frame, a place in it, and the new value. An even
    /// frame stands for each block of records, and an odd one for half its number.
    pub patches: Vec<(u8, u16, u8)>,
}

fn process(bits: u8) -> Process {
    let [describes, forked, is_arm, emulated, inputs, outputs, sources] =
        std::array::from_fn(|bit| bits >> bit & 1 == 1);
    Process {
        purpose: if describes { Purpose::Description } else { Purpose::Application },
        command: vec![HOSTILE.into()],
        architecture: if is_arm { "arm" } else { HOSTILE }.into(),
        forked,
        stack: Stack { emulated: emulated.then(|| HOSTILE.into()), ..Stack::default() },
        redacted: Redacted { inputs, outputs, sources },
        ..Process::default()
    }
}

pub(super) fn data_of(attachment: &mut Attachment) -> Option<&mut Blob> {
    match attachment {
        Attachment::Sent(blob)
        | Attachment::Received(blob)
        | Attachment::Expected(Some(blob))
        | Attachment::Printed { text: blob, .. }
        | Attachment::SharedBefore { content: blob, .. }
        | Attachment::SharedAfter { content: blob, .. } => Some(blob),
        _ => None,
    }
}

impl Sample {
    pub fn of(capture: &Capture) -> Sample {
        let process = |(number, process): (usize, &Process)| {
            let describes = process.purpose == Purpose::Description;
            let most = if describes { MOST_DESCRIBED } else { MOST_RECORDS };
            let records = capture.records(number).take(most).map(Result::unwrap);
            (u8::from(describes) | u8::from(process.forked) << 1, records.collect())
        };
        let processes = capture.processes().iter().enumerate().map(process).collect();
        Sample { exit: capture.run().exit, processes, patches: Vec::new() }
    }

    /// `None` also where a call lacks a value, which only a patch can put into a file.
    pub fn decode(input: &[u8]) -> Option<Sample> {
        let sample: Sample = postcard::from_bytes(input).ok()?;
        let is_whole = sample.processes.iter().flat_map(|it| &it.1).all(|record| {
            let Record::Call(recorded) = record else { return true };
            let params = recorded.call.row().params;
            let is_output = |at: u8| params.get(at as usize).is_some_and(|it| it.kind.is_output());
            recorded.call.values.len() == params.len()
                && recorded.reply.iter().flat_map(|it| &it.outputs).all(|it| is_output(it.0))
        });
        is_whole.then_some(sample)
    }

    pub fn encode(&self) -> Vec<u8> {
        postcard::to_stdvec(self).unwrap()
    }

    /// Data is made up from its name, so what was equal stays equal.
    pub fn file(self) -> Vec<u8> {
        let run = Run { command: vec![HOSTILE.into()], exit: self.exit, ..Run::default() };
        let mut writer = Writer::new(Vec::new(), &run).unwrap();
        for (bits, records) in self.processes {
            writer.begin_process(&process(bits)).unwrap();
            for mut record in records {
                if let Record::Call(recorded) = &mut record {
                    let blobs = recorded.attachments.iter_mut().filter_map(data_of);
                    for blob in blobs.filter(|blob| blob.length <= LARGEST_DATA) {
                        let mut bytes =
                            blob.hash.to_le_bytes().repeat(blob.length as usize / 16 + 1);
                        bytes.truncate(blob.length as usize);
                        *blob = Blob::of(&bytes);
                        writer.add_blob(*blob, &bytes).unwrap();
                    }
                }
                writer.add_record(record).unwrap();
            }
        }
        let (file, mut numbers) = (writer.finish().unwrap(), 0..);
        if self.patches.is_empty() {
            return file;
        }
        frames::rewrite(&file, |tag, payload| {
            let (number, holds_records) = (numbers.next(), frames::holds_records(*tag));
            let is_it = |frame: u8| match frame % 2 {
                0 => holds_records,
                _ => Some(usize::from(frame / 2)) == number,
            };
            for &(_, at, byte) in self.patches.iter().filter(|it| is_it(it.0)) {
                let at = usize::from(at) % (payload.len() + 1);
                *payload.get_mut(at).unwrap_or(tag) = byte;
            }
        })
    }
}
