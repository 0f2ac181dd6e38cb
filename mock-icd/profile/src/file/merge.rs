//! Laying a file over the profile that it extends.

use cltape_api::{Value, cl};
use cltape_faults::Rule;
use cltape_ron::unknown;

use super::{Answers, DeviceEntry, File, ImagesEntry, Literal, PlatformEntry, TimingEntry};
use crate::minimum::{self, Required};
use crate::model::check_counts;
use crate::queries::{self, OF_FLOAT_EXTENSION, Subject};
use crate::{Device, ImageFormats, Info, Origin, Platform, Profile, Timing, Version, values};

/// In one file, counting each for every kind of access and type of image that it is listed for.
const MOST_FORMATS: usize = 1_000_000;
/// In one `without`. Each is a pass over the extensions.
const MOST_REMOVED: usize = 1000;

/// An answer, and one that follows from it. Changing the first forgets an inherited second.
const DERIVED: [(u32, u32); 7] = [
    (cl::CL_PLATFORM_VERSION, cl::CL_PLATFORM_NUMERIC_VERSION),
    (cl::CL_PLATFORM_EXTENSIONS, cl::CL_PLATFORM_EXTENSIONS_WITH_VERSION),
    (cl::CL_DEVICE_VERSION, cl::CL_DEVICE_NUMERIC_VERSION),
    (cl::CL_DEVICE_EXTENSIONS, cl::CL_DEVICE_EXTENSIONS_WITH_VERSION),
    (cl::CL_DEVICE_BUILT_IN_KERNELS, cl::CL_DEVICE_BUILT_IN_KERNELS_WITH_VERSION),
    (cl::CL_DEVICE_IL_VERSION, cl::CL_DEVICE_ILS_WITH_VERSION),
    (cl::CL_DEVICE_MAX_WORK_GROUP_SIZE, cl::CL_KERNEL_WORK_GROUP_SIZE),
];

impl File {
    /// An error begins with the word at fault, in backticks.
    pub(crate) fn merge_into(self, profile: &mut Profile) -> Result<(), String> {
        self.check_size()?;
        if let Some(summary) = self.summary {
            profile.summary = summary;
        }
        profile.sources.extend(self.sources);
        merge_list(&mut profile.platforms, self.platforms, PlatformEntry::merge_into)?;
        profile.faults.extend(self.faults);
        Rule::check_together(&profile.faults)?;
        profile.check_size()
    }

    /// Refuses what a few bytes of a file would make large, before it is made.
    fn check_size(&self) -> Result<(), String> {
        check_counts(self.platforms.iter().map(|platform| platform.devices.len()))?;
        let devices = self.platforms.iter().flat_map(|platform| &platform.devices);
        let lists = devices.filter_map(|device| device.images.as_ref()).flat_map(|it| &it.lists);
        let sizes = lists.map(|list| {
            let formats = list.formats.iter().map(|(_, types)| types.len()).sum::<usize>();
            formats.saturating_mul(list.access.len()).saturating_mul(list.types.len())
        });
        if sizes.fold(0, usize::saturating_add) > MOST_FORMATS {
            return Err("`images` come to more than a million formats; leave some out".into());
        }
        Ok(())
    }
}

/// Each entry changes the element at its position. `merge` says whether that element stays.
fn merge_list<T: Default, Entry>(
    list: &mut Vec<T>,
    entries: Vec<Entry>,
    merge: fn(Entry, &mut T) -> Result<bool, String>,
) -> Result<(), String> {
    let mut inherited = std::mem::take(list).into_iter();
    for entry in entries {
        let mut element = inherited.next().unwrap_or_default();
        if merge(entry, &mut element)? {
            list.push(element);
        }
    }
    list.extend(inherited);
    Ok(())
}

impl PlatformEntry {
    fn merge_into(self, platform: &mut Platform) -> Result<bool, String> {
        let before = platform.version();
        let own = set(&mut platform.info, [self.recorded, self.reported, self.assumed])?;
        let (required, version) = (minimum::of_platform(platform), platform.version());
        if version < before {
            forget_newer(&mut platform.info, &required, version, &own);
        }
        remove(&mut platform.info, &self.without, Subject::Platform, &required, version)?;
        merge_list(&mut platform.devices, self.devices, DeviceEntry::merge_into)?;
        Ok(!self.removed)
    }
}

