//! The table from instructions of `OpenCL.std` to what computes them.

use std::f64::consts::{FRAC_1_PI, LOG2_10, LOG10_2, PI};

use spirel_ir::spirv::{GlslStd450Op as Glsl, OpenclStd100Op as Cl};

use super::Formula::{Binary, Ternary, Unary};
use super::Recipe::{self, Exact, Inline, Outlined, Whole};
use super::exponential::{self as exp, E, TEN, TWO};
use super::integer::Sign::{Signed, Unsigned};
use super::trigonometry::{self as trig, Angle};
use super::{float, fused, geometry, integer as int};

/// The recipe for an instruction with one result, whose lanes have `width` bits. With `native`, and
/// for the instructions that ask for no more, it has only the device's own accuracy.
pub(super) fn of(op: Cl, width: u32, native: bool) -> Option<Recipe> {
    let (op, native) = full_precision_twin(op).map_or((op, native), |twin| (twin, true));
    let fast = native.then(|| device_math(op, width)).flatten();
    fast.or_else(|| integer(op))
        .or_else(|| exact(op, width))
        .or_else(|| transcendental(op))
        .or_else(|| geometric(op))
}

/// The recipes for the result of an instruction, and for what it stores through its last operand.
pub(super) fn with_second_result(op: Cl) -> Option<(Recipe, Recipe)> {
    Some(match op {
        Cl::fract => (Exact(Unary(float::fract)), Recipe::Glsl(Glsl::Floor)),
        Cl::modf => (Inline(Unary(float::modf)), Recipe::Glsl(Glsl::Trunc)),
        Cl::frexp => (Inline(Unary(|x| float::frexp(x).0)), Inline(Unary(|x| float::frexp(x).1))),
        Cl::sincos => (transcendental(Cl::sin)?, transcendental(Cl::cos)?),
        Cl::remquo => (exact(Cl::remainder, 32)?, Outlined("quotient", Binary(|x, y| float::remquo(x, y).1))),
        _ => return None,
    })
}

/// A scalar condition holds if it is not zero, and a lane if its top bit is set.
pub(super) fn select(on_vectors: bool) -> Recipe {
    Exact(if on_vectors {
        Ternary(|x, y, condition| condition.has_sign().select(y, x))
    } else {
        Ternary(|x, y, condition| condition.ne(0).select(y, x))
    })
}

fn full_precision_twin(op: Cl) -> Option<Cl> {
    Some(match op {
        Cl::native_cos => Cl::cos,
        Cl::native_sin => Cl::sin,
        Cl::native_tan => Cl::tan,
        Cl::native_exp | Cl::half_exp => Cl::exp,
        Cl::native_exp2 | Cl::half_exp2 => Cl::exp2,
        Cl::native_exp10 | Cl::half_exp10 => Cl::exp10,
        Cl::native_log => Cl::log,
        Cl::native_log2 => Cl::log2,
        Cl::native_log10 => Cl::log10,
        Cl::native_powr => Cl::powr,
        Cl::native_rsqrt => Cl::rsqrt,
        Cl::native_sqrt => Cl::sqrt,
        Cl::mad => Cl::fma,
        _ => return None,
    })
}

fn device_math(op: Cl, width: u32) -> Option<Recipe> {
    Some(Recipe::Glsl(match op {
        Cl::fma => Glsl::Fma,
        Cl::sqrt => Glsl::Sqrt,
        Cl::rsqrt => Glsl::InverseSqrt,
        _ if width == 64 => return None,
        Cl::cos => Glsl::Cos,
        Cl::sin => Glsl::Sin,
        Cl::tan => Glsl::Tan,
        Cl::exp => Glsl::Exp,
        Cl::exp2 => Glsl::Exp2,
        Cl::log => Glsl::Log,
        Cl::log2 => Glsl::Log2,
        Cl::powr => Glsl::Pow,
        Cl::exp10 => return Some(Inline(Unary(|x| (x * LOG2_10).glsl(Glsl::Exp2, &[])))),
        Cl::log10 => return Some(Inline(Unary(|x| x.glsl(Glsl::Log2, &[]) * LOG10_2))),
        _ => return None,
    }))
}

