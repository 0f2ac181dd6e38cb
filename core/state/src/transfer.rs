//! The arguments of a read, write, copy, fill or map of a memory object, in one form.

use cltape_api::{Args, Id, Pointer, Value};

/// Nothing in it has been checked. An origin or a region is empty where the call gave NULL.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Transfer<'a> {
    /// A read or a write. The call's row has the direction.
    Host(Part<'a>, HostRows<'a>),
    /// From a part to another of the same kind.
    Copy(Part<'a>, Part<'a>),
    /// A copy between an image and a buffer, in which the pixels have no padding.
    CopyPacked { pixels: Part<'a>, buffer: Id, offset: u64, writes_image: bool },
    /// With a pattern and the size that the call gives it, or with an image's color and 0.
    Fill(Part<'a>, &'a Value, u64),
    /// With its `cl_map_flags`.
    Map(Part<'a>, u64),
}

/// The part of a memory object that a command works on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Part<'a> {
    Range { buffer: Id, offset: u64, size: u64 },
    Rect { buffer: Id, origin: &'a [u64], region: &'a [u64], pitch: [u64; 2] },
    Pixels { image: Id, origin: &'a [u64], region: &'a [u64] },
}

/// The host's side of a read or a write. It has the size of the device's [`Part`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct HostRows<'a> {
    pub ptr: Pointer,
    pub origin: &'a [u64],
    pub pitch: [u64; 2],
}

impl HostRows<'_> {
    pub(crate) fn at(ptr: Pointer, pitch: [u64; 2]) -> Self {
        HostRows { ptr, origin: &[0; 3], pitch }
    }
}

impl Part<'_> {
    pub fn object(self) -> Id {
        match self {
            Part::Range { buffer, .. } | Part::Rect { buffer, .. } => buffer,
            Part::Pixels { image, .. } => image,
        }
    }
}

