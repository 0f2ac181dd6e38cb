//! From the sections of a dump to a profile, with remarks on what the dump lacks.

use cltape_api::cl;
use cltape_profile::{Device, Platform, Profile};

use super::{Machine, Section};
use crate::{Error, Remark, errors};

/// A device with fewer rows than this is only mentioned, as under "NULL platform behavior".
const FEWEST_ROWS: usize = 3;

impl Machine<'_> {
    pub(super) fn finish(mut self, last_line: usize) -> Result<Profile, Error> {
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
