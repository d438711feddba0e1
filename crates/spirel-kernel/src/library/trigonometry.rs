//! Circular functions and their inverses, by range reduction and Taylor series.
//!
//! Vulkan promises eleven bits of a sine, and only between -pi and pi.

use std::f64::consts::{FRAC_PI_2, FRAC_PI_4, PI, SQRT_2};

use spirel_ir::Op;

use super::exponential::{factorial, series};
use super::float::{INFINITY, NAN, copysign, sqrt};
use super::integer::{Sign, mul_hi};
use crate::expr::Expr;

/// The bits of 2/pi, after two words of zeros for those before the point.
const TWO_OVER_PI: [u32; 39] = [
    0x00000000, 0x00000000, 0xa2f9836e, 0x4e441529, 0xfc2757d1, 0xf534ddc0, 0xdb629599, 0x3c439041,
    0xfe5163ab, 0xdebbc561, 0xb7246e3a, 0x424dd2e0, 0x06492eea, 0x09d1921c, 0xfe1deb1c, 0xb129a73e,
    0xe88235f5, 0x2ebb4484, 0xe99c7026, 0xb45f7e41, 0x3991d639, 0x835339f4, 0x9c845f8b, 0xbdf9283b,
    0x1ff897ff, 0xde05980f, 0xef2f118b, 0x5a0a6d1f, 0x6d367ecf, 0x27cb09b7, 0x4f463f66, 0x9e5fea2d,
    0x7527bac7, 0xebe5f17b, 0x3d0739f7, 0x8a5292ea, 0x6bfb5fb1, 0x1f8d5d08, 0x56033046,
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
        let is_small = x.abs().le(FRAC_PI_4);
        let mut significand = x.abs().unless(is_small, 1.0).words();
        let (high, implicit) = (significand[significand.len() - 1], 1u32 << x.exponent_shift());
        significand.pop();
        significand.push((high & (implicit - 1)) | implicit);
        let start = (high >> x.exponent_shift()) + (63 - x.bias() - x.precision() as i32);
        let mut turns = low_product(&significand, &window(start, x)).split_off(significand.len());

        let top = turns.pop().expect("the product is longer than the significand");
        let quarters = (top + (1 << 29)) >> 30;
        let top = top - (quarters << 30);
        let (flip, unit) = (top.sar(31), 0.5f64.powi(32));
        let words = turns.into_iter().chain([top]).map(|word| (word ^ flip).unary(Op::ConvertUToF, x.ty()));
        let fraction = words.reduce(|lower, word| word + lower * unit).expect("there is a top word");
        let rest = (fraction * (4.0 * unit * FRAC_PI_2)).negated_if(top.has_sign());
        Self { given: x, quarters: quarters.unless(is_small, 0), rest: rest.unless(is_small, x.abs()) }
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

/// Three times as many bits of [`TWO_OVER_PI`] as `angle` has, from bit `start` on. The lowest word is first.
fn window<'e>(start: Expr<'e>, angle: Expr<'e>) -> Vec<Expr<'e>> {
    let table = if angle.width() == 64 { &TWO_OVER_PI[..] } else { &TWO_OVER_PI[..9] };
    let (words, shift) = ((start >> 5).look_up(table, 3 * angle.width() / 32 + 1), start & 31);
    let back = shift ^ 31;
    words.windows(2).rev().map(|pair| (pair[0] << shift) | (pair[1] >> 1 >> back)).collect()
}

/// As many words of a product as its second factor has.
fn low_product<'e>(short: &[Expr<'e>], long: &[Expr<'e>]) -> Vec<Expr<'e>> {
    let zero = long[0].constant(0);
    let mut product = vec![zero; long.len()];
    for (position, &digit) in short.iter().enumerate() {
        let mut carry = zero;
        for (word, &factor) in product[position..].iter_mut().zip(long) {
            let (low, mut high) = (digit * factor, mul_hi(Sign::Unsigned, digit, factor));
            let earlier = std::mem::replace(word, low);
            for addend in [earlier, carry].into_iter().filter(|addend| !addend.is_zero()) {
                *word = *word + addend;
                high = high.unless(word.lt(addend), high + 1);
            }
            carry = high;
        }
    }
    product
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
