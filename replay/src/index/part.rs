//! Indexing one recorded process alone.
//!
//! If every process of a run read the whole capture, the run would take time in the square of their
//! number. So only the first does. It leaves the others a [`Layout`], with which each indexes just
//! the recorded process that it stands for, until it makes a call that is not there.

use std::path::PathBuf;

use cltape_format::session::Session;
use cltape_format::{Error, Purpose};
use serde::{Deserialize, Serialize};

use super::{Index, Recording};

/// With fewer processes than this, reading all of them costs little.
const FEWEST_PROCESSES: usize = 4;

/// Where the commands of each process stand among those of the capture.
#[derive(Serialize, Deserialize)]
pub(crate) struct Layout {
    pub(crate) commands: usize,
    pub(crate) launches: usize,
    firsts: Vec<usize>,
}

fn path(session: &Session) -> PathBuf {
    session.used_commands().with_extension("layout")
}

impl Recording {
    /// The index for a process that stands for `own`.
    pub(crate) fn index_for(
        &self,
        own: Option<usize>,
        session: Option<&Session>,
    ) -> Result<(Index, Layout), Error> {
        // These look for the nearest answer, or for any, in all processes.
        let needs_all = self.reach.is_some() || self.rules.has_tolerance();
        let processes = self.capture.processes();
        let path = session.map(path).filter(|_| processes.len() >= FEWEST_PROCESSES && !needs_all);
        // A file that is still being written does not parse, and so counts as missing.
        let known = path.as_ref().and_then(|path| cltape_ron::read::<Layout>(path).ok());
        if let Some((own, layout)) = own.zip(known) {
            let is_wanted = |at: usize| at == own || processes[at].purpose == Purpose::Description;
            let mut index = self.index_of(&is_wanted)?;
            (index.is_partial, index.commands.offset) = (true, layout.firsts[own]);
            return Ok((index, layout));
        }
        let index = self.index()?;
        let firsts = (0..processes.len()).map(|process| index.commands.first_of(process)).collect();
        let layout =
            Layout { commands: index.commands.len(), launches: index.commands.launches, firsts };
        // What a loaded binary stands for depends on the process that built it.
        if let Some(path) = path.filter(|_| !self.programs.has_loaded_binaries()) {
            // Without the file, the other processes only take longer.
            _ = std::fs::write(path, cltape_ron::write(&layout, 0));
        }
        Ok((index, layout))
    }
}

impl Index {
    /// Carries on from where a process has come to in a partial index.
    pub(crate) fn inherit(&mut self, part: &Index) {
        self.calls.inherit(&part.calls);
        self.described.inherit(&part.described);
        self.snapshots.inherit(&part.snapshots);
        for (old, new) in self.outcomes.inherit(&part.outcomes) {
            self.commands.inherit(new, &part.commands, old);
        }
    }
}