fn integer(op: Cl) -> Option<Recipe> {
    Some(match op {
        Cl::s_abs => Recipe::Glsl(Glsl::SAbs),
        Cl::s_min => Recipe::Glsl(Glsl::SMin),
        Cl::u_min => Recipe::Glsl(Glsl::UMin),
        Cl::s_max => Recipe::Glsl(Glsl::SMax),
        Cl::u_max => Recipe::Glsl(Glsl::UMax),
        Cl::s_clamp => Recipe::Glsl(Glsl::SClamp),
        Cl::u_clamp => Recipe::Glsl(Glsl::UClamp),
        Cl::u_abs => Exact(Unary(|x| x)),
        Cl::s_abs_diff => Exact(Binary(|x, y| int::abs_diff(Signed, x, y))),
        Cl::u_abs_diff => Exact(Binary(|x, y| int::abs_diff(Unsigned, x, y))),
        Cl::s_add_sat => Exact(Binary(|x, y| int::add_sat(Signed, x, y))),
        Cl::u_add_sat => Exact(Binary(|x, y| int::add_sat(Unsigned, x, y))),
        Cl::s_sub_sat => Exact(Binary(|x, y| int::sub_sat(Signed, x, y))),
        Cl::u_sub_sat => Exact(Binary(|x, y| int::sub_sat(Unsigned, x, y))),
        Cl::s_hadd => Exact(Binary(|x, y| int::hadd(Signed, x, y))),
        Cl::u_hadd => Exact(Binary(|x, y| int::hadd(Unsigned, x, y))),
        Cl::s_rhadd => Exact(Binary(|x, y| int::rhadd(Signed, x, y))),
        Cl::u_rhadd => Exact(Binary(|x, y| int::rhadd(Unsigned, x, y))),
        Cl::s_mul_hi => Exact(Binary(|x, y| int::mul_hi(Signed, x, y))),
        Cl::u_mul_hi => Exact(Binary(|x, y| int::mul_hi(Unsigned, x, y))),
        Cl::s_mad_hi => Exact(Ternary(|x, y, z| int::mul_hi(Signed, x, y) + z)),
        Cl::u_mad_hi => Exact(Ternary(|x, y, z| int::mul_hi(Unsigned, x, y) + z)),
        Cl::s_mad_sat => Exact(Ternary(|x, y, z| int::mad_sat(Signed, x, y, z))),
        Cl::u_mad_sat => Exact(Ternary(|x, y, z| int::mad_sat(Unsigned, x, y, z))),
        Cl::s_mul24 | Cl::u_mul24 => Exact(Binary(|x, y| x * y)),
        Cl::s_mad24 | Cl::u_mad24 => Exact(Ternary(|x, y, z| x * y + z)),
        Cl::s_upsample | Cl::u_upsample => Exact(Binary(int::upsample)),
        Cl::clz => Exact(Unary(int::clz)),
        Cl::ctz => Exact(Unary(int::ctz)),
        Cl::popcount => Exact(Unary(int::popcount)),
        Cl::rotate => Exact(Binary(int::rotate)),
        Cl::bitselect => Exact(Ternary(int::bitselect)),
        _ => return None,
    })
}

/// The functions of floats that need no series.
fn exact(op: Cl, width: u32) -> Option<Recipe> {
    Some(match op {
        Cl::fabs => Recipe::Glsl(Glsl::FAbs),
        Cl::ceil => Recipe::Glsl(Glsl::Ceil),
        Cl::floor => Recipe::Glsl(Glsl::Floor),
        Cl::trunc => Recipe::Glsl(Glsl::Trunc),
        Cl::rint => Recipe::Glsl(Glsl::RoundEven),
        Cl::fmin => Recipe::Glsl(Glsl::NMin),
        Cl::fmax => Recipe::Glsl(Glsl::NMax),
        Cl::fclamp => Recipe::Glsl(Glsl::NClamp),
        Cl::fmin_common => Recipe::Glsl(Glsl::FMin),
        Cl::fmax_common => Recipe::Glsl(Glsl::FMax),
        Cl::smoothstep => Inline(Ternary(float::smoothstep)),
        Cl::step => Inline(Binary(|edge, x| x.lt(edge).select(x.constant(0), 1.0))),
        Cl::mix => Inline(Ternary(|x, y, a| x + (y - x) * a)),
        Cl::degrees => Inline(Unary(|x| x * (180.0 / PI))),
        Cl::radians => Inline(Unary(|x| x * (PI / 180.0))),
        Cl::native_divide | Cl::half_divide => Inline(Binary(|x, y| x / y)),
        Cl::native_recip | Cl::half_recip => Inline(Unary(|x| 1.0 / x)),
        Cl::sqrt | Cl::half_sqrt => Inline(Unary(float::sqrt)),
        Cl::rsqrt | Cl::half_rsqrt => Inline(Unary(float::rsqrt)),
        Cl::round => Inline(Unary(float::round)),
        Cl::sign => Inline(Unary(float::sign)),
        Cl::copysign => Inline(Binary(float::copysign)),
        Cl::fdim => Inline(Binary(float::fdim)),
        Cl::maxmag => Inline(Binary(float::maxmag)),
        Cl::minmag => Inline(Binary(float::minmag)),
        Cl::ldexp => Inline(Binary(float::ldexp)),
        Cl::ilogb => Inline(Unary(float::ilogb)),
        Cl::logb => Inline(Unary(float::logb)),
        Cl::nan => Exact(Unary(float::nan)),
        Cl::nextafter => Exact(Binary(float::nextafter)),
        Cl::fma if width == 16 => Inline(Ternary(fused::fma_of_halves)),
        Cl::fma => Outlined("fma", Ternary(fused::fma)),
        Cl::fmod => Outlined("fmod", Binary(float::fmod)),
        Cl::remainder => Outlined("remainder", Binary(|x, y| float::remquo(x, y).0)),
        _ => return None,
    })
}

