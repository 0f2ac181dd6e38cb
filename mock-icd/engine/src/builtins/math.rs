//! The math functions that processors have no exact instruction for.
//!
//! They come from the `libm` crate, not from the C library, so that every machine gives the same
//! bits. `library/math.clcpp` calls them, and rounds their results to float or half.

use std::f64::consts::PI;

use crate::{Item, Problem};

/// Defines `import`. Each function gives the one NaN, since its sign differs between processors.
macro_rules! imports {
    ($($float:ident $arguments:tt: $($name:ident $(= $body:expr)?),*;)*) => {
        pub(super) fn import(name: &str) -> Option<*const ()> {
            match name {
                $($(stringify!($name) => Some(imports!(@function $float $arguments $name $($body)?)),)*)*
                _ => None,
            }
        }
    };
    (@function $float:ident ($($argument:ident),*) $name:ident) => {
        imports!(@function $float ($($argument),*) $name libm::$name($($argument),*))
    };
    (@function $float:ident ($($argument:ident),*) $name:ident $body:expr) => {{
        extern "C" fn function($($argument: $float),*) -> $float {
            let result: $float = $body;
            if result.is_nan() { $float::NAN } else { result }
        }
        function as *const ()
    }};
}

imports! {
    f32 (x): cosf, expf, exp2f, logf, log2f, sinf;
    f64 (x): acos, asin, asinh, atan, atanh, cbrt, cos, cosh, erf, erfc, exp, exp2, exp10,
        expm1, lgamma, log, log2, log10, log1p, sin, sinh, tan, tanh, tgamma,
        acospi = libm::acos(x) / PI, asinpi = libm::asin(x) / PI, atanpi = libm::atan(x) / PI,
        cospi = cospi(x), sinpi = sinpi(x), tanpi = tanpi(x), logb = logb(x),
        gamma_sign = gamma_sign(x),
        // libm gives a number for some negative arguments.
        acosh = if x < 1.0 { f64::NAN } else { libm::acosh(x) };
    f64 (x, y): atan2, fmod, hypot, pow, remainder,
        atan2pi = libm::atan2(x, y) / PI, ldexp = libm::scalbn(x, y as i32), pown = libm::pow(x, y),
        powr = powr(x, y), rootn = rootn(x, y), quotient = quotient(x, y);
}

/// The sine and the cosine of π times `size`, which is not negative. The argument is reduced
/// before it is multiplied, so that no precision is lost.
fn sin_cos_pi(size: f64) -> (f64, f64) {
    let within_turn = libm::fmod(size, 2.0);
    let quarters = libm::round(within_turn * 2.0);
    let (sin, cos) = libm::sincos((within_turn - quarters / 2.0) * PI);
    // Subtraction, unlike negation, leaves a zero positive.
    match quarters as u32 % 4 {
        0 => (sin, cos),
        1 => (cos, 0.0 - sin),
        2 => (0.0 - sin, -cos),
        _ => (-cos, sin),
    }
}

fn cospi(x: f64) -> f64 {
    sin_cos_pi(x.abs()).1
}

fn sinpi(x: f64) -> f64 {
    sin_cos_pi(x.abs()).0 * x.signum()
}

fn tanpi(x: f64) -> f64 {
    let (sin, cos) = sin_cos_pi(x.abs());
    sin / cos * x.signum()
}

fn logb(x: f64) -> f64 {
    match x {
        0.0 => f64::NEG_INFINITY,
        _ if x.is_finite() => libm::ilogb(x).into(),
        _ => x.abs(),
    }
}

/// The sign of the gamma function, or 0 at its poles.
fn gamma_sign(x: f64) -> f64 {
    if x <= 0.0 && x == libm::floor(x) { 0.0 } else { libm::lgamma_r(x).1.into() }
}

/// `exp(y * log(x))`, whose special cases differ from those of `pow`.
fn powr(x: f64, y: f64) -> f64 {
    let is_undefined = x < 0.0
        || x.is_nan()
        || y.is_nan()
        || (y == 0.0 && (x == 0.0 || x.is_infinite()))
        || (x == 1.0 && y.is_infinite());
    if is_undefined { f64::NAN } else { libm::pow(x.abs(), y) }
}

fn rootn(x: f64, n: f64) -> f64 {
    let is_odd = n as i64 % 2 != 0;
    if n == 0.0 || (x < 0.0 && !is_odd) {
        return f64::NAN;
    }
    let power = 1.0 / n;
    let mut root = libm::pow(x.abs(), power);
    if root.is_normal() {
        // Corrects for the rounding of 1/n, which a large x magnifies.
        root += root * (libm::fma(-power, n, 1.0) / n * libm::log(x.abs()));
    }
    if is_odd { root.copysign(x) } else { root }
}

/// The low seven bits of the quotient that `remainder` uses, with its sign.
fn quotient(x: f64, y: f64) -> f64 {
    (libm::remquo(x, y).1 % 128).into()
}

/// The result of a `native_` or `half_` function whose precise result is `exact`.
pub(super) extern "C" fn coarse(item: &mut Item, exact: f32, lost_bits: u32) -> f32 {
    let coarse = coarsen(exact, lost_bits);
    if !item.settings().coarse_native || coarse.to_bits() == exact.to_bits() {
        return exact;
    }
    item.report(Problem::NativePrecision);
    coarse
}

/// Rounds the low bits away. Small integers stay exact, as they do on GPUs.
fn coarsen(exact: f32, lost_bits: u32) -> f32 {
    if !exact.is_normal() || exact == (exact as i32).clamp(-65536, 65536) as f32 {
        return exact;
    }
    let unit = 1 << lost_bits;
    let coarse = f32::from_bits((exact.to_bits() + unit / 2) / unit * unit);
    if coarse.is_finite() { coarse } else { exact }
}

#[cfg(test)]
mod tests {
    use super::{coarsen, cospi, powr, rootn, sinpi, tanpi};

    #[test]
    fn special_cases_follow_the_specification() {
        let infinity = f64::INFINITY;
        for (index, (found, expected)) in [
            (sinpi(3.0), 0.0),
            (sinpi(-3.0), -0.0),
            (sinpi(1e15 + 0.5), 1.0),
            (cospi(0.5), 0.0),
            (cospi(1.5), 0.0),
            (cospi(1e300), 1.0),
            (tanpi(1.0), -0.0),
            (tanpi(-2.0), -0.0),
            (tanpi(0.5), infinity),
            (tanpi(1.5), -infinity),
            (powr(-0.0, -1.0), infinity),
            (rootn(-0.0, -3.0), -infinity),
            (rootn(-libm::exp2(999.0), 3.0), -libm::exp2(333.0)),
        ]
        .into_iter()
        .enumerate()
        {
            assert_eq!(found.to_bits(), f64::to_bits(expected), "case {index} gave {found}");
        }
        assert!(
            [powr(1.0, infinity), powr(0.0, 0.0), rootn(-4.0, 2.0)].iter().all(|it| it.is_nan())
        );
    }

    #[test]
    fn coarse_results_keep_integers_and_stay_within_the_limit() {
        for exact in [0.0, 0.25, 12345.0, f32::MAX, f32::INFINITY] {
            assert_eq!(coarsen(exact, 13), exact);
        }
        let third = 1.0_f32 / 3.0;
        assert!((1..=4096).contains(&coarsen(third, 13).to_bits().abs_diff(third.to_bits())));
    }
}
