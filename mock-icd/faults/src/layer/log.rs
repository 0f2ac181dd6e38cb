//! The log of a build that a rule fails, with what the rule has found in the source.

use std::sync::LazyLock;

use cltape_api::Call;
use cltape_source::{Location, MAIN_SOURCE};
use regex::Regex;
use rustc_hash::FxHashMap;

use super::Layer;
use super::effects::LONGEST_ANSWER;
use crate::rule::{Fields, Pattern};

/// What each name or number in a log stands for. The first to be added counts.
#[derive(Default)]
struct Groups(FxHashMap<String, String>);

impl Groups {
    fn add(&mut self, name: impl ToString, text: impl ToString) {
        self.0.entry(name.to_string()).or_insert_with(|| text.to_string());
    }

    fn add_place(&mut self, at: &Location) {
        self.add("file", at.file.as_deref().unwrap_or(MAIN_SOURCE));
        self.add("line", at.line);
    }

    /// Adds the groups of the first match, and gives where that starts.
    fn add_match(&mut self, pattern: &Pattern, text: &[u8]) -> Option<usize> {
        let found = pattern.anywhere.captures(text)?;
        let groups = pattern.anywhere.capture_names().zip(found.iter()).enumerate().skip(1);
        for (number, (name, group)) in groups {
            let text = String::from_utf8_lossy(group.map_or(&[], |group| group.as_bytes()));
            name.inspect(|name| self.add(name, &text));
            self.add(number, text);
        }
        Some(found.get_match().start())
    }

    /// A `$` that names no group stays, since compilers' logs have them too.
    fn expand(&self, log: &str) -> String {
        static NAME: LazyLock<Regex> =
            LazyLock::new(|| Regex::new(r"\$([0-9]+)|\$\{(\w+)\}").expect("a pattern"));
        let mut room = LONGEST_ANSWER;
        let expanded = NAME.replace_all(log, |found: &regex::Captures| {
            let (written, [name]) = found.extract();
            let text = self.0.get(name).filter(|text| text.len() <= room);
            room -= text.map_or(0, String::len);
            text.map_or(written, String::as_str).to_owned()
        });
        expanded.into_owned()
    }
}

impl Layer {
    /// The log of the last `FailBuild` of these rules.
    pub(super) fn log(&self, rules: &[&Fields], call: &Call) -> String {
        let last = rules.iter().rev().find_map(|rule| Some((rule.build_log()?, &rule.when)));
        let Some((written, when)) = last else { return String::new() };
        let (mut groups, sources) = (Groups::default(), self.preprocessed(when, call));
        if let Some(pattern) = &when.preprocessed {
            let at = sources
                .iter()
                .find_map(|source| Some(source.location(groups.add_match(pattern, &source.text)?)));
            at.inspect(|at| groups.add_place(at));
        }
        if let Some(construct) = when.uses
            && let Some(found) = sources.iter().find_map(|source| construct.find(source))
        {
            groups.add_place(&found.at);
            groups.add("function", &found.function);
            groups.add("pointer", &found.pointer);
            groups.add("type", &found.element);
        }
        if let Some(pattern) = &when.source
            && let Some(unit) = self.units(call).first()
            && let Some(start) = groups.add_match(pattern, &unit.source.raw)
        {
            let breaks = unit.source.raw[..start].iter().filter(|&&byte| byte == b'\n').count();
            groups.add_place(&Location { file: None, line: breaks as u32 + 1 });
        }
        groups.expand(written)
    }
}

#[cfg(test)]
mod tests {
    use super::{Groups, LONGEST_ANSWER};

    fn groups(pattern: &str, text: &str) -> Groups {
        let mut groups = Groups::default();
        groups.add_match(&pattern.to_owned().try_into().unwrap(), text.as_bytes()).unwrap();
        groups
    }

    #[test]
    fn only_the_groups_of_the_pattern_are_expanded() {
        let groups = groups(r"(?<name>\w+)\((x)?(\S+)\)", "a = f($2);");
        assert_eq!(groups.expand("$1a ${1}0 ${name} [$2] $3"), "fa f0 f [] $2");
        let others = "$0 $4 $10 $name ${other} $$ $";
        assert_eq!(groups.expand(others), others);
    }

    #[test]
    fn groups_cannot_make_a_log_of_any_length() {
        let mut groups = Groups::default();
        groups.add(1, "x".repeat(1 << 20));
        assert_eq!(groups.expand(&"$1".repeat(1000)).len(), LONGEST_ANSWER + 2 * (1000 - 16));
    }
}
