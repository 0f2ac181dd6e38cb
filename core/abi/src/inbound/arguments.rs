//! C arguments to values, one kind at a time.

use cltape_api::info::{self, Type};
use cltape_api::{Call, ChangeList, Class, Element, Ints, Kind, Pointer, PropertyList, Value, cl};

use super::{callbacks, changes, handles};
use crate::raw::{self, WORD};
use crate::{answer, structures};

/// A kernel argument above this size is an error on any device, and is not read.
const LARGEST_ARGUMENT: u64 = 1 << 20;

/// Fills in a blank `call`. An array that cannot be read stays an address, so that the driver
/// gets the pointer that the application gave.
///
/// # Safety
/// `words` are the C arguments of the call.
pub(super) unsafe fn read(call: &mut Call, words: &[u64]) {
    let params = call.row().params;
    for (position, (value, &word)) in call.values.iter_mut().zip(words).enumerate() {
        match params[position].kind {
            Kind::Capacity => {
                let name = params[..position].iter().rposition(|param| param.kind == Kind::Query);
                let answer = info::type_of(name.map_or(0, |name| words[name] as u32));
                value.set(Value::Int(answer::widen(answer, word)));
            }
            kind if kind.is_scalar() => value.set(Value::Int(word)),
            _ if word == 0 => {}
            Kind::Handle(_) => value.set(Value::Id(handles::id(word))),
            // With too many dimensions, what follows the application's array is not part of the call.
            Kind::Sizes(dimensions)
                if let count @ ..=3 = words[usize::from(dimensions)]
                    && raw::continues(word, count * WORD as u64) =>
            {
                let sizes = value.set_ints();
                for at in (word..).step_by(WORD).take(count as usize) {
                    // SAFETY: the first byte is the application's promise, and `continues` checked the rest.
                    sizes.push(unsafe { raw::int(at, WORD) });
                }
            }
            kind => {
                // SAFETY: the application passed this pointer for a parameter of this kind.
                value.set(unsafe {
                    pointee(kind, word, words).unwrap_or(Value::Address(Pointer::from_c(word)))
                })
            }
        }
    }
}

/// Fills in the value of a `clSetKernelArg`, which does not pass through [`read`].
///
/// # Safety
/// The application passed `at` as the value of a kernel argument of `size` bytes.
#[inline(always)]
pub(super) unsafe fn read_argument(value: &mut Value, at: u64, size: u64) {
    if at == 0 || size > LARGEST_ARGUMENT || !raw::continues(at, size) {
        // SAFETY: the application passed this pointer.
        return value.set(Value::pointer(unsafe { Pointer::from_c(at) }));
    }
    // SAFETY: the first byte is the application's promise, and `continues` checked the rest.
    let bytes = unsafe { raw::bytes(at, size) };
    // Only its value tells a handle from a scalar of the same size.
    let word = bytes.try_into().ok().map(|word| usize::from_ne_bytes(word) as u64);
    let passable = [Class::Mem, Class::Sampler, Class::Queue, Class::Accelerator];
    match word.and_then(handles::own) {
        Some(id) if passable.into_iter().any(|class| id.is(class)) => value.set(Value::Id(id)),
        _ => value.set_bytes(bytes),
    }
}

/// # Safety
/// The application passed `at`, which is not null, as the value of the exec info called `name`.
pub(super) unsafe fn exec_info(name: u32, at: u64, size: u64) -> Option<Value> {
    const POINTER_LISTS: [u32; 3] = [
        cl::CL_KERNEL_EXEC_INFO_SVM_PTRS,
        cl::CL_KERNEL_EXEC_INFO_SVM_PTRS_ARM,
        cl::CL_KERNEL_EXEC_INFO_USM_PTRS_INTEL,
    ];
    // SAFETY: the first byte is the application's promise, and `continues` checks the rest.
    unsafe {
        if POINTER_LISTS.contains(&name) {
            return pointers(at, size / WORD as u64);
        }
        raw::continues(at, size).then(|| Value::from_bytes(raw::bytes(at, size)))
    }
}

/// # Safety
/// The application passed `at`, which is not null, as an array of `count` pointers.
unsafe fn pointers(at: u64, count: u64) -> Option<Value> {
    // SAFETY: the caller's promise.
    unsafe {
        let addresses = structures::read::<usize>(at, count)?.into_iter();
        Some(Value::pointers(addresses.map(|address| Pointer::from_c(address as u64))))
    }
}

