//! JUnit XML, as CI services read it.

use std::io;

use quick_xml::Writer;
use quick_xml::events::{BytesDecl, BytesText, Event};

use super::legal;
use crate::{Judged, Outcome};

pub(super) fn document(results: &[Judged<'_>]) -> anyhow::Result<String> {
    let count = |wanted: fn(Outcome) -> bool| {
        results.iter().filter(|result| wanted(result.outcome)).count().to_string()
    };
    let seconds: f64 = results.iter().map(|result| result.duration.as_secs_f64()).sum();
    let figures = [
        ("name", "cltape".to_owned()),
        ("tests", results.len().to_string()),
        ("failures", count(|outcome| outcome.is_failure() && outcome != Outcome::Error)),
        ("errors", count(|outcome| outcome == Outcome::Error)),
        ("time", format!("{seconds:.3}")),
    ];
    let figures = figures.each_ref().map(|(name, value)| (*name, value.as_str()));
    let mut xml = Writer::new_with_indent(Vec::new(), ' ', 2);
    xml.write_event(Event::Decl(BytesDecl::new("1.0", Some("UTF-8"), None)))?;
    xml.create_element("testsuites").with_attributes(figures).write_inner_content(|xml| {
        let suite = xml.create_element("testsuite").with_attributes(figures);
        suite
            .write_inner_content(|xml| results.iter().try_for_each(|result| case(xml, result)))
            .map(drop)
    })?;
    Ok(String::from_utf8(xml.into_inner())? + "\n")
}

fn case(xml: &mut Writer<Vec<u8>>, result: &Judged<'_>) -> io::Result<()> {
    let time = format!("{:.3}", result.duration.as_secs_f64());
    let names = [("classname", &result.cell.case), ("name", &result.cell.target), ("time", &time)];
    let element = xml.create_element("testcase");
    let element = element.with_attributes(names.map(|(name, value)| (name, value.as_str())));
    element.write_inner_content(|xml| {
        if result.outcome.is_failure() {
            let tag = if result.outcome == Outcome::Error { "error" } else { "failure" };
            let message = legal(&format!("{}: {}", result.outcome.name(), result.headline()));
            let detail = legal(&[result.diff(), result.messages.clone()].concat().join("\n"));
            xml.create_element(tag)
                .with_attributes([("type", result.outcome.name()), ("message", &message)])
                .write_text_content(BytesText::new(&detail))?;
        }
        let behaviour = legal(result.text());
        xml.create_element("system-out").write_text_content(BytesText::new(&behaviour)).map(drop)
    })?;
    Ok(())
}
