//! Moving bytes between the host and a part of the emulated device's memory.

use std::ops::Range;
use std::sync::Arc;

use cltape_api::{Call, Entry, Id, Ints, Value, call, cl};
use cltape_format::{Blob, Capture};
use cltape_state::{Command, Part, Rows, Store, Tracker, Transfer};

use super::Result;
use super::device::Device;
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
        let context = self.owner.context(device)?.id();
        let first = device.first_device(Entry::clGetContextInfo, context, cl::CL_CONTEXT_DEVICES);
        let owned_queue = device.create(call!(clCreateCommandQueue, context, first))?;
        let (queue, pointer, length) = (owned_queue.value.id(), host.pointer(), host.length());
        let run = |command: Call| {
            device.demand(&command)?;
            device.demand(&call!(clFinish, queue)).map(drop)
        };
        if let (Id::NULL, Shape::Linear(range)) = (self.owner.id, &self.shape) {
            let svm = self.owner.twin(device)?.to_pointer().offset(range.start);
            let [from, to] = if is_upload { [pointer, svm] } else { [svm, pointer] };
            return run(call!(clEnqueueSVMMemcpy, queue, cl::CL_TRUE, to, from, length));
        }
        let buffer = device.create(call!(
            clCreateBuffer,
            context,
            cl::CL_MEM_USE_HOST_PTR,
            length,
            pointer
        ))?;
        let (own, ints) = (buffer.value.id(), |ints: &[u64]| Value::Ints(ints.into()));
        run(match &self.shape {
            Shape::Linear(range) => {
                let (own, theirs) = ((own, 0), (self.owner.twin(device)?.id(), range.start));
                let [from, to] = if is_upload { [own, theirs] } else { [theirs, own] };
                call!(clEnqueueCopyBuffer, queue, from.0, to.0, from.1, to.1, length)
            }
            Shape::Rectangle(object, origin, size, pitches) => {
                let own = (own, ints(&[0; 3]), [0; 2]);
                let theirs = (object.twin(device)?.id(), ints(origin), *pitches);
                let [from, to] = if is_upload { [own, theirs] } else { [theirs, own] };
                let leading = [Value::Id(queue), Value::Id(from.0), Value::Id(to.0), from.1, to.1];
                let pitches = from.2.into_iter().chain(to.2).map(Value::Int);
                Call::new(
                    Entry::clEnqueueCopyBufferRect,
                    leading.into_iter().chain([ints(size)]).chain(pitches),
                )
            }
            Shape::Pixels(image, origin, size) => {
                let (image, origin, size) = (image.twin(device)?, ints(origin), ints(size));
                match is_upload {
                    true => call!(clEnqueueCopyBufferToImage, queue, own, image, 0, origin, size),
                    false => call!(clEnqueueCopyImageToBuffer, queue, image, own, origin, size, 0),
                }
            }
        })?;
        if is_upload {
            return Ok(());
        }
        run(call!(clEnqueueReadBuffer, queue, own, cl::CL_TRUE, 0, length, pointer))
    }
}
