//! One instruction. Those that the engine never changes stay text.

use super::Place;
use super::syntax::{
    Operand, inside, operand, split, take, take_operand, take_type, token, tokens,
};

#[derive(Clone, Debug)]
pub(crate) struct Instruction {
    pub(crate) result: Option<String>,
    pub(crate) op: Op,
    pub(crate) place: Option<Place>,
}

/// What loads, stores and atomic operations have in common.
#[derive(Clone, Debug, Default)]
pub(crate) struct Access {
    pub(crate) ty: String,
    pub(crate) pointer: String,
    pub(crate) alignment: u64,
    pub(crate) is_volatile: bool,
    pub(crate) is_atomic: bool,
}

#[derive(Clone, Debug)]
pub(crate) enum Op {
    Label(String),
    Alloca {
        ty: String,
        alignment: u64,
    },
    Load(Access),
    Store(Access, String),
    /// The operation is `cmpxchg`, or `atomicrmw` and its operator.
    Update {
        access: Access,
        operation: String,
        values: Vec<Operand>,
    },
    /// `getelementptr`
    Index {
        is_in_bounds: bool,
        ty: String,
        base: String,
        indices: Vec<Operand>,
    },
    Call {
        ty: String,
        callee: String,
        arguments: Vec<Operand>,
    },
    /// A division, or arithmetic on floating-point numbers.
    Binary {
        operator: String,
        left: Operand,
        right: String,
    },
    Cast {
        operator: String,
        from: Operand,
        to: String,
    },
    /// The branch that closes a loop which the source wants unrolled.
    UnrolledLoop(String),
    Other(String),
}

impl Access {
    fn new(text: &str, ty: &str, pointer: String) -> Access {
        let has = |words: &[&str]| tokens(text).any(|token| words.contains(&token));

        Access {
            ty: ty.to_owned(),
            pointer,
            alignment: alignment(text),
            is_volatile: has(&["volatile"]),
            is_atomic: has(&["monotonic", "acquire", "release", "acq_rel", "seq_cst"]),
        }
    }
}

pub(super) fn alignment(text: &str) -> u64 {
    text.rsplit_once(", align ").and_then(|(_, after)| token(after).parse().ok()).unwrap_or(1)
}

impl Instruction {
    pub(crate) fn new(result: Option<&str>, op: Op, place: Option<Place>) -> Instruction {
        Instruction { result: result.map(str::to_owned), op, place }
    }

    /// The error names a construct that the engine cannot run.
    pub(super) fn parse(line: &str, place: Option<Place>) -> Result<Instruction, &'static str> {
        let (result, text) = match take(line) {
            (name, rest) if name.starts_with('%') && rest.starts_with('=') => {
                (Some(name), &rest[1..])
            }
            _ => (None, line),
        };
        Ok(Instruction::new(result, Op::parse(text.trim())?, place))
    }
}

impl Op {
    fn parse(text: &str) -> Result<Op, &'static str> {
        let (opcode, rest) = take(text);
        let parts = split(rest);
        let part = |index: usize| parts.get(index).copied().unwrap_or("");
        let operands = |first: usize| {
            let parts = parts.iter().skip(first).filter(|part| !part.starts_with("align "));
            parts.map(|part| operand(part)).collect::<Vec<_>>()
        };
        Ok(match opcode {
            "alloca" if !operands(1).is_empty() => return Err("arrays of variable length"),
            "alloca" => Op::Alloca { ty: part(0).to_owned(), alignment: alignment(text) },
            "load" => Op::Load(Access::new(text, take_type(rest).0, operand(part(1)).value)),
            "store" => {
                let Operand { ty, value, .. } = operand(part(0));
                Op::Store(Access::new(text, &ty, operand(part(1)).value), value)
            }
            "cmpxchg" | "atomicrmw" => {
                let operator = take(rest.trim_start_matches("volatile")).0;
                let operation = match opcode {
                    "cmpxchg" => opcode.to_owned(),
                    _ => format!("{opcode} {operator}"),
                };
                let access = Access::new(text, &operand(part(1)).ty, operand(part(0)).value);
                Op::Update { access, operation, values: operands(1) }
            }
            "getelementptr" => Op::Index {
                is_in_bounds: rest.starts_with("inbounds"),
                ty: take_type(rest).0.to_owned(),
                base: operand(part(1)).value,
                indices: operands(2),
            },
            "call" | "tail" | "notail" | "musttail" => Op::call(rest)?,
            "sdiv" | "udiv" | "srem" | "urem" | "fadd" | "fsub" | "fmul" | "fdiv" => Op::Binary {
                operator: opcode.to_owned(),
                left: operand(part(0)),
                right: part(1).to_owned(),
            },
            "inttoptr" | "fptrunc" | "bitcast" => {
                let (from, to) = take_operand(rest);
                Op::Cast { operator: opcode.to_owned(), from, to: take_type(to).0.to_owned() }
            }
            "va_arg" => return Err("functions with variable arguments"),
            _ => Op::Other(text.to_owned()),
        })
    }

    fn call(text: &str) -> Result<Op, &'static str> {
        let (ty, mut rest) = take_type(text);
        // A function with variable arguments has its parameters here.
        if rest.starts_with('(') {
            rest = take(rest).1;
        }
        let (callee, rest) = take(rest);
        if !callee.starts_with('@') {
            return Err(if callee == "asm" { "inline assembly" } else { "calls through pointers" });
        }
        let arguments = split(inside(take(rest).0)).into_iter().map(operand).collect();
        Ok(Op::Call { ty: ty.to_owned(), callee: callee.to_owned(), arguments })
    }

    pub(crate) fn access(&self) -> Option<&Access> {
        match self {
            Op::Load(access) | Op::Store(access, _) | Op::Update { access, .. } => Some(access),
            _ => None,
        }
    }

    /// The name of each value, variable and function that it uses.
    pub(crate) fn names(&self) -> impl Iterator<Item = &str> {
        fn with<'a>(first: &'a str, operands: &'a [Operand]) -> Vec<&'a str> {
            std::iter::once(first).chain(operands.iter().map(|of| of.value.as_str())).collect()
        }
        let texts = match self {
            Op::Label(_) | Op::Alloca { .. } => Vec::new(),
            Op::Load(access) => with(&access.pointer, &[]),
            Op::Store(access, value) => vec![access.pointer.as_str(), value],
            Op::Update { access, values, .. } => with(&access.pointer, values),
            Op::Index { base, indices, .. } => with(base, indices),
            Op::Call { callee, arguments, .. } => with(callee, arguments),
            Op::Binary { left, right, .. } => vec![left.value.as_str(), right],
            Op::Cast { from, .. } => with(&from.value, &[]),
            Op::UnrolledLoop(text) | Op::Other(text) => with(text, &[]),
        };
        texts.into_iter().flat_map(tokens).filter(|token| token.starts_with(['%', '@']))
    }
}
