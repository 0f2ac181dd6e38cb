//! What each call needs from earlier ones: its objects, and the data that it reads.

mod kernels;

use std::ops::Range;
use std::sync::Arc;

use cltape_api::{Args, Call, Entry, Id, Kind, Reply, Returns, Role, cl};
use cltape_format::Attachment;
use cltape_format::text::printable;
use cltape_source::Param;
use cltape_state::{Access, Image, Memories, Memory, Mode, Rows, Store};
use rustc_hash::FxHashMap;

use crate::numbers::Element;
use crate::trace::{Item, Trace, made, named};
use kernels::Kernels;

/// What is known of one call. Other calls are named by their positions.
#[derive(Default)]
pub(crate) struct Facts {
    /// The kernel that it creates, asks about, sets up or launches.
    pub(crate) kernel: Option<Arc<str>>,
    pub(crate) launches: bool,
    /// The parameter that it sets.
    pub(crate) param: Option<Param>,
    /// The calls without which it would not be valid. Its wait list is not among them.
    pub(crate) needs: Vec<usize>,
    /// The calls whose data it reads.
    pub(crate) feeds: Vec<usize>,
    pub(crate) touches: Vec<Touch>,
    /// The host memory that it takes, and that it fills.
    pub(crate) input: Option<Rows>,
    pub(crate) output: Option<Rows>,
    /// Each pointer of the driver's that it names: the address, the call that gave it, the offset.
    pub(crate) pointers: Vec<(u64, usize, u64)>,
    /// The map that it ends.
    pub(crate) unmaps: Option<usize>,
    pub(crate) allocates: Option<Arc<Store>>,
    pub(crate) contents: Contents,
    /// The launch that last wrote what it reads.
    pub(crate) origin: Option<Arc<Origin>>,
    /// The image that a command names.
    pub(crate) image: Option<Image>,
}

/// Whether the bytes that a call allocates or reads were ever initialised.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(crate) enum Contents {
    #[default]
    Defined,
    /// A kernel may have left some of them alone.
    Doubtful,
    Undefined,
}

#[derive(Clone)]
pub(crate) struct Touch {
    pub(crate) access: Access,
    /// The object, where a kernel's argument is one.
    pub(crate) object: Option<(Id, Memory)>,
    pub(crate) origin: Option<Arc<Origin>>,
}

/// A kernel's argument in one launch.
pub(crate) struct Origin {
    pub(crate) number: usize,
    pub(crate) kernel: Arc<str>,
    pub(crate) index: u64,
    pub(crate) param: Option<Param>,
}

struct Written {
    range: Range<u64>,
    by: usize,
    contents: Contents,
    origin: Option<Arc<Origin>>,
}

#[derive(Default)]
pub(crate) struct Flow {
    position: usize,
    memories: Memories,
    kernels: Kernels,
    /// The calls that made each object and set it up.
    makers: FxHashMap<Id, Vec<usize>>,
    /// By allocation: the call that made it, and those that wrote what it holds.
    stores: FxHashMap<u64, (usize, Vec<Written>)>,
    /// The call behind each of `memories.mappings()`, by object and address.
    maps: FxHashMap<(Id, u64), Vec<usize>>,
    /// What each command buffer touches.
    staged: FxHashMap<Id, Vec<Touch>>,
}

impl Facts {
    pub(crate) fn of(trace: &Trace) -> Vec<Facts> {
        let mut flow = Flow::default();
        trace.items.iter().map(|item| flow.take(item)).collect()
    }

    /// The type of the values that the call reads, as far as it is known.
    pub(crate) fn element(&self) -> Element {
        let param = self.origin.as_ref().and_then(|origin| origin.param.as_ref());
        let declared = param.and_then(|param| Element::of_type(&param.type_name));
        let pixels = self.image.and_then(|image| Element::of_channel(image.format[1]));
        pixels.or(declared).unwrap_or(Element::BYTE)
    }

    pub(crate) fn shared_stores(&self) -> impl Iterator<Item = (&Store, Rows)> {
        self.touches
            .iter()
            .filter_map(|touch| Some((&*touch.access.store, touch.access.store.shared?.0)))
    }
}

