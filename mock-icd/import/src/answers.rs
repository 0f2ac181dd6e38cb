//! From the value of a row to the answer that the driver gave.

use cltape_api::info::{self, Type};
use cltape_api::{Value, cl};
use cltape_profile::queries::{self, VERSIONED_LISTS};
use cltape_profile::values;

use crate::labels::{Format, Meaning};
use crate::{numbers, words};

const VERSIONS: [u32; 3] =
    [cl::CL_PLATFORM_VERSION, cl::CL_DEVICE_VERSION, cl::CL_DEVICE_OPENCL_C_VERSION];

pub(crate) const EXTENSIONS: [u32; 2] = [cl::CL_PLATFORM_EXTENSIONS, cl::CL_DEVICE_EXTENSIONS];

/// The answers in a row that stands by itself.
pub(crate) fn of_row(meaning: &Meaning, text: &str, format: Format) -> Option<Vec<(u32, Value)>> {
    let (queries, parts): (Vec<u32>, Vec<String>) = match meaning {
        Meaning::One(query) => (vec![*query], vec![text.into()]),
        Meaning::Several(queries) => {
            let is_version = pattern!(r"^[0-9]{1,2}\.[0-9]{1,2}$").is_match(text);
            let numbers =
                numbers::list(&if is_version { text.replace('.', " ") } else { text.into() });
            let numbers = numbers.filter(|all| (1..=queries.len()).contains(&all.len()))?;
            (queries.clone(), numbers.iter().map(u64::to_string).collect())
        }
        Meaning::Architecture => (
            vec![cl::CL_DEVICE_ADDRESS_BITS, cl::CL_DEVICE_ENDIAN_LITTLE],
            text.split(',').map(|part| part.trim().into()).collect(),
        ),
        Meaning::NvidiaTopology => {
            let (domain, [bus, device, function]) = pci(text)?;
            let of_domain = queries::named("CL_DEVICE_PCI_DOMAIN_ID_NV")?.value;
            let parts = [bus, device << 3 | function].into_iter().chain(domain);
            (
                vec![cl::CL_DEVICE_PCI_BUS_ID_NV, cl::CL_DEVICE_PCI_SLOT_ID_NV, of_domain],
                parts.map(|part| part.to_string()).collect(),
            )
        }
        Meaning::Supports(query) => {
            let config = if yes_or_no(text)? { required_config(*query) } else { 0 };
            (vec![*query], vec![config.to_string()])
        }
        _ => Default::default(),
    };
    let pairs = queries.into_iter().zip(parts);
    pairs.map(|(query, part)| Some((query, answer(query, &part, format)?))).collect()
}

/// What the spec demands of `double` or `half`.
fn required_config(query: u32) -> u64 {
    let of_double =
        cl::CL_FP_DENORM | cl::CL_FP_FMA | cl::CL_FP_ROUND_TO_ZERO | cl::CL_FP_ROUND_TO_INF;
    let more = if query == cl::CL_DEVICE_DOUBLE_FP_CONFIG { of_double } else { 0 };
    cl::CL_FP_INF_NAN | cl::CL_FP_ROUND_TO_NEAREST | more
}

