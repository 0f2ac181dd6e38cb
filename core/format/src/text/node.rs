//! A value as a tree of strings and numbers, which RON, JSON and the one-line form all write.

use std::fmt;

use cltape_api::{Bytes, Callback, Element, Form, Group, Id, PropertyList, Value};
use serde::de::{self, MapAccess, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::change;

#[derive(Clone, Debug, Default, PartialEq)]
pub(super) enum Node {
    #[default]
    None,
    True,
    Int(u64),
    Negative(i64),
    Text(String),
    Bytes(Vec<u8>),
    List(Vec<Node>),
    Map(Vec<(String, Node)>),
}

/// The fields of `cl_image_desc`.
pub const DESCRIPTOR: [&str; 10] = [
    "image_type",
    "image_width",
    "image_height",
    "image_depth",
    "image_array_size",
    "image_row_pitch",
    "image_slice_pitch",
    "num_mip_levels",
    "num_samples",
    "mem_object",
];

/// The forms to try for a value that does not fit the form of its parameter.
const TAGGED: [(&str, Form); 5] = [
    ("number", Form::Number),
    ("handle", Form::Handle),
    ("hex", Form::Hex),
    ("address", Form::Address),
    ("callback", Form::Callback),
];

/// The tag of a list of changes to launches.
const CHANGES: &str = "changes";

fn holds_bytes(form: Form) -> bool {
    matches!(form, Form::Text | Form::CString | Form::Hex)
}

/// The form of the element at `index` of a list, given the elements before it.
fn element(form: Form, before: &[u64]) -> Form {
    let index = before.len();
    match form {
        Form::Formats if index.is_multiple_of(2) => Form::Symbol(Group::ChannelOrder),
        Form::Formats => Form::Symbol(Group::ChannelType),
        Form::Descriptor if index == 0 => Form::Symbol(Group::MemType),
        Form::Descriptor if index == 9 => Form::Handle,
        Form::Properties(list @ (PropertyList::Narrow | PropertyList::Wide)) => {
            match list.element(before, index) {
                Element::Name => Form::Symbol(Group::PropertyName),
                Element::Handle(_) => Form::Handle,
                Element::Number | Element::Local => Form::Number,
            }
        }
        Form::Properties(_) => Form::Symbol(Group::PropertyName),
        other => other,
    }
}

impl Node {
    pub(super) fn of(form: Form, value: &Value) -> Node {
        let tagged =
            |tag: usize| Node::Map(vec![(TAGGED[tag].0.into(), Node::of(TAGGED[tag].1, value))]);
        let holds_ints = !holds_bytes(form) && form != Form::Handle;
        match value {
            Value::Null => Node::None,
            Value::Present => Node::True,
            Value::Int(int) if holds_ints && form != Form::Address => Node::int(form, *int),
            Value::Ints(ints) if holds_ints => {
                let nodes =
                    (0..ints.len()).map(|at| Node::int(element(form, &ints[..at]), ints[at]));
                if form == Form::Descriptor && ints.len() == DESCRIPTOR.len() {
                    Node::Map(DESCRIPTOR.into_iter().map(String::from).zip(nodes).collect())
                } else {
                    Node::List(nodes.collect())
                }
            }
            Value::Int(_) | Value::Ints(_) => tagged(0),
            Value::Pointers(pointers) => Node::of(form, &Value::Ints(pointers[..].into())),
            Value::Id(id) if matches!(form, Form::Handle | Form::Hex) => Node::Text(id.to_string()),
            Value::Ids(ids) if form == Form::Handle => {
                Node::List(ids.iter().map(|id| Node::Text(id.to_string())).collect())
            }
            Value::Id(_) | Value::Ids(_) => tagged(1),
            Value::Bytes(bytes) => Node::bytes(form, bytes),
            Value::Blobs(blobs) if holds_bytes(form) => Node::List(
                blobs
                    .iter()
                    .map(|blob| blob.as_ref().map_or(Node::None, |b| Node::bytes(form, b)))
                    .collect(),
            ),
            Value::Blobs(_) => tagged(2),
            Value::Address(address) if form == Form::Address => Node::int(form, address.address()),
            Value::Address(_) => tagged(3),
            Value::Callback(_) if form == Form::Callback => Node::Text("callback".into()),
            Value::Callback(_) => tagged(4),
            Value::Import(import) => Node::of(form, &Value::stored(import)),
            Value::Changes(changes) => {
                let changes = Node::List(changes.iter().map(change::to_node).collect());
                Node::Map(vec![(CHANGES.into(), changes)])
            }
        }
    }

    fn int(form: Form, int: u64) -> Node {
        let name = match form {
            Form::Symbol(group) => group.name(int).map(String::from),
            Form::Flags(group) => group
                .name(int)
                .map(String::from)
                .or_else(|| (int != 0).then(|| group.flag_names(int))),
            Form::Handle => Id::from_int(int).map(|id| id.to_string()),
            Form::Address => Some(format!("{int:#x}")),
            _ => None,
        };
        match name {
            Some(name) => Node::Text(name),
            None if form != Form::Number && (int as i64) < 0 => Node::Negative(int as i64),
            None => Node::Int(int),
        }
    }

    fn bytes(form: Form, bytes: &[u8]) -> Node {
        let text = match form {
            Form::Hex => return Node::Text(hex::encode(bytes)),
            Form::Text => Some(bytes),
            Form::CString => bytes.strip_suffix(&[0]),
            _ => None,
        };
        match text.map(str::from_utf8) {
            Some(Ok(text)) => Node::Text(text.to_owned()),
            _ => Node::Bytes(bytes.to_vec()),
        }
    }

    pub(super) fn value(&self, form: Form) -> Result<Value, String> {
        Ok(match self {
            Node::None => Value::Null,
            Node::True => Value::Present,
            Node::Bytes(bytes) => Value::from_bytes(bytes),
            Node::Text(text) if form == Form::Callback && text == "callback" => {
                Value::Callback(Callback::default())
            }
            Node::Text(text) if form == Form::Handle => Value::Id(text.parse()?),
            Node::Text(text) if form == Form::Hex && (text.contains('#') || text == "NULL") => {
                Value::Id(text.parse()?)
            }
            Node::Text(_) if holds_bytes(form) => Value::Bytes(self.to_bytes(form)?),
            Node::Text(_) if form == Form::Address => Value::Address(self.to_int(form)?.into()),
            Node::Int(_) | Node::Negative(_) | Node::Text(_)
                if !holds_bytes(form) && form != Form::Handle =>
            {
                Value::Int(self.to_int(form)?)
            }
            Node::List(nodes) if form == Form::Handle => {
                let id = |node: &Node| {
                    Id::from_int(node.to_int(form)?).ok_or(format!("{node} is not a handle"))
                };
                Value::Ids(nodes.iter().map(id).collect::<Result<_, _>>()?)
            }
            Node::List(nodes) if holds_bytes(form) => {
                let blob =
                    |node: &Node| (*node != Node::None).then(|| node.to_bytes(form)).transpose();
                Value::Blobs(nodes.iter().map(blob).collect::<Result<_, _>>()?)
            }
            Node::List(nodes) => ints(form, nodes.iter())?,
            Node::Map(fields) if form == Form::Descriptor && fields.len() > 1 => {
                let field =
                    |name| fields.iter().find(|field| field.0 == name).map(|field| &field.1);
                let nodes = DESCRIPTOR.map(|name| field(name).ok_or(format!("{name} is missing")));
                ints(form, nodes.into_iter().collect::<Result<Vec<_>, _>>()?.into_iter())?
            }
            Node::Map(fields)
                if let [(name, Node::List(nodes))] = &fields[..]
                    && name == CHANGES =>
            {
                Value::Changes(nodes.iter().map(change::from_node).collect::<Result<_, _>>()?)
            }
            Node::Map(fields) => {
                match TAGGED.iter().find(|tag| fields.len() == 1 && fields[0].0 == tag.0) {
                    Some((_, form)) => fields[0].1.value(*form)?,
                    None => return Err(format!("{self} is not a value")),
                }
            }
            _ if form == Form::Handle => {
                return Err(format!("{self} is not a handle such as \"mem#3\""));
            }
            _ => return Err(format!("{self} should be a string")),
        })
    }

    pub(super) fn to_int(&self, form: Form) -> Result<u64, String> {
        let symbol = |group: Group, name: &str| {
            let hex =
                name.strip_prefix("0x").and_then(|digits| u64::from_str_radix(digits, 16).ok());
            group
                .value(name)
                .or(hex)
                .ok_or_else(|| format!("{name:?} is not a constant that goes here"))
        };
        match (self, form) {
            (Node::Int(int), _) => Ok(*int),
            (Node::Negative(int), _) => Ok(*int as u64),
            (Node::Text(text), Form::Symbol(group)) => symbol(group, text),
            (Node::Text(text), Form::Flags(group)) => {
                text.split('|').try_fold(0, |flags, name| Ok(flags | symbol(group, name.trim())?))
            }
            (Node::Text(text), Form::Handle) => text.parse().map(Id::to_int),
            (Node::Text(text), Form::Address) if text.starts_with("0x") => {
                symbol(Group::Boolean, text)
            }
            _ => Err(format!("{self} should be a number")),
        }
    }

    fn to_bytes(&self, form: Form) -> Result<Bytes, String> {
        Ok(match (self, form) {
            (Node::Bytes(bytes), _) => bytes[..].into(),
            (Node::Text(text), Form::Hex) => from_hex(text)?[..].into(),
            (Node::Text(text), Form::CString) => [text.as_bytes(), &[0]].concat()[..].into(),
            (Node::Text(text), _) => text.as_bytes().into(),
            _ => return Err(format!("{self} should be a string")),
        })
    }
}

/// People break long runs of digits into groups and lines.
pub(super) fn from_hex(text: &str) -> Result<Vec<u8>, String> {
    hex::decode(text.split_whitespace().collect::<String>())
        .map_err(|error| format!("expected pairs of hexadecimal digits: {error}"))
}

fn ints<'a>(form: Form, nodes: impl Iterator<Item = &'a Node>) -> Result<Value, String> {
    let mut ints = cltape_api::Ints::new();
    for node in nodes {
        ints.push(node.to_int(element(form, &ints))?);
    }
    Ok(Value::Ints(ints))
}

