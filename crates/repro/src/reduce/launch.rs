//! Shrinking a launch: its work-items, its buffers, and the data in them.

use anyhow::Result;
use cltape_api::{Args, Entry, Id, Kind, Value};
use cltape_format::Attachment;

use super::{Reducer, largest_set};
use crate::data::Data;
use crate::trace::{Trace, named};

/// The data of a transfer is made zero in this many parts.
const PARTS: usize = 8;

/// The offset, global size and local size of a launch. Those that it does not give are empty.
type Shape = [Vec<u64>; 3];

/// Smaller shapes to try, the boldest first.
fn smaller(shape: &Shape) -> Vec<Shape> {
    let [offset, global, local] = shape;
    let ones = |sizes: &Vec<u64>| vec![1; sizes.len()];
    let mut all = vec![[offset.clone(), ones(global), ones(local)]];
    all.extend((!local.is_empty()).then(|| [offset.clone(), local.clone(), local.clone()]));
    for (axis, &size) in global.iter().enumerate().filter(|(_, size)| **size > 1) {
        let group = local.get(axis).copied().unwrap_or(1).max(1);
        let is_one_group = size <= group;
        let half = if is_one_group { size / 2 } else { size.div_ceil(group) / 2 * group };
        for (start, size) in [(0, half), (half, size - half)] {
            let [mut offset, mut global, mut local] = shape.clone();
            global[axis] = size;
            if is_one_group {
                local[axis] = size;
            }
            if start > 0 {
                offset.resize(global.len(), 0);
                offset[axis] = offset[axis].saturating_add(start);
            }
            all.push([offset, global, local]);
        }
    }
    all.retain(|other| other != shape);
    all
}

/// The trace with every read and write of a buffer cut off at `size`, and with `is_whole` the buffer
/// too. `None` if another kind of call uses the buffer, or nothing changes.
fn truncated(
    trace: &Trace,
    data: &Data,
    buffer: Id,
    size: u64,
    is_whole: bool,
) -> Result<Option<Trace>> {
    let (mut trace, mut has_changed) = (trace.clone(), false);
    for item in &mut trace.items {
        if item.result() != buffer && !named(&item.call).any(|id| id == buffer) {
            continue;
        }
        let (position, length) = match (item.call.entry, item.call.args()) {
            (_, Args::clEnqueueReadBuffer { offset, .. }) if offset < size => (4, size - offset),
            (Entry::clSetKernelArg | Entry::clRetainMemObject | Entry::clReleaseMemObject, _) => {
                continue;
            }
            _ if !is_whole => continue,
            (_, Args::clEnqueueWriteBuffer { offset, .. }) if offset < size => (4, size - offset),
            (Entry::clCreateBuffer, _) => (2, size),
            _ => return Ok(None),
        };
        if item.call.values[position].int() <= length {
            continue;
        }
        (item.call.values[position], has_changed) = (Value::Int(length), true);
        let item = &mut *item;
        let moved =
            item.recorded.attachments.iter_mut().filter_map(|attachment| match attachment {
                Attachment::Sent(blob) | Attachment::Received(blob) => Some(blob),
                _ => None,
            });
        for blob in moved.chain(&mut item.correct) {
            *blob = data.add(&data.read(*blob)?[..length.min(blob.length) as usize])?;
        }
    }
    Ok(has_changed.then_some(trace))
}

impl Reducer<'_> {
    /// Launches fewer work-items. One work-item cannot race with another, whatever is dropped later.
    pub(super) fn shrink_launches(&mut self, is_thorough: bool) -> Result<()> {
        for at in 0..self.best.trace.items.len() {
            'smaller: while self.best.trace.items[at].call.entry == Entry::clEnqueueNDRangeKernel {
                let call = &self.best.trace.items[at].call;
                let Some(first) = call.position(|kind| matches!(kind, Kind::Sizes(_))) else {
                    break;
                };
                let shape = [0, 1, 2].map(|index| call.values[first + index].ints().to_vec());
                for other in
                    smaller(&shape).into_iter().take(if is_thorough { usize::MAX } else { 2 })
                {
                    let mut trace = self.best.trace.clone();
                    for (value, sizes) in trace.items[at].call.values[first..].iter_mut().zip(other)
                    {
                        *value =
                            if sizes.is_empty() { Value::Null } else { Value::Ints(sizes.into()) };
                    }
                    if self.offer(trace)? {
                        continue 'smaller;
                    }
                }
                break;
            }
        }
        Ok(())
    }

    /// Reads less of each buffer. Where every step is checked for accesses out of bounds, the
    /// buffer gets smaller too.
    pub(super) fn shrink_buffers(&mut self) -> Result<()> {
        let made = self.best.trace.items.iter().filter_map(|item| match item.call.args() {
            Args::clCreateBuffer { size, .. } => Some((item.reply.as_ref()?.result.id(), size)),
            _ => None,
        });
        let (data, is_whole) = (&self.judge.recording.data, self.judge.checks_steps());
        for (buffer, whole) in made.collect::<Vec<_>>() {
            let sizes = std::iter::successors(Some(16u64), |size| size.checked_mul(4));
            for size in sizes.take_while(|&size| size < whole) {
                match truncated(&self.best.trace, data, buffer, size, is_whole)? {
                    Some(trace) if self.offer(trace.clone())? => break,
                    _ => {}
                }
            }
        }
        Ok(())
    }

    /// Makes zero the parts of the data that do not matter.
    pub(super) fn clear_parts(&mut self) -> Result<()> {
        let data = &self.judge.recording.data;
        for at in 0..self.best.trace.items.len() {
            let Some(sent) = self.best.trace.items[at].sent() else { continue };
            let bytes = data.read(sent)?;
            let size = bytes.len().div_ceil(PARTS).max(1).next_multiple_of(16);
            let parts =
                bytes.chunks(size).enumerate().filter(|(_, part)| part.iter().any(|&it| it != 0));
            largest_set(&parts.map(|(index, _)| index).collect::<Vec<_>>(), |parts| {
                let (mut fewer, mut trace) = (bytes.clone(), self.best.trace.clone());
                let chosen = fewer.chunks_mut(size).enumerate().filter(|it| parts.contains(&it.0));
                chosen.for_each(|(_, part)| part.fill(0));
                trace.items[at].attachments.retain(|it| !matches!(it, Attachment::Sent(_)));
                trace.items[at].attachments.push(Attachment::Sent(data.add(&fewer)?));
                self.offer(trace)
            })?;
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::smaller;

    #[test]
    fn a_smaller_launch_has_whole_groups_and_either_half_can_stay() {
        assert_eq!(
            smaller(&[vec![], vec![48], vec![16]]),
            [
                [vec![], vec![1], vec![1]],
                [vec![], vec![16], vec![16]],
                [vec![], vec![16], vec![16]],
                [vec![16], vec![32], vec![16]],
            ]
        );
        assert_eq!(smaller(&[vec![], vec![3], vec![3]]).pop(), Some([vec![1], vec![2], vec![2]]));
        assert!(smaller(&[vec![5, 0], vec![1, 1], vec![]]).is_empty());
    }
}
