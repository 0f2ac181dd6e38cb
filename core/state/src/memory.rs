//! Allocations, and the memory objects, SVM pointers and mappings that lead to them.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Arc;

use cltape_api::{Args, Call, Entry, Id, Import, Kind, Pointer, Reply, Returns, Role, Source, cl};

use crate::{Access, IdMap, Image, Rows};

/// One allocation. Sub-buffers and images made from a buffer share their parent's.
#[derive(Debug, PartialEq, Eq)]
pub struct Store {
    pub number: u64,
    pub size: u64,
    /// The number of the call that made it.
    pub made_by: usize,
    /// The host memory that is this allocation, where it can change with no call.
    pub shared: Option<(Rows, Sharing)>,
    /// Keeps that memory mapped, where it is cltape's own mapping of a dma-buf.
    pub import: Option<Arc<Import>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Sharing {
    /// `CL_MEM_USE_HOST_PTR`: the device may work on the host's memory, or on a copy.
    HostPointer,
    /// Fine-grained SVM, host or shared USM, imported memory: both sides see the same bytes.
    Coherent,
}

/// A view of an allocation.
#[derive(Clone, Debug)]
pub struct Memory {
    pub store: Arc<Store>,
    pub range: Range<u64>,
    /// Its `cl_mem_flags`, with what it inherits.
    pub flags: u64,
    pub image: Option<Image>,
    /// The application's pointer that it was created over, or null.
    pub host_ptr: Pointer,
    /// Whether it is part of an older object's allocation, as a sub-buffer is.
    pub is_view: bool,
    /// Whether it is an image with several mip levels. The range is as long as the first of them.
    pub is_mipmapped: bool,
}

#[derive(Clone, Debug)]
pub struct Mapping {
    /// The mapped object, or null for SVM.
    pub object: Id,
    pub rows: Rows,
    /// What unmapping does to the allocation.
    pub access: Access,
    /// The number of the call that made it.
    pub made_by: usize,
}

/// Mappings sort by allocation, object, address and age.
pub(crate) type MappingKey = (u64, Id, u64, usize);

impl Mapping {
    pub(crate) fn key(&self) -> MappingKey {
        (self.access.store.number, self.object, self.rows.start(), self.made_by)
    }
}

#[derive(Default)]
pub struct Memories {
    objects: IdMap<Memory>,
    /// SVM and USM allocations, by address.
    pointers: BTreeMap<u64, Memory>,
    pub(crate) mappings: BTreeMap<MappingKey, Mapping>,
    stores: u64,
    bytes: u64,
    /// The allocations that the latest call has freed.
    pub(crate) freed: Vec<Arc<Store>>,
}

const ACCESS: u64 = cl::CL_MEM_READ_WRITE | cl::CL_MEM_WRITE_ONLY | cl::CL_MEM_READ_ONLY;

impl Memory {
    pub fn size(&self) -> u64 {
        self.range.end - self.range.start
    }

    /// Whether kernels are forbidden to write it.
    pub fn is_read_only(&self) -> bool {
        self.flags & ACCESS == cl::CL_MEM_READ_ONLY
    }

    /// The part of this memory from `offset` on, `size` bytes long.
    fn part(&self, offset: u64, size: u64, flags: u64) -> Option<Memory> {
        let start = self.range.start.checked_add(offset)?;
        let end = start.checked_add(size).filter(|&end| end <= self.range.end)?;
        let flags = if flags & ACCESS == 0 { flags | self.flags & ACCESS } else { flags };
        let host_ptr = if self.host_ptr.is_null() {
            Pointer::NULL
        } else {
            self.host_ptr.checked_add(offset)?
        };
        let (store, range) = (self.store.clone(), start..end);
        Some(Memory {
            store,
            range,
            flags,
            image: None,
            host_ptr,
            is_view: true,
            is_mipmapped: false,
        })
    }
}

impl Memories {
    pub fn get(&self, id: Id) -> Option<&Memory> {
        self.objects.get(id)
    }

    /// The memory that a successful creation has given.
    pub fn made(&self, reply: &Reply) -> Option<&Memory> {
        self.get(reply.result.id()).or_else(|| self.pointers.get(&reply.result.int()))
    }

    /// The bytes of all allocations that are alive.
    pub fn bytes_in_use(&self) -> u64 {
        self.bytes
    }

    /// A memory object has been destroyed, which is only after all its views have been.
    pub(crate) fn forget(&mut self, id: Id) {
        self.objects.remove(id).into_iter().for_each(|memory| self.give_back(id, &memory));
    }

    fn give_back(&mut self, id: Id, memory: &Memory) {
        let store = memory.store.number;
        let own = (store, id, 0, 0)..=(store, id, u64::MAX, usize::MAX);
        self.mappings.extract_if(own, |_, _| true).for_each(drop);
        if !memory.is_view {
            self.bytes = self.bytes.wrapping_sub(memory.store.size);
            self.freed.push(memory.store.clone());
        }
    }

    /// The allocations that the latest call has freed.
    #[inline]
    pub fn take_freed(&mut self) -> Vec<Arc<Store>> {
        std::mem::take(&mut self.freed)
    }

    /// The SVM or USM allocation that holds an address, and the offset in it.
    pub fn at(&self, address: impl Into<u64>) -> Option<(&Memory, u64)> {
        let address = address.into();
        let (start, memory) = self.pointers.range(..=address).next_back()?;
        (address - start < memory.size().max(1)).then_some((memory, address - start))
    }

