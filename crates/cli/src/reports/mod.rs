//! The subcommands that show a capture, or take a failing one to a bug report.

pub(crate) mod diff;
pub(crate) mod export;
pub(crate) mod extract;
mod options;
pub(crate) mod redact;
pub(crate) mod reduce;
pub(crate) mod report;
pub(crate) mod rerun;
pub(crate) mod view;
