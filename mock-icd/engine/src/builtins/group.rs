//! Combines the values of the work-items in a work-group or a sub-group.

use super::round;
use crate::{Item, Lane, Problem, Scope};

/// In the order of `library/group.clcpp`.
const SCOPES: [Scope; 3] = [Scope::WorkGroup, Scope::SubGroup, Scope::ActiveLanes];
const FIRST_LANE: u64 = u32::MAX as u64;

/// Whose values a work-item gets.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Part {
    All,
    Inclusive,
    Exclusive,
}

#[derive(Clone, Copy)]
pub(super) enum Operation {
    Add,
    Mul,
    Min,
    Max,
    And,
    Or,
    Xor,
    LogicalAnd,
    LogicalOr,
    LogicalXor,
}

// The library passes indices into these tables.
pub(super) const PARTS: [(&str, Part); 3] = [
    ("reduce_", Part::All),
    ("scan_inclusive_", Part::Inclusive),
    ("scan_exclusive_", Part::Exclusive),
];
pub(super) const OPERATIONS: [(&str, Operation); 10] = [
    ("add", Operation::Add),
    ("mul", Operation::Mul),
    ("min", Operation::Min),
    ("max", Operation::Max),
    ("and", Operation::And),
    ("or", Operation::Or),
    ("xor", Operation::Xor),
    ("logical_and", Operation::LogicalAnd),
    ("logical_or", Operation::LogicalOr),
    ("logical_xor", Operation::LogicalXor),
];

/// An operation on values of one type, which are held as the bits of a double or a long.
#[derive(Clone, Copy)]
struct Fold {
    operation: Operation,
    bits: u32,
    is_float: bool,
    is_signed: bool,
}

impl Fold {
    fn identity(self) -> u64 {
        let most = u64::MAX >> (64 - self.bits + u32::from(self.is_signed));
        let (integer, float) = match self.operation {
            Operation::Mul | Operation::LogicalAnd => (1, 1.0),
            Operation::Min => (most, f64::INFINITY),
            Operation::Max => (if self.is_signed { !most } else { 0 }, f64::NEG_INFINITY),
            Operation::And => (u64::MAX, 0.0),
            _ => (0, 0.0),
        };
        if self.is_float { float.to_bits() } else { integer }
    }

    fn apply(self, a: u64, b: u64) -> u64 {
        let (x, y) = (f64::from_bits(a), f64::from_bits(b));
        let rounded = |exact| round::float(exact, self.bits, round::TO_EVEN).to_bits();
        let is_less = |a: u64, b: u64| match self {
            Fold { is_float: true, .. } => f64::from_bits(a) < f64::from_bits(b),
            Fold { is_signed: true, .. } => (a as i64) < b as i64,
            _ => a < b,
        };
        match self.operation {
            Operation::Add if self.is_float => rounded(x + y),
            Operation::Mul if self.is_float => rounded(x * y),
            Operation::Add => a.wrapping_add(b),
            Operation::Mul => a.wrapping_mul(b),
            Operation::Min if is_less(b, a) => b,
            Operation::Max if is_less(a, b) => b,
            Operation::Min | Operation::Max => a,
            Operation::And => a & b,
            Operation::Or => a | b,
            Operation::Xor => a ^ b,
            Operation::LogicalAnd => (a != 0 && b != 0).into(),
            Operation::LogicalOr => (a != 0 || b != 0).into(),
            Operation::LogicalXor => ((a != 0) != (b != 0)).into(),
        }
    }

    fn overflows_half(self, lanes: &[Lane]) -> bool {
        let is_finite = |bits| f64::from_bits(bits).is_finite();
        matches!(
            self,
            Fold { operation: Operation::Add | Operation::Mul, bits: 16, is_float: true, .. }
        ) && lanes.iter().all(|lane| is_finite(lane.input[0]))
            && !lanes.iter().all(|lane| is_finite(lane.output))
    }

    fn run(self, part: Part, lanes: &mut [Lane]) {
        let mut total = self.identity();
        for lane in lanes.iter_mut() {
            let before = total;
            total = self.apply(total, lane.input[0]);
            lane.output = if part == Part::Exclusive { before } else { total };
        }
        if part == Part::All {
            lanes.iter_mut().for_each(|lane| lane.output = total);
        }
    }
}

/// A reduction or a scan, within each `cluster` work-items unless that is 0.
pub(super) extern "C" fn fold(
    item: &mut Item,
    scope: u32,
    part: u32,
    operation: u32,
    bits: u32,
    is_float: u32,
    is_signed: u32,
    value: u64,
    cluster: u32,
) -> u64 {
    let operation = OPERATIONS[operation as usize].1;
    let fold = Fold { operation, bits, is_float: is_float != 0, is_signed: is_signed != 0 };
    let mut overflows = false;
    let result = item.collective(SCOPES[scope as usize], [value, 0], |lanes| {
        let together = |a: &Lane, b: &Lane| a.id.checked_div(cluster) == b.id.checked_div(cluster);
        lanes.chunk_by_mut(together).for_each(|lanes| fold.run(PARTS[part as usize].1, lanes));
        overflows = fold.overflows_half(lanes);
    });
    if overflows {
        item.report(Problem::HalfOverflow);
    }
    result
}

/// The `value` of the work-item `from`. If that one does not take part, the result is undefined,
/// and has every bit set so that its use shows.
pub(super) extern "C" fn shuffle(item: &mut Item, scope: u32, value: u64, from: u32) -> u64 {
    item.collective(SCOPES[scope as usize], [value, from.into()], |lanes| {
        for index in 0..lanes.len() {
            let source = match lanes[index].input[1] {
                FIRST_LANE => Ok(0),
                from => lanes.binary_search_by_key(&from, |lane| lane.id.into()),
            };
            lanes[index].output = source.map_or(u64::MAX, |source| lanes[source].input[0]);
        }
    })
}

/// One bit for each of the 64 work-items from `first` on.
pub(super) extern "C" fn ballot(item: &mut Item, is_set: u32, first: u32) -> u64 {
    item.collective(Scope::ActiveLanes, [(is_set != 0).into(), 0], |lanes| {
        let bits = lanes.iter().filter_map(|it| it.input[0].checked_shl(it.id.checked_sub(first)?));
        let all = bits.sum();
        lanes.iter_mut().for_each(|lane| lane.output = all);
    })
}
