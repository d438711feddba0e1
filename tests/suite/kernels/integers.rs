//! Every integer function and conversion, at every width, against arithmetic on 128 bits.

use spirel::Stage;
use spirel::ir::fold::{sign_extend, truncate};

use super::Judge;
use super::scalars::Scalar::{self, Float, Int};
use super::scalars::{Format, evaluate, rows, statements};

/// The true result from the inputs and their width, or none where it is undefined.
type Reference = fn([i128; 3], Range) -> Option<i128>;

#[derive(Clone, Copy)]
struct Range {
    width: u32,
    is_signed: bool,
}

impl Range {
    fn read(self, bits: u64) -> i128 {
        if self.is_signed { sign_extend(bits, self.width).into() } else { truncate(bits, self.width).into() }
    }

    fn clamp(self, number: i128) -> i128 {
        let low = if self.is_signed { -1 << (self.width - 1) } else { 0 };
        number.clamp(low, low + (1 << self.width) - 1)
    }

    fn high_product(self, a: i128, b: i128) -> i128 {
        if self.is_signed { (a * b) >> self.width } else { ((a as u128 * b as u128) >> self.width) as i128 }
    }

    fn fits_24_bits(self, a: i128, b: i128) -> bool {
        self.width == 32 && [a, b].iter().all(|&it| Self { width: 24, ..self }.clamp(it) == it)
    }
}

/// Those with a signed and an unsigned form, by the name without its prefix.
const PAIRED: &[(&str, usize, Reference)] = &[
    ("abs", 1, |[a, ..], _| Some(a.abs())),
    ("abs_diff", 2, |[a, b, _], _| Some((a - b).abs())),
    ("add_sat", 2, |[a, b, _], range| Some(range.clamp(a + b))),
    ("sub_sat", 2, |[a, b, _], range| Some(range.clamp(a - b))),
    ("hadd", 2, |[a, b, _], _| Some((a + b) >> 1)),
    ("rhadd", 2, |[a, b, _], _| Some((a + b + 1) >> 1)),
    ("min", 2, |[a, b, _], _| Some(a.min(b))),
    ("max", 2, |[a, b, _], _| Some(a.max(b))),
    ("clamp", 3, |[a, b, c], _| (b <= c).then(|| a.clamp(b, c))),
    ("mul_hi", 2, |[a, b, _], range| Some(range.high_product(a, b))),
    ("mad_hi", 3, |[a, b, c], range| Some(range.high_product(a, b) + c)),
    ("mad_sat", 3, |[a, b, c], range| Some(range.clamp(a.saturating_mul(b).saturating_add(c)))),
    ("mul24", 2, |[a, b, _], range| range.fits_24_bits(a, b).then(|| a * b)),
    ("mad24", 3, |[a, b, c], range| range.fits_24_bits(a, b).then(|| a * b + c)),
];

fn field(number: i128, start: i128, count: i128, width: u32) -> Option<u64> {
    (start < width.into() && start + count <= width.into())
        .then(|| truncate((number >> start) as u64, count as u32))
}

