use std::sync::Arc;

use cltape_api::Value::Null;
use cltape_api::{Call, Class, Driver, Id, Reply, Returns, Value, call, cl};
use cltape_test_application::{Application, SIZE, after, host_memory};
use parking_lot::{MappedMutexGuard, Mutex, MutexGuard};

use super::{Command, Facts, MapAction, Settings, Source, Tracker};
use crate::Mode;

const COPY: &str = "kernel void k(global const int *in, global int *out) { *out = *in; }";

/// A driver that accepts every call, and shows it to a tracker.
struct Accepting(Mutex<(Tracker, Option<Command>)>);

impl Driver for Accepting {
    fn call(&self, call: &Call) -> Reply {
        let (tracker, last) = &mut *self.0.lock();
        let number = tracker.number().wrapping_add(2);
        let mut reply = Reply::default();
        match call.row().returns {
            Returns::Object(class) => reply.result = Value::Id(Id::new(class, number as u32)),
            Returns::Pointer => reply.result = Value::pointer(number as u64 * SIZE),
            _ => {}
        }
        if let Some(at) = call.wanted_event() {
            reply.set(at, Value::Id(Id::new(Class::Event, number as u32)));
        }
        *last = tracker.observe(call, Some(&reply), Facts::default()).0;
        reply
    }
}

type App = Application<Accepting>;

fn application() -> App {
    let settings = Settings { analyses: Some(Arc::default()), ..Settings::default() };
    Application::new(Accepting(Mutex::new((Tracker::new(settings), None))))
}

fn tracker(app: &App) -> MappedMutexGuard<'_, Tracker> {
    MutexGuard::map(app.driver.0.lock(), |(tracker, _)| tracker)
}

fn command(app: &App, call: Call) -> Command {
    app.run(call);
    app.driver.0.lock().1.take().unwrap()
}

fn modes(command: &Command) -> Vec<(Id, Mode)> {
    command.operands.iter().map(|operand| (operand.object, operand.access.mode)).collect()
}

#[test]
fn a_launch_reads_and_writes_what_its_signature_allows() {
    let app = application();
    let buffers = [app.buffer(), app.buffer()];
    let kernel = app.kernel(COPY, &buffers);
    let expected = [(buffers[0], Mode::Read), (buffers[1], Mode::Modify)];
    assert_eq!(modes(&command(&app, app.launch(kernel))), expected);
    assert_eq!(modes(&command(&app, app.launch(app.make(call!(clCloneKernel, kernel))))), expected);
}

#[test]
fn a_kernel_that_cannot_be_read_may_write_every_argument_and_has_variables() {
    let app = application();
    let buffer = app.buffer();
    let launch = command(&app, app.launch(app.kernel("#include <nowhere.h>", &[buffer])));
    assert_eq!(modes(&launch), [(buffer, Mode::Modify), (Id::NULL, Mode::Modify)]);
}

#[test]
fn a_queue_that_is_made_out_of_order_stops_ordering_its_commands() {
    let app = application();
    let read = || command(&app, app.read(app.buffer(), host_memory(0)));
    let first = read();
    assert!(read().clock.covers(first.stamp));
    let out_of_order = cl::CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE;
    app.run(call!(clSetCommandQueueProperty, app.queue, out_of_order, 1));
    let first = read();
    assert!(!read().clock.covers(first.stamp));
    assert!(!tracker(&app).order.is_complete(first.stamp));
    app.finish();
    assert!(tracker(&app).order.is_complete(first.stamp));
}

#[test]
fn memory_is_in_use_while_a_sub_buffer_or_a_held_command_needs_it() {
    let app = application();
    let (parent, gate) = (app.buffer(), app.make(call!(clCreateUserEvent, app.context)));
    let kernel = app.kernel(COPY, &[app.sub_buffer(parent, 0, 16)]);
    let part = command(&app, after(gate, app.launch(kernel))).operands[0].object;
    for buffer in [parent, part] {
        app.run(call!(clReleaseMemObject, buffer));
        assert_eq!(tracker(&app).memories.bytes_in_use(), SIZE);
    }
    app.run(call!(clSetUserEventStatus, gate, 0));
    assert_eq!(tracker(&app).take_runnable().len(), 1);
    let destroyed: Vec<_> = tracker(&app).take_destroyed().iter().map(|it| it.id).collect();
    assert_eq!((destroyed, tracker(&app).memories.bytes_in_use()), (vec![part, parent], 0));
}

