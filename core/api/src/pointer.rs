//! Pointers into this process, kept apart from numbers that only look like them.

use std::fmt;
use std::hash::{Hash, Hasher};
use std::ops::Deref;

use serde::{Deserialize, Serialize};

use crate::Ints;

/// An address, together with the right to use the memory there.
///
/// Only the C boundary and an allocator grant that right, through the unsafe constructors. A
/// pointer that is made from an integer, or decoded from a capture, is a bare address. It can be
/// compared, printed and stored, but a [`Host`](crate::Host) does not read, write or free it, and a
/// vendor's driver is never given it. Two pointers are equal if their addresses are.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
#[serde(from = "u64", into = "u64")]
pub struct Pointer {
    address: u64,
    /// The end of the memory that this pointer may reach. It is 0 for a bare address.
    end: u64,
}

// These functions have no unsafe body. `unsafe` keeps the crates that deny it from calling them.
#[allow(unsafe_code)]
impl Pointer {
    /// A pointer from the application or from a vendor's driver. C does not say where its memory
    /// ends, so the sizes in its call decide that.
    ///
    /// # Safety
    /// `address` is null, or it has just crossed the C boundary as a pointer.
    #[inline]
    pub unsafe fn from_c(address: u64) -> Pointer {
        Pointer { address, end: if address == 0 { 0 } else { u64::MAX } }
    }

    /// A pointer to a new allocation. No offset leads out of it.
    ///
    /// # Safety
    /// `length` bytes at `address` can be read and written until the allocation is freed.
    pub unsafe fn allocated(address: u64, length: u64) -> Pointer {
        Pointer { address, end: address + length }
    }
}

impl Pointer {
    pub const NULL: Pointer = Pointer { address: 0, end: 0 };

    #[inline]
    pub fn address(self) -> u64 {
        self.address
    }

    #[inline]
    pub fn is_null(self) -> bool {
        self.address == 0
    }

    /// The pointer `offset` bytes further on, or `None` if its address does not fit in 64 bits.
    #[inline]
    pub fn checked_add(self, offset: u64) -> Option<Pointer> {
        Some(Pointer { address: self.address.checked_add(offset)?, end: self.end })
    }

    /// The pointer `offset` bytes further on. If the address wraps around, it is a bare one.
    #[inline]
    pub fn offset(self, offset: u64) -> Pointer {
        self.checked_add(offset).unwrap_or(self.address.wrapping_add(offset).into())
    }

    /// Whether this pointer gives the right to use `length` bytes.
    #[inline]
    pub fn reaches(self, length: u64) -> bool {
        self.end != 0 && self.address.checked_add(length).is_some_and(|end| end <= self.end)
    }

    /// Whether a vendor's driver may be given this pointer.
    #[inline]
    pub fn can_be_passed(self) -> bool {
        self.is_null() || self.reaches(0)
    }
}

/// Makes a bare address.
impl From<u64> for Pointer {
    #[inline]
    fn from(address: u64) -> Pointer {
        Pointer { address, end: 0 }
    }
}

impl From<Pointer> for u64 {
    #[inline]
    fn from(pointer: Pointer) -> u64 {
        pointer.address
    }
}

impl PartialEq for Pointer {
    #[inline]
    fn eq(&self, other: &Pointer) -> bool {
        self.address == other.address
    }
}

impl Eq for Pointer {}

impl Hash for Pointer {
    fn hash<H: Hasher>(&self, hasher: &mut H) {
        self.address.hash(hasher);
    }
}

impl fmt::Debug for Pointer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:#x}", self.address)
    }
}

/// The addresses of a list of pointers, each of which [can be passed](Pointer::can_be_passed) to a
/// vendor's driver. [`Value::pointers`](crate::Value::pointers) makes one.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Pointers(pub(crate) Ints);

impl Deref for Pointers {
    type Target = [u64];

    fn deref(&self) -> &[u64] {
        &self.0
    }
}

#[cfg(test)]
#[allow(unsafe_code)]
mod tests {
    use super::Pointer;
    use crate::Value;

    fn allocation() -> Pointer {
        // SAFETY: these tests never use the memory.
        unsafe { Pointer::allocated(4096, 100) }
    }

    #[test]
    fn an_integer_gives_no_right_to_memory() {
        let bare = Pointer::from(allocation().address());
        assert_eq!(bare, allocation());
        assert!(!bare.reaches(0) && !bare.offset(1).reaches(1) && !bare.can_be_passed());
        assert!(!Value::Int(4096).to_pointer().reaches(1));
    }

    #[test]
    fn no_offset_leads_out_of_an_allocation() {
        assert!(allocation().reaches(100) && allocation().offset(60).reaches(40));
        assert!(!allocation().reaches(101) && !allocation().offset(60).reaches(41));
        assert!(!allocation().offset(101).can_be_passed());
        assert!(!allocation().offset(u64::MAX).reaches(1) && !allocation().reaches(u64::MAX));
    }

    #[test]
    fn a_null_pointer_from_c_reaches_nothing() {
        // SAFETY: the address is null.
        let null = unsafe { Pointer::from_c(0) };
        assert!(null.can_be_passed() && !null.offset(4096).reaches(1));
    }

    #[test]
    fn one_bare_address_makes_a_list_plain_integers() {
        assert!(matches!(Value::pointers([allocation(), Pointer::NULL]), Value::Pointers(_)));
        assert!(matches!(Value::pointers([allocation(), 8.into()]), Value::Ints(_)));
    }

    #[test]
    fn a_capture_keeps_the_addresses_and_not_the_rights() {
        let stored = |value: Value| -> Value {
            postcard::from_bytes(&postcard::to_stdvec(&value).unwrap()).unwrap()
        };
        let pointer = stored(Value::pointer(allocation())).to_pointer();
        assert!(pointer == allocation() && !pointer.can_be_passed());
        assert_eq!(stored(Value::pointers([allocation()])), Value::Ints([4096][..].into()));
    }
}
