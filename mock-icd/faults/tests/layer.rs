//! Fault rules over the emulated device.

use std::sync::mpsc;

use cltape_api::Value::{Null, Present};
use cltape_api::{Callback, Driver, Id, Value, call, cl};
use cltape_faults::{Faults, Rule};
use cltape_mock::{Mock, Settings};
use cltape_profile::Profile;
use cltape_test_application::{Application, DEVICE, HOST, SIZE};

fn application(rule: &str) -> Application<Faults> {
    let mock = Mock::new(Settings::dry(Profile::load("pocl").unwrap()), HOST);
    let rule: Rule = cltape_ron::parse(rule).unwrap();
    Application::new(Faults::new(Box::new(mock), HOST, vec![rule], 1, drop))
}

/// Whether `target` is wrong after a kernel with these parameters has run on a wrong buffer and it.
fn spreads(parameters: &str, launched: fn(&Application<Faults>, Id) -> Id) -> bool {
    let app = application("(when: (call: clEnqueueCopyBuffer), then: [Corrupt])");
    let [wrong, target] = [app.buffer(), app.buffer_of(1)];
    app.run(call!(clEnqueueCopyBuffer, app.queue, app.buffer_of(1), wrong, 0, 0, SIZE));
    let kernel = app.kernel(&format!("kernel void k({parameters}) {{}}"), &[wrong, target]);
    app.run(app.launch(launched(&app, kernel)));
    app.contents(target) != [1; SIZE as usize]
}

#[test]
fn wrong_data_spreads_through_any_input_and_through_a_clone_but_not_into_a_constant() {
    let (itself, clone) = (
        |_: &_, kernel| kernel,
        |app: &Application<_>, kernel| app.make(call!(clCloneKernel, kernel)),
    );
    assert!(spreads("global const int *in, global int *out", itself));
    assert!(spreads("global int *in, global int *out", itself));
    assert!(spreads("global const int *in, global int *out", clone));
    assert!(!spreads("global int *in, global const int *out", clone));
}

#[test]
fn a_released_buffer_counts_as_memory_while_its_sub_buffer_lives() {
    let rule = format!(
        "(when: (call: clCreateBuffer, live: {{bytes: Above({SIZE})}}), then: [Fail(CL_OUT_OF_RESOURCES)])"
    );
    let app = application(&rule);
    let parent = app.buffer();
    let part = app.sub_buffer(parent, 0, 16);
    let create = || app.driver.call(&call!(clCreateBuffer, app.context, 0, SIZE)).status;
    app.run(call!(clReleaseMemObject, parent));
    assert_eq!(create(), cl::CL_OUT_OF_RESOURCES);
    app.run(call!(clReleaseMemObject, part));
    assert_eq!(create(), cl::CL_SUCCESS);
}

#[test]
fn a_build_that_two_effects_fail_calls_its_callback_once() {
    let app = application(r#"(when: (), then: [FailBuild("first"), FailBuild("last")])"#);
    let strings = Value::Blobs(vec![Some(b"kernel void k() {}"[..].into())]);
    let program = app.make(call!(clCreateProgramWithSource, app.context, 1, strings));
    let (sender, notices) = mpsc::channel();
    let callback = Value::Callback(Callback::new(move |_| sender.send(()).unwrap()));
    let built = app.driver.call(&call!(clBuildProgram, program, 0, Null, "", callback));
    assert_eq!((built.status, notices.try_iter().count()), (cl::CL_BUILD_PROGRAM_FAILURE, 1));
    let ask = call!(clGetProgramBuildInfo, program, DEVICE, cl::CL_PROGRAM_BUILD_LOG, 99, Present);
    assert_eq!(app.run(ask.clone()).info(&ask).unwrap().text(), "last");
}

#[test]
fn a_new_pipe_counts_as_memory() {
    let app = application("(when: (live: {bytes: Above(64)}), then: [Fail(CL_OUT_OF_RESOURCES)])");
    let create = |packets| app.driver.call(&call!(clCreatePipe, app.context, 0, 4, packets)).status;
    assert_eq!(create(17), cl::CL_OUT_OF_RESOURCES);
    assert_ne!(create(16), cl::CL_OUT_OF_RESOURCES);
}
