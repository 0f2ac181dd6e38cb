//! What the calls of a run add up to. Everything is a set or a sum, so their order leaves no trace.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use cltape_api::{Args, Call, Class, Entry, Form, Group, Id, Reply, Role, Value, cl, status_name};
use cltape_format::text::show;
use cltape_format::{Capture, Error, Record, Recorded};
use cltape_source::Options;
use cltape_state::{Command, Facts, Memories, State, Tracker, made};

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

/// One process, part way through its calls.
#[derive(Default)]
pub struct Walk {
    tracker: Tracker,
    /// The call that made each object. A forked process has none of its parent's.
    makers: HashMap<Id, String>,
    /// The kernels that have been created from each program.
    kernels: HashMap<Id, BTreeSet<String>>,
    /// The thread and the call that made each allocation, by the number of that call.
    allocators: HashMap<usize, (u32, String)>,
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
                        // What a forked process starts with counts as its parent's.
                        walk = Walk { tracker: walk.tracker, ..Walk::default() };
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
        let kernel = self.tracker.kernel_of(call);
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
        if !reply.succeeded(call) {
            let is_null = reply.status == cl::CL_SUCCESS;
            let how = if is_null { "NULL with no error".into() } else { status_name(reply.status) };
            if !is_loaders(call, reply) {
                error(format!("{}: {how}", self.title(call)));
            }
        } else if call.query() == Some(cl::CL_EVENT_COMMAND_EXECUTION_STATUS)
            && let Some(status @ ..0) = reply.info(call).map(|status| status.int() as i32)
            && let Some(maker) = self.makers.get(&subject)
        {
            error(format!("{maker}: {} on its event", status_name(status)));
        }
        let facts = Facts { kernel_names: recorded.kernel_names(), ..Facts::default() };
        let command = self.tracker.begin(call, Some(reply), facts);
        if reply.succeeded(call) {
            for id in made(call, reply) {
                self.makers.insert(id, self.title(call));
            }
            match command {
                Some(command) => self.count(call, &command, activity),
                None if call.row().role == Role::Create => self.create(recorded, reply, activity),
                None => {}
            }
        }
        for destroyed in self.tracker.take_destroyed() {
            self.makers.remove(&destroyed.id);
            self.end_program(destroyed.id, &destroyed.state.state, activity);
        }
        for store in self.tracker.memories.take_freed() {
            if let Some((thread, _)) = self.allocators.remove(&store.made_by) {
                self.held
                    .entry(thread)
                    .and_modify(|(now, _)| *now = now.saturating_sub(store.size));
            }
        }
    }

    fn create(
        &mut self,
        Recorded { call, thread, .. }: &Recorded,
        reply: &Reply,
        activity: &mut Activity,
    ) {
        if matches!(reply.result.id().class(), Some(Class::Context | Class::Queue)) {
            let named = call.values.iter().flat_map(Value::ids);
            activity.devices.extend(named.filter(|id| id.is(Class::Device)));
        }
        if let Some(memory) = self.tracker.memories.made(reply).filter(|memory| !memory.is_view) {
            self.allocators.insert(memory.store.made_by, (*thread, self.title(call)));
            let (now, most) = self.held.entry(*thread).or_default();
            *now = now.saturating_add(memory.size());
            *most = (*now).max(*most);
        }
        let given = Memories::initial_rows(call).map_or(0, |rows| rows.length());
        activity.sent = activity.sent.saturating_add(given);
        for id in made(call, reply) {
            self.kernels.extend(id.is(Class::Program).then(|| (id, BTreeSet::new())));
            if let Some(kernels) = self.kernels.get_mut(&call.subject()) {
                kernels.extend(self.tracker.kernel_name(id).map(String::from));
            }
        }
    }

    fn count(&self, call: &Call, command: &Command, activity: &mut Activity) {
        for call in self.tracker.commands_in(call) {
            if let Some(shape) = launch_shape(call) {
                let name = self.tracker.kernel_of(call).unwrap_or_default();
                *activity.launches.entry(name).or_default().entry(shape).or_default() += 1;
            }
        }
        let [sent, received] =
            [command.input, command.output].map(|rows| rows.map_or(0, |rows| rows.length()));
        activity.sent = activity.sent.saturating_add(sent);
        activity.received = activity.received.saturating_add(received);
    }

    fn end_program(&self, id: Id, state: &State, activity: &mut Activity) {
        let (State::Program(program), Some(kernels)) = (state, self.kernels.get(&id)) else {
            return;
        };
        let origin = match program.origin.row().like.unwrap_or(program.origin) {
            Entry::clCreateProgramWithSource => "source",
            Entry::clCreateProgramWithBinary => "binary",
            Entry::clCreateProgramWithIL => "IL",
            Entry::clLinkProgram => "linked",
            _ => "built-in kernels",
        };
        let options =
            program.options.as_ref().map(|it| Options::parse(it.bytes()).without_include_dirs());
        let program =
            Program { kernels: kernels.clone(), origin, options, failed: program.has_failed };
        *activity.programs.entry(program).or_default() += 1;
    }

    /// A process that was cut short had no chance to release anything.
    fn end(self, has_exited: bool, activity: &mut Activity) {
        let peaks = self.held.values().map(|held| held.1);
        activity.memory = activity.memory.max(peaks.fold(0, u64::saturating_add));
        for (&id, object) in self.kernels.keys().filter_map(|id| Some((id, self.tracker.get(*id)?)))
        {
            self.end_program(id, &object.state, activity);
        }
        let objects = self.tracker.objects().referenced();
        let objects =
            objects.filter_map(|(id, ..)| Some((id.class()?.name(), self.makers.get(&id)?)));
        let pointers = self.tracker.memories.pointers();
        let pointers =
            pointers.filter_map(|it| Some(("pointer", &self.allocators.get(&it.store.made_by)?.1)));
        for (class, maker) in objects.chain(pointers).filter(|_| has_exited) {
            *activity.leaks.entry((class, maker.clone())).or_default() += 1;
        }
    }
}

