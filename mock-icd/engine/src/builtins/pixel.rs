//! Converts between a pixel in memory and the color that a kernel sees.

use cltape_api::cl;
use half::f16;

/// Red, green, blue and alpha: the bits of floats, or integers if the format is not normalized.
pub type Color = [u32; 4];

const ALPHA: usize = 3;

/// An image format.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(C)]
pub struct Format {
    pub order: u32,
    pub channel: u32,
}

impl Format {
    /// Which of the color's components each channel in memory holds.
    fn components(self) -> &'static [usize] {
        match self.order {
            cl::CL_R | cl::CL_Rx | cl::CL_INTENSITY | cl::CL_LUMINANCE | cl::CL_DEPTH => &[0],
            cl::CL_A => &[3],
            cl::CL_RG | cl::CL_RGx => &[0, 1],
            cl::CL_RA => &[0, 3],
            cl::CL_RGB | cl::CL_RGBx | cl::CL_sRGB | cl::CL_sRGBx => &[0, 1, 2],
            cl::CL_BGRA | cl::CL_sBGRA => &[2, 1, 0, 3],
            cl::CL_ARGB => &[3, 0, 1, 2],
            cl::CL_ABGR => &[3, 2, 1, 0],
            _ => &[0, 1, 2, 3],
        }
    }

    /// For a packed format, the position and width in bits of each component.
    fn fields(self) -> &'static [(u32, u32)] {
        match self.channel {
            cl::CL_UNORM_SHORT_565 => &[(11, 5), (5, 6), (0, 5)],
            cl::CL_UNORM_SHORT_555 => &[(10, 5), (5, 5), (0, 5)],
            cl::CL_UNORM_INT_101010 => &[(20, 10), (10, 10), (0, 10)],
            cl::CL_UNORM_INT_101010_2 => &[(22, 10), (12, 10), (2, 10), (0, 2)],
            _ => &[],
        }
    }

    fn is_srgb(self) -> bool {
        matches!(self.order, cl::CL_sRGB | cl::CL_sRGBx | cl::CL_sRGBA | cl::CL_sBGRA)
    }

    pub(super) fn is_integer(self) -> bool {
        (cl::CL_SIGNED_INT8..=cl::CL_UNSIGNED_INT32).contains(&self.channel)
    }

    /// The color of a pixel with no channels: black and opaque.
    fn black(self) -> Color {
        [0, 0, 0, if self.is_integer() { 1 } else { 1_f32.to_bits() }]
    }

    /// The color that `CLK_ADDRESS_CLAMP` gives outside the image.
    pub(super) fn border(self) -> Color {
        match self.order {
            cl::CL_R | cl::CL_RG | cl::CL_RGB | cl::CL_sRGB | cl::CL_LUMINANCE => self.black(),
            _ => [0; 4],
        }
    }

    /// The color of `pixel`, by the rules of the `read_image` functions.
    #[inline(always)]
    pub(super) fn decode(self, pixel: &[u8]) -> Color {
        let snorm = |value: f32, most: f32| (value / most).max(-1.0).to_bits();
        let mut color = match self.channel {
            cl::CL_UNORM_INT8 => self.gather(pixel, |[it]| (f32::from(it) / 255.0).to_bits()),
            cl::CL_UNORM_INT16 => {
                self.gather(pixel, |it| (f32::from(u16::from_le_bytes(it)) / 65535.0).to_bits())
            }
            cl::CL_SNORM_INT8 => {
                self.gather(pixel, |it| snorm(i8::from_le_bytes(it).into(), 127.0))
            }
            cl::CL_SNORM_INT16 => {
                self.gather(pixel, |it| snorm(i16::from_le_bytes(it).into(), 32767.0))
            }
            cl::CL_UNSIGNED_INT8 => self.gather(pixel, |[it]| it.into()),
            cl::CL_UNSIGNED_INT16 => self.gather(pixel, |it| u16::from_le_bytes(it).into()),
            cl::CL_SIGNED_INT8 => self.gather(pixel, |it| i8::from_le_bytes(it) as u32),
            cl::CL_SIGNED_INT16 => self.gather(pixel, |it| i16::from_le_bytes(it) as u32),
            cl::CL_HALF_FLOAT => self.gather(pixel, |it| half_to_float(u16::from_le_bytes(it))),
            cl::CL_FLOAT | cl::CL_SIGNED_INT32 | cl::CL_UNSIGNED_INT32 => {
                self.gather(pixel, u32::from_le_bytes)
            }
            _ => self.unpack(pixel),
        };
        match self.order {
            cl::CL_INTENSITY => color = [color[0]; 4],
            cl::CL_LUMINANCE => color = [color[0], color[0], color[0], color[ALPHA]],
            _ if self.is_srgb() => color[..ALPHA].iter_mut().for_each(from_srgb),
            _ => {}
        }
        color
    }

    #[inline(always)]
    fn gather<const N: usize>(self, pixel: &[u8], decode: impl Fn([u8; N]) -> u32) -> Color {
        if let (cl::CL_RGBA, &[r, g, b, a]) = (self.order, pixel.as_chunks().0) {
            return [decode(r), decode(g), decode(b), decode(a)];
        }
        let mut color = self.black();
        for (&component, &channel) in self.components().iter().zip(pixel.as_chunks().0) {
            color[component] = decode(channel);
        }
        color
    }

    fn unpack(self, pixel: &[u8]) -> Color {
        let word = pixel.iter().rev().fold(0_u32, |word, &byte| word << 8 | u32::from(byte));
        let mut color = self.black();
        for (component, &(shift, width)) in color.iter_mut().zip(self.fields()) {
            let most = (1 << width) - 1;
            *component = ((word >> shift & most) as f32 / most as f32).to_bits();
        }
        color
    }

    /// Stores `color` in `pixel`, by the rules of the `write_image` functions.
    #[inline]
    pub fn encode(self, mut color: Color, pixel: &mut [u8]) {
        if self.is_srgb() {
            color[..ALPHA].iter_mut().for_each(to_srgb);
        }
        // The casts saturate, and turn NaN into 0.
        let scale = |bits: u32, most: f32| round(f32::from_bits(bits) * most);
        match self.channel {
            cl::CL_UNORM_INT8 => self.scatter(color, pixel, |it| [scale(it, 255.0) as u8]),
            cl::CL_UNORM_INT16 => {
                self.scatter(color, pixel, |it| (scale(it, 65535.0) as u16).to_le_bytes());
            }
            cl::CL_SNORM_INT8 => {
                self.scatter(color, pixel, |it| (scale(it, 127.0) as i8).to_le_bytes());
            }
            cl::CL_SNORM_INT16 => {
                self.scatter(color, pixel, |it| (scale(it, 32767.0) as i16).to_le_bytes());
            }
            cl::CL_UNSIGNED_INT8 => self.scatter(color, pixel, |it| [it.min(255) as u8]),
            cl::CL_UNSIGNED_INT16 => {
                self.scatter(color, pixel, |it| (it.min(65535) as u16).to_le_bytes());
            }
            cl::CL_SIGNED_INT8 => {
                self.scatter(color, pixel, |it| [(it as i32).clamp(-128, 127) as u8]);
            }
            cl::CL_SIGNED_INT16 => self.scatter(color, pixel, |it| {
                ((it as i32).clamp(-32768, 32767) as i16).to_le_bytes()
            }),
            cl::CL_HALF_FLOAT => self
                .scatter(color, pixel, |it| f16::from_f32_const(f32::from_bits(it)).to_le_bytes()),
            cl::CL_FLOAT | cl::CL_SIGNED_INT32 | cl::CL_UNSIGNED_INT32 => {
                self.scatter(color, pixel, u32::to_le_bytes);
            }
            _ => {
                let word = color.iter().zip(self.fields()).fold(0, |word, (&it, &(at, width))| {
                    let most = (1_u32 << width) - 1;
                    word | (scale(it, most as f32) as u32).min(most) << at
                });
                pixel.iter_mut().zip(word.to_le_bytes()).for_each(|(to, byte)| *to = byte);
            }
        }
    }

    #[inline]
    fn scatter<const N: usize>(self, color: Color, pixel: &mut [u8], to: impl Fn(u32) -> [u8; N]) {
        for (&component, channel) in self.components().iter().zip(pixel.as_chunks_mut().0) {
            *channel = to(color[component]);
        }
    }
}

