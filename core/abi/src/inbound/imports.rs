//! Finding the bytes of memory that an application imports by a descriptor.

use std::sync::Arc;

use cltape_api::{Call, Import, Kind, Pointer, Source, Value, cl};

use crate::dma_buf::Mapping;
use crate::structures::{self, QcomHostPtr};

/// `cl_qcom_dmabuf_host_ptr`, whose descriptor has the layout of ION's.
const CL_MEM_DMABUF_HOST_PTR_QCOM: u32 = 0x411D;

/// Replaces the host pointer of a call that imports memory with a [`Value::Import`]. The layers
/// then read the memory itself, and never the descriptor, which is usually on the stack.
///
/// # Safety
/// `call` has just been read from the application's arguments.
pub(super) unsafe fn resolve(call: &mut Call) {
    let Some((source, at)) = call.import().zip(call.position(|kind| kind == Kind::HostPtr)) else {
        return;
    };
    let given = call.values[at].to_pointer();
    let must_write = call.mem_flags() & cl::CL_MEM_READ_ONLY == 0;
    let map = |file| Mapping::new(file, call.find(|kind| kind == Kind::Size).int(), must_write);
    let (mut data, mut mapping) = (Pointer::NULL, None);
    match source {
        Source::HostMemory => return,
        Source::File(file) => mapping = map(file),
        _ if given.is_null() => return,
        Source::FilePointer => {
            // SAFETY: the application passed this pointer for a file descriptor.
            let file = unsafe { structures::read::<u32>(given.address(), 1) };
            mapping = file.and_then(|file| map(file[0] as i32));
        }
        // SAFETY: the application passed this pointer for a descriptor.
        Source::Descriptor => data = unsafe { described(given.address()) }.unwrap_or_default(),
        Source::Opaque => {}
    }
    let data = mapping.as_ref().map_or(data, Mapping::pointer);
    let mapping = mapping.map(|mapping| Box::new(mapping) as _);
    call.values[at] = Value::Import(Arc::new(Import { given, data, mapping }));
}

/// The application's mapping of the memory that one of Qualcomm's descriptors names. An Android
/// buffer or protected memory has none.
///
/// # Safety
/// `at` points to a structure that begins as `cl_mem_ext_host_ptr` does.
unsafe fn described(at: u64) -> Option<Pointer> {
    // SAFETY: the caller's promise. The type says which structure it is, and the pointer in that
    // is the application's.
    unsafe {
        let allocation_type = structures::read::<u32>(at, 1)?[0];
        let has_pointer = [cl::CL_MEM_ION_HOST_PTR_QCOM, CL_MEM_DMABUF_HOST_PTR_QCOM];
        has_pointer.contains(&allocation_type).then_some(())?;
        Some(Pointer::from_c(structures::read::<QcomHostPtr>(at, 1)?[0].host_ptr as u64))
    }
}
