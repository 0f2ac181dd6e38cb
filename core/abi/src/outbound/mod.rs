//! Real drivers, behind the [`Driver`] trait.

mod callbacks;
mod changes;
mod created;
mod discover;
mod exports;
pub(crate) mod foreign;
mod forward;
mod library;
mod objects;
mod platform;
mod scratch;

use std::cmp::Reverse;
use std::ffi::OsString;
use std::sync::{Arc, OnceLock};

use cltape_api::{
    Args, Argument, Call, Class, Driver, Entry, Host, Id, Kind, Origin, Reply, Returns, Role,
    Value, cl,
};

use crate::crash;
pub use discover::{Loader, VENDORS, installed_drivers, is_icd_file, library_in, registered};
pub use exports::exports_of;
use forward::Forward;
use library::Library;
pub use library::LoadError;
pub(crate) use library::{own_call, own_function};
use objects::Objects;
use platform::Platform;
use scratch::Scratch;

/// The platforms of some vendor libraries. It does a loader's work: each call goes to the platform
/// of the objects that it names.
pub struct Vendor {
    paths: Vec<OsString>,
    sort: bool,
    allows_cltape: bool,
    /// Set by the first call, so that a driver that crashes as it starts does so inside a call.
    loaded: OnceLock<Loaded>,
}

struct Loaded {
    objects: Arc<Objects>,
    /// The platforms in the order that the application sees.
    order: Vec<Id>,
    errors: Vec<LoadError>,
}

impl Vendor {
    /// `sort` ranks platforms by their GPUs, then CPUs, then devices, as ocl-icd does.
    pub fn new(paths: Vec<OsString>, sort: bool) -> Vendor {
        Vendor { paths, sort, allows_cltape: false, loaded: OnceLock::new() }
    }

    /// For a process that is itself an application of cltape's library, and so may load it.
    pub fn with_cltape(paths: Vec<OsString>) -> Vendor {
        Vendor { allows_cltape: true, ..Vendor::new(paths, false) }
    }

    /// Why libraries could not be used.
    pub fn errors(&self) -> &[LoadError] {
        &self.loaded().errors
    }

    fn loaded(&self) -> &Loaded {
        self.loaded.get_or_init(|| {
            let (mut platforms, mut errors) = (Vec::<Platform>::new(), Vec::new());
            for path in &self.paths {
                match Library::load(path, self.allows_cltape) {
                    Ok(library) if platforms.iter().any(|known| known.library.is(&library)) => {}
                    Ok(library) => platforms.extend(
                        library
                            .platforms()
                            .into_iter()
                            .filter_map(|at| Platform::new(at, library.clone())),
                    ),
                    Err(error) => errors.push(error),
                }
            }
            let mut order: Vec<_> = (0..platforms.len() as u32)
                .map(|number| Id::new(Class::Platform, number))
                .collect();
            if self.sort && order.len() > 1 {
                let types =
                    [cl::CL_DEVICE_TYPE_GPU, cl::CL_DEVICE_TYPE_CPU, cl::CL_DEVICE_TYPE_ALL];
                order.sort_by_cached_key(|id| {
                    Reverse(types.map(|of| platforms[id.number() as usize].list_devices(of).len()))
                });
            }
            Loaded { objects: Arc::new(Objects::new(platforms)), order, errors }
        })
    }
}

impl Driver for Vendor {
    fn call(&self, call: &Call) -> Reply {
        self.loaded().call(call, true)
    }

    fn aside(&self, call: &Call) -> Reply {
        self.loaded().call(call, false)
    }

    fn set_argument(&self, argument: &Argument) -> i32 {
        let direct = self.loaded().set_argument(argument);
        direct.unwrap_or_else(|| self.call(&argument.to_call()).status)
    }
}

impl Loaded {
    fn call(&self, call: &Call, is_applications: bool) -> Reply {
        match call.entry {
            Entry::clGetPlatformIDs => self.list_platforms(call),
            Entry::clGetExtensionFunctionAddress => self.fetch_from_any(call),
            _ => self.forward(call, is_applications),
        }
    }

    /// `None` for anything unusual.
    fn set_argument(&self, Argument { kernel, index, size, value }: &Argument) -> Option<i32> {
        let (kernel, platform) = self.objects.find(*kernel)?;
        let (platform, entry) = (&self.objects.platforms[platform as usize], Entry::clSetKernelArg);
        let handle;
        let at = match value {
            Value::Null => 0,
            Value::Bytes(bytes) if bytes.len() as u64 == *size => bytes.as_ptr() as u64,
            Value::Id(id) if *size == size_of::<usize>() as u64 => {
                handle = self.objects.pointer(*id) as usize;
                (&raw const handle) as u64
            }
            _ => return None,
        };
        let (function, words) = (platform.function(entry)?, [kernel, (*index).into(), *size, at]);
        // SAFETY: the kernel is the driver's, and `at` is null or points to `size` bytes.
        Some(unsafe { platform.library.invoke(entry, function, &words) } as i32)
    }

