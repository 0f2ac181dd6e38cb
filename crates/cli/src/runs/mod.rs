//! The subcommands that run an application.

pub(crate) mod check;
pub(crate) mod init;
pub(crate) mod launch;
pub(crate) mod mock;
mod parallel;
pub(crate) mod record;
pub(crate) mod refresh;
pub(crate) mod replay;
pub(crate) mod stack;
pub(crate) mod sweep;
pub(crate) mod test;

use std::path::{Path, PathBuf};

use cltape_replay::{PROJECT_FILE, nearest_project};

/// The project file that `--project` names, itself or by its folder, or else the nearest.
fn project_file(named: Option<&Path>) -> Option<PathBuf> {
    let in_folder = |path: &Path| if path.is_dir() { path.join(PROJECT_FILE) } else { path.into() };
    named.map(in_folder).or_else(nearest_project)
}
