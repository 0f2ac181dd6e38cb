//! Where the device's arithmetic is not the host's: integer division never traps, and `half` may
//! have no denormals. The host's own modes flush and round `float`.

use cltape_api::cl;

use super::body::Body;
use crate::ir::{Operand, lanes};
use crate::layout::{Observation, word};

/// A scalar or vector type with the lanes of `ty`.
fn with_element(ty: &str, element: &str) -> String {
    if ty.starts_with('<') { format!("<{} x {element}>", lanes(ty).0) } else { element.to_owned() }
}

/// A constant with `value` in every lane.
fn splat(ty: &str, value: impl std::fmt::Display) -> String {
    let (count, element) = lanes(ty);
    if !ty.starts_with('<') {
        return value.to_string();
    }
    format!("<{}>", vec![format!("{element} {value}"); count as usize].join(", "))
}

impl Body<'_, '_> {
    pub(super) fn binary(&mut self, result: &str, operator: &str, left: &Operand, right: &str) {
        let ty = &left.ty;
        if operator.starts_with('f') {
            let operands = [left.clone(), Operand::new(ty, right)];
            // To divide by zero is no overflow.
            let operands = &operands[..if operator == "fdiv" { 0 } else { 2 }];
            return self.float_operation(
                result,
                ty,
                &format!("{operator} {left}, {right}"),
                operands,
            );
        }
        if right.parse::<i64>().is_ok_and(|divisor| divisor > 0) {
            return self.assign(result, format_args!("{operator} {left}, {right}"));
        }
        // The result of a division by zero is unspecified in OpenCL C, and here it is that by one.
        let (left, right) = (
            self.value(format_args!("freeze {left}")),
            self.value(format_args!("freeze {ty} {right}")),
        );
        let flags = with_element(ty, "i1");
        let mut traps = self.value(format_args!("icmp eq {ty} {right}, zeroinitializer"));
        if operator.starts_with('s') {
            let bits: u32 = lanes(ty).1[1..].parse().unwrap_or(64);
            let least = splat(ty, i128::MIN >> (128 - bits.min(128)));
            let is_least = self.value(format_args!("icmp eq {ty} {left}, {least}"));
            let negates = self.value(format_args!("icmp eq {ty} {right}, {}", splat(ty, -1)));
            let overflows = self.value(format_args!("and {flags} {is_least}, {negates}"));
            traps = self.value(format_args!("or {flags} {traps}, {overflows}"));
        }
        let one = splat(ty, 1);
        let divisor = self.value(format_args!("select {flags} {traps}, {ty} {one}, {ty} {right}"));
        self.assign(result, format_args!("{operator} {ty} {left}, {divisor}"));
    }

    /// An instruction that rounds a result of type `ty`.
    pub(super) fn float_operation(
        &mut self,
        result: &str,
        ty: &str,
        text: &str,
        operands: &[Operand],
    ) {
        let target = self.program.target;
        let flushes = target.half & cl::CL_FP_DENORM == 0;
        if lanes(ty).1 != "half" || !(flushes || target.checks) {
            return self.assign(result, text);
        }
        let exact = self.value(text);
        if target.checks && !operands.is_empty() {
            let flags = with_element(ty, "i1");
            let mut overflows = self.compare_to_infinity("eq", &Operand::new(ty, &exact));
            for operand in operands {
                let is_finite = self.compare_to_infinity("ult", operand);
                overflows = self.value(format_args!("and {flags} {overflows}, {is_finite}"));
            }
            self.observe(&flags, &overflows, Observation::HalfOverflow);
        }
        if flushes {
            self.flush_half(result, ty, &exact);
        } else {
            self.assign(result, format_args!("bitcast {ty} {exact} to {ty}"));
        }
    }

    /// The type of the bits of a floating-point value, the bits, and the bits without the sign.
    fn bits(&mut self, operand: &Operand) -> [String; 3] {
        let width = 8 * self.program.linked.types.size(lanes(&operand.ty).1);
        let ty = with_element(&operand.ty, &format!("i{width}"));
        let bits = self.value(format_args!("bitcast {operand} to {ty}"));
        let mask = splat(&ty, u64::MAX >> (65 - width));
        let magnitude = self.value(format_args!("and {ty} {bits}, {mask}"));
        [ty, bits, magnitude]
    }

    fn compare_to_infinity(&mut self, comparison: &str, operand: &Operand) -> String {
        let infinity = match lanes(&operand.ty).1 {
            "half" => 0x7c00,
            "float" => f32::INFINITY.to_bits().into(),
            _ => f64::INFINITY.to_bits(),
        };
        let [ty, _, magnitude] = self.bits(operand);
        self.value(format_args!("icmp {comparison} {ty} {magnitude}, {}", splat(&ty, infinity)))
    }

    fn flush_half(&mut self, result: &str, ty: &str, value: &str) {
        let [bits_type, bits, magnitude] = self.bits(&Operand::new(ty, value));
        let (flags, least) = (with_element(ty, "i1"), self.word(word::LEAST_HALF));
        let mut least = self.resized(&least, "i64", "zext", "i16");
        if ty.starts_with('<') {
            let first =
                self.value(format_args!("insertelement {bits_type} poison, i16 {least}, i32 0"));
            least = self.value(format_args!(
                "shufflevector {bits_type} {first}, {bits_type} poison, {} zeroinitializer",
                with_element(ty, "i32")
            ));
        }
        let is_tiny = self.value(format_args!("icmp ult {bits_type} {magnitude}, {least}"));
        let lost = self.value(format_args!(
            "select {flags} {is_tiny}, {bits_type} {magnitude}, {bits_type} zeroinitializer"
        ));
        if self.program.target.checks {
            let changes = self.value(format_args!("icmp ne {bits_type} {lost}, zeroinitializer"));
            self.observe(&flags, &changes, Observation::HalfFlushed);
        }
        let flushed = self.value(format_args!("xor {bits_type} {bits}, {lost}"));
        self.assign(result, format_args!("bitcast {bits_type} {flushed} to {ty}"));
    }

    /// Reports if any lane of `flags` is set.
    fn observe(&mut self, ty: &str, flags: &str, observation: Observation) {
        let (count, context) = (lanes(ty).0, self.state_and_site());
        let flags = self.value(format_args!("freeze {ty} {flags}"));
        let mask = self.value(format_args!("bitcast {ty} {flags} to i{count}"));
        let any = self.value(format_args!("icmp ne i{count} {mask}, 0"));
        let observation = observation as u32;
        self.emit(format_args!("call void @cl.observe_if({context}, i1 {any}, i32 {observation})"));
    }
}