fn answer(query: u32, text: &str, format: Format) -> Option<Value> {
    let text = if matches!(text, "(n/a)" | "n/a") { "" } else { text };
    let kind = info::type_of(query);
    let value = match (kind, query) {
        (Type::Text, _) => string(query, text),
        _ if VERSIONED_LISTS.contains(&query) => versioned(text)?,
        (_, cl::CL_DEVICE_PCI_BUS_INFO_KHR) => {
            let (domain, address) = pci(text)?;
            values::ints([domain.unwrap_or(0)].into_iter().chain(address))
        }
        (_, cl::CL_DEVICE_TOPOLOGY_AMD) => amd_topology(text)?,
        (_, cl::CL_DEVICE_COMPUTE_UNITS_BITFIELD_ARM | cl::CL_DEVICE_JOB_SLOTS_ARM)
            if format == Format::Human =>
        {
            Value::Int(bit_ranges(text)?)
        }
        (Type::Raw, _) => Value::from_bytes(&hex::decode(text.replace('-', "")).ok()?),
        (Type::Symbol(_), _) => Value::Int(constant(query, text)?),
        (Type::Uints | Type::Properties(_), _) => values::ints(constants(query, text)?),
        (Type::Sizes, _) => {
            let fewest = if query == cl::CL_DEVICE_MAX_WORK_ITEM_SIZES { 3 } else { 1 };
            values::ints(numbers::list(text).filter(|list| list.len() >= fewest)?)
        }
        _ if matches!(kind, Type::Flags(_)) || words::has_constants(query) => {
            Value::Int(constants(query, text)?.into_iter().fold(0, |all, flag| all | flag))
        }
        _ => Value::Int(numbers::quantity(query, text)?),
    };
    let largest = value.ints().iter().copied().fold(value.int(), u64::max);
    (kind.element_size() != 4 || largest <= u32::MAX.into()).then_some(value)
}

fn string(query: u32, text: &str) -> Value {
    let text = if text == "None" && EXTENSIONS.contains(&query) { "" } else { text };
    let mut text = pattern!(r" *\t[ \t]*").replace_all(text, " ").into_owned();
    // This list is one long word, which a wrap breaks anywhere.
    if query == cl::CL_DEVICE_BUILT_IN_KERNELS {
        text.retain(|letter| letter != ' ');
    }
    // The spec has a space after the number. Pastes lose it, and pyopencl for one relies on it.
    if VERSIONS.contains(&query) && pattern!(r"^OpenCL (C )?\d+\.\d+$").is_match(&text) {
        text.push(' ');
    }
    values::text(&text)
}

pub(crate) fn yes_or_no(text: &str) -> Option<bool> {
    constant(cl::CL_DEVICE_AVAILABLE, text).filter(|answer| *answer <= 1).map(|answer| answer != 0)
}

fn constant(query: u32, word: &str) -> Option<u64> {
    let word = word.split_whitespace().collect::<Vec<_>>().join(" ");
    let beside = || {
        let (name, number) = word.strip_suffix(')')?.split_once(" (")?;
        let is_unknown = name.trim_end_matches('>').ends_with("nknown");
        words::constant(query, name).or(numbers::whole(number).filter(|_| is_unknown))
    };
    words::constant(query, &word).or_else(|| numbers::whole(&word)).or_else(beside)
}

fn constants(query: u32, text: &str) -> Option<Vec<u64>> {
    let text = text.trim_start_matches('[').trim_end_matches(']');
    let split_at = |separators: &[char]| -> Option<Vec<u64>> {
        let words = text.split(separators).filter(|word| !word.trim().is_empty());
        words.map(|word| constant(query, word)).collect()
    };
    split_at(&[',', '|']).or_else(|| split_at(&[',', '|', ' ']))
}

/// Names, each followed by "0x400000 (1.0.0)" or by ":0x400000".
fn versioned(text: &str) -> Option<Value> {
    let entry = pattern!(r"(OpenCL\s+C|[^\s:()]+)[\s:]+(0x[[:xdigit:]]+|0\b)(?:\s*\([\d. ]*\))?");
    if !entry.replace_all(text, "").trim().is_empty() {
        return None;
    }
    let entries = entry.captures_iter(text).map(|entry| {
        let name = entry[1].split_whitespace().collect::<Vec<_>>().join(" ");
        Some((name, u32::try_from(numbers::whole(&entry[2])?).ok()?))
    });
    Some(values::versioned(entries.collect::<Option<Vec<_>>>()?))
}

/// The domain, if it is given, and the bus, device and function.
fn pci(text: &str) -> Option<(Option<u64>, [u64; 3])> {
    if let Some(parts) = pattern!(r"^PCI\[\s*B#(\d+),\s*D#(\d+),\s*F#(\d+)\s*\]$").captures(text) {
        let [bus, device, function] = parts.extract().1.map(|part| part.parse().ok());
        return Some((None, [bus?, device?, function?]));
    }
    let parts = pattern!(r"^PCI-E,\s+(?:(\w+):)?(\w+):(\w+)\.(\d+)$").captures(text)?;
    let part = |at| u64::from_str_radix(parts.get(at)?.as_str(), 16).ok();
    Some((part(1), [part(2)?, part(3)?, part(4)?]))
}

