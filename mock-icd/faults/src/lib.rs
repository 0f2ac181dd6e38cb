//! Fault rules, and the layer that applies them over any driver. `docs/faults.md` describes the
//! language.
//!
//! Internal to cltape: this crate has no stable API.

mod rule;

pub use rule::{Rule, RuleFile};
