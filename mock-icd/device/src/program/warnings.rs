//! Which of clang's warnings are the device's too, and what `-w` and `-Werror` make of them.

use cltape_source::Options;

use super::clang;
use super::diagnostics::{heading, is_own};
use crate::Shared;
use crate::machine::Device;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Warnings {
    Inhibited,
    Logged,
    Errors,
}

impl Warnings {
    /// `-w` leaves no warning for `-Werror`, whichever comes first.
    pub(super) fn new(options: &Options, mock: &Shared) -> Warnings {
        let has = |name: &str| options.switches().iter().any(|switch| switch == name);
        match (has("-w") || !mock.gives_warnings, has("-Werror")) {
            (true, _) => Warnings::Inhibited,
            (false, true) => Warnings::Errors,
            (false, false) => Warnings::Logged,
        }
    }

    /// clang's log without the warnings about cltape's own text, and those whose text `is_false`.
    /// The flag is true if a warning has become an error.
    pub(super) fn apply(self, log: &str, is_false: &dyn Fn(&str) -> bool) -> (String, bool) {
        let (mut result, mut is_kept, mut has_failed) = (String::new(), true, false);
        for line in log.lines() {
            match heading(line) {
                Some((place, "warning", text)) => {
                    is_kept = !is_own(place) && !is_false(text);
                    if is_kept && self == Warnings::Errors {
                        let text = text.replacen(" [-W", " [-Werror,-W", 1);
                        result += &format!("{place}: error: {text}\n");
                        has_failed = true;
                        continue;
                    }
                }
                Some((_, "note", _)) => {}
                Some(_) => is_kept = true,
                None if line.ends_with(" generated.") => continue,
                None if line.starts_with("In file included from") => continue,
                // Those with no place are about cltape's arguments.
                None if has_no_place(line, "warning: ") => is_kept = false,
                None => is_kept |= has_no_place(line, "error: ") || line.starts_with("fatal error"),
            }
            if is_kept {
                result.extend([line, "\n"]);
            }
        }
        (result, has_failed)
    }
}

/// Whether a line is a message such as `warning: text` or `clang: warning: text`.
fn has_no_place(line: &str, kind: &str) -> bool {
    let after_program = line.strip_prefix("clang").and_then(|rest| rest.split_once(": "));
    after_program.map_or(line, |(_, message)| message).starts_with(kind)
}

/// Whether a warning says only that clang does not know something that the device has.
pub(super) fn is_clangs_alone(text: &str, device: &Device) -> bool {
    let name = text.split('\'').nth(1).unwrap_or_default();
    (text.contains("OpenCL extension '") && device.has(name))
        || (text.starts_with("unknown attribute '")
            && clang::is_vendors(&name.replacen("amdgpu_", "amd_", 1), device))
}

#[cfg(test)]
mod tests {
    use super::Warnings;

    const LOG: &str = "<stdin>:3:9: warning: redefining builtin macro\n#define A\n^\n\
        In file included from <source>:1:\n\
        a.h:2:1: warning: false [-Wa]\nb;\n^\na.h:1:1: note: here\n\
        <source>:4:1: warning: unused [-Wb]\nc;\n^\n3 warnings generated.\n";

    #[test]
    fn only_the_devices_warnings_stay_or_become_errors() {
        let apply = |warnings: Warnings| warnings.apply(LOG, &|text| text.starts_with("false"));
        let logged = "<source>:4:1: warning: unused [-Wb]\nc;\n^\n";
        assert_eq!(apply(Warnings::Logged), (logged.into(), false));
        let failed = "<source>:4:1: error: unused [-Werror,-Wb]\nc;\n^\n";
        assert_eq!(apply(Warnings::Errors), (failed.into(), true));
        assert_eq!(Warnings::Errors.apply(LOG, &|_| true), (String::new(), false));
    }
}
