//! What the declarations say, merged over every path on which they are read.

use rustc_hash::FxHashMap;

use super::declaration::{self, Declarator, Specifiers, Typedefs, Word};
use super::types::Type;
use super::{Analysis, Kernel, Param, ParamKind};
use crate::context::Context;
use crate::error::Fault;
use crate::limits;
use crate::syntax::{Spellings, Symbol};

/// To pass over such a kernel would leave other devices' versions of it to speak for it.
const UNREADABLE_KERNEL: Fault = Fault::Unsupported("this kernel's signature");

#[derive(Default)]
pub(super) struct Findings {
    pub(super) uses_printf: bool,
    has_globals: bool,
    typedefs: Typedefs,
    /// `None` once the declarations of a kernel have disagreed in their number of parameters.
    kernels: Vec<Option<Kernel>>,
    kernel_indices: FxHashMap<String, usize>,
    /// Work done and not yet accounted for.
    steps: usize,
}

fn words<'a>(symbols: &[Symbol], spellings: &'a Spellings) -> Vec<Word<'a>> {
    declaration::without_attributes(symbols.iter().map(|symbol| spellings.of(*symbol)))
}

/// Whether a `{` after these symbols starts a function's body, and not members or an initialiser.
pub(super) fn starts_function_body(symbols: &[Symbol], cx: &mut Context) -> Result<bool, Fault> {
    cx.spend(symbols.len())?;
    let words = words(symbols, &cx.spellings);
    let has_members = words.iter().rev().take(2).any(|word| declaration::is_tag_keyword(word));
    let has_initialiser = declaration::split_at_top(&words, b"=").nth(1).is_some();
    Ok(!has_members && !has_initialiser && !declaration::has_open_bracket(&words))
}

impl Findings {
    /// Takes a program-scope declaration that ended with `;`.
    pub(super) fn declare(&mut self, symbols: &[Symbol], cx: &mut Context) -> Result<(), Fault> {
        self.read(symbols, false, cx)
    }

    /// Takes what came before the body of a function.
    pub(super) fn define_function(
        &mut self,
        symbols: &[Symbol],
        cx: &mut Context,
    ) -> Result<(), Fault> {
        self.read(symbols, true, cx)
    }

    /// Takes a `static` or `extern` declaration from inside a function.
    pub(super) fn declare_static(
        &mut self,
        symbols: &[Symbol],
        cx: &mut Context,
    ) -> Result<(), Fault> {
        // The commas of an initialiser separate no declarators, and parentheses say so.
        let as_parenthesis = |symbol: &Symbol| match symbol.to_byte() {
            Some(b'{') => Symbol::from_byte(b'('),
            Some(b'}') => Symbol::from_byte(b')'),
            _ => *symbol,
        };
        let symbols: Vec<Symbol> = symbols.iter().map(as_parenthesis).collect();
        let words = words(&symbols, &cx.spellings);
        // A struct's members end the declaration early, with its bracket still open.
        self.has_globals |= declaration::has_open_bracket(&words);
        let mut rest = &words[..];
        // A typedef in the function may hide one of the program's, so none is trusted.
        let specifiers = Specifiers::parse(&mut rest, &Typedefs::default());
        for declarator in declaration::split_at_top(rest, b",").map(Declarator::parse) {
            self.note_variable(&specifiers, declarator.as_ref())?;
        }
        cx.spend(std::mem::take(&mut self.steps))
    }

    pub(super) fn finish(self) -> Analysis {
        let kernels = self.kernels.into_iter().flatten().collect();
        Analysis { kernels, has_globals: self.has_globals, uses_printf: self.uses_printf }
    }

