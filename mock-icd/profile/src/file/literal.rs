//! How an answer is spelt in a file.

use std::fmt;

use cltape_api::info::{self, Type};
use cltape_api::{Group, Value, cl};
use cltape_ron::unknown;
use ron::value::RawValue;
use serde::de::Error;
use serde::{Deserialize, Deserializer};

use crate::queries::{self, VERSIONED_LISTS};
use crate::values;

const UNITS: [(&str, u64); 3] = [("GiB", 1 << 30), ("MiB", 1 << 20), ("KiB", 1 << 10)];

const PACKED_VERSIONS: [u32; 4] = [
    cl::CL_PLATFORM_NUMERIC_VERSION,
    cl::CL_DEVICE_NUMERIC_VERSION,
    cl::CL_DEVICE_OPENCL_C_NUMERIC_VERSION_KHR,
    cl::CL_DEVICE_CXX_FOR_OPENCL_NUMERIC_VERSION_EXT,
];

/// The answers that count bytes, which read best with a unit.
const BYTE_COUNTS: [u32; 11] = [
    cl::CL_DEVICE_GLOBAL_MEM_SIZE,
    cl::CL_DEVICE_MAX_MEM_ALLOC_SIZE,
    cl::CL_DEVICE_GLOBAL_MEM_CACHE_SIZE,
    cl::CL_DEVICE_LOCAL_MEM_SIZE,
    cl::CL_DEVICE_MAX_CONSTANT_BUFFER_SIZE,
    cl::CL_DEVICE_PRINTF_BUFFER_SIZE,
    cl::CL_DEVICE_MAX_GLOBAL_VARIABLE_SIZE,
    cl::CL_DEVICE_GLOBAL_VARIABLE_PREFERRED_TOTAL_SIZE,
    cl::CL_DEVICE_QUEUE_ON_DEVICE_PREFERRED_SIZE,
    cl::CL_DEVICE_QUEUE_ON_DEVICE_MAX_SIZE,
    cl::CL_DEVICE_PIPE_MAX_PACKET_SIZE,
];

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Literal {
    /// A name or a number, without quotes.
    Bare(String),
    Text(String),
    /// The very bytes of an answer, whatever its type.
    Bytes(Vec<u8>),
    List(Vec<Literal>),
}

impl<'de> Deserialize<'de> for Literal {
    /// RON cannot say whether a name comes next, so the value is taken as text and read again.
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Literal, D::Error> {
        let raw = Box::<RawValue>::deserialize(input)?;
        let text = raw.trim().get_ron();
        let literal = match text.as_bytes() {
            [b'[', inner @ ..] if inner.trim_ascii_start().starts_with(b"[") => {
                return Err(D::Error::custom("no answer is a list of lists"));
            }
            [b'[', ..] => ron::from_str(text).map(Literal::List),
            [b'"', ..] | [b'r', b'"' | b'#', ..] => ron::from_str(text).map(Literal::Text),
            [b'b', b'"', ..] => ron::from_str(text).map(|value| match value {
                ron::Value::Bytes(bytes) => Literal::Bytes(bytes),
                _ => Literal::Bare(text.into()),
            }),
            _ => Ok(Literal::Bare(text.into())),
        };
        literal.map_err(|error| D::Error::custom(error.code))
    }
}

impl fmt::Display for Literal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Literal::Bare(word) => f.write_str(word),
            Literal::Text(text) => write!(f, "{text:?}"),
            Literal::Bytes(bytes) => write!(f, "b\"{}\"", bytes.escape_ascii()),
            Literal::List(items) => {
                let items: Vec<_> = items.iter().map(Literal::to_string).collect();
                write!(f, "[{}]", items.join(", "))
            }
        }
    }
}

impl Literal {
    /// A name or a number, with or without quotes.
    pub(crate) fn word(&self) -> String {
        match self {
            Literal::Text(text) => text.clone(),
            other => other.to_string(),
        }
    }

