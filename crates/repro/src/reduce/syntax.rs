//! What cltape and clang can say of a source without a driver.

use std::fmt::Write;

use cltape_api::{Id, cl};
use cltape_clang::{Clang, Job};
use cltape_source::{Options, Target, Unit, translate};

use crate::recording::Recording;

/// The warnings that mean undefined behaviour, or code that only some compilers accept.
const REFUSED: [&str; 9] = [
    "return-type",
    "uninitialized",
    "unsequenced",
    "array-bounds",
    "division-by-zero",
    "implicit-function-declaration",
    "implicit-int",
    "int-conversion",
    "incompatible-pointer-types",
];

/// A source after preprocessing, with the macros that the spec has a recorded device define. A
/// vendor's own are not known, so the result is only a proposal.
pub(super) fn translated(
    recording: &Recording,
    device: Id,
    text: &[u8],
    options: &[u8],
) -> Option<Unit> {
    let (devices, options) = (&recording.devices, Options::parse(options));
    let number = |query| devices.0.get(&(device, query)).map_or(0, cltape_api::Value::int);
    let hundreds = |version: &str| {
        let digits = version.chars().filter_map(|it| it.to_digit(10)).take(2);
        digits.fold(0, |number, digit| number * 10 + digit) * 10
    };
    let version = hundreds(&devices.text(device, cl::CL_DEVICE_VERSION));
    let standard = options.switches().iter().find_map(|it| it.strip_prefix("-cl-std="));
    let language = standard.map_or(version.min(120), hundreds);
    let mut predefined =
        format!("#define __OPENCL_VERSION__ {version}\n#define __OPENCL_C_VERSION__ {language}\n");
    for known in [100, 110, 120, 200, 300].into_iter().filter(|&known| known <= version) {
        _ = writeln!(predefined, "#define CL_VERSION_{}_{} {known}", known / 100, known / 10 % 10);
    }
    let flags = [
        ("__ENDIAN_LITTLE__", cl::CL_DEVICE_ENDIAN_LITTLE),
        ("__IMAGE_SUPPORT__", cl::CL_DEVICE_IMAGE_SUPPORT),
    ];
    let flags = flags.into_iter().filter(|&(_, query)| number(query) != 0).map(|(name, _)| name);
    for name in flags.chain(devices.text(device, cl::CL_DEVICE_EXTENSIONS).split_whitespace()) {
        _ = writeln!(predefined, "#define {name} 1");
    }
    let pointer_size = if number(cl::CL_DEVICE_ADDRESS_BITS) == 32 { 4 } else { 8 };
    translate(text, &options, &[], &Target { predefined, pointer_size }).ok()
}

/// Tells valid OpenCL C from the rest, in a small part of the time that a driver takes.
pub(super) struct Validator {
    clang: &'static Clang,
    arguments: Vec<String>,
}

impl Validator {
    /// `None` if there is no clang, or it refuses this source, as it does a vendor's own functions.
    pub(super) fn of(text: &str, options: &[u8]) -> Option<Validator> {
        let clang = Clang::shared().ok()?;
        let mut arguments =
            Vec::from(["-x", "cl", "-target", "spir64", "-fsyntax-only", "-"].map(String::from));
        let options = Options::parse(options);
        arguments
            .extend(options.switches().iter().filter(|it| it.starts_with("-cl-std=")).cloned());
        arguments.extend(REFUSED.map(|warning| format!("-Werror={warning}")));
        Some(Validator { clang, arguments }).filter(|validator| validator.accepts(text))
    }

    pub(super) fn accepts(&self, text: &str) -> bool {
        let job = Job { arguments: &self.arguments, input: text.as_bytes(), ..Job::default() };
        self.clang.run(&job).is_ok()
    }
}
