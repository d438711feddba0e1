//! The inliner.
//!
//! Calls are chosen from the leaves up, but expanded from the roots down, from bodies that are still
//! as they were written. A body is then copied only to where it stays, and the cost is that of the
//! output even for a long chain of calls.

mod body;
mod scopes;
mod shape;

use std::mem::replace;

use rustc_hash::{FxHashMap, FxHashSet};
use spirel_ir::{Builder, CallGraph, CallSite, Context, Func, Function, Inst, Module, SideTable, View};

use shape::Shape;

/// Replaces each call that `choose` accepts with the body of its callee, and returns the functions
/// that changed. Callees stay in the module, even if nothing calls them any more.
///
/// `choose` sees each reachable call once, after all calls in its callee, and before anything has
/// changed. Some calls always stay: those that lead to recursion, to a declaration or to a `ByVal`
/// parameter, and those in a continue construct whose callee may not return.
///
/// Existing merges stay. A return from inside a loop becomes a branch out of several constructs at
/// once, so the structurizer must follow.
pub fn inline_calls(
    cx: &Context,
    module: &mut Module,
    graph: &CallGraph,
    mut choose: impl FnMut(&Module, CallSite) -> bool,
) -> Vec<Func> {
    let mut inliner = Inliner { cx, chosen: FxHashSet::default(), shapes: FxHashMap::default() };
    let mut recurses = SideTable::filled(module.funcs.len(), false);
    graph.recursive_calls().iter().for_each(|site| recurses[site.caller] = true);
    let mut fits = SideTable::filled(module.funcs.len(), false);
    for &func in graph.postorder() {
        for &site in graph.calls_from(func) {
            recurses[func] |= recurses[site.callee];
            if fits[site.callee] && choose(module, site) {
                inliner.chosen.insert((func, site.inst));
            }
        }
        fits[func] = !recurses[func] && shape::can_be_inlined(cx, &module[func]);
    }
    if inliner.chosen.is_empty() {
        return Vec::new();
    }

    let mut stays = SideTable::filled(module.funcs.len(), false);
    module.roots(cx).for_each(|root| stays[root] = true);
    let mut changed = Vec::new();
    for &func in graph.postorder().iter().rev() {
        if stays[func] && inliner.expand(module, func, graph.calls_from(func), &mut stays) {
            changed.push(func);
        }
    }
    changed
}

struct Inliner<'cx> {
    cx: &'cx Context,
    /// Calls in the original bodies.
    chosen: FxHashSet<(Func, Inst)>,
    shapes: FxHashMap<Func, Shape>,
}

/// The chosen calls in the function being expanded, and whether each is in a continue construct.
type Pending = FxHashMap<Inst, bool>;

impl Inliner<'_> {
    /// Inlines the chosen calls of `func`, and then theirs. Marks the callees of all other calls.
    fn expand(
        &mut self,
        module: &mut Module,
        func: Func,
        sites: &[CallSite],
        stays: &mut SideTable<Func, bool>,
    ) -> bool {
        if !sites.iter().any(|site| self.chosen.contains(&(func, site.inst))) {
            sites.iter().for_each(|site| stays[site.callee] = true);
            return false;
        }
        let mut pending: Pending = self.shape(func, &module[func]).chosen_calls.iter().copied().collect();
        let mut b = Builder::new(self.cx, module, func);
        loop {
            let Some(inst) = b.function().next_inst(b.block(), b.position()) else {
                let Some(next) = b.function().next_block(b.block()) else { break };
                b.go_to(next, None);
                continue;
            };
            let block = b.block();
            b.go_to(block, Some(inst));
            if let View::Call { callee, .. } = b.function().view(inst) {
                stays[callee] |= !self.inline(&mut b, inst, callee, &mut pending);
                b.go_to(block, Some(inst));
            }
        }
        let function = b.function_mut();
        function.sweep();
        function.prune_blocks(self.cx);
        function.localize_sampled_images();
        true
    }

    fn inline(&mut self, b: &mut Builder<'_>, call: Inst, callee: Func, pending: &mut Pending) -> bool {
        let Some(in_continue) = pending.remove(&call) else { return false };
        let shape = self.shape(callee, &b.module[callee]);
        if in_continue && !shape.always_returns {
            return false;
        }
        let stand_in = Function::new(b.module[callee].ty);
        let original = replace(&mut b.module[callee], stand_in);
        let copies = body::copy_in(b, call, &original, shape);
        b.module[callee] = original;
        for &(inner, is_continued) in &shape.chosen_calls {
            pending.extend(copies[inner].and_then(|copy| Some((copy.inst()?, in_continue || is_continued))));
        }
        true
    }

    fn shape(&mut self, func: Func, function: &Function) -> &Shape {
        let is_chosen = |inst| self.chosen.contains(&(func, inst));
        self.shapes.entry(func).or_insert_with(|| Shape::of(function, is_chosen))
    }
}