/// # Safety
/// `at` is a pointer, not null, that the application passed for a parameter of this kind.
unsafe fn pointee(kind: Kind, at: u64, words: &[u64]) -> Option<Value> {
    let word = |position: u8| words[position as usize];
    // SAFETY: the first byte is the application's promise, and `continues` checks the rest.
    let bytes = |at, length| raw::continues(at, length).then(|| unsafe { raw::bytes(at, length) });
    let ints = |at, count: u64, width: usize| {
        let readable = raw::continues(at, count.checked_mul(width as u64)?);
        // SAFETY: as above.
        readable.then(|| unsafe { raw::ints(at, count, width) })
    };
    // SAFETY: the application passed this pointer as an array of pointers.
    let pointers = |count| unsafe { pointers(at, count) };
    // SAFETY: the reader is given the application's pointers for this parameter.
    let reader = || unsafe { changes::Reader::new() };
    // SAFETY: the application passed this pointer as a C string.
    let string = |at| unsafe { raw::string(at) };
    let blobs = |count: u8, lengths: Option<&Ints>, is_text: bool| {
        let pointers = ints(at, word(count), WORD)?;
        let blob = |(index, &at): (usize, &u64)| match lengths.map_or(0, |all| all[index]) {
            _ if at == 0 => Some(None),
            0 if is_text => Some(Some(string(at).into())),
            length => Some(Some(bytes(at, length)?.into())),
        };
        pointers.iter().enumerate().map(blob).collect::<Option<_>>().map(Value::Blobs)
    };

    Some(match kind {
        Kind::Handles(_, count) | Kind::WaitList(count) => {
            Value::Ids(ints(at, word(count), WORD)?.into_iter().map(handles::id).collect())
        }
        Kind::Lengths(count) => Value::Ints(ints(at, word(count), WORD)?),
        Kind::Addresses(count) => pointers(word(count))?,
        Kind::Triple => Value::Ints(ints(at, 3, WORD)?),
        Kind::SyncPoints(count) | Kind::Uints(count) => Value::Ints(ints(at, word(count), 4)?),
        Kind::Ulongs(count) => Value::Ints(ints(at, word(count), 8)?),
        Kind::Format => Value::Ints(ints(at, 2, 4)?),
        Kind::Region(of) if word(of) == u64::from(cl::CL_BUFFER_CREATE_TYPE_REGION) => {
            Value::Ints(ints(at, 2, WORD)?)
        }
        Kind::Descriptor => {
            let field = |&(offset, width)| Some(ints(at + offset as u64, 1, width)?[0]);
            let mut fields = raw::DESCRIPTOR.iter().map(field).collect::<Option<Ints>>()?;
            fields[9] = handles::id(fields[9]).to_int();
            Value::Ints(fields)
        }
        // SAFETY: the application passed this pointer as a property list.
        Kind::Properties(list) => Value::Ints(unsafe { properties(list, at) }),

        Kind::Text | Kind::Options => Value::from_bytes(string(at)),
        Kind::Texts(count) => blobs(count, None, true)?,
        Kind::Sources(count, lengths) if word(lengths) == 0 => blobs(count, None, true)?,
        Kind::Binaries(_, lengths) if word(lengths) == 0 => return None,
        Kind::Sources(count, lengths) | Kind::Binaries(count, lengths) => {
            let lengths = ints(word(lengths), word(count), WORD)?;
            blobs(count, Some(&lengths), matches!(kind, Kind::Sources(..)))?
        }
        Kind::Data(length) => Value::from_bytes(bytes(at, word(length))?),
        Kind::FillColor => Value::from_bytes(bytes(at, 16)?),
        // SAFETY: the application passed this pointer as the value of this exec info.
        Kind::ExecInfo(name, length) => unsafe { exec_info(word(name) as u32, at, word(length))? },
        Kind::BaseConfig => reader().base_config(at)?,
        Kind::Changes(ChangeList::Configs, count) => {
            reader().configs(at, word(count), word(count + 1))?
        }
        Kind::Changes(list, count) => {
            reader().recording(handles::id(word(1)), list, at, word(count))?
        }
        Kind::Words(length) => Value::Ints(ints(at, word(length) / WORD as u64, WORD)?),

        Kind::Callback(notify, user_data) => {
            // SAFETY: the application passed this function for this parameter.
            Value::Callback(unsafe {
                callbacks::bind(notify, at as usize, word(user_data) as usize)
            })
        }
        Kind::OutInfo(name, capacity) if info::type_of(word(name) as u32) == Type::Binaries => {
            // More entries than any context has devices would only be memory that follows the array.
            pointers((word(capacity) / WORD as u64).min(256))?
        }
        kind if kind.is_output() => Value::Present,
        _ => return None,
    })
}

/// Reads a property list, with its terminator.
///
/// # Safety
/// There is a terminated list at `at`.
unsafe fn properties(list: PropertyList, at: u64) -> Ints {
    const BY_COUNTS: [u64; 2] =
        [cl::CL_DEVICE_PARTITION_BY_COUNTS as u64, cl::CL_DEVICE_PARTITION_BY_COUNTS_EXT];
    const BY_NAMES: u64 = cl::CL_DEVICE_PARTITION_BY_NAMES_EXT;
    let width = raw::property_width(list);
    let is_partition = matches!(list, PropertyList::Partition | PropertyList::PartitionExt);
    let mut ints = Ints::new();
    let mut next = || {
        // SAFETY: the list has not ended yet.
        ints.push(unsafe { raw::int(at + (ints.len() * width) as u64, width) });
        (ints[ints.len() - 1], list.element(&ints, ints.len() - 1))
    };
    loop {
        match next() {
            (0, Element::Name) => break,
            // Applications often leave out the terminator that should follow these two lists.
            (name, Element::Name) if is_partition && BY_COUNTS.contains(&name) => {
                while next().0 != 0 {}
                break;
            }
            (BY_NAMES, Element::Name) if is_partition => {
                while next().0 as i32 != -1 {}
                break;
            }
            _ => {}
        }
    }
    raw::map_handles(list, &mut ints, |_, pointer| handles::id(pointer).to_int());
    ints
}
