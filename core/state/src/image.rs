//! The shape of an image, and where its pixels lie in host memory.

use cltape_api::{Args, Call, Id, Pointer, cl};

use crate::Rows;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Image {
    pub kind: u32,
    /// The channel order and the channel type.
    pub format: [u32; 2],
    /// In the coordinates of a region, where an array's index follows its last dimension.
    pub extent: [u64; 3],
    /// The row and slice pitch that the image was created with.
    pub pitch: [u64; 2],
    /// The buffer or image whose memory it shares, or null.
    pub parent: Id,
}

impl Image {
    /// The image that a call creates, if it creates one.
    pub fn of(call: &Call) -> Option<Image> {
        let (kind, format, extent, pitch, parent) = match call.args() {
            Args::clCreateImage2D {
                image_format,
                image_width,
                image_height,
                image_row_pitch,
                ..
            } => {
                let extent = [image_width, image_height, 1];
                (cl::CL_MEM_OBJECT_IMAGE2D, image_format, extent, [image_row_pitch, 0], 0)
            }
            Args::clCreateImage3D {
                image_format,
                image_width,
                image_height,
                image_depth,
                image_row_pitch,
                image_slice_pitch,
                ..
            } => {
                let extent = [image_width, image_height, image_depth];
                (
                    cl::CL_MEM_OBJECT_IMAGE3D,
                    image_format,
                    extent,
                    [image_row_pitch, image_slice_pitch],
                    0,
                )
            }
            Args::clCreateImage {
                image_format,
                image_desc: &[kind, width, height, depth, layers, row, slice, _, _, parent],
                ..
            } => {
                // The fields that a type does not use may hold anything.
                let (extent, pitch) = match kind as u32 {
                    cl::CL_MEM_OBJECT_IMAGE1D | cl::CL_MEM_OBJECT_IMAGE1D_BUFFER => {
                        ([width, 1, 1], [row, 0])
                    }
                    cl::CL_MEM_OBJECT_IMAGE1D_ARRAY => ([width, layers, 1], [row, slice]),
                    cl::CL_MEM_OBJECT_IMAGE2D => ([width, height, 1], [row, 0]),
                    cl::CL_MEM_OBJECT_IMAGE2D_ARRAY => ([width, height, layers], [row, slice]),
                    _ => ([width, height, depth], [row, slice]),
                };
                (kind as u32, image_format, extent, pitch, parent)
            }
            _ => return None,
        };
        let &[order, channel] = format else { return None };
        let parent = Id::from_int(parent)?;
        Some(Image { kind, format: [order as u32, channel as u32], extent, pitch, parent })
    }

    /// The bytes in a pixel. `None` for a format that the core spec does not define.
    pub fn element(&self) -> Option<u64> {
        let channel = match self.format[1] {
            cl::CL_UNORM_SHORT_565 | cl::CL_UNORM_SHORT_555 => return Some(2),
            cl::CL_UNORM_INT_101010 | cl::CL_UNORM_INT_101010_2 => return Some(4),
            cl::CL_SNORM_INT8 | cl::CL_UNORM_INT8 | cl::CL_SIGNED_INT8 | cl::CL_UNSIGNED_INT8 => 1,
            cl::CL_SNORM_INT16
            | cl::CL_UNORM_INT16
            | cl::CL_SIGNED_INT16
            | cl::CL_UNSIGNED_INT16 => 2,
            cl::CL_HALF_FLOAT => 2,
            cl::CL_SIGNED_INT32 | cl::CL_UNSIGNED_INT32 | cl::CL_FLOAT => 4,
            _ => return None,
        };
        let channels = match self.format[0] {
            cl::CL_R | cl::CL_A | cl::CL_INTENSITY | cl::CL_LUMINANCE | cl::CL_DEPTH => 1,
            cl::CL_RG | cl::CL_RA | cl::CL_Rx => 2,
            cl::CL_RGB | cl::CL_RGx | cl::CL_sRGB => 3,
            cl::CL_RGBA | cl::CL_BGRA | cl::CL_ARGB | cl::CL_ABGR | cl::CL_RGBx => 4,
            cl::CL_sRGBx | cl::CL_sRGBA | cl::CL_sBGRA => 4,
            _ => return None,
        };
        Some(channel * channels)
    }

    /// The pixels of `region` at `origin`, in memory at `base` with these pitches.
    pub fn rows(
        &self,
        base: impl Into<Pointer>,
        origin: [u64; 3],
        region: [u64; 3],
        pitch: [u64; 2],
    ) -> Option<Rows> {
        let element = self.element()?;
        let bytes = |[x, y, z]: [u64; 3]| Some([x.checked_mul(element)?, y, z]);
        // The images of a 1D array are slices, though a region counts them as rows.
        let is_1d_array = self.kind == cl::CL_MEM_OBJECT_IMAGE1D_ARRAY;
        let pitch = if is_1d_array && pitch[1] != 0 { [pitch[1], 0] } else { pitch };
        Rows::pitched(base, bytes(origin)?, bytes(region)?, pitch)
    }

    /// The row and slice pitch of the whole image, where `pitch` may leave them to be worked out.
    pub fn full_pitch(&self, pitch: [u64; 2]) -> Option<[u64; 2]> {
        let row =
            if pitch[0] == 0 { self.extent[0].checked_mul(self.element()?)? } else { pitch[0] };
        let rows = if self.kind == cl::CL_MEM_OBJECT_IMAGE1D_ARRAY { 1 } else { self.extent[1] };
        Some([row, if pitch[1] == 0 { row.checked_mul(rows)? } else { pitch[1] }])
    }
}
