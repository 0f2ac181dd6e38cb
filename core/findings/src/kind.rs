//! The kinds of finding. Users write their names in suppressions, so a name never changes.

use serde::{Deserialize, Serialize};

struct Row {
    name: &'static str,
    summary: &'static str,
    why: &'static str,
    fix: &'static str,
}

macro_rules! kinds {
    ($($kind:ident $name:literal $summary:literal $why:literal $fix:literal;)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
        pub enum Kind {
            $(#[doc = $summary] #[serde(rename = $name)] $kind),*
        }

        impl Kind {
            pub const ALL: &'static [Kind] = &[$(Kind::$kind),*];
        }

        static ROWS: &[Row] = &[$(Row { name: $name, summary: $summary, why: $why, fix: $fix }),*];
    };
}

impl Kind {
    pub fn name(self) -> &'static str {
        ROWS[self as usize].name
    }

    pub fn named(name: &str) -> Option<Kind> {
        Kind::ALL.iter().copied().find(|kind| kind.name() == name)
    }

    pub fn summary(self) -> &'static str {
        ROWS[self as usize].summary
    }

    /// Why devices care, unless a finding gives a reason of its own.
    pub fn why(self) -> &'static str {
        ROWS[self as usize].why
    }

    /// The usual fix, unless a finding gives its own.
    pub fn fix(self) -> &'static str {
        ROWS[self as usize].fix
    }
}

kinds! {
    // Inside kernels
    OutOfBounds "out_of_bounds"
        "A kernel reads or writes outside a buffer or an array."
        "A device may corrupt other data, stop the kernel or reset the GPU."
        "Test the index against the size, or allocate more.";
    ReadOnlyWrite "read_only_write"
        "A kernel writes to memory that is read-only."
        "A device may lose the write or stop the kernel."
        "Create the buffer with CL_MEM_READ_WRITE, or write to another buffer.";
    Misaligned "misaligned"
        "A kernel uses a pointer that is not aligned for its type."
        "A device may round the address down or stop the kernel."
        "Use vloadn and vstoren, which need only the alignment of one element.";
    DataRace "data_race"
        "Two work-items of one group use the same memory with no barrier between them."
        "Work-items do not run in step, so the result depends on the device's order."
        "Put a barrier between the two accesses, or use an atomic function.";
    GroupRace "group_race"
        "Two work-groups use the same memory, and one of them writes it."
        "Work-groups run in any order, and no barrier reaches across them."
        "Give each group its own memory, use an atomic function, or split the kernel in two.";
    DivergentBarrier "divergent_barrier"
        "Only some work-items of a group reach a barrier or a group function."
        "A device may hang, or let the other work-items go on too early."
        "Move it out of the condition, and do not return before it.";
    Uninitialised "uninitialised"
        "A result depends on memory that nothing wrote."
        "New memory holds zeros on some drivers, and old data on others."
        "Write or fill the memory before the kernel reads it.";
    ImageCoordinate "image_coordinate"
        "A kernel uses an image coordinate that is out of range, where that is undefined."
        "A device may return any colour, or write to other memory."
        "Test the coordinate, or read with a sampler that clamps.";

    // On the host
    UseAfterUnmap "use_after_unmap"
        "The host uses a mapping after it was unmapped."
        "A driver may free the mapping, or stop copying it to the device."
        "Finish with the pointer before the unmap, or map the memory again.";
    ReadMappingWritten "read_mapping_written"
        "The host writes to memory that it mapped only for reading."
        "A device with its own memory or cache never sees the change."
        "Add CL_MAP_WRITE to the map flags.";
    MappedMemoryUsed "mapped_memory_used"
        "A command uses memory while the host has it mapped."
        "The host and the device may each have a copy, and the copies differ until the unmap."
        "Enqueue clEnqueueUnmapMemObject before the command.";
    HostPointerUnmapped "host_pointer_unmapped"
        "The host uses CL_MEM_USE_HOST_PTR memory without mapping it."
        "A driver may keep its own copy, and update it only at a map or an unmap."
        "Call clEnqueueMapBuffer before the host uses the memory, and unmap it afterwards.";
    RowPitchIgnored "row_pitch_ignored"
        "The host uses a mapped image as if its rows had no padding."
        "A driver may pad each row of a mapped image."
        "Step from row to row by the pitch that clEnqueueMapImage returns.";
    HostMemoryReused "host_memory_reused"
        "The host uses memory that a non-blocking command has not finished with."
        "A driver may copy the data at any time until the command is complete."
        "Wait for the command's event first, or make the command blocking.";
    UnorderedCommands "unordered_commands"
        "Two commands use the same memory, one writes it, and nothing orders them."
        "Commands of different queues, or of an out-of-order queue, run in any order."
        "Put the event of the first command in the wait list of the second, or call clFinish.";

    // In arithmetic
    Denormal "denormal"
        "A result depends on denormal numbers, which the device flushes to zero."
        "The device does not have CL_FP_DENORM."
        "Scale the values so that they stay above FLT_MIN, or handle a result of zero.";
    NativePrecision "native_precision"
        "A result depends on the precision of a native_ or half_ function."
        "Each device chooses the precision of native_ functions, and half_ functions have 10 bits."
        "Use the function without the prefix where the precision matters.";
    HalfOverflow "half_overflow"
        "A value overflows half, and a result is not finite."
        "The largest half is 65504."
        "Keep sums and other large values in float.";

    // Porting
    RefusedCall "refused_call"
        "The device refuses a call."
        "The call breaks a rule of the device's version of OpenCL."
        "Correct the arguments, or query the device and take another path.";
    DeviceLimit "device_limit"
        "A call goes beyond a limit of the device."
        "Limits differ between devices."
        "Query the limit, and stay within it.";
    MissingFeature "missing_feature"
        "The application uses a call or a feature that the device lacks."
        "The feature is optional, or newer than the device's version of OpenCL."
        "Query the device, and take another path where the feature is missing.";
    BuildError "build_error"
        "A program does not build for the device."
        "The compiler accepts only the device's version of OpenCL C and its extensions."
        "Test for the feature with #if, and give another form for this device.";

    // The run
    ApplicationFailed "application_failed"
        "The application fails on the device."
        "It exits with an error, crashes or does not end."
        "Run it under `cltape mock -v` to see its output, and each call that the device refuses.";
    Leak "leak"
        "The application does not release an object. This is a note."
        "A board has little memory, and a leak in a loop uses it up."
        "Release each object once for its creation, and once for each retain.";
}
