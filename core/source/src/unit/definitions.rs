//! The functions and variables that a preprocessed source defines, and the memory that they take.

use rustc_hash::FxHashMap;

use super::{Access, Argument, Definition, Signature};
use crate::kernels::ParamKind;
use crate::parser::types::Shape;
use crate::parser::words::{Words, attribute, is_balanced, items};
use crate::parser::{Declaration, Declarator, Parser};

pub(super) fn read(parser: &mut Parser, mut words: Words) -> Vec<Definition> {
    if let Some(last) = words.last().filter(|_| !is_balanced(words)) {
        parser.note_mistake(last, "a bracket is not matched");
    }
    let mut definitions = Vec::new();
    // A function has the attributes of its prototypes too.
    let mut earlier: FxHashMap<&str, Vec<Words>> = FxHashMap::default();
    while !words.is_empty() {
        let Some(declaration) = parser.external_declaration(&mut words) else { continue };
        let Declaration { specifiers, mut declarators, body } = declaration;
        let defined = body.and_then(|body| Some((declarators.pop()?, body)));
        for declarator in declarators {
            if declarator.parameters.is_some() {
                earlier.entry(declarator.name).or_default().extend(declarator.attributes);
            } else if !declarator.initializer.is_empty() {
                definitions.push(Definition {
                    name: declarator.name.to_owned(),
                    is_private: specifiers.is_private,
                    uses: count_names(declarator.initializer).into_keys().map(Into::into).collect(),
                    constant_bytes: size_in(&declarator, ParamKind::Constant),
                    ..Definition::default()
                });
            }
        }
        if let Some((mut declarator, body)) = defined {
            declarator.attributes.splice(..0, earlier.remove(declarator.name).unwrap_or_default());
            let mut definition = function(parser, &declarator, body, specifiers.is_kernel);
            definition.is_private |= specifiers.is_private;
            definitions.push(definition);
        }
    }
    definitions
}

/// The size of a variable if it is in this address space, or else zero.
fn size_in(Declarator { ty, .. }: &Declarator, space: ParamKind) -> u64 {
    ty.layout.filter(|_| ty.qualifiers.space == Some(space)).map_or(0, |layout| layout.size)
}

fn function(parser: &mut Parser, head: &Declarator, body: Words, is_kernel: bool) -> Definition {
    let parameters = parser.parameters(head.parameters.unwrap_or_default());
    let kernel = is_kernel.then(|| signature(parser, head, parameters));
    let (mut variables, names) = (parser.local_variables(body), count_names(body));
    // Compilers drop a variable that only its declaration names.
    variables.retain(|variable| names.get(variable.name).is_some_and(|&uses| uses > 1));
    let sizes = |space| variables.iter().map(move |variable| size_in(variable, space));
    Definition {
        name: head.name.to_owned(),
        is_private: ["overloadable", "internal_linkage"]
            .iter()
            .any(|name| attribute(&head.attributes, name).is_some()),
        tokens: body.len() as u64,
        uses: names.into_keys().map(Into::into).collect(),
        local_bytes: sizes(ParamKind::Local).fold(0, u64::saturating_add),
        constant_bytes: sizes(ParamKind::Constant).max().unwrap_or(0),
        kernel,
    }
}

fn signature(
    parser: &mut Parser,
    head: &Declarator,
    parameters: Vec<Option<Declarator>>,
) -> Signature {
    let mut arguments = Vec::new();
    for (parameter, first) in parameters.into_iter().zip(head.parameters.iter().cycle()) {
        match argument(parameter) {
            Ok(argument) => arguments.push(argument),
            Err(cause) => parser.note_mistake(&first[0], cause),
        }
    }
    let required_size = attribute(&head.attributes, "reqd_work_group_size").and_then(|sizes| {
        let sizes: Option<Vec<u64>> = items(sizes).map(|size| parser.length(size)).collect();
        sizes?.try_into().ok()
    });
    let required_sub_group_size = attribute(&head.attributes, "intel_reqd_sub_group_size")
        .and_then(|size| parser.length(size));
    let spelled = |words: &Words| words.iter().map(|word| word.text).collect();
    Signature {
        arguments,
        required_size,
        required_sub_group_size,
        attributes: head.attributes.iter().map(spelled).collect(),
    }
}

fn argument(parameter: Option<Declarator>) -> Result<Argument, &'static str> {
    let named = parameter.filter(|parameter| !parameter.name.is_empty());
    let Declarator { name, ty, .. } = named.ok_or("a kernel's parameter is not valid")?;
    let (kind, pointee) = (ty.kind(), ty.pointee());
    if kind == ParamKind::Global && pointee.space.is_none() {
        return Err("a kernel's pointers must be global, constant or local");
    }
    let has_access = matches!(kind, ParamKind::Image | ParamKind::Pipe);
    Ok(Argument {
        name: name.to_owned(),
        type_name: ty.name,
        resolved_type: ty.resolved_name,
        kind,
        size: ty.layout.map(|layout| layout.size),
        is_structure: ty.shape == Shape::Structure,
        access: has_access.then(|| ty.qualifiers.access.unwrap_or(Access::ReadOnly)),
        is_const: pointee.is_const || kind == ParamKind::Constant,
        is_volatile: pointee.is_volatile,
        is_restrict: ty.qualifiers.is_restrict,
    })
}

fn count_names<'a>(words: Words<'a>) -> FxHashMap<&'a str, usize> {
    let mut counts = FxHashMap::default();
    for word in words.iter().filter(|word| word.is_name) {
        *counts.entry(word.text).or_default() += 1;
    }
    counts
}
