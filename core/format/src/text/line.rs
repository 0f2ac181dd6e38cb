//! Calls and values on one line, for people. Long values are cut, and control characters escaped.

use std::fmt::{self, Display, Formatter};
use std::io::{self, Write};

use cltape_api::{Call, Form, Kind, Param, Reply, Returns, Value, cl, status_name};

use super::call::result_form;
use super::node::Node;
use crate::{Attachment, Notified, Record, Recorded};

const LONGEST_TEXT: usize = 72;
const LONGEST_LIST: usize = 12;

/// Text from a capture, made safe for a terminal. Line breaks and tabs are kept.
pub fn printable(text: &str) -> String {
    let mut safe = String::with_capacity(text.len());
    for character in text.chars() {
        if character.is_control() && !matches!(character, '\n' | '\t') {
            safe.extend(character.escape_default());
        } else {
            safe.push(character);
        }
    }
    safe
}

/// Prints a line on standard error in one write, since cltape shares the stream with the application.
/// The application may have closed it, so a failure is ignored.
pub fn print_error(message: &str) {
    _ = io::stderr().write_all(format!("{message}\n").as_bytes());
}

/// A command line that a shell would read back as the same words.
pub fn shell_words<S: AsRef<str>>(words: &[S]) -> String {
    let quoted = shlex::Quoter::new().allow_nul(true).join(words.iter().map(AsRef::as_ref));
    printable(&quoted.expect("only NUL is refused")).replace('\n', "\\n")
}

pub fn signal_name(signal: i32) -> String {
    signal_hook::low_level::signal_name(signal)
        .map_or_else(|| format!("signal {signal}"), String::from)
}

/// A value as `cltape dump` shows it.
pub fn show(form: Form, value: &Value) -> String {
    fmt::from_fn(|f| write_value(f, form, value)).to_string()
}

pub fn write_value(f: &mut Formatter<'_>, form: Form, value: &Value) -> fmt::Result {
    let quoted = matches!(form, Form::Text | Form::CString);
    Shown { node: &Node::of(form, value), quoted }.fmt(f)
}

/// Writes the value of one argument of a call.
type WriteArgument<'a> = &'a dyn Fn(&mut Formatter<'_>, &Param, &Value) -> fmt::Result;

const PLAIN: WriteArgument<'_> = &|f, param, value| write_value(f, param.kind.form(), value);

struct Shown<'a> {
    node: &'a Node,
    quoted: bool,
}

impl Display for Node {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        Shown { node: self, quoted: true }.fmt(f)
    }
}

impl Display for Shown<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let inner = |node| Shown { node, quoted: self.quoted }.to_string();
        match self.node {
            Node::None => f.write_str("NULL"),
            Node::True => f.write_str("&"),
            Node::Int(int) => write!(f, "{int}"),
            Node::Negative(int) => write!(f, "{int}"),
            Node::Text(text) if text.starts_with("CL_") && !self.quoted => f.write_str(text),
            Node::Text(text) => {
                let start = &text[..text.floor_char_boundary(LONGEST_TEXT)];
                if self.quoted { write!(f, "{start:?}") } else { f.write_str(start) }?;
                f.write_str(if start.len() < text.len() { "..." } else { "" })
            }
            Node::Bytes(bytes) => {
                let start = &bytes[..bytes.len().min(LONGEST_TEXT / 2)];
                let more = if start.len() < bytes.len() { "..." } else { "" };
                write!(f, "b\"{}\"{more}", start.escape_ascii())
            }
            Node::List(nodes) => {
                let mut shown: Vec<_> = nodes.iter().take(LONGEST_LIST).map(inner).collect();
                shown.extend(
                    (nodes.len() > LONGEST_LIST).then(|| format!("... {} in all", nodes.len())),
                );
                write!(f, "[{}]", shown.join(", "))
            }
            Node::Map(fields) => {
                let set = fields.iter().filter(|(_, node)| *node != Node::Int(0));
                let shown: Vec<_> = set
                    .map(|(name, node)| format!("{}={}", printable(name), inner(node)))
                    .collect();
                write!(f, "{{{}}}", shown.join(", "))
            }
        }
    }
}

/// A call with its arguments. Outputs, and lengths that their lists show, are left out.
pub struct CallLine<'a>(pub &'a Call);

impl Display for CallLine<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        write_call(f, self.0, PLAIN)
    }
}