    fn list_platforms(&self, call: &Call) -> Reply {
        let Args::clGetPlatformIDs { num_entries, platforms, num_platforms } = call.args() else {
            unreachable!("only called for clGetPlatformIDs")
        };
        if if platforms.is_null() { num_platforms.is_null() } else { num_entries == 0 } {
            return Reply::status(cl::CL_INVALID_VALUE);
        }
        let mut reply = Reply::default().with(2, Value::Int(self.order.len() as u64));
        if self.order.is_empty() {
            reply.status = cl::CL_PLATFORM_NOT_FOUND_KHR;
        } else if !platforms.is_null() {
            reply.set(
                1,
                Value::Ids(self.order.iter().copied().take(num_entries as usize).collect()),
            );
        }
        reply
    }

    fn forward(&self, call: &Call, is_applications: bool) -> Reply {
        let number = match self.route(call) {
            Ok(number) => number,
            Err(status) => return Reply::status(status),
        };
        let platform = &self.objects.platforms[number as usize];
        let Some(function) = platform.function(forward::c_entry(call)) else {
            // A loader would jump through the empty slot, and the application must meet the same.
            if is_applications && platform.has_slot(call.entry) {
                crate::ThisProcess.crash(libc::SIGSEGV);
            }
            return Reply::status(cl::CL_INVALID_OPERATION);
        };
        let forward =
            Forward { call, objects: &self.objects, platform: number, scratch: &Scratch::new() };
        let (mut reply, returned) = forward.run(function);
        match call.row().returns {
            Returns::Function => reply.result = fetched(platform, call, returned as usize),
            // The calls in which a driver starts its compiler.
            Returns::Object(Class::Context | Class::Program | Class::Kernel) => {
                crash::keep_watching()
            }
            _ if call.row().role == Role::Build => crash::keep_watching(),
            _ => {}
        }
        reply
    }

    /// The platform of the first handle in a call, or the error that a loader would give.
    fn route(&self, call: &Call) -> Result<u32, i32> {
        let platform_of = |id| self.objects.find(id).map(|(_, platform)| platform);
        for (param, value) in call.params() {
            match (param.kind, value.ids().first()) {
                (Kind::Handle(class), None) => return Err(class.invalid()),
                (Kind::Handle(class) | Kind::Handles(class, _), Some(&id)) => {
                    return platform_of(id).ok_or(class.invalid());
                }
                // The list of queues before a command buffer is optional.
                (Kind::Handles(..), None)
                    if call.position(|kind| matches!(kind, Kind::Handle(_))).is_none() =>
                {
                    return Err(cl::CL_INVALID_VALUE);
                }
                (Kind::Properties(list), _) => {
                    let ints = value.ints();
                    if let Some(at) = (0..ints.len()).find(|&at| list.holds_platform(ints, at)) {
                        let id = Id::from_int(ints[at]).filter(|id| id.is(Class::Platform));
                        return id.and_then(platform_of).ok_or(cl::CL_INVALID_PLATFORM);
                    }
                }
                _ => {}
            }
        }
        let chosen = std::env::var("OCL_ICD_DEFAULT_PLATFORM").ok().and_then(|at| at.parse().ok());
        self.order.get(chosen.unwrap_or(0)).map(|id| id.number()).ok_or(cl::CL_INVALID_PLATFORM)
    }

    fn fetch_from_any(&self, call: &Call) -> Reply {
        let name = call.values[0].text();
        let platforms = self.order.iter().map(|id| &self.objects.platforms[id.number() as usize]);
        let mut found =
            platforms.map(|platform| fetched(platform, call, platform.library.fetch(&name)));
        Reply {
            result: found.find(|found| !found.is_null()).unwrap_or_default(),
            ..Reply::default()
        }
    }
}

/// Keeps an extension function that the application fetched, and names its row.
fn fetched(platform: &Platform, call: &Call, function: usize) -> Value {
    if function == 0 {
        return Value::Null;
    }
    let name = call.find(|kind| kind == Kind::Text).text();
    let is_older = |extension, revision| platform.has_older(extension, revision);
    let Some(entry) = Entry::for_symbol(&name, is_older) else { return Value::Present };
    if !matches!(entry.row().origin, Origin::Core(..)) {
        platform.set_function(entry, function);
    }
    Value::from_bytes(entry.name().as_bytes())
}
