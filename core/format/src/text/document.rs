//! A whole capture in RON or JSON. It is written a record at a time, each on one line.

use std::collections::{BTreeMap, BTreeSet};
use std::io::{self, Write};

use ron::extensions::Extensions;
use serde::de::Error as _;
use serde::{Deserialize, Deserializer, Serialize};

use super::node::from_hex;
use crate::{Blob, Capture, Error, Process, Record, Run, VERSION, Writer};

/// Comes before the length and hash of a payload that a redacted capture does not store.
const WITHHELD: &str = "withheld ";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Syntax {
    Ron,
    Json,
}

fn options() -> ron::Options {
    let extensions = Extensions::IMPLICIT_SOME | Extensions::UNWRAP_VARIANT_NEWTYPES;
    ron::Options::default().with_default_extension(extensions)
}

/// JSON that is safe for a terminal. serde_json leaves DEL and the C1 controls as they are.
pub fn json(value: &impl Serialize) -> io::Result<String> {
    let text = serde_json::to_string(value)?;
    if text.is_ascii() && !text.contains('\x7f') {
        return Ok(text);
    }
    let mut safe = String::with_capacity(text.len());
    for character in text.chars() {
        if character.is_control() {
            safe += &format!("\\u{:04x}", u32::from(character));
        } else {
            safe.push(character);
        }
    }
    Ok(safe)
}

impl Syntax {
    fn value(self, value: &impl Serialize) -> io::Result<String> {
        let one_line = || {
            let config = ron::ser::PrettyConfig::new();
            config.compact_arrays(true).compact_structs(true).compact_maps(true)
        };
        match self {
            Syntax::Ron => options().to_string_pretty(value, one_line()).map_err(io::Error::other),
            Syntax::Json => json(value),
        }
    }

    fn field(self, name: &str) -> String {
        if self == Syntax::Json { format!("\"{name}\":") } else { format!("{name}:") }
    }

    /// RON may end every item with a comma, which makes any line safe to delete. JSON may not.
    fn comma(self, is_last: bool) -> &'static str {
        if is_last && self == Syntax::Json { "" } else { "," }
    }
}

pub fn write_document(capture: &Capture, syntax: Syntax, out: &mut dyn Write) -> Result<(), Error> {
    let (open, close) = if syntax == Syntax::Ron { ("(", ")") } else { ("{", "}") };
    if syntax == Syntax::Ron {
        writeln!(out, "#![enable(implicit_some, unwrap_variant_newtypes)]")?;
    }
    writeln!(out, "{open}\n  {} {VERSION},", syntax.field("version"))?;
    writeln!(out, "  {} {},", syntax.field("run"), syntax.value(capture.run())?)?;
    writeln!(out, "  {} [", syntax.field("processes"))?;
    let mut blobs = BTreeSet::new();
    for (index, process) in capture.processes().iter().enumerate() {
        writeln!(out, "    {open}\n      {} {},", syntax.field("process"), syntax.value(process)?)?;
        writeln!(out, "      {} [", syntax.field("records"))?;
        let mut records = capture.records(index).peekable();
        while let Some(record) = records.next().transpose()? {
            blobs.extend(record.attachments().iter().filter_map(|attachment| attachment.blob()));
            writeln!(
                out,
                "        {}{}",
                syntax.value(&record)?,
                syntax.comma(records.peek().is_none())
            )?;
        }
        writeln!(
            out,
            "      ]\n    {close}{}",
            syntax.comma(index + 1 == capture.processes().len())
        )?;
    }
    writeln!(out, "  ],\n  {} {{", syntax.field("data"))?;
    for (index, &blob) in blobs.iter().enumerate() {
        write!(out, "    {}: \"", syntax.value(&blob)?)?;
        if capture.withholds(blob) {
            write!(out, "{WITHHELD}{} {:032x}", blob.length, blob.hash)?;
        } else {
            capture.stream(blob, &mut |bytes| out.write_all(hex::encode(bytes).as_bytes()))?;
        }
        writeln!(out, "\"{}", syntax.comma(index + 1 == blobs.len()))?;
    }
    Ok(writeln!(out, "  }}\n{close}")?)
}

/// A capture that was read from RON.
#[derive(Deserialize)]
#[serde(rename = "Capture", deny_unknown_fields)]
pub struct Document {
    #[serde(rename = "version", deserialize_with = "known_version")]
    _version: (),
    #[serde(default)]
    run: Run,
    processes: Vec<ProcessText>,
    #[serde(default)]
    data: BTreeMap<Blob, Hex>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct ProcessText {
    #[serde(default)]
    process: Process,
    records: Vec<Record>,
}

#[derive(Deserialize)]
#[serde(try_from = "String")]
struct Hex(Blob, Option<Vec<u8>>);

impl TryFrom<String> for Hex {
    type Error = String;

    fn try_from(digits: String) -> Result<Hex, String> {
        let Some(name) = digits.strip_prefix(WITHHELD) else {
            return from_hex(&digits).map(|bytes| Hex(Blob::of(&bytes), Some(bytes)));
        };
        let blob = name.split_once(' ').and_then(|(length, hash)| {
            Some(Blob { length: length.parse().ok()?, hash: u128::from_str_radix(hash, 16).ok()? })
        });
        blob.map(|blob| Hex(blob, None))
            .ok_or_else(|| "withheld data has a length and a hash".into())
    }
}

fn known_version<'de, D: Deserializer<'de>>(deserializer: D) -> Result<(), D::Error> {
    match u32::deserialize(deserializer)? {
        0 => Err(D::Error::custom("there is no format version 0")),
        1..=VERSION => Ok(()),
        newer => Err(D::Error::custom(Error::Newer(newer))),
    }
}

impl Document {
    pub fn parse(text: &str) -> Result<Document, Error> {
        options().from_str(text).map_err(|error| {
            let at = error.span.end;
            let line = text.split_inclusive('\n').nth(at.line.saturating_sub(1));
            let hint =
                super::ron_hint(line.and_then(|line| line.chars().nth(at.col.saturating_sub(1))));
            let cause = super::ron_cause(&error.code);
            Error::Text(format!("line {}, column {}: {cause}{hint}", at.line, at.col))
        })
    }

    pub fn pack<W: Write>(self, out: W) -> Result<W, Error> {
        let mut writer = Writer::new(out, &self.run)?;
        for (index, ProcessText { process, records }) in self.processes.into_iter().enumerate() {
            writer.begin_process(&process)?;
            for (position, mut record) in records.into_iter().enumerate() {
                if let Record::Call(recorded) = &mut record {
                    for attachment in &mut recorded.attachments {
                        let Some(label) = attachment.blob() else { continue };
                        let Hex(blob, bytes) = self.data.get(&label).ok_or_else(|| {
                            Error::Text(format!(
                                "record {} of process {}, a {}, names data that is not under `data`",
                                position + 1,
                                index + 1,
                                recorded.call.entry.name(),
                            ))
                        })?;
                        bytes.iter().try_for_each(|bytes| writer.add_blob(*blob, bytes))?;
                        attachment.rename_blob(*blob);
                    }
                }
                writer.add_record(record)?;
            }
        }
        Ok(writer.finish()?)
    }
}
