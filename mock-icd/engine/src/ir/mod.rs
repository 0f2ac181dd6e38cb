//! Reads the LLVM IR that clang prints, as far as the engine must understand it.
//!
//! Types and values stay text. Reading drops what ties the code to the SPIR target (address spaces
//! and calling conventions), and what would let the optimiser change results (fast-math flags,
//! `noalias` and other attributes).

mod instruction;
mod module;
mod places;
pub(crate) mod syntax;
mod types;

pub(crate) use instruction::{Access, Instruction, Op};
pub(crate) use module::{Function, Global, Module};
pub(crate) use places::Place;
pub(crate) use syntax::Operand;
pub(crate) use types::{Types, lanes};
