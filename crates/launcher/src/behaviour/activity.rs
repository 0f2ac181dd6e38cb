//! What the calls of a run add up to. Everything is a set or a sum, so their order leaves no trace.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use cltape_api::{
    Args, Call, Class, Form, Group, Id, Kind, Reply, Returns, Role, Value, cl, status_name,
};
use cltape_format::text::show;
use cltape_format::{Attachment, Capture, Error, Record, Recorded};
use cltape_source::Options;
use cltape_state::Memories;

/// How often each thing happened.
type Tally<T> = BTreeMap<T, u64>;

#[derive(Debug, Default)]
pub struct Activity {
    /// Those that the application made a queue on, or a context of.
    pub devices: BTreeSet<Id>,
    pub programs: Tally<Program>,
    /// By kernel and shape.
    pub launches: BTreeMap<String, Tally<String>>,
    /// The most memory that each thread held at once, added up.
    pub memory: u64,
    pub sent: u64,
    pub received: u64,
    /// A query that fails counts once, however often it is asked.
    pub errors: Tally<String>,
    /// By class, and by the call that made them.
    pub leaks: Tally<(&'static str, String)>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Program {
    /// The kernels that were created from it.
    pub kernels: BTreeSet<String>,
    pub origin: &'static str,
    /// Of its last build, without include paths.
    pub options: Option<String>,
    pub failed: bool,
}

struct Object {
    references: u32,
    /// The call that made it.
    maker: String,
    /// The thread that allocated memory for it, and how much.
    allocation: (u32, u64),
    is_inherited: bool,
}

/// One process, part way through its calls.
#[derive(Default)]
pub struct Walk {
    objects: HashMap<Id, Object>,
    pointers: HashMap<u64, Object>,
    programs: HashMap<Id, Program>,
    kernels: HashMap<Id, String>,
    memories: Memories,
    /// For each thread, the memory that it holds and the most that it has.
    held: HashMap<u32, (u64, u64)>,
}

impl Activity {
    pub fn of(calls: &Capture) -> Result<Activity, Error> {
        let mut activity = Activity::default();
        for (number, process) in calls.processes().iter().enumerate() {
            let (mut walk, mut is_own, mut has_exited) = (Walk::default(), !process.forked, false);
            let mut parents = Activity::default();
            for record in calls.records(number) {
                match record? {
                    Record::Call(recorded) if is_own => walk.take(&recorded, &mut activity),
                    Record::Call(recorded) => walk.take(&recorded, &mut parents),
                    Record::Fork => {
                        is_own = true;
                        walk.inherit();
                    }
                    Record::Exit { .. } => has_exited = true,
                    _ => {}
                }
            }
            walk.end(has_exited, &mut activity);
        }
        Ok(activity)
    }
}

/// Whether a loader makes such a call too, and has it fail.
fn is_loaders(call: &Call, reply: &Reply) -> bool {
    call.query() == Some(cl::CL_PLATFORM_ICD_SUFFIX_KHR)
        || (reply.status == cl::CL_DEVICE_NOT_FOUND && call.row().role == Role::Ask)
}

fn sizes(sizes: &[u64]) -> String {
    sizes.iter().map(u64::to_string).collect::<Vec<_>>().join("x")
}

impl Walk {
    /// A call's name, with the kernel, argument or query that it is about.
    pub fn title(&self, call: &Call) -> String {
        let kernel = match call.args() {
            Args::clCreateKernel { kernel_name, .. } => Some(kernel_name.text()),
            _ => self
                .kernels
                .get(&call.find(|kind| kind == Kind::Handle(Class::Kernel)).id())
                .cloned(),
        };
        let index = call.argument_index().map(|index| format!("argument {index}"));
        let query =
            call.query().map(|name| show(Form::Symbol(Group::QueryName), &Value::Int(name.into())));
        let details: Vec<_> = [kernel, index, query].into_iter().flatten().collect();
        let name = call.row().symbol();
        if details.is_empty() { name.to_owned() } else { format!("{name}({})", details.join(", ")) }
    }

