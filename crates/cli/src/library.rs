//! `cltape library`

use std::path::PathBuf;

use anyhow::{Context, Result};
use cltape_format::text::shell_words;
use cltape_launcher::library;

/// Write cltape's shared library to a folder, to use it without this command
#[derive(clap::Args)]
pub(crate) struct Arguments {
    /// The folder to write it in
    folder: PathBuf,
}

impl Arguments {
    pub(crate) fn run(self) -> Result<()> {
        library::install(&self.folder, cltape_launcher::exports::of_system())
            .with_context(|| format!("cannot write to {}", self.folder.display()))?;
        let folder = self.folder.canonicalize()?;
        // CUDA's loader needs the slash at the end.
        let [vendors, drop_in] = [folder.join(""), folder.join(library::DROP_IN)]
            .map(|path| shell_words(&[path.to_string_lossy()]));
        crate::say(&format!(
            "cltape: wrote the library; set CLTAPE_RECORD, CLTAPE_REPLAY or CLTAPE_DEVICE, and one of\n  \
             OCL_ICD_VENDORS={vendors}\n  LD_LIBRARY_PATH={drop_in}"
        ));
        Ok(())
    }
}
