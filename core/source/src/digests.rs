//! Telling whether a change to a program can affect one of its kernels.

use std::collections::BTreeMap;
use std::ops::Range;

use rustc_hash::{FxHashMap, FxHashSet};
use twox_hash::{XxHash3_64, XxHash3_128};

use crate::code::{Compilation, expand, files, layout, normalize, print, tokenize};
use crate::context::Context;
use crate::outline::{self, Function};
use crate::parser::words::Word;
use crate::syntax::{File, SectionKind, Spellings, Symbol, Token};

/// Hashes of the kernels of one program. That of a kernel covers the program's code and options, but
/// not the functions that the kernel cannot reach. Where that is in doubt, a function counts.
pub struct Digests {
    /// The hash of everything that is not in `functions`.
    common: u128,
    /// The names that the common part uses.
    roots: Names,
    /// Overloads and versions for different devices share a name.
    functions: FxHashMap<Name, Vec<Hashed>>,
}

/// The hash of a name.
type Name = u64;
type Names = FxHashSet<Name>;

struct Hashed {
    /// Covers its code, and its place in the common part, on which its macros depend.
    hash: u128,
    uses: Names,
}

impl Digests {
    /// A linked program has several compilations.
    pub fn new(compilations: &[Compilation]) -> Digests {
        let (roots, functions) = Default::default();
        let mut digests = Digests { common: 0, roots, functions };
        let (mut common, mut is_understood) = (Vec::new(), true);
        for &compilation @ (_, options, includes) in compilations {
            let found = includes.iter().map(|it| (&it.name, it.from, it.content.is_some()));
            let report = includes.last().filter(|last| last.is_report());
            let options = options.without_include_dirs();
            let rest = (options, layout(compilation), Vec::from_iter(found), report);
            common.extend(format!("{rest:?}").bytes());
            if digests.add_files(compilation, &mut common).is_none() {
                let hash = |text| XxHash3_128::oneshot(&normalize(text)).to_le_bytes();
                common.extend(files(compilation).flat_map(hash));
                is_understood = false;
            }
        }
        if !is_understood {
            digests.roots.extend(digests.functions.keys());
        }
        digests.roots.retain(|name| digests.functions.contains_key(name));
        Digests { common: XxHash3_128::oneshot(&common), ..digests }
    }

    /// Adds the functions of a compilation, and puts the rest of its code in `common`. Gives `None`
    /// if it cannot tell which functions the compilation calls.
    fn add_files(&mut self, compilation: Compilation, common: &mut Vec<u8>) -> Option<()> {
        let mut cx = Context::default();
        let texts = compilation.1.directives().chain(files(compilation));
        let parsed: Vec<File> = texts.map(|text| tokenize(text, &mut cx)).collect::<Option<_>>()?;
        let macros = declaring_macros(&parsed, &cx.spellings)?;
        let (made, spellings) = expand(compilation)?;
        let made = made.pasted.iter().chain(&made.strings);
        self.roots.extend(made.map(|&symbol| name(symbol, &spellings)));
        for file in &parsed {
            let names = |range: Range<usize>| {
                file.tokens[range].iter().map(|token| name(token.symbol, &cx.spellings))
            };
            let ((text, offsets), mut copied) = (print(file, &cx.spellings), 0);
            for Function { name: at, tokens } in outline::functions(file, &cx.spellings) {
                // A macro before the name may stand for other declarations.
                if file.tokens[tokens.start..at].iter().any(|it| macros.contains(&it.symbol)) {
                    continue;
                }
                common.extend(&text[offsets[copied]..offsets[tokens.start]]);
                self.roots.extend(names(copied..tokens.start));
                copied = tokens.end;
                let code = &text[offsets[tokens.start]..offsets[tokens.end]];
                let hash = XxHash3_128::oneshot_with_seed(common.len() as u64, code);
                let own = name(file.tokens[at].symbol, &cx.spellings);
                self.functions
                    .entry(own)
                    .or_default()
                    .push(Hashed { hash, uses: names(tokens).collect() });
            }
            common.extend(text[offsets[copied]..].iter().chain(b"\0"));
            self.roots.extend(names(copied..file.tokens.len()));
        }
        Some(())
    }

    pub fn of_kernel(&self, kernel: &str) -> u128 {
        let own = XxHash3_64::oneshot(kernel.as_bytes());
        let mut pending = Vec::from_iter(self.roots.iter().copied().chain([own]));
        let mut reached = BTreeMap::new();
        while let Some(name) = pending.pop() {
            if let Some(overloads) = self.functions.get(&name)
                && reached.insert(name, overloads).is_none()
            {
                pending.extend(overloads.iter().flat_map(|function| &function.uses));
            }
        }
        let hashes = reached.into_values().flatten().map(|function| function.hash);
        let hashes = hashes.chain([self.common, own.into()]);
        XxHash3_128::oneshot(&Vec::from_iter(hashes.flat_map(u128::to_le_bytes)))
    }
}

/// A string counts as the name in it, as in `__attribute__((alias("f")))`.
fn name(symbol: Symbol, spellings: &Spellings) -> Name {
    match spellings.of(symbol) {
        [b'"', text @ .., b'"'] | text => XxHash3_64::oneshot(text),
    }
}

/// The macros that may expand to whole declarations. `None` if a macro may reach out of the function
/// that uses it, as one with an unmatched bracket does.
fn declaring_macros(files: &[File], spellings: &Spellings) -> Option<FxHashSet<Symbol>> {
    let text = |token: &Token| Word::new(token.symbol, spellings).text;
    let is_lasting =
        |token: &Token| text(token).starts_with('"') && outline::is_lasting_pragma(text(token));
    let has = |test: &dyn Fn(&Token) -> bool| files.iter().any(|file| file.tokens.iter().any(test));
    if has(&|token| text(token) == "__COUNTER__")
        || (has(&|it| it.symbol == Symbol::PRAGMA) && has(&is_lasting))
    {
        return None;
    }
    // For each token, the macros whose definitions have it.
    let mut users: FxHashMap<Symbol, Vec<Symbol>> = FxHashMap::default();
    for file in files {
        for section in file.sections.iter().filter(|section| section.kind == SectionKind::Define) {
            let (name, body) = file.tokens(section).split_first()?;
            let depth = |depth: usize, token: &Token| {
                depth.checked_add_signed(Word::new(token.symbol, spellings).nesting())
            };
            body.iter().try_fold(0, depth).filter(|&open| open == 0)?;
            body.iter().for_each(|token| users.entry(token.symbol).or_default().push(name.symbol));
        }
    }
    let mut pending = vec![Symbol::from_byte(b';'), Symbol::from_byte(b'{'), Symbol::PASTE];
    let mut macros = FxHashSet::from_iter(pending.clone());
    while let Some(symbol) = pending.pop() {
        pending.extend(
            users.remove(&symbol).into_iter().flatten().filter(|&name| macros.insert(name)),
        );
    }
    Some(macros)
}
