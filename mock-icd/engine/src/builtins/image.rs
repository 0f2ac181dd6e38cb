//! Reads and writes images, by the specification's addressing and filter modes.

use std::ops::Range;

use cltape_api::cl;
use smallvec::SmallVec;

use super::pixel::{Color, Format};
use crate::{Image, Item, Problem};

// The bits of a sampler.
const NORMALIZED: u32 = 0x1;
const ADDRESS_MODE: u32 = 0xE;
const NONE: u32 = 0x0;
const CLAMP: u32 = 0x4;
const REPEAT: u32 = 0x6;
const MIRRORED_REPEAT: u32 = 0x8;
const LINEAR: u32 = 0x20;

/// Some bytes of a value, and their offset in an image.
type Parts = SmallVec<[(Range<usize>, u64); 8]>;

/// An image that a work-item reads or writes.
struct Access<'a> {
    item: &'a mut Item,
    handle: u32,
    image: Image,
    /// How many coordinates are positions. An array's index follows them.
    dimensions: usize,
    is_array: bool,
}

impl<'a> Access<'a> {
    #[inline(always)]
    fn new(item: &'a mut Item, handle: u32) -> Self {
        let image = item.image(handle);
        let (dimensions, is_array) = match image.kind {
            cl::CL_MEM_OBJECT_IMAGE3D => (3, false),
            cl::CL_MEM_OBJECT_IMAGE2D => (2, false),
            cl::CL_MEM_OBJECT_IMAGE2D_ARRAY => (2, true),
            kind => (1, kind == cl::CL_MEM_OBJECT_IMAGE1D_ARRAY),
        };
        Access { item, handle, image, dimensions, is_array }
    }

    fn format(&self) -> Format {
        Format { order: self.image.format[0], channel: self.image.format[1] }
    }

    fn last(&self, axis: usize) -> i32 {
        self.image.extent[axis] as i32 - 1
    }

    /// Clamps the array index, and clears the coordinates that the image does not have.
    #[inline(always)]
    fn position(&self, coordinates: [i32; 3]) -> [i32; 3] {
        // The extent of a missing dimension is 1.
        let clamp = |axis: usize| coordinates[axis].min(self.last(axis)).max(0);
        let one = |axis| if axis < self.dimensions { coordinates[axis] } else { clamp(axis) };
        [one(0), one(1), one(2)]
    }

    /// Where a pixel lies in the image's memory, if the position is inside the image.
    #[inline(always)]
    fn offset(&self, position: [i32; 3]) -> Option<u64> {
        let Image { element, extent, pitch: [row, slice], .. } = self.image;
        let [x, y, z] = position.map(|it| it as u64);
        let row = if self.dimensions == 1 { slice } else { row };
        (x < extent[0] && y < extent[1] && z < extent[2]).then(|| x * element + y * row + z * slice)
    }

    /// The pixel's color, or the border's.
    #[inline(always)]
    fn read(&mut self, position: [i32; 3]) -> Color {
        let Some(offset) = self.offset(position) else { return self.format().border() };
        // With constants for the size and the format, the usual ones take a few instructions.
        match self.image.format {
            [cl::CL_RGBA, cl::CL_UNORM_INT8] => self.load::<4, { cl::CL_UNORM_INT8 }>(offset),
            [cl::CL_RGBA, cl::CL_HALF_FLOAT] => self.load::<8, { cl::CL_HALF_FLOAT }>(offset),
            [cl::CL_RGBA, cl::CL_FLOAT] => self.load::<16, { cl::CL_FLOAT }>(offset),
            _ => load(self.item, self.handle, offset, self.image.element, self.format()),
        }
    }

    #[inline(always)]
    fn load<const SIZE: usize, const CHANNEL: u32>(&mut self, offset: u64) -> Color {
        let mut pixel = [0; SIZE];
        self.item.read_pixel(self.handle, offset, &mut pixel);
        Format { order: cl::CL_RGBA, channel: CHANNEL }.decode(&pixel)
    }

    /// Reports a position outside the image, where the specification leaves the result undefined.
    #[inline(always)]
    fn expect_inside(&mut self, position: [i32; 3], is_write: bool) {
        if self.item.is_checking() && self.offset(position).is_none() {
            let (handle, coordinates) = (self.handle, position.map(i64::from));
            self.item.report(Problem::ImageCoordinates { handle, is_write, coordinates });
        }
    }

