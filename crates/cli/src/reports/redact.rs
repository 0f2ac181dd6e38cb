//! `cltape redact`

use std::path::PathBuf;

use anyhow::Result;
use cltape_format::redacted::Redacted;
use cltape_launcher::Output;

/// Copy a capture without private paths, and optionally without data or sources
#[derive(clap::Args)]
#[command(after_help = "Example: cltape redact run.cltape --inputs -o ci.cltape")]
pub(crate) struct Arguments {
    /// The capture
    #[arg(value_name = "FILE")]
    capture: PathBuf,

    /// The capture to write
    #[arg(short, long, value_name = "FILE")]
    output: PathBuf,

    /// Keep only the hashes of the data that the application sent; the capture still replays
    #[arg(long)]
    inputs: bool,

    /// Keep only the hashes of kernel sources and binaries; the capture still replays
    #[arg(long)]
    sources: bool,

    /// Keep only the hashes of all data, sent and received; the capture no longer replays
    #[arg(long)]
    outputs: bool,
}

impl Arguments {
    pub(crate) fn run(self) -> Result<()> {
        let (capture, output) = (crate::open(&self.capture)?, Output::new(&self.output)?);
        let Arguments { inputs, sources, outputs, .. } = self;
        let redacted =
            capture.redacted().or(Redacted { inputs: inputs || outputs, outputs, sources });
        let mut left = Default::default();
        let draft = output
            .draft(|out| cltape_repro::redact(&capture, redacted, out).map(|kinds| left = kinds))?;
        let size = draft.file().metadata()?.len();
        output.commit(draft)?;

        let parts = [
            ("kernel sources", redacted.sources),
            ("input data", redacted.inputs),
            ("output data", redacted.outputs),
        ];
        let list = |start: &str, is_gone| {
            let names = parts.iter().filter(|part| part.1 == is_gone).map(|part| part.0);
            [start].into_iter().chain(names).collect::<Vec<_>>().join(", ")
        };
        let uses = match redacted {
            Redacted { outputs: true, .. } => {
                "info, dump, diff by hashes, a timeline and --device; not replay, rerun, reduce or C"
            }
            Redacted { sources: true, .. } => {
                "replay of the same calls in the same order, diff, a timeline and --device; not rerun, reduce or C"
            }
            Redacted { inputs: true, .. } => {
                "replay, diff, a timeline and --device; not rerun, reduce or C"
            }
            _ => "everything",
        };
        crate::say(&format!(
            "cltape: wrote {}: {size} bytes, from {}\n  removed   {}\n  kept      {}\n  good for  {uses}",
            output.name(),
            capture.size(),
            list("command lines, include folders, folders in logs", true),
            list(
                "the devices' descriptions, kernel names, scalar arguments, other build options",
                false
            ),
        ));
        for kind in left {
            crate::say(&format!(
                "cltape: warning: {kind} still hold a path into a home folder; `cltape dump --format ron` shows it"
            ));
        }
        Ok(())
    }
}
