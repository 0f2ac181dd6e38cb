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

mod case;

pub use case::{Behaviour, Case};
