//! Fault rules, and the layer that applies them over any driver. `docs/faults.md` describes the
//! language.
//!
//! Internal to cltape: this crate has no stable API.

mod account;
mod layer;
mod rule;

pub use account::{Account, account};
pub use layer::{Compiler, Faults};
pub use rule::{Counterpart, FATAL_SIGNALS, Rule, RuleFile, fatal_signal, source_hash};
