//! Taking the values that a dump lacks from another device, where they agree with those that it has.

use cltape_api::{Value, cl};
use cltape_profile::built_in::Likeness;
use cltape_profile::queries::{OF_FLOAT_EXTENSION, VERSIONED_LISTS};
use cltape_profile::{
    Device, ImageFormats, Info, Origin, Platform, Profile, Timing, queries, values,
};

use super::Basis;
use super::nearest::{self, Model};

/// The queries that the spec itself has, and the first of them that came after OpenCL 1.2.
const CORE: std::ops::Range<u32> = 0x1000..0x2000;
const FIRST_OF_VERSION_2: u32 = cl::CL_DEVICE_MAX_READ_WRITE_IMAGE_ARGS;

fn copy(from: &Info, to: &mut Info, query: u32) {
    if let Some(value) = from.get(query) {
        to.assume(query, value.clone());
    }
}

pub(super) fn lend_to_platform(model: &Model<'_>, platform: &mut Info) {
    if !nearest::is_other_driver(platform, model) && model.basis != Basis::Cpu {
        for query in [cl::CL_PLATFORM_NAME, cl::CL_PLATFORM_VENDOR] {
            copy(model.platform, platform, query);
        }
    }
}

pub(super) fn lend(model: &Model<'_>, platform: &Info, device: &mut Device) {
    let (theirs, own) = (&model.device.info, &mut device.info);
    let has_own_extensions = own.get(cl::CL_DEVICE_EXTENSIONS).is_some();
    lend_identity(model, platform, own);
    lend_extensions(theirs, platform, own);
    lend_memory(theirs, own);
    if own.int(cl::CL_DEVICE_IMAGE2D_MAX_WIDTH) != 0 {
        own.assume(cl::CL_DEVICE_IMAGE_SUPPORT, Value::Int(1));
    }
    copy(theirs, own, cl::CL_DEVICE_IMAGE_SUPPORT);
    // This has each query that the device must answer, and what follows from its own answers.
    let (least, given) = (completed(platform, device), device.info.clone());
    for (query, _) in theirs.iter() {
        let is_needed =
            least.info.get(query).is_some() || !(has_own_extensions || CORE.contains(&query));
        if is_needed && fits(query, &given, &least, model.device) {
            copy(theirs, &mut device.info, query);
        }
    }
    // Which types of image there are follows from the version, and from the limits.
    let kinds = completed(platform, device).images.lists;
    let lists = kinds.into_iter().map(|(kind, required)| {
        (kind, model.device.images.lists.get(&kind).cloned().unwrap_or(required))
    });
    device.images = ImageFormats { origin: Origin::Assumed, lists: lists.collect() };
    if model.basis == Basis::Chosen {
        device.timing = Timing { origin: Origin::Assumed, ..model.device.timing };
    }
}

fn completed(platform: &Info, device: &Device) -> Device {
    let platform = Platform { info: platform.clone(), devices: vec![device.clone()] };
    let mut profile = Profile { platforms: vec![platform], ..Profile::default() };
    profile.complete();
    profile.platforms.remove(0).devices.remove(0)
}

/// The platform's version and profile say more about its device than another model's do.
fn lend_identity(model: &Model<'_>, platform: &Info, own: &mut Info) {
    let theirs = &model.device.info;
    if platform.get(cl::CL_PLATFORM_VERSION).is_none() {
        // After the number comes the name of a driver or of a model, which may not be this one's.
        let is_same = matches!(model.basis, Basis::Name(Likeness::Same) | Basis::Chosen);
        if is_same && own.get(cl::CL_DRIVER_VERSION).is_none() {
            copy(theirs, own, cl::CL_DEVICE_VERSION);
        }
        let language = own.version(cl::CL_DEVICE_OPENCL_C_VERSION).unwrap_or_default();
        let (major, minor) = model.device.version().max(language);
        own.assume(cl::CL_DEVICE_VERSION, values::text(&format!("OpenCL {major}.{minor} ")));
    }
    if platform.get(cl::CL_PLATFORM_PROFILE).is_none() {
        copy(theirs, own, cl::CL_DEVICE_PROFILE);
    }
    copy(theirs, own, cl::CL_DEVICE_TYPE);
    if model.basis != Basis::Cpu {
        copy(theirs, own, cl::CL_DEVICE_VENDOR);
        copy(theirs, own, cl::CL_DEVICE_VENDOR_ID);
    }
}

fn lend_extensions(theirs: &Info, platform: &Info, own: &mut Info) {
    // Many platforms list the extensions of their devices.
    let listed = if platform.has_extension("cl_khr_global_int32_base_atomics") {
        platform.text(cl::CL_PLATFORM_EXTENSIONS)
    } else {
        theirs.text(cl::CL_DEVICE_EXTENSIONS)
    };
    let mut names: Vec<_> = listed.split_whitespace().collect();
    for (name, queries) in OF_FLOAT_EXTENSION {
        match queries.into_iter().find_map(|query| own.get(query)).map(Value::int) {
            Some(0) => names.retain(|other| *other != name),
            Some(_) if !names.contains(&name) => names.push(name),
            _ => {}
        }
    }
    if own.get(cl::CL_DEVICE_IMAGE_SUPPORT) == Some(&Value::Int(0)) {
        names.retain(|name| !name.contains("image"));
    }
    own.assume(cl::CL_DEVICE_EXTENSIONS, values::text(&names.join(" ")));
}

