//! A folder for a vendor: a reduced capture, its C program, and a report in Markdown.

use std::fmt::Write;
use std::path::Path;

use anyhow::{Context, Result};
use cltape_api::{Id, cl};
use cltape_format::text::{CallLine, printable};
use cltape_launcher::counted;

use crate::c::{ExportC, Exported};
use crate::differences::status_text;
use crate::failure::Failure;
use crate::numbers::Mismatch;
use crate::recording::{Plan, Recording};
use crate::redact::without_folders;
use crate::reduce::{Checked, Reduce, Reduced, Remains};
use crate::trace::{Death, Trace, programs};

pub const REPORT: &str = "README.md";
const SOURCE: &str = "repro.c";
const CAPTURE: &str = "repro.cltape";

/// How much of what a driver printed is quoted.
const MOST_LINES: usize = 30;

/// Writes the folder, and gives how the reduction went and what the folder discloses.
pub fn write_report(
    recording: &Recording,
    reduce: &Reduce<'_>,
    folder: &Path,
) -> Result<(Reduced, Vec<String>)> {
    let is_new = crate::files::new_folder(folder)?;
    let reduced = reduce.run(recording, &folder.join(CAPTURE), true).inspect_err(|_| {
        // This fails if a step of the reduction is in it, which is then worth keeping.
        _ = is_new.then(|| std::fs::remove_dir(folder));
    })?;
    let small = Recording::open(&folder.join(CAPTURE), None)?;
    let exported = ExportC { tolerance: reduce.setup.tolerance, call: None }
        .write(&small, &folder.join(SOURCE))?;
    let plan = small.plan(Trace::read(&small.data, small.processes[0])?);
    for (index, source) in plan.trace.items.iter().filter_map(programs::source).enumerate() {
        crate::files::write(&folder.join(kernel_file(index)), &source)?;
    }
    let expected_from = match (&reduced.reference, &reduce.setup.reference_capture) {
        (Some(reference), _) => format!("the same calls on {reference}"),
        (_, Some(capture)) => {
            format!("a recording of the application on {}", capture.first_label()?)
        }
        _ => format!("a recording of the application on {}", recording.first_label()?),
    };
    let report = Report {
        small: &small,
        plan: &plan,
        reduce,
        reduced: &reduced,
        exported: &exported,
        expected_from,
    };
    let (text, disclosed) = (report.text()?, report.disclosed());
    crate::files::write(&folder.join(REPORT), text.as_bytes())?;
    Ok((reduced, disclosed))
}

struct Report<'a> {
    small: &'a Recording,
    plan: &'a Plan,
    reduce: &'a Reduce<'a>,
    reduced: &'a Reduced,
    exported: &'a Exported,
    expected_from: String,
}

fn kernel_file(index: usize) -> String {
    if index == 0 { "kernel.cl".into() } else { format!("kernel_{}.cl", index + 1) }
}

/// The distribution and the kernel of this machine, which the failure has just shown on.
fn operating_system() -> String {
    let read = |path| std::fs::read_to_string(path).unwrap_or_default();
    let (release, kernel) = (read("/etc/os-release"), read("/proc/sys/kernel/osrelease"));
    let name = release.lines().find_map(|line| line.strip_prefix("PRETTY_NAME="));
    let name = name.map(|name| format!("{}, ", name.trim_matches('"'))).unwrap_or_default();
    format!("{name}Linux {}", kernel.trim())
}

/// Text on one line that Markdown shows as it is.
fn plain(text: &str) -> String {
    let mut safe = String::new();
    let text: Vec<_> = printable(text).replace(['\n', '\t'], " ").chars().collect();
    for (at, &character) in text.iter().enumerate() {
        let is_word = |at: usize| text.get(at).is_some_and(char::is_ascii_alphanumeric);
        let is_inside = at > 0 && is_word(at - 1) && is_word(at + 1);
        if "\\`*[]<>|&~#@$".contains(character) || (character == '_' && !is_inside) {
            safe.push('\\');
        }
        safe.push(character);
    }
    safe
}

/// A block that no text can end early.
fn fenced(text: &str) -> String {
    let longest = text.split(|it| it != '`').map(str::len).max().unwrap_or(0);
    let (fence, text) = ("`".repeat(longest.max(2) + 1), printable(text.trim_end()));
    let mut lines: Vec<_> = text.lines().collect();
    if lines.len() > MOST_LINES {
        lines.splice(MOST_LINES.., ["..."]);
    }
    format!("{fence}text\n{}\n{fence}\n", lines.join("\n"))
}