impl Serialize for Node {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self {
            Node::None => serializer.serialize_none(),
            Node::True => serializer.serialize_bool(true),
            Node::Int(int) => serializer.serialize_u64(*int),
            Node::Negative(int) => serializer.serialize_i64(*int),
            Node::Text(text) => serializer.serialize_str(text),
            Node::Bytes(bytes) => serializer.serialize_bytes(bytes),
            Node::List(nodes) => serializer.collect_seq(nodes),
            Node::Map(fields) => {
                serializer.collect_map(fields.iter().map(|(name, node)| (name, node)))
            }
        }
    }
}

impl<'de> Deserialize<'de> for Node {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Node, D::Error> {
        deserializer.deserialize_any(NodeVisitor)
    }
}

struct NodeVisitor;

impl<'de> Visitor<'de> for NodeVisitor {
    type Value = Node;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a number, a list, None, true, or a string in quotes")
    }

    fn visit_none<E>(self) -> Result<Node, E> {
        Ok(Node::None)
    }

    fn visit_bool<E>(self, present: bool) -> Result<Node, E> {
        Ok(if present { Node::True } else { Node::None })
    }

    fn visit_u64<E>(self, int: u64) -> Result<Node, E> {
        Ok(Node::Int(int))
    }

    fn visit_i64<E>(self, int: i64) -> Result<Node, E> {
        Ok(u64::try_from(int).map_or(Node::Negative(int), Node::Int))
    }

    fn visit_str<E: de::Error>(self, text: &str) -> Result<Node, E> {
        Ok(Node::Text(text.to_owned()))
    }

    fn visit_bytes<E: de::Error>(self, bytes: &[u8]) -> Result<Node, E> {
        Ok(Node::Bytes(bytes.to_vec()))
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut list: A) -> Result<Node, A::Error> {
        std::iter::from_fn(|| list.next_element().transpose())
            .collect::<Result<_, _>>()
            .map(Node::List)
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Node, A::Error> {
        std::iter::from_fn(|| map.next_entry().transpose()).collect::<Result<_, _>>().map(Node::Map)
    }
}
