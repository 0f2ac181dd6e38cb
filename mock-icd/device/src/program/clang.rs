//! clang as the device's compiler: the arguments and the text that give it the device's language.
//!
//! A source is preprocessed with none of clang's macros or headers, so the result is the same as
//! that of our own preprocessor, and any backing driver can build it. For diagnostics and for the
//! engine, clang gets the user's own text, so that its messages show the user's lines.

use std::path::{Component, Path};
use std::time::SystemTime;

use cltape_api::cl;
use cltape_clang::{Clang, Job, Language};
use cltape_profile::Version;
use cltape_source::{Include, MAIN_SOURCE, Options, includes};

use super::module::Logged;
use super::options::Dialect;
use super::warnings::Warnings;
use super::{language, macros};
use crate::machine::Device;

/// The macros by which a source could tell that clang compiles it. Without `__SPIR__`, clang's header
/// also defines no extension of its own accord.
const CLANGS_MACROS: &str = "__clang__ __clang_major__ __clang_minor__ __clang_patchlevel__ \
    __clang_version__ __llvm__ __VERSION__ __SPIR __SPIR__ __SPIR32 __SPIR32__ __SPIR64 __SPIR64__ \
    __LP64__ _LP64 __ILP32__ _ILP32 __LITTLE_ENDIAN__ __BYTE_ORDER__";

/// Only [`check`] wants warnings. Newer versions of clang make errors of the last two.
const DIAGNOSTICS: [&str; 4] =
    ["-w", "-ferror-limit=100", "-Wno-error=int-conversion", "-Wno-error=implicit-int"];

/// What a permissive compiler has besides the device's own extensions.
const OPTIONAL: &str = "cl_khr_fp16 cl_khr_fp64 cl_khr_3d_image_writes cl_khr_depth_images \
    cl_khr_global_int32_base_atomics cl_khr_global_int32_extended_atomics \
    cl_khr_local_int32_base_atomics cl_khr_local_int32_extended_atomics cl_khr_int64_base_atomics \
    cl_khr_int64_extended_atomics cl_khr_subgroups cl_khr_subgroup_extended_types \
    cl_khr_subgroup_shuffle cl_khr_subgroup_shuffle_relative cl_khr_subgroup_ballot \
    cl_khr_subgroup_non_uniform_vote cl_khr_subgroup_non_uniform_arithmetic \
    cl_khr_subgroup_clustered_reduce cl_khr_subgroup_rotate cl_khr_extended_bit_ops";

/// In OpenCL C 3.0, clang demands both or neither of each pair.
const PAIRS: [[&str; 2]; 2] =
    [["cl_khr_fp64", "__opencl_c_fp64"], ["cl_khr_3d_image_writes", "__opencl_c_3d_image_writes"]];

const PRINTF: &str = "#pragma OPENCL EXTENSION __cl_clang_variadic_functions : enable
int printf(__constant const char *, ...);
#pragma OPENCL EXTENSION __cl_clang_variadic_functions : disable
";

/// The functions of vendors' extensions that clang does not declare.
const VENDORS_FUNCTIONS: &str = "#define __OVERLOAD __attribute__((overloadable))
#ifdef cl_arm_core_id
uint __OVERLOAD arm_get_core_id(void);
#endif
#ifdef cl_qcom_dot_product8
int __OVERLOAD qcom_dot8_acc(uint, uint, int);
int __OVERLOAD qcom_udot8_acc(uint, uint, int);
#endif
#ifdef cl_qcom_subgroup_shuffle
enum { CLK_SUB_GROUP_SHUFFLE_WIDTH_WAVE_SIZE_QCOM };
#define __SHUFFLE(T, FILL) T __OVERLOAD qcom_sub_group_shuffle_xor(T, uint, int, FILL);
__SHUFFLE(char, char) __SHUFFLE(uchar, uchar) __SHUFFLE(short, short) __SHUFFLE(ushort, ushort)
__SHUFFLE(int, int) __SHUFFLE(uint, uint) __SHUFFLE(long, long) __SHUFFLE(ulong, ulong)
__SHUFFLE(float, float)
#ifdef cl_khr_fp16
#pragma OPENCL EXTENSION cl_khr_fp16 : enable
__SHUFFLE(half, half) __SHUFFLE(half, float)
#pragma OPENCL EXTENSION cl_khr_fp16 : disable
#endif
#undef __SHUFFLE
#endif
#undef __OVERLOAD
";

