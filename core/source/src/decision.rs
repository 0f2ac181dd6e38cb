//! Questions that only the device could answer, and a way to try every answer.

use crate::syntax::Symbol;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Decision {
    /// Whether the compiler predefines this macro. It has one answer wherever it is asked.
    Predefined(Symbol),
    /// Whether the nth condition that could not be settled holds.
    Condition(usize),
    /// Whether the driver's search finds the include with this index before others of its name.
    FoundFirst(usize),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) struct Assumption {
    pub(crate) decision: Decision,
    pub(crate) holds: bool,
}

impl Assumption {
    pub(crate) fn opposite(self) -> Assumption {
        Assumption { holds: !self.holds, ..self }
    }
}

/// Answers the decisions that a computation meets, differently each time that it is run.
#[derive(Default)]
pub(crate) struct Oracle {
    /// The answers that the enclosing branches imply, followed by this run's guesses.
    answers: Vec<Assumption>,
    given: usize,
}

impl Oracle {
    pub(crate) fn answer(&mut self, decision: Decision) -> bool {
        if let Some(known) = self.answers.iter().find(|answer| answer.decision == decision) {
            return known.holds;
        }
        self.answers.push(Assumption { decision, holds: true });
        true
    }

    /// The steps that an answer takes.
    pub(crate) fn cost(&self) -> usize {
        1 + self.answers.len()
    }

    /// What this run's result depends on.
    pub(crate) fn guesses(&self) -> &[Assumption] {
        &self.answers[self.given..]
    }

    /// Moves on to the next combination of guesses, depth first. False when none is left.
    pub(crate) fn advance(&mut self) -> bool {
        while let Some(&last) = self.guesses().last() {
            self.answers.pop();
            if last.holds {
                self.answers.push(last.opposite());
                return true;
            }
        }
        false
    }

    pub(crate) fn forget_guesses(&mut self) {
        self.answers.truncate(self.given);
    }

    /// Fixes an answer until the matching [`Oracle::retract`].
    pub(crate) fn assume(&mut self, assumption: Assumption) {
        self.forget_guesses();
        self.answers.push(assumption);
        self.given += 1;
    }

    pub(crate) fn retract(&mut self) {
        self.given = self.given.saturating_sub(1);
        self.forget_guesses();
    }
}