fn write_call(f: &mut Formatter<'_>, call: &Call, argument: WriteArgument<'_>) -> fmt::Result {
    let listed = |value: &Value| value.ids().len() + value.ints().len() + value.blobs().len();
    write!(f, "{}(", call.row().symbol())?;
    let mut separator = "";
    for (position, (param, value)) in call.params().enumerate() {
        let implied = match param.kind {
            Kind::Count => {
                call.values.get(position + 1).is_some_and(|list| listed(list) as u64 == value.int())
            }
            Kind::WaitList(_) | Kind::SyncPoints(_) | Kind::Callback(..) | Kind::Opaque => {
                value.is_null()
            }
            Kind::Lengths(_) => true,
            kind => kind.is_output(),
        };
        if !implied {
            write!(f, "{}{}=", std::mem::replace(&mut separator, ", "), param.name)?;
            argument(f, param, value)?;
        }
    }
    f.write_str(")")
}

fn write_reply(f: &mut Formatter<'_>, call: &Call, reply: &Reply) -> fmt::Result {
    let returns_status = matches!(call.row().returns, Returns::Status | Returns::Nothing);
    let mut shown = Vec::new();
    shown.extend((!returns_status).then(|| show(result_form(call), &reply.result)));
    shown.extend(
        (returns_status || reply.status != cl::CL_SUCCESS).then(|| status_name(reply.status)),
    );
    for (at, value) in &reply.outputs {
        let (at, param) = (usize::from(*at), &call.row().params[usize::from(*at)]);
        if !call.values[at].is_null() {
            shown.push(format!("{}={}", param.name, show(call.output_form(at), value)));
        }
    }
    write!(f, " = {}", shown.join(", "))
}

impl Display for Attachment {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match self {
            Attachment::Sent(blob) => write!(f, "sent {blob}"),
            Attachment::Received(blob) => write!(f, "received {blob}"),
            Attachment::Failed(status) => write!(f, "failed later with {}", status_name(*status)),
            Attachment::SharedBefore { address, content } => {
                write!(f, "host wrote {content} at {address:#x}")
            }
            Attachment::SharedAfter { address, content } => {
                write!(f, "left {content} at {address:#x}")
            }
            Attachment::Include { name, .. } if name == cltape_source::Include::SEARCH => {
                f.write_str("and no other file")
            }
            Attachment::Include { name, content: Some(_), .. } => write!(f, "includes {name:?}"),
            Attachment::Include { name, .. } => write!(f, "includes {name:?} (not found)"),
            Attachment::Expected(Some(blob)) => write!(f, "expected {blob}"),
            Attachment::Expected(None) => f.write_str("expected to succeed"),
            Attachment::Printed { text, .. } => write!(f, "printed {text}"),
            Attachment::KernelName(name) => write!(f, "kernel {name:?}"),
        }
    }
}

/// A record, after its thread and time.
pub struct RecordLine<'a>(pub &'a Record);

impl Display for RecordLine<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        self.write(f, PLAIN)
    }
}

impl RecordLine<'_> {
    /// For a caller that knows more about the arguments of a call.
    pub fn write(&self, f: &mut Formatter<'_>, argument: WriteArgument<'_>) -> fmt::Result {
        match self.0 {
            Record::Call(Recorded { call, reply, attachments, .. }) => {
                write_call(f, call, argument)?;
                match reply {
                    Some(reply) => write_reply(f, call, reply)?,
                    None => f.write_str(" UNFINISHED")?,
                }
                attachments.iter().try_for_each(|attachment| write!(f, "; {attachment}"))
            }
            Record::Return { thread } => write!(f, "the call of thread {thread} returns"),
            Record::Callback { notified, .. } => match notified {
                Notified::Object(id) => write!(f, "callback for {id}"),
                Notified::Event { event, status } => {
                    let status = show(Kind::Status.form(), &Value::Int(*status as u64));
                    write!(f, "callback for {event}: {status}")
                }
                Notified::ContextError(message) => write!(f, "context callback: {message:?}"),
                Notified::SvmFree => f.write_str("callback to free SVM"),
            },
            Record::Gap { what } => write!(f, "not recorded: {}", printable(what)),
            Record::Fork => f.write_str("forked; the calls above are the parent's"),
            Record::Crash { signal, thread: Some(thread) } => {
                write!(f, "{} inside the call of thread {thread}", signal_name(*signal))
            }
            Record::Crash { signal, .. } => {
                write!(f, "{} on a thread of the driver", signal_name(*signal))
            }
            Record::OwnCrash { signal } => write!(f, "{} in the application", signal_name(*signal)),
            Record::Exit { status, thread: Some(thread) } => {
                write!(f, "exit({status}) inside the call of thread {thread}")
            }
            Record::Exit { status, .. } => write!(f, "exit({status})"),
        }
    }
}
