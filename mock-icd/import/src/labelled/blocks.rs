//! Deciding which platform or device each answer describes.

use std::collections::BTreeMap;

use cltape_api::cl;
use cltape_profile::queries::{self, Subject};
use rustc_hash::FxHashMap;

use super::{Answer, Entry};
use crate::labels::Meaning;
use crate::rows::Row;

/// The answers of one platform or device.
#[derive(Default)]
struct Block {
    answers: Vec<Answer>,
    /// The position of each query's best answer.
    best: BTreeMap<u32, usize>,
    /// The line and the number of its heading.
    heading: Option<(usize, Option<String>)>,
    /// It says more about an earlier device of the same name.
    is_again: bool,
}

#[derive(Default)]
struct Platform {
    own: Block,
    devices: Vec<Block>,
}

#[derive(Default)]
pub(super) struct Blocks {
    /// The rows that are of the whole machine.
    header: Vec<Row>,
    platforms: Vec<Platform>,
    /// Whose answer a label such as "Name" gives. With none, it is a device's.
    scope: Option<Subject>,
}

impl Block {
    fn get(&self, query: u32) -> Option<&Answer> {
        self.best.get(&query).map(|&at| &self.answers[at])
    }

    fn value(&self, query: u32) -> Option<&str> {
        self.get(query).map(|answer| answer.row.value.as_str())
    }

    fn push(&mut self, answer: Answer) {
        if let Some(query) = answer.row.meaning.query()
            && self.get(query).is_none_or(|known| known.is_hint && !answer.is_hint)
        {
            self.best.insert(query, self.answers.len());
        }
        self.answers.push(answer);
    }

    fn extend(&mut self, other: Block) {
        other.answers.into_iter().for_each(|answer| self.push(answer));
    }

    /// Whether an answer that this block has already is the start of the next block.
    fn is_ended_by(&self, answer: &Answer) -> bool {
        let query = answer.row.meaning.query();
        let Some(known) = query.and_then(|query| self.get(query)) else { return false };
        let is_same = known.row.value == answer.row.value;
        let is_numbered = self.heading.as_ref().is_some_and(|heading| heading.1.is_some());
        let is_name = matches!(query, Some(cl::CL_DEVICE_NAME | cl::CL_PLATFORM_NAME));
        let first = self.answers.first().and_then(|first| first.row.meaning.query());
        match (is_name, known.is_hint, answer.is_hint) {
            (true, true, false) => false,
            (true, ..) if !is_same => true,
            (true, false, true) => false,
            _ => !is_numbered && self.best.len() > 1 && (is_name || query == first),
        }
    }

    /// Starts from a heading, and says whether that worked. It does if the block is empty, or if
    /// the heading repeats its number.
    fn try_head(&mut self, line: usize, number: &Option<String>) -> bool {
        if self.answers.is_empty() {
            self.heading = Some((line, number.clone()));
            return true;
        }
        number.is_some() && self.heading.as_ref().is_some_and(|own| own.1 == *number)
    }

    fn into_rows(self, subject: Subject) -> impl Iterator<Item = Row> {
        let first = self.answers.first().map(|answer| answer.row.line);
        let line = self.heading.map(|heading| heading.0).or(first);
        let begin = first.and(line).map(|line| Row::new(line, "", Meaning::Begin(subject), ""));
        let answers = self.answers.into_iter().enumerate().filter(move |(at, answer)| {
            let best = answer.row.meaning.query().map(|query| self.best[&query]);
            !answer.is_hint || best == Some(*at)
        });
        begin.into_iter().chain(answers.map(|(_, answer)| answer.row))
    }
}

impl Blocks {
    pub(super) fn take(&mut self, entry: Entry, line: usize) {
        match entry {
            Entry::Answer(mut answer) => {
                answer.row.line = line;
                self.answer(answer);
            }
            Entry::Heading(subject, number) => self.head(subject, line, number),
            Entry::Scope(subject) => self.scope = Some(subject),
            Entry::Again => {
                self.head(Subject::Device, line, None);
                self.device().is_again = true;
            }
            _ => {}
        }
    }

    /// Takes a line that has no label, if it is more of the latest value.
    pub(super) fn try_append(&mut self, line: &str, is_next: bool) -> bool {
        let Some(platform) = self.platforms.last_mut() else { return false };
        let device = platform.devices.last_mut().filter(|_| self.scope == Some(Subject::Device));
        let latest = device.unwrap_or(&mut platform.own).answers.last_mut();
        latest.is_some_and(|answer| answer.row.try_append(line, is_next))
    }

    fn platform(&mut self) -> &mut Platform {
        if self.platforms.is_empty() {
            self.platforms.push(Platform::default());
        }
        self.platforms.last_mut().expect("there is one now")
    }

    fn device(&mut self) -> &mut Block {
        let devices = &mut self.platform().devices;
        if devices.is_empty() {
            devices.push(Block::default());
        }
        devices.last_mut().expect("there is one now")
    }

    fn head(&mut self, subject: Subject, line: usize, number: Option<String>) {
        self.scope = Some(subject);
        let heading = Some((line, number.clone()));
        let platform = self.platform();
        if subject == Subject::Device {
            if !platform.devices.last_mut().is_some_and(|last| last.try_head(line, &number)) {
                platform.devices.push(Block { heading, ..Block::default() });
            }
        } else if (platform.own.answers.is_empty() && !platform.devices.is_empty())
            || !platform.own.try_head(line, &number)
        {
            let own = Block { heading, ..Block::default() };
            self.platforms.push(Platform { own, devices: Vec::new() });
        }
    }

