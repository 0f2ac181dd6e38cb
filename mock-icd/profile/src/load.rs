//! Finding the profile that a user names: a built-in device, a file or a capture.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use cltape_format::Capture;
use cltape_ron::unknown;

use crate::file::File;
use crate::{Profile, built_in};

const LONGEST_CHAIN: usize = 16;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Text(#[from] cltape_ron::Error),
    #[error("{}: {cause}", path.display())]
    Capture { path: PathBuf, cause: cltape_format::Error },
    #[error("{0} `cltape devices` lists the built-in ones")]
    Unknown(String),
}

impl Profile {
    /// The name of an [original](built_in::is_original) device wins over a file of that name, which
    /// `./NAME` gives.
    pub fn load(device: impl AsRef<OsStr>) -> Result<Profile, Error> {
        let device = Path::new(device.as_ref());
        let mut profile = find(device, Path::new(""), 0)?;
        profile.name = device.file_name().unwrap_or_default().display().to_string();
        profile.complete();
        Ok(profile)
    }

    /// Every built-in device, whatever files the working folder holds.
    pub fn built_in() -> impl Iterator<Item = Result<Profile, Error>> {
        built_in::names().filter_map(|name| Some(Profile::parse(built_in::text(name)?, name)))
    }

    /// Reads the text of a file. `name` is what messages call it.
    pub fn parse(text: &str, name: &str) -> Result<Profile, Error> {
        let mut profile = read(text, Path::new(name), 0)?;
        profile.name = name.into();
        profile.complete();
        Ok(profile)
    }
}

/// `depth` counts the files that extend this one.
fn find(device: &Path, folder: &Path, depth: usize) -> Result<Profile, Error> {
    let path = folder.join(device);
    let name = device.to_str().filter(|name| built_in::is_original(name) || !path.is_file());
    if let Some(text) = name.and_then(built_in::text) {
        return read(text, device, depth);
    }
    if !path.exists() {
        return Err(Error::Unknown(not_found(&device.display().to_string())));
    }
    let profile = match Capture::open(&path) {
        Err(
            cltape_format::Error::Foreign
            | cltape_format::Error::Empty
            | cltape_format::Error::Folder,
        ) => {
            return read(&cltape_ron::text(&path)?, &path, depth);
        }
        capture => capture.and_then(|capture| Profile::of_capture(&capture)),
    };
    profile.map_err(|cause| Error::Capture { path, cause })
}

fn not_found(name: &str) -> String {
    const WHAT: &str = "a built-in device or a file";
    // A dot alone does not make a path, since `i.MX8` has one.
    let is_path = name.contains('/') || name.ends_with(".ron") || name.ends_with(".cltape");
    match built_in::suggestion(name).filter(|_| !is_path) {
        Some(suggestion) => format!("`{name}` is not {WHAT}; {suggestion}"),
        None if name.contains(['/', '.']) => {
            format!("`{name}` is not a file or a built-in device;")
        }
        None => unknown(WHAT, name, built_in::names()),
    }
}

fn read(text: &str, path: &Path, depth: usize) -> Result<Profile, Error> {
    let mistake = |cause| Error::Text(cltape_ron::Error::about(text, cause).in_file(path));
    let file: File = cltape_ron::parse(text).map_err(|error| match dump_marker(text) {
        Some(marker) => mistake(format!(
            "`{marker}` belongs to a dump, not a profile; `cltape import` makes one of it"
        )),
        None => error.in_file(path).into(),
    })?;
    let mut profile = match &file.extends {
        None => Profile::default(),
        Some(parent) if depth == LONGEST_CHAIN => {
            return Err(mistake(format!(
                "`{parent}` ends a chain of {LONGEST_CHAIN} profiles; does one extend itself?"
            )));
        }
        Some(parent) => match find(parent.as_ref(), path.parent().unwrap_or(path), depth + 1) {
            Err(Error::Unknown(cause)) => return Err(mistake(cause.trim_end_matches(';').into())),
            found => found?,
        },
    };
    file.merge_into(&mut profile).map_err(mistake)?;
    Ok(profile)
}

/// What shows that a text is clinfo's output.
fn dump_marker(text: &str) -> Option<&'static str> {
    let markers = ["Number of platforms", "#PLATFORMS", "\"platforms\"", "Device Name"];
    markers.into_iter().find(|marker| text.contains(marker))
}
