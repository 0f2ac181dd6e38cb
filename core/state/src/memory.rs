//! Allocations, and the memory objects, SVM pointers and mappings that lead to them.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Arc;

use cltape_api::{Args, Call, Entry, Id, Kind, Pointer, Reply, Returns, Role, cl};
use rustc_hash::FxHashMap;

use crate::{Access, Image, Rows};

/// One allocation. Sub-buffers and images made from a buffer share their parent's.
#[derive(Debug, PartialEq, Eq)]
pub struct Store {
    pub number: u64,
    pub size: u64,
    /// The host memory that is this allocation, where it can change with no call.
    pub shared: Option<(Rows, Sharing)>,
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
}

#[derive(Clone, Debug)]
pub struct Mapping {
    /// The mapped object, or null for SVM.
    pub object: Id,
    pub rows: Rows,
    /// What unmapping does to the allocation.
    pub access: Access,
}

#[derive(Default)]
pub struct Memories {
    objects: FxHashMap<Id, Memory>,
    /// SVM and USM allocations, by address.
    pointers: BTreeMap<u64, Memory>,
    pub(crate) mappings: Vec<Mapping>,
    stores: u64,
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
        Some(Memory { store: self.store.clone(), range: start..end, flags, image: None, host_ptr })
    }
}

impl Memories {
    pub fn get(&self, id: Id) -> Option<&Memory> {
        self.objects.get(&id)
    }

    pub fn forget(&mut self, id: Id) -> Option<Memory> {
        self.mappings.retain(|mapping| mapping.object != id);
        self.objects.remove(&id)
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

    pub fn free(&mut self, address: u64) -> Option<Memory> {
        let memory = self.pointers.remove(&address)?;
        self.mappings.retain(|mapping| mapping.access.store != memory.store);
        Some(memory)
    }

    pub fn mappings(&self) -> &[Mapping] {
        &self.mappings
    }

    /// The host memory that a creation takes its first contents from.
    pub fn initial_rows(call: &Call) -> Option<Rows> {
        let address = call.find(|kind| kind == Kind::HostPtr).to_pointer();
        let takes = cl::CL_MEM_USE_HOST_PTR | cl::CL_MEM_COPY_HOST_PTR;
        if address.is_null()
            || (flags_of(call) & takes == 0 && call.entry != Entry::clImportMemoryARM)
        {
            return None;
        }
        match call.args() {
            Args::clCreateBuffer { size, .. } => Rows::linear(address, size),
            Args::clImportMemoryARM { properties, size, .. } => {
                let other = |pair: &[u64]| {
                    pair[0] == cl::CL_IMPORT_TYPE_ARM as u64
                        && pair[1] != cl::CL_IMPORT_TYPE_HOST_ARM as u64
                };
                if properties.chunks_exact(2).any(other) {
                    None
                } else {
                    Rows::linear(address, size)
                }
            }
            _ => Image::of(call)
                .and_then(|image| image.rows(address, [0; 3], image.extent, image.pitch)),
        }
    }

    /// Takes in the memory that a successful call created. `None` if its bytes are out of cltape's
    /// sight: it belongs to OpenGL or to a file descriptor, or its pixel format is not known.
    pub fn create(&mut self, call: &Call, reply: &Reply) -> Option<&Memory> {
        if call.row().returns == Returns::Pointer && call.row().role == Role::Create {
            let address = reply.result.to_pointer();
            let size = call.find(|kind| kind == Kind::Size).int();
            let coherent = flags_of(call) & cl::CL_MEM_SVM_FINE_GRAIN_BUFFER != 0
                || matches!(call.entry, Entry::clHostMemAllocINTEL | Entry::clSharedMemAllocINTEL);
            let shared = coherent.then_some((Rows::linear(address, size)?, Sharing::Coherent));
            let memory = self.fresh(size, flags_of(call), shared, address);
            self.pointers.insert(address.address(), memory);
            return self.pointers.get(&address.address());
        }
        let memory = self.object(call)?;
        Some(self.objects.entry(reply.result.id()).insert_entry(memory).into_mut())
    }

    fn object(&mut self, call: &Call) -> Option<Memory> {
        let flags = flags_of(call);
        let lent = Memories::initial_rows(call).filter(|_| flags & cl::CL_MEM_USE_HOST_PTR != 0);
        let host_ptr = lent.map_or(Pointer::NULL, |rows| rows.pointer());
        let shared = lent.map(|rows| (rows, Sharing::HostPointer));
        match call.args() {
            Args::clCreateBuffer { size, .. } => match self.at(host_ptr) {
                Some((svm, offset)) => svm.part(offset, size, flags),
                None => Some(self.fresh(size, flags, shared, host_ptr)),
            },
            Args::clImportMemoryARM { size, .. } => {
                let rows = Memories::initial_rows(call)?;
                Some(self.fresh(size, flags, Some((rows, Sharing::Coherent)), rows.pointer()))
            }
            Args::clCreateSubBuffer { buffer, buffer_create_info: &[origin, size], .. } => {
                self.get(buffer)?.part(origin, size, flags)
            }
            Args::clCreatePipe { pipe_packet_size, pipe_max_packets, .. } => {
                let size = pipe_packet_size.checked_mul(pipe_max_packets)?;
                Some(self.fresh(size, cl::CL_MEM_READ_WRITE, None, Pointer::NULL))
            }
            _ => {
                let image = Image::of(call)?;
                let size = image.rows(0, [0; 3], image.extent, [0; 2])?.length();
                let memory = match self.get(image.parent) {
                    Some(parent) => parent.part(0, parent.size(), flags)?,
                    None if image.parent.is_null() => self.fresh(size, flags, shared, host_ptr),
                    None => return None,
                };
                Some(Memory { image: Some(image), ..memory })
            }
        }
    }

    fn fresh(
        &mut self,
        size: u64,
        flags: u64,
        shared: Option<(Rows, Sharing)>,
        host_ptr: Pointer,
    ) -> Memory {
        Memory { store: self.new_store(size, shared), range: 0..size, flags, image: None, host_ptr }
    }

    /// An allocation that no memory object leads to, such as a program's global variables.
    pub fn new_store(&mut self, size: u64, shared: Option<(Rows, Sharing)>) -> Arc<Store> {
        self.stores += 1;
        Arc::new(Store { number: self.stores, size, shared })
    }
}

fn flags_of(call: &Call) -> u64 {
    call.find(|kind| matches!(kind, Kind::Flags(_))).int()
}
