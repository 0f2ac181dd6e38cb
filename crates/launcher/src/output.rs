//! Where a capture goes. What is there stays until the new one is whole.

use std::fs::{File, Permissions};
use std::io::{self, BufWriter};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use cltape_child::signals::Scratch;
use cltape_format::{Capture, Error};
use tempfile::{NamedTempFile, TempDir};

pub struct Output {
    /// As the user gave it.
    name: PathBuf,
    /// With links followed.
    path: PathBuf,
}

impl Output {
    pub fn new(name: &Path) -> Result<Output> {
        let path = name
            .canonicalize()
            .or_else(|_| std::path::absolute(name))
            .context("the output has no name")?;
        match Capture::open(&path) {
            Err(Error::Folder) => {
                bail!("{} is a folder; give -o the name of a file", name.display())
            }
            Err(Error::Foreign) => bail!(
                "{} is not a capture, and is not overwritten; give -o another name",
                name.display()
            ),
            _ => Ok(Output { name: name.into(), path }),
        }
    }

    pub fn name(&self) -> std::path::Display<'_> {
        self.name.display()
    }

    pub(crate) fn path(&self) -> &Path {
        &self.path
    }

    fn folder(&self) -> &Path {
        self.path.parent().unwrap_or(&self.path)
    }

    /// tempfile's errors end in a random name, which says nothing to the user.
    fn unwritable(&self, error: io::Error) -> anyhow::Error {
        anyhow::anyhow!(
            "cannot write {}: {}; give -o a path in a folder that can be written",
            self.name(),
            error.kind()
        )
    }

    /// A folder for raw files. It is on the disk that the user chose, which a temporary one is not.
    pub(crate) fn raw_folder(&self) -> Result<Scratch<TempDir>> {
        let prefix = format!("{}.", self.path.file_name().unwrap_or_default().display());
        Scratch::new(|| {
            tempfile::Builder::new().prefix(&prefix).suffix(".raw").tempdir_in(self.folder())
        })
        .map_err(|error| self.unwritable(error))
    }

    /// Keeps other runs that append from reading the capture meanwhile.
    pub(crate) fn lock(&self) -> Result<File> {
        let folder = File::open(self.folder())?;
        folder.lock().with_context(|| format!("cannot lock the folder of {}", self.name()))?;
        Ok(folder)
    }

    pub fn draft(
        &self,
        write: impl FnOnce(BufWriter<&File>) -> Result<(), Error>,
    ) -> Result<Scratch<NamedTempFile>> {
        let mut builder = tempfile::Builder::new();
        builder.prefix(".cltape-").permissions(Permissions::from_mode(0o666));
        let draft = Scratch::new(|| builder.tempfile_in(self.folder()));
        let draft = draft.map_err(|error| self.unwritable(error))?;
        write(BufWriter::new(draft.as_file()))
            .with_context(|| format!("cannot write {}", self.name()))?;
        Ok(draft)
    }

    pub fn commit(&self, draft: Scratch<NamedTempFile>) -> Result<()> {
        draft
            .as_file()
            .sync_all()
            .and_then(|()| Ok(draft.keep(|draft| draft.persist(&self.path))?))
            .map_err(|error| self.unwritable(error))?;
        Ok(())
    }
}
