//! `cltape import`, on what clinfo prints of the built-in devices.

use cltape_api::{Value, cl};
use cltape_import::{Import, import};
use cltape_profile::{Info, Origin, Profile};
use rustix::process::Signal;

use super::damage::{Damage, Dice};
use super::{assert_rows, clinfo};
use crate::harness::{App, Driver, Scene, checkout};

const FORMATS: [&[&str]; 3] = [&[], &["--raw"], &["--json"]];

/// Between them: several platforms and devices, each version, errors in place of values.
const DEVICES: [&str; 5] = ["nvidia-h200", "clover-and-amd-app", "mali-t628", "adreno-650", "pocl"];

/// A profile as text, less the runs of spaces that some pastes cannot keep.
fn facts(profile: &Profile) -> Vec<String> {
    let words = |line: &str| line.split_whitespace().collect::<Vec<_>>().join(" ");
    profile.to_ron().lines().map(words).collect()
}

fn first_difference(clean: &Profile, other: &Profile) -> Option<String> {
    let (clean, other) = (facts(clean), facts(other));
    let at = (0..clean.len().max(other.len())).find(|&at| clean.get(at) != other.get(at))?;
    Some(format!("{:?}\nbecame\n{:?}", clean.get(at), other.get(at)))
}

fn dumps() -> Vec<(String, String)> {
    let scene = Scene::on(Driver::None);
    let of = |device| {
        FORMATS.map(|format| (format!("{device} {format:?}"), clinfo(&scene, device, format)))
    };
    DEVICES.into_iter().flat_map(of).collect()
}

#[test]
fn clinfo_repeats_a_dump_in_each_format() {
    let scene = Scene::on(Driver::None);
    for device in DEVICES {
        let dumps = FORMATS.map(|format| clinfo(&scene, device, format));
        for dump in &dumps {
            scene.write("dump.txt", dump);
            let said = scene.cltape("import dump.txt -o theirs.ron").succeeds().stderr;
            assert!(!said.contains("\n  line "), "{device}: {said}");
            for (format, dump) in FORMATS.iter().zip(&dumps).take(2) {
                assert_eq!(&clinfo(&scene, "theirs.ron", format), dump, "{device} {format:?}");
            }
        }
    }
}

#[test]
fn the_three_formats_give_one_profile() {
    let scene = Scene::on(Driver::None);
    for device in ["nvidia-h200", "mali-g610", "adreno-650"] {
        let [human, raw, json] =
            FORMATS.map(|format| import(&clinfo(&scene, device, format)).unwrap().profile);
        assert_eq!(first_difference(&human, &raw), None, "{device}");
        assert_eq!(first_difference(&human, &json), None, "{device}");
    }
}

#[test]
fn json_with_sorted_keys_is_refused() {
    let scene = Scene::on(Driver::None);
    let json: serde_json::Value =
        serde_json::from_str(&clinfo(&scene, "pocl", &["--json"])).unwrap();
    scene.write("sorted.json", format!("{json:#}"));
    scene.cltape("import sorted.json -o theirs.ron").refuses("have been sorted");
}

#[test]
fn each_kind_of_damage_gives_the_clean_profile() {
    for (name, dump) in dumps() {
        let clean = import(&dump).unwrap().profile;
        for (damage, seed) in
            Damage::ALL.into_iter().flat_map(|damage| (0..3).map(move |seed| (damage, seed)))
        {
            let damaged = import(&damage.apply(&dump, &mut Dice(seed))).unwrap().profile;
            if let Some(difference) = first_difference(&clean, &damaged) {
                panic!("{name}, {damage:?}, seed {seed}:\n{difference}");
            }
        }
    }
}

