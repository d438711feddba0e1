//! What each floating-point function should give. The limits are those of OpenCL's full profile.

use std::f64::consts::PI;

use Accuracy::{Exact, Loose, Ulps};

use crate::kernels::scalars::Format;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Accuracy {
    /// Correctly rounded.
    Exact,
    /// Within this many units of the last place.
    Ulps(f64),
    /// OpenCL sets no limit, or a wide one: about three digits, for moderate inputs.
    Loose,
}

/// The statements, the types of the inputs and the result (`f` for a float, `i` for an integer), and
/// the true result, which is none where it is undefined.
pub(super) type Case = (&'static str, &'static str, Accuracy, fn([f64; 3], Format) -> Option<f64>);

macro_rules! case {
    ($body:expr, $types:literal, $accuracy:expr, |$($input:ident),*| $value:expr $(, if $defined:expr)?) => {
        ($body, $types, $accuracy, |[$($input,)* ..], _| (true $(&& $defined)?).then(|| $value))
    };
}

/// A predicate of one or two inputs, as zero or one.
macro_rules! truth {
    ($instruction:literal) => {
        concat!("%t: bool = ", $instruction, "; %r: R = Select %t, 1u32, 0u32")
    };
}

/// A function with a pointer to a second result: `%x` is the first and `%y` the second.
macro_rules! both {
    ($instruction:literal, $second:literal, $kept:literal) => {
        concat!(
            "var %p: *Function ",
            $second,
            "; %x: T = opencl.",
            $instruction,
            ", %p; %y: ",
            $second,
            " = Load %p; %r: R = CopyObject ",
            $kept
        )
    };
}

/// A function of `%v`, which is the three inputs, and `%w`, which is those turned by one.
macro_rules! on_vectors {
    ($statements:literal) => {
        concat!(
            "%v: Tx3 = CompositeConstruct %a, %b, %c; %w: Tx3 = CompositeConstruct %b, %c, %a; ",
            $statements
        )
    };
}

