//! A folder for a vendor: a reduced capture, its C program, and a report in Markdown.

use std::fmt::Write;
use std::path::Path;

use anyhow::{Context, Result, bail};
use cltape_api::{Id, cl};
use cltape_format::text::{CallLine, printable};
use cltape_launcher::counted;

use crate::c::{ExportC, Exported};
use crate::failure::Failure;
use crate::findings::status_text;
use crate::numbers::Mismatch;
use crate::recording::{Plan, Recording};
use crate::reduce::{Reduce, Reduced};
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
    let is_new = !folder.exists();
    if !is_new && std::fs::read_dir(folder).map_or(true, |mut entries| entries.next().is_some()) {
        bail!("{} exists and is not an empty folder; give -o another name", folder.display());
    }
    std::fs::create_dir_all(folder).with_context(|| format!("cannot make {}", folder.display()))?;
    let reduced = reduce.run(recording, &folder.join(CAPTURE), true).inspect_err(|_| {
        // This fails if a step of the reduction is in it, which is then worth keeping.
        _ = is_new.then(|| std::fs::remove_dir(folder));
    })?;
    let small = Recording::open(&folder.join(CAPTURE), None)?;
    let exported = ExportC { tolerance: reduce.setup.tolerance, call: None }
        .write(&small, &folder.join(SOURCE))?;
    let plan = small.plan(Trace::read(&small.data, small.processes[0])?);
    let report =
        Report { small: &small, plan: &plan, reduce, reduced: &reduced, exported: &exported };
    let (text, disclosed) = (report.text()?, report.disclosed());
    crate::files::replace(&folder.join(REPORT), |out| Ok(out.write_all(text.as_bytes())?))?;
    Ok((reduced, disclosed))
}

struct Report<'a> {
    small: &'a Recording,
    plan: &'a Plan,
    reduce: &'a Reduce<'a>,
    reduced: &'a Reduced,
    exported: &'a Exported,
}

/// Text on one line that Markdown shows as it is.
fn plain(text: &str) -> String {
    let mut safe = String::new();
    let text: Vec<_> = printable(text).replace(['\n', '\t'], " ").chars().collect();
    for (at, &character) in text.iter().enumerate() {
        let is_inside = || {
            at > 0
                && [at - 1, at + 1]
                    .iter()
                    .all(|&it| text.get(it).is_some_and(char::is_ascii_alphanumeric))
        };
        if "\\`*[]<>|&~#@$".contains(character) || (character == '_' && !is_inside()) {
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
        if let Some(reference) = &self.reduced.reference {
            _ = writeln!(text, "The same calls do not fail on {}.", plain(reference));
        }
        _ = write!(text, "\n## Actual\n\n{actual}\n");
        let console = Some(&self.reduced.console).filter(|it| !it.trim().is_empty());
        for (label, quoted) in
            [("The process printed", console), ("The build log", self.reduced.build_log.as_ref())]
        {
            text.extend(quoted.map(|quoted| format!("\n{label}:\n\n{}", fenced(quoted))));
        }

        let Reduced { rate: (hits, runs), calls, calls_before, .. } = *self.reduced;
        _ = write!(
            text,
            "\n## How often\n\nIn {hits} of {}, each a new process that made the {} of `{SOURCE}`. \
             They are what is left of the application's {calls_before}.\n",
            counted(runs.into(), "run", "runs"),
            counted(calls as u64, "call", "calls"),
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
             To choose a device, set `CL_DEVICE` to a part of its name.\n\n\
             ## What this folder discloses\n\n"
        );
        text.extend(self.disclosed().iter().map(|line| format!("- {}\n", plain(line))));
        Ok(text)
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
            ("Observed on", process.stack.to_string()),
        ];
        let rows = rows.iter().filter(|(_, value)| !value.is_empty());
        "| | |\n|---|---|\n".to_owned()
            + &rows
                .map(|(name, value)| format!("| {name} | {} |\n", plain(value)))
                .collect::<String>()
    }

    /// What should happen, and what does.
    fn behaviour(&self, failure: &Failure) -> Result<(String, String)> {
        let Plan { trace, facts, script } = self.plan;
        let Some(at) = trace.culprit() else {
            let seconds = self.reduce.setup.limit.unwrap_or(trace.patience()).as_secs_f64();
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
        let mismatch = Mismatch::of(&data.read(correct)?, &actual, element, tolerance.ulps);
        let table =
            mismatch.map(|it| fenced(&it.describe(["expected", "actual"]))).unwrap_or_default();
        let within = if element.is_float() && tolerance.ulps > 0 {
            format!(", within {} ULPs", tolerance.ulps)
        } else {
            String::new()
        };
        Ok((
            format!("The values that `{SOURCE}` compares with{within}."),
            format!("No call fails, and the values are wrong:\n\n{}", table.trim_end()),
        ))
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
                let size = counted(
                    source.split_inclusive(|&it| it == b'\n').count() as u64,
                    "line",
                    "lines",
                );
                let names = if kernels.is_empty() {
                    String::new()
                } else {
                    format!(", with {}", kernels.join(", "))
                };
                lines.push(format!("Kernel source of {size}{names}, in {SOURCE}."));
            }
            let options = item.call.find(|kind| kind == cltape_api::Kind::Options).text();
            lines.extend(
                (!options.trim().is_empty()).then(|| format!("The build options {options:?}.")),
            );
            lines.extend(
                programs::binaries(item)
                    .map(|it| format!("A program binary of {} bytes.", it.len())),
            );
        }
        let Exported { files, inline_bytes, .. } = self.exported;
        lines.extend(files.iter().map(|(name, size)| format!("{size} bytes of data, in {name}.")));
        lines.extend(
            (*inline_bytes > 0).then(|| format!("{inline_bytes} bytes of data, in {SOURCE}.")),
        );
        if files.is_empty() && *inline_bytes == 0 {
            lines.push("No data of the application's, but for sizes and kernel arguments.".into());
        }
        lines.push(format!(
            "The same again in {CAPTURE}, with what the driver answered and all that the machine's OpenCL devices say of themselves."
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
