//! Memory that host and device share, which changes with no call. It is compared before a command
//! that uses it, and saved once the commands that use it have completed.

use std::sync::{Arc, Weak};

use cltape_format::raw::Mark;
use cltape_format::{Attachment, Blob};
use cltape_state::{SharedUse, Store};
use rustc_hash::FxHashMap;

use crate::transfers::Saver;

/// By the number of each allocation.
#[derive(Default)]
pub(crate) struct SharedMemory {
    regions: FxHashMap<u64, Region>,
}

struct Region {
    store: Weak<Store>,
    /// What the host's memory held when it was last looked at.
    seen: Option<Blob>,
    in_flight: u32,
    /// Whether a command that may write it has begun since then.
    dirty: bool,
    /// The command that began last.
    latest: Option<Mark>,
}

impl SharedMemory {
    pub(crate) fn add(&mut self, store: &Arc<Store>, seen: Option<Blob>) {
        if self.regions.len() == self.regions.capacity() {
            self.regions.retain(|_, region| region.store.strong_count() > 0);
            self.regions.reserve(self.regions.len());
        }
        let region =
            Region { store: Arc::downgrade(store), seen, in_flight: 0, dirty: false, latest: None };
        self.regions.insert(store.number, region);
    }

    pub(crate) fn remove(&mut self, store: &Store) {
        self.regions.remove(&store.number);
    }

    /// A command is about to run. While another is in flight, the host's changes cannot be told
    /// from the device's, so they are not looked for.
    pub(crate) fn begin(&mut self, used: &SharedUse, mark: Mark, (log, host): Saver<'_>) {
        let (Some(region), Some((rows, _))) =
            (self.regions.get_mut(&used.store.number), used.store.shared)
        else {
            return;
        };
        if region.in_flight == 0 && used.sees_host {
            let content = log.store_shared(host, &rows);
            if let Some(content) = content.filter(|_| content != region.seen) {
                log.attach(mark, &Attachment::SharedBefore { address: rows.start(), content });
            }
            region.seen = content;
        }
        region.in_flight += 1;
        region.dirty |= used.may_write;
        region.latest = Some(mark);
    }

    /// A command that had begun has completed, or was refused.
    pub(crate) fn end(&mut self, used: &SharedUse, (log, host): Saver<'_>) {
        let (Some(region), Some((rows, _))) =
            (self.regions.get_mut(&used.store.number), used.store.shared)
        else {
            return;
        };
        region.in_flight -= 1;
        if region.in_flight > 0 || !rows.is_mapped(host) {
            return;
        }
        if std::mem::take(&mut region.dirty) {
            region.seen = log.store_shared(host, &rows);
            if let Some((content, mark)) = region.seen.zip(region.latest) {
                log.attach(mark, &Attachment::SharedAfter { address: rows.start(), content });
            }
        } else {
            region.seen = Some(Blob::of_pieces(|reader| rows.read(host, reader)));
        }
    }
}
