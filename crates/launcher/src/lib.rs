//! Runs an application on a stack of drivers, and judges how the run went.
//!
//! Internal to cltape: this crate has no stable Rust API.

pub mod behaviour;
mod cache;
mod checking;
mod child;
pub mod describe;
mod draft;
pub mod exports;
mod fallback;
mod launch;
pub mod library;
mod observe;
mod output;
mod record;
mod refresh;
mod replace;
mod replay;
mod stack;
mod stage;
mod steady;
mod system;
mod verify;
mod wording;

pub use checking::{Checking, Suppression};
pub use child::CannotStart;
pub use draft::{Draft, unwritable};
pub use launch::{Launch, Verdict};
pub use observe::{Ending, Observed};
pub use output::Output;
pub use record::Record;
pub use refresh::{Refresh, Refreshed};
pub use replay::Replay;
pub use stack::{Base, Emulated, Stack};
pub use system::libraries;
pub use wording::{counted, counted_as, indented, last_lines};
