//! From the cases of a project to its matrix: one cell for each case on each device and capture.

use std::collections::{HashMap, HashSet};
use std::env;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use cltape_faults::RuleFile;
use cltape_format::session::variable;
use cltape_format::text::shell_words;
use cltape_launcher::behaviour::Filter;
use cltape_launcher::{Base, Checking, Emulated, Launch, Replay, Stack};
use cltape_profile::built_in;
use glob::Pattern;

use crate::{Cell, Options, Project};

const TIME_LIMIT: Duration = Duration::from_secs(60);

pub struct Plan {
    pub cells: Vec<Cell>,
    snapshots: PathBuf,
}

/// A column of the matrix.
struct Target {
    label: String,
    base: Base,
    /// A pattern that matched some built-in devices in the first release now matches this one too.
    is_newcomer: bool,
}

/// What is left of a name in the name of a file.
fn plain(name: &str) -> String {
    name.replace(|letter: char| !letter.is_alphanumeric() && !"-_.+".contains(letter), "-")
}

/// The name of a column: the file's, with its folder's unless that says nothing.
fn label(path: &Path, case: &str) -> String {
    let stem = path.file_stem().unwrap_or_default().to_string_lossy();
    let folder = path.parent().and_then(Path::file_name).map(|name| name.to_string_lossy());
    plain(&match folder.filter(|name| !["captures", "profiles", "devices"].contains(&&**name)) {
        Some(folder) if stem == case || stem == "profile" => folder.into_owned(),
        Some(folder) if path.is_relative() => format!("{folder}-{stem}"),
        _ => stem.into_owned(),
    })
}

impl Plan {
    pub fn of(project: &Project) -> Result<Plan> {
        Plan::make(project, false)
    }

    /// The same, but a capture that is named in full need not exist yet.
    pub fn to_refresh(project: &Project) -> Result<Plan> {
        Plan::make(project, true)
    }

    /// Each case that has captures: how to run it, and its replays.
    pub fn replays(&self) -> Vec<(Launch, Vec<Replay>)> {
        let replay = |cell: &Cell| match &cell.stack.base {
            Base::Replay(replay) => Some(replay.clone()),
            _ => None,
        };
        let cases = self.cells.chunk_by(|first, second| first.case == second.case);
        let cases = cases.map(|cells| {
            (cells[0].launch.clone(), Vec::from_iter(cells.iter().filter_map(replay)))
        });
        cases.filter(|(_, replays)| !replays.is_empty()).collect()
    }

    fn make(project: &Project, allows_missing: bool) -> Result<Plan> {
        if project.cases.is_empty() {
            let cause = "`cases` is missing or empty; `cltape init` writes an example";
            return Err(project.mistake("cases", cause));
        }
        let mut planner =
            Planner { project, allows_missing, devices: HashMap::new(), cells: Vec::new() };
        project.cases.iter().try_for_each(|case| planner.add(case))?;
        Ok(Plan { cells: planner.cells, snapshots: project.snapshots.clone() })
    }

    /// Keeps the cells whose names hold one of these texts, or all if none is given.
    pub fn keep_only(&mut self, parts: &[String]) {
        self.cells
            .retain(|cell| parts.is_empty() || parts.iter().any(|it| cell.name().contains(it)));
    }

    /// Takes out, and gives, the cells that a newer cltape adds to an older pattern, until they have
    /// a snapshot. They would otherwise fail a project that has not changed.
    pub fn leave_out_newcomers(&mut self) -> Vec<Cell> {
        self.cells.extract_if(.., |cell| cell.is_newcomer && !cell.snapshot.exists()).collect()
    }

    /// The snapshots of cltape's that belong to no cell.
    pub fn strays(&self) -> Vec<PathBuf> {
        let files = std::fs::read_dir(&self.snapshots).into_iter().flatten().flatten();
        let is_ours = |name: &str| name.contains('@') && name.ends_with(".snap");
        let files = files.filter(|file| file.file_name().to_str().is_some_and(is_ours));
        let mut strays: Vec<_> = files.map(|file| file.path()).collect();
        strays.retain(|path| self.cells.iter().all(|cell| cell.snapshot != *path));
        strays.sort();
        strays
    }
}

