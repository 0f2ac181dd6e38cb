//! Looking at a launch's buffers and images by calls that the application did not make.

use cltape_api::{Entry, Id, Kind, Value, cl};
use cltape_format::{Attachment, Blob};
use cltape_state::{Memory, Mode};

use crate::flow::Facts;
use crate::progress::Progress;
use crate::trace::{Item, Trace};

/// Stands for host memory. No SVM lies there.
pub(crate) const NOWHERE: u64 = 1;

/// A blocking read of a whole object on the queue of `launch`, once that could run.
pub(crate) fn read(launch: &Item, id: Id, memory: &Memory) -> Item {
    let triple = |sizes: [u64; 3]| Value::Ints(sizes.into_iter().collect());
    let (entry, shape) = match memory.image {
        None => (Entry::clEnqueueReadBuffer, vec![Value::Int(0), Value::Int(memory.size())]),
        Some(image) => {
            let shape = vec![triple([0; 3]), triple(image.extent), Value::Int(0), Value::Int(0)];
            (Entry::clEnqueueReadImage, shape)
        }
    };
    let leading = [Value::Id(launch.call.subject()), Value::Id(id), Value::Int(1)];
    let waits = launch.call.wait_list();
    let list = if waits.is_empty() { Value::Null } else { Value::Ids(waits.into()) };
    let trailing = [Value::pointer(NOWHERE), Value::Int(waits.len() as u64), list];
    let values = leading.into_iter().chain(shape).chain(trailing);
    Item { is_read_back: true, ..Item::added(launch.number, entry, values) }
}

/// A write of `data` to the object that one of these reads has read.
pub(crate) fn write_back(read: &Item, data: Blob) -> Item {
    let is_image = read.call.entry == Entry::clEnqueueReadImage;
    let entry = if is_image { Entry::clEnqueueWriteImage } else { Entry::clEnqueueWriteBuffer };
    let mut item = Item::added(read.number, entry, read.call.values.iter().cloned());
    item.attachments.push(Attachment::Sent(data));
    item
}

/// The objects that a launch uses in such a way, each once.
pub(crate) fn objects(facts: &Facts, wanted: impl Fn(Mode) -> bool) -> Vec<(Id, &Memory)> {
    let touches = facts.touches.iter().filter(|touch| wanted(touch.access.mode));
    let mut objects: Vec<_> =
        touches.filter_map(|it| it.object.as_ref()).map(|(id, it)| (*id, it)).collect();
    objects.sort_by_key(|object| object.0);
    objects.dedup_by_key(|object| object.0);
    objects
}

/// Lets the host read and write every object.
pub(crate) fn open_to_host(items: &mut [Item]) {
    const CLOSED: u64 =
        cl::CL_MEM_HOST_NO_ACCESS | cl::CL_MEM_HOST_READ_ONLY | cl::CL_MEM_HOST_WRITE_ONLY;
    let is_flags = |kind| kind == Kind::Flags(cltape_api::Group::MemFlags);
    for item in items.iter_mut().filter(|item| item.succeeded()) {
        item.set(is_flags, Value::Int(item.call.find(is_flags).int() & !CLOSED));
    }
}

/// The trace with reads of all that each launch may have written. A launch that waits for a user
/// event has none.
pub(crate) fn after_each_launch(trace: &Trace) -> Trace {
    let (mut items, mut progress) = (Vec::new(), Progress::default());
    for ((at, item), facts) in trace.items.iter().enumerate().zip(Facts::of(trace)) {
        items.push(item.clone());
        progress.take(at, &item.call, item.reply.as_ref());
        let finish = Item::finish(item.number, item.call.subject());
        let is_launch = facts.launches && facts.kernel.is_some() && item.succeeded();
        if !is_launch || progress.is_held(&finish.call) {
            continue;
        }
        if progress.place(&item.call).is_some_and(|place| !place.precedes_all) {
            items.push(finish);
        }
        let written = objects(&facts, |mode| mode != Mode::Read);
        items.extend(written.into_iter().map(|(id, memory)| read(item, id, memory)));
    }
    open_to_host(&mut items);
    Trace { items, ..trace.clone() }
}
