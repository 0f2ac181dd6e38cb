//! Bounds on the stack, memory and time that one source may take.

use crate::error::Fault;

#[derive(Debug, PartialEq, Eq)]
pub struct Limit {
    pub(crate) most: usize,
    pub what: &'static str,
}

impl Limit {
    pub(crate) fn check(&'static self, count: usize) -> Result<(), Fault> {
        if count > self.most { Err(Fault::Limit(self)) } else { Ok(()) }
    }
}

pub(crate) const FILE_SIZE: Limit = Limit { most: 32 << 20, what: "bytes in one file" };
pub(crate) const INCLUDES: Limit = Limit { most: 10_000, what: "includes" };
pub(crate) const INCLUDE_DEPTH: Limit = Limit { most: 200, what: "nested includes" };
/// A compiler reads a guarded header once. When any name may be a macro, the number of ways to reach
/// one grows exponentially, so only the first few are followed.
pub(crate) const GUARDED_VISITS: Limit = Limit { most: 8, what: "readings of a guarded header" };
pub(crate) const FORKS: Limit =
    Limit { most: 1024, what: "nested conditions that depend on the device" };
pub(crate) const VARIANTS: Limit =
    Limit { most: 256, what: "readings of one declaration or macro that depend on the device" };
pub(crate) const EXPANSION: Limit = Limit { most: 1 << 22, what: "tokens in one macro expansion" };
pub(crate) const TOKEN_SIZE: Limit =
    Limit { most: 1 << 16, what: "bytes in a token made by # or ##" };
// What lies past these two is left out, since it is copied for each declarator.
pub(crate) const ATTRIBUTES: Limit = Limit { most: 64, what: "attributes of one declarator" };
pub(crate) const TYPE_NAME: Limit = Limit { most: 256, what: "bytes in the name of a type" };

/// A step is about one token handled once. This bounds every product of the other limits.
pub(crate) const STEPS: Limit = Limit { most: 1 << 26, what: "steps of preprocessing" };

// These bound the only recursion in the crate, to fit well within a stack of 256 KiB.
pub(crate) const ARGUMENT_DEPTH: Limit = Limit { most: 100, what: "nested macro arguments" };
pub(crate) const EXPRESSION_DEPTH: Limit = Limit { most: 100, what: "nested operators in #if" };
pub(crate) const TYPE_DEPTH: Limit = Limit { most: 16, what: "nested types" };
