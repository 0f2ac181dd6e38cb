//! The mappings of one memory object.

use std::collections::BTreeMap;
use std::ops::Range;

use cltape_api::Pointer;
use cltape_state::Rows;
use iset::IntervalMap;

use crate::command::Ticket;

/// Those whose unmap has not been enqueued. Each is known by the ticket of its map.
#[derive(Clone, Default)]
pub(crate) struct Mappings {
    /// By the address that the application was given.
    all: BTreeMap<(u64, Ticket), Rows>,
    for_writing: IntervalMap<u64, (Ticket, Rows)>,
}

/// The span of a box as an [`IntervalMap`] takes it, which is never empty.
pub(crate) fn interval(rows: &Rows) -> Range<u64> {
    rows.start()..rows.span().end.max(rows.start() + 1)
}

impl Mappings {
    pub(crate) fn count(&self) -> usize {
        self.all.len()
    }

    pub(crate) fn add(&mut self, given: Pointer, map: Ticket, rows: Rows, is_for_writing: bool) {
        self.all.insert((given.address(), map), rows);
        if is_for_writing {
            self.for_writing.force_insert(interval(&rows), (map, rows));
        }
    }

    /// The oldest mapping that has given this pointer.
    pub(crate) fn find(&self, given: Pointer) -> Option<Ticket> {
        let (&(_, map), _) =
            self.all.range((given.address(), 0)..=(given.address(), Ticket::MAX)).next()?;
        Some(map)
    }

    pub(crate) fn remove(&mut self, given: Pointer, map: Ticket) {
        if let Some(rows) = self.all.remove(&(given.address(), map)) {
            self.for_writing.remove_where(interval(&rows), |it| it.0 == map);
        }
    }

    /// Whether any of these bytes is mapped for writing.
    pub(crate) fn is_written(&self, rows: &Rows) -> bool {
        self.for_writing.values(interval(rows)).any(|(_, other)| other.shares_bytes(rows))
    }
}

#[cfg(test)]
mod tests {
    use cltape_state::Rows;

    use super::Mappings;

    #[test]
    fn mappings_collide_by_their_bytes_and_end_oldest_first() {
        let tile = |start: u64| Rows::pitched(start, [0; 3], [4, 4, 1], [16, 0]).unwrap();
        let (mut mappings, given) = (Mappings::default(), tile(0x1000).pointer());
        mappings.add(given, 1, tile(0x1000), true);
        mappings.add(given, 2, tile(0x1000), false);
        assert!(mappings.is_written(&tile(0x1013)) && !mappings.is_written(&tile(0x1004)));
        assert!(!mappings.is_written(&Rows::linear(0x1001, 0).unwrap()));
        assert_eq!(mappings.find(given), Some(1));
        mappings.remove(given, 1);
        assert!(!mappings.is_written(&tile(0x1000)));
        assert_eq!((mappings.find(given), mappings.find(tile(0x1004).pointer())), (Some(2), None));
    }
}
