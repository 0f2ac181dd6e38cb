//! A capture without what its owner may not want to share.

use std::collections::BTreeSet;
use std::io::Write;

use cltape_api::{Bytes, Kind, Role, Value, cl};
use cltape_format::redacted::{self, Redacted};
use cltape_format::{Attachment, Capture, Error, Notified, Process, Record, Recorded, Run, Writer};
use cltape_source::Options;

/// Where people's names are apt to be.
const HOMES: [&[u8]; 3] = [b"/home/", b"/Users/", b"/root/"];

/// Writes the capture without paths, command lines and what `wanted` names. Gives the kinds of text
/// that still seem to hold a path, which replay needs as they are.
pub fn redact(
    capture: &Capture,
    wanted: Redacted,
    out: impl Write,
) -> Result<BTreeSet<&'static str>, Error> {
    let mut writer = Writer::new(out, &Run { command: Vec::new(), ..capture.run().clone() })?;
    let mut left = BTreeSet::new();
    for (number, process) in capture.processes().iter().enumerate() {
        let redacted = capture.redacted().or(wanted);
        writer.begin_process(&Process { command: Vec::new(), redacted, ..process.clone() })?;
        for record in capture.records(number) {
            let mut record = record?;
            match &mut record {
                Record::Call(recorded) => {
                    arguments(recorded, redacted);
                    answer(recorded, redacted);
                    left.extend(
                        texts(recorded).filter(|(_, text)| has_home(text)).map(|(kind, _)| kind),
                    );
                }
                Record::Callback { notified: Notified::ContextError(message), .. } => {
                    *message = String::from_utf8_lossy(&without_folders(message.as_bytes())).into();
                }
                _ => {}
            }
            for attachment in record.attachments() {
                let is_input =
                    matches!(attachment, Attachment::Sent(_) | Attachment::SharedBefore { .. });
                let is_kept = if is_input { !redacted.inputs } else { !redacted.outputs };
                if let Some(blob) = attachment.blob().filter(|&it| is_kept && !writer.has_blob(it))
                {
                    writer.add_blob(blob, &capture.read(blob)?)?;
                }
            }
            writer.add_record(record)?;
        }
    }
    writer.finish()?;
    Ok(left)
}

fn hashed(bytes: &[u8]) -> Bytes {
    (*redacted::text(bytes)).into()
}

fn without_include_dirs(options: &[u8]) -> Vec<u8> {
    let parsed = Options::parse(options);
    if parsed.include_dirs().is_empty() {
        options.to_vec()
    } else {
        parsed.without_include_dirs().into()
    }
}

fn arguments(recorded: &mut Recorded, redacted: Redacted) {
    let call = &mut recorded.call;
    for (position, param) in call.row().params.iter().enumerate() {
        let value = &mut call.values[position];
        match (param.kind, &*value) {
            (Kind::Options, Value::Bytes(options)) => {
                *value = Value::from_bytes(&without_include_dirs(options))
            }
            _ if !redacted.sources => {}
            (Kind::Sources(count, lengths), Value::Blobs(pieces)) if !pieces.is_empty() => {
                let text: Vec<_> =
                    pieces.iter().flatten().flat_map(|piece| piece.iter().copied()).collect();
                // A null string is what such a call is about, and stays.
                let mut pieces: Vec<_> =
                    pieces.iter().filter(|piece| piece.is_none()).cloned().collect();
                pieces.push(Some(hashed(&text)));
                call.values[usize::from(count)] = Value::Int(pieces.len() as u64);
                (call.values[position], call.values[usize::from(lengths)]) =
                    (Value::Blobs(pieces), Value::Null);
            }
            (Kind::Binaries(_, lengths), Value::Blobs(binaries)) => {
                *value = hashed_all(binaries);
                hashed_sizes(&mut call.values[usize::from(lengths)]);
            }
            (Kind::Data(_), Value::Bytes(code)) if call.entry.row().role == Role::Create => {
                *value = Value::Bytes(hashed(code))
            }
            _ => {}
        }
    }
    for attachment in recorded.attachments.iter_mut().filter(|_| redacted.sources) {
        if let Attachment::Include { content: Some(content), .. } = attachment {
            *content = hashed(content);
        }
    }
}

