//! What the compiled code and the runtime agree on.

use crate::Space;
use crate::ir::Place;

/// The indices of the 64-bit words that describe a work-item. Most have one for each dimension.
pub(crate) mod word {
    pub(crate) const DIMENSIONS: usize = 0;
    pub(crate) const GLOBAL_SIZE: usize = 1;
    pub(crate) const GLOBAL_OFFSET: usize = 4;
    pub(crate) const ENQUEUED_LOCAL_SIZE: usize = 7;
    pub(crate) const LOCAL_SIZE: usize = 10;
    pub(crate) const GROUPS: usize = 13;
    pub(crate) const GROUP_ID: usize = 16;
    /// A `half` result whose bits are below this is flushed to zero.
    pub(crate) const LEAST_HALF: usize = 19;
    /// The value that a read of private memory gives if nothing wrote it.
    pub(crate) const UNWRITTEN: usize = 20;
    /// The address of [`GARBAGE_BYTES`](super::GARBAGE_BYTES) of garbage.
    pub(crate) const GARBAGE: usize = 21;
    /// The address of the group's [frames](super::frame).
    pub(crate) const FRAMES: usize = 22;
    /// The address of a [`DirectImage`](super::DirectImage) for each argument.
    pub(crate) const IMAGES: usize = 23;
    /// The runtime gives the words below this one, and a kernel's entry point adds the rest.
    pub(crate) const SHARED: usize = 24;
    pub(crate) const LOCAL_ID: usize = 24;
    /// The address of the [`Item`](crate::Item).
    pub(crate) const ITEM: usize = 27;
    pub(crate) const COUNT: usize = 28;
}

/// A 2D image of `CL_RGBA` pixels that the compiled code reads without calling the runtime. Any other
/// argument has a width of 0. `image.clcpp` numbers these words in the same order.
#[derive(Clone, Copy, Default)]
#[repr(C)]
pub(crate) struct DirectImage {
    pub(crate) address: u64,
    pub(crate) width: u64,
    pub(crate) height: u64,
    pub(crate) row_pitch: u64,
    pub(crate) element: u64,
    pub(crate) channel_type: u64,
    /// The bytes that the runtime knows to have been read. With checks, it is called for any other.
    pub(crate) read: [u64; 2],
}

/// The offsets in what a work-item keeps between steps. It starts with why the last step ended.
pub(crate) mod frame {
    /// The number of the next step: 0 at first, and -1 at the end.
    pub(crate) const STEP: u64 = 8;
    pub(crate) const VARIABLES: u64 = 16;
    pub(crate) const ALIGNMENT: u64 = 16;
}

pub(crate) const GARBAGE_BYTES: u64 = 256;
/// The runtime performs a longer copy or fill itself.
pub(crate) const LONGEST_ACCESS: u64 = 4096;

#[derive(Default)]
pub(crate) struct Layout {
    pub(crate) is_tagged: bool,
    pub(crate) kernels: Vec<Kernel>,
    pub(crate) variables: Vec<Variable>,
    pub(crate) sites: Vec<Place>,
    /// The Rust functions whose addresses go in the table `cltape_imports`.
    pub(crate) imports: Vec<String>,
    /// What one work-item needs for the private variables that have tagged addresses.
    pub(crate) private_bytes: u64,
}

/// Its entry point is `cltape_kernel_N`, where N is its index.
pub(crate) struct Kernel {
    pub(crate) name: String,
    pub(crate) parameters: Vec<Parameter>,
    pub(crate) waiting: Waiting,
    /// Its entry point runs a whole work-group, and not one work-item.
    pub(crate) runs_group: bool,
    pub(crate) uses_double: bool,
    pub(crate) frame_bytes: u64,
    /// The indices of the local and program-scope variables that it can reach.
    pub(crate) variables: Vec<usize>,
}

/// How a kernel's work-items wait for each other.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Waiting {
    Never,
    /// The entry point returns at each barrier.
    InSteps {
        frame_bytes: u64,
    },
    OnStacks,
}

