//! Turns a kernel with barriers into *steps*, so that its work-items need no stacks of their own.
//!
//! The function returns at each barrier, and the next call goes on from there. The variables that
//! are in scope at a barrier live in the work-item's *frame*. This is several times faster than a
//! switch of stacks, but takes only a kernel whose every wait is a barrier in its own body.

use rustc_hash::{FxHashMap, FxHashSet};

use super::body::Body;
use super::calls::Callee;
use super::intrinsics::{unmangled, waits};
use crate::ir::{Function, Instruction, Op, Operand};
use crate::layout::frame;
use crate::link::Linked;
use crate::runtime::Wait;

/// The frame, for variables that no other pointer leads to.
pub(super) const FRAME: &str = "%cl.frame";
/// The same frame, for the other variables.
pub(super) const OPEN_FRAME: &str = "%cl.open_frame";

pub(super) struct Steps {
    /// The variables that live in the frame.
    pub(super) kept: FxHashSet<String>,
    pub(super) frame_bytes: u64,
    barriers_seen: usize,
}

/// The flags of a call, if it is a work-group barrier and they are constant.
fn fences(op: &Op) -> Option<u8> {
    let Op::Call { callee, arguments, .. } = op else { return None };
    let is_barrier = matches!(unmangled(callee), "barrier" | "work_group_barrier");
    let is_built_in = is_barrier && callee.starts_with("@_Z");
    arguments.first()?.value.parse().ok().filter(|_| is_built_in)
}

/// The positions of a kernel's barriers, if it can run in steps.
fn barriers(kernel: &Function, linked: &Linked) -> Option<Vec<usize>> {
    let mut callees = FxHashSet::default();
    let (mut barriers, mut definitions) = (Vec::new(), FxHashMap::default());
    let (mut block, mut split_blocks) = (String::new(), FxHashSet::default());
    for (at, Instruction { result, op, .. }) in kernel.body.iter().enumerate() {
        match op {
            Op::Label(label) => block = format!("%{label}"),
            Op::Alloca { .. } => continue,
            Op::Call { callee, .. } if fences(op).is_some() => {
                if linked.is_defined(callee) {
                    return None;
                }
                barriers.push(at);
                split_blocks.insert(block.clone());
            }
            Op::Call { callee, .. } => _ = callees.insert(callee.clone()),
            _ => {}
        }
        // A barrier inside an expression would have values to carry across it.
        let crosses =
            |name| definitions.get(name).is_some_and(|&from| Some(&from) < barriers.last());
        let is_phi = matches!(op, Op::Other(text) if text.starts_with("phi "));
        if op.names().any(|name| crosses(name) || (is_phi && split_blocks.contains(name))) {
            return None;
        }
        definitions.extend(result.as_deref().map(|name| (name, at)));
    }
    let mut bodies = linked.functions.values().flat_map(|function| &function.body);
    if barriers.is_empty()
        || bodies.any(|of| matches!(&of.op, Op::Call { callee, .. } if *callee == kernel.name))
    {
        return None;
    }
    let callees: Vec<_> = callees.into_iter().collect();
    let waits_elsewhere = linked.reached(&callees).ok()?.into_iter().any(waits);
    (!waits_elsewhere).then_some(barriers)
}

/// The variables that may be named after a barrier, before they are declared anew. The end of a
/// variable's scope names it too, which covers uses through pointers.
fn live_at_barriers(kernel: &Function, linked: &Linked) -> FxHashSet<String> {
    let variables = kernel.body.iter().filter(|of| matches!(of.op, Op::Alloca { .. }));
    let variables: FxHashSet<_> = variables.filter_map(|of| of.result.as_deref()).collect();
    let mut at_labels = FxHashMap::<String, FxHashSet<&str>>::default();
    let (mut kept, mut has_grown) = (FxHashSet::default(), true);
    while std::mem::take(&mut has_grown) {
        let mut live = FxHashSet::default();
        for op in kernel.body.iter().rev().map(|instruction| &instruction.op) {
            match op {
                Op::Label(label) => {
                    let known = at_labels.entry(format!("%{label}")).or_default();
                    has_grown |= live.len() > known.len();
                    *known = std::mem::take(&mut live);
                }
                Op::Call { callee, .. } if Callee::of(callee, linked) == Callee::Declaration => {
                    op.names().for_each(|name| _ = live.remove(name));
                }
                _ if fences(op).is_some() => kept.extend(live.iter().copied()),
                _ => {
                    for name in op.names() {
                        live.extend(variables.get(name).copied());
                        live.extend(at_labels.get(name).into_iter().flatten());
                    }
                }
            }
        }
    }
    kept.into_iter().map(str::to_owned).collect()
}

