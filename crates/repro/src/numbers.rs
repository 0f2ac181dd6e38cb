//! Bytes as numbers, and how two lists of them differ.

use std::fmt::Write;
use std::str::FromStr;

use cltape_api::cl;
use half::f16;
use serde::{Deserialize, Serialize};

use crate::pixels::Pixels;

/// A rerun fills memory with this where the application left it uninitialised.
pub(crate) const UNWRITTEN: u8 = 0xa5;

/// How many differing values are shown.
const SHOWN: usize = 4;

/// A scalar type of OpenCL C.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Element {
    Signed(u8),
    Unsigned(u8),
    Float(u8),
}

const NAMES: [(&str, Element); 11] = [
    ("char", Element::Signed(1)),
    ("uchar", Element::BYTE),
    ("short", Element::Signed(2)),
    ("ushort", Element::Unsigned(2)),
    ("int", Element::Signed(4)),
    ("uint", Element::Unsigned(4)),
    ("long", Element::Signed(8)),
    ("ulong", Element::Unsigned(8)),
    ("half", Element::Float(2)),
    ("float", Element::Float(4)),
    ("double", Element::Float(8)),
];

impl FromStr for Element {
    type Err = String;

    fn from_str(name: &str) -> Result<Element, String> {
        let found = NAMES.iter().find(|known| known.0 == name).map(|known| known.1);
        found.ok_or_else(|| format!("give one of {}", NAMES.map(|known| known.0).join(", ")))
    }
}

impl Element {
    pub(crate) const BYTE: Element = Element::Unsigned(1);

    /// The scalar in a type such as `float4*`.
    pub(crate) fn of_type(name: &str) -> Option<Element> {
        name.trim_end_matches(|last: char| last == '*' || last.is_ascii_digit()).parse().ok()
    }

    pub(crate) fn of_channel(channel: u32) -> Option<Element> {
        Some(match channel {
            cl::CL_SNORM_INT8 | cl::CL_SIGNED_INT8 => Element::Signed(1),
            cl::CL_UNORM_INT8 | cl::CL_UNSIGNED_INT8 => Element::BYTE,
            cl::CL_SNORM_INT16 | cl::CL_SIGNED_INT16 => Element::Signed(2),
            cl::CL_UNORM_INT16 | cl::CL_UNSIGNED_INT16 => Element::Unsigned(2),
            cl::CL_SIGNED_INT32 => Element::Signed(4),
            cl::CL_UNSIGNED_INT32 => Element::Unsigned(4),
            cl::CL_HALF_FLOAT => Element::Float(2),
            cl::CL_FLOAT => Element::Float(4),
            _ => return None,
        })
    }

    pub(crate) fn name(self) -> &'static str {
        NAMES.iter().find(|known| known.1 == self).map_or("uchar", |known| known.0)
    }

    pub(crate) fn size(self) -> usize {
        let (Element::Signed(size) | Element::Unsigned(size) | Element::Float(size)) = self;
        size.into()
    }

    pub(crate) fn is_float(self) -> bool {
        matches!(self, Element::Float(_))
    }

    /// This type if `length` bytes hold a whole number of them, and else bytes.
    pub(crate) fn fitting(self, length: u64) -> Element {
        if length.is_multiple_of(self.size() as u64) { self } else { Element::BYTE }
    }

    /// A `long` or a `ulong` may be rounded.
    pub(crate) fn value(self, bytes: &[u8]) -> f64 {
        let (bits, unused) = (bits(bytes), 64 - 8 * self.size() as u32);
        match self {
            Element::Signed(_) => ((bits << unused) as i64 >> unused) as f64,
            Element::Unsigned(_) => bits as f64,
            Element::Float(2) => f16::from_bits(bits as u16).into(),
            Element::Float(4) => f32::from_bits(bits as u32).into(),
            Element::Float(_) => f64::from_bits(bits),
        }
    }

    pub(crate) fn show(self, bytes: &[u8]) -> String {
        let (bits, unused) = (bits(bytes), 64 - 8 * self.size() as u32);
        match self {
            Element::Signed(_) => ((bits << unused) as i64 >> unused).to_string(),
            Element::Unsigned(_) => bits.to_string(),
            Element::Float(2) => format!("{:?}", f16::from_bits(bits as u16).to_f32()),
            Element::Float(4) => format!("{:?}", f32::from_bits(bits as u32)),
            Element::Float(_) => format!("{:?}", f64::from_bits(bits)),
        }
    }

    /// How far apart two values are: in ULPs for floats, and else their difference.
    fn distance(self, first: &[u8], second: &[u8]) -> u64 {
        let sign = 1u64 << (8 * self.size() - 1);
        match self {
            Element::Float(_) => self.ulps(first, second),
            Element::Signed(_) => (bits(first) ^ sign).abs_diff(bits(second) ^ sign),
            Element::Unsigned(_) => bits(first).abs_diff(bits(second)),
        }
    }

    /// A distance that no rounding explains. For floats it is twice the spec's loosest limit, which
    /// is that of the `half_` functions.
    fn gross(self) -> u64 {
        match self {
            Element::Float(2) => 32,
            Element::Float(_) => 16_384,
            _ => 16,
        }
    }

    /// The floats between two, counting one of them. Every NaN is the same, and infinitely far
    /// from any number.
    fn ulps(self, first: &[u8], second: &[u8]) -> u64 {
        let sign = 1u64 << (8 * self.size() - 1);
        let infinity = match self.size() {
            2 => 0x7c00,
            4 => f32::INFINITY.to_bits().into(),
            _ => f64::INFINITY.to_bits(),
        };
        let (first, second) = (bits(first), bits(second));
        let (one, other) = (first & !sign, second & !sign);
        match (one > infinity, other > infinity) {
            (true, true) => 0,
            (false, false) if (first ^ second) & sign == 0 => one.abs_diff(other),
            (false, false) => one + other,
            _ => u64::MAX,
        }
    }
}

