//! Rewrites one function, an instruction at a time.
//!
//! No instruction is added but with a name, and no block is split, so the numbers of values and
//! the `phi` instructions stay right. What needs a branch is a helper that clang inlines.

use std::fmt::Display;

use super::private::Privates;
use super::simplify::{self, function_name};
use super::steps::Steps;
use super::{Lowering, SITE, STATE};
use crate::ir::{Function, Instruction, Op, Place};
use crate::layout::frame;

pub(super) struct Body<'a, 'b> {
    pub(super) program: &'b mut Lowering<'a>,
    pub(super) privates: Privates,
    pub(super) steps: Option<Steps>,
    pub(super) is_built_in: bool,
    pub(super) frame_bytes: u64,
    /// Lines that must be at the start of the function.
    pub(super) allocas: Vec<String>,
    place: Option<Place>,
    lines: Vec<String>,
    temporaries: u32,
}

impl<'a> Lowering<'a> {
    pub(super) fn function(&mut self, original: &'a Function) {
        let (mut function, linked) = (original.clone(), self.linked);
        simplify::copy_structures(&mut function, &linked.types);
        if self.target.checks && !function.is_built_in {
            simplify::narrow_components(&mut function, &linked.types);
        }
        let steps = function.is_kernel.then(|| Steps::of(&mut function, linked)).flatten();
        let mut body = Body {
            program: self,
            steps,
            privates: Privates::of(&function, linked),
            is_built_in: function.is_built_in,
            frame_bytes: 0,
            allocas: Vec::new(),
            place: None,
            lines: Vec::new(),
            temporaries: 0,
        };
        function.body.iter().for_each(|instruction| body.instruction(instruction));
        let Body { mut lines, allocas, frame_bytes, steps, .. } = body;
        let step_frame = steps.map(|steps| steps.frame_bytes.next_multiple_of(frame::ALIGNMENT));
        self.step_frames.extend(step_frame.map(|bytes| (original.name.as_str(), bytes)));
        let start = usize::from(matches!(function.body[0].op, Op::Label(_)));
        lines.splice(start..start, allocas);
        self.frames.insert(&original.name, frame_bytes);
        let inlining = if function.is_kernel { "alwaysinline" } else { "inlinehint" };
        let text = self.resolved(&lines.join("\n"), u64::MAX);
        self.define(&function, function.is_built_in, inlining, &text);
    }

    pub(super) fn define(
        &mut self,
        function: &Function,
        has_site: bool,
        inlining: &str,
        body: &str,
    ) {
        let site = if has_site { format!(", i32 {SITE}") } else { String::new() };
        let parameters: String = function.parameters.iter().map(|of| format!(", {of}")).collect();
        self.line(format_args!(
            "define internal {} {}(ptr {STATE}{site}{parameters}) {inlining} nounwind {{\n{body}\n}}",
            function.returns,
            function_name(&function.name),
        ));
    }
}

impl Body<'_, '_> {
    /// Adds an instruction with this result, which is empty if it has none.
    pub(super) fn assign(&mut self, result: &str, text: impl Display) {
        let equals = if result.is_empty() { "" } else { " = " };
        self.lines.push(format!("  {result}{equals}{text}"));
    }

    pub(super) fn emit(&mut self, text: impl Display) {
        self.assign("", text);
    }

    pub(super) fn new_name(&mut self) -> String {
        self.temporaries += 1;
        format!("%cl.{}", self.temporaries)
    }

    /// Adds an instruction, and gives the name of its result.
    pub(super) fn value(&mut self, text: impl Display) -> String {
        let name = self.new_name();
        self.assign(&name, text);
        name
    }

    /// An integer as one of another width.
    pub(super) fn resized(&mut self, value: &str, from: &str, extension: &str, to: &str) -> String {
        let bits = |ty: &str| ty[1..].parse::<u32>().unwrap_or(64);
        match bits(from).cmp(&bits(to)) {
            std::cmp::Ordering::Less => {
                self.value(format_args!("{extension} {from} {value} to {to}"))
            }
            std::cmp::Ordering::Equal => value.to_owned(),
            std::cmp::Ordering::Greater => self.value(format_args!("trunc {from} {value} to {to}")),
        }
    }

    /// The first two arguments of every built-in function and helper.
    pub(super) fn state_and_site(&mut self) -> String {
        if self.is_built_in {
            return format!("ptr {STATE}, i32 {SITE}");
        }
        format!("ptr {STATE}, i32 {}", self.site())
    }

    pub(super) fn site(&mut self) -> u32 {
        self.program.site(self.place.as_ref())
    }

    fn instruction(&mut self, instruction: &Instruction) {
        if instruction.place.as_ref().is_some_and(|place| place.line != 0) {
            self.place.clone_from(&instruction.place);
        }
        if self.end_step(&instruction.op) {
            return;
        }
        let result = instruction.result.as_deref().unwrap_or("");
        match &instruction.op {
            Op::Label(label) => self.lines.push(format!("{label}:")),
            Op::Alloca { ty, alignment } => self.alloca(result, ty, *alignment),
            Op::Load(access) => self.load(result, access),
            Op::Store(access, value) => self.store(access, value),
            Op::Update { access, operation, values } => {
                self.update(result, access, operation, values)
            }
            op @ Op::Index { .. } => self.index(result, op),
            Op::Call { ty, callee, arguments } => self.call(result, ty, callee, arguments),
            Op::Binary { operator, left, right } => self.binary(result, operator, left, right),
            Op::Cast { operator, from, to } => match operator.as_str() {
                "inttoptr" if self.program.is_narrow() => {
                    let low = self.resized(&from.value, &from.ty, "zext", "i32");
                    self.widen_pointer(result, &low);
                }
                // The built-in functions that convert to `half` have rules of their own.
                "fptrunc" if !self.is_built_in => {
                    let text = format!("fptrunc {from} to {to}");
                    self.float_operation(result, to, &text, std::slice::from_ref(from));
                }
                _ => self.assign(result, format_args!("{operator} {from} to {to}")),
            },
            // A checked loop is mostly calls, so it would only take longer to compile.
            Op::UnrolledLoop(text) if self.program.layout.is_tagged => self.emit(text),
            Op::UnrolledLoop(text) => {
                self.program.loops += 1;
                let number = self.program.loops + 1;
                self.emit(format_args!("{text}, !llvm.loop !{number}"));
            }
            Op::Other(text) => self.assign(result, text),
        }
    }
}
