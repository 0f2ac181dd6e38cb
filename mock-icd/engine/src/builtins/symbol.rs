//! Reads the name and the parameter types of a built-in function from its mangled symbol.
//!
//! The format is that of the Itanium C++ ABI, of which built-in functions use a small part.

/// The type of a parameter. `const`, `volatile` and `_Atomic` do not change how it is passed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Type<'a> {
    /// A scalar type as OpenCL C spells it, or a name such as `ocl_image2d_ro` or `memory_order`.
    pub name: &'a str,
    pub width: u32,
    /// The address space, if this is a pointer.
    pub space: Option<&'static str>,
}

#[derive(Debug, PartialEq, Eq)]
pub(super) struct Signature<'a> {
    pub name: &'a str,
    pub parameters: Vec<Type<'a>>,
}

const SCALARS: [(&str, &str); 14] = [
    ("v", "void"),
    ("b", "bool"),
    ("a", "char"),
    ("c", "char"),
    ("h", "uchar"),
    ("s", "short"),
    ("t", "ushort"),
    ("i", "int"),
    ("j", "uint"),
    ("l", "long"),
    ("m", "ulong"),
    ("Dh", "half"),
    ("f", "float"),
    ("d", "double"),
];
const SPACES: [&str; 5] = ["private", "global", "constant", "local", "generic"];

impl<'a> Signature<'a> {
    pub(super) fn parse(symbol: &'a str) -> Option<Self> {
        let mut parser = Parser { rest: symbol.strip_prefix("_Z")?, seen: Vec::new() };
        let mut signature = Signature { name: parser.name()?, parameters: Vec::new() };
        while !matches!(parser.rest, "" | "v") {
            signature.parameters.push(parser.parameter()?);
        }
        Some(signature)
    }
}

impl std::fmt::Display for Signature<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        let parameters = self.parameters.iter().map(|&Type { name, width, space }| {
            let value = if width > 1 { format!("{name}{width}") } else { name.into() };
            space.map_or(value.clone(), |space| format!("{space} {value} *"))
        });
        write!(f, "{}({})", self.name, parameters.collect::<Vec<_>>().join(", "))
    }
}

struct Parser<'a> {
    rest: &'a str,
    /// The types that `S_`, `S0_`, `S1_` and so on stand for.
    seen: Vec<Type<'a>>,
}

impl<'a> Parser<'a> {
    fn eat(&mut self, prefix: &str) -> bool {
        self.rest.strip_prefix(prefix).map(|rest| self.rest = rest).is_some()
    }

    /// The text before the next underscore, which is skipped too.
    fn field(&mut self) -> Option<&'a str> {
        let field;
        (field, self.rest) = self.rest.split_once('_')?;
        Some(field)
    }

    /// An identifier, which follows its length.
    fn name(&mut self) -> Option<&'a str> {
        let (length, rest) = self.rest.split_at(self.rest.find(|it: char| !it.is_ascii_digit())?);
        let name;
        (name, self.rest) = rest.split_at_checked(length.parse().ok()?)?;
        Some(name)
    }

    fn parameter(&mut self) -> Option<Type<'a>> {
        if !self.eat("P") {
            return self.value();
        }
        let mut space = 0;
        if self.eat("U3AS") {
            let digit;
            (digit, self.rest) = self.rest.split_at_checked(1)?;
            space = digit.parse().ok()?;
        }
        self.rest = self.rest.trim_start_matches(['V', 'K']);
        let target = self.value()?;
        let pointer = Type { space: Some(target.space.unwrap_or(SPACES.get(space)?)), ..target };
        // The qualified type counts as seen, and then the pointer to it.
        self.seen.extend([pointer; 2]);
        Some(pointer)
    }

    fn value(&mut self) -> Option<Type<'a>> {
        if self.eat("S") {
            let number = self.field()?;
            let index = if number.is_empty() { 0 } else { number.parse::<usize>().ok()? + 1 };
            return self.seen.get(index).copied();
        }
        let found = if self.eat("Dv") {
            Type { width: self.field()?.parse().ok()?, ..self.scalar()? }
        } else if self.eat("U7_Atomic") {
            self.scalar()?
        } else if let Some(scalar) = self.scalar() {
            return Some(scalar);
        } else {
            Type { name: self.name()?, width: 1, space: None }
        };
        self.seen.push(found);
        Some(found)
    }

    fn scalar(&mut self) -> Option<Type<'a>> {
        let &(_, name) = SCALARS.iter().find(|(code, _)| self.eat(code))?;
        Some(Type { name, width: 1, space: None })
    }
}

#[cfg(test)]
mod tests {
    use super::Signature;

    #[test]
    fn symbols_are_read() {
        for (symbol, expected) in [
            ("_Z15sub_group_electv", "sub_group_elect()"),
            ("_Z6selectDv4_DhS_Dv4_s", "select(half4, half4, short4)"),
            ("_Z6vload3jPU3AS2Kh", "vload3(uint, constant uchar *)"),
            ("_Z5fractDv2_fPS_", "fract(float2, private float2 *)"),
            (
                "_Z1fPU3AS4VU7_AtomiciPU3AS4i12memory_orderS4_",
                "f(generic int *, generic int *, memory_order, memory_order)",
            ),
        ] {
            assert_eq!(Signature::parse(symbol).unwrap().to_string(), expected);
        }
    }

    #[test]
    fn other_symbols_are_refused() {
        for symbol in ["helper", "_Z", "_Z9sin", "_Z3sinS_", "_Z3sinPU3AS9f", "_Z3sinPPf"] {
            assert_eq!(Signature::parse(symbol), None, "{symbol}");
        }
    }
}
