//! The functions that the engine defines itself: work-item functions, barriers, fences, and what
//! the library of built-in functions stands on.

use super::calls::Callee;
use super::{Lowering, SITE, STATE};
use crate::ir::Function;
use crate::ir::syntax::replace_tokens;
use crate::layout::{DirectImage, word};
use crate::link::bare;
use crate::runtime::HOOKS;

const WORDS: [(&str, usize); 12] = [
    ("$DIMENSIONS", word::DIMENSIONS),
    ("$GLOBAL_SIZE", word::GLOBAL_SIZE),
    ("$GLOBAL_OFFSET", word::GLOBAL_OFFSET),
    ("$ENQUEUED_LOCAL_SIZE", word::ENQUEUED_LOCAL_SIZE),
    ("$LOCAL_SIZE", word::LOCAL_SIZE),
    ("$GROUPS", word::GROUPS),
    ("$GROUP_ID", word::GROUP_ID),
    ("$UNWRITTEN", word::UNWRITTEN),
    ("$GARBAGE", word::GARBAGE),
    ("$IMAGES", word::IMAGES),
    ("$LOCAL_ID", word::LOCAL_ID),
    ("$ITEM", word::ITEM),
];

/// The name in a symbol, which clang mangles if the function is overloaded.
pub(super) fn unmangled(symbol: &str) -> &str {
    let name = bare(symbol);
    let mangled = name.strip_prefix("_Z").and_then(|rest| {
        let (length, rest) = rest.split_at(rest.find(|c: char| !c.is_ascii_digit())?);
        rest.get(..length.parse().ok()?)
    });
    mangled.unwrap_or(name)
}

/// The lines of a function's body, which leave its result in `%r`, and the type of that result.
fn definition(symbol: &str) -> Option<(String, &'static str)> {
    let dimension = |word, other| {
        format!("%r = call i64 @cl.dimension(ptr $STATE, i32 {word}, i32 %p0, i64 {other})")
    };
    let linear = "%id = call i64 @cl.local_linear_id(ptr $STATE)";
    let sub_groups = |sizes| {
        format!(
            "%items = call i64 @cl.product(ptr $STATE, i32 {sizes})
             %last = sub i64 %items, 1
             %before = udiv i64 %last, $WIDTH
             %r = add i64 %before, 1"
        )
    };

    let cast = |space: u8| {
        let body = format!(
            "%space = call i32 @cl.space(ptr $STATE, i32 $SITE, ptr %p0)
             %is_in = icmp eq i32 %space, {space}
             %r = select i1 %is_in, ptr %p0, ptr null"
        );
        Some((body, "ptr"))
    };
    let call =
        |name| Some((format!("call void @cl.{name}(ptr $STATE, i32 $SITE, i32 %p0)"), "void"));
    let body = match unmangled(symbol) {
        "get_work_dim" => "%r = call i64 @cl.word(ptr $STATE, i32 $DIMENSIONS)".into(),
        "get_global_size" => dimension("$GLOBAL_SIZE", 1),
        "get_global_offset" => dimension("$GLOBAL_OFFSET", 0),
        "get_local_size" => dimension("$LOCAL_SIZE", 1),
        "get_enqueued_local_size" => dimension("$ENQUEUED_LOCAL_SIZE", 1),
        "get_local_id" => dimension("$LOCAL_ID", 0),
        "get_num_groups" => dimension("$GROUPS", 1),
        "get_group_id" => dimension("$GROUP_ID", 0),
        "get_global_id" => "%position = call i64 @cl.position(ptr $STATE, i32 %p0)
             %offset = call i64 @cl.dimension(ptr $STATE, i32 $GLOBAL_OFFSET, i32 %p0, i64 0)
             %r = add i64 %position, %offset"
            .into(),
        "get_global_linear_id" => "%x = call i64 @cl.position(ptr $STATE, i32 0)
             %y = call i64 @cl.position(ptr $STATE, i32 1)
             %z = call i64 @cl.position(ptr $STATE, i32 2)
             %r = call i64 @cl.linear(ptr $STATE, i32 $GLOBAL_SIZE, i64 %x, i64 %y, i64 %z)"
            .into(),
        "get_local_linear_id" => linear.replace("%id", "%r"),
        "get_sub_group_id" => format!("{linear}\n%r = udiv i64 %id, $WIDTH"),
        "get_sub_group_local_id" => format!("{linear}\n%r = urem i64 %id, $WIDTH"),
        "get_num_sub_groups" => sub_groups("$LOCAL_SIZE"),
        "get_enqueued_num_sub_groups" => sub_groups("$ENQUEUED_LOCAL_SIZE"),
        "get_max_sub_group_size" => "%r = add i64 0, $WIDTH".into(),
        "get_sub_group_size" => format!(
            "{linear}
             %lane = urem i64 %id, $WIDTH
             %first = sub i64 %id, %lane
             %items = call i64 @cl.product(ptr $STATE, i32 $LOCAL_SIZE)
             %left = sub i64 %items, %first
             %is_less = icmp ult i64 %left, $WIDTH
             %r = select i1 %is_less, i64 %left, i64 $WIDTH"
        ),
        "barrier" | "work_group_barrier" => return call("barrier"),
        "sub_group_barrier" => return call("sub_group_barrier"),
        "mem_fence" | "read_mem_fence" | "write_mem_fence" | "atomic_work_item_fence" => {
            return call("fence");
        }
        "__to_private" => return cast(0),
        "__to_global" => return cast(1),
        "__to_local" => return cast(3),
        "__translate_sampler_initializer" => {
            return Some(("%r = inttoptr i32 %p0 to ptr".into(), "ptr"));
        }
        "__item" => "%item = call ptr @cl.item(ptr $STATE, i32 $SITE)
                     %r = ptrtoint ptr %item to i64"
            .into(),
        "__direct_image" => format!(
            "%table = call i64 @cl.word(ptr $STATE, i32 $IMAGES)
             %index = zext i32 %p0 to i64
             %offset = mul i64 %index, {}
             %r = add i64 %table, %offset",
            size_of::<DirectImage>()
        ),
        // These read the host's memory, with no check.
        "__host_constant" => {
            "%at = inttoptr i64 %p0 to ptr\n%r = load i64, ptr %at, !invariant.load !0".into()
        }
        "__host_ulong" => "%at = inttoptr i64 %p0 to ptr\n%r = load i64, ptr %at, align 1".into(),
        "__host_uint" => {
            let body = "%at = inttoptr i64 %p0 to ptr\n%r = load i32, ptr %at, align 1";
            return Some((body.into(), "i32"));
        }
        name if name.starts_with("__handle") || name.starts_with("__address") => {
            "%r = ptrtoint ptr %p0 to i64".into()
        }
        name if name.starts_with("__space") => {
            return Some(("%r = call i32 @cl.space(ptr $STATE, i32 $SITE, ptr %p0)".into(), "i32"));
        }
        _ => return None,
    };
    Some((body, "i64"))
}

