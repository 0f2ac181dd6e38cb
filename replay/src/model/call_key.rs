//! The key of a call: its entry point and arguments, with identities for handles. It decides the
//! reply. What memory holds is not part of it.

use cltape_api::{
    Args, Call, Class, Element, Entry, Form, Group, Id, Kind, Param, Role, Value, cl,
};
use cltape_format::text::show;
use cltape_state::{Argument, Facts, Image, Memory, Mode, SetArgument, State};

use super::program::joined;
use super::{Model, identity};
use crate::key::{Detail, Key, Keyer};

impl Model {
    /// The key of a query leaves out how much room the application has for the answer. That of
    /// `clSetKernelArg` leaves out the value.
    pub(crate) fn key(&self, call: &Call, facts: &Facts, keyer: &mut Keyer) -> Key {
        if !keyer.is_explaining() {
            let key = match SetArgument::of(call) {
                Some(given) => self.argument_key(given),
                None => self.launch_key(call, keyer),
            };
            if let Some(key) = key {
                return key;
            }
        }
        let row = call.row();
        keyer.add(call.entry);
        keyer.unsupported = call.outside();
        let context = self.tracker.context_of(call.subject());
        for (position, (param, value)) in call.params().enumerate() {
            self.key_param(call, position, param, value, context, keyer);
        }
        if row.extension.is_some() {
            self.key_changes(call, keyer);
            if self.tracker.waits_for_later_signal(call) {
                keyer.unsupported =
                    Some("a wait for a semaphore that was enqueued before its signal");
            }
        }
        match row.role {
            Role::Build => self.key_build(call, &facts.includes, keyer),
            Role::Ask => self.key_query(call, keyer),
            Role::Command(_) | Role::Stage => self.key_command(call, keyer),
            _ if call.entry == Entry::clSetUserEventStatus => {
                let event = self.tracker.event(call.subject());
                let is_set = event.is_some_and(|event| event.is_user() && event.status.is_some());
                keyer.text("whether the event was set before", is_set, || is_set.to_string());
            }
            _ => {}
        }
        keyer.key()
    }

    /// The key of a launch with sound handles and lists. It tells the same calls apart as the key of
    /// each parameter in turn would, in half the time.
    fn launch_key(&self, call: &Call, keyer: &mut Keyer) -> Option<Key> {
        let (Entry::clEnqueueNDRangeKernel, [queue, id, dimensions, sizes @ .., count, list, _]) =
            (call.entry, &call.values[..])
        else {
            return None;
        };
        let live = |id: Id, class| self.tracker.get(id).filter(|_| id.is(class));
        let (queue, kernel) = (live(queue.id(), Class::Queue)?, live(id.id(), Class::Kernel)?);
        let State::Kernel(arguments) = &kernel.state else { return None };
        let is_sound_event = |id: &Id| {
            self.tracker.event(*id).is_some_and(|event| !event.follows_failure)
                && self.tracker.context_of(*id) == queue.context
        };
        let is_sound = kernel.context == queue.context
            && sizes.iter().all(|sizes| sizes.is_null() || (1..=3).contains(&sizes.ints().len()))
            && match list {
                Value::Null => count.int() == 0,
                Value::Ids(events) => count.int() != 0 && events.iter().all(is_sound_event),
                _ => false,
            };
        if !is_sound {
            return None;
        }
        // One word holds the length of each list, or 4 for a null pointer.
        let length = |sizes: &Value| if sizes.is_null() { 4 } else { sizes.ints().len() };
        let lengths = sizes.iter().fold(0, |lengths, sizes| lengths << 3 | length(sizes));
        keyer.add((identity(queue), identity(kernel), dimensions.int(), lengths));
        for sizes in sizes {
            for &size in sizes.ints() {
                keyer.add(size);
            }
        }
        self.key_arguments(arguments, keyer);
        Some(keyer.key())
    }

