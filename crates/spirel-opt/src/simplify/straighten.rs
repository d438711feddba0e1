//! Joining blocks that always run one after the other.

use std::mem::take;

use spirel_ir::{Block, Function, Inst, SideTable, View};

use super::branches::terminator_of;

pub(super) fn join_blocks(function: &mut Function) {
    // Being named by a header counts twice, so that merge blocks and continue targets stay.
    let mut references = SideTable::filled(function.block_count(), 0_u32);
    for block in function.blocks() {
        function[block].successors().for_each(|next| references[next] += 1);
        function[block].merge_targets().for_each(|target| references[target] += 2);
    }
    let mut order: Vec<Block> = function.blocks().collect();
    let count = order.len();
    order.retain(|&head| {
        let mut insts: Option<Vec<Inst>> = None;
        while let Some(tail) = joinable_successor(function, head).filter(|&tail| references[tail] == 1) {
            insts.get_or_insert_with(|| function.insts(head).collect()).extend(function.insts(tail));
            absorb(function, head, tail);
        }
        if let Some(insts) = insts {
            function.set_insts(head, insts);
        }
        function[head].terminator.is_some()
    });
    if order.len() != count {
        function.set_block_order(&order);
        function.sweep();
    }
}

fn joinable_successor(function: &Function, head: Block) -> Option<Block> {
    let View::Jump = terminator_of(function, head) else { return None };
    let tail = function[head].edges[0].target;
    // A loop header can open no selection, and must end in a branch.
    let suits_header = function[tail].selection_merge.is_none()
        && matches!(terminator_of(function, tail), View::Jump | View::Branch { .. });
    let fits = function[tail].loop_merge.is_none() && (function[head].loop_merge.is_none() || suits_header);
    (fits && tail != head && function[tail].params.is_empty()).then_some(tail)
}

/// Gives `head` the ending of `tail`, and leaves `tail` with nothing.
fn absorb(function: &mut Function, head: Block, tail: Block) {
    function.set_insts(tail, []);
    let terminator = function[tail].terminator.take();
    if let Some(jump) = std::mem::replace(&mut function[head].terminator, terminator) {
        function.remove(jump);
    }
    function[head].edges = take(&mut function[tail].edges);
    function[head].selection_merge = function[tail].selection_merge.take();
}