pub(super) fn find() -> Option<&'static Clang> {
    Clang::shared().ok()
}

/// Whether each of the embedded headers can be a file in the folder that clang runs in.
pub(super) fn can_embed(headers: &[(&str, &[u8])]) -> bool {
    let is_inside = |part| matches!(part, Component::Normal(_) | Component::CurDir);
    headers.iter().all(|(name, _)| !name.is_empty() && Path::new(name).components().all(is_inside))
}

/// Whether a name is in the style of a vendor whose extensions the device has: `qcom_read_image`
/// or `CLK_TILED_QCOM`, for example. The functions of `cl_khr_kernel_clock` count too, since clang
/// declares them no more than a vendor's.
pub(super) fn is_vendors(name: &str, device: &Device) -> bool {
    if name.starts_with("clock_read_") {
        return device.has("cl_khr_kernel_clock");
    }
    let extensions = device.info.text(cl::CL_DEVICE_EXTENSIONS);
    let vendor =
        if name.starts_with("CLK_") { name.rsplit('_').next() } else { name.split('_').next() };
    let vendor = vendor.unwrap_or_default().to_lowercase();
    matches!(&*vendor, "amd" | "arm" | "img" | "intel" | "qcom" | "viv")
        && extensions.contains(&format!("cl_{vendor}"))
}

/// What goes before a source, and the arguments of clang.
pub(super) fn language(
    device: &Device,
    dialect: &Dialect,
    is_permissive: bool,
) -> (String, Vec<String>) {
    let mut extensions = macros::extensions(device, dialect);
    let (mut version, mut prelude) = (dialect.standard(), macros::identity(device, dialect));
    if is_permissive {
        extensions.extend(OPTIONAL.split_whitespace().map(String::from));
        prelude = extensions.iter().map(|name| format!("#define {name} 1\n")).collect();
        version = (2, 0);
    } else if language::has_double(&device.info) {
        extensions.push("cl_khr_fp64".into());
    }
    if version >= (3, 0) {
        let has = |pair: &[&str; 2]| extensions.iter().any(|name| pair.contains(&&**name));
        let mut implied = Vec::from_iter(PAIRS.into_iter().filter(has).flatten());
        implied
            .extend((device.int(cl::CL_DEVICE_IMAGE_SUPPORT) != 0).then_some("__opencl_c_images"));
        extensions.extend(implied.into_iter().map(String::from));
    }
    // clang's header tests these, and it is read before the prelude.
    let features = extensions.iter().filter(|name| name.starts_with("__opencl_c_"));
    let features = Vec::from_iter(features.map(|name| format!("-D{name}=1")));
    if version < (1, 2) {
        // Some of these devices have `printf` as an extension. `language::missing` refuses the others.
        extensions.push("__cl_clang_variadic_functions".into());
        prelude += PRINTF;
    }
    prelude += VENDORS_FUNCTIONS;
    if device.has("cl_intel_subgroups") {
        prelude += include_str!("intel_subgroups.h");
    }
    prelude += if is_permissive { "#pragma OPENCL EXTENSION cl_khr_fp16 : enable\n" } else { "" };

    let address_bits = 8 * device.pointer_size() as u32;
    let mut arguments = Language { version, address_bits, extensions }.arguments();
    arguments
        .extend(CLANGS_MACROS.split_whitespace().map(|name| format!("-U{name}")).chain(features));
    arguments.extend(DIAGNOSTICS.into_iter().chain(dialect.math_options()).map(String::from));
    (prelude, arguments)
}

/// Compiles a text as far as to find its errors. Gives the log if there is none.
pub(super) fn check(
    clang: &Clang,
    text: &[u8],
    mut arguments: Vec<String>,
    warnings: Warnings,
) -> Logged<String> {
    arguments.retain(|argument| argument != "-w" || warnings == Warnings::Inhibited);
    arguments.extend(["-fsyntax-only", "-fmacro-backtrace-limit=0", "-"].map(String::from));
    clang
        .run(&Job { arguments: &arguments, input: text, ..Job::default() })
        .map(|output| output.log)
}

