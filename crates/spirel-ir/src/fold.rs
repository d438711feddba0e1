//! Integer arithmetic on constants, as SPIR-V defines it.

use spirv::Op;

use crate::{Context, Type, Value};

/// The low `width` bits.
#[inline]
pub fn truncate(bits: u64, width: u32) -> u64 {
    bits & 1u64.unbounded_shl(width).wrapping_sub(1)
}

/// The low `width` bits as a signed number.
#[inline]
pub fn sign_extend(bits: u64, width: u32) -> i64 {
    let unused = 64u32.saturating_sub(width);
    (bits.unbounded_shl(unused) as i64).unbounded_shr(unused)
}

/// The result, of type `ty`, of a binary integer operation or comparison on scalars, where the
/// operands decide it. It is a constant, or an operand that the operation leaves as it is; such an
/// operand may differ from `ty` in signedness.
pub fn binary(cx: &Context, op: Op, ty: Type, left: Value, right: Value) -> Option<Value> {
    match (cx.as_uint(left), cx.as_uint(right)) {
        (Some(a), Some(b)) => {
            let (signed_a, signed_b) = (cx.as_int(left)?, cx.as_int(right)?);
            match compare(op, (a, b), (signed_a, signed_b)) {
                Some(truth) => Some(cx.bool(truth).into()),
                None => {
                    Some(cx.scalar(ty, compute(op, cx.int_width(ty)?, (a, b), (signed_a, signed_b))?).into())
                }
            }
        }
        (None, Some(_)) => with_constant(cx, op, ty, left, right),
        (Some(_), None) if is_commutative(op) => with_constant(cx, op, ty, right, left),
        _ => None,
    }
}

/// Whether a binary integer operation gives the same result with its operands swapped.
pub fn is_commutative(op: Op) -> bool {
    matches!(
        op,
        Op::IAdd | Op::IMul | Op::BitwiseAnd | Op::BitwiseOr | Op::BitwiseXor | Op::IEqual | Op::INotEqual
    )
}

fn with_constant(cx: &Context, op: Op, ty: Type, other: Value, constant: Value) -> Option<Value> {
    match (op, cx.as_int(constant)?) {
        (Op::IAdd | Op::ISub | Op::BitwiseOr | Op::BitwiseXor, 0) => Some(other),
        (Op::ShiftLeftLogical | Op::ShiftRightLogical | Op::ShiftRightArithmetic, 0) => Some(other),
        (Op::IMul | Op::UDiv | Op::SDiv, 1) | (Op::BitwiseAnd, -1) => Some(other),
        (Op::IMul | Op::BitwiseAnd, 0) | (Op::UMod, 1) => cx.int_width(ty).map(|_| cx.scalar(ty, 0).into()),
        _ => None,
    }
}

fn compare(op: Op, (a, b): (u64, u64), (signed_a, signed_b): (i64, i64)) -> Option<bool> {
    Some(match op {
        Op::IEqual => a == b,
        Op::INotEqual => a != b,
        Op::ULessThan => a < b,
        Op::ULessThanEqual => a <= b,
        Op::UGreaterThan => a > b,
        Op::UGreaterThanEqual => a >= b,
        Op::SLessThan => signed_a < signed_b,
        Op::SLessThanEqual => signed_a <= signed_b,
        Op::SGreaterThan => signed_a > signed_b,
        Op::SGreaterThanEqual => signed_a >= signed_b,
        _ => return None,
    })
}

/// Leaves alone what SPIR-V leaves undefined: division by zero, and shifts past the width.
fn compute(op: Op, width: u32, (a, b): (u64, u64), (signed_a, signed_b): (i64, i64)) -> Option<u64> {
    let shift = (b < u64::from(width.min(64))).then_some(b);
    Some(match op {
        Op::IAdd => a.wrapping_add(b),
        Op::ISub => a.wrapping_sub(b),
        Op::IMul => a.wrapping_mul(b),
        Op::UDiv => a.checked_div(b)?,
        Op::UMod => a.checked_rem(b)?,
        Op::SDiv => signed_a.checked_div(signed_b)? as u64,
        Op::SRem => signed_a.checked_rem(signed_b)? as u64,
        Op::BitwiseAnd => a & b,
        Op::BitwiseOr => a | b,
        Op::BitwiseXor => a ^ b,
        Op::ShiftLeftLogical => a << shift?,
        Op::ShiftRightLogical => a >> shift?,
        Op::ShiftRightArithmetic => (signed_a >> shift?) as u64,
        _ => return None,
    })
}
