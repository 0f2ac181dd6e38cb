//! The few facts about earlier calls without which a later call cannot be read. C does not say how
//! long these arrays are, and to read too much would put the application's stack into a capture.

use std::sync::LazyLock;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::{Acquire, Release};

use cltape_api::{
    Args, Call, Class, Entry, Extension, Id, Kind, MemoryType, Origin, Reply, Role, Value, cl,
};
use parking_lot::{Mutex, MutexGuard};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::raw::{self, WORD};

#[derive(Default)]
struct Known {
    /// Their fill colour is one float, and not four.
    depth_images: FxHashSet<Id>,
    /// An origin in one of these has a fourth element, which is the mip level.
    mipmapped_volumes: FxHashSet<Id>,
    /// The Qualcomm recording that each queue is adding its launches to.
    open_recordings: FxHashMap<Id, Id>,
    /// The `work_dim` of each launch in a recording, and of a mutable command.
    dimensions: FxHashMap<Id, Vec<u32>>,
}

static KNOWN: LazyLock<Mutex<Known>> = LazyLock::new(Mutex::default);
/// Lets the usual application, which has none of these objects, go without the lock.
static IS_USED: AtomicBool = AtomicBool::new(false);

fn known() -> Option<MutexGuard<'static, Known>> {
    IS_USED.load(Acquire).then(|| KNOWN.lock())
}

fn to_change() -> MutexGuard<'static, Known> {
    IS_USED.store(true, Release);
    KNOWN.lock()
}

pub(super) fn dimensions_in_recording(recording: Id, dispatch: u32) -> Option<u32> {
    known()?.dimensions.get(&recording)?.get(dispatch as usize).copied()
}

pub(super) fn dimensions_of(mutable_command: Id) -> Option<u32> {
    dimensions_in_recording(mutable_command, 0)
}

/// The recording that a call adds a launch to, if its queue is recording.
#[inline]
pub(super) fn recording_of(call: &Call) -> Option<Id> {
    (call.entry == Entry::clEnqueueNDRangeKernel).then_some(())?;
    known()?.open_recordings.get(&call.subject()).copied()
}

/// Reads a command's fill colour and origins again, where its images give them another length.
///
/// # Safety
/// `words` are the C arguments of `call`.
#[inline]
pub(super) unsafe fn correct_lengths(call: &mut Call, words: &[u64]) {
    if !IS_USED.load(Acquire) || call.row().memory_type() != Some(MemoryType::Image) {
        return;
    }
    let (known, params) = (KNOWN.lock(), call.row().params);
    let of = |kind| (0..params.len()).filter(move |&at| params[at].kind == kind);
    let objects: Vec<_> = of(Kind::Handle(Class::Mem)).map(|at| call.values[at].id()).collect();
    // The last triple is the region. Only a copy between two images has two origins.
    let origins: Vec<_> = of(Kind::Triple).rev().skip(1).collect();
    for (number, &at) in origins.iter().rev().enumerate() {
        let images = if origins.len() == 1 { &objects[..] } else { &objects[number..=number] };
        let has_level = images.iter().any(|image| known.mipmapped_volumes.contains(image));
        if has_level && words[at] != 0 && raw::continues(words[at], 4 * WORD as u64) {
            // SAFETY: the first byte is the application's promise, and `continues` checked the rest.
            call.values[at] = Value::Ints(unsafe { raw::ints(words[at], 4, WORD) });
        }
    }
    for at in of(Kind::FillColor).filter(|&at| words[at] != 0) {
        if known.depth_images.contains(&objects[0]) {
            // SAFETY: the application passed this pointer as the colour of a depth image.
            let depth = unsafe { raw::bytes(words[at], 4) };
            call.values[at] = Value::from_bytes(&[depth, &[0; 12]].concat());
        }
    }
}

/// Takes in a call that has been answered.
#[inline]
pub(super) fn note(call: &Call, reply: &Reply) {
    let row = call.row();
    if (row.role == Role::Create || row.extension.is_some()) && reply.succeeded(call) {
        note_success(call, reply);
    }
}

fn note_success(call: &Call, reply: &Reply) {
    let (row, subject, made) = (call.row(), call.subject(), reply.result.id());
    let is_qualcomm = row.extension == Some(Extension::cl_qcom_recordable_queues);
    match (row.role, call.args()) {
        (Role::Create, _) if made.is(Class::Mem) => note_image(call, made),
        (Role::Create, _) if is_qualcomm => _ = to_change().open_recordings.insert(subject, made),
        (Role::Set | Role::Release, _) if is_qualcomm => {
            to_change().open_recordings.retain(|_, open| *open != subject);
        }
        (Role::Stage, Args::clEnqueueNDRangeKernel { work_dim, .. }) => {
            let mutable = reply.output(call, |kind| matches!(kind, Kind::OutObject(_)));
            let recording = (row.origin == Origin::Recorded).then_some(subject);
            if let Some(owner) = recording.or(mutable.map(Value::id)) {
                to_change().dimensions.entry(owner).or_default().push(work_dim as u32);
            }
        }
        _ => {}
    }
}

fn note_image(call: &Call, image: Id) {
    const VOLUMES: [u32; 2] = [cl::CL_MEM_OBJECT_IMAGE3D, cl::CL_MEM_OBJECT_IMAGE2D_ARRAY];
    if call.find(|kind| kind == Kind::Format).ints().first() == Some(&cl::CL_DEPTH.into()) {
        to_change().depth_images.insert(image);
    }
    if let &[kind, .., levels, _, _] = call.find(|kind| kind == Kind::Descriptor).ints()
        && levels > 1
        && VOLUMES.contains(&(kind as u32))
    {
        to_change().mipmapped_volumes.insert(image);
    }
}
