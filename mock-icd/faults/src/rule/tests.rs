use cltape_api::{Form, Group, Value, cl};

use super::{Rule, RuleFile, Test};

/// Every trigger and effect. Each later release must read these lines as they are.
const FROZEN: [&str; 14] = [
    r#"(name: "a", note: "n", when: (call: clCreateKernel, kernel: "X.*", source: "double", source_hash: "2d06800538d394c2", source_size: Above(9), kernel_count: AtLeast(2), device: "Mali"), then: [Fail(CL_OUT_OF_RESOURCES)])"#,
    r#"(when: (call: [clCreateBuffer, clCreateImage], args: {flags: Has(CL_MEM_USE_HOST_PTR), host_ptr: Not(NULL)}, live: {mems: Between(1, 2), bytes: AtMost(9)}, after: "a", unless: "a", nth: Every(2), chance: 0.5, runs: 0.25), then: [Null, Status(-9999)])"#,
    r#"(when: (call: clEnqueueNDRangeKernel, args: {local_work_size: [16, 16]}, work_group: OneOf([256, Below(4)]), state: {CL_QUEUE_PROPERTIES: 0}), then: [Skip, FailEvent(CL_OUT_OF_RESOURCES), Times(Scaled(2.0)), Times(Reversed), Times(Zero), Times(Garbage), UntilFlush, Corrupt])"#,
    r#"(when: (call: clBuildProgram, args: {options: Matches("-D")}), then: [FailBuild("no")])"#,
    r#"(when: (args: {param_name: CL_DEVICE_NAME}), then: [Answer("a b"), Append("\0"), Replace("a", "b")])"#,
    r#"(when: (call: clGetDeviceIDs, nth: 3), then: [Output(num_devices, 0), Unwritten(devices)])"#,
    r#"(when: (call: clFinish), then: [LoseDevice(CL_DEVICE_NOT_AVAILABLE)])"#,
    r#"(when: (exit: true), then: [Print("bye"), Crash(SIGSEGV)])"#,
    r#"(when: (exit: true, live: {contexts: 0, queues: 0, samplers: 0, programs: 0, kernels: 0, events: 0}), then: [Hang])"#,
    r#"(when: (), then: [Fail(CL_OUT_OF_HOST_MEMORY)])"#,
    r#"(when: (call: clBuildProgram, preprocessed: "(a)", uses: PointerForArray), then: [FailBuild("${line}: $1")])"#,
    r#"(when: (), then: [ReplaceFunction("uint rotate(uint x, uint n)", "x << n")])"#,
    r#"(when: (waits_for: (command: CL_COMMAND_MARKER, other_queue: true, complete: false)), then: [Hang])"#,
    r#"(when: (call: clWaitForEvents, waits_for: ()), then: [Skip])"#,
];

#[test]
fn every_part_of_the_language_reads_and_writes() {
    let file: RuleFile = cltape_ron::parse(&format!("(rules: [{}])", FROZEN.join(",\n"))).unwrap();
    assert_eq!(file.rules.iter().map(Rule::to_string).collect::<Vec<_>>(), FROZEN);
    assert_eq!(cltape_ron::parse::<RuleFile>(&cltape_ron::write(&file, 3)).unwrap(), file);
}

