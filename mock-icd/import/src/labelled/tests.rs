//! Whole imports of what other programs than clinfo print, about devices that do not exist.

use cltape_api::{Value, cl};
use cltape_profile::{Info, Origin, queries, values};

use crate::{Error, Format, Import, Options, import};

const HASHCAT: &str = "\
$ hashcat -I
hashcat (v6.2.6) starting in backend information mode

CUDA Info:
==========

Backend Device ID #1 (Alias: #2)
  Name...........: Board 7 under CUDA
  Processor(s)...: 99

OpenCL Info:
============

OpenCL Platform ID #1
  Vendor..: Example Ltd
  Name....: Example
  Version.: OpenCL 3.0 test

  Backend Device ID #2 (Alias: #1)
    Type...........: GPU
    Vendor.ID......: 32
    Vendor.........: Example Ltd
    Name...........: Board 7
    Version........: OpenCL 3.0 test
    Processor(s)...: 6
    Clock..........: 850
    Memory.Total…...: 3000 MB (limited to 700 MB allocatable in one block)
    Memory.Free....: 2900 MB
    Local.Memory...: 48 KB
    OpenCL.Version.: OpenCL C 1.2
    Driver.Version.: 4.5

  Backend Device ID #3
    Type...........: CPU
    Name...........: Board 8
    Processor(s)...: 2
";

const DARKTABLE: &str = "\
     0.0100   total mem:       64000MB
     0.0200 [opencl_init] found 1 platform
[opencl_init] found 1 device

[dt_opencl_device_init]
   DEVICE:                   0: 'Board 7'
   PLATFORM, VENDOR & ID:    Example, Example Ltd, ID=4660
   CANONICAL NAME:           exampleboard7
   DRIVER VERSION:           4.5
   DEVICE VERSION:           OpenCL 3.0 test
   DEVICE_TYPE:              GPU, unified mem
   GLOBAL MEM SIZE:          3000 MB
   MAX MEM ALLOC:            700 MB
   MAX IMAGE SIZE:           8192 x 4096
   MAX CONSTANT BUFFER:      96 KB
   ADDRESS ALIGN:            128
   MAX WORK GROUP SIZE:      512
   MAX WORK ITEM SIZES:      [ 512 256 64 ]
   ROUNDUP WIDTH & HEIGHT    16x16
[opencl_init] OpenCL successfully initialized.
";

const OPENCV: &str = "\
OpenCV version: 4.6.0
OpenCL Platforms:
    Example
        dGPU: Board 8 (OpenCL 1.2 test)
        iGPU: Board 7 (OpenCL 3.0 test)
Current OpenCL device:
    Type = iGPU
    Name = Board 7
    Version = OpenCL 3.0 test
    Driver version = 4.5
    Compute units = 6
    Max memory allocation size = 1 GB 2 MB 3 KB
    Double support = No
    Half support = Yes
    Device extensions:
        cl_khr_icd
        cl_khr_fp16
    Has AMD Blas = No
    Preferred vector width char = 16
[==========] Running 3 tests from 1 test case.
";

const CLPEAK: &str = "\
Platform: Example
  Device: Board 7
    Driver version  : 4.5 (Linux ARM64)
    Compute units   : 6
    Clock frequency : 850 MHz

    Global memory bandwidth (GBPS)
      float   : 3.25
      float2  : 6.50

    No double precision support! Skipped

    Kernel launch latency : 70.00 us

  Device: Board 8
    Driver version  : 4.6 (Linux ARM64)
    Compute units   : 2
    Clock frequency : 400 MHz
";

const CLBLAST: &str = "\
* Options given/available:
    -platform 0 [=default]

 --- OpenCL device naming:
* Device type                   GPU
* Device name                   Board 7
* Platform vendor               Example Ltd
* Platform version              OpenCL 3.0 test

 --- CLBlast device naming:
* Device type                   GPU
* Device name                   Seven
* Device vendor                 Ex

 --- OpenCL device properties:
* Max work group size           512
* Max work item dimensions      3
* - Max work item size #0       512
* - Max work item size #1       256
* - Max work item size #2       64
* Local memory size             49152KB
* Extensions:
cl_khr_icd cl_khr_fp16

 --- Some OpenCL library benchmarks (functions from clpp11.h):
* device.Name()                 0.0002 ms
";

const HEADINGS: &str = "\
==========
Platform #0 Information:
==========
  Name: Example
  Vendor: Example Ltd
  Version: OpenCL 1.2 test

Found 1 GPU device(s)

