//! Whole imports, of dumps of a device that does not exist.

use cltape_api::cl;
use cltape_profile::{Info, Origin};

use super::{Error, Format, Import, Options, import, read};

const EXTENSIONS: &str = "cl_khr_byte_addressable_store cl_khr_global_int32_base_atomics \
    cl_khr_global_int32_extended_atomics cl_khr_local_int32_base_atomics cl_khr_fp16 cl_khr_icd";

pub(crate) fn clinfo(devices: &[&str]) -> String {
    let row = |(label, value): (&str, &str)| format!("  {label:<48}{value}\n");
    let count = devices.len().to_string();
    let mut rows = vec![
        ("Number of platforms", "1"),
        ("Platform Name", "Example"),
        ("Platform Version", "OpenCL 1.2 test"),
        ("Platform Extensions", EXTENSIONS),
        ("Platform Name", "Example"),
        ("Number of devices", &count),
    ];
    for name in devices {
        rows.extend([
            ("Device Name", *name),
            ("Device Version", "OpenCL 1.2 test"),
            ("Device Type", "GPU"),
            ("Max compute units", "6"),
            ("Single-precision Floating-point support", "(core)"),
            ("  Denormals", "Yes"),
            ("Local memory size", "32768 (32KiB)"),
            ("Device Extensions", EXTENSIONS),
        ]);
    }
    rows.into_iter().map(row).collect()
}

fn device(import: &Import) -> &Info {
    &import.profile.platforms[0].devices[0].info
}

/// What every form of the example must give.
#[track_caller]
fn check(text: &str, format: Format) {
    let import = import(text).unwrap();
    let device = device(&import);
    assert_eq!(
        (import.dumps[import.chosen].format, &import.unread[..]),
        (format, &[][..]),
        "{text}"
    );
    assert_eq!(device.text(cl::CL_DEVICE_NAME), "Board 7", "{text}");
    assert_eq!(device.int(cl::CL_DEVICE_TYPE), cl::CL_DEVICE_TYPE_GPU, "{text}");
    assert_eq!(device.int(cl::CL_DEVICE_LOCAL_MEM_SIZE), 32768, "{text}");
    assert_eq!(device.text(cl::CL_DEVICE_EXTENSIONS), EXTENSIONS, "{text}");
}

fn json() -> String {
    format!(
        r#"{{ "platforms" : [ {{ "CL_PLATFORM_NAME" : "Example" }} ], "devices" : [ {{ "online" : [ {{ "CL_DEVICE_NAME" : "Board 7", "CL_DEVICE_TYPE" : {{ "raw" : 4, "type" : [ "CL_DEVICE_TYPE_GPU" ] }}, "CL_DEVICE_LOCAL_MEM_SIZE" : 32768, "CL_DEVICE_EXTENSIONS" : "{EXTENSIONS}" }} ] }} ] }}"#
    )
}

#[test]
fn each_format_is_recognised_and_read() {
    check(&clinfo(&["Board 7"]), Format::Human);
    check(&json(), Format::Json);
    let raw = [
        ("NAME", "Board 7"),
        ("TYPE", "CL_DEVICE_TYPE_GPU"),
        ("LOCAL_MEM_SIZE", "32768"),
        ("EXTENSIONS", EXTENSIONS),
    ];
    check(
        &raw.map(|(name, value)| format!("[EX/0]  CL_DEVICE_{name}  {value}\n")).concat(),
        Format::Named,
    );
    let sdk = format!(
        "Device Type:\t\tCL_DEVICE_TYPE_GPU\nMax work items dimensions:\t3\nLocal memory size:\t32768\nName:\t\tBoard 7\nExtensions:\t{EXTENSIONS}\n"
    );
    check(&sdk, Format::AmdApp);
}

#[test]
fn a_damaged_paste_gives_the_same_device() {
    let clean = clinfo(&["Board 7"]);
    let each_line = |change: &dyn Fn(&str) -> String| {
        clean.lines().map(|line| change(line) + "\n").collect::<String>()
    };
    let terminal = |line: &str| {
        Vec::from_iter(line.as_bytes().chunks(80).map(String::from_utf8_lossy)).join("\n")
    };
    for damaged in [
        each_line(&terminal),
        each_line(&|line| format!("> {line}\r")),
        each_line(&|line| format!("{line}\n")),
        each_line(&|line| Vec::from_iter(line.split_whitespace()).join(" ")),
        // A terminal on a phone pads each line to its width, and copies no line break.
        clean
            .lines()
            .map(|line| format!("{line:<0$}", line.len() / 60 * 60 + 60))
            .collect::<String>()
            + "\n",
        format!("Hello, this is my board:\n```\n{clean}```\nMax compute units look low to me.\n"),
    ] {
        check(&damaged, Format::Human);
    }
    let utf16 = "\u{feff}".encode_utf16().chain(clean.encode_utf16()).flat_map(u16::to_le_bytes);
    assert_eq!(
        device(&read(&Vec::from_iter(utf16)[..]).unwrap()).text(cl::CL_DEVICE_NAME),
        "Board 7"
    );
}