    fn read(&mut self, symbols: &[Symbol], has_body: bool, cx: &mut Context) -> Result<(), Fault> {
        let spelled = || symbols.iter().map(|symbol| cx.spellings.of(*symbol));
        let is_kernel = spelled().any(|word| matches!(word, b"kernel" | b"__kernel"));
        if has_body && !is_kernel {
            return Ok(());
        }
        let is_vector =
            spelled().any(|word| word.ends_with(b"vector_type") || word == b"vector_size");
        self.steps += spelled().map(<[u8]>::len).sum::<usize>();
        let words = words(symbols, &cx.spellings);
        let mut rest = &words[..];
        let specifiers = Specifiers::parse(&mut rest, &self.typedefs);

        for declarator in declaration::split_at_top(rest, b",").map(Declarator::parse) {
            match &declarator {
                Some(Declarator { name, parameters: Some(parameters), .. }) if is_kernel => {
                    let params = self.params(parameters)?;
                    self.add_kernel(String::from_utf8_lossy(name).into_owned(), params, has_body);
                }
                _ if is_kernel => return Err(UNREADABLE_KERNEL),
                Some(declarator) if specifiers.is_typedef => {
                    self.add_typedef(
                        &specifiers,
                        declarator,
                        specifiers.is_anonymous || is_vector,
                    )?;
                }
                None if specifiers.is_typedef => return Err(Fault::Unsupported("this typedef")),
                _ => self.note_variable(&specifiers, declarator.as_ref())?,
            }
        }
        cx.spend(std::mem::take(&mut self.steps))
    }

    fn types(
        &mut self,
        specifiers: &Specifiers,
        declarator: &Declarator,
    ) -> Result<Vec<Type>, Fault> {
        self.steps += specifiers.cost(declarator);
        limits::STEPS.check(self.steps)?;
        Ok(specifiers.types_of(declarator))
    }

    /// A declarator that could not be read may be a mutable variable.
    fn note_variable(
        &mut self,
        specifiers: &Specifiers,
        declarator: Option<&Declarator>,
    ) -> Result<(), Fault> {
        let Some(declarator) = declarator else {
            self.has_globals = true;
            return Ok(());
        };
        let is_mutable = self.types(specifiers, declarator)?.iter().any(Type::is_mutable);
        self.has_globals |=
            is_mutable && !declarator.name.is_empty() && declarator.parameters.is_none();
        Ok(())
    }

    fn add_typedef(
        &mut self,
        specifiers: &Specifiers,
        declarator: &Declarator,
        is_new_type: bool,
    ) -> Result<(), Fault> {
        let types = self.types(specifiers, declarator)?;
        let known = self.typedefs.entry(declarator.name.to_vec()).or_default();
        for ty in types {
            let ty = if is_new_type { ty.renamed(declarator.name) } else { ty };
            self.steps += known.len() * ty.size();
            if !known.contains(&ty) {
                known.push(ty);
            }
        }
        limits::STEPS.check(self.steps)?;
        limits::VARIANTS.check(known.len())
    }

    fn params(&mut self, list: &[Word]) -> Result<Vec<Param>, Fault> {
        if matches!(list, [] | [b"void"]) {
            return Ok(Vec::new());
        }
        declaration::split_at_top(list, b",").map(|words| self.param(words)).collect()
    }

    fn param<'a>(&mut self, mut words: &'a [Word<'a>]) -> Result<Param, Fault> {
        let specifiers = Specifiers::parse(&mut words, &self.typedefs);
        let declarator =
            Declarator::parse(words).filter(|declarator| declarator.parameters.is_none());
        let declarator = declarator.ok_or(UNREADABLE_KERNEL)?;
        let types = self.types(&specifiers, &declarator)?.into_iter();
        let mut params = types.map(|ty| ty.into_param(declarator.name));
        let mut param = params.next().ok_or(UNREADABLE_KERNEL)?;
        params.for_each(|other| merge(&mut param, other));
        Ok(param)
    }

    fn add_kernel(&mut self, name: String, params: Vec<Param>, has_body: bool) {
        let index = *self.kernel_indices.entry(name.clone()).or_insert(self.kernels.len());
        match self.kernels.get_mut(index) {
            None => self.kernels.push(Some(Kernel { name, params })),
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

/// Keeps the description that says most about memory: a writable object, then any object.
fn merge(param: &mut Param, other: Param) {
    let rank = |param: &Param| (param.kind != ParamKind::Value).then_some(param.may_write);
    if rank(&other) > rank(param) {
        param.kind = other.kind;
        param.type_name = other.type_name;
    }
    param.may_write |= other.may_write;
}
