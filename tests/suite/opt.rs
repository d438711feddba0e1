//! The optimizer at its most eager, which the pipeline reserves for kernels, on every case.

use std::fs;

use anyhow::{Context as _, Result};
use spirel::ir::CallGraph;
use spirel::verify::{Promises, verify};
use spirel::{Context, Legalizer, Module, Stage, Target, flow, opt};
use spirel_interp::Options;
use spirel_testkit::{Job, VULKAN, assemble};

use crate::support::{check_each, files};

#[test]
#[ignore = "needs SPIRV-Tools"]
fn promoting_everything_keeps_the_results_of_every_case() {
    check_cases(|cx, module| {
        let target = Target::default();
        let mut legalizer = Legalizer::new(cx, module, &target);
        legalizer.run(Stage::QptrLower, module)?;
        opt::prepare(cx, module, legalizer.layouts(), true);
        Ok(())
    });
}

#[test]
#[ignore = "needs SPIRV-Tools"]
fn inlining_everything_keeps_the_results_of_every_case() {
    check_cases(|cx, module| {
        flow::inline_calls(cx, module, &CallGraph::of(cx, module), |_, _| true);
        opt::clean_up(cx, module, &module.func_order.clone());
        assert_eq!(module.func_order.len(), 1);
        Ok(())
    });
}

fn check_cases(pass: impl Fn(&Context, &mut Module) -> Result<()>) {
    check_each(&files("cases", "spvasm"), |path| {
        let (cx, job) = (Context::new(), Job::load(path.with_extension("json"))?);
        let mut module = spirel::spv::lower(&cx, &assemble(&fs::read_to_string(path)?, VULKAN)?)?;
        pass(&cx, &mut module)?;
        let check = || {
            verify(&cx, &module, Promises::empty())?;
            job.check(&spirel_interp::run(&cx, &module, &job, &Options::default())?)
        };
        check().with_context(|| spirel::text::print(&cx, &module))
    });
}
