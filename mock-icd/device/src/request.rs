//! One call being served: its checks, its objects and its reply.

use std::cell::Cell;
use std::sync::Arc;

use cltape_api::{Call, Class, Entry, Group, Id, Kind, Reply, Value, cl, info, status_name};
use cltape_format::session::Report;
use cltape_profile::{Check, Quirk, Version};
use parking_lot::MutexGuard;

use crate::Shared;
use crate::checks::{Refusal, is_probe};
use crate::kernel::Kernel;
use crate::machine::Device;
use crate::state::{State, Typed};

pub(crate) type Result<T = ()> = std::result::Result<T, Rejection>;

pub(crate) enum Rejection {
    /// The check that the call failed, and how.
    Check(Check, String),
    /// What the device could do and cltape cannot.
    NotEmulated(&'static str),
}

/// Rejects the call.
macro_rules! reject {
    ($check:ident, $($reason:tt)*) => {
        return Err($crate::request::Rejection::Check(
            cltape_profile::Check::$check,
            format!($($reason)*),
        ))
    };
}

/// Rejects a call that cannot be carried out unless the condition holds.
macro_rules! require {
    ($holds:expr, $check:ident, $($reason:tt)*) => {
        let holds = $holds;
        if !holds {
            $crate::request::reject!($check, $($reason)*);
        }
    };
}

/// Rejects a call unless the condition holds, the driver lets it pass, or a checked run carries on.
macro_rules! check {
    ($request:expr, $holds:expr, $check:ident, $($reason:tt)*) => {
        $crate::request::require!(
            $holds
                || $request.waives(cltape_profile::Check::$check)
                || $request.carries_on(cltape_profile::Check::$check, &format!($($reason)*)),
            $check,
            $($reason)*
        )
    };
}

pub(crate) use {check, reject, require};

pub(crate) struct Request<'a> {
    pub(crate) mock: &'a Arc<Shared>,
    pub(crate) call: &'a Call,
    pub(crate) state: MutexGuard<'a, State>,
    /// The device that the call's first handle leads to.
    pub(crate) device: &'a Device,
    pub(crate) reply: Reply,
    /// The call broke a rule, and the driver let it pass.
    pub(crate) waived: Cell<bool>,
    /// The last rule that a checked run has carried on past.
    pub(crate) passed: Cell<Option<Check>>,
    /// Where one check covers several limits, the query of the one that the call exceeds.
    pub(crate) exceeded: Cell<Option<(Check, u32)>>,
    /// A layer above makes the call, not the application.
    pub(crate) is_aside: bool,
}

