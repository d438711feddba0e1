//! Cycles in unreachable code, which `spirv-val` defines by the order of its own search.

use spirel_ir::{Block, Cfg, Function, Handle, Operand, SideTable};

/// Whether every back edge leads to a loop header, in unreachable code too.
#[cold]
pub(super) fn only_loops_close_cycles(function: &Function) -> bool {
    let mut is_target = SideTable::filled(function.block_count(), false);
    for block in function.blocks() {
        function[block]
            .successors()
            .chain(function[block].merge_targets())
            .for_each(|it| is_target[it] = true);
    }
    let roots: Vec<Block> =
        function.blocks().filter(|&block| !is_target[block]).chain(function.blocks()).collect();
    let cfg = search(function, &roots);
    function.blocks().all(|block| {
        let mut behind =
            function[block].successors().filter(|&target| cfg.position(target) <= cfg.position(block));
        behind.all(|target| function[target].loop_merge.is_some())
    })
}

/// Searches from each root in turn, and takes edges in the order of the operands that name them.
/// The first block of the result is a stand-in that leads to the roots.
fn search(function: &Function, roots: &[Block]) -> Cfg {
    let start = Block::new(function.block_count());
    Cfg::from_successors(function.block_count() + 1, start, |block, list| {
        if block == start {
            return list.extend(roots);
        }
        let data = &function[block];
        list.extend(data.merge_targets());
        for operand in data.terminator.map_or(&[][..], |terminator| function.operands(terminator)) {
            if let &Operand::Edge(position) = operand {
                list.push(data.edges[position as usize].target);
            }
        }
    })
}