impl Report<'_> {
    fn text(&self) -> Result<String> {
        let Plan { trace, facts, .. } = self.plan;
        let failure =
            Failure::recorded(trace, facts).context("the reduced capture shows no failure")?;
        let device = trace.devices().first().copied().unwrap_or_default();
        let mut title = failure.describe(trace, facts);
        title[..1].make_ascii_uppercase();
        let mut text = format!("# {}\n\n{}", plain(&title), self.device(device));

        let (expected, actual) = self.behaviour(&failure)?;
        _ = write!(text, "\n## Expected\n\n{expected}\n");
        if matches!(failure, Failure::WrongResult) {
            _ = writeln!(text, "They come from {}.", plain(&self.expected_from));
        } else if let Some(reference) = &self.reduced.reference {
            _ = writeln!(text, "The same calls do not fail on {}.", plain(reference));
        }
        _ = write!(text, "\n## Actual\n\n{actual}\n");
        let log = self.reduced.build_log.as_deref().unwrap_or_default();
        let quotes = [
            ("The process printed", self.reduced.console.clone()),
            ("The build log", String::from_utf8_lossy(&without_folders(log.as_bytes())).into()),
            ("The backtrace, by library and offset", self.reduced.backtrace.join("\n")),
        ];
        for (label, quoted) in quotes.iter().filter(|(_, quoted)| !quoted.trim().is_empty()) {
            _ = write!(text, "\n{label}:\n\n{}", fenced(quoted));
        }
        text += &self.kernels();

        let Reduced { rate: (hits, runs), calls, calls_before, .. } = *self.reduced;
        _ = write!(
            text,
            "\n## How often\n\nIn {hits} of {}. Each run was a new process that made the {} of `{SOURCE}`, \
             which were reduced from the application's {calls_before}.\n",
            counted(runs, "run"),
            counted(calls, "call"),
        );
        let run = if hits < runs {
            "for run in $(seq 100); do ./repro || break; done"
        } else {
            "./repro"
        };
        let sign = match failure {
            Failure::Death(site) if site.death == Death::Hang => "never ends".into(),
            Failure::Death(site) => format!("ends by {}", site.death.describe()),
            _ => "exits with 1 and names the line".into(),
        };
        _ = write!(
            text,
            "\n## Build and run\n\n`{SOURCE}` needs only the OpenCL headers and library. In this folder:\n\n\
             ```sh\ncc -std=c99 {SOURCE} -o repro -lOpenCL\n{run}\n```\n\n\
             It {sign} when the bug shows, and prints `passed` when every call succeeds. \
             To choose a device, set `CL_DEVICE` to a part of its name. \
             It prints the device that it runs on, and warns if that is not the one above.\n\n\
             ## What this folder discloses\n\n"
        );
        text.extend(self.disclosed().iter().map(|line| format!("- {}\n", plain(line))));
        Ok(text)
    }

    /// The section on the sources, if there are any.
    fn kernels(&self) -> String {
        let items = &self.plan.trace.items;
        let returned = items.iter().filter(|item| item.reply.is_some());
        let sources = returned.filter_map(|it| Some((it.result(), programs::source(it)?)));
        let mut text = String::new();
        for (index, (program, source)) in sources.enumerate() {
            let builds = items.iter().filter(|item| item.call.subject() == program);
            let mut options = builds.map(|item| item.options().text());
            let options = options.rfind(|options| !options.trim().is_empty());
            let options =
                options.map_or("no options".into(), |it| format!("the options {}", plain(&it)));
            let (name, source) = (kernel_file(index), fenced(&String::from_utf8_lossy(&source)));
            _ = write!(
                text,
                "\n`{name}` is for an offline compiler. It is built with {options}.\n\n{source}"
            );
        }
        let checked = match &self.reduced.checked {
            Checked::Clean => {
                "Each step of the reduction was run under `cltape check`, which found no \
                               access out of bounds, race or use of uninitialised memory."
                    .into()
            }
            Checked::Faulty => {
                "**The calls do not pass `cltape check`, so this may not be the driver's \
                                fault.** The steps of the reduction were not checked."
                    .into()
            }
            Checked::Unavailable(cause) => format!(
                "**The kernel was not checked for undefined behaviour,** since {cause}. \
                 The reduction may have added some."
            ),
            Checked::NotAsked => String::new(),
        };
        let checked = if checked.is_empty() { checked } else { format!("\n{checked}\n") };
        if text.is_empty() { text } else { format!("\n## Kernel\n{text}{checked}") }
    }

    fn device(&self, device: Id) -> String {
        let (devices, process) = (&self.small.devices, &self.plan.trace.process);
        let text = |id, query| devices.text(id, query);
        let platform =
            [cl::CL_PLATFORM_NAME, cl::CL_PLATFORM_VERSION].map(|it| text(device.platform(), it));
        let rows = [
            ("Device", text(device, cl::CL_DEVICE_NAME)),
            ("Vendor", text(device, cl::CL_DEVICE_VENDOR)),
            ("Device version", text(device, cl::CL_DEVICE_VERSION)),
            ("Driver version", text(device, cl::CL_DRIVER_VERSION)),
            ("Platform", if device.is_null() { String::new() } else { platform.join(", ") }),
            ("Host architecture", process.architecture.clone()),
            ("Operating system", operating_system()),
            ("Observed on", process.stack.to_string()),
        ];
        let rows = rows.iter().filter(|(_, value)| !value.is_empty());
        let rows = rows.map(|(name, value)| format!("| {name} | {} |\n", plain(value)));
        format!("| | |\n|---|---|\n{}", String::from_iter(rows))
    }

    /// What should happen, and what does.
    fn behaviour(&self, failure: &Failure) -> Result<(String, String)> {
        let Plan { trace, facts, script } = self.plan;
        let Some(at) = trace.culprit() else {
            let seconds = self.reduce.setup.limit_for(trace).as_secs_f64();
            let is_hang = trace.death == Some(Death::Hang);
            let limit =
                if is_hang { format!(", which was given {seconds} s") } else { String::new() };
            let expected = "Every call returns, with an error code if the driver refuses it.";
            return Ok((
                expected.into(),
                format!("The process ends in {}{limit}.", plain(&failure.describe(trace, facts))),
            ));
        };
        let item = &trace.items[at];
        if let Failure::Error { entry, status } = *failure {
            let call = fenced(&CallLine(&item.call).to_string());
            let actual = format!(
                "It gives {} ({status}):\n\n{}",
                plain(&status_text(Some(status))),
                call.trim_end()
            );
            return Ok((format!("{} succeeds.", entry.row().symbol()), actual));
        }
        let (tolerance, data) = (self.reduce.setup.tolerance, &self.small.data);
        let check = script.checks().map(|(_, check)| check).find(|check| check.item == at);
        let (check, correct) =
            check.zip(item.correct).context("the reduced capture shows no result")?;
        let element = tolerance.element.unwrap_or(check.element).fitting(check.at.size[0]);
        let actual = check.recorded.map(|blob| data.read(blob)).transpose()?.unwrap_or_default();
        let allowed = tolerance.allowed(element, facts[at].is_rounded());
        let mismatch = Mismatch::of(&data.read(correct)?, &actual, element, allowed);
        let describe =
            |it: Mismatch| it.describe(["expected", "actual"], facts[at].pixels(&item.call));
        let table = mismatch.map(|it| fenced(&describe(it))).unwrap_or_default();
        let within = match allowed {
            0 => String::new(),
            _ => format!(", within {allowed}{}", if element.is_float() { " ULPs" } else { "" }),
        };
        Ok((
            format!("The values that `{SOURCE}` compares with{within}."),
            format!("No call fails, and the values are wrong:\n\n{}", table.trim_end()),
        ))
    }

    /// What a source still holds of the user's.
    fn remains(&self) -> Vec<String> {
        let Remains { is_stripped, has_all_names, names, has_all_statements } =
            &self.reduced.remains;
        let text = match names.join(", ") {
            _ if !is_stripped => "Its comments and names are the application's.".into(),
            _ if *has_all_names => "It has no comments. Its names are the application's.".into(),
            names if names.is_empty() => "It has no comments, and its names are made up.".into(),
            names => format!(
                "It has no comments. These names from the application stay, since the failure needs them: {names}."
            ),
        };
        let whole = "Its statements are unchanged, since reducing them needs a --reference that can be run.";
        [text].into_iter().chain(has_all_statements.then(|| whole.into())).collect()
    }

    fn disclosed(&self) -> Vec<String> {
        let mut lines = Vec::new();
        let Plan { trace, facts, .. } = self.plan;
        for item in &trace.items {
            if let Some(source) = programs::source(item) {
                let analysis =
                    cltape_source::analyze(&source, &Default::default(), &[]).unwrap_or_default();
                let mut kernels: Vec<_> =
                    analysis.kernels.iter().map(|it| it.name.as_str()).collect();
                if kernels.is_empty() {
                    kernels.extend(facts.iter().filter_map(|it| it.kernel.as_deref()).take(1));
                }
                let size = counted(source.split_inclusive(|&it| it == b'\n').count(), "line");
                let names = if kernels.is_empty() {
                    String::new()
                } else {
                    format!(" ({})", kernels.join(", "))
                };
                lines.push(format!(
                    "Kernel source of {size}{names}, in {SOURCE} and as a .cl file."
                ));
                lines.extend(self.remains());
            }
            let options = item.options().text();
            if !options.trim().is_empty() {
                lines.push(format!("The build options {options:?}."));
            }
            for binary in programs::binaries(item) {
                lines.push(format!("A program binary of {} bytes.", binary.len()));
            }
        }
        let Exported { files, inline_bytes, .. } = self.exported;
        lines.extend(files.iter().map(|(name, size)| format!("{size} bytes of data, in {name}.")));
        if *inline_bytes > 0 {
            lines.push(format!("{inline_bytes} bytes of data, in {SOURCE}."));
        } else if files.is_empty() {
            lines.push("No data from the application, except sizes and kernel arguments.".into());
        }
        lines.push(format!(
            "{CAPTURE} holds all of the above, the driver's answers, and the properties of this machine's OpenCL devices."
        ));
        lines
    }
}

#[cfg(test)]
mod tests {
    use super::{fenced, plain};

    #[test]
    fn a_drivers_text_cannot_become_markup() {
        assert_eq!(plain("CL_A | <b>_x_</b>\n# @you"), r"CL_A \| \<b\>\_x\_\</b\> \# \@you");
        assert_eq!(fenced("a\n```\n\x1b"), "````text\na\n```\n\\u{1b}\n````\n");
    }
}
