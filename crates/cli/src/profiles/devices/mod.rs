//! `cltape devices`

mod list;

use std::ffi::OsString;
use std::io::{self, Write};

use anyhow::Result;
use cltape_api::cl;
use cltape_format::text::printable;
use cltape_profile::{Device, Fact, Info, Origin, Profile};

/// List the built-in devices, or show one device profile
#[derive(clap::Args)]
#[command(after_help = "Example: cltape devices --type gpu --without cl_khr_fp64")]
pub(crate) struct Arguments {
    /// A built-in name, a profile or a capture
    #[arg(value_name = "DEVICE")]
    device: Option<OsString>,

    /// Print the whole profile, as a file to edit
    #[arg(long, requires = "device")]
    ron: bool,

    #[command(flatten)]
    filter: list::Filter,
}

const OF_PLATFORM: [(&str, u32); 2] =
    [("name", cl::CL_PLATFORM_NAME), ("version", cl::CL_PLATFORM_VERSION)];

const OF_DEVICE: [(&str, u32); 16] = [
    ("name", cl::CL_DEVICE_NAME),
    ("type", cl::CL_DEVICE_TYPE),
    ("version", cl::CL_DEVICE_VERSION),
    ("profile", cl::CL_DEVICE_PROFILE),
    ("driver", cl::CL_DRIVER_VERSION),
    ("compute units", cl::CL_DEVICE_MAX_COMPUTE_UNITS),
    ("address bits", cl::CL_DEVICE_ADDRESS_BITS),
    ("global memory", cl::CL_DEVICE_GLOBAL_MEM_SIZE),
    ("largest buffer", cl::CL_DEVICE_MAX_MEM_ALLOC_SIZE),
    ("local memory", cl::CL_DEVICE_LOCAL_MEM_SIZE),
    ("constant memory", cl::CL_DEVICE_MAX_CONSTANT_BUFFER_SIZE),
    ("work-group", cl::CL_DEVICE_MAX_WORK_GROUP_SIZE),
    ("kernel work-group", cl::CL_KERNEL_WORK_GROUP_SIZE),
    ("work-items", cl::CL_DEVICE_MAX_WORK_ITEM_SIZES),
    ("images", cl::CL_DEVICE_IMAGE_SUPPORT),
    ("extensions", cl::CL_DEVICE_EXTENSIONS),
];

impl Arguments {
    pub(crate) fn run(self) -> Result<()> {
        let text = match self.device.map(Profile::load).transpose()? {
            None => self.filter.list()?,
            Some(profile) if self.ron => profile.to_ron(),
            Some(profile) => overview(&profile).join("\n") + "\n",
        };
        Ok(io::stdout().write_all(printable(&text).as_bytes())?)
    }
}

fn overview(profile: &Profile) -> Vec<String> {
    let mut lines = vec![format!("{}: {}", profile.name, profile.summary)];
    lines.extend(profile.sources.iter().map(|source| format!("  source: {source}")));
    for (at, platform) in profile.platforms.iter().enumerate() {
        lines.push(format!("\n{} ({})", Profile::platform_id(at), origins(&platform.info)));
        lines.extend(figures(&platform.info, &OF_PLATFORM));
        for (index, device) in platform.devices.iter().enumerate() {
            lines.push(format!("\n{} ({})", Profile::device_id(at, index), origins(&device.info)));
            lines.extend(figures(&device.info, &OF_DEVICE));
            lines.extend(behaviour(device));
        }
    }
    lines.extend((!profile.faults.is_empty()).then(|| "\nfaults".into()));
    for rule in &profile.faults {
        lines.push(format!("  {}", rule.title()));
        lines.extend(rule.note().map(|note| format!("    {note}")));
    }
    lines
}

/// "98 recorded, 4 assumed"
pub(super) fn origins(info: &Info) -> String {
    let count = |origin| info.iter().filter(|(_, fact)| fact.origin == origin).count();
    let present = Origin::ALL.into_iter().filter(|&origin| count(origin) != 0);
    let counts: Vec<_> =
        present.map(|origin| format!("{} {}", count(origin), origin.name())).collect();
    counts.join(", ")
}

/// The main figures of a device that no source gave.
pub(super) fn assumed_figures(info: &Info) -> Vec<String> {
    let figure = |&(label, query): &(&str, u32)| {
        let fact = info.fact(query).filter(|fact| fact.origin == Origin::Assumed)?;
        let is_short = query != cl::CL_DEVICE_EXTENSIONS;
        Some(if is_short { format!("{label} {}", plain(fact, query)) } else { label.into() })
    };
    OF_DEVICE.iter().filter_map(figure).collect()
}

fn plain(fact: &Fact, query: u32) -> String {
    fact.spelling(query).trim_matches(['"', '[', ']', ' ']).into()
}

fn row(label: &str, origin: Origin, value: &str) -> String {
    format!("  {label:19}{:10}{value}", origin.name())
}

fn figures<'a>(info: &'a Info, rows: &'a [(&str, u32)]) -> impl Iterator<Item = String> + 'a {
    rows.iter().filter_map(|&(label, query)| {
        let fact = info.fact(query)?;
        Some(row(label, fact.origin, &plain(fact, query)))
    })
}

fn behaviour(device: &Device) -> Vec<String> {
    let formats = device.images.supported(cl::CL_MEM_READ_ONLY, cl::CL_MEM_OBJECT_IMAGE2D);
    let mut lines = vec![row("2D image formats", device.images.origin, &formats.len().to_string())];
    let tokens = device.quirks.max_kernel_tokens;
    lines.extend(
        tokens.map(|most| row("largest kernel", Origin::Assumed, &format!("{most} tokens"))),
    );
    let checks = device.quirks.checks.iter();
    let quirks = checks.map(|(check, quirk)| format!("{}: {quirk}", check.name()));
    lines.extend(quirks.map(|quirk| row("quirk", device.quirks_origin, &quirk)));
    lines
}
