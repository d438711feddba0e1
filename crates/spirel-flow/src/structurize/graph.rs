//! The graph that structure is read from: the executable edges, and those that annotations imply.

use spirel_ir::{Block, Cfg, Dominators, Function};

use super::hints::Hints;
use crate::ancestry::Ancestry;

/// A graph in which each annotated header is the immediate dominator of the blocks that it names.
pub(super) struct Graph {
    pub(super) cfg: Cfg,
    pub(super) dominators: Dominators,
    ancestry: Ancestry<Block>,
}

impl Graph {
    /// Forgets the annotations that no construct could satisfy.
    pub(super) fn of(function: &Function, hints: &mut Hints) -> Self {
        let entry = function.entry().expect("a function with a body");
        loop {
            let cfg = Cfg::from_successors(function.block_count(), entry, |block, list| {
                list.extend(hints.of(block).targets().chain(function[block].successors().rev()));
            });
            let dominators = Dominators::of(&cfg);
            let mut is_sound = true;
            for &block in cfg.reverse_postorder() {
                if hints.of(block).targets().any(|target| dominators.parent(target) != Some(block)) {
                    hints.forget(block);
                    is_sound = false;
                }
            }
            // Dropping edges only adds dominance, so a second round is the last.
            if is_sound {
                return Self { ancestry: Ancestry::of_dominators(&cfg, &dominators), cfg, dominators };
            }
        }
    }

    /// The reachable blocks in reverse postorder.
    pub(super) fn blocks(&self) -> impl DoubleEndedIterator<Item = Block> {
        self.cfg.reverse_postorder().iter().copied()
    }

    /// The predecessors that a block dominates.
    pub(super) fn latches(&self, block: Block) -> impl Iterator<Item = Block> {
        let sources = self.cfg.predecessors(block).iter().copied();
        sources.filter(move |&source| self.dominators.dominates(block, source))
    }

    /// The other predecessors.
    pub(super) fn entries(&self, block: Block) -> impl Iterator<Item = Block> {
        let sources = self.cfg.predecessors(block).iter().copied();
        sources.filter(move |&source| !self.dominators.dominates(block, source))
    }

    /// Whether an edge runs against reverse postorder.
    pub(super) fn retreats(&self, source: Block, target: Block) -> bool {
        self.cfg.position(source) >= self.cfg.position(target)
    }

    /// For an edge, the sibling of its target in the dominator tree that dominates its source.
    /// There is none if the source is the target's parent.
    pub(super) fn sibling_above(&self, source: Block, target: Block) -> Option<Block> {
        self.ancestry.level_with(source, target)
    }
}