/// Rounds to the nearest even integer, for magnitudes below 2^22. Larger ones stay large.
/// `round_ties_even` is a call into the C library on most x86-64 builds.
fn round(value: f32) -> f32 {
    const SHIFT: f32 = 12_582_912.0;
    (value + SHIFT) - SHIFT
}

/// The bits of a half as those of a float. It has no branch, so four are converted at once.
#[inline(always)]
fn half_to_float(half: u16) -> u32 {
    let (sign, size) = (u32::from(half & 0x8000) << 16, u32::from(half & 0x7FFF));
    let denormal = (size as f32 / 16_777_216.0).to_bits();
    let bias = if size >= 0x7C00 { 255 - 31 } else { 127 - 15 };
    sign | if size < 0x400 { denormal } else { (size << 13) + (bias << 23) }
}

fn from_srgb(bits: &mut u32) {
    let it = f64::from(f32::from_bits(*bits));
    let linear = if it <= 0.04045 { it / 12.92 } else { libm::pow((it + 0.055) / 1.055, 2.4) };
    *bits = (linear as f32).to_bits();
}

fn to_srgb(bits: &mut u32) {
    let it = f64::from(f32::from_bits(*bits));
    let srgb = if it < 0.003_130_8 { 12.92 * it } else { 1.055 * libm::pow(it, 1.0 / 2.4) - 0.055 };
    *bits = (srgb as f32).to_bits();
}

