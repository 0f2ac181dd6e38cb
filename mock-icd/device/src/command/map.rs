//! Mapping and unmapping memory objects.

use cltape_api::{Group, Id, Kind, Pointer, Value, cl};
use cltape_state::{Part, Rows};

use super::bounds::triple;
use super::{Plan, Step};
use crate::checks::Site;
use crate::memory::{Mem, has_slices};
use crate::request::{Request, Result, check, reject};

impl Request<'_> {
    pub(super) fn plan_map(&mut self, part: Part, flags: u64) -> Result<Plan> {
        let (id, rows) = (part.object(), self.device_rows(part)?);
        let Part::Pixels { region, .. } = part else {
            check!(self, rows.length() > 0, MapEmpty, "the size is 0");
            return Ok(self.map(id, flags, rows, None)?.0);
        };
        let (_, image) = self.image(id)?;
        // A call has a place for the row pitch, and then one for the slice pitch.
        let places = self.call.params().filter(|(param, _)| param.kind == Kind::OutSize);
        let needed = if has_slices(&image) { 2 } else { 1 };
        let has_places = places.take(needed).all(|(_, place)| !place.is_null());
        check!(self, has_places, PointerNull, "the place for a pitch is NULL");
        // An image over a buffer has the pitch that it was given.
        let may_pad = image.parent.is_null() && image.kind != cl::CL_MEM_OBJECT_IMAGE1D_ARRAY;
        let ([width, height, depth], element) = (triple(region)?, image.element().unwrap_or(1));
        let pixels = may_pad.then_some([width * element, height, depth]);
        let (plan, padded) = self.map(id, flags, rows, pixels)?;
        let [row, slice] = padded.unwrap_or(image.pitch);
        self.put("image_row_pitch", Value::Int(row));
        self.put("image_slice_pitch", Value::Int(if has_slices(&image) { slice } else { 0 }));
        Ok(plan)
    }

    pub(super) fn plan_unmap(&mut self, id: Id, pointer: Pointer) -> Result<Plan> {
        let Some(map) = self.get_in_context::<Mem>(id)?.mappings.find(pointer) else {
            reject!(UnmapPointer, "the pointer is not a mapping of {id}");
        };
        self.get_mut::<Mem>(id)?.mappings.remove(pointer, map);
        Ok(Plan::new(self.mock.checker.as_ref().map(|_| Step::Unmap(map)), &[id]))
    }

    pub(super) fn check_map_flags(&self, flags: u64) -> Result {
        let is_valid = flags & !(cl::CL_MAP_READ | cl::CL_MAP_WRITE) == 0
            || (flags == cl::CL_MAP_WRITE_INVALIDATE_REGION && self.since((1, 2)));
        let (device, (major, minor)) = (self.device, self.device.platform_version);
        check!(
            self,
            is_valid || flags != cl::CL_MAP_WRITE_INVALIDATE_REGION,
            MapFlags,
            "CL_MAP_WRITE_INVALIDATE_REGION needs OpenCL 1.2, and {device} has {major}.{minor}; \
             use CL_MAP_WRITE"
        );
        let is_known = is_valid || flags == cl::CL_MAP_WRITE_INVALIDATE_REGION;
        check!(
            self,
            is_known,
            MapFlags,
            "{} are not valid map flags",
            Group::MapFlags.flag_names(flags)
        );
        Ok(())
    }

    /// A mapping is the object's own memory, except in a checked run. That pads the rows of `pixels`,
    /// and then gives their pitches too.
    fn map(
        &mut self,
        id: Id,
        flags: u64,
        rows: Rows,
        pixels: Option<[u64; 3]>,
    ) -> Result<(Plan, Option<[u64; 2]>)> {
        self.check_map_flags(flags)?;
        let is_for_writing = flags & !cl::CL_MAP_READ != 0;
        self.check_host_access(id, flags & cl::CL_MAP_READ != 0, is_for_writing)?;
        // Before OpenCL 2.0 this is undefined, and no error.
        check!(
            self,
            !(is_for_writing
                && self.since((2, 0))
                && self.get::<Mem>(id)?.mappings.is_written(&rows)),
            MapOverlap,
            "some of these bytes of {id} are mapped for writing already"
        );
        let (ticket, checker) = (self.state.timeline.next_ticket(), self.mock.checker.as_ref());
        let (pointer, pitch) = checker.map_or((rows.pointer(), None), |checker| {
            let site = Site::here(self.call.row().symbol());
            checker.place_mapping(ticket, (rows, pixels), flags, site)
        });
        self.get_mut::<Mem>(id)?.mappings.add(pointer, ticket, rows, is_for_writing);
        self.reply.result = Value::Address(pointer);
        Ok((Plan::new(checker.map(|_| Step::Map), &[id]), pitch))
    }
}
