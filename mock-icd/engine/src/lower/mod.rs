//! Rewrites a linked program as IR for the host.
//!
//! Every function gains a parameter for the state of its work-item, and a built-in function gains
//! another for the *site* of its call, which is the number of a place in the source.
//!
//! Pointers are of one of two kinds. In the plain case they are the host's. With checks, on a
//! 32-bit device, or where a kernel asks for a pointer's address space, they are *tagged*: a pointer
//! names the buffer or variable that it was derived from, and each access asks the runtime for the
//! host's address. That is done before clang optimises, so that it cannot remove a bad access.

mod arithmetic;
mod body;
mod calls;
mod entry;
mod intrinsics;
mod memory;
mod private;
mod simplify;
mod steps;

use std::collections::BTreeSet;
use std::fmt::Write;

use rustc_hash::FxHashMap;

pub(crate) use self::intrinsics::is_intrinsic;
use crate::ir::syntax::{inside, operand, prefixed, replace_tokens, split};
use crate::ir::{Global, Operand, Place};
use crate::layout::{Addresses, Layout, Storage, Variable};
use crate::link::Linked;
use crate::{Space, Target};

/// The pointer to the work-item's [words](crate::layout::word), in every function.
const STATE: &str = "%cl.state";
/// The site of the call, in every built-in function.
const SITE: &str = "%cl.site";

struct Lowering<'a> {
    linked: &'a Linked,
    target: &'a Target,
    layout: Layout,
    addresses: Addresses,
    site_numbers: FxHashMap<Place, u32>,
    /// The index of each of the program's variables in the layout.
    variable_numbers: FxHashMap<&'a str, usize>,
    /// The bytes of stack that each function needs for its variables.
    frames: FxHashMap<&'a str, u64>,
    /// The size of a work-item's frame, for each kernel that runs in steps.
    step_frames: FxHashMap<&'a str, u64>,
    declarations: BTreeSet<String>,
    loops: u32,
    text: String,
}

/// The error is a build log.
pub(crate) fn lower(linked: &Linked, target: &Target) -> Result<(String, Layout), String> {
    let reached = linked.reached(&linked.kernels)?;
    let is_tagged = target.checks
        || target.address_bits == 32
        || reached.iter().any(|name| !linked.is_defined(name) && intrinsics::needs_tags(name));
    let mut lowering = Lowering {
        linked,
        target,
        // Site 0 is for code that has no place.
        layout: Layout { is_tagged, sites: vec![Place::default()], ..Layout::default() },
        addresses: Addresses::default(),
        site_numbers: FxHashMap::default(),
        variable_numbers: FxHashMap::default(),
        frames: FxHashMap::default(),
        step_frames: FxHashMap::default(),
        declarations: BTreeSet::new(),
        loops: 0,
        text: String::new(),
    };
    lowering.types();
    lowering.globals(reached.iter().filter_map(|&name| linked.globals.get(name)).collect());
    lowering.helpers();
    for function in reached.iter().filter_map(|&name| linked.functions.get(name)) {
        if function.body.is_empty() {
            lowering.intrinsic(function);
        } else {
            lowering.function(function);
        }
    }
    linked.kernels.iter().try_for_each(|kernel| lowering.entry(kernel))?;
    lowering.finish()
}

impl<'a> Lowering<'a> {
    fn line(&mut self, line: impl std::fmt::Display) {
        _ = writeln!(self.text, "{line}");
    }

    fn is_narrow(&self) -> bool {
        self.target.address_bits == 32
    }

    /// A type as it is in memory, where a 32-bit device's pointers are integers.
    fn stored(&self, ty: &str) -> String {
        replace_tokens(ty, |token| (token == "ptr" && self.is_narrow()).then(|| "i32".into()))
    }

    /// An initial value as it is in memory.
    fn stored_constant(&self, constant: &Operand) -> String {
        let (ty, value) = (self.stored(&constant.ty), constant.value.as_str());
        let elements = |list| {
            let elements = split(inside(list)).into_iter();
            elements.map(|of| self.stored_constant(&operand(of))).collect::<Vec<_>>().join(", ")
        };
        match value.as_bytes() {
            b"undef" | b"poison" => format!("{ty} zeroinitializer"),
            _ if !self.is_narrow() => constant.to_string(),
            _ if constant.ty == "ptr" => format!("i32 ptrtoint ({constant} to i32)"),
            [b'[', ..] => format!("{ty} [{}]", elements(value)),
            [b'{', ..] => format!("{ty} {{ {} }}", elements(value)),
            [b'<', b'{', ..] => format!("{ty} <{{ {} }}>", elements(inside(value))),
            _ => format!("{ty} {value}"),
        }
    }

