//! Circular functions and their inverses, by range reduction and Taylor series.
//!
//! Vulkan promises eleven bits of a sine, and only between -pi and pi.

use std::f64::consts::{FRAC_PI_2, FRAC_PI_4, PI, SQRT_2};

use spirel_ir::Op;

use super::exponential::{factorial, series};
use super::float::{INFINITY, NAN, copysign, sqrt};
use super::integer::{Sign, mul_hi};
use crate::expr::Expr;

/// The bits of 2/pi, after a word of zeros for those before the point.
const TWO_OVER_PI: [u64; 20] = [
    0x0000000000000000,
    0xa2f9836e4e441529,
    0xfc2757d1f534ddc0,
    0xdb6295993c439041,
    0xfe5163abdebbc561,
    0xb7246e3a424dd2e0,
    0x06492eea09d1921c,
    0xfe1deb1cb129a73e,
    0xe88235f52ebb4484,
    0xe99c7026b45f7e41,
    0x3991d639835339f4,
    0x9c845f8bbdf9283b,
    0x1ff897ffde05980f,
    0xef2f118b5a0a6d1f,
    0x6d367ecf27cb09b7,
    0x4f463f669e5fea2d,
    0x7527bac7ebe5f17b,
    0x3d0739f78a5292ea,
    0x6bfb5fb11f8d5d08,
    0x56033046fc7b6bab,
];

/// The magnitude of an angle, as whole quarter turns and at most an eighth of a turn more or less.
#[derive(Clone, Copy)]
pub(crate) struct Angle<'e> {
    given: Expr<'e>,
    quarters: Expr<'e>,
    rest: Expr<'e>,
}

impl<'e> Angle<'e> {
    /// Payne and Hanek's reduction: multiplies the significand by just those bits of 2/pi that
    /// decide the quadrant and the fraction, so it is as accurate for the largest angle as for any.
    pub(crate) fn radians(x: Expr<'e>) -> Self {
        let (width, precision) = (x.width(), x.precision());
        let is_small = x.abs().le(FRAC_PI_4);
        let bits = x.abs().unless(is_small, 1.0).bits();
        let implicit = 1u64 << (precision - 1);
        let significand = (bits & (implicit - 1)) | implicit;
        let start = (bits >> (precision - 1)) + (width as i32 - x.bias() - precision as i32 - 1);
        let [first, second, third] = window(start);
        let carried = mul_hi(Sign::Unsigned, significand, third);
        let low = significand * second + carried;
        let high = significand * first + mul_hi(Sign::Unsigned, significand, second);
        let high = high.unless(low.lt(carried), high + 1);

        let quarters = (high + (1u64 << (width - 3))) >> (width - 2);
        let high = high - (quarters << (width - 2));
        let flip = high.sar(width - 1);
        let [upper, lower] = [high, low].map(|word| (word ^ flip).unary(Op::ConvertUToF, x.ty()));
        let unit = 0.5f64.powi(width as i32);
        let rest = ((upper + lower * unit) * (4.0 * unit * FRAC_PI_2)).negated_if(high.has_sign());
        Self {
            given: x,
            quarters: quarters.resize(32).unless(is_small, 0),
            rest: rest.unless(is_small, x.abs()),
        }
    }

    /// An angle in multiples of pi, whose reduction is exact.
    pub(crate) fn half_turns(x: Expr<'e>) -> Self {
        let within_turn = x.abs() - (x.abs() * 0.5).floor() * 2.0;
        let quarters = (within_turn * 2.0).rint();
        Self { given: x, quarters: quarters.to_int(), rest: (within_turn - quarters * 0.5) * PI }
    }

    /// The sine of the magnitude plus some quarter turns. A zero is positive.
    fn wave(self, ahead: u32) -> Expr<'e> {
        let (r, quarters) = (self.rest, self.quarters + ahead);
        let square = r * r;
        let term = |power: i32| (-1f64).powi(power / 2) / factorial(power);
        let sine = r + r * square * series(square, 0.62, |n| term(2 * n + 3));
        let cosine = 1.0 + square * series(square, 0.62, |n| term(2 * n + 2));
        let wave = (quarters & 1).eq(0).select(sine, cosine);
        wave.negated_if((quarters & 2).ne(0) & wave.ne(0)).unless(!self.given.is_finite(), NAN)
    }

    pub(crate) fn sin(self) -> Expr<'e> {
        self.wave(0).negated_if(self.given.has_sign())
    }

    pub(crate) fn cos(self) -> Expr<'e> {
        self.wave(1)
    }

    pub(crate) fn tan(self) -> Expr<'e> {
        let (sine, cosine) = (self.sin(), self.cos());
        (sine / cosine).unless(cosine.eq(0), sine * INFINITY)
    }
}

/// Three words of [`TWO_OVER_PI`] from bit `start`, counted from one word before the point.
fn window(start: Expr<'_>) -> [Expr<'_>; 3] {
    let width = start.width();
    let table: Vec<u64> = match width {
        64 => TWO_OVER_PI.into(),
        _ => TWO_OVER_PI.iter().flat_map(|word| [word >> 32, *word]).skip(1).take(8).collect(),
    };
    let (words, shift) = ((start >> width.ilog2()).look_up::<4>(&table), start & (width - 1));
    let back = shift ^ (width - 1);
    std::array::from_fn(|n| (words[n] << shift) | (words[n + 1] >> 1 >> back))
}

pub(crate) fn atan2<'e>(y: Expr<'e>, x: Expr<'e>) -> Expr<'e> {
    let is_steep = y.abs().gt(x.abs());
    let (near, far) = (is_steep.select(x, y).abs(), is_steep.select(y, x).abs());
    // Vulkan does not divide accurately by the largest floats.
    let scale = far.gt(1e30).select(x.constant(0.125), 1.0);
    let slope = (near * scale / (far * scale)).unless(near.eq(far), 1.0).unless(far.eq(0), 0);
    let slope = slope.unless(far.is_infinite() & near.is_finite(), 0);
    let is_high = slope.gt(SQRT_2 - 1.0);
    let t = slope.unless(is_high, (slope - 1.0) / (slope + 1.0));
    let square = t * t;
    let angle = t + t * square * series(square, 0.172, |n| -(-1f64).powi(n) / f64::from(2 * n + 3));
    let angle = angle.unless(is_high, angle + FRAC_PI_4);
    let angle = angle.unless(is_steep, FRAC_PI_2 - angle);
    copysign(angle.unless(x.has_sign(), PI - angle), y).unless(x.is_nan() | y.is_nan(), NAN)
}

pub(crate) fn atan(x: Expr<'_>) -> Expr<'_> {
    atan2(x, x.constant(1.0))
}

pub(crate) fn asin(x: Expr<'_>) -> Expr<'_> {
    atan2(x, sqrt((1.0 - x) * (1.0 + x)))
}

pub(crate) fn acos(x: Expr<'_>) -> Expr<'_> {
    atan2(sqrt((1.0 - x) * (1.0 + x)), x)
}
