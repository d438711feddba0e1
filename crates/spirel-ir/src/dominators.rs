//! The dominator tree, by Lengauer and Tarjan's algorithm with path compression.
//!
//! The simpler iterative algorithm is quadratic on long runs of checks that share one failure
//! block, which is what bounds-checked languages emit.

use crate::{Block, Cfg, SideTable};

/// Which blocks lie on every path from the entry to which others.
#[derive(Clone, Debug)]
pub struct Dominators {
    nodes: SideTable<Block, Node>,
}

/// A block's subtree is the `size` numbers from `first`. An unreachable block has none.
#[derive(Clone, Copy, Debug, Default)]
struct Node {
    parent: Option<Block>,
    first: u32,
    size: u32,
}

impl Dominators {
    /// The dominators of a graph.
    pub fn of(cfg: &Cfg) -> Self {
        let mut nodes: SideTable<Block, Node> = SideTable::filled(cfg.block_count(), Node::default());
        let search = Search::run(cfg);
        for vertex in search.vertices.iter().skip(1).rev() {
            let parent = search.vertices[vertex.dominator as usize].block;
            nodes[vertex.block].parent = Some(parent);
            nodes[vertex.block].size += 1;
            nodes[parent].size += nodes[vertex.block].size;
        }
        let mut next_free = SideTable::filled(cfg.block_count(), 1);
        nodes[search.vertices[0].block].size += 1;
        for &block in cfg.reverse_postorder() {
            if let Some(parent) = nodes[block].parent {
                nodes[block].first = next_free[parent];
                next_free[parent] += nodes[block].size;
                next_free[block] = nodes[block].first + 1;
            }
        }
        Self { nodes }
    }

    /// The immediate dominator of a reachable block other than the entry.
    #[inline]
    pub fn parent(&self, block: Block) -> Option<Block> {
        self.nodes[block].parent
    }

    /// Whether `above` dominates the reachable block `below`, or is it. This takes constant time.
    #[inline]
    pub fn dominates(&self, above: Block, below: Block) -> bool {
        let (above, below) = (self.nodes[above], self.nodes[below]);
        below.size != 0 && below.first.wrapping_sub(above.first) < above.size
    }

    /// The positions in [`Self::preorder`] of the blocks that a block dominates, itself first.
    #[inline]
    pub fn subtree(&self, block: Block) -> std::ops::Range<usize> {
        let node = self.nodes[block];
        node.first as usize..(node.first + node.size) as usize
    }

    /// The reachable blocks, each directly before those it dominates; siblings in reverse postorder.
    pub fn preorder(&self) -> Vec<Block> {
        let mut order = vec![None; self.nodes.len()];
        for (block, node) in self.nodes.iter().filter(|(_, node)| node.size != 0) {
            order[node.first as usize] = Some(block);
        }
        order.into_iter().flatten().collect()
    }
}

/// A reachable block. The numbers are positions in depth-first preorder.
#[derive(Clone, Copy)]
struct Vertex {
    block: Block,
    /// The parent in the search tree, later moved up by path compression.
    ancestor: u32,
    semidominator: u32,
    /// The vertex with the least semidominator on the compressed path to `ancestor`.
    best: u32,
    dominator: u32,
    /// The vertices that have this semidominator form a list.
    first_in_bucket: u32,
    next_in_bucket: u32,
}

struct Search {
    vertices: Vec<Vertex>,
    path: Vec<u32>,
}

const END: u32 = u32::MAX;

impl Search {
    fn run(cfg: &Cfg) -> Self {
        let (mut search, numbers) = Self::number(cfg);
        for current in (0..search.vertices.len() as u32).rev() {
            search.empty_bucket(current);
            if current == 0 {
                break;
            }
            let mut semidominator = current;
            for &predecessor in cfg.predecessors(search.at(current).block) {
                let best = search.best_above(numbers[predecessor], current);
                semidominator = semidominator.min(search.at(best).semidominator);
            }
            search.at(current).semidominator = semidominator;
            search.at(current).next_in_bucket = search.at(semidominator).first_in_bucket;
            search.at(semidominator).first_in_bucket = current;
        }
        for current in 1..search.vertices.len() as u32 {
            let Vertex { dominator, semidominator, .. } = *search.at(current);
            if dominator != semidominator {
                search.at(current).dominator = search.at(dominator).dominator;
            }
        }
        search
    }

    fn number(cfg: &Cfg) -> (Self, SideTable<Block, u32>) {
        let mut numbers = SideTable::filled(cfg.block_count(), END);
        let mut vertices = Vec::with_capacity(cfg.reverse_postorder().len());
        let mut stack = vec![(cfg.reverse_postorder()[0], 0)];
        while let Some((block, ancestor)) = stack.pop() {
            if numbers[block] != END {
                continue;
            }
            let own = vertices.len() as u32;
            numbers[block] = own;
            let (first_in_bucket, next_in_bucket) = (END, END);
            vertices.push(Vertex {
                block,
                ancestor,
                semidominator: own,
                best: own,
                dominator: 0,
                first_in_bucket,
                next_in_bucket,
            });
            stack.extend(cfg.successors(block).iter().map(|&next| (next, own)));
        }
        (Self { vertices, path: Vec::new() }, numbers)
    }

    #[inline]
    fn at(&mut self, number: u32) -> &mut Vertex {
        &mut self.vertices[number as usize]
    }

    /// Gives each vertex with this semidominator its dominator, or a vertex that has the same one.
    fn empty_bucket(&mut self, semidominator: u32) {
        let mut member = self.at(semidominator).first_in_bucket;
        while member != END {
            let best = self.best_above(member, semidominator);
            self.at(member).dominator =
                if self.at(best).semidominator < semidominator { best } else { semidominator };
            member = self.at(member).next_in_bucket;
        }
    }

    /// The vertex of least semidominator among `start` and its ancestors numbered above `floor`.
    fn best_above(&mut self, start: u32, floor: u32) -> u32 {
        let mut top = start;
        while top > floor && self.at(top).ancestor > floor {
            self.path.push(top);
            top = self.at(top).ancestor;
        }
        while let Some(below) = self.path.pop() {
            let (Vertex { ancestor, best, .. }, own_best) = (*self.at(top), self.at(below).best);
            if self.at(best).semidominator < self.at(own_best).semidominator {
                self.at(below).best = best;
            }
            self.at(below).ancestor = ancestor;
            top = below;
        }
        self.at(start).best
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Handle;

    #[test]
    fn agrees_with_deleting_each_block() {
        for seed in 0..2_000 {
            let mut rng = fastrand::Rng::with_seed(seed);
            let count = rng.usize(1..14);
            let edges: Vec<Vec<Block>> = (0..count)
                .map(|_| (0..rng.usize(0..4)).map(|_| Block::new(rng.usize(..count))).collect())
                .collect();
            let without = |deleted: Option<Block>| {
                Cfg::from_successors(count, Block::new(0), |block, list| {
                    list.extend(edges[block.index()].iter().filter(|_| Some(block) != deleted));
                })
            };
            let cfg = without(None);
            let dominators = Dominators::of(&cfg);
            for &above in cfg.reverse_postorder() {
                let rest = without(Some(above));
                for &below in cfg.reverse_postorder() {
                    let expected = above == below || !rest.is_reachable(below);
                    assert_eq!(dominators.dominates(above, below), expected, "seed {seed}");
                }
            }
        }
    }
}