impl DeviceEntry {
    fn merge_into(self, device: &mut Device) -> Result<bool, String> {
        let before = device.version();
        let own = set(&mut device.info, [self.recorded, self.reported, self.assumed])?;
        let (required, version) = (minimum::of_device(device), device.version());
        if version < before {
            forget_newer(&mut device.info, &required, version, &own);
            if !own.contains(&cl::CL_DEVICE_OPENCL_C_VERSION) {
                device.info.remove(cl::CL_DEVICE_OPENCL_C_VERSION);
            }
        }
        remove(&mut device.info, &self.without, Subject::Device, &required, version)?;
        let has_no_images = device.info.get(cl::CL_DEVICE_IMAGE_SUPPORT) == Some(&Value::Int(0));
        match self.images {
            Some(images) => device.images = images.into(),
            None if has_no_images
                || (version < before && device.images.origin == Origin::Assumed) =>
            {
                device.images = ImageFormats::default();
            }
            None => {}
        }
        if let Some(timing) = self.timing {
            device.timing = timing.over(device.timing);
        }
        if let Some(quirks) = self.quirks {
            let inherited = (!device.quirks.checks.is_empty()).then_some(device.quirks_origin);
            device.quirks_origin =
                inherited.map_or(quirks.origin, |other| other.max(quirks.origin));
            device.quirks.checks.extend(quirks.checks);
        }
        device.quirks.max_kernel_tokens =
            self.max_kernel_tokens.or(device.quirks.max_kernel_tokens);
        Ok(!self.removed)
    }
}

/// Sets the answers of each origin, and gives their queries.
fn set(info: &mut Info, answers: [Answers; 3]) -> Result<Vec<u32>, String> {
    let mut own = Vec::new();
    for (origin, answers) in Origin::ALL.into_iter().zip(answers) {
        for (query, value) in answers {
            if own.contains(&query) {
                return Err(format!("`{}` has two origins; keep one", queries::name(query)));
            }
            own.push(query);
            info.set(query, value, origin);
        }
    }
    for (source, derived) in DERIVED {
        if own.contains(&source) && !own.contains(&derived) {
            info.remove(derived);
        }
    }
    Ok(own)
}

fn forget_newer(info: &mut Info, required: &[Required], version: Version, own: &[u32]) {
    for (since, query, _) in required {
        if *since > version && !own.contains(query) {
            info.remove(*query);
        }
    }
}

/// Takes away queries and extensions.
fn remove(
    info: &mut Info,
    words: &[Literal],
    subject: Subject,
    required: &[Required],
    version: Version,
) -> Result<(), String> {
    if words.len() > MOST_REMOVED {
        return Err("`without` has more than 1,000 names; list what the device has instead".into());
    }
    for word in words {
        let name = word.word();
        if name.starts_with(char::is_lowercase) {
            remove_extension(info, &name, subject)?;
            continue;
        }
        let query = super::query(word, subject)?;
        if required.iter().any(|(since, needed, _)| *needed == query && *since <= version) {
            return Err(format!(
                "`{name}` comes with the version or an extension; a fault rule can make it fail"
            ));
        }
        info.remove(query);
    }
    Ok(())
}

fn remove_extension(info: &mut Info, name: &str, subject: Subject) -> Result<(), String> {
    let (plain, versioned) = match subject {
        Subject::Platform => (cl::CL_PLATFORM_EXTENSIONS, cl::CL_PLATFORM_EXTENSIONS_WITH_VERSION),
        Subject::Device => (cl::CL_DEVICE_EXTENSIONS, cl::CL_DEVICE_EXTENSIONS_WITH_VERSION),
    };
    let listed = info.text(plain);
    if !info.has_extension(name) {
        let what = format!("an extension of this {}", subject.name());
        return Err(unknown(&what, name, listed.split_whitespace()));
    }
    let others: Vec<_> = listed.split_whitespace().filter(|other| *other != name).collect();
    info.set(plain, values::text(&others.join(" ")), Origin::Assumed);
    let feature = name.replace("cl_khr_", "__opencl_c_");
    for (list, gone) in [(versioned, name), (cl::CL_DEVICE_OPENCL_C_FEATURES, &feature)] {
        let mut entries = info.get(list).and_then(values::names_and_versions).unwrap_or_default();
        if let Some(at) = entries.iter().position(|entry| entry.0 == gone) {
            entries.remove(at);
            info.set(list, values::versioned(entries), Origin::Assumed);
        }
    }
    if let Some((_, queries)) = OF_FLOAT_EXTENSION.iter().find(|float| float.0 == name) {
        queries.iter().for_each(|&query| info.remove(query));
    }
    Ok(())
}

impl From<ImagesEntry> for ImageFormats {
    fn from(entry: ImagesEntry) -> ImageFormats {
        let mut images = ImageFormats { origin: entry.origin, ..ImageFormats::default() };
        for list in entry.lists {
            let rows = list.formats.iter();
            let formats: Vec<_> =
                rows.flat_map(|(order, types)| types.iter().map(|of| (order.0, of.0))).collect();
            for access in list.access.iter().filter(|_| !formats.is_empty()) {
                for kind in &list.types {
                    images.lists.entry((access.0, kind.0)).or_default().extend(&formats);
                }
            }
        }
        images
    }
}

impl TimingEntry {
    fn over(self, inherited: Timing) -> Timing {
        Timing {
            origin: self.origin,
            queued_ns: self.queued_ns.unwrap_or(inherited.queued_ns),
            waiting_ns: self.waiting_ns.unwrap_or(inherited.waiting_ns),
            items_per_second: self.items_per_second.map_or(inherited.items_per_second, u64::from),
            bytes_per_second: self.bytes_per_second.map_or(inherited.bytes_per_second, u64::from),
        }
    }
}
