//! Conversions that saturate or name a rounding mode, neither of which Vulkan has.

use spirel_ir::spirv::{FPRoundingMode as Mode, GlslStd450Op as Glsl};
use spirel_ir::{Op, Type};

use super::float::{frexp, precision_of};
use super::integer::{Sign, highest_bit, signed_clamp};
use crate::expr::Expr;

/// The nearest integer that `width` bits can hold.
pub(crate) fn saturate(x: Expr<'_>, from: Sign, to: Sign, width: u32) -> Expr<'_> {
    let ((least, greatest), (low, high)) = (from.range(x.width()), to.range(width));
    let (low, high) = (low.max(least) as u64, high.min(greatest) as u64);
    let bounded = match from {
        Sign::Signed => signed_clamp(x, low, high),
        Sign::Unsigned => x.glsl(Glsl::UMin, &[x.constant(high)]),
    };
    from.resize(bounded, width)
}

fn round(x: Expr<'_>, mode: Mode) -> Expr<'_> {
    match mode {
        Mode::RTE => x.rint(),
        Mode::RTZ => x.trunc(),
        Mode::RTP => x.glsl(Glsl::Ceil, &[]),
        Mode::RTN => x.floor(),
    }
}

/// Whether a directed mode moves an inexact number away from zero.
fn rounds_outward(mode: Mode, is_negative: Expr<'_>) -> Expr<'_> {
    match mode {
        Mode::RTP => !is_negative,
        Mode::RTN => is_negative,
        Mode::RTE | Mode::RTZ => is_negative.emit(|b, _| b.cx.bool(mode == Mode::RTE).into()),
    }
}

pub(crate) fn float_to_int(x: Expr<'_>, to: Sign, ty: Type, mode: Mode, saturates: bool) -> Expr<'_> {
    let x = round(x.resize_float(x.width().max(32)), mode);
    let converted = x.unary(if to == Sign::Signed { Op::ConvertFToS } else { Op::ConvertFToU }, ty);
    if !saturates {
        return converted;
    }
    let (low, high) = to.range(converted.width());
    converted
        .unless(x.le(low as f64), low as u64)
        .unless(x.ge((high + 1) as f64), high as u64)
        .unless(x.is_nan(), 0)
}

/// Rounds among the integers, so that what is left to convert is exact.
pub(crate) fn int_to_float(x: Expr<'_>, from: Sign, width: u32, mode: Mode) -> Expr<'_> {
    if width == 16 {
        return narrow_float(int_to_float(x, from, 32, mode), 16, mode);
    }
    let x = from.resize(x, x.width().max(32));
    let is_negative = if from == Sign::Signed { x.has_sign() } else { x.lt(0) };
    let magnitude = x.negated_if(is_negative);
    let excess = signed_clamp(highest_bit(magnitude) + 1 - precision_of(width), 0, 63);
    let unit = x.constant(1) << excess;
    let lost = magnitude & (unit - 1);
    let goes_up = match mode {
        Mode::RTE => (lost + lost + (magnitude & unit).ne(0).select(x.constant(1), 0)).gt(unit),
        _ => lost.ne(0) & rounds_outward(mode, is_negative),
    };
    let [kept, step] = [magnitude - lost, goes_up.select(unit, 0)]
        .map(|exact| exact.unary(Op::ConvertUToF, x.cx().float_type(width)));
    (kept + step).negated_if(is_negative)
}

pub(crate) fn narrow_float(x: Expr<'_>, width: u32, mode: Mode) -> Expr<'_> {
    let cx = x.cx();
    if width == 16 {
        return half_bits(x, mode).bitcast(cx.vector(cx.float_type(16), 2)).part(0);
    }
    let nearest = x.resize_float(width);
    if mode == Mode::RTE {
        return nearest;
    }
    let (bits, back, outward) =
        (nearest.bits(), nearest.resize_float(x.width()), rounds_outward(mode, x.lt(0)));
    bits.unless(outward & back.abs().lt(x.abs()), bits + 1)
        .unless(!outward & back.abs().gt(x.abs()), bits - 1)
        .bitcast(nearest.ty())
}

/// The bits of the half that a single or a double rounds to, in a word. GLSL's `PackHalf2x16` may
/// round either way and may flush.
pub(crate) fn half_bits(x: Expr<'_>, mode: Mode) -> Expr<'_> {
    let exponent = signed_clamp(frexp(x).1 - 1, -14, 15).unless(x.eq(0), -14).unless(x.is_infinite(), 15);
    let units = round(x * x.power_of_two(exponent.constant(10) - exponent), mode).abs().at_most(2048.0);
    let magnitude = ((exponent + 14) << 10) + units.to_int();
    let stays_finite = x.is_finite() & !rounds_outward(mode, x.lt(0));
    let magnitude = magnitude.unless(stays_finite & magnitude.eq(0x7c00), 0x7bff).unless(x.is_nan(), 0x7e00);
    magnitude.unless(x.has_sign(), magnitude | 0x8000)
}

/// The single that the bits of a half stand for. GLSL's `UnpackHalf2x16` may flush.
pub(crate) fn from_half_bits(bits: Expr<'_>) -> Expr<'_> {
    let (magnitude, single) = (bits & 0x7fff, bits.cx().float_type(32));
    let rebias = magnitude.ge(0x7c00).select(bits.constant(224 << 23), 112 << 23);
    let subnormal = magnitude.unary(Op::ConvertUToF, single) * 0.5f64.powi(24);
    let unsigned = ((magnitude << 13) + rebias).unless(magnitude.lt(0x400), subnormal.bits());
    (unsigned | ((bits & 0x8000) << 16)).bitcast(single)
}
