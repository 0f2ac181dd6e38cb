//! What is known of a kernel's code.

use std::sync::LazyLock;

use cltape_source::Param;
use parking_lot::Mutex;
use rustc_hash::FxHashMap;

use crate::key::Key;

pub(crate) struct Signature {
    pub(crate) name: String,
    /// Empty if they are not known.
    pub(super) params: Vec<Param>,
    pub(super) is_analysed: bool,
    pub(crate) prints: bool,
}

impl Signature {
    /// Each distinct signature lives as long as the process. Every launch leaves several references
    /// to one, and counting those would be a fifth of its cost.
    pub(super) fn interned(self) -> &'static Signature {
        static ALL: LazyLock<Mutex<FxHashMap<Key, &Signature>>> = LazyLock::new(Mutex::default);
        let params = self.params.iter().map(|it| (&it.name, &it.type_name, it.kind, it.may_write));
        let key = Key::of((&self.name, Vec::from_iter(params), self.is_analysed, self.prints));
        ALL.lock().entry(key).or_insert_with(|| Box::leak(Box::new(self)))
    }

    pub(crate) fn argument_name(&self, index: u64) -> String {
        match self.params.get(index as usize).filter(|param| !param.name.is_empty()) {
            Some(param) => format!("argument {index} ({})", param.name),
            None => format!("argument {index}"),
        }
    }
}
