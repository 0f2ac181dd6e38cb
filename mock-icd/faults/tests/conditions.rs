//! Conditions on events and on the preprocessed source, over the emulated device.

use cltape_api::Value::{Null, Present};
use cltape_api::{Driver, Entry, Id, Value, call, cl};
use cltape_faults::{Compiler, Faults, Rule};
use cltape_mock::{Mock, Settings, predefined_macros};
use cltape_profile::Profile;
use cltape_test_application::{Application, DEVICE, HOST, SIZE, after};

fn application(rule: &str) -> Application<Faults> {
    let mock = Mock::new(Settings::dry(Profile::load("pocl").unwrap()), HOST);
    let rule: Rule = cltape_ron::parse(rule).unwrap();
    let faults = Faults::new(Box::new(mock), HOST, vec![rule], 1, drop);
    Application::new(faults.with_compiler(Compiler { macros: predefined_macros, is_real: false }))
}

fn ids(pair: [Id; 2]) -> Value {
    Value::Ids(pair[..].into())
}

fn program(app: &Application<Faults>, source: &str) -> Id {
    let strings = Value::Blobs(vec![Some(source.as_bytes().into())]);
    app.make(call!(clCreateProgramWithSource, app.context, 1, strings))
}

/// A `1` for each of these events if a copy that waits for it meets the condition: a marker in its
/// own queue, one in another queue, a finished one there, a user event, and a finished user event.
fn met(condition: &str) -> String {
    let app = application(&format!(
        "(when: (call: clEnqueueCopyBuffer, waits_for: ({condition})), then: [Fail(-5)])"
    ));
    let marker = |queue| app.event_of(call!(clEnqueueMarkerWithWaitList, queue));
    let user = || app.make(call!(clCreateUserEvent, app.context));
    let events =
        [marker(app.queue), marker(app.new_queue(0)), marker(app.new_queue(0)), user(), user()];
    app.run(call!(clWaitForEvents, 1, [events[2]]));
    app.run(call!(clSetUserEventStatus, events[4], 0));
    let copy = call!(clEnqueueCopyBuffer, app.queue, app.buffer(), app.buffer(), 0, 0, SIZE);
    app.run(copy.clone());
    let fails = |event| app.driver.call(&after(event, copy.clone())).status == -5;
    events.map(|event| if fails(event) { "1" } else { "0" }).concat()
}

#[test]
fn a_condition_tells_the_events_of_a_wait_list_apart() {
    for (condition, expected) in [
        ("", "11111"),
        ("command: CL_COMMAND_USER", "00011"),
        ("command: Not(CL_COMMAND_USER)", "11100"),
        ("other_queue: true", "01100"),
        ("other_queue: false", "10000"),
        ("complete: true", "00101"),
        ("other_queue: true, complete: false", "01000"),
    ] {
        assert_eq!(met(condition), expected, "{condition}");
    }
}

#[test]
fn one_event_must_meet_the_whole_condition() {
    let app = application(
        "(when: (call: clWaitForEvents, waits_for: (command: CL_COMMAND_MARKER, complete: true)), \
         then: [Fail(-5)])",
    );
    let marker = app.event_of(call!(clEnqueueMarkerWithWaitList, app.queue));
    let user = app.make(call!(clCreateUserEvent, app.context));
    app.run(call!(clSetUserEventStatus, user, 0));
    let wait = || app.driver.call(&call!(clWaitForEvents, 2, ids([marker, user]))).status;
    assert_eq!([wait(), wait()], [0, -5]);
}

#[test]
fn a_kernel_has_the_preprocessed_text_of_its_last_build_and_of_all_that_it_links() {
    let app =
        application(r#"(when: (call: clCreateKernel, preprocessed: "= 2"), then: [Fail(-5)])"#);
    let created = |program: Id| app.driver.call(&call!(clCreateKernel, program, "k")).status;
    let main = program(&app, "kernel void k(global int *a) { *a = N; }");
    app.run(call!(clBuildProgram, main, 0, Null, "-DN=2"));
    assert_eq!(created(main), -5);
    app.run(call!(clBuildProgram, main, 0, Null, "-DN=1"));
    assert_eq!(created(main), 0);

    let parts = ["kernel void k(global int *a) {}", "void f(int *a) { *a = N; }"];
    let parts = parts.map(|source| program(&app, source));
    for part in parts {
        app.run(call!(clCompileProgram, part, 0, Null, "-DN=2"));
    }
    assert_eq!(
        created(app.make(call!(clLinkProgram, app.context, 0, Null, "", 2, ids(parts)))),
        -5
    );
}

#[test]
fn a_replaced_function_does_not_show_in_queries_or_keep_programs_from_linking() {
    let app = application(r#"(when: (), then: [ReplaceFunction("uint abs(int x)", "x")])"#);
    let sources = ["kernel void k(global int *a) { *a = abs(*a); }", "void f() {}"];
    let parts = sources.map(|source| program(&app, source));
    for part in parts {
        app.run(call!(clCompileProgram, part, 0, Null, "-DN=2"));
    }
    app.run(call!(clLinkProgram, app.context, 0, Null, "", 2, ids(parts)));

    let source = app.driver.info(Entry::clGetProgramInfo, parts[0], cl::CL_PROGRAM_SOURCE);
    assert_eq!(source.unwrap().text(), sources[0]);
    let (device, name) = (DEVICE, cl::CL_PROGRAM_BUILD_OPTIONS);
    let ask = call!(clGetProgramBuildInfo, parts[0], device, name, 99, Present);
    assert_eq!(app.run(ask.clone()).info(&ask).unwrap().text(), "-DN=2");
}
