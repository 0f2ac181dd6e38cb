//! One call to a driver: values to C arguments, and what it wrote back to a reply.

use std::sync::{Arc, OnceLock};

use cltape_api::info::{self, Type};
use cltape_api::{
    Call, Class, Entry, Id, Kind, MAX_PARAMS, Origin, Pointer, Reply, Returns, Role, Setting,
    Value, cl,
};

use super::callbacks::{self, Bound};
use super::objects::Objects;
use super::scratch::Scratch;
use crate::answer;
use crate::raw::{self, WORD};

/// Applications overstate the room that they have. No answer or list is larger than these.
const LARGEST_ANSWER: u64 = 256 << 20;
const LONGEST_LIST: u64 = 1 << 20;

/// Marks an output, so that one that the driver leaves alone is left alone for the application too.
const UNWRITTEN: u64 = 0xC17A_9E00_C17A_9E01;

pub(super) struct Forward<'a> {
    pub(super) call: &'a Call,
    pub(super) objects: &'a Arc<Objects>,
    pub(super) platform: u32,
    pub(super) scratch: &'a Scratch,
}

/// Whether the driver would follow an address that neither the application nor an allocator gave.
#[inline]
fn is_bare_address(kind: Kind, value: &Value) -> bool {
    match (kind, value) {
        (_, Value::Address(pointer)) => !pointer.can_be_passed(),
        (_, Value::Import(import)) => !import.given.can_be_passed(),
        (_, Value::Changes(changes)) => changes.iter().any(|change| match change.setting {
            Setting::ExecInfo => is_bare_address(Kind::ExecInfo(0, 0), &change.value),
            _ => is_bare_address(Kind::Opaque, &change.value),
        }),
        (_, Value::Int(int)) => *int != 0 && !kind.is_scalar(),
        (Kind::Addresses(_) | Kind::ExecInfo(..) | Kind::OutInfo(..), Value::Ints(addresses)) => {
            addresses.iter().any(|&address| address != 0)
        }
        _ => false,
    }
}

/// The row that has the C signature of a call's function.
pub(super) fn c_entry(call: &Call) -> Entry {
    call.row().like.filter(|_| call.row().origin == Origin::Recorded).unwrap_or(call.entry)
}

