//! The arguments of a call in a script, one kind at a time.

use cltape_api::info::{self, Type};
use cltape_api::{Call, Class, Extension, Kind, Notify, Role, Source, Value, cl};
use cltape_source::ParamKind;
use cltape_state::Rows;

use super::lower::Lowering;
use super::{Content, DUMMY, Op, Purpose, Span, address};
use crate::flow::{Definedness, Facts};
use crate::numbers::UNWRITTEN;
use crate::trace::{Item, named};

/// Another driver's answer may be longer than the recorded one.
const ANSWER_ROOM: u64 = 64 << 10;
const BINARY_ROOM: u64 = 64 << 20;
/// Applications overstate their room, and name more memory than they have when they test for errors.
const LARGEST_ROOM: u64 = 256 << 20;

/// Whether a kernel's argument is a handle, and so as wide as a pointer.
pub(crate) fn is_handle(call: &Call, facts: &Facts) -> bool {
    let value = call.find(|kind| matches!(kind, Kind::Argument(_)));
    let takes_buffer = |kind| matches!(kind, ParamKind::Global | ParamKind::Constant);
    let is_null = value.bytes().iter().all(|&byte| byte == 0);
    !value.id().is_null()
        || (is_null && facts.param.as_ref().is_some_and(|it| takes_buffer(it.kind)))
}

/// Whether a recorder can have written this value. A number in place of a pointer would reach the
/// driver as an address.
fn fits(kind: Kind, value: &Value) -> bool {
    match value {
        Value::Null => true,
        Value::Int(_) => kind.is_scalar(),
        _ if kind.is_scalar() => false,
        Value::Address(_) | Value::Pointers(_) => true,
        Value::Import(_) | Value::Changes(_) => false,
        Value::Present => kind.is_output(),
        Value::Id(_) => matches!(kind, Kind::Handle(_) | Kind::Argument(_)),
        Value::Ids(_) => matches!(kind, Kind::Handles(..) | Kind::WaitList(_)),
        Value::Blobs(_) => matches!(kind, Kind::Texts(_) | Kind::Sources(..) | Kind::Binaries(..)),
        Value::Callback(_) => matches!(kind, Kind::Callback(..)),
        Value::Bytes(_) => matches!(
            kind,
            Kind::Text
                | Kind::Options
                | Kind::Data(_)
                | Kind::FillColor
                | Kind::Argument(_)
                | Kind::ExecInfo(..)
        ),
        Value::Ints(_) => matches!(
            kind,
            Kind::Sizes(_)
                | Kind::Triple
                | Kind::Addresses(_)
                | Kind::SyncPoints(_)
                | Kind::Properties(_)
                | Kind::Format
                | Kind::Descriptor
                | Kind::Region(_)
                | Kind::Lengths(_)
                | Kind::Words(_)
                | Kind::ExecInfo(..)
                | Kind::OutInfo(..)
        ),
    }
}

/// What replay can answer, and a script cannot issue.
fn unsupported(call: &Call) -> Option<&'static str> {
    let wants_handle = !call.find(|kind| matches!(kind, Kind::OutObject(_))).is_null();
    match call.row().extension {
        Some(Extension::cl_khr_semaphore) => Some("a semaphore"),
        Some(Extension::cl_intel_accelerator) => Some("an accelerator"),
        Some(Extension::cl_qcom_recordable_queues) => Some("a recordable queue"),
        Some(Extension::cl_khr_command_buffer_mutable_dispatch) => Some("mutable dispatch"),
        _ if wants_handle => Some("mutable dispatch"),
        _ => call
            .import()
            .filter(|&source| source != Source::HostMemory)
            .map(|_| "memory that is imported by a descriptor"),
    }
}

