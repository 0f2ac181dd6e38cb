//! The kinds of argument. Everything that handles calls is written once per kind.

use crate::{ChangeList, Class, Group, PropertyList};

/// What a C parameter is. A `u8` is the position of the parameter that gives its length.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Handle(Class),
    Uint,
    Int,
    Ulong,
    Size,
    Bool,
    /// The `cl_bool` that makes a command blocking.
    Blocking,
    /// A 32-bit constant.
    Symbol(Group),
    /// A `cl_int` execution status or error.
    Status,
    /// A 64-bit bit field.
    Flags(Group),
    /// The `param_name` of a query.
    Query,
    /// The `cl_uint` length of a list that follows.
    Count,
    /// The `size_t` length in bytes of a value that follows.
    Length,

    Handles(Class, u8),
    WaitList(u8),
    /// One size for each dimension of a launch.
    Sizes(u8),
    /// An origin or region: three sizes. An origin in a mipmapped 3D image or 2D array has a fourth.
    Triple,
    Addresses(u8),
    SyncPoints(u8),
    Uints(u8),
    Ulongs(u8),
    /// An array of changes to the launches in a command buffer.
    Changes(ChangeList, u8),
    /// A `cl_mutable_base_config_khr`, which held such changes before revision 0.9.2.
    BaseConfig,
    Properties(PropertyList),
    Format,
    Descriptor,
    /// A `cl_buffer_region`, when the parameter given is `CL_BUFFER_CREATE_TYPE_REGION`.
    Region(u8),

    Text,
    Options,
    Texts(u8),
    /// Strings: their count, and their optional lengths.
    Sources(u8, u8),
    /// Binaries: their count, and their lengths.
    Binaries(u8, u8),
    /// The lengths of sources, binaries or SVM ranges.
    Lengths(u8),
    Data(u8),
    FillColor,
    /// A kernel argument: bytes, a handle or nothing.
    Argument(u8),
    /// An array of sizes or pointers whose length is given in bytes.
    Words(u8),
    /// The value of `clSetKernelExecInfo`: its name, and its length.
    ExecInfo(u8, u8),

    /// Memory of the application's, which is read only once the call has been accepted.
    HostPtr,
    /// A pointer into SVM or USM, or into plain host memory where the call allows that.
    SvmPtr,
    /// A pointer that is passed on and never read.
    Opaque,
    /// A callback, and the position of its user data.
    Callback(Notify, u8),

    /// The number of entries that a list to fill has room for.
    Entries,
    /// The number of bytes that a query's answer has room for.
    Capacity,
    /// A query's answer: its name, and its capacity.
    OutInfo(u8, u8),
    OutInfoSize,
    OutHandles(Class, u8),
    OutFormats(u8),
    OutCount,
    OutStatuses(u8),
    OutSizes(u8),
    OutUint,
    OutUlong,
    OutSize,
    OutEvent,
    /// One new object other than an event.
    OutObject(Class),
    Errcode,
}

/// The signature of a callback.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Notify {
    ContextError,
    /// Told of the program when a build, compile or link ends.
    Built,
    /// Told of the object as it is destroyed.
    Destroyed,
    Event,
    SvmFree,
}

/// How a value reads as text.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Form {
    Number,
    Signed,
    Symbol(Group),
    Flags(Group),
    Handle,
    /// Bytes that are text.
    Text,
    /// Text whose last byte is NUL.
    CString,
    /// Bytes that are not text, or a handle.
    Hex,
    Address,
    Properties(PropertyList),
    Formats,
    Descriptor,
    Callback,
}

impl Kind {
    /// Whether the parameter is a number, and not a pointer.
    pub fn is_scalar(self) -> bool {
        matches!(
            self,
            Kind::Uint
                | Kind::Int
                | Kind::Ulong
                | Kind::Size
                | Kind::Bool
                | Kind::Blocking
                | Kind::Symbol(_)
                | Kind::Status
                | Kind::Flags(_)
                | Kind::Query
                | Kind::Count
                | Kind::Length
                | Kind::Entries
                | Kind::Capacity
        )
    }

    /// Whether the driver writes through this parameter.
    pub fn is_output(self) -> bool {
        matches!(
            self,
            Kind::OutInfo(..)
                | Kind::OutInfoSize
                | Kind::OutHandles(..)
                | Kind::OutFormats(_)
                | Kind::OutCount
                | Kind::OutStatuses(_)
                | Kind::OutSizes(_)
                | Kind::OutUint
                | Kind::OutUlong
                | Kind::OutSize
                | Kind::OutEvent
                | Kind::OutObject(_)
                | Kind::Errcode
        )
    }

    /// The form of the argument, or of what comes back through it. A query's answer has the form
    /// of its [`Type`](crate::info::Type) instead.
    pub fn form(self) -> Form {
        match self {
            Kind::Handle(_)
            | Kind::Handles(..)
            | Kind::WaitList(_)
            | Kind::OutHandles(..)
            | Kind::OutEvent
            | Kind::OutObject(_) => Form::Handle,
            Kind::Uint
            | Kind::Size
            | Kind::Count
            | Kind::Length
            | Kind::Sizes(_)
            | Kind::Triple
            | Kind::SyncPoints(_)
            | Kind::Ulong
            | Kind::Uints(_)
            | Kind::Ulongs(_)
            | Kind::Changes(..)
            | Kind::BaseConfig
            | Kind::Region(_)
            | Kind::Lengths(_)
            | Kind::Words(_)
            | Kind::Entries
            | Kind::Capacity
            | Kind::OutInfoSize
            | Kind::OutCount
            | Kind::OutSizes(_)
            | Kind::OutUint
            | Kind::OutUlong
            | Kind::OutSize => Form::Number,
            Kind::Int => Form::Signed,
            Kind::Bool | Kind::Blocking => Form::Symbol(Group::Boolean),
            Kind::Symbol(group) => Form::Symbol(group),
            Kind::Status => Form::Symbol(Group::ExecutionStatus),
            Kind::OutStatuses(_) | Kind::Errcode => Form::Symbol(Group::ErrorCode),
            Kind::Flags(group) => Form::Flags(group),
            Kind::Query => Form::Symbol(Group::QueryName),
            Kind::Properties(list) => Form::Properties(list),
            Kind::Format | Kind::OutFormats(_) => Form::Formats,
            Kind::Descriptor => Form::Descriptor,
            Kind::Text | Kind::Options | Kind::Texts(_) | Kind::Sources(..) => Form::Text,
            Kind::Binaries(..) | Kind::Data(_) | Kind::FillColor | Kind::Argument(_) => Form::Hex,
            Kind::Addresses(_)
            | Kind::ExecInfo(..)
            | Kind::HostPtr
            | Kind::SvmPtr
            | Kind::Opaque
            | Kind::OutInfo(..) => Form::Address,
            Kind::Callback(..) => Form::Callback,
        }
    }
}
