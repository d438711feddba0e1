//! How the structurizer's time and output grow when a function grows tenfold.
//!
//! The verifier checks every output. `spirv-val` takes minutes over some of the large ones, so it
//! sees those only for the shapes that `--only` names.

use std::time::Duration;

use anyhow::Result;
use spirel::verify::{Promises, verify};
use spirel::{Context, flow, spv};
use spirel_graphs::{Program, SHAPES, Sketch};
use spirel_testkit::{VULKAN, validate};

use crate::measure::{RUNS, Table, time};

pub(crate) fn run(only: &str) -> Result<()> {
    let mut table = Table::new(&["Shape", "1,000: ms", "10,000: ms", "Time x", "Output / input"]);
    for shape in SHAPES.iter().filter(|shape| shape.name.contains(only)) {
        let (small, _) = measure(&(shape.sketch)(1_000), true)?;
        let (large, growth) = measure(&(shape.sketch)(10_000), !only.is_empty())?;
        let [small, large] = [small, large].map(|time| time.as_secs_f64() * 1e3);
        let [small, large, ratio, growth] =
            [small, large, large / small, growth].map(|it| format!("{it:.2}"));
        table.row(&[&shape.name, &small, &large, &ratio, &growth]);
    }
    table.print();
    Ok(())
}

/// The best time, and the words of the output for each word of the input.
fn measure(sketch: &Sketch, validates: bool) -> Result<(Duration, f64)> {
    let cx = Context::new();
    let input = Program::of(&cx, sketch, &mut fastrand::Rng::with_seed(0)).module;
    let (mut output, mut best) = (input.clone(), Duration::MAX);
    for _ in 0..RUNS {
        output = input.clone();
        let (result, took) = time(|| flow::structurize(&cx, &mut output));
        result?;
        best = best.min(took);
    }
    let words = spv::lift(&cx, &output)?;
    verify(&cx, &output, Promises::STRUCTURED)?;
    if validates {
        validate(&words, VULKAN)?;
    }
    Ok((best, words.len() as f64 / spv::lift(&cx, &input)?.len() as f64))
}