impl<'a> Request<'a> {
    pub(crate) fn new(mock: &'a Arc<Shared>, call: &'a Call) -> Request<'a> {
        Request::about(mock, call, call.subject())
    }

    #[inline]
    pub(crate) fn about(mock: &'a Arc<Shared>, call: &'a Call, subject: Id) -> Request<'a> {
        let (state, device) = (mock.state.lock(), mock.machine.first_device());
        let mut request = Request {
            mock,
            call,
            state,
            device,
            reply: Reply::default(),
            waived: Cell::default(),
            passed: Cell::default(),
            exceeded: Cell::default(),
            is_aside: false,
        };
        request.device = request.root(subject).unwrap_or(device);
        request
    }

    pub(crate) fn serve(mut self) -> Reply {
        if let Err(rejection) = self.dispatch() {
            self.reply.status = self.status_of(rejection);
        }
        if let Some(checker) =
            self.mock.checker.as_ref().filter(|_| self.call.row().role.command().is_none())
        {
            checker.observe(self.call, &self.reply, self.is_aside);
        }
        self.run_due();
        self.reply
    }

    /// Tells of a rejection, and does what the driver does.
    fn status_of(&mut self, rejection: Rejection) -> i32 {
        let (entry, mock, send) = (self.call.row().symbol(), self.mock, &self.mock.messages.send);
        let (check, reason) = match rejection {
            Rejection::Check(check, reason) => {
                self.report_refusal(check, &reason);
                (check, format!("{reason} [{}]", check.name()))
            }
            Rejection::NotEmulated(what) => {
                mock.warn(format!(
                    "{entry} fails because cltape does not emulate {what}; {} may well have it",
                    self.device
                ));
                return cl::CL_INVALID_OPERATION;
            }
        };
        let status = match self.device.quirks.of(check) {
            Quirk::Accepted => cl::CL_SUCCESS,
            // The calls of OpenCL 1.1 have no descriptor to blame.
            Quirk::Status(cl::CL_INVALID_IMAGE_DESCRIPTOR)
                if matches!(self.call.entry, Entry::clCreateImage2D | Entry::clCreateImage3D) =>
            {
                cl::CL_INVALID_IMAGE_SIZE
            }
            Quirk::Status(status) => status,
            Quirk::Crash(signal) => MutexGuard::unlocked(&mut self.state, || {
                send(Report::Refused(format!("{entry} crashes {}: {reason}", self.device)));
                mock.host.crash(signal)
            }),
            Quirk::Hang => MutexGuard::unlocked(&mut self.state, || {
                send(Report::Hanging(format!("{entry} hangs {}: {reason}", self.device)));
                loop {
                    std::thread::park();
                }
            }),
        };
        // It is the loader that asks for the suffix.
        let is_loaders = self.call.query() == Some(cl::CL_PLATFORM_ICD_SUFFIX_KHR);
        let explain =
            || send(Report::Refused(format!("{entry} gave {}: {reason}", status_name(status))));
        if self.is_aside || is_loaders {
            return status;
        }
        if mock.verbose {
            explain();
        } else if mock.checker.is_none() && status != cl::CL_SUCCESS && !is_probe(check) {
            mock.said_rejection.call_once(explain);
        }
        status
    }

    pub(crate) fn refusal(&self, check: Check) -> Refusal<'a> {
        let exceeded = self.exceeded.get().filter(|(of, _)| *of == check).map(|(_, query)| query);
        Refusal { call: self.call, device: self.device, check, exceeded }
    }

    fn report_refusal(&self, check: Check, reason: &str) {
        // One work-group can be above several limits, and is one mistake.
        let is_size = |check| (Check::WorkGroupTooWide..=Check::WorkItemTooLarge).contains(&check);
        let is_repeat = self.passed.replace(Some(check)).is_some_and(is_size) && is_size(check);
        if let Some(checker) = self.mock.checker.as_ref().filter(|_| !self.is_aside && !is_repeat) {
            let kernel =
                self.state.find::<Kernel>(self.call.launched().unwrap_or(self.call.subject()));
            checker.refused(&self.refusal(check), kernel.map(Kernel::name), reason);
        }
    }

    /// Whether a checked run reports this refusal, and then carries the call out all the same.
    pub(crate) fn carries_on(&self, check: Check, reason: &str) -> bool {
        let checker = self.mock.checker.as_ref().filter(|_| !self.is_aside);
        let carries_on = checker.is_some_and(|checker| checker.carries_on(&self.refusal(check)));
        if carries_on {
            self.report_refusal(check, reason);
        }
        carries_on
    }

    pub(crate) fn waives(&self, check: Check) -> bool {
        let waives = self.device.quirks.of(check) == Quirk::Accepted;
        self.waived.set(self.waived.get() || waives);
        waives
    }

    /// Whether the spec dropped a rule in the device's version or before, and the driver did too.
    pub(crate) fn has_dropped(&self, check: Check, version: Version) -> bool {
        self.device.version() >= version && !self.device.quirks.checks.contains_key(&check)
    }

    pub(crate) fn since(&self, version: Version) -> bool {
        self.device.platform_version >= version
    }

    /// The root device that a live handle leads to.
    #[inline]
    pub(crate) fn root(&self, id: Id) -> Option<&'a Device> {
        let machine = &self.mock.machine;
        match id.class()? {
            Class::Platform => machine.platform(id)?.devices.first(),
            Class::Device => machine.root(id),
            _ => machine.root(self.state.objects.get(id)?.root),
        }
    }

    pub(crate) fn is_live(&self, id: Id, class: Class) -> bool {
        match class {
            Class::Platform => self.mock.machine.platform(id).is_some(),
            _ => id.is(class) && self.root(id).is_some(),
        }
    }

    pub(crate) fn invalid(&self, id: Id, class: Class) -> Rejection {
        let check = match class {
            Class::Platform => Check::InvalidPlatform,
            Class::Device | Class::SubDevice => Check::InvalidDevice,
            Class::Context => Check::InvalidContext,
            Class::Queue => Check::InvalidQueue,
            // No call on a semaphore, a mutable command or an accelerator gets this far.
            Class::Semaphore | Class::MutableCommand | Class::Accelerator => Check::InvalidMem,
            Class::Mem | Class::Foreign => Check::InvalidMem,
            Class::Sampler => Check::InvalidSampler,
            Class::Program => Check::InvalidProgram,
            Class::Kernel => Check::InvalidKernel,
            Class::Event => Check::InvalidEvent,
            Class::CommandBuffer => Check::InvalidCommandBuffer,
        };
        Rejection::Check(check, self.state.why_invalid(id, class))
    }

    pub(crate) fn get<T: Typed>(&self, id: Id) -> Result<&T> {
        self.state.find(id).ok_or_else(|| self.invalid(id, T::CLASS))
    }

    pub(crate) fn get_mut<T: Typed>(&mut self, id: Id) -> Result<&mut T> {
        self.get::<T>(id)?;
        Ok(self.state.find_mut(id).expect("it has just been found"))
    }

    /// The context of the call's first handle.
    pub(crate) fn context(&self) -> Id {
        self.state.context_of(self.call.subject())
    }

    /// An object that a command uses.
    pub(crate) fn get_in_context<T: Typed>(&self, id: Id) -> Result<&T> {
        let (found, own) = (self.get(id)?, self.state.context_of(id));
        check!(
            self,
            own == self.context(),
            OtherContext,
            "{id} is of {own}, not of {}",
            self.context()
        );
        Ok(found)
    }

    /// Creates the object that the call returns.
    pub(crate) fn create<T: Typed>(&mut self, parents: &[Id], state: T) -> Id {
        let id = self.state.create(self.device.id, parents, state);
        self.reply.result = Value::Id(id);
        id
    }

    /// Writes through the output parameter of this name, unless it is null.
    pub(crate) fn put(&mut self, name: &str, value: Value) {
        let found =
            self.call.params().position(|(param, given)| param.name == name && !given.is_null());
        if let Some(position) = found {
            self.reply.set(position, value);
        }
    }

    /// Answers a query. `None` is for a name that is not known.
    pub(crate) fn answer(&mut self, value: Option<Value>) -> Result {
        let name = self.call.query().unwrap_or(0);
        let spelled = || {
            let known = Group::QueryName.name(name.into());
            known.map_or_else(|| format!("{name:#x}"), str::to_owned)
        };
        let Some(value) = value else {
            reject!(QueryUnknown, "{} does not answer {}", self.device, spelled());
        };
        let at = self.call.position(|kind| matches!(kind, Kind::OutInfo(..))).expect("a query");
        let (size, room) = (info::type_of(name).size_of(&value), self.call.values[at - 1].int());
        if !self.call.values[at].is_null() {
            check!(self, size <= room, QueryTooSmall, "{} needs {size} B, not {room} B", spelled());
            self.reply.set(at, value);
        }
        self.reply.set(at + 1, Value::Int(size));
        Ok(())
    }

    /// Answers a call that fills a list. It has room for some items, and a place for their count.
    pub(crate) fn list(&mut self, count: usize, items: impl FnOnce(usize) -> Value) -> Result {
        let at = self.call.position(|kind| kind == Kind::Entries).expect("a list");
        let room = usize::try_from(self.call.values[at].int()).unwrap_or(usize::MAX);
        if !self.call.values[at + 1].is_null() {
            check!(
                self,
                room > 0,
                ListMalformed,
                "there is a list to fill, with room for 0 entries"
            );
            self.reply.set(at + 1, items(room.min(count)));
        }
        self.reply.set(at + 2, Value::Int(count as u64));
        Ok(())
    }
}

pub(crate) fn int(number: impl Into<u64>) -> Option<Value> {
    Some(Value::Int(number.into()))
}

pub(crate) fn ints(numbers: &[u64]) -> Option<Value> {
    Some(Value::Ints(numbers.into()))
}

pub(crate) fn handle(id: Id) -> Option<Value> {
    Some(Value::handle(id))
}

pub(crate) fn text(text: impl AsRef<[u8]>) -> Option<Value> {
    Some(Value::from_bytes(&[text.as_ref(), b"\0"].concat()))
}

/// The names and values of a property list, which must not repeat a name.
pub(crate) fn pairs(list: &[u64], repeated: Check) -> Result<Vec<(u64, u64)>> {
    let mut found = Vec::new();
    for &[name, value] in list.as_chunks().0 {
        if found.iter().any(|&(earlier, _)| earlier == name) {
            return Err(Rejection::Check(repeated, format!("the property {name:#x} is repeated")));
        }
        found.push((name, value));
    }
    Ok(found)
}
