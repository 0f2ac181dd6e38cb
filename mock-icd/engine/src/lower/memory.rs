//! Variables, pointers, and every access to memory.

use cltape_api::cl;

use super::STATE;
use super::body::Body;
use super::private::{Derived, Private, offsets};
use super::steps::{FRAME, OPEN_FRAME};
use crate::Space;
use crate::ir::syntax::prefixed;
use crate::ir::{Access, Op, Operand, lanes};
use crate::layout::{GARBAGE_BYTES, LONGEST_ACCESS, Shape, Storage};

/// The name of the offset of a pointer into a variable on the stack.
fn offset_name(pointer: &str) -> String {
    prefixed(pointer, "cl.offset.")
}

/// A bad access to a variable on the stack goes to spare bytes at this offset.
fn spare_offset(variable: &Private) -> u64 {
    variable.size.next_multiple_of(16)
}

impl Body<'_, '_> {
    /// The variable that a pointer is into, if the pointer is the host's.
    pub(super) fn on_stack(&self, pointer: &str) -> Option<(Derived, &Private)> {
        let derived = *self.privates.pointers.get(pointer)?;
        let variable = &self.privates.variables[derived.variable];
        (!variable.escapes || !self.program.layout.is_tagged).then_some((derived, variable))
    }

    pub(super) fn alloca(&mut self, result: &str, ty: &str, alignment: u64) {
        let index = self.privates.pointers[result].variable;
        let (program, variable) = (&mut *self.program, &mut self.privates.variables[index]);
        let label = result[1..].trim_matches('"').trim_end_matches(".addr");
        let mut ty = if variable.is_whole_pointer { ty.to_owned() } else { program.stored(ty) };
        if program.layout.is_tagged && variable.escapes {
            let storage = Storage::Private(program.layout.private_bytes);
            program.layout.private_bytes += variable.size.next_multiple_of(16);
            variable.number = program.add_variable(label, Space::Private, variable.size, storage);
            let start = program.layout.variables[variable.number].start as i64;
            return self.assign(result, format_args!("inttoptr i64 {start} to ptr"));
        }
        if program.layout.is_tagged && (variable.is_indexed || variable.starts_unwritten) {
            variable.number =
                program.add_variable(label, Space::Private, variable.size, Storage::Stack);
            if variable.is_indexed {
                ty = format!("[{} x i8]", spare_offset(variable) + variable.longest);
            }
        }
        if let Some(steps) = self.steps.as_mut().filter(|steps| steps.kept.contains(result)) {
            let spare = if variable.is_indexed { 16 + variable.longest } else { 0 };
            // A pointer that keeps its tag has 8 bytes on any device.
            let offset = steps.place(variable.size.max(8) + spare, alignment.max(8));
            let frame = if variable.escapes { OPEN_FRAME } else { FRAME };
            return self
                .assign(result, format_args!("getelementptr i8, ptr {frame}, i64 {offset}"));
        }
        self.frame_bytes = self.frame_bytes.saturating_add(variable.size + variable.longest);
        self.assign(result, format_args!("alloca {ty}, align {}", alignment.max(8)));
    }

    /// Gives a variable with no initial value the same one on every run: zero, or the garbage.
    pub(super) fn declare(&mut self, pointer: &str) {
        let Some(derived) = self.privates.pointers.get(pointer) else { return };
        let variable = &self.privates.variables[derived.variable];
        let (size, is_tagged) = (variable.size, self.on_stack(pointer).is_none());
        if !variable.starts_unwritten || self.is_built_in {
            return;
        }
        let to = if is_tagged { self.host_pointer(pointer) } else { pointer.to_owned() };
        let helper = match size {
            _ if !self.program.target.checks => "clear",
            ..=GARBAGE_BYTES => "fill_garbage",
            _ => "fill_garbage_long",
        };
        let context = self.state_and_site();
        self.emit(format_args!("call void @cl.{helper}({context}, ptr {to}, i64 {size})"));
    }

