//! OpenCL C's built-in functions.
//!
//! clang declares about 13,000 overloads, and a program uses a few. So they are made on demand:
//! the symbol of each missing function says which overload it is, and [`library`] defines it as a
//! call to a template in `library/`. That code is linked and optimised with the kernel, so cheap
//! functions are inlined, their memory accesses are checked, and their arithmetic is the device's.
//! What is long or needs the launch's state is written in Rust, and found through [`import`].

mod definition;
mod group;
mod image;
mod math;
pub(crate) mod pixel;
mod printf;
mod round;
mod symbol;
#[cfg(test)]
mod tests;

use cltape_api::cl;

use self::symbol::Signature;
use crate::{Target, Unit};

/// The source that defines these symbols, or else the functions among them that cltape lacks.
pub(crate) fn library(symbols: &[&str], target: &Target) -> Result<Unit, Vec<String>> {
    let (mut text, mut missing) = (definition::LIBRARY.concat(), Vec::new());
    for &symbol in symbols {
        let signature = Signature::parse(symbol);
        match signature.as_ref().and_then(|signature| definition::define(symbol, signature)) {
            Some(definition) => text += &definition,
            None => missing.push(signature.map_or(symbol.into(), |it| it.to_string())),
        }
    }
    if !missing.is_empty() {
        return Err(missing);
    }
    let rounds_to_zero = target.single & cl::CL_FP_ROUND_TO_NEAREST == 0;
    let mut arguments = ["-x", "clcpp", "-cl-std=clc++", "-cl-no-stdinc", "-fwrapv", "-w"]
        .map(String::from)
        .to_vec();
    arguments.push(format!("-DCHECKS={}", target.checks));
    arguments.push(format!("-DROUNDS_TO_ZERO={rounds_to_zero}"));
    Ok(Unit { text: text.into_bytes(), written: None, arguments })
}

/// The address of a function that the library calls.
pub(crate) fn import(symbol: &str) -> Option<*const ()> {
    Some(match symbol.strip_prefix("__cl_")? {
        "coarse" => math::coarse as _,
        "round" => round::float as _,
        "round_integer" => round::integer as _,
        "half_overflow" => round::half_overflow as _,
        "wait_fold" => group::fold as _,
        "wait_shuffle" => group::shuffle as _,
        "wait_ballot" => group::ballot as _,
        "read_image" => image::read as _,
        "sample_image" => image::sample as _,
        "write_image" => image::write as _,
        "read_image_bytes" => image::read_bytes as _,
        "write_image_bytes" => image::write_bytes as _,
        "image_extent" => image::extent as _,
        "image_format" => image::format as _,
        "printf" => printf::printf as _,
        name => return math::import(name),
    })
}
