//! Integer functions, at every width.

use spirel_ir::spirv::GlslStd450Op as Glsl;
use spirel_ir::{Attrs, Op};

use crate::expr::{Expr, Term};

/// How the top bit of an integer is read.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Sign {
    Signed,
    Unsigned,
}

use Sign::{Signed, Unsigned};

impl Sign {
    pub(crate) fn resize(self, x: Expr<'_>, width: u32) -> Expr<'_> {
        if self == Signed { x.resize_signed(width) } else { x.resize(width) }
    }

    fn halve(self, x: Expr<'_>) -> Expr<'_> {
        if self == Signed { x.sar(1) } else { x >> 1 }
    }

    /// The least and the greatest number of `width` bits.
    pub(crate) fn range(self, width: u32) -> (i128, i128) {
        if self == Signed { (-1 << (width - 1), (1 << (width - 1)) - 1) } else { (0, (1 << width) - 1) }
    }
}

pub(crate) fn signed_clamp<'e>(x: Expr<'e>, low: impl Term<'e>, high: impl Term<'e>) -> Expr<'e> {
    x.glsl(Glsl::SClamp, &[low.like(x), high.like(x)])
}

pub(crate) fn abs_diff<'e>(sign: Sign, x: Expr<'e>, y: Expr<'e>) -> Expr<'e> {
    (if sign == Signed { x.slt(y) } else { x.lt(y) }).select(y - x, x - y)
}

/// The signed limit on the same side of zero as `x`.
fn limit_beside(x: Expr<'_>) -> Expr<'_> {
    x.sar(x.width() - 1) ^ (x.top_bit() - 1)
}

pub(crate) fn add_sat<'e>(sign: Sign, x: Expr<'e>, y: Expr<'e>) -> Expr<'e> {
    let sum = x + y;
    match sign {
        Signed => sum.unless(((sum ^ x) & (sum ^ y)).has_sign(), limit_beside(x)),
        Unsigned => sum.unless(sum.lt(x), -1),
    }
}

pub(crate) fn sub_sat<'e>(sign: Sign, x: Expr<'e>, y: Expr<'e>) -> Expr<'e> {
    let difference = x - y;
    match sign {
        Signed => difference.unless(((x ^ y) & (x ^ difference)).has_sign(), limit_beside(x)),
        Unsigned => difference.unless(x.lt(y), 0),
    }
}

/// The mean, rounded down.
pub(crate) fn hadd<'e>(sign: Sign, x: Expr<'e>, y: Expr<'e>) -> Expr<'e> {
    (x & y) + sign.halve(x ^ y)
}

/// The mean, rounded up.
pub(crate) fn rhadd<'e>(sign: Sign, x: Expr<'e>, y: Expr<'e>) -> Expr<'e> {
    (x | y) - sign.halve(x ^ y)
}

/// The upper half of the full product.
pub(crate) fn mul_hi<'e>(sign: Sign, x: Expr<'e>, y: Expr<'e>) -> Expr<'e> {
    if x.width() < 32 {
        return ((sign.resize(x, 32) * sign.resize(y, 32)) >> x.width()).resize(x.width());
    }
    let halves = x.cx().struct_type([x.ty(); 2], Attrs::NONE);
    x.binary(if sign == Signed { Op::SMulExtended } else { Op::UMulExtended }, halves, y).part(1)
}

pub(crate) fn mad_sat<'e>(sign: Sign, x: Expr<'e>, y: Expr<'e>, z: Expr<'e>) -> Expr<'e> {
    let low = x * y + z;
    let high = mul_hi(sign, x, y) + low.lt(z).select(x.constant(1), 0);
    if sign == Unsigned {
        return low.unless(high.ne(0), -1);
    }
    let high = high + z.sar(x.width() - 1);
    low.unless(high.ne(low.sar(x.width() - 1)), limit_beside(high))
}

/// The count is taken modulo the width, and neither shift may reach the width.
pub(crate) fn rotate<'e>(x: Expr<'e>, count: Expr<'e>) -> Expr<'e> {
    let mask = x.width() - 1;
    (x << (count & mask)) | (x >> (-count & mask))
}

pub(crate) fn upsample<'e>(high: Expr<'e>, low: Expr<'e>) -> Expr<'e> {
    let width = high.width();
    (high.resize(2 * width) << width) | low.resize(2 * width)
}

/// Vulkan counts, finds and reverses bits only in 32-bit words, so wider integers are cut in two.
fn words(x: Expr<'_>) -> (Expr<'_>, Option<Expr<'_>>) {
    (x.resize(32), (x.width() > 32).then(|| (x >> 32).resize(32)))
}

/// The position of the highest set bit as a 32-bit number, or -1.
pub(crate) fn highest_bit(x: Expr<'_>) -> Expr<'_> {
    let (low, high) = words(x);
    let in_low = low.glsl(Glsl::FindUMsb, &[]);
    high.map_or(in_low, |high| in_low.unless(high.ne(0), high.glsl(Glsl::FindUMsb, &[]) + 32))
}

pub(crate) fn clz(x: Expr<'_>) -> Expr<'_> {
    let highest = highest_bit(x);
    (highest.constant(x.width() - 1) - highest).resize(x.width())
}

pub(crate) fn ctz(x: Expr<'_>) -> Expr<'_> {
    popcount(!x & (x - 1))
}

pub(crate) fn popcount(x: Expr<'_>) -> Expr<'_> {
    let (low, high) = words(x);
    let count = low.unary(Op::BitCount, low.ty());
    high.map_or(count, |high| count + high.unary(Op::BitCount, high.ty())).resize(x.width())
}

pub(crate) fn reverse_bits(x: Expr<'_>) -> Expr<'_> {
    let (low, high) = words(x);
    let low = low.unary(Op::BitReverse, low.ty());
    let whole = high.map_or(low, |high| upsample(low, high.unary(Op::BitReverse, high.ty())));
    (whole >> (whole.width() - x.width())).resize(x.width())
}

/// Takes the bits of `y` where `mask` has them set, and the others from `x`. All three may be floats.
pub(crate) fn bitselect<'e>(x: Expr<'e>, y: Expr<'e>, mask: Expr<'e>) -> Expr<'e> {
    (x.bits() ^ ((x.bits() ^ y.bits()) & mask.bits())).bitcast(x.ty())
}

/// The remainder with the sign of `x`. Vulkan leaves `OpSRem` of a negative operand undefined.
pub(crate) fn signed_remainder<'e>(x: Expr<'e>, y: Expr<'e>) -> Expr<'e> {
    x - x.arithmetic(Op::SDiv, y) * y
}

/// The remainder with the sign of `y`.
pub(crate) fn signed_modulo<'e>(x: Expr<'e>, y: Expr<'e>) -> Expr<'e> {
    let remainder = signed_remainder(x, y);
    remainder.unless(remainder.ne(0) & (remainder ^ y).has_sign(), remainder + y)
}

/// A mask of the type of `model` with the lowest `count` bits set, which may be all of them.
pub(crate) fn low_bits<'e>(model: Expr<'e>, count: Expr<'e>) -> Expr<'e> {
    ((model.constant(1) << count) - 1).unless(count.ge(model.width()), -1)
}
