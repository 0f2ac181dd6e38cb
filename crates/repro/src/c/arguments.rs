//! The arguments of a call in C, one kind at a time.

use anyhow::Result;
use cltape_api::{Class, Group, Id, Kind, Notify, PropertyList, Role, Value, cl, info};

use super::function::Function;
use super::names::{Variable, declaration, type_name};
use super::{LARGEST_INLINE, text};
use crate::numbers::Element;
use crate::script::{Step, is_handle};
use crate::trace::made;

/// The fields of `cl_image_desc` before its handle.
const DESCRIPTOR: &[&str] = cltape_format::text::DESCRIPTOR.split_at(9).0;

fn array(element: &str, values: impl IntoIterator<Item = String>) -> String {
    let values: Vec<_> = values.into_iter().collect();
    format!("({element}[]){{{}}}", if values.is_empty() { "0".into() } else { values.join(", ") })
}

fn size(value: u64) -> String {
    text::narrow("size_t", value)
}

/// The size of so many pointers.
fn words(count: u64) -> String {
    if count == 1 { "sizeof(size_t)".into() } else { format!("{count} * sizeof(size_t)") }
}

impl Function<'_, '_> {
    /// Declares what the call writes to. `result` is the variable for what it returns.
    pub(super) fn arguments(&mut self, step: &Step, result: Option<&str>) -> Result<Vec<String>> {
        let (mut arguments, mut pitches) = (Vec::new(), 0..);
        for (position, (param, value)) in step.call.params().enumerate() {
            arguments.push(match param.kind {
                kind if kind.is_scalar() => self.scalar(step, position),
                Kind::Errcode => format!("&{}", self.program.using("status")),
                _ if value.is_null() => "NULL".into(),
                Kind::OutSize if result.is_some() => {
                    let (name, index) = (result.unwrap_or_default(), pitches.next().unwrap_or(0));
                    if index == 0 {
                        self.line(format!("size_t {name}_pitch[2] = {{0}};"));
                    }
                    format!("&{name}_pitch[{index}]")
                }
                kind if kind.is_output() => self.output(step, kind, value),
                kind => self.input(step, kind, value)?,
            });
        }
        Ok(arguments)
    }

    fn scalar(&mut self, step: &Step, position: usize) -> String {
        let (call, int) = (&step.call, step.call.values[position].int());
        match call.row().params[position].kind {
            Kind::Int => (int as i32).to_string(),
            Kind::Bool | Kind::Blocking => text::symbol(Group::Boolean, int),
            Kind::Symbol(group) => text::symbol(group, int),
            Kind::Status => text::symbol(Group::ExecutionStatus, int),
            Kind::Query => text::symbol(Group::QueryName, int),
            Kind::Flags(group) => text::flags(group, int),
            Kind::Capacity => {
                self.program.answer_size = self.program.answer_size.max(int.min(256 << 20));
                let is_narrow = info::type_of(call.query().unwrap_or(0)).is_narrow();
                if is_narrow && (1..=1024).contains(&int) && int % 8 == 0 {
                    words(int / 8)
                } else {
                    size(int)
                }
            }
            Kind::Length => {
                let is_whole = int == size_of::<usize>() as u64;
                match call.params().nth(position + 1).map(|(param, value)| (param.kind, value)) {
                    Some((Kind::Argument(_), _))
                        if is_whole && is_handle(call, &self.plan.facts[step.item]) =>
                    {
                        "sizeof(cl_mem)".into()
                    }
                    Some((Kind::Words(_) | Kind::ExecInfo(..), Value::Ints(all))) => {
                        words(all.len() as u64)
                    }
                    _ => size(int),
                }
            }
            Kind::Size => size(int),
            Kind::Ulong => text::narrow("cl_ulong", int),
            _ => (int as u32).to_string(),
        }
    }

    /// A handle where the API wants one of `class`.
    fn handle(&mut self, class: Class, id: Id) -> String {
        match self.object(id) {
            name if id.is(class) || id.is_null() => name,
            name => format!("({}){name}", type_name(class)),
        }
    }

