//! Records as `cltape dump` prints them: with the names of kernels, and arguments as declared.

use std::collections::BTreeMap;
use std::sync::Arc;

use cltape_api::{Call, Class, Id, Kind, Role};
use cltape_format::text::{RecordLine, printable, show};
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
    let values = bytes.chunks(element.size()).take(lanes).map(|value| element.show(value));
    let values = values.collect::<Vec<_>>().join(", ");
    Some(if lanes > 1 { format!("({values})") } else { values })
}

/// `float4* pixels`
pub(crate) fn declaration(param: &Param) -> String {
    printable(format!("{} {}", param.type_name, param.name).trim_end())
}

/// A record with what the tracker knows of its kernel.
pub(crate) fn line(tracker: &Tracker, record: &Record) -> String {
    let mut text = RecordLine(record).to_string();
    let Record::Call(Recorded { call, .. }) = record else { return text };
    let kernel = call.find(|kind| kind == Kind::Handle(Class::Kernel)).id();
    let Some(name) = tracker.kernel_name(kernel).filter(|name| !name.is_empty()) else {
        return text;
    };
    let mut rewrite = |old: String, new: String| text = text.replacen(&old, &new, 1);
    if let Some(index) = call.argument_index()
        && let Some(param) = tracker.parameter(kernel, index)
    {
        for (own, value) in call.params().filter(|(own, _)| matches!(own.kind, Kind::Argument(_))) {
            let old = format!("{}={}", own.name, show(own.kind.form(), value));
            if let Some(new) = typed(param, value.bytes()) {
                rewrite(old, format!("{}={new}", own.name));
            }
        }
        rewrite(
            format!("arg_index={index},"),
            format!("arg_index={index} ({}),", declaration(param)),
        );
    }
    rewrite(format!("={kernel}"), format!("={kernel} {name:?}"));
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
