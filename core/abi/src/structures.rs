//! The C structures of extensions that `opencl-sys` lacks, or has in one revision only. Pointers are
//! `usize`, as everywhere at the boundary.

use cltape_api::Setting;

use crate::raw;

/// `cl_mutable_dispatch_config_khr`, from revision 0.9.2 on.
#[derive(Clone, Copy, Default)]
#[repr(C)]
pub(crate) struct Config {
    pub(crate) command: usize,
    /// The lengths of `lists`.
    pub(crate) counts: [u32; 3],
    pub(crate) work_dim: u32,
    /// Arguments, SVM arguments and exec infos: arrays of [`Setter`].
    pub(crate) lists: [usize; 3],
    /// The global offset, the global size and the local size.
    pub(crate) sizes: [usize; 3],
}

/// `cl_mutable_dispatch_arg_khr` and `cl_mutable_dispatch_exec_info_khr`.
#[derive(Clone, Copy)]
#[repr(C)]
pub(crate) struct Setter {
    pub(crate) index: u32,
    pub(crate) size: usize,
    pub(crate) value: usize,
}

/// Before revision 0.9.2, each structure began with its type and a pointer to an extension of it.
#[derive(Clone, Copy)]
#[repr(C)]
pub(crate) struct Chained<T> {
    pub(crate) structure_type: u32,
    pub(crate) next: usize,
    pub(crate) body: T,
}

/// The structure types of a [`Chained`] list of configs, and of one config.
pub(crate) const CHAINED_LIST: u32 = 0;
pub(crate) const CHAINED_CONFIG: u32 = 1;

/// The body of `cl_mutable_base_config_khr`.
#[derive(Clone, Copy)]
#[repr(C)]
pub(crate) struct ConfigList {
    pub(crate) count: u32,
    pub(crate) configs: usize,
}

/// `cl_array_arg_qcom` and `cl_array_kernel_exec_info_qcom`.
#[derive(Clone, Copy)]
#[repr(C)]
pub(crate) struct QcomSetter {
    pub(crate) dispatch: u32,
    pub(crate) index: u32,
    pub(crate) size: usize,
    pub(crate) value: usize,
}

/// `cl_offset_qcom`
#[derive(Clone, Copy)]
#[repr(C)]
pub(crate) struct QcomOffset {
    pub(crate) dispatch: u32,
    pub(crate) offsets: [usize; 3],
}

/// `cl_workgroup_qcom`
#[derive(Clone, Copy)]
#[repr(C)]
pub(crate) struct QcomSizes {
    pub(crate) dispatch: u32,
    pub(crate) sizes: usize,
}

/// `cl_mem_ion_host_ptr` and `cl_mem_dmabuf_host_ptr`.
#[derive(Clone, Copy)]
#[repr(C)]
pub(crate) struct QcomHostPtr {
    pub(crate) allocation_type: u32,
    pub(crate) host_cache_policy: u32,
    pub(crate) file: i32,
    pub(crate) host_ptr: usize,
}

/// The settings of [`Config::lists`] and of [`Config::sizes`].
pub(crate) const CONFIG_LISTS: [Setting; 3] =
    [Setting::Argument, Setting::SvmArgument, Setting::ExecInfo];
pub(crate) const CONFIG_SIZES: [Setting; 3] =
    [Setting::GlobalOffset, Setting::GlobalSize, Setting::LocalSize];

/// A structure of integers, for which any bytes are a valid value.
pub(crate) trait Plain: Copy {}

macro_rules! plain {
    ($($name:ty),*) => { $(impl Plain for $name {})* };
}

plain!(u32, usize, Config, Setter, ConfigList, QcomSetter, QcomOffset, QcomSizes, QcomHostPtr);
impl<T: Plain> Plain for Chained<T> {}

/// Reads an array. `None` if it is null and not empty, or if it runs into unreadable memory.
///
/// # Safety
/// `at` is null, or the application passed it as a pointer.
pub(crate) unsafe fn read<T: Plain>(at: u64, count: u64) -> Option<Vec<T>> {
    let length = count.checked_mul(size_of::<T>() as u64)?;
    let is_readable = count == 0 || (at != 0 && raw::continues(at, length));
    // SAFETY: the first byte is the application's promise, and `continues` checked the rest.
    let element = |index| unsafe { (at as usize as *const T).add(index).read_unaligned() };
    is_readable.then(|| (0..count as usize).map(element).collect())
}
