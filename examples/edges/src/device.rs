//! Choosing a device, and working out what fits on it.

use anyhow::{Context, Result, bail, ensure};
use opencl3::device::{CL_DEVICE_TYPE_ALL, CL_DEVICE_TYPE_GPU, Device};
use opencl3::error_codes::DLOPEN_RUNTIME_LOAD_FAILED;
use opencl3::platform::get_platforms;

use crate::picture::{MARGIN, Size};
use crate::warn;

pub(crate) struct Target {
    pub(crate) device: Device,
    pub(crate) name: String,
    pub(crate) limits: Limits,
    is_gpu: bool,
}

impl Target {
    /// The first usable GPU, or else the first usable device. One broken driver hides no other.
    pub(crate) fn pick() -> Result<Self> {
        let platforms = match get_platforms() {
            Err(error) if error.0 == DLOPEN_RUNTIME_LOAD_FAILED => bail!("no OpenCL library"),
            result => result.context("clGetPlatformIDs")?,
        };
        let devices = platforms.iter().flat_map(|platform| {
            platform
                .get_devices(CL_DEVICE_TYPE_ALL)
                .inspect_err(|error| warn(&format!("clGetDeviceIDs: {error}; skipping a platform")))
                .unwrap_or_default()
        });
        let usable = devices.filter_map(|id| {
            Self::query(Device::new(id))
                .inspect_err(|error| warn(&format!("{error:#}; skipping a device")))
                .ok()
        });
        usable.min_by_key(|target| !target.is_gpu).context("no usable OpenCL device")
    }

    fn query(device: Device) -> Result<Self> {
        let name = device.name().context("CL_DEVICE_NAME")?;
        ensure!(device.available().context("CL_DEVICE_AVAILABLE")?, "{name} is not available");
        ensure!(
            device.compiler_available().context("CL_DEVICE_COMPILER_AVAILABLE")?,
            "{name} has no compiler"
        );
        let is_gpu = device.dev_type().context("CL_DEVICE_TYPE")? & CL_DEVICE_TYPE_GPU != 0;
        let sides = device.max_work_item_sizes().context("CL_DEVICE_MAX_WORK_ITEM_SIZES")?;
        let [width, height, ..] = sides[..] else { bail!("{name} has no second dimension") };
        let limits = Limits {
            group_items: device.max_work_group_size().context("CL_DEVICE_MAX_WORK_GROUP_SIZE")?,
            group_sides: Size { width, height },
            local_bytes: device.local_mem_size().context("CL_DEVICE_LOCAL_MEM_SIZE")?,
            buffer_bytes: device.max_mem_alloc_size().context("CL_DEVICE_MAX_MEM_ALLOC_SIZE")?,
            global_bytes: device.global_mem_size().context("CL_DEVICE_GLOBAL_MEM_SIZE")?,
        };
        Ok(Self { device, name, limits, is_gpu })
    }
}

pub(crate) struct Limits {
    group_items: usize,
    group_sides: Size,
    local_bytes: u64,
    buffer_bytes: u64,
    global_bytes: u64,
}

impl Limits {
    /// The largest tile for a kernel that allows `kernel_items` work-items in a group, and that
    /// needs `kernel_local_bytes` of local memory before its arguments.
    pub(crate) fn tile(&self, kernel_items: usize, kernel_local_bytes: u64) -> Result<Size> {
        let items = self.group_items.min(kernel_items);
        let bytes = self.local_bytes.saturating_sub(kernel_local_bytes);
        [(16, 16), (16, 8), (8, 8), (8, 4), (4, 4)]
            .map(|(width, height)| Size { width, height })
            .into_iter()
            .filter(|tile| tile.width <= self.group_sides.width)
            .filter(|tile| tile.height <= self.group_sides.height)
            .filter(|tile| tile.area() <= items)
            .find(|&tile| local_buffers(tile).iter().sum::<usize>() as u64 <= bytes)
            .with_context(|| format!("no tile fits {items} work-items and {bytes} local bytes"))
    }

    /// The largest strip of a picture that the device can hold at once.
    pub(crate) fn strip(&self, picture: Size) -> Result<Size> {
        // There are up to three buffers, and the driver needs some memory of its own.
        let bytes = self.buffer_bytes.min(self.global_bytes / 4);
        let padded_rows = bytes / picture.grown(MARGIN).width as u64;
        let rows = padded_rows.saturating_sub(2 * MARGIN as u64).min(picture.height as u64);
        ensure!(rows > 0, "a buffer of {bytes} bytes is too small for one row and its margin");
        Ok(Size { width: picture.width, height: rows as usize })
    }
}

/// The sizes of the tiled kernel's `raw` and `blurred` arguments.
pub(crate) fn local_buffers(tile: Size) -> [usize; 2] {
    [tile.grown(MARGIN).area(), tile.grown(1).area()]
}

#[cfg(test)]
mod tests {
    use super::Limits;
    use crate::picture::Size;

    const VIVANTE: Limits = Limits {
        group_items: 256,
        group_sides: Size { width: 256, height: 256 },
        local_bytes: 1024,
        buffer_bytes: 32 << 20,
        global_bytes: 64 << 20,
    };

    #[test]
    fn tiles_respect_the_kernel() {
        assert_eq!(VIVANTE.tile(256, 0).unwrap(), Size { width: 16, height: 16 });
        assert_eq!(VIVANTE.tile(48, 0).unwrap(), Size { width: 8, height: 4 });
        assert_eq!(VIVANTE.tile(256, 512).unwrap(), Size { width: 16, height: 8 });
        assert!(VIVANTE.tile(12, 0).is_err());
    }

    #[test]
    fn strips_respect_memory() {
        let rows = |limits: &Limits, width| {
            limits.strip(Size { width, height: 5000 }).ok().map(|strip| strip.height)
        };
        assert_eq!(rows(&VIVANTE, 96), Some(5000));
        assert_eq!(rows(&VIVANTE, 8188), Some(2044));
        assert_eq!(rows(&Limits { buffer_bytes: 500, ..VIVANTE }, 96), Some(1));
        assert_eq!(rows(&Limits { buffer_bytes: 499, ..VIVANTE }, 96), None);
    }
}
