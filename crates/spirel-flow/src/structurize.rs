//! The structurizer: gives any control-flow graph the constructs that Vulkan demands.
//!
//! No block is duplicated, and each is placed after every path to it has merged, so invocations
//! that could meet at a block do meet there.
//!
//! 1. [`hints`] takes the annotations off the function. They steer the steps below, which put them back.
//! 2. [`cycles`] gives every cycle one entry, and [`loops`] finds which blocks each loop holds.
//! 3. [`tree`] hangs each block and loop below its dominator, and [`layout`] orders that tree into constructs.
//! 4. [`emit`] writes the constructs. An edge that SPIR-V cannot express goes from merge to merge; see [`route`].
//! 5. [`repair`](crate::repair) reconnects the values whose definitions stopped dominating their uses.

mod cycles;
mod emit;
mod graph;
mod hints;
mod layout;
mod loops;
mod route;
#[cfg(test)]
mod tests;
mod tree;

use spirel_grammar::MAX_NESTING;
use spirel_ir::spirv::Capability;
use spirel_ir::{Cfg, Context, Diagnostic, Diagnostics, Edges, Faults, Func, Function, Module, Site};

use self::graph::Graph;
use self::hints::{Hints, Merges};
use self::layout::Layout;
use self::loops::Loops;
use self::route::Router;
use self::tree::Tree;
use crate::repair::repair;
use crate::structured::is_structured;

/// Makes the control flow of every function structured, and returns the functions that it changed.
///
/// A function that already is structured is untouched. In any other, existing merges and controls
/// stay and unreachable blocks go. In a Kernel module merges are only hints; see [`rebuild_merges`].
///
/// # Errors
///
/// Fails if existing merges leave no way to stay within SPIR-V's limit on nesting.
pub fn structurize(cx: &Context, module: &mut Module) -> Result<Vec<Func>, Diagnostics> {
    let mut changed = Vec::new();
    if module.has_capability(Capability::Kernel) {
        changed = rebuild_where(cx, module, Merges::Advisory, hints::keep_only_controls)?;
    }
    changed.extend(rebuild_where(cx, module, Merges::Binding, |function| !is_structured(function))?);
    Ok(changed)
}

/// Makes the control flow of one function structured, and tells whether that changed it.
///
/// # Errors
///
/// As for [`structurize`].
pub fn structurize_function(cx: &Context, module: &mut Module, func: Func) -> Result<bool, Diagnostics> {
    if is_structured(&module[func]) {
        return Ok(false);
    }
    rebuild(cx, module, func, Merges::Binding).map_err(|fault| fault.at(cx, module, Site::Func(func)))?;
    Ok(true)
}

/// Discards the merges of a Kernel module, which obey no rules, before it becomes a shader.
///
/// A loop or selection control needs a merge to stand on, so a function that has one is
/// structurized at once. The others are left without merges.
///
/// # Errors
///
/// As for [`structurize`].
pub fn rebuild_merges(cx: &Context, module: &mut Module) -> Result<(), Diagnostics> {
    rebuild_where(cx, module, Merges::Advisory, hints::keep_only_controls).map(drop)
}

fn rebuild_where(
    cx: &Context,
    module: &mut Module,
    merges: Merges,
    mut needs_it: impl FnMut(&mut Function) -> bool,
) -> Result<Vec<Func>, Diagnostics> {
    let changed: Vec<Func> =
        module.func_order.iter().copied().filter(|&func| needs_it(&mut module.funcs[func])).collect();
    let mut faults = Faults::default();
    for &func in &changed {
        if let Err(fault) = rebuild(cx, module, func, merges) {
            faults.report(Site::Func(func), fault);
        }
    }
    faults.check(cx, module).map(|()| changed)
}

fn rebuild(cx: &Context, module: &mut Module, func: Func, merges: Merges) -> Result<(), Diagnostic> {
    let function = &mut module.funcs[func];
    cycles::free_entry(function);
    let before = Cfg::of(function, Edges::Executable);
    let mut hints = Hints::take(function, &before, merges);
    let mut router = Router::new(cx);
    let (graph, loops) = loop {
        let graph = Graph::of(function, &mut hints);
        if cycles::join_entries(function, &graph, &mut hints, &mut router)
            || cycles::join_back_edges(function, &graph, &hints, &mut router)
        {
            continue;
        }
        let loops = Loops::of(function, &graph, &mut hints);
        if !cycles::collapse_deep_nests(function, &graph, &loops, &mut hints, &mut router) {
            break (graph, loops);
        }
    };
    let layout = Layout::of(function, &Tree::of(function, &graph, &loops, &hints));
    if layout.depth > MAX_NESTING {
        let message =
            format!("control flow would nest {} deep, and SPIR-V allows {MAX_NESTING}", layout.depth);
        return Err(Diagnostic::new(message).with_note("move inner loops or branches to another function"));
    }
    emit::emit(function, &layout, &hints, &mut router);
    repair(cx, &module.globals, function, &before);
    Ok(())
}
