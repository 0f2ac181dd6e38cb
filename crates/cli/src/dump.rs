//! `cltape dump`

use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use cltape_format::text::{Syntax, shell_words, write_document};
use cltape_format::{Capture, Error, Purpose, Record, Recorded};
use cltape_repro::Lines;

/// Print the calls in a capture
#[derive(clap::Args)]
pub(crate) struct Arguments {
    /// The capture
    #[arg(value_name = "FILE")]
    capture: PathBuf,

    /// The output format
    #[arg(long, value_enum, default_value_t)]
    format: Format,

    /// In the text format, also list the queries with which cltape described the devices
    #[arg(long)]
    all: bool,
}

#[derive(Clone, Copy, Default, clap::ValueEnum)]
enum Format {
    /// One line for each call, with long values shortened
    #[default]
    Text,
    /// Everything, in the form that `cltape pack` reads
    Ron,
    /// Everything, for other tools
    Json,
}

impl Arguments {
    pub(crate) fn run(self) -> Result<()> {
        let (mut capture, mut out) =
            (crate::open(&self.capture)?, BufWriter::new(io::stdout().lock()));
        // A pager needs the terminal too.
        if Path::new("/dev/stdout").is_file() {
            capture.watch(crate::progress::meter("dumping"));
        }
        let written = match self.format {
            Format::Text => self.write_text(&capture, &mut out),
            Format::Ron => write_document(&capture, Syntax::Ron, &mut out),
            Format::Json => write_document(&capture, Syntax::Json, &mut out),
        };
        out.flush()?;
        written.with_context(|| self.capture.display().to_string())
    }

    fn write_text(&self, capture: &Capture, out: &mut impl Write) -> Result<(), Error> {
        for (number, process) in capture.processes().iter().enumerate() {
            match process.purpose {
                Purpose::Application => writeln!(out, "# {}", shell_words(&process.command))?,
                Purpose::Description if self.all => {
                    writeln!(out, "# the description of the devices")?
                }
                Purpose::Description => continue,
            }
            let (mut records, mut lines, mut line) = (capture.records(number), Lines::default(), 0);
            while let Some(record) = records.advance()? {
                line += 1;
                let when = match *record {
                    Record::Call(Recorded { thread, time, .. })
                    | Record::Callback { thread, time, .. } => {
                        format!("{:.3} ms  t{thread}", time as f64 / 1e6)
                    }
                    _ => String::new(),
                };
                writeln!(out, "{line:>6} {when:>17}  {}", lines.line(record))?;
            }
        }
        Ok(())
    }
}
