//! A change to a launch in a command buffer, as text.

use cltape_api::{Change, Form, Setting, Value};

use super::node::Node;

const FIELDS: [&str; 6] = ["command", "dispatch", "setting", "index", "size", "value"];

fn form_of(setting: Setting) -> Form {
    match setting {
        Setting::Argument => Form::Hex,
        Setting::SvmArgument | Setting::ExecInfo => Form::Address,
        _ => Form::Number,
    }
}

pub(super) fn to_node(change: &Change) -> Node {
    let nodes = [
        Node::of(Form::Handle, &Value::handle(change.command)),
        Node::Int(change.dispatch.into()),
        Node::Text(Setting::NAMES[change.setting as usize].1.into()),
        Node::Int(change.index.into()),
        Node::Int(change.size),
        Node::of(form_of(change.setting), &change.value),
    ];
    Node::Map(FIELDS.into_iter().map(String::from).zip(nodes).collect())
}

pub(super) fn from_node(node: &Node) -> Result<Change, String> {
    let Node::Map(fields) = node else { return Err(format!("{node} is not a change")) };
    let [command, dispatch, setting, index, size, value] = FIELDS.map(|name| {
        let found = fields.iter().find(|field| field.0 == name);
        found.map(|field| &field.1).ok_or(format!("{name} is missing"))
    });
    let uint = |node: &Node| {
        u32::try_from(node.to_int(Form::Number)?).map_err(|_| format!("{node} has over 32 bits"))
    };
    let name = setting?;
    let found = Setting::NAMES.into_iter().find(|known| *name == Node::Text(known.1.into()));
    let setting = found.ok_or_else(|| format!("{name} is not a setting such as \"argument\""))?.0;
    let value = match value?.value(form_of(setting))? {
        Value::Changes(_) | Value::Callback(_) => return Err("a change cannot hold that".into()),
        value => value,
    };
    Ok(Change {
        command: command?.value(Form::Handle)?.id(),
        dispatch: uint(dispatch?)?,
        setting,
        index: uint(index?)?,
        size: size?.to_int(Form::Number)?,
        value,
    })
}
