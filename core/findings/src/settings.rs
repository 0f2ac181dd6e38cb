//! How one run is checked, and the form of that in the variable `CLTAPE_CHECK`.

use std::fmt;
use std::str::FromStr;

use crate::Kind;

/// Something that the spec leaves open, and that a checked device does in the harshest legal way.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Stress {
    /// New memory holds garbage.
    Garbage,
    /// The device has its own copy of `CL_MEM_USE_HOST_PTR` memory.
    DeviceCopies,
    /// A mapping is a copy with padded rows, which is gone after the unmap.
    MappedCopies,
    /// A command runs only when the application waits for it.
    LateCommands,
    /// `native_` and `half_` functions are imprecise.
    CoarseNative,
    /// Denormals are flushed where the device has none.
    FlushedDenormals,
}

impl Stress {
    pub const ALL: [Stress; 6] = [
        Stress::Garbage,
        Stress::DeviceCopies,
        Stress::MappedCopies,
        Stress::LateCommands,
        Stress::CoarseNative,
        Stress::FlushedDenormals,
    ];

    pub fn name(self) -> &'static str {
        match self {
            Stress::Garbage => "garbage",
            Stress::DeviceCopies => "device_copies",
            Stress::MappedCopies => "mapped_copies",
            Stress::LateCommands => "late_commands",
            Stress::CoarseNative => "coarse_native",
            Stress::FlushedDenormals => "flushed_denormals",
        }
    }

    /// The mistake of an application whose result changes with this.
    pub fn kind(self) -> Kind {
        match self {
            Stress::Garbage => Kind::Uninitialised,
            Stress::DeviceCopies => Kind::HostPointerUnmapped,
            Stress::MappedCopies => Kind::UseAfterUnmap,
            Stress::LateCommands => Kind::HostMemoryReused,
            Stress::CoarseNative => Kind::NativePrecision,
            Stress::FlushedDenormals => Kind::Denormal,
        }
    }

    /// What a kinder device does instead, to follow the word "when".
    pub fn opposite(self) -> &'static str {
        match self {
            Stress::Garbage => "new memory holds zeros",
            Stress::DeviceCopies => "the device uses CL_MEM_USE_HOST_PTR memory in place",
            Stress::MappedCopies => "a mapping is the device's memory itself, with no padding",
            Stress::LateCommands => "each command completes as soon as it is enqueued",
            Stress::CoarseNative => "native_ and half_ functions have full precision",
            Stress::FlushedDenormals => "denormals are kept",
        }
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Checks {
    /// How far a kernel's floats may move with the device's arithmetic, relative to their size.
    pub tolerance: f64,
    /// A refused call is reported and then carried out, so that the run reaches the later ones.
    pub carry_on: bool,
    pub without: Vec<Stress>,
}

impl Default for Checks {
    fn default() -> Checks {
        Checks { tolerance: 0.05, carry_on: false, without: Vec::new() }
    }
}

impl Checks {
    pub fn has(&self, stress: Stress) -> bool {
        !self.without.contains(&stress)
    }
}

pub fn parse_tolerance(text: &str) -> Result<f64, String> {
    let tolerance = text.trim().parse().ok().filter(|it: &f64| it.is_finite() && *it >= 0.0);
    tolerance.ok_or_else(|| format!("{text:?} is not a tolerance; give a fraction, such as 0.05"))
}

impl FromStr for Checks {
    type Err = String;

    fn from_str(text: &str) -> Result<Checks, String> {
        let mut checks = Checks::default();
        for word in text.split(',').map(str::trim) {
            let stress = |name| Stress::ALL.into_iter().find(|stress| stress.name() == name);
            match word.split_once('=') {
                None if word == "1" => {}
                None if word == "carry_on" => checks.carry_on = true,
                Some(("tolerance", number)) => checks.tolerance = parse_tolerance(number)?,
                Some(("without", name)) if let Some(stress) = stress(name) => {
                    checks.without.push(stress);
                }
                _ => return Err(format!("{word:?} is not known; use 1, or tolerance=0.05")),
            }
        }
        Ok(checks)
    }
}

impl fmt::Display for Checks {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "tolerance={}{}", self.tolerance, if self.carry_on { ",carry_on" } else { "" })?;
        self.without.iter().try_for_each(|stress| write!(f, ",without={}", stress.name()))
    }
}

#[cfg(test)]
mod tests {
    use super::{Checks, Stress};

    #[test]
    fn settings_survive_their_variable() {
        let checks = Checks { tolerance: 1e-7, carry_on: true, without: Stress::ALL.into() };
        assert_eq!(checks.to_string().parse(), Ok(checks));
        assert_eq!("1".parse(), Ok(Checks::default()));
        for wrong in ["yes", "tolerance=-1", "tolerance=NaN", "without=checks"] {
            assert!(wrong.parse::<Checks>().is_err(), "{wrong}");
        }
    }
}
