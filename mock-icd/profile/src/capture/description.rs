//! What the platforms and devices of a capture said about themselves.

use std::collections::{BTreeMap, BTreeSet};

use cltape_api::info::{self, Type};
use cltape_api::{Args, Call, Class, Entry, Id, Kind, Reply, Value, cl};

use super::{Ending, Tally};
use crate::file::Literal;
use crate::queries::{self, OF_KERNELS, Subject, VERSIONED_LISTS};
use crate::rules::{self, Failure};
use crate::{Device, ImageFormat, ImageFormats, Info, Origin, Platform, Profile, values};

/// The handles of a capture, and those of the same platforms and devices in its profile.
pub(super) type Renamed = BTreeMap<Id, Id>;

#[derive(Default)]
pub(super) struct Description {
    /// In the order that the application saw.
    platforms: Vec<Id>,
    devices: BTreeSet<Id>,
    answers: BTreeMap<(Id, u32), Value>,
    /// The queries that were rightly put, and how they fared.
    questions: BTreeMap<(Id, u32), Tally>,
    /// The calls that find platforms and devices and make a context, by what they are about.
    discovery: BTreeMap<(&'static str, Id), Tally>,
    /// The device of the context through which image formats are being asked for.
    asked_for_formats: Id,
    formats: BTreeMap<Id, BTreeMap<(u64, u32), Vec<ImageFormat>>>,
}

impl Description {
    /// `is_ours` is for cltape's own calls. An application's may have failed by its own fault.
    pub(super) fn note(&mut self, call: &Call, ending: Ending<'_>, is_ours: bool) {
        let failure = ending.failure(call);
        let counts = is_ours || matches!(ending, Ending::Crashed(_));
        let is_absent = |failure: &Failure| {
            matches!(
                failure,
                Failure::Status(cl::CL_DEVICE_NOT_FOUND | cl::CL_PLATFORM_NOT_FOUND_KHR)
            )
        };
        match call.entry {
            _ if !counts || failure.as_ref().is_some_and(is_absent) || asks_for_one_type(call) => {}
            Entry::clGetPlatformIDs | Entry::clGetDeviceIDs | Entry::clCreateContext => {
                let key = (call.entry.name(), call.subject());
                self.discovery.entry(key).or_default().add(failure.clone());
            }
            Entry::clGetPlatformInfo | Entry::clGetDeviceInfo => {
                let key = (call.subject(), call.query().unwrap_or_default());
                self.questions.entry(key).or_default().add(failure.clone());
            }
            _ => {}
        }
        if let (Ending::Returned(reply), None) = (ending, failure) {
            self.learn(call, reply, is_ours);
        }
    }

    fn learn(&mut self, call: &Call, reply: &Reply, is_ours: bool) {
        let listed =
            reply.output(call, |kind| matches!(kind, Kind::OutHandles(..) | Kind::OutFormats(_)));
        let listed = listed.unwrap_or(&Value::Null);
        match call.args() {
            Args::clGetPlatformIDs { .. } if listed.ids().len() > self.platforms.len() => {
                self.platforms = listed.ids().to_vec();
            }
            Args::clGetDeviceIDs { .. } => self.devices.extend(listed.ids()),
            Args::clGetPlatformInfo { param_name, .. }
            | Args::clGetDeviceInfo { param_name, .. } => {
                if let Some(answer) = answer(call, reply) {
                    let known =
                        self.answers.entry((call.subject(), param_name as u32)).or_default();
                    if is_ours || known.is_null() {
                        *known = answer;
                    }
                }
            }
            // Kernels differ, and the least demanding shows what the device can do.
            Args::clGetKernelWorkGroupInfo { device, param_name, .. }
                if OF_KERNELS.contains(&(param_name as u32)) =>
            {
                if let Some(Value::Int(size)) = reply.info(call) {
                    let known = self.answers.entry((device, param_name as u32)).or_default();
                    *known = Value::Int(known.int().max(*size));
                }
            }
            Args::clCreateContext { .. } if is_ours => {
                self.asked_for_formats = call.subject();
                self.formats.entry(call.subject()).or_default();
            }
            Args::clGetSupportedImageFormats { flags, image_type, .. }
                if is_ours && !listed.ints().is_empty() =>
            {
                let pairs = listed.ints().as_chunks().0.iter();
                let formats = pairs.map(|&[order, of]| (order as u32, of as u32)).collect();
                let lists = self.formats.entry(self.asked_for_formats).or_default();
                lists.insert((flags, image_type as u32), formats);
            }
            _ => {}
        }
    }

