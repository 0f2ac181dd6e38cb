//! The types that the table expands to.

use serde::{Deserialize, Serialize};

use crate::ChangeList::{
    Arguments, Configs, ExecInfos, GlobalOffsets, GlobalSizes, LocalSizes, SvmArguments,
};
use crate::Class::{
    Accelerator, CommandBuffer, Context, Device, Event, Kernel, Mem, MutableCommand, Platform,
    Program, Queue, Sampler, Semaphore, SubDevice,
};
use crate::Group::{
    Addressing, BufferCreateType, DeviceType, ExecInfoName, Filter, MapFlags, MemFlags, MemType,
    MigrationFlags, QueueFlags,
};
use crate::Notify::{self, Built, ContextError, Destroyed, SvmFree};
use crate::PropertyList::{Narrow, Partition, PartitionExt, Wide};
use crate::positions::Positions;
use crate::view::{self, View};
use crate::{Class, Extension, Kind, Value};

/// The constants of `opencl-sys`, and the command types that it lacks on Linux.
mod cl {
    #[allow(clippy::wildcard_imports)]
    pub(super) use opencl_sys::*;

    pub(super) const CL_COMMAND_ACQUIRE_VA_API_MEDIA_SURFACES_INTEL: u32 = 0x409A;
    pub(super) const CL_COMMAND_RELEASE_VA_API_MEDIA_SURFACES_INTEL: u32 = 0x409B;
}

const ON_EVENT: Notify = Notify::Event;

/// One entry point.
#[derive(Debug)]
pub struct Row {
    pub name: &'static str,
    pub origin: Origin,
    /// The extension that defines the function, unless it is a core one.
    pub extension: Option<Extension>,
    pub role: Role,
    pub params: &'static [Param],
    pub returns: Returns,
    /// The core call that this one is an extension's form of, with the same parameter names.
    pub like: Option<Entry>,
    pub(crate) at: Positions,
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
    /// An extension function as it was before [a revision](Extension::revised_in) changed it.
    Superseded,
    /// A core command that is given to a queue while that is recording, and so does not run yet.
    Recorded,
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

/// Which way a transfer between the host and a device goes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Direction {
    ToDevice,
    ToHost,
}

/// The memory that a command works on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum MemoryType {
    /// Buffers, or any memory objects where the command does not look at pixels.
    Object,
    Image,
    /// SVM or USM, which is named by pointers.
    Svm,
}

/// What the C function returns.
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
    /// The name that C knows the function by. The name of a variant has a suffix.
    pub fn symbol(&self) -> &'static str {
        let parts = self.name.rsplit_once('_').filter(|_| self.is_variant());
        parts.map_or(self.name, |(symbol, _)| symbol)
    }

    /// Whether this is a second row for the C function of another.
    pub fn is_variant(&self) -> bool {
        matches!(self.origin, Origin::Superseded | Origin::Recorded)
    }

    /// The `cl_command_type` of what the call enqueues or adds to a command buffer. An extension's
    /// form of a core command has the type of the core command.
    pub fn command_type(&self) -> Option<u32> {
        self.like.map_or(self.role, |core| core.row().role).command()
    }

    /// Which way a read or a write moves its bytes.
    pub fn direction(&self) -> Option<Direction> {
        match self.command_type()? {
            cl::CL_COMMAND_READ_BUFFER
            | cl::CL_COMMAND_READ_BUFFER_RECT
            | cl::CL_COMMAND_READ_IMAGE => Some(Direction::ToHost),
            cl::CL_COMMAND_WRITE_BUFFER
            | cl::CL_COMMAND_WRITE_BUFFER_RECT
            | cl::CL_COMMAND_WRITE_IMAGE => Some(Direction::ToDevice),
            _ => None,
        }
    }

    /// The memory that a command works on. A copy between an image and a buffer counts as `Image`.
    pub fn memory_type(&self) -> Option<MemoryType> {
        Some(match self.command_type()? {
            cl::CL_COMMAND_READ_IMAGE
            | cl::CL_COMMAND_WRITE_IMAGE
            | cl::CL_COMMAND_COPY_IMAGE
            | cl::CL_COMMAND_COPY_IMAGE_TO_BUFFER
            | cl::CL_COMMAND_COPY_BUFFER_TO_IMAGE
            | cl::CL_COMMAND_FILL_IMAGE
            | cl::CL_COMMAND_MAP_IMAGE => MemoryType::Image,
            _ if self.at.svm.is_some() => MemoryType::Svm,
            _ if self.at.memory_object.is_some() => MemoryType::Object,
            _ => return None,
        })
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
        match self.extension {
            Some(extension) => extension.gap(),
            None if self.role == Role::Command(cl::CL_COMMAND_NATIVE_KERNEL) => {
                Some("a native kernel")
            }
            None => None,
        }
    }
}

