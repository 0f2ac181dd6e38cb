//! `CL_MEM_USE_HOST_PTR` memory, of which the device has a copy of its own. The two copies meet only
//! at a map, an unmap, or a transfer to or from the host pointer itself.

use cltape_api::{Host, Pointer};
use cltape_findings::Kind;
use cltape_state::Rows;

use super::Caller;
use super::allocation::Allocation;
use super::block::{Block, first_difference, moved, part};
use super::reporter::Draft;

pub(super) struct HostCopy {
    pub(super) start: Pointer,
    /// The host's bytes when the host last had the right to change them.
    pub(super) seen: Block,
    /// The last command that used the device's copy, if it wrote it.
    pub(super) last_writer: Option<Caller>,
}

impl Allocation {
    /// The application's copy of a box, if it is still there.
    pub(super) fn on_host(&self, rows: &Rows, host: &dyn Host) -> Option<Rows> {
        let start = self.host_copy.as_ref()?.start.offset(self.offset(rows));
        Some(moved(rows, start)).filter(|there| there.is_mapped(host))
    }

    /// What the host has done to a box no longer matters.
    pub(super) fn accept_host_changes(&self, rows: &Rows, host: &dyn Host) {
        if let Some((copy, there)) = self.host_copy.as_ref().zip(self.on_host(rows, host)) {
            there.copy_to(&copy.seen.like(rows, self.offset(rows)), host);
        }
    }

    /// A finding if the host has changed a box that a command takes from the device's copy.
    pub(super) fn host_changes(&self, rows: &Rows, by: &Caller, host: &dyn Host) -> Option<Draft> {
        let seen = self.host_copy.as_ref()?.seen.like(rows, self.offset(rows));
        let at = first_difference(&self.on_host(rows, host)?, &seen, host)? + self.offset(rows);
        let message = format!(
            "the host changed byte {at} of {} with no map, and the device has not seen the change",
            self.creation.name
        );
        Some(by.draft(Kind::HostPointerUnmapped, message).about(Some(&self.creation)))
    }

    /// At the end of its life. Reads by the host cannot be seen, so this is only a suspicion.
    pub(super) fn unread_result(&self, host: &dyn Host) -> Option<Draft> {
        let copy = self.host_copy.as_ref()?;
        let (writer, all) = (copy.last_writer.as_ref()?, 0..self.creation.size);
        first_difference(&part(self.start, all.clone()), &part(copy.seen.start, all), host)?;
        let message = format!(
            "{} was written on the device and never mapped or read, so the host's copy is old",
            self.creation.name
        );
        Some(writer.draft(Kind::HostPointerUnmapped, message).about(Some(&self.creation)).noted())
    }
}
