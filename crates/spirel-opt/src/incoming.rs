//! The edges that lead to each block.

use std::ops::Index;

use smallvec::SmallVec;
use spirel_ir::{Block, Function, SideTable, Value};

/// A snapshot of the edges into each block, those from dead blocks included.
pub(crate) struct Incoming(SideTable<Block, SmallVec<[Arrival; 2]>>);

/// One edge: its source, and its position among the source's edges.
#[derive(Clone, Copy)]
pub(crate) struct Arrival {
    pub(crate) from: Block,
    pub(crate) edge: usize,
}

impl Incoming {
    pub(crate) fn of(function: &Function) -> Self {
        let mut arrivals = SideTable::filled(function.block_count(), SmallVec::new());
        for from in function.blocks() {
            for (edge, target) in function[from].successors().enumerate() {
                arrivals[target].push(Arrival { from, edge });
            }
        }
        Self(arrivals)
    }
}

impl Index<Block> for Incoming {
    type Output = [Arrival];

    fn index(&self, block: Block) -> &[Arrival] {
        &self.0[block]
    }
}

impl Arrival {
    /// What the edge passes for the parameter at `position`.
    pub(crate) fn arg(self, function: &Function, position: usize) -> Value {
        function[self.from].edges[self.edge].args[position]
    }
}
