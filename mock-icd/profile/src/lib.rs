//! Device profiles: what an emulated machine answers, and where each answer came from.
//! `docs/profiles.md` describes the file.
//!
//! Internal to cltape: this crate has no stable API.

mod images;
mod info;
mod model;
mod quirks;

pub use images::{ImageFormat, ImageFormats};
pub use info::{Fact, Info, Origin, Version};
pub use model::{Device, Platform, Profile, Timing};
pub use quirks::{Check, Quirk, Quirks};
