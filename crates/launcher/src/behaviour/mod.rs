//! The behaviour summary. Its wording is a file format: a change to it changes users' snapshots.

mod activity;
mod filter;

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;
use cltape_api::{Id, cl};
use cltape_format::session::Report;
use cltape_format::text::printable;
use cltape_format::{Capture, Summary};
use twox_hash::XxHash3_64;

use activity::Program;
pub use activity::{Activity, Walk};
pub use filter::Filter;

use crate::{Base, Ending, Observed, Stack, counted};

/// Of a longer list or output, the rest is given as a count and a hash.
const MOST_SHAPES: usize = 8;
const MOST_LINES: usize = 300;
const LONGEST_LINE: usize = 2000;

/// Where a run's answers came from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Source {
    Driver,
    Emulated,
    Dry,
    Recording,
    EmulatedRecording,
    /// A replay that had to fall back on the emulated device.
    PartlyEmulated,
}

impl Source {
    pub fn name(self) -> &'static str {
        match self {
            Source::Driver => "real driver",
            Source::Emulated => "emulated",
            Source::Dry => "emulated, no kernel ran",
            Source::Recording => "replay of a real driver",
            Source::EmulatedRecording => "replay of an emulation",
            Source::PartlyEmulated => "replay, partly emulated",
        }
    }
}

pub struct Summarised {
    pub source: Source,
    pub ending: Ending,
    /// How many findings it lists.
    pub findings: usize,
    /// What a snapshot holds.
    pub text: String,
    /// The first error and the kernels, in a few words.
    pub gist: String,
}

impl Summarised {
    /// How the run ended, and then the gist.
    pub fn headline(&self) -> String {
        let Summarised { ending, gist, .. } = self;
        match self.findings {
            0 => format!("{ending}; {gist}"),
            count => format!("{ending}; {}; {gist}", counted(count, "finding")),
        }
    }
}

/// A summary without the parts that any change to a kernel or to the size of an input changes. That
/// leaves what the application did: how it ended, its errors, its leaks and its output.
pub fn without_workload(summary: &str) -> String {
    let mut is_left_out = false;
    let lines = summary.split_inclusive('\n').filter(|line| {
        if let Some((title, _)) = line.split_once(':').filter(|_| !line.starts_with(' ')) {
            is_left_out = ["ran on", "programs", "launches", "memory"].contains(&title);
        }
        !is_left_out
    });
    lines.collect()
}

impl Stack {
    /// What the run stood on, and the names of the devices there.
    fn devices(&self, run: &Observed) -> Result<(Source, BTreeMap<Id, String>)> {
        let names = |summary: &Summary| {
            let names = summary.texts.iter().filter(|((_, query), _)| *query == cl::CL_DEVICE_NAME);
            names.map(|(&(id, _), name)| (id, name.clone())).collect()
        };
        Ok(match &self.base {
            Base::Drivers(_) => (Source::Driver, names(&Summary::of(&run.calls)?)),
            Base::Emulated(device) => {
                let names = device.profile.devices().filter_map(|(id, device)| {
                    Some((id, device.info.get(cl::CL_DEVICE_NAME)?.text()))
                });
                // It also finds out by itself, where the installed driver has no device.
                let is_dry = device.is_dry()
                    || run.reports.iter().any(|report| matches!(report, Report::Dry(_)));
                (if is_dry { Source::Dry } else { Source::Emulated }, names.collect())
            }
            Base::Replay(replay) => {
                let summary = Summary::of(&Capture::open(&replay.capture)?)?;
                let is_emulated = summary.stacks.iter().any(|stack| stack.emulated.is_some());
                let source = match is_emulated {
                    _ if crate::fallback::has_emulated(&run.reports) => Source::PartlyEmulated,
                    true => Source::EmulatedRecording,
                    false => Source::Recording,
                };
                (source, names(&summary))
            }
        })
    }