/// Whether the engine itself answers a call of this undefined function.
pub(crate) fn is_intrinsic(symbol: &str) -> bool {
    let name = bare(symbol);
    name == "printf"
        || name.starts_with("llvm.")
        || name.starts_with("__cl_")
        || definition(symbol).is_some()
}

pub(super) fn needs_tags(symbol: &str) -> bool {
    definition(symbol).is_some_and(|(body, _)| body.contains("@cl.space"))
}

pub(super) fn waits(symbol: &str) -> bool {
    let name = unmangled(symbol);
    name.starts_with("__cl_wait_") || name.ends_with("barrier")
}

impl Lowering<'_> {
    fn filled_in(&self, template: &str) -> String {
        replace_tokens(template, |token| match token {
            "$STATE" => Some(STATE.into()),
            "$SITE" => Some(SITE.into()),
            "$WIDTH" => Some(self.target.sub_group_size.max(1).to_string()),
            _ => WORDS.iter().find(|(name, _)| *name == token).map(|(_, index)| index.to_string()),
        })
    }

    pub(super) fn helpers(&mut self) {
        let lines = include_str!("helpers.ll").lines().filter(|line| !line.starts_with(';'));
        self.line(self.filled_in(&lines.collect::<Vec<_>>().join("\n")));
        for hook in HOOKS {
            let (name, returns, slot) = (hook.name, hook.returns, self.import(hook.name));
            let parameters = hook.parameters.iter().enumerate();
            let list: String = parameters.map(|(index, ty)| format!(", {ty} %p{index}")).collect();
            let (result, value) = if returns == "void" { ("", "") } else { ("%r = ", " %r") };
            self.line(format_args!(
                "define internal {returns} @cl.{name}(ptr %state, i32 %site{list}) alwaysinline nounwind {{
                   %at = getelementptr i64, ptr %state, i32 {item}
                   %item = load ptr, ptr %at
                   %function = load ptr, ptr {slot}, !invariant.load !0
                   {result}call {returns} %function(ptr %item, i32 %site{list}) nounwind
                   ret {returns}{value}
                 }}",
                item = word::ITEM,
            ));
        }
    }

    pub(super) fn intrinsic(&mut self, function: &Function) {
        let is_ours = Callee::of(&function.name, self.linked) == Callee::BuiltIn;
        let Some((body, ty)) = definition(&function.name).filter(|_| is_ours) else { return };
        let ending = match function.returns.as_str() {
            "void" => "ret void".to_owned(),
            "i32" if ty == "i64" => "%short = trunc i64 %r to i32\nret i32 %short".to_owned(),
            _ => format!("ret {ty} %r"),
        };
        self.define(function, true, "alwaysinline", &self.filled_in(&format!("{body}\n{ending}")));
    }
}
