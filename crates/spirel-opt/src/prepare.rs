//! Removing illegal pointer uses before the lift has to pay for them.

mod inlining;
mod survey;

use spirel_ir::{Context, Func, Inst, Module};
use spirel_layout::Layouts;

use crate::simplify::simplify;
use crate::{aggregates, locals, narrow_integers, stores};
use survey::Survey;

/// Each round frees the locals whose addresses those of the round before held.
const MAX_ROUNDS: usize = 8;

/// What [`prepare`] did.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Prepared {
    /// The functions that it worked on.
    pub changed: Vec<Func>,
    /// The locals that became SSA values.
    pub promoted: Vec<(Func, Inst)>,
}

/// Inlines, promotes, splits and folds in the functions of a `qptr` module that use pointers
/// illegally. A legal shader is scanned once and left as it is.
///
/// With `everything`, which suits kernels, it treats every function, and also the calls and the
/// locals that would be legal as they are, and narrows integers. The structurizer must follow.
pub fn prepare(cx: &Context, module: &mut Module, layouts: &mut Layouts<'_>, everything: bool) -> Prepared {
    let mut survey = if everything { Survey::everything(module) } else { Survey::of(cx, module, layouts) };
    if survey.is_empty() {
        return Prepared::default();
    }
    inlining::inline(cx, module, &mut survey, everything);
    let has_work = |func: &Func| survey.illegal.contains(func) && module[*func].entry().is_some();
    let funcs: Vec<Func> = module.func_order.iter().copied().filter(has_work).collect();
    funcs.iter().for_each(|&func| tidy(cx, module, func));
    let mut promoted = Vec::new();
    for round in 0..MAX_ROUNDS {
        let mut changed = locals::promote(cx, module, layouts, &funcs, everything, &mut promoted);
        if changed.is_empty() || round == MAX_ROUNDS / 2 {
            changed.extend(locals::split(cx, module, layouts, &funcs));
        }
        if changed.is_empty() {
            break;
        }
        changed.iter().for_each(|&func| tidy(cx, module, func));
    }
    funcs.iter().for_each(|&func| stores::merge_small_stores(cx, module, func));
    if everything {
        // The structurizer would hide the branches that bound a value.
        narrow_integers(cx, module);
    }
    Prepared { changed: funcs, promoted }
}

fn tidy(cx: &Context, module: &mut Module, func: Func) {
    aggregates::split_block_params(cx, module, func);
    simplify(cx, module, func);
}
