//! A device's OpenCL C, as arguments of clang.

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Language {
    pub version: (u32, u32),
    pub address_bits: u32,
    /// The extensions, and the `__opencl_c_` features of OpenCL C 3.0.
    pub extensions: Vec<String>,
}

impl Language {
    pub fn arguments(&self) -> Vec<String> {
        let (major, minor) = self.version;
        let target = if self.address_bits == 32 { "spir" } else { "spir64" };
        // A profile is a file that users share, so a name in it is not trusted.
        let is_name = |name: &&String| name.bytes().all(|c| c.is_ascii_alphanumeric() || c == b'_');
        let extensions: String =
            self.extensions.iter().filter(is_name).map(|name| format!(",+{name}")).collect();
        let (standard, extensions) =
            (format!("-cl-std=CL{major}.{minor}"), format!("-cl-ext=-all{extensions}"));
        ["-x", "cl", "-target", target, &standard, "-Xclang", &extensions].map(String::from).into()
    }
}