const UNSIGNED: &[(&str, usize, Reference)] = &[
    ("opencl.clz", 1, |[a, ..], range| Some((a.leading_zeros() + range.width - 128).into())),
    ("opencl.ctz", 1, |[a, ..], range| Some(a.trailing_zeros().min(range.width).into())),
    ("opencl.popcount", 1, |[a, ..], _| Some(a.count_ones().into())),
    ("BitCount", 1, |[a, ..], _| Some(a.count_ones().into())),
    ("BitReverse", 1, |[a, ..], range| Some(a.reverse_bits() >> (128 - range.width))),
    ("opencl.rotate", 2, |[a, b, _], Range { width, .. }| {
        let count = (b % i128::from(width)) as u32;
        Some(a << count | a >> (width - count))
    }),
    ("opencl.bitselect", 3, |[a, b, c], _| Some(a & !c | b & c)),
    ("opencl.select", 3, |[a, b, c], _| Some(if c != 0 { b } else { a })),
    (
        "%v: Tx2 = CompositeConstruct %a, %b; %w: Tx2 = CompositeConstruct %b, %a; %m: Tx2 = CompositeConstruct %c, %c; \
         %s: Tx2 = opencl.select %v, %w, %m; %r: R = CompositeExtract %s, 0",
        3,
        |[a, b, c], range| Some(if c >> (range.width - 1) != 0 { b } else { a }),
    ),
    (
        "%v: Tx2 = CompositeConstruct %a, %b; %m: Tx2 = CompositeConstruct %c, %c; %s: Tx2 = opencl.shuffle %v, %m; \
         %r: R = CompositeExtract %s, 1",
        3,
        |[a, b, c], _| Some([a, b][c as usize % 2]),
    ),
    (
        "%v: Tx2 = CompositeConstruct %a, %b; %m: Tx2 = CompositeConstruct %c, %a; %s: Tx2 = opencl.shuffle2 %v, %m, %m; \
         %r: R = CompositeExtract %s, 0",
        3,
        |[a, b, c], _| Some([a, b, c, a][c as usize % 4]),
    ),
    ("BitFieldUExtract", 3, |[a, b, c], range| field(a, b, c, range.width).map(Into::into)),
    ("BitFieldSExtract", 3, |[a, b, c], range| {
        Some(sign_extend(field(a, b, c, range.width)?, c as u32).into())
    }),
    (
        "%n: T = Not %a; %s: T = ShiftRightLogical %n, %b; %r: R = BitFieldInsert %a, %s, %b, %c",
        3,
        |[a, b, c], range| Some(a ^ i128::from(field(-1, b, c, range.width)?) << b),
    ),
];

fn quotient(a: i128, b: i128, range: Range) -> Option<i128> {
    a.checked_div(b).filter(|&quotient| range.clamp(quotient) == quotient)
}

/// Core instructions, which LLVM also applies to odd widths: the name, and whether it is signed.
const CORE: &[(&str, bool, Reference)] = &[
    ("IAdd", false, |[a, b, _], _| Some(a + b)),
    ("ISub", false, |[a, b, _], _| Some(a - b)),
    ("IMul", true, |[a, b, _], _| Some(a * b)),
    ("UDiv", false, |[a, b, _], _| a.checked_div(b)),
    ("SDiv", true, |[a, b, _], range| quotient(a, b, range)),
    ("SRem", true, |[a, b, _], range| quotient(a, b, range).map(|_| a % b)),
    ("SMod", true, |[a, b, _], range| quotient(a, b, range).map(|_| (a % b + b) % b)),
    ("ShiftLeftLogical", false, |[a, b, _], range| (b < range.width.into()).then(|| a << b)),
    ("ShiftRightArithmetic", true, |[a, b, _], range| (0..range.width.into()).contains(&b).then(|| a >> b)),
    ("opencl.s_max", true, |[a, b, _], _| Some(a.max(b))),
    ("opencl.u_add_sat", false, |[a, b, _], range| Some(range.clamp(a + b))),
    ("%less: bool = SLessThan %a, %b; %n: T = Not %a; %r: R = Select %less, %n, %b", true, |[a, b, _], _| {
        Some(if a < b { !a } else { b })
    }),
];

fn edges(width: u32, arity: usize) -> Vec<u64> {
    let top = 1u64 << (width - 1);
    let all = [
        0,
        1,
        u64::MAX,
        top,
        top - 1,
        3,
        width.into(),
        top + 1,
        u64::MAX - 1,
        0x5a5a_a5a5_0ff0_1234,
        1 << 32,
    ];
    all[..if arity == 3 { 6 } else { all.len() }].iter().map(|&bits| truncate(bits, width)).collect()
}

fn random(width: u32, rng: &mut fastrand::Rng) -> u64 {
    truncate(((rng.i64(..)) >> rng.u32(64 - width..64)) as u64, width)
}

struct Checker {
    judge: Judge,
    failures: Vec<String>,
}