#[test]
fn several_kinds_give_the_clean_profile_or_name_a_line() {
    for (name, dump) in dumps() {
        let clean = import(&dump).unwrap().profile;
        for seed in 0..20 {
            let mut dice = Dice(seed);
            let mut damages: Vec<_> =
                Damage::ALL.into_iter().filter(|_| dice.below(4) == 0).collect();
            // A text is wrapped once.
            damages
                .dedup_by(|next, before| (*before, *next) == (Damage::HardWrap, Damage::WordWrap));
            let text =
                damages.iter().fold(dump.clone(), |text, damage| damage.apply(&text, &mut dice));
            let Import { profile, unread, remarks, .. } = import(&text).unwrap();
            // Only the width of a line shows that it was wrapped, and other damage can change that.
            let is_wrapped =
                damages.contains(&Damage::HardWrap) || damages.contains(&Damage::WordWrap);
            let is_excused = is_wrapped && !(unread.is_empty() && remarks.is_empty());
            if let Some(difference) = first_difference(&clean, &profile).filter(|_| !is_excused) {
                panic!("{name}, {damages:?}, seed {seed}:\n{difference}");
            }
        }
    }
}

#[test]
fn a_dump_that_is_cut_short_says_so_and_reports_nothing_false() {
    for (name, dump) in dumps() {
        let clean = import(&dump).unwrap().profile;
        let last_device = dump.rfind("cl_khr").unwrap();
        for seed in 0..8 {
            let end = 600 + Dice(seed).below(last_device - 600);
            let text = format!("{}Segmentation fault (core dumped)\n", &dump[..end]);
            let Ok(cut) = import(&text) else { continue };
            assert!(
                cut.remarks.iter().any(|remark| remark.text.contains("crash")),
                "{name} at {end}"
            );
            let infos = |profile: &Profile| -> Vec<Info> {
                profile.devices().map(|(_, device)| device.info.clone()).collect()
            };
            for (info, whole) in infos(&cut.profile).iter().zip(infos(&clean)) {
                let reported = info.iter().filter(|(_, fact)| fact.origin == Origin::Reported);
                // Of a list or a bit field, the dump may hold the first rows.
                for (query, fact) in reported.filter(|(query, _)| !is_of_several_rows(*query)) {
                    assert_eq!(Some(&fact.value), whole.get(query), "{name} at {end}: {query:#x}");
                }
            }
        }
    }
}

fn is_of_several_rows(query: u32) -> bool {
    cltape_profile::queries::VERSIONED_LISTS.contains(&query)
        || matches!(cltape_api::info::type_of(query), cltape_api::info::Type::Flags(_))
}

#[test]
fn a_fragment_is_completed_and_the_summary_says_how() {
    let scene = Scene::on(Driver::None);
    let dump = clinfo(&scene, "vc4cl", &[]);
    let rows: Vec<_> =
        dump.lines().skip_while(|line| !line.contains("Device Name")).take(22).collect();
    scene.write(
        "report.txt",
        format!(
            "It says:\n{}\nmali: out of luck\n{}\n",
            rows[..5].join("\n"),
            rows[5..].join("\n")
        ),
    );
    let import = App::shell("\"$1\" import -o theirs.ron < report.txt").arg(crate::harness::CLTAPE);
    insta::assert_snapshot!(scene.bare(&import).succeeds().stderr);
    let profile = Profile::load(scene.path("theirs.ron")).unwrap();
    let local = profile.platforms[0].devices[0].info.fact(cl::CL_DEVICE_LOCAL_MEM_SIZE).unwrap();
    assert_eq!((&local.value, local.origin), (&Value::Int(256 << 20), Origin::Assumed));
}

#[test]
fn the_summary_suggests_the_faults_of_the_nearest_device_and_like_inherits_them() {
    let scene = Scene::on(Driver::None);
    scene.write("dump.txt", clinfo(&scene, "vivante-imx6", &[]));
    let limit = |profile: Profile| profile.platforms[0].devices[0].quirks.max_kernel_tokens;
    let imported = || limit(Profile::load(scene.path("theirs.ron")).unwrap());
    let plain = scene.cltape("import dump.txt -o theirs.ron").succeeds();
    plain.says("help: add `--like vivante-imx6` to inherit them");
    assert_eq!(imported(), None);
    let like = scene.cltape("import dump.txt --like vivante-imx6 -o theirs.ron").succeeds();
    like.says("device#0.0 inherits the known faults of vivante-imx6");
    assert_eq!(imported(), limit(Profile::load("vivante-imx6").unwrap()));
    scene.cltape("import dump.txt --like no-such-board -o theirs.ron").refuses("no-such-board");
}