    fn answer(&mut self, mut answer: Answer) {
        if let Some(query) = answer.of_platform.filter(|_| self.scope == Some(Subject::Platform)) {
            // A second "Name" under a platform is that of its device.
            let known = self.platform().own.get(query);
            let is_new = |known: &Answer| {
                known.is_hint && (!answer.is_name() || known.row.value == answer.row.value)
            };
            if known.is_none_or(is_new) {
                answer.row.meaning = Meaning::One(query);
            }
        }
        let query = answer.row.meaning.query().and_then(queries::numbered);
        match answer.row.meaning {
            Meaning::Platforms => self.header.push(answer.row),
            Meaning::Devices => {
                self.scope = Some(Subject::Device);
                self.platform().own.push(answer);
            }
            _ if query.and_then(Subject::of) == Some(Subject::Platform) => self.of_platform(answer),
            Meaning::Nothing if self.scope != Some(Subject::Device) => {}
            _ => self.of_device(answer),
        }
    }

    fn of_platform(&mut self, answer: Answer) {
        let is_in_scope = self.scope.replace(Subject::Platform) == Some(Subject::Platform);
        let platform = self.platform();
        let is_next = !is_in_scope && !platform.devices.is_empty();
        if is_next || platform.own.is_ended_by(&answer) {
            self.platforms.push(Platform::default());
        }
        self.platform().own.push(answer);
    }

    fn of_device(&mut self, answer: Answer) {
        self.scope = Some(Subject::Device);
        let query = answer.row.meaning.query();
        self.adopt(|device| !answer.is_name() && query.is_none_or(|it| device.get(it).is_none()));
        if self.device().is_ended_by(&answer) {
            self.platform().devices.push(Block::default());
        }
        self.device().push(answer);
    }

    /// Some programs name the platform inside the block of its device. If `goes_on` says so of the
    /// device before the latest platform, that device moves to it.
    fn adopt(&mut self, goes_on: impl FnOnce(&Block) -> bool) {
        if let [.., before, latest] = &mut self.platforms[..]
            && latest.devices.is_empty()
            && latest.own.heading.is_none()
            && latest.own.answers.iter().all(|answer| answer.row.meaning != Meaning::Devices)
        {
            latest.devices.extend(before.devices.pop_if(|device| goes_on(device)));
        }
    }

    /// With no headings, a first "device" that has only a name, a vendor and the like is the platform.
    fn find_platform(&mut self) {
        let is_vague = |block: &Block| block.answers.iter().all(|it| it.of_platform.is_some());
        let Platform { own, devices } = self.platform();
        if let [first, second, ..] = &devices[..]
            && own.answers.is_empty()
            && first.heading.is_none()
            && is_vague(first)
            && !is_vague(second)
        {
            for mut answer in devices.remove(0).answers {
                answer.row.meaning = answer.of_platform.map_or(Meaning::Nothing, Meaning::One);
                own.push(answer);
            }
        }
    }

    pub(super) fn into_rows(mut self) -> Vec<Row> {
        if matches!(&self.platforms[..], [.., before, _] if before.own.answers.is_empty()) {
            self.adopt(|_| true);
        }
        self.find_platform();
        let mut rows = self.header;
        for Platform { own, devices } in without_repeated_devices(merged(self.platforms)) {
            let devices: Vec<_> =
                devices.into_iter().flat_map(|device| device.into_rows(Subject::Device)).collect();
            if let Some(first) = devices.first().filter(|_| own.answers.is_empty()) {
                rows.push(Row::new(first.line, "", Meaning::Begin(Subject::Platform), ""));
            }
            rows.extend(own.into_rows(Subject::Platform).chain(devices));
        }
        rows
    }
}

/// Programs name a platform again, before its devices or inside each of them.
fn merged(platforms: Vec<Platform>) -> Vec<Platform> {
    let (mut merged, mut positions) =
        (Vec::<Platform>::new(), FxHashMap::<String, usize>::default());
    for platform in platforms {
        let name = platform.own.value(cl::CL_PLATFORM_NAME).map(str::to_owned);
        let is_same = |known: &Platform| {
            let [one, other] = [known, &platform].map(|it| it.own.value(cl::CL_PLATFORM_VERSION));
            let number = |it: &Platform| it.own.heading.clone().and_then(|heading| heading.1);
            one.zip(other).is_none_or(|(one, other)| one == other)
                && number(&platform).is_none_or(|own| number(known).is_none_or(|it| it == own))
        };
        match name.as_ref().and_then(|name| positions.get(name)).filter(|&&at| is_same(&merged[at]))
        {
            Some(&at) => {
                merged[at].own.extend(platform.own);
                merged[at].devices.extend(platform.devices);
            }
            None => {
                positions.extend(name.map(|name| (name, merged.len())));
                merged.push(platform);
            }
        }
    }
    merged
}

/// OpenCV and others list all devices, and then describe the one that they use.
fn without_repeated_devices(mut platforms: Vec<Platform>) -> Vec<Platform> {
    let mut positions = FxHashMap::<_, (usize, usize)>::default();
    for at in 0..platforms.len() {
        for device in std::mem::take(&mut platforms[at].devices) {
            let [name, version] = [cl::CL_DEVICE_NAME, cl::CL_DEVICE_VERSION]
                .map(|query| device.value(query).map(str::to_owned));
            let keys = [(name.clone(), version), (name, None)];
            match positions.get(&keys[0]).filter(|_| device.is_again) {
                Some(&(platform, index)) => platforms[platform].devices[index].extend(device),
                None => {
                    for key in keys {
                        positions.entry(key).or_insert((at, platforms[at].devices.len()));
                    }
                    platforms[at].devices.push(device);
                }
            }
        }
    }
    platforms
}
