//! The sizes of types, and the offsets of their parts.

use std::cell::RefCell;

use rustc_hash::FxHashMap;

use super::syntax::{inside, split};

/// The structures of a program. But for pointers, SPIR and the hosts lay types out alike.
#[derive(Default)]
pub(crate) struct Types {
    pub(crate) pointer_bytes: u64,
    pub(crate) named: FxHashMap<String, String>,
    layouts: RefCell<FxHashMap<String, Layout>>,
}

#[derive(Clone, Copy)]
struct Layout {
    size: u64,
    alignment: u64,
}

/// The length and the element of a vector or an array.
fn sequence(ty: &str) -> Option<(u64, &str)> {
    let (length, element) = inside(ty).split_once(" x ").filter(|_| ty.starts_with(['<', '[']))?;
    Some((length.parse().ok()?, element))
}

/// The length and the element of a vector. A scalar has one lane.
pub(crate) fn lanes(ty: &str) -> (u64, &str) {
    sequence(ty).filter(|_| ty.starts_with('<')).unwrap_or((1, ty))
}

impl Types {
    pub(crate) fn new(pointer_bytes: u64) -> Types {
        Types { pointer_bytes, ..Types::default() }
    }

    /// The distance between neighbours in an array.
    pub(crate) fn size(&self, ty: &str) -> u64 {
        self.layout(ty).size
    }

    /// What a load or a store touches, which is less than the size for a vector of three.
    pub(crate) fn access_size(&self, ty: &str) -> u64 {
        let (count, element) = lanes(ty);
        count * self.size(element)
    }

    pub(crate) fn element(ty: &str) -> Option<&str> {
        Some(sequence(ty)?.1)
    }

    /// The offset and the type of a structure's field.
    pub(crate) fn field<'a>(&'a self, ty: &'a str, index: usize) -> Option<(u64, &'a str)> {
        self.fields(ty).0.get(index).copied()
    }

    fn fields<'a>(&'a self, ty: &'a str) -> (Vec<(u64, &'a str)>, Layout) {
        let body = self.named.get(ty).map_or(ty, String::as_str);
        let is_packed = body.starts_with("<{");
        let (mut fields, mut end, mut alignment) = (Vec::new(), 0u64, 1);
        let list = if is_packed { inside(body) } else { body };
        for field in if list.starts_with('{') { split(inside(list)) } else { Vec::new() } {
            let layout = self.layout(field);
            let own_alignment = if is_packed { 1 } else { layout.alignment };
            let offset = end.next_multiple_of(own_alignment);
            fields.push((offset, field));
            (end, alignment) = (offset + layout.size, alignment.max(own_alignment));
        }
        (fields, Layout { size: end.next_multiple_of(alignment), alignment })
    }

    fn layout(&self, ty: &str) -> Layout {
        let aligned = |size: u64| Layout {
            size: size.next_power_of_two(),
            alignment: size.next_power_of_two(),
        };
        if let Some((length, element)) = sequence(ty) {
            let element = self.layout(element);
            let size = length.saturating_mul(element.size);
            return if ty.starts_with('<') { aligned(size) } else { Layout { size, ..element } };
        }
        if let Some(bits) = ty.strip_prefix('i').and_then(|bits| bits.parse::<u64>().ok()) {
            return aligned(bits.div_ceil(8));
        }
        match ty {
            "half" => aligned(2),
            "float" => aligned(4),
            "double" => aligned(8),
            "ptr" => aligned(self.pointer_bytes),
            _ => {
                let known = self.layouts.borrow().get(ty).copied();
                known.unwrap_or_else(|| {
                    let layout = self.fields(ty).1;
                    self.layouts.borrow_mut().insert(ty.to_owned(), layout);
                    layout
                })
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::Types;

    #[test]
    fn lays_out_as_opencl_c_does() {
        let mut types = Types::new(4);
        types.named.insert("%S".into(), "{ i8, ptr, <3 x float>, [3 x half] }".into());
        assert_eq!(types.field("%S", 1), Some((4, "ptr")));
        assert_eq!(types.field("%S", 3), Some((32, "[3 x half]")));
        assert_eq!(types.size("[2 x %S]"), 96);
        assert_eq!(types.size("<{ i8, <2 x i32> }>"), 9);
        assert_eq!((types.size("<3 x i16>"), types.access_size("<3 x i16>")), (8, 6));
    }
}
