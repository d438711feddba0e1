//! The optimizer at its most eager, which the pipeline reserves for kernels, against the interpreter.

mod arithmetic;
mod growth;
mod narrowing;

use std::fs;

use anyhow::{Context as _, Result, ensure};
use fastrand::Rng;
use spirel::ir::spirv::Capability;
use spirel::ir::{CallGraph, LayoutSettings};
use spirel::verify::{Promises, verify};
use spirel::{Context, Legalizer, Module, Stage, Target, flow, opt, text};
use spirel_interp::{Options, run};
use spirel_testkit::{Buffer, Job, VULKAN, assemble};

use crate::support::{check_each, files};

#[test]
#[ignore = "needs SPIRV-Tools"]
fn every_case_keeps_its_results() {
    check_each(&files("cases", "spvasm"), |path| {
        let (cx, job) = (Context::new(), Job::load(path.with_extension("json"))?);
        let module = spirel::spv::lower(&cx, &assemble(&fs::read_to_string(path)?, VULKAN)?)?;
        check_eager_passes(&cx, &module, &job, &Target::default())
    });
}

#[test]
fn random_pointer_programs_keep_their_results() -> Result<()> {
    (0..40).try_for_each(|seed| {
        let cx = Context::new();
        let case = spirel_fuzz::generate(&cx, seed);
        check_eager_passes(&cx, &case.module, &case.job, &case.target).with_context(|| format!("seed {seed}"))
    })
}

#[test]
fn folding_and_narrowing_keep_the_results_of_random_arithmetic() -> Result<()> {
    (0..300).try_for_each(|seed| {
        let (cx, mut rng) = (Context::new(), Rng::with_seed(seed));
        let before = text::parse(&cx, "arithmetic", arithmetic::program(rng.fork()))?;
        let mut after = before.clone();
        opt::clean_up(&cx, &mut after, &before.func_order);
        opt::narrow_integers(&cx, &mut after);
        opt::drop_unused_widths(&cx, &mut after);
        ensure!(!after.has_capability(Capability::Int8) && !after.has_capability(Capability::Int16));
        (0..4).try_for_each(|_| {
            let job =
                Job { buffers: vec![Buffer::storage(0, arithmetic::input(&mut rng))], ..Job::default() };
            compare(&cx, [&before, &after], &job, LayoutSettings::default())
                .with_context(|| format!("seed {seed}"))
        })
    })
}

#[test]
fn the_declaration_of_a_promoted_local_becomes_a_value() -> Result<()> {
    let (cx, target) = (Context::new(), Target::default());
    let mut module = text::parse(&cx, "debug", include_str!("../files/prepare/debug-info.spirel"))?;
    let mut legalizer = Legalizer::new(&cx, &module, &target);
    legalizer.run(Stage::QptrLower, &mut module)?;
    opt::prepare(&cx, &mut module, legalizer.layouts(), true);
    let printed = text::print(&cx, &module);
    ensure!(
        printed.contains("debug.Value @old, %0, @plain") && !printed.contains("debug.Declare"),
        "{printed}"
    );
    Ok(())
}

/// Promotes every local that can be, and separately inlines every call.
fn check_eager_passes(cx: &Context, module: &Module, job: &Job, target: &Target) -> Result<()> {
    let (mut promoted, mut inlined) = (module.clone(), module.clone());
    let mut legalizer = Legalizer::new(cx, module, target);
    legalizer.run(Stage::QptrLower, &mut promoted)?;
    opt::prepare(cx, &mut promoted, legalizer.layouts(), true);
    flow::structurize(cx, &mut promoted)?;
    compare(cx, [module, &promoted], job, target.layout).context("after promotion")?;

    flow::inline_calls(cx, &mut inlined, &CallGraph::of(cx, module), |_, _| true);
    flow::structurize(cx, &mut inlined)?;
    opt::clean_up(cx, &mut inlined, &module.func_order);
    compare(cx, [module, &inlined], job, target.layout).context("after inlining")
}

fn compare(cx: &Context, [before, after]: [&Module; 2], job: &Job, layout: LayoutSettings) -> Result<()> {
    let options = Options { layout, ..Options::default() };
    let check = || {
        verify(cx, after, Promises::STRUCTURED)?;
        ensure!(run(cx, before, job, &options)? == run(cx, after, job, &options)?, "the results differ");
        Ok(())
    };
    check().with_context(|| format!("{}\nbecame\n{}", text::print(cx, before), text::print(cx, after)))
}
