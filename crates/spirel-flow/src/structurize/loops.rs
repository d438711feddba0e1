//! Which blocks each loop of a reducible graph holds.
//!
//! An unannotated loop is the minimal one: the blocks that reach its back edge. An annotated one
//! holds all that its header dominates and its merge does not lead to, so that the code before a
//! `break` still runs inside it. Either also takes in its own dead ends, such as the panic of a
//! bounds check: no invocation comes back from one, and a loop with one exit needs no selector.

use spirel_ir::{Block, Function, Handle, Op, SideTable};

use super::graph::Graph;
use super::hints::Hints;
use crate::work;

/// The loops of a function, each named by its header.
pub(super) struct Loops(SideTable<Block, Place>);

#[derive(Clone, Copy, Default)]
struct Place {
    is_header: bool,
    around: Option<Block>,
    above: Option<Block>,
    /// A link towards the outermost loop found so far around the block.
    leader: Option<Block>,
}

impl Loops {
    /// Finds the loops from the inside out, shrinking each to its header, as Tarjan does.
    pub(super) fn of(function: &Function, graph: &Graph, hints: &mut Hints) -> Self {
        let mut loops = Self(SideTable::filled(graph.cfg.block_count(), Place::default()));
        let mut declared = declared_members(graph, hints);
        let (mut pending, mut members) = (Vec::new(), Vec::new());
        for header in graph.blocks().rev() {
            pending.extend(graph.latches(header));
            loops.0[header].is_header = !pending.is_empty() || hints.of(header).is_loop;
            if !loops.is_header(header) {
                continue;
            }
            pending.extend(dead_ends(function, graph, header));
            while let Some((_, block)) =
                declared.pop_if(|(position, _)| graph.cfg.position(header) == *position)
            {
                pending.push(block);
            }
            while let Some(block) = pending.pop() {
                let member = loops.leader(block);
                if member != header && loops.0[member].around.replace(header).is_none() {
                    members.push(member);
                    pending.extend(graph.entries(member).chain(dead_ends(function, graph, member)));
                }
            }
            members.iter().for_each(|&member| loops.find_above(graph, member));
            for member in members.drain(..) {
                loops.0[member].leader = Some(header);
                if !loops.is_header(member) {
                    hints.move_loop_control(member, header);
                }
            }
        }
        for block in graph.blocks() {
            if loops.around(block).is_none() {
                loops.find_above(graph, block);
            }
        }
        loops
    }

    pub(super) fn is_header(&self, block: Block) -> bool {
        self.0[block].is_header
    }

    /// The innermost loop that holds a block and that it does not head.
    pub(super) fn around(&self, block: Block) -> Option<Block> {
        self.0[block].around
    }

    /// The immediate dominator of a block, or the outermost loop that holds the dominator but not the block.
    pub(super) fn above(&self, block: Block) -> Option<Block> {
        self.0[block].above
    }

    fn find_above(&mut self, graph: &Graph, block: Block) {
        self.0[block].above = graph.dominators.parent(block).map(|parent| self.leader(parent));
    }

    fn leader(&mut self, mut block: Block) -> Block {
        while let Some(next) = self.0[block].leader {
            work::count(1);
            let further = self.0[next].leader.unwrap_or(next);
            self.0[block].leader = Some(further);
            block = further;
        }
        block
    }
}

/// The successors that end in `OpUnreachable` and that no other edge leads to.
fn dead_ends(function: &Function, graph: &Graph, block: Block) -> impl Iterator<Item = Block> {
    function[block].successors().filter(|&next| {
        function[next].terminator.is_some_and(|terminator| function[terminator].op == Op::Unreachable)
            && graph.cfg.predecessors(next).len() == 1
    })
}

/// Each block that is in an annotated loop, after the position of the innermost one's header, sorted by that.
fn declared_members(graph: &Graph, hints: &mut Hints) -> Vec<(Option<usize>, Block)> {
    let mut follows_loop = SideTable::filled(graph.cfg.block_count(), false);
    for block in graph.blocks() {
        let Some(hint) = graph.dominators.parent(block).map(|parent| hints.of(parent)) else { continue };
        let comes_from_merge = |source| graph.sibling_above(source, block).is_some_and(|it| follows_loop[it]);
        follows_loop[block] =
            hint.is_loop && (hint.merge == Some(block) || graph.entries(block).any(comes_from_merge));
    }
    let mut around: SideTable<Block, Option<Block>> = SideTable::filled(graph.cfg.block_count(), None);
    let mut members = Vec::new();
    for block in graph.blocks() {
        if let Some(merge) = hints.of(block).merge.filter(|_| hints.of(block).is_loop)
            && graph
                .latches(block)
                .any(|latch| graph.sibling_above(latch, merge).is_some_and(|it| follows_loop[it]))
        {
            hints.forget(block);
        }
        let Some(parent) = graph.dominators.parent(block) else { continue };
        around[block] =
            if hints.of(parent).is_loop && !follows_loop[block] { Some(parent) } else { around[parent] };
        members.extend(around[block].map(|header| (graph.cfg.position(header), block)));
    }
    members.sort_unstable_by_key(|&(position, block)| (position, block.index()));
    members
}
