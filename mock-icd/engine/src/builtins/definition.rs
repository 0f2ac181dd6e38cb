//! Defines one overload of a built-in function as a call into the library.

use std::sync::LazyLock;

use rustc_hash::FxHashMap;

use super::group::{OPERATIONS, PARTS};
use super::symbol::{Signature, Type};

/// The library, in which each file may use those before it.
pub(super) const LIBRARY: [&str; 12] = [
    include_str!("library/base.clcpp"),
    include_str!("library/relational.clcpp"),
    include_str!("library/integer.clcpp"),
    include_str!("library/math.clcpp"),
    include_str!("library/geometric.clcpp"),
    include_str!("library/convert.clcpp"),
    include_str!("library/memory.clcpp"),
    include_str!("library/atomic.clcpp"),
    include_str!("library/group.clcpp"),
    include_str!("library/image.clcpp"),
    include_str!("library/vendor.clcpp"),
    include_str!("library/intel.clcpp"),
];

/// How many low bits of a float may be wrong. The specification allows `half_` and `fast_`
/// functions 8192 ulp, and leaves `native_` ones to the device.
const COARSE: [(&str, u32); 3] = [("native_", 12), ("half_", 13), ("fast_", 13)];

/// For each function that the library marks, whether it is written for scalars alone.
static IS_PER_LANE: LazyLock<FxHashMap<&str, bool>> = LazyLock::new(|| {
    let words = LIBRARY.iter().flat_map(|file| file.split_whitespace());
    let marked = words.filter_map(|word| {
        let (mark, name) = word.split_once(')')?.0.split_once('(')?;
        match mark {
            "LANES" | "UNARY" | "BINARY" | "FREQUENT" => Some((name, true)),
            "WHOLE" | "NULLARY" => Some((name, false)),
            _ => None,
        }
    });
    marked.collect()
});

/// The text that defines `symbol`, or `None` if the library has no such function.
pub(super) fn define(symbol: &str, signature: &Signature) -> Option<String> {
    let Signature { name, parameters } = signature;
    let coarse = COARSE.iter().find_map(|&(prefix, lost)| Some((name.strip_prefix(prefix)?, lost)));
    let (function, is_per_lane) = function(coarse.map_or(name, |(precise, _)| precise))?;
    let width = parameters.iter().map(|it| it.width).max().filter(|&it| is_per_lane && it > 1);

    let (mut text, mut declared, mut arguments) = (String::new(), Vec::new(), Vec::new());
    for (index, parameter) in parameters.iter().enumerate() {
        let (spelling, wrapper) = spell(parameter)?;
        declared.push(format!("{spelling} a{index}"));
        arguments.push(match wrapper {
            Some(wrapper) => {
                text += &format!("uint __handle({spelling});\n");
                format!("{wrapper}{{__handle(a{index})}}")
            }
            None if width.is_some() => format!("at(a{index}, i)"),
            None => format!("a{index}"),
        });
    }
    let mut call = format!("{function}({})", arguments.join(", "));
    if let Some(width) = width {
        call = format!("EACH({width}, {call})");
    }
    if let Some((_, lost_bits)) = coarse {
        call = format!("coarse<{lost_bits}>({call})");
    }
    if symbol.contains("_Atomic") && *name != "atomic_init" {
        let order = parameters.iter().position(|it| it.name == "memory_order");
        call = format!("order({}), {call}", order.map_or("", |index| &arguments[index]));
    }
    let declared = declared.join(", ");
    Some(text + &format!("extern \"C\" auto {symbol}({declared}) {{ return {call}; }}\n"))
}

/// A type in the library's language and, for an image or a sampler, the struct that stands for it.
fn spell(&Type { name, width, space }: &Type) -> Option<(String, Option<String>)> {
    if let Some(image) = name.strip_prefix("ocl_image") {
        let (shape, access) = image.rsplit_once('_')?;
        let access = [("ro", "read_only"), ("wo", "write_only"), ("rw", "read_write")]
            .into_iter()
            .find(|(code, _)| *code == access && !shape.contains("msaa"))?;
        let wrapper = format!("Image<{}, {}>", shape.get(..1)?, shape.ends_with("depth"));
        return Some((format!("{} image{shape}_t", access.1), Some(wrapper)));
    }
    let value = match name {
        "ocl_sampler" => return Some(("sampler_t".into(), Some("Sampler".into()))),
        "ocl_event" => "event_t".into(),
        "memory_order" | "memory_scope" => "uint".into(),
        _ if name.contains('_') => return None,
        _ if width > 1 => format!("vec<{name}, {width}>"),
        _ => name.into(),
    };
    Some((space.map_or(value.clone(), |space| format!("__{space} {value} *")), None))
}

