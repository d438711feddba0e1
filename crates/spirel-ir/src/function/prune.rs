//! Restoring the order of blocks, and dropping dead ones, after edges have changed.

use smallvec::{SmallVec, smallvec};
use spirv::Op;

use super::{Block, Edge, Function, Inst};
use crate::{Cfg, Context, Edges, Operand, SideTable};

impl Function {
    /// Puts the blocks in reverse postorder and removes those that control cannot reach. A dead
    /// merge block or continue target is emptied instead.
    ///
    /// Returns false, having removed nothing, if that would cut a live continue construct off from
    /// its loop's back edge.
    pub fn prune_blocks(&mut self, cx: &Context) -> bool {
        if self.blocks().nth(1).is_none() {
            return true;
        }
        let live = Cfg::of(self, Edges::Executable);
        let has_dead = self.blocks().any(|block| !live.is_reachable(block));
        let can_prune = !has_dead || self.back_edges_are_live(&live);
        if has_dead && can_prune {
            for &header in live.reverse_postorder() {
                self.empty_dead_targets(cx, header, &live);
            }
        }
        let with_merges = self.has_merges().then(|| Cfg::of(self, Edges::Structural));
        let structure = with_merges.as_ref().unwrap_or(&live);
        let mut order = structure.reverse_postorder().to_vec();
        if !follows_dominators(&live, structure) {
            order.sort_by_key(|&block| live.position(block).unwrap_or(usize::MAX));
        }
        if !can_prune {
            order.extend(self.blocks().filter(|&block| !structure.is_reachable(block)));
        }
        if !self.blocks().eq(order.iter().copied()) {
            self.set_block_order(&order);
        }
        if has_dead {
            self.drop_dangling_debug_info();
        }
        can_prune
    }

    fn back_edges_are_live(&self, live: &Cfg) -> bool {
        let mut repeats = SideTable::filled(self.block_count(), false);
        for &block in live.reverse_postorder() {
            for next in self[block].successors() {
                repeats[next] |= live.position(next) <= live.position(block);
            }
        }
        live.reverse_postorder().iter().all(|&header| {
            self[header].loop_merge.is_none_or(|it| repeats[header] || !live.is_reachable(it.continue_target))
        })
    }

    fn empty_dead_targets(&mut self, cx: &Context, header: Block, live: &Cfg) {
        let mut targets =
            self[header].merge_targets().map(|it| Some(it).filter(|&it| !live.is_reachable(it)));
        if let Some(merge) = targets.next().flatten() {
            self.empty_block(merge);
            self.set_terminator(merge, Op::Unreachable, &[], SmallVec::new());
        }
        if let Some(continue_target) = targets.next().flatten() {
            self.empty_block(continue_target);
            let types = self[header].params.iter().filter_map(|&param| self[param].ty);
            let edge = Edge::new(header, types.map(|ty| cx.undef(ty).into()));
            self.set_terminator(continue_target, Op::Branch, &[Operand::Edge(0)], smallvec![edge]);
        }
    }

    fn empty_block(&mut self, block: Block) {
        let params = std::mem::take(&mut self[block].params);
        let dead: Vec<Inst> = self.insts(block).chain(params).collect();
        dead.into_iter().for_each(|inst| self.remove(inst));
        (self[block].loop_merge, self[block].selection_merge) = (None, None);
    }
}

/// Whether each live block has a live predecessor before it in the structural order. One may not,
/// if an annotation that the structurizer has yet to drop names a block outside its construct.
fn follows_dominators(live: &Cfg, structure: &Cfg) -> bool {
    live.reverse_postorder()[1..].iter().all(|&block| {
        live.predecessors(block).iter().any(|&source| structure.position(source) < structure.position(block))
    })
}
