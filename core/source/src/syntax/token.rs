//! Preprocessing tokens, with their spellings interned.

use std::rc::Rc;

use rustc_hash::FxHashMap;

/// A spelling. Those of one byte have that byte as their number.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(crate) struct Symbol(u32);

macro_rules! known_symbols {
    ($($name:ident = $spelling:literal,)*) => {
        #[allow(non_camel_case_types, clippy::upper_case_acronyms)]
        enum Known { $($name,)* }
        const KNOWN_SPELLINGS: &[&str] = &[$($spelling,)*];
        impl Symbol {
            $(pub(crate) const $name: Symbol = Symbol(256 + Known::$name as u32);)*
        }
    };
}

known_symbols! {
    PASTE = "##",
    ELLIPSIS = "...",
    DEFINED = "defined",
    INCLUDE = "include",
    VA_ARGS = "__VA_ARGS__",
    LINE = "__LINE__",
    PRAGMA = "_Pragma",
    PRINTF = "printf",
    STATIC = "static",
    EXTERN = "extern",
    CONST = "const",
    CONSTANT = "constant",
    RESERVED_CONSTANT = "__constant",
}

impl Symbol {
    pub(crate) const fn from_byte(byte: u8) -> Symbol {
        Symbol(byte as u32)
    }

    pub(crate) fn to_byte(self) -> Option<u8> {
        u8::try_from(self.0).ok()
    }

    pub(crate) fn index(self) -> usize {
        self.0 as usize
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum TokenKind {
    Identifier,
    Number,
    /// A string, a character constant or a header name, with its delimiters.
    Quoted,
    Punctuator,
    /// What `_Pragma` expands to. It is spelled as the operand.
    Pragma,
}

#[derive(Debug, Clone, Copy)]
pub(crate) struct Token {
    pub(crate) symbol: Symbol,
    pub(crate) kind: TokenKind,
    /// White space comes before it.
    pub(crate) spaced: bool,
    /// It named a macro inside that macro's own expansion, and is never replaced (C99 6.10.3.4).
    pub(crate) hidden: bool,
    pub(crate) line: u32,
    /// Where it starts and ends in its file, in bytes.
    pub(crate) span: (u32, u32),
}

impl Token {
    pub(crate) fn is(&self, byte: u8) -> bool {
        self.symbol == Symbol::from_byte(byte)
    }

    pub(crate) fn is_identifier(&self) -> bool {
        self.kind == TokenKind::Identifier
    }
}

/// Compilers allow `$` and non-ASCII letters in identifiers.
pub(crate) const fn starts_identifier(byte: u8) -> bool {
    byte.is_ascii_alphabetic() || byte == b'_' || byte == b'$' || byte >= 0x80
}

pub(crate) struct Spellings {
    symbols: FxHashMap<Rc<[u8]>, Symbol>,
    /// Those that are not one byte long, by number less 256.
    spellings: Vec<Rc<[u8]>>,
}

static BYTES: [u8; 256] = {
    let (mut bytes, mut byte) = ([0; 256], 0);
    while byte < 256 {
        bytes[byte] = byte as u8;
        byte += 1;
    }
    bytes
};

impl Default for Spellings {
    fn default() -> Spellings {
        let mut spellings = Spellings { symbols: FxHashMap::default(), spellings: Vec::new() };
        for spelling in KNOWN_SPELLINGS {
            spellings.intern(spelling.as_bytes());
        }
        spellings
    }
}

impl Spellings {
    pub(crate) fn intern(&mut self, spelling: &[u8]) -> Symbol {
        if let [byte] = spelling {
            return Symbol::from_byte(*byte);
        }
        if let Some(&symbol) = self.symbols.get(spelling) {
            return symbol;
        }
        let symbol = Symbol(256 + self.spellings.len() as u32);
        let spelling = Rc::from(spelling);
        self.spellings.push(Rc::clone(&spelling));
        self.symbols.insert(spelling, symbol);
        symbol
    }

    pub(crate) fn of(&self, symbol: Symbol) -> &[u8] {
        match symbol.index().checked_sub(256) {
            Some(index) => &self.spellings[index],
            None => std::slice::from_ref(&BYTES[symbol.index()]),
        }
    }

    /// The tokens as text, with one space wherever there was any between two of them.
    pub(crate) fn join<'a>(&'a self, tokens: &'a [Token]) -> impl Iterator<Item = u8> + 'a {
        tokens.iter().enumerate().flat_map(|(index, token)| {
            let space = (index > 0 && token.spaced).then_some(b' ');
            space.into_iter().chain(self.of(token.symbol).iter().copied())
        })
    }
}