impl Forward<'_> {
    /// The reply, and the word that the function returned.
    pub(super) fn run(&self, function: usize) -> (Reply, u64) {
        let row = self.call.row();
        let mut words = [0; MAX_PARAMS];
        let mut callback = None;
        for (position, (param, value)) in self.call.params().enumerate() {
            if is_bare_address(param.kind, value) {
                return (Reply::status(cl::CL_INVALID_VALUE), 0);
            }
            words[position] = self.argument(position, param.kind, value);
            if let (Kind::Callback(notify, data), Value::Callback(function)) = (param.kind, value) {
                callback = Some((notify, position, usize::from(data), function));
            }
        }
        let bound = callback.map(|(notify, position, data, callback)| {
            let subject =
                if row.role == Role::Create { OnceLock::new() } else { self.call.subject().into() };
            let (callback, objects) = (callback.clone(), self.objects.clone());
            let bound = Arc::new(Bound { callback, subject, objects, platform: self.platform });
            (words[position], words[data]) = callbacks::register(notify, bound.clone());
            bound
        });
        let words = &words[..row.params.len()];

        let library = &self.objects.platforms[self.platform as usize].library;
        // A launch in a recording has that recording before its C arguments.
        let (entry, own) = (c_entry(self.call), usize::from(row.origin == Origin::Recorded));
        // SAFETY: each word is the application's own argument, or points to a copy in `scratch`.
        let returned = unsafe { library.invoke(entry, function, &words[own..]) };

        let mut reply = Reply::default();
        if row.returns == Returns::Status {
            reply.status = returned as i32;
        } else if row.params.last().is_some_and(|last| last.kind == Kind::Errcode) {
            // SAFETY: `argument` always makes room for the error code.
            reply.status = unsafe { raw::int(words[words.len() - 1], 4) } as i32;
        }
        reply.result = match (row.returns, bound) {
            (Returns::Object(_), _) if returned == 0 => Value::Null,
            (Returns::Object(class), Some(bound)) => Value::handle(bound.subject(class, returned)),
            (Returns::Object(class), None) => Value::Id(self.adopt(class, returned)),
            // SAFETY: the driver has just returned this pointer.
            (Returns::Pointer, _) => Value::pointer(unsafe { Pointer::from_c(returned) }),
            _ => Value::Null,
        };
        for (position, param) in row.params.iter().enumerate() {
            if param.kind.is_output() && words[position] != 0 {
                // SAFETY: `argument` made room for this output, and for its size or count.
                let output = unsafe { self.output(param.kind, position, words, reply.status) };
                reply.outputs.extend(output.map(|value| (position as u8, value)));
            }
        }
        (reply, returned)
    }

    fn int(&self, position: u8) -> u64 {
        self.call.values[usize::from(position)].int()
    }

    fn answer_type(&self) -> Type {
        info::type_of(self.call.query().unwrap_or(0))
    }

    fn capacity(&self, position: u8) -> u64 {
        answer::narrow(self.answer_type(), self.int(position).min(LARGEST_ANSWER))
    }

    fn entries(&self, position: u8) -> u64 {
        self.int(position).min(LONGEST_LIST)
    }

    fn adopt(&self, class: Class, pointer: u64) -> Id {
        self.objects.adopt(class, pointer, self.platform)
    }

    fn argument(&self, position: usize, kind: Kind, value: &Value) -> u64 {
        let scratch = self.scratch;
        let ints = |width, count| scratch.ints(width, count, value.ints().iter().copied());
        let marked = |width| scratch.ints(width, 1, std::iter::once(UNWRITTEN));
        let pointer = |id: u64| Id::from_int(id).map_or(0, |id| self.objects.pointer(id));
        match (kind, value) {
            (Kind::Capacity, _) => self.capacity(position as u8),
            (Kind::Entries, _) => self.entries(position as u8),
            (Kind::Errcode, _) => scratch.zeroed(4),
            // Only the size says how much of an answer is there, so it is asked for with any answer.
            (Kind::OutInfoSize | Kind::OutCount, Value::Null)
                if self.call.values[position - 1].is_null() =>
            {
                0
            }
            (Kind::OutInfoSize, _) => marked(WORD),
            (Kind::OutCount, _) => marked(4),
            (_, Value::Null | Value::Int(_) | Value::Address(_)) => value.int(),
            (_, Value::Import(import)) => import.given.address(),

            (Kind::Handle(_), _) => self.objects.pointer(value.id()),
            (Kind::Handles(_, count) | Kind::WaitList(count), _) => {
                let pointers = value.ids().iter().map(|&id| self.objects.pointer(id));
                scratch.ints(WORD, self.int(count), pointers)
            }
            (Kind::Argument(_), Value::Id(id)) => {
                scratch.ints(WORD, 1, std::iter::once(self.objects.pointer(*id)))
            }
            (
                Kind::Argument(size) | Kind::Data(size) | Kind::ExecInfo(_, size),
                Value::Bytes(bytes),
            ) => scratch.bytes(self.int(size), bytes),
            (Kind::FillColor, _) => scratch.bytes(16, value.bytes()),
            (Kind::Text | Kind::Options, _) => scratch.bytes(0, value.bytes()),
            (Kind::Texts(count) | Kind::Sources(count, _) | Kind::Binaries(count, _), _) => {
                let lengths = self.call.find(|kind| matches!(kind, Kind::Lengths(_))).ints();
                let pointers = value.blobs().iter().enumerate().map(|(index, blob)| {
                    let length = lengths.get(index).copied().unwrap_or(0);
                    blob.as_ref().map_or(0, |blob| scratch.bytes(length, blob))
                });
                scratch.ints(WORD, self.int(count), pointers)
            }
            (Kind::Sizes(count) | Kind::Addresses(count) | Kind::Lengths(count), _) => {
                ints(WORD, self.int(count))
            }
            (Kind::Words(size) | Kind::ExecInfo(_, size), _) => {
                ints(WORD, self.int(size) / WORD as u64)
            }
            (Kind::Triple | Kind::Region(_), _) => ints(WORD, 3),
            (Kind::SyncPoints(count) | Kind::Uints(count), _) => ints(4, self.int(count)),
            (Kind::Ulongs(count), _) => ints(8, self.int(count)),
            (Kind::Changes(list, _), _) => self.changes(list, value.changes()),
            (Kind::BaseConfig, _) => self.base_config(value.changes()),
            (Kind::Format, _) => ints(4, 2),
            (Kind::Descriptor, _) => {
                let address = scratch.zeroed(size_of::<cl::cl_image_desc>());
                for (index, (&(offset, width), &int)) in
                    raw::DESCRIPTOR.iter().zip(value.ints()).enumerate()
                {
                    let int = if index == 9 { pointer(int) } else { int };
                    // SAFETY: the field is inside the descriptor.
                    unsafe { raw::write_ints(address + offset as u64, width, [int]) };
                }
                address
            }
            (Kind::Properties(list), _) => {
                let mut ints = value.ints().to_vec();
                raw::map_handles(list, &mut ints, |_, id| pointer(id));
                scratch.ints(raw::property_width(list), 0, ints.into_iter())
            }

            // For binaries, the value is the application's pointers.
            (Kind::OutInfo(_, capacity), _) => {
                ints(WORD, self.capacity(capacity).div_ceil(WORD as u64))
            }
            (Kind::OutHandles(_, count) | Kind::OutSizes(count), _) => {
                ints(WORD, self.entries(count))
            }
            (Kind::OutFormats(count), _) => ints(8, self.entries(count)),
            (Kind::OutStatuses(count), _) => {
                scratch.ints(4, 0, std::iter::repeat_n(UNWRITTEN, self.entries(count) as usize))
            }
            (Kind::OutUint, _) => marked(4),
            (Kind::OutUlong, _) => marked(8),
            (Kind::OutSize | Kind::OutEvent, _) => marked(WORD),
            // When pocl 7.1 refuses a launch, it frees whatever the place for its handle holds.
            (Kind::OutObject(_), _) => scratch.zeroed(WORD),
            _ => 0,
        }
    }

    /// # Safety
    /// `words` came from [`Forward::argument`], and the one at `position` is not null.
    unsafe fn output(
        &self,
        kind: Kind,
        position: usize,
        words: &[u64],
        status: i32,
    ) -> Option<Value> {
        let at = words[position];
        // SAFETY: `argument` made room for each integer that is read below.
        let ints = |count, width| unsafe { raw::ints(at, count, width) };
        let written = |at: u64, width: usize| {
            // SAFETY: as above.
            let int = unsafe { raw::int(at, width) };
            (int != UNWRITTEN & (u64::MAX >> (64 - 8 * width))).then_some(int)
        };
        // The size or count, where there is one, follows what it measures.
        let filled = |room: u64, width| match self.call.row().params[position + 1].kind {
            Kind::Errcode => room,
            _ => written(words[position + 1], width).map_or(room, |count| count.min(room)),
        };
        let identify = |class, pointer| self.objects.identify(class, pointer, self.platform);
        Some(match kind {
            Kind::OutInfoSize => Value::Int(answer::widen(self.answer_type(), written(at, WORD)?)),
            Kind::OutCount | Kind::OutUint => Value::Int(written(at, 4)?),
            Kind::OutUlong => Value::Int(written(at, 8)?),
            Kind::OutSize => Value::Int(written(at, WORD)?),
            Kind::OutStatuses(count) => {
                let statuses = ints(self.entries(count), 4).into_iter();
                let written = statuses.take_while(|&status| status as u32 != UNWRITTEN as u32);
                Value::Ints(written.map(|status| status as i32 as u64).collect())
            }
            _ if status != cl::CL_SUCCESS => return None,
            Kind::OutEvent => Value::handle(self.adopt(Class::Event, written(at, WORD)?)),
            Kind::OutObject(class) => Value::handle(self.adopt(class, written(at, WORD)?)),
            Kind::OutInfo(..) if self.answer_type() == Type::Binaries => {
                self.binaries(position, words[0])
            }
            Kind::OutInfo(_, capacity) => {
                let size = filled(self.capacity(capacity), WORD);
                // SAFETY: the size is within the capacity, and the driver has just written it.
                unsafe { answer::read(self.answer_type(), at, size, identify) }
            }
            Kind::OutHandles(class, entries) => {
                let creates = self.call.row().role == Role::Create;
                let name = |at| if creates { self.adopt(class, at) } else { identify(class, at) };
                Value::Ids(
                    ints(filled(self.entries(entries), 4), WORD).into_iter().map(name).collect(),
                )
            }
            Kind::OutFormats(entries) => Value::Ints(ints(2 * filled(self.entries(entries), 4), 4)),
            Kind::OutSizes(count) => Value::Ints(ints(self.entries(count), WORD)),
            _ => return None,
        })
    }

    /// The binaries that the driver has just written through the application's pointers.
    fn binaries(&self, position: usize, program: u64) -> Value {
        let platform = &self.objects.platforms[self.platform as usize];
        let sizes = platform.info(Entry::clGetProgramInfo, program, cl::CL_PROGRAM_BINARY_SIZES);
        let sizes =
            sizes.as_chunks::<WORD>().0.iter().map(|size| usize::from_ne_bytes(*size) as u64);
        let binaries = self.call.values[position].ints().iter().zip(sizes).map(|(&at, size)| {
            // SAFETY: the driver has just written `size` bytes there.
            (at != 0 && raw::continues(at, size)).then(|| unsafe { raw::bytes(at, size) }.into())
        });
        Value::Blobs(binaries.collect())
    }
}

#[cfg(test)]
mod tests {
    use cltape_api::{Host, Kind, Value};

    use super::is_bare_address;
    use crate::ThisProcess;

    #[test]
    fn a_driver_is_given_no_address_that_came_from_an_integer() {
        let pointer = ThisProcess.allocate(8, 8).unwrap();
        let address = pointer.address();
        assert!(!is_bare_address(Kind::HostPtr, &Value::pointer(pointer)));
        assert!(!is_bare_address(Kind::Addresses(0), &Value::pointers([pointer])));
        assert!(!is_bare_address(Kind::Size, &Value::Int(address)));
        assert!(is_bare_address(Kind::HostPtr, &Value::pointer(address)));
        assert!(is_bare_address(Kind::HostPtr, &Value::Int(address)));
        assert!(is_bare_address(Kind::OutInfo(0, 0), &Value::Ints([address][..].into())));
    }
}
