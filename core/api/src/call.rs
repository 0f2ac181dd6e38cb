//! A call and its reply.

use serde::{Deserialize, Serialize};
use smallvec::SmallVec;

use crate::{
    Args, Callback, Class, Entry, Extension, Form, Id, Kind, Origin, Param, Returns, Role, Row,
    Value, cl, info,
};

/// The most parameters that any entry point has.
pub const MAX_PARAMS: usize = 17;

/// A launch has this many, and so needs no allocation.
const INLINE_PARAMS: usize = 9;

/// One call: a value for each C parameter, in order. Nothing is lost: a count stays apart from its
/// list, null from empty, and invalid flags and stale handles are kept.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Call {
    pub entry: Entry,
    pub values: SmallVec<[Value; INLINE_PARAMS]>,
}

impl Call {
    /// A call that gives the leading arguments. The others are null or zero.
    pub fn new(entry: Entry, leading: impl IntoIterator<Item = Value>) -> Call {
        let mut values: SmallVec<_> = leading.into_iter().collect();
        values.resize(entry.row().params.len(), Value::Null);
        Call { entry, values }
    }

    /// A call whose arguments are all null. To fill them in is much faster than to push them.
    #[inline(always)]
    pub fn blank(entry: Entry) -> Call {
        let (nulls, count) = ([const { Value::Null }; INLINE_PARAMS], entry.row().params.len());
        if count > INLINE_PARAMS {
            return Call::new(entry, []);
        }
        Call { entry, values: SmallVec::from_buf_and_len(nulls, count) }
    }

    /// Whether dropping this would do nothing. To find that out is much faster than to drop it.
    #[inline(always)]
    pub fn owns_nothing(&self) -> bool {
        !self.values.spilled() && self.values.iter().all(Value::owns_nothing)
    }

    /// A query with room for `capacity` bytes, which also asks for the answer's size.
    pub fn ask(entry: Entry, object: Id, name: u32, capacity: u64) -> Call {
        let room = if capacity == 0 { Value::Null } else { Value::Present };
        Call::new(
            entry,
            [
                Value::Id(object),
                Value::Int(name.into()),
                Value::Int(capacity),
                room,
                Value::Present,
            ],
        )
    }

    #[inline]
    pub fn row(&self) -> &'static Row {
        self.entry.row()
    }

    /// The arguments by name. An extension's form of a core call appears as the core call.
    pub fn args(&self) -> Args<'_> {
        let value = |position: usize| self.values.get(position).unwrap_or(&Value::Null);
        match self.row().like {
            None => Args::of(self.entry, &value),
            Some(core) => Args::of(core, &|position| {
                let name = core.row().params[position].name;
                let own = self.row().params.iter().position(|param| param.name == name);
                own.map_or(&Value::Null, value)
            }),
        }
    }

    pub fn params(&self) -> impl Iterator<Item = (&'static Param, &Value)> {
        self.row().params.iter().zip(&self.values)
    }

    /// The position of the first parameter of a kind.
    pub fn position(&self, wanted: impl Fn(Kind) -> bool) -> Option<usize> {
        self.row().params.iter().position(|param| wanted(param.kind))
    }

    /// The first argument of a kind, or null.
    pub fn find(&self, wanted: impl Fn(Kind) -> bool) -> &Value {
        self.params().find(|(param, _)| wanted(param.kind)).map_or(&Value::Null, |(_, value)| value)
    }

    #[inline]
    fn at(&self, position: Option<u8>) -> &Value {
        position.and_then(|at| self.values.get(usize::from(at))).unwrap_or(&Value::Null)
    }

    /// The object that the call is about: its first handle.
    #[inline]
    pub fn subject(&self) -> Id {
        self.at(self.row().at.subject).ids().first().copied().unwrap_or_default()
    }

    #[inline]
    pub fn is_blocking(&self) -> bool {
        self.at(self.row().at.blocking).int() != 0
    }

    #[inline]
    pub fn wait_list(&self) -> &[Id] {
        self.at(self.row().at.wait_list).ids()
    }

    /// The position of a command's event, if the application asks for one.
    #[inline]
    pub fn wanted_event(&self) -> Option<usize> {
        self.row().at.event.filter(|&at| !self.at(Some(at)).is_null()).map(usize::from)
    }

    /// The kernel of a launch, whether that is enqueued or staged.
    #[inline]
    pub fn launched(&self) -> Option<Id> {
        let Row { role, at, .. } = self.row();
        let launches = at.kernel.is_some() && matches!(role, Role::Command(_) | Role::Stage);
        launches.then(|| self.at(at.kernel).id())
    }

    /// The callback that the application gives, and its position.
    #[inline]
    pub fn callback(&self) -> Option<(usize, &Callback)> {
        let at = self.row().at.callback;
        at.map(usize::from).zip(self.at(at).callback())
    }

    /// The `param_name` of a query.
    #[inline]
    pub fn query(&self) -> Option<u32> {
        self.row().at.query.map(|at| self.at(Some(at)).int() as u32)
    }

    /// What the call involves that no capture can hold: that of its row, or of its properties.
    #[inline]
    pub fn outside(&self) -> Option<&'static str> {
        let row = self.row();
        if row.returns == Returns::Object(Class::Semaphore) && self.has_local_property() {
            return Extension::cl_khr_external_semaphore.gap();
        }
        if row.origin == Origin::Recorded && self.wanted_event().is_some() {
            return Some("the event of a launch in a recording");
        }
        row.outside()
    }

    /// The index of the kernel argument that the call sets or asks about.
    pub fn argument_index(&self) -> Option<u64> {
        match self.args() {
            Args::clSetKernelArg { arg_index, .. }
            | Args::clSetKernelArgSVMPointer { arg_index, .. }
            | Args::clGetKernelArgInfo { arg_index, .. } => Some(arg_index),
            _ => None,
        }
    }

    /// The form of what comes back through the parameter at `position`.
    pub fn output_form(&self, position: usize) -> Form {
        match self.row().params[position].kind {
            Kind::OutInfo(name, _) => info::type_of(self.values[name as usize].int() as u32).form(),
            kind => kind.form(),
        }
    }
}

