//! The regions of memory that a launch can reach, by the tags of their addresses.

use cltape_api::cl;
use memmap2::{MmapMut, MmapOptions};
use smallvec::SmallVec;

use super::Program;
use super::races::{Races, Shadow};
use super::report::Problem;
use crate::layout::{Addresses, DirectImage, Kernel, LONGEST_ACCESS, Layout, Parameter, Storage};
use crate::{Argument, Buffer, Image, Launch, Space, Touched};

/// Tag 0 is an empty region, and the program's variables come next. A launch adds its arguments.
pub(super) struct Memory {
    pub(super) regions: Vec<Region>,
    variables: usize,
    /// What the entry point gets for each argument.
    pub(super) slots: Vec<u64>,
    /// The region of each argument, or 0.
    arguments: Vec<usize>,
    /// There is one for each argument.
    pub(super) images: Vec<DirectImage>,
    /// The regions of local memory that the kernel can reach.
    locals: Vec<usize>,
    local_block: Block,
    private_block: Block,
    /// What a bad read gets, and where a bad write goes.
    pub(super) spare: Box<[Spare; 2]>,
    /// A write that races unless it leaves these bytes, at this address, as they were.
    pub(super) suspect_write: Option<Box<SuspectWrite>>,
}

#[derive(Clone, Copy)]
#[repr(align(128))]
pub(super) struct Spare(pub(super) [u8; LONGEST_ACCESS as usize]);

pub(super) struct SuspectWrite {
    pub(super) host: usize,
    pub(super) before: SmallVec<[u8; 16]>,
    pub(super) site: u32,
    pub(super) index: u32,
    pub(super) region: usize,
    pub(super) problem: Problem,
}

#[derive(Clone, Copy)]
pub(super) struct Region {
    /// As the kernel sees it.
    pub(super) start: u64,
    pub(super) size: u64,
    pub(super) host: usize,
    /// The distance from one work-item's copy to the next.
    pub(super) stride: usize,
    pub(super) shadow: Shadow,
    /// The least offset and the greatest end, as is the next.
    pub(super) read: [u64; 2],
    pub(super) written: [u64; 2],
    pub(super) space: Space,
    pub(super) is_writable: bool,
    pub(super) has_garbage: bool,
    may_change: bool,
    pub(super) origin: Origin,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Origin {
    /// Its index in the layout.
    Variable(usize),
    Argument(usize),
    /// Shared virtual memory that is no argument.
    Shared,
}

/// Zeroed pages that cost nothing until they are used.
#[derive(Default)]
pub(super) struct Block(Option<MmapMut>);

impl Block {
    /// Its address. It keeps its bytes unless it must grow.
    pub(super) fn reserve(&mut self, size: u64) -> Result<usize, String> {
        if size > self.0.as_ref().map_or(0, |map| map.len() as u64) {
            let length = usize::try_from(size).unwrap_or(usize::MAX);
            let map = MmapOptions::new().len(length).no_reserve_swap().map_anon();
            self.0 = Some(map.map_err(|cause| format!("there is no room for {size} B: {cause}"))?);
        }
        Ok(self.0.as_mut().map_or(0, |map| map.as_mut_ptr() as usize))
    }

    pub(super) fn clear(&mut self) {
        self.0.iter_mut().for_each(|map| map.fill(0));
    }
}

const UNTOUCHED: [u64; 2] = [u64::MAX, 0];

impl Region {
    fn new(origin: Origin, space: Space, start: u64, size: u64, host: usize) -> Region {
        let is_writable = space != Space::Constant;
        Region {
            start,
            size,
            host,
            stride: 0,
            shadow: Shadow::NONE,
            read: UNTOUCHED,
            written: UNTOUCHED,
            space,
            is_writable,
            has_garbage: false,
            may_change: is_writable,
            origin,
        }
    }
}

impl Memory {
    pub(super) fn new(layout: &Layout, address: impl Fn(Storage) -> usize) -> Memory {
        let variables = layout.variables.iter().enumerate().map(|(index, variable)| {
            // No tagged pointer leads to the stack, so one that seems to is out of bounds.
            let size = if variable.storage == Storage::Stack { 0 } else { variable.size };
            let host = address(variable.storage);
            Region::new(Origin::Variable(index), variable.space, variable.start, size, host)
        });
        let nothing = Region::new(Origin::Shared, Space::Global, 0, 0, 0);
        let regions: Vec<_> = std::iter::once(nothing).chain(variables).collect();
        Memory {
            variables: regions.len(),
            regions,
            slots: Vec::new(),
            arguments: Vec::new(),
            images: Vec::new(),
            locals: Vec::new(),
            local_block: Block::default(),
            private_block: Block::default(),
            spare: Box::new([Spare([0; _]); 2]),
            suspect_write: None,
        }
    }