    pub(super) fn fill(mut self, profile: &mut Profile, origin: Origin) -> Result<Renamed, String> {
        let named = self.answers.keys().map(|key| key.0);
        self.devices.extend(named.filter(|id| id.class() == Some(Class::Device)));
        let mut renamed = Renamed::from([(Id::NULL, Id::NULL)]);
        for (at, &id) in self.platforms.iter().enumerate() {
            renamed.insert(id, Profile::platform_id(at));
            let info = self.info(Subject::Platform, id, origin)?;
            let mut platform = Platform { info, devices: Vec::new() };
            for &device in self.devices.iter().filter(|device| device.platform() == id) {
                renamed.insert(device, Profile::device_id(at, platform.devices.len()));
                let lists = self.formats.get(&device).cloned();
                platform.devices.push(Device {
                    info: self.info(Subject::Device, device, origin)?,
                    images: lists.map(|lists| ImageFormats { origin, lists }).unwrap_or_default(),
                    ..Device::default()
                });
            }
            profile.platforms.push(platform);
            profile.check_size()?;
        }
        self.add_rules(profile, &renamed)?;
        Ok(renamed)
    }

    fn info(&self, of: Subject, subject: Id, origin: Origin) -> Result<Info, String> {
        let mut info = Info::default();
        for (&(_, query), value) in self.answers.range((subject, 0)..=(subject, u32::MAX)) {
            if queries::numbered(query).is_none_or(|query| Subject::of(query) == Some(of)) {
                let name = queries::name(query);
                Literal::of_answer(query, value).answer(query, &name).map_err(|cause| {
                    format!("{subject} has an answer that no driver can have given: {cause}")
                })?;
                info.set(query, value.clone(), origin);
            }
        }
        Ok(info)
    }

    fn add_rules(&self, profile: &mut Profile, renamed: &Renamed) -> Result<(), String> {
        for (&(call, subject), tally) in &self.discovery {
            let about = match renamed.get(&subject) {
                None => continue,
                Some(id) if id.is_null() => String::new(),
                Some(id) if id.is(Class::Platform) => format!(", args: {{platform: \"{id}\"}}"),
                Some(id) => format!(", device: \"{id}\""),
            };
            tally.add_rule(profile, &format!("{call} failed"), &format!("call: {call}{about}"))?;
        }
        // A query with no answer is refused anyway, unless the spec's minimum will answer it.
        let mut whole = profile.clone();
        whole.complete();
        for (&(subject, query), tally) in &self.questions {
            let Some(&id) = renamed.get(&subject).filter(|id| !id.is_null()) else { continue };
            // A rule must name a query of the call that it is about.
            if queries::numbered(query)
                .is_some_and(|query| Subject::of(query) != Some(Subject::of_id(id)))
            {
                continue;
            }
            let is_refusal = tally.first == Some(Failure::Status(cl::CL_INVALID_VALUE));
            if !is_refusal || whole.info(id).is_some_and(|info| info.get(query).is_some()) {
                let name = format!("{} failed on {id}", queries::name(query));
                tally.add_rule(profile, &name, &rules::asking(id, query, ""))?;
            }
        }
        Ok(())
    }
}

/// Drivers refuse the types of device that they do not know, which is no failure of theirs.
fn asks_for_one_type(call: &Call) -> bool {
    matches!(call.args(), Args::clGetDeviceIDs { device_type, .. } if device_type != cl::CL_DEVICE_TYPE_ALL)
}

/// The answer to a query, in the one form that a profile has for it.
fn answer(call: &Call, reply: &Reply) -> Option<Value> {
    let query = call.query()?;
    let value = match (reply.info(call), info::type_of(query)) {
        // The application would follow anything else as pointers.
        (Some(value), Type::Strings) => Value::Blobs(value.blobs().to_vec()),
        (Some(value), _) => value.clone(),
        _ if reply.output(call, |kind| kind == Kind::OutInfoSize)?.int() != 0 => return None,
        (None, Type::Uints | Type::Sizes | Type::Properties(_)) => values::ints([]),
        (None, _) => Value::from_bytes(&[]),
    };
    let entries = values::names_and_versions(&value).filter(|_| VERSIONED_LISTS.contains(&query));
    Some(entries.map_or(value, values::versioned))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_platform_and_its_device_keep_only_their_own_queries() {
        let (platform, device) = (Profile::platform_id(0), Profile::device_id(0, 0));
        let list = Call::new(Entry::clGetPlatformIDs, [Value::Int(1), Value::Present]);
        let mut calls =
            vec![(list, Reply::status(0).with(1, Value::Ids([platform].into_iter().collect())))];
        let names = [cl::CL_PLATFORM_NAME, cl::CL_DEVICE_NAME];
        for (entry, id) in [(Entry::clGetPlatformInfo, platform), (Entry::clGetDeviceInfo, device)]
        {
            for name in names {
                let call = Call::ask(entry, id, name, 2);
                let at = call.position(|kind| matches!(kind, Kind::OutInfo(..))).unwrap();
                calls.push((call, Reply::status(0).with(at, Value::from_bytes(b"a\0"))));
            }
        }
        let calls = calls.iter().map(|(call, reply)| (call, Ending::Returned(reply)));
        let profile = Profile::of_description(calls, Origin::Recorded).unwrap();
        let answered = |id| names.map(|name| profile.info(id).unwrap().get(name).is_some());
        assert_eq!([platform, device].map(answered), [[true, false], [false, true]]);
        Profile::parse(&profile.to_ron(), "").unwrap();
    }
}