#[test]
fn clinfo_repeats_the_figures_of_another_program() {
    let scene = Scene::on(Driver::None);
    scene.write("dump.txt", "GPU: Mali-T760\nCompute units: 3\nGlobal memory: 900 MB\n");
    let ran = scene.cltape("import dump.txt -o theirs.ron").succeeds();
    ran.says("device#0.0 takes its assumed values from mali-t628");
    assert_rows(
        &clinfo(&scene, "theirs.ron", &[]),
        &[
            "Device Name Mali-T760",
            "Max compute units 3",
            "Global memory size 943718400 (900MiB)",
            "Max work group size 256",
        ],
    );
}

#[test]
fn an_error_in_place_of_a_value_becomes_a_rule() {
    let scene = Scene::on(Driver::None);
    let broken = clinfo(&scene, "mali-t628-no-node", &[]);
    assert!(
        broken.contains("get CL_DEVICE_MAX_COMPUTE_UNITS : error -6>")
            && broken.contains("create context : error -6>")
    );
    scene.write("dump.txt", &broken);
    scene.cltape("import dump.txt -o theirs.ron").succeeds().says("fault rule");
    let devices = |dump: &str| dump.split("NULL platform behavior").next().unwrap().to_owned();
    assert_eq!(devices(&clinfo(&scene, "theirs.ron", &[])), devices(&broken));
}

#[test]
fn the_log_of_a_failed_build_becomes_a_rule() {
    let scene = Scene::on(Driver::None);
    let rule = r#"(when: (call: clBuildProgram), then: [FailBuild("no \"libclc\"\nhere\n")])"#;
    scene.write("broken.ron", format!("(extends: \"clover-caicos\", faults: [{rule}])"));
    let both_streams = App::shell("clinfo > dump.txt 2>&1");
    scene.under("mock --dry --device broken.ron", &both_streams).succeeds();
    scene.cltape("import dump.txt -o theirs.ron").succeeds();
    scene.under("mock --dry --device theirs.ron", &App::new("clinfo")).says("no \"libclc\"\nhere");
}

#[test]
fn the_formats_of_the_sdks_are_read() {
    let scene = Scene::on(Driver::None);
    let raw_of = |name: &str| {
        let import = App::cltape("import -o theirs.ron")
            .arg(checkout("tests/end_to_end/profiles/dumps").join(name));
        let said = scene.bare(&import).succeeds().stderr;
        assert!(!said.contains("not understood"), "{said}");
        clinfo(&scene, "theirs.ron", &["--raw"]).replace("[CLTAPE/", "[")
    };
    assert_rows(
        &raw_of("amd-app.txt"),
        &[
            "[0] CL_DEVICE_NAME First",
            "[0] CL_DEVICE_VENDOR_ID 0x1a2b",
            "[0] CL_DEVICE_TOPOLOGY_AMD PCI-E, 0000:11:02.1",
            "[0] CL_DEVICE_MAX_WORK_ITEM_SIZES 512 128 16",
            "[0] CL_DEVICE_SINGLE_FP_CONFIG CL_FP_DENORM | CL_FP_ROUND_TO_NEAREST",
            "[0] CL_DEVICE_LOCAL_MEM_TYPE CL_LOCAL",
            "[0] CL_KERNEL_PREFERRED_WORK_GROUP_SIZE_MULTIPLE 64",
            "[1] CL_DEVICE_NAME Second",
            "[1] CL_DEVICE_MAX_COMPUTE_UNITS 3",
        ],
    );
    let without_prefix = |raw: String| {
        raw.lines()
            .map(|line| line.rsplit(']').next().unwrap().to_owned() + "\n")
            .collect::<String>()
    };
    assert_rows(
        &without_prefix(raw_of("vivante-sdk.txt")),
        &[
            "CL_DEVICE_PROFILE EMBEDDED_PROFILE",
            "CL_DEVICE_MAX_WORK_ITEM_SIZES 128 64 32",
            "CL_DEVICE_SINGLE_FP_CONFIG CL_FP_ROUND_TO_ZERO",
            "CL_DEVICE_GLOBAL_MEM_SIZE 100663296",
            "CL_DEVICE_QUEUE_PROPERTIES CL_QUEUE_PROFILING_ENABLE",
            "CL_KERNEL_PREFERRED_WORK_GROUP_SIZE_MULTIPLE 8",
        ],
    );
    assert_rows(
        &without_prefix(raw_of("nvidia-sdk.txt")),
        &[
            "CL_DEVICE_MAX_WORK_ITEM_SIZES 512 512 32",
            "CL_DEVICE_QUEUE_PROPERTIES CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE | CL_QUEUE_PROFILING_ENABLE",
            "CL_DEVICE_SINGLE_FP_CONFIG CL_FP_DENORM | CL_FP_INF_NAN | CL_FP_ROUND_TO_NEAREST | CL_FP_FMA",
            "CL_DEVICE_IMAGE2D_MAX_HEIGHT 32768",
            "CL_DEVICE_EXTENSIONS cl_khr_icd cl_nv_device_attribute_query",
            "CL_DEVICE_COMPUTE_CAPABILITY_MINOR_NV 1",
            "CL_DEVICE_PREFERRED_VECTOR_WIDTH_SHORT 2",
        ],
    );
}