/// The library's function for a built-in one, and whether it is written for scalars alone.
fn function(name: &str) -> Option<(String, bool)> {
    let name = name.replace("atom_", "atomic_").replace("atomic_fetch_", "atomic_");
    let name = name.trim_end_matches("_explicit");
    if let Some(&is_per_lane) = IS_PER_LANE.get(name) {
        return Some((name.into(), is_per_lane));
    }
    let families = [conversion, load_or_store, fold, packed_dot, image_access, block_access];
    Some((families.iter().find_map(|family| family(name))?, false))
}

/// Splits `float4_rtz` into `float4` and `RTZ`.
fn split_rounding(name: &str) -> (&str, String) {
    match name.rsplit_once('_') {
        Some((rest, mode @ ("rte" | "rtz" | "rtp" | "rtn"))) => (rest, mode.to_uppercase()),
        _ => (name, "DEFAULT".into()),
    }
}

/// Splits `float4` into `float` and `4`.
fn split_width(name: &str) -> (&str, &str) {
    let (rest, width) = name.split_at(name.trim_end_matches(char::is_numeric).len());
    (rest, if width.is_empty() { "1" } else { width })
}

fn conversion(name: &str) -> Option<String> {
    let (name, mode) = split_rounding(name.strip_prefix("convert_")?);
    let (to, _) = split_width(name.trim_end_matches("_sat"));
    let types = ["char", "short", "int", "long", "half", "float", "double"];
    let is_known = types.contains(&to.trim_start_matches('u'));
    is_known.then(|| format!("convert_all<{to}, {}, {mode}>", name.ends_with("_sat")))
}

fn load_or_store(name: &str) -> Option<String> {
    let (name, mode) = split_rounding(name);
    let (name, width) = split_width(name);
    let is_aligned = name.ends_with("a_half");
    match name {
        "vload" | "vstore" => Some(format!("{name}<{width}>")),
        "vload_half" | "vloada_half" => Some(format!("vload_half<{width}, {is_aligned}>")),
        "vstore_half" | "vstorea_half" => {
            Some(format!("vstore_half<{width}, {is_aligned}, {mode}>"))
        }
        _ => None,
    }
}

/// Reductions, scans and votes, such as `sub_group_scan_inclusive_add`.
fn fold(name: &str) -> Option<String> {
    let scopes = [
        ("work_group_", "WORK_GROUP"),
        ("sub_group_non_uniform_", "ACTIVE_LANES"),
        ("sub_group_clustered_", "ACTIVE_LANES"),
        ("sub_group_", "SUB_GROUP"),
        ("intel_sub_group_", "SUB_GROUP"),
    ];
    let (name, scope) =
        scopes.iter().find_map(|&(prefix, scope)| Some((name.strip_prefix(prefix)?, scope)))?;
    let name = match name {
        "all" => "reduce_logical_and",
        "any" => "reduce_logical_or",
        _ => name,
    };
    let part = PARTS.iter().position(|part| name.starts_with(part.0))?;
    let operation = OPERATIONS.iter().position(|it| it.0 == &name[PARTS[part].0.len()..])?;
    Some(format!("fold<{scope}, {part}, {operation}>"))
}

/// Such as `dot_acc_sat_4x8packed_us_int`, where `us` means unsigned times signed.
fn packed_dot(name: &str) -> Option<String> {
    let (function, types) = name.split_once("_4x8packed_")?;
    let [x, y] = [0, 1].map(|at| if types.get(at..=at) == Some("u") { "uchar" } else { "char" });
    matches!(function, "dot" | "dot_acc_sat").then(|| format!("{function}_4x8packed<{x}, {y}>"))
}

fn image_access(name: &str) -> Option<String> {
    let (access, suffix) = name.split_once("_image")?;
    let types = [("f", "float"), ("h", "half"), ("i", "int"), ("ui", "uint")];
    let (_, component) = types.iter().find(|(code, _)| *code == suffix)?;
    match access {
        "read" => Some(format!("read_image<{component}>")),
        "write" => Some("write_image".into()),
        _ => None,
    }
}

/// Such as `intel_sub_group_block_read_us4`, where `us` means `ushort`.
fn block_access(name: &str) -> Option<String> {
    let (name, width) = split_width(name.strip_prefix("intel_sub_group_block_")?);
    let (access, suffix) = name.split_once('_').unwrap_or((name, "ui"));
    let types = [("uc", "uchar"), ("us", "ushort"), ("ui", "uint"), ("ul", "ulong")];
    let (_, element) = types.iter().find(|(code, _)| *code == suffix)?;
    matches!(access, "read" | "write").then(|| format!("block_{access}<{element}, {width}>"))
}
