//! What the recorder, the replay and the mock know of OpenCL's objects: their lifetimes, the memory
//! that a command touches, the order of commands, and callbacks.
//!
//! Internal to cltape: this crate has no stable API.

mod effects;
mod image;
mod lifetimes;
mod memory;
mod notifier;
mod rows;
mod schedule;

pub use effects::{Access, Effects, Mode, Unknowable};
pub use image::Image;
pub use lifetimes::{Destroyed, Objects};
pub use memory::{Mapping, Memories, Memory, Sharing, Store};
pub use notifier::Notifier;
pub use rows::Rows;
pub use schedule::{Gates, Place, Schedule, queue_flags};