#[test]
fn a_mistake_gets_its_line_its_column_and_the_nearest_name() {
    for (when, then, culprit, help) in [
        ("call: clCreateBufer", "Hang", "clCreateBufer", "`clCreateBuffer`"),
        ("call: [clFlush, clFinnish]", "Hang", "clFinnish", "`clFinish`"),
        ("cal: clFinish", "Hang", "cal", "`call`"),
        ("", "Fail(CL_OUT_OF_RESOURCE)", "CL_OUT_OF_RESOURCE", "`CL_OUT_OF_RESOURCES`"),
        ("", "Fial(-5)", "Fial", "`Fail`"),
        ("", "Crash(SIGSEG)", "SIGSEG", "`SIGSEGV`"),
        ("nth: AtLest(2)", "Hang", "AtLest", "`AtLeast`"),
        ("nth: Not(Abov(2))", "Hang", "Abov", "`Above`"),
        ("nth: 0", "Hang", "nth", "from 1"),
        ("live: {event: 1}", "Hang", "event", "`events`"),
        ("chance: 30", "Hang", "30", "between 0 and 1"),
        ("call: clCreateBuffer, args: {sise: 1}", "Null", "sise", "`size`"),
        (
            "call: clCreateBuffer, args: {flags: Has(CL_MEM_READONLY)}",
            "Null",
            "CL_MEM_READONLY",
            "`CL_MEM_READ_ONLY`",
        ),
        (
            "call: clGetDeviceInfo, args: {param_name: CL_MEM_SIZE}",
            "Hang",
            "CL_MEM_SIZE",
            "clGetMemObjectInfo",
        ),
        ("state: {CL_MEM_SIZ: 1}", "Hang", "CL_MEM_SIZ", "`CL_MEM_SIZE`"),
        ("after: \"frist\"", "Hang", "frist", "`first`"),
        ("kernel: \"a(\"", "Hang", "a(", "unclosed group"),
        ("call: clFinish, kernel: \"a\"", "Hang", "kernel", "kernel or program"),
        ("call: clFinish", "Corrupt", "Corrupt", "is for commands"),
        ("call: clGetDeviceIDs", "Output(num_device, 0)", "num_device", "`num_devices`"),
        ("call: clCreateProgramWithSource, preprocessed: \"a\"", "Null", "preprocessed", "a build"),
        ("uses: PointerForAray", "Hang", "PointerForAray", "`PointerForArray`"),
        ("call: clFinish, waits_for: ()", "Hang", "waits_for", "wait list"),
        (
            "call: clWaitForEvents, waits_for: (other_queue: true)",
            "Hang",
            "other_queue",
            "no queue",
        ),
        ("waits_for: (command: CL_COMMAND_USR)", "Hang", "CL_COMMAND_USR", "`CL_COMMAND_USER`"),
        ("", r#"ReplaceFunction("float sqr(float x)", "x")"#, "sqr", "`sqrt`"),
        ("", r#"ReplaceFunction("float sqrt(float x)", "x + y")"#, "y", "its parameters"),
        ("exit: true", "Null", "Null", "Print, Crash or Hang"),
    ] {
        let line = format!("(name: \"first\", when: ({when}), then: [{then}]),");
        let error = cltape_ron::parse::<RuleFile>(&format!("(rules: [\n{line}\n])"));
        let (error, column) = (error.unwrap_err().to_string(), line.find(culprit).unwrap() + 1);
        let place = format!("line 2, column {column}: ");
        assert!(error.starts_with(&place) && error.contains(help), "{place}{help}\n{error}");
    }
}

#[test]
fn the_hash_of_a_source_is_frozen() {
    assert_eq!(super::source_hash(b""), "2d06800538d394c2");
}

#[test]
fn the_shorthand_is_a_rule() {
    for (short, when, then) in [
        (
            "clCreateBuffer:3=CL_OUT_OF_RESOURCES",
            "clCreateBuffer, nth: 3",
            "Fail(CL_OUT_OF_RESOURCES)",
        ),
        ("clFinish:2+=-5", "clFinish, nth: AtLeast(2)", "Fail(CL_OUT_OF_RESOURCES)"),
        ("clCreateBuffer=NULL", "clCreateBuffer", "Null"),
        ("clFinish=hang", "clFinish", "Hang"),
        ("clFinish=SIGABRT", "clFinish", "Crash(SIGABRT)"),
    ] {
        let long = format!("(name: \"{short}\", when: (call: {when}), then: [{then}])");
        assert_eq!(short.parse::<Rule>().unwrap().to_string(), long);
    }
    for wrong in ["clFinish", "clFinish:0=-5", "clFinish:x=-5", "clFinish=", "clFinish=NULL", "=-5"]
    {
        assert!(wrong.parse::<Rule>().is_err(), "{wrong}");
    }
}

#[test]
fn tests_pass_what_they_say() {
    let flags =
        (Form::Flags(Group::MemFlags), Value::Int(cl::CL_MEM_READ_ONLY | cl::CL_MEM_COPY_HOST_PTR));
    let sizes = (Form::Number, Value::Ints([16, 8].into_iter().collect()));
    let text = (Form::CString, Value::from_bytes(b"cl_khr_fp64 cl_khr_icd\0"));
    let argument = (Form::Hex, Value::from_bytes(&300u32.to_le_bytes()));
    for ((form, value), passes, fails) in [
        (&flags, "Has(CL_MEM_READ_ONLY)", "CL_MEM_READ_ONLY"),
        (&flags, "\"CL_MEM_READ_ONLY | CL_MEM_COPY_HOST_PTR\"", "Has(CL_MEM_USE_HOST_PTR)"),
        (&sizes, "[16, 8]", "[16]"),
        (&sizes, "Above(15)", "Above(16)"),
        (&sizes, "Between(8, 9)", "Below(8)"),
        (&sizes, "Not(NULL)", "OneOf([NULL, 16])"),
        (&text, "Has(cl_khr_fp64)", "Has(cl_khr)"),
        (&text, "Matches(\"icd$\")", "cl_khr_fp64"),
        (&argument, "300", "Every(7)"),
    ] {
        let verdict = |test| cltape_ron::parse::<Test>(test).unwrap().passes(*form, value);
        assert!(verdict(passes) && !verdict(fails), "{passes}, {fails}");
    }
}