    /// Takes the arguments of a launch in which `at_once` work-items need private memory.
    pub(super) fn bind(
        &mut self,
        program: &Program,
        kernel: &Kernel,
        launch: &Launch,
        at_once: usize,
    ) -> Result<(), String> {
        let layout = &program.layout;
        if kernel.parameters.len() != launch.arguments.len() {
            return Err(format!("clang gives it {} parameters", kernel.parameters.len()));
        }
        self.regions.truncate(self.variables);
        self.slots.clear();
        self.arguments.clear();
        self.locals.clear();
        let has_garbage = launch.checks.is_some_and(|checks| checks.garbage != 0);
        if layout.is_tagged {
            self.bind_variables(layout, kernel, at_once, has_garbage)?;
        }
        let room = |size: u64| size.next_multiple_of(128);
        let locals = launch.arguments.iter().map(|argument| match argument {
            &Argument::Local(size) => room(size.min(1 << 40)),
            _ => 0,
        });
        // The rest of a page is for kernels that read a little too far.
        let mut local = self.local_block.reserve(locals.sum::<u64>() + 4096)?;
        let last = layout.variables.last();
        let mut addresses =
            last.map_or(Addresses::default(), |of| Addresses::after(of.start, of.size));
        let keeps_shared = program.target.address_bits == 64;
        let mut add = |memory: &mut Memory, origin, space, buffer: &Buffer| {
            let is_tagged = layout.is_tagged && !(buffer.is_shared && keeps_shared);
            let start = if is_tagged { addresses.next(buffer.size) } else { buffer.address };
            if layout.is_tagged && !is_tagged {
                // The tags must go on matching the indices.
                addresses.next(0);
            }
            let region = Region::new(origin, space, start, buffer.size, buffer.address as usize);
            memory.add(region, buffer, has_garbage, launch.checks.is_some(), &mut addresses)
        };
        for (index, (argument, parameter)) in
            launch.arguments.iter().zip(&kernel.parameters).enumerate()
        {
            let plain =
                |address, size| Buffer { address: address as u64, size, ..Buffer::default() };
            let (space, buffer) = match (*argument, *parameter) {
                (Argument::Buffer(buffer) | Argument::Image(buffer, _), Parameter::Pointer) => {
                    (if buffer.is_constant { Space::Constant } else { Space::Global }, buffer)
                }
                (Argument::Local(size), Parameter::Pointer) => {
                    local += room(size) as usize;
                    (
                        Space::Local,
                        Buffer { has_garbage, ..plain(local - room(size) as usize, size) },
                    )
                }
                (Argument::Bytes(bytes), Parameter::Structure(size))
                    if bytes.len() as u64 >= size =>
                {
                    (Space::Constant, plain(bytes.as_ptr() as usize, size))
                }
                (argument, parameter) => {
                    self.slots.push(slot(argument, parameter).ok_or_else(|| {
                        format!("argument {index} does not fit the parameter that clang sees")
                    })?);
                    self.arguments.push(0);
                    continue;
                }
            };
            let region = add(self, Origin::Argument(index), space, &buffer);
            self.arguments.push(region);
            self.slots.push(match argument {
                Argument::Image(..) => index as u64,
                _ => self.regions[region].start + buffer.offset,
            });
        }
        for buffer in launch.shared.iter().filter(|_| keeps_shared && layout.is_tagged) {
            add(self, Origin::Shared, Space::Global, buffer);
        }
        if !addresses.fit(program.target.address_bits) {
            return Err("its memory does not fit the device's addresses".into());
        }
        self.images.clear();
        let direct = |argument| direct_image(argument, has_garbage).unwrap_or_default();
        self.images.extend(launch.arguments.iter().map(direct));
        Ok(())
    }

    fn bind_variables(
        &mut self,
        layout: &Layout,
        kernel: &Kernel,
        at_once: usize,
        has_garbage: bool,
    ) -> Result<(), String> {
        let block =
            self.private_block.reserve(layout.private_bytes.saturating_mul(at_once as u64))?;
        let stride = if at_once > 1 { layout.private_bytes as usize } else { 0 };
        for (region, variable) in self.regions[1..].iter_mut().zip(&layout.variables) {
            region.shadow = Shadow::NONE;
            region.has_garbage =
                has_garbage && matches!(region.space, Space::Private | Space::Local);
            if let Storage::Private(offset) = variable.storage {
                (region.host, region.stride) = (block + offset as usize, stride);
            }
        }
        let reached = kernel.variables.iter().map(|variable| variable + 1);
        self.locals.extend(reached.filter(|&region| self.regions[region].space == Space::Local));
        Ok(())
    }