    /// A list, for which one element may stand.
    pub(crate) fn items(&self) -> &[Literal] {
        match self {
            Literal::List(items) => items,
            only => std::slice::from_ref(only),
        }
    }

    pub(crate) fn number(&self) -> Result<u64, String> {
        let word = self.word();
        let unit = UNITS.iter().find_map(|(name, size)| Some((word.strip_suffix(name)?, *size)));
        let (digits, unit) = unit.unwrap_or((&word, 1));
        let digits = digits.trim().replace('_', "");
        let number = match digits.strip_prefix("0x") {
            Some(digits) => u64::from_str_radix(digits, 16),
            None => digits.parse(),
        };
        number.ok().and_then(|number| number.checked_mul(unit)).ok_or_else(|| {
            format!("`{word}` is not a whole number of 64 bits, such as 256, 0x10de or \"32 KiB\"")
        })
    }

    /// A constant of a group, or a number.
    pub(crate) fn symbol(&self, group: Group) -> Result<u64, String> {
        let word = self.word();
        let names = group.symbols().map(|symbol| symbol.0);
        let value = group.value(&word).or_else(|| self.number().ok());
        value.ok_or_else(|| unknown("a constant that goes here", &word, names))
    }

    pub(crate) fn of_symbol(group: Group, value: u64) -> Literal {
        let number = || if value < 10 { value.to_string() } else { format!("{value:#x}") };
        Literal::Bare(group.name(value).map_or_else(number, String::from))
    }

    /// The answer that this stands for. `name` is the query as the file has it.
    pub(crate) fn answer(&self, query: u32, name: &str) -> Result<Value, String> {
        let kind = info::type_of(query);
        let value = match (self, kind) {
            (Literal::Bytes(bytes), Type::Strings) if bytes.iter().any(|&byte| byte != 0) => {
                return Err(format!(
                    "`{name}` gives pointers, which bytes cannot stand for; write a list of strings"
                ));
            }
            (Literal::Bytes(bytes), _) => return Ok(Value::from_bytes(bytes)),
            (Literal::Text(text), Type::Text) => values::text(text),
            (_, Type::Text) => return Err(format!("`{name}` takes text in quotes")),
            _ if VERSIONED_LISTS.contains(&query) => {
                let entries = self.items().iter().map(Literal::name_and_version);
                values::versioned(entries.collect::<Result<Vec<_>, _>>()?)
            }
            (_, Type::Raw) => hex::decode(self.word().replace('-', ""))
                .map(|bytes| Value::from_bytes(&bytes))
                .map_err(|_| format!("`{name}` takes its bytes in hexadecimal, in quotes"))?,
            (_, Type::Strings) => Value::Blobs(
                self.items().iter().map(|item| Some(item.word().as_bytes().into())).collect(),
            ),
            (_, Type::Uints | Type::Sizes) => values::ints(self.each(Literal::number)?),
            (_, Type::Properties(_)) => {
                values::ints(self.each(|item| item.symbol(Group::PropertyName))?)
            }
            (_, Type::Flags(group)) => {
                let flags = self.each(|item| item.symbol(group))?;
                Value::Int(flags.into_iter().fold(0, |all, flag| all | flag))
            }
            (_, Type::Symbol(Group::Boolean)) => Value::Int(self.boolean()?),
            (_, Type::Symbol(group)) => Value::Int(self.symbol(group)?),
            (Literal::Text(text), _) if PACKED_VERSIONS.contains(&query) => {
                let wrong = || format!("`{text}` is not a version such as \"3.0.0\"");
                Value::Int(values::parse_version(text).ok_or_else(wrong)?.into())
            }
            _ => Value::Int(self.number()?),
        };
        let largest = value.ints().iter().copied().fold(value.int(), u64::max);
        if kind.element_size() == 4 && largest > u32::MAX.into() {
            return Err(format!("`{name}` is a cl_uint, and {largest} does not fit one"));
        }
        Ok(value)
    }

