//! A snapshot of a function's control-flow graph.

use crate::{Block, Function, Handle, SideTable};

/// Which edges a [`Cfg`] has.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Edges {
    /// Those that control can take: the view for SSA.
    Executable,
    /// Those, and from each header to its merge block and continue target: the view for structure.
    Structural,
}

/// The blocks that the entry reaches, with their successors and predecessors.
#[derive(Clone, Debug)]
pub struct Cfg {
    successors: Adjacency,
    predecessors: Adjacency,
    reverse_postorder: Vec<Block>,
    positions: SideTable<Block, u32>,
}

/// For each block a run of neighbours, all in one vector.
#[derive(Clone, Debug)]
struct Adjacency {
    starts: Vec<u32>,
    neighbours: Vec<Block>,
}

const UNREACHED: u32 = u32::MAX;

impl Cfg {
    /// The graph of a function with a body.
    pub fn of(function: &Function, edges: Edges) -> Self {
        let entry = function.entry().expect("a function with a body");
        Self::from_successors(function.block_count(), entry, |block, list| {
            // Visiting merges first puts each after its construct in reverse postorder.
            if edges == Edges::Structural {
                list.extend(function[block].merge_targets());
            }
            list.extend(function[block].successors().rev());
        })
    }

    /// Any graph of `count` blocks. `successors` appends those of one block to the list; those
    /// that it gives first come last in reverse postorder.
    pub fn from_successors(
        count: usize,
        entry: Block,
        mut successors: impl FnMut(Block, &mut Vec<Block>),
    ) -> Self {
        let mut forward =
            Adjacency { starts: Vec::with_capacity(count + 1), neighbours: Vec::with_capacity(2 * count) };
        forward.starts.push(0);
        for index in 0..count {
            successors(Block::new(index), &mut forward.neighbours);
            forward.starts.push(forward.neighbours.len() as u32);
        }
        let mut positions = SideTable::filled(count, UNREACHED);
        let mut order = Vec::with_capacity(count);
        let mut stack = vec![(entry, forward.of(entry).iter())];
        positions[entry] = 0;
        while let Some((block, rest)) = stack.last_mut() {
            if let Some(&next) = rest.find(|&&next| positions[next] == UNREACHED) {
                positions[next] = 0;
                stack.push((next, forward.of(next).iter()));
            } else {
                order.push(*block);
                stack.pop();
            }
        }
        order.reverse();
        for (position, &block) in order.iter().enumerate() {
            positions[block] = position as u32;
        }
        Self {
            predecessors: forward.reversed(&order),
            successors: forward,
            reverse_postorder: order,
            positions,
        }
    }

    /// The size of a side table of its blocks.
    pub fn block_count(&self) -> usize {
        self.positions.len()
    }

    /// The reachable blocks, each before its successors except along back edges.
    pub fn reverse_postorder(&self) -> &[Block] {
        &self.reverse_postorder
    }

    /// A block's position in reverse postorder, if it is reachable.
    #[inline]
    pub fn position(&self, block: Block) -> Option<usize> {
        self.positions
            .get(block)
            .filter(|&&position| position != UNREACHED)
            .map(|&position| position as usize)
    }

    /// Whether the entry reaches a block.
    #[inline]
    pub fn is_reachable(&self, block: Block) -> bool {
        self.position(block).is_some()
    }

    /// The successors of a block. In the structural view one may be listed twice.
    #[inline]
    pub fn successors(&self, block: Block) -> &[Block] {
        self.successors.of(block)
    }

    /// The reachable predecessors of a block, in reverse postorder.
    #[inline]
    pub fn predecessors(&self, block: Block) -> &[Block] {
        self.predecessors.of(block)
    }
}

impl Adjacency {
    #[inline]
    fn of(&self, block: Block) -> &[Block] {
        &self.neighbours[self.starts[block.index()] as usize..self.starts[block.index() + 1] as usize]
    }

    /// The edges that leave `sources`, turned around by a counting sort.
    fn reversed(&self, sources: &[Block]) -> Self {
        let mut starts = vec![0; self.starts.len()];
        for target in sources.iter().flat_map(|&source| self.of(source)) {
            starts[target.index()] += 1;
        }
        let mut total = 0;
        for start in &mut starts {
            total += *start;
            *start = total;
        }
        let mut neighbours = vec![Block::new(0); total as usize];
        for &source in sources.iter().rev() {
            for target in self.of(source) {
                starts[target.index()] -= 1;
                neighbours[starts[target.index()] as usize] = source;
            }
        }
        Self { starts, neighbours }
    }
}
