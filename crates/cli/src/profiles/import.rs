//! `cltape import`

use std::ffi::OsString;
use std::fs::File;
use std::io::{self, IsTerminal};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use cltape_import::{Basis, Found, Import, Like, Options, Relative};
use cltape_profile::Profile;

use super::output::{self, Output};

const MOST_DUMPS: usize = 25;

/// Make a device profile from pasted output of clinfo or another program, or from a GPU's name
#[derive(clap::Args)]
pub(crate) struct Arguments {
    /// A text with a dump in it, in place of standard input
    #[arg(value_name = "DUMP")]
    text: Option<PathBuf>,

    #[command(flatten)]
    output: Output,

    /// Take what the dump lacks from this device, and inherit its known faults.
    /// With `none`, take the spec's minimum
    #[arg(long, value_name = "DEVICE")]
    like: Option<OsString>,

    /// Read this one of several dumps in the text, counting from 1 [default: the longest]
    #[arg(long, value_name = "N")]
    dump: Option<usize>,
}

impl Arguments {
    pub(crate) fn run(self) -> Result<()> {
        let output = self.output.open()?;
        let like = match self.like {
            None => Like::Nearest,
            Some(device) if device == "none" => Like::Minimum,
            Some(device) => Like::Device(Profile::load(device)?),
        };
        let options = Options { dump: self.dump, like };
        let path = self.text.filter(|path| path != Path::new("-"));
        let name = path.as_ref().map_or("standard input".into(), |path| path.display().to_string());
        if path.is_none() && io::stdin().is_terminal() {
            crate::say("cltape: paste the dump, and then press Ctrl-D");
        }
        let import = match path {
            Some(path) => options.read(File::open(path).with_context(|| name.clone())?),
            None => options.read(io::stdin()),
        };
        let mut import = import.with_context(|| name.clone())?;
        let lacks_relative = !import.unmatched.is_empty() && !matches!(options.like, Like::Minimum);
        let advice = lacks_relative.then(|| {
            "help: the real device probably allows more; choose a similar one from `cltape devices`, and add `--like DEVICE`".into()
        });
        let lenders = import.relatives.iter().filter(|relative| relative.gave_values);
        let loans: Vec<_> = lenders.map(loan).collect();
        import.profile.sources.push("A dump, read by `cltape import`".into());
        import.profile.sources.extend(loans.iter().cloned());
        output.commit(&import.profile)?;

        crate::say(&format!("cltape: read {} of {name}", place(&import.dumps[import.chosen])));
        output::summarise(&import.profile);
        let mut remarks: Vec<_> = import.unread.iter().chain(&import.remarks).collect();
        remarks.sort();
        let minimal = import
            .unmatched
            .iter()
            .map(|device| format!("{device} takes its assumed values from the spec's minimum"));
        let notes = loans.into_iter().chain(minimal).chain(remarks.iter().map(ToString::to_string));
        let notes = notes.map(|note| format!("  {note}"));
        let lines = notes.chain(others(&import)).chain(faults(&import)).chain(advice);
        lines.for_each(|line| crate::say(&line));
        Ok(())
    }
}

/// "clinfo's output in lines 2 to 90"
fn place(Found { format, lines: (first, last), .. }: &Found) -> String {
    let lines =
        if first == last { format!("line {first}") } else { format!("lines {first} to {last}") };
    format!("{} in {lines}", format.description())
}

fn loan(Relative { device, name, basis, .. }: &Relative) -> String {
    format!("{device} takes its assumed values from {name}, {}", basis.description())
}

/// The list of the text's dumps, if it has several.
fn others(Import { dumps, chosen, .. }: &Import) -> Vec<String> {
    if dumps.len() == 1 {
        return Vec::new();
    }
    let mut lines =
        vec![format!("cltape: the text has {} dumps; choose one with --dump N", dumps.len())];
    for (at, dump) in dumps.iter().enumerate().take(MOST_DUMPS) {
        let mark = if at == *chosen { " (read)" } else { "" };
        let devices =
            if dump.devices.is_empty() { "no name".into() } else { dump.devices.join(", ") };
        lines.push(format!("  {}: {}: {devices}{mark}", at + 1, place(dump)));
    }
    lines.extend(
        dumps.get(MOST_DUMPS).map(|next| format!("  and more, from line {}", next.lines.0)),
    );
    lines
}

/// The known faults of each relative, and whether the profile has them.
fn faults(import: &Import) -> Vec<String> {
    let mut faulty = Vec::from_iter(import.relatives.iter().filter(|it| !it.faults.is_empty()));
    faulty.sort_by_key(|relative| (&relative.name, relative.basis != Basis::Chosen));
    faulty.dedup_by_key(|relative| &relative.name);
    let mut lines = Vec::new();
    for Relative { device, name, basis, faults, .. } in faulty {
        let is_inherited = *basis == Basis::Chosen;
        lines.push(if is_inherited {
            format!("cltape: {device} inherits the known faults of {name}:")
        } else {
            format!("cltape: {device} is nearest to {name}, and does not have its known faults:")
        });
        lines.extend(faults.iter().map(|fault| format!("  {fault}")));
        lines.extend((!is_inherited).then(|| format!("help: add `--like {name}` to inherit them")));
    }
    lines
}
