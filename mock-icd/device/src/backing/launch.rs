//! Running one launch on the backing driver.
//!
//! The emulated device owns all memory. For each launch, the backing driver is lent the arguments
//! through `CL_MEM_USE_HOST_PTR`, and a map makes one that works on a copy write it back.

use std::collections::hash_map;

use cltape_api::{Entry, Host, Ints, Value, cl};
use cltape_objects::{Image, Rows};
use cltape_source::Access;

use super::{Backing, Built, Owned};
use crate::command::{Bound, Launch};
use crate::memory::{format_name, has_slices, sizes};

const HANDLE_SIZE: u64 = size_of::<usize>() as u64;

/// Memory of the emulated device's, as an object of the backing driver's.
struct Loan<'a> {
    object: Owned,
    /// The buffer under a 1D image.
    buffer: Option<Owned>,
    image: Option<Image>,
    rows: Rows,
    may_change: bool,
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
        self.host.free(self.rows.start());
    }
}

fn list(sizes: &[u64]) -> Value {
    if sizes.is_empty() { Value::Null } else { Value::Ints(sizes.into()) }
}

impl Built {
    pub(crate) fn launch(&self, launch: &Launch, host: &dyn Host) -> Result<(), String> {
        let backing = &self.backing;
        // pocl aborts instead of refusing this.
        let (local, most) = (launch.local_bytes, backing.info.int(cl::CL_DEVICE_LOCAL_MEM_SIZE));
        if local > most {
            return Err(format!("local memory {local} B exceeds the {most} B of {}", backing.name));
        }
        self.run(launch, host).map_err(|cause| format!("on {}, {cause}", backing.name))
    }

    fn run(&self, launch: &Launch, host: &dyn Host) -> Result<(), String> {
        let backing = &self.backing;
        let (mut loans, mut samplers, mut values) = (Vec::<Loan>::new(), Vec::new(), Vec::new());
        for argument in &launch.arguments {
            values.push(match *argument {
                Bound::Bytes(ref bytes) => (bytes.len() as u64, Value::Bytes(bytes.clone())),
                Bound::Local(size) => (size, Value::Null),
                Bound::Null => (HANDLE_SIZE, Value::Null),
                Bound::Sampler(modes) => {
                    let sampler =
                        backing.context.make(Entry::clCreateSampler, modes.map(Value::Int))?;
                    (HANDLE_SIZE, samplers.push_mut(sampler).handle())
                }
                Bound::Memory { rows, image, may_change, is_lent } => {
                    let is_same = |loan: &&mut Loan| {
                        image.is_none() && loan.image.is_none() && loan.rows == rows
                    };
                    let loan = match loans.iter_mut().find(is_same) {
                        Some(loan) => loan,
                        None => loans.push_mut(backing.lend(rows, image, is_lent, host)?),
                    };
                    loan.may_change |= may_change;
                    (HANDLE_SIZE, loan.object.handle())
                }
            });
        }
        let event = self.enqueue(launch, values)?;
        let changed = || loans.iter().filter(|loan| loan.may_change);
        let synced = changed().try_for_each(|loan| backing.write_back(loan));
        // The memory must outlive the launch even if that failed.
        backing.queue.call(Entry::clFinish, [])?;
        synced?;
        let status = event.driver.info(
            Entry::clGetEventInfo,
            event.id,
            cl::CL_EVENT_COMMAND_EXECUTION_STATUS,
        );
        if let Some(status @ ..0) = status.map(|status| status.int() as i32) {
            return Err(format!("the launch ended with {}", cltape_api::status_name(status)));
        }
        for loan in changed() {
            loan.copy.iter().for_each(|copy| copy.rows.copy_to(&loan.rows, host));
        }
        Ok(())
    }

