//! Where a new profile goes. What is there stays until the new one is whole.

use std::io::{self, Write};
use std::path::{Path, PathBuf};

use anyhow::{Result, bail};
use cltape_api::cl;
use cltape_format::text;
use cltape_launcher::{Draft, unwritable};
use cltape_profile::Profile;

use super::devices::origins;

#[derive(clap::Args)]
pub(super) struct Output {
    /// The profile to write, in place of standard output
    #[arg(short, long, value_name = "PROFILE")]
    output: Option<PathBuf>,
}

/// An output that has been found fit to write: a file with its path, or else standard output.
pub(super) struct Opened(Option<(Draft, PathBuf)>);

impl Output {
    pub(super) fn open(&self) -> Result<Opened> {
        let Some(name) = self.output.as_ref().filter(|name| *name != Path::new("-")) else {
            return Ok(Opened(None));
        };
        let path = Draft::target(name)?;
        if path.exists() && !is_replaceable(&path) {
            bail!(
                "{} is not a profile, and is not overwritten; give -o another name",
                name.display()
            );
        }
        let draft = Draft::new(&path).map_err(|error| unwritable(name, error))?;
        Ok(Opened(Some((draft, path))))
    }
}

fn is_replaceable(path: &Path) -> bool {
    let is_profile = |text: &str| Profile::parse(text, &path.to_string_lossy()).is_ok();
    path.is_file() && text::read(path).is_ok_and(|text| text.is_empty() || is_profile(&text))
}

impl Opened {
    pub(super) fn commit(self, profile: &Profile) -> Result<()> {
        let text = profile.to_ron();
        let Some((draft, path)) = self.0 else {
            return Ok(io::stdout().write_all(text.as_bytes())?);
        };
        let written = draft.file().write_all(text.as_bytes()).and_then(|()| draft.commit());
        written.map_err(|error| unwritable(&path, error))
    }
}

/// Says what a new profile holds.
pub(super) fn summarise(profile: &Profile) {
    let say = |line: String| crate::say(&line);
    for (at, platform) in profile.platforms.iter().enumerate() {
        let name = platform.info.text(cl::CL_PLATFORM_NAME);
        say(format!("  {} {name}: {}", Profile::platform_id(at), origins(&platform.info)));
        for (index, device) in platform.devices.iter().enumerate() {
            let id = Profile::device_id(at, index);
            say(format!("    {id} {}: {}", device.name(), origins(&device.info)));
            let assumed = super::devices::assumed_figures(&device.info);
            if !assumed.is_empty() {
                say(format!("      assumed, among others: {}", assumed.join("; ")));
            }
            for (check, quirk) in &device.quirks.checks {
                say(format!("      quirk {}: {quirk}", check.name()));
            }
        }
    }
    if profile.platforms.is_empty() {
        say("  no platform".into());
    }
    profile.faults.iter().for_each(|rule| say(format!("  fault rule: {}", rule.title())));
}