Device #0 Information:
  Name: Board 7
  Version: OpenCL 1.2 test
  Max Compute Units: 6
  Global Memory Size: 1500 MB
  Max Work Item Sizes: [512, 256, 64]
  Max Work Group Size: 512
";

const ALL: [&str; 6] = [HASHCAT, DARKTABLE, OPENCV, CLPEAK, CLBLAST, HEADINGS];

/// Imports a text, which must be one dump of this format with every line understood.
#[track_caller]
fn read(text: &str, format: Format, names: &[&str]) -> Import {
    let import = import(text).unwrap();
    assert_eq!(Vec::from_iter(import.dumps.iter().map(|dump| dump.format)), [format], "{text}");
    assert_eq!(import.unread, [], "{text}");
    let found = Vec::from_iter(import.profile.devices().map(|(_, device)| device.name()));
    assert_eq!(found, names, "{text}");
    import
}

fn device(import: &Import, at: usize) -> &Info {
    &import.profile.devices().nth(at).unwrap().1.info
}

#[track_caller]
fn assert_reported<const N: usize>(info: &Info, facts: [(u32, Value); N]) {
    for (query, value) in facts {
        let fact = info.fact(query).map(|fact| (&fact.value, fact.origin));
        assert_eq!(fact, Some((&value, Origin::Reported)), "{}", queries::name(query));
    }
}

fn origin(info: &Info, query: u32) -> Origin {
    info.fact(query).unwrap().origin
}

#[test]
fn hashcat_without_its_other_backends_and_its_own_numbers() {
    let import = read(HASHCAT, Format::Hashcat, &["Board 7", "Board 8"]);
    let platform = &import.profile.platforms[0].info;
    assert_reported(platform, [(cl::CL_PLATFORM_NAME, values::text("Example"))]);
    let first = device(&import, 0);
    assert_reported(
        first,
        [
            (cl::CL_DEVICE_MAX_COMPUTE_UNITS, Value::Int(6)),
            (cl::CL_DEVICE_MAX_CLOCK_FREQUENCY, Value::Int(850)),
            (cl::CL_DEVICE_GLOBAL_MEM_SIZE, Value::Int(3000 << 20)),
            (cl::CL_DEVICE_LOCAL_MEM_SIZE, Value::Int(48 << 10)),
            (cl::CL_DEVICE_OPENCL_C_VERSION, values::text("OpenCL C 1.2 ")),
        ],
    );
    assert_eq!(first.int(cl::CL_DEVICE_MAX_MEM_ALLOC_SIZE), 700 << 20);
    assert_eq!(origin(first, cl::CL_DEVICE_MAX_MEM_ALLOC_SIZE), Origin::Assumed);
    assert_eq!(origin(first, cl::CL_DEVICE_VENDOR_ID), Origin::Assumed);
    assert_eq!(device(&import, 1).int(cl::CL_DEVICE_TYPE), cl::CL_DEVICE_TYPE_CPU);
}

#[test]
fn darktable_without_the_memory_of_the_host() {
    let import = read(DARKTABLE, Format::Darktable, &["Board 7"]);
    assert_eq!(import.profile.platforms[0].info.text(cl::CL_PLATFORM_NAME), "Example");
    assert_reported(
        device(&import, 0),
        [
            (cl::CL_DEVICE_VENDOR_ID, Value::Int(4660)),
            (cl::CL_DEVICE_HOST_UNIFIED_MEMORY, Value::Int(1)),
            (cl::CL_DEVICE_GLOBAL_MEM_SIZE, Value::Int(3000 << 20)),
            (cl::CL_DEVICE_MAX_MEM_ALLOC_SIZE, Value::Int(700 << 20)),
            (cl::CL_DEVICE_IMAGE2D_MAX_HEIGHT, Value::Int(4096)),
            (cl::CL_DEVICE_MAX_CONSTANT_BUFFER_SIZE, Value::Int(96 << 10)),
            (cl::CL_DEVICE_MEM_BASE_ADDR_ALIGN, Value::Int(1024)),
            (cl::CL_DEVICE_MAX_WORK_ITEM_SIZES, values::ints([512, 256, 64])),
        ],
    );
}

