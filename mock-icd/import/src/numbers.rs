//! Numbers as programs print them: with bases, units, fractions and groups of digits.

use cltape_api::cl;
use cltape_profile::queries;

use crate::labels::Format;

const KIB: u64 = 1 << 10;
const MIB: u64 = 1 << 20;

#[derive(Clone, Copy, PartialEq)]
enum Unit {
    /// No unit, or the only one that the query can have.
    Plain,
    Bits,
    Bytes(u64),
    Hertz(u64),
}

/// Programs that print memory mean powers of 1,024, however they spell the unit.
fn unit(word: &str) -> Option<Unit> {
    Some(match word.to_ascii_lowercase().trim_end_matches('s') {
        _ if word.eq_ignore_ascii_case("s") => return None,
        "" | "pixel" | "px" | "image" | "n" | "nanosecond" | "c" => Unit::Plain,
        "bit" => Unit::Bits,
        "b" | "byte" => Unit::Bytes(1),
        "k" | "kb" | "kib" | "kbyte" | "kilobyte" => Unit::Bytes(KIB),
        "mb" | "mib" | "mbyte" | "megabyte" => Unit::Bytes(MIB),
        "gb" | "gib" | "gbyte" | "gigabyte" => Unit::Bytes(1 << 30),
        "khz" => Unit::Hertz(1_000),
        "mhz" => Unit::Hertz(1_000_000),
        "ghz" => Unit::Hertz(1_000_000_000),
        _ => return None,
    })
}

/// What turns a number with this unit into the query's answer, as a fraction.
fn scale(query: u32, unit: Unit) -> Option<(u64, u64)> {
    let counts_bytes = || {
        let name = queries::name(query);
        name.contains("_SIZE") && !name.contains("WORK") && !name.contains("ARRAY")
    };
    match (unit, query) {
        (Unit::Plain, _) => Some((1, 1)),
        (Unit::Hertz(hertz), cl::CL_DEVICE_MAX_CLOCK_FREQUENCY) => Some((hertz, 1_000_000)),
        (Unit::Hertz(_), _) | (_, cl::CL_DEVICE_MAX_CLOCK_FREQUENCY) => None,
        (Unit::Bytes(bytes), cl::CL_DEVICE_MEM_BASE_ADDR_ALIGN) => Some((bytes * 8, 1)),
        (Unit::Bytes(1), _) => Some((1, 1)),
        (Unit::Bytes(bytes), _) => counts_bytes().then_some((bytes, 1)),
        (Unit::Bits, _) => Some((1, if counts_bytes() { 8 } else { 1 })),
    }
}

/// "4096", "0x10de" or "1002h", and then perhaps a comment in brackets.
pub(crate) fn whole(text: &str) -> Option<u64> {
    let word = text.split('(').next()?.trim();
    match word.strip_prefix("0x").or(word.strip_prefix("0X")).or(word.strip_suffix('h')) {
        Some(digits) => u64::from_str_radix(digits, 16).ok(),
        None => word.parse().ok(),
    }
}

/// The answer to a query: "600MHz", "1.5 GB", "4,096 (MB)", "498 MB 386 KB" or "49152 (48KiB)".
pub(crate) fn quantity(query: u32, text: &str) -> Option<u64> {
    let (figure, comment) = text.split_once('(').unwrap_or((text, ""));
    let comment = unit(comment.trim_end_matches(')')).unwrap_or(Unit::Plain);
    if let Some(number) = whole(figure).filter(|_| comment == Unit::Plain) {
        return Some(number);
    }
    let (mut rest, mut sum, mut largest) = (figure.trim(), None, u64::MAX);
    while !rest.is_empty() {
        let term = pattern!(r"^([0-9][0-9.,']*|[0-9]{1,3}(?: [0-9]{3})+)[ -]*([A-Za-z]+\s*|$)");
        let (all, [digits, word]) = term.captures(rest)?.extract();
        let unit = if word.is_empty() { comment } else { unit(word.trim())? };
        let (times, per) = scale(query, unit)?;
        // OpenCV gives a size in parts, each with a smaller unit than the last.
        if times >= largest || (sum.is_some() && !matches!(unit, Unit::Bytes(_))) {
            return None;
        }
        let (number, tenths) = decimal(digits, times / per)?;
        let part = number.checked_mul(times.into())? / (tenths * u128::from(per));
        sum = Some(sum.unwrap_or(0u64).checked_add(part.try_into().ok()?)?);
        (rest, largest) = (&rest[all.len()..], times);
    }
    sum
}

/// A number as a fraction. `None` where a mark may begin either a fraction or a group of digits.
fn decimal(digits: &str, scale: u64) -> Option<(u128, u128)> {
    let number = digits.replace([',', '.', '\'', ' '], "").parse::<u64>().ok()?.into();
    if pattern!(r"^[0-9]+(?:\.0{1,2})?$|^[0-9]{1,3}(?:(?:\.[0-9]{3}){2,}|(?:[,' ][0-9]{3})+)$")
        .is_match(digits)
        && scale < 1 << 30
    {
        let zeros = digits.split_once('.').map_or(0, |parts| parts.1.len());
        return Some((number, if zeros > 2 { 1 } else { 10u128.pow(zeros as u32) }));
    }
    let (before, mark, after) = match digits.find([',', '.']) {
        Some(at) => (&digits[..at], &digits[at..=at], &digits[at + 1..]),
        None => (digits, ".", ""),
    };
    let is_digits = |part: &str| part.bytes().all(|letter| letter.is_ascii_digit());
    // "7,645 GB" and "1.024 MB" are each read in two ways, by the writer's country.
    let is_ambiguous =
        after.len() == 3 && (mark == "," || (before.len() == 1 && (KIB..=MIB).contains(&scale)));
    (is_digits(before) && is_digits(after) && scale > 1 && !is_ambiguous)
        .then(|| Some((number, 10u128.checked_pow(after.len().try_into().ok()?)?)))?
        .filter(|_| after.len() < 20)
}

