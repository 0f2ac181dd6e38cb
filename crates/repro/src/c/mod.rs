//! A capture as one C99 program that checks its own results.

mod arguments;
mod function;
mod names;
mod text;

use std::collections::BTreeSet;
use std::fmt::Write;
use std::path::Path;

use anyhow::{Context, Result, bail};
use cltape_format::Blob;

use crate::data::Data;
use crate::failure::Failure;
use crate::numbers::{Element, Tolerance};
use crate::recording::{Plan, Recording};
use crate::trace::Trace;
use function::Function;

const SUPPORT: &str = include_str!("support.c");

/// Data up to this size stands in the source.
const LARGEST_INLINE: usize = 128;

const PREAMBLE: &str = "\
#define CL_TARGET_OPENCL_VERSION 300
#pragma GCC diagnostic ignored \"-Wdeprecated-declarations\"
#include <CL/cl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
";

pub struct ExportC {
    pub tolerance: Tolerance,
    /// The call whose error is the bug, by its number in `cltape dump`.
    pub call: Option<usize>,
}

/// What an export wrote.
pub struct Exported {
    /// The bug that makes it fail, if the capture shows one.
    pub failure: Option<String>,
    pub caveats: Vec<String>,
    /// The files beside the source, with their sizes.
    pub files: Vec<(String, u64)>,
    /// The bytes of data that stand in the source.
    pub(crate) inline_bytes: usize,
}

/// What the functions of one program share.
struct Program<'a> {
    data: &'a Data,
    tolerance: Tolerance,
    /// The folder of data files, as the program names it.
    folder: String,
    files: Vec<Blob>,
    inline_bytes: usize,
    sources: Vec<Vec<u8>>,
    /// The parts of the support code that are used.
    uses: BTreeSet<&'static str>,
    /// What goes before the includes, and after them.
    switches: BTreeSet<&'static str>,
    declarations: BTreeSet<String>,
    answer_size: u64,
}

impl ExportC {
    /// Writes the source to `path`, and large data to a folder beside it.
    pub fn write(&self, recording: &Recording, path: &Path) -> Result<Exported> {
        crate::files::check(path)?;
        let plans = self.plans(recording)?;
        let failure = plans.iter().find_map(|Plan { trace, facts, .. }| {
            Some(Failure::recorded(trace, facts)?.describe(trace, facts))
        });
        let stem = path.file_stem().unwrap_or_default().to_string_lossy();
        let mut program = Program {
            data: &recording.data,
            tolerance: self.tolerance,
            folder: format!("{stem}.data"),
            files: Vec::new(),
            inline_bytes: 0,
            sources: Vec::new(),
            uses: BTreeSet::new(),
            switches: BTreeSet::new(),
            declarations: BTreeSet::new(),
            answer_size: 64 << 10,
        };
        let bodies = plans.iter().map(|plan| Function::body(&mut program, plan));
        let bodies = bodies.collect::<Result<Vec<_>>>()?;
        let source =
            heading(recording, &plans[0], failure.as_deref(), path) + &program.source(&bodies);

        let mut files = Vec::new();
        for (at, &blob) in program.files.iter().enumerate() {
            let name = program.file(at);
            let (file, folder) = (path.with_file_name(&name), path.with_file_name(&program.folder));
            let bytes = recording.data.read(blob)?;
            let made = if folder.is_dir() { Ok(()) } else { std::fs::create_dir(folder) };
            made.and_then(|()| std::fs::write(&file, bytes))
                .with_context(|| format!("cannot write {}", file.display()))?;
            files.push((name, blob.length));
        }
        crate::files::write(path, source.as_bytes())?;
        let caveats = plans.iter().flat_map(Plan::caveats).collect();
        Ok(Exported { failure, caveats, files, inline_bytes: program.inline_bytes })
    }

    fn plans(&self, recording: &Recording) -> Result<Vec<Plan>> {
        recording.require_whole()?;
        let is_one = recording.processes.len() == 1;
        if !is_one && self.call.is_some() {
            bail!("the capture has several processes; choose one with --process");
        }
        let plan = |&process: &usize| {
            let mut trace = Trace::read(&recording.data, process)?;
            trace.blame_recorded(self.call, is_one && recording.has_failed())?;
            if let Some(culprit) = trace.culprit().map(|at| &trace.items[at])
                && culprit.error().is_none()
                && culprit.correct.is_none()
            {
                bail!(
                    "the capture does not say what call {} should have read; run `cltape reduce --reference` on it first",
                    culprit.number
                );
            }
            // Where there is a bug, it may lie in how binaries are loaded.
            let has_bug = trace.culprit().is_some() || trace.death.is_some();
            let portable = if has_bug { None } else { recording.with_sources(&trace)? };
            Ok(recording.plan(portable.unwrap_or(trace)))
        };
        recording.processes.iter().map(plan).collect()
    }
}