    pub fn take(&mut self, recorded: &Recorded, activity: &mut Activity) {
        let (call, subject) = (&recorded.call, recorded.call.subject());
        let mut error = |what: String| {
            let count = activity.errors.entry(what).or_default();
            *count = if call.row().role == Role::Ask { 1 } else { *count + 1 };
        };
        let Some(reply) = &recorded.reply else {
            return error(format!("{}: never returned", self.title(call)));
        };
        if let (Role::Build, Some(program)) = (call.row().role, self.programs.get_mut(&subject)) {
            (program.options, program.failed) = (Some(options(call)), !reply.succeeded(call));
        }
        if !reply.succeeded(call) {
            let is_null = reply.status == cl::CL_SUCCESS;
            let how = if is_null { "NULL with no error".into() } else { status_name(reply.status) };
            if !is_loaders(call, reply) {
                error(format!("{}: {how}", self.title(call)));
            }
            return;
        }
        if call.query() == Some(cl::CL_EVENT_COMMAND_EXECUTION_STATUS)
            && let Some(status @ ..0) = reply.info(call).map(|status| status.int() as i32)
            && let Some(event) = self.objects.get(&subject)
        {
            error(format!("{}: {} on its event", event.maker, status_name(status)));
        }
        match call.row().role {
            Role::Create => self.create(recorded, reply, activity),
            Role::Retain => {
                self.objects.get_mut(&subject).into_iter().for_each(|o| o.references += 1)
            }
            Role::Release => self.release(subject),
            Role::Free => self.free(&[call.find(|kind| kind == Kind::SvmPtr).int()]),
            Role::Command(_) | Role::Stage => self.command(call, reply, activity),
            _ => {}
        }
    }

    fn object(&self, call: &Call, allocation: (u32, u64)) -> Object {
        Object { references: 1, maker: self.title(call), allocation, is_inherited: false }
    }

    fn create(&mut self, recorded: &Recorded, reply: &Reply, activity: &mut Activity) {
        let (call, id) = (&recorded.call, reply.result.id());
        let mut size = 0;
        match call.row().returns {
            Returns::Object(Class::Context | Class::Queue) => {
                let named = call.values.iter().flat_map(Value::ids);
                activity.devices.extend(named.filter(|id| id.is(Class::Device)));
            }
            Returns::Object(Class::Mem) | Returns::Pointer => {
                let is_view = call.subject().is(Class::Mem);
                let memory = self.memories.create(call, reply).filter(|memory| {
                    !is_view && memory.image.is_none_or(|image| image.parent.is_null())
                });
                size = memory.map_or(0, |memory| memory.size());
                let given = Memories::initial_rows(call).map_or(0, |rows| rows.length());
                activity.sent = activity.sent.saturating_add(given);
                let (now, most) = self.held.entry(recorded.thread).or_default();
                *now = now.saturating_add(size);
                *most = (*now).max(*most);
            }
            Returns::Object(Class::Program) => {
                let (origin, options) = match call.args() {
                    Args::clCreateProgramWithSource { .. } => ("source", None),
                    Args::clCreateProgramWithBinary { .. } => ("binary", None),
                    Args::clCreateProgramWithIL { .. } => ("IL", None),
                    Args::clLinkProgram { .. } => ("linked", Some(options(call))),
                    _ => ("built-in kernels", None),
                };
                self.programs.insert(id, Program { origin, options, ..Program::default() });
            }
            _ => {}
        }
        let listed = reply.output(call, |kind| matches!(kind, Kind::OutHandles(..)));
        let made = [reply.result.ids(), listed.map_or(&[], Value::ids)].concat();
        for (&kernel, name) in made.iter().zip(self.kernel_names(recorded)) {
            let program = self.programs.get_mut(&call.subject());
            program.into_iter().for_each(|program| _ = program.kernels.insert(name.clone()));
            self.kernels.insert(kernel, name);
        }
        for id in made {
            self.objects.insert(id, self.object(call, (recorded.thread, size)));
        }
        if call.row().returns == Returns::Pointer {
            self.pointers.insert(reply.result.int(), self.object(call, (recorded.thread, size)));
        }
    }