    fn key_command(&self, call: &Call, keyer: &mut Keyer) {
        // pocl takes the arguments of a command buffer's kernels when the buffer is enqueued.
        let kernels = self.tracker.commands_in(call).iter().filter_map(Call::launched);
        kernels
            .filter_map(|id| self.tracker.kernel(id))
            .for_each(|it| self.key_arguments(it, keyer));
        match call.args() {
            Args::clEnqueueCommandBufferKHR { command_buffer, .. } => {
                keyer.unsupported =
                    keyer.unsupported.or(self.unsupported.get(&command_buffer).copied());
            }
            _ if call.launched().is_some() => {}
            _ => self.key_memory_use(call, keyer),
        }
    }

    /// The key of a `clSetKernelArg` with its value.
    pub(crate) fn valued_key(&self, call: &Call, key: Key) -> Key {
        let value = call.find(|kind| matches!(kind, Kind::Argument(_)));
        Key::of((key, value.bytes(), self.identity(value.id())))
    }

    fn key_param(
        &self,
        call: &Call,
        position: usize,
        param: &Param,
        value: &Value,
        context: Id,
        keyer: &mut Keyer,
    ) {
        let (name, role) = (param.name, call.row().role);
        let shown = || show(param.kind.form(), value);
        let mut presence = || {
            keyer.text(name, value.is_null(), || {
                if value.is_null() { "NULL" } else { "not NULL" }.into()
            })
        };
        match (param.kind, value) {
            (Kind::Count, _) => {
                // Only whether it fits its list. Wait lists and the pieces of a source may vary.
                let list = call.values[position + 1..].first().unwrap_or(&Value::Null);
                let fits = (value.int() == 0) == list.is_null();
                keyer.text(name, fits, || {
                    format!(
                        "{} for {}",
                        value.int(),
                        if list.is_null() { "no list" } else { "a list" }
                    )
                });
            }
            (Kind::Length, _) if self.measures_words(call, position) => {
                let length = self.widened(value.int());
                keyer.text(name, length, || format!("{length}, with 8 bytes to a pointer"));
            }
            (Kind::Entries | Kind::Capacity, _) if role == Role::Ask => {}
            (kind, _) if kind.is_output() && role == Role::Ask => {}
            (Kind::Errcode | Kind::OutStatuses(_), _) => {}
            (Kind::OutEvent, _) if call.entry != Entry::clEnqueueMarker => {}
            (kind, _) if kind.is_output() => presence(),
            (Kind::Opaque, _) if call.values[position - 1].callback().is_some() => {}
            (Kind::Opaque | Kind::Callback(..), _) => presence(),
            // The bytes of a program stand for their lengths.
            (Kind::Lengths(_), Value::Ints(_)) if role == Role::Create => {}
            (Kind::Lengths(_), _) if call.entry == Entry::clCreateProgramWithSource => {}
            (Kind::Length, _) if role == Role::Create && self.hides_sources => {}
            (Kind::Data(_), Value::Bytes(il)) if role == Role::Create => {
                keyer.field(self.compared(il[..].into()), || {
                    (name.into(), Detail::Binary(format!("{} bytes", il.len())))
                });
            }

            // `key_changes` adds these, with identities for their handles.
            (_, Value::Changes(_)) => {}

            (Kind::Handle(class), _) => {
                self.key_handle(call, name, class, value.id(), context, keyer)
            }
            (Kind::WaitList(_) | Kind::Handles(Class::Event, _), Value::Null | Value::Ids(_)) => {
                self.key_events(call, name, value.ids(), context, keyer);
            }
            (Kind::Handles(class, _), Value::Ids(ids)) => {
                keyer.text(&format!("the length of {name}"), ids.len(), || ids.len().to_string());
                ids.iter().for_each(|&id| self.key_handle(call, name, class, id, context, keyer));
            }
            (Kind::Argument(_), Value::Id(id)) => {
                keyer.text(name, self.passed(*id, context), || self.label(*id));
            }
            (Kind::Argument(_), Value::Bytes(_)) => keyer.text(name, "bytes", || "a scalar".into()),

            (Kind::HostPtr, _) if role != Role::Create => presence(),
            (Kind::HostPtr | Kind::SvmPtr, _) if role == Role::Set => presence(),
            (Kind::HostPtr | Kind::SvmPtr, _) => self.key_pointer(name, value.int(), keyer),
            (Kind::Addresses(_) | Kind::ExecInfo(..), Value::Ints(_) | Value::Pointers(_)) => {
                value.ints().iter().for_each(|&address| self.key_pointer(name, address, keyer));
            }
            (_, Value::Address(_)) => {
                keyer.unsupported = Some("an array that cltape could not read");
                keyer.text(name, "unread", || "unreadable".into());
            }

            (Kind::Sources(..), Value::Blobs(pieces)) => {
                let source = joined(value);
                let source = self.source_text(&source);
                keyer.field((self.code_key(&source), pieces.contains(&None)), || {
                    ("the source".into(), Detail::Source((*source).into()))
                });
            }
            (Kind::Binaries(..), _) => {
                let binaries = value
                    .blobs()
                    .iter()
                    .map(|blob| blob.as_deref().map(|blob| self.compared(blob.into())));
                keyer.field((value.is_null(), binaries.collect::<Vec<_>>()), || {
                    (name.into(), Detail::Binary(format!("{} bytes", joined(value).len())))
                });
            }
            (Kind::Options, _) => {
                let options = self.rules.options(value.bytes());
                keyer.field(&options, || (name.into(), Detail::Options(format!("{options:?}"))));
            }
            (Kind::Data(_) | Kind::FillColor | Kind::Int, _)
                if role != Role::Create && self.rules.ignores_data() =>
            {
                presence()
            }
            (Kind::FillColor, Value::Bytes(color)) => {
                // A depth image's colour is one float, and what follows it is not the call's.
                let image = self
                    .tracker
                    .memories
                    .get(call.find(|kind| kind == Kind::Handle(Class::Mem)).id());
                let is_depth = image
                    .and_then(|memory| memory.image)
                    .is_some_and(|image| image.format[0] == cl::CL_DEPTH);
                keyer.text(name, color.get(..if is_depth { 4 } else { 16 }), shown);
            }
            (Kind::Descriptor, Value::Ints(fields)) => {
                let image = Image::of(call);
                let used =
                    image.map(|image| (image.extent, image.pitch, self.identity(image.parent)));
                // A query about an image that is not created has no `Image`.
                let all = used.is_none().then_some(fields);
                keyer.text(name, (fields.first(), fields.get(7..9), used, all), shown);
            }
            (Kind::Properties(layout), Value::Ints(list)) => {
                // No flag or count of a context needs more than 32 bits.
                let is_wide =
                    |int: u64| layout.is_narrow() && int > u32::MAX.into() && (int as i64) > 0;
                let mask = |at: usize| match layout.element(list, at) {
                    Element::Local => list[at].min(1),
                    Element::Number if is_wide(list[at]) => 1,
                    _ => list[at],
                };
                let masked: Vec<_> = (0..list.len()).map(mask).collect();
                keyer.text(name, masked, shown);
            }
            (Kind::Query | Kind::Symbol(Group::ExecInfoName), _) => {
                keyer.field(value.int(), || (name.into(), Detail::Query(shown())));
            }
            (kind, _) if kind.is_scalar() => keyer.text(name, value.int(), shown),
            _ => keyer.text(name, value, shown),
        }
    }

