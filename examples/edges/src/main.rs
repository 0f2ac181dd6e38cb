//! Finds the edges in a grey picture: a 3x3 blur, then a Sobel filter.
//!
//! It runs on the best OpenCL device that it finds, and falls back from a tiled kernel to two
//! simple ones and then to the CPU. All arithmetic is integer, so every path gives the same picture.

mod cpu;
mod device;
mod filter;
mod picture;

use std::fs;
use std::io::{self, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, Result};
use clap::Parser;

use crate::device::Target;
use crate::filter::Method;
use crate::picture::{Picture, Size};

/// Find the edges in a grey picture, with OpenCL where possible
#[derive(Parser)]
#[command(name = "edges")]
struct Options {
    /// A binary PGM file [default: a generated test picture]
    #[arg(conflicts_with_all = ["seed", "size"])]
    input: Option<PathBuf>,
    /// Chooses the shapes in the generated picture
    #[arg(long, value_name = "N", default_value_t = 1)]
    seed: u32,
    /// The size of the generated picture
    #[arg(long, value_name = "WxH", default_value = "96x64")]
    size: Size,
    /// Write the result to a PGM file
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
}

/// Writes the line at once, so that no other process's message lands in the middle of it.
fn warn(message: &str) {
    _ = io::stderr().write_all(format!("edges: {message}\n").as_bytes());
}

fn main() -> ExitCode {
    match run(&Options::parse()) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            warn(&format!("{error:#}"));
            ExitCode::FAILURE
        }
    }
}

fn run(options: &Options) -> Result<()> {
    let input = match &options.input {
        Some(path) => fs::read(path)
            .map_err(anyhow::Error::from)
            .and_then(|bytes| Picture::from_pgm(&bytes))
            .with_context(|| format!("cannot read {}", path.display()))?,
        None => Picture::generate(options.size, options.seed),
    };

    let target = Target::pick()
        .inspect_err(|error| warn(&format!("{error:#}; falling back to the CPU")))
        .ok();
    let (path, edges) = target
        .as_ref()
        .and_then(|target| on_device(target, &input))
        .unwrap_or_else(|| ("CPU".to_owned(), cpu::edges(&input)));

    if let Some(path) = &options.output {
        fs::write(path, edges.to_pgm())
            .with_context(|| format!("cannot write {}", path.display()))?;
    }
    let mut out = io::stdout().lock();
    writeln!(out, "device: {}", target.as_ref().map_or("none", |target| &target.name))?;
    writeln!(out, "path: {path}")?;
    write!(out, "{}", edges.to_ascii())?;
    writeln!(out, "checksum: {:08x}", edges.checksum())?;
    Ok(())
}

/// Tries each method, fastest first, and returns a description of the one that worked.
fn on_device(target: &Target, input: &Picture) -> Option<(String, Picture)> {
    for (method, next) in [(Method::Tiled, "the simple kernels"), (Method::Simple, "the CPU")] {
        match filter::edges(target, method, input) {
            Ok(result) => return Some(result),
            Err(error) => warn(&format!("{method}: {error:#}; falling back to {next}")),
        }
    }
    None
}