    /// The names of the kernels that a call has made.
    fn kernel_names(&self, Recorded { call, attachments, .. }: &Recorded) -> Vec<String> {
        let attached = attachments.iter().filter_map(|attachment| match attachment {
            Attachment::KernelName(name) => Some(name.clone()),
            _ => None,
        });
        match call.args() {
            Args::clCreateKernel { kernel_name, .. } => vec![kernel_name.text()],
            Args::clCloneKernel { source_kernel, .. } => {
                Vec::from_iter(self.kernels.get(&source_kernel).cloned())
            }
            _ => attached.collect(),
        }
    }

    fn command(&mut self, call: &Call, reply: &Reply, activity: &mut Activity) {
        let launch = match call.args() {
            Args::clEnqueueNDRangeKernel {
                kernel,
                global_work_offset,
                global_work_size,
                local_work_size,
                ..
            } => {
                let mut shape = sizes(global_work_size);
                if !local_work_size.is_empty() {
                    shape += &format!(" in groups of {}", sizes(local_work_size));
                }
                if global_work_offset.iter().any(|&offset| offset != 0) {
                    shape += &format!(" from {}", sizes(global_work_offset));
                }
                Some((kernel, shape))
            }
            Args::clEnqueueTask { kernel, .. } => Some((kernel, "1 in groups of 1".into())),
            Args::clEnqueueSVMFree { svm_pointers, .. } => {
                self.free(svm_pointers);
                None
            }
            _ => None,
        };
        if let Some((kernel, shape)) = launch {
            let name = self.kernels.get(&kernel).cloned().unwrap_or_default();
            *activity.launches.entry(name).or_default().entry(shape).or_default() += 1;
        }
        let effects = self.memories.effects(call, Some(reply)).unwrap_or_default();
        let [sent, received] =
            [effects.input, effects.output].map(|rows| rows.map_or(0, |rows| rows.length()));
        activity.sent = activity.sent.saturating_add(sent);
        activity.received = activity.received.saturating_add(received);
        self.memories.track_mappings(call, reply);
        if !reply.event(call).is_null() {
            self.objects.insert(reply.event(call), self.object(call, (0, 0)));
        }
    }

    fn release(&mut self, id: Id) {
        match self.objects.get_mut(&id) {
            Some(object) if object.references > 1 => object.references -= 1,
            _ => {
                let gone = self.objects.remove(&id);
                self.give_back(gone);
            }
        }
    }

    fn free(&mut self, addresses: &[u64]) {
        for &address in addresses {
            self.memories.free(address);
            let gone = self.pointers.remove(&address);
            self.give_back(gone);
        }
    }

    fn give_back(&mut self, gone: Option<Object>) {
        if let Some(Object { allocation: (thread, size), is_inherited: false, .. }) = gone {
            self.held.entry(thread).and_modify(|(now, _)| *now = now.saturating_sub(size));
        }
    }

    /// What a forked process starts with counts as its parent's.
    fn inherit(&mut self) {
        self.objects
            .values_mut()
            .chain(self.pointers.values_mut())
            .for_each(|o| o.is_inherited = true);
        self.programs.clear();
        self.held.clear();
    }

    /// A process that was cut short had no chance to release anything.
    fn end(self, has_exited: bool, activity: &mut Activity) {
        let peaks = self.held.values().map(|held| held.1);
        activity.memory = activity.memory.max(peaks.fold(0, u64::saturating_add));
        for program in self.programs.into_values() {
            *activity.programs.entry(program).or_default() += 1;
        }
        let objects = self.objects.into_iter().filter_map(|(id, o)| Some((id.class()?.name(), o)));
        let pointers = self.pointers.into_values().map(|object| ("pointer", object));
        for (class, object) in
            objects.chain(pointers).filter(|(_, o)| has_exited && !o.is_inherited)
        {
            *activity.leaks.entry((class, object.maker)).or_default() += 1;
        }
    }
}

fn options(build: &Call) -> String {
    Options::parse(build.find(|kind| kind == Kind::Options).bytes()).without_include_dirs()
}
