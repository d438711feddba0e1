//! Running a few instructions of a kernel on many scalar inputs, and the formats of those scalars.

use std::fmt;

use anyhow::Result;
use spirel::{Context, Target};
use spirel_testkit::{Buffer, Job};

use super::{Judge, Prepared};

/// An integer or a float of some width. A value of either is its bits.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Scalar {
    Int(u32),
    Float(u32),
}

impl fmt::Display for Scalar {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Int(width) => write!(f, "u{width}"),
            Self::Float(width) => write!(f, "f{width}"),
        }
    }
}

/// Runs `body`, whose statements are separated by `;`, once for each row of inputs. It has the inputs
/// as `%a`, `%b` and `%c` and defines `%r`. `T` stands for the type of `%a`, and `R` for that of `%r`.
pub(super) fn evaluate(
    judge: Judge,
    body: &str,
    types: &[Scalar],
    result: Scalar,
    rows: &[[u64; 3]],
) -> Result<Vec<u64>> {
    let load = |(position, (name, ty)): (usize, (&str, &Scalar))| {
        format!(
            "%{name}.slot: *CrossWorkgroup u64 = InBoundsPtrAccessChain %in, %i, {position}u32
                 %{name}.ptr: *CrossWorkgroup {ty} = Bitcast %{name}.slot
                 %{name}: {ty} = Load %{name}.ptr\n"
        )
        .replace(".slot", "_slot")
        .replace(".ptr", "_ptr")
    };
    let loads: String = ["a", "b", "c"].into_iter().zip(types).enumerate().map(load).collect();
    let body = body
        .replace("; ", "\n")
        .replace(" T", &format!(" {}", types[0]))
        .replace(": R", &format!(": {result}"));
    let (variables, statements): (Vec<&str>, Vec<&str>) =
        body.lines().partition(|line| line.starts_with("var "));
    let text = format!(
        "spirel 1
         spirv 1.4
         capability Kernel, Addresses, Int8, Int16, Int64, Float16, Float64, Vector16, ArbitraryPrecisionIntegersALTERA
         memory_model Physical64, OpenCL
         entry_point Kernel, @main, \"main\", @id
         var @id: *Input u64x3 #[BuiltIn(GlobalInvocationId)]
         fn @main(%in: *CrossWorkgroup [u64; 3], %out: *CrossWorkgroup u64) {{
           {}
           %ids: u64x3 = Load @id
           %i: u64 = CompositeExtract %ids, 0
           {loads}{}
           %slot: *CrossWorkgroup u64 = InBoundsPtrAccessChain %out, %i
           %ptr: *CrossWorkgroup {result} = Bitcast %slot
           Store %ptr, %r
           Return
         }}",
        variables.join("\n"),
        statements.join("\n"),
    );
    let words: Vec<u32> =
        rows.as_flattened().iter().flat_map(|&bits| [bits as u32, (bits >> 32) as u32]).collect();
    let buffers = vec![Buffer::storage(0, words), Buffer::storage(1, vec![0; 2 * rows.len()])];
    let job = Job { groups: [rows.len() as u32, 1, 1], buffers, ..Job::default() };
    let outcome = Prepared::from_text(&Context::new(), &text, &Target::default(), judge)?.run(&job)?;
    Ok(outcome.buffers[1].chunks(2).map(|pair| u64::from(pair[1]) << 32 | u64::from(pair[0])).collect())
}

/// An instruction of `OpenCL.std` on all the inputs, unless `body` is already whole statements.
pub(super) fn statements(body: &str, arity: usize) -> String {
    if body.contains('=') {
        body.into()
    } else {
        format!("%r: R = {body} {}", ["%a", "%b", "%c"][..arity].join(", "))
    }
}

/// Every combination of the edge values of each input, then as many random rows as `SAMPLES` says.
pub(super) fn rows(
    edges: &[Vec<u64>],
    mut random: impl FnMut(usize, &mut fastrand::Rng) -> u64,
) -> Vec<[u64; 3]> {
    let mut rows = vec![[0; 3]];
    for (position, values) in edges.iter().enumerate() {
        let with = |row: [u64; 3]| {
            values
                .iter()
                .map(move |&value| std::array::from_fn(|n| if n == position { value } else { row[n] }))
        };
        rows = rows.into_iter().flat_map(with).collect();
    }
    let count = std::env::var("SAMPLES").map_or(24, |count| count.parse().expect("a number"));
    let mut rng = fastrand::Rng::with_seed(6);
    rows.extend(
        (0..count).map(|_| std::array::from_fn(|n| if n < edges.len() { random(n, &mut rng) } else { 0 })),
    );
    rows
}

/// An IEEE format, by its width.
#[derive(Clone, Copy)]
pub(super) struct Format(pub(super) u32);

impl Format {
    pub(super) fn precision(self) -> i32 {
        [11, 24, 53][self.0.ilog2() as usize - 4]
    }

    pub(super) fn bias(self) -> i32 {
        (1 << (self.0 as i32 - self.precision() - 1)) - 1
    }

    pub(super) fn sign(self) -> u64 {
        1 << (self.0 - 1)
    }

    pub(super) fn infinity(self) -> u64 {
        self.sign() - (1 << (self.precision() - 1))
    }

    pub(super) fn least_normal(self) -> f64 {
        libm::scalbn(1.0, 1 - self.bias())
    }

    /// The distance between the floats around a number.
    pub(super) fn ulp(self, number: f64) -> f64 {
        libm::scalbn(1.0, libm::ilogb(number).clamp(1 - self.bias(), self.bias()) + 1 - self.precision())
    }

    pub(super) fn decode(self, bits: u64) -> f64 {
        let (magnitude, implicit) = (bits & (self.sign() - 1), 1 << (self.precision() - 1));
        let (exponent, fraction) = ((magnitude / implicit) as i32, magnitude % implicit);
        let significand = if exponent == 0 { fraction } else { fraction + implicit };
        let number = match magnitude.cmp(&self.infinity()) {
            std::cmp::Ordering::Less => {
                libm::scalbn(significand as f64, exponent.max(1) - self.bias() + 1 - self.precision())
            }
            std::cmp::Ordering::Equal => f64::INFINITY,
            std::cmp::Ordering::Greater => f64::NAN,
        };
        if bits & self.sign() == 0 { number } else { -number }
    }

    pub(super) fn encode(self, number: f64) -> u64 {
        self.round(number, 0.0, "RTE")
    }

    /// Rounds `number + tail` by searching for its two neighbours.
    pub(super) fn round(self, number: f64, tail: f64, mode: &str) -> u64 {
        if number.is_nan() {
            return self.infinity() | self.infinity() >> 1;
        }
        let excess = |bits| number.abs() - self.decode(bits) + tail * number.signum();
        let fits = |bits| bits <= self.infinity() && (number.is_infinite() || excess(bits) >= 0.0);
        let below = (0..self.0 - 1)
            .rev()
            .fold(0, |bits, bit| if fits(bits | 1 << bit) { bits | 1 << bit } else { bits });
        let half = self.ulp(self.decode(below)) / 2.0;
        let goes_up = excess(below) > 0.0
            && match mode {
                "RTE" => excess(below) > half || excess(below) == half && below % 2 == 1,
                "RTZ" => false,
                _ => (mode == "RTN") == (number < 0.0),
            };
        below + u64::from(goes_up) + if number.is_sign_negative() { self.sign() } else { 0 }
    }
}
