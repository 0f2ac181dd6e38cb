//! OpenCL C includes, preprocessing and kernel signatures. Internal to cltape, with no stable API.
//!
//! [`includes`] finds the files that a program depends on. [`analyze`] says which arguments its
//! kernels may write. [`translate`] preprocesses it for one device, and measures what it defines.
//!
//! The first two do not know the device, so they cannot settle `#ifdef cl_khr_fp64`. The source is
//! still read only once. Each such condition is a *decision*, and both of its sides are walked. A
//! macro that the sides define differently is expanded each way where it is used, and declarations
//! are read along every path that results. Paths merge as soon as they agree, usually at the next
//! `;`.
//!
//! This code runs on the application's threads: it must not panic, and its recursion and its work
//! are bounded by the constants in `limits.rs`.

mod context;
mod decision;
mod error;
mod includes;
mod kernels;
mod limits;
mod macros;
mod options;
mod preprocess;
mod syntax;
mod unit;

pub use error::{Error, Location};
pub use includes::{Include, includes};
pub use kernels::{Analysis, Kernel, Param, ParamKind, analyze};
pub use options::Options;
pub use unit::{Access, Argument, Definition, Signature, Target, Unit, translate};
