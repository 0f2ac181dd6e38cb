//! `cltape export`

use std::path::PathBuf;

use anyhow::Result;
use cltape_launcher::counted;
use cltape_repro::{ExportC, write_timeline};

use super::options::{Input, Numbers};

/// Write a capture as a C program, or as a timeline
#[derive(clap::Args)]
#[command(after_help = "Example: cltape export small.cltape --format c -o repro.c")]
pub(crate) struct Arguments {
    #[command(flatten)]
    input: Input,

    /// The output format
    #[arg(long, value_enum)]
    format: Format,

    /// The file to write. Large data of a C program goes in a folder beside it
    #[arg(short, long, value_name = "OUT")]
    output: PathBuf,

    /// In C, treat the error of this call as the bug, by its number in `cltape dump`
    #[arg(long, value_name = "N")]
    call: Option<usize>,

    #[command(flatten)]
    numbers: Numbers,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Format {
    /// One C99 file that makes the calls and checks their results
    C,
    /// JSON for ui.perfetto.dev: threads, queues and kernels over time
    Perfetto,
}

impl Arguments {
    pub(crate) fn run(self) -> Result<()> {
        let recording = self.input.open()?;
        let Format::C = self.format else { return write_timeline(&recording, &self.output) };
        let export = ExportC { tolerance: self.numbers.into(), call: self.call };
        let exported = export.write(&recording, &self.output)?;
        let say = |text: String| crate::say(&format!("cltape: {text}"));
        exported.caveats.iter().for_each(|caveat| say(format!("warning: {caveat}")));
        let files = match exported.files.len() {
            0 => String::new(),
            count => format!(" and {} beside it", counted(count, "data file")),
        };
        let sign = exported
            .failure
            .unwrap_or("any status or result that differs from the recording".into());
        say(format!("wrote {}{files}; the program fails on {sign}", self.output.display()));
        Ok(())
    }
}
