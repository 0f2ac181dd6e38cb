//! A capture as one page. The page holds a JSON document, which its script draws.

mod data;
mod process;

use std::path::Path;

use anyhow::Result;
use cltape_format::Exit;
use cltape_format::text::{shell_words, signal_name};
use serde_json::json;

use crate::contents::Contents;
use crate::recording::Recording;
use process::Survey;

const PAGE: &str = include_str!("page.html");
const STYLE: &str = include_str!("page.css");
const SCRIPTS: [&str; 3] =
    [include_str!("page.js"), include_str!("timeline.js"), include_str!("data.js")];

pub struct View<'a> {
    pub recording: &'a Recording,
    /// A capture of the same application, whose data is compared.
    pub other: Option<&'a Recording>,
    /// What `cltape check` has found, each by its severity and its text, if it was run.
    pub findings: Option<Vec<(&'static str, String)>>,
}

impl View<'_> {
    /// Writes the page, and gives what it leaves out.
    pub fn write(&self, path: &Path) -> Result<Vec<String>> {
        crate::files::check(path)?;
        let (recording, capture) = (self.recording, &self.recording.data.capture);
        let mut left_out = recording.warnings.clone();
        if recording.processes.len() > 1 {
            let count = recording.processes.len();
            left_out
                .push(format!("This is the first of {count} processes; --process picks another."));
        }
        let process = recording.processes[0];
        let (mut records, mut count) = (capture.records(process), 0);
        while records.advance()?.is_some() {
            count += 1;
        }
        let mut survey = Survey::new(count);
        let contents = Contents::of(recording, process, |number, record, call, flow, contents| {
            survey.take(number, record, call, flow.tracker(), contents);
        })?;
        let read = |other: &Recording| Contents::of(other, other.processes[0], |_, _, _, _, _| {});
        let other = self.other.map(read).transpose()?;
        let mut document = survey.finish(&contents, &mut left_out);
        document["data"] =
            data::describe((recording, &contents), self.other.zip(other.as_ref()), &mut left_out)?;

        let about = |recording: &Recording| {
            let name = recording.data.path.file_name().unwrap_or_default().to_string_lossy();
            anyhow::Ok(json!({"name": name, "device": recording.first_label()?}))
        };
        document["capture"] = about(recording)?;
        document["other"] = self.other.map(about).transpose()?.into();
        document["command"] = shell_words(&capture.processes()[process].command).into();
        document["ended"] = json!(capture.run().exit.map(|exit| match exit {
            Exit::Status(status) => format!("exit {status}"),
            Exit::Signal(signal) => signal_name(signal),
        }));
        document["findings"] = json!(self.findings);
        document["leftOut"] = json!(left_out);

        // With no `<` in it, no text of the capture's can end the element that holds the document.
        let document = serde_json::to_string(&document)?.replace('<', "\\u003c");
        let page = PAGE.replace("{style}", STYLE).replace("{script}", &SCRIPTS.concat());

        crate::files::write(path, page.replacen("{document}", &document, 1).as_bytes())?;
        Ok(left_out)
    }
}
