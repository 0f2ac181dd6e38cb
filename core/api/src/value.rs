//! The value of one argument or result, with nothing in it that depends on pointer width.

use std::fmt;
use std::hash::{Hash, Hasher};
use std::mem::{self, ManuallyDrop};
use std::ops::Deref;
use std::sync::Arc;

use serde::{Deserialize, Deserializer, Serialize, Serializer};
use smallvec::SmallVec;

use crate::{Change, Id, Import, Pointer, Pointers};

// The inline capacities hold the arguments of every cheap call, so those do not allocate.
pub type Ints = SmallVec<[u64; 4]>;
pub type Ids = SmallVec<[Id; 8]>;

/// The order of the variants is part of the capture format.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Deserialize)]
pub enum Value {
    /// A null pointer or handle.
    #[default]
    Null,
    /// A pointer that is not null and says no more than that: a place for an output.
    Present,
    /// Any integer. A signed one is sign-extended.
    Int(u64),
    Id(Id),
    Ints(Ints),
    Ids(Ids),
    Bytes(Bytes),
    /// A list of strings or binaries, each of which may be a null pointer.
    Blobs(Vec<Option<Bytes>>),
    /// An address in the application's memory, which has not been read.
    Address(Pointer),
    Callback(Callback),
    Changes(Vec<Change>),
    /// A list of pointers that a vendor's driver may be given. A capture holds it as `Ints`.
    #[serde(skip)]
    Pointers(Pointers),
    /// A host pointer that leads to a descriptor. A capture holds the address of the memory that
    /// it describes, or `Present` if that is out of reach.
    #[serde(skip)]
    Import(Arc<Import>),
}

impl Serialize for Value {
    #[inline]
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        macro_rules! variant {
            ($index:literal $name:literal $field:expr) => {
                serializer.serialize_newtype_variant("Value", $index, $name, $field)
            };
        }
        match self {
            Value::Null => serializer.serialize_unit_variant("Value", 0, "Null"),
            Value::Present => serializer.serialize_unit_variant("Value", 1, "Present"),
            Value::Int(int) => variant!(2 "Int" int),
            Value::Id(id) => variant!(3 "Id" id),
            Value::Ints(ints) | Value::Pointers(Pointers(ints)) => variant!(4 "Ints" ints),
            Value::Ids(ids) => variant!(5 "Ids" ids),
            Value::Bytes(bytes) => variant!(6 "Bytes" bytes),
            Value::Blobs(blobs) => variant!(7 "Blobs" blobs),
            Value::Address(pointer) => variant!(8 "Address" pointer),
            Value::Callback(callback) => variant!(9 "Callback" callback),
            Value::Changes(changes) => variant!(10 "Changes" changes),
            Value::Import(import) => Value::stored(import).serialize(serializer),
        }
    }
}

impl Value {
    pub fn handle(id: Id) -> Value {
        if id.is_null() { Value::Null } else { Value::Id(id) }
    }

    /// An integer gives a bare address, with no right to the memory there.
    pub fn pointer(pointer: impl Into<Pointer>) -> Value {
        let pointer = pointer.into();
        if pointer.is_null() { Value::Null } else { Value::Address(pointer) }
    }

    /// An import as a capture holds it.
    pub fn stored(import: &Import) -> Value {
        if import.data.is_null() { Value::Present } else { Value::Address(import.data) }
    }

    /// A list of pointers. It is plain integers if one of them is a bare address.
    pub fn pointers(pointers: impl IntoIterator<Item = Pointer>) -> Value {
        let (mut addresses, mut can_be_passed) = (Ints::new(), true);
        for pointer in pointers {
            addresses.push(pointer.address());
            can_be_passed &= pointer.can_be_passed();
        }
        if can_be_passed { Value::Pointers(Pointers(addresses)) } else { Value::Ints(addresses) }
    }

    pub fn from_bytes(bytes: &[u8]) -> Value {
        Value::Bytes(bytes.into())
    }

    /// An assignment that is fast where the old value owns nothing.
    #[inline(always)]
    pub fn set(&mut self, new: Value) {
        // If a panic below had to drop `new`, that could not stay in registers.
        let new = ManuallyDrop::new(new);
        if !self.owns_nothing() {
            *self = Value::Null;
        }
        mem::forget(mem::replace(self, ManuallyDrop::into_inner(new)));
    }

