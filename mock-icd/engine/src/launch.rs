//! What a launch takes, and what it gives.

use cltape_findings::Finding;

#[derive(Clone, Copy)]
pub struct Launch<'a> {
    pub kernel: &'a str,
    pub range: Range,
    pub arguments: &'a [Argument<'a>],
    /// Shared virtual memory that the kernel may reach through pointers in memory.
    pub shared: &'a [Buffer],
    /// The program must have been built for checks.
    pub checks: Option<&'a Checks>,
}

/// A dimension that is not used has an offset of 0 and sizes of 1. No size is 0.
#[derive(Clone, Copy, Debug)]
pub struct Range {
    pub dimensions: usize,
    pub offset: [u64; 3],
    pub global: [u64; 3],
    pub local: [u64; 3],
}

#[derive(Clone, Copy, Debug)]
pub enum Argument<'a> {
    Bytes(&'a [u8]),
    Local(u64),
    Null,
    /// Its `CLK_` bits.
    Sampler(u32),
    Buffer(Buffer),
    Image(Buffer, Image),
}

/// Memory of this process.
#[derive(Clone, Copy, Debug, Default)]
pub struct Buffer {
    pub address: u64,
    pub size: u64,
    /// Where in it the kernel's pointer points. Only shared virtual memory has such an offset.
    pub offset: u64,
    /// The kernel must see the host's own addresses.
    pub is_shared: bool,
    /// It was made with `CL_MEM_READ_ONLY`.
    pub is_read_only: bool,
    /// The parameter is in the `constant` address space.
    pub is_constant: bool,
    /// The parameter is a pointer to `const`, so reads through it cannot race with it.
    pub is_const: bool,
    /// Parts of it may still hold the garbage that it was made with.
    pub has_garbage: bool,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Image {
    /// A `cl_mem_object_type`.
    pub kind: u32,
    /// The channel order and the channel type.
    pub format: [u32; 2],
    /// An array's index follows its last dimension.
    pub extent: [u64; 3],
    pub pitch: [u64; 2],
    /// The bytes in a pixel.
    pub element: u64,
}

/// Bounds, alignment and barriers are always checked. The rest can differ from launch to launch.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Checks {
    pub races: bool,
    /// What local and private memory hold at first. Unless it is 0, a read of it gives a note.
    pub garbage: u32,
    /// Makes the `native_` and `half_` functions as coarse as a device may.
    pub coarse_native: bool,
    /// Keeps denormals even if the device has none.
    pub keep_denormals: bool,
    /// Drops what the kernel prints.
    pub silent: bool,
}

#[derive(Debug, Default)]
pub struct Outcome {
    /// One for each kind and place, with its count. A note is a suspect, which may be harmless.
    /// A launch with no checks gives only the accesses that it could not perform.
    pub findings: Vec<Finding>,
    /// For each argument, if the launch was checked.
    pub touched: Vec<Touched>,
    pub printed: Vec<u8>,
    /// Running it again has no effect beyond its arguments.
    pub is_repeatable: bool,
}

/// From the first byte to the last, as offsets in an argument's memory.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Touched {
    pub read: Option<std::ops::Range<u64>>,
    pub written: Option<std::ops::Range<u64>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Space {
    Private,
    Global,
    Constant,
    Local,
}

impl Range {
    /// From the arguments of `clEnqueueNDRangeKernel`, where `offset` may be empty.
    pub fn new(offset: &[u64], global: &[u64], local: &[u64]) -> Range {
        let padded = |sizes: &[u64], other| [0, 1, 2].map(|at| *sizes.get(at).unwrap_or(&other));
        let (dimensions, offset) = (global.len(), padded(offset, 0));
        Range { dimensions, offset, global: padded(global, 1), local: padded(local, 1) }
    }

    pub(crate) fn groups(&self) -> [u64; 3] {
        [0, 1, 2].map(|at| self.global[at].div_ceil(self.local[at]))
    }

    /// The last group in a dimension may be smaller than the others.
    pub(crate) fn size_of(&self, group: [u64; 3]) -> [u64; 3] {
        [0, 1, 2].map(|at| self.local[at].min(self.global[at] - group[at] * self.local[at]))
    }

    /// The global id of the work-item with this linear index in a group.
    pub(crate) fn global_id(&self, group: [u64; 3], index: u32) -> Vec<u64> {
        let local = coordinates(index.into(), self.size_of(group));
        let id = |at: usize| self.offset[at] + group[at] * self.local[at] + local[at];
        (0..self.dimensions).map(id).collect()
    }
}

pub(crate) fn coordinates(linear: u64, [width, height, _]: [u64; 3]) -> [u64; 3] {
    [linear % width, linear / width % height, linear / width / height]
}
