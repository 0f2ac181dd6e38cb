//! Choosing a device that is present for each one that was recorded.

use anyhow::{Result, bail};
use cltape_api::{Driver, Entry, Id, Value, cl};

use super::{Event, Issuer};
use crate::devices::IDENTITY;
use crate::script::Wanted;

struct Present {
    id: Id,
    identity: [String; 2],
    device_type: u64,
}

fn present(driver: &dyn Driver) -> Vec<Present> {
    let all = Value::Int(cl::CL_DEVICE_TYPE_ALL);
    let devices_of = |it| driver.list(Entry::clGetDeviceIDs, &[Value::Id(it), all.clone()]);
    let ask = |id, query| driver.info(Entry::clGetDeviceInfo, id, query).unwrap_or_default();
    let describe = |id| Present {
        id,
        identity: IDENTITY.map(|query| ask(id, query).text()),
        device_type: ask(id, cl::CL_DEVICE_TYPE).int(),
    };
    let platforms = driver.list(Entry::clGetPlatformIDs, &[]);
    platforms.into_iter().flat_map(devices_of).map(describe).collect()
}

/// The devices of one platform stay on one platform. Beyond that, the name counts most, then the
/// type, and then that no other recorded device has taken it.
fn choose<'a>(wanted: &[Wanted], present: &'a [Present]) -> Option<Vec<&'a Present>> {
    let mut chosen: Vec<&Present> = Vec::new();
    for want in wanted {
        let mut earlier = wanted.iter().zip(&chosen);
        let platform = earlier.find(|(other, _)| other.id.platform() == want.id.platform());
        let is_allowed =
            |it: &&Present| platform.is_none_or(|(_, by)| by.id.platform() == it.id.platform());
        let twin = present.iter().filter(|it| it.identity[0] == want.name).nth(want.twins);
        let rank = |it: &&Present| {
            let is_free = chosen.iter().all(|taken| taken.id != it.id);
            let is_twin = twin.is_some_and(|twin| twin.id == it.id);
            (is_twin, it.identity[0] == want.name, it.device_type & want.device_type != 0, is_free)
        };
        chosen.push(present.iter().filter(is_allowed).rev().max_by_key(rank)?);
    }
    Some(chosen)
}

impl Issuer<'_> {
    pub(super) fn choose_devices(&mut self) -> Result<()> {
        let (wanted, present) = (&self.script.devices, present(&self.driver));
        let Some(chosen) = choose(wanted, &present) else {
            let causes = self.driver.errors().iter().map(|error| format!(": {error}"));
            bail!(
                "there is no OpenCL device to run on{}; install a driver, name one with --driver, or give --device",
                causes.collect::<String>()
            );
        };
        for (want, device) in wanted.iter().zip(chosen) {
            self.objects.extend([(want.id, device.id), (want.id.platform(), device.id.platform())]);
            self.tell(&Event::Chose { recorded: want.id, identity: device.identity.clone() })?;
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use cltape_api::cl::{CL_DEVICE_TYPE_CPU as CPU, CL_DEVICE_TYPE_GPU as GPU};

    use super::{Present, Wanted, choose};

    fn chosen(wanted: &[(&str, &str, usize, u64)]) -> Vec<String> {
        let present = [("0.0", "cpu", CPU), ("1.0", "twin", GPU), ("1.1", "twin", GPU)];
        let id = |text| format!("device#{text}").parse().unwrap();
        let present = present.map(|(at, name, device_type)| Present {
            id: id(at),
            identity: [name.into(), String::new()],
            device_type,
        });
        let want = |&(at, name, twins, device_type): &(_, &str, _, _)| Wanted {
            id: id(at),
            name: name.into(),
            driver: String::new(),
            twins,
            device_type,
        };
        let wanted: Vec<_> = wanted.iter().map(want).collect();
        choose(&wanted, &present).unwrap().iter().map(|it| it.id.to_string()).collect()
    }

    #[test]
    fn a_device_is_chosen_by_name_then_type_and_stays_with_its_platform() {
        assert_eq!(chosen(&[("0.1", "twin", 1, GPU)]), ["device#1.1"]);
        assert_eq!(chosen(&[("0.0", "other", 0, GPU)]), ["device#1.0"]);
        assert_eq!(chosen(&[("3.0", "other", 0, 0)]), ["device#0.0"]);
        assert_eq!(
            chosen(&[("0.0", "other", 0, GPU), ("0.1", "cpu", 0, CPU), ("1.0", "cpu", 0, CPU)]),
            ["device#1.0", "device#1.1", "device#0.0"]
        );
    }
}
