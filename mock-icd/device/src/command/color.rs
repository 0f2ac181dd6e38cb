//! A fill color as a pixel, by the conversion rules of the spec's `write_image` functions.

use cltape_engine::Format;
use cltape_state::Image;

/// `color` is four floats, or four integers for a format that is not normalized.
pub(super) fn pixel(image: &Image, color: [u8; 16]) -> Vec<u8> {
    let [order, channel] = image.format;
    let color = std::array::from_fn(|at| u32::from_ne_bytes(color.as_chunks().0[at]));
    let mut pixel = vec![0; image.element().unwrap_or(1) as usize];
    Format { order, channel }.encode(color, &mut pixel);
    pixel
}
