//! Sorting rows into platforms and devices.

use std::collections::BTreeMap;

use cltape_api::info::{self, Type};
use cltape_api::{Group, Value, cl};
use cltape_profile::queries::{self, Subject};
use cltape_profile::{Device, Info, Origin, Platform, Profile, values};

use crate::errors::{self, Printed};
use crate::labels::{Format, Meaning};
use crate::rows::{Dump, Row};
use crate::{Error, Remark, answers};

/// A device with fewer rows than this is only mentioned, as under "NULL platform behavior".
const FEWEST_ROWS: usize = 3;

/// What a dump says of one platform or device.
#[derive(Default)]
struct Section {
    info: Info,
    /// The line that answered each query.
    lines: BTreeMap<u32, usize>,
    /// With no query, the listing of devices failed.
    errors: Vec<(Option<u32>, Printed)>,
    build_log: Option<String>,
}

#[derive(Default)]
struct PlatformSection {
    own: Section,
    /// The line that begins its devices, and how many it announces.
    listed: Option<(usize, Option<u64>)>,
    devices: Vec<Section>,
}

struct Machine<'a> {
    format: Format,
    announced: Option<(usize, u64)>,
    platforms: Vec<PlatformSection>,
    /// The platform whose devices are being described.
    current: usize,
    /// The bit field whose flags are being given.
    heading: Option<u32>,
    is_offline: bool,
    remarks: &'a mut Vec<Remark>,
}

pub(crate) fn assemble(dump: &mut Dump) -> Result<Profile, Error> {
    let mut machine = Machine {
        format: dump.format,
        announced: None,
        platforms: Vec::new(),
        current: 0,
        heading: None,
        is_offline: false,
        remarks: &mut dump.remarks,
    };
    let mut rows = dump.rows.iter().peekable();
    while let Some(row) = rows.next() {
        let names_platform = *row.meaning == Meaning::One(cl::CL_PLATFORM_NAME);
        match rows.next_if(|next| names_platform && *next.meaning == Meaning::Devices) {
            Some(count) => machine.begin_devices(count, Some(row)),
            None => machine.take(row),
        }
    }
    machine.finish(dump.rows.last().map_or(0, |row| row.line))
}

