//! The driver's pointer for each id, and the id for each pointer.

use cltape_api::{Class, Id};
use parking_lot::Mutex;
use rustc_hash::FxHashMap;

use super::created::Created;
use super::foreign;
use super::platform::Platform;

pub(super) struct Objects {
    pub(super) platforms: Vec<Platform>,
    created: [Created; Class::ALL.len()],
    /// The newest object at each address, since drivers reuse addresses at once.
    newest: Mutex<FxHashMap<u64, Id>>,
}

impl Objects {
    pub(super) fn new(platforms: Vec<Platform>) -> Objects {
        Objects { platforms, created: Default::default(), newest: Default::default() }
    }

    /// The driver's pointer for an id, and the number of its platform.
    #[inline]
    pub(super) fn find(&self, id: Id) -> Option<(u64, u32)> {
        match id.class()? {
            Class::Platform => {
                Some((self.platforms.get(id.number() as usize)?.pointer, id.number()))
            }
            Class::Device => {
                let platform = id.platform().number();
                let devices = &self.platforms.get(platform as usize)?.devices;
                Some((*devices.get(usize::from(id.number() as u8))?, platform))
            }
            class => self.created[class.index()].get(id.number()),
        }
    }

    pub(super) fn pointer(&self, id: Id) -> u64 {
        match self.find(id) {
            Some((pointer, _)) => pointer,
            None if id.is(Class::Foreign) => foreign::pointer(id),
            None => 0,
        }
    }

    /// Gives an id to an object that the driver has just created.
    pub(super) fn adopt(&self, class: Class, pointer: u64, platform: u32) -> Id {
        if pointer == 0 {
            return Id::NULL;
        }
        let id = Id::new(class, self.created[class.index()].add((pointer, platform)));
        // No query returns an event, so events need no entry here.
        if class != Class::Event {
            self.newest.lock().insert(pointer, id);
        }
        id
    }

    /// The id of an object that the driver names in an answer.
    pub(super) fn identify(&self, class: Class, pointer: u64, platform: u32) -> Id {
        if pointer == 0 {
            return Id::NULL;
        }
        if class == Class::Platform {
            let found = self.platforms.iter().position(|known| known.pointer == pointer);
            return Id::new(class, found.map_or(platform, |found| found as u32));
        }
        let known = self.newest.lock().get(&pointer).copied();
        match known {
            Some(id) if id.is(class) => id,
            _ if class == Class::Device => {
                let index = self.platforms[platform as usize].device_index(pointer);
                Id::device(Id::new(Class::Platform, platform), index)
            }
            _ => self.adopt(class, pointer, platform),
        }
    }
}