impl Origin {
    pub(crate) fn describe(&self) -> String {
        let name = self.param.as_ref().map(|param| &param.name).filter(|name| !name.is_empty());
        let name = name.map(|name| format!(" ({})", printable(name))).unwrap_or_default();
        format!("kernel {:?}, argument {}{name}", self.kernel, self.index)
    }
}

impl Flow {
    pub(crate) fn take(&mut self, item: &Item) -> Facts {
        let (call, mut facts) = (&item.call, Facts::default());
        let accepted = item.error().is_none();
        for id in named(call).filter(|id| !call.wait_list().contains(id)) {
            facts.needs.extend(self.makers.get(&id).into_iter().flatten());
        }
        self.find_pointers(call, &mut facts);
        self.kernels.take(self.position, item, &mut self.memories, &mut facts);
        match item.role() {
            Role::Command(_) | Role::Stage => self.command(item, &mut facts),
            Role::Create => facts.input = Memories::initial_rows(call),
            _ => {}
        }
        if accepted {
            self.note(item, &mut facts);
        }
        self.position += 1;
        facts
    }

    fn find_pointers(&self, call: &Call, facts: &mut Facts) {
        for (param, value) in call.params() {
            let addresses = match param.kind {
                Kind::HostPtr | Kind::SvmPtr => &[value.int()],
                Kind::Addresses(_) | Kind::ExecInfo(..) => value.ints(),
                _ => continue,
            };
            for &address in addresses {
                if let Some((memory, offset)) = self.memories.at(address)
                    && let Some(&(maker, _)) = self.stores.get(&memory.store.number)
                {
                    facts.pointers.push((address, maker, offset));
                    facts.needs.push(maker);
                }
            }
        }
    }

    fn command(&mut self, item: &Item, facts: &mut Facts) {
        let call = &item.call;
        let effects = self.memories.effects(call, item.reply.as_ref()).unwrap_or_default();
        let touch = |access| Touch { access, object: None, origin: None };
        facts.touches.extend(effects.accesses.into_iter().map(touch));
        (facts.input, facts.output) = (effects.input, effects.output);
        facts.image = named(call).find_map(|id| self.memories.get(id)?.image);
        if let Args::clEnqueueCommandBufferKHR { command_buffer, .. } = call.args() {
            facts.touches.extend(self.staged.get(&command_buffer).into_iter().flatten().cloned());
            facts.launches = true;
        }
        if let Some(at) = self.memories.unmapped(call) {
            let mapping = &self.memories.mappings()[at];
            let (object, address) = (mapping.object, mapping.rows.start());
            facts.unmaps = self.maps.get(&(object, address)).and_then(|maps| maps.last().copied());
            facts.needs.extend(facts.unmaps);
            if !object.is_null() {
                facts.pointers = facts.unmaps.map(|map| (address, map, 0)).into_iter().collect();
            }
        }
    }

    /// Takes in what a call that was accepted has changed.
    fn note(&mut self, item: &Item, facts: &mut Facts) {
        let (call, position) = (&item.call, self.position);
        let unfinished = Reply::default();
        let reply = item.reply.as_ref().unwrap_or(&unfinished);
        self.makers.extend(made(call, reply).map(|id| (id, vec![position])));
        let sets_up = matches!(
            call.entry,
            Entry::clSetProgramSpecializationConstant
                | Entry::clFinalizeCommandBufferKHR
                | Entry::clSetCommandQueueProperty
                | Entry::clSetDefaultDeviceCommandQueue
        );
        if sets_up || matches!(item.role(), Role::Build | Role::Stage) {
            // It needs what came before, so it stands for all of that.
            self.makers.insert(call.subject(), vec![position]);
        }
        match (item.role(), call.row().returns) {
            (Role::Create, Returns::Object(cltape_api::Class::Mem) | Returns::Pointer) => {
                self.allocate(item, reply, facts);
            }
            (Role::Stage, _) => {
                self.staged.entry(call.subject()).or_default().append(&mut facts.touches);
                facts.launches = false;
            }
            (Role::Command(_), _) => {
                self.track_mappings(call, reply, facts);
                self.move_data(item, facts);
            }
            _ => {}
        }
        if item.role() == Role::Free || call.entry == Entry::clEnqueueSVMFree {
            facts.pointers.iter().for_each(|&(address, ..)| _ = self.memories.free(address));
        }
    }

