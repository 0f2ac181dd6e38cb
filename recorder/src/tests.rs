//! The recorder over the emulated device, which runs each command as late as it may.

use cltape_api::{Call, Entry, Id, Pointer, call, cl};
use cltape_format::raw::{Folder, Limits};
use cltape_format::{Attachment, Capture, Process, Record, Run, Writer};
use cltape_mock::{Mock, Schedule};
use cltape_profile::Profile;
use cltape_test_application::{Application, HOST, SIZE, after, contents, fill, host_memory};
use tempfile::TempDir;

use crate::{Recorder, Settings};

type App = Application<Recorder>;

/// Runs an application, and gives the first byte of each piece of data that was saved with its
/// calls, and its kind.
fn saved(device: &str, application: impl FnOnce(&App)) -> Vec<(Entry, &'static str, u8)> {
    let folder = TempDir::new().unwrap();
    let mock = cltape_mock::Settings {
        schedule: Schedule::Late,
        ..cltape_mock::Settings::dry(Profile::load(device).unwrap())
    };
    let settings = Settings {
        folder: folder.path().join("raw"),
        process: Process::default(),
        limits: Limits::default(),
        with_data: true,
        failed: |cause| panic!("{cause}"),
    };
    let app = Application::new(Recorder::new(Box::new(Mock::new(mock, HOST)), HOST, settings));
    application(&app);
    assert!(app.driver.0.transfers.lock().is_empty(), "a transfer was never saved");

    let path = folder.path().join("run.cltape");
    let mut writer = Writer::new(std::fs::File::create(&path).unwrap(), &Run::default()).unwrap();
    Folder::open(&folder.path().join("raw")).unwrap().pack(&mut writer).unwrap();
    writer.finish().unwrap();
    let (capture, mut saved) = (Capture::open(&path).unwrap(), Vec::new());
    for record in capture.records(0) {
        let Record::Call(recorded) = record.unwrap() else { continue };
        for attachment in &recorded.attachments {
            let kind = match attachment {
                Attachment::Sent(_) => "sent",
                Attachment::Received(_) => "received",
                Attachment::SharedBefore { .. } => "before",
                Attachment::SharedAfter { .. } => "after",
                other => panic!("{other:?}"),
            };
            let byte = capture.read(attachment.blob().unwrap()).unwrap()[0];
            saved.extend((recorded.call.entry != Entry::clCreateBuffer).then_some((
                recorded.call.entry,
                kind,
                byte,
            )));
        }
    }
    saved
}

const fn received(byte: u8) -> (Entry, &'static str, u8) {
    (Entry::clEnqueueReadBuffer, "received", byte)
}

const fn sent(byte: u8) -> (Entry, &'static str, u8) {
    (Entry::clEnqueueWriteBuffer, "sent", byte)
}

fn blocking(mut transfer: Call) -> Call {
    transfer.values[2] = cltape_api::Value::Int(1);
    transfer
}

#[test]
fn a_read_is_saved_when_a_wait_shows_it_and_before_the_host_changes_it() {
    let waits: [fn(&App, Id); 3] = [
        |app, _| app.finish(),
        |app, event| _ = app.run(call!(clWaitForEvents, 1, [event])),
        |app, _| {
            _ = app.run(call!(
                clWaitForEvents,
                1,
                [app.event_of(call!(clEnqueueMarker, app.queue))]
            ))
        },
    ];
    for wait in waits {
        let saved = saved("pocl", |app| {
            let memory = host_memory(0);
            wait(app, app.event_of(app.read(app.buffer_of(7), memory)));
            fill(memory, 9);
        });
        assert_eq!(saved, [received(7)]);
    }
}

#[test]
fn a_blocking_command_does_not_show_a_read_of_a_queue_that_was_made_out_of_order() {
    let saved = saved("mali-t628", |app| {
        let out_of_order = cl::CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE;
        app.run(call!(clSetCommandQueueProperty, app.queue, out_of_order, 1));
        let memory = host_memory(0);
        app.run(app.read(app.buffer_of(7), memory));
        app.run(blocking(app.read(app.buffer_of(8), host_memory(0))));
        assert_eq!(contents(memory)[0], 0, "the first read has not run");
        app.finish();
    });
    assert_eq!(saved, [received(7), received(8)]);
}

#[test]
fn a_held_write_takes_its_bytes_when_its_user_event_is_set() {
    let saved = saved("pocl", |app| {
        let (memory, gate) = (host_memory(1), app.make(call!(clCreateUserEvent, app.context)));
        app.run(after(gate, app.write(app.buffer(), memory)));
        fill(memory, 2);
        app.run(call!(clSetUserEventStatus, gate, 0));
        app.finish();
    });
    assert_eq!(saved, [sent(2)]);
}

#[test]
fn commands_that_pass_through_one_piece_of_host_memory_each_get_their_own_bytes() {
    let saved = saved("pocl", |app| {
        let (memory, target) = (host_memory(0), app.buffer());
        let gate = app.make(call!(clCreateUserEvent, app.context));
        app.run(after(gate, app.read(app.buffer_of(1), memory)));
        app.run(app.read(app.buffer_of(2), memory));
        app.run(app.write(target, memory));
        app.run(app.read(app.buffer_of(3), memory));
        app.run(call!(clSetUserEventStatus, gate, 0));
        assert_eq!(app.contents(target)[0], 2);
    });
    assert_eq!(saved, [received(1), received(2), sent(2), received(3), received(2)]);
}

#[test]
fn shared_memory_is_saved_where_the_host_or_a_command_has_changed_it() {
    let saved = saved("pocl", |app| {
        let memory: Pointer = host_memory(1);
        let shared =
            app.make(call!(clCreateBuffer, app.context, cl::CL_MEM_USE_HOST_PTR, SIZE, memory));
        let copy = |from: Id, to: Id| {
            app.run(call!(clEnqueueCopyBuffer, app.queue, from, to, 0, 0, SIZE));
            app.finish();
        };
        copy(shared, app.buffer());
        fill(memory, 2);
        copy(shared, app.buffer());
        copy(app.buffer_of(3), shared);
    });
    let copy = Entry::clEnqueueCopyBuffer;
    assert_eq!(saved, [(copy, "before", 2), (copy, "after", 3)]);
}

#[test]
fn the_application_does_not_see_the_recorders_reference_to_an_event() {
    saved("pocl", |app| {
        let event = app.event_of(app.read(app.buffer_of(1), host_memory(0)));
        let ask = Call::ask(Entry::clGetEventInfo, event, cl::CL_EVENT_REFERENCE_COUNT, 4);
        let count = |reply: cltape_api::Reply| reply.info(&ask).unwrap().int();
        assert_eq!(count(app.run(ask.clone())) + 1, count(app.driver.0.driver.call(&ask)));
        app.finish();
    });
}
