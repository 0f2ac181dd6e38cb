//! Making programs independent of the machine that recorded them.

use anyhow::Result;
use cltape_api::{Args, Call, Entry, Id, Kind, Role, Value, cl};
use cltape_format::{Attachment, Blob, Recorded};
use cltape_source::Options;
use cltape_state::{Facts, Source};
use rustc_hash::FxHashMap;

use super::{Item, Trace};
use crate::data::Data;

/// The source of a program that a call creates.
pub(crate) fn source(item: &Item) -> Option<Vec<u8>> {
    let pieces = item.call.find(|kind| matches!(kind, Kind::Sources(..))).blobs();
    let is_whole = !pieces.is_empty() && pieces.iter().all(Option::is_some);
    Source::of(&item.call).filter(|_| is_whole).map(|source| source.text.to_vec())
}

/// Makes `item` create its program from this source.
pub(crate) fn set_source(item: &mut Item, text: &[u8]) {
    let length = text.contains(&0).then(|| Value::Ints([text.len() as u64].into_iter().collect()));
    let leading = [
        Value::handle(item.call.subject()),
        Value::Int(1),
        Value::Blobs(vec![Some(text.into())]),
        length.unwrap_or_default(),
    ];
    item.call = Item::added(item.number, Entry::clCreateProgramWithSource, leading).recorded.call;
    item.reply.iter_mut().for_each(|reply| reply.outputs.clear());
}

/// Puts included files into the sources. Kernels and devices, which drivers list in orders of their
/// own, are asked for one by one.
#[derive(Default)]
pub(super) struct SelfContained {
    /// The source of each program, with what its builds so far include.
    so_far: FxHashMap<Id, Vec<u8>>,
    /// The same after all its builds.
    in_the_end: FxHashMap<Id, Vec<u8>>,
    first_device: Option<Id>,
}

impl SelfContained {
    /// Is shown each call of the process, before any is [rewritten](SelfContained::rewrite).
    pub(super) fn survey(&mut self, recorded: &Recorded) {
        let call = &recorded.call;
        if call.row().role == Role::Build || call.entry == Entry::clCreateProgramWithSource {
            self.follow(&mut Item::new(0, recorded.clone()));
        }
    }

    pub(super) fn begin(&mut self, first_device: Option<Id>) {
        (self.in_the_end, self.first_device) = (std::mem::take(&mut self.so_far), first_device);
    }

    /// Gives the calls that stand for `item`, unless it stands for itself.
    pub(super) fn rewrite(&mut self, item: &mut Item) -> Option<Vec<Item>> {
        if !matches!(item.role(), Role::Create | Role::Build) {
            return None;
        }
        self.follow(item);
        match item.call.entry {
            Entry::clCreateProgramWithSource => {
                // Drivers differ on what follows a terminator, so such strings stay as they were.
                let Source { raw, text: given } = Source::of(&item.call)?;
                let stays = |text: &Vec<u8>| **text == *given && !raw.starts_with(text);
                let text = self.in_the_end.remove(&item.result()).filter(|text| !stays(text));
                text.inspect(|text| set_source(item, text));
            }
            _ if !item.succeeded() || item.is_culprit => {}
            Entry::clCreateKernelsInProgram => return Some(kernels_by_name(item)),
            Entry::clCreateContextFromType => any_type(item, self.first_device),
            _ => {}
        }
        None
    }

    fn follow(&mut self, item: &mut Item) {
        if let Some(text) = source(item).filter(|_| item.succeeded()) {
            self.so_far.insert(item.result(), text);
        } else if item.role() == Role::Build
            && let Some(text) = self.so_far.get_mut(&item.call.subject())
        {
            inline_includes(text, item);
        }
    }
}

/// What the tracker needs to know of a call beside its arguments and its reply.
pub(crate) fn tracker_facts(recorded: &Recorded) -> Facts {
    Facts { kernel_names: recorded.kernel_names(), includes: recorded.includes() }
}

fn inline_includes(text: &mut Vec<u8>, build: &mut Item) {
    if build.call.position(|kind| kind == Kind::Options).is_none() {
        return;
    }
    let is_whole;
    (*text, is_whole) = cltape_source::inline_includes(text, &build.includes());
    let parsed = Options::parse(build.options().bytes());
    if is_whole && !parsed.include_dirs().is_empty() {
        let shorter = Value::from_bytes(parsed.without_include_dirs().as_bytes());
        build.set(|kind| kind == Kind::Options, shorter);
    }
    if is_whole {
        build.attachments.retain(|attachment| !matches!(attachment, Attachment::Include { .. }));
    }
}

fn kernels_by_name(item: &Item) -> Vec<Item> {
    let kernels = item.made();
    let names = item.kernel_names().into_iter().map(|name| Value::from_bytes(name.as_bytes()));
    let create = |(kernel, name)| {
        let call = Call::new(Entry::clCreateKernel, [Value::Id(item.call.subject()), name]);
        Item::giving(item.number, call, kernel)
    };
    kernels.zip(names).map(create).collect()
}

/// The device that stands in for a GPU may be a CPU, and on a platform that is not the default.
fn any_type(item: &mut Item, device: Option<Id>) {
    item.set(|kind| matches!(kind, Kind::Flags(_)), Value::Int(cl::CL_DEVICE_TYPE_ALL));
    if let (Args::clCreateContextFromType { properties: [] | [0], .. }, Some(device)) =
        (item.call.args(), device)
    {
        let properties = [cl::CL_CONTEXT_PLATFORM as u64, device.platform().to_int(), 0];
        item.call.values[0] = Value::Ints(properties.into_iter().collect());
    }
}

/// The source and options behind each binary that the capture saw being fetched.
pub(crate) struct Binaries(FxHashMap<Blob, (Vec<u8>, Value)>);

impl Binaries {
    pub(crate) fn of(data: &Data, processes: &[usize]) -> Result<Binaries> {
        let mut known = FxHashMap::default();
        for &process in processes {
            let mut programs = FxHashMap::default();
            for item in Trace::read(data, process)?.items.iter().filter(|item| item.succeeded()) {
                programs.extend(source(item).map(|text| (item.result(), (text, Value::Null))));
                let Some(program) = programs.get_mut(&item.call.subject()) else { continue };
                if item.call.entry == Entry::clBuildProgram {
                    program.1 = item.options().clone();
                } else if item.call.query() == Some(cl::CL_PROGRAM_BINARIES) {
                    let binaries = item.answer().into_iter().flat_map(Value::blobs).flatten();
                    known.extend(binaries.map(|binary| (Blob::of(binary), program.clone())));
                }
            }
        }
        Ok(Binaries(known))
    }

    /// The trace with sources in place of binaries, if it has any whose source is known.
    pub(crate) fn replace(&self, trace: &Trace) -> Option<Trace> {
        let (mut changed, mut built_with) = (trace.clone(), FxHashMap::default());
        for item in &mut changed.items {
            let known = binaries(item).find_map(|binary| self.0.get(&Blob::of(binary)));
            if let Some((text, options)) = known.filter(|_| item.succeeded()) {
                set_source(item, text);
                built_with.insert(item.result(), options);
            } else if item.role() == Role::Build
                && let Some(&options) = built_with.get(&item.call.subject())
            {
                item.set(|kind| kind == Kind::Options, options.clone());
            }
        }
        (!built_with.is_empty()).then_some(changed)
    }
}

pub(crate) fn binaries(item: &Item) -> impl Iterator<Item = &[u8]> {
    let list = item.call.find(|kind| matches!(kind, Kind::Binaries(..))).blobs();
    list.iter().flatten().map(|binary| &**binary)
}
