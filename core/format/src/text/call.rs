//! A recorded call in RON or JSON, with named arguments and symbolic values.

use std::collections::BTreeMap;
use std::fmt;

use cltape_api::{Call, Entry, Form, Group, Reply, Returns, Value};
use serde::de::{EnumAccess, Error, MapAccess, VariantAccess, Visitor};
use serde::ser::SerializeStructVariant;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::node::Node;
use crate::{Attachment, Recorded};

const STATUS: Form = Form::Symbol(Group::ErrorCode);

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct RecordedText {
    thread: u32,
    #[serde(default)]
    time: u64,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    duration: Option<u64>,
    call: CallText,
    // Required, so that leaving it out is not taken for a call that never returned.
    #[serde(deserialize_with = "Option::deserialize")]
    reply: Option<ReplyText>,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    overlapped: bool,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    with: Vec<Attachment>,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct ReplyText {
    status: Node,
    #[serde(default, skip_serializing_if = "is_none")]
    result: Node,
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    outputs: BTreeMap<String, Node>,
}

fn is_none(node: &Node) -> bool {
    *node == Node::None
}

pub(super) fn result_form(call: &Call) -> Form {
    match call.row().returns {
        Returns::Object(_) => Form::Handle,
        Returns::Function => Form::Text,
        _ => Form::Address,
    }
}

impl ReplyText {
    fn of(call: &Call, reply: &Reply) -> ReplyText {
        let output = |(at, value): &(u8, Value)| {
            let at = usize::from(*at);
            (call.row().params[at].name.to_owned(), Node::of(call.output_form(at), value))
        };
        ReplyText {
            status: Node::of(STATUS, &Value::Int(reply.status as u64)),
            result: Node::of(result_form(call), &reply.result),
            outputs: reply.outputs.iter().map(output).collect(),
        }
    }

    fn reply(&self, call: &Call) -> Result<Reply, String> {
        let status = match self.status.value(STATUS)? {
            Value::Int(status) => i32::try_from(status as i64).ok(),
            _ => None,
        };
        let mut reply = Reply::status(status.ok_or(format!("{} is not a status", self.status))?);
        reply.result = self.result.value(result_form(call))?;
        for (name, node) in &self.outputs {
            let at = call.row().params.iter().position(|p| p.name == name && p.kind.is_output());
            let at = at.ok_or_else(|| format!("{} has no output {name:?}", call.entry.name()))?;
            reply
                .set(at, node.value(call.output_form(at)).map_err(|why| format!("{name}: {why}"))?);
        }
        Ok(reply)
    }
}

impl Serialize for Recorded {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        if !serializer.is_human_readable() {
            return Recorded::serialize(self, serializer);
        }
        let Recorded { thread, time, duration, overlapped, .. } = *self;
        let reply = self.reply.as_ref().map(|reply| ReplyText::of(&self.call, reply));
        let (call, with) = (CallText(self.call.clone()), self.attachments.clone());
        RecordedText { thread, time, duration, call, reply, overlapped, with }.serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for Recorded {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Recorded, D::Error> {
        if !deserializer.is_human_readable() {
            return Recorded::deserialize(deserializer);
        }
        let RecordedText { thread, time, duration, call: CallText(call), reply, overlapped, with } =
            RecordedText::deserialize(deserializer)?;
        let reply = reply.map(|reply| reply.reply(&call)).transpose().map_err(D::Error::custom)?;
        Ok(Recorded { thread, time, duration, call, reply, overlapped, attachments: with })
    }
}

/// `clFlush(command_queue: "queue#1")`: an enum variant whose fields are the parameters.
struct CallText(Call);

impl Serialize for CallText {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let Call { entry, values } = &self.0;
        let mut fields = serializer.serialize_struct_variant(
            "Call",
            *entry as u32,
            entry.name(),
            values.len(),
        )?;
        for (param, value) in self.0.params() {
            fields.serialize_field(param.name, &Node::of(param.kind.form(), value))?;
        }
        fields.end()
    }
}

impl<'de> Deserialize<'de> for CallText {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<CallText, D::Error> {
        deserializer.deserialize_enum("Call", &[], CallVisitor(None)).map(CallText)
    }
}

/// Reads the entry point and then, knowing it, the arguments.
struct CallVisitor(Option<Entry>);

#[derive(Deserialize)]
#[serde(field_identifier)]
enum Name {
    Any(String),
}

impl<'de> Visitor<'de> for CallVisitor {
    type Value = Call;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an OpenCL call with named arguments")
    }

    fn visit_enum<A: EnumAccess<'de>>(self, access: A) -> Result<Call, A::Error> {
        let (Name::Any(name), arguments) = access.variant()?;
        let unknown =
            || A::Error::custom(format!("{name} is not an OpenCL function that cltape knows"));
        arguments.struct_variant(&[], CallVisitor(Some(Entry::named(&name).ok_or_else(unknown)?)))
    }

    fn visit_map<A: MapAccess<'de>>(self, mut arguments: A) -> Result<Call, A::Error> {
        let entry =
            self.0.ok_or_else(|| A::Error::custom("expected the name of an OpenCL function"))?;
        let params = entry.row().params;
        let fail = |problem: String| A::Error::custom(format!("{}: {problem}", entry.name()));
        let mut values = vec![None; params.len()];
        while let Some(Name::Any(name)) = arguments.next_key()? {
            let at = params.iter().position(|param| param.name == name);
            let at = at.ok_or_else(|| fail(format!("it has no parameter {name}")))?;
            let value = arguments.next_value::<Node>()?.value(params[at].kind.form());
            if values[at].replace(value.map_err(|why| fail(format!("{name}: {why}")))?).is_some() {
                return Err(fail(format!("{name} is given twice")));
            }
        }
        let given = values.into_iter().zip(params);
        let given = given
            .map(|(value, param)| value.ok_or_else(|| fail(format!("{} is missing", param.name))));
        Ok(Call { entry, values: given.collect::<Result<_, _>>()? })
    }
}