impl Lowering<'_> {
    /// Why a call cannot be issued, if it cannot.
    pub(super) fn obstacle(&self, item: &Item, facts: &Facts) -> Option<&'static str> {
        if let Some(what) = item.call.outside().or_else(|| unsupported(&item.call)) {
            return Some(what);
        }
        if named(&item.call).any(|id| id.is(Class::Foreign)) {
            return Some("a handle that is not an OpenCL object");
        }
        let has_object = named(&item.call).all(|id| id.is_fixed() || self.objects.contains(&id));
        let is_left_out =
            |at: &usize| self.script.left_out.binary_search_by_key(at, |it| it.0).is_ok();
        if !has_object || facts.needs.iter().any(is_left_out) {
            return Some("an input from a call that was left out");
        }
        item.call.params().find_map(|(param, value)| match (param.kind, value) {
            (kind, _) if !fits(kind, value) => Some("a value that no application can pass"),
            (Kind::SvmPtr, Value::Address(_)) if item.role() == Role::Set && item.succeeded() => {
                facts.pointers.is_empty().then_some("system SVM")
            }
            (Kind::HostPtr | Kind::SvmPtr | Kind::Opaque, _) => None,
            (_, Value::Address(_)) => Some("an argument that could not be read"),
            _ => None,
        })
    }

    /// The call to issue, and where it puts what it reads.
    pub(super) fn arguments(
        &mut self,
        at: usize,
        item: &Item,
        facts: &Facts,
    ) -> (Call, Option<Span>) {
        let (mut call, mut output) = (item.call.clone(), None);
        for (position, (param, value)) in item.call.params().enumerate() {
            let values = &mut call.values;
            match (param.kind, value) {
                (Kind::HostPtr, Value::Null) => self.mark_unwritten(at, facts, &mut call),
                (Kind::HostPtr | Kind::SvmPtr, &Value::Address(base)) => {
                    let base = base.address();
                    let pointer = self.returned(base, facts).unwrap_or_else(|| {
                        self.host_memory(at, (item, facts), (param.kind, base), &mut output)
                    });
                    values[position] = Value::Address(pointer.into());
                }
                (Kind::Addresses(_) | Kind::ExecInfo(..), Value::Ints(addresses)) => {
                    let known = |&it: &u64| {
                        self.returned(it, facts).unwrap_or(it.min(1) * address(DUMMY, 0))
                    };
                    values[position] = Value::Ints(addresses.iter().map(known).collect());
                }
                (Kind::Opaque, Value::Address(_)) => {
                    values[position] = Value::Address(address(DUMMY, 0).into())
                }
                // The application frees the memory itself, in a later call that must wait for this.
                (Kind::Callback(Notify::SvmFree, _), Value::Callback(_)) if item.succeeded() => {
                    self.at_end.entry(at).or_default();
                }
                // Without its callback a build is over when it returns.
                (Kind::Callback(Notify::Built, data), Value::Callback(_)) => {
                    (values[position], values[usize::from(data)]) = (Value::Null, Value::Null);
                    break;
                }
                (Kind::OutInfo(_, capacity), Value::Present) => {
                    let capacity = &mut values[usize::from(capacity)];
                    let least =
                        if item.succeeded() && varies(&item.call) { ANSWER_ROOM } else { 0 };
                    *capacity = Value::Int(capacity.int().clamp(least, LARGEST_ROOM));
                }
                (Kind::OutInfo(..), Value::Ints(places)) => {
                    let place = |&it: &u64| if it == 0 { 0 } else { self.room(at, BINARY_ROOM) };
                    values[position] = Value::Ints(places.iter().map(place).collect());
                }
                _ => {}
            }
            // The recording may be of a machine whose pointers have another width.
            let (length, words) = match (param.kind, value) {
                _ if item.error().is_some() => continue,
                (Kind::Argument(length), _) if is_handle(&item.call, facts) => (length, 1),
                (Kind::Words(length) | Kind::ExecInfo(_, length), Value::Ints(all)) => {
                    (length, all.len())
                }
                _ => continue,
            };
            call.values[usize::from(length)] = Value::Int((words * size_of::<usize>()) as u64);
        }
        (call, output)
    }

    /// The place of a recorded address in memory that a driver gave.
    fn returned(&self, recorded: u64, facts: &Facts) -> Option<u64> {
        let (_, by, offset) = facts.pointers.iter().find(|pointer| pointer.0 == recorded)?;
        Some(self.given.get(by)?.address + offset)
    }

    /// Host memory in place of the application's at `base`.
    fn host_memory(
        &mut self,
        at: usize,
        (item, facts): (&Item, &Facts),
        (kind, base): (Kind, u64),
        output: &mut Option<Span>,
    ) -> u64 {
        // A copy names two pointers, and its rows begin at one of them.
        let is_there = |rows: &Rows| {
            (rows.start() == base || (kind == Kind::HostPtr && rows.start() > base))
                && (item.error().is_none() || rows.span().end - base <= LARGEST_ROOM)
        };
        let input = facts.input.filter(is_there);
        let Some(rows) = input.or(facts.output.filter(is_there)) else {
            let sizes = item.call.params().filter(|(param, _)| param.kind == Kind::Size);
            let largest = sizes.map(|(_, size)| size.int()).max().unwrap_or(0);
            return self.room(at, largest.clamp(ANSWER_ROOM, LARGEST_ROOM));
        };
        let lent = facts.allocates.as_ref().filter(|store| store.shared.is_some());
        let purpose = match (lent, input) {
            (Some(_), _) => Purpose::Lent,
            (_, Some(_)) => Purpose::Input,
            _ => Purpose::Output,
        };
        let size = rows.span().end - base;
        let sent = item.sent().filter(|sent| input.is_some() && sent.length == rows.length());
        let whole = sent.filter(|sent| sent.length == size && lent.is_none());
        let block = self.allocate(size, whole.map_or(Content::Filled(0), Content::Data), purpose);
        let span = Span::of(rows, address(block, rows.start() - base));
        if let Some(data) = sent.filter(|_| whole.is_none()) {
            self.script.ops.push(Op::Store { to: span, data });
        }
        match lent {
            Some(store) => _ = self.shared.insert(store.number, (span, None)),
            None => self.at_end.entry(at).or_default().push(Op::Free { block }),
        }
        if purpose == Purpose::Output {
            *output = Some(span);
        }
        address(block, 0)
    }

    /// Memory that lasts until the call, or its command, is over.
    fn room(&mut self, at: usize, size: u64) -> u64 {
        let block = self.allocate(size, Content::Filled(0), Purpose::Output);
        self.at_end.entry(at).or_default().push(Op::Free { block });
        address(block, 0)
    }

    /// Has new memory start with a known pattern, so that a check can tell what nothing wrote.
    fn mark_unwritten(&mut self, at: usize, facts: &Facts, call: &mut Call) {
        let is_wanted = facts.definedness == Definedness::Undefined && self.reaches_check[at];
        let Some(store) = facts.allocates.as_ref().filter(|_| is_wanted) else { return };
        let block = self.allocate(store.size, Content::Filled(UNWRITTEN), Purpose::Input);
        self.at_end.entry(at).or_default().push(Op::Free { block });
        for (param, value) in call.row().params.iter().zip(&mut call.values) {
            match param.kind {
                Kind::HostPtr => *value = Value::Address(address(block, 0).into()),
                Kind::Flags(_) => *value = Value::Int(value.int() | cl::CL_MEM_COPY_HOST_PTR),
                _ => {}
            }
        }
    }
}

/// Whether the size of a query's answer depends on who answers.
fn varies(call: &Call) -> bool {
    let answer = info::type_of(call.query().unwrap_or(0));
    let is_list =
        matches!(answer, Type::Uints | Type::Sizes | Type::Handles(_) | Type::Properties(_));
    // The size of this answer is part of its question.
    let is_asked_for = call.query() == Some(cl::CL_KERNEL_LOCAL_SIZE_FOR_SUB_GROUP_COUNT);
    (is_list && !is_asked_for) || matches!(answer, Type::Text | Type::Raw | Type::Strings)
}
