//! Each OpenCL entry point, described once, and the [`Driver`] trait that carries calls.
//!
//! Internal to cltape: this crate has no stable API.

mod call;
mod driver;
mod entry;
mod extension;
mod id;
pub mod info;
mod kind;
mod pointer;
mod positions;
mod symbols;
mod table;
mod value;
pub mod view;

pub use call::{Argument, Call, MAX_PARAMS, Reply};
pub use driver::{Aside, Driver, Host};
pub use entry::{Args, Direction, Entry, MemoryType, Origin, Param, Returns, Role, Row};
pub use extension::Extension;
pub use id::{Class, Id};
pub use kind::{Form, Kind, Notify, PropertyList};
pub use opencl_sys as cl;
pub use pointer::{Pointer, Pointers};
pub use symbols::{Group, status_name};
pub use value::{Bytes, Callback, Ids, Ints, Notice, Value};