/// A `clSetKernelArg`, in less room than a [`Call`] takes.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Argument {
    pub kernel: Id,
    pub index: u32,
    pub size: u64,
    pub value: Value,
}

impl Argument {
    pub fn to_call(&self) -> Call {
        let (kernel, index) = (Value::handle(self.kernel), Value::Int(self.index.into()));
        Call::new(Entry::clSetKernelArg, [kernel, index, Value::Int(self.size), self.value.clone()])
    }
}

/// What a driver answered.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Reply {
    /// The error code, however the entry point reports it.
    pub status: i32,
    /// The object or pointer that it returned, if it returns one.
    pub result: Value,
    /// What it wrote through output parameters, by position, in order.
    pub outputs: SmallVec<[(u8, Value); 2]>,
}

impl Reply {
    pub fn status(status: i32) -> Reply {
        Reply { status, ..Reply::default() }
    }

    pub fn with(mut self, position: usize, value: Value) -> Reply {
        self.set(position, value);
        self
    }

    pub fn set(&mut self, position: usize, value: Value) {
        match self.outputs.binary_search_by_key(&(position as u8), |(at, _)| *at) {
            Ok(found) => self.outputs[found].1 = value,
            Err(place) => self.outputs.insert(place, (position as u8, value)),
        }
    }

    /// The first output of a kind, if the driver wrote it.
    pub fn output(&self, call: &Call, wanted: impl Fn(Kind) -> bool) -> Option<&Value> {
        let params = call.row().params;
        let is_wanted = |at: u8| params.get(at as usize).is_some_and(|param| wanted(param.kind));
        self.outputs.iter().find(|(at, _)| is_wanted(*at)).map(|(_, value)| value)
    }

    /// The answer to a query.
    pub fn info(&self, call: &Call) -> Option<&Value> {
        self.output(call, |kind| matches!(kind, Kind::OutInfo(..)))
    }

    /// The row and slice pitch of a mapped image. A pitch that the driver did not give is 0.
    pub fn pitches(&self, call: &Call) -> [u64; 2] {
        let first = call.position(|kind| kind == Kind::OutSize);
        [0, 1].map(|next| {
            let is_it = |at: u8| first.is_some_and(|first| usize::from(at) == first + next);
            self.outputs.iter().find(|(at, _)| is_it(*at)).map_or(0, |(_, pitch)| pitch.int())
        })
    }

    /// The event of a command, or null.
    #[inline]
    pub fn event(&self, call: &Call) -> Id {
        self.output(call, |kind| kind == Kind::OutEvent).map_or(Id::NULL, Value::id)
    }

    /// Whether the call did its work. Some drivers return NULL with a success code.
    #[inline]
    pub fn succeeded(&self, call: &Call) -> bool {
        let has_result = matches!(call.row().returns, Returns::Object(_) | Returns::Pointer);
        self.status == cl::CL_SUCCESS && !(has_result && self.result.is_null())
    }
}

#[cfg(test)]
mod tests {
    use crate::{Args, Call, Class, Entry, Id, Reply, Value};

    #[test]
    fn an_extension_form_has_the_arguments_of_its_core_call() {
        let [commands, kernel] = [Class::CommandBuffer, Class::Kernel].map(|it| Id::new(it, 1));
        let leading = [Value::Id(commands), Value::Null, Value::Null, Value::Id(kernel)];
        let call = Call::new(Entry::clCommandNDRangeKernelKHR, leading);
        let Args::clEnqueueNDRangeKernel { kernel: seen, event_wait_list, .. } = call.args() else {
            panic!("not a launch")
        };
        assert_eq!((seen, event_wait_list), (kernel, &[][..]));
        assert_eq!((call.subject(), call.launched()), (commands, Some(kernel)));
    }

    #[test]
    fn a_blank_call_has_a_value_for_each_parameter() {
        for &entry in Entry::ALL {
            assert_eq!(Call::blank(entry).values.len(), entry.row().params.len());
        }
    }

    #[test]
    fn outputs_stay_in_order_and_are_set_once() {
        let reply = Reply::default().with(4, Value::Int(1)).with(2, Value::Int(2));
        let reply = reply.with(4, Value::Int(3));
        assert_eq!(reply.outputs[..], [(2, Value::Int(2)), (4, Value::Int(3))]);
    }

    #[test]
    fn a_missing_row_pitch_does_not_move_the_slice_pitch() {
        let reply = Reply::default().with(7, Value::Int(640));
        assert_eq!(reply.pitches(&Call::blank(Entry::clEnqueueMapImage)), [0, 640]);
        assert_eq!(reply.pitches(&Call::blank(Entry::clEnqueueMapBuffer)), [0, 0]);
    }

    #[test]
    fn a_null_object_with_a_success_code_is_a_failure() {
        assert!(!Reply::default().succeeded(&Call::blank(Entry::clCreateBuffer)));
        assert!(Reply::default().succeeded(&Call::blank(Entry::clFinish)));
    }
}
