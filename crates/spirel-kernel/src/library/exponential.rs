//! Exponentials, logarithms and what is made of them, by range reduction and Taylor series.
//!
//! Those of `GLSL.std.450` have no double precision, lose accuracy near one and for large arguments,
//! and are undefined where OpenCL gives an infinity or a NaN.

use std::f64::consts::{FRAC_1_SQRT_2, FRAC_2_SQRT_PI, LN_2, LN_10};

use spirel_ir::Op;

use super::float::{INFINITY, NAN, copysign, frexp, ldexp, sqrt};
use super::fused::{exact_product, exact_sum, long_quotient};
use crate::expr::Expr;

/// The base of an exponential or a logarithm.
#[derive(Clone, Copy)]
pub(crate) struct Base {
    /// The natural logarithm of the base.
    ln: f64,
    /// The logarithm of two, as a part short enough to multiply by any exponent exactly, and the rest.
    of_two: (f64, f64),
}

pub(crate) const E: Base = Base { ln: 1.0, of_two: (0.693_359_375, -2.121_944_400_546_905_8e-4) };
pub(crate) const TWO: Base = Base { ln: LN_2, of_two: (1.0, 0.0) };
pub(crate) const TEN: Base = Base { ln: LN_10, of_two: (0.300_781_25, 2.487_456_639_811_952e-4) };

/// The sum of `coefficient(n) * x^n`, with as many terms as the type of `x` needs up to `bound`.
pub(crate) fn series(x: Expr<'_>, bound: f64, coefficient: impl Fn(i32) -> f64) -> Expr<'_> {
    let negligible = coefficient(0).abs() / 2f64.powi(x.precision() as i32 + 2);
    let last = (1..).take_while(|&n| (coefficient(n) * bound.powi(n)).abs() > negligible).last().unwrap_or(0);
    (0..last).rev().fold(x.constant(coefficient(last)), |sum, n| sum * x + coefficient(n))
}

pub(crate) fn factorial(n: i32) -> f64 {
    (1..=n).map(f64::from).product()
}

/// A whole `n` and a small `p` with `base^(x + tail) = 2^n * (1 + p)`.
fn exp_parts<'e>(base: Base, x: Expr<'e>, tail: Option<Expr<'e>>) -> (Expr<'e>, Expr<'e>) {
    let (high, low) = base.of_two;
    let limit = 1.5 * f64::from(x.bias()) * high;
    let bounded = x.within(limit);
    let n = (bounded * (1.0 / (high + low))).rint();
    let rest = bounded - n * high - n * low;
    let r = tail.map_or(rest, |tail| rest.unless(x.abs().lt(limit), rest + tail)) * base.ln;
    (n.unless(x.is_nan(), 0).to_int(), r + r * r * series(r, LN_2 / 2.0, |n| 1.0 / factorial(n + 2)))
}

fn exp_of_sum<'e>(base: Base, x: Expr<'e>, tail: Option<Expr<'e>>) -> Expr<'e> {
    let (n, p) = exp_parts(base, x, tail);
    ldexp(p + 1.0, n)
}

