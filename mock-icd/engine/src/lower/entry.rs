//! A kernel's entry point, which the runtime calls:
//! `(item, the group's words, the slots of the arguments, local id x, y, z)`.

use super::simplify::function_name;
use super::{Lowering, intrinsics};
use crate::ir::{Op, lanes};
use crate::layout::{Kernel, Parameter, Waiting, word};
use crate::link::bare;

impl Lowering<'_> {
    /// The error is a build log.
    pub(super) fn entry(&mut self, name: &String) -> Result<(), String> {
        let kernel = self.describe(name)?;
        let (shared_bytes, count, item) = (8 * word::SHARED, word::COUNT, word::ITEM);
        self.line(format_args!(
            "define void @cltape_kernel_{}(ptr %item, ptr %group, ptr %slots, i64 %id0, i64 %id1, i64 %id2) nounwind {{
             start:
               %state = alloca i64, i32 {count}
               call void @llvm.memcpy.p0.p0.i64(ptr align 8 %state, ptr align 8 %group, i64 {shared_bytes}, i1 0)
               %item.at = getelementptr i64, ptr %state, i32 {item}
               store ptr %item, ptr %item.at",
            self.layout.kernels.len(),
        ));
        let mut call = format!("call void {}(ptr %state", function_name(name));
        for (at, declared) in self.linked.functions[name].parameters.iter().enumerate() {
            let (ty, is_value) =
                (&declared.ty, matches!(kernel.parameters[at], Parameter::Value(_)));
            self.line(format_args!("%slot{at}.at = getelementptr i64, ptr %slots, i32 {at}"));
            self.line(format_args!("%slot{at} = load ptr, ptr %slot{at}.at"));
            if is_value {
                self.line(format_args!("%value{at} = load {ty}, ptr %slot{at}, align 1"));
            }
            call += &format!(", {ty} %{}{at}", if is_value { "value" } else { "slot" });
        }
        let call = match kernel.waiting {
            Waiting::InSteps { frame_bytes } => format!(
                "%frames.at = getelementptr i64, ptr %state, i32 {}
                 %frames = load ptr, ptr %frames.at
                 %linear = call i64 @cl.local_linear_id(ptr %state)
                 %frame = getelementptr [{frame_bytes} x i8], ptr %frames, i64 %linear
                 {call}, ptr %frame, ptr %frame)",
                word::FRAMES
            ),
            _ => call + ")",
        };
        self.call_for_items(&call, kernel.runs_group);
        self.line("ret void\n}");
        self.layout.kernels.push(kernel);
        Ok(())
    }

    /// With the loops over a work-group in sight, clang can run its work-items as vectors.
    fn call_for_items(&mut self, call: &str, loops: bool) {
        let mut before = "start".to_owned();
        for at in [2, 1, 0] {
            let id = if loops { format!("%index{at}") } else { format!("%id{at}") };
            if loops {
                self.line(format_args!(
                    "%size{at} = call i64 @cl.word(ptr %state, i32 {})
                     br label %loop{at}
                     loop{at}:
                     {id} = phi i64 [0, %{before}], [%next{at}, %end{at}]",
                    word::LOCAL_SIZE + at,
                ));
                before = format!("loop{at}");
            }
            let index = word::LOCAL_ID + at;
            self.line(format_args!("%id{at}.at = getelementptr i64, ptr %state, i32 {index}"));
            self.line(format_args!("store i64 {id}, ptr %id{at}.at"));
        }
        self.line(call);
        for at in (0..3).filter(|_| loops) {
            self.line(format_args!(
                "br label %end{at}
                 end{at}:
                 %next{at} = add nuw nsw i64 %index{at}, 1
                 %goes_on{at} = icmp ult i64 %next{at}, %size{at}
                 br i1 %goes_on{at}, label %loop{at}, label %after{at}
                 after{at}:"
            ));
        }
    }

    fn describe(&self, name: &String) -> Result<Kernel, String> {
        let linked = self.linked;
        let reached = linked.reached(std::slice::from_ref(name))?;
        let parameters = linked.functions[name].parameters.iter().map(|of| match &of.by_value {
            Some(ty) => Parameter::Structure(linked.types.size(ty)),
            None if of.ty == "ptr" => Parameter::Pointer,
            None => Parameter::Value(linked.types.size(&of.ty)),
        });
        let functions = reached.iter().filter_map(|&name| linked.functions.get(name));
        let mut written_by_user = functions.filter(|of| !of.is_built_in).flat_map(|of| &of.body);
        let uses_double = written_by_user.any(|instruction| {
            let ty = match &instruction.op {
                Op::Binary { left, .. } => &left.ty,
                Op::Call { ty, .. } => ty,
                op => op.access().map_or("", |access| &access.ty),
            };
            lanes(ty).1 == "double"
        });
        let waits = reached.iter().any(|name| !linked.is_defined(name) && intrinsics::waits(name));
        let waiting = match self.step_frames.get(name.as_str()) {
            Some(&frame_bytes) => Waiting::InSteps { frame_bytes },
            None if waits => Waiting::OnStacks,
            None => Waiting::Never,
        };
        let frames = reached.iter().filter_map(|name| self.frames.get(name));
        Ok(Kernel {
            name: bare(name).to_owned(),
            parameters: parameters.collect(),
            waiting,
            runs_group: waiting != Waiting::OnStacks && !self.layout.is_tagged,
            uses_double,
            frame_bytes: frames.copied().fold(0, u64::saturating_add),
            variables: reached
                .iter()
                .filter_map(|of| self.variable_numbers.get(of))
                .copied()
                .collect(),
        })
    }
}
