//! What tells one compiler's error, or one crash, from another of the same kind.

use rustc_hash::FxHashSet;

/// A driver may take ten frames to report a failed assertion.
const FRAMES: usize = 14;

/// The libraries that every crash passes through.
const COMMON: [&str; 6] = ["libc.", "libc-", "libpthread", "libstdc++", "libc++", "libgcc_s"];

/// The first error of a build log, without its place and without what it quotes from the source.
pub(super) fn first_error(log: &str) -> Option<String> {
    let line = log.lines().find(|line| line.to_ascii_lowercase().contains("error"))?;
    let unquoted: String = line.split(['\'', '"']).step_by(2).collect();
    let message = unquoted.rsplit(": ").next()?;
    Some(message.chars().filter(|it| !it.is_ascii_digit()).collect())
}

/// The innermost frames in a driver's libraries, each once. There are none where the crash is in a
/// kernel's own code.
pub(super) fn crash_site(backtrace: &[String]) -> Vec<String> {
    let (mut seen, mut frames) = (FxHashSet::default(), backtrace.to_vec());
    frames.retain(|it| !COMMON.iter().any(|name| it.starts_with(name)) && seen.insert(it.clone()));
    frames.into_iter().take(FRAMES).take_while(|frame| frame.starts_with("lib")).collect()
}

#[cfg(test)]
mod tests {
    use super::{crash_site, first_error};

    #[test]
    fn an_error_is_the_same_at_another_line_and_with_other_names() {
        let error = first_error("warning: x\nerror: /tmp/a.cl:30:7: call to 'clamp' is ambiguous");
        assert_eq!(error, first_error("<source>:2:1: error: call to 'f1' is ambiguous\nnote: y"));
        assert_ne!(error, first_error("<source>:2:1: error: expected ';' after expression"));
        assert_eq!(first_error(""), None);
    }

    #[test]
    fn a_crash_is_known_by_its_frames_in_the_driver() {
        let site =
            |frames: &str| crash_site(&frames.split(' ').map(String::from).collect::<Vec<_>>());
        assert_eq!(site("libc.so.6+0x1 libmali.so+0x2 libmali.so+0x3 libmali.so+0x3").len(), 2);
        assert!(site("libc.so.6+0x1 blur.so+0x2 libpocl.so+0x3").is_empty());
    }
}
