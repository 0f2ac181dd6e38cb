//! The arithmetic of `#if`, in 64 bits, with values that only the device knows.

use crate::context::Context;
use crate::error::Fault;
use crate::limits;
use crate::macros::{Macros, Predefined};
use crate::syntax::{File, Token, TokenKind};

#[derive(Clone, Copy)]
enum Value {
    Signed(i64),
    Unsigned(u64),
    /// Unknown, but no less than this positive number.
    AtLeast(i64),
    Unknown,
}

impl Value {
    fn from_truth(truth: Option<bool>) -> Value {
        truth.map_or(Value::Unknown, |truth| Value::Signed(truth.into()))
    }

    fn truth(self) -> Option<bool> {
        match self {
            Value::AtLeast(_) => Some(true),
            _ => self.exact().map(|number| number != 0),
        }
    }

    fn exact(self) -> Option<i128> {
        match self {
            Value::Signed(number) => Some(number.into()),
            Value::Unsigned(number) => Some(number.into()),
            Value::AtLeast(_) | Value::Unknown => None,
        }
    }

    fn is_unsigned(self) -> bool {
        matches!(self, Value::Unsigned(_))
    }

    /// Wraps a number into the signed or the unsigned type.
    fn wrap(number: Option<i128>, unsigned: bool) -> Value {
        match number {
            Some(number) if unsigned => Value::Unsigned(number as u64),
            Some(number) => Value::Signed(number as i64),
            None => Value::Unknown,
        }
    }
}

/// Whether an expanded expression is true, or `None` if that depends on the device.
pub(super) fn evaluate(
    tokens: &[Token],
    macros: &mut Macros,
    cx: &mut Context,
) -> Result<Option<bool>, Fault> {
    let mut parser = Parser { rest: tokens, macros, cx, depth: 0 };
    let value = parser.expression(0)?;
    if parser.rest.is_empty() { Ok(value.truth()) } else { Err(MALFORMED) }
}

/// The value of a constant expression that has no names in it.
pub(crate) fn constant(text: &str) -> Option<i128> {
    let (mut macros, mut cx) = (Macros::default(), Context::default());
    let file = File::new(text.as_bytes(), 0, &mut cx).ok()?;
    let rest = file.tokens(file.sections.first()?);
    let mut parser = Parser { rest, macros: &mut macros, cx: &mut cx, depth: 0 };
    parser.expression(0).ok()?.exact().filter(|_| parser.rest.is_empty())
}

pub(super) const MALFORMED: Fault = Fault::Syntax("malformed #if");

/// Binary operators, from the loosest to the tightest.
const LEVELS: [&[&str]; 12] = [
    &[","],
    &["?"],
    &["||"],
    &["&&"],
    &["|"],
    &["^"],
    &["&"],
    &["==", "!="],
    &["<", ">", "<=", ">="],
    &["<<", ">>"],
    &["+", "-"],
    &["*", "/", "%"],
];

struct Parser<'a> {
    rest: &'a [Token],
    macros: &'a mut Macros,
    cx: &'a mut Context,
    depth: usize,
}

impl Parser<'_> {
    fn next(&mut self) -> Result<Token, Fault> {
        self.rest.split_off_first().copied().ok_or(MALFORMED)
    }

    fn expect(&mut self, byte: u8) -> Result<(), Fault> {
        if self.next()?.is(byte) { Ok(()) } else { Err(MALFORMED) }
    }

    /// Takes the next token if it is an operator of at least the given level.
    fn operator(&mut self, lowest: usize) -> Option<(&'static str, usize)> {
        let spelling = self.cx.spellings.of(self.rest.first()?.symbol);
        let found = LEVELS.iter().enumerate().skip(lowest).find_map(|(level, operators)| {
            Some((*operators.iter().find(|operator| operator.as_bytes() == spelling)?, level))
        })?;
        self.rest = &self.rest[1..];
        Some(found)
    }

    fn expression(&mut self, lowest: usize) -> Result<Value, Fault> {
        self.depth += 1;
        limits::EXPRESSION_DEPTH.check(self.depth)?;
        let mut left = self.operand()?;
        while let Some((operator, level)) = self.operator(lowest) {
            left = match operator {
                "?" => self.alternatives(left, level)?,
                _ => binary(operator, left, self.expression(level + 1)?),
            };
        }
        self.depth -= 1;
        Ok(left)
    }

    fn alternatives(&mut self, condition: Value, level: usize) -> Result<Value, Fault> {
        let then = self.expression(0)?;
        self.expect(b':')?;
        let otherwise = self.expression(level)?;
        let chosen =
            condition.truth().and_then(|truth| if truth { then } else { otherwise }.exact());
        Ok(Value::wrap(chosen, then.is_unsigned() || otherwise.is_unsigned()))
    }

    fn operand(&mut self) -> Result<Value, Fault> {
        let token = self.next()?;
        match (token.kind, token.symbol.to_byte()) {
            (TokenKind::Identifier, _) => self.identifier(token),
            (TokenKind::Number, _) => Ok(integer(self.cx.spellings.of(token.symbol))),
            (TokenKind::Quoted, _) => Ok(character(self.cx.spellings.of(token.symbol))),
            (_, Some(b'(')) => {
                self.expression(0).and_then(|value| self.expect(b')').map(|()| value))
            }
            (_, Some(operator @ (b'+' | b'-' | b'~' | b'!'))) => {
                self.expression(LEVELS.len()).map(|value| unary(operator, value))
            }
            _ => Err(MALFORMED),
        }
    }

    fn identifier(&mut self, name: Token) -> Result<Value, Fault> {
        // A call that survived expansion is the compiler's own, like `__has_extension(x)`.
        if self.rest.first().is_some_and(|token| token.is(b'(')) {
            let mut depth = 0_usize;
            loop {
                let token = self.next()?;
                depth = depth + usize::from(token.is(b'(')) - usize::from(token.is(b')'));
                if depth == 0 {
                    return Ok(Value::Unknown);
                }
            }
        }
        Ok(match self.macros.predefined(name.symbol, self.cx)? {
            Predefined::Never => Value::Signed(0),
            Predefined::AtLeast(least) => Value::AtLeast(least),
            Predefined::Maybe | Predefined::Reserved => Value::Unknown,
        })
    }
}

