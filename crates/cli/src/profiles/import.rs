//! `cltape import`

use std::fs::File;
use std::io::{self, IsTerminal};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use cltape_import::Import;

use super::output::{self, Output};

const MOST_UNREAD: usize = 25;

/// Make a device profile from pasted clinfo output
#[derive(clap::Args)]
pub(crate) struct Arguments {
    /// A text with a dump in it, in place of standard input
    #[arg(value_name = "DUMP")]
    dump: Option<PathBuf>,

    #[command(flatten)]
    output: Output,
}

impl Arguments {
    pub(crate) fn run(self) -> Result<()> {
        let draft = self.output.open()?;
        let path = self.dump.filter(|path| path != Path::new("-"));
        let name = path.as_ref().map_or("standard input".into(), |path| path.display().to_string());
        if path.is_none() && io::stdin().is_terminal() {
            crate::say("cltape: paste the dump, and then press Ctrl-D");
        }
        let import = match path {
            Some(path) => cltape_import::read(File::open(path).with_context(|| name.clone())?),
            None => cltape_import::read(io::stdin()),
        };
        let Import { mut profile, format, lines: (first, last), remarks, unread } =
            import.with_context(|| name.clone())?;
        profile.sources.push("A dump, read by `cltape import`".into());
        draft.commit(&profile)?;

        let format = format.description();
        crate::say(&format!("cltape: read {format} in lines {first} to {last} of {name}"));
        output::summarise(&profile);
        let (shown, hidden) = unread.split_at(unread.len().min(MOST_UNREAD));
        for remark in shown.iter().chain(&remarks) {
            crate::say(&format!("  line {}: {}", remark.line, remark.text));
        }
        if let Some(next) = hidden.first() {
            let (more, line) = (hidden.len(), next.line);
            crate::say(&format!("  and {more} more lines not understood, from line {line}"));
        }
        Ok(())
    }
}
