//! What a capture says of its platforms and devices.

use std::collections::BTreeMap;

use anyhow::Result;
use cltape_api::{Class, Id, Value, cl};
use cltape_format::text::printable;
use cltape_format::{Capture, Record, Recorded};

/// The answers that platforms and devices gave, by object and query.
#[derive(Clone, Default)]
pub(crate) struct Devices(pub(crate) BTreeMap<(Id, u32), Value>);

/// The queries that tell one driver from another.
pub(crate) const IDENTITY: [u32; 2] = [cl::CL_DEVICE_NAME, cl::CL_DRIVER_VERSION];

impl Devices {
    pub(crate) fn of(capture: &Capture) -> Result<Devices> {
        let mut devices = Devices::default();
        for process in 0..capture.processes().len() {
            let mut records = capture.records(process);
            while let Some(record) = records.advance()? {
                if let Record::Call(Recorded { call, reply: Some(reply), .. }) = record
                    && let (Some(query), Some(answer)) = (call.query(), reply.info(call))
                    && call.subject().is_fixed()
                {
                    devices.0.insert((call.subject(), query), answer.clone());
                }
            }
        }
        Ok(devices)
    }

    pub(crate) fn text(&self, id: Id, query: u32) -> String {
        self.0.get(&(id, query)).map(Value::text).unwrap_or_default()
    }

    pub(crate) fn ids(&self) -> Vec<Id> {
        let mut ids: Vec<_> = self.0.keys().map(|key| key.0).collect();
        ids.dedup();
        ids.retain(|id| id.is(Class::Device));
        ids
    }

    /// A device and its driver, for people.
    pub(crate) fn label(&self, device: Id) -> String {
        printable(&match IDENTITY.map(|query| self.text(device, query)) {
            [name, _] if name.is_empty() => device.to_string(),
            [name, driver] if driver.is_empty() => name,
            [name, driver] => format!("{name}, driver {driver}"),
        })
    }
}