fn unary(operator: u8, value: Value) -> Value {
    match operator {
        b'!' => Value::from_truth(value.truth().map(|truth| !truth)),
        b'-' => Value::wrap(value.exact().map(|number| -number), value.is_unsigned()),
        b'~' => Value::wrap(value.exact().map(|number| !number), value.is_unsigned()),
        _ => value,
    }
}

/// What C leaves undefined is unknown. So `0 && 1 / 0` needs no special care.
fn binary(operator: &str, left: Value, right: Value) -> Value {
    match (operator, left, right) {
        (",", ..) => right,
        ("&&" | "||", ..) => {
            let (decisive, truths) = (Some(operator == "||"), [left.truth(), right.truth()]);
            Value::from_truth(if truths.contains(&decisive) {
                decisive
            } else {
                truths[0].and(truths[1])
            })
        }
        ("<" | ">=", Value::AtLeast(least), Value::Signed(number)) if number == least => {
            Value::from_truth(Some(operator == ">="))
        }
        ("<" | "<=" | ">" | ">=" | "==" | "!=", Value::AtLeast(least), Value::Signed(number))
            if number < least =>
        {
            Value::from_truth(Some(matches!(operator, ">" | ">=" | "!=")))
        }
        _ => arithmetic(operator, left, right).unwrap_or(Value::Unknown),
    }
}

fn arithmetic(operator: &str, left: Value, right: Value) -> Option<Value> {
    if matches!(operator, "<<" | ">>") {
        let (number, count) =
            (left.exact()?, right.exact().filter(|count| (0..64).contains(count))?);
        let shifted = if operator == "<<" { number << count } else { number >> count };
        return Some(Value::wrap(Some(shifted), left.is_unsigned()));
    }
    let unsigned = left.is_unsigned() || right.is_unsigned();
    let convert = |value: Value| Value::wrap(value.exact(), unsigned).exact();
    let (a, b) = (convert(left)?, convert(right)?);
    let number = |number| Value::wrap(Some(number), unsigned);
    let truth = |truth| Value::from_truth(Some(truth));
    Some(match operator {
        "*" => number(a.wrapping_mul(b)),
        "/" => number(a.checked_div(b)?),
        "%" => number(a.checked_rem(b)?),
        "+" => number(a + b),
        "-" => number(a - b),
        "&" => number(a & b),
        "^" => number(a ^ b),
        "|" => number(a | b),
        "<" => truth(a < b),
        ">" => truth(a > b),
        "<=" => truth(a <= b),
        ">=" => truth(a >= b),
        "==" => truth(a == b),
        _ => truth(a != b),
    })
}

fn integer(spelling: &[u8]) -> Value {
    let suffix_length = spelling.iter().rev().take_while(|byte| b"uUlL".contains(byte)).count();
    let (digits, suffix) = spelling.split_at(spelling.len() - suffix_length);
    let number = match digits {
        [b'0', b'x' | b'X', digits @ ..] => digits_value(digits, 16),
        [b'0', b'b' | b'B', digits @ ..] => digits_value(digits, 2),
        [b'0', ..] => digits_value(digits, 8),
        _ => digits_value(digits, 10),
    };
    let unsigned = suffix.iter().any(|byte| b"uU".contains(byte)) || number > Some(i64::MAX as u64);
    Value::wrap(number.map(i128::from), unsigned)
}

fn character(spelling: &[u8]) -> Value {
    let [b'\'', inner @ .., b'\''] = spelling else { return Value::Unknown };
    let code = match inner {
        [byte] | [b'\\', byte @ (b'\\' | b'\'' | b'"' | b'?')] => Some(u64::from(*byte)),
        [b'\\', b'x', digits @ ..] => digits_value(digits, 16),
        [b'\\', b'0'..=b'7', ..] => digits_value(&inner[1..], 8),
        // These stand for the consecutive codes from 7.
        [b'\\', letter] => memchr::memchr(*letter, b"abtnvfr").map(|index| index as u64 + 7),
        _ => None,
    };
    // In OpenCL C, `char` is signed.
    Value::wrap(
        code.and_then(|code| u8::try_from(code).ok()).map(|code| (code as i8).into()),
        false,
    )
}

fn digits_value(digits: &[u8], radix: u32) -> Option<u64> {
    u64::from_str_radix(std::str::from_utf8(digits).ok()?, radix).ok()
}
