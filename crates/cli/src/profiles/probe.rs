//! `cltape probe`

use std::ffi::OsString;
use std::time::Duration;

use anyhow::Result;
use cltape_probe::Probe;
use indicatif::{ProgressBar, ProgressStyle};

use super::output::{self, Output};

/// Make a device profile from this machine's OpenCL drivers
///
/// It makes every query, and tests how the drivers treat invalid calls.
#[derive(clap::Args)]
pub(crate) struct Arguments {
    #[command(flatten)]
    output: Output,

    /// Probe this library or .icd file instead of the installed drivers; may be repeated
    #[arg(long, value_name = "LIBRARY")]
    driver: Vec<OsString>,

    /// Count a test call as a hang after this long
    #[arg(long, value_name = "SECONDS", default_value_t = 60, value_parser = clap::value_parser!(u32).range(1..))]
    timeout: u32,

    /// List the tests that were skipped
    #[arg(short, long)]
    verbose: bool,
}

impl Arguments {
    pub(crate) fn run(self) -> Result<()> {
        let output = self.output.open()?;
        let probe = Probe {
            drivers: cltape_launcher::libraries(&self.driver),
            time_limit: Duration::from_secs(self.timeout.into()),
        };
        let style = ProgressStyle::with_template("probing {bar:30} {pos}/{len} {msg}")?;
        let bar = ProgressBar::new(0).with_style(style);
        let findings = probe.run(&|position, length, case| {
            bar.set_length(length as u64);
            bar.set_position(position as u64);
            bar.set_message(case.to_owned());
        });
        bar.finish_and_clear();
        let mut findings = findings?;
        let source =
            format!("`cltape probe` {} on {}", env!("CARGO_PKG_VERSION"), std::env::consts::ARCH);
        findings.profile.sources.push(source);
        output.commit(&findings.profile)?;

        for warning in &findings.warnings {
            crate::say(&format!("cltape: warning: {warning}"));
        }
        let (answered, left_out) = (findings.answered, findings.left_out.len());
        crate::say(&format!(
            "cltape: probed {answered} cases; {left_out} more do not apply or could not be set up"
        ));
        output::summarise(&findings.profile);
        for (device, check) in findings.left_out.iter().filter(|_| self.verbose) {
            crate::say(&format!("  left out on {device}: {}", check.name()));
        }
        Ok(())
    }
}
