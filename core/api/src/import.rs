//! Memory that an application imports with no copy, such as a camera's frames.

// The constants of `opencl-sys` have several integer types.
#![allow(clippy::unnecessary_cast)]

use std::any::Any;
use std::fmt;
use std::hash::{Hash, Hasher};

use crate::{Args, Call, Element, Kind, Pointer, cl};

/// `cl_intel_mem_force_host_memory` and others give a buffer's flags as this property.
const CL_MEM_FLAGS_INTEL: u64 = 0x10001;

/// With one of these flags, `host_ptr` leads to a structure that cltape does not read:
/// `CL_MEM_USE_GRALLOC_PTR_IMG`, and the bit of `CL_MEM_EXT_PTR_XILINX`.
const OPAQUE_HOST_PTR: u64 = 1 << 28 | 1 << 31;

/// Where the memory of an imported object comes from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Source {
    /// The host pointer leads to the memory itself.
    HostMemory,
    /// The host pointer leads to the file descriptor of a dma-buf.
    FilePointer,
    /// The properties hold this file descriptor of a dma-buf.
    File(i32),
    /// The host pointer leads to one of Qualcomm's descriptors, such as `cl_mem_ion_host_ptr`.
    Descriptor,
    /// Memory whose bytes cltape cannot reach, or whose layout only the driver knows.
    Opaque,
}

/// The host pointer of a call that imports memory by a descriptor. A capture holds only `data`.
pub struct Import {
    /// The pointer that the application passed, which the driver gets.
    pub given: Pointer,
    /// The bytes of the memory, or null if they are out of reach.
    pub data: Pointer,
    /// cltape's own mapping of the memory. `data` is valid for as long as this lives.
    pub mapping: Option<Box<dyn Any + Send + Sync>>,
}

impl PartialEq for Import {
    fn eq(&self, other: &Import) -> bool {
        self.data == other.data
    }
}

impl Eq for Import {}

impl Hash for Import {
    fn hash<H: Hasher>(&self, hasher: &mut H) {
        self.data.hash(hasher);
    }
}

impl fmt::Debug for Import {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Import({:?})", self.data)
    }
}

impl Call {
    /// The first value of the property called `name`, in the call's property list.
    pub fn property(&self, name: u64) -> Option<u64> {
        self.params().find_map(|(param, value)| match param.kind {
            Kind::Properties(list) => list.get(value.ints(), name),
            _ => None,
        })
    }

    /// Whether the call's properties hold a pointer or a file descriptor.
    pub fn has_local_property(&self) -> bool {
        self.params().any(|(param, value)| match (param.kind, value.ints()) {
            (Kind::Properties(list), ints) => {
                (0..ints.len()).any(|at| list.element(ints, at) == Element::Local)
            }
            _ => false,
        })
    }

    /// The `cl_mem_flags` of a call that creates memory, with those in its properties.
    pub fn mem_flags(&self) -> u64 {
        let flags = self.find(|kind| matches!(kind, Kind::Flags(_))).int();
        flags | self.property(CL_MEM_FLAGS_INTEL).unwrap_or(0)
    }

    /// Where the memory comes from, if the call creates an object over imported memory.
    pub fn import(&self) -> Option<Source> {
        let is_buffer = match self.args() {
            Args::clImportMemoryARM { .. } => return Some(self.arm_import()),
            Args::clCreateBuffer { .. } => true,
            Args::clCreateImage { .. }
            | Args::clCreateImage2D { .. }
            | Args::clCreateImage3D { .. } => false,
            _ => return None,
        };
        let has_pointer = !self.find(|kind| kind == Kind::HostPtr).is_null();
        match self.property(cl::CL_EXTERNAL_MEMORY_HANDLE_DMA_BUF_KHR as u64) {
            // The pixels of an external image may be tiled or compressed.
            Some(file) if is_buffer => Some(Source::File(file as i32)),
            _ if self.has_local_property() => Some(Source::Opaque),
            _ if !has_pointer => None,
            _ if self.mem_flags() & cl::CL_MEM_EXT_HOST_PTR_QCOM as u64 != 0 => {
                Some(Source::Descriptor)
            }
            _ => (self.mem_flags() & OPAQUE_HOST_PTR != 0).then_some(Source::Opaque),
        }
    }

    fn arm_import(&self) -> Source {
        const HOST: u64 = cl::CL_IMPORT_TYPE_HOST_ARM as u64;
        const DMA_BUF: u64 = cl::CL_IMPORT_TYPE_DMA_BUF_ARM as u64;
        let protected = self.property(cl::CL_IMPORT_TYPE_PROTECTED_ARM as u64);
        match (self.property(cl::CL_IMPORT_TYPE_ARM as u64), protected) {
            (None | Some(HOST), None | Some(0)) => Source::HostMemory,
            (Some(DMA_BUF), None | Some(0)) => Source::FilePointer,
            _ => Source::Opaque,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::Source;
    use crate::{Call, Entry, Value, cl};

    fn buffer(properties: &[u64], flags: u64, host_ptr: u64) -> Option<Source> {
        let leading = [Value::Null, Value::Ints(properties.into()), Value::Int(flags)];
        let values = leading.into_iter().chain([Value::Int(64), Value::pointer(host_ptr)]);
        Call::new(Entry::clCreateBufferWithProperties, values).import()
    }

    #[test]
    fn flags_and_properties_say_what_a_buffer_imports() {
        let (used, qcom) = (cl::CL_MEM_USE_HOST_PTR, cl::CL_MEM_EXT_HOST_PTR_QCOM as u64);
        let dma_buf = cl::CL_EXTERNAL_MEMORY_HANDLE_DMA_BUF_KHR as u64;
        let opaque = cl::CL_EXTERNAL_MEMORY_HANDLE_OPAQUE_FD_KHR as u64;
        assert_eq!(buffer(&[0], used, 8), None);
        assert_eq!(buffer(&[0], used | qcom, 8), Some(Source::Descriptor));
        assert_eq!(buffer(&[0], used | 1 << 31, 8), Some(Source::Opaque));
        assert_eq!(buffer(&[dma_buf, 5, 0], 0, 0), Some(Source::File(5)));
        assert_eq!(buffer(&[opaque, 5, 0], 0, 0), Some(Source::Opaque));
    }

    #[test]
    fn protected_memory_is_never_read() {
        let arm = |properties: &[u64]| {
            let leading = [Value::Null, Value::Int(0), Value::Ints(properties.into())];
            Call::new(Entry::clImportMemoryARM, leading).import()
        };
        let (kind, dma_buf) =
            (cl::CL_IMPORT_TYPE_ARM as u64, cl::CL_IMPORT_TYPE_DMA_BUF_ARM as u64);
        let protected = cl::CL_IMPORT_TYPE_PROTECTED_ARM as u64;
        assert_eq!(arm(&[]), Some(Source::HostMemory));
        assert_eq!(arm(&[kind, dma_buf, 0]), Some(Source::FilePointer));
        assert_eq!(arm(&[kind, dma_buf, protected, 1, 0]), Some(Source::Opaque));
    }
}
