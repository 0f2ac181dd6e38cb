//! Reporting the progress of a pass over large files.

use std::sync::Arc;

/// Smaller files are read too quickly to need a progress report.
const LARGE: u64 = 1 << 20;

/// A callback that gets the bytes done and the total. They are equal once a pass has ended,
/// and another may follow. The default does nothing.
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
