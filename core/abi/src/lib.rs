//! The C boundary in both directions: from an application's C call to a [`Call`](cltape_api::Call),
//! and from a `Call` to a vendor's driver. All handling of raw pointers is here.
//!
//! Internal to cltape: this crate has no stable API.

#![allow(unsafe_code)]

mod answer;
pub mod crash;
mod ctype;
mod dispatch;
mod dma_buf;
mod host;
pub mod inbound;
pub mod outbound;
pub mod process;
mod raw;
mod sanitizer;
mod stdout;
mod structures;

pub use host::ThisProcess;

#[doc(hidden)]
pub mod c {
    pub use crate::ctype::{Word, param, result};
}
