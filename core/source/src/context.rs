//! What every stage shares while one program is read.

use rustc_hash::FxHashSet;

use crate::error::Fault;
use crate::limits;
use crate::syntax::{Spellings, Symbol};

/// The tokens that macros have made, which are not written in any file.
#[derive(Default)]
pub(crate) struct Generated {
    /// `__LINE__` has been expanded.
    pub(crate) has_line_number: bool,
    /// The results of `#`, in order.
    pub(crate) strings: Vec<Symbol>,
    /// The results of `##`.
    pub(crate) pasted: FxHashSet<Symbol>,
}

#[derive(Default)]
pub(crate) struct Context {
    pub(crate) spellings: Spellings,
    /// The line of the current file that a fault would be blamed on.
    pub(crate) line: u32,
    /// What `#line` adds to the line numbers of the current file. The sum wraps around.
    pub(crate) line_shift: u32,
    pub(crate) generated: Generated,
    steps: usize,
}

impl Context {
    /// Accounts for work. Once this has failed, it always fails.
    pub(crate) fn spend(&mut self, steps: usize) -> Result<(), Fault> {
        self.steps = self.steps.saturating_add(steps);
        limits::STEPS.check(self.steps)
    }
}