impl Checker {
    /// Checks the rows for which there is an expected result.
    fn check(
        &mut self,
        body: &str,
        types: &[Scalar],
        result: Scalar,
        rows: Vec<[u64; 3]>,
        expect: impl Fn([u64; 3]) -> Option<u64>,
    ) {
        let (rows, wanted): (Vec<_>, Vec<_>) =
            rows.into_iter().filter_map(|row| Some((row, expect(row)?))).unzip();
        // The interpreter can move halves, but not compute with them.
        let needs_halves = (types[0] == Float(16) || result == Float(16)) && body.contains("Convert");
        if rows.is_empty() || needs_halves && self.judge != Judge::Device {
            return;
        }
        let fault = match evaluate(self.judge, &statements(body, types.len()), types, result, &rows) {
            Ok(got) => (0..rows.len())
                .find(|&n| got[n] != wanted[n])
                .map(|n| format!("{:x?} gives {:x}, not {:x}", rows[n], got[n], wanted[n])),
            Err(error) => Some(format!("{error:#}")),
        };
        self.failures.extend(fault.map(|fault| format!("{body}, {} to {result}: {fault}", types[0])));
    }

    fn function(&mut self, body: &str, arity: usize, range: Range, reference: Reference) {
        let (width, ty) = (range.width, Int(range.width));
        let rows = rows(&vec![edges(width, arity); arity], |_, rng| random(width, rng));
        let expect =
            |row: [u64; 3]| Some(truncate(reference(row.map(|bits| range.read(bits)), range)? as u64, width));
        self.check(body, &[ty; 3][..arity], ty, rows, expect);
    }

    fn functions(&mut self, width: u32) {
        for (prefix, is_signed) in [("s", true), ("u", false)] {
            for &(name, arity, reference) in PAIRED {
                self.function(
                    &format!("opencl.{prefix}_{name}"),
                    arity,
                    Range { width, is_signed },
                    reference,
                );
            }
            if width < 64 {
                let pairs = rows(&[edges(width, 2), edges(width, 2)], |_, rng| random(width, rng));
                self.check(
                    &format!("opencl.{prefix}_upsample"),
                    &[Int(width); 2],
                    Int(2 * width),
                    pairs,
                    |[a, b, _]| Some(a << width | b),
                );
            }
        }
        for &(body, arity, reference) in UNSIGNED {
            self.function(body, arity, Range { width, is_signed: false }, reference);
        }
    }

    fn conversions_of_integers(&mut self, from: Range) {
        let inputs = || rows(&[edges(from.width, 1)], |_, rng| random(from.width, rng));
        let letter = if from.is_signed { 'S' } else { 'U' };
        for (width, is_signed) in [(8, true), (16, false), (32, true), (32, false), (64, true), (64, false)] {
            let body = match (from.is_signed, is_signed) {
                (true, false) => "SatConvertSToU".into(),
                (false, true) => "SatConvertUToS".into(),
                _ if width == from.width => continue,
                _ => format!("%r: R = {letter}Convert %a #[SaturatedConversion]"),
            };
            let expect = |[a, ..]: [u64; 3]| {
                Some(truncate(Range { width, is_signed }.clamp(from.read(a)) as u64, width))
            };
            self.check(&body, &[Int(from.width)], Int(width), inputs(), expect);
        }
        for (width, mode) in [16, 32, 64].into_iter().flat_map(|width| MODES.map(|mode| (width, mode))) {
            let body = format!("%r: R = Convert{letter}ToF %a #[FPRoundingMode({mode})]");
            self.check(&body, &[Int(from.width)], Float(width), inputs(), |[a, ..]| {
                let near = from.read(a) as f64;
                Some(Format(width).round(near, (from.read(a) - near as i128) as f64, mode))
            });
        }
    }