#[test]
fn of_two_dumps_the_longer_is_read_unless_the_other_is_chosen() {
    let scene = Scene::on(Driver::None);
    let (before, after) = (clinfo(&scene, "no-platforms", &[]), clinfo(&scene, "vc4cl", &[]));
    scene.write("both.txt", format!("At first:\n{before}With the driver:\n{after}"));
    let read = |options: &str| {
        let ran = scene.cltape(&format!("import both.txt -o theirs.ron{options}")).succeeds();
        ran.says("the text has 2 dumps; choose one with --dump N");
        Profile::load(scene.path("theirs.ron")).unwrap().platforms
    };
    assert_eq!(read(""), import(&after).unwrap().profile.platforms);
    assert_eq!(read(" --dump 1"), []);
    scene.cltape("import both.txt --dump 3").refuses("there is no dump 3; this text has 2");
}

#[test]
fn what_is_no_dump_is_refused_and_nothing_is_overwritten() {
    let scene = Scene::on(Driver::None);
    scene.write("prose.txt", "Device Name is wrong.\nVersion: 3\nMax compute units are many.\n");
    scene.write("empty.txt", "");
    scene.write("dump.txt", clinfo(&scene, "vc4cl", &[]));
    scene.cltape("import prose.txt -o new.ron").refuses("there is no device dump");
    scene.cltape("import empty.txt -o new.ron").refuses("there is no device dump");
    scene.cltape("import /dev/zero -o new.ron").refuses("larger than 32 MiB");
    scene.cltape("import missing.txt -o new.ron").refuses("missing.txt");
    scene.cltape("import dump.txt -o prose.txt").refuses("is not overwritten");
    scene.cltape("import dump.txt -o no/new.ron").refuses("cannot write");
    scene.cltape("devices dump.txt").exits(125).says("`cltape import` makes one of it");
    assert_eq!(scene.files(), ["dump.txt", "empty.txt", "prose.txt"]);
}

#[test]
fn a_signal_while_the_dump_is_awaited_leaves_no_draft() {
    let scene = Scene::new();
    // Nothing ever writes to this pipe.
    scene.bare(&App::shell("mkfifo dump")).succeeds();
    let has_draft = || scene.files().iter().any(|name| name.starts_with(".cltape-"));
    let import = scene.start(&App::cltape("import dump -o new.ron"));
    import.signal_once(has_draft, Signal::TERM).dies_of(Signal::TERM);
    assert_eq!(scene.files(), ["dump"]);
}
