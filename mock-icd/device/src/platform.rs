//! Platforms, devices and sub-devices.

use cltape_api::{Class, Entry, Group, Id, Ints, Kind, Value, cl};

use crate::machine::Platform;
use crate::request::{Rejection, Request, Result, check, handle, int, ints, reject, require};

pub(crate) struct SubDevice {
    parent: Id,
    units: u64,
    scheme: Ints,
}

const TYPES: u64 = cl::CL_DEVICE_TYPE_DEFAULT
    | cl::CL_DEVICE_TYPE_CPU
    | cl::CL_DEVICE_TYPE_GPU
    | cl::CL_DEVICE_TYPE_ACCELERATOR
    | cl::CL_DEVICE_TYPE_CUSTOM;

const EQUALLY: u64 = cl::CL_DEVICE_PARTITION_EQUALLY as u64;
const BY_COUNTS: u64 = cl::CL_DEVICE_PARTITION_BY_COUNTS as u64;
/// A profile can claim any number of compute units.
const MOST_SUB_DEVICES: u64 = 1 << 16;

impl<'a> Request<'a> {
    pub(crate) fn platform(&self, id: Id) -> Result<&'a Platform> {
        self.mock.machine.platform(id).ok_or_else(|| self.invalid(id, Class::Platform))
    }

    fn list_ids(&mut self, ids: &[Id]) -> Result {
        let asks = |kind| matches!(kind, Kind::OutHandles(..) | Kind::OutCount);
        let is_asked =
            self.call.params().any(|(param, value)| asks(param.kind) && !value.is_null());
        check!(self, is_asked, PointerNull, "both the list and the count are NULL");
        self.list(ids.len(), |count| Value::Ids(ids[..count].into()))
    }

    pub(crate) fn list_platforms(&mut self) -> Result {
        let ids: Vec<_> = self.mock.machine.platforms.iter().map(|platform| platform.id).collect();
        self.list_ids(&ids)?;
        if ids.is_empty() {
            self.reply.status = cl::CL_PLATFORM_NOT_FOUND_KHR;
        }
        Ok(())
    }

    pub(crate) fn list_devices(&mut self, platform: Id, wanted: u64) -> Result {
        let ids = self.devices_of_type(platform, wanted)?;
        self.list_ids(&ids)?;
        self.require_some(&ids, wanted)
    }

    pub(crate) fn require_some(&self, devices: &[Id], wanted: u64) -> Result {
        let name = Group::DeviceType.name(wanted).unwrap_or("those types");
        require!(
            !devices.is_empty(),
            DeviceNotFound,
            "{}'s platform has no device of {name}",
            self.device
        );
        Ok(())
    }

    pub(crate) fn devices_of_type(&self, platform: Id, wanted: u64) -> Result<Vec<Id>> {
        let is_valid = wanted == cl::CL_DEVICE_TYPE_ALL || (wanted != 0 && wanted & !TYPES == 0);
        check!(self, is_valid, DeviceType, "{wanted:#x} is not a type of device");
        let devices = &self.platform(platform)?.devices;
        let says_default =
            |at: &usize| devices[*at].int(cl::CL_DEVICE_TYPE) & cl::CL_DEVICE_TYPE_DEFAULT != 0;
        let default = (0..devices.len()).find(says_default).unwrap_or(0);
        let matching = devices.iter().enumerate().filter(|&(at, device)| {
            let is_default = if at == default { cl::CL_DEVICE_TYPE_DEFAULT } else { 0 };
            (device.int(cl::CL_DEVICE_TYPE) & !cl::CL_DEVICE_TYPE_DEFAULT | is_default) & wanted
                != 0
        });
        Ok(matching.map(|(_, device)| device.id).collect())
    }

    pub(crate) fn device_info(&self, id: Id, name: u32) -> Option<Value> {
        let part = self.state.find::<SubDevice>(id);
        let can_be_part = self.device.version() >= (1, 2);
        match (name, part) {
            (cl::CL_DEVICE_PLATFORM, _) => handle(self.device.id.platform()),
            (cl::CL_DEVICE_PARENT_DEVICE, _) if can_be_part => {
                handle(part.map_or(Id::NULL, |part| part.parent))
            }
            (cl::CL_DEVICE_REFERENCE_COUNT, _) if can_be_part => {
                int(self.state.reference_count(id))
            }
            (cl::CL_DEVICE_PARTITION_TYPE, _) if can_be_part => {
                ints(part.map_or(&[], |part| &part.scheme))
            }
            (
                cl::CL_DEVICE_MAX_COMPUTE_UNITS | cl::CL_DEVICE_PARTITION_MAX_SUB_DEVICES,
                Some(part),
            ) => int(part.units),
            // A profile keeps these two among the device's answers.
            (
                cl::CL_KERNEL_WORK_GROUP_SIZE | cl::CL_KERNEL_PREFERRED_WORK_GROUP_SIZE_MULTIPLE,
                _,
            ) => None,
            _ => self.device.info.get(name).cloned(),
        }
    }

    pub(crate) fn partition(&mut self, parent: Id, scheme: &[u64]) -> Result {
        let sizes = self.part_sizes(parent, scheme)?;
        let room = self.call.find(|kind| kind == Kind::Entries).int();
        let mut parts = Vec::new();
        if !self.call.find(|kind| matches!(kind, Kind::OutHandles(..))).is_null() {
            let count = sizes.len() as u64;
            require!(
                count <= room,
                ListMalformed,
                "there is room for {room} of {count} sub-devices"
            );
            // The list of counts is read without the terminator that follows its own.
            let end = (scheme[0] == BY_COUNTS).then_some(0);
            for &units in &sizes {
                let part = SubDevice {
                    parent,
                    units,
                    scheme: scheme.iter().copied().chain(end).collect(),
                };
                parts.push(self.state.create(self.device.id, &[parent], part));
            }
        }
        self.list(sizes.len(), |_| Value::Ids(parts.into()))
    }

    /// The compute units of each sub-device.
    fn part_sizes(&self, parent: Id, scheme: &[u64]) -> Result<Vec<u64>> {
        let ask = |name| self.device_info(parent, name).map_or(0, |answer| answer.int());
        let (units, most) =
            (ask(cl::CL_DEVICE_MAX_COMPUTE_UNITS), ask(cl::CL_DEVICE_PARTITION_MAX_SUB_DEVICES));
        if self.call.entry == Entry::clCreateSubDevicesEXT {
            return Err(Rejection::NotEmulated("cl_ext_device_fission"));
        }
        let supported = self.device.info.ints(cl::CL_DEVICE_PARTITION_PROPERTIES);
        let is_supported =
            scheme.first().is_some_and(|name| *name != 0 && supported.contains(name));
        require!(
            is_supported,
            PartitionScheme,
            "{} cannot be partitioned in that way",
            self.device
        );
        let sizes = match *scheme {
            [EQUALLY, each, 0] if each > 0 => {
                vec![each; (units / each).min(MOST_SUB_DEVICES) as usize]
            }
            [BY_COUNTS, ref counts @ .., 0] => counts.to_vec(),
            [EQUALLY | BY_COUNTS, ..] => {
                reject!(PartitionScheme, "the scheme's operands are not valid")
            }
            _ => return Err(Rejection::NotEmulated("partitions by affinity")),
        };
        let total = sizes.iter().copied().fold(0, u64::saturating_add);
        require!(
            total <= units && (1..=most).contains(&(sizes.len() as u64)),
            PartitionCount,
            "{parent} has {units} compute units, for at most {most} sub-devices"
        );
        Ok(sizes)
    }

    pub(crate) fn read_timers(&mut self) -> Result {
        let platform = self.platform(self.device.id.platform())?;
        let has_timer = platform.info.int(cl::CL_PLATFORM_HOST_TIMER_RESOLUTION) != 0;
        check!(self, has_timer, FeatureMissing, "{} has no host timer", self.device);
        let has_places = self.call.values.iter().all(|value| !value.is_null());
        require!(has_places, PointerNull, "the place for a time is NULL");
        let now = self.state.clock.tick();
        self.put("device_timestamp", Value::Int(now));
        self.put("host_timestamp", Value::Int(now));
        Ok(())
    }
}
