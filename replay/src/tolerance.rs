//! Floating-point inputs that are close enough to the recorded ones.

use serde::Deserialize;

#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
pub(crate) enum Element {
    Float,
    Double,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Tolerance {
    pub(crate) element: Element,
    pub(crate) ulps: u64,
    pub(crate) absolute: f64,
}

impl Element {
    /// The element of an OpenCL C type such as `float4`.
    pub(crate) fn of(type_name: &str) -> Option<Element> {
        match type_name.trim_end_matches(|c: char| c.is_ascii_digit()) {
            "float" => Some(Element::Float),
            "double" => Some(Element::Double),
            _ => None,
        }
    }

    fn size(self) -> usize {
        if self == Element::Float { 4 } else { 8 }
    }

    /// The value, whether it is a normal number, and its bits.
    fn read(self, bytes: &[u8]) -> Option<(f64, bool, u64)> {
        Some(if self == Element::Float {
            let float = f32::from_ne_bytes(bytes.try_into().ok()?);
            (float.into(), float.is_normal(), float.to_bits().into())
        } else {
            let double = f64::from_ne_bytes(bytes.try_into().ok()?);
            (double, double.is_normal(), double.to_bits())
        })
    }
}

impl Tolerance {
    /// How many elements differ, if all are close.
    pub(crate) fn distance(&self, recorded: &[u8], live: &[u8]) -> Option<usize> {
        let size = self.element.size();
        let pairs = recorded.chunks(size).zip(live.chunks(size));
        let mut differing = pairs.filter(|(old, new)| old != new);
        let count = differing
            .try_fold(0, |count, (old, new)| self.is_close(old, new)?.then_some(count + 1));
        count.filter(|_| recorded.len() == live.len())
    }

    fn is_close(&self, recorded: &[u8], live: &[u8]) -> Option<bool> {
        let (old, old_is_normal, old_bits) = self.element.read(recorded)?;
        let (new, new_is_normal, new_bits) = self.element.read(live)?;
        // Read as floats, small integers are neighbouring subnormals, and they are not close.
        let in_ulps = old_is_normal
            && new_is_normal
            && old.signum() == new.signum()
            && old_bits.abs_diff(new_bits) <= self.ulps;
        Some(in_ulps || ((old_is_normal || new_is_normal) && (old - new).abs() <= self.absolute))
    }
}

#[cfg(test)]
mod tests {
    use super::{Element, Tolerance};

    #[test]
    fn only_floats_within_the_tolerance_are_close() {
        let tolerance = Tolerance { element: Element::Float, ulps: 2, absolute: 1e-9 };
        let distance =
            |old: f32, new: f32| tolerance.distance(&old.to_ne_bytes(), &new.to_ne_bytes());
        let above = |ulps| f32::from_bits(1f32.to_bits() + ulps);
        assert_eq!([0, 2, 3].map(|ulps| distance(1.0, above(ulps))), [Some(0), Some(1), None]);
        assert_eq!([0.0, -1e-10, 1e-8].map(|new| distance(1e-10, new)), [Some(1), Some(1), None]);
        assert_eq!(distance(f32::from_bits(5), f32::from_bits(6)), None);
        assert_eq!([f32::INFINITY, f32::NAN].map(|new| distance(f32::MAX, new)), [None; 2]);
        assert_eq!(tolerance.distance(&[0; 5], &[0, 0, 0, 0, 1]), None);
    }
}
