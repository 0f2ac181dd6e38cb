//! Builds an [`Analysis`] from the declarations of every path, and keeps the worst case of each.

use rustc_hash::FxHashMap;

use super::{Analysis, Kernel, Param, ParamKind};
use crate::context::Context;
use crate::error::Fault;
use crate::parser::types::{Qualifiers, Shape, Type};
use crate::parser::words::{Word, Words, after_attributes, is_balanced, peek, take_until};
use crate::parser::{Declaration, Declarator, Parser};
use crate::syntax::Symbol;
use crate::unit::Access;

/// Such a kernel cannot be skipped, or its version for another device would be taken for it.
const UNREADABLE_KERNEL: Fault = Fault::Unsupported("this kernel's signature");

#[derive(Default)]
pub(super) struct Collector {
    pub(super) uses_printf: bool,
    has_globals: bool,
    parser: Parser,
    /// `None` once the declarations of a kernel have disagreed in their number of parameters.
    kernels: Vec<Option<Kernel>>,
    kernel_indices: FxHashMap<String, usize>,
}

/// The parser's input. This also counts the work of parsing it.
fn words<'a>(symbols: &[Symbol], cx: &'a mut Context) -> Result<Vec<Word<'a>>, Fault> {
    cx.spend(symbols.iter().map(|symbol| 4 + cx.spellings.of(*symbol).len()).sum())?;
    Ok(symbols.iter().map(|symbol| Word::new(*symbol, &cx.spellings)).collect())
}

/// Whether a `{` after these symbols starts a function's body, and not members or an initializer.
pub(super) fn starts_function_body(symbols: &[Symbol], cx: &mut Context) -> Result<bool, Fault> {
    let words = words(symbols, cx)?;
    let (mut rest, mut last_two) = (&words[..], ["", ""]);
    while let [word, after @ ..] = after_attributes(rest) {
        (rest, last_two) = (after, [last_two[1], word.text]);
    }
    let has_members = last_two.iter().any(|word| matches!(*word, "struct" | "union" | "enum"));
    let has_initializer = take_until(&mut &words[..], &["="]).len() < words.len();
    Ok(!has_members && !has_initializer && is_balanced(&words))
}

impl Collector {
    /// Takes a program-scope declaration, with its `;` or the braces of its body.
    pub(super) fn declare(&mut self, symbols: &[Symbol], cx: &mut Context) -> Result<(), Fault> {
        let words = words(symbols, cx)?;
        let has = |keyword| words.iter().any(|word| word.text == keyword);
        let is_kernel = has("kernel") || has("__kernel");
        let is_function = words.last().is_some_and(|last| last.text == "}");
        if !is_kernel && (is_function || matches!(peek(&words), ";" | "_Static_assert")) {
            return Ok(());
        }
        match self.parser.external_declaration(&mut &words[..]) {
            Some(declaration) if is_kernel => {
                for Declarator { name, parameters, .. } in &declaration.declarators {
                    let params = self.params(parameters.ok_or(UNREADABLE_KERNEL)?)?;
                    self.add_kernel(name, params, declaration.body.is_some());
                }
            }
            None if is_kernel => return Err(UNREADABLE_KERNEL),
            None if has("typedef") => return Err(Fault::Unsupported("this typedef")),
            other => self.has_globals |= may_be_state(other),
        }
        Ok(())
    }

    /// Takes a `static` or `extern` declaration from inside a function.
    pub(super) fn declare_static(
        &mut self,
        symbols: &[Symbol],
        cx: &mut Context,
    ) -> Result<(), Fault> {
        // A typedef in the function may hide one of the program's, so this parser knows none.
        let (mut parser, words) = (Parser::default(), words(symbols, cx)?);
        self.has_globals |= may_be_state(parser.external_declaration(&mut &words[..]));
        Ok(())
    }

    pub(super) fn finish(self) -> Analysis {
        let kernels = self.kernels.into_iter().flatten().collect();
        Analysis { kernels, has_globals: self.has_globals, uses_printf: self.uses_printf }
    }

    fn params(&mut self, list: Words) -> Result<Vec<Param>, Fault> {
        let param = |declarator: Option<Declarator>| {
            let Declarator { name, ty, .. } = declarator.ok_or(UNREADABLE_KERNEL)?;
            let (kind, may_write) = (ty.kind(), may_write(&ty));
            Ok(Param { name: name.to_owned(), type_name: ty.resolved_name, kind, may_write })
        };
        self.parser.parameters(list).into_iter().map(param).collect()
    }

    fn add_kernel(&mut self, name: &str, params: Vec<Param>, has_body: bool) {
        let index = *self.kernel_indices.entry(name.to_owned()).or_insert(self.kernels.len());
        match self.kernels.get_mut(index) {
            None => self.kernels.push(Some(Kernel { name: name.to_owned(), params })),
            Some(Some(kernel)) if kernel.params.len() == params.len() => {
                for (param, other) in kernel.params.iter_mut().zip(params) {
                    if has_body {
                        param.name.clone_from(&other.name);
                    }
                    merge(param, other);
                }
            }
            Some(kernel) => *kernel = None,
        }
    }
}

/// Whether a declaration may carry anything from one launch to the next. One that is not understood
/// may, such as a vendor's macro or inline assembly.
fn may_be_state(declaration: Option<Declaration>) -> bool {
    let Some(Declaration { specifiers, declarators, .. }) = declaration else { return true };
    let is_fixed =
        |it: Qualifiers| it.space == Some(ParamKind::Constant) || (it.is_const && !it.is_uncertain);
    let is_mutable = |Declarator { ty, parameters, .. }: &Declarator| match ty.shape {
        _ if parameters.is_some() => false,
        Shape::Sampler => ty.qualifiers.is_uncertain,
        // Even a constant pointer may lead to a compound literal, which nothing else declares.
        Shape::Pointer(pointee) => !is_fixed(ty.qualifiers) || !is_fixed(pointee),
        _ => !is_fixed(ty.qualifiers),
    };
    !specifiers.has_type || (!specifiers.is_typedef && declarators.iter().any(is_mutable))
}

fn may_write(ty: &Type) -> bool {
    let Qualifiers { access, is_uncertain, .. } = ty.qualifiers;
    match ty.kind() {
        ParamKind::Pipe | ParamKind::Queue => true,
        ParamKind::Constant | ParamKind::Local => false,
        ParamKind::Global => !ty.pointee().is_const,
        ParamKind::Image => is_uncertain || access.is_some_and(|it| it != Access::ReadOnly),
        ParamKind::Sampler | ParamKind::Value => is_uncertain,
    }
}

/// Keeps the description that says most about memory: a writable object, then any object.
fn merge(param: &mut Param, other: Param) {
    let rank = |param: &Param| (param.kind != ParamKind::Value).then_some(param.may_write);
    if rank(&other) > rank(param) {
        param.kind = other.kind;
        param.type_name = other.type_name;
    }
    param.may_write |= other.may_write;
}
