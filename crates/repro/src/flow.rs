//! What each call needs from earlier ones: its objects, and the data that it reads.

use std::fmt;
use std::ops::Range;
use std::sync::{Arc, LazyLock};

use cltape_api::{Args, Call, Id, Kind, Role};
use cltape_format::Attachment;
use cltape_format::text::printable;
use cltape_source::Param;
use cltape_state::{
    Access, Analyses, Image, MapAction, Memories, Memory, Mode, Operand, Place, Rows, Settings,
    Store, Tracker, Via,
};
use rustc_hash::FxHashMap;

use crate::numbers::Element;
use crate::pixels::Pixels;
use crate::trace::{Item, Trace, named, programs};
use crate::writers::{Feeds, Writers};

/// What is known of one call. Other calls are named by their positions.
#[derive(Default)]
pub(crate) struct Facts {
    /// The kernel that it creates, asks about, sets up or launches.
    pub(crate) kernel: Option<Arc<str>>,
    pub(crate) launches: bool,
    /// Where a command stands in its queue.
    pub(crate) place: Option<Place>,
    /// The parameter that it sets.
    pub(crate) param: Option<Param>,
    /// The calls without which it would not be valid. Its wait list is not among them.
    pub(crate) needs: Vec<usize>,
    pub(crate) feeds: Feeds,
    pub(crate) touches: Vec<Touch>,
    /// The host memory that it takes, and that it fills.
    pub(crate) input: Option<Rows>,
    pub(crate) output: Option<Rows>,
    /// Each pointer of the driver's that it names: the address, the call that gave it, the offset.
    pub(crate) pointers: Vec<(u64, usize, u64)>,
    /// The map that it ends.
    pub(crate) unmaps: Option<usize>,
    pub(crate) allocates: Option<Arc<Store>>,
    pub(crate) definedness: Definedness,
    /// The launch that last wrote what it reads.
    pub(crate) origin: Option<Arc<Origin>>,
    /// The image that a command names.
    pub(crate) image: Option<Image>,
}

/// Whether the bytes that a call allocates or reads were ever initialised.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(crate) enum Definedness {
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
#[derive(PartialEq, Eq)]
pub(crate) struct Origin {
    pub(crate) number: usize,
    pub(crate) kernel: Arc<str>,
    pub(crate) index: u64,
    pub(crate) param: Option<Param>,
    /// The type of its channels, if it is an image.
    channel: Option<u32>,
}

/// It shows the tracker every call, so the tracker's numbers are positions.
pub(crate) struct Flow {
    tracker: Tracker,
    /// The call that each destroyed object would need, for calls that still name it.
    destroyed: FxHashMap<Id, usize>,
    /// By allocation, the calls that wrote what it holds.
    written: FxHashMap<u64, Writers>,
}

impl Default for Flow {
    fn default() -> Flow {
        // A reduction meets the same source in every try.
        static ANALYSES: LazyLock<Arc<Analyses>> = LazyLock::new(Arc::default);
        let tracker =
            Tracker::new(Settings { analyses: Some(ANALYSES.clone()), ..Settings::default() });
        Flow { tracker, destroyed: FxHashMap::default(), written: FxHashMap::default() }
    }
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
        let channel = self.image.map(|image| image.format[1]).or(self.written_channel());
        channel.and_then(Element::of_channel).or(declared).unwrap_or(Element::BYTE)
    }

    fn written_channel(&self) -> Option<u32> {
        self.origin.as_ref()?.channel
    }

    /// Whether a kernel had to round those values to write them to an image.
    pub(crate) fn is_rounded(&self) -> bool {
        self.written_channel().is_some_and(crate::pixels::is_rounded)
    }

    pub(crate) fn pixels(&self, call: &Call) -> Option<Pixels> {
        Pixels::of(call, self.image?)
    }

    pub(crate) fn shared_stores(&self) -> impl Iterator<Item = (&Store, Rows)> {
        self.touches
            .iter()
            .filter_map(|touch| Some((&*touch.access.store, touch.access.store.shared?.0)))
    }
}

