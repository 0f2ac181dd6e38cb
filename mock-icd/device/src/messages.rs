//! What the emulated device tells the user.

use cltape_format::session::Report;
use parking_lot::Mutex;
use rustc_hash::FxHashSet;

pub(crate) struct Messages {
    pub(crate) send: Box<dyn Fn(Report) + Send + Sync>,
    /// The texts that are not to be sent again.
    sent: Mutex<FxHashSet<String>>,
}

impl Messages {
    pub(crate) fn new(send: Box<dyn Fn(Report) + Send + Sync>) -> Messages {
        Messages { send, sent: Mutex::default() }
    }

    pub(crate) fn send_once(&self, kind: fn(String) -> Report, text: String) {
        if self.sent.lock().insert(text.clone()) {
            (self.send)(kind(text));
        }
    }

    pub(crate) fn warn(&self, text: String) {
        self.send_once(Report::Warning, text);
    }
}
