//! What the inliner needs to know about a function's control flow.

use spirel_ir::spirv::{Decoration, FunctionParameterAttribute};
use spirel_ir::{Attr, Block, Cfg, Context, Edges, Enclosure, Function, Inst, SideTable, View};

/// Facts about an original body, found once however often it is copied.
pub(super) struct Shape {
    /// The chosen calls, and whether each is in a continue construct.
    pub(super) chosen_calls: Vec<(Inst, bool)>,
    /// Whether a return lies ahead of every block: no kill, no `OpUnreachable`, no endless loop.
    pub(super) always_returns: bool,
    /// Whether some return lies inside a construct, and so needs a `switch (0)` to break from.
    pub(super) needs_wrapper: bool,
    /// Whether it is one block that returns.
    pub(super) is_straight: bool,
}

impl Shape {
    pub(super) fn of(function: &Function, is_chosen: impl Fn(Inst) -> bool) -> Self {
        let enclosures = Enclosure::of_blocks(function);
        let mut chosen_calls = Vec::new();
        let mut returns = Vec::new();
        for block in function.blocks() {
            let continues_itself = function[block].loop_merge.is_some_and(|it| it.continue_target == block);
            for inst in function.body(block) {
                match function.view(inst) {
                    View::Call { .. } if is_chosen(inst) => {
                        chosen_calls.push((inst, continues_itself || enclosures[block].in_continue));
                    }
                    View::Return { .. } => returns.push(block),
                    _ => {}
                }
            }
        }
        Self {
            chosen_calls,
            needs_wrapper: returns.iter().any(|&block| enclosures[block].header.is_some()),
            is_straight: returns.len() == 1 && function.blocks().count() == 1,
            always_returns: all_lead_to(function, returns),
        }
    }
}

/// Whether a function has a body, and does not expect its caller to copy an argument's memory.
pub(super) fn can_be_inlined(cx: &Context, function: &Function) -> bool {
    let by_value = |attr: &Attr| {
        attr.decoration == Decoration::FuncParamAttr
            && attr.literal() == Some(FunctionParameterAttribute::ByVal as u32)
    };
    function.entry().is_some()
        && !function.params.iter().any(|&it| cx[function[it].attrs].iter().any(by_value))
}

fn all_lead_to(function: &Function, mut stack: Vec<Block>) -> bool {
    let cfg = Cfg::of(function, Edges::Structural);
    let mut leads = SideTable::filled(function.block_count(), false);
    while let Some(block) = stack.pop() {
        if !std::mem::replace(&mut leads[block], true) {
            stack.extend(cfg.predecessors(block));
        }
    }
    cfg.reverse_postorder().iter().all(|&block| leads[block])
}