    fn allocate(&mut self, item: &Item, reply: &Reply, facts: &mut Facts) {
        let Some(store) = self.memories.create(&item.call, reply).map(|made| made.store.clone())
        else {
            return;
        };
        if self.stores.contains_key(&store.number) {
            return;
        }
        if facts.input.is_none() && item.received().is_none() {
            facts.contents = Contents::Undefined;
        }
        let (range, by) = (0..store.size, self.position);
        let first = Written { range, by, contents: facts.contents, origin: None };
        self.stores.insert(store.number, (by, vec![first]));
        facts.allocates = Some(store);
    }

    fn track_mappings(&mut self, call: &Call, reply: &Reply, facts: &Facts) {
        if let Some(mapping) = self.memories.mapping(call, reply) {
            self.maps
                .entry((mapping.object, mapping.rows.start()))
                .or_default()
                .push(self.position);
        } else if let Some(at) = self.memories.unmapped(call).filter(|_| facts.unmaps.is_some()) {
            let mapping = &self.memories.mappings()[at];
            self.maps.entry((mapping.object, mapping.rows.start())).or_default().pop();
        } else {
            return;
        }
        self.memories.track_mappings(call, reply);
    }

    fn move_data(&mut self, item: &Item, facts: &mut Facts) {
        for (store, rows) in facts.shared_stores() {
            let is_it = |found: &Attachment| matches!(found, Attachment::SharedBefore { address, .. } if *address == rows.start());
            if item.attachments.iter().any(is_it) {
                self.write(store, 0..store.size, Contents::Defined, None);
            }
        }
        let map_flags = item.call.find(|kind| kind == Kind::Flags(cltape_api::Group::MapFlags));
        if map_flags.int() & cl::CL_MAP_WRITE_INVALIDATE_REGION != 0 {
            facts.contents = Contents::Undefined;
            return;
        }
        let mut read = Vec::new();
        for Touch { access, .. } in
            facts.touches.iter().filter(|it| it.access.mode != Mode::Overwrite)
        {
            let earlier = self.stores.get(&access.store.number).into_iter().flat_map(|it| &it.1);
            let overlaps = |written: &&Written| {
                written.range.start < access.range.end && access.range.start < written.range.end
            };
            for written in earlier.filter(overlaps) {
                facts.feeds.extend(Some(written.by).filter(|&by| by != self.position));
                facts.origin = written.origin.clone().or(facts.origin.take());
                read.push(written.contents);
            }
        }
        let is_copy =
            !facts.launches && facts.touches.iter().all(|it| it.access.mode != Mode::Modify);
        facts.contents = match read.iter().find(|&&contents| contents != Contents::Defined) {
            None => Contents::Defined,
            _ if is_copy && read.iter().all(|&it| it == Contents::Undefined) => Contents::Undefined,
            _ => Contents::Doubtful,
        };
        for Touch { access, origin, .. } in
            facts.touches.iter().filter(|it| it.access.mode != Mode::Read)
        {
            let origin = origin.as_ref().or(facts.origin.as_ref()).cloned();
            self.write(&access.store, access.range.clone(), facts.contents, origin);
        }
    }

    fn write(
        &mut self,
        store: &Store,
        range: Range<u64>,
        contents: Contents,
        origin: Option<Arc<Origin>>,
    ) {
        let by = self.position;
        let (_, earlier) = self.stores.entry(store.number).or_insert((by, Vec::new()));
        for written in earlier.iter_mut().filter(|written| written.range.start >= range.start) {
            written.range.start = written.range.start.max(range.end);
        }
        for written in earlier.iter_mut().filter(|written| written.range.end <= range.end) {
            written.range.end = written.range.end.min(range.start);
        }
        earlier.retain(|written| !written.range.is_empty());
        earlier.push(Written { range, by, contents, origin });
    }
}

/// These calls, and all that they lead to by `edges`.
pub(crate) fn reach<I: IntoIterator<Item = usize>>(
    count: usize,
    from: impl IntoIterator<Item = usize>,
    edges: impl Fn(usize) -> I,
) -> Vec<bool> {
    let (mut reached, mut due) = (vec![false; count], Vec::from_iter(from));
    while let Some(position) = due.pop() {
        if !std::mem::replace(&mut reached[position], true) {
            due.extend(edges(position));
        }
    }
    reached
}
