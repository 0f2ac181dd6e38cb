//! The pixels that one transfer moves.

use cltape_api::{Call, Kind, cl};
use cltape_state::Image;

/// A region of an image, whose bytes lie one row after another with no padding.
#[derive(Clone, Copy)]
pub(crate) struct Pixels {
    /// The channel order and the channel type.
    pub(crate) format: [u32; 2],
    pub(crate) origin: [u64; 3],
    pub(crate) size: [u64; 3],
    /// The bytes in one pixel.
    pub(crate) bytes: u64,
}

impl Pixels {
    /// The region that a call names, or else the whole image.
    pub(crate) fn of(call: &Call, image: Image) -> Option<Pixels> {
        let mut triples = call.params().filter(|(param, _)| param.kind == Kind::Triple);
        let mut next = || triples.next()?.1.ints().try_into().ok();
        let (origin, size) = next().zip(next()).unwrap_or(([0; 3], image.extent));
        let pixels = Pixels { format: image.format, origin, size, bytes: image.element()? };
        (!size.contains(&0)).then_some(pixels)
    }

    /// Where a pixel keeps its grey, its grey and alpha, its red, green and blue, or those and alpha.
    /// A position beyond the pixel stands for zero.
    pub(crate) fn channels(&self) -> &'static [usize] {
        match self.format[0] {
            cl::CL_RA => &[0, 1],
            cl::CL_RG | cl::CL_RGB | cl::CL_RGBx | cl::CL_sRGB | cl::CL_sRGBx => &[0, 1, 2],
            cl::CL_RGx => &[0, 1, 3],
            cl::CL_RGBA | cl::CL_sRGBA => &[0, 1, 2, 3],
            cl::CL_BGRA | cl::CL_sBGRA => &[2, 1, 0, 3],
            cl::CL_ARGB => &[1, 2, 3, 0],
            cl::CL_ABGR => &[3, 2, 1, 0],
            _ => &[0],
        }
    }

    /// The coordinates in the image of the pixel at a byte offset.
    pub(crate) fn place(&self, offset: u64) -> String {
        let (index, [width, height, depth]) = (offset / self.bytes, self.size);
        let at = [index % width, index / width % height, index / width / height];
        let [x, y, z] = [0, 1, 2].map(|axis| at[axis].saturating_add(self.origin[axis]));
        if depth > 1 || z > 0 { format!("({x}, {y}, {z})") } else { format!("({x}, {y})") }
    }
}

/// Whether `write_imagef` has to round to store a channel of this type. The spec lets it be off by
/// 0.6 steps, or round a half either way, so two correct drivers may differ by one step.
pub(crate) fn is_rounded(channel: u32) -> bool {
    let normalised = [cl::CL_UNORM_INT8, cl::CL_SNORM_INT8, cl::CL_UNORM_INT16, cl::CL_SNORM_INT16];
    normalised.contains(&channel) || channel == cl::CL_HALF_FLOAT
}

#[cfg(test)]
mod tests {
    use super::Pixels;

    #[test]
    fn a_byte_offset_has_a_place_in_the_whole_image() {
        let pixels = Pixels { format: [0; 2], origin: [10, 20, 0], size: [3, 2, 1], bytes: 4 };
        assert_eq!(pixels.place(17), "(11, 21)");
        assert_eq!(Pixels { size: [3, 2, 2], ..pixels }.place(24), "(10, 20, 1)");
    }
}
