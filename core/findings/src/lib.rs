//! What `cltape check` finds: the table of kinds, one finding with its details, and a list that
//! counts repeats. `docs/check.md` describes them.
//!
//! Internal to cltape: this crate has no stable API.

mod finding;
mod kind;
mod list;
mod render;
mod settings;

pub use finding::{Argument, Assumed, Finding, Location, Severity};
pub use kind::Kind;
pub use list::Findings;
pub use settings::{Checks, Stress, parse_tolerance};
