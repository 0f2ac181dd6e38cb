//! A file that is past a limit is refused in little time and memory.

use cltape_api::{Call, Entry, Value};
use cltape_format::session::status;
use cltape_format::{Attachment, Blob, Process, Record, Recorded, Run, Writer};
use cltape_fuzz::capture::frames;

use crate::harness::{App, CLTAPE, Driver, Ran, Scene, checkout};

/// Runs cltape with 400 MiB of memory and 20 seconds of processor time, which an unoptimised build
/// is well within.
fn capped(scene: &Scene, arguments: &str) -> Ran {
    let shell = App::shell(r#"ulimit -d 409600 && ulimit -t 20 && exec "$@""#);
    scene.bare(&shell.arg(CLTAPE).args(shlex::split(arguments).unwrap()))
}

#[track_caller]
fn check(commands: &[&str], file: impl AsRef<[u8]>, cause: &str) {
    let scene = Scene::on(Driver::None);
    scene.write("theirs", file);
    for arguments in commands {
        capped(&scene, arguments).exits(status::FAILED).says(cause);
    }
}

const OF_CAPTURE: &[&str] = &[
    "info theirs",
    "dump theirs",
    "diff theirs theirs",
    "devices theirs",
    "export theirs --format c -o out.c",
    "redact theirs -o out.cltape",
    "view theirs -o out.html",
];
const OF_PROFILE: &[&str] = &["devices theirs"];
const OF_RULES: &[&str] = &["mock --device pocl --faults theirs -- true"];

fn capture(call: Call, data: &[u8]) -> Vec<u8> {
    let mut writer = Writer::new(Vec::new(), &Run::default()).unwrap();
    writer.begin_process(&Process::default()).unwrap();
    writer.add_blob(Blob::of(data), data).unwrap();
    let (reply, attachments) = (Some(Default::default()), vec![Attachment::Sent(Blob::of(data))]);
    let recorded = Recorded {
        thread: 1,
        time: 0,
        duration: None,
        call,
        reply,
        overlapped: false,
        attachments,
    };
    writer.add_record(Record::Call(recorded)).unwrap();
    writer.finish().unwrap()
}

fn finish() -> Call {
    Call::new(Entry::clFinish, [Value::Null])
}

#[test]
fn records_that_unpack_to_too_much() {
    let bomb = frames::rewrite(&capture(finish(), b""), |tag, payload| {
        if frames::holds_records(*tag) {
            *payload = payload.repeat((100 << 20) / payload.len());
        }
    });
    assert!(bomb.len() < 20_000);
    check(OF_CAPTURE, bomb, "its records unpack to over 1,000 times its size");
}

#[test]
fn a_call_with_too_long_a_list() {
    let list = Value::Blobs(vec![None; (8 << 20) + 1]);
    let values = [Value::Null, Value::Int(1), list, Value::Null, Value::Null];
    let file = capture(Call::new(Entry::clCreateProgramWithSource, values), b"");
    check(OF_CAPTURE, file, "one call has over 8 MiB of handles and numbers");
}

#[test]
fn data_that_unpacks_to_more_than_it_says() {
    let gibibyte = zstd::bulk::compress(&vec![0; 16 << 20], 1).unwrap().repeat(64);
    let bomb = frames::rewrite(&capture(finish(), &[0; 1000]), |tag, payload| {
        if *tag == frames::COMPRESSED {
            payload.splice(frames::NAME.., gibibyte.iter().copied());
        }
    });
    check(&["dump --format ron theirs"], bomb, "is missing or changed");
}

#[test]
fn a_file_that_is_too_large() {
    let spaces = " ".repeat((4 << 20) + 1);
    check(&[OF_PROFILE, OF_RULES, &["test --project theirs"]].concat(), spaces, "at most 4 MiB");
    let scene = Scene::on(Driver::None);
    capped(&scene, "import /dev/zero -o out.ron").refuses("larger than 32 MiB");
}

#[test]
fn a_dump_that_holds_too_much() {
    let import = &["import theirs -o out.ron"];
    check(import, "\n".repeat(1_000_001), "more than a million lines");
    let platform = "  Platform Name  p\n  Platform Version  OpenCL 3.0\nNumber of devices  0\n";
    check(import, platform.repeat(1001), "more than 1,000 platforms");
}

#[test]
fn nesting_that_is_too_deep() {
    let nest = |open: &str, close: &str| open.repeat(100_000) + "1" + &close.repeat(100_000);
    let (list, cause) = (nest("[", "]"), "nested too deeply");
    check(OF_PROFILE, format!("(platforms: [(reported: {{CL_PLATFORM_NAME: {list}}})])"), cause);
    check(
        OF_RULES,
        format!("(rules: [(when: (nth: {}), then: [Hang])])", nest("Not(", ")")),
        cause,
    );
    check(&["test --project theirs"], format!("(rules: {})", nest("(a: ", ")")), cause);
    let call = format!("Call(thread: 1, call: clFinish(command_queue: {list}), reply: None)");
    let text = format!("(version: 1, processes: [(records: [{call}])])");
    check(&["pack theirs -o out.cltape"], text, cause);
    let json = format!("{{\"platforms\": {list}}}");
    check(&["import theirs -o out.ron"], json, "there is no device dump");
    check(OF_PROFILE, r#"(extends: "theirs")"#, "a chain of 16 profiles");
}

#[test]
fn a_profile_that_stands_for_too_much() {
    let platforms = |count: usize, devices: &str| {
        format!("(platforms: [{}])", format!("(devices: [{devices}]),").repeat(count))
    };
    check(OF_PROFILE, platforms(100_000, ""), "`platforms` are more than 64");
    check(OF_PROFILE, platforms(1, &"(),".repeat(100_000)), "are more than 256");
    check(OF_PROFILE, platforms(64, &"(),".repeat(256)), "more than 1,024");
    let without = format!("(without: [{}])", "cl_a,".repeat(1001));
    check(OF_PROFILE, platforms(1, &without), "more than 1,000 names");
    let [access, types, channels] =
        ["CL_MEM_READ_ONLY,", "CL_MEM_OBJECT_IMAGE2D,", "CL_FLOAT,"].map(|it| it.repeat(2000));
    let list = format!("(access: [{access}], types: [{types}], formats: [(CL_R, [{channels}])])");
    let device = format!("(images: (lists: [{list}]))");
    check(OF_PROFILE, platforms(1, &device), "more than a million formats");
}

#[test]
fn rules_that_stand_for_too_much() {
    let rules = |rule: &str, count| format!("(rules: [{}])", rule.repeat(count));
    let plain = "(when: (exit: true), then: [Hang]),";
    check(OF_RULES, rules(plain, 10_001), "more than 10,000 fault rules");
    check(
        OF_RULES,
        rules(&plain.replace("Hang", &"Hang,".repeat(1001)), 1),
        "1,000 calls or effects",
    );
    let matching = |pattern: &str| format!("(when: (source: {pattern:?}), then: [Hang]),");
    check(OF_RULES, rules(&matching("[a-z]{9999}"), 5000), "compile to more than 32 MiB");
    check(OF_RULES, rules(&matching(&r"\w".repeat(1 << 19)), 1), "longer than 64 KiB");
}

#[test]
fn an_answer_that_rules_make_too_long() {
    let (scene, edit) =
        (Scene::on(Driver::None), format!("Replace(\"(?s).+\", {:?}),", "$0".repeat(99)));
    let when = "call: clGetDeviceInfo, args: {param_name: CL_DEVICE_NAME}";
    scene.write("theirs", format!("(rules: [(when: ({when}), then: [{}])])", edit.repeat(9)));
    let ran = capped(&scene, "mock --dry --device pocl --faults theirs -- clinfo -l");
    assert!(ran.stdout.contains("error -6") || ran.stderr.contains("error -6"), "{ran}");
}

#[test]
fn macros_that_expand_to_too_much() {
    let scene = Scene::on(Driver::None);
    let doubling: String = (0..64).map(|n| format!("#define M{n} M{0} M{0}\n", n + 1)).collect();
    scene.write("run.cltape", std::fs::read(checkout("tests/frozen/1/edges.cltape")).unwrap());
    scene.forge(
        |it| it.call.entry == Entry::clCreateProgramWithSource,
        |it| {
            it.call.values[2] = Value::Blobs(vec![Some(format!("{doubling}M0").as_bytes().into())])
        },
    );
    // A source that is past a limit only hides which arguments its kernels write.
    capped(&scene, "export forged.cltape --format c -o out.c").succeeds();
    assert!(str::from_utf8(&scene.read("out.c")).unwrap().contains("#define M63"));
}