#[test]
fn opencv_describes_one_of_the_devices_that_it_lists() {
    let import = read(OPENCV, Format::OpenCv, &["Board 8", "Board 7"]);
    assert_eq!(origin(device(&import, 0), cl::CL_DEVICE_MAX_COMPUTE_UNITS), Origin::Assumed);
    assert_reported(
        device(&import, 1),
        [
            (cl::CL_DEVICE_MAX_COMPUTE_UNITS, Value::Int(6)),
            (cl::CL_DEVICE_MAX_MEM_ALLOC_SIZE, Value::Int((1026 << 20) + 3072)),
            (cl::CL_DEVICE_DOUBLE_FP_CONFIG, Value::Int(0)),
            (cl::CL_DEVICE_EXTENSIONS, values::text("cl_khr_icd cl_khr_fp16")),
            (cl::CL_DEVICE_PREFERRED_VECTOR_WIDTH_CHAR, Value::Int(16)),
        ],
    );
}

#[test]
fn clpeak_without_its_measurements() {
    let import = read(CLPEAK, Format::Clpeak, &["Board 7", "Board 8"]);
    assert_reported(
        device(&import, 0),
        [
            (cl::CL_DRIVER_VERSION, values::text("4.5")),
            (cl::CL_DEVICE_MAX_CLOCK_FREQUENCY, Value::Int(850)),
            (cl::CL_DEVICE_DOUBLE_FP_CONFIG, Value::Int(0)),
        ],
    );
    assert_eq!(origin(device(&import, 0), cl::CL_DEVICE_GLOBAL_MEM_SIZE), Origin::Assumed);
    assert_reported(device(&import, 1), [(cl::CL_DEVICE_MAX_COMPUTE_UNITS, Value::Int(2))]);
}

#[test]
fn clblast_gives_bytes_and_calls_them_kb() {
    assert_reported(
        device(&read(CLBLAST, Format::Clblast, &["Board 7"]), 0),
        [
            (cl::CL_DEVICE_LOCAL_MEM_SIZE, Value::Int(49152)),
            (cl::CL_DEVICE_MAX_WORK_ITEM_SIZES, values::ints([512, 256, 64])),
            (cl::CL_DEVICE_EXTENSIONS, values::text("cl_khr_icd cl_khr_fp16")),
        ],
    );
}

#[test]
fn a_name_belongs_to_the_heading_above_it() {
    let import = read(HEADINGS, Format::Labelled, &["Board 7"]);
    assert_eq!(import.profile.platforms[0].info.text(cl::CL_PLATFORM_NAME), "Example");
    assert_reported(
        device(&import, 0),
        [
            (cl::CL_DEVICE_GLOBAL_MEM_SIZE, Value::Int(1500 << 20)),
            (cl::CL_DEVICE_MAX_WORK_GROUP_SIZE, Value::Int(512)),
            (cl::CL_DEVICE_MAX_WORK_ITEM_SIZES, values::ints([512, 256, 64])),
        ],
    );
}

#[test]
fn labels_and_values_in_any_layout() {
    for text in [
        "Device name: Board 7\nCompute units: 6\nLocal memory: 48 KB\n",
        "deviceName = \"Board 7\"\nmaxComputeUnits = 6\nlocalMemSize = 49152\n",
        "| Device Name | Board 7 |\n|---|---|\n| Compute Units | 6 |\n| Local memory (KB) | 48 |\n",
        "- **Name**: Board 7\n- **Max compute units**: 6\n- **Local memory size**: 48 KiB\n",
        "I/demo ( 412): name: Board 7\nI/demo ( 412): CUs: 6\nI/demo ( 412): local mem: 48 KB\n",
        "Device 0: Board 7\n  compute units: 6, local memory size: 49152 bytes\n",
        "1. Device: Board 7\n 1.1 Parallel compute units: 6\n 1.2 Local memory: 48K\n",
        "device[0x5a]: NAME: Board 7\ndevice[0x5a]: MAX_COMPUTE_UNITS: 6\ndevice[0x5a]: LOCAL_MEM_SIZE: 49152\n",
    ] {
        assert_reported(
            device(&read(text, Format::Labelled, &["Board 7"]), 0),
            [
                (cl::CL_DEVICE_MAX_COMPUTE_UNITS, Value::Int(6)),
                (cl::CL_DEVICE_LOCAL_MEM_SIZE, Value::Int(48 << 10)),
            ],
        );
    }
}

#[test]
fn the_list_of_clinfo_gives_its_known_devices() {
    let text = "Platform #0: Example\n +-- Device #0: Mali-T760\n `-- Device #1: Mali-T880\n";
    read(text, Format::Labelled, &["Mali-T760", "Mali-T880"]);
}

