//! What counts as the same call: the match mode, and the rules of a project file.

use std::borrow::Cow;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::str::FromStr;
use std::sync::LazyLock;

use regex::bytes::Regex;
use serde::Deserialize;
use serde::de::IgnoredAny;

use crate::tolerance::{Element, Tolerance};

/// The name of the project file.
pub const PROJECT_FILE: &str = "cltape.ron";

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Match {
    /// The same computations on the same data, in any order.
    #[default]
    Data,
    /// Also the recorded commands in order, all of them.
    Strict,
    /// Buffer contents and scalar values are ignored.
    Shape,
}

impl Match {
    pub const ALL: [Match; 3] = [Match::Data, Match::Strict, Match::Shape];

    pub fn name(self) -> &'static str {
        match self {
            Match::Data => "data",
            Match::Strict => "strict",
            Match::Shape => "shape",
        }
    }
}

impl FromStr for Match {
    type Err = String;

    fn from_str(name: &str) -> Result<Match, String> {
        let found = Match::ALL.into_iter().find(|mode| mode.name() == name);
        found.ok_or_else(|| format!("{name:?} is not data, strict or shape"))
    }
}

/// The project file in the working folder, or else in the nearest one above it.
pub fn nearest_project() -> Option<PathBuf> {
    let folder = std::env::current_dir().ok()?;
    folder.ancestors().map(|folder| folder.join(PROJECT_FILE)).find(|file| file.exists())
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Project {
    rules: Vec<Rule>,
    /// `cltape test` reads this part.
    #[serde(rename = "test")]
    _test: IgnoredAny,
    /// `cltape check` reads this part.
    #[serde(rename = "check")]
    _check: IgnoredAny,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
enum Rule {
    /// Text in sources and included files to leave out.
    Source(Pattern),
    Options(Pattern),
    /// A scalar or struct argument to ignore, or some of its bytes.
    Argument {
        kernel: String,
        argument: u64,
        bytes: Option<Span>,
    },
    /// Bytes to ignore in what the host sends to any allocation of this size.
    Buffer {
        size: u64,
        bytes: Span,
    },
    /// The kernel only reads this argument.
    Input {
        kernel: String,
        argument: u64,
    },
    /// The kernel's results do not depend on what this argument held.
    Output {
        kernel: String,
        argument: u64,
    },
    /// Inputs this close to recorded ones count as those. With no size, float arguments do too.
    Close {
        element: Element,
        #[serde(default)]
        ulps: u64,
        #[serde(default)]
        absolute: f64,
        size: Option<u64>,
    },
}

#[derive(Clone, Debug, Deserialize)]
#[serde(try_from = "String")]
struct Pattern(Regex);

impl TryFrom<String> for Pattern {
    type Error = String;

    fn try_from(pattern: String) -> Result<Pattern, String> {
        Regex::new(&pattern).map(Pattern).map_err(|error| cltape_ron::bad_pattern(&pattern, error))
    }
}

#[derive(Clone, Debug, Deserialize)]
#[serde(try_from = "(u64, u64)")]
struct Span(Range<u64>);

impl TryFrom<(u64, u64)> for Span {
    type Error = &'static str;

    fn try_from((start, end): (u64, u64)) -> Result<Span, Self::Error> {
        let wrong = "bytes are (start, end), where the end is the first byte after the range";
        if start < end { Ok(Span(start..end)) } else { Err(wrong) }
    }
}

/// How a rule says that a kernel uses a memory argument.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Use {
    Input,
    Output,
}

#[derive(Clone, Debug, Default)]
pub struct Rules {
    pub mode: Match,
    rules: Vec<Rule>,
}

impl Rules {
    pub fn read(project: &Path) -> Result<Rules, cltape_ron::Error> {
        cltape_ron::read(project).map(Rules::of)
    }

    fn of(project: Project) -> Rules {
        Rules { mode: Match::default(), rules: project.rules }
    }

    /// What to tell the user if replay may give data for what was not recorded.
    pub(crate) fn caveat(&self) -> Option<String> {
        let cause = match self.mode {
            Match::Shape => "--match shape ignores data and scalar values",
            _ if !self.rules.is_empty() => "the project file's rules let some differences pass",
            _ => return None,
        };
        Some(format!("{cause}, so results may be those of another computation"))
    }

    pub(crate) fn ignores_data(&self) -> bool {
        self.mode == Match::Shape
    }

    pub(crate) fn source<'a>(&self, source: &'a [u8]) -> Cow<'a, [u8]> {
        static PYOPENCL_UUID: LazyLock<Regex> = LazyLock::new(|| {
            Regex::new(r"\n*__constant int pyopencl_defeat_cache_[0-9a-f]+ = 0;")
                .expect("a pattern")
        });
        let own = self.rules.iter().filter_map(|rule| match rule {
            Rule::Source(Pattern(pattern)) => Some(pattern),
            _ => None,
        });
        // Compiling a pattern takes longer than opening a small capture.
        let mark = b"pyopencl_defeat_cache_";
        let is_pyopencls = source.windows(mark.len()).any(|window| window == mark);
        without(source, own.chain(is_pyopencls.then(|| &*PYOPENCL_UUID)))
    }

    /// Include paths are left out: the contents of the included files stand for them.
    pub(crate) fn options(&self, options: &[u8]) -> String {
        let own = self.rules.iter().filter_map(|rule| match rule {
            Rule::Options(Pattern(pattern)) => Some(pattern),
            _ => None,
        });
        cltape_source::Options::parse(&without(options, own)).without_include_dirs()
    }

    #[inline(always)]
    pub(crate) fn scalar<'a>(&self, name: &str, index: u64, value: &'a [u8]) -> Cow<'a, [u8]> {
        if self.ignores_data() {
            return vec![0; value.len()].into();
        }
        let mut value = Cow::Borrowed(value);
        for rule in &self.rules {
            if let Rule::Argument { kernel, argument, bytes } = rule
                && (kernel.as_str(), *argument) == (name, index)
            {
                blank(value.to_mut(), 0, bytes.as_ref().map_or(&(0..u64::MAX), |span| &span.0));
            }
        }
        value
    }

    pub(crate) fn use_of(&self, name: &str, index: u64) -> Option<Use> {
        self.rules.iter().find_map(|rule| {
            let (kernel, argument, used) = match rule {
                Rule::Input { kernel, argument } => (kernel, argument, Use::Input),
                Rule::Output { kernel, argument } => (kernel, argument, Use::Output),
                _ => return None,
            };
            ((kernel.as_str(), *argument) == (name, index)).then_some(used)
        })
    }

    pub(crate) fn has_tolerance(&self) -> bool {
        self.rules.iter().any(|rule| matches!(rule, Rule::Close { .. }))
    }

    /// The tolerances for what goes to an allocation of this size, or to none.
    pub(crate) fn tolerances(&self, allocation: Option<u64>) -> impl Iterator<Item = Tolerance> {
        self.rules.iter().filter_map(move |rule| match *rule {
            Rule::Close { element, ulps, absolute, size }
                if size.is_none() || size == allocation =>
            {
                Some(Tolerance { element, ulps, absolute })
            }
            _ => None,
        })
    }

    /// The ignored bytes of an allocation of this size.
    pub(crate) fn ignored(&self, allocation: u64) -> Vec<Range<u64>> {
        let spans = self.rules.iter().filter_map(|rule| match rule {
            Rule::Buffer { size, bytes } if *size == allocation => Some(bytes.0.clone()),
            _ => None,
        });
        spans.collect()
    }
}

