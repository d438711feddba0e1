//! Choosing the calls whose inlining is sure to be cheap.

use spirel_flow::inline_calls;
use spirel_ir::spirv::FunctionControl;
use spirel_ir::{CallGraph, CallSite, Context, Enclosure, Function, Module, SideTable, Traits};

use super::survey::Survey;
use crate::remove_unused_items;

/// The most instructions, its own inlined callees included, of a function worth copying to every call.
const TINY: usize = 24;
/// Such copies may add as many instructions as the module has, and this many more.
const ALLOWANCE: usize = 256;

/// SPIR-V allows 1,023 levels of nesting. A callee may bring this many into a caller that has no more itself.
const NESTING_ALLOWANCE: u32 = 256;
/// The nesting assumed of a function that is not structured yet, which the structurizer keeps shallow.
const ASSUMED_NESTING: usize = 32;

/// Inlines callees that have one call or are tiny, and marks their callers for more work.
pub(super) fn inline(cx: &Context, module: &mut Module, survey: &mut Survey, everything: bool) {
    let graph = CallGraph::of(cx, module);
    if graph.sites().is_empty() {
        return;
    }
    let mut calls = SideTable::filled(module.funcs.len(), 0_usize);
    graph.sites().iter().for_each(|site| calls[site.callee] += 1);
    // A root stays, so that inlining it always makes a second copy.
    module.roots(cx).for_each(|root| calls[root] += 1);
    let mut sizes = SideTable::filled(module.funcs.len(), 0);
    let mut own_nesting = SideTable::filled(module.funcs.len(), 0);
    for &func in graph.postorder().iter().rev() {
        (sizes[func], own_nesting[func]) = (size_of(&module[func]), nesting_of(&module[func]));
        if survey.awkward.contains(&func) && takes_pointers(cx, &module[func]) {
            let callees = graph.calls_from(func).iter().map(|site| site.callee);
            survey.awkward.extend(callees.filter(|&callee| takes_pointers(cx, &module[callee])));
        }
    }
    let mut budget = sizes.values().iter().sum::<usize>() + ALLOWANCE;
    let mut nesting = own_nesting.clone();

    let changed = inline_calls(cx, module, &graph, |module, CallSite { caller, callee, .. }| {
        let is_wanted = everything || survey.awkward.contains(&callee);
        let cost = if calls[callee] == 1 { 0 } else { sizes[callee] };
        let fits = cost <= TINY.min(budget) && nesting[callee].max(own_nesting[caller]) <= NESTING_ALLOWANCE;
        if !is_wanted || !fits || module[callee].control.contains(FunctionControl::DONT_INLINE) {
            return false;
        }
        budget -= cost;
        sizes[caller] += sizes[callee];
        nesting[caller] = nesting[caller].max(own_nesting[caller] + nesting[callee]);
        true
    });
    if !changed.is_empty() {
        survey.illegal.extend(changed);
        remove_unused_items(cx, module);
    }
}

/// Debug information does not count, so that it changes no choice.
fn size_of(function: &Function) -> usize {
    function.all_insts().filter(|&(inst, _)| !function.is_debug_info(inst)).count() - function.params.len()
}

/// The deepest nesting, counting the `switch (0)` that inlining may add.
fn nesting_of(function: &Function) -> u32 {
    if !function.has_merges() {
        return function.blocks().skip(1).take(ASSUMED_NESTING).count() as u32;
    }
    Enclosure::of_blocks(function).values().iter().map(|enclosure| enclosure.depth + 1).max().unwrap_or(0)
}

fn takes_pointers(cx: &Context, function: &Function) -> bool {
    cx.parts(function.ty).any(|param| cx[param].holds(Traits::QPTR))
}