impl fmt::Display for Origin {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let name = self.param.as_ref().map(|param| &param.name).filter(|name| !name.is_empty());
        let name = name.map(|name| format!(" ({})", printable(name))).unwrap_or_default();
        write!(f, "kernel {:?}, argument {}{name}", self.kernel, self.index)
    }
}

impl Flow {
    pub(crate) fn tracker(&self) -> &Tracker {
        &self.tracker
    }

    pub(crate) fn take(&mut self, item: &Item) -> Facts {
        let (call, mut facts) = (&item.call, Facts::default());
        let changed_by =
            |id| self.tracker.get(id).map(|it| it.changed_by).or(self.destroyed.get(&id).copied());
        // The events of a wait list are left out.
        let mut listed = call.wait_list().iter().peekable();
        facts.needs.extend(
            named(call).filter(|id| listed.next_if_eq(&id).is_none()).filter_map(changed_by),
        );
        self.find_pointers(call, &mut facts);
        self.find_kernel(call, &mut facts);
        let mapping = match item.role() {
            Role::Command(_) | Role::Stage => self.find_operands(item, &mut facts),
            _ => MapAction::None,
        };
        self.tracker.begin(call, item.reply.as_ref(), programs::tracker_facts(item));
        let destroyed = self.tracker.take_destroyed();
        self.destroyed.extend(destroyed.iter().map(|it| (it.id, it.state.changed_by)));
        match item.role() {
            Role::Create => self.allocate(item, &mut facts),
            _ if item.error().is_some() => {}
            Role::Stage => (facts.touches, facts.launches) = (Vec::new(), false),
            Role::Command(_) => self.move_data(item, mapping, &mut facts),
            _ => {}
        }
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
                if let Some((memory, offset)) = self.tracker.memories.at(address) {
                    facts.pointers.push((address, memory.store.made_by, offset));
                    facts.needs.push(memory.store.made_by);
                }
            }
        }
    }

    fn find_kernel(&self, call: &Call, facts: &mut Facts) {
        facts.kernel = self.tracker.kernel_of(call).map(Arc::from);
        let id = call.launched().unwrap_or(call.subject());
        let Some(kernel) = self.tracker.kernel(id) else { return };
        if let (Role::Set, Some(index)) = (call.row().role, call.argument_index()) {
            facts.param = self.tracker.parameter(id, index).cloned();
        } else if call.launched().is_some()
            || matches!(
                call.args(),
                Args::clCloneKernel { .. } | Args::clGetKernelWorkGroupInfo { .. }
            )
        {
            facts.needs.extend(kernel.arguments.iter().map(|slot| slot.set_by));
            facts.needs.extend(kernel.exec_info.values().map(|(_, set_by)| set_by));
        }
    }

    fn find_operands(&self, item: &Item, facts: &mut Facts) -> MapAction {
        let (call, memories) = (&item.call, &self.tracker.memories);
        let command = self.tracker.describe(call, item.reply.as_ref());
        (facts.launches, facts.input, facts.output) =
            (command.is_launch, command.input, command.output);
        facts.place = self.tracker.place(call);
        facts.image = named(call).find_map(|id| memories.get(id)?.image);
        for Operand { access, object, via } in command.operands {
            let origin = match via {
                Via::AssumedGlobals => continue,
                Via::Argument(kernel, index) => {
                    let param = kernel.params.get(index as usize).cloned();
                    let (number, kernel) = (item.number, kernel.name.as_str().into());
                    let channel = memories.get(object).and_then(|it| Some(it.image?.format[1]));
                    Some(Arc::new(Origin { number, kernel, index, param, channel }))
                }
                _ => None,
            };
            let object = memories.get(object).map(|memory| (object, memory.clone()));
            facts.touches.push(Touch { access, object, origin });
        }
        if let MapAction::Unmap { address, mapped_by } = command.mapping {
            facts.unmaps = Some(mapped_by);
            facts.needs.push(mapped_by);
            if memories.unmapped(call).is_some_and(|mapping| !mapping.object.is_null()) {
                facts.pointers = vec![(address, mapped_by, 0)];
            }
        }
        command.mapping
    }

    fn allocate(&mut self, item: &Item, facts: &mut Facts) {
        facts.input = Memories::initial_rows(&item.call);
        let made = item.reply.as_ref().and_then(|reply| self.tracker.memories.made(reply));
        facts.image = made.and_then(|memory| memory.image);
        let Some(store) = made.filter(|memory| !memory.is_view).map(|it| it.store.clone()) else {
            return;
        };
        if facts.input.is_none() && item.received().is_none() {
            facts.definedness = Definedness::Undefined;
        }
        self.write(&store, 0..store.size, facts.definedness, None);
        facts.allocates = Some(store);
    }

    fn move_data(&mut self, item: &Item, mapping: MapAction, facts: &mut Facts) {
        for (store, rows) in facts.shared_stores() {
            let is_it = |found: &Attachment| matches!(found, Attachment::SharedBefore { address, .. } if *address == rows.start());
            if item.attachments.iter().any(is_it) {
                self.write(store, 0..store.size, Definedness::Defined, None);
            }
        }
        if mapping == MapAction::MapInvalidated {
            facts.definedness = Definedness::Undefined;
            return;
        }
        let (mut read, at) = (Vec::new(), self.tracker.number());
        for Touch { access, .. } in
            facts.touches.iter().filter(|it| it.access.mode != Mode::Overwrite)
        {
            let Some(writers) = self.written.get_mut(&access.store.number) else { continue };
            read.extend(writers.definedness(&access.range));
            let origin = writers.read(at, &access.range, facts.launches, &mut facts.feeds);
            facts.origin = origin.or(facts.origin.take());
        }
        let is_copy =
            !facts.launches && facts.touches.iter().all(|it| it.access.mode != Mode::Modify);
        facts.definedness =
            match read.iter().find(|&&definedness| definedness != Definedness::Defined) {
                None => Definedness::Defined,
                _ if is_copy && read.iter().all(|&it| it == Definedness::Undefined) => {
                    Definedness::Undefined
                }
                _ => Definedness::Doubtful,
            };
        for Touch { access, origin, .. } in
            facts.touches.iter().filter(|it| it.access.mode != Mode::Read)
        {
            let origin = origin.as_ref().or(facts.origin.as_ref()).cloned();
            self.write(&access.store, access.range.clone(), facts.definedness, origin);
        }
    }

    fn write(
        &mut self,
        store: &Store,
        range: Range<u64>,
        definedness: Definedness,
        origin: Option<Arc<Origin>>,
    ) {
        if !range.is_empty() {
            let writers = self.written.entry(store.number).or_default();
            writers.write(self.tracker.number(), range, definedness, origin);
        }
    }
}

