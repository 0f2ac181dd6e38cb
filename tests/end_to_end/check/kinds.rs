//! Each kind of finding: a program that shows it, its correct twin, and a snapshot of its message.

use cltape_findings::Kind;

use super::bug;
use crate::harness::{Scene, checkout};

fn assert_found(name: &str, device: &str, kind: Kind) {
    let scene = Scene::new();
    let (app, check) = (bug(&scene, name), format!("check --device {device}"));
    let found = scene.under(&check, &app).exits((kind != Kind::Leak).into()).stdout;
    let titles = found.lines().filter(|line| {
        line.starts_with("error[") || kind == Kind::Leak && line.starts_with("note[")
    });
    let names: Vec<_> = titles.filter_map(|line| line.split(['[', ']']).nth(1)).collect();
    assert!(!names.is_empty() && names.iter().all(|&it| it == kind.name()), "{found}");
    let found = found.replace(checkout("").to_str().unwrap(), "");
    // The lines of the shared header move with other tests.
    let filters = vec![(r"common\.h:\d+", "common.h:LINE"), (r"(?m)^\d{3} \|", "NNN |")];
    insta::with_settings!({ filters => filters }, {
        insta::assert_snapshot!(name.trim_end_matches(".cl"), found);
    });

    let twin = scene.under(&check, &app.arg("fixed")).succeeds().shows("no errors");
    assert!(!twin.stdout.contains("[leak]"), "{twin}");
}

macro_rules! cases {
    ($($test:ident: $name:literal $device:literal $kind:ident;)*) => {
        $(#[test] fn $test() { assert_found($name, $device, Kind::$kind) })*
        const SHOWN: &[Kind] = &[$(Kind::$kind),*];
    };
}

cases! {
    overrun: "overrun.cl" "mali-g610" OutOfBounds;
    read_only_write: "read_only_write.cl" "mali-g610" ReadOnlyWrite;
    misaligned: "misaligned.cl" "mali-g610" Misaligned;
    lock_step: "lock_step.cl" "mali-g610" DataRace;
    group_race: "group_race.cl" "mali-g610" GroupRace;
    divergent_barrier: "divergent_barrier.cl" "mali-g610" DivergentBarrier;
    uninitialised: "uninitialised.cl" "mali-g610" Uninitialised;
    uninitialised_local: "uninitialised_local.cl" "mali-g610" Uninitialised;
    image_coordinate: "image_coordinate.cl" "mali-g610" ImageCoordinate;
    use_after_unmap: "use_after_unmap" "mali-g610" UseAfterUnmap;
    read_mapping_written: "read_mapping_written" "mali-g610" ReadMappingWritten;
    mapped_memory_used: "mapped_memory_used" "mali-g610" MappedMemoryUsed;
    row_pitch_ignored: "row_pitch_ignored" "mali-g610" RowPitchIgnored;
    host_pointer_read: "host_pointer_read" "mali-g610" HostPointerUnmapped;
    host_pointer_written: "host_pointer_written" "mali-g610" HostPointerUnmapped;
    host_memory_reused: "host_memory_reused" "mali-g610" HostMemoryReused;
    missing_wait: "missing_wait" "mali-g610" HostMemoryReused;
    unordered_commands: "unordered_commands" "mali-g610" UnorderedCommands;
    blocking_write: "blocking_write" "mali-t628" UnorderedCommands;
    denormal: "denormal.cl" "adreno-650" Denormal;
    native_sqrt: "native_sqrt.cl" "mali-g610" NativePrecision;
    native_difference: "native_difference.cl" "mali-g610" NativePrecision;
    half_sum: "half_sum.cl" "mali-g610" HalfOverflow;
    refused_call: "refused_call" "mali-g610" RefusedCall;
    device_limit: "device_limit" "vivante-imx6" DeviceLimit;
    missing_feature: "missing_feature" "vivante-imx6" MissingFeature;
    sub_group_std: "sub_group_std.cl" "mali-g610" BuildError;
    qcom_shuffle: "qcom_shuffle.cl" "adreno-650" BuildError;
    application_failed: "application_failed" "mali-g610" ApplicationFailed;
    leak: "leak" "mali-g610" Leak;
}

#[test]
fn every_kind_has_a_case() {
    for kind in Kind::ALL {
        assert!(SHOWN.contains(kind), "{kind:?} has no case");
    }
}

#[test]
fn a_blocking_write_is_complete_where_the_spec_says_so() {
    let scene = Scene::new();
    scene.under("check --device mali-g610", &bug(&scene, "blocking_write")).succeeds();
}
