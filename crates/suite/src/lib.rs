//! Many runs of one application: snapshot tests over devices and captures, and sweeps of injected
//! failures. `docs/testing.md` describes both.
//!
//! Internal to cltape: this crate has no stable API.

mod cell;
mod files;
mod plan;
mod pool;
mod project;
pub mod report;
mod snapshot;
pub mod sweep;

pub use cell::{Cell, Judged, Outcome};
pub use plan::Plan;
pub use pool::{Pool, Shard};
pub use project::{Options, Project, starter};
