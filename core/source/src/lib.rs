//! Reads OpenCL C. Internal to cltape, with no stable API.
//!
//! | Function | Question |
//! |---|---|
//! | [`includes()`] | Which files may a build read? |
//! | [`analyze`] | Which arguments may each kernel write? |
//! | [`normalize`], [`layout`], [`Digests`] | Are two sources, or two kernels, the same code? |
//! | [`translate`] | What does one device's compiler see, and what does that define? |
//! | [`Preprocessed`] | What text do fault rules search, and which line is each part from? |
//! | [`inline_includes`], [`unused_functions`] | How can a source be made whole, or shorter? |
//!
//! All of them share one lexer (`syntax`), one preprocessor (`preprocess` and `macros`) and one parser
//! of declarations (`parser`).
//!
//! Only `translate` and `Preprocessed` know the device. The others cannot settle a condition such as
//! `#ifdef cl_khr_fp64`, so they walk both of its sides. A macro that the sides define differently is
//! expanded each way where it is used. The source is still read only once.
//!
//! This code runs on the application's threads: it must not panic, and its recursion and its work
//! are bounded by the constants in `limits.rs`.

mod code;
mod context;
mod decision;
mod digests;
mod error;
mod includes;
mod kernels;
mod limits;
mod macros;
mod options;
mod outline;
mod parser;
mod preprocess;
mod syntax;
mod tokens;
mod unit;

pub use code::{Compilation, layout, normalize};
pub use digests::Digests;
pub use error::{Error, Fault, Location};
pub use includes::{Include, includes, legacy_includes};
pub use kernels::{Analysis, Kernel, Param, ParamKind, analyze};
pub use options::Options;
pub use outline::{inline_includes, unused_functions};
pub use parser::types::size_of_number;
pub use preprocess::MAIN_SOURCE;
pub use tokens::tokens;
pub use unit::{
    Access, Argument, Definition, PointerForArray, Preprocessed, Signature, Target, Unit,
    read_preprocessed, translate,
};
