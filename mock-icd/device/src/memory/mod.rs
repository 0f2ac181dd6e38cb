//! Memory objects, and the host memory that they live in.

mod buffer;
mod image;
pub(crate) mod mappings;
mod svm;

use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use cltape_api::{Class, Group, Host, Id, Ints, Kind, Pointer, Value, cl};
use cltape_findings::Stress;
use cltape_state::{Image, Rows};

pub(crate) use self::image::{dimensions, format_name, has_slices, sizes};
use self::mappings::Mappings;
use crate::checks::{Checker, Purpose, Site};
use crate::request::{Request, Result, check, handle, int, ints, reject, require};

const ACCESS: u64 = cl::CL_MEM_READ_WRITE | cl::CL_MEM_WRITE_ONLY | cl::CL_MEM_READ_ONLY;
const HOST_ACCESS: u64 =
    cl::CL_MEM_HOST_WRITE_ONLY | cl::CL_MEM_HOST_READ_ONLY | cl::CL_MEM_HOST_NO_ACCESS;
const TAKES_POINTER: u64 = cl::CL_MEM_USE_HOST_PTR | cl::CL_MEM_COPY_HOST_PTR;
const PLACEMENT: u64 = TAKES_POINTER | cl::CL_MEM_ALLOC_HOST_PTR;

/// Devices round allocations up, and kernels that read a vector past the end rely on it.
pub(crate) const SLACK: u64 = 4096;

/// One allocation, which counts against a device's memory while it lives.
pub(crate) struct Store {
    pub(crate) address: Pointer,
    pub(crate) size: u64,
    /// Frees it. `None` for memory that the application lent.
    owner: Option<&'static dyn Host>,
    allocated: Arc<AtomicU64>,
    checker: Option<Arc<Checker>>,
}

#[derive(Clone)]
pub(crate) struct Mem {
    pub(crate) store: Arc<Store>,
    pub(crate) address: Pointer,
    pub(crate) size: u64,
    /// With what it inherits.
    pub(crate) flags: u64,
    pub(crate) shape: Shape,
    pub(crate) mappings: Mappings,
    pub(crate) mip_levels: u64,
    parent: Id,
    /// The pointer that it was created with, or null.
    host_ptr: Pointer,
    properties: Ints,
}

#[derive(Clone, Copy)]
pub(crate) enum Shape {
    Buffer,
    /// Neither of its pitches is 0.
    Image(Image),
    Pipe {
        packet_size: u64,
        packets: u64,
    },
}

impl Store {
    pub(crate) fn is_lent(&self) -> bool {
        self.owner.is_none()
    }

    /// Copies the application's bytes into a new allocation, for `CL_MEM_COPY_HOST_PTR`.
    fn initialise(&self, from: Option<Rows>, to: Option<Rows>, host: &dyn Host) {
        let Some((from, to)) = from.zip(to) else { return };
        from.copy_to(&to, host);
        self.checker.as_ref().inspect(|checker| checker.initialised(self.address));
    }
}

impl Drop for Store {
    fn drop(&mut self) {
        self.allocated.fetch_sub(self.size, Relaxed);
        self.checker.as_ref().inspect(|checker| checker.freed(self.address));
        if let Some(host) = self.owner {
            host.free(self.address);
        }
    }
}

impl Mem {
    fn new(store: Arc<Store>, flags: u64, shape: Shape) -> Mem {
        let (address, size) = (store.address, store.size);
        let (mappings, mip_levels, parent, host_ptr, properties) = Default::default();
        Mem {
            store,
            address,
            size,
            flags,
            shape,
            mappings,
            mip_levels,
            parent,
            host_ptr,
            properties,
        }
    }

    /// A part of this object, whose id is `parent`. `flags` gains what it does not set itself.
    fn part(&self, parent: Id, offset: u64, size: u64, flags: u64, shape: Shape) -> Mem {
        let unset = [ACCESS, HOST_ACCESS, PLACEMENT].into_iter().filter(|group| flags & group == 0);
        let flags = unset.fold(flags, |flags, group| flags | self.flags & group);
        let host_ptr =
            if self.host_ptr.is_null() { Pointer::NULL } else { self.host_ptr.offset(offset) };
        Mem {
            address: self.address.offset(offset),
            size,
            parent,
            host_ptr,
            ..Mem::new(self.store.clone(), flags, shape)
        }
    }

