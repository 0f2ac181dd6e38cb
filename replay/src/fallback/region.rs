//! Moving bytes between the host and a part of the emulated device's memory.

use std::ops::Range;
use std::sync::Arc;

use cltape_api::{Call, Entry, Id, Ints, Value, cl};
use cltape_format::{Blob, Capture};
use cltape_state::{Command, Part, Rows, Store, Tracker, Transfer};

use super::Result;
use super::device::{Device, Owned};
use super::object::{Object, Objects};

/// A part of an allocation. On the host its bytes have no padding.
#[derive(Clone)]
pub(crate) struct Region {
    /// The object that the allocation was made for.
    owner: Arc<Object>,
    shape: Shape,
}

#[derive(Clone)]
enum Shape {
    Linear(Range<u64>),
    /// Of a buffer: its origin, its size and its pitches.
    Rectangle(Arc<Object>, Ints, Ints, [u64; 2]),
    /// Of an image: its origin and its size.
    Pixels(Arc<Object>, Ints, Ints),
}

/// Bytes for the device.
pub(crate) enum Data {
    Recorded(Blob),
    Copied(Vec<u8>),
}

impl Region {
    /// The device's side of a read, a write or a map.
    pub(super) fn of(call: &Call, command: &Command, known: &Objects) -> Option<Region> {
        let [operand] = &command.operands[..] else { return None };
        let shape = match Transfer::of(call.args()) {
            Some(Transfer::Host(Part::Rect { buffer, origin, region, pitch }, _)) => {
                Shape::Rectangle(known.get(buffer)?, origin.into(), region.into(), pitch)
            }
            Some(
                Transfer::Host(Part::Pixels { image, origin, region }, _)
                | Transfer::Map(Part::Pixels { image, origin, region }, _),
            ) => Shape::Pixels(known.get(image)?, origin.into(), region.into()),
            _ => Shape::Linear(operand.access.range.clone()),
        };
        Some(Region { owner: known.owner(&operand.access.store)?, shape })
    }

    /// A range of an allocation, or all of it if it is an image's.
    pub(super) fn within(
        store: &Store,
        range: Range<u64>,
        known: &Objects,
        tracker: &Tracker,
    ) -> Option<Region> {
        let owner = known.owner(store)?;
        let shape = match tracker.memories.get(owner.id).and_then(|memory| memory.image) {
            Some(image) => Shape::Pixels(owner.clone(), [0; 3][..].into(), image.extent[..].into()),
            None => Shape::Linear(range),
        };
        Some(Region { owner, shape })
    }

    pub(super) fn is_linear(&self) -> bool {
        matches!(self.shape, Shape::Linear(_))
    }

    pub(super) fn upload(
        &self,
        data: &Data,
        device: &Arc<Device>,
        capture: &Capture,
    ) -> Result<()> {
        let length = match data {
            Data::Recorded(blob) => blob.length,
            Data::Copied(bytes) => bytes.len() as u64,
        };
        let (scratch, mut position) = (device.scratch(length)?, 0);
        let rows = Rows::linear(scratch.pointer, length).expect("it was allocated");
        let mut put = |piece: &[u8]| {
            rows.write(device.host, position, piece);
            position += piece.len() as u64;
            Ok(())
        };
        match data {
            Data::Recorded(blob) => capture.stream(*blob, &mut put).map_err(|it| it.to_string())?,
            Data::Copied(bytes) => _ = put(bytes),
        }
        self.transfer(rows, true, device)
    }

    pub(super) fn download(&self, to: Rows, device: &Arc<Device>) -> Result<()> {
        let scratch = device.scratch(to.length())?;
        let rows = Rows::linear(scratch.pointer, to.length()).expect("it was allocated");
        self.transfer(rows, false, device)?;
        rows.read(device.host, &mut |bytes| to.write(device.host, 0, bytes));
        Ok(())
    }

    /// The bytes pass through a buffer of cltape's own, since the flags of the application's may
    /// forbid the host to read or write it.
    fn transfer(&self, host: Rows, is_upload: bool, device: &Arc<Device>) -> Result<()> {
        if host.length() == 0 {
            return Ok(());
        }
        let context = self.owner.context(device)?;
        let queue = [context.clone(), device.device_of(&context)];
        let queue = device.create(Entry::clCreateCommandQueue, queue)?;
        let (pointer, length) = (Value::pointer(host.pointer()), Value::Int(host.length()));
        let (yes, zero) = (Value::Int(1), Value::Int(0));
        // Gives the source and the target of a copy.
        let ordered =
            |own: Value, theirs: Value| if is_upload { [own, theirs] } else { [theirs, own] };
        if let (Id::NULL, Shape::Linear(range)) = (self.owner.id, &self.shape) {
            let svm = self.owner.twin(device)?.to_pointer().offset(range.start);
            let [source, target] = ordered(pointer, Value::pointer(svm));
            return enqueue(
                device,
                &queue,
                Entry::clEnqueueSVMMemcpy,
                vec![yes, target, source, length],
            );
        }
        let flags = Value::Int(cl::CL_MEM_USE_HOST_PTR);
        let buffer = device
            .create(Entry::clCreateBuffer, [context, flags, length.clone(), pointer.clone()])?;
        let (own, ints) = (buffer.value.clone(), |ints: &[u64]| Value::Ints(ints.into()));
        let (entry, values) = match &self.shape {
            Shape::Linear(range) => {
                let objects = ordered(own.clone(), self.owner.twin(device)?);
                let offsets = ordered(zero.clone(), Value::Int(range.start));
                (
                    Entry::clEnqueueCopyBuffer,
                    [&objects[..], &offsets, std::slice::from_ref(&length)].concat(),
                )
            }
            Shape::Rectangle(object, origin, size, pitches) => {
                let objects = ordered(own.clone(), object.twin(device)?);
                let origins = ordered(ints(&[0; 3]), ints(origin));
                let mut pitches = [[0; 2], *pitches];
                pitches.rotate_left(usize::from(!is_upload));
                let pitches =
                    Vec::from_iter(pitches.as_flattened().iter().map(|&it| Value::Int(it)));
                (
                    Entry::clEnqueueCopyBufferRect,
                    [&objects[..], &origins, &[ints(size)], &pitches].concat(),
                )
            }
            Shape::Pixels(image, origin, size) if is_upload => {
                let values =
                    vec![own.clone(), image.twin(device)?, zero.clone(), ints(origin), ints(size)];
                (Entry::clEnqueueCopyBufferToImage, values)
            }
            Shape::Pixels(image, origin, size) => {
                let values =
                    vec![image.twin(device)?, own.clone(), ints(origin), ints(size), zero.clone()];
                (Entry::clEnqueueCopyImageToBuffer, values)
            }
        };
        enqueue(device, &queue, entry, values)?;
        if is_upload {
            return Ok(());
        }
        enqueue(device, &queue, Entry::clEnqueueReadBuffer, vec![own, yes, zero, length, pointer])
    }
}

/// Runs a command to its end. `values` are its arguments after the queue.
fn enqueue(device: &Device, queue: &Owned, entry: Entry, values: Vec<Value>) -> Result<()> {
    device.demand(&Call::new(entry, [queue.value.clone()].into_iter().chain(values)))?;
    device.demand(&Call::new(Entry::clFinish, [queue.value.clone()])).map(drop)
}
