//! Makes phis, selects, results and copies of handles legal. A handle is an image, a sampler, a
//! sampled image or an acceleration structure.
//!
//! Each descriptor variable gets a range of addresses, and a handle that Vulkan would not accept
//! becomes the address of its descriptor: its *code*. A code is a `u32`, or for a sampled image a
//! pair of them, and goes anywhere that a number can. An instruction that needs the handle itself
//! loads it again, from whichever of the descriptors that can reach it the code names.

mod choices;
mod descriptors;
mod dispatch;
mod encode;
mod flow;
mod plan;
mod sources;
mod survey;

use spirel_ir::{Context, Diagnostics, Func, Module};
use spirel_layout::Layouts;

/// Legalizes the handles of a structured module in the `qptr` form. Returns the functions that changed.
///
/// Afterwards each handle is a parameter, or is loaded by offsets and indices from one variable or
/// from a parameter that always receives such a pointer.
pub fn legalize_handles(
    cx: &Context,
    module: &mut Module,
    layouts: &mut Layouts<'_>,
) -> Result<Vec<Func>, Diagnostics> {
    if survey::is_plainly_legal(cx, module) {
        return Ok(Vec::new());
    }
    let descriptors = descriptors::Descriptors::of(cx, module, layouts)?;
    let flow = flow::Flow::of(cx, module, &descriptors);
    let plans = plan::Plan::all(cx, module, &descriptors, &flow)?;
    Ok(encode::apply(cx, module, &descriptors, &plans))
}