fn heading(recording: &Recording, plan: &Plan, failure: Option<&str>, path: &Path) -> String {
    let purpose = match failure {
        Some(failure) => format!("Reproduces {failure}."),
        None => "Repeats a recording, and exits with 1 where a status or a result differs.".into(),
    };
    let device = plan.script.devices.first().map(|it| it.id).unwrap_or_default();
    let name = [path.file_name().unwrap_or_default().to_string_lossy()];
    let lines = [
        purpose,
        format!("Recorded by cltape on {}.", recording.label(&plan.trace.process, device)),
        format!("cc -std=c99 {} -lOpenCL && ./a.out", cltape_format::text::shell_words(&name)),
    ];
    format!("/* {} */\n", lines.map(|line| text::comment(&line)).join("\n * "))
}

impl Program<'_> {
    /// Notes that a part of the support code is used, and gives its name.
    fn using(&mut self, part: &'static str) -> &'static str {
        self.uses.insert(part);
        part
    }

    fn file(&self, index: usize) -> String {
        format!("{}/{}.bin", self.folder, index + 1)
    }

    /// An expression for new heap memory that holds these bytes.
    fn bytes(&mut self, blob: Blob, element: Option<Element>) -> Result<String> {
        let size = text::narrow("size_t", blob.length);
        let index = match self.files.iter().position(|&known| known == blob) {
            Some(index) => index,
            None => {
                let bytes = self.data.read(blob)?;
                if bytes.windows(2).all(|pair| pair[0] == pair[1]) {
                    return Ok(self.filled(blob.length, bytes.first().copied().unwrap_or(0)));
                } else if bytes.len() <= LARGEST_INLINE {
                    self.inline_bytes += bytes.len();
                    let values = text::values(&bytes, element);
                    return Ok(format!("{}({size}, {values})", self.using("copied")));
                }
                self.files.push(blob);
                self.files.len() - 1
            }
        };
        Ok(format!("{}({size}, {})", self.using("load"), text::string(self.file(index).as_bytes())))
    }

    fn filled(&mut self, size: u64, byte: u8) -> String {
        let byte = if byte == 0 { "0".into() } else { format!("{byte:#04x}") };
        format!("{}({}, {byte})", self.using("filled"), text::narrow("size_t", size))
    }

    /// The name of the constant that holds a source.
    fn source_name(&mut self, text: &[u8]) -> String {
        let index = self.sources.iter().position(|known| known == text).unwrap_or_else(|| {
            self.sources.push(text.to_vec());
            self.sources.len() - 1
        });
        source_name(index)
    }

    fn source(&self, bodies: &[String]) -> String {
        let mut out: String =
            self.switches.iter().map(|name| format!("#define {name}\n")).collect();
        out += PREAMBLE;
        if self.uses.contains("COMPARE") {
            let ulps = text::number(self.tolerance.ulps);
            _ = writeln!(out, "\n/* How far apart two floats may be. */\n#define ULPS {ulps}");
        }
        for (index, source) in self.sources.iter().enumerate() {
            let (name, source) = (source_name(index), text::long_string(source));
            _ = writeln!(out, "\nstatic const char *const {name} ={source};");
        }
        out.extend(self.declarations.iter().map(|line| format!("\n{line}\n")));
        for part in self.support() {
            let is_short = part.lines().count() == 1 && !out.ends_with(";\n");
            out += if is_short { "" } else { "\n" };
            out += &part.replace("ANSWER_WORDS", &self.answer_size.div_ceil(8).to_string());
        }
        let main = match bodies {
            [body] => body.clone(),
            _ => {
                for (body, number) in bodies.iter().zip(1..) {
                    _ = write!(out, "\nstatic void process_{number}(void) {{\n{body}}}\n");
                }
                (1..=bodies.len()).map(|number| format!("    process_{number}();\n")).collect()
            }
        };
        out + &format!("\nint main(void) {{\n{main}    puts(\"passed\");\n    return 0;\n}}\n")
    }

    /// The parts that are used, and those that they use.
    fn support(&self) -> Vec<&'static str> {
        let mut parts: Vec<&str> = Vec::new();
        let all: Vec<_> =
            SUPPORT.split("/// ").skip(1).filter_map(|it| it.split_once('\n')).collect();
        for (name, code) in all.into_iter().rev() {
            let is_word = |it: char| it.is_ascii_alphanumeric() || it == '_';
            let names = |part: &&str| part.split(|it| !is_word(it)).any(|word| word == name);
            if self.uses.contains(name) || parts.iter().any(names) {
                parts.insert(0, code);
            }
        }
        parts
    }
}

fn source_name(index: usize) -> String {
    if index == 0 { "source".into() } else { format!("source_{}", index + 1) }
}