pub(super) const CASES: &[Case] = &[
    case!("opencl.fabs", "f>f", Exact, |x| x.abs()),
    case!("opencl.ceil", "f>f", Exact, |x| x.ceil()),
    case!("opencl.floor", "f>f", Exact, |x| x.floor()),
    case!("opencl.trunc", "f>f", Exact, |x| x.trunc()),
    case!("opencl.rint", "f>f", Exact, |x| x.round_ties_even()),
    case!("opencl.round", "f>f", Exact, |x| x.round()),
    case!("opencl.sign", "f>f", Exact, |x| if x.is_nan() {
        0.0
    } else if x == 0.0 {
        x
    } else {
        x.signum()
    }),
    case!("opencl.logb", "f>f", Exact, |x| if x.is_finite() && x != 0.0 {
        libm::ilogb(x).into()
    } else {
        x.abs().ln()
    }),
    case!("opencl.ilogb", "f>i", Exact, |x| if x.is_nan() { i32::MAX } else { libm::ilogb(x) }.into()),
    case!("opencl.fmin", "ff>f", Exact, |x, y| x.min(y), if x != y),
    case!("opencl.fmax", "ff>f", Exact, |x, y| x.max(y), if x != y),
    case!("opencl.fmin_common", "ff>f", Exact, |x, y| x.min(y), if (x - y).abs() > 0.0),
    case!("opencl.fmax_common", "ff>f", Exact, |x, y| x.max(y), if (x - y).abs() > 0.0),
    case!("opencl.fclamp", "fff>f", Ulps(0.0), |x, low, high| x.max(low).min(high), if low <= high),
    case!("opencl.maxmag", "ff>f", Exact, |x, y| if x.abs() > y.abs() { x } else if y.abs() > x.abs() { y } else { x.max(y) }, if x != y),
    case!("opencl.minmag", "ff>f", Exact, |x, y| if x.abs() < y.abs() { x } else if y.abs() < x.abs() { y } else { x.min(y) }, if x != y),
    case!("opencl.copysign", "ff>f", Exact, |x, y| x.copysign(y)),
    case!("opencl.fdim", "ff>f", Exact, |x, y| libm::fdim(x, y)),
    case!("opencl.step", "ff>f", Exact, |edge, x| if x < edge { 0.0 } else { 1.0 }),
    case!("opencl.ldexp", "fi>f", Ulps(1.0), |x, n| libm::scalbn(x, n as i32)),
    case!("opencl.fmod", "ff>f", Exact, |x, y| x % y),
    case!("FRem", "ff>f", Exact, |x, y| x % y),
    case!("FMod", "ff>f", Ulps(0.5), |x, y| if x % y * y.signum() < 0.0 { x % y + y } else { x % y }),
    case!("opencl.remainder", "ff>f", Exact, |x, y| libm::remainder(x, y)),
    case!(both!("remquo %a, %b", "u32", "%x"), "ff>f", Exact, |x, y| libm::remainder(x, y)),
    case!(both!("remquo %a, %b", "u32", "%y"), "ff>i", Exact, |x, y| (libm::remquo(x, y).1 % 128).into()),
    case!(both!("frexp %a", "u32", "%x"), "f>f", Exact, |x| libm::frexp(x).0),
    case!(both!("frexp %a", "u32", "%y"), "f>i", Exact, |x| libm::frexp(x).1.into()),
    case!(both!("modf %a", "T", "%x"), "f>f", Exact, |x| libm::modf(x).0),
    case!(both!("modf %a", "T", "%y"), "f>f", Exact, |x| x.trunc()),
    case!(both!("fract %a", "T", "%y"), "f>f", Exact, |x| x.floor()),
    (both!("fract %a", "T", "%x"), "f>f", Exact, |[x, ..], format| {
        Some(if x.is_finite() && x != 0.0 {
            (x - x.floor()).min(1.0 - format.ulp(0.5))
        } else {
            libm::modf(x).0
        })
    }),
    ("opencl.nextafter", "ff>f", Exact, |[x, y, _], format| {
        let bits = if x == 0.0 {
            format.encode(0f64.copysign(y)) + 1
        } else if (y > x) == (x > 0.0) {
            format.encode(x) + 1
        } else {
            format.encode(x) - 1
        };
        Some(if x == y {
            y
        } else if x.is_nan() || y.is_nan() {
            f64::NAN
        } else {
            format.decode(bits)
        })
    }),
    ("opencl.fma", "fff>f", Exact, |[x, y, z], format| Some(fma(x, y, z, format))),
    (
        "%p: T = FMul %a, %b; %n: T = FNegate %p; %r: R = opencl.fma %a, %b, %n",
        "ff>f",
        Ulps(0.5),
        |[x, y, _], format| {
            (format.least_normal().sqrt()..1e4)
                .contains(&(x * y).abs())
                .then(|| fma(x, y, -format.decode(format.encode(x * y)), format))
        },
    ),
    (
        "%n: u32 = Bitcast 0f32; %x: f32 = opencl.nan %n; %y: f32 = FAdd %x, 1f32; %t: bool = IsNan %y; %r: R = Select %t, 1u32, 0u32",
        "f>i",
        Exact,
        |_, _| Some(1.0),
    ),
    case!(truth!("IsFinite %a"), "f>i", Exact, |x| x.is_finite().into()),
    case!(truth!("SignBitSet %a"), "f>i", Exact, |x| x.is_sign_negative().into()),
    (truth!("IsNormal %a"), "f>i", Exact, |[x, ..], format| {
        Some((x.is_finite() && x.abs() >= format.least_normal()).into())
    }),
    case!(truth!("Ordered %a, %b"), "ff>i", Exact, |x, y| x.partial_cmp(&y).is_some().into()),
    case!(truth!("Unordered %a, %b"), "ff>i", Exact, |x, y| x.partial_cmp(&y).is_none().into()),
    case!(truth!("LessOrGreater %a, %b"), "ff>i", Exact, |x, y| x
        .partial_cmp(&y)
        .is_some_and(|it| it.is_ne())
        .into()),
    case!("opencl.degrees", "f>f", Ulps(2.0), |x| x.to_degrees()),
    case!("opencl.radians", "f>f", Ulps(2.0), |x| x.to_radians()),
    case!("opencl.sqrt", "f>f", Ulps(3.0), |x| x.sqrt()),
    case!("opencl.rsqrt", "f>f", Ulps(2.0), |x| x.sqrt().recip()),
    case!("opencl.cbrt", "f>f", Ulps(2.0), |x| libm::cbrt(x)),
    case!("opencl.hypot", "ff>f", Ulps(4.0), |x, y| x.hypot(y)),
    case!("opencl.exp", "f>f", Ulps(3.0), |x| x.exp()),
    case!("opencl.exp2", "f>f", Ulps(3.0), |x| x.exp2()),
    case!("opencl.exp10", "f>f", Ulps(3.0), |x| 10f64.powf(x)),
    case!("opencl.expm1", "f>f", Ulps(3.0), |x| x.exp_m1()),
    case!("opencl.log", "f>f", Ulps(3.0), |x| x.ln()),
    case!("opencl.log2", "f>f", Ulps(3.0), |x| x.log2()),
    case!("opencl.log10", "f>f", Ulps(3.0), |x| x.log10()),
    case!("opencl.log1p", "f>f", Ulps(2.0), |x| x.ln_1p()),
    case!("opencl.pow", "ff>f", Ulps(16.0), |x, y| x.powf(y)),
    case!("opencl.pown", "fi>f", Ulps(16.0), |x, n| x.powf(n)),
    case!("opencl.powr", "ff>f", Ulps(16.0), |x, y| if (x.ln() * y).is_nan() {
        f64::NAN
    } else {
        x.abs().powf(y)
    }),
    case!("opencl.rootn", "fi>f", Ulps(16.0), |x, n| rootn(x, n)),
    case!("opencl.sinh", "f>f", Ulps(4.0), |x| x.sinh()),
    case!("opencl.cosh", "f>f", Ulps(4.0), |x| x.cosh()),
    case!("opencl.tanh", "f>f", Ulps(5.0), |x| x.tanh()),
    case!("opencl.asinh", "f>f", Ulps(4.0), |x| libm::asinh(x)),
    case!("opencl.acosh", "f>f", Ulps(4.0), |x| if x < 1.0 { f64::NAN } else { libm::acosh(x) }),
    case!("opencl.atanh", "f>f", Ulps(5.0), |x| libm::atanh(x)),
    case!("opencl.erf", "f>f", Ulps(16.0), |x| libm::erf(x)),
    case!("opencl.erfc", "f>f", Ulps(16.0), |x| libm::erfc(x)),
    case!("opencl.sin", "f>f", Ulps(4.0), |x| x.sin()),
    case!("opencl.cos", "f>f", Ulps(4.0), |x| x.cos()),
    case!("opencl.tan", "f>f", Ulps(5.0), |x| x.tan()),
    case!(both!("sincos %a", "T", "%x"), "f>f", Ulps(4.0), |x| x.sin()),
    case!(both!("sincos %a", "T", "%y"), "f>f", Ulps(4.0), |x| x.cos()),
    case!("opencl.sinpi", "f>f", Ulps(4.0), |x| sinpi(x)),
    case!("opencl.cospi", "f>f", Ulps(4.0), |x| cospi(x)),
    case!("opencl.tanpi", "f>f", Ulps(6.0), |x| sinpi(x) / cospi(x)),
    case!("opencl.asin", "f>f", Ulps(4.0), |x| x.asin()),
    case!("opencl.acos", "f>f", Ulps(4.0), |x| x.acos()),
    case!("opencl.atan", "f>f", Ulps(5.0), |x| x.atan()),
    case!("opencl.atan2", "ff>f", Ulps(6.0), |y, x| y.atan2(x)),
    case!("opencl.asinpi", "f>f", Ulps(5.0), |x| x.asin() / PI),
    case!("opencl.acospi", "f>f", Ulps(5.0), |x| x.acos() / PI),
    case!("opencl.atanpi", "f>f", Ulps(5.0), |x| x.atan() / PI),
    case!("opencl.atan2pi", "ff>f", Ulps(6.0), |y, x| y.atan2(x) / PI),
    case!(on_vectors!("%r: R = opencl.length %v"), "fff>f", Ulps(3.0), |x, y, z| x.hypot(y).hypot(z), if !z.is_nan()),
    case!(
        on_vectors!("%n: Tx3 = opencl.normalize %v; %r: R = CompositeExtract %n, 0"),
        "fff>f",
        Ulps(5.0),
        |x, y, z| normalize([x, y, z])
    ),
    case!(
        on_vectors!("%n: Tx3 = opencl.fast_normalize %v; %r: R = CompositeExtract %n, 0"),
        "fff>f",
        Loose,
        |x, y, z| normalize([x, y, z])
    ),
    case!(on_vectors!("%r: R = opencl.fast_length %v"), "fff>f", Loose, |x, y, z| x.hypot(y).hypot(z)),
    case!(on_vectors!("%r: R = opencl.distance %v, %w"), "fff>f", Loose, |x, y, z| (x - y)
        .hypot(y - z)
        .hypot(z - x)),
    case!(on_vectors!("%r: R = opencl.fast_distance %v, %w"), "fff>f", Loose, |x, y, z| (x - y)
        .hypot(y - z)
        .hypot(z - x)),
    case!(
        on_vectors!("%n: Tx3 = opencl.cross %v, %w; %r: R = CompositeExtract %n, 1"),
        "fff>f",
        Loose,
        |x, y, z| z * y - x * x
    ),
    case!("opencl.mad", "fff>f", Loose, |x, y, z| x * y + z),
    case!("opencl.mix", "fff>f", Loose, |x, y, a| x + (y - x) * a),
    case!("opencl.smoothstep", "fff>f", Loose, |low, high, x| smoothstep((x - low) / (high - low)), if low < high),
    case!("opencl.half_cos", "f>f", Loose, |x| x.cos()),
    case!("opencl.half_sin", "f>f", Loose, |x| x.sin()),
    case!("opencl.half_tan", "f>f", Loose, |x| x.tan()),
    case!("opencl.half_exp", "f>f", Loose, |x| x.exp()),
    case!("opencl.half_exp2", "f>f", Loose, |x| x.exp2()),
    case!("opencl.half_exp10", "f>f", Loose, |x| 10f64.powf(x)),
    case!("opencl.half_log", "f>f", Loose, |x| x.ln()),
    case!("opencl.half_log2", "f>f", Loose, |x| x.log2()),
    case!("opencl.half_log10", "f>f", Loose, |x| x.log10()),
    case!("opencl.half_sqrt", "f>f", Loose, |x| x.sqrt()),
    case!("opencl.half_rsqrt", "f>f", Loose, |x| x.sqrt().recip()),
    case!("opencl.half_recip", "f>f", Loose, |x| x.recip()),
    case!("opencl.half_divide", "ff>f", Loose, |x, y| x / y),
    case!("opencl.half_powr", "ff>f", Loose, |x, y| x.powf(y), if x > 0.0 && x.powf(y) < 1e3),
    case!("opencl.native_cos", "f>f", Loose, |x| x.cos()),
    case!("opencl.native_sin", "f>f", Loose, |x| x.sin()),
    case!("opencl.native_tan", "f>f", Loose, |x| x.tan(), if x.abs() < 1.2),
    case!("opencl.native_exp", "f>f", Loose, |x| x.exp()),
    case!("opencl.native_exp2", "f>f", Loose, |x| x.exp2()),
    case!("opencl.native_exp10", "f>f", Loose, |x| 10f64.powf(x)),
    case!("opencl.native_log", "f>f", Loose, |x| x.ln(), if x > 0.0),
    case!("opencl.native_log2", "f>f", Loose, |x| x.log2(), if x > 0.0),
    case!("opencl.native_log10", "f>f", Loose, |x| x.log10(), if x > 0.0),
    case!("opencl.native_sqrt", "f>f", Loose, |x| x.sqrt(), if x > 0.0),
    case!("opencl.native_rsqrt", "f>f", Loose, |x| x.sqrt().recip(), if x > 0.0),
    case!("opencl.native_recip", "f>f", Loose, |x| x.recip(), if x != 0.0),
    case!("opencl.native_divide", "ff>f", Loose, |x, y| x / y, if y != 0.0),
    case!("opencl.native_powr", "ff>f", Loose, |x, y| x.powf(y), if x > 0.0 && x.powf(y) < 1e3),
];

