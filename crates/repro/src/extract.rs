//! A capture's sources as `.cl` files, its buffers as NumPy arrays, and its images as PNG.

use std::io::Write;
use std::path::Path;

use anyhow::{Context, Result, bail};
use cltape_format::Blob;
use rustc_hash::FxHashMap;

use crate::contents::{Contents, Payload};
use crate::numbers::Element;
use crate::pixels::Pixels;
use crate::recording::Recording;

pub struct Extract {
    /// Only the data of these calls, and no source. Empty for everything.
    pub calls: Vec<usize>,
    /// The type of every buffer, in place of the one that a kernel declares.
    pub element: Option<Element>,
}

impl Extract {
    /// Writes the files into a new folder, and one line about each to `out`.
    pub fn run(&self, recording: &Recording, folder: &Path, out: &mut dyn Write) -> Result<()> {
        let read = |&process: &usize| Contents::of(recording, process, |_, _, _, _, _| {});
        let all = recording.processes.iter().map(read).collect::<Result<Vec<_>>>()?;
        let has_data =
            |call: &usize| all.iter().flat_map(|it| &it.payloads).any(|it| it.number == *call);
        if let Some(call) = self.calls.iter().find(|call| !has_data(call)) {
            bail!("call {call} moved no data; give --call a number from `cltape dump`");
        }
        crate::files::new_folder(folder)?;
        let write = |name: &str, bytes: &[u8]| {
            let path = folder.join(name);
            std::fs::write(&path, bytes).with_context(|| format!("cannot write {}", path.display()))
        };
        let (capture, mut written) =
            (&recording.data.capture, FxHashMap::<Blob, String>::default());
        for (contents, process) in all.iter().zip(1..) {
            let prefix = if all.len() > 1 { format!("process-{process}-") } else { String::new() };
            let has_sources = self.calls.is_empty() && !capture.redacted().sources;
            for (source, number) in contents.sources.iter().zip(1..).filter(|_| has_sources) {
                let name = format!("{prefix}program-{number}.cl");
                write(&name, &source.text)?;
                writeln!(out, "{name}  built with {:?}", source.options)?;
            }
            let (mut last, mut repeats) = (0, 0);
            for payload in &contents.payloads {
                let Payload { number, direction, blob, .. } = *payload;
                (repeats, last) = (if number == last { repeats + 1 } else { 1 }, number);
                let suffix = if repeats > 1 { format!("-{repeats}") } else { String::new() };
                let stem = format!("{prefix}call-{number:06}-{direction}{suffix}");
                if !self.calls.is_empty() && !self.calls.contains(&number) {
                    continue;
                } else if capture.withholds(blob) {
                    writeln!(out, "{stem}  not written: it was redacted")?;
                } else if let Some(first) = written.get(&blob) {
                    writeln!(out, "{stem}  not written: the same bytes as {first}")?;
                } else {
                    let argument = payload.argument.as_ref();
                    let argument = argument.map_or(String::new(), |it| format!("; {it}"));
                    let (shape, files) = self.files(payload, &recording.data.read(blob)?);
                    for (extension, bytes) in files {
                        write(&format!("{stem}.{extension}"), &bytes)?;
                        writeln!(out, "{stem}.{extension}  {shape}{argument}")?;
                    }
                    written.insert(blob, stem);
                }
            }
        }
        Ok(())
    }

    /// Words for the shape of the data, and each file by its extension. An image that PNG cannot hold
    /// exactly becomes an array too.
    fn files(&self, payload: &Payload, bytes: &[u8]) -> (String, Vec<(&'static str, Vec<u8>)>) {
        let Some(pixels) = payload.pixels else {
            let element = self.element.unwrap_or(payload.element()).fitting(payload.blob.length);
            let count = (bytes.len() / element.size()) as u64;
            return (
                format!("{count} {}", element.name()),
                vec![("npy", npy(element, &[count], bytes))],
            );
        };
        let (element, [width, height, depth]) = (payload.element(), pixels.size);
        let channels = pixels.bytes / element.size() as u64;
        let shape = format!("{width} x {} pixels of {channels} {}", height * depth, element.name());
        let mut files = Vec::from_iter(png(pixels, bytes).map(|png| ("png", png)));
        let channel = Element::of_channel(pixels.format[1]);
        if !matches!(channel, Some(Element::Unsigned(1 | 2))) {
            let sizes = [depth, height, width, channels];
            files.push(("npy", npy(element, &sizes[usize::from(depth == 1)..], bytes)));
        }
        (shape, files)
    }
}

/// Version 1.0 of NumPy's format.
fn npy(element: Element, shape: &[u64], bytes: &[u8]) -> Vec<u8> {
    let kind = match element {
        Element::Signed(_) => 'i',
        Element::Unsigned(_) => 'u',
        Element::Float(_) => 'f',
    };
    let (size, shape) =
        (element.size(), shape.iter().map(|it| format!("{it}, ")).collect::<String>());
    let header =
        format!("{{'descr': '<{kind}{size}', 'fortran_order': False, 'shape': ({shape})}}");
    // The data starts at a multiple of 64, after 10 bytes, the header and a newline.
    let header = format!("{header:0$}\n", (header.len() + 11).next_multiple_of(64) - 11);
    [b"\x93NUMPY\x01\x00", &(header.len() as u16).to_le_bytes()[..], header.as_bytes(), bytes]
        .concat()
}

/// The slices of an image stand one below the other. Types other than `uchar` and `ushort` are
/// clamped: floats to the range from 0 to 1, and integers to that from 0 to 255.
fn png(pixels: Pixels, bytes: &[u8]) -> Option<Vec<u8>> {
    let element = Element::of_channel(pixels.format[1])?;
    let (channels, is_wide) = (pixels.channels(), element == Element::Unsigned(2));
    let mut rows = Vec::new();
    for row in bytes.chunks_exact((pixels.size[0] * pixels.bytes) as usize) {
        // The filter of the row: none.
        rows.push(0);
        for pixel in row.chunks_exact(pixels.bytes as usize) {
            for &channel in channels {
                let value = pixel.chunks_exact(element.size()).nth(channel);
                let value = value.map_or(0.0, |it| element.value(it));
                match element {
                    _ if is_wide => rows.extend((value as u16).to_be_bytes()),
                    Element::Float(_) => rows.push((value * 255.0).round() as u8),
                    _ => rows.push(value as u8),
                }
            }
        }
    }
    let size =
        [pixels.size[0], pixels.size[1] * pixels.size[2]].map(|it| (it as u32).to_be_bytes());
    let colour_type = [0, 4, 2, 6][channels.len() - 1];
    let header =
        [size.as_flattened(), &[if is_wide { 16 } else { 8 }, colour_type, 0, 0, 0]].concat();
    let data = miniz_oxide::deflate::compress_to_vec_zlib(&rows, 3);
    let mut file = b"\x89PNG\r\n\x1a\n".to_vec();
    for (name, body) in [(b"IHDR", &header[..]), (b"IDAT", &data), (b"IEND", &[])] {
        let chunk = [name, body].concat();
        file.extend(u32::try_from(body.len()).ok()?.to_be_bytes());
        file.extend(chunk.iter().chain(&crc32fast::hash(&chunk).to_be_bytes()));
    }
    Some(file)
}
