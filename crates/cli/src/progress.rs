//! A bar for each pass over a large file. It shows only on a terminal.

use std::sync::Mutex;

use cltape_format::Meter;
use indicatif::{ProgressBar, ProgressStyle};

/// `doing` says what the pass is for. The bar is gone before anything else is printed.
pub(crate) fn meter(doing: &'static str) -> Meter {
    let shown = Mutex::new(None);
    Meter::new(move |done, total| {
        let Ok(mut shown) = shown.lock() else { return };
        if done >= total {
            *shown = None;
            return;
        }
        let bar = shown.get_or_insert_with(|| {
            let style = ProgressStyle::with_template("{msg} {bar:30} {bytes} of {total_bytes}");
            ProgressBar::new(total).with_style(style.expect("a template")).with_message(doing)
        });
        bar.set_length(total);
        bar.set_position(done);
    })
}
