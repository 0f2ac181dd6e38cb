//! Device profiles: what an emulated machine answers, and where each answer came from.
//! `docs/profiles.md` describes the file.
//!
//! Internal to cltape: this crate has no stable API.

pub mod built_in;
mod capture;
mod extensions;
mod file;
mod images;
mod info;
mod load;
mod minimum;
mod model;
pub mod queries;
mod quirks;
pub mod rules;
pub mod values;

pub use capture::Ending;
pub use cltape_faults::FATAL_SIGNALS;
pub use images::{ImageFormat, ImageFormats};
pub use info::{Fact, Info, Origin, Version};
pub use load::Error;
pub use model::{Device, Platform, Profile, Timing};
pub use quirks::{Check, Quirk, Quirks};
