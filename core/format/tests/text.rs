//! A capture loses nothing on its way to RON and back, whatever it holds.

use cltape_api::{Call, Callback, Change, Class, Entry, Id, Reply, Setting, Value, cl};
use cltape_format::text::{Document, Syntax, write_document};
use cltape_format::{
    Attachment, Blob, Capture, Exit, Notified, Process, Purpose, Record, Recorded, Run, Stack,
    Writer,
};
use proptest::collection::vec;
use proptest::prelude::{Just, Strategy, any, prop_oneof};
use proptest::sample::select;
use proptest::{option, prop_assert_eq, proptest};

const PAYLOADS: [&[u8]; 4] = [b"", b"\0", b"\xff\xfe\"\\", &[7; 5000]];

fn int() -> impl Strategy<Value = u64> {
    let named =
        [cl::CL_PLATFORM_NAME, cl::CL_CONTEXT_DEVICES, cl::CL_PROGRAM_BINARIES, cl::CL_RGBA];
    prop_oneof![
        0..70u64,
        0x900..0x1300u64,
        select(named.map(u64::from).to_vec()),
        Just(cl::CL_CONTEXT_PLATFORM as u64),
        (-70..0i64).prop_map(|error| error as u64),
        any::<u64>(),
    ]
}

fn id() -> impl Strategy<Value = Id> {
    let number = prop_oneof![0..600u32, 0..=Id::MAX_NUMBER];
    let id = (select(&Class::ALL[..]), number).prop_map(|(class, number)| Id::new(class, number));
    prop_oneof![1 => Just(Id::NULL), 9 => id]
}

fn bytes() -> impl Strategy<Value = cltape_api::Bytes> {
    let lookalikes =
        ["NULL", "mem#1", "callback", "0x10", "CL_TRUE", "a\r\nb\0", "\"#r\\", "\u{feff}"];
    let bytes = prop_oneof![
        vec(any::<u8>(), 0..40),
        any::<String>().prop_map(String::into_bytes),
        select(lookalikes.to_vec()).prop_map(Vec::from),
    ];
    bytes.prop_map(|bytes| bytes[..].into())
}

/// Any value for any parameter: a capture holds what applications get wrong too.
fn value() -> impl Strategy<Value = Value> {
    let change = (id(), any::<[u32; 2]>(), select(&Setting::NAMES[..]), int(), plain_value());
    let change = change.prop_map(|(command, [dispatch, index], (setting, _), size, value)| {
        Change { command, dispatch, setting, index, size, value }
    });
    prop_oneof![
        16 => plain_value(),
        1 => Just(Value::Callback(Callback::default())),
        1 => vec(change, 0..3).prop_map(Value::Changes),
    ]
}

fn plain_value() -> impl Strategy<Value = Value> {
    prop_oneof![
        select(vec![Value::Null, Value::Present]),
        int().prop_map(Value::Int),
        int().prop_map(|address| Value::Address(address.into())),
        id().prop_map(Value::Id),
        vec(int(), 0..12).prop_map(|ints| Value::Ints(ints.into())),
        vec(id(), 0..4).prop_map(|ids| Value::Ids(ids.into())),
        bytes().prop_map(Value::Bytes),
        vec(option::of(bytes()), 0..3).prop_map(Value::Blobs),
    ]
}

fn attachment() -> impl Strategy<Value = Attachment> {
    let blob = || select(&PAYLOADS[..]).prop_map(Blob::of);
    prop_oneof![
        blob().prop_map(Attachment::Sent),
        blob().prop_map(Attachment::Received),
        any::<i32>().prop_map(Attachment::Failed),
        option::of(blob()).prop_map(Attachment::Expected),
        (blob(), any::<bool>())
            .prop_map(|(text, is_buffered)| Attachment::Printed { text, is_buffered }),
        (int(), blob())
            .prop_map(|(address, content)| Attachment::SharedBefore { address, content }),
        (int(), blob()).prop_map(|(address, content)| Attachment::SharedAfter { address, content }),
        (any::<(String, Option<u32>)>(), option::of(bytes()))
            .prop_map(|((name, from), content)| Attachment::Include { name, from, content }),
        any::<String>().prop_map(Attachment::KernelName),
    ]
}