/// The numbers in "16384x16384 pixels", "16 / 16 (cl_khr_fp16)", "[4, 8, 16]" or "(4 8 16)".
pub(crate) fn list(text: &str) -> Option<Vec<u64>> {
    let comments = pattern!(r"\([^)]*[A-WYZa-wyz][^)]*\)?|pixels|SHORT|INT|LONG|FLOAT|DOUBLE");
    let text = comments.replace_all(text, " ");
    let is_separator = |letter: char| letter.is_whitespace() || "xX×*/;:[](){}".contains(letter);
    let words: Vec<_> = text.split(is_separator).filter(|word| !word.is_empty()).collect();
    // Commas group digits where something else separates the numbers: "1,024 x 1,024 x 64".
    let split = |word: &str| -> Vec<Option<u64>> {
        if words.len() > 1 && pattern!(r"^[0-9]{1,3}(,[0-9]{3})+,?$").is_match(word) {
            return vec![word.replace(',', "").parse().ok()];
        }
        let parts = word.split(',').filter(|part| !part.is_empty());
        parts
            .map(|part| part.parse().ok().filter(|_| part == "0" || !part.starts_with('0')))
            .collect()
    };
    words.iter().flat_map(|word| split(word)).collect()
}

/// Why no device gives this answer. Such a figure was printed with no unit, or with a wrong one.
pub(crate) fn doubt(query: u32, answer: u64, format: Format) -> Option<&'static str> {
    let (least, most) = match query {
        cl::CL_DEVICE_GLOBAL_MEM_SIZE | cl::CL_DEVICE_MAX_MEM_ALLOC_SIZE => (MIB, 1 << 46),
        cl::CL_DEVICE_LOCAL_MEM_SIZE => (KIB, 15 * MIB),
        cl::CL_DEVICE_MAX_CONSTANT_BUFFER_SIZE => (KIB, u64::MAX),
        cl::CL_DEVICE_MAX_CLOCK_FREQUENCY => (0, 100_000),
        _ => return None,
    };
    match answer {
        0 => None,
        // clinfo prints what the driver gave, so even an odd figure of its is right.
        _ if matches!(format, Format::Human | Format::Json) => None,
        _ if answer < least => Some("it is too small for a number of bytes; add its unit"),
        // The SDKs print the right units, and VC4CL really has 256 MiB of local memory.
        _ if format.is_fixed() => None,
        _ => (answer > most).then_some("it is too large for its unit; correct the unit"),
    }
}

#[cfg(test)]
mod tests {
    use cltape_api::cl;

    use super::{list, quantity};

    #[test]
    fn sizes_have_bases_units_fractions_and_groups() {
        for (text, expected) in [
            ("4096", Some(4096)),
            ("0x10de", Some(0x10de)),
            ("1002h", Some(0x1002)),
            ("32 MByte", Some(32 << 20)),
            ("49152 (48KiB)", Some(49152)),
            ("4096 (MB)", Some(4096 << 20)),
            ("1.5 GB", Some(3 << 29)),
            ("1,5 GiB", Some(3 << 29)),
            ("2 GB", Some(2 << 30)),
            ("48.00 KB", Some(48 << 10)),
            ("4,096 MB", Some(4096 << 20)),
            ("4 294 967 296 bytes", Some(1 << 32)),
            ("4.294.967.296", Some(1 << 32)),
            ("1 GB 498 MB 3 B", Some((1522 << 20) + 3)),
            ("7,645 GB", None),
            ("1.024 MB", None),
            ("49.152", None),
            ("1 MB 2 MB", None),
            ("12 apples", None),
            ("600 MHz", None),
            ("-1", None),
            ("99999999999999999 GB", None),
        ] {
            assert_eq!(quantity(cl::CL_DEVICE_GLOBAL_MEM_SIZE, text), expected, "{text}");
        }
    }

    #[test]
    fn a_unit_must_fit_its_query() {
        for (query, text, expected) in [
            (cl::CL_DEVICE_MAX_CLOCK_FREQUENCY, "600MHz", Some(600)),
            (cl::CL_DEVICE_MAX_CLOCK_FREQUENCY, "1.53 GHz", Some(1530)),
            (cl::CL_DEVICE_MEM_BASE_ADDR_ALIGN, "1024 bits (128 bytes)", Some(1024)),
            (cl::CL_DEVICE_MEM_BASE_ADDR_ALIGN, "128 bytes", Some(1024)),
            (cl::CL_DEVICE_ADDRESS_BITS, "64-bit", Some(64)),
            (cl::CL_DEVICE_MAX_COMPUTE_UNITS, "16 KB", None),
        ] {
            assert_eq!(quantity(query, text), expected, "{text}");
        }
    }

    #[test]
    fn a_list_may_have_any_brackets_and_separators() {
        for text in [
            "1024x512x64",
            "[1024, 512, 64]",
            "[ 1024 512 64 ]",
            "(1024,512,64)",
            "{1024; 512; 64}",
            "1024 / 512 / 64 (max)",
            "1,024 × 512 × 64",
        ] {
            assert_eq!(list(text), Some(vec![1024, 512, 64]), "{text}");
        }
        assert_eq!(["1,024", "1.024 x 1.024", "many"].map(list), [None, None, None]);
    }
}
