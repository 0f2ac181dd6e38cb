//! The one way in which cltape starts and supervises a child process, and what signals do meanwhile.
//!
//! Waiting never polls, and a child dies with this process, even when SIGKILL ends that.
//!
//! Internal to cltape: this crate has no stable Rust API.

mod child;
pub mod signals;
mod system;

pub use child::{Child, Event};