fn transcendental(op: Cl) -> Option<Recipe> {
    Some(match op {
        Cl::exp => Outlined("exp", Unary(|x| exp::exp(E, x))),
        Cl::exp2 => Outlined("exp2", Unary(|x| exp::exp(TWO, x))),
        Cl::exp10 => Outlined("exp10", Unary(|x| exp::exp(TEN, x))),
        Cl::expm1 => Outlined("expm1", Unary(exp::expm1)),
        Cl::log | Cl::half_log => Outlined("log", Unary(|x| exp::log(E, x))),
        Cl::log2 | Cl::half_log2 => Outlined("log2", Unary(|x| exp::log(TWO, x))),
        Cl::log10 | Cl::half_log10 => Outlined("log10", Unary(|x| exp::log(TEN, x))),
        Cl::log1p => Outlined("log1p", Unary(exp::log1p)),
        Cl::pow => Outlined("pow", Binary(exp::pow)),
        Cl::pown => Outlined("pown", Binary(exp::pown)),
        Cl::powr | Cl::half_powr => Outlined("powr", Binary(exp::powr)),
        Cl::rootn => Outlined("rootn", Binary(exp::rootn)),
        Cl::cbrt => Outlined("cbrt", Unary(exp::cbrt)),
        Cl::sinh => Outlined("sinh", Unary(exp::sinh)),
        Cl::cosh => Outlined("cosh", Unary(exp::cosh)),
        Cl::tanh => Outlined("tanh", Unary(exp::tanh)),
        Cl::asinh => Outlined("asinh", Unary(exp::asinh)),
        Cl::acosh => Outlined("acosh", Unary(exp::acosh)),
        Cl::atanh => Outlined("atanh", Unary(exp::atanh)),
        Cl::erf => Outlined("erf", Unary(exp::erf)),
        Cl::erfc => Outlined("erfc", Unary(exp::erfc)),
        Cl::sin | Cl::half_sin => Outlined("sin", Unary(|x| Angle::radians(x).sin())),
        Cl::cos | Cl::half_cos => Outlined("cos", Unary(|x| Angle::radians(x).cos())),
        Cl::tan | Cl::half_tan => Outlined("tan", Unary(|x| Angle::radians(x).tan())),
        Cl::sinpi => Outlined("sinpi", Unary(|x| Angle::half_turns(x).sin())),
        Cl::cospi => Outlined("cospi", Unary(|x| Angle::half_turns(x).cos())),
        Cl::tanpi => Outlined("tanpi", Unary(|x| Angle::half_turns(x).tan())),
        Cl::asin => Outlined("asin", Unary(trig::asin)),
        Cl::acos => Outlined("acos", Unary(trig::acos)),
        Cl::atan => Outlined("atan", Unary(trig::atan)),
        Cl::atan2 => Outlined("atan2", Binary(trig::atan2)),
        Cl::asinpi => Outlined("asinpi", Unary(|x| trig::asin(x) * FRAC_1_PI)),
        Cl::acospi => Outlined("acospi", Unary(|x| trig::acos(x) * FRAC_1_PI)),
        Cl::atanpi => Outlined("atanpi", Unary(|x| trig::atan(x) * FRAC_1_PI)),
        Cl::atan2pi => Outlined("atan2pi", Binary(|y, x| trig::atan2(y, x) * FRAC_1_PI)),
        _ => return None,
    })
}

fn geometric(op: Cl) -> Option<Recipe> {
    Some(match op {
        Cl::hypot => Outlined("hypot", Binary(|x, y| geometry::length(&[x, y]))),
        Cl::length => Whole(|lanes| vec![geometry::length(lanes)]),
        Cl::distance => Whole(|lanes| vec![geometry::length(&geometry::difference(lanes))]),
        Cl::fast_length => Whole(|lanes| vec![geometry::fast_length(lanes)]),
        Cl::fast_distance => Whole(|lanes| vec![geometry::fast_length(&geometry::difference(lanes))]),
        Cl::normalize => Whole(geometry::normalize),
        Cl::fast_normalize => Whole(geometry::fast_normalize),
        Cl::cross => Whole(geometry::cross),
        _ => return None,
    })
}
