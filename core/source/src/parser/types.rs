//! Types, with their qualifiers, size and alignment (OpenCL C 6.3 and 6.7).

use crate::kernels::ParamKind;
use crate::limits;
use crate::unit::Access;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct Layout {
    pub(crate) size: u64,
    pub(super) align: u64,
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(crate) struct Qualifiers {
    /// `Global`, `Constant` or `Local`.
    pub(crate) space: Option<ParamKind>,
    /// It names one of the two other address spaces.
    pub(crate) is_private_or_generic: bool,
    pub(crate) access: Option<Access>,
    pub(crate) is_const: bool,
    pub(crate) is_volatile: bool,
    pub(crate) is_restrict: bool,
    pub(super) is_pipe: bool,
    /// The type has a word that only some compiler knows, or it depends on the device.
    pub(crate) is_uncertain: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Shape {
    Value,
    Structure,
    Image,
    Sampler,
    Queue,
    /// With the qualifiers of what it points to.
    Pointer(Qualifiers),
}

/// An array has the shape and the qualifiers of its elements.
#[derive(Clone)]
pub(crate) struct Type {
    /// As declared, without qualifiers: `real*`.
    pub(crate) name: String,
    /// The same with typedefs resolved: `float*`.
    pub(crate) resolved_name: String,
    pub(crate) shape: Shape,
    /// `None` where it cannot be worked out.
    pub(crate) layout: Option<Layout>,
    pub(crate) qualifiers: Qualifiers,
    pub(super) is_array: bool,
    /// It is a pointer, for a parameter that was declared as an array.
    pub(crate) was_array: bool,
}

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
            "private" => self.is_private_or_generic = true,
            "generic" if word == "__generic" => self.is_private_or_generic = true,
            "read_only" => self.access = Some(Access::ReadOnly),
            "write_only" => self.access = Some(Access::WriteOnly),
            "read_write" => self.access = Some(Access::ReadWrite),
            "const" | "const__" => self.is_const = true,
            "volatile" | "volatile__" => self.is_volatile = true,
            "restrict" | "restrict__" => self.is_restrict = true,
            _ => return false,
        }
        true
    }
}

impl Type {
    pub(super) fn new(name: &str, shape: Shape, layout: Option<Layout>) -> Type {
        let name = name[..name.floor_char_boundary(limits::TYPE_NAME.most)].to_owned();
        let (resolved_name, qualifiers) = (name.clone(), Qualifiers::default());
        Type { name, resolved_name, shape, layout, qualifiers, is_array: false, was_array: false }
    }

    pub(super) fn built_in(name: &str, pointer_size: u64) -> Option<Type> {
        let plain = name.strip_prefix("atomic_").unwrap_or(name);
        let (shape, size) = match plain {
            _ if let Some(size) = size_of_number(plain) => (Shape::Value, Some(size)),
            "bool" => (Shape::Value, Some(1)),
            "size_t" | "ptrdiff_t" | "intptr_t" | "uintptr_t" => (Shape::Value, Some(pointer_size)),
            "void" | "memory_order" | "memory_scope" | "cl_mem_fence_flags" => (Shape::Value, None),
            "event_t" | "clk_event_t" | "reserve_id_t" | "ndrange_t" => (Shape::Value, None),
            _ if name == "atomic_flag" => (Shape::Value, None),
            "sampler_t" => (Shape::Sampler, Some(4)),
            "queue_t" => (Shape::Queue, Some(pointer_size)),
            _ if is_image(name) => (Shape::Image, Some(pointer_size)),
            _ => return None,
        };
        Some(Type::new(name, shape, size.map(Layout::aligned_to_size)))
    }

    pub(super) fn qualified(mut self, more: Qualifiers) -> Type {
        let own = &mut self.qualifiers;
        own.space = more.space.or(own.space);
        own.access = more.access.or(own.access);
        own.is_private_or_generic |= more.is_private_or_generic;
        own.is_const |= more.is_const;
        own.is_volatile |= more.is_volatile;
        own.is_restrict |= more.is_restrict;
        own.is_pipe |= more.is_pipe;
        own.is_uncertain |= more.is_uncertain;
        self
    }

    pub(super) fn pointer(self, size: u64) -> Type {
        let (shape, layout) = (Shape::Pointer(self.qualifiers), Layout::aligned_to_size(size));
        let resolved_name = Type::new(&(self.resolved_name + "*"), shape, None).name;
        Type { resolved_name, ..Type::new(&(self.name + "*"), shape, Some(layout)) }
    }

    pub(super) fn array(self, length: Option<u64>) -> Type {
        let grow =
            |layout: Layout| Some(Layout { size: layout.size.checked_mul(length?)?, ..layout });
        Type { layout: self.layout.and_then(grow), is_array: true, ..self }
    }

    /// The type of a name that is `self` on one device and `other` on another. Where the two differ
    /// in more than their numbers, the result promises nothing: it is not `const`, for example.
    pub(super) fn or(self, other: Type) -> Type {
        let is_data = |ty: &Type| matches!(ty.shape, Shape::Value | Shape::Structure);
        let layout = self.layout.filter(|_| self.layout == other.layout);
        if (self.shape == other.shape || (is_data(&self) && is_data(&other)))
            && (self.qualifiers, self.is_array) == (other.qualifiers, other.is_array)
        {
            return Type { layout, ..self };
        }
        let is_array = self.is_array || other.is_array;
        let mut ty = if is_data(&self) && !is_data(&other) { other } else { self };
        if let Shape::Pointer(pointee) = &mut ty.shape {
            *pointee = Qualifiers::default();
        }
        let qualifiers = Qualifiers { is_uncertain: true, ..Qualifiers::default() };
        Type { layout, qualifiers, is_array, ..ty }
    }

    /// The qualifiers of what a pointer points to. Any other type has none.
    pub(crate) fn pointee(&self) -> Qualifiers {
        if let Shape::Pointer(pointee) = self.shape { pointee } else { Qualifiers::default() }
    }

    /// What a kernel's parameter of this type is. A pointer with no address space is `Global`.
    pub(crate) fn kind(&self) -> ParamKind {
        match self.shape {
            _ if self.qualifiers.is_pipe => ParamKind::Pipe,
            Shape::Pointer(pointee) => pointee.space.unwrap_or(ParamKind::Global),
            Shape::Image => ParamKind::Image,
            Shape::Sampler => ParamKind::Sampler,
            Shape::Queue => ParamKind::Queue,
            Shape::Value | Shape::Structure => ParamKind::Value,
        }
    }
}

/// The size of a scalar or vector type, such as `uchar4`.
pub fn size_of_number(name: &str) -> Option<u64> {
    let (scalar, width) = name.split_at(name.trim_end_matches(char::is_numeric).len());
    let size = match scalar {
        "char" | "uchar" => 1,
        "short" | "ushort" | "half" => 2,
        "int" | "uint" | "float" => 4,
        "long" | "ulong" | "double" => 8,
        _ => return None,
    };
    match width {
        "" => Some(size),
        "3" => Some(size * 4),
        "2" | "4" | "8" | "16" => Some(size * width.parse::<u64>().ok()?),
        _ => None,
    }
}

fn is_image(name: &str) -> bool {
    let Some(middle) = name.strip_prefix("image").and_then(|rest| rest.strip_suffix("_t")) else {
        return false;
    };
    let mut parts = middle.split('_');
    matches!(parts.next(), Some("1d" | "2d" | "3d"))
        && parts.all(|part| matches!(part, "array" | "buffer" | "depth" | "msaa"))
}
