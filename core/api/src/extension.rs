//! The extensions that define entry points.

macro_rules! extensions {
    ($($name:ident $(shares $other:literal)?,)*) => {
        #[allow(non_camel_case_types)]
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum Extension { $($name),* }

        impl Extension {
            /// The name in a device's or platform's list of extensions.
            pub const fn name(self) -> &'static str {
                match self { $(Extension::$name => stringify!($name)),* }
            }

            /// What the extension shares with another API. cltape cannot see what that API does.
            pub const fn sharing(self) -> Option<&'static str> {
                match self { $(Extension::$name => [$(Some($other),)? None][0]),* }
            }
        }
    };
}

extensions! {
    cl_arm_import_memory,
    cl_ext_device_fission,
    cl_intel_unified_shared_memory,
    cl_khr_command_buffer,
    cl_khr_create_command_queue,
    cl_khr_egl_event shares "OpenGL or EGL sharing",
    cl_khr_egl_image shares "OpenGL or EGL sharing",
    cl_khr_gl_event shares "OpenGL or EGL sharing",
    cl_khr_gl_sharing shares "OpenGL or EGL sharing",
    cl_khr_il_program,
    cl_khr_subgroups,
    cl_khr_suggested_local_work_size,
}
