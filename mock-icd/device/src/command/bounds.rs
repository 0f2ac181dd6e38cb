//! Where the bytes of a transfer lie, and whether they are inside their object.

use cltape_api::{Id, Pointer, cl};
use cltape_profile::Check;
use cltape_state::{HostRows, Part, Rows};

use crate::memory::{dimensions, has_slices, sizes};
use crate::request::{Rejection, Request, Result, check, reject, require};

/// An origin or a region.
pub(super) fn triple(sizes: &[u64]) -> Result<[u64; 3]> {
    let Ok(triple) = sizes.try_into() else { reject!(PointerNull, "an origin or region is NULL") };
    Ok(triple)
}

fn extent(sizes: &[u64]) -> Result<[u64; 3]> {
    require!(!sizes.contains(&0), RegionEmpty, "the region is {}", self::sizes(sizes));
    triple(sizes)
}

/// The application's side of a transfer.
pub(super) fn on_host(pointer: Pointer, rows: Option<Rows>) -> Result<Rows> {
    require!(!pointer.is_null(), PointerNull, "the host pointer is NULL");
    let Some(rows) = rows else { reject!(OutOfBounds, "the range in host memory overflows") };
    Ok(rows)
}

impl Request<'_> {
    /// The device's memory for a part of an object.
    pub(super) fn device_rows(&self, part: Part) -> Result<Rows> {
        match part {
            Part::Range { buffer, offset, size } => self.range(buffer, offset, size),
            Part::Rect { buffer, origin, region, pitch } => {
                self.rect(buffer, origin, region, pitch)
            }
            Part::Pixels { image, origin, region } => self.pixels(image, origin, region),
        }
    }

    /// The application's memory for a read or a write of `part`.
    pub(super) fn host_rows(&self, part: Part, host: HostRows) -> Result<Rows> {
        let HostRows { ptr, origin, pitch } = host;
        let rows = match part {
            Part::Range { size, .. } => {
                let may_be_empty = || self.has_dropped(Check::ReadEmpty, (2, 1));
                check!(self, size > 0 || may_be_empty(), ReadEmpty, "the size is 0");
                Rows::linear(ptr, size)
            }
            Part::Rect { region, .. } => self.pitched(ptr, origin, region, pitch)?,
            Part::Pixels { image, region, .. } => {
                self.host_pixels(image, ptr, triple(region)?, pitch)?
            }
        };
        on_host(ptr, rows)
    }

    pub(super) fn range(&self, id: Id, offset: u64, size: u64) -> Result<Rows> {
        let buffer = self.buffer(id)?;
        let is_inside = offset.checked_add(size).is_some_and(|end| end <= buffer.size);
        match is_inside.then(|| Rows::linear(buffer.address.offset(offset), size)).flatten() {
            Some(rows) => Ok(rows),
            None => reject!(
                OutOfBounds,
                "{size} B at {offset} is not inside the {} B of {id}",
                buffer.size
            ),
        }
    }

    fn rect(&self, id: Id, origin: &[u64], region: &[u64], pitch: [u64; 2]) -> Result<Rows> {
        let buffer = self.buffer(id)?;
        let rows = self.pitched(buffer.address, origin, region, pitch)?;
        match rows.filter(|rows| rows.span().end - buffer.address.address() <= buffer.size) {
            Some(rows) => Ok(rows),
            None => reject!(
                OutOfBounds,
                "{} at {origin:?} is not inside the {} B of {id}",
                sizes(region),
                buffer.size
            ),
        }
    }

    /// `None` if the box overflows.
    fn pitched(
        &self,
        base: Pointer,
        origin: &[u64],
        region: &[u64],
        pitch: [u64; 2],
    ) -> Result<Option<Rows>> {
        let (origin, region) = (triple(origin)?, extent(region)?);
        let [row, slice] = [if pitch[0] == 0 { region[0] } else { pitch[0] }, pitch[1]];
        require!(
            row >= region[0] && (slice == 0 || slice >= row.saturating_mul(region[1])),
            TransferPitch,
            "pitches of {row} and {slice} B are too small for a region of {}",
            sizes(&region)
        );
        check!(
            self,
            slice.is_multiple_of(row),
            TransferPitch,
            "a slice of {slice} B is not whole rows of {row} B"
        );
        Ok(Rows::pitched(base, origin, region, pitch))
    }

    fn pixels(&self, id: Id, origin: &[u64], region: &[u64]) -> Result<Rows> {
        let (mem, image) = self.image(id)?;
        let (origin, region) = (triple(origin)?, extent(region)?);
        // The coordinate after an image's last is its mip level.
        if origin.get(dimensions(&image)).is_some_and(|level| (1..mem.mip_levels).contains(level)) {
            return Err(Rejection::NotEmulated("mip levels other than the first"));
        }
        let is_inside = (0..3).all(|at| origin[at].saturating_add(region[at]) <= image.extent[at]);
        match image.rows(mem.address, origin, region, image.pitch).filter(|_| is_inside) {
            Some(rows) => Ok(rows),
            None => reject!(
                OutOfBounds,
                "{} at {origin:?} is not inside the {} of {id}",
                sizes(&region),
                sizes(&image.extent)
            ),
        }
    }

    /// `None` if the box overflows.
    fn host_pixels(
        &self,
        id: Id,
        pointer: Pointer,
        region: [u64; 3],
        pitch: [u64; 2],
    ) -> Result<Option<Rows>> {
        let (_, image) = self.image(id)?;
        let least_row = region[0] * image.element().unwrap_or(1);
        let [row, slice] = [if pitch[0] == 0 { least_row } else { pitch[0] }, pitch[1]];
        let rows = if image.kind == cl::CL_MEM_OBJECT_IMAGE1D_ARRAY { 1 } else { region[1] };
        require!(
            row >= least_row
                && (slice == 0 || slice >= row.saturating_mul(rows) || !has_slices(&image)),
            TransferPitch,
            "pitches of {row} and {slice} B are too small for a region of {}",
            sizes(&region)
        );
        check!(
            self,
            slice == 0 || has_slices(&image),
            TransferPitch,
            "{id} has no slices, so their pitch must be 0"
        );
        Ok(image.rows(pointer, [0; 3], region, pitch))
    }
}