    /// Makes this an empty list, and gives that. To fill a list where it stands is much faster than
    /// to move a new one there.
    #[inline(always)]
    pub fn set_ints(&mut self) -> &mut Ints {
        self.set(Value::Ints(Ints::new()));
        let Value::Ints(ints) = self else { unreachable!("it has just been set") };
        ints
    }

    /// The same for bytes, which it copies.
    #[inline(always)]
    pub fn set_bytes(&mut self, bytes: &[u8]) {
        match Bytes::of_scalar(bytes) {
            Some(scalar) => self.set(Value::Bytes(scalar)),
            None => *self = Value::from_bytes(bytes),
        }
    }

    /// Whether dropping this would do nothing. To drop it anyway costs a call.
    #[inline(always)]
    pub(crate) fn owns_nothing(&self) -> bool {
        match self {
            Value::Null | Value::Present | Value::Int(_) | Value::Id(_) => true,
            Value::Ints(ints) => !ints.spilled(),
            Value::Bytes(bytes) => !bytes.0.spilled(),
            _ => false,
        }
    }

    #[inline]
    pub fn is_null(&self) -> bool {
        matches!(self, Value::Null)
    }

    /// The integer or address, or 0.
    #[inline]
    pub fn int(&self) -> u64 {
        match self {
            Value::Int(int) => *int,
            Value::Address(pointer) => pointer.address(),
            Value::Import(import) => import.data.address(),
            _ => 0,
        }
    }

    /// The pointer, or null. An integer gives a bare address.
    #[inline]
    pub fn to_pointer(&self) -> Pointer {
        match self {
            Value::Address(pointer) => *pointer,
            Value::Import(import) => import.data,
            other => other.int().into(),
        }
    }

    #[inline]
    pub fn id(&self) -> Id {
        match self {
            Value::Id(id) => *id,
            _ => Id::NULL,
        }
    }

    #[inline]
    pub fn ints(&self) -> &[u64] {
        match self {
            Value::Ints(ints) | Value::Pointers(Pointers(ints)) => ints,
            _ => &[],
        }
    }

    /// The handles in this value: one, a list or none.
    #[inline]
    pub fn ids(&self) -> &[Id] {
        match self {
            Value::Id(id) => std::slice::from_ref(id),
            Value::Ids(ids) => ids,
            _ => &[],
        }
    }

    #[inline]
    pub fn bytes(&self) -> &[u8] {
        match self {
            Value::Bytes(bytes) => bytes,
            _ => &[],
        }
    }

    pub fn blobs(&self) -> &[Option<Bytes>] {
        match self {
            Value::Blobs(blobs) => blobs,
            _ => &[],
        }
    }

    pub fn changes(&self) -> &[Change] {
        match self {
            Value::Changes(changes) => changes,
            _ => &[],
        }
    }

    /// The import, which keeps cltape's mapping of the memory alive.
    pub fn import(&self) -> Option<&Arc<Import>> {
        match self {
            Value::Import(import) => Some(import),
            _ => None,
        }
    }

    pub fn callback(&self) -> Option<&Callback> {
        match self {
            Value::Callback(callback) => Some(callback),
            _ => None,
        }
    }

    /// The bytes as text for people, up to the first NUL.
    pub fn text(&self) -> String {
        let text = self.bytes().split(|&byte| byte == 0).next().unwrap_or_default();
        String::from_utf8_lossy(text).into_owned()
    }
}

#[derive(Debug, Default, PartialEq, Eq, Hash)]
pub struct Bytes(SmallVec<[u8; 32]>);

impl Bytes {
    /// Copies 4 or 8 bytes as one word, with no call to `memcpy`.
    #[inline(always)]
    fn of_scalar(bytes: &[u8]) -> Option<Bytes> {
        let word = match *bytes {
            [a, b, c, d] => u32::from_le_bytes([a, b, c, d]).into(),
            _ => u64::from_le_bytes(bytes.try_into().ok()?),
        };
        let mut inline = [0; _];
        inline[..8].copy_from_slice(&word.to_le_bytes());
        Some(Bytes(SmallVec::from_buf_and_len(inline, bytes.len())))
    }
}

