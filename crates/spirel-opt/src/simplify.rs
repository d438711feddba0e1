//! Local simplification of functions, in the typed or the `qptr` form.

mod branches;
mod composites;
mod conversions;
mod decisions;
mod folder;
mod integers;
mod logic;
mod params;
mod pointers;
mod straighten;

use spirel_ir::{Context, Func, Module, SideTable};

use crate::dead::{remove_dead_insts, remove_unread_stores, remove_unused_items};

/// Each round is linear, and nearly every function is done after two.
const MAX_ROUNDS: usize = 6;

/// Simplifies some functions, then removes what the module no longer uses. With none it does nothing.
///
/// It folds constants and identities, shares equal pure instructions, resolves constant branches,
/// joins straight-line blocks and removes dead code. A structured function stays structured.
pub fn clean_up(cx: &Context, module: &mut Module, funcs: &[Func]) {
    if funcs.is_empty() {
        return;
    }
    let mut is_listed = SideTable::filled(module.funcs.len(), false);
    funcs.iter().for_each(|&func| is_listed[func] = true);
    let funcs: Vec<Func> = module.func_order.iter().copied().filter(|&func| is_listed[func]).collect();
    funcs.iter().for_each(|&func| simplify(cx, module, func));
    remove_unread_stores(cx, module, &funcs);
    remove_unused_items(cx, module);
}

pub(crate) fn simplify(cx: &Context, module: &mut Module, func: Func) {
    if module[func].entry().is_none() || !module[func].prune_blocks(cx) {
        return;
    }
    // LLVM writes a zero as `OpConstantNull`, which would not compare equal to a folded one.
    module[func].map_uses(|value| match (cx.as_uint(value), value.constant()) {
        (Some(0), Some(zero)) => cx.scalar(cx.const_type(zero), 0).into(),
        _ => value,
    });
    params::forward_trivial(cx, &mut module[func]);
    for _ in 0..MAX_ROUNDS {
        folder::fold_function(cx, module, func);
        remove_dead_insts(&mut module[func]);
        straighten::join_blocks(&mut module[func]);
        // Folding is complete after one pass in dominator order; only these give it more to do.
        let rerouted = branches::simplify(cx, module, func);
        if rerouted && !module[func].prune_blocks(cx) {
            return;
        }
        if !(params::forward_trivial(cx, &mut module[func]) || rerouted) {
            return;
        }
    }
}
