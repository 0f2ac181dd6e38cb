//! A map whose keys are handles.

use cltape_api::Id;
use rustc_hash::FxHashMap;

/// An id below this value is an index. That covers the first 1,024 objects of each class.
const INDEXED: usize = 1 << 14;

/// Each launch looks up its queue, its kernel and its buffers many times. Those are mostly among the
/// first objects of a process, which this map finds with no hashing.
pub struct IdMap<T> {
    first: Vec<Option<Box<(Id, T)>>>,
    later: FxHashMap<Id, T>,
}

impl<T> Default for IdMap<T> {
    fn default() -> IdMap<T> {
        IdMap { first: Vec::new(), later: FxHashMap::default() }
    }
}

fn index(id: Id) -> usize {
    u32::from(id) as usize
}

impl<T> IdMap<T> {
    #[inline(always)]
    pub fn get(&self, id: Id) -> Option<&T> {
        match self.first.get(index(id)) {
            Some(entry) => entry.as_ref().map(|entry| &entry.1),
            None => self.later.get(&id),
        }
    }

    #[inline(always)]
    pub fn get_mut(&mut self, id: Id) -> Option<&mut T> {
        match self.first.get_mut(index(id)) {
            Some(entry) => entry.as_mut().map(|entry| &mut entry.1),
            None => self.later.get_mut(&id),
        }
    }

    #[inline]
    pub fn insert(&mut self, id: Id, value: T) {
        if let Some(old) = self.get_mut(id) {
            *old = value;
        } else if index(id) < INDEXED {
            self.first.resize_with(self.first.len().max(index(id) + 1), || None);
            self.first[index(id)] = Some(Box::new((id, value)));
        } else {
            self.later.insert(id, value);
        }
    }

    pub fn remove(&mut self, id: Id) -> Option<T> {
        match self.first.get_mut(index(id)) {
            Some(entry) => entry.take().map(|entry| entry.1),
            None => self.later.remove(&id),
        }
    }

    /// The entries, in no particular order.
    pub fn iter(&self) -> impl Iterator<Item = (Id, &T)> {
        let first = self.first.iter().flatten().map(|entry| (entry.0, &entry.1));
        first.chain(self.later.iter().map(|(&id, value)| (id, value)))
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeMap;

    use cltape_api::{Class, Id};
    use proptest::collection;
    use proptest::prelude::{any, proptest};

    use super::IdMap;

    proptest! {
        #[test]
        fn it_agrees_with_a_plain_map_on_both_sides_of_its_limit(
            steps in collection::vec((1020..1028u32, any::<Option<u8>>()), 1..60)
        ) {
            let (mut map, mut plain) = (IdMap::default(), BTreeMap::new());
            for (number, value) in steps {
                let id = Id::new(Class::Event, number);
                assert_eq!(map.get(id), plain.get(&id));
                match value {
                    Some(value) => {
                        map.insert(id, value);
                        plain.insert(id, value);
                    }
                    None => assert_eq!(map.remove(id), plain.remove(&id)),
                }
                assert_eq!(BTreeMap::from_iter(map.iter().map(|(id, &value)| (id, value))), plain);
            }
        }
    }
}
