//! Handles as ids: a class and a number that is never reused within a process.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use crate::{Entry, cl};

/// What kind of object a handle names. The discriminants are part of the capture format.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Class {
    Platform = 1,
    Device,
    SubDevice,
    Context,
    Queue,
    Mem,
    Sampler,
    Program,
    Kernel,
    Event,
    CommandBuffer,
    /// A pointer that the application passed as a handle, but that cltape never gave out.
    Foreign,
    Semaphore,
    /// A launch in a command buffer, which can be changed later.
    MutableCommand,
    /// The 4 bits of an id have no room for a class after this one.
    Accelerator,
}

impl Class {
    /// The entry point that releases an object of this class, for those that cltape itself creates.
    pub fn release(self) -> Option<Entry> {
        Some(match self {
            Class::SubDevice => Entry::clReleaseDevice,
            Class::Context => Entry::clReleaseContext,
            Class::Queue => Entry::clReleaseCommandQueue,
            Class::Mem => Entry::clReleaseMemObject,
            Class::Sampler => Entry::clReleaseSampler,
            Class::Program => Entry::clReleaseProgram,
            Class::Kernel => Entry::clReleaseKernel,
            Class::Event => Entry::clReleaseEvent,
            Class::CommandBuffer => Entry::clReleaseCommandBufferKHR,
            _ => return None,
        })
    }

    pub const ALL: [Class; 15] = [
        Class::Platform,
        Class::Device,
        Class::SubDevice,
        Class::Context,
        Class::Queue,
        Class::Mem,
        Class::Sampler,
        Class::Program,
        Class::Kernel,
        Class::Event,
        Class::CommandBuffer,
        Class::Foreign,
        Class::Semaphore,
        Class::MutableCommand,
        Class::Accelerator,
    ];

    /// The position in [`Class::ALL`].
    pub const fn index(self) -> usize {
        self as usize - 1
    }

    pub const fn name(self) -> &'static str {
        match self {
            Class::Platform => "platform",
            Class::Device => "device",
            Class::SubDevice => "subdevice",
            Class::Context => "context",
            Class::Queue => "queue",
            Class::Mem => "mem",
            Class::Sampler => "sampler",
            Class::Program => "program",
            Class::Kernel => "kernel",
            Class::Event => "event",
            Class::CommandBuffer => "commands",
            Class::Foreign => "foreign",
            Class::Semaphore => "semaphore",
            Class::MutableCommand => "mutable",
            Class::Accelerator => "accelerator",
        }
    }

    /// The error that the spec gives for a handle that is not a valid object of this class.
    pub const fn invalid(self) -> i32 {
        match self {
            Class::Platform => cl::CL_INVALID_PLATFORM,
            Class::Device | Class::SubDevice => cl::CL_INVALID_DEVICE,
            Class::Context => cl::CL_INVALID_CONTEXT,
            Class::Queue => cl::CL_INVALID_COMMAND_QUEUE,
            Class::Mem => cl::CL_INVALID_MEM_OBJECT,
            Class::Sampler => cl::CL_INVALID_SAMPLER,
            Class::Program => cl::CL_INVALID_PROGRAM,
            Class::Kernel => cl::CL_INVALID_KERNEL,
            Class::Event => cl::CL_INVALID_EVENT,
            Class::CommandBuffer => cl::CL_INVALID_COMMAND_BUFFER_KHR,
            Class::Foreign => cl::CL_INVALID_VALUE,
            Class::Semaphore => cl::CL_INVALID_SEMAPHORE_KHR,
            Class::MutableCommand => cl::CL_INVALID_MUTABLE_COMMAND_KHR,
            Class::Accelerator => cl::CL_INVALID_ACCELERATOR_INTEL,
        }
    }
}

/// A handle. Platforms and root devices are numbered by position, so they have the same id in
/// every process on one machine. Other objects are numbered from 1 as they are created.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(try_from = "u32", into = "u32")]
pub struct Id(u32);

const CLASS_BITS: u32 = 4;
const DEVICE_BITS: u32 = 8;

impl Id {
    pub const NULL: Id = Id(0);
    pub const MAX_NUMBER: u32 = u32::MAX >> CLASS_BITS;
    /// A platform with a larger number can have no device.
    pub const MAX_PLATFORM: u32 = Id::MAX_NUMBER >> DEVICE_BITS;