fn without<'a, 'r>(text: &'a [u8], patterns: impl Iterator<Item = &'r Regex>) -> Cow<'a, [u8]> {
    patterns.fold(Cow::Borrowed(text), |text, pattern| match pattern.replace_all(&text, &b""[..]) {
        Cow::Owned(shorter) => Cow::Owned(shorter),
        Cow::Borrowed(_) => text,
    })
}

/// Zeroes the part of `bytes`, which start at `offset`, that lies in `range`.
pub(crate) fn blank(bytes: &mut [u8], offset: u64, range: &Range<u64>) {
    let [start, end] = [range.start, range.end]
        .map(|at| at.saturating_sub(offset).min(bytes.len() as u64) as usize);
    bytes[start..end].fill(0);
}

#[cfg(test)]
mod tests {
    use super::Rules;

    fn parse(text: &str) -> Result<Rules, String> {
        cltape_ron::parse(text).map(Rules::of).map_err(|error| error.to_string())
    }

    #[test]
    fn rules_blank_only_what_they_name() {
        let text = r#"(rules: [Source("// run \\d+"), Options(r"-DRUN=\d+"),
            Argument(kernel: "k", argument: 1, bytes: (1, 3)), Argument(kernel: "k", argument: 2)])"#;
        let rules = parse(text).unwrap();
        assert_eq!(*rules.source(b"a // run 12\nb"), *b"a \nb");
        assert_eq!(rules.options(b"-DA=1 -DRUN=7 -I /x -w"), "-DA=1 -w");
        let scalar = |kernel, index| rules.scalar(kernel, index, &[9; 4]).to_vec();
        assert_eq!([scalar("k", 1), scalar("k", 2)], [[9, 0, 0, 9], [0; 4]]);
        assert_eq!([scalar("k", 0), scalar("other", 2)], [[9; 4]; 2]);
    }

    #[test]
    fn a_mistake_is_named_with_its_line() {
        for (rule, cause) in [
            (r#"Source("(")"#, "unclosed group"),
            ("Buffer(size: 8, bytes: (4, 4))", "(start, end)"),
            (r#"Imput(kernel: "k", argument: 0)"#, "`Input`"),
            (r#"Input(kernel: "k")"#, "`argument`"),
        ] {
            let error = parse(&format!("(rules: [\n{rule}])")).unwrap_err();
            assert!(error.starts_with("line 2, ") && error.contains(cause), "{error}");
        }
    }
}
