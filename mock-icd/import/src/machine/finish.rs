//! From the sections of a dump to a profile, with remarks on what the dump lacks.

use cltape_api::cl;
use cltape_profile::{Device, Origin, Platform, Profile, built_in, values};

use super::{Machine, Section};
use crate::labels::Format;
use crate::{Error, Remark, errors};

/// A device with fewer rows than this is only mentioned, as under "NULL platform behavior".
pub(crate) fn fewest_rows(format: Format) -> usize {
    match format {
        Format::Name => 1,
        _ if format.is_fixed() || format == Format::Labelled => 3,
        _ => 2,
    }
}

impl Section {
    fn device(&self) -> Device {
        let (mut info, query) = (self.info.clone(), cl::CL_DEVICE_MAX_WORK_ITEM_SIZES);
        // The dump ended between the rows of the dimensions.
        if let sizes @ [.., last] = self.info.ints(query)
            && sizes.len() < 3
        {
            let sizes = sizes.iter().chain([last; 2]).take(3).copied();
            info.set(query, values::ints(sizes), Origin::Assumed);
        }
        Device { info, ..Device::default() }
    }
}

impl Machine<'_> {
    pub(super) fn finish(mut self, last_line: usize) -> Result<Profile, Error> {
        self.drop_mentions();
        if self.platforms.is_empty() && self.announced.is_none() {
            return Err(Error::NoDump);
        }
        self.remark_on_gaps(last_line);
        let mut profile = Profile::default();
        for platform in &self.platforms {
            let devices = platform.devices.iter().map(Section::device).collect();
            profile.platforms.push(Platform { info: platform.own.info.clone(), devices });
        }
        profile.check_size().map_err(Error::TooMany)?;
        for (at, platform) in self.platforms.into_iter().enumerate() {
            let devices = platform.devices.into_iter().enumerate();
            let devices = devices.map(|(index, device)| (Profile::device_id(at, index), device));
            for (id, section) in
                [(Profile::platform_id(at), platform.own)].into_iter().chain(devices)
            {
                let build =
                    section.build_log.map(|log| errors::add_failed_build(&mut profile, id, log));
                let queries = section
                    .errors
                    .iter()
                    .map(|(query, error)| error.add_rule(&mut profile, id, *query));
                let line = section.lines.values().copied().min().unwrap_or(1);
                for cause in build.into_iter().chain(queries).filter_map(Result::err) {
                    self.remarks.push(Remark::new(
                        line,
                        format!("an error below is left out, since {cause}"),
                    ));
                }
            }
        }
        Ok(profile)
    }

    /// Forgets the platforms and devices that the text does no more than name.
    fn drop_mentions(&mut self) {
        let fewest = fewest_rows(self.format);
        let mut keep = |section: &Section, what: &str| {
            // `clinfo -l` gives only names, and a built-in device can give the rest.
            let is_known = || {
                self.format == Format::Labelled
                    && built_in::nearest(&section.info.text(cl::CL_DEVICE_NAME)).is_some()
            };
            let is_described = section.lines.len() >= fewest || is_known();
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
                self.remarks.push(if self.is_divided {
                    let line = platform.own.lines.values().copied().min().unwrap_or(last_line);
                    Remark::new(line, "the dump gives no device of this platform")
                } else {
                    let text =
                        format!("the dump ends before the devices of {name:?}, so it has none");
                    Remark::new(last_line, text)
                });
            }
            for device in platform.devices.iter().filter(|_| !self.is_divided) {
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