fn bits(bytes: &[u8]) -> u64 {
    bytes.iter().rev().fold(0, |bits, &byte| bits << 8 | u64::from(byte))
}

/// When two values count as the same.
#[derive(Clone, Copy, Default)]
pub struct Tolerance {
    pub ulps: u64,
    /// How far apart two integers may be, if the user has said.
    pub within: Option<u64>,
    /// Where the user has not, allow the rounding that the spec allows when a kernel writes an image.
    pub allows_rounding: bool,
    /// The type to read all data as, in place of the kernels' own.
    pub element: Option<Element>,
}

impl Tolerance {
    /// The largest distance between two values that count as the same.
    pub(crate) fn allowed(&self, element: Element, is_rounded: bool) -> u64 {
        let rounding = u64::from(is_rounded && self.allows_rounding && self.within.is_none());
        rounding.max(if element.is_float() { self.ulps } else { self.within.unwrap_or(0) })
    }
}

/// Takes over into `expected` the values that a rerun left unwritten, and counts the bytes that
/// this changes. If it wrote nothing at all, that is no accident, and nothing is excused.
pub(crate) fn excuse_unwritten(expected: &mut [u8], actual: &[u8], element: Element) -> usize {
    let is_unwritten = |bytes: &[u8]| bytes.iter().all(|&byte| byte == UNWRITTEN);
    if is_unwritten(actual) {
        return 0;
    }
    let pairs = expected.chunks_exact_mut(element.size()).zip(actual.chunks_exact(element.size()));
    let excused = pairs.filter(|(expected, actual)| is_unwritten(actual) && expected != actual);
    excused.map(|(expected, _)| expected.fill(UNWRITTEN)).count() * element.size()
}

pub(crate) struct Mismatch {
    element: Element,
    total: usize,
    count: usize,
    worst: u64,
    /// The offset, and both values with their distance.
    first: Vec<(usize, [String; 3])>,
}

impl Mismatch {
    pub(crate) fn of(
        first: &[u8],
        second: &[u8],
        element: Element,
        allowed: u64,
    ) -> Option<Mismatch> {
        let size = element.size();
        let pairs = first.chunks_exact(size).zip(second.chunks_exact(size));
        let mut found =
            Mismatch { element, total: pairs.len(), count: 0, worst: 0, first: Vec::new() };
        for (index, (one, other)) in pairs.enumerate() {
            if one == other {
                continue;
            }
            let distance = element.distance(one, other);
            if distance <= allowed {
                continue;
            }
            found.count += 1;
            found.worst = found.worst.max(distance);
            if found.first.len() < SHOWN {
                let is_shown = element.is_float() && distance != u64::MAX;
                let distance = if is_shown { distance.to_string() } else { String::new() };
                let cells = [element.show(one), element.show(other), distance];
                found.first.push((index * size, cells));
            }
        }
        (found.count > 0).then_some(found)
    }