impl<'a> Transfer<'a> {
    /// `None` for any other call, such as a command on SVM.
    #[inline]
    pub fn of(args: Args<'a>) -> Option<Transfer<'a>> {
        let range = |buffer, offset, size| Part::Range { buffer, offset, size };
        let rect = |buffer, origin, region, pitch| Part::Rect { buffer, origin, region, pitch };
        let pixels = |image, origin, region| Part::Pixels { image, origin, region };
        Some(match args {
            Args::clEnqueueReadBuffer { buffer, offset, size, ptr, .. }
            | Args::clEnqueueWriteBuffer { buffer, offset, size, ptr, .. } => {
                Transfer::Host(range(buffer, offset, size), HostRows::at(ptr, [0; 2]))
            }
            Args::clEnqueueReadBufferRect {
                buffer,
                buffer_origin,
                host_origin,
                region,
                buffer_row_pitch,
                buffer_slice_pitch,
                host_row_pitch,
                host_slice_pitch,
                ptr,
                ..
            }
            | Args::clEnqueueWriteBufferRect {
                buffer,
                buffer_origin,
                host_origin,
                region,
                buffer_row_pitch,
                buffer_slice_pitch,
                host_row_pitch,
                host_slice_pitch,
                ptr,
                ..
            } => Transfer::Host(
                rect(buffer, buffer_origin, region, [buffer_row_pitch, buffer_slice_pitch]),
                HostRows { ptr, origin: host_origin, pitch: [host_row_pitch, host_slice_pitch] },
            ),
            Args::clEnqueueReadImage {
                image, origin, region, row_pitch, slice_pitch, ptr, ..
            }
            | Args::clEnqueueWriteImage {
                image,
                origin,
                region,
                input_row_pitch: row_pitch,
                input_slice_pitch: slice_pitch,
                ptr,
                ..
            } => Transfer::Host(
                pixels(image, origin, region),
                HostRows::at(ptr, [row_pitch, slice_pitch]),
            ),

            Args::clEnqueueCopyBuffer {
                src_buffer,
                dst_buffer,
                src_offset,
                dst_offset,
                size,
                ..
            } => Transfer::Copy(
                range(src_buffer, src_offset, size),
                range(dst_buffer, dst_offset, size),
            ),
            Args::clEnqueueCopyBufferRect {
                src_buffer,
                dst_buffer,
                src_origin,
                dst_origin,
                region,
                src_row_pitch,
                src_slice_pitch,
                dst_row_pitch,
                dst_slice_pitch,
                ..
            } => Transfer::Copy(
                rect(src_buffer, src_origin, region, [src_row_pitch, src_slice_pitch]),
                rect(dst_buffer, dst_origin, region, [dst_row_pitch, dst_slice_pitch]),
            ),
            Args::clEnqueueCopyImage {
                src_image,
                dst_image,
                src_origin,
                dst_origin,
                region,
                ..
            } => Transfer::Copy(
                pixels(src_image, src_origin, region),
                pixels(dst_image, dst_origin, region),
            ),
            Args::clEnqueueCopyImageToBuffer {
                src_image: image,
                src_origin: origin,
                region,
                dst_buffer: buffer,
                dst_offset: offset,
                ..
            }
            | Args::clEnqueueCopyBufferToImage {
                dst_image: image,
                dst_origin: origin,
                region,
                src_buffer: buffer,
                src_offset: offset,
                ..
            } => {
                let writes_image = matches!(args, Args::clEnqueueCopyBufferToImage { .. });
                let pixels = pixels(image, origin, region);
                Transfer::CopyPacked { pixels, buffer, offset, writes_image }
            }

            Args::clEnqueueFillBuffer { buffer, pattern, pattern_size, offset, size, .. } => {
                Transfer::Fill(range(buffer, offset, size), pattern, pattern_size)
            }
            Args::clEnqueueFillImage { image, fill_color, origin, region, .. } => {
                Transfer::Fill(pixels(image, origin, region), fill_color, 0)
            }
            Args::clEnqueueMapBuffer { buffer, map_flags, offset, size, .. } => {
                Transfer::Map(range(buffer, offset, size), map_flags)
            }
            Args::clEnqueueMapImage { image, map_flags, origin, region, .. } => {
                Transfer::Map(pixels(image, origin, region), map_flags)
            }
            _ => return None,
        })
    }
}

#[cfg(test)]
mod tests {
    use cltape_api::Value::Null;
    use cltape_api::{Class, Id, call};

    use super::{Part, Transfer};

    const FIRST: Id = Id::new(Class::Mem, 1);
    const SECOND: Id = Id::new(Class::Mem, 2);

    #[test]
    fn a_staged_copy_is_the_same_transfer_as_an_enqueued_one() {
        let range = |buffer, offset| Part::Range { buffer, offset, size: 64 };
        let copy = Some(Transfer::Copy(range(FIRST, 8), range(SECOND, 16)));
        let enqueued = call!(clEnqueueCopyBuffer, Null, FIRST, SECOND, 8, 16, 64);
        let staged = call!(clCommandCopyBufferKHR, Null, Null, Null, FIRST, SECOND, 8, 16, 64);
        assert_eq!([enqueued.args(), staged.args()].map(Transfer::of), [copy; 2]);
    }

    #[test]
    fn copies_between_an_image_and_a_buffer_differ_only_in_direction() {
        let (origin, region) = ([1, 2, 0], [3, 4, 1]);
        let pixels = Part::Pixels { image: FIRST, origin: &origin, region: &region };
        let copy =
            |writes_image| Transfer::CopyPacked { pixels, buffer: SECOND, offset: 8, writes_image };
        let out = call!(clEnqueueCopyImageToBuffer, Null, FIRST, SECOND, origin, region, 8);
        let back = call!(clEnqueueCopyBufferToImage, Null, SECOND, FIRST, 8, origin, region);
        assert_eq!(Transfer::of(out.args()), Some(copy(false)));
        assert_eq!(Transfer::of(back.args()), Some(copy(true)));
    }
}
