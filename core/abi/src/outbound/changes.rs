//! A list of [`Change`]s, back to the C structures that a driver takes.

use cltape_api::{Change, ChangeList, Setting, Value};

use super::forward::Forward;
use crate::raw::WORD;
use crate::structures::{
    CHAINED_CONFIG, CHAINED_LIST, CONFIG_LISTS, CONFIG_SIZES, Chained, Config, ConfigList,
    QcomOffset, QcomSetter, QcomSizes, Setter,
};

impl Forward<'_> {
    /// The address of a `cl_mutable_base_config_khr`.
    pub(super) fn base_config(&self, changes: &[Change]) -> u64 {
        let chained = |body| Chained { structure_type: CHAINED_CONFIG, next: 0, body };
        let configs: Vec<_> = self.configs(changes).map(chained).collect();
        let count = configs.len() as u32;
        let body = ConfigList { count, configs: self.scratch.array(configs) };
        self.scratch.array([Chained { structure_type: CHAINED_LIST, next: 0, body }]) as u64
    }

    /// The address of an array of changes.
    pub(super) fn changes(&self, list: ChangeList, changes: &[Change]) -> u64 {
        let (scratch, each) = (self.scratch, changes.iter());
        let address = match list.setting() {
            Setting::Config => scratch.array(self.configs(changes).map(|it| scratch.array([it]))),
            Setting::GlobalOffset => scratch.array(each.map(|change| {
                let offset = |at| change.value.ints().get(at).map_or(0, |&it: &u64| it as usize);
                QcomOffset { dispatch: change.dispatch, offsets: [0, 1, 2].map(offset) }
            })),
            Setting::GlobalSize | Setting::LocalSize => scratch.array(
                each.map(|it| QcomSizes { dispatch: it.dispatch, sizes: self.changed_value(it) }),
            ),
            _ => scratch.array(each.map(|change| {
                let Setter { index, size, value } = self.setter(change);
                QcomSetter { dispatch: change.dispatch, index, size, value }
            })),
        };
        address as u64
    }

    fn configs(&self, changes: &[Change]) -> impl Iterator<Item = Config> {
        changes.chunk_by(|_, next| next.setting != Setting::Config).map(|changes| {
            let of = |setting| changes.iter().filter(move |change| change.setting == setting);
            let counts = CONFIG_LISTS.map(|setting| of(setting).count() as u32);
            let list = |setting| match of(setting).next() {
                Some(_) => self.scratch.array(of(setting).map(|change| self.setter(change))),
                None => 0,
            };
            let sizes = |setting| of(setting).next().map_or(0, |it| self.changed_value(it));
            Config {
                command: self.objects.pointer(changes[0].command) as usize,
                counts,
                work_dim: changes[0].index,
                lists: CONFIG_LISTS.map(list),
                sizes: CONFIG_SIZES.map(sizes),
            }
        })
    }

    fn setter(&self, change: &Change) -> Setter {
        // A driver may want the size of a pointer for an SVM argument, though it should not.
        let size = if change.setting == Setting::SvmArgument { WORD } else { change.size as usize };
        Setter { index: change.index, size, value: self.changed_value(change) }
    }

    fn changed_value(&self, Change { size, value, .. }: &Change) -> usize {
        let words = (size / WORD as u64).max(3);
        let address = match value {
            Value::Bytes(bytes) => self.scratch.bytes(*size, bytes),
            Value::Id(id) => {
                self.scratch.ints(WORD, words, [self.objects.pointer(*id)].into_iter())
            }
            Value::Ints(_) | Value::Pointers(_) => {
                self.scratch.ints(WORD, words, value.ints().iter().copied())
            }
            _ => value.int(),
        };
        address as usize
    }
}
