//! Command buffers and Qualcomm's recordings: adding commands to them, and changing their launches.

use cltape_api::{Call, Change, Class, Id, Kind, Reply, Role, Value};

use super::{Kernel, Operands, State, Tracker};

#[derive(Default)]
pub struct CommandBuffer {
    /// The calls that added its commands.
    pub calls: Vec<Call>,
    /// What its commands other than launches touch.
    operands: Operands,
    launches: Vec<Launch>,
    /// The kernels and memory objects that it keeps alive.
    pub(super) kept: Vec<Id>,
    /// The handles of its launches, which go when it does.
    pub(super) mutable_commands: Vec<Id>,
}

/// A launch in a command buffer.
struct Launch {
    id: Id,
    /// The kernel with the arguments that it had when it was added, and with every change since.
    kernel: Kernel,
    /// The kernel as it was added to a Qualcomm recording, once it has been changed. It is not
    /// documented whether such a change outlasts its enqueue, so either may be what runs.
    original: Option<Kernel>,
}

impl CommandBuffer {
    pub fn kernels(&self) -> impl Iterator<Item = Id> {
        self.calls.iter().filter_map(Call::launched)
    }
}

pub(super) fn command_buffer_of(call: &Call) -> Id {
    call.find(|kind| kind == Kind::Handle(Class::CommandBuffer)).id()
}

impl Tracker {
    /// Adds a command to a command buffer, which runs as one large launch.
    pub(super) fn stage(&mut self, call: &Call, reply: &Reply) {
        let id = call.subject();
        let Some(position) = self.command_buffer(id).map(|buffer| buffer.launches.len()) else {
            return;
        };
        let launch = call
            .launched()
            .and_then(|id| Some(Launch { id, kernel: self.kernel(id)?.clone(), original: None }));
        let operands =
            if launch.is_none() { self.describe(call, None).operands } else { Operands::new() };
        let kept = self.keep(call, Id::NULL);
        let mutable = reply.output(call, |kind| matches!(kind, Kind::OutObject(_)));
        let mutable = mutable.map(Value::id).filter(|mutable| !mutable.is_null());
        if let Some(mutable) = mutable {
            let state = launch.as_ref().map_or(State::Plain, |_| State::MutableCommand(position));
            self.insert(mutable, &[], [self.context_of(id), id], state);
        }
        if let Some(buffer) = self.command_buffer_to_change(id) {
            buffer.calls.push(call.clone());
            buffer.operands.extend(operands);
            buffer.launches.extend(launch);
            buffer.kept.extend(kept);
            buffer.mutable_commands.extend(mutable);
        }
    }

    /// The calls whose commands a call runs: those of a command buffer, or else the call itself.
    pub fn commands_in<'a>(&'a self, call: &'a Call) -> &'a [Call] {
        let buffer = call.row().role.command().and(self.command_buffer(command_buffer_of(call)));
        buffer.map_or(std::slice::from_ref(call), |buffer| &buffer.calls)
    }

    /// The kernel that a mutable command launches.
    pub fn kernel_of_mutable(&self, command: Id) -> Option<Id> {
        let object = self.get(command)?;
        let State::MutableCommand(position) = object.state else { return None };
        Some(self.command_buffer(object.parent)?.launches.get(position)?.id)
    }

    /// The position of the launch that a change is about, among those of the call's command buffer.
    pub fn changed_position(&self, call: &Call, change: &Change) -> Option<usize> {
        let id = command_buffer_of(call);
        let position = match self.get(change.command) {
            None if call.row().role != Role::Set => change.dispatch as usize,
            Some(object)
                if let State::MutableCommand(at) = object.state
                    && object.parent == id =>
            {
                at
            }
            _ => return None,
        };
        (position < self.command_buffer(id)?.launches.len()).then_some(position)
    }

    /// The launches that a call changes, by their positions, with the arguments that it gives them.
    pub fn changed_launches(&self, call: &Call) -> Vec<(usize, Kernel)> {
        let mut changed = std::collections::BTreeMap::new();
        let Some(buffer) = self.command_buffer(command_buffer_of(call)) else { return Vec::new() };
        for change in call.changes() {
            let Some(at) = self.changed_position(call, change) else { continue };
            let Launch { id, kernel, .. } = &buffer.launches[at];
            let kernel = changed.entry(at).or_insert_with(|| kernel.clone());
            if let Some(setting) = change.to_call(*id).and_then(|set| self.kernel_setting(&set)) {
                kernel.apply(setting);
            }
        }
        changed.into_iter().collect()
    }

    /// Takes in the changes that a successful call has made.
    pub(super) fn change_launches(&mut self, call: &Call) {
        let changed = self.changed_launches(call);
        if changed.is_empty() {
            return;
        }
        let Some(buffer) = self.command_buffer_to_change(command_buffer_of(call)) else { return };
        for (at, kernel) in changed {
            let launch = &mut buffer.launches[at];
            let before = std::mem::replace(&mut launch.kernel, kernel);
            if call.row().role != Role::Set {
                launch.original.get_or_insert(before);
            }
        }
    }

    /// Adds what a call that enqueues `buffer` would touch.
    pub(super) fn staged_operands(&self, call: &Call, buffer: &CommandBuffer, to: &mut Operands) {
        to.extend(buffer.operands.iter().cloned());
        let mut changed = self.changed_launches(call).into_iter().peekable();
        for (position, Launch { id, kernel, original }) in buffer.launches.iter().enumerate() {
            let changed = changed.next_if(|(at, _)| *at == position).map(|(_, kernel)| kernel);
            let original = original.as_ref().or(changed.as_ref().and(Some(kernel)));
            // pocl takes a kernel's arguments now, and not when its launch was added.
            let forms = [Some(changed.as_ref().unwrap_or(kernel)), original, self.kernel(*id)];
            forms.into_iter().flatten().for_each(|kernel| self.launch_operands(kernel, to));
        }
    }

    fn command_buffer_to_change(&mut self, id: Id) -> Option<&mut CommandBuffer> {
        let object = self.objects.get_mut(id)?;
        object.changed_by = self.number;
        if let State::CommandBuffer(buffer) = &mut object.state { Some(buffer) } else { None }
    }
}
