//! Untyped offset pointers to typed access chains that Vulkan accepts.
//!
//! The lift has two halves, and each makes the other simple.
//!
//! *Flattening* makes every pointer **direct**: a run of offsets and indices from one variable,
//! used only to access it. A pointer that is chosen, passed, stored or compared becomes a tag and an
//! offset, and an access through it becomes a switch over the variables that it may reach.
//!
//! *Storage* then gives each variable the first [`Rung`] that serves all its accesses, and rebuilds
//! the chains from offsets and layouts alone. A module that was legal to begin with has nothing to
//! flatten, and all its variables take the first rung.

mod explain;
mod flatten;
mod index;
mod initialize;
mod narrow;
mod object;
mod parts;
mod place;
mod storage;
mod survey;
mod uses;

use spirel_ir::{Context, Diagnostics, Func, Module, Target};
use spirel_layout::Layouts;

pub use explain::{Cause, Decision, Rung, explain};
use survey::{Reach, Survey};

type Outcome<T = ()> = Result<T, spirel_ir::Diagnostic>;

/// What the lift did.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Lifted {
    /// How each variable is stored.
    pub decisions: Vec<Decision>,
    /// The functions that gained more than access chains, and so are worth cleaning up.
    pub changed: Vec<Func>,
}

/// Rebuilds typed pointers. No `qptr` operation survives. Control flow must be structured, and
/// stays so.
pub fn lift<'cx>(
    cx: &'cx Context,
    module: &mut Module,
    layouts: &mut Layouts<'cx>,
    target: &Target,
) -> Result<Lifted, Diagnostics> {
    let mut changed = Vec::new();
    let mut survey = Survey::of(cx, module, Reach::Short)?;
    if !survey.is_direct() {
        changed = flatten::flatten(cx, module, layouts, survey)?;
        survey = Survey::of(cx, module, Reach::Unlimited)?;
        assert!(survey.is_direct(), "flattening left an indirect pointer");
    }
    if survey.calls.postorder().len() != module.func_order.len() {
        module.retain_items(cx, |item| item.func().is_none_or(|func| survey.calls.reaches(func)));
    }
    let mut lifted = storage::rebuild(cx, module, layouts, target, &survey)?;
    lifted.changed.extend(changed);
    lifted.changed.sort_unstable();
    lifted.changed.dedup();
    Ok(lifted)
}