    /// The host's address for a tagged pointer that is known to be good.
    pub(super) fn host_pointer(&mut self, pointer: &str) -> String {
        let context = self.state_and_site();
        self.value(format_args!("call ptr @cl.host_pointer({context}, ptr {pointer})"))
    }

    /// Gives a 32-bit device's address its tag back.
    pub(super) fn widen_pointer(&mut self, result: &str, low: &str) {
        let context = self.state_and_site();
        self.assign(result, format_args!("call ptr @cl.widen({context}, i32 {low})"));
    }

    pub(super) fn index(&mut self, result: &str, op: &Op) {
        let Op::Index { is_in_bounds, ty, base, indices } = op else { return };
        let list: String = indices.iter().map(|index| format!(", {index}")).collect();
        let (flag, ty) = (if *is_in_bounds { "inbounds " } else { "" }, self.program.stored(ty));
        self.assign(result, format_args!("getelementptr {flag}{ty}, ptr {base}{list}"));
        let is_dynamic = self.on_stack(result).is_some_and(|(derived, _)| derived.offset.is_none());
        if !is_dynamic || !self.program.layout.is_tagged {
            return;
        }
        let (constant, terms) = offsets(op, &self.program.linked.types);
        let mut sum = self.offset(base);
        for (position, stride) in terms {
            let index =
                self.resized(&indices[position].value, &indices[position].ty, "sext", "i64");
            let term = self.value(format_args!("mul i64 {index}, {stride}"));
            sum = self.value(format_args!("add i64 {sum}, {term}"));
        }
        self.assign(&offset_name(result), format_args!("add i64 {sum}, {constant}"));
    }

    fn offset(&self, pointer: &str) -> String {
        let constant = self.privates.pointers[pointer].offset;
        constant.map_or_else(|| offset_name(pointer), |offset| offset.to_string())
    }

    /// The host's address for an access, which is that of spare bytes if the access is bad.
    fn checked(&mut self, pointer: &str, shape: Shape, is_write: bool) -> String {
        if !self.program.layout.is_tagged {
            return pointer.to_owned();
        }
        let Some((derived, variable)) = self.on_stack(pointer) else {
            let (context, helper) =
                (self.state_and_site(), if is_write { "write" } else { "read" });
            let is_common =
                matches!(shape.size(), 4 | 8 | 16) && !shape.has(Shape::ATOMIC | Shape::FLUSHED);
            let suffix = if is_common { shape.size().to_string() } else { String::new() };
            let call =
                format!("call ptr @cl.{helper}{suffix}({context}, ptr {pointer}, i32 {})", shape.0);
            return self.value(call);
        };
        let (base, number, mut checked) =
            (variable.name.clone(), variable.number, pointer.to_owned());
        let (last, spare) = (variable.size - shape.size(), spare_offset(variable));
        let may_be_unwritten = variable.starts_unwritten && !is_write && shape.size() >= 4;
        if !derived.is_within(variable, shape.size()) {
            let (context, offset) = (self.state_and_site(), self.offset(pointer));
            checked = self.value(format_args!(
                "call ptr @cl.bound({context}, ptr {base}, i64 {offset}, i64 {last}, i64 {spare}, \
                 i32 {number}, i32 {}, i32 {})",
                shape.0,
                u8::from(is_write),
            ));
        }
        if may_be_unwritten && self.program.target.checks && !self.is_built_in {
            let context = self.state_and_site();
            self.emit(format_args!("call void @cl.watch({context}, ptr {checked}, i32 {number})"));
        }
        checked
    }

