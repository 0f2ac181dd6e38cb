//! Memory that host and device share, which changes with no call. It is compared before a command
//! that uses it, and saved once the commands that use it have completed.

use std::sync::{Arc, Weak};

use cltape_api::{Args, Call, Host, Id, Role, cl};
use cltape_format::raw::Mark;
use cltape_format::{Attachment, Blob};
use cltape_state::{Access, Memories, Memory, Mode, Store};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::log::Log;

/// A shared allocation that a command uses.
#[derive(Clone)]
pub(crate) struct Use {
    pub(crate) store: Arc<Store>,
    pub(crate) may_write: bool,
    pub(crate) looks_first: bool,
}

pub(crate) type Uses = SmallVec<[Use; 2]>;

#[derive(Default)]
pub(crate) struct SharedMemory {
    regions: FxHashMap<u64, Region>,
    /// What kernels and command buffers refer to.
    users: FxHashMap<Id, User>,
}

struct Region {
    store: Weak<Store>,
    /// What the host's memory held when it was last looked at.
    seen: Option<Blob>,
    in_flight: u32,
    /// Whether a command that may write it has begun since then.
    dirty: bool,
    /// The command that began last.
    latest: Option<Mark>,
}

#[derive(Clone, Default)]
struct User {
    /// The region of each argument or staged access, and whether it may be written.
    regions: FxHashMap<u64, (u64, bool)>,
    /// It may reach SVM that is not among its arguments.
    indirect: bool,
    /// pocl takes a staged kernel's arguments when the command buffer is enqueued.
    kernels: Vec<Id>,
}

impl SharedMemory {
    pub(crate) fn add(&mut self, store: &Arc<Store>, seen: Option<Blob>) {
        let region =
            Region { store: Arc::downgrade(store), seen, in_flight: 0, dirty: false, latest: None };
        self.regions.insert(store.number, region);
    }

    pub(crate) fn remove(&mut self, store: &Store) {
        self.regions.remove(&store.number);
    }

    /// Forgets the regions that are gone, once there are enough of them to matter.
    pub(crate) fn sweep(&mut self) {
        if self.regions.len() == self.regions.capacity() {
            self.regions.retain(|_, region| region.store.strong_count() > 0);
            let regions = &self.regions;
            let is_alive =
                |user: &User| user.regions.values().any(|used| regions.contains_key(&used.0));
            self.users
                .retain(|_, user| user.indirect || !user.kernels.is_empty() || is_alive(user));
        }
    }

    pub(crate) fn clone_kernel(&mut self, source: Id, clone: Id) {
        if let Some(user) = self.users.get(&source).cloned() {
            self.users.insert(clone, user);
        }
    }

    /// Takes in a call that sets a kernel's argument or stages a command.
    pub(crate) fn note_use(&mut self, call: &Call, memories: &Memories) {
        let used = |memory: &Memory| {
            memory.store.shared.map(|_| (memory.store.number, !memory.is_read_only()))
        };
        let (index, region) = match call.args() {
            Args::clSetKernelArg { arg_index, arg_value, .. } => {
                (arg_index, memories.get(arg_value.id()).and_then(used))
            }
            Args::clSetKernelArgSVMPointer { arg_index, arg_value, .. } => {
                (arg_index, memories.at(arg_value).and_then(|(memory, _)| used(memory)))
            }
            Args::clSetKernelExecInfo { kernel, param_name, .. } => {
                let is_system =
                    param_name == u64::from(cl::CL_KERNEL_EXEC_INFO_SVM_FINE_GRAIN_SYSTEM);
                self.users.entry(kernel).or_default().indirect |= !is_system;
                return;
            }
            _ if call.row().role == Role::Stage => {
                let accesses = memories
                    .effects(call, None)
                    .map(|effects| effects.accesses)
                    .unwrap_or_default();
                let uses = self.uses(call, &accesses, memories);
                let user = self.users.entry(call.subject()).or_default();
                user.kernels.extend(launched(call));
                for used in uses {
                    user.regions
                        .insert(user.regions.len() as u64, (used.store.number, used.may_write));
                }
                return;
            }
            _ => return,
        };
        match region {
            Some(region) => {
                self.users.entry(call.subject()).or_default().regions.insert(index, region);
            }
            None => {
                self.users.get_mut(&call.subject()).map(|user| user.regions.remove(&index));
            }
        }
    }

    /// The shared allocations that a command uses, each once.
    pub(crate) fn uses(&self, call: &Call, accesses: &[Access], memories: &Memories) -> Uses {
        let mut found: SmallVec<[(u64, bool); 4]> = accesses
            .iter()
            .map(|access| (access.store.number, access.mode != Mode::Read))
            .collect();
        let user = launched(call).and_then(|id| self.users.get(&id));
        let staged =
            user.iter().flat_map(|user| &user.kernels).filter_map(|kernel| self.users.get(kernel));
        for user in user.into_iter().chain(staged) {
            found.extend(user.regions.values().copied());
            if user.indirect {
                found.extend(memories.pointers().map(|memory| (memory.store.number, true)));
            }
        }
        // The one that may write comes first, and is kept.
        found.sort_by_key(|&(number, may_write)| (number, !may_write));
        found.dedup_by_key(|found| found.0);
        let live = found.into_iter().filter_map(|(number, may_write)| {
            let store = self.regions.get(&number)?.store.upgrade()?;
            Some(Use { looks_first: memories.looks_at_host(call, &store), store, may_write })
        });
        live.collect()
    }

    /// A command is about to run. While another is in flight, the host's changes cannot be told
    /// from the device's, so they are not looked for.
    pub(crate) fn begin(&mut self, used: &Use, mark: Mark, log: &Log, host: &dyn Host) {
        let (Some(region), Some((rows, _))) =
            (self.regions.get_mut(&used.store.number), used.store.shared)
        else {
            return;
        };
        if region.in_flight == 0 && used.looks_first {
            let content = log.store(host, &rows);
            if let Some(content) = content.filter(|_| content != region.seen) {
                log.attach(mark, &Attachment::SharedBefore { address: rows.start(), content });
            }
            region.seen = content;
        }
        region.in_flight += 1;
        region.dirty |= used.may_write;
        region.latest = Some(mark);
    }

    /// A command that had begun has completed, or was refused.
    pub(crate) fn end(&mut self, used: &Use, log: &Log, host: &dyn Host) {
        let (Some(region), Some((rows, _))) =
            (self.regions.get_mut(&used.store.number), used.store.shared)
        else {
            return;
        };
        region.in_flight -= 1;
        if region.in_flight > 0 || !rows.is_mapped(host) {
            return;
        }
        if std::mem::take(&mut region.dirty) {
            region.seen = log.store(host, &rows);
            if let Some((content, mark)) = region.seen.zip(region.latest) {
                log.attach(mark, &Attachment::SharedAfter { address: rows.start(), content });
            }
        } else {
            region.seen = Some(Blob::of_pieces(|reader| rows.read(host, reader)));
        }
    }
}

/// The kernel or command buffer that a command runs.
fn launched(call: &Call) -> Option<Id> {
    match call.args() {
        Args::clEnqueueNDRangeKernel { kernel, .. } | Args::clEnqueueTask { kernel, .. } => {
            Some(kernel)
        }
        Args::clEnqueueCommandBufferKHR { command_buffer, .. } => Some(command_buffer),
        _ => None,
    }
}
