//! `cltape info`

use std::io::{self, Write};
use std::path::PathBuf;

use anyhow::{Context, Result};
use cltape_api::{Class, cl};
use cltape_format::redacted::Redacted;
use cltape_format::text::{printable, shell_words, signal_name};
use cltape_format::{Counts, Exit, Summary};
use cltape_launcher::counted;
use cltape_repro::Lines;

/// Summarise a capture: its devices, processes and kernels
#[derive(clap::Args)]
pub(crate) struct Arguments {
    /// The capture
    #[arg(value_name = "FILE")]
    capture: PathBuf,
}

impl Arguments {
    pub(crate) fn run(self) -> Result<()> {
        let mut capture = crate::open(&self.capture)?;
        capture.watch(crate::progress::meter("reading"));
        let summary = Summary::of(&capture).with_context(|| self.capture.display().to_string())?;
        let mut out = io::stdout().lock();
        let mut row = |label: &str, text: String| writeln!(out, "{label:<13}{}", printable(&text));

        row("size", counted(capture.size(), "byte"))?;
        if let Some(exit) = capture.run().exit {
            row("command", shell_words(&capture.run().command))?;
            let ended = match exit {
                Exit::Status(status) => format!("with status {status}"),
                Exit::Signal(signal) => format!("by {}", signal_name(signal)),
            };
            row("ended", ended)?;
        } else {
            row("command", "not known: the capture was made without `cltape record`".into())?;
        }
        for stack in &summary.stacks {
            row("recorded on", stack.to_string())?;
            stack.faults.iter().try_for_each(|rule| row("fault", rule.clone()))?;
        }
        let Redacted { inputs, outputs, sources } = capture.redacted();
        let parts = [(inputs, "inputs"), (outputs, "outputs"), (sources, "sources")];
        let parts: Vec<_> = parts.into_iter().filter_map(|(is, part)| is.then_some(part)).collect();
        if !parts.is_empty() {
            row("redacted", parts.join(", "))?;
        }
        let mut objects: Vec<_> = summary.texts.keys().map(|&(id, _)| id).collect();
        objects.dedup();
        objects.sort_by_key(|&id| {
            if id.is(Class::Platform) { (id, None) } else { (id.platform(), Some(id)) }
        });
        for id in objects {
            let text = |name| summary.texts.get(&(id, name)).cloned();
            let names = [
                cl::CL_PLATFORM_NAME,
                cl::CL_PLATFORM_VERSION,
                cl::CL_DEVICE_NAME,
                cl::CL_DEVICE_VERSION,
            ];
            let driver = text(cl::CL_DRIVER_VERSION).map(|version| format!("driver {version}"));
            row(
                &id.to_string(),
                names.into_iter().filter_map(text).chain(driver).collect::<Vec<_>>().join("; "),
            )?;
        }
        if !summary.is_described {
            row("description", "none: the devices answer only what the application asked".into())?;
        }
        for (&number, counts) in &summary.processes {
            let process = &capture.processes()[number];
            let forked = if process.forked { ", forked" } else { "" };
            row(
                "process",
                format!("{} ({}{forked})", shell_words(&process.command), process.architecture),
            )?;
            let &Counts {
                calls, failed, threads, builds, commands, launches, sent, received, ..
            } = counts;
            let (calls, threads) = (counted(calls, "call"), counted(threads, "thread"));
            row("", format!("{calls} on {threads}, of which {failed} failed"))?;
            let work = [
                counted(builds, "build"),
                counted(commands, "command"),
                counted(launches, "launch"),
            ];
            row("", format!("{}; {sent} bytes sent, {received} received", work.join(", ")))?;
            counts.endings.iter().try_for_each(|ending| row("", ending.clone()))?;
            let (mut records, mut lines) = (capture.records(number), Lines::default());
            while let Some(record) = records.advance()? {
                lines.follow(record);
            }
            for (name, launches) in lines.kernels() {
                row("kernel", format!("{name:?}, {}", counted(launches, "launch")))?;
            }
        }
        Ok(summary.gaps.into_iter().try_for_each(|gap| row("not recorded", gap))?)
    }
}
