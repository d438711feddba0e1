//! Call graphs on which inlining must stop in time.

use anyhow::Result;
use spirel::ir::Enclosure;
use spirel::{Context, Legalizer, Module, Stage, Target, text};

/// Prepares a chain of functions that pass a pointer down. `body` is given the name of the next one.
fn prepared_chain(cx: &Context, length: u32, body: impl Fn(&str) -> String) -> Result<Module> {
    let link =
        |n| format!("fn @f{n}(%p: *StorageBuffer u32) {{\n{}\nReturn\n}}\n", body(&format!("@f{}", n + 1)));
    let source = format!(
        "{}fn @main() {{\n%p: *StorageBuffer u32 = AccessChain @data, 0, 0\nFunctionCall @f0, %p\nReturn\n}}
        {}fn @f{length}(%p: *StorageBuffer u32) {{\nStore %p, 1\nReturn\n}}",
        super::arithmetic::HEADER,
        (0..length).map(link).collect::<String>(),
    );
    let (mut module, target) = (text::parse(cx, "chain", &source)?, Target::default());
    let mut legalizer = Legalizer::new(cx, &module, &target);
    [Stage::QptrLower, Stage::Prepare].into_iter().try_for_each(|stage| legalizer.run(stage, &mut module))?;
    Ok(module)
}

/// Counts removed instructions too, and so measures the work done.
fn insts_ever_made(module: &Module) -> usize {
    module.funcs.values().iter().map(|function| function.inst_count()).sum()
}

#[test]
fn a_long_chain_is_copied_once() -> Result<()> {
    let module =
        prepared_chain(&Context::new(), 2_000, |next| format!("Store %p, 2\nFunctionCall {next}, %p"))?;
    assert_eq!(module.func_order.len(), 1);
    assert!(insts_ever_made(&module) < 8 * 2_000);
    Ok(())
}

#[test]
fn a_doubling_graph_stays_small() -> Result<()> {
    let module = prepared_chain(&Context::new(), 30, |next| format!("FunctionCall {next}, %p\n").repeat(2))?;
    assert!(insts_ever_made(&module) < 1_000);
    Ok(())
}

#[test]
fn nesting_stays_within_the_limit() -> Result<()> {
    let module = prepared_chain(&Context::new(), 1_100, |next| {
        format!(
            "%0: u32 = Load %p\n%1: bool = IEqual %0, 1\nBranchConditional %1, ^call, ^end merge ^end
            ^call:\nFunctionCall {next}, %p\nBranch ^end\n^end:"
        )
    })?;
    for (_, function) in module.functions() {
        assert!(Enclosure::of_blocks(function).values().iter().all(|enclosure| enclosure.depth < 1_023));
    }
    Ok(())
}
