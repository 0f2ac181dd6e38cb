//! The key of a `clSetKernelArg`.

use cltape_api::{Call, Class, Id, Value};
use cltape_source::ParamKind;
use cltape_state::SetArgument;

use super::{Model, identity};
use crate::key::Key;
use crate::tolerance::Element;

impl Model {
    /// The key of a `clSetKernelArg` on a live kernel, with a value that could be read. It tells the
    /// same calls apart as the key of each parameter in turn would, in a fraction of the time.
    #[inline]
    pub(crate) fn argument_key(&self, given: SetArgument<'_>) -> Option<Key> {
        let kernel = self.tracker.get(given.kernel).filter(|_| given.kernel.is(Class::Kernel))?;
        let form = match given.value {
            _ if given.index > u32::MAX.into() => return None,
            Value::Null => 0,
            Value::Bytes(_) => 1,
            &Value::Id(id) => {
                let bits = |flag: Option<bool>| flag.map_or(0, |flag| 1 + u64::from(flag));
                let (class, is_near, is_image) = self.passed(id, kernel.context);
                2 | bits(is_near) << 2 | bits(is_image) << 4 | class.map_or(0, |it| it as u64) << 6
            }
            _ => return None,
        };
        let size =
            if self.tracker.passes_handle(given) { self.widened(given.size) } else { given.size };
        Some(identity(kernel).with([given.index << 32 | form, size]))
    }

    /// What a driver's answer may depend on when an object is passed to a kernel of `context`: its
    /// class, whether it is of that context, and whether it is an image.
    #[inline]
    pub(super) fn passed(
        &self,
        id: Id,
        context: Id,
    ) -> (Option<Class>, Option<bool>, Option<bool>) {
        let is_near = self.tracker.get(id).map(|object| object.context == context);
        (id.class(), is_near, self.tracker.memories.get(id).map(|memory| memory.image.is_some()))
    }

    /// The place, the element type and the bytes of a floating-point argument that a call sets.
    pub(crate) fn float_argument<'c>(&self, call: &'c Call) -> Option<(Key, Element, &'c [u8])> {
        let given = SetArgument::of(call)?;
        let (kernel, param) =
            (self.tracker.get(given.kernel)?, self.tracker.parameter(given.kernel, given.index)?);
        let element = Element::of(&param.type_name).filter(|_| param.kind == ParamKind::Value)?;
        Some((Key::of((identity(kernel), given.index)), element, given.value.bytes()))
    }
}
