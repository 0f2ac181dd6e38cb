//! Examines the drivers of this machine: [`Probe`] makes a profile of them, and [`doctor`] says why
//! they do not work. A driver is only ever loaded by a [`worker`] process, which it may crash or hang.
//!
//! Internal to cltape: this crate has no stable API.

mod bench;
mod cases;
mod description;
pub mod doctor;
mod probe;
pub mod worker;

pub use probe::{Error, Findings, Probe};
