//! The extensions that define entry points.

macro_rules! extensions {
    ($($name:ident $(gap $gap:literal)?,)*) => {
        #[allow(non_camel_case_types)]
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum Extension { $($name),* }

        impl Extension {
            /// The name in a device's or platform's list of extensions.
            pub const fn name(self) -> &'static str {
                match self { $(Extension::$name => stringify!($name)),* }
            }

            /// What the extension does that a capture cannot hold, if anything. Its calls then pass
            /// through to the driver, and a replay of them diverges.
            pub const fn gap(self) -> Option<&'static str> {
                match self { $(Extension::$name => [$(Some($gap),)? None][0]),* }
            }
        }
    };
}

extensions! {
    cl_APPLE_SetMemObjectDestructor,
    cl_arm_import_memory,
    cl_arm_shared_virtual_memory,
    cl_ext_buffer_device_address,
    cl_ext_device_fission,
    cl_ext_image_requirements_info,
    cl_ext_migrate_memobject,
    cl_img_cancel_command gap "the cancelling of commands",
    cl_img_generate_mipmap gap "mipmaps that the driver generates",
    cl_img_use_gralloc_ptr gap "gralloc sharing",
    cl_intel_accelerator,
    cl_intel_create_buffer_with_properties,
    cl_intel_program_scope_host_pipe gap "a host pipe",
    cl_intel_sharing_format_query_gl gap "OpenGL or EGL sharing",
    cl_intel_sharing_format_query_va_api gap "VA-API sharing",
    cl_intel_unified_shared_memory,
    cl_intel_va_api_media_sharing gap "VA-API sharing",
    cl_khr_command_buffer,
    cl_khr_command_buffer_multi_device gap "a command buffer that was remapped to other queues",
    cl_khr_command_buffer_mutable_dispatch,
    cl_khr_create_command_queue,
    cl_khr_egl_event gap "OpenGL or EGL sharing",
    cl_khr_egl_image gap "OpenGL or EGL sharing",
    cl_khr_external_memory,
    cl_khr_external_semaphore gap "a semaphore that is shared with another API",
    cl_khr_external_semaphore_sync_fd gap "a semaphore that is shared with another API",
    cl_khr_gl_event gap "OpenGL or EGL sharing",
    cl_khr_gl_sharing gap "OpenGL or EGL sharing",
    cl_khr_il_program,
    cl_khr_semaphore,
    cl_khr_subgroups,
    cl_khr_suggested_local_work_size,
    cl_khr_terminate_context gap "the termination of a context",
    cl_khr_unified_svm gap "unified SVM",
    cl_nv_create_buffer,
    cl_pocl_content_size gap "a buffer that has a content size",
    cl_qcom_ext_host_ptr,
    cl_qcom_perf_hint,
    cl_qcom_recordable_queues,
}

impl Extension {
    /// The revision, as a `cl_version`, that changed the parameters of the extension's functions.
    /// A driver with an older one has the [superseded](crate::Origin::Superseded) rows.
    pub const fn revised_in(self) -> Option<u32> {
        match self {
            Extension::cl_khr_command_buffer => Some(9 << 12 | 5),
            Extension::cl_khr_command_buffer_mutable_dispatch => Some(9 << 12 | 2),
            _ => None,
        }
    }
}
