//! Writing a file whole or not at all.

use std::fs;
use std::io::{self, Write};
use std::path::Path;

use anyhow::{Result, anyhow};
use cltape_launcher::Draft;

pub(crate) fn write(path: &Path, text: &str) -> Result<()> {
    let write = || -> io::Result<()> {
        let path = Draft::target(path)?;
        // Renaming would replace /dev/stdout or a pipe.
        if path.exists() && !path.is_file() {
            return fs::write(path, text);
        }
        fs::create_dir_all(path.parent().unwrap_or(&path))?;
        let draft = Draft::new(&path)?;
        draft.file().write_all(text.as_bytes())?;
        draft.commit()
    };
    write().map_err(|error| anyhow!("cannot write {}: {}", path.display(), error.kind()))
}
