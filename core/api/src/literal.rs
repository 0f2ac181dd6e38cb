//! Writing a call in Rust.

use crate::{Id, Pointer, Value};

/// A call with these leading arguments. The others are null.
///
/// ```
/// let call = cltape_api::call!(clCreateKernel, cltape_api::Id::NULL, "blur");
/// assert_eq!(call.values[1].text(), "blur");
/// ```
#[macro_export]
macro_rules! call {
    ($entry:ident $(, $argument:expr)* $(,)?) => {
        $crate::Call::new($crate::Entry::$entry, [$($crate::IntoValue::into_value($argument)),*])
    };
}

/// What [`call!`] takes as an argument.
pub trait IntoValue {
    fn into_value(self) -> Value;
}

macro_rules! into_value {
    ($($type:ty => $value:expr;)*) => {$(
        impl IntoValue for $type {
            fn into_value(self) -> Value {
                $value(self)
            }
        }
    )*};
}

into_value! {
    Value => std::convert::identity;
    u64 => Value::Int;
    u32 => |int: u32| Value::Int(int.into());
    i32 => |int: i32| Value::Int(int as u64);
    Id => Value::handle;
    Pointer => Value::pointer;
    [Id; 1] => |ids: [Id; 1]| Value::Ids(ids.into_iter().collect());
    &str => |text: &str| Value::from_bytes(text.as_bytes());
}

impl<const N: usize> IntoValue for [u64; N] {
    fn into_value(self) -> Value {
        Value::Ints(self.into_iter().collect())
    }
}