    /// Every SVM or USM allocation, in the order of their addresses.
    pub fn pointers(&self) -> impl Iterator<Item = &Memory> {
        self.pointers.values()
    }

    pub(crate) fn free(&mut self, address: u64) -> Option<Memory> {
        let memory = self.pointers.remove(&address)?;
        self.give_back(Id::NULL, &memory);
        Some(memory)
    }

    /// The mappings of an allocation that the application has not ended.
    pub fn mappings(&self, store: &Store) -> impl Iterator<Item = &Mapping> {
        let first = |number| (number, Id::NULL, 0, 0);
        self.mappings.range(first(store.number)..first(store.number + 1)).map(|(_, it)| it)
    }

    /// The host memory that a creation takes its first contents from.
    pub fn initial_rows(call: &Call) -> Option<Rows> {
        let address = call.find(|kind| kind == Kind::HostPtr).to_pointer();
        let takes = cl::CL_MEM_USE_HOST_PTR | cl::CL_MEM_COPY_HOST_PTR;
        let is_taken = match call.import() {
            Some(source) => source != Source::Opaque,
            None => call.mem_flags() & takes != 0,
        };
        if address.is_null() || !is_taken {
            return None;
        }
        match call.args() {
            Args::clCreateBuffer { size, .. } | Args::clImportMemoryARM { size, .. } => {
                Rows::linear(address, size)
            }
            _ => Image::of(call)
                .and_then(|image| image.rows(address, [0; 3], image.extent, image.pitch)),
        }
    }

    /// Takes in the memory that the successful call of this number created. `None` if its bytes are
    /// out of cltape's sight: it belongs to another API, or its pixel format is not known.
    pub(crate) fn create(&mut self, call: &Call, reply: &Reply, number: usize) -> Option<&Memory> {
        if call.row().returns == Returns::Pointer && call.row().role == Role::Create {
            let address = reply.result.to_pointer();
            let size = call.find(|kind| kind == Kind::Size).int();
            let coherent = call.mem_flags() & cl::CL_MEM_SVM_FINE_GRAIN_BUFFER != 0
                || matches!(call.entry, Entry::clHostMemAllocINTEL | Entry::clSharedMemAllocINTEL);
            let shared = coherent.then_some((Rows::linear(address, size)?, Sharing::Coherent));
            let memory = self.fresh(number, size, call.mem_flags(), shared, address);
            self.pointers.insert(address.address(), memory);
            return self.pointers.get(&address.address());
        }
        let memory = self.object(call, number)?;
        self.objects.insert(reply.result.id(), memory);
        self.get(reply.result.id())
    }

    fn object(&mut self, call: &Call, number: usize) -> Option<Memory> {
        let flags = call.mem_flags();
        let lent = match call.import() {
            Some(_) => Some((Memories::initial_rows(call)?, Sharing::Coherent)),
            None if flags & cl::CL_MEM_USE_HOST_PTR == 0 => None,
            None => Memories::initial_rows(call).map(|rows| (rows, Sharing::HostPointer)),
        };
        let (host_ptr, shared) = (lent.map_or(Pointer::NULL, |(rows, _)| rows.pointer()), lent);
        match call.args() {
            Args::clCreateBuffer { size, .. } | Args::clImportMemoryARM { size, .. } => {
                if let Some((svm, offset)) = self.at(host_ptr) {
                    return svm.part(offset, size, flags);
                }
                let mut memory = self.fresh(number, size, flags, shared, host_ptr);
                let import = call.find(|kind| kind == Kind::HostPtr).import().cloned();
                Arc::get_mut(&mut memory.store).expect("the store is new").import = import;
                Some(memory)
            }
            Args::clCreateSubBuffer { buffer, buffer_create_info: &[origin, size], .. } => {
                self.get(buffer)?.part(origin, size, flags)
            }
            Args::clCreatePipe { pipe_packet_size, pipe_max_packets, .. } => {
                let size = pipe_packet_size.checked_mul(pipe_max_packets)?;
                Some(self.fresh(number, size, cl::CL_MEM_READ_WRITE, None, Pointer::NULL))
            }
            _ => {
                let image = Image::of(call)?;
                let size = image.rows(0, [0; 3], image.extent, [0; 2])?.length();
                let memory = match self.get(image.parent) {
                    Some(parent) => parent.part(0, parent.size(), flags)?,
                    None if image.parent.is_null() => {
                        self.fresh(number, size, flags, shared, host_ptr)
                    }
                    None => return None,
                };
                let levels = call.find(|kind| kind == Kind::Descriptor).ints().get(7);
                let is_mipmapped = levels.is_some_and(|&levels| levels > 1);
                Some(Memory { image: Some(image), is_mipmapped, ..memory })
            }
        }
    }

    fn fresh(
        &mut self,
        made_by: usize,
        size: u64,
        flags: u64,
        shared: Option<(Rows, Sharing)>,
        host_ptr: Pointer,
    ) -> Memory {
        self.bytes = self.bytes.wrapping_add(size);
        let store = self.new_store(size, shared, made_by);
        Memory {
            store,
            range: 0..size,
            flags,
            image: None,
            host_ptr,
            is_view: false,
            is_mipmapped: false,
        }
    }

    /// An allocation that no memory object leads to, such as a program's global variables.
    pub(crate) fn new_store(
        &mut self,
        size: u64,
        shared: Option<(Rows, Sharing)>,
        made_by: usize,
    ) -> Arc<Store> {
        self.stores += 1;
        Arc::new(Store { number: self.stores, size, made_by, shared, import: None })
    }
}
