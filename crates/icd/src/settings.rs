//! Reading the variables that set the library up.

use std::env;
use std::ffi::OsString;
use std::fmt::Display;
use std::path::PathBuf;
use std::str::FromStr;

use cltape_faults::{Rule, RuleFile};
use cltape_format::session::variable;

/// An empty variable counts as not set.
pub(crate) fn text(name: &str) -> Option<OsString> {
    env::var_os(name).filter(|value| !value.is_empty())
}

pub(crate) fn parsed<T: FromStr<Err: Display>>(name: &str) -> Result<Option<T>, String> {
    let value = text(name).map(|value| value.to_string_lossy().trim().parse());
    value.transpose().map_err(|cause| format!("{name}: {cause}"))
}

pub(crate) fn switch(name: &str) -> Result<bool, String> {
    match text(name) {
        None => Ok(false),
        Some(value) if value == "0" || value == "1" => Ok(value == "1"),
        Some(value) => Err(format!("{name} is {value:?}; set it to 1 or 0")),
    }
}

pub(crate) fn paths(name: &str) -> Vec<PathBuf> {
    text(name).iter().flat_map(env::split_paths).collect()
}

/// The user's rules.
pub(crate) fn faults() -> Result<Vec<Rule>, String> {
    let mut rules = RuleFile::read_all(&paths(variable::FAULTS)).map_err(|e| e.to_string())?;
    let short = text(variable::FAIL).unwrap_or_default();
    for rule in short.to_string_lossy().split(',').filter(|rule| !rule.trim().is_empty()) {
        rules.push(rule.parse().map_err(|cause| format!("{}: {cause}", variable::FAIL))?);
    }
    Ok(rules)
}