fn fma(x: f64, y: f64, z: f64, format: Format) -> f64 {
    if format.0 == 32 { (x as f32).mul_add(y as f32, z as f32).into() } else { x.mul_add(y, z) }
}

fn rootn(x: f64, n: f64) -> f64 {
    if n == 0.0 || x < 0.0 && n % 2.0 == 0.0 {
        return f64::NAN;
    }
    // The reciprocal is rounded, and the logarithm magnifies its error.
    let (near, correction) = (x.abs().powf(1.0 / n), -(1.0 / n).mul_add(n, -1.0) / n * x.abs().ln());
    let root = if near.is_normal() { near.mul_add(correction, near) } else { near };
    if n % 2.0 == 0.0 { root } else { root.copysign(x) }
}

fn sinpi(x: f64) -> f64 {
    let turn = x.abs() % 2.0;
    let sine = ((turn - turn.round()) * PI).sin();
    x.signum() * if turn.round() == 1.0 { 0.0 - sine } else { sine }
}

fn cospi(x: f64) -> f64 {
    let turn = x.abs() % 2.0;
    ((0.5 - turn.min(2.0 - turn)) * PI).sin()
}

fn normalize(lanes: [f64; 3]) -> f64 {
    let has_infinity = lanes.iter().any(|it| it.is_infinite());
    let [x, y, z] = lanes.map(|it| {
        if !has_infinity {
            it
        } else if it.is_infinite() {
            it.signum()
        } else {
            it * 0.0
        }
    });
    match x.abs().max(y.abs()).max(z.abs()) {
        _ if lanes.iter().any(|it| it.is_nan()) => f64::NAN,
        0.0 => x,
        largest => x / largest / (x / largest).hypot(y / largest).hypot(z / largest),
    }
}

fn smoothstep(t: f64) -> f64 {
    let t = t.clamp(0.0, 1.0);
    t * t * (3.0 - 2.0 * t)
}
