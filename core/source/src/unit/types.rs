//! Types, with their size and alignment (OpenCL C 6.3.5).

use super::{Access, Argument};
use crate::kernels::ParamKind;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Layout {
    pub(super) size: u64,
    pub(super) align: u64,
}

#[derive(Clone, Copy, Default)]
pub(super) struct Qualifiers {
    /// `Global`, `Constant` or `Local`.
    pub(super) space: Option<ParamKind>,
    access: Option<Access>,
    pub(super) is_const: bool,
    is_volatile: bool,
    is_restrict: bool,
    pub(super) is_pipe: bool,
}

#[derive(Clone)]
pub(super) enum Shape {
    Value,
    Structure,
    Image(String),
    Sampler,
    Queue,
    /// With the qualifiers of what it points to.
    Pointer(Qualifiers),
}

#[derive(Clone)]
pub(super) struct Type {
    /// As declared, so a typedef's own name.
    pub(super) name: String,
    pub(super) shape: Shape,
    /// `None` where it cannot be worked out.
    pub(super) layout: Option<Layout>,
    pub(super) qualifiers: Qualifiers,
    pub(super) is_array: bool,
}

const SCALARS: [(&str, u64); 11] = [
    ("char", 1),
    ("uchar", 1),
    ("short", 2),
    ("ushort", 2),
    ("half", 2),
    ("int", 4),
    ("uint", 4),
    ("float", 4),
    ("long", 8),
    ("ulong", 8),
    ("double", 8),
];

impl Layout {
    pub(super) fn aligned_to_size(size: u64) -> Layout {
        Layout { size, align: size }
    }

    /// A structure or union after one more member. Its end is not yet padded.
    pub(super) fn with(self, member: Layout, is_union: bool) -> Option<Layout> {
        let start = if is_union { 0 } else { self.size.checked_next_multiple_of(member.align)? };
        let size = self.size.max(start.checked_add(member.size)?);
        Some(Layout { size, align: self.align.max(member.align) })
    }
}

impl Qualifiers {
    /// Adds the word if it is a qualifier, and says whether it was.
    pub(super) fn add(&mut self, word: &str) -> bool {
        match word.strip_prefix("__").unwrap_or(word) {
            "global" => self.space = Some(ParamKind::Global),
            "constant" => self.space = Some(ParamKind::Constant),
            "local" => self.space = Some(ParamKind::Local),
            "private" => {}
            "read_only" => self.access = Some(Access::ReadOnly),
            "write_only" => self.access = Some(Access::WriteOnly),
            "read_write" => self.access = Some(Access::ReadWrite),
            "const" | "const__" => self.is_const = true,
            "volatile" | "volatile__" => self.is_volatile = true,
            "restrict" | "restrict__" => self.is_restrict = true,
            _ => return word == "__generic",
        }
        true
    }
}

impl Type {
    pub(super) fn new(name: &str, shape: Shape, layout: Option<Layout>) -> Type {
        let qualifiers = Qualifiers::default();
        Type { name: name.to_owned(), shape, layout, qualifiers, is_array: false }
    }

    pub(super) fn built_in(name: &str, pointer_size: u64) -> Option<Type> {
        let number = SCALARS.iter().find_map(|(scalar, size)| {
            match name.strip_prefix("atomic_").unwrap_or(name).strip_prefix(scalar)? {
                "" => Some(*size),
                "3" => Some(size * 4),
                width @ ("2" | "4" | "8" | "16") => Some(size * width.parse::<u64>().ok()?),
                _ => None,
            }
        });
        let (shape, size) = match name {
            _ if number.is_some() => (Shape::Value, number),
            "bool" => (Shape::Value, Some(1)),
            "size_t" | "ptrdiff_t" | "intptr_t" | "uintptr_t" => (Shape::Value, Some(pointer_size)),
            "void" | "atomic_flag" | "memory_order" | "memory_scope" => (Shape::Value, None),
            "sampler_t" => (Shape::Sampler, Some(4)),
            "queue_t" => (Shape::Queue, Some(pointer_size)),
            _ if is_image(name) => (Shape::Image(name.to_owned()), Some(pointer_size)),
            _ => return None,
        };
        Some(Type::new(name, shape, size.map(Layout::aligned_to_size)))
    }

    pub(super) fn qualified(mut self, more: Qualifiers) -> Type {
        let own = &mut self.qualifiers;
        own.space = more.space.or(own.space);
        own.access = more.access.or(own.access);
        own.is_const |= more.is_const;
        own.is_volatile |= more.is_volatile;
        own.is_restrict |= more.is_restrict;
        own.is_pipe |= more.is_pipe;
        self
    }

    pub(super) fn pointer(self, size: u64) -> Type {
        let layout = Some(Layout::aligned_to_size(size));
        Type::new(&(self.name + "*"), Shape::Pointer(self.qualifiers), layout)
    }

    pub(super) fn array(self, length: Option<u64>) -> Type {
        let grow =
            |layout: Layout| Some(Layout { size: layout.size.checked_mul(length?)?, ..layout });
        Type { layout: self.layout.and_then(grow), is_array: true, ..self }
    }

    /// `None` for a pointer to private memory, which no kernel may take.
    pub(super) fn into_argument(self, name: &str, pointer_size: u64) -> Option<Argument> {
        // C99 6.7.5.3: an array parameter is a pointer to its elements.
        let this = if self.is_array { self.pointer(pointer_size) } else { self };
        let (kind, pointee) = match this.shape {
            _ if this.qualifiers.is_pipe => (ParamKind::Pipe, Qualifiers::default()),
            Shape::Pointer(pointee) => (pointee.space?, pointee),
            Shape::Image(_) => (ParamKind::Image, Qualifiers::default()),
            Shape::Sampler => (ParamKind::Sampler, Qualifiers::default()),
            Shape::Queue => (ParamKind::Queue, Qualifiers::default()),
            Shape::Value | Shape::Structure => (ParamKind::Value, Qualifiers::default()),
        };
        let has_access = matches!(kind, ParamKind::Image | ParamKind::Pipe);
        Some(Argument {
            name: name.to_owned(),
            type_name: this.name,
            kind,
            size: this.layout.map(|layout| layout.size),
            is_structure: matches!(this.shape, Shape::Structure),
            access: has_access.then(|| this.qualifiers.access.unwrap_or(Access::ReadOnly)),
            is_const: pointee.is_const || kind == ParamKind::Constant,
            is_volatile: pointee.is_volatile,
            is_restrict: this.qualifiers.is_restrict,
            image: if let Shape::Image(image) = this.shape { Some(image) } else { None },
        })
    }
}

fn is_image(name: &str) -> bool {
    ["image1d_", "image2d_", "image3d_"].iter().any(|start| name.starts_with(start))
        && name.ends_with("_t")
}
