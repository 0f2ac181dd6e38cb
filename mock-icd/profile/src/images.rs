//! The image formats of a device.

use std::collections::BTreeMap;

use cltape_api::cl;

use crate::Origin;

/// A channel order and a channel type.
pub type ImageFormat = (u32, u32);

#[derive(Clone, Debug, Default, PartialEq)]
pub struct ImageFormats {
    pub origin: Origin,
    /// By access flag and image type, in the driver's order. No list is empty.
    pub lists: BTreeMap<(u64, u32), Vec<ImageFormat>>,
}

impl ImageFormats {
    /// The flags that select a list. The first that is set counts.
    pub const ACCESS: [u64; 4] = [
        cl::CL_MEM_KERNEL_READ_AND_WRITE,
        cl::CL_MEM_READ_ONLY,
        cl::CL_MEM_WRITE_ONLY,
        cl::CL_MEM_READ_WRITE,
    ];

    /// What `clGetSupportedImageFormats` lists for these memory flags and this type of image.
    pub fn supported(&self, flags: u64, image_type: u32) -> &[ImageFormat] {
        let access = Self::ACCESS.into_iter().find(|access| flags & access != 0);
        let list = self.lists.get(&(access.unwrap_or(cl::CL_MEM_READ_WRITE), image_type));
        list.map_or(&[], Vec::as_slice)
    }
}
