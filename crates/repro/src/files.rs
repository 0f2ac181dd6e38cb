//! Writing a file that is not a capture.

use std::io::{BufWriter, Write};
use std::path::Path;

use anyhow::{Context, Result, bail};
use cltape_format::Capture;
use cltape_launcher::{Draft, unwritable};

/// Refuses a path that a new file should not take.
pub(crate) fn check(path: &Path) -> Result<()> {
    if Capture::open(path).is_ok() {
        bail!("{} is a capture, and is not overwritten; give -o another name", path.display());
    } else if path.exists() && !path.is_file() {
        bail!("{} is not a file; give -o the name of one", path.display());
    }
    Ok(())
}

/// Makes a folder, or takes one that is empty. Gives whether it was made.
pub(crate) fn new_folder(folder: &Path) -> Result<bool> {
    let is_new = !folder.exists();
    if !is_new && std::fs::read_dir(folder).map_or(true, |mut entries| entries.next().is_some()) {
        bail!("{} exists and is not an empty folder; give -o another name", folder.display());
    }
    std::fs::create_dir_all(folder).with_context(|| format!("cannot make {}", folder.display()))?;
    Ok(is_new)
}

/// What is at `path` stays until the new file is whole.
pub(crate) fn replace(path: &Path, write: impl FnOnce(&mut dyn Write) -> Result<()>) -> Result<()> {
    let draft = Draft::new(path).map_err(|error| unwritable(path, error))?;
    let mut out = BufWriter::new(draft.file());
    write(&mut out)?;
    out.into_inner().map_err(|error| unwritable(path, error.into_error()))?;
    draft.commit().map_err(|error| unwritable(path, error))
}

pub(crate) fn write(path: &Path, bytes: &[u8]) -> Result<()> {
    replace(path, |out| Ok(out.write_all(bytes)?))
}
