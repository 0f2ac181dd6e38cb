//! What happens to a dump between a terminal and a bug report, by a seed.

const BEFORE: &str = "Hello,\nthe filter fails on my board, see below. My Device Name is in the log.\n\
    Version: 0.4.1\n\nuser@board:~$ clinfo\n";
const AFTER: &str = "user@board:~$ \n\nDevice Type does not seem to matter.\nThanks\n";
const MESSAGES: [&str; 3] = [
    "libEGL warning: DRI2: failed to authenticate",
    "arm_release_ver: g13p0-01eac0, rk_so_ver: 3",
    "[pocl] warning: could not open the cache",
];

/// In the order in which they befall a dump.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Damage {
    NoHeader,
    Messages,
    HardWrap,
    WordWrap,
    Tabs,
    Collapsed,
    Bold,
    BlankLines,
    Fence,
    Prose,
    Quoted,
    Crlf,
}

impl Damage {
    pub(super) const ALL: [Damage; 12] = [
        Damage::NoHeader,
        Damage::Messages,
        Damage::HardWrap,
        Damage::WordWrap,
        Damage::Tabs,
        Damage::Collapsed,
        Damage::Bold,
        Damage::BlankLines,
        Damage::Fence,
        Damage::Prose,
        Damage::Quoted,
        Damage::Crlf,
    ];

    pub(super) fn apply(self, text: &str, dice: &mut Dice) -> String {
        let width = 72 + dice.below(80);
        let each = |change: &mut dyn FnMut(&str) -> String| -> String {
            text.lines().map(|line| change(line) + "\n").collect()
        };
        match self {
            Damage::NoHeader if text.starts_with('{') => text.into(),
            Damage::NoHeader => text.split_once('\n').unwrap().1.into(),
            Damage::Messages => each(&mut |line| match dice.below(60) {
                message @ ..3 => format!("{}\n{line}", MESSAGES[message]),
                _ => line.into(),
            }),
            Damage::HardWrap => each(&mut |line| cut(line, width, |_| None)),
            Damage::WordWrap => each(&mut |line| cut(line, width, |full| full.rfind(' '))),
            Damage::Tabs => each(&mut |line| respace(line, "\t")),
            Damage::Collapsed => each(&mut |line| respace(line, " ").trim().into()),
            Damage::Bold => each(&mut |line| match line.trim_end().rsplit_once(' ') {
                Some((before, word)) if dice.below(10) == 0 => format!("{before} **{word}**"),
                _ => line.into(),
            }),
            Damage::BlankLines => each(&mut |line| format!("{line}\n")),
            Damage::Fence => format!("```text\n{text}```\n"),
            Damage::Prose => format!("{BEFORE}{text}{AFTER}"),
            Damage::Quoted => each(&mut |line| format!("> {line}")),
            Damage::Crlf => text.replace('\n', "\r\n"),
        }
    }
}

/// Breaks a line after the character that `place` picks in each full piece, or else at its end.
fn cut(mut line: &str, width: usize, place: fn(&str) -> Option<usize>) -> String {
    let mut pieces = String::new();
    while line.len() > width {
        let (piece, rest) = line.split_at(place(&line[..width]).map_or(width, |at| at + 1));
        pieces.extend([piece, "\n"]);
        line = rest;
    }
    pieces + line
}

/// Replaces each run of two or more spaces.
fn respace(line: &str, with: &str) -> String {
    let mut parts = line.split("  ");
    let first = parts.next().unwrap_or_default();
    let rest = parts.map(str::trim_start).filter(|part| !part.is_empty());
    rest.fold(first.into(), |line: String, part| line + with + part)
}

/// SplitMix64.
pub(super) struct Dice(pub(super) u64);

impl Dice {
    pub(super) fn below(&mut self, bound: usize) -> usize {
        self.0 = self.0.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let mixed = (self.0 ^ self.0 >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let mixed = (mixed ^ mixed >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
        ((mixed ^ mixed >> 31) % bound as u64) as usize
    }
}
