//! Macros: their definitions, which of them are in force, and their expansion (C99 6.10.3).

mod definition;
mod expand;
mod predefined;
mod table;

pub(crate) use definition::Definition;
pub(crate) use expand::Expander;
pub(crate) use predefined::{BUILT_IN_DIRECTIVES, Predefined};
pub(crate) use table::{Binding, Changes, Macros};
