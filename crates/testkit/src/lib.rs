//! Test an OpenCL application on devices that are not there, from a Rust `#[test]`.
//!
//! ```no_run
//! use std::process::Command;
//!
//! use cltape_testkit::Case;
//!
//! let behaviour = Case::on_device("vivante-imx6").run(&Command::new("target/debug/app"));
//! assert_eq!(behaviour.code(), Some(0), "{behaviour}");
//! ```
//!
//! A [`Behaviour`] displays as the summary that `cltape test` keeps, so
//! `insta::assert_snapshot!(behaviour)` checks all of it. [`Case::run_test`] runs the test's own
//! body in place of a command.
//!
//! [`Case`] and [`Behaviour`] are the whole API. What is hidden from these pages is the launcher of
//! the `cltape` command, and may change in any release.

#[doc(hidden)]
pub mod behaviour;
mod case;
mod child;
#[doc(hidden)]
pub mod describe;
mod launch;
#[doc(hidden)]
pub mod library;
mod observe;
mod output;
mod record;
mod replay;
mod stack;
mod stage;

pub use case::{Behaviour, Case};
#[doc(hidden)]
pub use {
    child::CannotStart,
    launch::{Launch, Verdict, counted},
    observe::Observed,
    output::Output,
    record::Record,
    replay::Replay,
    stack::{Base, Emulated, Stack, libraries},
};