/// The largest buffer is the same share of all memory as on the other device.
fn lend_memory(theirs: &Info, own: &mut Info) {
    let (whole, part) = (cl::CL_DEVICE_GLOBAL_MEM_SIZE, cl::CL_DEVICE_MAX_MEM_ALLOC_SIZE);
    for (given, lacking) in [(whole, part), (part, whole)] {
        if let Some(size) = own.get(given).map(Value::int) {
            let scaled = u128::from(size) * u128::from(theirs.int(lacking))
                / u128::from(theirs.int(given).max(1));
            own.assume(lacking, Value::Int(u64::try_from(scaled).unwrap_or(size)));
        }
    }
}

/// Whether the other device's answer can stand beside those that this one has.
fn fits(query: u32, own: &Info, least: &Device, other: &Device) -> bool {
    let theirs = &other.info;
    let agrees = |query| least.info.get(query) == theirs.get(query);
    let is_open = |query| own.get(query).is_none() || agrees(query);
    let has_same = |name: &str| least.info.has_extension(name) == theirs.has_extension(name);
    let has_same_long = agrees(cl::CL_DEVICE_PROFILE) && has_same("cles_khr_int64");
    let has_same_version = least.version() == other.version();
    let name = queries::name(query);
    let names = |words: &[&str]| words.iter().any(|word| name.contains(word));
    if let Some((extension, _)) = OF_FLOAT_EXTENSION.iter().find(|kind| kind.1.contains(&query)) {
        return has_same(extension);
    }
    match query {
        cl::CL_DEVICE_VERSION
        | cl::CL_DEVICE_PROFILE
        | cl::CL_DEVICE_VENDOR
        | cl::CL_DEVICE_VENDOR_ID => false,
        cl::CL_DRIVER_VERSION => has_same_version,
        cl::CL_DEVICE_OPENCL_C_VERSION => {
            // A version with no driver's name in it fits any driver.
            let is_plain = theirs.text(query).split_whitespace().count() <= 3;
            agrees(cl::CL_DEVICE_VERSION) || (has_same_version && is_plain)
        }
        cl::CL_DEVICE_OPENCL_C_FEATURES => {
            OF_FLOAT_EXTENSION.iter().all(|kind| has_same(kind.0))
                && has_same_long
                && agrees(cl::CL_DEVICE_IMAGE_SUPPORT)
        }
        cl::CL_DEVICE_OPENCL_C_ALL_VERSIONS => has_same_version,
        cl::CL_DEVICE_MAX_WORK_GROUP_SIZE
        | cl::CL_DEVICE_MAX_WORK_ITEM_SIZES
        | cl::CL_KERNEL_WORK_GROUP_SIZE => {
            is_open(cl::CL_DEVICE_MAX_WORK_GROUP_SIZE) && is_open(cl::CL_DEVICE_MAX_WORK_ITEM_SIZES)
        }
        cl::CL_KERNEL_PREFERRED_WORK_GROUP_SIZE_MULTIPLE
        | cl::CL_DEVICE_PREFERRED_WORK_GROUP_SIZE_MULTIPLE => {
            let group = own.get(cl::CL_DEVICE_MAX_WORK_GROUP_SIZE).map_or(u64::MAX, Value::int);
            is_open(cl::CL_KERNEL_PREFERRED_WORK_GROUP_SIZE_MULTIPLE) && theirs.int(query) <= group
        }
        cl::CL_DEVICE_ADDRESS_BITS => theirs.int(query) >= least.info.int(query),
        cl::CL_DEVICE_MAX_CONSTANT_BUFFER_SIZE | cl::CL_DEVICE_MAX_GLOBAL_VARIABLE_SIZE => {
            let largest = own.get(cl::CL_DEVICE_MAX_MEM_ALLOC_SIZE).map_or(u64::MAX, Value::int);
            theirs.int(query) <= largest && theirs.int(query) >= least.info.int(query).min(1)
        }
        _ if VERSIONED_LISTS.contains(&query) => false,
        // These follow from other answers, or belong to one card.
        _ if names(&["NUMERIC", "UID", "PCI", "TOPOLOGY", "BOARD_NAME", "FREE_MEMORY"]) => false,
        _ if names(&["SUB_DEVICES", "BITFIELD"]) => is_open(cl::CL_DEVICE_MAX_COMPUTE_UNITS),
        _ if names(&["WIDTH_LONG"]) => has_same_long,
        _ if names(&["IMAGE", "SAMPLERS"]) && !agrees(cl::CL_DEVICE_IMAGE_SUPPORT) => false,
        _ if (FIRST_OF_VERSION_2..0x1100).contains(&query) => {
            least.version().0 == other.version().0
        }
        _ => true,
    }
}
