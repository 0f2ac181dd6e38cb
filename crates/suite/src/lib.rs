//! Many runs of one application: snapshot tests over devices and captures, sweeps of injected
//! failures, and checks. `docs/testing.md` and `docs/check.md` describe them.
//!
//! Internal to cltape: this crate has no stable API.

mod cell;
pub mod check;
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
