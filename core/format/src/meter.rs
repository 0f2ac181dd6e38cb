//! Telling how far a pass over large files is.

use std::sync::Arc;

/// Smaller files are done before anyone wonders.
const LARGE: u64 = 1 << 20;

/// Told the bytes that are done and the bytes that there are. They are equal once a pass has ended,
/// and another may follow. The default tells nobody.
#[derive(Clone, Default)]
pub struct Meter(Option<Arc<dyn Fn(u64, u64) + Send + Sync>>);

impl Meter {
    pub fn new(listener: impl Fn(u64, u64) + Send + Sync + 'static) -> Meter {
        Meter(Some(Arc::new(listener)))
    }

    pub fn tell(&self, done: u64, total: u64) {
        if let Some(listener) = self.0.as_ref().filter(|_| total >= LARGE) {
            listener(done, total);
        }
    }

    pub(crate) fn end(&self, total: u64) {
        self.tell(total, total);
    }
}
