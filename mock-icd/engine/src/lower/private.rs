//! Which private variables can stay on the stack.
//!
//! A variable whose every use is in sight needs no tagged address, so clang can still keep it in
//! registers. One whose address *escapes*, to another function or into memory, needs one.

use rustc_hash::FxHashMap;

use super::calls::Callee;
use crate::ir::{Function, Op, Types};
use crate::layout::LONGEST_ACCESS;
use crate::link::Linked;

#[derive(Default)]
pub(super) struct Private {
    pub(super) name: String,
    pub(super) size: u64,
    pub(super) escapes: bool,
    /// It is a pointer that is only loaded and stored whole, so it keeps its tag on any device.
    pub(super) is_whole_pointer: bool,
    /// The longest access to it.
    pub(super) longest: u64,
    /// Some access needs its bounds checked when it runs.
    pub(super) is_indexed: bool,
    /// It is declared with no initial value.
    pub(super) starts_unwritten: bool,
    /// Its index in the layout, if it has one.
    pub(super) number: usize,
}

/// A pointer into a private variable.
#[derive(Clone, Copy)]
pub(super) struct Derived {
    pub(super) variable: usize,
    /// `None` if it is not a constant.
    pub(super) offset: Option<i64>,
}

#[derive(Default)]
pub(super) struct Privates {
    pub(super) variables: Vec<Private>,
    pub(super) pointers: FxHashMap<String, Derived>,
}

/// The constant offset of a `getelementptr`, and its other indices with their strides.
pub(super) fn offsets(op: &Op, types: &Types) -> (i64, Vec<(usize, u64)>) {
    let (mut constant, mut terms) = (0i64, Vec::new());
    let Op::Index { ty, indices, .. } = op else { return (constant, terms) };
    let mut ty = ty.as_str();
    for (position, index) in indices.iter().enumerate() {
        let known = index.value.parse::<i64>().ok();
        if let Some(element) = if position == 0 { Some(ty) } else { Types::element(ty) } {
            ty = element;
            match known {
                Some(known) => {
                    constant = constant.wrapping_add(known.wrapping_mul(types.size(ty) as i64));
                }
                None => terms.push((position, types.size(ty))),
            }
        } else if let Some((offset, field)) = types.field(ty, known.unwrap_or(0) as usize) {
            (constant, ty) = (constant.wrapping_add(offset as i64), field);
        }
    }
    (constant, terms)
}

impl Derived {
    pub(super) fn is_within(self, variable: &Private, length: u64) -> bool {
        let offset = self.offset.and_then(|offset| u64::try_from(offset).ok());
        offset.is_some_and(|offset| offset + length <= variable.size)
    }
}

impl Privates {
    pub(super) fn of(function: &Function, linked: &Linked) -> Privates {
        let mut privates = Privates::default();
        let body = || function.body.iter().map(|of| (of.result.as_deref().unwrap_or(""), &of.op));
        body().for_each(|(result, op)| privates.derive(result, op, &linked.types));
        body().for_each(|(result, op)| privates.note_uses(result, op, linked));
        privates.find_unwritten(function, linked);
        privates
    }

    fn derive(&mut self, result: &str, op: &Op, types: &Types) {
        let derived = match op {
            Op::Alloca { ty, .. } => {
                let (name, size, is_whole_pointer) = (result.into(), types.size(ty), ty == "ptr");
                self.variables.push(Private { name, size, is_whole_pointer, ..Private::default() });
                Some(Derived { variable: self.variables.len() - 1, offset: Some(0) })
            }
            Op::Index { base, .. } => self.pointers.get(base).map(|parent| {
                let (constant, terms) = offsets(op, types);
                let offset = parent.offset.filter(|_| terms.is_empty());
                Derived { offset: offset.map(|offset| offset.wrapping_add(constant)), ..*parent }
            }),
            _ => None,
        };
        self.pointers.extend(derived.map(|derived| (result.to_owned(), derived)));
    }

    fn note_uses(&mut self, result: &str, op: &Op, linked: &Linked) {
        // The pointers that this uses in a known way, with the bytes that it touches.
        let known: Vec<(&str, u64)> = match op {
            Op::Index { base, .. } if self.pointers.contains_key(result) => vec![(base, 0)],
            Op::Call { callee, arguments, .. } => {
                let pointers = arguments.iter().filter(|of| of.ty == "ptr").map(|of| &*of.value);
                let length = arguments.get(2).and_then(|length| length.value.parse().ok());
                match (Callee::of(callee, linked), length) {
                    (Callee::Declaration | Callee::Ignored, _) => return,
                    (Callee::Import, _) => pointers.map(|of| (of, 0)).collect(),
                    (Callee::Copy | Callee::Fill, Some(length @ 1..=LONGEST_ACCESS)) => {
                        pointers.map(|of| (of, length)).collect()
                    }
                    _ => Vec::new(),
                }
            }
            _ => Vec::from_iter(
                op.access().map(|of| (&*of.pointer, linked.types.access_size(&of.ty))),
            ),
        };
        let is_whole_pointer = op.access().is_some_and(|of| of.ty == "ptr" && !of.is_atomic);
        let mut known = known.into_iter().peekable();
        for name in op.names() {
            let length = known.next_if(|&(pointer, _)| pointer == name).map(|(_, length)| length);
            let Some(&derived) = self.pointers.get(name) else {
                known.next_if(|&(pointer, _)| !pointer.starts_with('%'));
                continue;
            };
            let variable = &mut self.variables[derived.variable];
            variable.is_whole_pointer &= is_whole_pointer && length.is_some();
            match length.filter(|&length| length <= variable.size) {
                None => variable.escapes = true,
                Some(0) => {}
                Some(length) => {
                    variable.longest = variable.longest.max(length);
                    variable.is_indexed |= !derived.is_within(variable, length);
                }
            }
        }
    }

    /// A variable has an initial value if its first use, in the block that declares it, sets it all.
    fn find_unwritten(&mut self, function: &Function, linked: &Linked) {
        let mut undecided = Vec::new();
        for op in function.body.iter().map(|instruction| &instruction.op) {
            let written = match op {
                Op::Store(access, _) => Some((&access.pointer, linked.types.size(&access.ty))),
                Op::Call { callee, arguments, .. } => match Callee::of(callee, linked) {
                    Callee::Copy | Callee::Fill => {
                        Some((&arguments[0].value, arguments[2].value.parse().unwrap_or(0)))
                    }
                    Callee::Declaration => {
                        for derived in op.names().filter_map(|name| self.pointers.get(name)) {
                            self.variables[derived.variable].starts_unwritten = true;
                            undecided.push(derived.variable);
                        }
                        continue;
                    }
                    _ => None,
                },
                Op::Label(_) => {
                    undecided.clear();
                    None
                }
                _ => None,
            };
            for derived in op.names().filter_map(|name| self.pointers.get(name)) {
                if let Some(at) = undecided.iter().rposition(|&of| of == derived.variable) {
                    let variable = &mut self.variables[undecided.swap_remove(at)];
                    variable.starts_unwritten = written != Some((&variable.name, variable.size));
                }
            }
        }
    }
}
