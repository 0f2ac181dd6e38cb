//! The C type of each kind of parameter and result. Pointers travel as `usize`.

/// A C scalar, as a 64-bit word. Signed values are sign-extended.
pub trait Word: Copy {
    fn from_word(word: u64) -> Self;
    fn to_word(self) -> u64;
}

macro_rules! words {
    ($($integer:ty)*) => {$(
        impl Word for $integer {
            fn from_word(word: u64) -> Self {
                word as Self
            }

            fn to_word(self) -> u64 {
                self as u64
            }
        }
    )*};
}

words!(i32 u32 u64 usize);

impl Word for () {
    fn from_word(_: u64) {}

    fn to_word(self) -> u64 {
        0
    }
}

macro_rules! types {
    ($($c:ty => $($kind:ident)*;)*) => { $($(pub type $kind = $c;)*)* };
}

pub mod param {
    types! {
        i32 => Int Status;
        u32 => Uint Bool Blocking Symbol Query Count Entries;
        u64 => Flags Ulong;
        usize => Size Length Capacity;
        usize => Handle Handles WaitList Sizes Triple Addresses SyncPoints Properties Format
            Descriptor Region Text Options Texts Sources Binaries Lengths Data FillColor Argument
            Words ExecInfo HostPtr SvmPtr Opaque Callback OutInfo OutInfoSize OutHandles OutFormats
            OutCount OutStatuses OutSizes OutUint OutUlong OutSize OutEvent OutObject Errcode Uints
            Ulongs Changes BaseConfig;
    }
}

pub mod result {
    types! {
        i32 => Status;
        usize => Object Pointer Function;
        () => Nothing;
    }
}
