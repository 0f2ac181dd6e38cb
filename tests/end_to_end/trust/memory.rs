//! No capture makes replay write outside the room that a call names, or hand out a wild pointer.

use cltape_api::{Entry, Id, Kind, Value, cl};
use cltape_format::session::status;
use cltape_format::{Attachment, Recorded};

use crate::harness::{App, Ran, Scene};

struct Guarded(Scene, App);

impl Guarded {
    fn recorded() -> Guarded {
        let (scene, app) = (Scene::new(), App::compiled("tests/end_to_end/trust/guarded.c"));
        scene.under("record --device pocl --dry -o run.cltape", &app).succeeds().prints("abc\n");
        Guarded(scene, app)
    }

    fn replay(&self, is_it: impl Fn(&Recorded) -> bool, change: impl Fn(&mut Recorded)) -> Ran {
        self.0.forge(is_it, change);
        self.0.under("replay forged.cltape", &self.1)
    }

    /// Replays with these in place of the answer to a query.
    fn answering(&self, query: u32, answers: &[Value]) -> Ran {
        let position = |it: &Recorded| it.call.position(|kind| matches!(kind, Kind::OutInfo(..)));
        self.replay(
            |it| it.call.query() == Some(query),
            |it| {
                let at = position(it).unwrap() as u8;
                let outputs = &mut it.reply.as_mut().unwrap().outputs;
                outputs.retain(|output| output.0 != at);
                outputs.insert_many(0, answers.iter().map(|answer| (at, answer.clone())));
            },
        )
    }
}

fn blobs(bytes: &[u8]) -> Value {
    Value::Blobs(vec![Some(bytes.into())])
}

#[test]
fn an_answer_is_cut_to_its_room() {
    let guarded = Guarded::recorded();
    let long = [Value::from_bytes(&[b'x'; 9000]), Value::Ints(vec![1; 9000].into())];
    for answer in long {
        guarded.answering(cl::CL_PLATFORM_PROFILE, &[answer]).succeeds().prints("abc\n");
    }
    let more_devices = |it: &mut Recorded| {
        let Some((_, Value::Ids(ids))) = it.reply.as_mut().unwrap().outputs.first_mut() else {
            return;
        };
        *ids = vec![ids[0]; 100].into();
    };
    guarded.replay(|it| it.call.entry == Entry::clGetDeviceIDs, more_devices).succeeds();
}

#[test]
fn data_of_another_length_is_not_delivered() {
    let guarded = Guarded::recorded();
    let longer = |it: &mut Recorded| {
        let mut data = [0; 64];
        data[..3].copy_from_slice(b"abc");
        it.attachments = vec![Attachment::Received(cltape_format::Blob::of(&data))];
    };
    let ran = guarded.replay(|it| it.call.entry == Entry::clEnqueueReadBuffer, longer);
    ran.diverges().prints("");
}

#[test]
fn a_binary_stays_within_the_size_that_was_given_for_it() {
    let guarded = Guarded::recorded();
    let large = blobs(&[1; 1 << 20]);
    for ran in [
        guarded.answering(cl::CL_PROGRAM_BINARIES, std::slice::from_ref(&large)),
        guarded.answering(cl::CL_PROGRAM_BINARY_SIZES, &[Value::Ints([1][..].into())]),
        guarded.answering(cl::CL_PROGRAM_BINARY_SIZES, &[]),
    ] {
        ran.exits(status::FAILED).says("larger than the size");
    }
    let twice = guarded.answering(cl::CL_PROGRAM_BINARIES, &[blobs(b""), large]);
    twice.exits(status::FAILED).says("damaged");
}

#[test]
fn a_handle_cannot_be_forged() {
    let (guarded, wild) = (Guarded::recorded(), 0x4141_4141_4141_u64);
    for answer in [
        Value::Int(wild),
        Value::pointer(wild),
        Value::Ints([wild][..].into()),
        Value::from_bytes(&wild.to_le_bytes()),
        blobs(&wild.to_le_bytes()),
        Value::Id(Id::new(cltape_api::Class::Platform, Id::MAX_NUMBER)),
    ] {
        guarded.answering(cl::CL_DEVICE_PLATFORM, &[answer]).diverges().says("CL_DEVICE_PLATFORM");
    }
}

#[test]
fn a_profile_cannot_give_bytes_for_pointers() {
    let scene = Scene::new();
    let answer = r#"CL_DEVICE_SPIRV_EXTENSIONS: b"AAAAAAAA""#;
    scene.write("theirs.ron", format!("(platforms: [(devices: [(reported: {{{answer}}})])])"));
    scene.cltape("devices theirs.ron").exits(status::FAILED).says("gives pointers");
}
