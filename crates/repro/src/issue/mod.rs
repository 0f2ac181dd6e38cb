//! The process that issues a script's calls to a driver. It tells its parent of each call before it
//! makes it, so that a crash or a hang leaves the guilty one.

mod devices;

use std::ffi::OsString;
use std::fs::File;
use std::io::Write;
use std::path::Path;

use anyhow::{Context, Result, bail};
use cltape_abi::outbound::{self, Vendor};
use cltape_abi::{ThisProcess, crash};
use cltape_api::{
    Call, Driver, Entry, Host, Id, Kind, Origin, Pointer, Reply, Returns, Role, Value, cl,
};
use cltape_format::Blob;
use cltape_state::Rows;
use parking_lot::Mutex;
use rustc_hash::{FxHashMap, FxHashSet};
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use serde::{Deserialize, Serialize};

use crate::data::Data;
use crate::script::{Content, DUMMY, Op, Pitch, Script, Span, Step, split};
use crate::trace::{holds_handle, made, named};

/// The subcommand of this executable that calls [`serve`].
pub const SUBCOMMAND: &str = "issue";

/// The files through which the two processes speak, in the folder of the rerun.
pub(crate) const JOB: &str = "job";
pub(crate) const JOURNAL: &str = "journal";
pub(crate) const BACKTRACE: &str = "backtrace";

/// Where the first crash writes its frames.
static CRASH_FILE: Mutex<Option<File>> = Mutex::new(None);

#[derive(Serialize, Deserialize)]
pub(crate) struct Job<S> {
    pub(crate) script: S,
    pub(crate) capture: OsString,
    pub(crate) data: OsString,
    /// `None` where `cltape mock` or `cltape record` has chosen them.
    pub(crate) drivers: Option<Vec<OsString>>,
    pub(crate) is_unoptimised: bool,
}

/// Ops are named by their positions.
#[derive(Serialize, Deserialize)]
pub(crate) enum Event {
    Started {
        process: u32,
    },
    /// A recorded device has this one in its place.
    Chose {
        recorded: Id,
        identity: [String; 2],
    },
    Began(usize),
    /// The call failed. Any other that began, and is not the last, succeeded.
    Failed(usize, i32),
    Saw(usize, Blob),
    /// The calls have ended: all of them, or at one that later ones depend on.
    Ended {
        is_early: bool,
    },
    BuildLog(String),
    Refused(String),
}

struct Issuer<'a> {
    script: &'a Script,
    driver: Vendor,
    data: Data,
    journal: File,
    objects: FxHashMap<Id, Id>,
    /// The address of each block, and the pitches of a mapped image.
    blocks: FxHashMap<u32, (Pointer, [u64; 2])>,
    sync_points: FxHashMap<(Id, u64), u64>,
    fetched: FxHashSet<Entry>,
    is_unoptimised: bool,
}

pub fn serve(folder: &Path) -> Result<()> {
    let job: Job<Script> = postcard::from_bytes(&std::fs::read(folder.join(JOB))?)?;
    // A reduction crashes this process over and over.
    setrlimit(Resource::Core, Rlimit { current: Some(0), ..getrlimit(Resource::Core) })?;
    // A recorder has a handler of its own, which must see the stack as the driver left it.
    if job.drivers.is_some() {
        *CRASH_FILE.lock() = Some(File::create(folder.join(BACKTRACE))?);
        crash::watch(|_, _| {
            // Other threads that crash wait here, so that none ends the process too early.
            let mut file = CRASH_FILE.lock();
            _ = file.take().map(|mut file| crash::write_backtrace(&mut file));
        });
    }
    let mut issuer = Issuer {
        script: &job.script,
        driver: Vendor::with_cltape(job.drivers.unwrap_or_else(outbound::installed_drivers)),
        data: Data::open(job.capture.as_ref(), job.data.as_ref())?,
        journal: File::options().append(true).open(folder.join(JOURNAL))?,
        objects: FxHashMap::default(),
        blocks: FxHashMap::default(),
        sync_points: FxHashMap::default(),
        fetched: FxHashSet::default(),
        is_unoptimised: job.is_unoptimised,
    };
    issuer.tell(&Event::Started { process: std::process::id() })?;
    let last = match issuer.run() {
        Ok(is_whole) => Event::Ended { is_early: !is_whole },
        Err(error) => Event::Refused(format!("{error:#}")),
    };
    issuer.tell(&last)
}

