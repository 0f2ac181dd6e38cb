//! One of the two processes, as the calls that do work. Neither is ever in memory as a whole.

use std::sync::Arc;

use anyhow::Result;
use cltape_api::{Entry, Id, Role};
use cltape_format::{Blob, Process};

use crate::flow::{Facts, Flow};
use crate::recording::Recording;
use crate::site::{Site, Watch};
use crate::trace::{Calls, Item};

pub(super) struct Side<'a> {
    pub(super) recording: &'a Recording,
    process: usize,
    calls: Calls<'a>,
    flow: Flow,
    watch: Watch,
    /// The call that is to be compared next, if any is left.
    pub(super) current: Option<(Item, Facts)>,
}

/// What two calls must have in common to be compared: the entry point and the kernel.
pub(super) type Key<'a> = (Entry, &'a Option<Arc<str>>);

/// Queries, references and waits vary from run to run.
pub(crate) fn works(item: &Item) -> bool {
    match item.role() {
        Role::Ask | Role::Retain | Role::Release | Role::Hint => false,
        Role::Wait => item.error().is_some(),
        _ => item.call.entry != Entry::clSetEventCallback,
    }
}

impl<'a> Side<'a> {
    pub(super) fn new(recording: &'a Recording, process: usize) -> Result<Side<'a>> {
        let (calls, (flow, watch)) = (Calls::of(&recording.data, process)?, Default::default());
        let mut side = Side { recording, process, calls, flow, watch, current: None };
        side.advance()?;
        Ok(side)
    }

    /// The same process from its start.
    pub(super) fn again(&self) -> Result<Side<'a>> {
        Side::new(self.recording, self.process)
    }

    pub(super) fn advance(&mut self) -> Result<()> {
        self.current = None;
        for item in &mut self.calls {
            let item = item?;
            let facts = self.flow.take(&item);
            self.watch.take(&item, &facts);
            if works(&item) {
                self.current = Some((item, facts));
                break;
            }
        }
        Ok(())
    }

    pub(super) fn key(&self) -> Option<Key<'_>> {
        self.current.as_ref().map(|(item, facts)| (item.call.entry, &facts.kernel))
    }

    pub(super) fn process(&self) -> &'a Process {
        &self.recording.data.capture.processes()[self.process]
    }

    pub(super) fn device(&self) -> Id {
        self.calls.first_device.unwrap_or_default()
    }

    /// Once no call is left: where the driver ended the process, if it did.
    pub(super) fn site(&self) -> Option<Site> {
        let (death, died_elsewhere) = self.calls.ending();
        Some(self.watch.site(death?, died_elsewhere))
    }

    /// `None` if the bytes were redacted.
    pub(super) fn read(&self, blob: Blob) -> Result<Option<Vec<u8>>> {
        let data = &self.recording.data;
        (!data.capture.withholds(blob)).then(|| data.read(blob)).transpose()
    }
}
