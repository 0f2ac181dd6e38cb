//! Taking an input that a `Close` rule covers for the nearest recorded one.

use std::borrow::Cow;

use cltape_api::{Call, Value};
use cltape_format::Blob;
use cltape_state::Rows;

use super::Serving;

impl Serving<'_> {
    /// The recorded bytes that stand for `rows`, which hold `blob` and go to an allocation of `size`.
    pub(super) fn close_data(&self, blob: Blob, rows: Rows, size: Option<u64>) -> Option<Vec<u8>> {
        let candidates =
            self.state.index.sent.get(&blob.length).filter(|all| !all.contains(&blob))?;
        let mut live = Vec::new();
        rows.read(self.inner.host, &mut |bytes| live.extend_from_slice(bytes));
        let recorded =
            candidates.iter().filter_map(|&blob| self.inner.recording.capture.read(blob).ok());
        let tolerances: Vec<_> = self.state.model.rules.tolerances(size).collect();
        let close = recorded.filter_map(|bytes| {
            Some((
                tolerances.iter().find_map(|tolerance| tolerance.distance(&bytes, &live))?,
                bytes,
            ))
        });
        close.min().map(|(_, bytes)| bytes)
    }

    /// The call with the recorded value that stands for its floating-point kernel argument.
    pub(super) fn close_argument<'c>(&self, call: &'c Call) -> Cow<'c, Call> {
        let (model, scalars) = (&self.state.model, &self.state.index.scalars);
        let nearest = || {
            let (place, element, live) = model.float_argument(call)?;
            let tolerance = model.rules.tolerances(None).find(|rule| rule.element == element)?;
            let recorded = scalars.get(&place)?.iter();
            let close =
                recorded.filter_map(|bytes| Some((tolerance.distance(bytes, live)?, bytes)));
            close.min().map(|(_, bytes)| bytes)
        };
        match (!scalars.is_empty()).then(nearest).flatten() {
            None => Cow::Borrowed(call),
            Some(bytes) => {
                let leading = call.values[..3].iter().cloned();
                Cow::Owned(Call::new(call.entry, leading.chain([Value::from_bytes(bytes)])))
            }
        }
    }
}
