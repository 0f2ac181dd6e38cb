//! The host memory of non-blocking reads and writes, which the application must leave alone until
//! they are complete. They run late, so a hash from the enqueue shows whether it did.

use std::collections::BTreeMap;
use std::hash::Hasher;

use cltape_api::Host;
use cltape_findings::Kind;
use cltape_state::Rows;
use twox_hash::XxHash3_64;

use super::Caller;
use super::reporter::Draft;
use crate::command::Ticket;

struct Transfer {
    rows: Rows,
    is_read: bool,
    /// `None` where the bytes may rightly change before the command starts.
    hash: Option<u64>,
    caller: Caller,
}

/// Those that have not run.
#[derive(Default)]
pub(super) struct Transfers(BTreeMap<Ticket, Transfer>);

fn hash(rows: &Rows, host: &dyn Host) -> Option<u64> {
    rows.is_mapped(host).then(|| {
        let mut hasher = XxHash3_64::new();
        rows.read(host, &mut |row| hasher.write(row));
        hasher.finish()
    })
}

impl Transfers {
    pub(super) fn add(&mut self, rows: Rows, is_read: bool, caller: &Caller, host: &dyn Host) {
        // An application may fill the memory first, and then set the event.
        let hash = (!caller.position.is_held).then(|| hash(&rows, host)).flatten();
        self.0.insert(caller.ticket, Transfer { rows, is_read, hash, caller: caller.clone() });
    }

    pub(super) fn use_any_of(&self, rows: &Rows) -> bool {
        self.0.values().any(|transfer| transfer.rows.overlaps(rows))
    }

    /// A command, and not the application, changes these bytes.
    pub(super) fn allow_change(&mut self, rows: &Rows) {
        let affected = self.0.values_mut().filter(|transfer| transfer.rows.overlaps(rows));
        affected.for_each(|transfer| transfer.hash = None);
    }

    /// Takes a transfer that is about to run. Gives a finding if its memory is not as it was.
    pub(super) fn take(&mut self, ticket: Ticket, host: &dyn Host) -> Option<Draft> {
        let Transfer { rows, hash: before, caller, .. } = self.0.remove(&ticket)?;
        let what = match (before?, hash(&rows, host)) {
            (before, Some(now)) if before == now => return None,
            (_, Some(_)) => "changed",
            (_, None) => "freed",
        };
        let message = format!(
            "the host {what} the memory of a non-blocking {} before it was complete",
            caller.site.function
        );
        Some(caller.draft(Kind::HostMemoryReused, message))
    }

    /// At exit. Reads by the host cannot be seen, so these are only suspicions.
    pub(super) fn never_awaited(&self) -> impl Iterator<Item = Draft> {
        self.0.values().filter(|transfer| transfer.is_read).map(|Transfer { caller, .. }| {
            let message = format!("nothing waits for a non-blocking {}", caller.site.function);
            caller.draft(Kind::HostMemoryReused, message).noted()
        })
    }
}
