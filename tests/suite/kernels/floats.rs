//! Every floating-point function, at every width, against double precision.
//!
//! With `--nocapture` these print the largest error of each function. `SAMPLES` sets the number of random inputs.

mod references;

use spirel::Stage;

use super::Judge;
use super::scalars::Scalar::{Float, Int};
use super::scalars::{Format, Scalar, evaluate, rows, statements};
use references::{Accuracy, CASES, Case};

fn scalar(letter: char, format: Format) -> Scalar {
    if letter == 'f' { Float(format.0) } else { Int(32) }
}

fn read(ty: Scalar, bits: u64) -> f64 {
    match ty {
        Float(width) => Format(width).decode(bits),
        Int(_) => (bits as i32).into(),
    }
}

fn edges(ty: Scalar, arity: usize) -> Vec<u64> {
    let Float(width) = ty else {
        return [0, 1, -1, 2, 3, -3, 40, -200, 5000, i32::MAX, i32::MIN].map(|it| (it as u32).into()).into();
    };
    let format = Format(width);
    let greatest = format.decode(format.infinity() - 1);
    let mut magnitudes = vec![0.0, 1.0, f64::INFINITY, greatest, 0.3];
    magnitudes.extend([2.0, 2.5, 3.0, format.decode(3)].iter().filter(|_| arity < 3));
    let near = |it: f64| [it - format.ulp(it / 1.5), it, it + format.ulp(it)];
    let others =
        [format.least_normal(), 1e-5, 1.5, 20.5, 100.0, greatest.ln(), greatest.sqrt(), std::f64::consts::PI];
    magnitudes.extend(others.into_iter().chain(near(0.5)).chain(near(1.0)).filter(|_| arity < 2));
    magnitudes.into_iter().flat_map(|it| [it, -it]).chain([f64::NAN]).map(|it| format.encode(it)).collect()
}

fn random(ty: Scalar, rng: &mut fastrand::Rng) -> u64 {
    let Float(width) = ty else { return (rng.i32(-40..40) as u32).into() };
    let reach = [1, 3, 7, Format(width).bias()][rng.usize(..4)];
    // Near the subnormal numbers a device may flush what lies between the steps of a function.
    Format(width).encode(libm::scalbn(2.0 * rng.f64() - 1.0, rng.i32(-reach * 3 / 4..=reach)))
}

/// How far a result is from the true one, in units of the last place.
fn error(got: f64, want: f64, ty: Scalar, accuracy: Accuracy, may_flush: bool) -> f64 {
    let Float(width) = ty else { return if got == want { 0.0 } else { f64::INFINITY } };
    let format = Format(width);
    let rounded = format.decode(format.encode(want));
    let is_flushed = may_flush && got == 0.0 && want.abs() < format.least_normal();
    // Vulkan lets a device lose the sign of a zero.
    let is_same = got == rounded
        && (may_flush || got != 0.0 || got.to_bits() == rounded.to_bits() || accuracy != Accuracy::Exact);
    match accuracy {
        _ if is_flushed || is_same || got.is_nan() && want.is_nan() => 0.0,
        _ if got.is_nan() || !want.is_finite() => f64::INFINITY,
        Accuracy::Exact => f64::INFINITY,
        Accuracy::Ulps(_) => {
            let greatest = format.decode(format.infinity() - 1);
            (got.clamp(-greatest, greatest) - want).abs() / format.ulp(want)
        }
        Accuracy::Loose => (got - want).abs() / want.abs().max(1.0) * if width == 16 { 50.0 } else { 1000.0 },
    }
}

fn check_case(
    judge: Judge,
    &(body, signature, accuracy, reference): &Case,
    format: Format,
) -> Result<f64, String> {
    let (inputs, result) = signature.split_once('>').expect("inputs and a result");
    let types: Vec<Scalar> = inputs.chars().map(|letter| scalar(letter, format)).collect();
    let result = scalar(result.chars().next().expect("a result"), format);
    let numbers = |row: &[u64; 3]| std::array::from_fn(|n| types.get(n).map_or(0.0, |&ty| read(ty, row[n])));
    let mut rows = rows(&types.iter().map(|&ty| edges(ty, types.len())).collect::<Vec<_>>(), |n, rng| {
        random(types[n], rng)
    });
    let is_subnormal = |it: &f64| *it != 0.0 && it.abs() < format.least_normal();
    let is_moderate = |it: &f64| *it == 0.0 || (0.01..4.0).contains(&it.abs());
    rows.retain(|row| {
        let numbers: [f64; 3] = numbers(row);
        reference(numbers, format).is_some()
            && !(judge == Judge::Device && numbers.iter().any(is_subnormal))
            && (accuracy != Accuracy::Loose || numbers.iter().all(is_moderate))
    });
    let results = evaluate(judge, &statements(body, types.len()), &types, result, &rows)
        .map_err(|error| format!("{error:#}"))?;
    let limit = if let Accuracy::Ulps(limit) = accuracy { limit } else { 1.0 };
    rows.iter().zip(results).try_fold(0f64, |worst, (row, got)| {
        let (got, want) = (read(result, got), reference(numbers(row), format).expect("it was kept"));
        let error = error(got, want, result, accuracy, judge == Judge::Device);
        if error <= limit {
            Ok(worst.max(error))
        } else {
            Err(format!("{:?} gives {got:e}, not {want:e}: {error:.1} off", numbers(row)))
        }
    })
}

fn check(judge: Judge, width: u32) {
    let mut failures = Vec::new();
    for case @ &(body, _, accuracy, _) in CASES {
        match check_case(judge, case, Format(width)) {
            Ok(worst) if matches!(accuracy, Accuracy::Ulps(_)) => {
                println!("f{width} {worst:5.1} ulp  {body}")
            }
            Ok(_) => {}
            Err(fault) => failures.push(format!("f{width} {body}: {fault}")),
        }
    }
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}

#[test]
fn singles_are_as_accurate_as_opencl_requires() {
    check(Judge::Interpreter(Stage::Kernel), 32);
}

#[test]
fn doubles_are_as_accurate_as_opencl_requires() {
    check(Judge::Interpreter(Stage::Kernel), 64);
}

#[test]
#[ignore = "needs SPIRV-Tools and a Vulkan device"]
fn halves_are_as_accurate_on_the_device() {
    check(Judge::Device, 16);
}

#[test]
#[ignore = "needs SPIRV-Tools and a Vulkan device"]
fn singles_are_as_accurate_on_the_device() {
    check(Judge::Device, 32);
}

#[test]
#[ignore = "needs SPIRV-Tools and a Vulkan device"]
fn doubles_are_as_accurate_on_the_device() {
    check(Judge::Device, 64);
}
