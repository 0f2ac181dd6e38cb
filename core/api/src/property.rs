//! Zero-terminated property lists, and what each of their elements is.

// The constants of `opencl-sys` have several integer types.
#![allow(clippy::unnecessary_cast)]

use crate::{Class, cl};

/// The layout of a zero-terminated property list.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PropertyList {
    /// Names and values, as `intptr_t`.
    Narrow,
    /// Names and values, as `cl_ulong`. A few names are followed by a zero-terminated list.
    Wide,
    /// A partition scheme and its operands, as `intptr_t`.
    Partition,
    /// The same as `cl_ulong`, for `cl_ext_device_fission`.
    PartitionExt,
}

/// What one element of a property list is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Element {
    /// The name of a property, or the zero that ends the list.
    Name,
    Number,
    /// A handle, which a [`Call`](crate::Call) holds as [`Id::to_int`](crate::Id::to_int).
    Handle(Class),
    /// A pointer or a file descriptor, whose value means nothing in another process.
    Local,
}

const CL_CONTEXT_VA_API_DISPLAY_INTEL: u64 = 0x4097;

/// The properties whose values are [`Element::Local`].
const LOCAL: [u64; 14] = [
    cl::CL_PRINTF_CALLBACK_ARM as u64,
    cl::CL_GL_CONTEXT_KHR as u64,
    cl::CL_EGL_DISPLAY_KHR as u64,
    cl::CL_GLX_DISPLAY_KHR as u64,
    cl::CL_WGL_HDC_KHR as u64,
    cl::CL_CGL_SHAREGROUP_KHR as u64,
    CL_CONTEXT_VA_API_DISPLAY_INTEL,
    cl::CL_EXTERNAL_MEMORY_HANDLE_OPAQUE_FD_KHR as u64,
    cl::CL_EXTERNAL_MEMORY_HANDLE_DMA_BUF_KHR as u64,
    cl::CL_EXTERNAL_MEMORY_HANDLE_ANDROID_HARDWARE_BUFFER_KHR as u64,
    cl::CL_SEMAPHORE_HANDLE_OPAQUE_FD_KHR as u64,
    cl::CL_SEMAPHORE_HANDLE_SYNC_FD_KHR as u64,
    cl::CL_SVM_ALLOC_EXTERNAL_MEMORY_DMA_BUF_IMG as u64,
    cl::CL_SVM_ALLOC_EXTERNAL_MEMORY_DMA_BUF_VIRTUAL_ADDRESS_IMG as u64,
];

/// Only this many elements are searched for inner lists, so that a huge list takes linear time.
const LONGEST_WALK: usize = 512;

impl PropertyList {
    /// Whether the elements are as wide as a pointer.
    pub fn is_narrow(self) -> bool {
        matches!(self, PropertyList::Narrow | PropertyList::Partition)
    }

    /// What the element at `index` is. Only the elements before it are looked at.
    pub fn element(self, list: &[u64], index: usize) -> Element {
        self.name_of(list, index).map_or(Element::Name, |name| self.value_of(name))
    }

    /// The class of the element at `index`, if it is a handle.
    pub fn handle_at(self, list: &[u64], index: usize) -> Option<Class> {
        if let Element::Handle(class) = self.element(list, index) { Some(class) } else { None }
    }

    /// Whether the element at `index` is a platform.
    pub fn holds_platform(self, list: &[u64], index: usize) -> bool {
        self.handle_at(list, index) == Some(Class::Platform)
    }

    /// The first value of the property called `name`.
    pub fn get(self, list: &[u64], name: u64) -> Option<u64> {
        (0..list.len()).find(|&at| self.name_of(list, at) == Some(name)).map(|at| list[at])
    }

    /// The name of the property that the element at `index` is a value of.
    fn name_of(self, list: &[u64], index: usize) -> Option<u64> {
        if self != PropertyList::Wide || index > LONGEST_WALK {
            return (index % 2 == 1).then(|| list[index - 1]);
        }
        list[..index].iter().fold(None, |name, &int| match name {
            None => Some(int),
            Some(name) => (takes_list(name) && int != 0).then_some(name),
        })
    }

    fn value_of(self, name: u64) -> Element {
        const DEVICES: [u64; 3] = [
            cl::CL_MEM_DEVICE_HANDLE_LIST_KHR as u64,
            cl::CL_SEMAPHORE_DEVICE_HANDLE_LIST_KHR as u64,
            cl::CL_SVM_ALLOC_ASSOCIATED_DEVICE_HANDLE_KHR as u64,
        ];
        match self {
            PropertyList::Narrow if name == cl::CL_CONTEXT_PLATFORM as u64 => {
                Element::Handle(Class::Platform)
            }
            PropertyList::Wide if DEVICES.contains(&name) => Element::Handle(Class::Device),
            PropertyList::Narrow | PropertyList::Wide if LOCAL.contains(&name) => Element::Local,
            _ => Element::Number,
        }
    }
}

/// Whether a property's name is followed by a zero-terminated list, and not by one value.
fn takes_list(name: u64) -> bool {
    [
        cl::CL_MEM_DEVICE_HANDLE_LIST_KHR as u64,
        cl::CL_SEMAPHORE_DEVICE_HANDLE_LIST_KHR as u64,
        cl::CL_SEMAPHORE_EXPORT_HANDLE_TYPES_KHR as u64,
    ]
    .contains(&name)
}

#[cfg(test)]
mod tests {
    use super::Element::{Handle, Local, Name, Number};
    use super::PropertyList::{Narrow, Wide};
    use crate::{Class, cl};

    #[test]
    fn a_list_of_devices_does_not_shift_the_properties_after_it() {
        let fd = cl::CL_EXTERNAL_MEMORY_HANDLE_DMA_BUF_KHR as u64;
        let list = [cl::CL_MEM_DEVICE_HANDLE_LIST_KHR as u64, 2, 0, fd, 7, 99, fd, 0];
        let device = Handle(Class::Device);
        let elements: Vec<_> = (0..list.len()).map(|at| Wide.element(&list, at)).collect();
        assert_eq!(elements, [Name, device, device, Name, Local, Name, Number, Name]);
        assert_eq!((Wide.get(&list, fd), Wide.get(&list, 7)), (Some(7), None));
    }

    #[test]
    fn only_the_list_of_a_context_holds_a_platform() {
        let list = [cl::CL_CONTEXT_PLATFORM as u64, 1, 0];
        assert!(Narrow.holds_platform(&list, 1) && !Narrow.holds_platform(&list, 0));
        assert!(!Wide.holds_platform(&list, 1));
    }
}
