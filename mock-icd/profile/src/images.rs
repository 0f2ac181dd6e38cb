//! The image formats of a device.

use std::collections::BTreeMap;

use cltape_api::cl;

use crate::minimum::is_version_2;
use crate::{Device, Origin, values};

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

/// The formats that the spec demands of a device.
pub(crate) fn required(device: &Device) -> ImageFormats {
    let info = &device.info;
    let mut kinds = Vec::new();
    if info.int(cl::CL_DEVICE_IMAGE_SUPPORT) != 0 {
        kinds.push(cl::CL_MEM_OBJECT_IMAGE2D);
        kinds.extend(
            (info.int(cl::CL_DEVICE_IMAGE3D_MAX_WIDTH) != 0).then_some(cl::CL_MEM_OBJECT_IMAGE3D),
        );
        if device.version() >= (1, 2) {
            kinds.extend(cl::CL_MEM_OBJECT_IMAGE2D_ARRAY..=cl::CL_MEM_OBJECT_IMAGE1D_BUFFER);
        }
    }
    let mut formats = ImageFormats::default();
    for access in ImageFormats::ACCESS {
        let is_offered = access != cl::CL_MEM_KERNEL_READ_AND_WRITE
            || info.int(cl::CL_DEVICE_MAX_READ_WRITE_IMAGE_ARGS) != 0;
        for &kind in kinds.iter().filter(|_| is_offered) {
            formats.lists.insert((access, kind), required_for(device, access, kind));
        }
    }
    formats
}

fn required_for(device: &Device, access: u64, kind: u32) -> Vec<ImageFormat> {
    let mut orders = vec![cl::CL_RGBA];
    let mut types = vec![cl::CL_UNORM_INT8];
    let mut others = Vec::new();
    if access == cl::CL_MEM_KERNEL_READ_AND_WRITE {
        orders.push(cl::CL_R);
    } else {
        types.push(cl::CL_UNORM_INT16);
        others.extend((!device.is_embedded()).then_some((cl::CL_BGRA, cl::CL_UNORM_INT8)));
        if has_language_2(device) && !device.is_embedded() {
            orders.extend([cl::CL_R, cl::CL_RG]);
            types.extend([cl::CL_SNORM_INT8, cl::CL_SNORM_INT16]);
            if [cl::CL_MEM_OBJECT_IMAGE2D, cl::CL_MEM_OBJECT_IMAGE2D_ARRAY].contains(&kind) {
                others.extend([(cl::CL_DEPTH, cl::CL_UNORM_INT16), (cl::CL_DEPTH, cl::CL_FLOAT)]);
            }
            if access == cl::CL_MEM_READ_ONLY {
                others.push((cl::CL_sRGBA, cl::CL_UNORM_INT8));
            }
        }
    }
    types.extend(cl::CL_SIGNED_INT8..=cl::CL_FLOAT);
    let pairs = orders.iter().flat_map(|&order| types.iter().map(move |&of| (order, of)));
    pairs.chain(others).collect()
}

/// A 3.0 device that compiles OpenCL C 2.0 has all that 2.0 demands.
fn has_language_2(device: &Device) -> bool {
    let listed = device.info.get(cl::CL_DEVICE_OPENCL_C_ALL_VERSIONS);
    let listed = listed.and_then(values::names_and_versions).unwrap_or_default();
    is_version_2(device) || listed.iter().any(|entry| entry.1 == values::pack_version(2, 0, 0))
}
