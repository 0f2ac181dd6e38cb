//! Writing a file whole or not at all.

use std::fs::{self, Permissions};
use std::io::{self, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use anyhow::{Result, anyhow};

pub(crate) fn write(path: &Path, text: &str) -> Result<()> {
    let write = || -> io::Result<()> {
        let path = path.canonicalize().or_else(|_| std::path::absolute(path))?;
        // Renaming would replace /dev/stdout or a pipe.
        if path.exists() && !path.is_file() {
            return fs::write(path, text);
        }
        let folder = path.parent().unwrap_or(&path);
        fs::create_dir_all(folder)?;
        let mut draft = tempfile::Builder::new();
        draft.prefix(".cltape-").permissions(Permissions::from_mode(0o666));
        let mut draft = draft.tempfile_in(folder)?;
        draft.write_all(text.as_bytes())?;
        Ok(draft.persist(&path).map(drop)?)
    };
    write().map_err(|error| anyhow!("cannot write {}: {}", path.display(), error.kind()))
}
