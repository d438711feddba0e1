//! Core arithmetic that only kernels have, or that Vulkan narrows.

use spirel_ir::spirv::{Decoration, FPRoundingMode};
use spirel_ir::{Builder, Inst, Op, Type, Value};

use crate::expr::{Expr, compute, scalar_width};
use crate::lanes::{Lanes, lanes_of, per_lane};
use crate::library::Formula::{Binary, Ternary, Unary};
use crate::library::Recipe::{self, Exact, Inline, Outlined};
use crate::library::integer::Sign::{Signed, Unsigned};
use crate::library::{Expansion, Library, convert, float, integer};

/// Expands an instruction, unless it can stay as it is.
pub(super) fn expand(library: &mut Library, b: &mut Builder<'_>, inst: Inst, op: Op) -> Option<Expansion> {
    let args: Lanes = b.function().args(inst).collect();
    match op {
        Op::AssumeTrueKHR => return Some(Ok(None)),
        Op::ExpectKHR => return Some(Ok(args.first().copied())),
        _ => {}
    }
    let ty = b.function()[inst].ty?;
    let width = scalar_width(b.cx, b.cx.lane_type(b.type_of(*args.first()?)))?;
    let result_width = scalar_width(b.cx, b.cx.lane_type(ty)).unwrap_or(1);
    let value = match op {
        // LLVM 22 leaves out the test of the top bit that OpenCL's `any` and `all` make.
        Op::Any | Op::All => {
            let (lanes, join) =
                (lanes_of(b, args[0]), if op == Op::Any { Op::BitwiseOr } else { Op::BitwiseAnd });
            compute(b, &lanes, |x| {
                x[1..].iter().fold(x[0], |bits, &lane| bits.arithmetic(join, lane)).has_sign()
            })
        }
        Op::BitCount if width != 32 || result_width != 32 => {
            map_lanes(b, ty, &args, |x| integer::popcount(x[0]).resize(result_width))
        }
        Op::BitFieldInsert if width != 32 && args.len() == 4 => map_lanes(b, ty, &args, |x| {
            integer::bitselect(x[0], x[1] << x[2], integer::low_bits(x[0], x[3]) << x[2])
        }),
        _ => match recipe(op, width) {
            Some(recipe) => return Some(library.apply(b, recipe, ty, &args).map(Some)),
            None => conversion(b, inst, op, ty, &args)?,
        },
    };
    Some(Ok(Some(value)))
}

fn map_lanes(
    b: &mut Builder<'_>,
    ty: Type,
    args: &[Value],
    formula: impl for<'e> Fn(&[Expr<'e>]) -> Expr<'e>,
) -> Value {
    per_lane(b, ty, args, |b, args| compute(b, args, &formula))
}

fn recipe(op: Op, width: u32) -> Option<Recipe> {
    Some(match op {
        Op::IsFinite => Exact(Unary(|x| x.is_finite())),
        Op::IsNormal => Exact(Unary(|x| x.is_finite() & x.abs().ge(1u64 << (x.precision() - 1)))),
        Op::SignBitSet => Inline(Unary(|x| x.has_sign())),
        Op::LessOrGreater => Exact(Binary(|x, y| x.lt(y) | x.gt(y))),
        Op::Ordered => Exact(Binary(|x, y| !(x.is_nan() | y.is_nan()))),
        Op::Unordered => Exact(Binary(|x, y| x.is_nan() | y.is_nan())),
        Op::SRem => Exact(Binary(integer::signed_remainder)),
        Op::SMod => Exact(Binary(integer::signed_modulo)),
        Op::FRem => Outlined("fmod", Binary(float::fmod)),
        Op::FMod => Outlined("modulo", Binary(float::modulo)),
        Op::BitReverse if width != 32 => Exact(Unary(integer::reverse_bits)),
        Op::BitFieldUExtract if width != 32 => {
            Exact(Ternary(|x, start, count| (x >> start) & integer::low_bits(x, count)))
        }
        Op::BitFieldSExtract if width != 32 => Exact(Ternary(|x, start, count| {
            let mask = integer::low_bits(x, count);
            let top = mask ^ (mask >> 1);
            (((x >> start) & mask) ^ top) - top
        })),
        _ => return None,
    })
}

/// Expands a conversion that saturates or names its rounding.
fn conversion(b: &mut Builder<'_>, inst: Inst, op: Op, ty: Type, args: &[Value]) -> Option<Value> {
    let (attrs, lane) = (b.function()[inst].attrs, b.cx.lane_type(ty));
    let saturates = b.cx.has_attr(attrs, Decoration::SaturatedConversion);
    let mode = b.cx.attr_number(attrs, Decoration::FPRoundingMode).and_then(FPRoundingMode::from_u32);
    let width = scalar_width(b.cx, lane)?;
    let sign = if matches!(op, Op::ConvertFToS | Op::ConvertSToF | Op::SConvert) { Signed } else { Unsigned };
    Some(match (op, mode) {
        (Op::SatConvertSToU, _) => {
            map_lanes(b, ty, args, |x| convert::saturate(x[0], Signed, Unsigned, width))
        }
        (Op::SatConvertUToS, _) => {
            map_lanes(b, ty, args, |x| convert::saturate(x[0], Unsigned, Signed, width))
        }
        (Op::SConvert | Op::UConvert, _) if saturates => {
            map_lanes(b, ty, args, |x| convert::saturate(x[0], sign, sign, width))
        }
        (Op::ConvertFToS | Op::ConvertFToU, _) if saturates || mode.is_some() => {
            let mode = mode.unwrap_or(FPRoundingMode::RTZ);
            map_lanes(b, ty, args, |x| convert::float_to_int(x[0], sign, lane, mode, saturates))
        }
        (Op::ConvertSToF | Op::ConvertUToF, Some(mode)) => {
            map_lanes(b, ty, args, |x| convert::int_to_float(x[0], sign, width, mode))
        }
        (Op::FConvert, Some(mode)) => map_lanes(b, ty, args, |x| {
            if x[0].width() > width {
                convert::narrow_float(x[0], width, mode)
            } else {
                x[0].resize_float(width)
            }
        }),
        _ => return None,
    })
}
