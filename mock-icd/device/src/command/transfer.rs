//! Reading, writing, copying, filling and migrating memory.

use cltape_api::{Direction, Group, Id, Value, cl};
use cltape_engine::Format;
use cltape_state::{Part, Rows, Transfer};

use super::{Plan, Step};
use crate::memory::{Mem, format_name};
use crate::request::{Request, Result, check, reject, require};

const LARGEST_PATTERN: u64 = 128;

impl Request<'_> {
    pub(super) fn plan_transfer(&mut self, transfer: Transfer) -> Result<Plan> {
        match transfer {
            Transfer::Host(part, host) => {
                let (device, host) = (self.device_rows(part)?, self.host_rows(part, host)?);
                let reads = self.call.row().direction() == Some(Direction::ToHost);
                self.check_host_access(part.object(), reads, !reads)?;
                let (from, to) = if reads { (device, host) } else { (host, device) };
                Ok(Plan::new(Some(Step::Copy { from, to }), &[part.object()]))
            }
            Transfer::Copy(source, target) => self.plan_copy(source, target),
            Transfer::CopyPacked { pixels, buffer, offset, writes_image } => {
                let in_image = self.device_rows(pixels)?;
                let in_buffer = self.range(buffer, offset, in_image.length())?;
                if writes_image {
                    self.copy(in_buffer, in_image, &[buffer, pixels.object()])
                } else {
                    self.copy(in_image, in_buffer, &[pixels.object(), buffer])
                }
            }
            Transfer::Fill(part, pattern, pattern_size) => {
                let to = self.device_rows(part)?;
                let step = match part {
                    Part::Range { offset, .. } => self.fill(to, offset, pattern, pattern_size)?,
                    _ => self.fill_image(to, part.object(), pattern)?,
                };
                Ok(Plan::new(Some(step), &[part.object()]))
            }
            Transfer::Map(part, flags) => self.plan_map(part, flags),
        }
    }

    fn plan_copy(&self, source: Part, target: Part) -> Result<Plan> {
        let objects = [source.object(), target.object()];
        if let Part::Pixels { .. } = source {
            let (one, other) = (self.image(objects[0])?.1.format, self.image(objects[1])?.1.format);
            require!(
                one == other,
                CopyFormats,
                "{} is not {}",
                format_name(one),
                format_name(other)
            );
        }
        let (from, to) = (self.device_rows(source)?, self.device_rows(target)?);
        if let Part::Range { size, .. } = source {
            check!(self, size > 0, CopyEmpty, "the size is 0");
        }
        if let (Part::Rect { pitch: one, .. }, Part::Rect { pitch: other, .. }) = (source, target) {
            let is_valid = objects[0] != objects[1] || one[0] == other[0] || one[1] == other[1];
            check!(self, is_valid, TransferPitch, "both pitches differ within one buffer");
        }
        self.copy(from, to, &objects)
    }

    pub(super) fn check_host_access(&self, id: Id, reads: bool, writes: bool) -> Result {
        let mem = self.get::<Mem>(id)?;
        check!(
            self,
            !reads || mem.host_may_read(),
            HostAccess,
            "the flags of {id} forbid the host to read it"
        );
        check!(
            self,
            !writes || mem.host_may_write(),
            HostAccess,
            "the flags of {id} forbid the host to write it"
        );
        Ok(())
    }

    pub(super) fn copy(&self, from: Rows, to: Rows, objects: &[Id]) -> Result<Plan> {
        check!(
            self,
            !from.shares_bytes(&to),
            CopyOverlap,
            "the source and the destination overlap"
        );
        Ok(Plan::new(Some(Step::Copy { from, to }), objects))
    }

    /// `start` is what must be aligned for the pattern: an offset or an address.
    pub(super) fn fill(&self, to: Rows, start: u64, pattern: &Value, size: u64) -> Result<Step> {
        require!(
            !pattern.bytes().is_empty(),
            FillPattern,
            "the pattern is NULL, empty or not readable"
        );
        let is_valid = size.is_power_of_two() && size <= LARGEST_PATTERN;
        check!(self, is_valid, FillPattern, "a pattern cannot have {size} B");
        let is_aligned = start.is_multiple_of(size) && to.length().is_multiple_of(size);
        check!(self, is_aligned, FillMisaligned, "the range is not whole patterns of {size} B");
        Ok(Step::Fill { to, pattern: pattern.bytes().into() })
    }

    /// `color` is four floats, or four integers for a format that is not normalized. It becomes a
    /// pixel by the conversion rules of the spec's `write_image` functions.
    fn fill_image(&self, to: Rows, id: Id, color: &Value) -> Result<Step> {
        let (&[red, green, blue, alpha], []) = color.bytes().as_chunks() else {
            reject!(PointerNull, "the color is NULL")
        };
        let (_, image) = self.image(id)?;
        let [order, channel] = image.format;
        let color = [red, green, blue, alpha].map(u32::from_ne_bytes);
        let mut pixel = vec![0; image.element().unwrap_or(1) as usize];
        Format { order, channel }.encode(color, &mut pixel);
        Ok(Step::Fill { to, pattern: pixel[..].into() })
    }

    pub(super) fn plan_migration(&self, objects: &[Id], flags: u64) -> Result<Plan> {
        require!(!objects.is_empty(), ListMalformed, "there is nothing to migrate");
        objects.iter().try_for_each(|&id| self.get_in_context::<Mem>(id).map(drop))?;
        self.check_migration(flags)?;
        Ok(Plan::new(None, objects))
    }

    pub(super) fn check_migration(&self, flags: u64) -> Result {
        let known = cl::CL_MIGRATE_MEM_OBJECT_HOST | cl::CL_MIGRATE_MEM_OBJECT_CONTENT_UNDEFINED;
        check!(
            self,
            flags & !known == 0,
            MigrateFlags,
            "{} are not valid migration flags",
            Group::MigrationFlags.flag_names(flags)
        );
        Ok(())
    }
}
