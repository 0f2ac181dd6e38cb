//! A program as one device's compiler sees it: its text after preprocessing, and what it defines.

mod arrays;
mod definitions;
mod preprocessed;
mod print;

use rustc_hash::FxHashSet;

pub use self::arrays::PointerForArray;
pub use self::preprocessed::Preprocessed;
use crate::error::{Error, Location};
use crate::kernels::ParamKind;
use crate::options::Options;
use crate::parser::Parser;
use crate::parser::words::Word;
use crate::preprocess::preprocess_exactly;
use crate::syntax::TokenKind;

/// What a source can learn of the device.
#[derive(Debug, Clone)]
pub struct Target {
    /// A `#define` for each macro of the device's. No other is defined.
    pub predefined: String,
    pub pointer_size: u64,
}

#[derive(Debug, Clone)]
pub struct Unit {
    /// It has no macro or include left, and `#line` keeps the source's line numbers.
    pub text: Vec<u8>,
    /// The functions and program-scope variables, in order.
    pub definitions: Vec<Definition>,
    /// Each name that the program uses and does not define, and where it first does.
    pub foreign_names: Vec<(String, Location)>,
    /// The names of its variables, parameters, members, functions and types.
    pub declared_names: FxHashSet<String>,
    /// The extensions that a pragma enables.
    pub enabled: Vec<String>,
    /// The first mistake among the declarations. Statements are not checked.
    pub mistake: Option<Error>,
}

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Definition {
    pub name: String,
    /// It is `static`, `inline`, `overloadable` or has `internal_linkage`, so its name may be defined again.
    pub is_private: bool,
    /// The length of a function's body.
    pub tokens: u64,
    /// The names in its body or initialiser.
    pub uses: Vec<String>,
    /// The size of its `local` variables, without those that are unused or of unknown size.
    pub local_bytes: u64,
    /// The size of its largest `constant` variable.
    pub constant_bytes: u64,
    pub kernel: Option<Signature>,
}

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Signature {
    pub arguments: Vec<Argument>,
    /// From `reqd_work_group_size`.
    pub required_size: Option<[u64; 3]>,
    /// From `intel_reqd_sub_group_size`.
    pub required_sub_group_size: Option<u64>,
    /// Each without white space, such as `vec_type_hint(float4)`.
    pub attributes: Vec<String>,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Argument {
    pub name: String,
    /// As declared, without qualifiers: `uint4`, `real*`, `struct foo`.
    pub type_name: String,
    /// The same with typedefs resolved: `float*`, `image2d_t`.
    pub resolved_type: String,
    pub kind: ParamKind,
    /// The bytes that it takes among the kernel's arguments, if they can be worked out.
    pub size: Option<u64>,
    pub is_structure: bool,
    /// For an image or a pipe.
    pub access: Option<Access>,
    /// These three qualify what a pointer points to, or the pointer for `restrict`.
    pub is_const: bool,
    pub is_volatile: bool,
    pub is_restrict: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Access {
    ReadOnly,
    WriteOnly,
    ReadWrite,
}

/// Preprocesses a source for one device and reads its declarations. `headers` are those that
/// `clCompileProgram` embeds. Other includes are read from disk, in the order that clang uses.
pub fn translate(
    source: &[u8],
    options: &Options,
    headers: &[(&str, &[u8])],
    target: &Target,
) -> Result<Unit, Error> {
    read(source, options, headers, Some(&target.predefined), target.pointer_size)
}

/// Reads the output of a preprocessor: the `text` of a [`Unit`], or what `clang -E -dD` prints.
pub fn read_preprocessed(text: &[u8], pointer_size: u64) -> Result<Unit, Error> {
    read(text, &Options::default(), &[], None, pointer_size)
}

/// Follows a pragma such as `pack ( push , 1 )`. The last item of `stack` is in force.
fn pack(operands: &str, stack: &mut Vec<Option<u8>>) {
    let words = Vec::from_iter(operands.split(' '));
    let limit = words.iter().find_map(|word| word.parse().ok()).filter(|&limit| limit > 0);
    let current = stack.pop().flatten();
    if words.contains(&"push") {
        stack.extend([current, limit.or(current)]);
    } else if !words.contains(&"pop") {
        stack.push(limit);
    }
}

fn read(
    source: &[u8],
    options: &Options,
    headers: &[(&str, &[u8])],
    predefined: Option<&str>,
    pointer_size: u64,
) -> Result<Unit, Error> {
    let (output, spellings) = preprocess_exactly(source, options, headers, predefined)?;

    let (mut words, mut enabled, mut packing) =
        (Vec::with_capacity(output.len()), Vec::new(), Vec::new());
    for &(token, file) in &output {
        let word = Word::located(token, file, &spellings);
        if token.kind != TokenKind::Pragma {
            words.push(Word { pack: packing.last().copied().flatten(), ..word });
        } else if let Some(operands) = word.text.strip_prefix("pack ") {
            pack(operands, &mut packing);
        } else if let Some(extension) = word.text.strip_prefix("OPENCL EXTENSION ") {
            enabled.extend(extension.strip_suffix(" : enable").map(str::to_owned));
        }
    }
    let mut parser = Parser::new(pointer_size);
    let definitions = definitions::read(&mut parser, &words);

    let mut seen = FxHashSet::default();
    let foreign = words.iter().filter(|word| word.is_name && seen.insert(word.text));
    let foreign = foreign.filter(|word| !parser.declared.contains(word.text));
    Ok(Unit {
        text: print::print(&output, &spellings),
        definitions,
        foreign_names: foreign.map(|word| (word.text.to_owned(), word.location())).collect(),
        declared_names: parser.declared,
        enabled,
        mistake: parser.mistake,
    })
}
