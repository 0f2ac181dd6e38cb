//! The `check` part of the project file, and the findings of a run that it lets through. The names
//! of its fields are a file format.

use std::path::Path;

use anyhow::Result;
use cltape_findings::{Checks, Finding, Kind, Severity, parse_tolerance};
use cltape_format::Exit;
use cltape_format::session::Report;
use serde::de::{Error, IgnoredAny};
use serde::{Deserialize, Deserializer};

use crate::child::Ended;
use crate::{Launch, Stack, counted};

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename = "Project")]
struct File {
    check: Checking,
    #[serde(rename = "rules")]
    _rules: IgnoredAny,
    #[serde(rename = "test")]
    _test: IgnoredAny,
}

#[derive(Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename = "Check")]
pub struct Checking {
    #[serde(rename = "tolerance", deserialize_with = "tolerance")]
    pub checks: Checks,
    /// What `cltape check` runs on where the command line names no device.
    pub devices: Vec<String>,
    /// A finding that rests on an assumed value fails the run too.
    pub fail_on_assumed: bool,
    pub suppress: Vec<Suppression>,
}

/// Hides the findings that agree with every field that it gives.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Suppression {
    #[serde(deserialize_with = "kind")]
    pub name: Kind,
    pub kernel: Option<String>,
    pub device: Option<String>,
    /// A part of the source line, or of the message.
    pub text: Option<String>,
    /// For the people who read the file.
    pub reason: Option<String>,
}

fn tolerance<'de, D: Deserializer<'de>>(input: D) -> Result<Checks, D::Error> {
    let tolerance = parse_tolerance(&f64::deserialize(input)?.to_string());
    Ok(Checks { tolerance: tolerance.map_err(D::Error::custom)?, ..Checks::default() })
}

fn kind<'de, D: Deserializer<'de>>(input: D) -> Result<Kind, D::Error> {
    let name = String::deserialize(input)?;
    Kind::named(&name).ok_or_else(|| {
        D::Error::custom(format!("`{name}` is not a finding; `cltape check --list` names them all"))
    })
}

impl Suppression {
    pub fn hides(&self, finding: &Finding) -> bool {
        let mut texts = finding.locations.iter().map(|at| &at.text).chain([&finding.message]);
        self.name == finding.kind
            && self.kernel.as_ref().is_none_or(|kernel| finding.kernel.as_ref() == Some(kernel))
            && self.device.as_ref().is_none_or(|device| finding.devices.contains(device))
            && self.text.as_ref().is_none_or(|part| texts.any(|text| text.contains(part)))
    }
}

impl Checking {
    /// The defaults, where there is no project file.
    pub fn read(project: Option<&Path>) -> Result<Checking> {
        let Some(path) = project else { return Ok(Checking::default()) };
        let file: File =
            cltape_ron::parse(&cltape_ron::text(path)?).map_err(|it| it.in_file(path))?;
        Ok(file.check)
    }

    pub fn nearest() -> Result<Checking> {
        Checking::read(cltape_replay::nearest_project().as_deref())
    }

    pub fn hides(&self, finding: &Finding) -> bool {
        self.suppress.iter().any(|suppression| suppression.hides(finding))
    }

    pub fn fails_on(&self, finding: &Finding) -> bool {
        match finding.severity() {
            Severity::Error => true,
            Severity::Warning => self.fail_on_assumed,
            Severity::Note => false,
        }
    }

    /// The findings of one run, the suppressed ones too. Files in the working folder get short paths.
    pub fn all_findings(reports: &[Report]) -> Vec<Finding> {
        let (mut all, here) = (Report::findings(reports).into_sorted(), std::env::current_dir());
        for file in all.iter_mut().flat_map(|it| &mut it.locations).flat_map(|at| &mut at.file) {
            let inside =
                here.as_ref().ok().and_then(|here| Path::new(file).strip_prefix(here).ok());
            *file = inside.unwrap_or(Path::new(file)).display().to_string();
        }
        all
    }
}

impl Stack {
    fn checking(&self) -> Option<&Checking> {
        self.emulated()?.checking.as_ref()
    }

    /// Those that are not suppressed. `None` if the run was not checked.
    pub fn findings(&self, reports: &[Report]) -> Option<Vec<Finding>> {
        let (checking, mut all) = (self.checking()?, Checking::all_findings(reports));
        all.retain(|finding| !checking.hides(finding));
        Some(all)
    }

    /// Tells the user of each finding, and gives the exit status that the run then has.
    pub(crate) fn show_findings(&self, ended: &Ended, launch: &Launch) -> Exit {
        let Some((checking, all)) = self.checking().zip(self.findings(&ended.reports)) else {
            return ended.exit;
        };
        // An application that gives up leaves everything behind.
        for finding in
            all.iter().filter(|it| it.kind != Kind::Leak || ended.exit == Exit::Status(0))
        {
            match finding.severity() {
                Severity::Note => (launch.note)(&finding.brief_if_note(false)),
                _ => (launch.say)(&format!("{finding}\n")),
            }
        }
        let failing = all.iter().filter(|finding| checking.fails_on(finding)).count();
        if failing > 0 {
            (launch.say)(&format!("cltape: {}", counted(failing, "finding")));
        } else if ended.exit != Exit::Status(0) {
            (launch.note)("cltape: if it passes without --check, `cltape check` finds out why");
        }
        if failing > 0 && ended.exit == Exit::Status(0) { Exit::Status(1) } else { ended.exit }
    }
}

#[cfg(test)]
mod tests {
    use cltape_findings::{Finding, Kind, Location};

    use super::File;

    #[test]
    fn a_suppression_hides_only_what_agrees_with_all_its_fields() {
        let text = r#"(check: (suppress: [(name: "data_race", kernel: "k", text: "flag")]))"#;
        let checking = cltape_ron::parse::<File>(text).unwrap().check;
        let hides = |kind, kernel: &str, line| {
            let finding = Finding { kernel: Some(kernel.into()), ..Finding::new(kind, "") };
            checking.hides(&finding.at(Location::in_source(line, None, 1, 1)))
        };
        assert!(hides(Kind::DataRace, "k", "*flag = 1;"));
        assert!(!hides(Kind::GroupRace, "k", "*flag = 1;"));
        assert!(!hides(Kind::DataRace, "other", "*flag = 1;"));
        assert!(!hides(Kind::DataRace, "k", "*sum += 1;"));
    }
}
