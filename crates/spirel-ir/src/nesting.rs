//! Which constructs each block lies in, derived from the merge annotations.

use spirv::Op;

use crate::{Block, Cfg, Dominators, Edges, Function, SideTable};

/// The constructs around a block. A header lies outside its own construct.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Enclosure {
    /// The header of the innermost loop or selection.
    pub header: Option<Block>,
    /// The header of the innermost loop or switch.
    pub breakable: Option<Block>,
    /// Whether the block is part of a continue construct, at any depth.
    pub in_continue: bool,
    /// The number of loops and selections.
    pub depth: u32,
}

impl Enclosure {
    /// The enclosure of every block of a function with a body.
    pub fn of_blocks(function: &Function) -> SideTable<Block, Self> {
        let mut enclosures = SideTable::filled(function.block_count(), Self::default());
        if !function.has_merges() {
            return enclosures;
        }
        let cfg = Cfg::of(function, Edges::Structural);
        let dominators = Dominators::of(&cfg);
        let mut placed = SideTable::filled(function.block_count(), false);
        for &block in cfg.reverse_postorder() {
            if let Some(parent) = dominators.parent(block).filter(|_| !placed[block]) {
                enclosures[block] = enclosures[parent].within(function, parent);
            }
            let outside = enclosures[block];
            let continued = Self { in_continue: true, ..outside.within(function, block) };
            for (target, enclosure) in function[block].merge_targets().zip([outside, continued]) {
                if target != block {
                    (enclosures[target], placed[target]) = (enclosure, true);
                }
            }
        }
        enclosures
    }

    /// The enclosure of what follows `block`, whose own enclosure this is.
    fn within(self, function: &Function, block: Block) -> Self {
        let data = &function[block];
        if data.merge_targets().next().is_none() {
            return self;
        }
        let is_switch = data.terminator.is_some_and(|inst| function[inst].op == Op::Switch);
        let breakable = if is_switch || data.loop_merge.is_some() { Some(block) } else { self.breakable };
        Self { header: Some(block), breakable, depth: self.depth + 1, ..self }
    }
}

impl Function {
    /// Whether any block has a loop or selection annotation.
    pub fn has_merges(&self) -> bool {
        self.blocks().any(|block| self[block].merge_targets().next().is_some())
    }
}
