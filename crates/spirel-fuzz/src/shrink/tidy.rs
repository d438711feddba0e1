//! Removing what an edit has left unused. The optimizer is under test, so none of it is used here.

use std::mem::take;

use rustc_hash::FxHashSet;
use spirel_ir::spirv::Decoration;
use spirel_ir::{Block, CallGraph, Cfg, Context, Edges, Function, Global, Inst, InstData, Op, Value};

use crate::Case;

pub(super) fn tidy(cx: &Context, Case { module, job, .. }: &mut Case) {
    for func in module.func_order.clone() {
        let function = &mut module[func];
        function.sweep();
        drop_dead_blocks(function);
        join_blocks(function);
        drop_dead_values(function);
    }
    let used = CallGraph::of(cx, module).used_items(cx, module);
    module.execution_modes.retain(|mode| used.contains(&mode.func.into()));
    module.retain_items(cx, |item| used.contains(&item));
    module.update_interfaces(cx);
    let binding = |global: Global| cx.attr_number(module[global].attrs, Decoration::Binding);
    job.buffers.retain(|buffer| module.live_globals().any(|global| binding(global) == Some(buffer.binding)));
}

pub(super) fn has_effect(function: &Function, inst: Inst) -> bool {
    let InstData { op, ty, .. } = function[inst];
    ty.is_none() || op.is_atomic() || op == Op::FunctionCall || op == Op::ExtInst
}

fn drop_dead_blocks(function: &mut Function) {
    let cfg = Cfg::of(function, Edges::Executable);
    let order: Vec<_> = function.blocks().filter(|&block| cfg.is_reachable(block)).collect();
    for &block in &order {
        if !function[block].merge_targets().all(|target| cfg.is_reachable(target)) {
            (function[block].loop_merge, function[block].selection_merge) = (None, None);
        }
    }
    function.set_block_order(&order);
    function.sweep();
}

/// Appends each block to its only predecessor, where no annotation stands in the way.
fn join_blocks(function: &mut Function) {
    let cfg = Cfg::of(function, Edges::Executable);
    let mut order: Vec<_> = function.blocks().collect();
    let named: FxHashSet<_> = order.iter().flat_map(|&block| function[block].merge_targets()).collect();
    for tail in order.clone().into_iter().rev().filter(|tail| !named.contains(tail)) {
        let &[head] = cfg.predecessors(tail) else { continue };
        let is_header = |block: Block| function[block].loop_merge.is_some();
        if function[head].edges.len() != 1 || is_header(head) || is_header(tail) {
            continue;
        }
        for (param, arg) in
            take(&mut function[tail].params).into_iter().zip(function[head].edges[0].args.clone())
        {
            function.forward(param, arg);
        }
        let insts: Vec<_> = function.insts(head).chain(function.insts(tail)).collect();
        function.set_insts(head, insts);
        function.set_insts(tail, []);
        let (jump, end) = (function[head].terminator, function[tail].terminator);
        (function[head].terminator, function[tail].terminator) = (end, jump);
        function[head].edges = take(&mut function[tail].edges);
        function[head].selection_merge = function[tail].selection_merge;
        order.retain(|&block| block != tail);
    }
    function.set_block_order(&order);
    function.sweep();
}

fn drop_dead_values(function: &mut Function) {
    loop {
        let used: FxHashSet<_> = function.uses().filter_map(Value::inst).collect();
        let is_dead = |inst: &Inst| {
            !used.contains(inst) && !has_effect(function, *inst) && !function.params.contains(inst)
        };
        let dead: Vec<_> = function.all_insts().map(|(inst, _)| inst).filter(is_dead).collect();
        if dead.is_empty() {
            return;
        }
        dead.into_iter().for_each(|inst| function.remove(inst));
        function.sweep();
    }
}
