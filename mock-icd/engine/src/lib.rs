//! The kernel engine: it runs OpenCL C as a given device would, and needs only clang.
//! `docs/engine.md` describes it.
//!
//! | Module | Job |
//! |---|---|
//! | `build` | Has clang compile each source to LLVM IR, and the joined program to a shared library |
//! | `ir`, `link` | Read that IR, and join the modules |
//! | `builtins` | Defines the built-in functions that the program calls |
//! | `lower` | Rewrites the IR for the host, with the device's arithmetic and the checks |
//! | `runtime` | Runs the work-items, one at a time and always in the same order |
//!
//! Internal to cltape: this crate has no stable API.

mod build;
mod builtins;
mod ir;
mod launch;
mod layout;
mod link;
mod lower;
#[allow(unsafe_code, reason = "it calls compiled kernels, and they call it")]
mod runtime;

pub use build::{Target, Unit, build, compile, host_support, makes_pointers, own_failure};
pub use builtins::pixel::{Color, Format};
pub use launch::{Argument, Buffer, Checks, Image, Launch, Outcome, Range, Space, Touched};
pub use runtime::Program;
use runtime::{Item, Lane, Problem, Scope};
