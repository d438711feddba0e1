//! Turning initializers into stores.

use rustc_hash::{FxHashMap, FxHashSet};
use spirel_ir::{Builder, CallGraph, Context, Func, Global, Module, Traits, Value};

use crate::object::Owner;

/// Stores each value in its variable: at the start of a local's function, and at the start of every
/// entry point that uses a global.
pub(crate) fn store_at_start(cx: &Context, module: &mut Module, initializers: &[(Owner, Value)]) {
    let mut globals = FxHashMap::default();
    for &(owner, value) in initializers {
        match owner {
            Owner::Global(global) => _ = globals.insert(global, value),
            Owner::Local(func, inst) | Owner::Parameter(func, inst) => {
                _ = Builder::new(cx, module, func).store(inst.into(), value, &[])
            }
        }
    }
    if globals.is_empty() {
        return;
    }
    for root in distinct_roots(cx, module) {
        let needed = needed_by(cx, module, root, &globals);
        let mut b = Builder::new(cx, module, root);
        for global in needed {
            b.store(global.into(), globals[&global], &[]);
        }
    }
}

/// The functions of entry points and exports that have bodies, each once.
pub(crate) fn distinct_roots(cx: &Context, module: &Module) -> Vec<Func> {
    let mut seen = FxHashSet::default();
    module.roots(cx).filter(|&root| module[root].entry().is_some() && seen.insert(root)).collect()
}

/// The initialized globals that a root uses, or that the initializers of those point to.
fn needed_by(
    cx: &Context,
    module: &Module,
    root: Func,
    initializers: &FxHashMap<Global, Value>,
) -> Vec<Global> {
    let calls = CallGraph::from_roots(module, [root]);
    let uses = calls.postorder().iter().flat_map(|&func| module[func].uses());
    let mut pending: Vec<Value> = uses.filter(|value| value.inst().is_none()).collect();
    let (mut seen, mut needed) = (FxHashSet::default(), Vec::new());
    while let Some(value) = pending.pop() {
        if !seen.insert(value) {
            continue;
        }
        if let Some((&global, &initializer)) =
            value.global().and_then(|global| initializers.get_key_value(&global))
        {
            needed.push(global);
            pending.push(initializer);
        } else if let Some(constant) = value.constant().filter(|&it| cx[it].holds(Traits::MODULE_ITEM)) {
            pending.extend(cx[constant].operands.iter().filter_map(|operand| operand.value()));
        }
    }
    needed
}