    /// Whether the length at `position` is that of handles, pointers or sizes.
    fn measures_words(&self, call: &Call, position: usize) -> bool {
        match call.params().nth(position + 1).map(|(param, value)| (param.kind, value)) {
            Some((Kind::Argument(_), _)) => {
                SetArgument::of(call).is_some_and(|it| self.tracker.passes_handle(it))
            }
            Some((Kind::Words(_) | Kind::ExecInfo(..), Value::Ints(_) | Value::Pointers(_))) => {
                true
            }
            _ => false,
        }
    }

    /// Such a length, as it would be with 8 bytes to a word.
    pub(super) fn widened(&self, length: u64) -> u64 {
        length.saturating_mul(if self.tracker.word() == 4 { 2 } else { 1 })
    }

    fn key_handle(
        &self,
        call: &Call,
        name: &str,
        class: Class,
        id: Id,
        context: Id,
        keyer: &mut Keyer,
    ) {
        let object = self.tracker.get(id);
        let may_be_null =
            id != call.subject() && (class == Class::Device || call.row().role == Role::Stage);
        let is_valid = id.is(class) && (id.is_fixed() || object.is_some());
        if !(is_valid || (id.is_null() && may_be_null)) {
            keyer.invalid = keyer.invalid.or(Some(class.invalid()));
        }
        let makes_something =
            matches!(call.row().role, Role::Command(_) | Role::Create | Role::Build | Role::Stage);
        if makes_something && object.is_none() && self.identity(id).is_none() {
            keyer.unsupported = Some("an object that had been released");
        }
        let identity = if call.row().role == Role::Build
            && let Some(program) = self.programs.get(&id)
        {
            Some(program.base)
        } else if call.entry == Entry::clGetSupportedImageFormats
            && let Some(context) =
                self.tracker.context(id).filter(|context| !context.devices.is_empty())
        {
            // So that the description of a device can answer for any context of it.
            Some(Key::of(
                context.devices.iter().map(|&device| self.identity(device)).collect::<Vec<_>>(),
            ))
        } else {
            self.identity(id)
        };
        let is_stranger =
            object.is_some_and(|object| !object.context.is_null() && object.context != context);
        keyer.field((identity, is_stranger), || {
            let label = self.label(id) + if is_stranger { ", of another context" } else { "" };
            (
                name.into(),
                if class == Class::Kernel { Detail::Kernel(label) } else { Detail::Text(label) },
            )
        });
    }

