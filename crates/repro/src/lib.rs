//! Work on finished captures: rerun, diff, reduce, export, redact, report, view and extract.
//!
//! A recorded process is first put into one order of calls (`trace`). `flow` works out what each
//! call needs, and `script` adds what the host must do around the calls. A rerun interprets that
//! script in a process of its own (`issue`, `target`), and the C export prints it (`c`).
//! `reduce` decides which steps to keep, and `kernel` proposes the edits of a source.
//!
//! Internal to cltape: this crate has no stable API.

mod c;
mod contents;
mod data;
mod devices;
mod diff;
mod differences;
mod extract;
mod failure;
mod files;
mod flow;
pub mod issue;
mod kernel;
mod lines;
mod numbers;
mod perfetto;
mod pixels;
mod progress;
mod read_back;
mod recording;
mod redact;
mod reduce;
mod reference;
mod report;
mod rerun;
mod script;
mod site;
mod target;
mod timing;
mod trace;
mod view;
mod writers;

pub use c::{ExportC, Exported};
pub use diff::Diff;
pub use extract::Extract;
pub use lines::Lines;
pub use numbers::{Element, Tolerance};
pub use perfetto::write_timeline;
pub use recording::Recording;
pub use redact::redact;
pub use reduce::{Reduce, Reduced};
pub use report::{REPORT, write_report};
pub use rerun::{Rerun, Setup};
pub use target::{Interrupted, Target};
pub use view::View;
