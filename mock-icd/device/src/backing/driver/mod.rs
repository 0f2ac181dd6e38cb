//! The real driver that compiles and runs the emulated device's kernels.

mod deferred;
mod launch;
mod loan;
mod sizes;

use std::sync::Arc;

use cltape_api::{Call, Class, Driver, Entry, Id, Reply, Value, cl, status_name};
use cltape_profile::{Info, Origin};
use parking_lot::Mutex;
use rustc_hash::FxHashMap;

use self::deferred::Deferred;

/// pocl runs anywhere and works on host memory in place.
const PREFERRED_PLATFORM: &str = "Portable Computing Language";

/// What is asked of the backing device.
const QUERIES: [u32; 12] = [
    cl::CL_DEVICE_TYPE,
    cl::CL_DEVICE_NAME,
    cl::CL_DEVICE_PROFILE,
    cl::CL_DEVICE_EXTENSIONS,
    cl::CL_DEVICE_DOUBLE_FP_CONFIG,
    cl::CL_DEVICE_IMAGE_SUPPORT,
    cl::CL_DEVICE_IMAGE3D_MAX_WIDTH,
    cl::CL_DEVICE_IMAGE_MAX_ARRAY_SIZE,
    cl::CL_DEVICE_MAX_NUM_SUB_GROUPS,
    cl::CL_DEVICE_LOCAL_MEM_SIZE,
    cl::CL_DEVICE_MEM_BASE_ADDR_ALIGN,
    cl::CL_DEVICE_COMPILER_AVAILABLE,
];

pub(crate) struct Backing {
    /// What messages call it.
    pub(crate) name: String,
    pub(crate) info: Info,
    device: Id,
    /// A kernel writes to the host's memory itself, with no copy to bring back.
    works_in_place: bool,
    // Fields are dropped in this order.
    deferred: Mutex<Deferred>,
    queue: Owned,
    context: Owned,
}

/// An object of the backing driver's, which is released when dropped.
pub(crate) struct Owned {
    driver: Arc<dyn Driver>,
    id: Id,
}

pub(crate) struct Program {
    /// Those that no launch is using. A launch takes one out, so that it holds no lock.
    kernels: Mutex<FxHashMap<String, Vec<Owned>>>,
    program: Owned,
    backing: Arc<Backing>,
    /// Its source has a `printf`.
    prints: bool,
}

/// Why a launch failed.
pub(super) enum Failure {
    /// Nothing has run, so the engine may try.
    Refused(String),
    Broke(String),
}

/// The error says which call failed, and how.
fn call(
    driver: &dyn Driver,
    entry: Entry,
    leading: impl IntoIterator<Item = Value>,
) -> Result<Reply, String> {
    let call = Call::new(entry, leading);
    let reply = driver.call(&call);
    if reply.succeeded(&call) {
        return Ok(reply);
    }
    Err(format!("{} gave {}", entry.name(), status_name(reply.status)))
}

fn sizes_or_null(sizes: &[u64]) -> Value {
    if sizes.is_empty() { Value::Null } else { Value::Ints(sizes.into()) }
}

impl Owned {
    fn create(
        driver: &Arc<dyn Driver>,
        entry: Entry,
        leading: impl IntoIterator<Item = Value>,
    ) -> Result<Owned, String> {
        Ok(Owned { driver: driver.clone(), id: call(&**driver, entry, leading)?.result.id() })
    }

    fn handle(&self) -> Value {
        Value::Id(self.id)
    }

    /// A call whose first argument is this object.
    fn call(&self, entry: Entry, rest: impl IntoIterator<Item = Value>) -> Result<Reply, String> {
        call(&*self.driver, entry, std::iter::once(self.handle()).chain(rest))
    }

    /// The same, for a call that creates an object.
    fn make(&self, entry: Entry, rest: impl IntoIterator<Item = Value>) -> Result<Owned, String> {
        Ok(self.adopt(self.call(entry, rest)?.result.id()))
    }

    fn adopt(&self, id: Id) -> Owned {
        Owned { driver: self.driver.clone(), id }
    }
}

impl Drop for Owned {
    fn drop(&mut self) {
        let Some(release) = self.id.class().and_then(Class::release) else { return };
        // Nothing can be done about a failure.
        _ = self.call(release, []);
    }
}

