//! Commands on images.

use cltape_api::{Args, Id, Pointer, Value, cl};
use cltape_state::{Image, Rows};

use super::buffers::{extent, on_host, triple};
use super::{Plan, Step, color};
use crate::memory::{dimensions, format_name, has_slices, sizes};
use crate::request::{Rejection, Request, Result, check, reject, require};

impl Request<'_> {
    pub(super) fn plan_on_images(&mut self) -> Result<Plan> {
        match self.call.args() {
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
            } => {
                let device = self.pixels(image, origin, region)?;
                let host =
                    self.host_pixels(image, ptr, triple(region)?, [row_pitch, slice_pitch])?;
                self.transfer(image, device, host)
            }
            Args::clEnqueueCopyImage {
                src_image,
                dst_image,
                src_origin,
                dst_origin,
                region,
                ..
            } => {
                let (source, target) =
                    (self.image(src_image)?.1.format, self.image(dst_image)?.1.format);
                require!(
                    source == target,
                    CopyFormats,
                    "{} is not {}",
                    format_name(source),
                    format_name(target)
                );
                let from = self.pixels(src_image, src_origin, region)?;
                let to = self.pixels(dst_image, dst_origin, region)?;
                self.copy(from, to, &[src_image, dst_image])
            }
            Args::clEnqueueCopyImageToBuffer {
                src_image,
                dst_buffer,
                src_origin,
                region,
                dst_offset,
                ..
            } => {
                let from = self.pixels(src_image, src_origin, region)?;
                let to = self.range(dst_buffer, dst_offset, from.length())?;
                self.copy(from, to, &[src_image, dst_buffer])
            }
            Args::clEnqueueCopyBufferToImage {
                src_buffer,
                dst_image,
                src_offset,
                dst_origin,
                region,
                ..
            } => {
                let to = self.pixels(dst_image, dst_origin, region)?;
                let from = self.range(src_buffer, src_offset, to.length())?;
                self.copy(from, to, &[src_buffer, dst_image])
            }
            Args::clEnqueueFillImage { image, fill_color, origin, region, .. } => {
                let to = self.pixels(image, origin, region)?;
                let Ok(color) = fill_color.bytes().try_into() else {
                    reject!(PointerNull, "the color is NULL")
                };
                let pixel = color::pixel(&self.image(image)?.1, color);
                Ok(Plan::new(Some(Step::Fill { to, pattern: pixel[..].into() }), &[image]))
            }
            Args::clEnqueueMapImage {
                image,
                map_flags,
                origin,
                region,
                image_row_pitch,
                image_slice_pitch,
                ..
            } => {
                let (rows, (_, shape)) = (self.pixels(image, origin, region)?, self.image(image)?);
                let lacks_place = image_row_pitch.is_null()
                    || (image_slice_pitch.is_null() && has_slices(&shape));
                check!(self, !lacks_place, PointerNull, "the place for a pitch is NULL");
                // An image over a buffer has the pitch that it was given.
                let ([width, height, depth], element) =
                    (triple(region)?, shape.element().unwrap_or(1));
                let may_pad =
                    shape.parent.is_null() && shape.kind != cl::CL_MEM_OBJECT_IMAGE1D_ARRAY;
                let pixels = may_pad.then_some([width * element, height, depth]);
                let (plan, padded) = self.map(image, map_flags, rows, pixels)?;
                let shape = Image { pitch: padded.unwrap_or(shape.pitch), ..shape };
                self.put("image_row_pitch", Value::Int(shape.pitch[0]));
                self.put(
                    "image_slice_pitch",
                    Value::Int(if has_slices(&shape) { shape.pitch[1] } else { 0 }),
                );
                Ok(plan)
            }
            _ => Err(Rejection::NotEmulated("this command")),
        }
    }

    fn pixels(&self, id: Id, origin: &[u64], region: &[u64]) -> Result<Rows> {
        let (mem, image) = self.image(id)?;
        let (origin, region) = (triple(origin)?, extent(region)?);
        // The coordinate after an image's last is its mip level.
        if origin.get(dimensions(&image)).is_some_and(|level| (1..mem.mip_levels).contains(level)) {
            return Err(Rejection::NotEmulated("mip levels other than the first"));
        }
        let is_inside = (0..3).all(|at| origin[at].saturating_add(region[at]) <= image.extent[at]);
        match image.rows(mem.address, origin, region, image.pitch).filter(|_| is_inside) {
            Some(rows) => Ok(rows),
            None => reject!(
                OutOfBounds,
                "{} at {origin:?} is not inside the {} of {id}",
                sizes(&region),
                sizes(&image.extent)
            ),
        }
    }

    fn host_pixels(
        &self,
        id: Id,
        pointer: Pointer,
        region: [u64; 3],
        pitch: [u64; 2],
    ) -> Result<Rows> {
        let (_, image) = self.image(id)?;
        let least_row = region[0] * image.element().unwrap_or(1);
        let [row, slice] = [if pitch[0] == 0 { least_row } else { pitch[0] }, pitch[1]];
        let rows = if image.kind == cl::CL_MEM_OBJECT_IMAGE1D_ARRAY { 1 } else { region[1] };
        require!(
            row >= least_row
                && (slice == 0 || slice >= row.saturating_mul(rows) || !has_slices(&image)),
            TransferPitch,
            "pitches of {row} and {slice} B are too small for a region of {}",
            sizes(&region)
        );
        check!(
            self,
            slice == 0 || has_slices(&image),
            TransferPitch,
            "{id} has no slices, so their pitch must be 0"
        );
        on_host(pointer, image.rows(pointer, [0; 3], region, pitch))
    }
}
