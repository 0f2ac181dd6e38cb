//! What the checker knows of each allocation: which bytes nothing wrote, and which depend on those.

use std::collections::BTreeMap;

use cltape_api::{Host, Pointer};
use cltape_findings::{Finding, Kind};
use cltape_state::Rows;
use rangemap::RangeSet;

use super::block::{Block, edit, part};
use super::host_pointer::HostCopy;
use super::order::Use;
use super::reporter::{Creation, Draft};
use super::{Site, garbage};

/// A command that uses more new memory than this finds zeros there. Applications that make one
/// huge buffer use little of it, and garbage would commit it all.
pub(super) const MOST_GARBAGE: u64 = 256 << 20;

pub(super) struct Allocation {
    pub(super) start: Pointer,
    pub(super) creation: Creation,
    /// The offsets that no command has used. They get their garbage when one does.
    pub(super) unused: RangeSet<u64>,
    pub(super) has_garbage: bool,
    /// The application reads and writes it with no call, as it does SVM.
    pub(super) is_shared: bool,
    pub(super) taint: Option<Taint>,
    pub(super) host_copy: Option<HostCopy>,
    pub(super) uses: Vec<Use>,
}

pub(super) struct Taint {
    /// For each byte, the bits that would differ if new memory held zeros.
    pub(super) bits: Block,
    /// The read that it began with.
    pub(super) cause: Draft,
}

/// By address.
#[derive(Default)]
pub(super) struct Allocations(pub(super) BTreeMap<u64, Allocation>);

impl Allocations {
    /// The one that holds a box. `None` for the application's own memory.
    pub(super) fn at(&mut self, rows: &Rows) -> Option<&mut Allocation> {
        let (start, found) = self.0.range_mut(..=rows.start()).next_back()?;
        (rows.span().end - start <= found.creation.size).then_some(found)
    }

    pub(super) fn creation(&mut self, rows: &Rows) -> Option<&Creation> {
        self.at(rows).map(|allocation| &allocation.creation)
    }

    pub(super) fn clear_taint(&mut self, rows: &Rows, host: &dyn Host) {
        if let Some(allocation) = self.at(rows) {
            allocation.clear_taint(rows, host);
        }
    }

    /// Carries the marks along with a copy of the bytes.
    pub(super) fn copy(&mut self, from: &Rows, to: &Rows, host: &'static dyn Host) {
        let source = self.at(from).map(|it| (it.has_garbage, it.taint_in(from, host)));
        let Some(target) = self.at(to) else { return };
        let (has_garbage, taint) = source.unwrap_or_default();
        target.has_garbage |= has_garbage;
        match taint {
            Some((bits, cause)) => {
                target.taint_of(to, &cause, host).inspect(|place| bits.copy_to(place, host));
            }
            None => target.clear_taint(to, host),
        }
    }
}

impl Allocation {
    pub(super) fn offset(&self, rows: &Rows) -> u64 {
        rows.start() - self.start.address()
    }

    /// Gives unused bytes their garbage, unless they are all about to be replaced. False if there
    /// are too many for that.
    pub(super) fn prepare(&mut self, rows: &Rows, is_replaced: bool, host: &dyn Host) -> bool {
        let span = self.offset(rows)..rows.span().end - self.start.address();
        if span.is_empty() {
            return true;
        }
        let clip = |it: &std::ops::Range<u64>| it.start.max(span.start)..it.end.min(span.end);
        let mut unused: Vec<_> = self.unused.overlapping(&span).map(clip).collect();
        if is_replaced && rows.is_contiguous() {
            unused.clear();
        }
        self.unused.remove(span);
        if unused.iter().map(|range| range.end - range.start).sum::<u64>() > MOST_GARBAGE {
            return false;
        }
        self.has_garbage |= !unused.is_empty();
        unused.into_iter().for_each(|range| edit(&part(self.start, range), host, garbage::fill));
        true
    }

    /// The taint of a box, and its cause, if it has any.
    pub(super) fn taint_in(&self, rows: &Rows, host: &dyn Host) -> Option<(Rows, Draft)> {
        let taint = self.taint.as_ref()?;
        let bits = taint.bits.like(rows, self.offset(rows));
        (first_set(&bits, host).is_some()).then(|| (bits, taint.cause.clone()))
    }

    /// The place for the taint of a box.
    pub(super) fn taint_of(
        &mut self,
        rows: &Rows,
        cause: &Draft,
        host: &'static dyn Host,
    ) -> Option<Rows> {
        let bits = match self.taint.take() {
            _ if self.is_shared => return None,
            Some(taint) => taint.bits,
            None => Block::new(host, self.creation.size)?,
        };
        let place = bits.like(rows, self.offset(rows));
        self.taint = Some(Taint { bits, cause: cause.clone() });
        Some(place)
    }

    pub(super) fn clear_taint(&mut self, rows: &Rows, host: &dyn Host) {
        if rows.length() == self.creation.size {
            self.taint = None;
        } else if let Some(taint) = &self.taint {
            edit(&taint.bits.like(rows, self.offset(rows)), host, |_, bits| bits.fill(0));
        }
    }

    /// What is wrong with the bytes that `call` hands to the application.
    pub(super) fn read_back(&self, rows: &Rows, call: &Site, host: &dyn Host) -> Option<Draft> {
        let (function, name) = (call.function, &self.creation.name);
        if let Some((bits, mut cause)) = self.taint_in(rows, host) {
            let at = first_set(&bits, host)?;
            cause.finding.message = format!(
                "a result depends on memory that nothing wrote: byte {at} of what {function} takes \
                 from {name}"
            );
            cause.finding.is_note = false;
            return Some(cause.beside(call, "the result is read back here"));
        }
        let (mut unwritten, mut starts) = (0, super::block::row_starts(rows));
        if self.has_garbage {
            rows.read(host, &mut |row| {
                unwritten += garbage::count(starts.next().unwrap_or_default().address(), row);
            });
        }
        (unwritten > 0).then(|| {
            let message = format!("{function} takes {unwritten} B from {name} that nothing wrote");
            let fix = "Write or fill these bytes first, unless the application ignores them.";
            let finding =
                Finding { fix: Some(fix.into()), ..Finding::new(Kind::Uninitialised, message) };
            Draft::new(finding, call).about(Some(&self.creation)).noted()
        })
    }
}

/// The position of the first byte that is not zero.
fn first_set(rows: &Rows, host: &dyn Host) -> Option<u64> {
    static ZEROS: [u8; 4096] = [0; 4096];
    let (mut position, mut found) = (0, None);
    rows.read(host, &mut |row| {
        for piece in row.chunks(ZEROS.len()) {
            if found.is_none() && *piece != ZEROS[..piece.len()] {
                found = Some(position + piece.iter().take_while(|&&byte| byte == 0).count() as u64);
            }
            position += piece.len() as u64;
        }
    });
    found
}