impl Backing {
    pub(super) fn open(driver: &Arc<dyn Driver>) -> Result<Backing, String> {
        let mut platforms = driver.list(Entry::clGetPlatformIDs, &[]);
        platforms.sort_by_cached_key(|&id| {
            driver
                .info(Entry::clGetPlatformInfo, id, cl::CL_PLATFORM_NAME)
                .is_none_or(|name| name.text() != PREFERRED_PLATFORM)
        });
        let all = Value::Int(cl::CL_DEVICE_TYPE_ALL);
        let devices = platforms
            .into_iter()
            .flat_map(|id| driver.list(Entry::clGetDeviceIDs, &[Value::Id(id), all.clone()]));
        let mut described = devices.map(|device| {
            let mut info = Info::default();
            for query in QUERIES {
                if let Some(value) = driver.info(Entry::clGetDeviceInfo, device, query) {
                    info.set(query, value, Origin::Recorded);
                }
            }
            (device, info)
        });
        let (device, info) = described
            .find(|(_, info)| info.int(cl::CL_DEVICE_COMPILER_AVAILABLE) != 0)
            .ok_or("no OpenCL driver on this machine has a device that compiles kernels")?;

        let name = format!("the backing device \"{}\"", info.text(cl::CL_DEVICE_NAME));
        let failed = |cause| format!("{name} does not work: {cause}");
        let devices = [Value::Null, Value::Int(1), Value::Ids([device][..].into())];
        let context = Owned::create(driver, Entry::clCreateContext, devices).map_err(failed)?;
        let queue =
            context.make(Entry::clCreateCommandQueue, [Value::Id(device)]).map_err(failed)?;
        let platform = driver.info(Entry::clGetDeviceInfo, device, cl::CL_DEVICE_PLATFORM);
        let platform = platform
            .and_then(|it| driver.info(Entry::clGetPlatformInfo, it.id(), cl::CL_PLATFORM_NAME));
        let works_in_place = platform.is_some_and(|name| name.text() == PREFERRED_PLATFORM)
            && info.int(cl::CL_DEVICE_TYPE) & cl::CL_DEVICE_TYPE_CPU != 0;
        Ok(Backing {
            name,
            info,
            device,
            works_in_place,
            deferred: Mutex::default(),
            queue,
            context,
        })
    }

    /// Each source has its options. What fails gives the build log.
    pub(crate) fn compile(&self, sources: &[(&[u8], String)]) -> Result<Vec<Owned>, String> {
        sources.iter().map(|source| self.translate(Entry::clCompileProgram, source)).collect()
    }

    pub(crate) fn build(
        self: &Arc<Backing>,
        sources: &[(&[u8], String)],
    ) -> Result<Program, String> {
        let program = match sources {
            [only] => self.translate(Entry::clBuildProgram, only)?,
            _ => self.link(&self.compile(sources)?)?,
        };
        let prints =
            sources.iter().any(|(text, _)| memchr::memmem::find(text, b"printf").is_some());
        Ok(Program { kernels: Mutex::default(), program, backing: self.clone(), prints })
    }

    /// A driver for OpenCL 3.0 need not take OpenCL C 2.0, and pocl 7 has images only in OpenCL C
    /// 3.0. So such a source gets a second try in that version.
    fn translate(&self, entry: Entry, (text, options): &(&[u8], String)) -> Result<Owned, String> {
        self.translate_with(entry, text, options).or_else(|log| {
            let has_images = text.windows(5).any(|word| word == b"image");
            let is_older = |word: &str| {
                word == "-cl-std=CL2.0" || (has_images && word.starts_with("-cl-std=CL1"))
            };
            match options.split(' ').find(|word| is_older(word)) {
                Some(older) => self
                    .translate_with(entry, text, &options.replace(older, "-cl-std=CL3.0"))
                    .or(Err(log)),
                None => Err(log),
            }
        })
    }

    fn translate_with(&self, entry: Entry, text: &[u8], options: &str) -> Result<Owned, String> {
        let text = &*sizes::never_zero(text);
        let source = [
            Value::Int(1),
            Value::Blobs(vec![Some(text.into())]),
            Value::Ints([text.len() as u64][..].into()),
        ];
        let program = self.context.make(Entry::clCreateProgramWithSource, source)?;
        match program
            .call(entry, [Value::Int(0), Value::Null, Value::from_bytes(options.as_bytes())])
        {
            Ok(_) => Ok(program),
            Err(cause) => Err(self.log(&program).unwrap_or(cause)),
        }
    }

    fn link(&self, objects: &[Owned]) -> Result<Owned, String> {
        let (count, ids) = (objects.len() as u64, objects.iter().map(|object| object.id).collect());
        let leading = [
            self.context.handle(),
            Value::Int(0),
            Value::Null,
            Value::Null,
            Value::Int(count),
            Value::Ids(ids),
        ];
        // A link that fails may still give a program, for its log.
        let reply = self.context.driver.call(&Call::new(Entry::clLinkProgram, leading));
        let program = self.context.adopt(reply.result.id());
        match reply.status {
            cl::CL_SUCCESS => Ok(program),
            status => Err(self
                .log(&program)
                .unwrap_or(format!("clLinkProgram gave {}", status_name(status)))),
        }
    }

    fn log(&self, program: &Owned) -> Option<String> {
        let ask = |room, place| {
            let name = Value::Int(cl::CL_PROGRAM_BUILD_LOG.into());
            let rest = [Value::Id(self.device), name, Value::Int(room), place, Value::Present];
            let reply = program.call(Entry::clGetProgramBuildInfo, rest).ok()?;
            reply.outputs.into_iter().next().map(|(_, value)| value)
        };
        let size = ask(0, Value::Null)?.int();
        Some(ask(size, Value::Present)?.text()).filter(|log| !log.trim().is_empty())
    }
}
