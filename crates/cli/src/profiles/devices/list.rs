//! The list of built-in devices, and the options that narrow it.

use anyhow::{Result, bail, ensure};
use cltape_api::cl;
use cltape_profile::built_in::{self, Likeness};
use cltape_profile::{Device, Profile, Version};

#[derive(clap::Args)]
#[group(conflicts_with = "device")]
#[command(next_help_heading = "Narrow the list")]
pub(super) struct Filter {
    /// Those whose name, summary or vendor has these words, or else the model nearest to this GPU,
    /// chip or board
    #[arg(long, value_name = "TEXT")]
    search: Option<String>,

    /// Those that have this extension; may be repeated
    #[arg(long, value_name = "EXTENSION")]
    with: Vec<String>,

    /// Those that lack this extension; may be repeated
    #[arg(long, value_name = "EXTENSION")]
    without: Vec<String>,

    /// Those of this OpenCL version, such as 1.2; 2.0+ means 2.0 or later
    #[arg(long, value_name = "VERSION", value_parser = versions)]
    opencl: Option<(Version, Version)>,

    /// Those of this type
    #[arg(long = "type", value_name = "TYPE", ignore_case = true)]
    kind: Option<Kind>,

    /// Print only the names, to pass on to --device
    #[arg(long)]
    names: bool,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Kind {
    Gpu,
    Cpu,
}

/// The first and the last version that "1.2" or "1.2+" stands for.
fn versions(text: &str) -> Result<(Version, Version), &'static str> {
    let number = text.strip_suffix('+').unwrap_or(text);
    let (major, minor) = number.split_once('.').unwrap_or((number, "0"));
    let first = major.parse().ok().zip(minor.parse().ok()).ok_or("write it as 1.2, or as 1.2+")?;
    Ok((first, if number == text { first } else { (u32::MAX, 0) }))
}

impl Filter {
    pub(super) fn list(&self) -> Result<String> {
        let mut profiles = Profile::built_in().collect::<Result<Vec<_>, _>>()?;
        self.check_extensions(&profiles)?;
        if let Some(text) = &self.search {
            search(&mut profiles, text);
        }
        if self.asks_of_devices() {
            profiles.retain(|profile| profile.devices().any(|(_, device)| self.admits(device)));
        }
        ensure!(
            !profiles.is_empty(),
            "no built-in device matches; `cltape devices` lists them all"
        );
        let width = profiles.iter().map(|profile| profile.name.len()).max().unwrap_or_default();
        let row = |Profile { name, summary, .. }: &Profile| {
            if self.names { format!("{name}\n") } else { format!("{name:width$}  {summary}\n") }
        };
        Ok(profiles.iter().map(row).collect())
    }

    /// Every device lacks a misspelled extension, so `--without` would hide the mistake.
    fn check_extensions(&self, profiles: &[Profile]) -> Result<()> {
        let devices = profiles.iter().flat_map(Profile::devices);
        let lists = Vec::from_iter(devices.map(|(_, it)| it.info.text(cl::CL_DEVICE_EXTENSIONS)));
        let known = || lists.iter().flat_map(|list| list.split_whitespace());
        for name in self.with.iter().chain(&self.without) {
            if !known().any(|other| other == name) {
                bail!(cltape_ron::unknown("an extension of any built-in device", name, known()));
            }
        }
        Ok(())
    }

    fn asks_of_devices(&self) -> bool {
        self.opencl.is_some() || self.kind.is_some() || self.with.len() + self.without.len() > 0
    }

    fn admits(&self, device: &Device) -> bool {
        let has = |name: &String| device.info.has_extension(name);
        let is_of = |kind| {
            let bit = match kind {
                Kind::Gpu => cl::CL_DEVICE_TYPE_GPU,
                Kind::Cpu => cl::CL_DEVICE_TYPE_CPU,
            };
            device.info.int(cl::CL_DEVICE_TYPE) & bit != 0
        };
        self.with.iter().all(has)
            && !self.without.iter().any(has)
            && self.opencl.is_none_or(|(first, last)| (first..=last).contains(&device.version()))
            && self.kind.is_none_or(is_of)
    }
}

/// Keeps the profiles that have every word of `text`. Where none has, keeps the nearest model.
fn search(profiles: &mut Vec<Profile>, text: &str) {
    let words = text.to_lowercase();
    let has_words = |profile: &Profile| {
        let vendors = profile.devices().map(|(_, device)| device.info.text(cl::CL_DEVICE_VENDOR));
        let about = [profile.name.clone(), profile.summary.clone(), profile.device_names()];
        let about = Vec::from_iter(about.into_iter().chain(vendors)).join(" ").to_lowercase();
        words.split_whitespace().all(|word| about.contains(word))
    };
    if profiles.iter().any(has_words) {
        return profiles.retain(has_words);
    }
    let nearest = built_in::likeness(text);
    profiles.retain(|profile| nearest.is_some_and(|(name, _)| name == profile.name));
    if let Some((name, Likeness::Generation | Likeness::Family)) = nearest {
        crate::say(&format!("note: that model is not built in; the nearest one is {name}"));
    }
}