    /// Gives the program's variables their tagged addresses, or names that the host cannot mistake.
    /// Of an address, only the bits in `mask` are kept.
    fn resolved(&self, text: &str, mask: u64) -> String {
        let is_tagged = self.layout.is_tagged;
        replace_tokens(text, |token| match token {
            "inbounds" if is_tagged => Some(String::new()),
            _ if !token.starts_with('@') => None,
            _ => self.variable_numbers.get(token).map(|&number| match is_tagged {
                true => {
                    format!(
                        "inttoptr (i64 {} to ptr)",
                        (self.layout.variables[number].start & mask) as i64
                    )
                }
                false => prefixed(token, "v."),
            }),
        })
    }

    fn types(&mut self) {
        let mut types: Vec<_> = self.linked.types.named.iter().collect();
        types.sort();
        for (name, body) in types {
            self.line(format_args!("{name} = type {}", self.stored(body)));
        }
    }

    fn add_variable(&mut self, name: &str, space: Space, size: u64, storage: Storage) -> usize {
        let start = self.addresses.next(size);
        self.layout.variables.push(Variable { name: name.to_owned(), space, size, start, storage });
        self.layout.variables.len() - 1
    }

    fn globals(&mut self, globals: Vec<&'a Global>) {
        for (index, global) in globals.iter().enumerate() {
            let size = self.linked.types.size(&global.initial.ty);
            let number =
                self.add_variable(&global.label, global.space, size, Storage::Table(index));
            self.variable_numbers.insert(&global.name, number);
        }
        let mut table = Vec::new();
        for global in globals {
            let name = prefixed(&global.name, "v.");
            let kind = if global.space == Space::Constant { "constant" } else { "global" };
            let mask = u64::MAX >> (64 - self.target.address_bits);
            let initial = self.resolved(&self.stored_constant(&global.initial), mask);
            let alignment = global.alignment.max(64);
            self.line(format_args!("{name} = internal {kind} {initial}, align {alignment}"));
            // A variable whose address stays private is optimised better.
            table.extend(self.layout.is_tagged.then(|| format!("ptr {name}")));
        }
        table.push("ptr null".into());
        let (count, table) = (table.len(), table.join(", "));
        self.line(format_args!("@cltape_variables = constant [{count} x ptr] [{table}]"));
    }

    fn site(&mut self, place: Option<&Place>) -> u32 {
        let Some(place) = place else { return 0 };
        let sites = &mut self.layout.sites;
        *self.site_numbers.entry(place.clone()).or_insert_with(|| {
            sites.push(place.clone());
            sites.len() as u32 - 1
        })
    }

    /// The constant address of the slot that holds the address of a Rust function.
    fn import(&mut self, name: &str) -> String {
        let imports = &mut self.layout.imports;
        let index = imports.iter().position(|known| known == name).unwrap_or_else(|| {
            imports.push(name.to_owned());
            imports.len() - 1
        });
        format!("getelementptr (ptr, ptr @cltape_imports, i64 {index})")
    }

    fn finish(mut self) -> Result<(String, Layout), String> {
        if !self.addresses.fit(self.target.address_bits) {
            return Err(
                "error: the program has too many or too large variables for cltape\n".into()
            );
        }
        let count = self.layout.imports.len() + 1;
        self.line(format_args!("@cltape_imports = global [{count} x ptr] zeroinitializer"));
        for declaration in std::mem::take(&mut self.declarations) {
            self.line(declaration);
        }
        self.line("!0 = !{}\n!1 = !{!\"llvm.loop.unroll.enable\"}");
        for number in (2..).take(self.loops as usize) {
            self.line(format_args!("!{number} = distinct !{{!{number}, !1}}"));
        }
        Ok((self.text, self.layout))
    }
}