struct Planner<'a> {
    project: &'a Project,
    allows_missing: bool,
    /// Each is loaded once.
    devices: HashMap<PathBuf, Emulated>,
    cells: Vec<Cell>,
}

impl Planner<'_> {
    fn add(&mut self, case: &Options) -> Result<()> {
        let project = self.project;
        let command = case.command.as_deref().unwrap_or_default();
        let program = command.first().ok_or_else(|| {
            project.mistake(
                "",
                r#"`cases` has one with no command; give it one such as command: ["./app"]"#,
            )
        })?;
        let default_name =
            || Path::new(program).file_stem().unwrap_or_default().display().to_string();
        let name = plain(&case.name.clone().unwrap_or_else(default_name));
        let wrong = |cause: &str| project.mistake(case.name.as_ref().unwrap_or(program), cause);

        let mut faults = Vec::new();
        for file in &case.faults {
            let rules = RuleFile::read_all(&[project.root.join(file)]);
            faults.extend(rules.map_err(|error| project.mistake(&file.to_string_lossy(), error))?);
        }
        faults.extend(case.fail.iter().cloned());
        let launch = self.launch(case, command)?;
        let mut filters = Vec::from_iter(Filter::folder(&project.root.join(".")));
        filters.extend(case.filters.iter().cloned());

        let targets = self.targets(case, &name)?;
        if targets.is_empty() {
            return Err(wrong(&format!("the case {name} has no device or capture to run on")));
        }
        for Target { label: target, base, is_newcomer } in targets {
            let snapshot = project.snapshots.join(format!("{name}@{target}.snap"));
            if self.cells.iter().any(|cell| cell.snapshot == snapshot) {
                return Err(wrong(&format!(
                    "two runs are called {name}@{target}; give each case a name, and list each device once"
                )));
            }
            let stack =
                Stack { faults: faults.clone(), seed: case.seed.unwrap_or(0), verbose: true, base };
            let (case, launch, filters) = (name.clone(), launch.clone(), filters.clone());
            self.cells.push(Cell { case, target, stack, launch, filters, snapshot, is_newcomer });
        }
        Ok(())
    }

    fn launch(&self, case: &Options, command: &[String]) -> Result<Launch> {
        let root = std::path::absolute(self.project.root.join("."))?;
        let mut launch = Launch::new(command);
        launch.timeout = Some(case.timeout.unwrap_or(TIME_LIMIT));
        launch.drop_in = case.drop_in.unwrap_or(false);
        let folder = case.folder.as_deref().unwrap_or(".".as_ref());
        if !root.join(folder).is_dir() {
            let name = folder.to_string_lossy();
            return Err(self.project.mistake(&name, format!("there is no folder {name}")));
        }
        launch.folder = Some(root.join(folder));
        if let Some((file, _)) = &self.project.file {
            let refresh = shell_words(&["cltape", "refresh", "--project", &file.to_string_lossy()]);
            launch.variables.push((variable::RECORD_AGAIN.into(), refresh.into()));
        }
        if let Some(folders) = &case.path {
            let others = env::var_os("PATH").unwrap_or_default();
            let folders = folders.iter().map(|own| root.join(own)).chain(env::split_paths(&others));
            let path = env::join_paths(folders).context("a folder in `path` holds a colon")?;
            launch.variables.push(("PATH".into(), path));
        }
        launch.variables.extend(case.env.iter().map(|(name, value)| (name.into(), value.into())));
        Ok(launch)
    }

    fn targets(&mut self, case: &Options, name: &str) -> Result<Vec<Target>> {
        let (project, mut targets) = (self.project, Vec::new());
        let root = &project.root;
        let roots = [root.clone(), std::path::absolute(root.join("."))?];
        let label = |path: &Path| {
            let inside = roots.iter().rev().find_map(|root| path.strip_prefix(root).ok());
            label(inside.unwrap_or(path), name)
        };
        let file = project.file.as_ref().map(|file| file.0.clone());
        let rules = file.or_else(cltape_replay::nearest_project);
        let is_checked = case.check == Some(true);
        let checking = is_checked.then(|| Checking::read(rules.as_deref())).transpose()?;
        for pattern in case.devices.iter().flatten() {
            let found = devices(root, pattern).map_err(|error| project.mistake(pattern, error))?;
            let is_original = |device: &Path| device.to_str().is_some_and(built_in::is_original);
            let has_original = found.iter().any(|device| is_original(device));
            for device in found {
                let loaded =
                    self.device(&device).map_err(|error| project.mistake(pattern, error))?;
                let (dry, schedule) = (case.dry.unwrap_or(false), case.schedule);
                let engine = case.engine.unwrap_or(loaded.engine);
                let emulated =
                    Emulated { dry, engine, schedule, checking: checking.clone(), ..loaded };
                let is_newcomer = has_original && !is_original(&device);
                let base = Base::Emulated(emulated);
                targets.push(Target { label: label(&device), base, is_newcomer });
            }
        }
        for pattern in case.captures.iter().flatten() {
            let found = match files(root, pattern) {
                Err(_) if self.allows_missing && Pattern::escape(pattern) == *pattern => {
                    vec![root.join(pattern)]
                }
                found => found.map_err(|error| project.mistake(pattern, error))?,
            };
            for capture in found {
                let (mode, allow_empty) =
                    (case.mode.unwrap_or_default(), case.allow_empty == Some(true));
                let require_all = case.allow_unused != Some(true) && !allow_empty;
                let (label, fallback) =
                    (format!("{}.replay", label(&capture)), case.fallback == Some(true));
                let project = rules.clone();
                let replay = Replay { capture, mode, project, require_all, allow_empty, fallback };
                targets.push(Target { label, base: Base::Replay(replay), is_newcomer: false });
            }
        }
        // The user's own mali-g52.ron keeps its column beside the pattern "mali-*".
        let mut taken = HashSet::<String>::from_iter(
            targets.iter().filter(|target| !target.is_newcomer).map(|target| target.label.clone()),
        );
        targets.retain(|target| !target.is_newcomer || taken.insert(target.label.clone()));
        Ok(targets)
    }

    fn device(&mut self, device: &Path) -> Result<Emulated> {
        if !self.devices.contains_key(device) {
            self.devices.insert(device.into(), Emulated::load(device.as_os_str())?);
        }
        Ok(self.devices[device].clone())
    }
}

