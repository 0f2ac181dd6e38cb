//! Sorting rows into platforms and devices.

mod finish;

pub(crate) use finish::fewest_rows;

use std::collections::BTreeMap;

use cltape_api::info::{self, Type};
use cltape_api::{Group, Value, cl};
use cltape_profile::queries::{self, Subject};
use cltape_profile::{Info, Origin, Profile, values};

use crate::errors::PrintedError;
use crate::labels::{Format, Meaning};
use crate::rows::{Dump, Row};
use crate::{Error, Remark, answers, numbers};

/// Far more than a profile may have, since those that are only mentioned are dropped in the end.
const MOST_PLATFORMS: usize = 1000;

/// What a dump says of one platform or device.
#[derive(Default)]
struct Section {
    info: Info,
    /// The line that answered each query.
    lines: BTreeMap<u32, usize>,
    /// The queries of its first and latest rows.
    ends: Option<(u32, u32)>,
    /// The queries that failed. `None` stands for `clGetDeviceIDs`.
    errors: Vec<(Option<u32>, PrintedError)>,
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
    /// Whether rows that say so begin each platform and device.
    is_divided: bool,
    /// Whether the flags that follow are of another object, such as a queue.
    is_other_object: bool,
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
        is_divided: dump.rows.iter().any(|row| matches!(row.meaning, Meaning::Begin(_))),
        is_other_object: false,
        remarks: &mut dump.remarks,
    };
    let mut rows = dump.rows.iter().peekable();
    while let Some(row) = rows.next() {
        let names_platform =
            !machine.is_divided && row.meaning == Meaning::One(cl::CL_PLATFORM_NAME);
        match rows.next_if(|next| names_platform && next.meaning == Meaning::Devices) {
            Some(count) => machine.begin_devices(count, Some(row)),
            None => machine.take(row),
        }
        if machine.platforms.len() > MOST_PLATFORMS {
            return Err(Error::TooMany(
                "the text names more than 1,000 platforms; cut it down to one dump".into(),
            ));
        }
    }
    machine.finish(dump.rows.last().map_or(0, |row| row.line))
}