/// A `cl_device_topology_amd`: its type, and the address in its last three bytes.
fn amd_topology(text: &str) -> Option<Value> {
    let mut bytes = [0; 24];
    if !text.is_empty() {
        bytes[0] = 1;
        bytes[21..].copy_from_slice(&pci(text)?.1.map(|part| part as u8));
    }
    Some(Value::from_bytes(&bytes))
}

/// The bits of "0-3, 16".
fn bit_ranges(text: &str) -> Option<u64> {
    let mut ranges = text.split(',').map(str::trim).filter(|range| !range.is_empty());
    ranges.try_fold(0, |bits, range| {
        let (first, last) = range.split_once('-').unwrap_or((range, range));
        let mut each = first.parse().ok()?..=last.parse().ok()?;
        each.try_fold(bits, |bits, bit| Some(bits | 1u64.checked_shl(bit)?))
    })
}

#[cfg(test)]
mod tests {
    use cltape_api::{Value, cl};
    use cltape_profile::values;

    use super::{Format, Meaning, answer, bit_ranges, of_row, pci};

    #[test]
    fn a_value_is_read_by_the_type_of_its_query() {
        let gpu = Value::Int(cl::CL_DEVICE_TYPE_GPU | cl::CL_DEVICE_TYPE_DEFAULT);
        let versions = values::versioned([("OpenCL C".to_owned(), 0x40_2000)]);
        for (query, text, expected) in [
            (cl::CL_DEVICE_TYPE, "Default, GPU", Some(gpu.clone())),
            (cl::CL_DEVICE_TYPE, "CL_DEVICE_TYPE_GPU | CL_DEVICE_TYPE_DEFAULT", Some(gpu)),
            (cl::CL_DEVICE_TYPE, "Toaster", None),
            (cl::CL_DEVICE_IMAGE_SUPPORT, "Yes", Some(Value::Int(1))),
            (cl::CL_DEVICE_LOCAL_MEM_TYPE, "Global", Some(Value::Int(cl::CL_GLOBAL.into()))),
            (cl::CL_DEVICE_MAX_WORK_ITEM_SIZES, "256x128x64", Some(values::ints([256, 128, 64]))),
            (cl::CL_DEVICE_VERSION, "OpenCL 1.2", Some(values::text("OpenCL 1.2 "))),
            (cl::CL_DEVICE_EXTENSIONS, "None", Some(values::text(""))),
            (cl::CL_DEVICE_OPENCL_C_ALL_VERSIONS, "OpenCL C  0x402000 (1.2.0)", Some(versions)),
            (cl::CL_DEVICE_MAX_COMPUTE_UNITS, "4294967296", None),
        ] {
            assert_eq!(answer(query, text, Format::Human), expected, "{text}");
        }
    }

    #[test]
    fn one_row_may_answer_several_queries() {
        let sizes = [cl::CL_DEVICE_IMAGE2D_MAX_WIDTH, cl::CL_DEVICE_IMAGE2D_MAX_HEIGHT];
        let read = |text| of_row(&Meaning::Several(sizes.into()), text, Format::Human);
        let expected = vec![(sizes[0], Value::Int(8192)), (sizes[1], Value::Int(4096))];
        assert_eq!(read("8192x4096 pixels"), Some(expected));
        assert_eq!(read("1x2x3 pixels"), None);
    }

    #[test]
    fn addresses_and_ranges_of_bits() {
        assert_eq!(pci("PCI-E, 0001:0a:1f.2"), Some((Some(1), [10, 31, 2])));
        assert_eq!(pci("PCI[ B#3, D#0, F#1 ]"), Some((None, [3, 0, 1])));
        assert_eq!(["0-3, 16", "64"].map(bit_ranges), [Some(0x1_000F), None]);
    }
}