#[test]
fn what_the_dump_gives_is_reported_and_the_rest_is_assumed() {
    let import = import(&clinfo(&["Board 7", "Board 8"])).unwrap();
    assert_eq!((import.dumps[0].lines, &import.remarks[..]), ((1, 22), &[][..]));
    let names = import.profile.devices().map(|(_, device)| device.name());
    assert_eq!(Vec::from_iter(names), ["Board 7", "Board 8"]);
    let origin = |query| device(&import).fact(query).unwrap().origin;
    assert_eq!(origin(cl::CL_DEVICE_MAX_COMPUTE_UNITS), Origin::Reported);
    assert_eq!(origin(cl::CL_DEVICE_GLOBAL_MEM_SIZE), Origin::Assumed);
    let flags = cl::CL_FP_DENORM | cl::CL_FP_INF_NAN | cl::CL_FP_ROUND_TO_NEAREST;
    assert_eq!(device(&import).int(cl::CL_DEVICE_SINGLE_FP_CONFIG), flags);
}

#[test]
fn each_problem_is_named_with_its_line() {
    let clean = clinfo(&["Board 7"]);
    let before = |label: &str, line: &str| clean.replacen(label, &format!("{line}\n  {label}"), 1);
    for (text, line, start) in [
        (before("Device Type", "Flux capacity  88"), 9, "not understood: Flux capacity 88"),
        (
            before("Local memory", "Max compute units  7"),
            13,
            "CL_DEVICE_MAX_COMPUTE_UNITS differs from line 10",
        ),
        (before("Local memory", "Segmentation fault"), 13, "the dump ends in a crash"),
        (clean.trim_end().to_owned(), 14, "the text ends inside this line"),
        (
            clean.replace("devices                               1", "devices  2"),
            6,
            "the number of devices is 2",
        ),
    ] {
        let Import { unread, remarks, .. } = import(&text).unwrap();
        let all = [unread, remarks].concat();
        assert!(
            all.iter().any(|it| it.line == line && it.text.starts_with(start)),
            "{start}: {all:?}"
        );
    }
}

#[test]
fn every_dump_is_listed_and_any_can_be_chosen() {
    let text = format!("{}With the new driver:\n{}{}", clinfo(&["A"]), clinfo(&["B", "C"]), json());
    let chosen = |dump| Options { dump, ..Options::default() }.import(&text);
    let all = chosen(None).unwrap();
    let listed = Vec::from_iter(all.dumps.iter().map(|it| (it.lines, it.devices.join(" "))));
    assert_eq!(
        listed,
        [((1, 14), "A".into()), ((16, 37), "B C".into()), ((38, 38), "Board 7".into())]
    );
    for (dump, names) in [(None, "B and C"), (Some(1), "A"), (Some(3), "Board 7")] {
        assert_eq!(chosen(dump).unwrap().profile.summary, names);
    }
    for wanted in [0, 4] {
        assert!(matches!(chosen(Some(wanted)), Err(Error::NoSuchDump { count: 3, .. })));
    }
}

#[test]
fn an_error_in_place_of_a_value_becomes_a_fault_rule() {
    let error = "<printDeviceInfo:9: get CL_DEVICE_LOCAL_MEM_SIZE : error -6>";
    let failing = import(&clinfo(&["Board 7"]).replace("32768 (32KiB)", error)).unwrap();
    let rules = format!("{:?}", failing.profile.faults);
    assert!(rules.contains("CL_DEVICE_LOCAL_MEM_SIZE gives CL_OUT_OF_HOST_MEMORY"), "{rules}");
    assert!(import(&clinfo(&["Board 7"])).unwrap().profile.faults.is_empty());
}

#[test]
fn what_cannot_be_read_is_refused() {
    for text in ["", "My Device Name is unknown.", "Device Name  Board 7\n"] {
        assert!(matches!(import(text), Err(Error::NoDump)), "{text}");
    }
    let sorted = r#"{"devices":[{"online":[{"CL_DEVICE_ADDRESS_BITS":64}]}],"platforms":[]}"#;
    assert!(matches!(import(sorted), Err(Error::Reordered)));
    assert!(matches!(import(&"\n".repeat(1_000_001)), Err(Error::TooMany(_))));
}