impl Machine<'_> {
    fn take(&mut self, row: &Row) {
        let heading = self.heading.take();
        let is_understood = match *row.meaning {
            Meaning::Platforms => {
                self.announced = answers::number(&row.value).map(|count| (row.line, count));
                true
            }
            Meaning::Devices => return self.begin_devices(row, None),
            Meaning::Offline => return self.is_offline = true,
            _ if self.is_offline => true,
            Meaning::BuildLog => return self.device().build_log = Some(row.value.clone()),
            Meaning::Flag(group, flag) => {
                self.heading = heading.filter(|&query| group_of(query) == Some(group));
                self.set_flag(row, flag).is_some()
            }
            Meaning::End | Meaning::Nothing => true,
            _ => self.take_answers(row).is_some(),
        };
        if !is_understood {
            let text = format!("{} {}", row.label, row.value);
            self.remarks.push(Remark::not_understood(row.line, &text));
        }
    }

    fn take_answers(&mut self, row: &Row) -> Option<()> {
        if let Some(error) = Printed::parse(&row.value) {
            let query = error.query().or(first_query(row.meaning))?;
            let section = self.section(query)?;
            error.assume(&mut section.info, query);
            section.lines.insert(query, row.line);
            section.errors.push((Some(query), error));
            return Some(());
        }
        let int = |(query, int): (u32, u64)| {
            Some((query, answers::answer(query, &int.to_string(), Format::Named)?))
        };
        let answers: Vec<_> = match *row.meaning {
            Meaning::One(query) => {
                self.heading = group_of(query).map(|_| query);
                vec![(query, answers::answer(query, &row.value, self.format)?)]
            }
            Meaning::Flags(query) => {
                self.heading = Some(query);
                Vec::new()
            }
            Meaning::Several(ref queries) => {
                let numbers = answers::numbers(&row.value)
                    .filter(|all| (1..=queries.len()).contains(&all.len()))?;
                queries.iter().copied().zip(numbers).map(int).collect::<Option<_>>()?
            }
            Meaning::Dimension(at) => return self.set_dimension(row, at),
            Meaning::Architecture => {
                let queries = [cl::CL_DEVICE_ADDRESS_BITS, cl::CL_DEVICE_ENDIAN_LITTLE];
                let answer = |(query, part): (u32, &str)| {
                    Some((query, answers::answer(query, part.trim(), self.format)?))
                };
                queries.into_iter().zip(row.value.split(',')).map(answer).collect::<Option<_>>()?
            }
            _ => {
                let (domain, [bus, device, function]) = answers::pci(&row.value)?;
                let queries = [
                    cl::CL_DEVICE_PCI_BUS_ID_NV,
                    cl::CL_DEVICE_PCI_SLOT_ID_NV,
                    queries::named("CL_DEVICE_PCI_DOMAIN_ID_NV")?.value,
                ];
                let parts = [bus, device << 3 | function].into_iter().chain(domain);
                queries.into_iter().zip(parts).map(int).collect::<Option<_>>()?
            }
        };
        answers.into_iter().try_for_each(|(query, value)| self.set(row, query, value))
    }

    fn set(&mut self, row: &Row, query: u32, value: Value) -> Option<()> {
        let adds_flags =
            self.format == Format::Named && matches!(info::type_of(query), Type::Flags(_));
        let section = self.section(query)?;
        match (section.lines.get(&query), section.info.get(query)) {
            // NVIDIA's SDK gives each flag a row.
            (Some(_), Some(known)) if adds_flags => {
                section.info.set(query, Value::Int(known.int() | value.int()), Origin::Reported);
            }
            (Some(_), Some(known)) if *known == value => {}
            (Some(line), _) => {
                let text =
                    format!("{} differs from line {line}, which was kept", queries::name(query));
                self.remarks.push(Remark::new(row.line, text));
            }
            (None, _) => section.set(row, query, value),
        }
        Some(())
    }

    fn set_flag(&mut self, row: &Row, flag: u64) -> Option<()> {
        let (query, is_set) = (self.heading?, answers::yes_or_no(&row.value)?);
        // The flags that a dump never came to are those that every device has.
        let demanded = match query {
            cl::CL_DEVICE_QUEUE_ON_HOST_PROPERTIES => cl::CL_QUEUE_PROFILING_ENABLE,
            cl::CL_DEVICE_SINGLE_FP_CONFIG => cl::CL_FP_INF_NAN | cl::CL_FP_ROUND_TO_NEAREST,
            _ => 0,
        };
        let device = self.device();
        let flags = device.info.get(query).map_or(demanded, Value::int);
        device.set(row, query, Value::Int(if is_set { flags | flag } else { flags & !flag }));
        Some(())
    }

    fn set_dimension(&mut self, row: &Row, at: usize) -> Option<()> {
        let (device, query) = (self.device(), cl::CL_DEVICE_MAX_WORK_ITEM_SIZES);
        let before = Some(device.info.ints(query)).filter(|before| before.len() == at)?;
        let sizes = values::ints(before.iter().copied().chain([answers::number(&row.value)?]));
        device.set(row, query, sizes);
        Some(())
    }

    /// The platform or device that an answer belongs to, which it may be the first row of.
    fn section(&mut self, query: u32) -> Option<&mut Section> {
        if Subject::of(queries::numbered(query)?)? == Subject::Platform {
            let is_next = |last: &PlatformSection| {
                last.own.lines.contains_key(&query)
                    || last.listed.is_some()
                    || !last.devices.is_empty()
            };
            if self.platforms.last().is_none_or(is_next) {
                self.platforms.push(PlatformSection::default());
            }
            return self.platforms.last_mut().map(|platform| &mut platform.own);
        }
        let format = self.format;
        let known = &self.device().lines;
        let is_next = match (format, query) {
            (Format::Human | Format::Json, cl::CL_DEVICE_NAME)
            | (Format::AmdApp, cl::CL_DEVICE_TYPE) => !known.is_empty(),
            (Format::Named, cl::CL_DEVICE_NAME | cl::CL_DEVICE_TYPE) => known.contains_key(&query),
            _ => false,
        };
        if is_next {
            self.platforms[self.current].devices.push(Section::default());
        }
        Some(self.device())
    }

    fn device(&mut self) -> &mut Section {
        if self.platforms.is_empty() {
            self.platforms.push(PlatformSection::default());
        }
        let devices = &mut self.platforms[self.current].devices;
        if devices.is_empty() {
            devices.push(Section::default());
        }
        devices.last_mut().expect("there is one now")
    }

    /// clinfo describes all platforms first, and then names each again before its devices.
    fn begin_devices(&mut self, count: &Row, name: Option<&Row>) {
        let query = cl::CL_PLATFORM_NAME;
        let is_it = |platform: &PlatformSection| {
            let own = platform.own.info.text(query);
            let is_same = |name: &Row| own.split_whitespace().eq(name.value.split_whitespace());
            platform.listed.is_none()
                && platform.devices.is_empty()
                && (own.is_empty() || name.is_none_or(is_same))
        };
        self.current = self.platforms.iter().position(is_it).unwrap_or_else(|| {
            self.platforms.push(PlatformSection::default());
            self.platforms.len() - 1
        });
        let platform = &mut self.platforms[self.current];
        if let Some(name) = name.filter(|_| !platform.own.lines.contains_key(&query)) {
            platform.own.set(name, query, values::text(&name.value));
        }
        platform.listed = Some((count.line, answers::number(&count.value)));
        platform.own.errors.extend(Printed::parse(&count.value).map(|error| (None, error)));
        (self.heading, self.is_offline) = (None, false);
    }

    fn finish(mut self, last_line: usize) -> Result<Profile, Error> {
        self.drop_mentions();
        if self.platforms.is_empty() && self.announced.is_none() {
            return Err(Error::NoDump);
        }
        self.remark_on_gaps(last_line);
        let mut profile = Profile::default();
        for platform in &self.platforms {
            let device =
                |section: &Section| Device { info: section.info.clone(), ..Device::default() };
            let devices = platform.devices.iter().map(device).collect();
            profile.platforms.push(Platform { info: platform.own.info.clone(), devices });
        }
        profile.check_size().map_err(Error::TooMany)?;
        for (at, platform) in self.platforms.into_iter().enumerate() {
            let devices = platform.devices.into_iter().enumerate();
            let devices = devices.map(|(index, device)| (Profile::device_id(at, index), device));
            for (id, section) in
                [(Profile::platform_id(at), platform.own)].into_iter().chain(devices)
            {
                if let Some(log) = section.build_log {
                    errors::add_failed_build(&mut profile, id, log);
                }
                section
                    .errors
                    .iter()
                    .for_each(|(query, error)| error.add_rule(&mut profile, id, *query));
            }
        }
        Ok(profile)
    }

    /// Forgets the platforms and devices that the text does no more than name.
    fn drop_mentions(&mut self) {
        let mut keep = |section: &Section, what: &str| {
            let is_described = section.lines.len() >= FEWEST_ROWS;
            if let Some(&line) = section.lines.values().min().filter(|_| !is_described) {
                self.remarks.push(Remark::new(
                    line,
                    format!("too little of this {what} is given, so it is left out"),
                ));
            }
            is_described
        };
        self.platforms.retain_mut(|platform| {
            platform.devices.retain(|device| keep(device, "device"));
            platform.listed.is_some()
                || !platform.devices.is_empty()
                || keep(&platform.own, "platform")
        });
    }

    fn remark_on_gaps(&mut self, last_line: usize) {
        let mut compare = |line, announced: u64, found: usize, what: &str| {
            if announced != found as u64 {
                let text =
                    format!("the number of {what} is {announced}, and the dump describes {found}");
                self.remarks.push(Remark::new(line, text));
            }
        };
        if let Some((line, count)) = self.announced {
            compare(line, count, self.platforms.len(), "platforms");
        }
        for platform in &self.platforms {
            if let Some((line, Some(count))) = platform.listed {
                compare(line, count, platform.devices.len(), "devices");
            }
        }
        let lacks = |device: &Section, query| !device.lines.contains_key(&query);
        for platform in &self.platforms {
            if platform.listed.is_none() && platform.devices.is_empty() {
                let name = platform.own.info.text(cl::CL_PLATFORM_NAME);
                self.remarks.push(Remark::new(
                    last_line,
                    format!("the dump ends before the devices of {name:?}, so it has none"),
                ));
            }
            for device in &platform.devices {
                let lines = || device.lines.values().copied();
                if lacks(device, cl::CL_DEVICE_EXTENSIONS) {
                    let text = "the device's description ends early; the rest is assumed";
                    self.remarks.extend(lines().max().map(|line| Remark::new(line, text)));
                } else if lacks(device, cl::CL_DEVICE_NAME) {
                    let text = "the device's description lacks its beginning; that is assumed";
                    self.remarks.extend(lines().min().map(|line| Remark::new(line, text)));
                }
            }
        }
    }
}

impl Section {
    fn set(&mut self, row: &Row, query: u32, value: Value) {
        self.lines.entry(query).or_insert(row.line);
        self.info.set(query, value, Origin::Reported);
    }
}

fn first_query(meaning: &Meaning) -> Option<u32> {
    match meaning {
        Meaning::One(query) | Meaning::Flags(query) => Some(*query),
        Meaning::Several(queries) => queries.first().copied(),
        _ => None,
    }
}

/// The flags that a bit field has.
fn group_of(query: u32) -> Option<Group> {
    match (info::type_of(query), query) {
        (Type::Flags(group), _) => Some(group),
        (_, cl::CL_DEVICE_COMMAND_BUFFER_REQUIRED_QUEUE_PROPERTIES_KHR) => Some(Group::QueueFlags),
        _ => None,
    }
}
