//! Where a capture goes. What is there stays until the new one is whole.

use std::fs::File;
use std::io::BufWriter;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use cltape_child::signals::Scratch;
use cltape_format::raw::Folder;
use cltape_format::{Capture, Error, Run, Writer};
use tempfile::TempDir;

use crate::{Draft, unwritable};

pub struct Output {
    /// As the user gave it.
    name: PathBuf,
    /// With links followed.
    path: PathBuf,
}

impl Output {
    pub fn new(name: &Path) -> Result<Output> {
        let path = Draft::target(name).context("the output has no name")?;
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

    /// A folder for raw files. It is on the disk that the user chose, which a temporary one is not.
    pub(crate) fn raw_folder(&self) -> Result<Scratch<TempDir>> {
        let prefix = format!("{}.", self.path.file_name().unwrap_or_default().display());
        let create =
            || tempfile::Builder::new().prefix(&prefix).suffix(".raw").tempdir_in(self.folder());
        Scratch::new(create).map_err(|error| unwritable(&self.name, error))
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
    ) -> Result<Draft> {
        let draft = Draft::new(&self.path).map_err(|error| unwritable(&self.name, error))?;
        write(BufWriter::new(draft.file()))
            .with_context(|| format!("cannot write {}", self.name()))?;
        Ok(draft)
    }

    /// A draft with the processes in the raw files of a recording.
    pub fn packed(&self, run: &Run, folder: &Folder) -> Result<Draft> {
        self.draft(|out| {
            let mut writer = Writer::new(out, run)?;
            folder.pack(&mut writer)?;
            Ok(writer.finish().map(drop)?)
        })
    }

    /// A draft with processes of other captures, each given by its number there.
    pub(crate) fn merged(&self, run: &Run, parts: &[(&Capture, Vec<usize>)]) -> Result<Draft> {
        self.draft(|out| {
            let mut writer = Writer::new(out, run)?;
            for (capture, processes) in parts {
                processes.iter().try_for_each(|&process| writer.copy_process(capture, process))?;
            }
            Ok(writer.finish().map(drop)?)
        })
    }

    pub fn commit(&self, draft: Draft) -> Result<()> {
        let committed = draft.file().sync_all().and_then(|()| draft.commit());
        committed.map_err(|error| unwritable(&self.name, error))
    }
}
