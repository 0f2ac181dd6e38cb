//! Rounds to half, float or double in a given mode, whatever mode the processor is in.
//!
//! The result is a double that the narrower type holds exactly.

use crate::{Item, Problem};

// The rounding modes of `library/convert.clcpp`.
pub(super) const TO_EVEN: u32 = 0;
const UP: u32 = 2;
const DOWN: u32 = 3;

pub(super) extern "C" fn float(x: f64, bits: u32, mode: u32) -> f64 {
    if !x.is_finite() {
        return x;
    }
    let (biased, fraction) = ((x.to_bits() >> 52 & 0x7FF) as i32, x.to_bits() & ((1 << 52) - 1));
    let significand = fraction | u64::from(biased != 0) << 52;
    round(x.is_sign_negative(), significand, biased.max(1) - 1075, bits, mode)
}

pub(super) extern "C" fn integer(magnitude: u64, is_negative: u32, bits: u32, mode: u32) -> f64 {
    round(is_negative != 0, magnitude, 0, bits, mode)
}

pub(super) extern "C" fn half_overflow(item: &mut Item) {
    item.report(Problem::HalfOverflow);
}

/// Rounds `significand` times two to the `exponent`, to a type of `bits` bits.
fn round(is_negative: bool, significand: u64, exponent: i32, bits: u32, mode: u32) -> f64 {
    let (precision, least_exponent, largest) = match bits {
        16 => (11, -24, 65504.0),
        32 => (24, -149, f32::MAX.into()),
        _ => (53, -1074, f64::MAX),
    };
    let length = 64 - significand.leading_zeros() as i32;
    let dropped = (length - precision).max(least_exponent - exponent).max(0);
    let unit = 1_u128 << dropped.min(100);
    let (kept, rest) =
        (u128::from(significand) >> unit.ilog2(), u128::from(significand) & (unit - 1));
    let is_away = mode == if is_negative { DOWN } else { UP };
    let grows = if mode == TO_EVEN { 2 * rest + kept % 2 > unit } else { is_away && rest != 0 };
    let mut size = libm::scalbn((kept as u64 + u64::from(grows)) as f64, exponent + dropped);
    if size > largest {
        size = if mode == TO_EVEN || is_away { f64::INFINITY } else { largest };
    }
    if is_negative { -size } else { size }
}

#[cfg(test)]
mod tests {
    use super::{TO_EVEN, float, integer};

    #[test]
    fn each_mode_takes_its_neighbor() {
        let (infinity, least) = (f64::INFINITY, libm::exp2(-24.0));
        // To even, to zero, up and down.
        for (x, expected) in [
            (2049.0, [2048.0, 2048.0, 2050.0, 2048.0]),
            (-2051.0, [-2052.0, -2050.0, -2050.0, -2052.0]),
            (2_049.000_000_001, [2050.0, 2048.0, 2050.0, 2048.0]),
            (65520.0, [infinity, 65504.0, infinity, 65504.0]),
            (1e-300, [0.0, 0.0, least, 0.0]),
            (least * 1.5, [least * 2.0, least, least * 2.0, least]),
        ] {
            assert_eq!([0, 1, 2, 3].map(|mode| float(x, 16, mode)), expected, "{x}");
        }
    }

    #[test]
    fn rounding_to_even_agrees_with_the_processor() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..10_000 {
            let whole = random.u64(..) >> random.u32(..64);
            assert_eq!(integer(whole, 0, 32, TO_EVEN), (whole as f32).into());
            assert_eq!(integer(whole, 1, 64, TO_EVEN), -(whole as f64));
            let x = libm::scalbn(random.f64(), random.i32(-160..140));
            assert_eq!(float(x, 32, TO_EVEN), (x as f32).into());
        }
    }
}
