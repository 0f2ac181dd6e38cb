//! Each OpenCL entry point, described once, and the [`Driver`] trait that carries calls.
//!
//! Internal to cltape: this crate has no stable API.

mod call;
mod change;
mod driver;
mod entry;
mod extension;
mod id;
mod import;
pub mod info;
mod kind;
mod literal;
mod pointer;
mod positions;
mod property;
mod symbols;
mod table;
mod value;
pub mod view;

pub use call::{Argument, Call, MAX_PARAMS, Reply};
pub use change::{Change, ChangeList, Setting};
pub use driver::{Aside, Driver, Host, Printed};
pub use entry::{Args, Direction, Entry, MemoryType, Origin, Param, Returns, Role, Row};
pub use extension::Extension;
pub use id::{Class, Id};
pub use import::{Import, Source};
pub use kind::{Form, Kind, Notify};
pub use literal::IntoValue;
pub use opencl_sys as cl;
pub use pointer::{Pointer, Pointers};
pub use property::{Element, PropertyList};
pub use symbols::{Group, status_name};
pub use value::{Bytes, Callback, Ids, Ints, Notice, Value};
