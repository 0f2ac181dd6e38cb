//! Random calls, valid and invalid, with stale handles. None may panic, hang, or touch memory that
//! is not its own, and releasing everything must free everything. The tracker watches the calls, and
//! must agree with the device.

mod arguments;
mod tracked;

use std::cell::RefCell;
use std::collections::BTreeSet;

use cltape_api::{Call, Class, Driver, Entry, Host, Id, Kind, Origin, Reply, Role, Value, cl};
use cltape_fuzz::StrictHost;
use cltape_mock::{Backends, Engine, Mock, Schedule, Settings};
use cltape_profile::{Check, Profile, Quirk};
use cltape_state::Tracker;
use fastrand::Rng;
use proptest::prelude::{ProptestConfig, any};
use proptest::test_runner::{RngSeed, TestRunner};
use proptest::{collection, sample};

use arguments::{Arguments, Known, SOURCE};

const DEVICES: [&str; 5] = ["pocl", "mali-g610", "vivante-imx6", "mali-t628", "clover-and-amd-app"];

struct Application {
    mock: Mock,
    tracker: Tracker,
    known: Known,
    /// The user events that have no status. They are given one before anything could wait for good.
    gates: Vec<Id>,
}

fn mock(
    profile: Profile,
    backing: Option<Mock>,
    schedule: Schedule,
    host: &'static dyn Host,
) -> Mock {
    let backing = backing.map(|mock| Backends {
        engine: Engine::Driver,
        driver: Some(Box::new(mock)),
        announce: None,
    });
    Mock::new(
        Settings {
            profile,
            backing,
            seed: 1,
            schedule,
            verbose: true,
            checks: None,
            report: Box::new(drop),
        },
        host,
    )
}

impl Application {
    fn observed(&mut self, call: &Call) -> Reply {
        let reply = self.mock.call(call);
        tracked::observe(&mut self.tracker, call, &reply);
        reply
    }

    fn call(&mut self, call: &Call) -> Reply {
        let waits = call.row().role == Role::Wait || call.is_blocking();
        if waits || matches!(call.entry, Entry::clReleaseEvent | Entry::clSetCommandQueueProperty) {
            for gate in std::mem::take(&mut self.gates) {
                let status = Value::Int(-i64::from(gate.number() % 2) as u64);
                self.observed(&Call::new(Entry::clSetUserEventStatus, [Value::Id(gate), status]));
            }
        }
        let reply = self.observed(call);
        for value in reply.outputs.iter().map(|(_, value)| value).chain([&reply.result]) {
            let is_new = |id: &&Id| !self.known.ids.contains(id);
            self.known.ids.extend(value.ids().iter().filter(is_new).collect::<Vec<_>>());
            self.known.binaries.extend(value.blobs().iter().flatten().cloned());
        }
        if let Value::Address(pointer) = reply.result {
            self.known.pointers.push(pointer);
        }
        if call.entry == Entry::clCreateUserEvent {
            self.gates.extend(reply.result.ids());
        }
        reply
    }

    fn make(&mut self, entry: Entry, leading: impl IntoIterator<Item = Value>) -> Value {
        self.call(&Call::new(entry, leading)).result
    }

    /// Gives the random calls something to work on. A device that lacks a feature lacks its object.
    fn prepare(&mut self) {
        let (int, text) = (Value::Int, |text: &str| Value::from_bytes(text.as_bytes()));
        let platform = Id::new(Class::Platform, 0);
        let device = Id::device(platform, 0);
        self.known.ids.extend([platform, device]);
        let context = self
            .make(Entry::clCreateContext, [Value::Null, int(1), Value::Ids([device][..].into())]);
        let mut create = |entry, rest: &[Value]| {
            self.make(entry, [std::slice::from_ref(&context), rest].concat())
        };
        create(
            Entry::clCreateCommandQueue,
            &[Value::Id(device), int(cl::CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE)],
        );
        let queue = create(
            Entry::clCreateCommandQueue,
            &[Value::Id(device), int(cl::CL_QUEUE_PROFILING_ENABLE)],
        );
        let buffer = create(Entry::clCreateBuffer, &[int(0), int(2048)]);
        let format = Value::Ints([cl::CL_RGBA, cl::CL_FLOAT].map(u64::from)[..].into());
        let image = create(Entry::clCreateImage2D, &[int(0), format.clone(), int(16), int(16)]);
        create(Entry::clCreateImage3D, &[int(0), format, int(16), int(16), int(16)]);
        let modes = [0, cl::CL_ADDRESS_NONE, cl::CL_FILTER_NEAREST].map(|mode| int(mode.into()));
        let sampler = create(Entry::clCreateSampler, &modes);
        create(Entry::clSVMAlloc, &[int(0), int(2048)]);
        let source = [int(1), Value::Blobs(vec![Some(SOURCE.as_bytes().into())])];
        let [program, object] = [(); 2].map(|()| create(Entry::clCreateProgramWithSource, &source));
        self.make(Entry::clCompileProgram, [object]);
        self.make(
            Entry::clBuildProgram,
            [program.clone(), int(0), Value::Null, text("-cl-kernel-arg-info")],
        );
        let binaries = [int(cl::CL_PROGRAM_BINARIES.into()), int(8), Value::Ints([1][..].into())];
        self.known.binaries.push(Default::default());
        self.make(Entry::clGetProgramInfo, [program.clone()].into_iter().chain(binaries));
        self.make(Entry::clCreateCommandBufferKHR, [int(1), Value::Ids(queue.ids().into())]);
        let zeros = |size| (size, Value::from_bytes(&vec![0; size as usize]));
        for (name, arguments) in [
            ("plain", vec![(8, buffer.clone()), (16, Value::Null), zeros(4)]),
            ("rich", vec![(8, buffer), zeros(16), (8, image), (8, sampler)]),
            ("fixed", vec![]),
        ] {
            let kernel = self.make(Entry::clCreateKernel, [program.clone(), text(name)]);
            for (index, (size, value)) in (0..).zip(arguments) {
                self.make(Entry::clSetKernelArg, [kernel.clone(), int(index), int(size), value]);
            }
        }
    }

