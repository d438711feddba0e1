//! Integer, boolean and pointer arithmetic, which follows undefined bits through masks and shifts.

use spirel_ir::Op;

use crate::scalar::{Data, Scalar, ones};
use crate::{Fault, Run};

/// One lane of a result of `width` bits, if `op` is an integer operation.
pub(crate) fn apply(op: Op, width: u8, args: &[Scalar]) -> Run<Option<Scalar>> {
    Ok(match *args {
        [a] => unary(op, width, a),
        [a, b] if matches!(op, Op::UDiv | Op::UMod | Op::SDiv | Op::SRem | Op::SMod) => {
            Some(divide(op, a, b)?)
        }
        [a, b] => binary(op, a, b).or_else(|| compare(op, a, b)),
        [base, offset, count] if op == Op::BitFieldUExtract => Some(extract(base, offset, count)),
        [base, offset, count] if op == Op::BitFieldSExtract => {
            let field = extract(base, offset, count);
            let narrow = Scalar { width: count.bits.clamp(1, width.into()) as u8, ..field };
            unary(Op::SConvert, width, narrow)
        }
        [base, field, offset, count] if op == Op::BitFieldInsert => Some(insert(base, field, offset, count)),
        _ => None,
    })
}

fn unary(op: Op, width: u8, a: Scalar) -> Option<Scalar> {
    let each_bit = |moved: &dyn Fn(u64) -> u64| Scalar::partial(width, moved(a.bits), moved(a.undefined));
    Some(match op {
        Op::UConvert | Op::ConvertPtrToU | Op::ConvertUToPtr => a.resized(width),
        Op::SConvert => each_bit(&|bits| a.extend_sign(bits) as u64),
        Op::BitReverse => each_bit(&|bits| bits.reverse_bits() >> (64 - width)),
        Op::Not | Op::LogicalNot => Scalar::partial(width, !a.bits, a.undefined),
        Op::SNegate => binary(Op::ISub, Scalar::new(width, 0), a)?,
        Op::BitCount => Scalar::new(width, a.bits.count_ones().into()).depending_on(&[a]),
        _ => return None,
    })
}

fn binary(op: Op, a: Scalar, b: Scalar) -> Option<Scalar> {
    let either = a.undefined | b.undefined;
    // A carry takes an undefined bit to every higher one.
    let upwards = either | either.wrapping_neg();
    let shift = |moved: &dyn Fn(u64) -> u64| match b.is_known() && b.bits < a.width.into() {
        true => (moved(a.bits), moved(a.undefined)),
        false => (0, u64::MAX),
    };
    let may_be_one = |it: Scalar| it.bits | it.undefined;
    let (bits, undefined) = match op {
        Op::IAdd => (a.bits.wrapping_add(b.bits), upwards),
        Op::ISub => (a.bits.wrapping_sub(b.bits), upwards),
        Op::IMul if may_be_one(a) == 0 || may_be_one(b) == 0 => (0, 0),
        Op::IMul => (a.bits.wrapping_mul(b.bits), upwards),
        Op::BitwiseAnd | Op::LogicalAnd => (a.bits & b.bits, either & may_be_one(a) & may_be_one(b)),
        Op::BitwiseOr | Op::LogicalOr => (a.bits | b.bits, either & !a.bits & !b.bits),
        Op::BitwiseXor => (a.bits ^ b.bits, either),
        Op::ShiftLeftLogical => shift(&|bits| bits << b.bits),
        Op::ShiftRightLogical => shift(&|bits| bits >> b.bits),
        Op::ShiftRightArithmetic => shift(&|bits| (a.extend_sign(bits) >> b.bits) as u64),
        _ => return None,
    };
    Some(Scalar::partial(a.width, bits, undefined))
}