impl Issuer<'_> {
    fn tell(&self, event: &Event) -> Result<()> {
        Ok((&self.journal).write_all(&postcard::to_stdvec(event)?)?)
    }

    /// False if it stopped before the end.
    fn run(&mut self) -> Result<bool> {
        self.allocate(DUMMY, 64)?;
        for (at, op) in self.script.ops.iter().enumerate() {
            match op {
                Op::Call(step) if !self.call(at, step)? => return Ok(false),
                Op::Call(_) => {}
                &Op::Allocate { block, size, content, .. } => {
                    let start = self.allocate(block, size)?;
                    match content {
                        Content::Filled(0) => {}
                        Content::Filled(byte) => {
                            ThisProcess.write(start, size, &mut |it| it.fill(byte))
                        }
                        Content::Data(data) => self.store(Rows::linear(start, size), data)?,
                    }
                }
                Op::Store { to, data } => self.store(self.rows(to), *data)?,
                Op::Check(check) => {
                    let mut bytes = Vec::new();
                    let rows =
                        self.rows(&check.at).context("the driver gave impossible pitches")?;
                    rows.read(&ThisProcess, &mut |row| bytes.extend_from_slice(row));
                    let blob = Blob::of(&bytes);
                    if Some(blob) != check.recorded {
                        self.data.add(&bytes)?;
                    }
                    self.tell(&Event::Saw(at, blob))?;
                }
                Op::Free { block } => {
                    self.blocks.remove(block).inspect(|(start, _)| ThisProcess.free(*start));
                }
            }
        }
        Ok(true)
    }

    fn allocate(&mut self, block: u32, size: u64) -> Result<Pointer> {
        let start = ThisProcess.allocate(size, 1);
        let start = start.with_context(|| format!("this machine cannot allocate {size} bytes"))?;
        self.blocks.insert(block, (start, [0; 2]));
        Ok(start)
    }

    fn store(&self, to: Option<Rows>, data: Blob) -> Result<()> {
        let to = to.context("the driver gave impossible pitches")?;
        to.write(&ThisProcess, 0, &self.data.read(data)?);
        Ok(())
    }

    fn pointer(&self, address: u64) -> Pointer {
        let (block, offset) = split(address);
        self.blocks.get(&block).map_or(Pointer::NULL, |(start, _)| start.offset(offset))
    }

    fn rows(&self, span: &Span) -> Option<Rows> {
        let pitch = match (span.pitch, self.blocks.get(&split(span.address).0)?.1) {
            (Pitch::Fixed(pitch), _) | (Pitch::Mapped { is_1d_array: false }, pitch) => pitch,
            (Pitch::Mapped { is_1d_array: true }, [_, slice]) => [slice, 0],
        };
        Rows::pitched(self.pointer(span.address), [0; 3], span.size, pitch)
    }

    /// False if the rest of the script cannot go on.
    fn call(&mut self, at: usize, step: &Step) -> Result<bool> {
        self.tell(&Event::Began(at))?;
        if named(&step.call).any(|id| id.is_fixed() && !self.objects.contains_key(&id)) {
            self.choose_devices()?;
        }
        let call = self.translate(&step.call);
        self.fetch(call.entry)?;
        let reply = self.driver.call(&call);
        if !reply.succeeded(&call) {
            self.tell(&Event::Failed(at, reply.status))?;
            if call.row().role == Role::Build
                && let Some(log) = self.build_log(call.subject())
            {
                self.tell(&Event::BuildLog(log))?;
            }
            let had_succeeded = step.reply.as_ref().is_some_and(|it| it.succeeded(&step.call));
            return Ok(!(had_succeeded && step.is_compared && call.row().role != Role::Ask));
        }
        if let Some(recorded) = &step.reply {
            self.bind(step, recorded, &reply);
        }
        Ok(true)
    }

    fn build_log(&self, program: Id) -> Option<String> {
        let device = *self.objects.get(&self.script.devices.first()?.id)?;
        let query = Value::Int(cl::CL_PROGRAM_BUILD_LOG.into());
        let leading = [Value::Id(program), Value::Id(device), query];
        let room = [Value::Int(1 << 20), Value::Present, Value::Present];
        let call = Call::new(Entry::clGetProgramBuildInfo, leading.into_iter().chain(room));
        Some(self.driver.aside(&call).info(&call)?.text())
    }

    fn translate(&self, recorded: &Call) -> Call {
        let object = |id: Id| self.objects.get(&id).copied().unwrap_or_default();
        let mut call = recorded.clone();
        for (param, value) in recorded.row().params.iter().zip(&mut call.values) {
            match (param.kind, &mut *value) {
                (Kind::Options, options)
                    if self.is_unoptimised && recorded.row().role == Role::Build =>
                {
                    *options =
                        Value::from_bytes(format!("{} -cl-opt-disable", options.text()).as_bytes());
                }
                (_, Value::Id(id)) => *id = object(*id),
                (_, Value::Ids(ids)) => ids.iter_mut().for_each(|id| *id = object(*id)),
                (_, Value::Address(address)) => *address = self.pointer(address.address()),
                (Kind::Addresses(_) | Kind::ExecInfo(..) | Kind::OutInfo(..), Value::Ints(all)) => {
                    *value = Value::pointers(all.iter().map(|&address| self.pointer(address)));
                }
                (Kind::SyncPoints(_), Value::Ints(points)) => {
                    for point in points {
                        *point =
                            *self.sync_points.get(&(recorded.subject(), *point)).unwrap_or(point);
                    }
                }
                (kind, Value::Ints(ints)) => {
                    for at in 0..ints.len() {
                        if holds_handle(kind, ints, at) {
                            ints[at] = object(Id::from_int(ints[at]).unwrap_or_default()).to_int();
                        }
                    }
                }
                _ => {}
            }
        }
        call
    }

    /// Notes what the driver gave in place of what the recording names.
    fn bind(&mut self, step: &Step, recorded: &Reply, reply: &Reply) {
        let call = &step.call;
        self.objects.extend(made(call, recorded).zip(made(call, reply)));
        if call.row().returns == Returns::Pointer && recorded.succeeded(call) {
            let (block, _) = split(recorded.result.int());
            self.blocks.insert(block, (reply.result.to_pointer(), reply.pitches(call)));
        }
        let point =
            |reply: &Reply| reply.output(call, |kind| kind == Kind::OutUint).map(Value::int);
        if let (Role::Stage, Some(old), Some(new)) =
            (call.row().role, point(recorded), point(reply))
        {
            self.sync_points.insert((call.subject(), old), new);
        }
    }

    /// Asks for an extension's function, as the application did before it could call it.
    fn fetch(&mut self, entry: Entry) -> Result<()> {
        let is_fetched = matches!(entry.row().origin, Origin::Fetched | Origin::Superseded);
        let Some(device) = self.script.devices.first().filter(|_| is_fetched) else {
            return Ok(());
        };
        if !self.fetched.insert(entry) {
            return Ok(());
        }
        let symbol = entry.row().symbol();
        let leading = [Value::Id(device.id.platform()), Value::from_bytes(symbol.as_bytes())];
        let ask = Call::new(Entry::clGetExtensionFunctionAddressForPlatform, leading);
        let reply = self.driver.call(&self.translate(&ask));
        if reply.status != cl::CL_SUCCESS || reply.result.bytes() != entry.name().as_bytes() {
            bail!(
                "the driver lacks {symbol}, or has another revision of it; rerun on one that has it"
            );
        }
        Ok(())
    }
}
