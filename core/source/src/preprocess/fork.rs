//! Walking both sides of a decision, one after the other, and merging the macros that they define.

use super::Preprocessor;
use crate::decision::Assumption;
use crate::error::Fault;
use crate::limits;
use crate::macros::Changes;

pub(super) struct Fork {
    /// What the first side assumes.
    assumption: Assumption,
    mark: usize,
    /// Why the side being walked does not compile, and at which line.
    failure: Option<(Fault, u32)>,
    /// The fork lies within a side that does not compile.
    unreachable: bool,
    /// What the first side did, once it is over, if it compiles.
    first_side: Option<Changes>,
}

impl Preprocessor<'_> {
    pub(super) fn fork(&mut self, assumption: Assumption) -> Result<(), Fault> {
        limits::FORKS.check(self.forks.len() + 1)?;
        self.forks.push(Fork {
            assumption,
            mark: self.macros.mark(),
            failure: None,
            unreachable: self.is_abandoned(),
            first_side: None,
        });
        self.macros.oracle.assume(assumption);
        self.sink.fork(assumption, &mut self.cx)
    }

    /// Ends the first side of the innermost fork and starts the second.
    pub(super) fn flip(&mut self) {
        let Some(fork) = self.forks.last_mut() else { return };
        let changes = self.macros.rewind(fork.mark);
        fork.first_side = fork.failure.take().is_none().then_some(changes);
        self.macros.oracle.retract();
        self.macros.oracle.assume(fork.assumption.opposite());
        self.sink.flip();
    }

    /// Ends the innermost fork. If neither side compiles, the fault is that of the second.
    pub(super) fn join(&mut self) -> Result<(), Fault> {
        let Some(fork) = self.forks.pop() else { return Ok(()) };
        let second = self.macros.rewind(fork.mark);
        self.macros.oracle.retract();
        // Merging a name costs several times as much as passing on a token.
        self.cx.spend(16 * (second.len() + fork.first_side.as_ref().map_or(0, Changes::len)))?;
        self.sink.join(&mut self.cx)?;
        match (fork.first_side, fork.failure) {
            (Some(first), None) => self.macros.apply_either(fork.assumption, &first, &second),
            (Some(first), Some(_)) => self.macros.apply(&first),
            (None, None) => self.macros.apply(&second),
            (None, Some((fault, line))) => {
                self.cx.line = line;
                return self.recover(fault);
            }
        }
        Ok(())
    }

    /// Notes that the side being walked does not compile, so that it adds nothing to the result.
    pub(super) fn abandon_side(&mut self, fault: Fault) {
        if let Some(fork) = self.forks.last_mut() {
            fork.failure.get_or_insert((fault, self.cx.line));
        }
        self.unfinished.clear();
        self.sink.abandon();
    }

    pub(super) fn is_abandoned(&self) -> bool {
        self.forks.last().is_some_and(|fork| fork.unreachable || fork.failure.is_some())
    }

    /// A macro's arguments are read as one piece, so they cannot cross the edge of a side.
    pub(super) fn require_finished_text(&self) -> Result<(), Fault> {
        if self.unfinished.is_empty() {
            return Ok(());
        }
        Err(Fault::Unsupported("a condition on the device inside a macro's arguments"))
    }
}
