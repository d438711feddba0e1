//! The edges that lead to each block.

use std::ops::Index;

use smallvec::SmallVec;

use crate::{Block, Function, SideTable, Value};

/// A snapshot of the edges into each block, those from dead blocks included.
#[derive(Clone, Debug)]
pub struct Incoming(SideTable<Block, SmallVec<[Arrival; 2]>>);

/// One edge into a block.
#[derive(Clone, Copy, Debug)]
pub struct Arrival {
    /// The block that it leaves.
    pub from: Block,
    /// Its position among that block's edges.
    pub edge: usize,
}

impl Incoming {
    /// Lists the edges of a function as they are now.
    pub fn of(function: &Function) -> Self {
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

    #[inline]
    fn index(&self, block: Block) -> &[Arrival] {
        &self.0[block]
    }
}

impl Arrival {
    /// What the edge passes for the parameter at `position`.
    #[inline]
    pub fn arg(self, function: &Function, position: usize) -> Value {
        function[self.from].edges[self.edge].args[position]
    }
}
