//! What the branches above a block have already decided.

use rustc_hash::FxHashMap;
use spirel_ir::{Block, Cfg, Context, Dominators, Function, SideTable, Type, Value, View};

use super::branches::terminator_of;

/// Follows a walk down the dominator tree.
pub(super) struct Decisions {
    cfg: Cfg,
    /// A condition or selector, and the constant that it must be for control to enter each block.
    on_entry: SideTable<Block, Option<(Value, Value)>>,
    /// The latest such block for each condition or selector.
    latest: FxHashMap<Value, (Block, Value)>,
}

impl Decisions {
    pub(super) fn new(cfg: Cfg) -> Self {
        Self { on_entry: SideTable::filled(cfg.block_count(), None), cfg, latest: FxHashMap::default() }
    }

    pub(super) fn enter(&mut self, block: Block) {
        if let Some((value, constant)) =
            self.on_entry[block].filter(|_| self.cfg.predecessors(block).len() == 1)
        {
            self.latest.insert(value, (block, constant));
        }
    }

    /// Notes what each edge from `block` means. `ty` is that of the value that it branches on.
    pub(super) fn leave(&mut self, cx: &Context, function: &Function, block: Block, ty: Type) {
        let target = |edge: usize| function[block].edges[edge].target;
        match terminator_of(function, block) {
            View::Branch { condition, if_true, if_false } if if_true != if_false => {
                self.on_entry[target(if_true)] = Some((condition, cx.bool(true).into()));
                self.on_entry[target(if_false)] = Some((condition, cx.bool(false).into()));
            }
            View::Switch { selector, default, cases } => {
                let mut is_shared = vec![false; function[block].edges.len()];
                is_shared[default] = true;
                for (case, edge) in cases.iter() {
                    let is_alone = !std::mem::replace(&mut is_shared[edge], true);
                    self.on_entry[target(edge)] = is_alone.then(|| (selector, cx.scalar(ty, case).into()));
                }
            }
            _ => {}
        }
    }

    /// The constant that a value is sure to be in a block.
    pub(super) fn get(&self, dominators: &Dominators, value: Value, block: Block) -> Option<Value> {
        self.latest
            .get(&value)
            .filter(|&&(since, _)| dominators.dominates(since, block))
            .map(|&(_, constant)| constant)
    }
}