    pub(crate) fn kernels_may_read(&self) -> bool {
        self.flags & cl::CL_MEM_WRITE_ONLY == 0
    }

    pub(crate) fn kernels_may_write(&self) -> bool {
        self.flags & cl::CL_MEM_READ_ONLY == 0
    }

    pub(crate) fn host_may_read(&self) -> bool {
        self.flags & (cl::CL_MEM_HOST_WRITE_ONLY | cl::CL_MEM_HOST_NO_ACCESS) == 0
    }

    pub(crate) fn host_may_write(&self) -> bool {
        self.flags & (cl::CL_MEM_HOST_READ_ONLY | cl::CL_MEM_HOST_NO_ACCESS) == 0
    }
}

impl Request<'_> {
    fn check_flags(&self, flags: u64) -> Result {
        let known = ACCESS | PLACEMENT | if self.since((1, 2)) { HOST_ACCESS } else { 0 };
        let unknown = flags & !known;
        check!(
            self,
            unknown == 0,
            MemFlags,
            "{} does not know the flags {}",
            self.device,
            Group::MemFlags.flag_names(unknown)
        );
        let uses = flags & cl::CL_MEM_USE_HOST_PTR != 0;
        let conflict = (flags & ACCESS).count_ones() > 1
            || (flags & HOST_ACCESS).count_ones() > 1
            || (uses && (flags & PLACEMENT).count_ones() > 1);
        check!(
            self,
            !conflict,
            MemFlags,
            "the flags {} exclude each other",
            Group::MemFlags.flag_names(flags)
        );
        Ok(())
    }

    fn check_host_ptr(&self, flags: u64, host_ptr: Pointer) -> Result {
        let takes = flags & TAKES_POINTER != 0;
        check!(
            self,
            !takes || !host_ptr.is_null(),
            HostPtrMissing,
            "the flags need a host pointer"
        );
        check!(self, takes || host_ptr.is_null(), HostPtrUnused, "no flag uses the host pointer");
        Ok(())
    }

    /// A view may narrow the access to its parent, and has no memory of its own to place.
    fn check_inherited(&self, parent: &Mem, flags: u64) -> Result {
        let widens = |asks: u64, allowed: bool| flags & asks != 0 && !allowed;
        let conflict = flags & PLACEMENT != 0
            || widens(cl::CL_MEM_READ_WRITE | cl::CL_MEM_READ_ONLY, parent.kernels_may_read())
            || widens(cl::CL_MEM_READ_WRITE | cl::CL_MEM_WRITE_ONLY, parent.kernels_may_write())
            || widens(cl::CL_MEM_HOST_READ_ONLY, parent.host_may_read())
            || widens(cl::CL_MEM_HOST_WRITE_ONLY, parent.host_may_write());
        check!(
            self,
            !conflict,
            MemFlagsInherited,
            "the flags {} conflict with the parent's {}",
            Group::MemFlags.flag_names(flags),
            Group::MemFlags.flag_names(parent.flags)
        );
        Ok(())
    }

    /// The core spec defines no property of a buffer or image.
    fn mem_properties(&self) -> Result<Ints> {
        let list = self.call.find(|kind| matches!(kind, Kind::Properties(_))).ints();
        let name = list.first().copied().unwrap_or(0);
        check!(self, name == 0, Property, "{} does not know the property {name:#x}", self.device);
        Ok(list.into())
    }

    /// The reason why `size` is above the allocation limit, if it is.
    fn above_limit(&self, size: u64) -> Option<String> {
        let device = self.best_device(|device| device.int(cl::CL_DEVICE_MAX_MEM_ALLOC_SIZE));
        let limit = device.int(cl::CL_DEVICE_MAX_MEM_ALLOC_SIZE);
        (size > limit).then(|| format!("an allocation of {size} B exceeds {device}'s {limit} B"))
    }

    /// The memory of a buffer or an image. `lent` is that of `CL_MEM_USE_HOST_PTR`, or null.
    fn allocate_object(&mut self, size: u64, lent: Pointer) -> Result<Arc<Store>> {
        let checker = self.mock.checker.as_ref();
        if lent.is_null() || !checker.is_some_and(|it| it.settings.has(Stress::DeviceCopies)) {
            return self.allocate(size, 0, lent, Purpose::Object);
        }
        self.check_host_range(lent, size)?;
        self.allocate(size, 0, Pointer::NULL, Purpose::CopyOf(lent))
    }

    /// Takes memory from the device. `lent` is the application's memory to use, or null.
    fn allocate(
        &mut self,
        size: u64,
        alignment: u64,
        lent: Pointer,
        purpose: Purpose,
    ) -> Result<Arc<Store>> {
        let device = self.best_device(|device| device.int(cl::CL_DEVICE_GLOBAL_MEM_SIZE));
        let total = device.int(cl::CL_DEVICE_GLOBAL_MEM_SIZE);
        let fits = || device.allocated.load(Relaxed).saturating_add(size) <= total;
        if !fits() {
            // Commands that have been put off keep released memory alive.
            self.state.timeline.want_all();
            self.run_due();
        }
        let used = device.allocated.load(Relaxed);
        check!(
            self,
            fits(),
            MemoryFull,
            "{size} B more than the {used} B in use exceeds {device}'s {total} B"
        );
        let host = self.mock.host;
        let (address, owner) = match lent.address() {
            0 => match host.allocate(size.saturating_add(SLACK), alignment.max(device.alignment()))
            {
                Some(address) => (address, Some(host)),
                None => {
                    self.mock.warn(format!(
                        "this machine has no room for {size} B of {device}'s memory"
                    ));
                    reject!(MemoryFull, "this machine has no room for {size} B");
                }
            },
            _ => {
                self.check_host_range(lent, size)?;
                (lent, None)
            }
        };
        device.allocated.fetch_add(size, Relaxed);
        let checker = self.mock.checker.clone().filter(|_| owner.is_some());
        if let Some((checker, all)) = checker.as_ref().zip(Rows::linear(address, size)) {
            let name = match purpose {
                Purpose::Svm => "SVM".to_owned(),
                _ => self.state.next_id(Class::Mem).to_string(),
            };
            checker.allocated(all, purpose, name, Site::here(self.call.row().symbol()));
        }
        Ok(Arc::new(Store { address, size, owner, allocated: device.allocated.clone(), checker }))
    }

    fn check_host_range(&self, address: Pointer, size: u64) -> Result {
        let is_there =
            address.checked_add(size).is_some() && self.mock.host.is_mapped(address, size);
        require!(is_there, HostPtrMissing, "the host pointer does not lead to {size} B of memory");
        Ok(())
    }

    pub(crate) fn mem_info(&self, id: Id, name: u32) -> Result<Option<Value>> {
        let mem = self.get::<Mem>(id)?;
        let uses_pointer = mem.flags & cl::CL_MEM_USE_HOST_PTR != 0;
        Ok(match name {
            cl::CL_MEM_TYPE => int(match mem.shape {
                Shape::Buffer => cl::CL_MEM_OBJECT_BUFFER,
                Shape::Image(image) => image.kind,
                Shape::Pipe { .. } => cl::CL_MEM_OBJECT_PIPE,
            }),
            cl::CL_MEM_FLAGS => int(mem.flags),
            cl::CL_MEM_SIZE => int(mem.size),
            // Before OpenCL 1.2, a pointer that was only copied from counts too.
            cl::CL_MEM_HOST_PTR if uses_pointer || !self.since((1, 2)) => {
                Some(Value::pointer(mem.host_ptr))
            }
            cl::CL_MEM_HOST_PTR => Some(Value::Null),
            cl::CL_MEM_MAP_COUNT => int(mem.mappings.count() as u64),
            cl::CL_MEM_REFERENCE_COUNT => int(self.state.reference_count(id)),
            cl::CL_MEM_CONTEXT => handle(self.context()),
            cl::CL_MEM_ASSOCIATED_MEMOBJECT if self.since((1, 1)) => handle(mem.parent),
            cl::CL_MEM_OFFSET if self.since((1, 1)) => int(self
                .state
                .find::<Mem>(mem.parent)
                .map_or(0, |parent| mem.address.address() - parent.address.address())),
            cl::CL_MEM_USES_SVM_POINTER if self.since((2, 0)) => {
                int(uses_pointer && self.svm_at(mem.address, 0).is_some())
            }
            cl::CL_MEM_PROPERTIES if self.since((3, 0)) => ints(&mem.properties),
            _ => None,
        })
    }
}