    /// One buffer in two arguments is one region, so that their pointers compare equal.
    fn add(
        &mut self,
        mut region: Region,
        buffer: &Buffer,
        has_garbage: bool,
        is_checking: bool,
        addresses: &mut Addresses,
    ) -> usize {
        region.is_writable &= !(buffer.is_read_only && is_checking);
        region.may_change = region.is_writable && !buffer.is_const;
        region.has_garbage = has_garbage && buffer.has_garbage;
        let key = |of: &Region| (of.host, of.size, of.space, of.is_writable);
        let mut arguments = self.arguments.iter().copied().filter(|&known| known != 0);
        if let Some(known) = arguments.find(|&known| key(&self.regions[known]) == key(&region)) {
            self.regions[known].may_change |= region.may_change;
            addresses.give_back_tag();
            return known;
        }
        if region.space == Space::Local {
            self.locals.push(self.regions.len());
        }
        self.regions.push(region);
        self.regions.len() - 1
    }

    /// Gives a shadow to all that the kernel can change, and to what overlaps that.
    pub(super) fn watch_races(&mut self, kernel: &Kernel, races: &mut Races) -> Result<(), String> {
        let variables = kernel.variables.iter().map(|variable| variable + 1);
        let mut watched: Vec<_> = variables.chain(self.variables..self.regions.len()).collect();
        watched.sort_by_key(|&index| self.regions[index].host);
        // Regions that overlap share a span: its start, its end, and whether it may change.
        let (mut spans, mut members) = (Vec::<(usize, usize, bool)>::new(), Vec::new());
        for index in watched {
            let Region { host, size, may_change, .. } = self.regions[index];
            match spans.last_mut().filter(|span| host < span.1) {
                Some(span) => {
                    *span = (span.0, span.1.max(host + size as usize), span.2 || may_change)
                }
                None => spans.push((host, host + size as usize, may_change)),
            }
            members.push((index, spans.len() - 1));
        }
        let ranges = spans.iter().map(|&(start, end, changes)| changes.then_some(start..end));
        let shadows = races.shadows(ranges.collect())?;
        members.into_iter().for_each(|(index, span)| self.regions[index].shadow = shadows[span]);
        Ok(())
    }

    pub(super) fn fill_local_garbage(&mut self, garbage: u32) {
        for &index in &self.locals {
            let region = &self.regions[index];
            // SAFETY: local memory is the program's own, and no work-item is running.
            unsafe { super::access::write_garbage(region.host as _, region.size as usize, garbage) }
        }
    }

    #[inline]
    pub(super) fn region_of(&self, argument: usize) -> Option<usize> {
        self.arguments.get(argument).copied().filter(|&region| region != 0)
    }

    /// The region that an address was derived from, or 0.
    pub(super) fn find(&self, address: u64) -> usize {
        match (address >> Addresses::TAG_SHIFT) as usize {
            0 => {
                let near = |reach: u64| {
                    let is_near = |of: &Region| address.wrapping_sub(of.start) < of.size + reach;
                    self.regions[self.variables..].iter().position(is_near)
                };
                near(0).or_else(|| near(Addresses::GAP)).map_or(0, |index| self.variables + index)
            }
            tag if tag < self.regions.len() => tag,
            _ => 0,
        }
    }

    /// The tagged address that a 32-bit device's address stands for.
    pub(super) fn widen(&self, low: u32) -> u64 {
        let reach = u64::from(low) + Addresses::GAP / 2;
        let after = self.regions.partition_point(|region| u64::from(region.start as u32) <= reach);
        self.regions[after - 1].start & !u64::from(u32::MAX) | u64::from(low)
    }

    pub(super) fn touched(&self) -> Vec<Touched> {
        let range = |[start, end]: [u64; 2]| (start < end).then_some(start..end);
        let regions = self.arguments.iter().map(|&index| &self.regions[index]);
        regions.map(|of| Touched { read: range(of.read), written: range(of.written) }).collect()
    }
}

fn direct_image(argument: &Argument, checks_garbage: bool) -> Option<DirectImage> {
    let &Argument::Image(buffer, Image { kind, format, extent, pitch, element }) = argument else {
        return None;
    };
    let ([width, height, _], [row_pitch, _]) = (extent, pitch);
    let is_direct = kind == cl::CL_MEM_OBJECT_IMAGE2D
        && matches!(format, [cl::CL_RGBA, cl::CL_UNORM_INT8 | cl::CL_HALF_FLOAT | cl::CL_FLOAT])
        && height.checked_sub(1)? * row_pitch + width * element <= buffer.size
        && !(checks_garbage && buffer.has_garbage);
    let (address, channel_type, read) = (buffer.address, format[1].into(), UNTOUCHED);
    is_direct.then_some(DirectImage {
        address,
        width,
        height,
        row_pitch,
        element,
        channel_type,
        read,
    })
}

/// The slot of an argument that is not memory.
fn slot(argument: Argument, parameter: Parameter) -> Option<u64> {
    match (argument, parameter) {
        (Argument::Null, Parameter::Pointer) => Some(0),
        (Argument::Sampler(bits), Parameter::Pointer) => Some(bits.into()),
        (Argument::Bytes(bytes), Parameter::Value(size)) if bytes.len() as u64 >= size => {
            Some(bytes.as_ptr() as u64)
        }
        _ => None,
    }
}
