//! Lending the emulated device's memory to the backing driver, for one launch.
//!
//! The loan is an object with `CL_MEM_USE_HOST_PTR`. A map makes a driver that works on a copy
//! write it back.

use cltape_api::Value::Present;
use cltape_api::{Host, Id, Pointer, call, cl};
use cltape_source::Access;
use cltape_state::{Image, Rows};

use super::{Backing, Owned};
use crate::memory::{SLACK, format_name, has_slices, sizes};

/// Memory of the emulated device's, as an object of the backing driver's.
pub(super) struct Loan<'a> {
    pub(super) object: Owned,
    /// The buffer under a 1D image.
    buffer: Option<Owned>,
    image: Option<Image>,
    rows: Rows,
    pub(super) may_change: bool,
    /// Dropped after the objects that use it.
    copy: Option<AlignedCopy<'a>>,
}

/// A device copies a misaligned host pointer's bytes. A CPU would fault on them.
struct AlignedCopy<'a> {
    rows: Rows,
    host: &'a dyn Host,
}

impl Drop for AlignedCopy<'_> {
    fn drop(&mut self) {
        self.host.free(self.rows.pointer());
    }
}

impl Backing {
    pub(super) fn lend<'a>(
        &self,
        rows: Rows,
        image: Option<(Image, Access)>,
        is_lent: bool,
        host: &'a dyn Host,
    ) -> Result<Loan<'a>, String> {
        let (size, alignment) =
            (rows.length(), self.info.int(cl::CL_DEVICE_MEM_BASE_ADDR_ALIGN) / 8);
        let mut copy = None;
        if is_lent && !rows.start().is_multiple_of(alignment.max(1)) {
            let place = host
                .allocate(size.saturating_add(SLACK), alignment)
                .and_then(|address| Rows::linear(address, size));
            let place = place.ok_or("there is no room for a copy of an argument")?;
            rows.copy_to(&place, host);
            copy = Some(AlignedCopy { rows: place, host });
        }
        let address = copy.as_ref().map_or(rows, |copy| copy.rows).pointer();
        let buffer = || {
            let flags = cl::CL_MEM_USE_HOST_PTR;
            let create = call!(clCreateBuffer, self.context.id, flags, size, address);
            self.driver.create(create).map_err(|cause| format!("{cause} for {size} B"))
        };
        let (object, buffer) = match image {
            None => (buffer()?, None),
            Some((image, access)) if image.kind == cl::CL_MEM_OBJECT_IMAGE1D_BUFFER => {
                let buffer = buffer()?;
                let image = Image { parent: buffer.id, pitch: [0; 2], ..image };
                (self.image(&image, access, Pointer::NULL)?, Some(buffer))
            }
            Some((image, access)) => {
                (self.image(&Image { parent: Id::NULL, ..image }, access, address)?, None)
            }
        };
        let image = image.map(|(image, _)| image);
        Ok(Loan { object, buffer, image, rows, may_change: false, copy })
    }

    fn image(&self, image: &Image, access: Access, address: Pointer) -> Result<Owned, String> {
        let access = match access {
            Access::ReadOnly => cl::CL_MEM_READ_ONLY,
            Access::WriteOnly => cl::CL_MEM_WRITE_ONLY,
            Access::ReadWrite => cl::CL_MEM_READ_WRITE,
        };
        let flags = access | if address.is_null() { 0 } else { cl::CL_MEM_USE_HOST_PTR };
        let [width, second, third] = image.extent;
        let [height, depth, layers] = match image.kind {
            cl::CL_MEM_OBJECT_IMAGE1D_ARRAY => [0, 0, second],
            cl::CL_MEM_OBJECT_IMAGE2D => [second, 0, 0],
            cl::CL_MEM_OBJECT_IMAGE2D_ARRAY => [second, 0, third],
            cl::CL_MEM_OBJECT_IMAGE3D => [second, third, 0],
            _ => [0; 3],
        };
        let [row, slice] = [image.pitch[0], if has_slices(image) { image.pitch[1] } else { 0 }];
        let (kind, parent) = (image.kind.into(), image.parent.to_int());
        let descriptor = [kind, width, height, depth, layers, row, slice, 0, 0, parent];
        let format = image.format.map(u64::from);
        let create = call!(clCreateImage, self.context.id, flags, format, descriptor, address);
        self.driver.create(create).map_err(|cause| {
            format!("{cause} for a {} image of {}", sizes(&image.extent), format_name(image.format))
        })
    }
}

impl Loan<'_> {
    pub(super) fn is_buffer_over(&self, rows: Rows) -> bool {
        self.image.is_none() && self.rows == rows
    }

    /// Waits for the launch, and brings back what it wrote.
    pub(super) fn write_back(&self, backing: &Backing) -> Result<(), String> {
        let (queue, object) = (backing.queue.id, self.buffer.as_ref().unwrap_or(&self.object).id);
        let (blocks, flags) = (cl::CL_TRUE, cl::CL_MAP_READ);
        let map = match self.image.filter(|_| self.buffer.is_none()) {
            None => call!(clEnqueueMapBuffer, queue, object, blocks, flags, 0, self.rows.length()),
            Some(Image { extent, .. }) => {
                call!(
                    clEnqueueMapImage,
                    queue,
                    object,
                    blocks,
                    flags,
                    [0; 3],
                    extent,
                    Present,
                    Present
                )
            }
        };
        let mapped = backing.driver.call(map)?.result;
        if let Some(copy) = &self.copy {
            copy.rows.copy_to(&self.rows, copy.host);
        }
        backing.driver.call(call!(clEnqueueUnmapMemObject, queue, object, mapped)).map(drop)
    }
}
