//! Where in the application a call was made.

use std::backtrace::Backtrace;
use std::fmt;
use std::path::Path;
use std::sync::Arc;

use cltape_findings::Location;

/// A call, with the stack as it was. Symbols are looked up only if a finding needs them.
#[derive(Clone)]
pub(crate) struct Site {
    pub(super) function: &'static str,
    stack: Arc<Backtrace>,
}

/// The folders of libraries that stand between an application and OpenCL.
const WRAPPERS: [&str; 3] = ["/usr/include/", "/.cargo/registry/", "/rustlib/"];

impl Site {
    pub(crate) fn here(function: &'static str) -> Site {
        Site { function, stack: Arc::new(Backtrace::force_capture()) }
    }

    /// The application's lines, innermost first. It must have debug information and its sources.
    pub(super) fn lines(&self) -> Vec<Location> {
        let stack = format!("{:#}", self.stack);
        let read = |(file, line, column): (&str, u32, u32)| {
            let file = Path::new(file).canonicalize().ok()?;
            let source = std::fs::read(&file).ok()?;
            let (source, file) = (String::from_utf8_lossy(&source), file.display().to_string());
            let at = Location::in_source(&source, Some(file), line, column);
            // The compiler gives the column of a macro around the call.
            let column = at.text.find(self.function).map_or(column, |start| start as u32 + 1);
            Some(Location { column, ..at })
        };
        frames(&stack).filter(|(file, ..)| is_applications(file)).filter_map(read).take(2).collect()
    }
}

/// Reads `FILE:LINE:COLUMN`, or `FILE:LINE`, whose column is then 0.
pub(super) fn split_place(place: &str) -> Option<(&str, u32, u32)> {
    fn split(place: &str) -> Option<(&str, u32)> {
        let (before, number) = place.rsplit_once(':')?;
        Some((before, number.parse().ok()?))
    }
    let (before, last) = split(place)?;
    Some(split(before).map_or((before, last, 0), |(file, line)| (file, line, last)))
}

/// The file, line and column of each frame of a printed backtrace that has them.
fn frames(stack: &str) -> impl Iterator<Item = (&str, u32, u32)> {
    stack.lines().filter_map(|line| split_place(line.trim_start().strip_prefix("at ")?))
}

fn is_applications(file: &str) -> bool {
    let checkout = Path::new(env!("CARGO_MANIFEST_DIR")).ancestors().nth(2);
    let inside = checkout.and_then(|checkout| Path::new(file).strip_prefix(checkout).ok());
    let is_own = inside.is_some_and(|it| !it.starts_with("examples") && !it.starts_with("tests"));
    !is_own && !WRAPPERS.iter().any(|folder| file.contains(folder))
}

/// "clCreateBuffer at buffers.c:12, called from main.c:40"
impl fmt::Display for Site {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.function)?;
        self.lines().iter().zip([" at", ", called from"]).try_for_each(|(at, words)| {
            let name = Path::new(at.path()).file_name().unwrap_or_default();
            write!(f, "{words} {}:{}", name.display(), at.line)
        })
    }
}

#[cfg(test)]
mod tests {
    use super::{Site, frames, is_applications};

    #[test]
    fn frames_are_read_with_or_without_a_column() {
        let stack = "0: main\n   at /a b/c.c:12:5\n1: <unknown>\n2: f\n   at /d.c:7\n";
        assert_eq!(frames(stack).collect::<Vec<_>>(), [("/a b/c.c", 12, 5), ("/d.c", 7, 0)]);
    }

    #[test]
    fn cltape_and_wrappers_are_not_the_application() {
        assert!(is_applications("/home/me/app/main.c"));
        assert!(!is_applications("/usr/include/CL/opencl.hpp"));
        assert_eq!(Site::here("clFinish").to_string(), "clFinish");
    }
}
