//! The C structures that change the launches in a command buffer, to a list of [`Change`]s.
//!
//! Each function gives `None` for a structure that is malformed or of an unknown type. The driver
//! then gets the application's own pointer, and refuses it.

use cltape_api::{Change, ChangeList, Id, Pointer, Setting, Value, cl};

use super::{arguments, handles, known};
use crate::structures::{
    CHAINED_CONFIG, CHAINED_LIST, CONFIG_LISTS, CONFIG_SIZES, Chained, Config, ConfigList, Plain,
    QcomOffset, QcomSetter, QcomSizes, Setter,
};

/// Reads the arrays of one call. Every pointer that it follows is the application's.
pub(super) struct Reader {
    changes: Vec<Change>,
}

impl Reader {
    /// # Safety
    /// The reader is given only pointers that the application passed for the structures named.
    pub(super) unsafe fn new() -> Reader {
        Reader { changes: Vec::new() }
    }

    /// A `cl_mutable_base_config_khr`.
    pub(super) fn base_config(mut self, at: u64) -> Option<Value> {
        let base: Chained<ConfigList> = self.array(at, 1)?[0];
        (base.structure_type == CHAINED_LIST && base.next == 0).then_some(())?;
        let ConfigList { count, configs } = base.body;
        (configs != 0).then_some(())?;
        for config in self.array::<Chained<Config>>(configs as u64, count.into())? {
            (config.structure_type == CHAINED_CONFIG && config.next == 0).then_some(())?;
            self.config(config.body)?;
        }
        Some(Value::Changes(self.changes))
    }

    /// Pointers to `cl_mutable_dispatch_config_khr`, with their structure types at `types`.
    pub(super) fn configs(mut self, at: u64, count: u64, types: u64) -> Option<Value> {
        let is_known = |&it: &u32| it == cl::CL_STRUCTURE_TYPE_MUTABLE_DISPATCH_CONFIG_KHR;
        self.array::<u32>(types, count)?.iter().all(is_known).then_some(())?;
        for config in self.array::<usize>(at, count)? {
            self.config(self.array(config as u64, 1)?[0])?;
        }
        Some(Value::Changes(self.changes))
    }

    /// One of the arrays that `clEnqueueRecordingQCOM` takes.
    pub(super) fn recording(
        mut self,
        recording: Id,
        list: ChangeList,
        at: u64,
        count: u64,
    ) -> Option<Value> {
        let setting = list.setting();
        let dimensions = |dispatch| known::dimensions_in_recording(recording, dispatch);
        match setting {
            Setting::GlobalOffset => {
                for QcomOffset { dispatch, offsets } in self.array(at, count)? {
                    let used = offsets.into_iter().take(dimensions(dispatch)? as usize);
                    let value = Value::Ints(used.map(|offset| offset as u64).collect());
                    self.add((Id::NULL, dispatch), setting, 0, 0, value);
                }
            }
            Setting::GlobalSize | Setting::LocalSize => {
                for QcomSizes { dispatch, sizes } in self.array(at, count)? {
                    let value = self.sizes(sizes, dimensions(dispatch)?)?;
                    self.add((Id::NULL, dispatch), setting, 0, 0, value);
                }
            }
            _ => {
                for QcomSetter { dispatch, index, size, value } in self.array(at, count)? {
                    self.setter((Id::NULL, dispatch), setting, Setter { index, size, value })?;
                }
            }
        }
        Some(Value::Changes(self.changes))
    }

    fn config(&mut self, config: Config) -> Option<()> {
        let launch = (handles::id(config.command as u64), 0);
        self.add(launch, Setting::Config, config.work_dim, 0, Value::Null);
        for ((setting, at), count) in CONFIG_LISTS.into_iter().zip(config.lists).zip(config.counts)
        {
            ((at == 0) == (count == 0)).then_some(())?;
            for setter in self.array(at as u64, count.into())? {
                self.setter(launch, setting, setter)?;
            }
        }
        for (setting, at) in CONFIG_SIZES.into_iter().zip(config.sizes).filter(|it| it.1 != 0) {
            // A `work_dim` of 0 leaves the number of dimensions as it is.
            let given = Some(config.work_dim).filter(|&given| given != 0);
            let value = self.sizes(at, given.or_else(|| known::dimensions_of(launch.0))?)?;
            self.add(launch, setting, 0, 0, value);
        }
        Some(())
    }

    fn setter(&mut self, launch: (Id, u32), setting: Setting, setter: Setter) -> Option<()> {
        let (index, size, at) = (setter.index, setter.size as u64, setter.value as u64);
        // SAFETY: the application passed this pointer for a value of this setting and size.
        let (size, value) = unsafe {
            match setting {
                Setting::Argument => {
                    let mut value = Value::Null;
                    arguments::read_argument(&mut value, at, size);
                    (size, value)
                }
                // The size of an SVM argument is ignored, and so may hold anything.
                Setting::SvmArgument => (0, Value::pointer(Pointer::from_c(at))),
                _ if at == 0 => (size, Value::Null),
                _ => (size, arguments::exec_info(index, at, size)?),
            }
        };
        self.add(launch, setting, index, size, value);
        Some(())
    }

    fn sizes(&self, at: usize, dimensions: u32) -> Option<Value> {
        if at == 0 {
            return Some(Value::Null);
        }
        let sizes =
            self.array::<usize>(at as u64, (dimensions <= 3).then_some(dimensions)?.into())?;
        Some(Value::Ints(sizes.into_iter().map(|size| size as u64).collect()))
    }

    fn add(&mut self, launch: (Id, u32), setting: Setting, index: u32, size: u64, value: Value) {
        let (command, dispatch) = launch;
        self.changes.push(Change { command, dispatch, setting, index, size, value });
    }

    fn array<T: Plain>(&self, at: u64, count: u64) -> Option<Vec<T>> {
        // SAFETY: whoever made the reader promised that the pointer is the application's.
        unsafe { crate::structures::read(at, count) }
    }
}
