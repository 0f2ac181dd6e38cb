//! Keeping a capture that a recording is about to replace, where that looks like a mistake.

use std::fs;
use std::io::ErrorKind;

use anyhow::{Context, Result};
use cltape_format::text::printable;
use cltape_format::{Capture, Summary};

use crate::{Launch, Output, counted};

/// Links the old capture as `NAME.old`, if it holds what the new one cannot stand for.
pub(crate) fn keep_old(output: &Output, new: &Summary, launch: &Launch) -> Result<()> {
    let Ok(old) = Capture::open(output.path()).and_then(|old| Summary::of(&old)) else {
        return Ok(());
    };
    let Some(loss) = loss(&old, new) else { return Ok(()) };
    // A second mistake must not cost the capture that the first one set aside.
    let names = (1..).map(|number| if number == 1 { "old".into() } else { format!("old{number}") });
    for kept in names.map(|extension| output.path().with_added_extension(extension)) {
        let copied = fs::hard_link(output.path(), &kept).or_else(|_| {
            std::io::copy(&mut fs::File::open(output.path())?, &mut fs::File::create_new(&kept)?)
                .map(drop)
        });
        if copied.as_ref().is_err_and(|error| error.kind() == ErrorKind::AlreadyExists) {
            continue;
        }
        copied.with_context(|| format!("cannot keep the old capture as {}", kept.display()))?;
        let (name, kept) = (output.name(), kept.file_name().unwrap_or_default().display());
        (launch.say)(&printable(&format!(
            "cltape: warning: {name} {loss}; the old capture is kept beside it as {kept}"
        )));
        break;
    }
    Ok(())
}

fn loss(old: &Summary, new: &Summary) -> Option<String> {
    let [before, now] = [old, new].map(Summary::devices);
    if before != now && !before.is_empty() {
        let now = if now.is_empty() { "no device" } else { &now };
        Some(format!("was recorded on {before}, and this run was on {now}"))
    } else {
        let launches = counted(old.launches(), "launch");
        (old.launches() > 0 && new.launches() == 0)
            .then(|| format!("had {launches}, and this run has none"))
    }
}
