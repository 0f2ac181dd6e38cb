//! The findings as SARIF 2.1.0, which code review tools show beside the lines.

use cltape_findings::{Finding, Kind, Location};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::{Value, json};

const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'/').remove(b'.').remove(b'-').remove(b'_');

/// GitHub refuses a result with no file, so one that has none is put on the project file.
const NOWHERE: &str = cltape_replay::PROJECT_FILE;

const SCHEMA: &str =
    "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json";

/// A SARIF message that shows this text as it is. Single braces would make a placeholder, and
/// `[text](target)` a link.
fn message(text: &str) -> Value {
    json!({ "text": text.replace('{', "{{").replace('}', "}}").replace("](", "] (") })
}

pub(super) fn log(findings: &[Finding]) -> Value {
    let rules = Kind::ALL.iter().map(|kind| {
        json!({
            "id": kind.name(),
            "shortDescription": message(kind.summary()),
            "fullDescription": message(kind.why()),
            "help": message(kind.fix()),
        })
    });
    let driver = json!({ "name": "cltape", "version": env!("CARGO_PKG_VERSION"), "rules": Vec::from_iter(rules) });
    json!({
        "$schema": SCHEMA,
        "version": "2.1.0",
        "runs": [{
            "tool": { "driver": driver },
            "columnKind": "unicodeCodePoints",
            "results": Vec::from_iter(findings.iter().map(result)),
        }],
    })
}

fn result(finding: &Finding) -> Value {
    let first = finding.locations.first();
    let unplaced = first.filter(|at| at.file.is_none());
    let unplaced = unplaced.map(|at| ("source", format!("line {}: {}", at.line, at.text.trim())));
    let details = unplaced.into_iter().chain(finding.details());
    let details: String = details.map(|(heading, text)| format!("\n{heading}: {text}")).collect();
    let nowhere = || json!({ "physicalLocation": { "artifactLocation": { "uri": NOWHERE }, "region": { "startLine": 1 } } });
    let others = finding.locations.iter().skip(1).filter_map(location).zip(1..);
    let others = others.map(|(mut other, id)| {
        other["id"] = json!(id);
        other
    });
    json!({
        "ruleId": finding.kind.name(),
        "ruleIndex": finding.kind as usize,
        "level": finding.severity().name(),
        "message": message(&format!("{}{details}", finding.message)),
        "occurrenceCount": finding.count.max(1),
        "locations": [first.and_then(location).unwrap_or_else(nowhere)],
        "relatedLocations": Vec::from_iter(others),
    })
}

fn location(at: &Location) -> Option<Value> {
    let file = at.file.as_deref()?;
    let scheme = if file.starts_with('/') { "file://" } else { "" };
    let (span, column) = (at.span(), |end| at.text[..end].chars().count() + 1);
    let mut location = json!({
        "physicalLocation": {
            "artifactLocation": { "uri": format!("{scheme}{}", utf8_percent_encode(file, ESCAPED)) },
            "region": { "startLine": at.line.max(1), "startColumn": column(span.start), "endColumn": column(span.end) },
        },
    });
    if !at.label.is_empty() {
        location["message"] = message(&at.label);
    }
    Some(location)
}

#[cfg(test)]
mod tests {
    use super::{Finding, Kind, Location, json, log};

    #[test]
    fn quoted_code_makes_no_placeholder_and_no_link() {
        let log = log(&[Finding::new(Kind::BuildError, "int a[1] = {0}; [x](y)")]);
        let text = log["runs"][0]["results"][0]["message"]["text"].as_str().unwrap();
        assert_eq!(text.lines().next(), Some("int a[1] = {{0}}; [x] (y)"));
    }

    #[test]
    fn a_result_names_its_rule_its_file_and_its_columns() {
        let at = Location::in_source("é = out[i];", Some("my kernels/a#.cl".into()), 1, 6);
        let run = &log(&[Finding::new(Kind::Misaligned, "m").at(at)])["runs"][0];
        let result = &run["results"][0];
        let rule = &run["tool"]["driver"]["rules"][result["ruleIndex"].as_u64().unwrap() as usize];
        assert_eq!((&result["ruleId"], &rule["id"]), (&json!("misaligned"), &json!("misaligned")));
        let expected = json!({
            "artifactLocation": { "uri": "my%20kernels/a%23.cl" },
            "region": { "startLine": 1, "startColumn": 5, "endColumn": 8 },
        });
        assert_eq!(result["locations"][0]["physicalLocation"], expected);
    }
}