/// How the entry point takes an argument from its 64-bit slot.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Parameter {
    /// The slot is a pointer, an image or a sampler.
    Pointer,
    /// The slot has the host's address of so many bytes.
    Value(u64),
    /// The slot has the kernel's address of so many bytes.
    Structure(u64),
}

pub(crate) struct Variable {
    pub(crate) name: String,
    pub(crate) space: Space,
    pub(crate) size: u64,
    /// Its tagged address.
    pub(crate) start: u64,
    pub(crate) storage: Storage,
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Storage {
    /// At this index of the table `cltape_variables`.
    Table(usize),
    /// At this offset in the work-item's private bytes.
    Private(u64),
    /// On the stack. The compiled code checks its bounds, and no pointer to it is tagged.
    Stack,
}

/// Gives out tagged addresses.
///
/// The top 16 bits are the tag, which is the number of a region of memory. The next bit is set, so
/// that an index up to 2^47 bytes off in either direction keeps the tag. The low 32 bits are what a
/// 32-bit device sees. Tag 0 is for the host's own addresses, and for numbers.
#[derive(Clone, Copy)]
pub(crate) struct Addresses {
    tag: u64,
    low: u64,
}

impl Default for Addresses {
    fn default() -> Addresses {
        Addresses { tag: 0, low: Addresses::LOWEST }
    }
}

impl Addresses {
    pub(crate) const TAG_SHIFT: u32 = 48;
    /// Images and samplers are numbers below this.
    pub(crate) const LOWEST: u64 = 1 << 16;
    /// At least this much lies between two regions.
    pub(crate) const GAP: u64 = 4096;

    /// Goes on after a region.
    pub(crate) fn after(start: u64, size: u64) -> Addresses {
        let end =
            (start & ((1 << (Addresses::TAG_SHIFT - 1)) - 1)).saturating_add(size).min(1 << 46);
        let low = end.next_multiple_of(Addresses::GAP) + Addresses::GAP;
        Addresses { tag: start >> Addresses::TAG_SHIFT, low }
    }

    pub(crate) fn next(&mut self, size: u64) -> u64 {
        let tag = self.tag + 1;
        let start = (2 * tag + 1) << (Addresses::TAG_SHIFT - 1) | self.low;
        *self = Addresses { tag, ..Addresses::after(start, size) };
        start
    }

    /// For when the last address is not used after all.
    pub(crate) fn give_back_tag(&mut self) {
        self.tag = self.tag.saturating_sub(1);
    }

    pub(crate) fn fit(&self, address_bits: u32) -> bool {
        self.tag < 1 << 16 && self.low <= 1 << address_bits.min(46)
    }
}

/// What the runtime is told of an access, in one register.
#[derive(Clone, Copy, Debug)]
#[repr(transparent)]
pub(crate) struct Shape(pub(crate) u32);

impl Shape {
    pub(crate) const ATOMIC: u32 = 1 << 24;

    /// A compare-and-exchange, whose usual loop starts with a plain read.
    pub(crate) const EXCHANGES: u32 = 1 << 25;
    /// Floats, on a device that has no denormals.
    pub(crate) const FLUSHED: u32 = 1 << 26;

    #[inline]
    pub(crate) fn new(size: u64, alignment: u64, flags: u32) -> Shape {
        Shape(size as u32 | (alignment.clamp(1, 128) as u32 - 1) << 16 | flags)
    }

    #[inline]
    pub(crate) fn size(self) -> u64 {
        u64::from(self.0 as u16)
    }

    /// The bits that are clear in an aligned address.
    #[inline]
    pub(crate) fn alignment_mask(self) -> u64 {
        u64::from((self.0 >> 16) as u8)
    }

    #[inline]
    pub(crate) fn has(self, flags: u32) -> bool {
        self.0 & flags != 0
    }
}

/// What the compiled code can report with no more than a site.
#[derive(Clone, Copy)]
#[repr(u32)]
pub(crate) enum Observation {
    HalfOverflow,
    HalfFlushed,
}
