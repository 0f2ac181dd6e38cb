//! Calls: of the program's functions, of LLVM's, and of Rust's.

use cltape_api::cl;

use super::body::Body;
use super::simplify::function_name;
use super::{Lowering, STATE};
use crate::ir::{Operand, lanes};
use crate::link::{Linked, bare};

/// The room for each value that `printf` is given, which is that of a `double16`.
const PRINTF_SLOT: usize = 128;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Callee {
    /// One of the user's functions.
    User,
    /// A function that takes the site of its call.
    BuiltIn,
    /// A Rust function.
    Import,
    Printf,
    Copy,
    Fill,
    /// Marks where a variable is declared.
    Declaration,
    /// A hint that the engine does without.
    Ignored,
    /// Any other function of LLVM's.
    Llvm,
}

impl Callee {
    pub(super) fn of(name: &str, linked: &Linked) -> Callee {
        if let Some(function) = linked.functions.get(name).filter(|of| !of.body.is_empty()) {
            return if function.is_built_in { Callee::BuiltIn } else { Callee::User };
        }
        let prefixes = [
            ("__cl_", Callee::Import),
            ("llvm.memcpy.", Callee::Copy),
            ("llvm.memmove.", Callee::Copy),
            ("llvm.memset.", Callee::Fill),
            ("llvm.lifetime.start", Callee::Declaration),
            ("llvm.lifetime.end", Callee::Ignored),
            ("llvm.assume", Callee::Ignored),
            ("llvm.prefetch", Callee::Ignored),
            ("llvm.experimental.noalias", Callee::Ignored),
            ("llvm.", Callee::Llvm),
        ];
        match prefixes.into_iter().find(|(prefix, _)| bare(name).starts_with(prefix)) {
            Some((_, callee)) => callee,
            None if name == "@printf" => Callee::Printf,
            None => Callee::BuiltIn,
        }
    }
}

fn list(first: Option<String>, arguments: &[Operand]) -> String {
    let all = first.into_iter().chain(arguments.iter().map(Operand::to_string));
    all.collect::<Vec<_>>().join(", ")
}

impl Lowering<'_> {
    fn rounds_to_zero(&self) -> bool {
        self.target.single & cl::CL_FP_ROUND_TO_NEAREST == 0
    }
}

impl Body<'_, '_> {
    pub(super) fn call(&mut self, result: &str, ty: &str, callee: &str, arguments: &[Operand]) {
        let first = match Callee::of(callee, self.program.linked) {
            Callee::User => format!("ptr {STATE}"),
            Callee::BuiltIn => self.state_and_site(),
            Callee::Import => return self.call_import(result, ty, callee, arguments),
            Callee::Printf => return self.printf(result, arguments),
            Callee::Copy | Callee::Fill => return self.copy_or_fill(arguments),
            Callee::Declaration => return arguments.iter().for_each(|of| self.declare(&of.value)),
            Callee::Ignored => return,
            Callee::Llvm => return self.call_llvm(result, ty, callee, arguments),
        };
        let (name, arguments) = (function_name(callee), list(Some(first), arguments));
        self.assign(result, format_args!("call {ty} {name}({arguments})"));
    }

    fn call_llvm(&mut self, result: &str, ty: &str, callee: &str, arguments: &[Operand]) {
        // `fmuladd` is fused or not as the host likes, and results must not depend on the host.
        let callee = callee.replace("@llvm.fmuladd.", "@llvm.fma.");
        if callee.starts_with("@llvm.fma.") && lanes(ty).1 == "half" {
            return self.half_fma(result, ty, &callee, arguments);
        }
        let types: Vec<_> = arguments.iter().map(|argument| argument.ty.as_str()).collect();
        self.program.declarations.insert(format!("declare {ty} {callee}({})", types.join(", ")));
        let call = format!("call {ty} {callee}({})", list(None, arguments));
        self.assign(result, call);
    }

    /// Through `float`, which gives every host the same result, and which x86 can do on vectors.
    fn half_fma(&mut self, result: &str, ty: &str, callee: &str, arguments: &[Operand]) {
        let (wide, sum) = (ty.replace("half", "float"), self.new_name());
        let widen = |half| Operand::new(&wide, &self.value(format_args!("fpext {half} to {wide}")));
        let widened: Vec<_> = arguments.iter().map(widen).collect();
        self.call_llvm(&sum, &wide, &callee.replace("f16", "f32"), &widened);
        self.float_operation(result, ty, &format!("fptrunc {wide} {sum} to {ty}"), arguments);
    }

    fn call_import(&mut self, result: &str, ty: &str, callee: &str, arguments: &[Operand]) {
        let mut arguments = arguments.to_vec();
        for argument in arguments.iter_mut().filter(|argument| argument.ty == "ptr") {
            if self.program.layout.is_tagged && self.on_stack(&argument.value).is_none() {
                argument.value = self.host_pointer(&argument.value);
            }
        }
        let is_pure = self.program.linked.functions.get(callee).is_some_and(|of| of.is_pure);
        self.call_rust(result, ty, bare(callee), &list(None, &arguments), is_pure);
    }

    /// Rust code needs rounding to nearest. One that waits lets other work-items run meanwhile.
    fn call_rust(&mut self, result: &str, ty: &str, name: &str, arguments: &str, is_pure: bool) {
        let switches_rounding = self.program.rounds_to_zero() && !name.starts_with("__cl_wait_");
        let set_rounding = |body: &mut Body, to_zero: u8| {
            if switches_rounding {
                let context = body.state_and_site();
                body.emit(format_args!("call void @cl.round({context}, i32 {to_zero})"));
            }
        };
        let effects = if is_pure && !switches_rounding { "readnone willreturn " } else { "" };
        let slot = self.program.import(name);
        let function = self.value(format_args!("load ptr, ptr {slot}, !invariant.load !0"));
        set_rounding(self, 0);
        self.assign(result, format_args!("call {ty} {function}({arguments}) {effects}nounwind"));
        set_rounding(self, 1);
    }

    fn printf(&mut self, result: &str, arguments: &[Operand]) {
        let Some((format, values)) = arguments.split_first() else { return };
        let (slots, sizes, count) = (self.new_name(), self.new_name(), values.len());
        let slot_type = format!("[{PRINTF_SLOT} x i8]");
        self.allocas.push(format!("  {slots} = alloca {slot_type}, i32 {}, align 16", count + 1));
        self.allocas.push(format!("  {sizes} = alloca i32, i32 {}", count + 1));
        self.frame_bytes += ((count + 1) * (PRINTF_SLOT + 4)) as u64;
        for (index, value) in values.iter().enumerate() {
            let size =
                if value.ty == "ptr" { 8 } else { self.program.linked.types.size(&value.ty) };
            let slot =
                self.value(format_args!("getelementptr {slot_type}, ptr {slots}, i32 {index}"));
            if size <= PRINTF_SLOT as u64 {
                self.emit(format_args!("store {value}, ptr {slot}, align 16"));
            }
            let slot = self.value(format_args!("getelementptr i32, ptr {sizes}, i32 {index}"));
            self.emit(format_args!("store i32 {}, ptr {slot}", size.min(PRINTF_SLOT as u64)));
        }
        let context = self.state_and_site();
        let item = self.value(format_args!("call ptr @cl.item({context})"));
        let arguments = format!("ptr {item}, {format}, ptr {slots}, ptr {sizes}, i32 {count}");
        self.call_rust(result, "i32", "__cl_printf", &arguments, false);
    }
}
