//! What a function's annotations said, held aside while its constructs are rebuilt.

use spirel_ir::spirv::SelectionControl;
use spirel_ir::{Block, Cfg, Function, Op, Operand, OperandList, SideTable};

/// What existing merges mean.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Merges {
    /// They decide where invocations reconverge, as in a shader.
    Binding,
    /// They only carry controls, as in a kernel.
    Advisory,
}

/// The annotations of every block.
pub(super) struct Hints(SideTable<Block, Hint>);

/// The annotation of one block. It names no unreachable block.
#[derive(Clone, Copy, Default)]
pub(super) struct Hint {
    pub(super) merge: Option<Block>,
    pub(super) continue_target: Option<Block>,
    /// Whether the block heads a loop that reaches as far as its merge, rather than the minimal one.
    pub(super) is_loop: bool,
    pub(super) loop_control: OperandList,
    /// Present if the terminator opened a selection.
    pub(super) selection: Option<SelectionControl>,
}

impl Hints {
    /// Takes the annotations off a function.
    pub(super) fn take(function: &mut Function, cfg: &Cfg, merges: Merges) -> Self {
        let mut hints = Self(SideTable::filled(function.block_count(), Hint::default()));
        for &block in cfg.reverse_postorder() {
            let live = |target: Block| Some(target).filter(|&target| cfg.is_reachable(target));
            let op = function[block].terminator.and_then(|terminator| function[terminator].op.spv());
            let chooses = matches!(op, Some(Op::BranchConditional | Op::Switch));
            let hint = &mut hints.0[block];
            if let Some(selection) = function[block].selection_merge.take().filter(|_| chooses) {
                hint.merge = live(selection.merge);
                hint.selection =
                    Some(selection.control).filter(|it| merges == Merges::Binding || !it.is_empty());
            }
            if let Some(annotation) = function[block].loop_merge.take() {
                hint.merge = live(annotation.merge);
                hint.continue_target = live(annotation.continue_target).filter(|&target| target != block);
                (hint.is_loop, hint.loop_control) = (true, annotation.control);
            }
            if merges == Merges::Advisory {
                hints.forget(block);
            }
        }
        hints
    }

    pub(super) fn of(&self, block: Block) -> Hint {
        self.0.get(block).copied().unwrap_or_default()
    }

    /// Gives up on the blocks that an annotation names, and keeps its control.
    pub(super) fn forget(&mut self, block: Block) {
        let hint = self.0.entry(block);
        (hint.merge, hint.continue_target, hint.is_loop) = (None, None, false);
    }

    /// Gives a loop the control that was written on one of its other blocks, unless it has its own.
    pub(super) fn move_loop_control(&mut self, from: Block, header: Block) {
        let control = self.of(from).loop_control;
        if !control.is_empty() && self.of(header).loop_control.is_empty() {
            self.0.entry(header).loop_control = control;
        }
    }
}

impl Hint {
    /// The merge block, then the continue target.
    pub(super) fn targets(self) -> impl Iterator<Item = Block> {
        self.merge.into_iter().chain(self.continue_target)
    }
}

/// Removes the annotations that carry no control, and tells whether any is left.
pub(super) fn keep_only_controls(function: &mut Function) -> bool {
    let mut any_left = false;
    let mut next = function.entry();
    while let Some(block) = next {
        let control = function[block].loop_merge.map(|annotation| function.list(annotation.control));
        let is_plain_loop = matches!(control, Some([] | [Operand::Literal(0)]));
        let data = &mut function[block];
        data.loop_merge.take_if(|_| is_plain_loop);
        data.selection_merge.take_if(|selection| selection.control.is_empty());
        any_left |= data.merge_targets().next().is_some();
        next = function.next_block(block);
    }
    any_left
}
