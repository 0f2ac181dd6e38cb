//! Limits on a recording, for a small board.

use std::path::Path;
use std::str::FromStr;
use std::{fmt, io};

use crate::mapping::SharedFlags;

#[derive(Clone, Copy, Debug, Default)]
pub struct Limits {
    /// Recording stops before the raw files of the run, together, grow past this.
    pub max_size: Option<Size>,
    /// Each call reaches the disk itself before the driver sees it.
    pub sync: bool,
}

/// A number of bytes, written as `4096`, `64K`, `100M` or `2G`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Size(u64);

const UNITS: [(&str, u32); 4] = [("G", 30), ("M", 20), ("K", 10), ("", 0)];

impl FromStr for Size {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Size, Self::Err> {
        let text = text.to_uppercase();
        let text = text.trim_end_matches("IB").trim_end_matches('B');
        let bytes = UNITS.iter().find_map(|(unit, shift)| {
            text.strip_suffix(unit)?.trim().parse::<u64>().ok()?.checked_mul(1 << shift)
        });
        bytes
            .filter(|&bytes| bytes >= 1 << 20)
            .map(Size)
            .ok_or("give a size of at least 1M, such as 100M or 2G")
    }
}

impl fmt::Display for Size {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let whole = UNITS.iter().find(|(_, shift)| self.0.trailing_zeros() >= *shift);
        whole.iter().try_for_each(|(unit, shift)| write!(f, "{}{unit}", self.0 >> shift))
    }
}

/// The error of a recording that has used up its size. It does not fail the run.
#[derive(Debug, thiserror::Error)]
#[error("{REACHED}{0}")]
pub struct LimitReached(Size);

pub(super) const REACHED: &str = "it reached the size limit of ";

/// The disk space that is left, which the processes of one run share.
pub(crate) struct Budget(Option<(Size, SharedFlags)>);

impl Budget {
    pub(super) fn open(folder: &Path, limit: Option<Size>) -> io::Result<Budget> {
        let spent = limit.map(|_| SharedFlags::open(&folder.join("size"), size_of::<u64>()));
        Ok(Budget(limit.zip(spent.transpose()?)))
    }

    pub(crate) fn spend(&self, bytes: u64) -> io::Result<()> {
        match &self.0 {
            Some((limit, spent)) if spent.add(bytes) > limit.0 => {
                Err(io::Error::other(LimitReached(*limit)))
            }
            _ => Ok(()),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::Size;

    #[test]
    fn sizes_read_as_people_write_them() {
        let shown = |text: &str| text.parse::<Size>().map(|size| size.to_string()).ok();
        for (text, size) in
            [("100M", "100M"), ("2 GiB", "2G"), ("1536kb", "1536K"), ("1048577", "1048577")]
        {
            assert_eq!(shown(text).as_deref(), Some(size));
        }
        assert_eq!(["", "100", "-1M", "1.5G", "99999999999G"].map(shown), [const { None }; 5]);
    }
}
