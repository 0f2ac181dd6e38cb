//! Writing a profile as a file that people will read and edit.

use std::fmt;

use cltape_api::{Group, cl, status_name};
use cltape_format::text::signal_name;

use super::Literal;
use crate::{
    Device, Fact, ImageFormat, ImageFormats, Info, Origin, Profile, Quirk, Timing, queries,
};

/// Lists are wrapped to this width.
const WIDTH: usize = 100;
const INDENT: &str = "    ";

/// What a reader looks for first. The other queries follow by name.
const FIRST: [u32; 10] = [
    cl::CL_PLATFORM_NAME,
    cl::CL_PLATFORM_VENDOR,
    cl::CL_PLATFORM_VERSION,
    cl::CL_DEVICE_NAME,
    cl::CL_DEVICE_VENDOR,
    cl::CL_DEVICE_TYPE,
    cl::CL_DEVICE_VERSION,
    cl::CL_DEVICE_OPENCL_C_VERSION,
    cl::CL_DRIVER_VERSION,
    cl::CL_DEVICE_PROFILE,
];

impl Profile {
    /// A file that extends nothing, and reads back as this profile.
    pub fn to_ron(&self) -> String {
        let mut page = Page::default();
        page.block("(", ")", |page| {
            page.line(format!("summary: {:?},", self.summary));
            page.each("sources", &self.sources, |page, source| page.line(format!("{source:?},")));
            page.each("platforms", &self.platforms, |page, platform| {
                page.block("(", "),", |page| {
                    page.info(&platform.info);
                    page.each("devices", &platform.devices, |page, device| {
                        page.block("(", "),", |page| page.device(device));
                    });
                });
            });
            page.each("faults", &self.faults, |page, rule| page.line(format!("{rule},")));
        });
        page.text
    }
}

impl Fact {
    /// As a file has it.
    pub fn spelling(&self, query: u32) -> String {
        Literal::of_answer(query, &self.value).to_string()
    }
}

/// As a file has it.
impl fmt::Display for Quirk {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Quirk::Accepted => f.write_str("Accepted"),
            Quirk::Status(status) => write!(f, "Status({})", status_name(*status)),
            Quirk::Crash(signal) => write!(f, "Crash({})", signal_name(*signal)),
            Quirk::Hang => f.write_str("Hang"),
        }
    }
}

#[derive(Default)]
struct Page {
    text: String,
    depth: usize,
}

impl Page {
    fn line(&mut self, line: impl AsRef<str>) {
        self.text.extend([&INDENT.repeat(self.depth), line.as_ref(), "\n"]);
    }

    fn fits(&self, line: &str) -> bool {
        INDENT.len() * self.depth + line.len() <= WIDTH
    }

    fn block(&mut self, open: &str, close: &str, inside: impl FnOnce(&mut Page)) {
        self.line(open);
        self.depth += 1;
        inside(self);
        self.depth -= 1;
        self.line(close);
    }

    /// A field that holds a list, unless that is empty.
    fn each<T>(&mut self, field: &str, items: &[T], write: impl Fn(&mut Page, &T)) {
        if !items.is_empty() {
            let all = |page: &mut Page| items.iter().for_each(|item| write(page, item));
            self.block(&format!("{field}: ["), "],", all);
        }
    }

    fn literal(&mut self, before: &str, literal: &Literal, after: &str) {
        let whole = format!("{before}{literal}{after}");
        let (Literal::List(items), false) = (literal, self.fits(&whole)) else {
            return self.line(whole);
        };
        self.block(&format!("{before}["), &format!("]{after}"), |page| {
            let mut line = String::new();
            for item in items {
                if !line.is_empty() && !page.fits(&format!("{line}{item},")) {
                    page.line(std::mem::take(&mut line).trim_end());
                }
                line += &format!("{item}, ");
            }
            page.line(line.trim_end());
        });
    }

