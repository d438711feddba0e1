//! Floating-point arithmetic, computed in `f64` and rounded once to the result's width.

use std::cmp::Ordering::{Equal, Greater, Less};

use spirel_ir::Op;

use crate::scalar::{Data, Scalar, ones};
use crate::{Run, unsupported};

/// One lane of a result of `width` bits.
pub(crate) fn apply(op: Op, width: u8, args: &[Scalar]) -> Run<Scalar> {
    let result = match (op, args) {
        (Op::ConvertUToF, &[a]) if width == 32 => encode(width, (a.bits as f32).into())?,
        (Op::ConvertSToF, &[a]) if width == 32 => encode(width, (a.signed() as f32).into())?,
        (Op::ConvertUToF, &[a]) => encode(width, a.bits as f64)?,
        (Op::ConvertSToF, &[a]) => encode(width, a.signed() as f64)?,
        (Op::ConvertFToU, &[a]) => to_integer(width, decode(a)?, 0.0),
        (Op::ConvertFToS, &[a]) => to_integer(width, decode(a)?, -(f64::from(width) - 1.0).exp2()),
        (Op::FConvert, &[a]) => encode(width, decode(a)?)?,
        (Op::FNegate, &[a]) => encode(width, -decode(a)?)?,
        (Op::IsNan, &[a]) => Scalar::bool(decode(a)?.is_nan()),
        (Op::IsInf, &[a]) => Scalar::bool(decode(a)?.is_infinite()),
        (_, &[a, b]) if width == 1 => Scalar::bool(compare(op, decode(a)?, decode(b)?)?),
        (_, &[a, b]) => encode(width, binary(op, decode(a)?, decode(b)?)?)?,
        _ => return unsupported(op),
    };
    Ok(result.depending_on(args))
}

pub(crate) fn decode(scalar: Scalar) -> Run<f64> {
    match scalar.width {
        32 => Ok(f32::from_bits(scalar.bits as u32).into()),
        64 => Ok(f64::from_bits(scalar.bits)),
        width => unsupported(format_args!("arithmetic on floats of {width} bits")),
    }
}

pub(crate) fn encode(width: u8, number: f64) -> Run<Scalar> {
    match width {
        32 => Ok(Scalar::new(32, (number as f32).to_bits().into())),
        64 => Ok(Scalar::new(64, number.to_bits())),
        _ => unsupported(format_args!("arithmetic on floats of {width} bits")),
    }
}

/// What a device may make of a float that it moves: the default NaN for any, and zero for a denormal.
pub(crate) fn canonical(scalar: Scalar) -> Scalar {
    let fraction = ones(match scalar.width {
        16 => 10,
        32 => 23,
        _ => 52,
    });
    let exponent = ones(scalar.width - 1) & !fraction;
    match (scalar.is_known() && scalar.bits & fraction != 0, scalar.bits & exponent) {
        (true, 0) => Scalar::new(scalar.width, scalar.bits & !fraction),
        (true, bits) if bits == exponent => Scalar::new(scalar.width, exponent | exponent >> 1),
        _ => scalar,
    }
}

/// A number outside the integer's range, which starts at `lowest`, has no defined conversion.
fn to_integer(width: u8, number: f64, lowest: f64) -> Scalar {
    let fits = (lowest..lowest + f64::from(width).exp2()).contains(&number.trunc());
    if fits { Scalar::new(width, number as i128 as u64) } else { Scalar::unknown(width) }
}

fn binary(op: Op, a: f64, b: f64) -> Run<f64> {
    Ok(match op {
        Op::FAdd => a + b,
        Op::FSub => a - b,
        Op::FMul | Op::VectorTimesScalar | Op::MatrixTimesScalar => a * b,
        Op::FDiv => a / b,
        Op::FRem => a % b,
        Op::FMod => a - b * (a / b).floor(),
        _ => return unsupported(op),
    })
}

fn compare(op: Op, a: f64, b: f64) -> Run<bool> {
    let (accepted, if_unordered): (&[_], _) = match op {
        Op::FOrdEqual | Op::FUnordEqual => (&[Equal], op == Op::FUnordEqual),
        Op::FOrdNotEqual | Op::FUnordNotEqual => (&[Less, Greater], op == Op::FUnordNotEqual),
        Op::FOrdLessThan | Op::FUnordLessThan => (&[Less], op == Op::FUnordLessThan),
        Op::FOrdGreaterThan | Op::FUnordGreaterThan => (&[Greater], op == Op::FUnordGreaterThan),
        Op::FOrdLessThanEqual | Op::FUnordLessThanEqual => (&[Less, Equal], op == Op::FUnordLessThanEqual),
        Op::FOrdGreaterThanEqual | Op::FUnordGreaterThanEqual => {
            (&[Greater, Equal], op == Op::FUnordGreaterThanEqual)
        }
        _ => return unsupported(op),
    };
    Ok(a.partial_cmp(&b).map_or(if_unordered, |order| accepted.contains(&order)))
}

/// A product of vectors and matrices, all taken as matrices stored by column. A result that is a
/// matrix has `result_rows`.
pub(crate) fn product(op: Op, left: &[Scalar], right: &[Scalar], result_rows: Option<u32>) -> Run<Data> {
    let rows = match op {
        Op::MatrixTimesVector => left.len() / right.len(),
        _ => result_rows.unwrap_or(1) as usize,
    };
    let (inner, width) = (left.len() / rows, left[0].width);
    let entry = |row: usize, column: &[Scalar]| {
        let mut terms =
            left[row..].iter().step_by(rows).zip(column).map(|(&a, &b)| apply(Op::FMul, width, &[a, b]));
        let first = terms.next().unwrap_or_else(|| encode(width, 0.0))?;
        terms.try_fold(first, |sum, term| apply(Op::FAdd, width, &[sum, term?]))
    };
    right.chunks(inner).flat_map(|column| (0..rows).map(move |row| entry(row, column))).collect()
}
