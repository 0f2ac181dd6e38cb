//! As much of a type as decides whether memory can be written through it.

use super::{Param, ParamKind};

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) struct Qualifiers {
    is_const: bool,
    /// The address spaces that matter. Any other is as writable as `global`.
    constant: bool,
    local: bool,
    /// `write_only` or `read_write`.
    writable_image: bool,
    /// Not a qualifier to the standard, but it stands among them and passes through typedefs.
    pub(super) pipe: bool,
    /// There is a word that only some compiler knows, which could be any qualifier.
    pub(super) unknown: bool,
}

impl Qualifiers {
    /// Adds the word if it is a qualifier, and says whether it was.
    pub(super) fn add(&mut self, word: &[u8]) -> bool {
        match word.strip_prefix(b"__").unwrap_or(word) {
            b"const" | b"const__" => self.is_const = true,
            b"constant" => self.constant = true,
            b"local" => self.local = true,
            b"write_only" | b"read_write" => self.writable_image = true,
            b"global" | b"private" | b"read_only" => {}
            b"volatile" | b"volatile__" | b"restrict" | b"restrict__" => {}
            _ => return false,
        }
        true
    }

    fn is_immutable(self) -> bool {
        self.is_const || self.constant
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Class {
    Value,
    Image,
    Sampler,
    Queue,
    /// The compiler's own, for all that is known. It may be a pointer.
    Unknown,
}

/// An array has the qualifiers of its elements (C99 6.7.3), so it needs only a flag.
#[derive(Clone, PartialEq, Eq)]
pub(super) struct Type {
    base: String,
    class: Class,
    pointer_depth: usize,
    is_array: bool,
    qualifiers: Qualifiers,
    /// Meaningful for a pointer.
    pointee: Qualifiers,
}

const SCALARS: [&str; 11] =
    ["char", "uchar", "short", "ushort", "int", "uint", "long", "ulong", "half", "float", "double"];
const VECTOR_WIDTHS: [&str; 6] = ["", "2", "3", "4", "8", "16"];
const OTHER_VALUES: &str = "void bool size_t ptrdiff_t intptr_t uintptr_t event_t clk_event_t \
    reserve_id_t ndrange_t cl_mem_fence_flags atomic_int atomic_uint atomic_long atomic_ulong \
    atomic_float atomic_double atomic_flag atomic_size_t";
const IMAGES: &str = "image1d_t image1d_array_t image1d_buffer_t image2d_t image2d_array_t \
    image3d_t image2d_depth_t image2d_array_depth_t image2d_msaa_t image2d_array_msaa_t \
    image2d_msaa_depth_t image2d_array_msaa_depth_t";

impl Type {
    fn new(base: &[u8], class: Class) -> Type {
        Type {
            base: String::from_utf8_lossy(base).into_owned(),
            class,
            pointer_depth: 0,
            is_array: false,
            qualifiers: Qualifiers::default(),
            pointee: Qualifiers::default(),
        }
    }

    pub(super) fn value(name: &[u8]) -> Type {
        Type::new(name, Class::Value)
    }

    pub(super) fn unknown(name: &[u8]) -> Type {
        Type::new(name, Class::Unknown)
    }

    pub(super) fn built_in(name: &[u8]) -> Option<Type> {
        let listed = |list: &str| list.split(' ').any(|word| word.as_bytes() == name);
        let mut widths = SCALARS.iter().filter_map(|scalar| name.strip_prefix(scalar.as_bytes()));
        let is_number =
            widths.any(|width| VECTOR_WIDTHS.iter().any(|known| known.as_bytes() == width));
        let class = match name {
            b"sampler_t" => Class::Sampler,
            b"queue_t" => Class::Queue,
            _ if is_number || listed(OTHER_VALUES) => Class::Value,
            _ if listed(IMAGES) => Class::Image,
            _ => return None,
        };
        Some(Type::new(name, class))
    }

    pub(super) fn qualified(mut self, more: Qualifiers) -> Type {
        self.qualifiers.is_const |= more.is_const;
        self.qualifiers.constant |= more.constant;
        self.qualifiers.local |= more.local;
        self.qualifiers.writable_image |= more.writable_image;
        self.qualifiers.pipe |= more.pipe;
        self.qualifiers.unknown |= more.unknown;
        self
    }

    pub(super) fn pointer(self, qualifiers: Qualifiers) -> Type {
        let pointer_depth = self.pointer_depth + 1;
        Type { pointer_depth, is_array: false, qualifiers, pointee: self.qualifiers, ..self }
    }

    pub(super) fn array(self) -> Type {
        Type { is_array: true, ..self }
    }

    /// For a typedef of something that has no other name.
    pub(super) fn renamed(self, name: &[u8]) -> Type {
        Type { base: String::from_utf8_lossy(name).into_owned(), ..self }
    }

    /// The length of its name, roughly.
    pub(super) fn size(&self) -> usize {
        1 + self.base.len() + self.pointer_depth
    }

    /// Whether a variable of this type could carry anything from one launch to the next.
    pub(super) fn is_mutable(&self) -> bool {
        match self.pointer_depth {
            0 => self.class != Class::Sampler && !self.qualifiers.is_immutable(),
            // Even a constant pointer may lead to a compound literal, which nothing else declares.
            _ => !self.qualifiers.is_immutable() || !self.pointee.is_immutable(),
        }
    }

    pub(super) fn into_param(self, name: &[u8]) -> Param {
        // C99 6.7.5.3: an array parameter is a pointer to its elements.
        let this = if self.is_array { self.pointer(Qualifiers::default()) } else { self };
        let (kind, may_write) = match (this.pointer_depth, this.class) {
            _ if this.qualifiers.pipe => (ParamKind::Pipe, true),
            (1.., _) if this.pointee.constant => (ParamKind::Constant, false),
            (1.., _) if this.pointee.local => (ParamKind::Local, false),
            (1.., _) => (ParamKind::Global, !this.pointee.is_const),
            (0, Class::Image) => {
                (ParamKind::Image, this.qualifiers.writable_image || this.qualifiers.unknown)
            }
            (0, Class::Sampler) => (ParamKind::Sampler, false),
            (0, Class::Queue) => (ParamKind::Queue, true),
            (0, Class::Value) => (ParamKind::Value, this.qualifiers.unknown),
            (0, Class::Unknown) => (ParamKind::Value, true),
        };
        let type_name = this.base + &"*".repeat(this.pointer_depth);
        Param { name: String::from_utf8_lossy(name).into_owned(), type_name, kind, may_write }
    }
}