    fn release_everything(&mut self) {
        let context = self.make(
            Entry::clCreateContextFromType,
            [Value::Null, Value::Int(cl::CL_DEVICE_TYPE_ALL)],
        );
        for pointer in self.known.pointers.clone() {
            self.make(Entry::clSVMFree, [context.clone(), Value::Address(pointer)]);
        }
        for queue in self.known.ids.clone().into_iter().filter(|id| id.is(Class::Queue)) {
            self.make(Entry::clFinish, [Value::Id(queue)]);
        }
        let releases = Entry::ALL.iter().filter(|entry| entry.row().role == Role::Release);
        for &entry in releases {
            let Kind::Handle(class) = entry.row().params[0].kind else { unreachable!() };
            for id in self.known.ids.iter().filter(|id| id.is(class)) {
                (0..8).for_each(|_| drop(self.mock.call(&Call::new(entry, [Value::Id(*id)]))));
            }
        }
    }
}

/// Gives the entry points that did their work at least once.
fn run(
    mut profile: Profile,
    backing: Option<Profile>,
    schedule: Schedule,
    is_lax: bool,
    seeds: &[u64],
) -> Vec<Entry> {
    for device in profile.platforms.iter_mut().flat_map(|platform| &mut platform.devices) {
        let lax = Check::ALL.iter().filter(|_| is_lax).map(|&check| (check, Quirk::Accepted));
        device.quirks.checks = lax.collect();
    }
    let host: &StrictHost = Box::leak(Box::default());
    let backing = backing.map(|profile| mock(profile, None, Schedule::Late, host));
    let known =
        Known { pointers: host.allocate(64 << 10, 1).into_iter().collect(), ..Known::default() };
    let mut application = Application {
        mock: mock(profile, backing, schedule, host),
        tracker: Tracker::default(),
        known,
        gates: Vec::new(),
    };
    application.prepare();
    let mut succeeded = Vec::new();
    for &seed in seeds {
        let mut rng = Rng::with_seed(seed);
        let entry = *rng.choice(Entry::ALL).unwrap();
        // The same entry point again, since few random commands are valid.
        for _ in 0..if entry.row().role.command().is_some() { 8 } else { 1 } {
            let call = Arguments { rng: rng.fork(), known: &application.known }.call(entry);
            if application.call(&call).succeeded(&call) && !is_lax {
                succeeded.push(entry);
                if seed % 16 == 0 {
                    tracked::compare(
                        &application.tracker,
                        &application.mock,
                        &application.known.ids,
                    );
                }
            }
        }
    }
    if !is_lax {
        assert!(
            tracked::compare(&application.tracker, &application.mock, &application.known.ids) > 0
        );
    }
    application.release_everything();
    assert_eq!(application.mock.leaks(), Vec::<String>::new());
    assert_eq!(host.clear(), 1, "only the application's own memory may be left");
    succeeded
}

#[test]
fn no_sequence_of_calls_crashes_the_device() {
    let load = |name: &str| Profile::load(name).unwrap();
    let (profiles, pocl) = (DEVICES.map(load), load("pocl"));
    let config = ProptestConfig {
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..Default::default()
    };
    let settings =
        (0..profiles.len(), any::<bool>(), sample::select(&Schedule::ALL), any::<bool>());
    let succeeded = RefCell::new(BTreeSet::new());
    let outcome = TestRunner::new(config).run(
        &(settings, collection::vec(any::<u64>(), 0..400)),
        |((device, is_backed, schedule, is_lax), seeds)| {
            let backing = is_backed.then(|| pocl.clone());
            succeeded.borrow_mut().extend(run(
                profiles[device].clone(),
                backing,
                schedule,
                is_lax,
                &seeds,
            ));
            Ok(())
        },
    );
    outcome.unwrap();
    let is_command = |entry: &&Entry| {
        matches!((entry.row().origin, entry.row().role), (Origin::Core(1, _), Role::Command(_)))
    };
    let never: Vec<_> = Entry::ALL
        .iter()
        .filter(is_command)
        .filter(|entry| !succeeded.borrow().contains(entry))
        .collect();
    let not_emulated = [&Entry::clEnqueueNativeKernel];
    assert_eq!(never, not_emulated, "the calls are too random to get past the checks");
}