    fn handles(&mut self, class: Class, ids: &[Id]) -> String {
        match ids {
            &[id] if id.is(class) => format!("&{}", self.object(id)),
            _ => array(type_name(class), ids.iter().map(|&id| self.handle(class, id))),
        }
    }

    fn input(&mut self, step: &Step, kind: Kind, value: &Value) -> Result<String> {
        let ints = value.ints();
        let sizes = || ints.iter().copied().map(size);
        Ok(match (kind, value) {
            (Kind::Handle(class), _) => self.handle(class, value.id()),
            (Kind::Handles(class, _), _) => self.handles(class, value.ids()),
            (Kind::WaitList(_), _) => self.handles(Class::Event, value.ids()),
            (Kind::Argument(_), Value::Id(id)) => format!("&{}", self.object(*id)),
            (Kind::Argument(_), _)
                if is_handle(&step.call, &self.plan.facts[step.item])
                    && value.bytes().len() <= 8 =>
            {
                "&(cl_mem){NULL}".into()
            }
            (_, Value::Address(address)) => self.pointer(address.address()),
            (Kind::Addresses(_) | Kind::ExecInfo(..), Value::Ints(_)) => {
                let is_const =
                    step.call.position(|kind| matches!(kind, Kind::Lengths(_))).is_some();
                array(
                    if is_const { "const void *" } else { "void *" },
                    ints.iter().map(|&it| self.pointer(it)),
                )
            }
            (Kind::Region(_), _) => {
                format!("&(cl_buffer_region){{{}}}", sizes().collect::<Vec<_>>().join(", "))
            }
            (Kind::SyncPoints(_), _) => {
                let name = |&it: &u64| {
                    let name = self.names.get(Variable::SyncPoint(step.call.subject(), it));
                    name.map_or(it.to_string(), String::from)
                };
                array("cl_uint", ints.iter().map(name))
            }
            (Kind::Properties(list), _) => self.properties(list, ints),
            (Kind::Format, _) => {
                let groups = [Group::ChannelOrder, Group::ChannelType];
                let fields: Vec<_> =
                    groups.iter().zip(ints).map(|(&group, &it)| text::symbol(group, it)).collect();
                format!("&(cl_image_format){{{}}}", fields.join(", "))
            }
            (Kind::Descriptor, _) => self.descriptor(ints),
            (Kind::Text | Kind::Options, _) => text::string(value.bytes()),
            (Kind::Texts(_) | Kind::Sources(..) | Kind::Binaries(..), _) => {
                self.blobs(kind, value)?
            }
            (Kind::Callback(notify, _), _) => self.callback(notify, step.call.subject()).into(),
            (_, Value::Bytes(bytes)) if bytes.len() > LARGEST_INLINE => {
                self.program.bytes(self.program.data.add(bytes)?, None)?
            }
            (_, Value::Bytes(bytes)) => {
                let param = self.plan.facts[step.item].param.as_ref();
                text::values(bytes, param.and_then(|param| Element::of_type(&param.type_name)))
            }
            _ => array("size_t", sizes()),
        })
    }

    fn properties(&mut self, list: PropertyList, ints: &[u64]) -> String {
        let element = match list {
            PropertyList::Narrow => "cl_context_properties",
            PropertyList::Partition => "cl_device_partition_property",
            PropertyList::Wide | PropertyList::PartitionExt => "cl_ulong",
        };
        let item = |(at, &int): (usize, &u64)| match at {
            _ if list.handle_at(ints, at).is_some() => {
                format!("({element}){}", self.object(Id::from_int(int).unwrap_or_default()))
            }
            _ if at % 2 == 0 && Group::PropertyName.name(int).is_some() => {
                text::symbol(Group::PropertyName, int)
            }
            1.. if ints[at - 1] == u64::from(cl::CL_QUEUE_PROPERTIES) => {
                text::flags(Group::QueueFlags, int)
            }
            _ => text::narrow(element, int),
        };
        array(element, ints.iter().enumerate().map(item))
    }