macro_rules! define {
    ($(
        $name:ident [$origin:ident $(($($version:tt)*))?] [$role:ident $(($command:ident))?]
        [$($like:ident)?; $($extension:ident)?] [$returns:ident $(($class:ident))?]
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

        // The command types of `opencl-sys` have several integer types.
        #[allow(clippy::unnecessary_cast)]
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
                extension: [$(Some(Extension::$extension),)? None][0],
                role: Role::$role $((cl::$command as u32))?,
                params: PARAMS,
                returns: Returns::$returns $(($class))?,
                like: [$(Some(Entry::$like),)? None][0],
                at: Positions::of(PARAMS),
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

    /// The row for the same function in older revisions of its extension, if that differs.
    pub fn superseded(self) -> Option<Entry> {
        self.row().extension?.revised_in()?;
        let is_it = |row: &Row| row.origin == Origin::Superseded && row.symbol() == self.name();
        Entry::ALL.iter().copied().find(|entry| is_it(entry.row()))
    }

    /// The row for the C function called `symbol`. `is_older` says whether the driver's revision of
    /// an extension is older than a `cl_version`.
    pub fn for_symbol(
        symbol: &str,
        is_older: impl FnOnce(Extension, u32) -> bool,
    ) -> Option<Entry> {
        let entry = Entry::named(symbol).filter(|entry| !entry.row().is_variant())?;
        let revised = entry.row().extension.and_then(|it| Some((it, it.revised_in()?)));
        let is_old = |_: &Entry| revised.is_some_and(|(it, revision)| is_older(it, revision));
        Some(entry.superseded().filter(is_old).unwrap_or(entry))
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

#[cfg(test)]
mod tests {
    use super::{Direction, Entry, MemoryType, Origin, Role};
    use crate::{Kind, MAX_PARAMS, cl};

    #[test]
    fn every_row_outside_the_core_names_its_extension() {
        for row in Entry::ALL.iter().map(|entry| entry.row()) {
            let is_core = matches!(row.origin, Origin::Core(..));
            assert_eq!(row.extension.is_none(), is_core, "{}", row.name);
        }
    }

    #[test]
    fn every_row_fits_a_call_and_ends_with_its_error_code() {
        for row in Entry::ALL.iter().map(|entry| entry.row()) {
            assert!(row.params.len() <= MAX_PARAMS, "{}", row.name);
            let mut leading = row.params.iter().rev().skip(1);
            assert!(leading.all(|param| param.kind != Kind::Errcode), "{}", row.name);
            assert!(row.like.is_none_or(|core| core.row().like.is_none()), "{}", row.name);
        }
    }

    #[test]
    fn a_staged_command_has_the_facts_of_its_core_command() {
        let row = Entry::clCommandFillImageKHR.row();
        assert_eq!((row.role, row.command_type()), (Role::Stage, Some(cl::CL_COMMAND_FILL_IMAGE)));
        assert_eq!(row.memory_type(), Some(MemoryType::Image));
        assert_eq!(Entry::clEnqueueMemcpyINTEL.row().memory_type(), Some(MemoryType::Svm));
        assert_eq!(Entry::clEnqueueCopyBuffer.row().memory_type(), Some(MemoryType::Object));
        assert_eq!(Entry::clEnqueueTask.row().memory_type(), None);
    }

    #[test]
    fn only_reads_and_writes_have_a_direction() {
        assert_eq!(Entry::clEnqueueReadImage.row().direction(), Some(Direction::ToHost));
        assert_eq!(Entry::clEnqueueWriteBufferRect.row().direction(), Some(Direction::ToDevice));
        assert_eq!(Entry::clEnqueueMapBuffer.row().direction(), None);
    }

    #[test]
    fn sharing_with_another_api_lies_outside_a_capture() {
        assert_eq!(Entry::clCreateFromEGLImageKHR.row().outside(), Some("OpenGL or EGL sharing"));
        assert_eq!(Entry::clEnqueueNativeKernel.row().outside(), Some("a native kernel"));
        assert_eq!(Entry::clImportMemoryARM.row().outside(), None);
    }

    #[test]
    fn an_entry_is_found_by_its_name_and_by_its_number() {
        for &entry in Entry::ALL {
            assert_eq!(Entry::named(entry.name()), Some(entry));
            assert_eq!(Entry::try_from(u16::from(entry)), Ok(entry));
        }
        assert!(Entry::try_from(Entry::ALL.len() as u16).is_err());
    }

    #[test]
    fn the_revision_of_an_extension_chooses_between_the_rows_of_a_symbol() {
        let row = |symbol, is_older| Entry::for_symbol(symbol, |_, _| is_older);
        let (fill, surface) = ("clCommandFillImageKHR", "clCreateFromVA_APIMediaSurfaceINTEL");
        assert_eq!(row(fill, false), Some(Entry::clCommandFillImageKHR));
        assert_eq!(row(fill, true), Some(Entry::clCommandFillImageKHR_090));
        assert_eq!(Entry::clCommandFillImageKHR_090.row().symbol(), fill);
        assert_eq!(row(surface, true).unwrap().row().symbol(), surface);
        assert_eq!(row("clCommandFillImageKHR_090", true), None);
    }
}
