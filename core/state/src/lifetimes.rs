//! Reference counts, and the order in which objects are destroyed.

use cltape_api::{Callback, Class, Id};
use smallvec::SmallVec;

use crate::IdMap;

/// The live objects, each with some state.
pub struct Objects<T> {
    live: IdMap<Object<T>>,
    /// How many objects of each class the application has a reference to.
    referenced: [u64; Class::ALL.len()],
}

struct Object<T> {
    state: T,
    /// The application's references.
    references: u32,
    /// The references of other objects, and of commands that have not run.
    holds: u32,
    parents: SmallVec<[Id; 2]>,
    destructors: Vec<Callback>,
}

pub struct Destroyed<T> {
    pub id: Id,
    pub state: T,
    /// In the order in which they are due: the last registered is called first.
    pub destructors: Vec<Callback>,
}

impl<T> Default for Objects<T> {
    fn default() -> Objects<T> {
        Objects { live: IdMap::default(), referenced: [0; Class::ALL.len()] }
    }
}

fn index(id: Id) -> usize {
    id.class().map_or(0, Class::index)
}

impl<T> Objects<T> {
    /// Adds an object with one reference. It keeps its parents alive.
    pub fn insert(&mut self, id: Id, parents: &[Id], state: T) {
        let parents = parents.iter().copied().filter(|&parent| self.hold(parent)).collect();
        self.referenced[index(id)] += 1;
        self.live.insert(
            id,
            Object { state, references: 1, holds: 0, parents, destructors: Vec::new() },
        );
    }

    #[inline]
    pub fn get(&self, id: Id) -> Option<&T> {
        self.live.get(id).map(|object| &object.state)
    }

    #[inline]
    pub fn get_mut(&mut self, id: Id) -> Option<&mut T> {
        self.live.get_mut(id).map(|object| &mut object.state)
    }

    /// The application's references to an object, and the holds on it.
    pub fn counts(&self, id: Id) -> Option<(u32, u32)> {
        self.live.get(id).map(|object| (object.references, object.holds))
    }

    /// The objects that the application has references to, and how many.
    pub fn referenced(&self) -> impl Iterator<Item = (Id, &T, u32)> {
        let referenced = self.live.iter().filter(|(_, object)| object.references > 0);
        referenced.map(|(id, object)| (id, &object.state, object.references))
    }

    pub fn count_referenced(&self, class: Class) -> u64 {
        self.referenced[class.index()]
    }

    pub fn has_destructors(&self, id: Id) -> bool {
        self.live.get(id).is_some_and(|object| !object.destructors.is_empty())
    }

    pub fn on_destroy(&mut self, id: Id, destructor: Callback) {
        if let Some(object) = self.live.get_mut(id) {
            object.destructors.insert(0, destructor);
        }
    }

    pub fn retain(&mut self, id: Id) {
        if let Some(object) = self.live.get_mut(id) {
            self.referenced[index(id)] += u64::from(object.references == 0);
            object.references += 1;
        }
    }

    /// Keeps an object alive until [`Objects::let_go`]. False if it is not alive.
    pub fn hold(&mut self, id: Id) -> bool {
        self.live.get_mut(id).map(|object| object.holds += 1).is_some()
    }

    pub fn release(&mut self, id: Id, destroyed: &mut Vec<Destroyed<T>>) {
        if let Some(object) = self.live.get_mut(id) {
            self.referenced[index(id)] -= u64::from(object.references == 1);
            object.references = object.references.saturating_sub(1);
            self.collect(id, destroyed);
        }
    }

    pub fn let_go(&mut self, id: Id, destroyed: &mut Vec<Destroyed<T>>) {
        if let Some(object) = self.live.get_mut(id) {
            object.holds = object.holds.saturating_sub(1);
            self.collect(id, destroyed);
        }
    }

    fn collect(&mut self, id: Id, destroyed: &mut Vec<Destroyed<T>>) {
        if self.counts(id) == Some((0, 0))
            && let Some(Object { state, parents, destructors, .. }) = self.live.remove(id)
        {
            destroyed.push(Destroyed { id, state, destructors });
            parents.into_iter().for_each(|parent| self.let_go(parent, destroyed));
        }
    }
}

#[cfg(test)]
mod tests {
    use cltape_api::{Class, Id};

    use super::Objects;

    #[test]
    fn a_parent_outlives_its_children() {
        let (context, buffer) = (Id::new(Class::Context, 1), Id::new(Class::Mem, 1));
        let (mut objects, mut destroyed) = (Objects::default(), Vec::new());
        objects.insert(context, &[], ());
        objects.insert(buffer, &[context], ());
        objects.retain(buffer);
        objects.release(context, &mut destroyed);
        objects.release(buffer, &mut destroyed);
        assert_eq!((destroyed.len(), objects.counts(context)), (0, Some((0, 1))));
        assert_eq!([Class::Context, Class::Mem].map(|it| objects.count_referenced(it)), [0, 1]);
        objects.release(buffer, &mut destroyed);
        assert_eq!(destroyed.iter().map(|gone| gone.id).collect::<Vec<_>>(), [buffer, context]);
    }
}