    fn descriptor(&mut self, ints: &[u64]) -> String {
        let field = |(&name, &int): (&&str, &u64)| match name {
            "image_type" => Some(format!(".{name} = {}", text::symbol(Group::MemType, int))),
            _ => (int != 0).then(|| format!(".{name} = {}", size(int))),
        };
        let mut fields: Vec<_> = DESCRIPTOR.iter().zip(ints).filter_map(field).collect();
        let parent =
            ints.get(DESCRIPTOR.len()).and_then(|&it| Id::from_int(it)).filter(|it| !it.is_null());
        fields
            .extend(parent.map(|parent| format!(".buffer = {}", self.handle(Class::Mem, parent))));
        format!("&(cl_image_desc){{{}}}", fields.join(", "))
    }

    fn blobs(&mut self, kind: Kind, value: &Value) -> Result<String> {
        let program = &mut *self.program;
        let item = |blob: &Option<cltape_api::Bytes>| match (kind, blob) {
            (_, None) => Ok("NULL".into()),
            (Kind::Sources(..), Some(source)) => Ok(program.source_name(source)),
            (Kind::Binaries(..), Some(binary)) => program.bytes(program.data.add(binary)?, None),
            (_, Some(name)) => Ok(text::string(name)),
        };
        let items = value.blobs().iter().map(item).collect::<Result<Vec<_>>>()?;
        let is_text = !matches!(kind, Kind::Binaries(..));
        Ok(array(if is_text { "const char *" } else { "const unsigned char *" }, items))
    }

    /// The script has left out the callbacks of builds.
    fn callback(&mut self, notify: Notify, subject: Id) -> &'static str {
        self.program.using(match (notify, subject.class()) {
            (Notify::ContextError, _) => "on_context_error",
            (Notify::Event, _) => "on_event",
            (Notify::SvmFree, _) => "on_svm_free",
            (_, Some(Class::Context)) => "on_context",
            (_, Some(Class::Program)) => "on_program",
            _ => "on_mem",
        })
    }

    fn output(&mut self, step: &Step, kind: Kind, value: &Value) -> String {
        let (call, role) = (&step.call, step.call.row().role);
        let recorded = step.reply.as_ref().and_then(|reply| reply.output(call, |it| it == kind));
        match (kind, recorded) {
            (Kind::OutEvent, Some(&Value::Id(event))) => {
                let name = self.names.add(Variable::Object(event), "event");
                self.line(format!("cl_event {name};"));
                format!("&{name}")
            }
            (Kind::OutUint, Some(point)) if role == Role::Stage => {
                let name =
                    self.names.add(Variable::SyncPoint(call.subject(), point.int()), "point");
                self.line(format!("cl_uint {name};"));
                format!("&{name}")
            }
            (Kind::OutHandles(class, entries), Some(_)) if role == Role::Create => {
                let name = self.names.fresh(&format!("{}s", class.name()));
                let room = call.values[usize::from(entries)].int().clamp(1, 4096);
                self.line(format!("{}[{room}];", declaration(type_name(class), &name)));
                for (at, id) in step.reply.iter().flat_map(|reply| made(call, reply)).enumerate() {
                    self.names.alias(Variable::Object(id), format!("{name}[{at}]"));
                }
                name
            }
            (Kind::OutInfo(..), _) if !value.ints().is_empty() => {
                array("unsigned char *", value.ints().iter().map(|&it| self.pointer(it)))
            }
            (Kind::OutInfo(..), _) => self.program.using("answer").into(),
            (Kind::OutEvent, _) => "&(cl_event){0}".into(),
            (Kind::OutInfoSize | Kind::OutSize, _) => "&(size_t){0}".into(),
            (Kind::OutCount | Kind::OutUint, _) => "&(cl_uint){0}".into(),
            (Kind::OutUlong, _) => "&(cl_ulong){0}".into(),
            _ => format!("(void *){}", self.program.using("answer")),
        }
    }
}
