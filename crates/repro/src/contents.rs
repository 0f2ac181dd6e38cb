//! The sources and the data that a process handed to its driver, or got from it.

use std::sync::Arc;

use anyhow::{Context, Result};
use cltape_api::{Class, Entry, Id, Role};
use cltape_format::{Attachment, Blob, Record};
use rustc_hash::FxHashMap;

use crate::flow::{Facts, Flow, Origin};
use crate::numbers::Element;
use crate::pixels::Pixels;
use crate::recording::Recording;
use crate::trace::{Item, named};

pub(crate) struct Source {
    /// With the files that it includes put in.
    pub(crate) text: Vec<u8>,
    pub(crate) options: String,
}

/// The bytes of one transfer.
pub(crate) struct Payload {
    pub(crate) number: usize,
    pub(crate) entry: Entry,
    /// `sent`, `received` or `shared`.
    pub(crate) direction: &'static str,
    /// Null for SVM.
    pub(crate) object: Id,
    pub(crate) blob: Blob,
    pub(crate) pixels: Option<Pixels>,
    /// The launch that wrote it, or else the first that used its allocation.
    pub(crate) argument: Option<Arc<Origin>>,
    store: Option<u64>,
}

#[derive(Default)]
pub(crate) struct Contents {
    /// Each once, in the order of their first builds.
    pub(crate) sources: Vec<Source>,
    pub(crate) payloads: Vec<Payload>,
    /// The position in `sources` of each program that was built from one.
    pub(crate) programs: FxHashMap<Id, usize>,
    positions: FxHashMap<(Blob, String), usize>,
    first_uses: FxHashMap<u64, Arc<Origin>>,
}

impl Payload {
    /// The type of its values, as far as it is known.
    pub(crate) fn element(&self) -> Element {
        let declared = || Element::of_type(&self.argument.as_ref()?.param.as_ref()?.type_name);
        let channel = self.pixels.and_then(|pixels| Element::of_channel(pixels.format[1]));
        channel.or_else(declared).unwrap_or(Element::BYTE).fitting(self.blob.length)
    }
}

impl Contents {
    /// Reads one process. `visit` gets each record with its number. With a call it also gets its
    /// facts, and the model and the contents as they are after it.
    pub(crate) fn of(
        recording: &Recording,
        process: usize,
        mut visit: impl FnMut(usize, &Record, Option<(&Item, &Facts)>, &Flow, &Contents),
    ) -> Result<Contents> {
        let (mut contents, mut flow, mut number) = (Contents::default(), Flow::default(), 0);
        let mut records = recording.data.capture.records(process);
        while let Some(record) = records.advance().with_context(|| recording.data.name())? {
            number += 1;
            let Record::Call(recorded) = record else {
                visit(number, record, None, &flow, &contents);
                continue;
            };
            let item = Item::new(number, recorded.clone());
            let facts = flow.take(&item);
            contents.take_source(&item, &flow);
            contents.take_data(&item, &facts);
            visit(number, record, Some((&item, &facts)), &flow, &contents);
        }
        for payload in contents.payloads.iter_mut().filter(|payload| payload.argument.is_none()) {
            payload.argument =
                payload.store.and_then(|store| contents.first_uses.get(&store).cloned());
        }
        Ok(contents)
    }

    fn take_source(&mut self, build: &Item, flow: &Flow) {
        let id = build.call.subject();
        let program = flow.tracker().program(id).filter(|_| build.role() == Role::Build);
        let Some(source) = program.and_then(|program| program.source.as_ref()) else { return };
        let text = cltape_source::inline_includes(&source.text, &build.includes()).0;
        let options = build.options().text();
        let position =
            self.positions.entry((Blob::of(&text), options.clone())).or_insert_with(|| {
                self.sources.push(Source { text, options });
                self.sources.len() - 1
            });
        self.programs.insert(id, *position);
    }

    fn take_data(&mut self, item: &Item, facts: &Facts) {
        for touch in &facts.touches {
            if let Some(origin) = &touch.origin {
                self.first_uses.entry(touch.access.store.number).or_insert_with(|| origin.clone());
            }
        }
        for attachment in &item.attachments {
            let (direction, blob) = match *attachment {
                Attachment::Sent(blob) => ("sent", blob),
                Attachment::Received(blob) => ("received", blob),
                Attachment::SharedBefore { content, .. }
                | Attachment::SharedAfter { content, .. } => ("shared", content),
                _ => continue,
            };
            let mut objects = [item.result()].into_iter().chain(named(&item.call));
            let store =
                facts.allocates.as_ref().or(facts.touches.first().map(|it| &it.access.store));
            let fills = |it: &Pixels| {
                it.size.into_iter().try_fold(it.bytes, u64::checked_mul) == Some(blob.length)
            };
            self.payloads.push(Payload {
                number: item.number,
                entry: item.call.entry,
                direction,
                object: objects.find(|id| id.is(Class::Mem)).unwrap_or_default(),
                blob,
                pixels: facts.pixels(&item.call).filter(fills),
                argument: facts.origin.clone().filter(|_| direction == "received"),
                store: store.filter(|_| !facts.launches).map(|store| store.number),
            });
        }
    }
}
