//! What each command means for the emulated device: work for the journal, or work to do now.

use std::ops::Range;

use cltape_api::{Call, Entry, Kind, Value, call, cl};
use cltape_format::Blob;
use cltape_state::{Access, Command, MapAction, Mode, Rows, Store, Tracker};
use smallvec::SmallVec;

use super::device::Owned;
use super::journal::Use;
use super::region::{Data, Region};
use super::saved::Saved;
use super::{Fallback, Result};

pub(super) enum Work {
    /// A launch, a copy or a fill.
    Command(Saved),
    Upload(Region, Data),
    Download(Region, Rows),
}

/// What a command needs, taken when it is enqueued. Its kernel may change before it runs.
pub(crate) enum Plan {
    /// It touches no memory, as with a marker.
    Nothing,
    Command(Saved),
    /// A read, a write, a map or an unmap.
    Transfer(Region),
}

fn uses(command: &Command) -> SmallVec<[Use; 8]> {
    let of = |Access { store, range, mode }: &Access| match mode {
        Mode::Overwrite if command.is_launch || *range != (0..store.size) => {
            (store.number, Mode::Modify)
        }
        _ => (store.number, *mode),
    };
    command.operands.iter().map(|operand| of(&operand.access)).collect()
}

fn writing(store: &Store, length: u64) -> [Use; 1] {
    [(store.number, if length == store.size { Mode::Overwrite } else { Mode::Modify })]
}

impl Fallback {
    pub(crate) fn plan(&mut self, call: &Call, command: &Command, tracker: &Tracker) -> Plan {
        let region = match command.mapping {
            MapAction::Unmap { mapped_by, .. } => self.mappings.remove(&mapped_by),
            _ if command.input.or(command.output).is_some() => {
                Region::of(call, command, &self.objects)
            }
            _ if command.operands.is_empty() && !command.is_launch => None,
            _ => return Plan::Command(Saved::of(call, &self.objects, tracker)),
        };
        if matches!(command.mapping, MapAction::Map | MapAction::MapInvalidated) {
            self.mappings.extend(region.clone().map(|region| (command.number, region)));
        }
        region.map_or(Plan::Nothing, Plan::Transfer)
    }

    /// Notes a command that has run, or seems to have. `sent` is the hash of its input.
    pub(crate) fn defer(&mut self, plan: Plan, command: &Command, sent: Option<Blob>) {
        let work = match (plan, command.input.zip(sent)) {
            (Plan::Command(saved), _) => Work::Command(saved),
            (Plan::Transfer(region), Some((rows, blob))) => {
                Work::Upload(region, self.data(rows, Some(blob)))
            }
            _ => return,
        };
        self.journal.defer(work, &uses(command));
    }

    /// Notes what a read got from the capture. Whatever is emulated later starts from the device's
    /// own bytes, and the launches that led to them need not run.
    pub(crate) fn confirm(&mut self, plan: Plan, command: &Command, received: Blob) {
        if let (Plan::Transfer(region), [operand]) = (plan, &command.operands[..]) {
            let uses = writing(&operand.access.store, received.length);
            self.journal.defer(Work::Upload(region, Data::Recorded(received)), &uses);
        }
    }

    /// Runs a launch or a read now, after all that it depends on.
    pub(crate) fn run(&mut self, plan: Plan, command: &Command, tracker: &Tracker) -> Result<()> {
        let work = match (plan, command.output) {
            (Plan::Command(saved), _) => Work::Command(saved),
            (Plan::Transfer(region), Some(rows)) => Work::Download(region, rows),
            _ => return Err("it moves bytes from host memory to host memory".into()),
        };
        let event = self.perform(work, &uses(command))?;
        self.objects.add_event(command.event, event, tracker);
        Ok(())
    }

    /// Notes the bytes that the host has put in a range of an allocation, with no command. `all`
    /// is where the host has the allocation, and `blob` the hash of all of that.
    pub(crate) fn load(
        &mut self,
        store: &Store,
        range: Range<u64>,
        (all, blob): (Rows, Blob),
        tracker: &Tracker,
    ) {
        let (region, rows) = self.part(store, range, all, tracker);
        let data = self.data(rows, Some(blob).filter(|_| rows == all));
        region.into_iter().zip([data]).for_each(|(region, data)| {
            self.journal.defer(Work::Upload(region, data), &writing(store, rows.length()));
        });
    }

    /// The reverse of [`Fallback::load`], which is done at once.
    pub(crate) fn fetch(
        &mut self,
        store: &Store,
        range: Range<u64>,
        all: Rows,
        tracker: &Tracker,
    ) -> Result<()> {
        let (region, rows) = self.part(store, range, all, tracker);
        let work = Work::Download(region.ok_or("its memory had been released")?, rows);
        self.perform(work, &[(store.number, Mode::Read)]).map(drop)
    }

    fn part(
        &self,
        store: &Store,
        range: Range<u64>,
        all: Rows,
        tracker: &Tracker,
    ) -> (Option<Region>, Rows) {
        let rows = Rows::linear(all.pointer().offset(range.start), range.end - range.start);
        let region = Region::within(store, range, &self.objects, tracker);
        let rows = rows.filter(|_| region.as_ref().is_some_and(Region::is_linear));
        (region, rows.unwrap_or(all))
    }

    fn data(&self, rows: Rows, blob: Option<Blob>) -> Data {
        if let Some(blob) = blob.filter(|&blob| self.recording.capture.holds(blob)) {
            return Data::Recorded(blob);
        }
        let mut bytes = Vec::with_capacity(rows.length() as usize);
        rows.read(self.host, &mut |piece| bytes.extend_from_slice(piece));
        Data::Copied(bytes)
    }

    /// Gives the event of `work`, if that is a command.
    fn perform(&mut self, work: Work, uses: &[Use]) -> Result<Option<Owned>> {
        self.failure.clone().map_or(Ok(()), Err)?;
        let due = self.journal.demand(work, uses);
        let result = due.into_iter().try_fold(None, |_, work| self.step(work));
        // The steps after the one that failed are lost, so no later result could be trusted.
        result
            .inspect_err(|_| self.failure = Some("an earlier command could not be emulated".into()))
    }

    fn step(&mut self, work: Work) -> Result<Option<Owned>> {
        let device = self.device()?;
        // The work keeps its objects alive until it is done.
        let mut call = match &work {
            Work::Upload(region, data) => {
                return region.upload(data, &device, &self.recording.capture).map(|()| None);
            }
            Work::Download(region, rows) => return region.download(*rows, &device).map(|()| None),
            Work::Command(saved) => saved.translate(&device)?,
        };
        let launches = call.launched().is_some() || call.entry == Entry::clEnqueueCommandBufferKHR;
        if launches && device.driver.is_dry() {
            return Err(
                "nothing on this machine can run kernels; install clang or an OpenCL driver".into(),
            );
        }
        call.position(|kind| kind == Kind::OutEvent)
            .inspect(|&at| call.values[at] = Value::Present);
        let event = device.own(Value::Id(device.demand(&call)?.event(&call)), &call);
        match device.driver.call(&call!(clWaitForEvents, 1, [event.value.id()])).status {
            cl::CL_SUCCESS => Ok(Some(event)),
            _ => Err(format!("{} failed on the emulated device", call.row().symbol())),
        }
    }
}
