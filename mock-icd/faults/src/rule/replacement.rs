//! What `ReplaceFunction` puts in place of a built-in function.
//!
//! A rule may come from a stranger, and kernels run on this machine. So a replacement is only
//! arithmetic on its arguments: it has no pointer, no statement, and no call but to these functions.

use std::iter::Peekable;

use cltape_ron::unknown;

/// The built-in functions on numbers alone, whose result type tells which overload a call has chosen.
const FUNCTIONS: &str = "acos acosh acospi add_sat asin asinh asinpi atan atan2 atan2pi atanh \
    atanpi bitselect cbrt ceil clamp clz copysign cos cosh cospi cross ctz degrees erf erfc exp \
    exp10 exp2 expm1 fabs fast_normalize fdim floor fma fmax fmin fmod hadd half_cos half_divide \
    half_exp half_exp10 half_exp2 half_log half_log10 half_log2 half_powr half_recip half_rsqrt \
    half_sin half_sqrt half_tan hypot ldexp lgamma log log10 log1p log2 logb mad mad24 mad_hi \
    mad_sat max maxmag min minmag mix mul24 mul_hi nan native_cos native_divide native_exp \
    native_exp10 native_exp2 native_log native_log10 native_log2 native_powr native_recip \
    native_rsqrt native_sin native_sqrt native_tan nextafter normalize popcount pow pown powr \
    radians remainder rhadd rint rootn rotate round rsqrt select sign sin sinh sinpi smoothstep \
    sqrt step sub_sat tan tanh tanpi tgamma trunc upsample";
/// Those that have several overloads with one result type, as the conversions do.
const AMBIGUOUS_FUNCTIONS: &str = "abs abs_diff all any distance dot fast_distance fast_length \
    ilogb isequal isfinite isgreater isgreaterequal isinf isless islessequal islessgreater isnan \
    isnormal isnotequal isordered isunordered length shuffle shuffle2 signbit";

const CONSTANTS: [&str; 5] = ["NAN", "INFINITY", "FLT_MAX", "FLT_MIN", "FLT_EPSILON"];
const BINARY_OPERATORS: &str = "+ - * / % << >> & | ^ && || == != < > <= >= ? : ,";

/// The parameters are called this, with their position, so that no `-D` option touches them.
pub(crate) const PARAMETER: &str = "cltape_argument_";

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Replacement {
    pub(crate) name: String,
    /// Types, as are the parameters.
    pub(crate) result: String,
    pub(crate) parameters: Vec<String>,
    pub(crate) expression: String,
}

/// Whether this is a scalar or vector type.
fn is_type(word: &str) -> bool {
    cltape_source::size_of_number(word).is_some()
}

fn is_conversion(word: &str) -> bool {
    let mut parts = word.split('_');
    parts.next() == Some("convert")
        && parts.next().is_some_and(is_type)
        && parts.all(|part| matches!(part, "sat" | "rte" | "rtz" | "rtp" | "rtn"))
}

fn functions() -> impl Iterator<Item = &'static str> {
    FUNCTIONS.split_whitespace().chain(AMBIGUOUS_FUNCTIONS.split_whitespace())
}

fn check_function(word: &str) -> Result<(), String> {
    if is_conversion(word) || functions().any(|known| known == word) {
        return Ok(());
    }
    Err(unknown("a built-in function on numbers", word, functions()))
}

fn is_component(word: &str) -> bool {
    let digits = word.strip_prefix('s').filter(|digits| !digits.is_empty());
    matches!(word, "lo" | "hi" | "even" | "odd")
        || word.chars().all(|letter| "xyzw".contains(letter))
        || digits.is_some_and(|digits| digits.chars().all(|digit| digit.is_ascii_hexdigit()))
}

fn is_number(word: &str) -> bool {
    word.trim_start_matches('.').starts_with(|first: char| first.is_ascii_digit())
        && word.chars().all(|letter| letter.is_ascii_alphanumeric() || ".+-".contains(letter))
}

fn tokens(text: &str) -> Vec<String> {
    cltape_source::tokens(text.as_bytes()).unwrap_or_default()
}

