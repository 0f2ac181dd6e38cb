//! Redacting what varies in an application's output.

use std::borrow::Cow;
use std::path::Path;

use regex::bytes::{Regex, RegexBuilder};
use serde::Deserialize;

/// A regular expression, in which `^` and `$` match at each line, and what to put in its place.
#[derive(Clone, Debug, Deserialize)]
#[serde(try_from = "(String, String)")]
pub struct Filter(Regex, String);

impl TryFrom<(String, String)> for Filter {
    type Error = String;

    fn try_from((pattern, replacement): (String, String)) -> Result<Filter, String> {
        let regex = RegexBuilder::new(&pattern).multi_line(true).build();
        let regex = regex.map_err(|error| cltape_ron::bad_pattern(&pattern, error))?;
        Ok(Filter(regex, replacement))
    }
}

impl Filter {
    /// Keeps the place of a checkout out of its snapshots. The root of the file system is no such place.
    pub fn folder(folder: &Path) -> Option<Filter> {
        let folder = folder.canonicalize().ok().filter(|folder| folder.parent().is_some())?;
        let pattern = format!(r"(^|[^\w/.-]){}\b", regex::escape(folder.to_str()?));
        Filter::try_from((pattern, "$1[root]".into())).ok()
    }

    pub fn apply_all<'a>(filters: &[Filter], text: &'a [u8]) -> Cow<'a, [u8]> {
        filters.iter().fold(text.into(), |text, Filter(pattern, replacement)| {
            pattern.replace_all(&text, replacement.as_bytes()).into_owned().into()
        })
    }
}