    /// Checks an access. Gives its type in memory, its address, and the words after its operands.
    fn prepare(&mut self, access: &Access, is_write: bool, mut flags: u32) -> [String; 3] {
        let (target, variable) = (self.program.target, self.on_stack(&access.pointer));
        let ty = match variable {
            Some((_, variable)) if variable.is_whole_pointer => access.ty.clone(),
            _ => self.program.stored(&access.ty),
        };
        let size = self.program.linked.types.access_size(&access.ty);
        let is_whole = variable.is_some_and(|(_, variable)| variable.name == access.pointer);
        let is_flushed = target.single & cl::CL_FP_DENORM == 0 && lanes(&ty).1 == "float";
        flags |= if access.is_atomic { Shape::ATOMIC } else { 0 };
        flags |= if is_flushed && target.checks { Shape::FLUSHED } else { 0 };
        let shape = Shape::new(size, if target.checks { access.alignment } else { 1 }, flags);
        let pointer = self.checked(&access.pointer, shape, is_write);
        let ending = if access.is_atomic {
            format!(" seq_cst, align {}", self.program.linked.types.size(&access.ty))
        } else {
            // The host must not fault on a misaligned vector, which some devices allow.
            format!(", align {}", access.alignment.min(if is_whole { 8 } else { 4 }))
        };
        [ty, pointer, ending]
    }

    fn qualifiers(access: &Access) -> String {
        let words = [(access.is_atomic, " atomic"), (access.is_volatile, " volatile")];
        words.into_iter().filter_map(|(has, word)| has.then_some(word)).collect()
    }

    pub(super) fn load(&mut self, result: &str, access: &Access) {
        let [ty, pointer, ending] = self.prepare(access, false, 0);
        let load = format!("load{} {ty}, ptr {pointer}{ending}", Body::qualifiers(access));
        if access.ty == "ptr" && ty != "ptr" {
            let low = self.value(load);
            self.widen_pointer(result, &low);
        } else {
            self.assign(result, load);
        }
    }

    pub(super) fn store(&mut self, access: &Access, value: &str) {
        let [ty, pointer, ending] = self.prepare(access, true, 0);
        let mut value = value.to_owned();
        if access.ty == "ptr" && ty != "ptr" {
            value = self.value(format_args!("ptrtoint ptr {value} to i32"));
        }
        let qualifiers = Body::qualifiers(access);
        self.emit(format_args!("store{qualifiers} {ty} {value}, ptr {pointer}{ending}"));
    }

    pub(super) fn update(
        &mut self,
        result: &str,
        access: &Access,
        operation: &str,
        values: &[Operand],
    ) {
        let (flags, ordering) =
            if operation == "cmpxchg" { (Shape::EXCHANGES, " seq_cst") } else { (0, "") };
        let [_, pointer, ending] = self.prepare(access, true, flags);
        let values: String = values.iter().map(|value| format!(", {value}")).collect();
        self.assign(result, format_args!("{operation} ptr {pointer}{values}{ordering}{ending}"));
    }

    /// `memcpy` and `memmove`, whose second argument is a pointer, and `memset`.
    pub(super) fn copy_or_fill(&mut self, arguments: &[Operand]) {
        let [to, source, length, ..] = arguments else { return };
        let is_copy = source.ty == "ptr";
        let bytes = self.resized(&length.value, &length.ty, "zext", "i64");
        let (mut to, mut from) = (to.value.clone(), source.value.clone());
        match length.value.parse() {
            _ if !self.program.layout.is_tagged => {}
            Ok(length @ 1..=LONGEST_ACCESS) => {
                let shape = Shape::new(length, 1, 0);
                if is_copy {
                    from = self.checked(&from, shape, false);
                }
                to = self.checked(&to, shape, true);
            }
            _ => {
                let context = self.state_and_site();
                let (helper, source) = match is_copy {
                    true => ("copy", source.to_string()),
                    false => ("fill", format!("i32 {}", self.resized(&from, "i8", "zext", "i32"))),
                };
                let call =
                    format!("call void @cl.{helper}({context}, ptr {to}, {source}, i64 {bytes})");
                return self.emit(call);
            }
        }
        let (name, ty) = if is_copy { ("memmove.p0.p0", "ptr") } else { ("memset.p0", "i8") };
        self.emit(format_args!(
            "call void @llvm.{name}.i64(ptr {to}, {ty} {from}, i64 {bytes}, i1 0)"
        ));
    }

    /// The value of one of the work-item's words.
    pub(super) fn word(&mut self, index: usize) -> String {
        self.value(format_args!("call i64 @cl.word(ptr {STATE}, i32 {index})"))
    }
}