    /// How large the error is, from near 0 for the last bit to 1 for all that is plainly wrong.
    pub(crate) fn size(&self) -> f64 {
        (self.worst as f64 / self.element.gross() as f64).min(1.0)
    }

    /// A sentence, and a table of the first values under the names of the two sides.
    pub(crate) fn describe(&self, names: [&str; 2], pixels: Option<Pixels>) -> String {
        let mut text =
            format!("  {} of {} {} values differ", self.count, self.total, self.element.name());
        match self.worst {
            _ if !self.element.is_float() => {}
            u64::MAX => text.push_str(", some by being NaN"),
            1 => text.push_str(", by 1 ULP"),
            worst => _ = write!(text, ", by up to {worst} ULPs"),
        }
        let distance = if self.element.is_float() { "ULPs" } else { "" };
        let pixel = if pixels.is_some() { "pixel" } else { "" };
        let mut rows = vec![["byte offset", names[0], names[1], distance, pixel].map(String::from)];
        rows.extend(self.first.iter().cloned().map(|(offset, [one, other, distance])| {
            let pixel = pixels.map(|pixels| pixels.place(offset as u64)).unwrap_or_default();
            [offset.to_string(), one, other, distance, pixel]
        }));
        let width = |column: usize| rows.iter().map(|row| row[column].chars().count()).max();
        for row in &rows {
            let cell =
                |at: usize| width(at).filter(|&it| it > 0).map(|it| format!("  {:>it$}", row[at]));
            _ = write!(text, "\n{}", (0..5).filter_map(cell).collect::<String>().trim_end());
        }
        text
    }
}

#[cfg(test)]
mod tests {
    use super::{Element, Mismatch, Tolerance, UNWRITTEN, excuse_unwritten};

    fn floats(values: &[f32]) -> Vec<u8> {
        values.iter().flat_map(|value| value.to_le_bytes()).collect()
    }

    #[test]
    fn floats_differ_by_ulps_across_zero_and_nans_are_alike() {
        let tiny = f32::from_bits(1);
        let first = floats(&[1.0, 0.0, f32::NAN, tiny, 2.0]);
        let second = floats(&[1f32.next_up(), -0.0, -f32::NAN, -tiny, 2.0]);
        let differ = |ulps| Mismatch::of(&first, &second, Element::Float(4), ulps);
        assert_eq!(
            differ(0).unwrap().describe(["a", "b"], None),
            "  2 of 5 float values differ, by up to 2 ULPs\n  \
             byte offset      a          b  ULPs\n            \
             0    1.0  1.0000001     1\n           \
             12  1e-45     -1e-45     2"
        );
        assert_eq!((differ(1).unwrap().count, differ(2).is_none()), (1, true));
        assert!(
            Mismatch::of(&floats(&[f32::NAN]), &floats(&[1.0]), Element::Float(4), 1 << 40)
                .is_some()
        );
    }

    #[test]
    fn integers_differ_by_their_values_and_an_error_has_a_size() {
        let differ = |element, allowed| Mismatch::of(&[0xff, 7], &[1, 7], element, allowed);
        assert!(differ(Element::Signed(1), 2).is_none());
        assert_eq!(differ(Element::Signed(1), 1).unwrap().size(), 0.125);
        assert_eq!(differ(Element::BYTE, 2).unwrap().size(), 1.0);
        let rounding = Tolerance { allows_rounding: true, ..Tolerance::default() };
        assert_eq!(
            [true, false].map(|is_rounded| rounding.allowed(Element::BYTE, is_rounded)),
            [1, 0]
        );
        assert_eq!(Tolerance { within: Some(0), ..rounding }.allowed(Element::BYTE, true), 0);
    }

    #[test]
    fn values_read_as_their_type() {
        assert_eq!(Element::of_type("short4*").unwrap().show(&[0xfe, 0xff]), "-2");
        assert_eq!(Element::Float(2).show(&0xc100u16.to_le_bytes()), "-2.5");
        assert_eq!(Element::of_type("struct particle*"), None);
    }

    #[test]
    fn only_whole_unwritten_values_are_excused_and_never_all() {
        let (mut expected, short) = ([1, 2, 3, 4], Element::Unsigned(2));
        assert_eq!(excuse_unwritten(&mut expected, &[UNWRITTEN; 4], short), 0);
        assert_eq!(
            excuse_unwritten(&mut expected, &[UNWRITTEN, 2, UNWRITTEN, UNWRITTEN], short),
            2
        );
        assert_eq!(expected, [1, 2, UNWRITTEN, UNWRITTEN]);
    }
}
