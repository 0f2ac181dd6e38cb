//! The Rust type that each [`Kind`](crate::Kind) has in [`Args`](crate::Args).

use crate::{Id, Pointer, Value};

/// Takes a typed view of a value. A value of another shape gives zero, null or an empty list.
pub trait View<'a> {
    fn of(value: &'a Value) -> Self;
}

impl View<'_> for u64 {
    fn of(value: &Value) -> u64 {
        value.int()
    }
}

impl View<'_> for Pointer {
    fn of(value: &Value) -> Pointer {
        value.to_pointer()
    }
}

impl View<'_> for Id {
    fn of(value: &Value) -> Id {
        value.id()
    }
}

impl<'a> View<'a> for &'a [u64] {
    fn of(value: &'a Value) -> &'a [u64] {
        value.ints()
    }
}

impl<'a> View<'a> for &'a [Id] {
    fn of(value: &'a Value) -> &'a [Id] {
        value.ids()
    }
}

impl<'a> View<'a> for &'a Value {
    fn of(value: &'a Value) -> &'a Value {
        value
    }
}

macro_rules! views {
    ($lifetime:lifetime: $($view:ty => $($kind:ident)*;)*) => {
        $($(pub type $kind<$lifetime> = $view;)*)*
    };
}

views! { 'a:
    Id => Handle;
    u64 => Uint Int Ulong Size Bool Blocking Symbol Status Flags Query Count Length Opaque Entries
        Capacity;
    Pointer => HostPtr SvmPtr;
    &'a [Id] => Handles WaitList;
    &'a [u64] => Sizes Triple Addresses SyncPoints Properties Format Descriptor Region Lengths Words
        Uints Ulongs;
    &'a Value => Text Options Texts Sources Binaries Data FillColor Argument ExecInfo Callback
        OutInfo OutInfoSize OutHandles OutFormats OutCount OutStatuses OutSizes OutUint OutUlong
        OutSize OutEvent OutObject Errcode Changes BaseConfig;
}