    fn conversions_of_floats(&mut self, from: Format, mode: &str) {
        let special = [
            0.0,
            0.5,
            1.5,
            2.5,
            127.5,
            255.5,
            65519.0,
            65520.0,
            2147483648.0,
            4294967296.0,
            1e19,
            1e30,
            1e-7,
            6.1e-5,
        ];
        let special =
            special.into_iter().chain([1.0 + 0.5f64.powi(11), 1.0 + 0.5f64.powi(24), f64::INFINITY]);
        let edges: Vec<u64> =
            special.flat_map(|it| [it, -it]).chain([f64::NAN]).map(|it| from.encode(it)).collect();
        let mut inputs =
            rows(&[edges], |_, rng| from.encode((rng.f64() - 0.5) * 2f64.powi(rng.i32(-12..36))));
        inputs.retain(|&[a, ..]| {
            from.decode(a) == 0.0 || from.decode(a).is_nan() || from.decode(a).abs() >= from.least_normal()
        });
        let whole = |number: f64| match mode {
            "RTE" => number.round_ties_even(),
            "RTZ" => number.trunc(),
            "RTP" => number.ceil(),
            _ => number.floor(),
        };
        for (width, is_signed) in [(8, true), (16, false), (32, true), (32, false), (64, true), (64, false)] {
            let body = format!(
                "%r: R = ConvertFTo{} %a #[SaturatedConversion, FPRoundingMode({mode})]",
                if is_signed { 'S' } else { 'U' }
            );
            self.check(&body, &[Float(from.0)], Int(width), inputs.clone(), |[a, ..]| {
                Some(truncate(Range { width, is_signed }.clamp(whole(from.decode(a)) as i128) as u64, width))
            });
        }
        let narrowed = |width| {
            move |[a, ..]: [u64; 3]| {
                Some(from.decode(a)).filter(|it| !it.is_nan()).map(|it| Format(width).round(it, 0.0, mode))
            }
        };
        for width in [16, 32].into_iter().filter(|&width| width < from.0) {
            let body = format!("%r: R = FConvert %a #[FPRoundingMode({mode})]");
            self.check(&body, &[Float(from.0)], Float(width), inputs.clone(), narrowed(width));
        }
        if from.0 > 16 {
            let body =
                format!("var %h: *Function f16; opencl.vstore_half_r %a, 0u64, %h, {mode}; %r: R = Load %h");
            self.check(&body, &[Float(from.0)], Float(16), inputs, narrowed(16));
        }
    }
}

const MODES: [&str; 4] = ["RTE", "RTZ", "RTP", "RTN"];

fn check(judge: Judge, all: impl FnOnce(&mut Checker)) {
    let mut checker = Checker { judge, failures: Vec::new() };
    all(&mut checker);
    assert!(checker.failures.is_empty(), "{}", checker.failures.join("\n"));
}

fn functions(checker: &mut Checker) {
    [8, 16, 32, 64].into_iter().for_each(|width| checker.functions(width));
    for width in [3, 8, 11, 24, 32, 33, 64] {
        for &(body, is_signed, reference) in CORE {
            checker.function(body, 2, Range { width, is_signed }, reference);
        }
    }
}

fn conversions(checker: &mut Checker) {
    for (width, is_signed) in [(8, true), (16, false), (32, true), (32, false), (64, true), (64, false)] {
        checker.conversions_of_integers(Range { width, is_signed });
    }
    for (width, mode) in [16, 32, 64].into_iter().flat_map(|width| MODES.map(|mode| (width, mode))) {
        checker.conversions_of_floats(Format(width), mode);
    }
    let halves =
        rows(&[vec![0, 1, 0x3ff, 0x400, 0x7bff, 0x7c00, 0x8000, 0x8001, 0xfc00]], |_, rng| rng.u64(..0x7c00));
    let body = "var %h: *Function f16; Store %h, %a; %r: R = opencl.vload_half 0u64, %h";
    checker.check(body, &[Float(16)], Float(32), halves, |[a, ..]| {
        Some(Format(32).encode(Format(16).decode(a)))
    });
}

#[test]
fn integer_functions_are_exact() {
    check(Judge::Interpreter(Stage::Kernel), functions);
}

#[test]
fn conversions_saturate_and_round_as_they_say() {
    check(Judge::Interpreter(Stage::Kernel), conversions);
}

#[test]
#[ignore = "needs SPIRV-Tools and a Vulkan device"]
fn integer_functions_are_exact_on_the_device() {
    check(Judge::Device, functions);
}

#[test]
#[ignore = "needs SPIRV-Tools and a Vulkan device"]
fn conversions_saturate_and_round_on_the_device() {
    check(Judge::Device, conversions);
}
