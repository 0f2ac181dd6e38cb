//! A source as it is written, before preprocessing. The edits that this offers keep the rest of the
//! text, so people can still read it.

use std::ops::Range;

use rustc_hash::FxHashMap;
use twox_hash::XxHash3_128;

use crate::context::Context;
use crate::error::Fault;
use crate::includes::{Include, Stored};
use crate::limits;
use crate::parser::Parser;
use crate::parser::words::{Word, is_balanced};
use crate::syntax::{File, Section, SectionKind, Spellings, Symbol};

/// The definition of a function that can be cut out of its file without changing the rest.
pub(crate) struct Function {
    /// These index the file's tokens.
    pub(crate) name: usize,
    pub(crate) tokens: Range<usize>,
}

pub(crate) fn functions(file: &File, spellings: &Spellings) -> Vec<Function> {
    let text = file.sections.iter().filter(|section| section.kind == SectionKind::Text);
    let indices: Vec<usize> = text.flat_map(|section| section.range.clone()).collect();
    let words =
        Vec::from_iter(indices.iter().map(|&at| Word::new(file.tokens[at].symbol, spellings)));
    let (mut parser, mut rest, mut functions) = (Parser::default(), &words[..], Vec::new());
    while !rest.is_empty() {
        let start = words.len() - rest.len();
        let Some(declaration) = parser.external_declaration(&mut rest) else { continue };
        let (own, end) = (&words[start..words.len() - rest.len()], words.len() - rest.len());
        // A file that is included inside a function starts with statements.
        if let ([only], Some(_)) = (&declaration.declarators[..], declaration.body)
            && !matches!(only.name, "if" | "for" | "while" | "switch")
            && let Some(name) = own.iter().position(|word| word.text == only.name)
            && is_balanced(own)
        {
            let tokens = indices[start]..indices[end - 1] + 1;
            let first = file.sections.partition_point(|section| section.range.end <= tokens.start);
            let sections =
                file.sections[first..].iter().take_while(|it| it.range.start < tokens.end);
            if is_self_contained(sections, file, &tokens, spellings) {
                functions.push(Function { name: indices[start + name], tokens });
            }
        }
    }
    functions
}

/// Whether the directives in a function affect only that function. Each conditional must end in it,
/// and each branch must close the brackets that it opens.
fn is_self_contained<'a>(
    sections: impl Iterator<Item = &'a Section>,
    file: &File,
    function: &Range<usize>,
    spellings: &Spellings,
) -> bool {
    let (mut depth, mut depths_at_ifs) = (0, Vec::new());
    for section in sections {
        let word = |at: usize| Word::new(file.tokens[at].symbol, spellings);
        let inside = section.range.start.max(function.start)..section.range.end.min(function.end);
        match section.kind {
            SectionKind::Text => depth += inside.map(|at| word(at).nesting()).sum::<isize>(),
            SectionKind::If(_) => depths_at_ifs.push(depth),
            SectionKind::Else(_) if depths_at_ifs.last() == Some(&depth) => {}
            SectionKind::Endif if depths_at_ifs.pop() == Some(depth) => {}
            SectionKind::Pragma if inside.clone().all(|at| !is_lasting_pragma(word(at).text)) => {}
            SectionKind::Error | SectionKind::Ignored => {}
            _ => return false,
        }
    }
    depths_at_ifs.is_empty()
}

/// Whether a pragma with this text has an effect after the end of its function.
pub(crate) fn is_lasting_pragma(text: &str) -> bool {
    ["EXTENSION", "push", "pop", "once", "pack"].iter().any(|word| text.contains(word))
}

/// The functions that nothing else in the source names. Each has its name, and its place in the
/// source with the comments before it.
pub fn unused_functions(source: &[u8]) -> Vec<(&[u8], Range<usize>)> {
    let mut cx = Context::default();
    let Ok(file) = File::new(source, 1, &mut cx) else { return Vec::new() };
    let mut functions = functions(&file, &cx.spellings);
    let mut uses: FxHashMap<Symbol, usize> = FxHashMap::default();
    file.tokens.iter().for_each(|token| *uses.entry(token.symbol).or_default() += 1);
    functions.iter().for_each(|it| *uses.entry(file.tokens[it.name].symbol).or_default() -= 1);
    functions.retain(|function| uses[&file.tokens[function.name].symbol] == 0);
    let end_of = |token: usize| file.tokens[token].span.1 as usize;
    let describe = |Function { name, tokens }: Function| {
        let place = tokens.start.checked_sub(1).map_or(0, end_of)..end_of(tokens.end - 1);
        (&source[file.tokens[name].span.0 as usize..end_of(name)], place)
    };
    functions.into_iter().map(describe).collect()
}

/// The source with each `#include` replaced by its file. The flag is true if the result needs no file.
pub fn inline_includes(source: &[u8], includes: &[Include]) -> (Vec<u8>, bool) {
    let (stored, used) = (Stored::new(includes), vec![false; includes.len()]);
    let mut inliner = Inliner { includes, stored, used, out: Vec::new(), cx: Context::default() };
    if includes.is_empty() || inliner.file(source, &mut Vec::new()).is_err() {
        return (source.to_vec(), includes.is_empty());
    }
    let is_empty = |include: &Include| include.content.as_ref().is_none_or(Vec::is_empty);
    let is_whole = includes.iter().zip(inliner.used).all(|(it, used)| used || is_empty(it));
    (inliner.out, is_whole)
}

struct Inliner<'a> {
    includes: &'a [Include],
    stored: Stored<'a>,
    used: Vec<bool>,
    out: Vec<u8>,
    cx: Context,
}

impl Inliner<'_> {
    /// `open` holds the includes that led here.
    fn file(&mut self, text: &[u8], open: &mut Vec<usize>) -> Result<(), Fault> {
        limits::INCLUDE_DEPTH.check(open.len())?;
        self.cx.spend(text.len())?;
        let file = File::new(text, 1, &mut self.cx)?;
        let (mut copied, mut is_guarded) = (0, false);
        for section in &file.sections {
            let Some(operand) = file.tokens(section).first() else { continue };
            let included = match (section.kind, self.cx.spellings.of(operand.symbol)) {
                (SectionKind::Pragma, b"once") if !open.is_empty() && !is_guarded => None,
                (SectionKind::Include, [b'"' | b'<', name @ .., _])
                    if let Some(&index) = self.stored.named(open.last().copied(), name).first()
                        && let Some(content) = &self.includes[index].content =>
                {
                    Some((index, content))
                }
                _ => continue,
            };
            self.out.extend(&text[copied..file.tokens[section.range.start].span.0 as usize]);
            copied = file.tokens[section.range.end - 1].span.1 as usize;
            if let Some((index, content)) = included {
                self.used[index] = true;
                // A file that includes itself has a guard, or it would not have built.
                if open.iter().all(|&outer| self.includes[outer].content.as_ref() != Some(content))
                {
                    open.push(index);
                    self.file(content.strip_prefix(b"\xEF\xBB\xBF").unwrap_or(content), open)?;
                    open.pop();
                }
            } else {
                let guard = format!("INCLUDED_{:016X}", XxHash3_128::oneshot(text) as u64);
                self.out.extend(format!("#ifndef {guard}\n#define {guard}").bytes());
                is_guarded = true;
            }
            // A comment after the directive must not join the last line of the file.
            self.out
                .extend((!matches!(text.get(copied), None | Some(b'\n' | b'\r'))).then_some(b'\n'));
        }
        self.out.extend(&text[copied..]);
        self.out.extend(if is_guarded { &b"\n#endif"[..] } else { b"" });
        Ok(())
    }
}