#[cfg(test)]
mod tests {
    use cltape_api::cl;

    use super::{Color, Format};

    fn encode<const N: usize>(order: u32, channel: u32, color: Color) -> [u8; N] {
        let mut pixel = [0; N];
        Format { order, channel }.encode(color, &mut pixel);
        pixel
    }

    fn floats(order: u32, channel: u32, pixel: &[u8]) -> [f32; 4] {
        Format { order, channel }.decode(pixel).map(f32::from_bits)
    }

    #[test]
    fn colors_are_rounded_saturated_and_ordered() {
        let floats = [1.5, 0.5, -1.0, 0.25].map(f32::to_bits);
        assert_eq!(encode(cl::CL_BGRA, cl::CL_UNORM_INT8, floats), [0, 128, 255, 64]);
        assert_eq!(encode(cl::CL_sRGBA, cl::CL_UNORM_INT8, floats), [255, 188, 0, 64]);
        assert_eq!(encode(cl::CL_RGBA, cl::CL_SNORM_INT8, floats), [127, 64, 0x81, 32]);
        assert_eq!(encode(cl::CL_RGB, cl::CL_UNORM_SHORT_565, floats), [0x00, 0xFC]);
        assert_eq!(encode(cl::CL_A, cl::CL_HALF_FLOAT, floats), [0x00, 0x34]);
        let integers = [300, -300_i32 as u32, 7, 9];
        assert_eq!(encode(cl::CL_RG, cl::CL_SIGNED_INT8, integers), [127, 0x80]);
        assert_eq!(encode(cl::CL_RA, cl::CL_UNSIGNED_INT8, integers), [255, 9]);
    }

    #[test]
    fn missing_channels_are_filled_in() {
        assert_eq!(floats(cl::CL_R, cl::CL_UNORM_INT8, &[255]), [1.0, 0.0, 0.0, 1.0]);
        assert_eq!(floats(cl::CL_A, cl::CL_SNORM_INT8, &[0x80]), [0.0, 0.0, 0.0, -1.0]);
        assert_eq!(floats(cl::CL_INTENSITY, cl::CL_HALF_FLOAT, &[0, 0x34]), [0.25; 4]);
        assert_eq!(floats(cl::CL_LUMINANCE, cl::CL_UNORM_INT8, &[51]), [0.2, 0.2, 0.2, 1.0]);
        assert_eq!(floats(cl::CL_RGB, cl::CL_UNORM_SHORT_565, &[0x1F, 0]), [0.0, 0.0, 1.0, 1.0]);
        let format = Format { order: cl::CL_RG, channel: cl::CL_SIGNED_INT8 };
        assert_eq!(format.decode(&[0xFF, 2]), [u32::MAX, 2, 0, 1]);
    }

    #[test]
    fn every_half_is_widened_exactly() {
        for half in (0..=u16::MAX).map(half::f16::from_bits) {
            let float = f32::from_bits(super::half_to_float(half.to_bits()));
            assert!(
                float.to_bits() == half.to_f32().to_bits() || (float.is_nan() && half.is_nan())
            );
        }
    }

    #[test]
    fn every_byte_survives_a_read_and_a_write() {
        for order in [cl::CL_RGBA, cl::CL_ARGB, cl::CL_sBGRA] {
            for byte in 0..=255 {
                let pixel = [byte, 255 - byte, byte / 2, byte];
                let color = Format { order, channel: cl::CL_UNORM_INT8 }.decode(&pixel);
                assert_eq!(encode(order, cl::CL_UNORM_INT8, color), pixel);
            }
        }
    }
}
