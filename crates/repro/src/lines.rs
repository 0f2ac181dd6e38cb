//! Records as `cltape dump` prints them: with the names of kernels, and arguments as declared.

use std::collections::BTreeMap;
use std::fmt::{self, Formatter, Write};
use std::sync::Arc;

use cltape_api::{Call, Class, Id, Kind, Role, Value};
use cltape_format::text::{RecordLine, printable, write_value};
use cltape_format::{Record, Recorded};
use cltape_source::{Param, ParamKind};
use cltape_state::{Settings, Tracker};

use crate::numbers::Element;
use crate::trace::programs;

/// Follows the programs and kernels of one process. It must be shown every record, in order.
pub struct Lines {
    tracker: Tracker,
    launches: BTreeMap<&'static str, u64>,
}

impl Default for Lines {
    fn default() -> Lines {
        let settings = Settings { analyses: Some(Arc::default()), ..Settings::default() };
        Lines { tracker: Tracker::new(settings), launches: BTreeMap::new() }
    }
}

/// A scalar or a vector as its declared type. `None` for any other type, or the wrong size.
pub(crate) fn typed(param: &Param, bytes: &[u8]) -> Option<String> {
    let element = Element::of_type(&param.type_name).filter(|_| param.kind == ParamKind::Value)?;
    let lanes: usize = param.type_name[element.name().len()..].parse().unwrap_or(1);
    if Some(bytes.len()) != lanes.checked_next_power_of_two()?.checked_mul(element.size()) {
        return None;
    }
    let mut values = bytes.chunks(element.size()).take(lanes).map(|value| element.show(value));
    if lanes > 1 { Some(format!("({})", Vec::from_iter(values).join(", "))) } else { values.next() }
}

/// `float4* pixels`
pub(crate) fn declaration(param: &Param) -> String {
    printable([&*param.type_name, &param.name].join(" ").trim_end())
}

/// A record with what the tracker knows of its kernel.
pub(crate) fn line(tracker: &Tracker, record: &Record) -> String {
    let Record::Call(Recorded { call, .. }) = record else { return RecordLine(record).to_string() };
    let kernel = call.find(|kind| kind == Kind::Handle(Class::Kernel)).id();
    let name = tracker.kernel_name(kernel).filter(|name| !name.is_empty());
    let declared = name.and(call.argument_index()).and_then(|at| tracker.parameter(kernel, at));
    let argument = |f: &mut Formatter<'_>, own: &cltape_api::Param, value: &Value| {
        if let Kind::Argument(_) = own.kind
            && let Some(text) = declared.and_then(|param| typed(param, value.bytes()))
        {
            return f.write_str(&text);
        }
        write_value(f, own.kind.form(), value)?;
        match (own.kind, name, declared) {
            (Kind::Handle(Class::Kernel), Some(name), _) => write!(f, " {name:?}"),
            // The index is the only such number of a call on one argument.
            (Kind::Uint, _, Some(param)) => write!(f, " ({})", declaration(param)),
            _ => Ok(()),
        }
    };
    let mut text = String::with_capacity(256);
    _ = write!(text, "{}", fmt::from_fn(|f| RecordLine(record).write(f, &argument)));
    text
}

impl Lines {
    pub fn follow(&mut self, record: &Record) {
        let Record::Call(recorded @ Recorded { call, reply: Some(reply), .. }) = record else {
            if *record == Record::Fork {
                self.launches.values_mut().for_each(|count| *count = 0);
            }
            return;
        };
        let role = call.row().role;
        if role.command().is_some() {
            let launched = self.tracker.commands_in(call).iter().filter_map(Call::launched);
            for name in launched.filter_map(|kernel| self.tracker.kernel_name(kernel)) {
                *self.launches.entry(name).or_default() += u64::from(reply.succeeded(call));
            }
        }
        let is_code = |id: Id| {
            matches!(id.class(), Some(Class::Program | Class::Kernel | Class::CommandBuffer))
        };
        if matches!(role, Role::Create | Role::Build | Role::Stage | Role::Retain | Role::Release)
            && (is_code(call.subject()) || is_code(reply.result.id()))
        {
            self.tracker.begin(call, Some(reply), programs::tracker_facts(recorded));
            let made =
                cltape_state::made(call, reply).filter_map(|id| self.tracker.kernel_name(id));
            made.for_each(|name| _ = self.launches.entry(name).or_default());
        }
    }

    /// The text of a record, which is then followed.
    pub fn line(&mut self, record: &Record) -> String {
        let text = line(&self.tracker, record);
        self.follow(record);
        text
    }

    /// The name of each kernel so far, and how often it was launched.
    pub fn kernels(&self) -> impl Iterator<Item = (&str, u64)> {
        self.launches.iter().map(|(&name, &count)| (name, count))
    }
}

#[cfg(test)]
mod tests {
    use cltape_format::Record;

    use super::{Lines, Param, ParamKind, typed};
    use crate::trace::tests::command_buffer_run;

    #[test]
    fn a_launch_in_a_command_buffer_counts_each_time_that_the_buffer_is_enqueued() {
        for times in [0, 1, 100] {
            let mut lines = Lines::default();
            command_buffer_run(times)
                .into_iter()
                .for_each(|it| lines.follow(&Record::Call(it.recorded)));
            assert_eq!(Vec::from_iter(lines.kernels()), [("k", times as u64)]);
        }
    }

    #[test]
    fn a_value_is_shown_as_its_type_only_if_its_size_fits() {
        let shown = |type_name: &str, bytes: &[u8]| {
            let (name, type_name) = (String::new(), type_name.into());
            typed(&Param { name, type_name, kind: ParamKind::Value, may_write: false }, bytes)
        };
        assert_eq!(shown("int", &[0x50, 1, 0, 0]).unwrap(), "336");
        assert_eq!(shown("char3", &[1, 0xff, 3, 9]).unwrap(), "(1, -1, 3)");
        assert_eq!([shown("long", &[0; 4]), shown("struct s", &[0; 4])], [None, None]);
    }
}
