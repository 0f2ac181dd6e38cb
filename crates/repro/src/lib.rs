//! Work on finished captures: rerun, diff, reduce, export, redact and report.
//!
//! A recorded process is first put into one order of calls (`trace`). `flow` works out what each
//! call needs, and `script` adds what the host must do around the calls. A rerun interprets that
//! script in a process of its own (`issue`, `target`), and the C export prints it (`c`).
//!
//! Internal to cltape: this crate has no stable API.

mod c;
mod data;
mod devices;
mod diff;
mod failure;
mod files;
mod findings;
mod flow;
pub mod issue;
mod kernel;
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
mod trace;

pub use c::{ExportC, Exported};
pub use diff::Diff;
pub use numbers::{Element, Tolerance};
pub use perfetto::write_timeline;
pub use recording::Recording;
pub use redact::redact;
pub use reduce::{Reduce, Reduced};
pub use report::{REPORT, write_report};
pub use rerun::{Rerun, Setup};
pub use target::{Interrupted, Target};
