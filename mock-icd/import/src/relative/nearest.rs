//! Finding the built-in device that a device of a dump is most like.

use std::cmp::Reverse;
use std::sync::{LazyLock, OnceLock};

use cltape_api::{Id, cl};
use cltape_profile::built_in::{self, Likeness};
use cltape_profile::{Device, Info, Origin, Profile};

use super::Basis;
use crate::Error;

/// The built-in device that stands for any CPU.
const CPU: &str = "pocl";

/// A device with no known name is matched only if this many figures agree, and nine in ten do.
const FEWEST_FIGURES: usize = 10;

const LONGEST_NAME: usize = 1000;

/// A device to take values from.
#[derive(Clone, Copy)]
pub(super) struct Model<'a> {
    pub(super) profile: &'a Profile,
    pub(super) id: Id,
    pub(super) platform: &'a Info,
    pub(super) device: &'a Device,
    pub(super) basis: Basis,
}

pub(super) fn built_in(name: &str) -> Option<&'static Profile> {
    type Lazy = OnceLock<Option<Profile>>;
    static ALL: LazyLock<Vec<(&str, Lazy)>> =
        LazyLock::new(|| built_in::names().map(|name| (name, OnceLock::new())).collect());
    let (name, profile) = ALL.iter().find(|entry| entry.0 == name)?;
    profile.get_or_init(|| Profile::parse(built_in::text(name)?, name).ok()).as_ref()
}

/// The type that the dump gives, or that the name gives away.
fn kind(device: &Device) -> Option<u64> {
    let given = device.info.int(cl::CL_DEVICE_TYPE) & !cl::CL_DEVICE_TYPE_DEFAULT;
    // An assumed name may be a whole sentence.
    let name = device.info.fact(cl::CL_DEVICE_NAME).filter(|name| name.origin != Origin::Assumed);
    let words = pattern!(r"CPU|Processor|Ryzen|Xeon|EPYC|^(pthread|cpu)-");
    let is_cpu = || name.is_some_and(|name| words.is_match(&name.value.text()));
    if given != 0 { Some(given) } else { is_cpu().then_some(cl::CL_DEVICE_TYPE_CPU) }
}

/// How many of the figures that both have from a source agree, and how many differ.
fn agreement(own: &Info, other: &Info) -> (usize, usize) {
    let shared = own.iter().filter_map(|(query, fact)| {
        let theirs = other.fact(query).filter(|theirs| theirs.origin != Origin::Assumed)?;
        let version = |info: &Info| info.version(query);
        let is_version = query == cl::CL_DEVICE_VERSION;
        Some(if is_version { version(own) == version(other) } else { fact.value == theirs.value })
    });
    shared.fold((0, 0), |(same, other), agrees| {
        (same + usize::from(agrees), other + usize::from(!agrees))
    })
}

fn score(own: &Device, model: &Model<'_>) -> isize {
    let (same, different) = agreement(&own.info, &model.device.info);
    same as isize - 2 * different as isize
}

/// The device of a profile that has the same type and agrees best. `index` decides between twins.
fn best_of<'a>(
    profile: &'a Profile,
    own: &Device,
    index: usize,
    basis: Basis,
) -> Option<Model<'a>> {
    let wanted = kind(own);
    let all = profile.platforms.iter().enumerate().flat_map(|(at, platform)| {
        platform.devices.iter().enumerate().map(move |(position, device)| {
            let id = Profile::device_id(at, position);
            (position, Model { profile, id, platform: &platform.info, device, basis })
        })
    });
    let fitting = all.filter(|(_, model)| {
        wanted.is_none_or(|wanted| model.device.info.int(cl::CL_DEVICE_TYPE) & wanted != 0)
    });
    let rank = |(position, model): &(usize, Model<'_>)| {
        let is_gpu = model.device.info.int(cl::CL_DEVICE_TYPE) & cl::CL_DEVICE_TYPE_GPU != 0;
        (agreement(&own.info, &model.device.info).1, !is_gpu, *position != index)
    };
    fitting.min_by_key(rank).map(|(_, model)| model)
}