    /// Splits `size` bytes of a row by their pixels, and gives the offset of each part that can be
    /// reached. Going outside is defined only for pixels of 4 bytes: a read gets the edge.
    fn parts(&mut self, x: i32, y: i32, size: u32, is_write: bool) -> Parts {
        let (element, mut parts, mut done) = (self.image.element.max(1) as i32, Parts::new(), 0);
        while done < size as i32 {
            let column = x.saturating_add(done);
            let (mut position, within) =
                ([column.div_euclid(element), y, 0], column.rem_euclid(element));
            if element != 4 {
                self.expect_inside(position, is_write);
            } else if !is_write {
                position = [0, 1, 2].map(|axis| position[axis].min(self.last(axis)).max(0));
            }
            let end = (done + element - within).min(size as i32);
            let part = done as usize..end as usize;
            parts.extend(self.offset(position).map(|offset| (part, offset + within as u64)));
            done = end;
        }
        parts
    }

    fn read_linear(&mut self, position: [i32; 3], taps: &[Taps]) -> Color {
        let mut sum = [0.0; 4];
        for corner in 0..1 << taps.len() {
            let (mut position, mut weight) = (position, 1.0);
            for (axis, taps) in taps.iter().enumerate() {
                let side = corner >> axis & 1;
                position[axis] = taps.pixels[side];
                weight *= [1.0 - taps.share, taps.share][side];
            }
            for (sum, component) in sum.iter_mut().zip(self.read(position)) {
                *sum += weight * f32::from_bits(component);
            }
        }
        sum.map(f32::to_bits)
    }
}

#[inline(never)]
fn load(item: &mut Item, handle: u32, offset: u64, size: u64, format: Format) -> Color {
    let pixel = &mut [0; 16][..size as usize];
    item.read_pixel(handle, offset, pixel);
    format.decode(pixel)
}

/// The two pixels along one axis that a linear filter blends, and the share of the second.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
struct Taps {
    pixels: [i32; 2],
    share: f32,
}

/// `floor` without a call into the C library. It saturates.
fn floor(x: f32) -> i32 {
    let whole = x as i32;
    whole.saturating_sub((whole as f32 > x).into())
}

/// A coordinate in pixels, after any repeating.
fn unnormalize(sampler: u32, x: f32, last: i32) -> f32 {
    let x = match sampler & ADDRESS_MODE {
        _ if sampler & NORMALIZED == 0 => return x,
        REPEAT => x - libm::floorf(x),
        MIRRORED_REPEAT => (x - 2.0 * libm::rintf(0.5 * x)).abs(),
        _ => x,
    };
    x * (last + 1) as f32
}

/// Applies the addressing mode to a pixel's coordinate. Outside the image is the border.
#[inline(always)]
fn address(sampler: u32, x: i32, last: i32) -> i32 {
    match sampler & ADDRESS_MODE {
        NONE | CLAMP => x,
        REPEAT => x.rem_euclid(last + 1),
        _ => x.min(last).max(0),
    }
}

fn taps(sampler: u32, x: f32, last: i32) -> Taps {
    let first = floor(x - 0.5);
    let pixels = [first, first.saturating_add(1)].map(|pixel| match sampler & ADDRESS_MODE {
        // The outer halves of the pixels at the edge are inside the image.
        NONE if (0.0..=(last + 1) as f32).contains(&x) => pixel.min(last).max(0),
        _ => address(sampler, pixel, last),
    });
    Taps { pixels, share: (x - 0.5 - first as f32).clamp(0.0, 1.0) }
}

/// Reads at integer coordinates. A read without a sampler has the sampler 0.
pub(super) extern "C" fn read(
    item: &mut Item,
    handle: u32,
    sampler: u32,
    x: i32,
    y: i32,
    z: i32,
    color: &mut Color,
) {
    let mut access = Access::new(item, handle);
    let inside = access.position([x, y, z]);
    let one = |axis: usize| address(sampler, inside[axis], access.last(axis));
    let position = [one(0), one(1), one(2)];
    if sampler & ADDRESS_MODE == NONE {
        access.expect_inside(position, false);
    }
    *color = access.read(position);
}