/// The sizes of a launch, as the summary gives them.
fn launch_shape(call: &Call) -> Option<String> {
    let Args::clEnqueueNDRangeKernel {
        global_work_offset, global_work_size, local_work_size, ..
    } = call.args()
    else {
        return call.launched().map(|_| "1 in groups of 1".into());
    };
    let mut shape = sizes(global_work_size);
    if !local_work_size.is_empty() {
        shape += &format!(" in groups of {}", sizes(local_work_size));
    }
    if global_work_offset.iter().any(|&offset| offset != 0) {
        shape += &format!(" from {}", sizes(global_work_offset));
    }
    Some(shape)
}

#[cfg(test)]
mod tests {
    use cltape_api::Value::Null;
    use cltape_api::{Call, Class, Id, Reply, Value, call};
    use cltape_format::Recorded;

    use super::{Activity, Walk};

    const fn first(class: Class) -> Id {
        Id::new(class, 1)
    }

    /// What these calls add up to, where each gives the object beside it.
    fn activity(calls: impl IntoIterator<Item = (Call, Id)>) -> Activity {
        let (mut walk, mut activity) = (Walk::default(), Activity::default());
        for (call, made) in calls {
            let reply = Some(Reply { result: Value::handle(made), ..Reply::default() });
            let (thread, time, duration, overlapped, attachments) = Default::default();
            walk.take(
                &Recorded { thread, time, duration, call, reply, overlapped, attachments },
                &mut activity,
            );
        }
        walk.end(true, &mut activity);
        activity
    }

    #[test]
    fn a_launch_in_a_command_buffer_counts_each_time_that_the_buffer_is_enqueued() {
        let [kernel, commands] = [Class::Kernel, Class::CommandBuffer].map(first);
        for times in [0, 1, 100] {
            let set_up = [
                (call!(clCreateKernel, Null, "k"), kernel),
                (call!(clCreateCommandBufferKHR, 1, [first(Class::Queue)]), commands),
                (
                    call!(clCommandNDRangeKernelKHR, commands, Null, Null, kernel, 1, Null, [8]),
                    Id::NULL,
                ),
            ];
            let run = (call!(clEnqueueCommandBufferKHR, 0, Null, commands), Id::NULL);
            let activity = activity(set_up.into_iter().chain(vec![run; times]));
            assert_eq!(activity.launches.get("k").map_or(0, |shapes| shapes["8"]), times as u64);
        }
    }

    #[test]
    fn a_released_buffer_counts_as_memory_while_its_sub_buffer_lives() {
        let [parent, part, second, third] = [1, 2, 3, 4].map(|number| Id::new(Class::Mem, number));
        let activity = activity([
            (call!(clCreateBuffer, Null, 0, 100), parent),
            (call!(clCreateSubBuffer, parent, 0, 0, [0, 10]), part),
            (call!(clReleaseMemObject, parent), Id::NULL),
            (call!(clCreateBuffer, Null, 0, 30), second),
            (call!(clReleaseMemObject, part), Id::NULL),
            (call!(clCreateBuffer, Null, 0, 50), third),
        ]);
        assert_eq!(activity.memory, 130);
    }
}