    /// Wait lists order commands, and only their faults are part of a key.
    fn key_events(&self, call: &Call, name: &str, events: &[Id], context: Id, keyer: &mut Keyer) {
        let is_wait = matches!(call.entry, Entry::clWaitForEvents | Entry::clEnqueueWaitForEvents);
        let fault = events.iter().find_map(|id| match self.tracker.event(*id) {
            None => {
                let invalid =
                    if is_wait { cl::CL_INVALID_EVENT } else { cl::CL_INVALID_EVENT_WAIT_LIST };
                keyer.invalid = keyer.invalid.or(Some(invalid));
                Some("holds what is not an event")
            }
            Some(_) if self.tracker.context_of(*id) != context => {
                Some("holds an event of another context")
            }
            Some(event) => {
                (event.follows_failure && !is_wait).then_some("holds an event that has failed")
            }
        });
        keyer.text(name, fault, || fault.unwrap_or("valid").into());
    }

    fn key_pointer(&self, name: &str, address: u64, keyer: &mut Keyer) {
        let found = self.tracker.memories.at(address);
        let svm =
            found.map(|(memory, offset)| (self.allocations.of(&memory.store).identity, offset));
        keyer.text(name, (address == 0, svm), || match found {
            Some((memory, offset)) => memory_label(memory, offset),
            None => if address == 0 { "NULL" } else { "host memory" }.into(),
        });
    }

    fn key_memory_use(&self, call: &Call, keyer: &mut Keyer) {
        if matches!(
            call.args(),
            Args::clEnqueueUnmapMemObject { .. } | Args::clEnqueueSVMUnmap { .. }
        ) {
            let access = self.tracker.memories.unmapped(call).map(|mapping| &mapping.access);
            let mapped = access.map(|access| (&access.range, access.mode == Mode::Read));
            keyer.text("the mapping", mapped, || {
                mapped.map_or("none".into(), |(range, _)| format!("bytes {range:?}"))
            });
            return;
        }
        match self.tracker.memories.effects(call, None) {
            Ok(effects) => {
                if let [source, target] = effects.accesses.as_slice() {
                    let is_one = source.store == target.store;
                    keyer.text("whether source and target are one allocation", is_one, || {
                        is_one.to_string()
                    });
                }
            }
            Err(_) => {
                keyer.unsupported = keyer.unsupported.or(Some("memory that cltape cannot see"))
            }
        }
    }