impl Machine<'_> {
    fn take(&mut self, row: &Row) {
        let heading = self.heading.take();
        if !matches!(row.meaning, Meaning::Flag(..)) {
            self.is_other_object = row.meaning == Meaning::Nothing;
        }
        let is_understood = match row.meaning {
            Meaning::Platforms => {
                self.announced = numbers::whole(&row.value).map(|count| (row.line, count));
                true
            }
            Meaning::Begin(Subject::Platform) => {
                self.current = self.platforms.len();
                return self.platforms.push(PlatformSection::default());
            }
            Meaning::Begin(Subject::Device) => {
                return self.platforms[self.current].devices.push(Section::default());
            }
            Meaning::Devices => return self.begin_devices(row, None),
            Meaning::Offline => {
                let text = "the offline devices that follow are left out";
                self.remarks.push(Remark::new(row.line, text));
                return self.is_offline = true;
            }
            _ if self.is_offline => true,
            Meaning::BuildLog => return self.device().build_log = Some(row.value.clone()),
            Meaning::Flag(..) if self.is_other_object => true,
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
        if let Some(error) = PrintedError::parse(&row.value) {
            let query = error.query().or(row.meaning.query())?;
            let section = self.section(query)?;
            error.assume(&mut section.info, query);
            section.lines.insert(query, row.line);
            if section.errors.iter().all(|known| known.0 != Some(query)) {
                section.errors.push((Some(query), error));
            }
            return Some(());
        }
        match row.meaning {
            Meaning::Dimension(at) => return self.set_dimension(row, at),
            Meaning::One(query) | Meaning::Flags(query) => self.heading = Some(query),
            _ => {}
        }
        let answers = answers::of_row(&row.meaning, &row.value, self.format)?;
        let doubt =
            |(query, value): &(u32, Value)| numbers::doubt(*query, value.int(), self.format);
        if let Some(cause) = answers.iter().find_map(doubt) {
            let text = format!("{} {}", row.label, row.value);
            self.remarks.push(Remark::not_understood(row.line, &text).since(cause));
            return Some(());
        }
        answers.into_iter().try_for_each(|(query, value)| self.set(row, query, value))
    }

    fn set(&mut self, row: &Row, query: u32, value: Value) -> Option<()> {
        let adds_flags = matches!(self.format, Format::Named | Format::Labelled)
            && row.label.starts_with("CL_")
            && matches!(info::type_of(query), Type::Flags(_));
        let section = self.section(query)?;
        section.ends = Some((section.ends.map_or(query, |ends| ends.0), query));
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
        // A dump may end before it gives every flag, so start with those that the spec requires.
        let required = match query {
            cl::CL_DEVICE_QUEUE_ON_HOST_PROPERTIES => cl::CL_QUEUE_PROFILING_ENABLE,
            cl::CL_DEVICE_SINGLE_FP_CONFIG => cl::CL_FP_INF_NAN | cl::CL_FP_ROUND_TO_NEAREST,
            _ => 0,
        };
        let device = self.device();
        let flags = device.info.get(query).map_or(required, Value::int);
        device.set(row, query, Value::Int(if is_set { flags | flag } else { flags & !flag }));
        Some(())
    }

    fn set_dimension(&mut self, row: &Row, at: usize) -> Option<()> {
        let (device, query) = (self.device(), cl::CL_DEVICE_MAX_WORK_ITEM_SIZES);
        let before = Some(device.info.ints(query)).filter(|before| before.len() == at)?;
        let sizes =
            values::ints(before.iter().copied().chain([numbers::quantity(query, &row.value)?]));
        device.set(row, query, sizes);
        Some(())
    }

    /// The platform or device that an answer belongs to. The answer may start a new one.
    fn section(&mut self, query: u32) -> Option<&mut Section> {
        let subject = Subject::of(queries::numbered(query)?)?;
        if self.is_divided {
            let is_own = subject == Subject::Platform;
            return Some(if is_own {
                &mut self.platforms[self.current].own
            } else {
                self.device()
            });
        }
        if subject == Subject::Platform {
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
        let Section { lines: known, ends, .. } = self.device();
        let is_next = match (format, query) {
            (Format::Human | Format::Json, cl::CL_DEVICE_NAME)
            | (Format::AmdApp, cl::CL_DEVICE_TYPE) => !known.is_empty(),
            // One answer may take several rows.
            (Format::Named, _) if ends.is_some_and(|ends| ends.1 == query) => {
                query == cl::CL_DEVICE_NAME
            }
            (Format::Named, cl::CL_DEVICE_NAME | cl::CL_DEVICE_TYPE) => known.contains_key(&query),
            (Format::Named, _) => ends.is_some_and(|ends| ends.0 == query),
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
        let is_wanted = |platform: &PlatformSection| {
            let own = platform.own.info.text(query);
            let is_same = |name: &Row| own.split_whitespace().eq(name.value.split_whitespace());
            platform.listed.is_none()
                && platform.devices.is_empty()
                && (own.is_empty() || name.is_none_or(is_same))
        };
        let wanted = if self.is_divided {
            Some(self.current)
        } else {
            self.platforms.iter().position(is_wanted)
        };
        self.current = wanted.unwrap_or_else(|| {
            self.platforms.push(PlatformSection::default());
            self.platforms.len() - 1
        });
        let platform = &mut self.platforms[self.current];
        if let Some(name) = name.filter(|_| !platform.own.lines.contains_key(&query)) {
            platform.own.set(name, query, values::text(&name.value));
        }
        platform.listed = Some((count.line, numbers::whole(&count.value)));
        platform.own.errors.extend(PrintedError::parse(&count.value).map(|error| (None, error)));
        (self.heading, self.is_offline) = (None, false);
    }
}

impl Section {
    fn set(&mut self, row: &Row, query: u32, value: Value) {
        self.lines.entry(query).or_insert(row.line);
        let is_assumed =
            row.is_assumed || (matches!(row.meaning, Meaning::Supports(_)) && value.int() != 0);
        self.info.set(query, value, if is_assumed { Origin::Assumed } else { Origin::Reported });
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
