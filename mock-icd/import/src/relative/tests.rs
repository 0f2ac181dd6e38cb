//! What a dump takes from the built-in devices.

use cltape_api::cl;
use cltape_profile::built_in::{self, Likeness};
use cltape_profile::{Device, Origin, Profile};

use crate::{Basis, Error, Import, Like, Options, import};

const FRAGMENT: &str = "Device name: Mali-T760\nCompute units: 3\nGlobal memory: 1000 MB\n";

fn like(name: &str, text: &str) -> Result<Import, Error> {
    let like = Like::Device(Profile::load(name).unwrap());
    Options { like, ..Options::default() }.import(text)
}

fn first(profile: &Profile) -> &Device {
    profile.devices().next().unwrap().1
}

fn relative(import: &Import) -> (&str, Basis) {
    (&import.relatives[0].name, import.relatives[0].basis)
}

#[test]
fn a_fragment_keeps_its_figures_and_assumes_those_of_the_nearest_device() {
    let import = import(FRAGMENT).unwrap();
    assert_eq!(relative(&import), ("mali-t628", Basis::Name(Likeness::Generation)));
    let fact = |query| {
        let fact = first(&import.profile).info.fact(query).unwrap();
        (fact.value.int(), fact.origin)
    };
    assert_eq!(fact(cl::CL_DEVICE_MAX_COMPUTE_UNITS), (3, Origin::Reported));
    assert_eq!(fact(cl::CL_DEVICE_MAX_WORK_GROUP_SIZE), (256, Origin::Assumed));
    assert_eq!(fact(cl::CL_DEVICE_MAX_MEM_ALLOC_SIZE), (250 << 20, Origin::Assumed));
    assert_eq!(fact(cl::CL_DEVICE_IMAGE_SUPPORT), (1, Origin::Assumed));
}

#[test]
fn the_minimum_of_the_spec_can_be_chosen() {
    let import = Options { like: Like::Minimum, ..Options::default() }.import(FRAGMENT).unwrap();
    assert!(import.relatives.is_empty());
    assert_eq!(first(&import.profile).info.int(cl::CL_DEVICE_MAX_WORK_GROUP_SIZE), 1);
}

#[test]
fn no_assumed_value_contradicts_the_dump() {
    let more = "Max work group size: 64\nImage support: no\nDouble support: no\n";
    let import = import(&format!("{FRAGMENT}{more}")).unwrap();
    let device = first(&import.profile);
    assert_eq!(device.info.ints(cl::CL_DEVICE_MAX_WORK_ITEM_SIZES), [64; 3]);
    assert_eq!(device.info.int(cl::CL_KERNEL_WORK_GROUP_SIZE), 64);
    assert_eq!(device.info.int(cl::CL_DEVICE_IMAGE2D_MAX_WIDTH), 0);
    assert!(device.images.lists.values().all(|formats| formats.is_empty()));
    assert_eq!(device.info.int(cl::CL_DEVICE_PREFERRED_VECTOR_WIDTH_DOUBLE), 0);
    assert!(!device.info.has_extension("cl_khr_fp64") && device.info.has_extension("cl_khr_fp16"));
}

#[test]
fn one_line_that_names_a_gpu_is_enough() {
    for (text, name, nearest) in [
        ("Mali-T760\n", "Mali-T760", "mali-t628"),
        ("GPU: Mali-T880 MP4\n", "Mali-T880 MP4", "mali-t628"),
        ("It crashes on my Odroid-XU4.\n", "Mali-T628", "mali-t628"),
    ] {
        let import = import(text).unwrap();
        assert_eq!((&*first(&import.profile).name(), relative(&import).0), (name, nearest));
        let info = &first(&import.profile).info;
        let mut figures = info.iter().filter(|(query, _)| *query != cl::CL_DEVICE_NAME);
        assert!(figures.all(|(_, fact)| fact.origin == Origin::Assumed), "{text}");
    }
    assert!(matches!(import("It crashes on my toaster.\n"), Err(Error::NoDump)));
}

#[test]
fn a_figure_beside_a_name_is_read() {
    for first_line in ["Device: Mali-T760", "On my Mali-T760, which is slower than the CPU:"] {
        let import = import(&format!("{first_line}\nMax work group size: 128\n")).unwrap();
        assert_eq!(relative(&import).0, "mali-t628");
        assert_eq!(first(&import.profile).info.int(cl::CL_DEVICE_MAX_WORK_GROUP_SIZE), 128);
    }
}

#[test]
fn a_line_beside_a_name_that_is_not_read_is_listed() {
    let import = import("GPU: Mali-T760\nMemory: 16 GB\n").unwrap();
    assert_eq!(Vec::from_iter(import.unread.iter().map(|it| it.line)), [2]);
}

#[test]
fn a_fragment_of_an_unknown_device_is_named_as_such() {
    let import = import(&FRAGMENT.replace("Mali-T760", "Board 7")).unwrap();
    assert_eq!((import.relatives.len(), import.unmatched), (0, vec![Profile::device_id(0, 0)]));
}

#[test]
fn the_name_of_each_built_in_device_gives_its_limits() {
    for name in built_in::names() {
        let own = Profile::load(name).unwrap();
        let limits = |device: &Device| {
            let sizes = [
                cl::CL_DEVICE_MAX_WORK_GROUP_SIZE,
                cl::CL_DEVICE_MAX_WORK_ITEM_SIZES,
                cl::CL_KERNEL_WORK_GROUP_SIZE,
                cl::CL_DEVICE_LOCAL_MEM_SIZE,
                cl::CL_DEVICE_GLOBAL_MEM_SIZE,
                cl::CL_DEVICE_IMAGE2D_MAX_WIDTH,
            ];
            sizes.map(|query| device.info.get(query).cloned())
        };
        match import(name) {
            Ok(import) => {
                let found = limits(first(&import.profile));
                assert!(own.devices().any(|(_, device)| limits(device) == found), "{name}");
                Profile::parse(&import.profile.to_ron(), name).unwrap();
            }
            Err(_) => assert_eq!(own.devices().count(), 0, "{name}"),
        }
    }
}

#[test]
fn faults_are_named_and_are_inherited_only_on_request() {
    let text = "Device name: Vivante OpenCL Device\nCompute units: 1\nLocal memory: 1 KB\n";
    let most = |profile: &Profile| first(profile).quirks.max_kernel_tokens;
    let (plain, known) = (import(text).unwrap(), most(&Profile::load("vivante-imx6").unwrap()));
    assert_eq!((relative(&plain).0, most(&plain.profile)), ("vivante-imx6", None));
    assert!(!plain.relatives[0].faults.is_empty() && known.is_some());
    assert_eq!(most(&like("vivante-imx6", text).unwrap().profile), known);
}

#[test]
fn inherited_rules_leave_the_other_devices_alone() {
    let cpu = "Device name: Example CPU\nCompute units: 2\nLocal memory: 32 KB\n";
    let import = like("mali-t628-r3p0", &format!("{cpu}{FRAGMENT}")).unwrap();
    assert_eq!(import.profile.faults.len(), Profile::load("mali-t628-r3p0").unwrap().faults.len());
    let rule = import.profile.faults[0].to_string();
    assert!(rule.contains(r#"device: "device#0.1""#), "{rule}");
    assert!(matches!(like("mali-t628", cpu), Err(Error::Unlike { .. })));
}
