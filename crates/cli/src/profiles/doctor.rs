//! `cltape doctor`

use std::io::{self, Write};

use anyhow::{Context, Result};
use cltape_format::text::printable;
use cltape_launcher::{Verdict, counted};
use cltape_mock::engine_clang;
use cltape_probe::doctor::{self, Severity};

/// Explain why OpenCL does not work on this machine
///
/// The exit status is 0 if an application can use a device, and 1 if not.
#[derive(clap::Args)]
pub(crate) struct Arguments {}

impl Arguments {
    pub(crate) fn run(self) -> Result<Verdict> {
        let diagnosis = doctor::diagnose().context("cannot run a process to try the drivers in")?;
        let mut out = io::stdout().lock();
        let mut row = |label: &str, text: &str| writeln!(out, "{label:9}{}", printable(text));
        for finding in &diagnosis.findings {
            let label = match finding.severity {
                Severity::Fine => "ok",
                Severity::Warning => "warning",
                Severity::Problem => "problem",
            };
            row(label, &finding.text)?;
            if let Some(help) = &finding.help {
                row("", &format!("help: {help}"))?;
            }
        }
        match engine_clang() {
            Ok(clang) => {
                let (version, path) = (clang.version(), clang.path().display());
                let engine = "can run and check the kernels of emulated devices";
                row("ok", &format!("clang {version}, {path}, {engine}"))?;
            }
            Err(cause) => {
                row("note", &format!("`cltape check` cannot look inside kernels: {cause}"))?
            }
        }
        let works = diagnosis.is_reachable && diagnosis.usable != 0;
        let conclusion = if works {
            format!("OpenCL works, with {}.", counted(diagnosis.usable, "device"))
        } else {
            "OpenCL does not work here. `cltape mock --device NAME` and `cltape replay` need no driver.".into()
        };
        writeln!(out, "\n{conclusion}")?;
        Ok(crate::judged(!works))
    }
}