fn call() -> impl Strategy<Value = Record> {
    let reply = option::of((int(), value(), vec(option::of(value()), 4)));
    let parts = (select(Entry::ALL), vec(value(), 16), reply, vec(attachment(), 0..3));
    (parts, any::<(u32, u64, Option<u64>, bool)>()).prop_map(
        |((entry, values, reply, attachments), (thread, time, duration, overlapped))| {
            let call = Call::new(entry, values);
            let reply = reply.map(|(status, result, outputs)| {
                let places =
                    (0..).zip(call.row().params).filter(|(_, param)| param.kind.is_output());
                let outputs = places.zip(outputs).filter_map(|((at, _), value)| Some((at, value?)));
                Reply { status: status as i32, result, outputs: outputs.collect() }
            });
            Record::Call(Recorded { thread, time, duration, call, reply, overlapped, attachments })
        },
    )
}

fn record() -> impl Strategy<Value = Record> {
    let notified = prop_oneof![
        id().prop_map(Notified::Object),
        (id(), any::<i32>()).prop_map(|(event, status)| Notified::Event { event, status }),
        any::<String>().prop_map(Notified::ContextError),
        Just(Notified::SvmFree),
    ];
    let other = prop_oneof![
        any::<u32>().prop_map(|thread| Record::Return { thread }),
        (any::<(u32, u64)>(), notified).prop_map(|((thread, time), notified)| Record::Callback {
            thread,
            time,
            notified
        }),
        any::<String>().prop_map(|what| Record::Gap { what }),
        Just(Record::Fork),
        any::<i32>().prop_map(|signal| Record::OwnCrash { signal }),
        any::<(i32, Option<u32>)>().prop_map(|(signal, thread)| Record::Crash { signal, thread }),
        any::<(i32, Option<u32>)>().prop_map(|(status, thread)| Record::Exit { status, thread }),
    ];
    prop_oneof![4 => call(), 1 => other]
}

fn process() -> impl Strategy<Value = (Process, Vec<Record>)> {
    let purpose = select(vec![Purpose::Application, Purpose::Description]);
    let process = (purpose, vec(any::<String>(), 0..3), any::<(String, u64, bool)>()).prop_map(
        |(purpose, command, (architecture, started, forked))| Process {
            purpose,
            command,
            architecture,
            started,
            forked,
            stack: Stack { emulated: forked.then(String::new), seed: started, ..Stack::default() },
            redacted: Default::default(),
        },
    );
    (process, vec(record(), 0..8))
}

fn run() -> impl Strategy<Value = Run> {
    let exit =
        prop_oneof![any::<i32>().prop_map(Exit::Status), any::<i32>().prop_map(Exit::Signal)];
    let words = || vec(any::<String>(), 0..3);
    (words(), option::of(exit), words(), any::<[bool; 2]>()).prop_map(
        |(command, exit, exports, [steady, appended])| Run {
            steady,
            appended,
            command,
            exit,
            exports,
        },
    )
}

fn open(bytes: &[u8]) -> Capture {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, bytes).unwrap();
    Capture::open(file.path()).unwrap()
}

proptest! {
    #[test]
    fn capture_to_ron_to_capture(run in run(), processes in vec(process(), 0..3)) {
        let mut writer = Writer::new(Vec::new(), &run).unwrap();
        for (process, records) in &processes {
            writer.begin_process(process).unwrap();
            for payload in PAYLOADS {
                writer.add_blob(Blob::of(payload), payload).unwrap();
            }
            records.iter().for_each(|record| writer.add_record(record.clone()).unwrap());
        }
        let original = open(&writer.finish().unwrap());
        let [ron, json] = [Syntax::Ron, Syntax::Json].map(|syntax| {
            let mut text = Vec::new();
            write_document(&original, syntax, &mut text).unwrap();
            String::from_utf8(text).unwrap()
        });
        serde_json::from_str::<serde_json::Value>(&json).unwrap();

        let document = Document::parse(&ron).unwrap_or_else(|error| panic!("{error}\n{ron}"));
        let packed = open(&document.pack(Vec::new()).unwrap());
        prop_assert_eq!(packed.run(), &run);
        prop_assert_eq!(packed.processes().len(), processes.len());
        for (number, (process, records)) in processes.iter().enumerate() {
            prop_assert_eq!(&packed.processes()[number], process);
            prop_assert_eq!(&packed.records(number).map(Result::unwrap).collect::<Vec<_>>(), records);
            for blob in records.iter().flat_map(Record::attachments).filter_map(Attachment::blob) {
                prop_assert_eq!(Blob::of(&packed.read(blob).unwrap()), blob);
            }
        }
    }
}