    fn each(&self, read: impl Fn(&Literal) -> Result<u64, String>) -> Result<Vec<u64>, String> {
        self.items().iter().map(read).collect()
    }

    fn boolean(&self) -> Result<u64, String> {
        match self.word().as_str() {
            "true" => Ok(1),
            "false" => Ok(0),
            word => {
                self.symbol(Group::Boolean).map_err(|_| format!("`{word}` is not true or false"))
            }
        }
    }

    fn name_and_version(&self) -> Result<(String, u32), String> {
        let word = self.word();
        let parts = word.rsplit_once(' ');
        let entry =
            parts.and_then(|(name, version)| Some((name.into(), values::parse_version(version)?)));
        entry.ok_or_else(|| {
            format!("`{word}` is not a name and a version, such as \"cl_khr_icd 1.0.0\"")
        })
    }

    pub(crate) fn of_answer(query: u32, value: &Value) -> Literal {
        let number = |int: u64| Literal::Bare(int.to_string());
        let each = |spell: &dyn Fn(u64) -> Literal| {
            Literal::List(value.ints().iter().map(|&int| spell(int)).collect())
        };
        match (value, info::type_of(query)) {
            (Value::Bytes(_), _) => Literal::of_bytes(query, value),
            (Value::Blobs(strings), _) => {
                let text = |string: &[u8]| Literal::Text(String::from_utf8_lossy(string).into());
                Literal::List(strings.iter().flatten().map(|string| text(string)).collect())
            }
            (Value::Ints(_), Type::Properties(_)) => {
                each(&|int| Literal::of_symbol(Group::PropertyName, int))
            }
            (Value::Ints(_), _) => each(&number),
            (_, Type::Flags(group)) => Literal::of_flags(group, value.int()),
            (Value::Int(int @ (0 | 1)), Type::Symbol(Group::Boolean)) => {
                Literal::Bare((*int == 1).to_string())
            }
            (_, Type::Symbol(group)) => Literal::of_symbol(group, value.int()),
            _ if PACKED_VERSIONS.contains(&query) => {
                Literal::Text(values::show_version(value.int() as u32))
            }
            _ if query == cl::CL_DEVICE_VENDOR_ID => Literal::Bare(format!("{:#x}", value.int())),
            (Value::Int(size @ 1..), _) if BYTE_COUNTS.contains(&query) => {
                let unit = UNITS.iter().find(|unit| size % unit.1 == 0 && size / unit.1 < 100_000);
                let with_unit = |(name, unit): &(_, u64)| format!("{} {name}", size / unit);
                unit.map(with_unit).map_or(number(*size), Literal::Text)
            }
            _ => number(value.int()),
        }
    }

    fn of_flags(group: Group, flags: u64) -> Literal {
        let set = (0..u64::BITS).map(|bit| 1 << bit).filter(|flag| flags & flag != 0);
        Literal::List(set.map(|flag| Literal::of_symbol(group, flag)).collect())
    }

    fn of_bytes(query: u32, value: &Value) -> Literal {
        let (bytes, is_versioned) = (value.bytes(), VERSIONED_LISTS.contains(&query));
        let text = bytes.strip_suffix(&[0]).and_then(|text| str::from_utf8(text).ok());
        let entry = |(name, version)| format!("{name} {}", values::show_version(version));
        match info::type_of(query) {
            Type::Text if let Some(text) = text => Literal::Text(text.into()),
            _ if is_versioned && let Some(entries) = values::names_and_versions(value) => {
                Literal::List(entries.into_iter().map(entry).map(Literal::Text).collect())
            }
            Type::Raw if !is_versioned && queries::numbered(query).is_some() => {
                Literal::Text(hex::encode(bytes))
            }
            _ => Literal::Bytes(bytes.to_vec()),
        }
    }
}
