//! `cltape completions`, and the hidden `cltape manual` that packaging uses.

use std::io;
use std::path::PathBuf;

use anyhow::{Context, Result};
use clap::CommandFactory;

/// Print a shell script for tab completion
#[derive(clap::Args)]
#[command(after_help = "Example: source <(cltape completions bash)")]
pub(crate) struct Completions {
    /// The shell that will read the script
    shell: clap_complete::Shell,
}

/// Write the man pages
#[derive(clap::Args)]
pub(crate) struct Pages {
    folder: PathBuf,
}

impl Completions {
    pub(crate) fn run(self) -> Result<()> {
        // Written whole, since the generator panics on a closed pipe.
        let mut script = Vec::new();
        clap_complete::generate(self.shell, &mut crate::Command::command(), "cltape", &mut script);
        Ok(io::Write::write_all(&mut io::stdout(), &script)?)
    }
}

impl Pages {
    pub(crate) fn run(self) -> Result<()> {
        clap_mangen::generate_to(crate::Command::command(), &self.folder)
            .with_context(|| format!("cannot write to {}", self.folder.display()))
    }
}