/// The built-in devices that a pattern names, or else the files. Only an original device wins over
/// files, so that a new one does not take a pattern away from them.
pub(crate) fn devices(root: &Path, pattern: &str) -> Result<Vec<PathBuf>> {
    let is_named = |name: &&str| Pattern::new(pattern).is_ok_and(|pattern| pattern.matches(name));
    let has_original = built_in::names().filter(is_named).any(built_in::is_original);
    let built_in: Vec<_> = built_in::names().filter(is_named).map(PathBuf::from).collect();
    match files(root, pattern) {
        Ok(found) if !has_original => Ok(found),
        _ if !built_in.is_empty() => Ok(built_in),
        // Loading it says which name is nearest.
        Err(_) if !pattern.contains(['/', '.', '*']) => Ok(vec![pattern.into()]),
        found => found,
    }
}

fn files(root: &Path, pattern: &str) -> Result<Vec<PathBuf>> {
    if root.join(pattern).is_file() {
        return Ok(vec![root.join(pattern)]);
    }
    let whole = Path::new(&Pattern::escape(&root.to_string_lossy())).join(pattern);
    let found = glob::glob(&whole.to_string_lossy())?.flatten().filter(|path| path.is_file());
    let found: Vec<_> = found.collect();
    ensure!(!found.is_empty(), "no file matches {}", root.join(pattern).display());
    Ok(found)
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_column_is_named_by_what_sets_its_file_apart() {
        for (path, label) in [
            ("vivante-imx6", "vivante-imx6"),
            ("captures/mali.cltape", "mali"),
            ("captures/mali/app.cltape", "mali"),
            ("captures/mali/big.cltape", "mali-big"),
            ("boards/my board/profile.ron", "my-board"),
            ("/home/me/checkout/mali.cltape", "mali"),
        ] {
            assert_eq!(super::label(path.as_ref(), "app"), label);
        }
    }
}