    /// Adds the state that an answer depends on, beyond the identity of its object.
    fn key_query(&self, call: &Call, keyer: &mut Keyer) {
        let (subject, name) = (call.subject(), call.query().unwrap_or(0));
        // A driver may know less about a binary than about its source.
        keyer.add(!keyer.is_for_source && self.stands_for_source(subject));
        if self.tracker.event(subject).is_some() {
            let key = self.runs.get(subject).map(|run| run.key);
            let about = key.filter(|_| call.entry == Entry::clGetEventProfilingInfo);
            keyer.text("the command", (about, key.is_some()), || {
                key.map_or("not complete".into(), |key| format!("complete ({key})"))
            });
        }
        if subject.is(Class::MutableCommand) {
            let buffer = self.tracker.get(subject).and_then(|it| self.identity(it.parent));
            keyer.text("the command buffer", buffer, || "as it has been changed".into());
        } else if name == cl::CL_SEMAPHORE_PAYLOAD_KHR {
            let is_signalled = self.tracker.signal(subject).is_some();
            keyer.text("whether it has been signalled", is_signalled, || is_signalled.to_string());
        }
        if let Some(count) = self.count(subject, name) {
            keyer.text("the count", count, || count.to_string());
        } else if name == cl::CL_KERNEL_LOCAL_MEM_SIZE {
            let slots = self.tracker.kernel(subject).into_iter().flat_map(|it| &it.arguments);
            let sizes = Vec::from_iter(slots.filter_map(|slot| match slot.argument {
                Argument::Null(size) => Some((slot.index, size)),
                _ => None,
            }));
            keyer.text("the sizes of local arguments", &sizes, || format!("{sizes:?}"));
        } else if name == cl::CL_PROGRAM_BINARIES {
            // The application's room for each binary is what it was told.
            let sizes =
                self.programs.get(&subject).map(|program| program.binary_sizes).unwrap_or_default();
            keyer.text("the binary sizes", sizes, || sizes.to_string());
        }
    }

    /// An object, for a message.
    pub(super) fn label(&self, id: Id) -> String {
        let (Some(object), Some(class)) = (self.tracker.get(id), id.class()) else {
            return if id.is_fixed() || id.is_null() {
                id.to_string()
            } else {
                format!("{id}, which is not alive")
            };
        };
        if let Some(memory) = self.tracker.memories.get(id) {
            memory_label(memory, 0)
        } else if let Some(name) = self.tracker.kernel_name(id) {
            format!("kernel {name:?} of {}", self.label(object.parent))
        } else if let Some((program, keys)) = self.tracker.program(id).zip(self.programs.get(&id)) {
            let options =
                program.options.as_ref().map(|options| self.rules.options(options.bytes()));
            let built =
                options.map(|options| format!(", built with {options:?}")).unwrap_or_default();
            format!("program {}{built}", keys.base)
        } else if let Some(&flags) = self.tracker.queue_flags(id) {
            let flags = show(Form::Flags(Group::QueueFlags), &Value::Int(flags));
            format!("a queue on {} with properties {flags}", object.parent)
        } else if let Some(context) =
            self.tracker.context(id).filter(|context| !context.devices.is_empty())
        {
            format!("a context of {:?}", context.devices)
        } else {
            format!("a {}", class.name())
        }
    }
}

pub(super) fn memory_label(memory: &Memory, offset: u64) -> String {
    let flags = show(Form::Flags(Group::MemFlags), &Value::Int(memory.flags));
    let what = match memory.image {
        Some(image) => format!("an image of {:?}", image.extent),
        None if memory.size() == memory.store.size => format!("{} bytes", memory.size()),
        None => format!("bytes {:?} of {}", memory.range, memory.store.size),
    };
    let at = if offset == 0 { String::new() } else { format!("offset {offset} in ") };
    format!("{at}{what} with flags {flags}")
}
