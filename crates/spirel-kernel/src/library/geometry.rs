//! Functions of whole vectors, given as their lanes.

use spirel_ir::spirv::GlslStd450Op as Glsl;

use super::float::{INFINITY, copysign, frexp, ldexp};
use super::integer::signed_clamp;
use crate::expr::Expr;

fn fold<'e>(lanes: impl IntoIterator<Item = Expr<'e>>, f: fn(Expr<'e>, Expr<'e>) -> Expr<'e>) -> Expr<'e> {
    lanes.into_iter().reduce(f).expect("a vector has lanes")
}

fn square_length<'e>(lanes: &[Expr<'e>]) -> Expr<'e> {
    fold(lanes.iter().map(|&x| x * x), |sum, x| sum + x)
}

fn has_infinity<'e>(lanes: &[Expr<'e>]) -> Expr<'e> {
    fold(lanes.iter().map(|x| x.is_infinite()), |any, x| any | x)
}

/// The lanes over a power of two that brings the largest near one, so that squares stay in range,
/// and the exponent of that power.
fn scaled<'e>(lanes: &[Expr<'e>]) -> (Vec<Expr<'e>>, Expr<'e>) {
    let largest = fold(lanes.iter().map(|x| x.abs()), |largest, x| largest.glsl(Glsl::NMax, &[x]));
    let exponent = signed_clamp(frexp(largest).1, 1 - largest.bias(), largest.bias() - 1);
    let scale = largest.power_of_two(-exponent);
    (lanes.iter().map(|&x| x * scale).collect(), exponent)
}

/// The length. An infinite lane makes it infinite even beside a NaN, as `hypot` requires.
pub(crate) fn length<'e>(lanes: &[Expr<'e>]) -> Expr<'e> {
    let (scaled, exponent) = scaled(lanes);
    ldexp(fast_length(&scaled), exponent).unless(has_infinity(lanes), INFINITY)
}

pub(crate) fn fast_length<'e>(lanes: &[Expr<'e>]) -> Expr<'e> {
    square_length(lanes).glsl(Glsl::Sqrt, &[])
}

/// The first half of the lanes less the second.
pub(crate) fn difference<'e>(lanes: &[Expr<'e>]) -> Vec<Expr<'e>> {
    let (x, y) = lanes.split_at(lanes.len() / 2);
    x.iter().zip(y).map(|(&x, &y)| x - y).collect()
}

/// Infinite lanes count as ones and the rest then as zeros.
pub(crate) fn normalize<'e>(lanes: &[Expr<'e>]) -> Vec<Expr<'e>> {
    let is_infinite = has_infinity(lanes);
    let finite = |x: Expr<'e>| {
        x.unless(is_infinite, x.is_infinite().select(copysign(x.constant(1.0), x), x.is_nan().select(x, 0)))
    };
    fast_normalize(&scaled(&lanes.iter().copied().map(finite).collect::<Vec<_>>()).0)
}

/// A vector of zeros stays as it is.
pub(crate) fn fast_normalize<'e>(lanes: &[Expr<'e>]) -> Vec<Expr<'e>> {
    let square = square_length(lanes);
    let scale = square.glsl(Glsl::InverseSqrt, &[]).unless(square.eq(0), 1.0);
    lanes.iter().map(|&x| x * scale).collect()
}

/// The cross product of the first half of the lanes and the second. A fourth lane is zero.
pub(crate) fn cross<'e>(lanes: &[Expr<'e>]) -> Vec<Expr<'e>> {
    let (x, y) = lanes.split_at(lanes.len() / 2);
    let lane = |n: usize| x[(n + 1) % 3] * y[(n + 2) % 3] - x[(n + 2) % 3] * y[(n + 1) % 3];
    (0..x.len()).map(|n| if n < 3 && x.len() >= 3 { lane(n) } else { x[0].constant(0) }).collect()
}
