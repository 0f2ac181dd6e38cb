//! From what the runtime notices to a finding, with its words and its line.

use std::mem::{Discriminant, discriminant};

use cltape_findings::{Finding, Kind, Location};
use rustc_hash::FxHashMap;

use super::Run;
use super::memory::Origin;
use super::races::Other;
use crate::launch::coordinates;
use crate::layout::Shape;
use crate::{Argument, Space};

/// What clang calls the text that it is given, unless a `#line` directive names it.
const MAIN_FILE: &str = "<stdin>";

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Problem {
    OutOfBounds {
        action: Use,
        offset: i64,
        size: u64,
    },
    InvalidPointer {
        action: Use,
        address: u64,
    },
    ReadOnlyWrite {
        offset: u64,
    },
    Misaligned {
        action: Use,
        offset: u64,
        size: u64,
        alignment: u64,
    },
    Race {
        action: Use,
        offset: u64,
        other: Other,
    },
    /// The first that is missing has ended, or waits at the site `elsewhere`.
    Divergence {
        is_work_group: bool,
        arrived: usize,
        expected: usize,
        elsewhere: Option<u32>,
    },
    ImageCoordinates {
        handle: u32,
        is_write: bool,
        coordinates: [i64; 3],
    },
    // These are often harmless, so they are notes.
    Unwritten {
        offset: Option<u64>,
    },
    Denormal,
    NativePrecision,
    HalfOverflow,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Use {
    Read,
    Write,
    Atomic,
}

#[derive(Default)]
pub(super) struct Reports {
    pub(super) findings: Vec<Finding>,
    /// By site and region.
    known: FxHashMap<(u32, Option<usize>, Discriminant<Problem>, Kind), usize>,
}

impl Use {
    pub(super) fn of(shape: Shape, is_write: bool) -> Use {
        match is_write {
            _ if shape.has(Shape::ATOMIC) => Use::Atomic,
            true => Use::Write,
            false => Use::Read,
        }
    }
}

impl std::fmt::Display for Use {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(match self {
            Use::Read => "a read",
            Use::Write => "a write",
            Use::Atomic => "an atomic operation",
        })
    }
}

impl Problem {
    fn kind(&self) -> Kind {
        match self {
            Problem::OutOfBounds { .. } | Problem::InvalidPointer { .. } => Kind::OutOfBounds,
            Problem::ReadOnlyWrite { .. } => Kind::ReadOnlyWrite,
            Problem::Misaligned { .. } => Kind::Misaligned,
            Problem::Race { other: Other { group: Some(_), .. }, .. } => Kind::GroupRace,
            Problem::Race { .. } => Kind::DataRace,
            Problem::Divergence { .. } => Kind::DivergentBarrier,
            Problem::ImageCoordinates { .. } => Kind::ImageCoordinate,
            Problem::Unwritten { .. } => Kind::Uninitialised,
            Problem::Denormal => Kind::Denormal,
            Problem::NativePrecision => Kind::NativePrecision,
            Problem::HalfOverflow => Kind::HalfOverflow,
        }
    }
}

/// `7`, or `(7, 2)`.
fn tuple(numbers: &[impl ToString]) -> String {
    let list = numbers.iter().map(ToString::to_string).collect::<Vec<_>>().join(", ");
    if numbers.len() == 1 { list } else { format!("({list})") }
}

/// A line of a file, in a text whose `#line` directives say where its parts are from.
fn source_line<'a>(text: &'a str, file: &str, line: u32) -> &'a str {
    let (mut current, mut number, mut found) = (MAIN_FILE, 1u32, "");
    for row in text.lines() {
        let directive = row.strip_prefix("#line").or(row.strip_prefix('#')).unwrap_or("").trim();
        let (digits, name) = directive.split_once(' ').unwrap_or((directive, ""));
        if let Ok(next) = digits.parse() {
            (current, number) = (name.split('"').nth(1).unwrap_or(current), next);
            continue;
        }
        if number == line && current.trim_start_matches("./") == file && !row.trim().is_empty() {
            found = row;
        }
        number = number.saturating_add(1);
    }
    found
}

