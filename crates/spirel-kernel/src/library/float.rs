//! Floating-point functions whose results are exact, and the parts of floats that the others build on.

use spirel_ir::Op;
use spirel_ir::spirv::GlslStd450Op as Glsl;

use super::integer::signed_clamp;
use crate::expr::{Expr, Term};

pub(crate) const INFINITY: f64 = f64::INFINITY;
pub(crate) const NAN: f64 = f64::from_bits(0x7ff8 << 48);

/// The bits of the significand of a float, the implicit one included.
pub(crate) fn precision_of(width: u32) -> u32 {
    match width {
        16 => 11,
        32 => 24,
        _ => 53,
    }
}

impl<'e> Expr<'e> {
    pub(crate) fn precision(self) -> u32 {
        precision_of(self.width())
    }

    /// The bias of the exponent, which is also the greatest exponent.
    pub(crate) fn bias(self) -> i32 {
        (1 << (self.width() - self.precision() - 1)) - 1
    }

    /// Where the exponent starts in the high word.
    pub(crate) fn exponent_shift(self) -> u32 {
        (self.precision() - 1) % 32
    }

    pub(crate) fn abs(self) -> Self {
        self.glsl(Glsl::FAbs, &[])
    }

    pub(crate) fn floor(self) -> Self {
        self.glsl(Glsl::Floor, &[])
    }

    pub(crate) fn trunc(self) -> Self {
        self.glsl(Glsl::Trunc, &[])
    }

    pub(crate) fn rint(self) -> Self {
        self.glsl(Glsl::RoundEven, &[])
    }

    pub(crate) fn is_nan(self) -> Self {
        self.unary(Op::IsNan, self.cx().bool_type())
    }

    pub(crate) fn is_infinite(self) -> Self {
        self.unary(Op::IsInf, self.cx().bool_type())
    }

    pub(crate) fn is_finite(self) -> Self {
        !(self.is_nan() | self.is_infinite())
    }

    /// Whether this has an exponent: it is finite and not zero.
    pub(crate) fn is_ordinary(self) -> Self {
        self.is_finite() & self.ne(0)
    }

    /// No more than `limit`. A NaN stays one.
    pub(crate) fn at_most(self, limit: impl Term<'e>) -> Self {
        self.unless(self.gt(limit), limit)
    }

    /// No further from zero than `limit`. A NaN stays one.
    pub(crate) fn within(self, limit: f64) -> Self {
        self.at_most(limit).unless(self.lt(-limit), -limit)
    }

    pub(crate) fn negated_if(self, condition: Self) -> Self {
        self.unless(condition, -self)
    }

    /// A whole float as a signed 32-bit integer.
    pub(crate) fn to_int(self) -> Self {
        self.unary(Op::ConvertFToS, self.cx().u32_type())
    }

    /// A signed integer as a float of the type of `model`.
    pub(crate) fn to_float_like(self, model: Self) -> Self {
        self.unary(Op::ConvertSToF, model.ty())
    }

    /// Two to the power of `exponent`, which must be that of a normal number of this type.
    pub(crate) fn power_of_two(self, exponent: Self) -> Self {
        self.constant(0).with_high_word((exponent + self.bias()) << self.exponent_shift())
    }
}

pub(crate) fn copysign<'e>(x: Expr<'e>, y: Expr<'e>) -> Expr<'e> {
    x.with_high_word((x.high_word() & i32::MAX) | (y.high_word() & i32::MIN))
}

