//! The subcommands that show and make device profiles.

pub(crate) mod devices;
pub(crate) mod doctor;
pub(crate) mod import;
mod output;
pub(crate) mod probe;