fn hashed_all(binaries: &[Option<Bytes>]) -> Value {
    Value::Blobs(binaries.iter().map(|binary| binary.as_deref().map(hashed)).collect())
}

fn hashed_sizes(sizes: &mut Value) {
    if let Value::Ints(sizes) = sizes {
        for size in sizes.iter_mut().filter(|size| **size != 0) {
            *size = hashed(b"").len() as u64;
        }
    }
}

/// Text keeps its size, which the application may have asked for in another call.
fn answer(Recorded { call, reply, .. }: &mut Recorded, redacted: Redacted) {
    let position = call.position(|kind| matches!(kind, Kind::OutInfo(..)));
    let mut outputs = reply.iter_mut().flat_map(|reply| &mut reply.outputs);
    let Some((_, answer)) = outputs.find(|(at, _)| Some(usize::from(*at)) == position) else {
        return;
    };
    let mut text = match call.query().unwrap_or(0) {
        cl::CL_PROGRAM_BUILD_OPTIONS => without_include_dirs(answer.text().as_bytes()),
        cl::CL_PROGRAM_BUILD_LOG if !redacted.sources => without_folders(answer.bytes()),
        _ if !redacted.sources => return,
        cl::CL_PROGRAM_BINARIES => return *answer = hashed_all(answer.blobs()),
        cl::CL_PROGRAM_BINARY_SIZES => return hashed_sizes(answer),
        cl::CL_PROGRAM_BUILD_LOG | cl::CL_PROGRAM_SOURCE | cl::CL_PROGRAM_IL => {
            b"(redacted)".to_vec()
        }
        _ => return,
    };
    let size = answer.bytes().len();
    text.truncate(size.saturating_sub(1));
    text.resize(size, 0);
    *answer = Value::from_bytes(&text);
}

/// A compiler's message with only the names of the files that it mentions.
pub(crate) fn without_folders(text: &[u8]) -> Vec<u8> {
    let name = |word: &'_ [u8]| match word.iter().rposition(|&byte| byte == b'/') {
        Some(last)
            if word[..last].iter().any(u8::is_ascii_alphanumeric)
                && word[..last].contains(&b'/') =>
        {
            word[last + 1..].to_vec()
        }
        _ => word.to_vec(),
    };
    text.split_inclusive(|byte| byte.is_ascii_whitespace() || b"'\"(<=".contains(byte))
        .flat_map(name)
        .collect()
}

fn has_home(text: &[u8]) -> bool {
    HOMES.iter().any(|home| text.windows(home.len()).any(|window| window == *home))
}

fn texts(recorded: &Recorded) -> impl Iterator<Item = (&'static str, &[u8])> {
    let answers = recorded.reply.iter().filter_map(|reply| reply.info(&recorded.call));
    let arguments = recorded.call.params().filter_map(|(param, value)| match param.kind {
        Kind::Options => Some(("build options", value)),
        Kind::Sources(..) | Kind::Texts(_) => Some(("sources", value)),
        Kind::Binaries(..) => Some(("binaries", value)),
        _ => None,
    });
    let values = arguments.chain(answers.map(|answer| ("the driver's answers", answer)));
    let pieces = values.flat_map(|(kind, value)| {
        let blobs = value.blobs().iter().flatten().map(|piece| &**piece);
        blobs.chain([value.bytes()]).map(move |it| (kind, it))
    });
    let includes = recorded.attachments.iter().flat_map(|attachment| match attachment {
        Attachment::Include { name, content, .. } => {
            [name.as_bytes(), content.as_deref().unwrap_or_default()]
        }
        _ => [&[][..]; 2],
    });
    pieces.chain(includes.map(|text| ("included files", text)))
}

#[cfg(test)]
mod tests {
    use super::without_folders;

    #[test]
    fn a_log_loses_its_folders_and_keeps_its_code() {
        let log = b"error: /home/ann/k.cl:3:1: in '../inc/a.h': x = a/b; // note";
        assert_eq!(without_folders(log), b"error: k.cl:3:1: in 'a.h': x = a/b; // note");
    }
}
