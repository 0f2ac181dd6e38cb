//! The specification gives the size 1 to every dimension that a launch does not have. pocl 3.1
//! gives 0 from the fourth dimension on.

use std::borrow::Cow;

const FUNCTIONS: [&str; 4] =
    ["get_global_size", "get_local_size", "get_enqueued_local_size", "get_num_groups"];

/// A source in which no size is 0. One that plainly asks only about dimensions 0 to 2 is unchanged.
pub(super) fn never_zero(text: &[u8]) -> Cow<'_, [u8]> {
    let source = String::from_utf8_lossy(text);
    let is_plain = |rest: &str| {
        let mut signs = rest.chars().filter(|sign| !sign.is_whitespace());
        matches!([(); 3].map(|()| signs.next()), [Some('('), Some('0'..='2'), Some(')')])
    };
    let doubtful = FUNCTIONS.iter().filter(|name| !source.split(**name).skip(1).all(is_plain));
    let macros: String =
        doubtful.map(|name| format!("#define {name}(d) ({name}(d) ?: 1)\n")).collect();
    if macros.is_empty() {
        text.into()
    } else {
        [macros.as_bytes(), b"#line 1\n", text].concat().into()
    }
}

#[cfg(test)]
mod tests {
    use super::never_zero;

    #[test]
    fn only_a_doubtful_function_is_wrapped() {
        let plain = b"get_local_size (0) * get_num_groups( 2 )";
        assert_eq!(*never_zero(plain), *plain);
        assert_eq!(
            *never_zero(b"get_local_size(1) + get_num_groups(12)"),
            *b"#define get_num_groups(d) (get_num_groups(d) ?: 1)\n#line 1\nget_local_size(1) + get_num_groups(12)"
        );
    }
}