#[test]
fn a_command_buffer_touches_what_its_commands_do() {
    let app = application();
    let buffers = [app.buffer(), app.buffer()];
    let commands = app.make(call!(clCreateCommandBufferKHR, 1, [app.queue]));
    let kernel = app.kernel(COPY, &buffers);
    app.run(call!(clCommandNDRangeKernelKHR, commands, Null, Null, kernel, 1, Null, [1]));
    app.run(call!(clReleaseKernel, kernel));
    let launch = command(&app, call!(clEnqueueCommandBufferKHR, 0, Null, commands));
    assert_eq!((launch.stamp.queue, launch.is_launch), (app.queue, true));
    assert!(modes(&launch).contains(&(buffers[1], Mode::Modify)));
    app.run(call!(clReleaseCommandBufferKHR, commands));
    assert!(tracker(&app).get(kernel).is_none());
}

#[test]
fn an_unmap_writes_what_its_map_gave() {
    let app = application();
    let buffer = app.buffer();
    let map =
        command(&app, call!(clEnqueueMapBuffer, app.queue, buffer, 1, cl::CL_MAP_WRITE, 8, 16));
    let mapped = map.output.unwrap();
    let unmap =
        || command(&app, call!(clEnqueueUnmapMemObject, app.queue, buffer, mapped.pointer()));
    let first = unmap();
    assert_eq!(first.mapping, MapAction::Unmap { address: mapped.start(), mapped_by: map.number });
    assert_eq!((first.input, first.operands[0].access.range.clone()), (Some(mapped), 8..24));
    assert_eq!(unmap().mapping, MapAction::None);
}

#[test]
fn a_string_whose_length_counts_its_terminator_does_not_end_the_source() {
    let strings = Value::Blobs(vec![Some(b"one \0"[..].into()), Some(b"two\0"[..].into())]);
    let source = Source::of(&call!(clCreateProgramWithSource, Null, 2, strings)).unwrap();
    assert_eq!((&*source.text, &*source.raw), (&b"one two"[..], &b"one \0two\0"[..]));
}

#[test]
fn a_wait_for_a_semaphore_follows_its_signal_and_takes_it() {
    let app = application();
    let buffer = app.buffer();
    let context = tracker(&app).context_of(buffer);
    let made = |call: Call| app.driver.call(&call).result.id();
    let [first, second] = [(); 2].map(|()| made(call!(clCreateCommandQueue, context, Id::NULL, 0)));
    let semaphore = made(call!(clCreateSemaphoreWithPropertiesKHR, context));
    let gate = made(call!(clCreateUserEvent, context));
    let wait = call!(clEnqueueWaitSemaphoresKHR, second, 1, [semaphore]);
    assert!(tracker(&app).waits_for_later_signal(&wait));

    let signal = call!(clEnqueueSignalSemaphoresKHR, first, 1, [semaphore], Null, 1, [gate]);
    let signal = command(&app, signal);
    assert!(!tracker(&app).waits_for_later_signal(&wait));
    let waiting = command(&app, wait.clone());
    assert!(waiting.is_held && waiting.clock.covers(signal.stamp));
    assert!(tracker(&app).waits_for_later_signal(&wait));
}

#[test]
fn a_changed_launch_of_a_recording_may_touch_its_old_and_its_new_argument() {
    let app = application();
    let buffers = [app.buffer(), app.buffer(), app.buffer()];
    let kernel = app.kernel(COPY, &buffers[..2]);
    let queue = app.launch(kernel).subject();
    let recording = app.driver.call(&call!(clNewRecordingQCOM, queue)).result.id();
    app.run(call!(clEnqueueNDRangeKernel_recorded, recording, queue, kernel, 1));
    // The kernel itself no longer names the buffer that the launch was recorded with.
    app.run(call!(clSetKernelArg, kernel, 1, size_of::<usize>() as u64, buffers[0]));
    let change = cltape_api::Change {
        command: Id::NULL,
        dispatch: 0,
        setting: cltape_api::Setting::Argument,
        index: 1,
        size: size_of::<usize>() as u64,
        value: Value::Id(buffers[2]),
    };
    let changed = call!(clEnqueueRecordingQCOM, queue, recording, 1, Value::Changes(vec![change]));
    for enqueue in [changed, call!(clEnqueueRecordingQCOM, queue, recording)] {
        let modes = modes(&command(&app, enqueue));
        assert!(buffers[1..].iter().all(|&it| modes.contains(&(it, Mode::Modify))), "{modes:?}");
    }
}