pub(super) struct Input<'a> {
    pub(super) source: &'a [u8],
    pub(super) options: &'a Options,
    pub(super) headers: &'a [(&'a str, &'a [u8])],
    /// The directives that define the device's macros.
    pub(super) predefined: &'a str,
}

impl Input<'_> {
    /// Gives the source with its macros expanded, and the source with only its includes pasted in.
    pub(super) fn preprocess(
        &self,
        clang: &Clang,
        (major, minor): Version,
    ) -> Logged<(Vec<u8>, Vec<u8>)> {
        // The blank lines keep a backslash at the end of one option from joining it to the next.
        let directives =
            self.options.directives().flat_map(|line| [b"#line 1 \"<options>\"\n", line, b"\n\n"]);
        let directives = Vec::from_iter(directives).concat();
        let found = includes(self.source, self.options, self.headers, &mut |_, _| None);
        let contents = cache_key(&found);
        let mut files = vec![
            (MAIN_SOURCE, self.source),
            ("<device>", self.predefined.as_bytes()),
            ("<options>", &directives),
            ("<contents>", &contents),
        ];
        // Of two embedded headers with one name, the first counts.
        files.extend(self.headers.iter().rev());

        let standard = format!("-cl-std=CL{major}.{minor}");
        let fixed = [
            "-x",
            "cl",
            "-target",
            "spir",
            &standard,
            "-E",
            "-undef",
            "-cl-no-stdinc",
            "-nostdinc",
        ];
        let inputs = ["-w", "-include", "<device>", "-include", "<options>", "-I.", MAIN_SOURCE];
        let mut arguments = Vec::from_iter(fixed.into_iter().chain(inputs).map(String::from));
        let working = std::env::current_dir().unwrap_or_default();
        if !found.is_empty() {
            let folders = [working.clone()]
                .into_iter()
                .chain(self.options.search_path().map(|it| working.join(it)));
            arguments.extend(folders.map(|folder| format!("-I{}", folder.display())));
        }
        let run = |mode: &str| {
            let arguments = [&arguments[..], &[mode.to_owned()]].concat();
            match clang.run(&Job { arguments: &arguments, files: &files, ..Job::default() }) {
                Ok(output) => Ok(with_relative_names(&output.bytes, &working)),
                Err(log) => Err(log.replace(&*working.join("").to_string_lossy(), "")),
            }
        };
        // `-dD` keeps the definitions, which clang does not expand in `#pragma unroll N`.
        let expanded = run("-dD")?;
        if found.is_empty() {
            let source = self.source.strip_prefix(b"\xEF\xBB\xBF").unwrap_or(self.source);
            return Ok((
                expanded,
                [&directives, format!("#line 1 \"{MAIN_SOURCE}\"\n").as_bytes(), source].concat(),
            ));
        }
        let pasted = run("-frewrite-includes")?;
        let lines = pasted.split_inclusive(|&byte| byte == b'\n');
        let own = lines.skip_while(|line| !line.starts_with(b"# 1 \"<options>\""));
        Ok((expanded, own.flatten().copied().collect()))
    }
}

/// clang reads includes from disk, where its cache does not look. So a job has a copy of them all.
fn cache_key(found: &[Include]) -> Vec<u8> {
    let files = Vec::from_iter(found.iter().map(|it| (&it.name, it.from, &it.content)));
    let time =
        found.last().and_then(Include::unchecked).map(|_| format!("{:?}", SystemTime::now()));
    postcard::to_stdvec(&(files, time)).expect("a vector takes any bytes")
}

/// Makes the names in line markers, such as `# 1 "/work/a.h" 1`, relative to the working folder.
fn with_relative_names(text: &[u8], working: &Path) -> Vec<u8> {
    let starts = [format!(" \"{}", working.join("").display()), " \"./".into()];
    let mut result = Vec::with_capacity(text.len());
    for line in text.split_inclusive(|&byte| byte == b'\n') {
        match (line, str::from_utf8(line)) {
            ([b'#', b' ', b'0'..=b'9', ..], Ok(marker)) => {
                result.extend(
                    starts
                        .iter()
                        .fold(marker.to_owned(), |it, start| it.replacen(start, " \"", 1))
                        .bytes(),
                );
            }
            _ => result.extend(line),
        }
    }
    result
}