impl Steps {
    /// Gives the kernel a new first block, which branches to where the work-item stopped.
    pub(super) fn of(kernel: &mut Function, linked: &Linked) -> Option<Steps> {
        let barriers = barriers(kernel, linked)?;
        let Op::Label(first) = kernel.body[0].op.clone() else { return None };
        let mut changes = FxHashMap::<&str, u32>::default();
        for op in kernel.body.iter().map(|of| &of.op).filter(|op| !matches!(op, Op::Load(_))) {
            op.names().for_each(|name| *changes.entry(name).or_default() += 1);
        }
        // The copy of a parameter that never changes is made again in each step.
        let repeated = |op: &Op| match op {
            Op::Store(to, value) if kernel.parameters.iter().any(|of| of.value == *value) => {
                (changes.get(to.pointer.as_str()) == Some(&1)).then(|| to.pointer.clone())
            }
            _ => None,
        };
        let copies: FxHashSet<_> = kernel.body.iter().filter_map(|of| repeated(&of.op)).collect();
        let mut kept = live_at_barriers(kernel, linked);
        kept.retain(|name| !copies.contains(name));

        let (start, rest): (Vec<_>, Vec<_>) = kernel.body.drain(..).partition(|of| match &of.op {
            Op::Store(to, _) => copies.contains(&to.pointer),
            op => matches!(op, Op::Alloca { .. }),
        });
        let cases: String =
            (1..=barriers.len()).map(|at| format!(" i64 {at}, label %cl.step{at}")).collect();
        let dispatch = [
            format!("%cl.step.at = getelementptr i8, ptr {FRAME}, i64 {}", frame::STEP),
            "%cl.step = load i64, ptr %cl.step.at".to_owned(),
            format!("switch i64 %cl.step, label %cl.ended [ i64 0, label %{first}{cases} ]"),
            "cl.ended:\n  ret void".to_owned(),
        ];
        let plain = |op| Instruction::new(None, op, None);
        kernel.body.push(plain(Op::Label("cl.start".into())));
        kernel.body.extend(start.into_iter().chain(dispatch.map(Op::Other).map(plain)).chain(rest));
        kernel
            .parameters
            .extend([Operand::new("ptr noalias", FRAME), Operand::new("ptr", OPEN_FRAME)]);
        Some(Steps { kept, frame_bytes: frame::VARIABLES, barriers_seen: 0 })
    }

    /// The offset of a new variable in the frame.
    pub(super) fn place(&mut self, size: u64, alignment: u64) -> u64 {
        let offset = self.frame_bytes.next_multiple_of(alignment.min(frame::ALIGNMENT));
        self.frame_bytes = offset + size;
        offset
    }
}

impl Body<'_, '_> {
    /// Lowers a barrier or a return, in a kernel that runs in steps. False for anything else.
    pub(super) fn end_step(&mut self, op: &Op) -> bool {
        let Some(steps) = &mut self.steps else { return false };
        let (step, wait) = match fences(op) {
            Some(fences) => {
                steps.barriers_seen += 1;
                (steps.barriers_seen as i64, Wait::at_barrier(self.site(), fences))
            }
            None if matches!(op, Op::Other(text) if text == "ret void") => (-1, Wait::DONE),
            None => return false,
        };
        self.emit(format_args!("store i64 {}, ptr {FRAME}", wait.0));
        self.emit(format_args!("store i64 {step}, ptr %cl.step.at\n  ret void"));
        if step > 0 {
            self.emit(format_args!("cl.step{step}:"));
        }
        true
    }
}
