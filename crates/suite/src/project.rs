//! The `test` part of the project file. The names of its fields are a file format.

use std::collections::BTreeMap;
use std::fmt::Display;
use std::path::{Path, PathBuf};
use std::str::FromStr;
use std::time::Duration;

use anyhow::Result;
use cltape_faults::Rule;
use cltape_launcher::behaviour::Filter;
use cltape_mock::{Engine, Schedule};
use cltape_replay::{Match, Rules};
use serde::de::{Error, IgnoredAny};
use serde::{Deserialize, Deserializer};

#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename = "Project")]
struct File {
    #[serde(default)]
    test: Test,
    /// Replay reads this part.
    #[serde(default, rename = "rules")]
    _rules: IgnoredAny,
    /// The launcher reads this part.
    #[serde(default, rename = "check")]
    _check: IgnoredAny,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Test {
    snapshots: Option<PathBuf>,
    defaults: Options,
    cases: Vec<Options>,
}

/// A case, or the defaults for every case.
#[derive(Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename = "Case")]
pub struct Options {
    pub name: Option<String>,
    pub command: Option<Vec<String>>,
    /// Folders to look for the command in, before `PATH`.
    pub path: Option<Vec<PathBuf>>,
    pub folder: Option<PathBuf>,
    pub env: BTreeMap<String, String>,
    pub devices: Option<Vec<String>>,
    pub captures: Option<Vec<String>>,
    pub faults: Vec<PathBuf>,
    #[serde(deserialize_with = "each_parsed")]
    pub fail: Vec<Rule>,
    pub seed: Option<u64>,
    #[serde(deserialize_with = "parsed")]
    pub schedule: Option<Schedule>,
    #[serde(deserialize_with = "parsed")]
    pub engine: Option<Engine>,
    pub dry: Option<bool>,
    pub check: Option<bool>,
    pub drop_in: Option<bool>,
    #[serde(rename = "match", deserialize_with = "parsed")]
    pub mode: Option<Match>,
    pub allow_unused: Option<bool>,
    pub fallback: Option<bool>,
    pub allow_empty: Option<bool>,
    #[serde(deserialize_with = "seconds")]
    pub timeout: Option<Duration>,
    pub filters: Vec<Filter>,
}

fn parse<T: FromStr<Err: Display>, E: Error>(text: &str) -> Result<T, E> {
    text.parse().map_err(|cause: T::Err| match cause.to_string() {
        cause if cause.starts_with('`') => E::custom(cause),
        cause => E::custom(format!("`{text}`: {cause}")),
    })
}

fn parsed<'de, D: Deserializer<'de>, T: FromStr<Err: Display>>(
    input: D,
) -> Result<Option<T>, D::Error> {
    parse(&String::deserialize(input)?).map(Some)
}

fn each_parsed<'de, D: Deserializer<'de>>(input: D) -> Result<Vec<Rule>, D::Error> {
    Vec::<String>::deserialize(input)?.iter().map(|text| parse(text)).collect()
}

fn seconds<'de, D: Deserializer<'de>>(input: D) -> Result<Option<Duration>, D::Error> {
    let limit = Duration::try_from_secs_f64(f64::deserialize(input)?).ok();
    let limit = limit.filter(|limit| !limit.is_zero());
    limit.map(Some).ok_or_else(|| D::Error::custom("`timeout` is a number of seconds above zero"))
}

impl Options {
    /// Where both give a setting, this one wins. Variables, faults and filters add up. Devices and
    /// captures count as one setting.
    pub fn over(self, under: &Options) -> Options {
        let under = under.clone();
        let (devices, captures) = match (self.devices, self.captures) {
            (None, None) => (under.devices, under.captures),
            own => own,
        };
        Options {
            name: self.name.or(under.name),
            command: self.command.or(under.command),
            path: self.path.or(under.path),
            folder: self.folder.or(under.folder),
            env: under.env.into_iter().chain(self.env).collect(),
            devices,
            captures,
            faults: [under.faults, self.faults].concat(),
            fail: [under.fail, self.fail].concat(),
            seed: self.seed.or(under.seed),
            schedule: self.schedule.or(under.schedule),
            engine: self.engine.or(under.engine),
            dry: self.dry.or(under.dry),
            check: self.check.or(under.check),
            drop_in: self.drop_in.or(under.drop_in),
            mode: self.mode.or(under.mode),
            allow_unused: self.allow_unused.or(under.allow_unused),
            fallback: self.fallback.or(under.fallback),
            allow_empty: self.allow_empty.or(under.allow_empty),
            timeout: self.timeout.or(under.timeout),
            filters: [under.filters, self.filters].concat(),
        }
    }
}

/// Paths in it are relative to `root`.
pub struct Project {
    /// The file and its text. There is none where the command line gives the case.
    pub(crate) file: Option<(PathBuf, String)>,
    pub(crate) root: PathBuf,
    pub snapshots: PathBuf,
    pub cases: Vec<Options>,
    /// The cases have these already.
    pub defaults: Options,
}

const SNAPSHOTS: &str = "snapshots";

impl Project {
    pub fn read(path: &Path) -> Result<Project> {
        let text = cltape_ron::text(path)?;
        let File { test, .. } = cltape_ron::parse(&text).map_err(|error| error.in_file(path))?;
        Rules::read(path)?;
        let here = std::env::current_dir()?;
        let root = path.parent().unwrap_or(path);
        let root = root.strip_prefix(here).unwrap_or(root).to_owned();
        Ok(Project {
            file: Some((path.into(), text)),
            snapshots: root.join(test.snapshots.unwrap_or(SNAPSHOTS.into())),
            cases: test.cases.into_iter().map(|case| case.over(&test.defaults)).collect(),
            defaults: test.defaults,
            root,
        })
    }

    /// One case, in the working folder.
    pub fn of(case: Options) -> Project {
        Project {
            file: None,
            root: PathBuf::new(),
            snapshots: SNAPSHOTS.into(),
            cases: vec![case],
            defaults: Options::default(),
        }
    }

    /// An error about a word of the file, with its place there.
    pub(crate) fn mistake(&self, word: &str, cause: impl Display) -> anyhow::Error {
        let cause = format!("{cause:#}");
        let Some((path, text)) = &self.file else { return anyhow::Error::msg(cause) };
        match text.rfind(&format!("\"{word}\"")) {
            Some(at) => cltape_ron::Error::at(text, at + 1, cause).in_file(path).into(),
            None => cltape_ron::Error::about(text, cause).in_file(path).into(),
        }
    }
}

/// The text of a first project file.
pub fn starter(command: &[String], devices: &[String], captures: &[String]) -> String {
    let list = |words: &[String]| cltape_ron::write(&words, 0);
    let [command, devices, captures] = [command, devices, captures].map(list);
    format!(
        r#"// `cltape test` runs each case on each device and capture, and compares it with its snapshot.
// Paths are relative to this file.
(
    test: (
        snapshots: "{SNAPSHOTS}",
        // A case may give any of these again.
        defaults: (
            // Names from `cltape devices`, or profiles. Patterns such as "mali-*" work too.
            devices: {devices},
            // Files from `cltape record`, such as "captures/*.cltape".
            captures: {captures},
            // Look for bugs that show only on a device, and keep the findings in the snapshots.
            check: true,
            // Seconds.
            timeout: 60,
            // What varies in the output, and what to put there: (r"\d+ ms", "[time]").
            filters: [],
        ),
        cases: [
            (command: {command}),
        ],
    ),
    check: (
        // Findings to hide: (name: "data_race", kernel: "blur", reason: "Both write the same value").
        suppress: [],
    ),
)
"#
    )
}
