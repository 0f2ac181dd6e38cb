//! The errors that the spec allows a correct call to meet. Those that blame the caller are left out.

use cltape_api::{Call, Class, Entry, Kind, Returns, Role, cl};

/// Each as `--fail` takes it.
pub(super) fn allowed(call: &Call) -> Vec<&'static str> {
    let row = call.row();
    let takes = |class| call.position(|kind| kind == Kind::Handle(class)).is_some();
    let has_status =
        row.returns == Returns::Status || call.position(|kind| kind == Kind::Errcode).is_some();
    match (row.role, row.returns) {
        (Role::Create, Returns::Pointer) if !has_status => return vec!["NULL"],
        _ if !has_status
            || matches!(call.entry, Entry::clUnloadCompiler | Entry::clUnloadPlatformCompiler) =>
        {
            return Vec::new();
        }
        _ => {}
    }
    let command = row.role.command();
    let is_map = command.is_some() && row.returns == Returns::Pointer;
    let makes = |class| row.returns == Returns::Object(class);
    let allocates =
        makes(Class::Mem) || (command.is_some() && (takes(Class::Mem) || takes(Class::Kernel)));
    let errors = [
        ("CL_OUT_OF_HOST_MEMORY", true),
        // An application does not tell these two apart on a call that only asks or sets.
        ("CL_OUT_OF_RESOURCES", !row.is_cheap()),
        (
            "CL_MEM_OBJECT_ALLOCATION_FAILURE",
            allocates && command != Some(cl::CL_COMMAND_UNMAP_MEM_OBJECT),
        ),
        ("CL_MAP_FAILURE", is_map),
        (
            "CL_DEVICE_NOT_FOUND",
            matches!(call.entry, Entry::clGetDeviceIDs | Entry::clCreateContextFromType),
        ),
        ("CL_DEVICE_NOT_AVAILABLE", makes(Class::Context)),
        ("CL_IMAGE_FORMAT_NOT_SUPPORTED", call.position(|kind| kind == Kind::Format).is_some()),
        ("CL_INVALID_BINARY", call.entry == Entry::clCreateProgramWithBinary),
        ("CL_COMPILER_NOT_AVAILABLE", row.role == Role::Build),
        ("CL_BUILD_PROGRAM_FAILURE", call.entry == Entry::clBuildProgram),
        ("CL_COMPILE_PROGRAM_FAILURE", call.entry == Entry::clCompileProgram),
        ("CL_LINK_PROGRAM_FAILURE", call.entry == Entry::clLinkProgram),
        ("CL_KERNEL_ARG_INFO_NOT_AVAILABLE", call.entry == Entry::clGetKernelArgInfo),
        ("CL_PROFILING_INFO_NOT_AVAILABLE", call.entry == Entry::clGetEventProfilingInfo),
        (
            "CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST",
            call.entry == Entry::clWaitForEvents
                || (call.is_blocking() && !call.wait_list().is_empty()),
        ),
    ];
    errors.into_iter().filter_map(|(error, is_allowed)| is_allowed.then_some(error)).collect()
}
