//! The testkit as a project of its own would use it. `docs/testing.md` describes it.

use std::process::Command;
use std::ptr::null_mut;

use cltape_testkit::Case;
use opencl3::command_queue::CommandQueue;
use opencl3::context::Context;
use opencl3::device::{CL_DEVICE_TYPE_ALL, Device, get_all_devices};
use opencl3::error_codes::{CL_INVALID_BUFFER_SIZE, CL_OUT_OF_RESOURCES, ClError};
use opencl3::memory::{Buffer, CL_MEM_READ_WRITE};
use opencl3::types::CL_BLOCKING;

/// The code under test: sends a greeting to a buffer of `size` bytes, and gets it back.
#[expect(unsafe_code, reason = "opencl3 cannot check buffers or transfers")]
fn echo(size: usize) -> Result<[u8; 5], ClError> {
    let context = Context::from_device(&Device::new(get_all_devices(CL_DEVICE_TYPE_ALL)?[0]))?;
    let (queue, mut back) = (CommandQueue::create_default(&context, 0)?, [0; 5]);
    // SAFETY: there is no host pointer, and both transfers block.
    unsafe {
        let mut buffer = Buffer::<u8>::create(&context, CL_MEM_READ_WRITE, size, null_mut())?;
        queue.enqueue_write_buffer(&mut buffer, CL_BLOCKING, 0, b"hello", &[])?;
        queue.enqueue_read_buffer(&buffer, CL_BLOCKING, 0, &mut back, &[])?;
    }
    Ok(back)
}

#[test]
fn a_command_on_a_device() {
    let behaviour = Case::on_device("mali-t628").dry().run(Command::new("clinfo").arg("--list"));
    insta::assert_snapshot!(behaviour);
}

#[test]
fn the_body_on_each_device() {
    for (device, expected) in
        [("vivante-imx6", Err(CL_INVALID_BUFFER_SIZE)), ("mali-t628", Ok(*b"hello"))]
    {
        let behaviour = Case::on_device(device).dry().run_test(|| {
            assert_eq!(echo(40 << 20).map_err(|error| error.0), expected);
            println!("checked {device}");
        });
        insta::assert_snapshot!(device, behaviour);
    }
}

#[test]
fn the_body_on_a_capture() {
    let case = Case::on_capture("tests/echo.cltape");
    assert!(case.run_test(|| assert_eq!(&echo(16).unwrap(), b"hello")).is_verified());
    // The capture has no buffer of this size.
    let changed = case.fallback().run_test(|| assert_eq!(&echo(32).unwrap(), b"hello"));
    assert!(!changed.is_verified());
}

#[test]
fn the_body_with_a_fault() {
    let case = Case::on_device("mali-t628").fail("clEnqueueReadBuffer=CL_OUT_OF_RESOURCES");
    case.run_test(|| assert_eq!(echo(16).unwrap_err().0, CL_OUT_OF_RESOURCES));
}

#[test]
#[should_panic(expected = "the body of the test failed")]
fn a_body_that_panics_fails_its_test() {
    Case::on_device("no-platforms").run_test(|| _ = echo(16).unwrap());
}

#[test]
#[should_panic(expected = "replay diverged")]
fn a_divergence_fails_the_test_though_the_body_swallows_it() {
    Case::on_capture("tests/echo.cltape").run_test(|| _ = echo(32));
}

#[test]
#[should_panic(expected = "error[device_limit]")]
fn a_finding_fails_a_checked_test_though_the_body_swallows_the_error() {
    Case::on_device("vivante-imx6").check().run_test(|| _ = echo(40 << 20));
}