    fn enqueue(&self, launch: &Launch, arguments: Vec<(u64, Value)>) -> Result<Owned, String> {
        let (name, mut kernels) = (&launch.code.name, self.kernels.lock());
        let kernel = match kernels.entry(name.clone()) {
            hash_map::Entry::Occupied(known) => known.into_mut(),
            hash_map::Entry::Vacant(place) => place.insert(
                self.program.make(Entry::clCreateKernel, [Value::from_bytes(name.as_bytes())])?,
            ),
        };
        for (index, (size, value)) in (0..).zip(arguments) {
            kernel.call(Entry::clSetKernelArg, [Value::Int(index), Value::Int(size), value])?;
        }
        let Launch { offset, global, local, .. } = launch;
        let dimensions = Value::Int(global.len() as u64);
        let range = [kernel.handle(), dimensions, list(offset), list(global), list(local)];
        let event = [Value::Int(0), Value::Null, Value::Present];
        let reply =
            self.backing.queue.call(Entry::clEnqueueNDRangeKernel, range.into_iter().chain(event));
        let reply = reply.map_err(|cause| {
            format!("{cause} for {} in work-groups of {}", sizes(global), sizes(local))
        })?;
        Ok(kernel.adopt(reply.outputs.first().map(|(_, event)| event.id()).unwrap_or_default()))
    }
}

impl Backing {
    fn lend<'a>(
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
            let place =
                host.allocate(size, alignment).and_then(|address| Rows::linear(address, size));
            let place = place.ok_or("there is no room for a copy of an argument")?;
            rows.copy_to(&place, host);
            copy = Some(AlignedCopy { rows: place, host });
        }
        let address = Value::Address(copy.as_ref().map_or(rows, |copy| copy.rows).start());
        let buffer = || {
            let arguments =
                [Value::Int(cl::CL_MEM_USE_HOST_PTR), Value::Int(size), address.clone()];
            self.context
                .make(Entry::clCreateBuffer, arguments)
                .map_err(|cause| format!("{cause} for {size} B"))
        };
        let (object, buffer) = match image {
            None => (buffer()?, None),
            Some((image, access)) if image.kind == cl::CL_MEM_OBJECT_IMAGE1D_BUFFER => {
                let buffer = buffer()?;
                (
                    self.image(
                        &Image { parent: buffer.id, pitch: [0; 2], ..image },
                        access,
                        Value::Null,
                    )?,
                    Some(buffer),
                )
            }
            Some((image, access)) => {
                (self.image(&Image { parent: Default::default(), ..image }, access, address)?, None)
            }
        };
        Ok(Loan {
            object,
            buffer,
            image: image.map(|(image, _)| image),
            rows,
            may_change: false,
            copy,
        })
    }

    fn image(&self, image: &Image, access: Access, address: Value) -> Result<Owned, String> {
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
        let descriptor = [
            image.kind.into(),
            width,
            height,
            depth,
            layers,
            row,
            slice,
            0,
            0,
            image.parent.to_int(),
        ];
        let arguments =
            [Value::Int(flags), list(&image.format.map(u64::from)), list(&descriptor), address];
        self.context.make(Entry::clCreateImage, arguments).map_err(|cause| {
            format!("{cause} for a {} image of {}", sizes(&image.extent), format_name(image.format))
        })
    }

    fn write_back(&self, loan: &Loan) -> Result<(), String> {
        let object = loan.buffer.as_ref().unwrap_or(&loan.object).handle();
        let how = [object.clone(), Value::Int(cl::CL_FALSE.into()), Value::Int(cl::CL_MAP_READ)];
        let (entry, range) = match loan.image.filter(|_| loan.buffer.is_none()) {
            None => {
                (Entry::clEnqueueMapBuffer, vec![Value::Int(0), Value::Int(loan.rows.length())])
            }
            Some(image) => {
                let origin = Value::Ints(Ints::from_slice(&[0; 3]));
                (
                    Entry::clEnqueueMapImage,
                    vec![origin, list(&image.extent), Value::Present, Value::Present],
                )
            }
        };
        let mapped = self.queue.call(entry, how.into_iter().chain(range))?.result;
        self.queue.call(Entry::clEnqueueUnmapMemObject, [object, mapped]).map(drop)
    }
}
