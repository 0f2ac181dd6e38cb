//! How far two results of one kernel are apart.

use cltape_api::cl;
use half::f16;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Float {
    Half,
    Single,
    Double,
}

impl Float {
    /// The element of a pointer's type, such as `float4*`.
    pub(super) fn of_type(name: &str) -> Option<Float> {
        match name.trim_end_matches(|it: char| it == '*' || it == ' ' || it.is_ascii_digit()) {
            "half" => Some(Float::Half),
            "float" => Some(Float::Single),
            "double" => Some(Float::Double),
            _ => None,
        }
    }

    pub(super) fn of_channel(channel: u32) -> Option<Float> {
        [(cl::CL_HALF_FLOAT, Float::Half), (cl::CL_FLOAT, Float::Single)]
            .into_iter()
            .find_map(|(known, float)| (known == channel).then_some(float))
    }

    fn size(self) -> usize {
        2 << self as usize
    }

    fn smallest_normal(self) -> f64 {
        [f16::MIN_POSITIVE.to_f64(), f32::MIN_POSITIVE.into(), f64::MIN_POSITIVE][self as usize]
    }

    fn read(self, bytes: &[u8]) -> f64 {
        match *bytes {
            [a, b] => f16::from_ne_bytes([a, b]).to_f64(),
            [a, b, c, d] => f32::from_ne_bytes([a, b, c, d]).into(),
            _ => bytes.try_into().map_or(0.0, f64::from_ne_bytes),
        }
    }

    /// The length of the difference, as a fraction of the length of the exact result. Elements that
    /// neither run changed do not count, and nor does a result that is itself a denormal. A number
    /// that is finite in only one of the results makes it infinite.
    pub(super) fn distance(self, before: &[u8], [result, exact]: [&[u8]; 2]) -> f64 {
        let [before, result, exact] =
            [before, result, exact].map(|it| it.chunks_exact(self.size()));
        let (mut difference, mut length) = (0.0_f64, 0.0_f64);
        for (before, (result, exact)) in before.zip(result.zip(exact)) {
            if before == result && before == exact {
                continue;
            }
            let (result, exact) = (self.read(result), self.read(exact));
            if result.is_finite() != exact.is_finite() {
                return f64::INFINITY;
            }
            if exact.is_finite() {
                length = length.hypot(exact);
                if (result - exact).abs() > self.smallest_normal() {
                    difference = difference.hypot(result - exact);
                }
            }
        }
        if difference == 0.0 { 0.0 } else { difference / length }
    }

    /// Whether a kernel has stored an infinity or a NaN.
    pub(super) fn stored_non_finite(self, before: &[u8], result: &[u8]) -> bool {
        let mut pairs = before.chunks_exact(self.size()).zip(result.chunks_exact(self.size()));
        pairs.any(|(before, result)| before != result && !self.read(result).is_finite())
    }
}

#[cfg(test)]
mod tests {
    use super::Float;

    fn distance(result: [f32; 3], exact: [f32; 3]) -> f64 {
        let [before, result, exact] =
            [[1e30, -1.0, -1.0], result, exact].map(|it| it.map(f32::to_ne_bytes).concat());
        Float::Single.distance(&before, [&result, &exact])
    }

    #[test]
    fn distance_is_relative_to_all_that_the_kernel_wrote() {
        assert_eq!(distance([1e30, 3.0, 5.0], [1e30, 3.0, 4.0]), 0.2);
        assert!(distance([1e30, 100.0, 1e-4], [1e30, 100.0, 1e-9]) < 1e-5);
        assert_eq!(distance([1e30, 0.0, 0.0], [1e30, 1e-40, 1e-41]), 0.0);
        assert_eq!(distance([1e30, 1.0, f32::NAN], [1e30, 1.0, 1.0]), f64::INFINITY);
    }

    #[test]
    fn only_pointers_to_floats_are_compared() {
        let types =
            ["float4*", "half*", "double16 *", "int*", "struct floaty*"].map(Float::of_type);
        assert_eq!(
            types,
            [Some(Float::Single), Some(Float::Half), Some(Float::Double), None, None]
        );
    }
}