    /// # Panics
    /// If `number` is above [`Id::MAX_NUMBER`].
    pub const fn new(class: Class, number: u32) -> Id {
        assert!(number <= Id::MAX_NUMBER, "more than 268 million objects of one class");
        Id(number << CLASS_BITS | class as u32)
    }

    /// The root device at `index` in its platform's list.
    ///
    /// # Panics
    /// If the platform's number is above [`Id::MAX_PLATFORM`].
    pub const fn device(platform: Id, index: u8) -> Id {
        Id::new(Class::Device, platform.number() << DEVICE_BITS | index as u32)
    }

    /// `None` for the null handle.
    #[inline]
    pub fn class(self) -> Option<Class> {
        let index = (self.0 & ((1 << CLASS_BITS) - 1)).checked_sub(1)?;
        Class::ALL.get(index as usize).copied()
    }

    /// Whether this handle may stand where the API asks for `class`.
    #[inline]
    pub fn is(self, class: Class) -> bool {
        self.class() == Some(class)
            || (class == Class::Device && self.class() == Some(Class::SubDevice))
    }

    /// Whether this names a platform or a root device: objects that no call creates.
    #[inline]
    pub fn is_fixed(self) -> bool {
        matches!(self.class(), Some(Class::Platform | Class::Device))
    }

    pub const fn is_null(self) -> bool {
        self.0 == 0
    }

    pub const fn number(self) -> u32 {
        self.0 >> CLASS_BITS
    }

    /// The platform of a root device.
    pub const fn platform(self) -> Id {
        Id::new(Class::Platform, self.number() >> DEVICE_BITS)
    }

    /// The form that an id has inside a property list or an image descriptor.
    pub const fn to_int(self) -> u64 {
        self.0 as u64
    }

    pub fn from_int(int: u64) -> Option<Id> {
        Id::try_from(u32::try_from(int).ok()?).ok()
    }
}

impl From<Id> for u32 {
    fn from(id: Id) -> u32 {
        id.0
    }
}

impl TryFrom<u32> for Id {
    type Error = &'static str;

    #[inline]
    fn try_from(raw: u32) -> Result<Id, Self::Error> {
        let id = Id(raw);
        if id.is_null() || id.class().is_some() { Ok(id) } else { Err("not a handle") }
    }
}

impl fmt::Display for Id {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.class() {
            None => f.write_str("NULL"),
            Some(Class::Device) => {
                write!(f, "device#{}.{}", self.platform().number(), self.number() as u8)
            }
            Some(class) => write!(f, "{}#{}", class.name(), self.number()),
        }
    }
}

impl fmt::Debug for Id {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl FromStr for Id {
    type Err = String;

    fn from_str(text: &str) -> Result<Id, String> {
        let parse = || {
            let (name, number) = text.split_once('#')?;
            let class = Class::ALL.into_iter().find(|class| class.name() == name)?;
            let number = if class == Class::Device {
                let (platform, index) = number.split_once('.')?;
                let first = platform.parse::<u32>().ok()?.checked_mul(1 << DEVICE_BITS)?;
                first | u32::from(index.parse::<u8>().ok()?)
            } else {
                number.parse().ok()?
            };
            (number <= Id::MAX_NUMBER).then(|| Id::new(class, number))
        };
        match text {
            "NULL" => Ok(Id::NULL),
            _ => parse().ok_or_else(|| {
                format!("{text:?} is not a handle such as \"mem#3\" or \"device#0.0\"")
            }),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::{Class, Id};

    #[test]
    fn an_id_survives_as_text_and_as_an_integer() {
        for class in Class::ALL {
            let id = Id::new(class, Id::MAX_NUMBER);
            assert_eq!((id.class(), id.number()), (Some(class), Id::MAX_NUMBER));
            assert_eq!((id.to_string().parse(), Id::from_int(id.to_int())), (Ok(id), Some(id)));
        }
        assert_eq!(Id::device(Id::new(Class::Platform, 2), 3).to_string(), "device#2.3");
    }

    #[test]
    fn what_is_not_a_handle_is_refused() {
        for text in ["mem", "mem#-1", "mem#268435456", "device#1", "device#0.256", "buffer#1"] {
            assert!(text.parse::<Id>().is_err(), "{text}");
        }
        assert_eq!([16, 1 << 32].map(Id::from_int), [None; 2]);
    }

    #[test]
    fn a_sub_device_may_stand_for_a_device() {
        let id = Id::new(Class::SubDevice, 1);
        assert!(id.is(Class::Device) && !id.is_fixed());
    }
}
