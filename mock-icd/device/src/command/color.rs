//! A fill color as a pixel, by the conversion rules of the spec's `write_image` functions.

use cltape_api::cl;
use cltape_state::Image;

const ALPHA: usize = 3;

/// Which of the color's components each channel in memory takes.
fn components(order: u32) -> &'static [usize] {
    match order {
        cl::CL_A => &[3],
        cl::CL_RA => &[0, 3],
        cl::CL_BGRA | cl::CL_sBGRA => &[2, 1, 0, 3],
        cl::CL_ARGB => &[3, 0, 1, 2],
        cl::CL_ABGR => &[3, 2, 1, 0],
        _ => &[0, 1, 2, 3],
    }
}

/// `color` is four floats, or four integers for a format that is not normalized.
pub(super) fn pixel(image: &Image, color: [u8; 16]) -> Vec<u8> {
    let [order, channel] = image.format;
    let bits = |at: usize| u32::from_ne_bytes(color.as_chunks().0[at]);
    let float = |at: usize| {
        let is_srgb = matches!(order, cl::CL_sRGB | cl::CL_sRGBx | cl::CL_sRGBA | cl::CL_sBGRA);
        let value = f32::from_bits(bits(at));
        if is_srgb && at != ALPHA { to_srgb(value) } else { value }
    };
    let unorm =
        |at, most: u16| (float(at).clamp(0.0, 1.0) * f32::from(most)).round_ties_even() as u32;
    let snorm = |at, most: i16| (float(at) * f32::from(most)).round_ties_even();
    let signed = |at, least: i32| (bits(at) as i32).clamp(least, -(least + 1));
    let (byte, short) =
        (|value: u32| vec![value as u8], |value: u32| (value as u16).to_ne_bytes().to_vec());
    let word = |value: u32| value.to_ne_bytes().to_vec();
    let ten_bits = || unorm(0, 1023) << 20 | unorm(1, 1023) << 10 | unorm(2, 1023);

    let encode = |&at: &usize| match channel {
        cl::CL_UNORM_SHORT_565 => short(unorm(0, 31) << 11 | unorm(1, 63) << 5 | unorm(2, 31)),
        cl::CL_UNORM_SHORT_555 => short(unorm(0, 31) << 10 | unorm(1, 31) << 5 | unorm(2, 31)),
        cl::CL_UNORM_INT_101010 => word(ten_bits()),
        cl::CL_UNORM_INT_101010_2 => word(ten_bits() << 2 | unorm(ALPHA, 3)),
        cl::CL_UNORM_INT8 => byte(unorm(at, 255)),
        cl::CL_UNORM_INT16 => short(unorm(at, u16::MAX)),
        cl::CL_SNORM_INT8 => byte(snorm(at, 127) as i8 as u32),
        cl::CL_SNORM_INT16 => short(snorm(at, i16::MAX) as i16 as u32),
        cl::CL_UNSIGNED_INT8 => byte(bits(at).min(255)),
        cl::CL_UNSIGNED_INT16 => short(bits(at).min(u16::MAX.into())),
        cl::CL_SIGNED_INT8 => byte(signed(at, i8::MIN.into()) as u32),
        cl::CL_SIGNED_INT16 => short(signed(at, i16::MIN.into()) as u32),
        cl::CL_HALF_FLOAT => short(half::f16::from_f32(float(at)).to_bits().into()),
        _ => word(bits(at)),
    };
    // A format with fewer channels, or a packed one, is the start of this.
    let size = image.element().unwrap_or(1) as usize;
    components(order).iter().flat_map(encode).take(size).collect()
}

fn to_srgb(linear: f32) -> f32 {
    if linear < 0.003_130_8 { 12.92 * linear } else { 1.055 * linear.powf(1.0 / 2.4) - 0.055 }
}

#[cfg(test)]
mod tests {
    use cltape_api::{Id, cl};
    use cltape_state::Image;

    fn pixel(format: [u32; 2], color: [u32; 4]) -> Vec<u8> {
        let image = Image { kind: 0, format, extent: [1; 3], pitch: [0; 2], parent: Id::NULL };
        super::pixel(&image, color.map(u32::to_ne_bytes).as_flattened().try_into().unwrap())
    }

    #[test]
    fn colors_are_rounded_saturated_and_ordered() {
        let floats = [1.5, 0.5, -1.0, 0.25].map(f32::to_bits);
        assert_eq!(pixel([cl::CL_BGRA, cl::CL_UNORM_INT8], floats), [0, 128, 255, 64]);
        assert_eq!(pixel([cl::CL_sRGBA, cl::CL_UNORM_INT8], floats), [255, 188, 0, 64]);
        assert_eq!(pixel([cl::CL_RGBA, cl::CL_SNORM_INT8], floats), [127, 64, 0x81, 32]);
        assert_eq!(pixel([cl::CL_RGB, cl::CL_UNORM_SHORT_565], floats), 0xFC00_u16.to_ne_bytes());
        assert_eq!(pixel([cl::CL_A, cl::CL_HALF_FLOAT], floats), 0x3400_u16.to_ne_bytes());
        let integers = [300, -300_i32 as u32, 7, 9];
        assert_eq!(pixel([cl::CL_RG, cl::CL_SIGNED_INT8], integers), [127, 0x80]);
        assert_eq!(pixel([cl::CL_RA, cl::CL_UNSIGNED_INT8], integers), [255, 9]);
    }
}