/// Reads at float coordinates.
pub(super) extern "C" fn sample(
    item: &mut Item,
    handle: u32,
    sampler: u32,
    x: f32,
    y: f32,
    z: f32,
    color: &mut Color,
) {
    let mut access = Access::new(item, handle);
    if sampler & (NORMALIZED | LINEAR) == 0 && !access.is_array {
        return read(item, handle, sampler, floor(x), floor(y), floor(z), color);
    }
    let (coordinates, mut position, mut all_taps) = ([x, y, z], [0; 3], [Taps::default(); 3]);
    let is_linear = sampler & LINEAR != 0 && !access.format().is_integer();
    if access.is_array {
        position[access.dimensions] = libm::rintf(coordinates[access.dimensions]) as i32;
        position = access.position(position);
    }
    for axis in 0..access.dimensions {
        let last = access.last(axis);
        let x = unnormalize(sampler, coordinates[axis], last);
        position[axis] = address(sampler, floor(x), last);
        if is_linear {
            all_taps[axis] = taps(sampler, x, last);
            position[axis] -= i32::from(x == (last + 1) as f32);
        }
    }
    if sampler & ADDRESS_MODE == NONE {
        access.expect_inside(position, false);
    }
    let taps = &all_taps[..access.dimensions];
    *color = if is_linear { access.read_linear(position, taps) } else { access.read(position) };
}

/// Writes a color, which comes as two pairs of components. Outside the image nothing is written.
pub(super) extern "C" fn write(
    item: &mut Item,
    handle: u32,
    x: i32,
    y: i32,
    z: i32,
    low: u64,
    high: u64,
) {
    let mut access = Access::new(item, handle);
    let mut position = [x, y, z];
    position[access.dimensions + usize::from(access.is_array)..].fill(0);
    let Some(offset) = access.offset(position) else { return access.expect_inside(position, true) };
    let pixel = &mut [0; 16][..access.image.element as usize];
    access.format().encode([low, low >> 32, high, high >> 32].map(|it| it as u32), pixel);
    item.write_pixel(handle, offset, pixel);
}

/// Reads up to 8 bytes of a row as they are, for Intel's block reads. `x` counts bytes.
pub(super) extern "C" fn read_bytes(
    item: &mut Item,
    handle: u32,
    x: i32,
    y: i32,
    size: u32,
) -> u64 {
    let (mut access, mut bytes) = (Access::new(item, handle), [0; 8]);
    for (part, offset) in access.parts(x, y, size, false) {
        access.item.read_pixel(handle, offset, &mut bytes[part]);
    }
    u64::from_le_bytes(bytes)
}

pub(super) extern "C" fn write_bytes(
    item: &mut Item,
    handle: u32,
    x: i32,
    y: i32,
    size: u32,
    bytes: u64,
) {
    let mut access = Access::new(item, handle);
    for (part, offset) in access.parts(x, y, size, true) {
        access.item.write_pixel(handle, offset, &bytes.to_le_bytes()[part]);
    }
}

pub(super) extern "C" fn extent(item: &mut Item, handle: u32, axis: u32) -> u32 {
    item.image(handle).extent[axis as usize] as u32
}

/// The channel order or the channel type. OpenCL C's constants for them equal the API's.
pub(super) extern "C" fn format(item: &mut Item, handle: u32, field: u32) -> u32 {
    item.image(handle).format[field as usize]
}

#[cfg(test)]
mod tests {
    use super::{CLAMP, MIRRORED_REPEAT, NONE, NORMALIZED, REPEAT, Taps, taps, unnormalize};

    #[test]
    fn each_addressing_mode_finds_its_pixels_at_the_edge() {
        for (mode, x, pixels, share) in [
            (NONE, 0.0, [0, 0], 0.5),
            (CLAMP, 0.0, [-1, 0], 0.5),
            (REPEAT, 2.0625, [3, 0], 0.75),
            (MIRRORED_REPEAT, 1.25, [2, 3], 0.5),
            (MIRRORED_REPEAT, -1.0, [3, 3], 0.5),
            (CLAMP, f32::INFINITY, [i32::MAX; 2], 1.0),
        ] {
            let sampler = mode | NORMALIZED;
            assert_eq!(taps(sampler, unnormalize(sampler, x, 3), 3), Taps { pixels, share });
        }
    }
}
