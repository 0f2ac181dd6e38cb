//! The payloads that traces name: those of a capture, and those that reruns have produced.

use std::path::{Path, PathBuf};
use std::{fs, io};

use anyhow::{Context, Result};
use cltape_format::{Blob, Capture};

pub(crate) struct Data {
    pub(crate) capture: Capture,
    pub(crate) path: PathBuf,
    /// Holds a file for each payload that the capture lacks.
    pub(crate) folder: PathBuf,
}

impl Data {
    pub(crate) fn open(path: &Path, folder: &Path) -> Result<Data> {
        let capture = Capture::open(path).with_context(|| path.display().to_string())?;
        Ok(Data { capture, path: path.into(), folder: folder.into() })
    }

    pub(crate) fn name(&self) -> String {
        self.path.display().to_string()
    }

    pub(crate) fn read(&self, blob: Blob) -> Result<Vec<u8>> {
        match fs::read(self.file(blob)) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => {
                self.capture.read(blob).with_context(|| self.name())
            }
            read => Ok(read?),
        }
    }

    pub(crate) fn add(&self, bytes: &[u8]) -> Result<Blob> {
        let blob = Blob::of(bytes);
        if !self.file(blob).exists() {
            // A rerun may be killed at any moment, and must leave no half of a payload.
            let draft = self.folder.join("payload");
            fs::write(&draft, bytes)
                .and_then(|()| fs::rename(&draft, self.file(blob)))
                .with_context(|| {
                    format!("cannot write to {}; set TMPDIR to another folder", draft.display())
                })?;
        }
        Ok(blob)
    }

    fn file(&self, blob: Blob) -> PathBuf {
        self.folder.join(format!("{:032x}", blob.hash))
    }
}
