//! `cltape extract`

use std::io::{self, Write};
use std::path::PathBuf;

use anyhow::Result;
use cltape_repro::{Element, Extract};

use super::options::Input;

/// Write a capture's kernels, buffers and images as .cl, .npy and .png files
#[derive(clap::Args)]
#[command(after_help = "Example: cltape extract run.cltape -o files/")]
pub(crate) struct Arguments {
    #[command(flatten)]
    input: Input,

    /// The folder to write, which must be new or empty
    #[arg(short, long, value_name = "DIR")]
    output: PathBuf,

    /// Write only the data of this call, by its number in `cltape dump`; may be repeated
    #[arg(long, value_name = "N")]
    call: Vec<usize>,

    /// Write buffers as this type (float, uint, ...), in place of the one that a kernel declares
    #[arg(long = "type", value_name = "TYPE")]
    element: Option<Element>,
}

impl Arguments {
    pub(crate) fn run(self) -> Result<()> {
        // The list comes last, so that a closed pipe does not keep files from being written.
        let (extract, mut list) = (Extract { calls: self.call, element: self.element }, Vec::new());
        extract.run(&self.input.open()?, &self.output, &mut list)?;
        Ok(io::stdout().write_all(&list)?)
    }
}