    fn info(&mut self, info: &Info) {
        for origin in Origin::ALL {
            let mut facts: Vec<_> = info.iter().filter(|(_, fact)| fact.origin == origin).collect();
            facts.sort_by_cached_key(|(query, _)| {
                let rank = FIRST.iter().position(|first| first == query);
                (rank.unwrap_or(FIRST.len()), queries::name(*query))
            });
            if facts.is_empty() {
                continue;
            }
            self.block(&format!("{}: {{", origin.name()), "},", |page| {
                for (query, fact) in facts {
                    let answer = Literal::of_answer(query, &fact.value);
                    page.literal(&format!("{}: ", queries::name(query)), &answer, ",");
                }
            });
        }
    }

    fn device(&mut self, device: &Device) {
        self.info(&device.info);
        if device.images == crate::images::required(device) {
            if !device.images.lists.is_empty() {
                self.line("// The image formats are assumed to be those that the spec demands.");
            }
        } else {
            self.section("images", device.images.origin, |page| page.images(&device.images));
        }
        if device.timing != Timing::default() {
            let Timing { origin, queued_ns, waiting_ns, items_per_second, bytes_per_second } =
                device.timing;
            self.section("timing", origin, |page| {
                page.line(format!("queued_ns: {queued_ns},"));
                page.line(format!("waiting_ns: {waiting_ns},"));
                page.line(format!("items_per_second: {items_per_second},"));
                page.line(format!("bytes_per_second: {bytes_per_second},"));
            });
        }
        if !device.quirks.checks.is_empty() {
            self.section("quirks", device.quirks_origin, |page| {
                page.block("checks: {", "},", |page| {
                    for (check, quirk) in &device.quirks.checks {
                        page.line(format!("// {}", check.description()));
                        page.line(format!("{}: {quirk},", check.name()));
                    }
                });
            });
        }
        if let Some(tokens) = device.quirks.max_kernel_tokens {
            self.line(format!("max_kernel_tokens: {tokens},"));
        }
    }

    fn section(&mut self, field: &str, origin: Origin, inside: impl FnOnce(&mut Page)) {
        self.block(&format!("{field}: ("), "),", |page| {
            page.line(format!("origin: {},", origin.name()));
            inside(page);
        });
    }

    fn images(&mut self, images: &ImageFormats) {
        self.each("lists", &shared_lists(images), |page, list| {
            page.block("(", "),", |page| {
                page.literal("access: ", &symbols(Group::MemFlags, &list.access), ",");
                page.literal("types: ", &symbols(Group::MemType, &list.types), ",");
                let rows: Vec<_> = list.formats.chunk_by(|one, next| one.0 == next.0).collect();
                page.each("formats", &rows, |page, row| {
                    let order = Literal::of_symbol(Group::ChannelOrder, row[0].0.into());
                    let types: Vec<_> = row.iter().map(|format| format.1.into()).collect();
                    page.literal(
                        &format!("({order}, "),
                        &symbols(Group::ChannelType, &types),
                        "),",
                    );
                });
            });
        });
    }
}

fn symbols(group: Group, values: &[u64]) -> Literal {
    Literal::List(values.iter().map(|&value| Literal::of_symbol(group, value)).collect())
}

/// The formats of each of these kinds of access to each of these types of image.
struct SharedList<'a> {
    access: Vec<u64>,
    types: Vec<u64>,
    formats: &'a [ImageFormat],
}

fn shared_lists(images: &ImageFormats) -> Vec<SharedList<'_>> {
    let mut lists: Vec<SharedList<'_>> = Vec::new();
    for (&(access, _), formats) in &images.lists {
        let alike = images.lists.iter().filter(|(key, other)| key.0 == access && *other == formats);
        let types: Vec<u64> = alike.map(|(key, _)| key.1.into()).collect();
        match lists.iter_mut().find(|list| list.types == types && list.formats == formats) {
            Some(list) if list.access.contains(&access) => {}
            Some(list) => list.access.push(access),
            None => lists.push(SharedList { access: vec![access], types, formats }),
        }
    }
    lists
}
