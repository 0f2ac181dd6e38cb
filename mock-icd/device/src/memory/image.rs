//! Creating images, and questions about them.

use cltape_api::{Group, Id, Kind, Pointer, Value, cl};
use cltape_profile::Check;
use cltape_state::Image;

use super::{Mem, Shape};
use crate::machine::Device;
use crate::request::{Rejection, Request, Result, check, handle, int, ints, reject, require};

/// The query for the limit of each dimension of a type of image.
fn limits(kind: u32) -> &'static [u32] {
    const WIDTH: u32 = cl::CL_DEVICE_IMAGE2D_MAX_WIDTH;
    const HEIGHT: u32 = cl::CL_DEVICE_IMAGE2D_MAX_HEIGHT;
    const LAYERS: u32 = cl::CL_DEVICE_IMAGE_MAX_ARRAY_SIZE;
    match kind {
        cl::CL_MEM_OBJECT_IMAGE1D => &[WIDTH],
        cl::CL_MEM_OBJECT_IMAGE1D_BUFFER => &[cl::CL_DEVICE_IMAGE_MAX_BUFFER_SIZE],
        cl::CL_MEM_OBJECT_IMAGE1D_ARRAY => &[WIDTH, LAYERS],
        cl::CL_MEM_OBJECT_IMAGE2D => &[WIDTH, HEIGHT],
        cl::CL_MEM_OBJECT_IMAGE2D_ARRAY => &[WIDTH, HEIGHT, LAYERS],
        cl::CL_MEM_OBJECT_IMAGE3D => &[
            cl::CL_DEVICE_IMAGE3D_MAX_WIDTH,
            cl::CL_DEVICE_IMAGE3D_MAX_HEIGHT,
            cl::CL_DEVICE_IMAGE3D_MAX_DEPTH,
        ],
        _ => &[],
    }
}

/// How many coordinates an image has, the index in an array included.
pub(crate) fn dimensions(image: &Image) -> usize {
    limits(image.kind).len()
}

pub(crate) fn has_slices(image: &Image) -> bool {
    limits(image.kind).len() == 3 || image.kind == cl::CL_MEM_OBJECT_IMAGE1D_ARRAY
}

pub(crate) fn format_name(format: [u32; 2]) -> String {
    let name = |group: Group, value: u32| {
        group.name(value.into()).map_or_else(|| format!("{value:#x}"), str::to_owned)
    };
    format!("{} {}", name(Group::ChannelOrder, format[0]), name(Group::ChannelType, format[1]))
}

/// Packed channel types go with the orders of three channels, and only they do.
fn is_valid_format([order, channel]: [u32; 2]) -> bool {
    let is_packed = matches!(
        channel,
        cl::CL_UNORM_SHORT_565 | cl::CL_UNORM_SHORT_555 | cl::CL_UNORM_INT_101010
    );
    is_packed == matches!(order, cl::CL_RGB | cl::CL_RGBx)
}

pub(crate) fn sizes(sizes: &[u64]) -> String {
    sizes.iter().map(u64::to_string).collect::<Vec<_>>().join("x")
}