/// A `SmallVec` clones byte by byte.
impl Clone for Bytes {
    #[inline(always)]
    fn clone(&self) -> Bytes {
        Bytes::from(&self[..])
    }

    #[inline(always)]
    fn clone_from(&mut self, source: &Bytes) {
        match (&mut self.0[..], &source[..]) {
            (old @ [_, _, _, _], new @ [_, _, _, _]) => old.copy_from_slice(new),
            _ => *self = source.clone(),
        }
    }
}

impl From<&[u8]> for Bytes {
    #[inline(always)]
    fn from(bytes: &[u8]) -> Bytes {
        Bytes::of_scalar(bytes).unwrap_or_else(|| Bytes(SmallVec::from_slice(bytes)))
    }
}

impl Deref for Bytes {
    type Target = [u8];

    #[inline]
    fn deref(&self) -> &[u8] {
        &self.0
    }
}

impl Serialize for Bytes {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_bytes(self)
    }
}

impl<'de> Deserialize<'de> for Bytes {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Bytes, D::Error> {
        <&[u8]>::deserialize(deserializer).map(Bytes::from)
    }
}

/// What a driver tells a callback.
#[derive(Clone, Copy, Debug)]
pub enum Notice<'a> {
    /// A build has ended, or an object is being destroyed.
    Object(Id),
    Event {
        event: Id,
        status: i32,
    },
    ContextError {
        message: &'a [u8],
        private: &'a [u8],
    },
    SvmFree {
        queue: Id,
        pointers: &'a [u64],
    },
}

type Listener = dyn Fn(Notice<'_>) + Send + Sync;

/// A function of the application's, bound to its user data. A capture keeps only that it was there.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Callback {
    #[serde(skip)]
    listener: Option<Arc<Listener>>,
}

impl Callback {
    pub fn new(listener: impl Fn(Notice<'_>) + Send + Sync + 'static) -> Callback {
        Callback { listener: Some(Arc::new(listener)) }
    }

    pub fn notify(&self, notice: Notice<'_>) {
        if let Some(listener) = &self.listener {
            listener(notice);
        }
    }
}

impl PartialEq for Callback {
    fn eq(&self, _: &Callback) -> bool {
        true
    }
}

impl Eq for Callback {}

impl Hash for Callback {
    fn hash<H: Hasher>(&self, _: &mut H) {}
}

impl fmt::Debug for Callback {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Callback")
    }
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use super::{Bytes, Callback, Value};
    use crate::call;

    #[test]
    fn bytes_of_every_length_are_copied_whole_over_any_others() {
        let bytes = |length: u8| Vec::from_iter((0..length).map(|at| at ^ length));
        for (old, new) in (0..40).flat_map(|old| (0..40).map(move |new| (bytes(old), bytes(new)))) {
            let (mut value, mut copy) =
                (Value::from_bytes(&old), Bytes::from(&vec![255; old.len()][..]));
            value.set_bytes(&new);
            copy.clone_from(&Bytes::from(&new[..]));
            assert_eq!((value.bytes(), &*copy), (&*new, &*new));
        }
    }

    #[test]
    fn a_value_that_owns_something_is_dropped_when_it_is_replaced() {
        let owned = Arc::new(());
        let held = owned.clone();
        let mut value = Value::Callback(Callback::new(move |_| drop(held.clone())));
        value.set_ints().push(1);
        assert_eq!((Arc::strong_count(&owned), value.ints()), (1, &[1][..]));
    }

    #[test]
    fn a_call_with_a_long_value_or_many_values_owns_memory() {
        assert!(call!(clEnqueueNDRangeKernel, 0, 0, 3, [1, 2, 3]).owns_nothing());
        assert!(!call!(clEnqueueNDRangeKernel, 0, 0, 5, [1; 5]).owns_nothing());
        assert!(!call!(clCreateKernel, 0, Value::from_bytes(&[1; 33])).owns_nothing());
        assert!(!call!(clEnqueueReadBufferRect).owns_nothing());
    }
}
