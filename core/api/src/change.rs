//! Changes to the launches in a command buffer, as mutable dispatch and Qualcomm's recordable queues
//! make them. The two extensions have different C structures, which become one kind of list here.

use serde::{Deserialize, Deserializer, Serialize};

use crate::{Bytes, Call, Entry, Id, Ids, Ints, Value};

/// The C layout of an array of changes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ChangeList {
    /// Pointers to `cl_mutable_dispatch_config_khr`. The parameter before holds their types.
    Configs,
    /// `cl_array_arg_qcom`, with values.
    Arguments,
    /// `cl_array_arg_qcom`, with SVM pointers.
    SvmArguments,
    /// `cl_array_kernel_exec_info_qcom`
    ExecInfos,
    /// `cl_offset_qcom`
    GlobalOffsets,
    /// `cl_workgroup_qcom`, with global sizes.
    GlobalSizes,
    /// `cl_workgroup_qcom`, with local sizes.
    LocalSizes,
}

impl ChangeList {
    /// What each element of the array sets.
    pub fn setting(self) -> Setting {
        match self {
            ChangeList::Configs => Setting::Config,
            ChangeList::Arguments => Setting::Argument,
            ChangeList::SvmArguments => Setting::SvmArgument,
            ChangeList::ExecInfos => Setting::ExecInfo,
            ChangeList::GlobalOffsets => Setting::GlobalOffset,
            ChangeList::GlobalSizes => Setting::GlobalSize,
            ChangeList::LocalSizes => Setting::LocalSize,
        }
    }
}

/// What a change sets. The order of the variants is part of the capture format.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Setting {
    /// The start of one `cl_mutable_dispatch_config_khr`, whose `work_dim` is the index.
    Config,
    Argument,
    SvmArgument,
    /// The index is the `param_name`.
    ExecInfo,
    GlobalOffset,
    GlobalSize,
    LocalSize,
}

impl Setting {
    /// Each setting, with its name in the text form of a capture.
    pub const NAMES: [(Setting, &str); 7] = [
        (Setting::Config, "config"),
        (Setting::Argument, "argument"),
        (Setting::SvmArgument, "svm_argument"),
        (Setting::ExecInfo, "exec_info"),
        (Setting::GlobalOffset, "global_offset"),
        (Setting::GlobalSize, "global_size"),
        (Setting::LocalSize, "local_size"),
    ];
}

/// One change to one launch. The order of the fields is part of the capture format.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Change {
    /// The launch as a mutable command, or null in a Qualcomm recording.
    pub command: Id,
    /// The position of the launch in a Qualcomm recording.
    pub dispatch: u32,
    pub setting: Setting,
    pub index: u32,
    /// The size of the value in bytes, where C gives one.
    pub size: u64,
    #[serde(deserialize_with = "plain_value")]
    pub value: Value,
}

impl Change {
    /// The core call that makes the same change to `kernel`. A change of sizes has none.
    pub fn to_call(&self, kernel: Id) -> Option<Call> {
        let (kernel, index) = (Value::Id(kernel), Value::Int(self.index.into()));
        let (size, value) = (Value::Int(self.size), self.value.clone());
        Some(match self.setting {
            Setting::Argument => Call::new(Entry::clSetKernelArg, [kernel, index, size, value]),
            Setting::SvmArgument => {
                Call::new(Entry::clSetKernelArgSVMPointer, [kernel, index, value])
            }
            Setting::ExecInfo => {
                Call::new(Entry::clSetKernelExecInfo, [kernel, index, size, value])
            }
            _ => return None,
        })
    }
}

/// Reads a value that holds no changes itself, so that no file can nest them without end.
fn plain_value<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Value, D::Error> {
    /// The first variants of [`Value`].
    #[derive(Deserialize)]
    #[serde(remote = "Value")]
    enum Plain {
        Null,
        Present,
        Int(u64),
        Id(Id),
        Ints(Ints),
        Ids(Ids),
        Bytes(Bytes),
        Blobs(Vec<Option<Bytes>>),
        Address(crate::Pointer),
    }
    Plain::deserialize(deserializer)
}

impl Call {
    /// The changes that the call makes to the launches of a command buffer, in order.
    pub fn changes(&self) -> impl Iterator<Item = &Change> {
        self.values.iter().flat_map(Value::changes)
    }
}

#[cfg(test)]
mod tests {
    use super::{Change, Setting};
    use crate::{Id, Value};

    #[test]
    fn stored_changes_come_back_unless_they_are_nested() {
        let holding = |value| {
            let (command, setting) = (Id::NULL, Setting::Argument);
            Value::Changes(vec![Change { command, dispatch: 2, setting, index: 1, size: 4, value }])
        };
        let stored = |value: &Value| postcard::from_bytes(&postcard::to_stdvec(value).unwrap());
        let plain = holding(Value::from_bytes(b"four"));
        assert_eq!(stored(&plain), Ok(plain.clone()));
        assert!(stored(&holding(plain)).is_err());
    }
}
