//! Writing a file whole or not at all.

use std::fs::{File, Permissions};
use std::io;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use cltape_child::signals::Scratch;
use tempfile::NamedTempFile;

/// A new file beside the one that it is to replace. Until it is committed, dropping it removes it,
/// and so does a signal.
pub struct Draft {
    file: Scratch<NamedTempFile>,
    target: PathBuf,
}

impl Draft {
    /// The file that a draft for `name` replaces. A link is followed, and so stays a link.
    pub fn target(name: &Path) -> io::Result<PathBuf> {
        name.canonicalize().or_else(|_| std::path::absolute(name))
    }

    pub fn new(name: &Path) -> io::Result<Draft> {
        let target = Draft::target(name)?;
        let mut builder = tempfile::Builder::new();
        builder.prefix(".cltape-").permissions(Permissions::from_mode(0o666));
        let file = Scratch::new(|| builder.tempfile_in(target.parent().unwrap_or(&target)))?;
        Ok(Draft { file, target })
    }

    pub fn file(&self) -> &File {
        self.file.as_file()
    }

    pub(crate) fn path(&self) -> &Path {
        self.file.path()
    }

    pub fn commit(self) -> io::Result<()> {
        self.file.keep(|file| file.persist(&self.target))?;
        Ok(())
    }
}

/// The error for a file that `-o` names. tempfile's own errors end in a random name, which says
/// nothing to the user.
pub fn unwritable(name: &Path, error: io::Error) -> anyhow::Error {
    let (name, cause) = (name.display(), error.kind());
    anyhow::anyhow!("cannot write {name}: {cause}; give -o a path in a folder that can be written")
}