/// A graph of the flow of data. Each call has a node at its position, and after all those comes one
/// more for each, which stands for the data that the call reads. This gives the edges from a node.
pub(crate) fn data_edges(facts: &[Facts], node: usize) -> Vec<usize> {
    let Some(at) = node.checked_sub(facts.len()) else { return vec![facts.len() + node] };
    let Feeds { writers, readers } = &facts[at].feeds;
    writers.iter().copied().chain(readers.iter().map(|at| facts.len() + at)).collect()
}

/// For each call, whether its data reaches one of these calls, or it is one of them.
pub(crate) fn feeding(facts: &[Facts], calls: impl IntoIterator<Item = usize>) -> Vec<bool> {
    let mut reached = reach(2 * facts.len(), calls, |node| data_edges(facts, node));
    reached.truncate(facts.len());
    reached
}

/// These calls, and all that they lead to by `edges`.
pub(crate) fn reach<I: IntoIterator<Item = usize>>(
    count: usize,
    from: impl IntoIterator<Item = usize>,
    mut edges: impl FnMut(usize) -> I,
) -> Vec<bool> {
    let (mut reached, mut due) = (vec![false; count], Vec::from_iter(from));
    while let Some(position) = due.pop() {
        if !std::mem::replace(&mut reached[position], true) {
            due.extend(edges(position));
        }
    }
    reached
}
