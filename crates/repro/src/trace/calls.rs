//! The items of a trace, one after another, so that a process of any length can be followed.

use anyhow::{Context, Result};
use cltape_api::{Call, Class, Id, Role};
use cltape_format::{Record, Records};

use super::order::Order;
use super::programs::SelfContained;
use super::{Death, Item, named};
use crate::data::Data;

pub(crate) struct Calls<'a> {
    data: &'a Data,
    /// `None` once they have ended.
    records: Option<Records<'a>>,
    order: Order,
    programs: SelfContained,
    pub(crate) first_device: Option<Id>,
}

/// The root devices that calls name, in the order of their first mention.
#[derive(Default)]
pub(super) struct NamedDevices {
    working: Vec<Id>,
    asking: Vec<Id>,
}

impl NamedDevices {
    pub(super) fn take(&mut self, call: &Call) {
        let list = if call.row().role == Role::Ask { &mut self.asking } else { &mut self.working };
        for id in named(call).filter(|id| id.class() == Some(Class::Device)) {
            if !list.contains(&id) {
                list.push(id);
            }
        }
    }

    /// Those that do work come first.
    pub(super) fn all(mut self) -> Vec<Id> {
        self.asking.retain(|id| !self.working.contains(id));
        [self.working, self.asking].concat()
    }
}

impl<'a> Calls<'a> {
    pub(crate) fn of(data: &'a Data, process: usize) -> Result<Calls<'a>> {
        let (mut programs, mut devices) = (SelfContained::default(), NamedDevices::default());
        let mut records = data.capture.records(process);
        while let Some(record) = records.advance().with_context(|| data.name())? {
            if let Record::Call(recorded) = record {
                programs.survey(recorded);
                if devices.working.is_empty() {
                    devices.take(&recorded.call);
                }
            }
        }
        let first_device = devices.all().first().copied();
        programs.begin(first_device);
        let records = Some(data.capture.records(process));
        Ok(Calls { data, records, order: Order::default(), programs, first_device })
    }

    /// After the last item: how the driver ended the process, and whether on a thread of its own.
    pub(crate) fn ending(&self) -> (Option<Death>, bool) {
        (self.order.death, self.order.died_elsewhere)
    }
}

impl Iterator for Calls<'_> {
    type Item = Result<Item>;

    fn next(&mut self) -> Option<Result<Item>> {
        loop {
            let items = &mut self.order.items;
            if let Some(first) = items.front_mut() {
                let Some(instead) = self.programs.rewrite(first) else {
                    return items.pop_front().map(Ok);
                };
                items.pop_front();
                instead.into_iter().rev().for_each(|item| items.push_front(item));
                continue;
            }
            match self.records.as_mut()?.next() {
                Some(Ok(record)) => self.order.take(record),
                Some(Err(error)) => return Some(Err(error).context(self.data.name())),
                None => {
                    self.records = None;
                    self.order.finish(self.data.capture.run().exit);
                }
            }
        }
    }
}