/// The column of `written` that has what a column of the preprocessed line has. It is 0, which means
/// unknown, if macros or comments stand on both sides of it.
fn written_column(compiled: &str, column: u32, written: &str) -> u32 {
    let visible = |text: &[u8]| Vec::from_iter(text.iter().copied().filter(u8::is_ascii_graphic));
    let split = compiled.as_bytes().split_at_checked((column as usize).wrapping_sub(1));
    let Some((before, after)) = split else { return 0 };
    let (before, after, all) = (visible(before), visible(after), visible(written.as_bytes()));
    let index = if all.starts_with(&before) {
        before.len()
    } else if all.ends_with(&after) {
        all.len() - after.len()
    } else {
        return 0;
    };
    let mut columns = written.bytes().zip(1..).filter(|(byte, _)| byte.is_ascii_graphic());
    columns.nth(index).map_or(0, |(_, column)| column)
}

impl Run<'_> {
    /// `index` is that of the work-item in the running group.
    pub(super) fn report(
        &mut self,
        site: u32,
        index: u32,
        region: Option<usize>,
        problem: Problem,
    ) {
        let kind = problem.kind();
        if self.launch.checks.is_none() && !matches!(kind, Kind::OutOfBounds | Kind::ReadOnlyWrite)
        {
            return;
        }
        let (key, next) =
            ((site, region, discriminant(&problem), kind), self.reports.findings.len());
        let known = *self.reports.known.entry(key).or_insert(next);
        match self.reports.findings.get_mut(known) {
            Some(finding) => finding.count += 1,
            None => {
                let finding = self.finding(site, index, region, problem);
                self.reports.findings.push(finding);
            }
        }
    }

    #[cold]
    fn finding(&self, site: u32, index: u32, region: Option<usize>, problem: Problem) -> Finding {
        let kind = problem.kind();
        let mut finding = Finding::new(kind, self.message(region, problem));
        finding.kernel = Some(self.kernel.name.clone());
        finding.work_item = (site != 0).then(|| self.launch.range.global_id(self.group.id, index));
        finding.is_note = matches!(
            kind,
            Kind::Uninitialised | Kind::Denormal | Kind::NativePrecision | Kind::HalfOverflow
        );
        if let Some(Origin::Argument(index)) = region.map(|tag| self.memory.regions[tag].origin) {
            finding.argument =
                Some(cltape_findings::Argument { index: index as u32, name: String::new() });
        }
        let (label, second) = match problem {
            Problem::Race { action, other, .. } => {
                let earlier = if other.is_write { Use::Write } else { Use::Read };
                // A work-item that is not known has no line either.
                let second = other.index.map(|_| (other.site, format!("{earlier} by the other")));
                (format!("{action} by this work-item"), second)
            }
            Problem::Divergence { elsewhere: Some(site), .. } => {
                ("some wait here".into(), Some((site, "and this work-item waits here".into())))
            }
            _ => (String::new(), None),
        };
        let places = std::iter::once((site, label)).chain(second);
        finding
            .locations
            .extend(places.filter_map(|(site, label)| Some(self.location(site)?.labelled(label))));
        finding
    }

    fn location(&self, site: u32) -> Option<Location> {
        let place = self.program.layout.sites.get(site as usize).filter(|_| site != 0)?;
        let unit = self.program.sources.get(place.unit)?;
        let file = place.file.trim_start_matches("./");
        let line_in =
            |text| source_line(&String::from_utf8_lossy(text), file, place.line).to_owned();
        let compiled = line_in(&unit.text);
        let (column, text) = match unit.written.as_deref().map(line_in) {
            Some(written) => (written_column(&compiled, place.column, &written), written),
            None => (place.column, compiled),
        };
        Some(Location {
            file: (!file.starts_with('<')).then(|| file.to_owned()),
            line: place.line,
            column,
            text,
            label: String::new(),
        })
    }

    /// The words for a region, and its size.
    fn describe(&self, tag: usize) -> (String, u64) {
        let region = &self.memory.regions[tag];
        let space = match region.space {
            Space::Private => "private",
            Space::Global => "global",
            Space::Constant => "constant",
            Space::Local => "local",
        };
        let name = match region.origin {
            Origin::Variable(index) => {
                let variable = &self.program.layout.variables[index];
                return (format!("the {space} variable \"{}\"", variable.name), variable.size);
            }
            Origin::Argument(index) => match self.launch.arguments[index] {
                Argument::Image(..) => "an image".into(),
                Argument::Local(_) => "local memory".into(),
                _ => format!("a {space} buffer"),
            },
            Origin::Shared => "shared virtual memory".into(),
        };
        (name, region.size)
    }

    fn message(&self, region: Option<usize>, problem: Problem) -> String {
        let (memory, total) = region.map(|tag| self.describe(tag)).unwrap_or_default();
        let range = &self.launch.range;
        match problem {
            Problem::OutOfBounds { action, offset, size } => {
                format!("{action} of {size} B at offset {offset} of {memory}, which has {total} B")
            }
            Problem::InvalidPointer { action, address } if address < 1 << 32 => {
                format!("{action} through a null pointer, at address {address:#x}")
            }
            Problem::InvalidPointer { action, .. } => {
                format!("{action} through a pointer to no memory that this kernel has")
            }
            Problem::ReadOnlyWrite { offset } => {
                format!("a write at offset {offset} of {memory}, which kernels may only read")
            }
            Problem::Misaligned { action, offset, size, alignment } => format!(
                "{action} of {size} B at offset {offset} of {memory}, which is not a multiple of {alignment}"
            ),
            Problem::Race { action, offset, other } => {
                let group = other.group.map_or(self.group.id, |id| coordinates(id, range.groups()));
                let who = other.index.map_or("another work-item".into(), |index| {
                    format!("work-item {}", tuple(&range.global_id(group, index)))
                });
                let verb = if other.is_write { "wrote" } else { "read" };
                let how = match other.group {
                    Some(_) => "in another work-group",
                    None => "with no barrier for that memory in between",
                };
                format!("{action} at offset {offset} of {memory}, which {who} {verb} {how}")
            }
            Problem::Divergence { is_work_group, arrived, expected, elsewhere } => {
                let group = if is_work_group { "work-group" } else { "sub-group" };
                let instead = if elsewhere.is_some() { "waits elsewhere" } else { "has returned" };
                format!(
                    "only {arrived} of the {expected} work-items of a {group} reach this call, and this one {instead}"
                )
            }
            Problem::ImageCoordinates { handle, is_write, coordinates } => {
                let extent = match self.launch.arguments.get(handle as usize) {
                    Some(Argument::Image(_, image)) => image.extent,
                    _ => [1; 3],
                };
                let used =
                    (1..3).rfind(|&at| extent[at] > 1 || coordinates[at] != 0).unwrap_or(0) + 1;
                let sizes: Vec<_> = extent[..used].iter().map(u64::to_string).collect();
                let action = if is_write { Use::Write } else { Use::Read };
                format!(
                    "{action} at {} of an image of {}",
                    tuple(&coordinates[..used]),
                    sizes.join("x")
                )
            }
            Problem::Unwritten { offset: Some(offset) } => {
                format!("a read at offset {offset} of {memory}, which nothing wrote")
            }
            Problem::Unwritten { offset: None } => {
                format!("a read of {memory}, which nothing wrote")
            }
            Problem::Denormal => "a denormal number is taken as zero".into(),
            Problem::NativePrecision => "a function whose precision is up to the device".into(),
            Problem::HalfOverflow => {
                "a result is above 65504, the largest half, and becomes infinite".into()
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::{source_line, written_column};

    #[test]
    fn a_column_of_a_preprocessed_line_is_found_in_the_written_one() {
        let column = |written| written_column("a [ 4 ] = in [ 4 ] ;", 11, written);
        assert_eq!(column("  a[4] = in[N]; // note"), 10);
        assert_eq!(column("a[SIZE] = in[4];"), 11);
        assert_eq!(column("a[N] = in[N];"), 0);
        assert_eq!([0, 99].map(|column| written_column("a ;", column, "a;")), [0, 0]);
    }

    #[test]
    fn a_line_is_found_behind_line_directives() {
        let text = "first\n#line 7 \"a.h\"\nseven\neight\n# 2 \"<stdin>\" 2\nsecond\n#define X 1\n";
        assert_eq!(source_line(text, "a.h", 8), "eight");
        assert_eq!(
            [1, 2, 3].map(|line| source_line(text, "<stdin>", line)),
            ["first", "second", "#define X 1"]
        );
    }
}