impl Replacement {
    pub(crate) fn parse(declaration: &str, expression: &str) -> Result<Replacement, String> {
        let wrong = || {
            format!(
                "`{declaration}` is not a declaration such as \"uint rotate(uint x, uint n)\", \
                 with a name and a scalar or vector type for each parameter"
            )
        };
        let words = tokens(declaration);
        let words = Vec::from_iter(words.iter().map(String::as_str));
        let [result, name, "(", list @ .., ")"] = &words[..] else { return Err(wrong()) };
        let parameters = list.split(|&word| word == ",").map(|parameter| match *parameter {
            [ty, name] if is_type(ty) && name.starts_with(char::is_alphabetic) => Some((ty, name)),
            _ => None,
        });
        let parameters: Option<(Vec<_>, Vec<_>)> = parameters.collect();
        let (types, names) = parameters.filter(|_| is_type(result)).ok_or_else(wrong)?;
        check_function(name)?;
        Ok(Replacement {
            name: (*name).into(),
            result: (*result).into(),
            parameters: types.into_iter().map(String::from).collect(),
            expression: read_expression(&tokens(expression), &names)?,
        })
    }

    /// Whether only the type of its first argument tells its overloads apart.
    pub(crate) fn is_ambiguous(&self) -> bool {
        !FUNCTIONS.split_whitespace().any(|known| known == self.name)
    }
}

/// Checks an expression, and gives it with the parameters under their own names.
fn read_expression(tokens: &[String], parameters: &[&str]) -> Result<String, String> {
    let (mut words, mut text) = (tokens.iter().map(String::as_str).peekable(), String::new());
    let (mut follows_operand, mut depth) = (false, 0);
    fn take<'a>(words: &mut Peekable<impl Iterator<Item = &'a str>>, wanted: &str) -> bool {
        words.next_if_eq(&wanted).is_some()
    }
    while let Some(word) = words.next() {
        let mut written = word.to_owned();
        match (word, follows_operand) {
            // After a cast, `&` and `*` would be those of pointers.
            ("(", false) if let Some(ty) = words.next_if(|next| is_type(next)) => {
                if !take(&mut words, ")") {
                    return Err(format!("`{ty}` may stand only in a cast such as ({ty})x"));
                }
                written = format!("({ty})");
            }
            ("(", false) => depth += 1,
            (")", true) if depth > 0 => depth -= 1,
            ("-" | "+" | "~" | "!", false) => {}
            (".", true) if let Some(part) = words.next_if(|next| is_component(next)) => {
                written += part;
            }
            (_, true) if BINARY_OPERATORS.split(' ').any(|known| known == word) => {
                follows_operand = false;
            }
            (_, false) if word.starts_with(char::is_alphabetic) && take(&mut words, "(") => {
                if !word.strip_prefix("as_").is_some_and(is_type) {
                    check_function(word)?;
                }
                (written, depth) = (written + "(", depth + 1);
            }
            (_, false) if let Some(at) = parameters.iter().position(|&name| name == word) => {
                (written, follows_operand) = (format!("{PARAMETER}{at}"), true);
            }
            (_, false) if is_number(word) || CONSTANTS.contains(&word) => follows_operand = true,
            _ => {
                return Err(format!(
                    "`{word}` cannot stand here in a replacement, which is one expression of its \
                     parameters, numbers, operators, casts and built-in functions"
                ));
            }
        }
        text.extend([&written, " "]);
    }
    if !follows_operand || depth > 0 {
        return Err("the expression of `ReplaceFunction` is not complete".into());
    }
    Ok(text)
}

#[cfg(test)]
mod tests {
    use super::Replacement;

    fn expression(text: &str) -> Result<String, String> {
        Replacement::parse("uint2 rotate(uint2 x, uint2 n)", text).map(|it| it.expression)
    }

    #[test]
    fn arithmetic_is_accepted_and_its_parameters_are_renamed() {
        assert_eq!(
            expression("(uint2)(x.x & ~1u, as_uint(.5e+1f)) * -rotate(x, n) // c").unwrap(),
            "(uint2) ( cltape_argument_0 .x & ~ 1u , as_uint( .5e+1f ) ) * - \
             rotate( cltape_argument_0 , cltape_argument_1 ) "
        );
    }

    #[test]
    fn anything_but_arithmetic_is_refused() {
        let pointers = ["*x", "&x", "(ulong)&x", "(uint *)x", "x[1]", "vload2(x, 0)"];
        let others = ["x = 1", "x++", "x; n", "({ x; })", "\"a\"", "y", "__builtin_trap()", "x.f"];
        let unfinished = ["", "x +", "(x", "x) + (n", "x\n#include \"a\""];
        for text in pointers.iter().chain(&others).chain(&unfinished) {
            assert!(expression(text).is_err(), "{text}");
        }
        for declaration in ["rotate(x, n)", "float fract(float x, float *p)", "int vload2(int a)"] {
            assert!(Replacement::parse(declaration, "1").is_err(), "{declaration}");
        }
    }
}
