//! What every stage shares while one program is read.

use crate::error::Fault;
use crate::limits;
use crate::syntax::Spellings;

#[derive(Default)]
pub(crate) struct Context {
    pub(crate) spellings: Spellings,
    /// The line of the current file that a fault would be blamed on.
    pub(crate) line: u32,
    steps: usize,
}

impl Context {
    /// Accounts for work. Once this has failed, it always fails.
    pub(crate) fn spend(&mut self, steps: usize) -> Result<(), Fault> {
        self.steps = self.steps.saturating_add(steps);
        limits::STEPS.check(self.steps)
    }
}