pub(crate) fn exp(base: Base, x: Expr<'_>) -> Expr<'_> {
    exp_of_sum(base, x, None)
}

pub(crate) fn expm1(x: Expr<'_>) -> Expr<'_> {
    let (n, p) = exp_parts(E, x, None);
    let scale = x.power_of_two(n);
    (p * scale + (scale - 1.0)).unless(x.abs().gt(40.0), ldexp(p + 1.0, n) - 1.0).unless(x.eq(0), x)
}

/// A whole `n` and a small `f` with `x = 2^n * (1 + f)`.
fn log_parts(x: Expr<'_>) -> (Expr<'_>, Expr<'_>) {
    let (significand, exponent) = frexp(x);
    let is_low = significand.lt(FRAC_1_SQRT_2);
    let n = exponent.unless(is_low, exponent - 1).to_float_like(x);
    (n, significand.unless(is_low, significand + significand) - 1.0)
}

/// With `s = f / (2 + f)`, the logarithm of `1 + f` is `s * (2 + log_tail(s))`.
fn log_tail(s: Expr<'_>) -> Expr<'_> {
    let square = s * s;
    square * series(square, 0.03, |n| 2.0 / f64::from(2 * n + 3))
}

pub(crate) fn log(base: Base, x: Expr<'_>) -> Expr<'_> {
    let ((n, f), (high, low)) = (log_parts(x), base.of_two);
    let s = f / (f + 2.0);
    let result = n * high + (n * low + (f - s * (f - log_tail(s))) * (1.0 / base.ln));
    result.unless(!x.is_finite(), x).unless(x.eq(0), -INFINITY).unless(x.lt(0), NAN)
}

pub(crate) fn log1p(x: Expr<'_>) -> Expr<'_> {
    let sum = x + 1.0;
    let needs_correction = x.gt(-1.0) & x.lt(1e18);
    (log(E, sum) + needs_correction.select((x - (sum - 1.0)) / sum, 0)).unless(sum.eq(1.0), x)
}

/// The natural logarithm of an ordinary positive number as a sum of two, since a power magnifies its error.
fn long_log(x: Expr<'_>) -> (Expr<'_>, Expr<'_>) {
    let ((n, f), (high, low)) = (log_parts(x), E.of_two);
    let (divisor, divisor_error) = exact_sum(f.constant(2.0), f);
    let (s, s_error) = long_quotient(f, divisor);
    let s_error = s_error - s * divisor_error / divisor;
    let (sum, error) = exact_sum(n * high, s + s);
    let rest = s_error * (s * s + 1.0) * 2.0 + s * log_tail(s);
    exact_sum(sum, error + n * low + rest)
}

/// `|x|` to the power of `y + tail`, where that is not zero.
fn magnitude_power<'e>(x: Expr<'e>, y: Expr<'e>, tail: Expr<'e>) -> Expr<'e> {
    let (log, log_error) = long_log(x.abs());
    let y = y.within(2f64.powi(x.precision() as i32 + 12));
    let (product, error) = exact_product(y, log);
    let power = exp_of_sum(E, product, Some(error + y * log_error + tail * log));
    let extreme = (x.eq(0) ^ y.gt(0)).select(x.constant(INFINITY), 0);
    power.unless(x.eq(0) | x.is_infinite(), extreme).unless(x.is_nan() | y.is_nan(), NAN)
}

pub(crate) fn pow<'e>(x: Expr<'e>, y: Expr<'e>) -> Expr<'e> {
    let (is_whole, half) = (y.trunc().eq(y), y * 0.5);
    magnitude_power(x, y, x.constant(0))
        .negated_if(x.has_sign() & is_whole & half.trunc().ne(half))
        .unless(x.lt(0) & x.is_finite() & !is_whole, NAN)
        .unless(y.eq(0) | x.eq(1.0), 1.0)
}

pub(crate) fn powr<'e>(x: Expr<'e>, y: Expr<'e>) -> Expr<'e> {
    let is_undefined = x.lt(0) | (y.eq(0) & !x.is_ordinary()) | (x.eq(1.0) & y.is_infinite());
    magnitude_power(x, y, x.constant(0)).unless(is_undefined, NAN)
}

pub(crate) fn pown<'e>(x: Expr<'e>, n: Expr<'e>) -> Expr<'e> {
    let high_bits = n.arithmetic(Op::SDiv, 256) * 256;
    let (y, tail) = exact_sum(high_bits.to_float_like(x), (n - high_bits).to_float_like(x));
    magnitude_power(x, y, tail).negated_if(x.has_sign() & (n & 1).ne(0)).unless(n.eq(0), 1.0)
}

pub(crate) fn rootn<'e>(x: Expr<'e>, n: Expr<'e>) -> Expr<'e> {
    let (y, tail) = long_quotient(x.constant(1.0), n.to_float_like(x));
    let is_odd = (n & 1).ne(0);
    magnitude_power(x, y, tail).negated_if(x.has_sign() & is_odd).unless(n.eq(0) | (x.lt(0) & !is_odd), NAN)
}

pub(crate) fn cbrt(x: Expr<'_>) -> Expr<'_> {
    rootn(x, x.emit(|b, _| b.u32(3)))
}

/// Half of `e^|x|`, which is finite a little longer than `e^|x|` is.
fn half_exp(x: Expr<'_>) -> Expr<'_> {
    let (n, p) = exp_parts(E, x.abs(), None);
    ldexp(p + 1.0, n - 1)
}

pub(crate) fn sinh(x: Expr<'_>) -> Expr<'_> {
    let t = expm1(x.abs());
    copysign(((t + t / (t + 1.0)) * 0.5).unless(x.abs().gt(20.0), half_exp(x)), x)
}

pub(crate) fn cosh(x: Expr<'_>) -> Expr<'_> {
    let half = half_exp(x);
    half + 0.25 / half.at_most(1e18)
}

pub(crate) fn tanh(x: Expr<'_>) -> Expr<'_> {
    let t = expm1(x.abs().at_most(20.0) * 2.0);
    copysign(t / (t + 2.0), x)
}

/// The logarithm of `1 + small`, which beyond `1e9` is that of `2 * x` and must not square `x`.
fn area<'e>(x: Expr<'e>, small: Expr<'e>) -> Expr<'e> {
    let is_large = x.gt(1e9);
    log1p(is_large.select(x, small)) + is_large.select(x.constant(LN_2) - 1.0 / x.at_most(1e30), 0)
}

pub(crate) fn asinh(x: Expr<'_>) -> Expr<'_> {
    let (magnitude, square) = (x.abs(), x * x);
    copysign(area(magnitude, magnitude + square / (sqrt(square + 1.0) + 1.0)), x)
}

pub(crate) fn acosh(x: Expr<'_>) -> Expr<'_> {
    let t = x - 1.0;
    area(x, t + sqrt(t * (t + 2.0))).unless(x.lt(1.0), NAN)
}

pub(crate) fn atanh(x: Expr<'_>) -> Expr<'_> {
    let a = x.abs();
    copysign((log1p((a + a) / (1.0 - a)) * 0.5).unless(a.eq(1.0), INFINITY), x).unless(a.gt(1.0), NAN)
}

/// `erf(x)` for `|x|` up to one.
fn erf_near_zero(x: Expr<'_>) -> Expr<'_> {
    x * series(x * x, 1.0, |n| FRAC_2_SQRT_PI * (-1f64).powi(n) / (factorial(n) * f64::from(2 * n + 1)))
}

/// `erfc(|x|)` for `|x|` from one up, by Laplace's continued fraction, which is shorter further out.
fn erfc_far_from_zero(x: Expr<'_>) -> Expr<'_> {
    let x = x.abs().at_most(30.0).unless(x.abs().lt(1.0), 30.0);
    let (square, error) = exact_product(x, x);
    let depth = (f64::from(x.precision().pow(2)) / 14.0 / square).floor() + 12.0;
    let [_, fraction] =
        Expr::iterate([depth, x], |[n, _], _| n.gt(0), |[n, below], x| [n - 1.0, x + n * 0.5 / below], x);
    exp_of_sum(E, -square, Some(-error)) * (FRAC_2_SQRT_PI / 2.0) / fraction
}

pub(crate) fn erf(x: Expr<'_>) -> Expr<'_> {
    x.abs().lt(1.0).select(erf_near_zero(x), copysign(1.0 - erfc_far_from_zero(x), x))
}

pub(crate) fn erfc(x: Expr<'_>) -> Expr<'_> {
    let far = erfc_far_from_zero(x);
    far.unless(x.lt(0), 2.0 - far).unless(x.abs().lt(1.0), 1.0 - erf_near_zero(x))
}
