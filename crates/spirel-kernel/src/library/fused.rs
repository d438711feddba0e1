//! Sums and products without rounding error, and the fused multiply-add made of them.
//!
//! Vulkan lets GLSL's `Fma` round twice. The method here is that of Boldo and Melquiond: add up the
//! exact parts, rounding the small ones to odd so that the last addition is the only real rounding.

use super::float::{frexp, ldexp};
use super::integer::signed_clamp;
use crate::expr::Expr;

/// `x * y + z`, rounded once.
pub(crate) fn fma<'e>(x: Expr<'e>, y: Expr<'e>, z: Expr<'e>) -> Expr<'e> {
    let (low, high) = (0.5f64.powi(x.bias() / 5), 2f64.powi(x.bias() / 3));
    let is_moderate = x.abs().gt(low) & y.abs().gt(low) & (x.abs() + y.abs() + z.abs()).lt(high);
    is_moderate.branch([x, y, z], moderate_fma, scaled_fma)
}

/// For operands so far from the ends of the range that no part can overflow or underflow.
fn moderate_fma([x, y, z]: [Expr<'_>; 3]) -> Expr<'_> {
    let (product, product_error) = exact_product(x, y);
    let (sum, sum_error) = exact_sum(product, z);
    sum + sum_rounded_to_odd(sum_error, product_error)
}

/// Scales the product to about one. An addend far below that only decides which way to round.
fn scaled_fma([x, y, z]: [Expr<'_>; 3]) -> Expr<'_> {
    let [(a, a_exponent), (b, b_exponent), (c, c_exponent)] = [x, y, z].map(frexp);
    let exponent = a_exponent + b_exponent;
    let (gap, reach) = (c_exponent - exponent, 3 * x.precision() as i32);
    let fused = ldexp(moderate_fma([a, b, c * x.power_of_two(signed_clamp(gap, -reach, reach))]), exponent);
    let swamps = z.ne(0) & gap.constant(reach).slt(gap);
    (x.is_ordinary() & y.is_ordinary()).select(fused.unless(swamps | !z.is_finite(), z), x * y + z)
}

/// The same for halves that have been widened: the single that rounds to the right half.
pub(crate) fn fma_of_halves<'e>(x: Expr<'e>, y: Expr<'e>, z: Expr<'e>) -> Expr<'e> {
    sum_rounded_to_odd(x * y, z)
}

/// A rounded sum and its error.
pub(crate) fn exact_sum<'e>(x: Expr<'e>, y: Expr<'e>) -> (Expr<'e>, Expr<'e>) {
    let sum = x + y;
    let from_y = sum - x;
    (sum, (x - (sum - from_y)) + (y - from_y))
}

/// A rounded product and its error, for factors far from the ends of the range.
pub(crate) fn exact_product<'e>(x: Expr<'e>, y: Expr<'e>) -> (Expr<'e>, Expr<'e>) {
    let (product, (x_high, x_low), (y_high, y_low)) = (x * y, split(x), split(y));
    (product, x_high * y_high - product + x_high * y_low + x_low * y_high + x_low * y_low)
}

/// A rounded quotient and nearly all of its error.
pub(crate) fn long_quotient<'e>(x: Expr<'e>, y: Expr<'e>) -> (Expr<'e>, Expr<'e>) {
    let quotient = x / y;
    let (product, error) = exact_product(quotient, y);
    (quotient, (x - product - error) / y)
}

/// Two halves that are short enough to multiply exactly.
fn split(x: Expr<'_>) -> (Expr<'_>, Expr<'_>) {
    let scaled = x * f64::from((1 << x.precision().div_ceil(2)) + 1);
    let high = scaled - (scaled - x);
    (high, x - high)
}

/// The sum if it is exact, and otherwise its neighbour whose last bit is set.
fn sum_rounded_to_odd<'e>(x: Expr<'e>, y: Expr<'e>) -> Expr<'e> {
    let (sum, error) = exact_sum(x, y);
    // Just over half a unit in the last place, which rounds to a whole step in either direction.
    let half = 0.5f64.powi(x.precision() as i32);
    let step = (sum.abs() * (half + 2.0 * half * half)).negated_if(error.lt(0));
    sum.unless(error.abs().gt(0) & (sum.words()[0] & 1).eq(0), sum + step)
}
