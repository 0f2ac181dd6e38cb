//! The types that the table expands to.

use serde::{Deserialize, Serialize};

use crate::Class::{
    CommandBuffer, Context, Device, Event, Kernel, Mem, Platform, Program, Queue, Sampler,
    SubDevice,
};
use crate::Group::{
    Addressing, BufferCreateType, DeviceType, ExecInfoName, Filter, MapFlags, MemFlags, MemType,
    MigrationFlags, QueueFlags,
};
use crate::Notify::{self, Built, ContextError, Destroyed, SvmFree};
use crate::PropertyList::{Narrow, Partition, PartitionExt, Wide};
use crate::positions::Positions;
use crate::view::{self, View};
use crate::{Class, Kind, Value, cl};

const ON_EVENT: Notify = Notify::Event;

/// One entry point.
#[derive(Debug)]
pub struct Row {
    pub name: &'static str,
    pub origin: Origin,
    pub role: Role,
    pub params: &'static [Param],
    pub returns: Returns,
    /// The core call that this one is an extension's form of, with the same parameter names.
    pub like: Option<Entry>,
    pub(crate) at: Positions,
    shares_with_gl: bool,
}

#[derive(Debug)]
pub struct Param {
    pub name: &'static str,
    pub kind: Kind,
}

/// Where an entry point comes from, which decides how an application reaches it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Origin {
    /// A core command since this major and minor version: exported, and in the dispatch table.
    Core(u8, u8),
    /// An extension that loaders export under this version, and that is in the dispatch table.
    Exported(u8, u8),
    /// An extension that is only fetched by name.
    Fetched,
    /// A `cl_khr_command_buffer` function as it was before revision 0.9.5 added a parameter.
    Superseded,
}

/// What a call does to the objects that it names.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    /// Asks, and changes nothing.
    Ask,
    Create,
    Retain,
    Release,
    /// Changes a setting of its first argument.
    Set,
    Build,
    /// Enqueues a command of this `cl_command_type`.
    Command(u32),
    /// Adds a command to a command buffer.
    Stage,
    /// Returns once commands have completed.
    Wait,
    /// Has no effect that an application may rely on.
    Hint,
    /// Frees SVM or USM.
    Free,
}

impl Role {
    /// The `cl_command_type`, if the call enqueues a command.
    pub fn command(self) -> Option<u32> {
        if let Role::Command(command) = self { Some(command) } else { None }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Returns {
    Status,
    Object(Class),
    Pointer,
    /// An extension function. The reply holds the name of its row, or
    /// [`Value::Present`] for one that the driver has and the table has not.
    Function,
    Nothing,
}

impl Row {
    /// The name that C knows the function by.
    pub fn symbol(&self) -> &'static str {
        self.name.split_once('_').map_or(self.name, |(symbol, _)| symbol)
    }

    /// Whether the call is so short that reading the clock twice would dominate it.
    pub fn is_cheap(&self) -> bool {
        matches!(self.role, Role::Ask | Role::Retain | Role::Release | Role::Set)
    }

    /// Whether the call names memory of the application's, or waits until it is filled.
    pub fn has_host_memory(&self) -> bool {
        self.at.host_memory.is_some()
    }

    /// What the call involves that lies outside OpenCL, so that no capture can hold it.
    #[inline]
    pub fn outside(&self) -> Option<&'static str> {
        if self.shares_with_gl {
            Some("OpenGL or EGL sharing")
        } else if self.role == Role::Command(cl::CL_COMMAND_NATIVE_KERNEL) {
            Some("a native kernel")
        } else {
            None
        }
    }
}

const fn names_gl(name: &[u8]) -> bool {
    match name {
        [] => false,
        [b'G', b'L', ..] => true,
        [_, rest @ ..] => names_gl(rest),
    }
}

macro_rules! define {
    ($(
        $name:ident [$origin:ident $(($($version:tt)*))?] [$role:ident $(($command:ident))?]
        [$($like:ident)?] [$returns:ident $(($class:ident))?]
        ($($param:ident: $kind:ident $(($($operand:ident),*))?,)*);
    )*) => {
        /// An entry point. Its position in the table is its number in captures.
        #[allow(non_camel_case_types)]
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
        #[serde(try_from = "u16", into = "u16")]
        pub enum Entry { $($name),* }

        impl Entry {
            pub const ALL: &'static [Entry] = &[$(Entry::$name),*];
        }

        static ROWS: &[Row] = &[$({
            // Lets a kind name the parameter that gives its length.
            #[allow(dead_code, non_camel_case_types, non_upper_case_globals)]
            const PARAMS: &[Param] = {
                enum Position { $($param),* }
                $(const $param: u8 = Position::$param as u8;)*
                &[$(Param { name: stringify!($param), kind: Kind::$kind $(($($operand),*))? }),*]
            };
            Row {
                name: stringify!($name),
                origin: Origin::$origin $(($($version)*))?,
                role: Role::$role $((cl::$command))?,
                params: PARAMS,
                returns: Returns::$returns $(($class))?,
                like: [$(Some(Entry::$like),)? None][0],
                at: Positions::of(PARAMS),
                shares_with_gl: names_gl(stringify!($name).as_bytes()),
            }
        }),*];

        /// The arguments of a call, by name and typed.
        #[allow(non_camel_case_types)]
        pub enum Args<'a> { $($name { $($param: view::$kind<'a>),* }),* }

        impl<'a> Args<'a> {
            pub(crate) fn of(entry: Entry, value: &dyn Fn(usize) -> &'a Value) -> Args<'a> {
                let mut position = 0;
                let mut next = || {
                    position += 1;
                    value(position - 1)
                };
                match entry {
                    $(Entry::$name => Args::$name { $($param: View::of(next())),* }),*
                }
            }
        }
    };
}

crate::each_entry!(define);

impl Entry {
    #[inline]
    pub fn row(self) -> &'static Row {
        &ROWS[self as usize]
    }

    pub fn name(self) -> &'static str {
        self.row().name
    }

    pub fn named(name: &str) -> Option<Entry> {
        Entry::ALL.iter().copied().find(|entry| entry.name() == name)
    }
}

impl From<Entry> for u16 {
    fn from(entry: Entry) -> u16 {
        entry as u16
    }
}

impl TryFrom<u16> for Entry {
    type Error = &'static str;

    #[inline]
    fn try_from(number: u16) -> Result<Entry, Self::Error> {
        Entry::ALL.get(number as usize).copied().ok_or("not an entry point")
    }
}
