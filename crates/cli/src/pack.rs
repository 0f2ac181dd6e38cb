//! `cltape pack`

use std::path::PathBuf;

use anyhow::{Context, Result, bail};
use cltape_format::raw::Folder;
use cltape_format::text::{self, Document};
use cltape_format::{Capture, Run};
use cltape_launcher::Output;

/// Make a capture from edited text, or from the raw files of a recording
#[derive(clap::Args)]
pub(crate) struct Arguments {
    /// A file from `cltape dump --format ron`, or the folder that CLTAPE_RECORD named
    #[arg(value_name = "IN")]
    input: PathBuf,

    /// The capture to write
    #[arg(short, long, value_name = "FILE")]
    output: PathBuf,
}

impl Arguments {
    pub(crate) fn run(self) -> Result<()> {
        let (output, name) = (Output::new(&self.output)?, || self.input.display().to_string());
        let draft = if self.input.is_dir() {
            let mut folder = Folder::open(&self.input).with_context(name)?;
            folder.watch(crate::progress::meter("packing"));
            if !folder.has_application() {
                bail!(
                    "{}: the folder holds no recorded process; name the one that CLTAPE_RECORD was set to",
                    name()
                );
            }
            for cause in folder.stopped() {
                crate::say(&format!("cltape: warning: the recording is incomplete: {cause}"));
            }
            output.packed(&Run::default(), &folder)?
        } else {
            if Capture::open(&self.input).is_ok() {
                bail!(
                    "{}: this is a capture already; `cltape dump --format ron` gives the text to edit",
                    name()
                );
            }
            let document =
                Document::parse(&text::read(&self.input).with_context(name)?).with_context(name)?;
            output.draft(|out| document.pack(out).map(drop))?
        };
        output.commit(draft)
    }
}