/// `GLSL.std.450` leaves the root of a negative number undefined.
pub(crate) fn sqrt(x: Expr<'_>) -> Expr<'_> {
    x.glsl(Glsl::Sqrt, &[]).unless(x.lt(0), NAN)
}

pub(crate) fn rsqrt(x: Expr<'_>) -> Expr<'_> {
    x.glsl(Glsl::InverseSqrt, &[]).unless(x.eq(0), copysign(x.constant(INFINITY), x)).unless(x.lt(0), NAN)
}

/// Halfway cases go away from zero, where GLSL's `Round` may go either way.
pub(crate) fn round(x: Expr<'_>) -> Expr<'_> {
    let whole = x.trunc();
    whole.unless((x - whole).abs().ge(0.5), whole + copysign(x.constant(1.0), x))
}

pub(crate) fn sign(x: Expr<'_>) -> Expr<'_> {
    x.unless(x.is_nan(), 0).unless(x.gt(0), 1.0).unless(x.lt(0), -1.0)
}

pub(crate) fn smoothstep<'e>(low: Expr<'e>, high: Expr<'e>, x: Expr<'e>) -> Expr<'e> {
    let t = ((x - low) / (high - low)).glsl(Glsl::FClamp, &[x.constant(0), x.constant(1.0)]);
    t * t * (3.0 - 2.0 * t)
}

pub(crate) fn fdim<'e>(x: Expr<'e>, y: Expr<'e>) -> Expr<'e> {
    (x - y).unless(x.le(y), 0)
}

pub(crate) fn maxmag<'e>(x: Expr<'e>, y: Expr<'e>) -> Expr<'e> {
    x.glsl(Glsl::NMax, &[y]).unless(x.abs().gt(y.abs()), x).unless(y.abs().gt(x.abs()), y)
}

pub(crate) fn minmag<'e>(x: Expr<'e>, y: Expr<'e>) -> Expr<'e> {
    x.glsl(Glsl::NMin, &[y]).unless(x.abs().lt(y.abs()), x).unless(y.abs().lt(x.abs()), y)
}

/// The part above the floor, which stays below one. This works on halves as they are.
pub(crate) fn fract(x: Expr<'_>) -> Expr<'_> {
    let below_one = ((x.bias() as u64) << (x.precision() - 1)) - 1;
    let zero = x.lt(0).select(x.constant(x.top_bit()), 0);
    (x - x.floor()).at_most(below_one).unless(x.is_infinite(), zero).unless(x.eq(0), x)
}

/// The part beyond the whole number nearer to zero.
pub(crate) fn modf(x: Expr<'_>) -> Expr<'_> {
    copysign((x - x.trunc()).unless(x.is_infinite(), 0), x)
}

/// A significand in `[0.5, 1)` and a 32-bit exponent, or else `x` and zero. GLSL's `Frexp` is
/// undefined for infinities and NaNs.
pub(crate) fn frexp(x: Expr<'_>) -> (Expr<'_>, Expr<'_>) {
    let (precision, shift, field) = (x.precision(), x.exponent_shift(), 2 * x.bias() + 1);
    let is_subnormal = x.abs().lt(2f64.powi(1 - x.bias()));
    let normal = x.unless(is_subnormal, x * 2f64.powi(precision as i32));
    let high = normal.high_word();
    let exponent = ((high >> shift) & field) - (x.bias() - 1);
    let significand = normal.with_high_word((high & !(field << shift)) | ((x.bias() - 1) << shift));
    let is_ordinary = x.is_ordinary();
    (
        is_ordinary.select(significand, x),
        is_ordinary.select(exponent.unless(is_subnormal, exponent - precision), 0),
    )
}

/// Scales in three steps, which between them span every float. GLSL's `Ldexp` is undefined on overflow.
pub(crate) fn ldexp<'e>(x: Expr<'e>, exponent: Expr<'e>) -> Expr<'e> {
    let reach = 3 * (x.bias() - 3);
    let exponent = signed_clamp(exponent.resize_signed(32), -reach, reach);
    let third = exponent.arithmetic(Op::SDiv, 3);
    let step = x.power_of_two(third);
    x * step * step * x.power_of_two(exponent - third - third)
}

pub(crate) fn ilogb(x: Expr<'_>) -> Expr<'_> {
    (frexp(x).1 - 1).unless(x.eq(0), i32::MIN).unless(!x.is_finite(), i32::MAX)
}

pub(crate) fn logb(x: Expr<'_>) -> Expr<'_> {
    (frexp(x).1 - 1).to_float_like(x).unless(x.eq(0), -INFINITY).unless(!x.is_finite(), x.abs())
}

/// A quiet NaN that holds `code`.
pub(crate) fn nan(code: Expr<'_>) -> Expr<'_> {
    let quiet = code.top_bit() - (1 << (precision_of(code.width()) - 2));
    (code | quiet).bitcast(code.cx().float_type(code.width()))
}

/// Compares bits, since a device may take subnormal numbers for zero. This works on halves as they are.
pub(crate) fn nextafter<'e>(x: Expr<'e>, y: Expr<'e>) -> Expr<'e> {
    let (from, to, magnitude) = (x.bits(), y.bits(), x.top_bit() - 1);
    let shrinks = (from ^ to).has_sign() | (to & magnitude).lt(from & magnitude);
    let next = shrinks.select(from - 1, from + 1).unless((from & magnitude).eq(0), (to & x.top_bit()) | 1);
    let are_equal = from.eq(to) | ((from | to) & magnitude).eq(0);
    next.unless(are_equal, to).bitcast(x.ty()).unless(x.is_nan(), x).unless(y.is_nan(), y)
}

/// `x` modulo `y`, for a finite `x` and a positive `y`, by long division. Each subtraction is exact,
/// whereas Vulkan's `OpFRem` rounds the quotient.
fn reduce<'e>(x: Expr<'e>, y: Expr<'e>) -> Expr<'e> {
    let [remainder] = Expr::iterate(
        [x],
        |[rest], y| rest.ge(y) & y.gt(0) & rest.is_finite(),
        |[rest], y| {
            let multiple = ldexp(frexp(y).0, frexp(rest).1);
            [rest - multiple.unless(multiple.gt(rest), multiple * 0.5)]
        },
        y,
    );
    remainder
}

fn has_no_remainder<'e>(x: Expr<'e>, y: Expr<'e>) -> Expr<'e> {
    !x.is_finite() | y.is_nan() | y.eq(0)
}

/// The remainder with the sign of `x`.
pub(crate) fn fmod<'e>(x: Expr<'e>, y: Expr<'e>) -> Expr<'e> {
    copysign(reduce(x.abs(), y.abs()), x).unless(has_no_remainder(x, y), NAN)
}

/// The remainder with the sign of `y`.
pub(crate) fn modulo<'e>(x: Expr<'e>, y: Expr<'e>) -> Expr<'e> {
    let remainder = fmod(x, y);
    copysign(remainder.unless(remainder.ne(0) & (x.has_sign() ^ y.has_sign()), remainder + y), y)
}

/// The remainder nearest to zero, and the sign and low seven bits of its quotient.
pub(crate) fn remquo<'e>(x: Expr<'e>, y: Expr<'e>) -> (Expr<'e>, Expr<'e>) {
    let divisor = y.abs();
    let dividend = reduce(x.abs(), divisor * 128.0);
    let below = reduce(dividend, divisor);
    let (significand, exponent) = frexp(divisor);
    let quotient = (ldexp(dividend - below, -exponent) / significand).rint().to_int();
    let above = divisor - below;
    let rounds_up = above.lt(below) | (above.eq(below) & (quotient & 1).ne(0));
    let quotient = (quotient.unless(rounds_up, quotient + 1) & 127).negated_if(x.has_sign() ^ y.has_sign());
    let remainder = below.unless(rounds_up, -above).negated_if(x.has_sign());
    let is_undefined = has_no_remainder(x, y);
    (remainder.unless(is_undefined, NAN), quotient.unless(is_undefined, 0))
}