#[test]
fn pyopencl_puts_its_objects_in_place_of_headings() {
    let platform = "<pyopencl.Platform 'Example' at 0x10>";
    let text = format!(
        "{platform}\nNAME: Example\nPROFILE: FULL_PROFILE\n<pyopencl.Device 'Board 7' on 'Example' at 0x20>\n\
         MAX_COMPUTE_UNITS: 6\nNAME: Board 7\nPLATFORM: {platform}\nTYPE: 4\n"
    );
    let import = read(&text, Format::Labelled, &["Board 7"]);
    assert_eq!(import.profile.platforms[0].info.text(cl::CL_PLATFORM_NAME), "Example");
}

#[test]
fn figures_go_to_the_selected_device_and_those_of_a_kernel_to_none() {
    let device_named = |name| format!("Device name: {name}\nCompute units: 2\nType: GPU\n");
    let text = format!(
        "{}{}Selected device: Board 7\nLocal memory: 48 KB\nKernel: blur\n  Max work group size: 64\n",
        device_named("Board 7"),
        device_named("Board 8")
    );
    let import = read(&text, Format::Labelled, &["Board 7", "Board 8"]);
    assert_reported(device(&import, 0), [(cl::CL_DEVICE_LOCAL_MEM_SIZE, Value::Int(48 << 10))]);
    assert_eq!(origin(device(&import, 0), cl::CL_DEVICE_MAX_WORK_GROUP_SIZE), Origin::Assumed);
    assert_eq!(origin(device(&import, 1), cl::CL_DEVICE_LOCAL_MEM_SIZE), Origin::Assumed);
    assert_eq!(Vec::from_iter(import.remarks.iter().map(|it| (it.line, it.last))), [(9, 10)]);
}

#[test]
fn a_damaged_paste_gives_the_same_profile() {
    for clean in ALL {
        let each = |change: &dyn Fn(&str) -> String| {
            clean.lines().map(|line| change(line) + "\n").collect::<String>()
        };
        for damaged in [
            each(&|line| format!("> {line}\r")),
            each(&|line| format!("{line}\n")),
            each(&|line| Vec::from_iter(line.split_whitespace()).join(" ")),
            each(&|line| line.replace("    ", "\t")),
            format!("OS: Linux\nVersion: 2.0\nIt fails here:\n```\n{clean}```\nMemory: 8 GB\n"),
        ] {
            let profile = |text| import(text).unwrap().profile.to_ron();
            assert_eq!(profile(&damaged), profile(clean), "{damaged}");
        }
    }
}

#[test]
fn an_unknown_line_anywhere_in_a_block_is_listed() {
    let blocks = [
        (HASHCAT, 20..=31),
        (DARKTABLE, 6..=19),
        (OPENCV, 7..=15),
        (CLPEAK, 2..=5),
        (CLBLAST, 16..=21),
        (HEADINGS, 11..=16),
    ];
    for (clean, block) in blocks {
        for after in block {
            let mut lines = Vec::from_iter(clean.lines());
            lines.insert(after, "Flux capacity: 88");
            let import = import(&(lines.join("\n") + "\n")).unwrap();
            let listed = format!("line {}: not understood: Flux capacity: 88", after + 1);
            assert!(import.unread.iter().any(|it| it.to_string() == listed), "{lines:#?}");
        }
    }
}

#[test]
fn a_figure_that_no_device_has_is_listed_and_not_used() {
    for figure in ["1500", "1.500 MB", "1500000000 MB", "plenty"] {
        let import = import(&HEADINGS.replace("1500 MB", figure)).unwrap();
        assert_eq!(origin(device(&import, 0), cl::CL_DEVICE_GLOBAL_MEM_SIZE), Origin::Assumed);
        assert_eq!(Vec::from_iter(import.unread.iter().map(|it| it.line)), [14], "{figure}");
    }
}

#[test]
fn the_form_of_a_bug_report_is_no_dump() {
    let form = "Name: my filter\nVersion: 1.2\nPlatform: Linux\nDriver: 535\nMemory: 16 GB\n";
    assert!(matches!(import(form), Err(Error::NoDump)));
}

#[test]
fn the_dumps_of_any_two_programs_are_told_apart() {
    let clinfo = crate::tests::clinfo(&["A", "B", "C"]);
    let texts = [&clinfo, HASHCAT, DARKTABLE, OPENCV, CLPEAK, CLBLAST];
    let alone = texts.map(|text| import(text).unwrap().profile);
    for (one, other) in (0..6).flat_map(|one| (0..6).map(move |other| (one, other))) {
        let text = format!("{}{}", texts[one], texts[other]);
        for (dump, at) in [(1, one), (2, other)].into_iter().filter(|_| one != other) {
            let import = Options { dump: Some(dump), ..Options::default() }.import(&text);
            assert!(import.unwrap().profile == alone[at], "dump {dump} of\n{text}");
        }
    }
}