fn divide(op: Op, a: Scalar, b: Scalar) -> Run<Scalar> {
    if b.deciding("a divisor")? == 0 {
        return Err(Fault::Undefined("a division by zero"));
    }
    let remainder = a.signed().wrapping_rem(b.signed());
    let bits = match op {
        Op::UDiv => a.bits / b.bits,
        Op::UMod => a.bits % b.bits,
        Op::SDiv => a.signed().wrapping_div(b.signed()) as u64,
        Op::SMod if remainder != 0 && (remainder < 0) != (b.signed() < 0) => (remainder + b.signed()) as u64,
        _ => remainder as u64,
    };
    Ok(Scalar::new(a.width, bits).depending_on(&[a]))
}

fn compare(op: Op, a: Scalar, b: Scalar) -> Option<Scalar> {
    let surely_differ = (a.bits ^ b.bits) & !(a.undefined | b.undefined) != 0;
    let truth = match op {
        Op::IEqual | Op::LogicalEqual | Op::PtrEqual if surely_differ => return Some(Scalar::bool(false)),
        Op::INotEqual | Op::LogicalNotEqual | Op::PtrNotEqual if surely_differ => {
            return Some(Scalar::bool(true));
        }
        Op::IEqual | Op::LogicalEqual | Op::PtrEqual => true,
        Op::INotEqual | Op::LogicalNotEqual | Op::PtrNotEqual => false,
        Op::ULessThan => a.bits < b.bits,
        Op::ULessThanEqual => a.bits <= b.bits,
        Op::UGreaterThan => a.bits > b.bits,
        Op::UGreaterThanEqual => a.bits >= b.bits,
        Op::SLessThan => a.signed() < b.signed(),
        Op::SLessThanEqual => a.signed() <= b.signed(),
        Op::SGreaterThan => a.signed() > b.signed(),
        Op::SGreaterThanEqual => a.signed() >= b.signed(),
        _ => return None,
    };
    Some(Scalar::bool(truth).depending_on(&[a, b]))
}

/// The mask of a bit field, if it is known and lies within `base`.
fn field_mask(base: Scalar, offset: Scalar, count: Scalar) -> Option<u64> {
    let fits =
        offset.is_known() && count.is_known() && offset.bits.saturating_add(count.bits) <= base.width.into();
    fits.then(|| ones(count.bits as u8).unbounded_shl(offset.bits as u32))
}

fn extract(base: Scalar, offset: Scalar, count: Scalar) -> Scalar {
    let Some(mask) = field_mask(base, offset, count) else { return Scalar::unknown(base.width) };
    let moved = |bits: u64| (bits & mask).unbounded_shr(offset.bits as u32);
    Scalar::partial(base.width, moved(base.bits), moved(base.undefined))
}

fn insert(base: Scalar, field: Scalar, offset: Scalar, count: Scalar) -> Scalar {
    let Some(mask) = field_mask(base, offset, count) else { return Scalar::unknown(base.width) };
    let merged = |base: u64, field: u64| base & !mask | field.unbounded_shl(offset.bits as u32) & mask;
    Scalar::partial(base.width, merged(base.bits, field.bits), merged(base.undefined, field.undefined))
}

/// An operation whose result is a struct of the low halves and then the high halves or carries.
pub(crate) fn extended(op: Op, left: &[Scalar], right: &[Scalar]) -> Data {
    let half = |is_high: bool, (&a, &b): (&Scalar, &Scalar)| {
        let wide = match op {
            Op::IAddCarry => u128::from(a.bits) + u128::from(b.bits),
            Op::ISubBorrow if is_high => u128::from(a.bits < b.bits) << a.width,
            Op::ISubBorrow => a.bits.wrapping_sub(b.bits).into(),
            Op::UMulExtended => u128::from(a.bits) * u128::from(b.bits),
            _ => (i128::from(a.signed()) * i128::from(b.signed())) as u128,
        };
        Scalar::new(a.width, (if is_high { wide >> a.width } else { wide }) as u64).depending_on(&[a, b])
    };
    let halves = |is_high| left.iter().zip(right).map(move |pair| half(is_high, pair));
    halves(false).chain(halves(true)).collect()
}