impl<'a> Request<'a> {
    pub(crate) fn image_device(&self) -> Result<&'a Device> {
        let device = self.best_device(|device| device.int(cl::CL_DEVICE_IMAGE_SUPPORT));
        require!(
            device.int(cl::CL_DEVICE_IMAGE_SUPPORT) != 0,
            ImagesUnsupported,
            "{device} has no images"
        );
        Ok(device)
    }

    pub(crate) fn image(&self, id: Id) -> Result<(&Mem, Image)> {
        let mem = self.get_in_context::<Mem>(id)?;
        let Shape::Image(image) = mem.shape else { reject!(MemKind, "{id} is not an image") };
        Ok((mem, image))
    }

    pub(crate) fn create_image(&mut self, flags: u64, format: &[u64], host_ptr: Pointer) -> Result {
        let properties = self.mem_properties()?;
        let device = self.image_device()?;
        let shared_access = if self.since((2, 0)) { cl::CL_MEM_KERNEL_READ_AND_WRITE } else { 0 };
        self.check_flags(flags & !shared_access)?;
        require!(format.len() == 2, ImageFormat, "the format is NULL");
        let Some(given) = Image::of(self.call).filter(|image| !limits(image.kind).is_empty())
        else {
            reject!(ImageDescriptor, "the descriptor is NULL, or its type is not that of an image");
        };
        let mip_levels = self.mip_levels(device, &given, host_ptr)?;
        self.check_host_ptr(flags, host_ptr)?;
        self.check_format(device, &given, flags)?;
        self.check_extent(device, &given)?;
        let pitch = self.pitches(&given, !host_ptr.is_null() || !given.parent.is_null())?;

        let is_1d_buffer = given.kind == cl::CL_MEM_OBJECT_IMAGE1D_BUFFER;
        let (mem, parent) = if is_1d_buffer || !given.parent.is_null() {
            (self.image_over(device, Image { pitch, ..given }, flags)?, given.parent)
        } else {
            (self.fresh_image(Image { pitch, ..given }, flags, host_ptr)?, self.call.subject())
        };
        self.create(&[parent], Mem { properties, mip_levels, ..mem });
        Ok(())
    }

    /// `cl_khr_mipmap_image`. Only the first level has memory here.
    fn mip_levels(&self, device: &Device, image: &Image, host_ptr: Pointer) -> Result<u64> {
        let descriptor = self.call.find(|kind| kind == Kind::Descriptor).ints();
        let Some(&[levels, samples]) = descriptor.get(7..9) else { return Ok(0) };
        check!(self, samples == 0, ImageDescriptor, "the number of samples must be 0");
        if levels == 0 || !device.has("cl_khr_mipmap_image") {
            check!(self, levels == 0, ImageDescriptor, "{device} has no images with mip levels");
            return Ok(0);
        }
        let has_own_memory = host_ptr.is_null() && image.parent.is_null();
        check!(
            self,
            levels == 1 || has_own_memory,
            ImageDescriptor,
            "an image with mip levels cannot have a host pointer or a buffer"
        );
        // Their level is a fourth coordinate, which a call does not carry.
        if levels > 1 && limits(image.kind).len() == 3 {
            return Err(Rejection::NotEmulated("mip levels of 3D images and 2D arrays"));
        }
        Ok(levels)
    }

    fn check_format(&self, device: &Device, image: &Image, flags: u64) -> Result {
        let ([order, channel], name) = (image.format, format_name(image.format));
        let is_listed = device.images.supported(flags, image.kind).contains(&(order, channel));
        if is_listed && image.element().is_none() {
            return Err(Rejection::NotEmulated("vendors' image formats"));
        }
        let is_valid = image.element().is_some() && (is_listed || is_valid_format(image.format));
        require!(is_valid, ImageFormat, "{name} is not a valid format");
        // A type of image that the device lacks is reported as that.
        let has_type = limits(image.kind).iter().all(|&limit| device.int(limit) > 0);
        let kind = Group::MemType.name(image.kind.into()).unwrap_or_default();
        require!(has_type, ImagesUnsupported, "{device} has no {kind}");
        check!(
            self,
            is_listed,
            ImageFormatUnsupported,
            "{device} has no {kind} of {name} with this access"
        );
        Ok(())
    }

    fn check_extent(&self, device: &Device, image: &Image) -> Result {
        let most: Vec<u64> = limits(image.kind).iter().map(|&limit| device.int(limit)).collect();
        let extent = &image.extent[..most.len()];
        require!(!extent.contains(&0), ImageEmpty, "the image is {}", sizes(extent));
        let above = extent.iter().zip(&most).position(|(size, most)| size > most);
        self.exceeded.set(above.map(|at| (Check::ImageTooLarge, limits(image.kind)[at])));
        check!(
            self,
            above.is_none(),
            ImageTooLarge,
            "an image of {} exceeds {device}'s {}",
            sizes(extent),
            sizes(&most)
        );
        Ok(())
    }

    /// The pitches of the memory that the image is given, or of packed rows.
    fn pitches(&self, image: &Image, is_given_memory: bool) -> Result<[u64; 2]> {
        let full = |pitch| image.full_pitch(pitch).filter(|&full| span(image, full).is_some());
        let Some(packed) = full([0; 2]) else {
            reject!(ImageTooLarge, "the image's size overflows")
        };
        if !is_given_memory {
            check!(
                self,
                image.pitch == [0; 2],
                ImagePitch,
                "there is a pitch, and no host pointer"
            );
            return Ok(packed);
        }
        let (Some([row, slice]), Some([_, least_slice])) =
            (full(image.pitch), full([image.pitch[0], 0]))
        else {
            reject!(ImagePitch, "the pitches overflow");
        };
        require!(
            row >= packed[0] && slice >= least_slice,
            ImagePitch,
            "pitches of {row} and {slice} B are below the {} and {least_slice} B needed",
            packed[0]
        );
        let is_whole =
            row.is_multiple_of(image.element().unwrap_or(1)) && slice.is_multiple_of(row);
        check!(
            self,
            is_whole,
            ImagePitch,
            "pitches of {row} and {slice} B are not whole pixels and rows"
        );
        Ok([row, slice])
    }

    fn fresh_image(&mut self, given: Image, flags: u64, host_ptr: Pointer) -> Result<Mem> {
        let lent = if flags & cl::CL_MEM_USE_HOST_PTR != 0 { host_ptr } else { Pointer::NULL };
        let packed = given.full_pitch([0; 2]).filter(|_| lent.is_null());
        let image = Image { pitch: packed.unwrap_or(given.pitch), ..given };
        let size = span(&image, image.pitch).unwrap_or(u64::MAX);
        if let Some(reason) = self.above_limit(size) {
            self.exceeded.set(Some((Check::ImageTooLarge, cl::CL_DEVICE_MAX_MEM_ALLOC_SIZE)));
            check!(self, false, ImageTooLarge, "{reason}");
        }
        let store = self.allocate_object(size, lent)?;
        if flags & cl::CL_MEM_COPY_HOST_PTR != 0 && !host_ptr.is_null() {
            self.check_host_range(host_ptr, span(&given, given.pitch).unwrap_or(u64::MAX))?;
            let whole = |base, pitch| image.rows(base, [0; 3], image.extent, pitch);
            let (from, to) = (whole(host_ptr, given.pitch), whole(store.address, image.pitch));
            store.initialise(from, to, self.mock.host);
        }
        Ok(Mem { host_ptr, ..Mem::new(store, flags, Shape::Image(image)) })
    }

    /// An image over the memory of a buffer, or of an image of the same shape.
    fn image_over(&self, device: &Device, mut image: Image, flags: u64) -> Result<Mem> {
        let id = image.parent;
        let parent =
            self.state.find::<Mem>(id).filter(|_| self.state.context_of(id) == self.context());
        let Some(parent) = parent else {
            reject!(ImageDescriptor, "{id} is not a buffer of this context")
        };
        self.check_inherited(parent, flags)?;
        match (image.kind, parent.shape) {
            (cl::CL_MEM_OBJECT_IMAGE1D_BUFFER, Shape::Buffer) => {}
            (cl::CL_MEM_OBJECT_IMAGE2D, Shape::Buffer) => {
                let can = device.has("cl_khr_image2d_from_buffer") || device.version().0 == 2;
                require!(can, ImagesUnsupported, "{device} lacks cl_khr_image2d_from_buffer");
                let pixels = device.int(cl::CL_DEVICE_IMAGE_PITCH_ALIGNMENT).max(1);
                let row = image.pitch[0];
                check!(
                    self,
                    row.is_multiple_of(pixels.saturating_mul(image.element().unwrap_or(1))),
                    ImageFormat,
                    "a row pitch of {row} B is not a multiple of {device}'s {pixels} pixels"
                );
            }
            (cl::CL_MEM_OBJECT_IMAGE2D, Shape::Image(other))
                if (other.kind, other.extent, other.element())
                    == (image.kind, image.extent, image.element()) =>
            {
                image.pitch = other.pitch;
            }
            _ => {
                reject!(ImageDescriptor, "an image of this type and size cannot be made from {id}")
            }
        }
        let size = span(&image, image.pitch).unwrap_or(u64::MAX);
        let needs = |size| format!("the image needs {size} B, and {id} has {} B", parent.size);
        require!(size <= parent.size, ImageDescriptor, "{}", needs(size));
        // The spec counts the padding of the last row too.
        let padded = image.pitch[0].saturating_mul(image.extent[1]);
        let is_over_buffer = matches!(parent.shape, Shape::Buffer);
        let fits = padded <= parent.size || image.kind != cl::CL_MEM_OBJECT_IMAGE2D;
        check!(self, fits || !is_over_buffer, ImageDescriptor, "{}", needs(padded));
        Ok(parent.part(id, 0, size, flags, Shape::Image(image)))
    }

    pub(crate) fn list_formats(&mut self, flags: u64, kind: u32) -> Result {
        self.check_flags(flags & !cl::CL_MEM_KERNEL_READ_AND_WRITE)?;
        let is_old = matches!(kind, cl::CL_MEM_OBJECT_IMAGE2D | cl::CL_MEM_OBJECT_IMAGE3D);
        let is_known = is_old || (self.since((1, 2)) && !limits(kind).is_empty());
        check!(
            self,
            is_known,
            ImageType,
            "{} does not know {kind:#x} as a type of image",
            self.device
        );
        let formats =
            self.image_device().map_or(&[][..], |device| device.images.supported(flags, kind));
        self.list(formats.len(), |count| {
            let pairs = formats[..count].iter().flat_map(|&(order, channel)| [order, channel]);
            Value::Ints(pairs.map(u64::from).collect())
        })
    }

    pub(crate) fn image_info(&self, id: Id, name: u32) -> Result<Option<Value>> {
        let (mem, image) = self.image(id)?;
        let extent_of = |queries: &[u32]| {
            let at = limits(image.kind).iter().position(|limit| queries.contains(limit));
            int(at.map_or(0, |at| image.extent[at]))
        };
        Ok(match name {
            cl::CL_IMAGE_FORMAT => ints(&image.format.map(u64::from)),
            cl::CL_IMAGE_ELEMENT_SIZE => int(image.element().unwrap_or(0)),
            cl::CL_IMAGE_ROW_PITCH => int(image.pitch[0]),
            cl::CL_IMAGE_SLICE_PITCH => int(if has_slices(&image) { image.pitch[1] } else { 0 }),
            cl::CL_IMAGE_WIDTH => int(image.extent[0]),
            cl::CL_IMAGE_HEIGHT => {
                extent_of(&[cl::CL_DEVICE_IMAGE2D_MAX_HEIGHT, cl::CL_DEVICE_IMAGE3D_MAX_HEIGHT])
            }
            cl::CL_IMAGE_DEPTH => extent_of(&[cl::CL_DEVICE_IMAGE3D_MAX_DEPTH]),
            _ if !self.since((1, 2)) => None,
            cl::CL_IMAGE_ARRAY_SIZE => extent_of(&[cl::CL_DEVICE_IMAGE_MAX_ARRAY_SIZE]),
            cl::CL_IMAGE_BUFFER => handle(image.parent),
            cl::CL_IMAGE_NUM_MIP_LEVELS => int(mem.mip_levels),
            cl::CL_IMAGE_NUM_SAMPLES => int(0_u64),
            _ => None,
        })
    }
}

/// From the image's first byte to its last.
fn span(image: &Image, pitch: [u64; 2]) -> Option<u64> {
    Some(image.rows(0, [0; 3], image.extent, pitch)?.span().end)
}
