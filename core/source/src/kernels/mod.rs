//! The kernels of a program, and what they may write.

mod collector;
mod paths;

use self::paths::Paths;
use crate::error::Error;
use crate::includes::{Include, Stored};
use crate::options::Options;
use crate::preprocess::preprocess;

/// What holds for a program on every device.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Analysis {
    /// In order of declaration. A kernel whose number of parameters depends on the device is left
    /// out, so one that is not here must be assumed to write everything.
    pub kernels: Vec<Kernel>,
    /// The program may have mutable program-scope or static variables.
    pub has_globals: bool,
    pub uses_printf: bool,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Kernel {
    pub name: String,
    pub params: Vec<Param>,
}

/// Where devices disagree, the name, type and kind are those of one of them.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Param {
    /// Empty if no declaration names it.
    pub name: String,
    /// Without qualifiers, and with typedefs resolved: `uint4`, `float*`, `struct foo`.
    pub type_name: String,
    pub kind: ParamKind,
    /// False only if, on every device, it is a pointer to `const`, `constant` or `local` memory, a
    /// `read_only` image, a sampler or a value. It is true for a `Value` whose type is unknown.
    pub may_write: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum ParamKind {
    Global,
    Constant,
    Local,
    Image,
    Pipe,
    Sampler,
    Queue,
    Value,
}

/// Reads the kernel signatures of a program. No file is read: `includes` is a list made by
/// [`includes`](crate::includes()), perhaps on another machine.
pub fn analyze(source: &[u8], options: &Options, includes: &[Include]) -> Result<Analysis, Error> {
    let mut paths = Paths::new();
    preprocess(source, options, &mut Stored::new(includes), &mut paths)?;
    Ok(paths.collector.finish())
}
