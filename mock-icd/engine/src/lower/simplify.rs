//! Changes to a function that leave fewer cases for the rest of the lowering.

use rustc_hash::{FxHashMap, FxHashSet};

use crate::ir::syntax::{operand, prefixed, split};
use crate::ir::{Access, Function, Instruction, Op, Operand, Types, lanes};

/// A function gets a pointer to a structure that is passed by value, and copies it itself.
pub(super) fn copy_structures(function: &mut Function, types: &Types) {
    let mut copies = Vec::new();
    for (index, parameter) in function.parameters.iter_mut().enumerate() {
        let Some(ty) = parameter.by_value.take() else { continue };
        let name = parameter.value.clone();
        // A numbered value cannot move, and only a parameter that is never used has no name.
        if name[1..].parse::<u32>().is_ok() {
            continue;
        }
        parameter.value = format!("%cl.given{index}");
        let size = Operand::new("i64", &types.size(&ty).to_string());
        let arguments = vec![Operand::new("ptr", &name), parameter.clone(), size];
        let copy = Op::Call { ty: "void".into(), callee: "@llvm.memcpy.".into(), arguments };
        copies.push(Instruction::new(Some(&name), Op::Alloca { ty, alignment: 128 }, None));
        copies.push(Instruction::new(None, copy, None));
    }
    let has_label = matches!(function.body.first(), Some(Instruction { op: Op::Label(_), .. }));
    function.body.splice(usize::from(has_label)..usize::from(has_label), copies);
}

/// clang reads a whole vector for `p->x`, and writes it all back for `p->x = 1`. Work-items that
/// use different components do not race, so such an access is narrowed to its component.
pub(super) fn narrow_components(function: &mut Function, types: &Types) {
    let mut uses = FxHashMap::<String, u32>::default();
    for name in function.body.iter().flat_map(|instruction| instruction.op.names()) {
        *uses.entry(name.to_owned()).or_default() += 1;
    }
    let variables = function.body.iter().filter(|of| matches!(of.op, Op::Alloca { .. }));
    let variables: FxHashSet<_> = variables.filter_map(|of| of.result.clone()).collect();
    for at in 0..function.body.len() {
        let window = &mut function.body[at..];
        if window[0].op.access().is_some_and(|access| !variables.contains(&access.pointer)) {
            narrow(window, &uses, types);
        }
    }
}

/// Each instruction keeps its name, since the numbered ones must stay in sequence.
fn narrow(window: &mut [Instruction], uses: &FxHashMap<String, u32>, types: &Types) -> Option<()> {
    let [load, lane, rest @ ..] = window else { return None };
    let (Op::Load(whole), Op::Other(text)) = (&load.op, &lane.op) else { return None };
    let is_used_once = |name: &String| uses.get(name) == Some(&1);
    let vector = load.result.clone().filter(is_used_once)?;
    let (opcode, operands) = text.split_once(' ')?;
    let operands: Vec<_> = split(operands).into_iter().map(operand).collect();
    if operands.first()?.value != vector {
        return None;
    }
    let element = lanes(&whole.ty).1.to_owned();
    let alignment = whole.alignment.min(types.size(&element));
    let part = Access { ty: element.clone(), pointer: vector, alignment, ..whole.clone() };
    let indices = vec![operands.last()?.clone()];
    let index =
        Op::Index { is_in_bounds: false, ty: element, base: whole.pointer.clone(), indices };
    match (opcode, rest.first_mut()) {
        ("extractelement", _) => (lane.op, lane.place) = (Op::Load(part), load.place.clone()),
        ("insertelement", Some(Instruction { op: store @ Op::Store(..), .. })) => {
            let changed = lane.result.as_ref().filter(|name| is_used_once(name))?;
            if !matches!(store, Op::Store(to, value) if to.pointer == whole.pointer && value == changed)
            {
                return None;
            }
            *store = Op::Store(part, changed.clone());
            lane.op = Op::Other(format!("freeze {}", operands.get(1)?));
        }
        _ => return None,
    }
    load.op = index;
    Some(())
}

/// The name of a defined function. No name of the user's can then clash with the C library's.
pub(super) fn function_name(name: &str) -> String {
    prefixed(name, "f.")
}
