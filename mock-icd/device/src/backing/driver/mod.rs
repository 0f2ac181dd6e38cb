//! The real driver that compiles and runs the emulated device's kernels.

mod deferred;
mod launch;
mod loan;
mod sizes;

use std::sync::Arc;

use cltape_api::Value::{Null, Present};
use cltape_api::{Call, Class, Driver, Entry, Id, Reply, Value, call, cl, status_name};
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
    driver: Connection,
    device: Id,
    /// A kernel writes to the host's memory itself, with no copy to bring back.
    works_in_place: bool,
    // Fields are dropped in this order.
    deferred: Mutex<Deferred>,
    queue: Owned,
    context: Owned,
}

/// Makes calls to the backing driver, and turns their failures into errors.
#[derive(Clone)]
struct Connection(Arc<dyn Driver>);

/// An object of the backing driver's, which is released when dropped.
pub(crate) struct Owned {
    driver: Connection,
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

impl Connection {
    /// The error says which call failed, and how.
    fn call(&self, call: Call) -> Result<Reply, String> {
        let reply = self.0.call(&call);
        if reply.succeeded(&call) {
            return Ok(reply);
        }
        Err(format!("{} gave {}", call.entry.name(), status_name(reply.status)))
    }

    /// The same, for a call that creates an object.
    fn create(&self, call: Call) -> Result<Owned, String> {
        Ok(self.adopt(self.call(call)?.result.id()))
    }

    fn adopt(&self, id: Id) -> Owned {
        Owned { driver: self.clone(), id }
    }
}

impl Drop for Owned {
    fn drop(&mut self) {
        let Some(release) = self.id.class().and_then(Class::release) else { return };
        // Nothing can be done about a failure.
        _ = self.driver.call(Call::new(release, [Value::Id(self.id)]));
    }
}

impl Backing {
    pub(super) fn open(driver: &Arc<dyn Driver>) -> Result<Backing, String> {
        let is_preferred = |platform| {
            let name = driver.info(Entry::clGetPlatformInfo, platform, cl::CL_PLATFORM_NAME);
            name.is_some_and(|name| name.text() == PREFERRED_PLATFORM)
        };
        let mut platforms = driver.list(Entry::clGetPlatformIDs, &[]);
        platforms.sort_by_cached_key(|&platform| !is_preferred(platform));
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
        let platform = driver.info(Entry::clGetDeviceInfo, device, cl::CL_DEVICE_PLATFORM);
        let works_in_place = platform.is_some_and(|platform| is_preferred(platform.id()))
            && info.int(cl::CL_DEVICE_TYPE) & cl::CL_DEVICE_TYPE_CPU != 0;
        let driver = Connection(driver.clone());
        let context = driver.create(call!(clCreateContext, Null, 1, [device])).map_err(failed)?;
        let queue =
            driver.create(call!(clCreateCommandQueue, context.id, device)).map_err(failed)?;
        let deferred = Mutex::default();
        Ok(Backing { name, info, driver, device, works_in_place, deferred, queue, context })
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
        let (strings, lengths) = (Value::Blobs(vec![Some(text.into())]), [text.len() as u64]);
        let create = call!(clCreateProgramWithSource, self.context.id, 1, strings, lengths);
        let program = self.driver.create(create)?;
        let options = Value::from_bytes(options.as_bytes());
        match self
            .driver
            .call(Call::new(entry, [Value::Id(program.id), Value::Int(0), Null, options]))
        {
            Ok(_) => Ok(program),
            Err(cause) => Err(self.log(&program).unwrap_or(cause)),
        }
    }

    fn link(&self, objects: &[Owned]) -> Result<Owned, String> {
        let ids = Value::Ids(objects.iter().map(|object| object.id).collect());
        let link = call!(clLinkProgram, self.context.id, 0, Null, Null, objects.len() as u64, ids);
        // A link that fails may still give a program, for its log.
        let reply = self.driver.0.call(&link);
        let program = self.driver.adopt(reply.result.id());
        match reply.status {
            cl::CL_SUCCESS => Ok(program),
            status => Err(self
                .log(&program)
                .unwrap_or(format!("clLinkProgram gave {}", status_name(status)))),
        }
    }

    fn log(&self, program: &Owned) -> Option<String> {
        let ask = |room: u64, place: Value| {
            let (device, name) = (self.device, cl::CL_PROGRAM_BUILD_LOG);
            let query =
                call!(clGetProgramBuildInfo, program.id, device, name, room, place, Present);
            self.driver.call(query).ok()?.outputs.into_iter().next().map(|(_, value)| value)
        };
        let size = ask(0, Null)?.int();
        Some(ask(size, Present)?.text()).filter(|log| !log.trim().is_empty())
    }
}