    pub fn summarise(&self, run: &Observed, filters: &[Filter]) -> Result<Summarised> {
        let (activity, (source, names)) = (Activity::of(&run.calls)?, self.devices(run)?);
        let ending = run.ending;
        let device =
            |id: &Id| names.get(id).map_or(id.to_string(), |name| format!("{name} ({id})"));
        let mut text = format!("ended: {ending}\nran on: {}\n", source.name());
        let mut section = |title: &str, lines: Vec<String>| {
            text += &match lines.as_slice() {
                [] => format!("{title}: none\n"),
                _ => format!("{title}:\n"),
            };
            lines.iter().for_each(|line| text += &format!("{}\n", format!("  {line}").trim_end()));
        };
        let safe = |line: String| one_line(&Filter::apply_all(filters, line.as_bytes()));
        section("devices", activity.devices.iter().map(device).map(safe).collect());
        section("programs", tallied(activity.programs.iter().map(|(p, &n)| (safe(program(p)), n))));
        section("launches", launches(&activity).map(safe).collect());
        let Activity { memory, sent, received, .. } = activity;
        let bytes = [(memory, "allocated at most"), (sent, "sent"), (received, "received")];
        let bytes = bytes.iter().filter(|part| part.0 > 0);
        section("memory", bytes.map(|(count, what)| format!("{count} bytes {what}")).collect());
        section("errors", tallied(activity.errors.iter().map(|(e, &n)| (safe(e.clone()), n))));
        let leaks = activity.leaks.iter();
        let leaks = leaks.map(|((class, maker), &n)| (safe(format!("{class} from {maker}")), n));
        section("leaked", tallied(leaks));
        let mut findings = 0;
        if let Some(all) = self.findings(&run.reports) {
            let lines = all.iter().filter(|it| !it.is_note).map(|it| safe(it.brief()));
            let lines = Vec::from_iter(BTreeSet::from_iter(lines));
            findings = lines.len();
            section("findings", lines);
        }
        section("stdout", output(&Filter::apply_all(filters, &run.stdout)));
        section("stderr", output(&Filter::apply_all(filters, &run.stderr)));
        Ok(Summarised {
            source,
            ending,
            findings,
            text,
            gist: one_line(gist(&activity).as_bytes()),
        })
    }
}

fn gist(activity: &Activity) -> String {
    let kernels: Vec<_> = activity.launches.keys().map(String::as_str).collect();
    // The summary has what each call was about.
    let mut parts = Vec::from_iter(activity.errors.keys().next().map(|error| {
        match error.split_once('(').zip(error.rsplit_once(')')) {
            Some(((call, _), (_, how))) => format!("{call}{how}"),
            None => error.clone(),
        }
    }));
    if activity.errors.len() > 1 {
        parts[0] += &format!(" (+{})", activity.errors.len() - 1);
    }
    parts.push(match kernels.len() {
        0 => "no launch".into(),
        1..=2 => format!("launched {}", kernels.join(", ")),
        many => format!("launched {many} kernels"),
    });
    parts.join("; ")
}

fn one_line(text: &[u8]) -> String {
    printable(&String::from_utf8_lossy(text)).replace('\n', "\\n")
}

fn times(line: &str, count: u64) -> String {
    if count == 1 { line.to_owned() } else { format!("{line} ({count} times)") }
}

/// Sorted anew, since a filter may have taken away what set lines apart.
fn tallied(lines: impl Iterator<Item = (String, u64)>) -> Vec<String> {
    let mut tally = BTreeMap::<_, u64>::new();
    lines.for_each(|(line, count)| *tally.entry(line).or_default() += count);
    tally.iter().map(|(line, &count)| times(line, count)).collect()
}

fn program(Program { kernels, origin, options, failed }: &Program) -> String {
    let listed = |kernels: &BTreeSet<String>| Vec::from_iter(kernels.iter().cloned()).join(", ");
    let kernels = if kernels.is_empty() { "no kernel".into() } else { listed(kernels) };
    let built = match (options, failed) {
        (None, _) => "not built",
        (_, true) => "failed to build",
        (_, false) => "built",
    };
    let options = options.iter().filter(|options| !options.is_empty());
    let options: String = options.map(|options| format!(" with {options}")).collect();
    format!("{kernels}: {origin}, {built}{options}")
}

fn launches(activity: &Activity) -> impl Iterator<Item = String> {
    activity.launches.iter().flat_map(|(kernel, shapes)| {
        let lines =
            shapes.iter().map(|(shape, &count)| times(&format!("{kernel}: {shape}"), count));
        shortened(lines.collect(), MOST_SHAPES, "more shape")
    })
}

fn digest(bytes: &[u8]) -> String {
    format!("hash {:016x}", XxHash3_64::oneshot(bytes))
}

fn shortened(mut lines: Vec<String>, most: usize, noun: &str) -> Vec<String> {
    if lines.len() > most {
        let rest = lines.split_off(most);
        let count = counted(rest.len(), noun);
        lines.push(format!("[{count}, {}]", digest(rest.join("\n").as_bytes())));
    }
    lines
}

fn output(bytes: &[u8]) -> Vec<String> {
    let line = |line: &[u8]| match str::from_utf8(line) {
        Ok(text) if text.len() <= LONGEST_LINE => printable(text.trim_end()),
        _ => format!("[{} bytes, {}]", line.len(), digest(line)),
    };
    if bytes.contains(&0) {
        return vec![format!("[{} bytes that are not text, {}]", bytes.len(), digest(bytes))];
    }
    let lines = bytes.split_inclusive(|&byte| byte == b'\n').map(line).collect();
    shortened(lines, MOST_LINES, "more line")
}