/// The built-in device that is nearest to a platform's device at `index`.
pub(super) fn to(platform: &Info, own: &Device, index: usize) -> Option<Model<'static>> {
    let of = |name: &str, basis| best_of(built_in(name)?, own, index, basis);
    let by_figures = || built_in::names().filter_map(|name| of(name, Basis::Figures));
    if kind(own) == Some(cl::CL_DEVICE_TYPE_CPU) {
        let namesakes = by_figures().filter(|model| model.device.name() == own.name());
        let same = namesakes.min_by_key(|model| Reverse(score(own, model)));
        let same = same.map(|model| Model { basis: Basis::Name(Likeness::Same), ..model });
        return same.or_else(|| of(CPU, Basis::Cpu));
    }
    let agrees_well = |model: &Model<'_>| {
        let (same, different) = agreement(&own.info, &model.device.info);
        same >= FEWEST_FIGURES && same >= 9 * different
    };
    let best = |models: &mut dyn Iterator<Item = Model<'static>>| {
        models.min_by_key(|model| Reverse(score(own, model)))
    };
    match names(platform, own).find_map(|(name, likeness)| of(name, Basis::Name(likeness))) {
        Some(named) if named.basis == Basis::Name(Likeness::Family) => {
            let vendor = |model: &Model<'_>| model.device.info.text(cl::CL_DEVICE_VENDOR);
            let is_better = |model: &Model<'_>| {
                score(own, model) > score(own, &named).max(0)
                    || (model.profile.name == named.profile.name && agrees_well(model))
            };
            best(&mut by_figures().filter(|it| vendor(it) == vendor(&named) && is_better(it)))
                .or(Some(named))
        }
        Some(named) => Some(named),
        // Most figures are the same on many devices, so they do not overrule a name.
        None if own.info.get(cl::CL_DEVICE_NAME).is_some() => None,
        None => best(&mut by_figures()).filter(agrees_well),
    }
}

/// The built-in devices that the texts of a device and its platform lead to, the nearest first.
fn names(platform: &Info, own: &Device) -> impl Iterator<Item = (&'static str, Likeness)> {
    let lead = |info: &Info, query| {
        let text = info.text(query);
        built_in::likeness(&text[..text.floor_char_boundary(LONGEST_NAME)])
    };
    // Qualcomm gives the model only in the version, and AMD gives a code in place of the name.
    let models = [cl::CL_DEVICE_NAME, cl::CL_DEVICE_BOARD_NAME_AMD, cl::CL_DEVICE_VERSION];
    let mut leads = Vec::from_iter(models.into_iter().filter_map(|query| lead(&own.info, query)));
    // pocl drives GPUs too, and puts its own name in their version.
    leads.sort_by_key(|(name, likeness)| (*name == CPU, Reverse(*likeness)));
    let vendors = [
        lead(&own.info, cl::CL_DEVICE_VENDOR),
        lead(platform, cl::CL_PLATFORM_NAME),
        lead(platform, cl::CL_PLATFORM_VENDOR),
    ];
    leads.into_iter().chain(vendors.into_iter().flatten().map(|(name, _)| (name, Likeness::Family)))
}

/// The devices of a dump that are to be like `other`, each with its counterpart there. They are
/// those of its vendor, or with none, all those of its type.
pub(super) fn within<'a>(
    other: &'a Profile,
    dump: &Profile,
) -> Result<Vec<(Id, Model<'a>)>, Error> {
    let mut pairs = Vec::new();
    for (at, platform) in dump.platforms.iter().enumerate() {
        for (index, device) in platform.devices.iter().enumerate() {
            let Some(model) = best_of(other, device, index, Basis::Chosen) else { continue };
            let vendor = |device: &Device| device.info.text(cl::CL_DEVICE_VENDOR);
            let nearest = to(&platform.info, device, index).map_or(device, |model| model.device);
            let is_related = [device, nearest].map(vendor).contains(&vendor(model.device));
            pairs.push((is_related, Profile::device_id(at, index), model));
        }
    }
    if pairs.is_empty() {
        let cause = "they have no device of the same type".into();
        return Err(Error::Unlike { name: other.name.clone(), cause });
    }
    let has_related = pairs.iter().any(|pair| pair.0);
    Ok(pairs
        .into_iter()
        .filter(|pair| pair.0 == has_related)
        .map(|pair| (pair.1, pair.2))
        .collect())
}

/// Whether the dump names a platform, and it is from another vendor than the model's.
pub(super) fn is_other_driver(platform: &Info, model: &Model<'_>) -> bool {
    let first_word = |info: &Info, query| {
        let text = info.text(query).to_ascii_lowercase();
        text.split(|letter: char| !letter.is_alphanumeric()).next().unwrap_or_default().to_owned()
    };
    let given = [cl::CL_PLATFORM_VENDOR, cl::CL_PLATFORM_NAME]
        .into_iter()
        .find(|query| platform.get(*query).is_some());
    given.is_some_and(|query| first_word(platform, query) != first_word(model.platform, query))
}
