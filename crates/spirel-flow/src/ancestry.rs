//! Climbing a tree in logarithmic time, with one skew-binary jump pointer for each node.

use spirel_ir::{Block, Cfg, Dominators, Handle, SideTable};

use crate::work;

/// A tree that grows at its leaves.
pub(crate) struct Ancestry<K>(SideTable<K, Link<K>>);

#[derive(Clone, Copy)]
struct Link<K> {
    /// The root is its own parent.
    parent: K,
    jump: K,
    depth: u32,
}

impl Ancestry<Block> {
    pub(crate) fn of_dominators(cfg: &Cfg, dominators: &Dominators) -> Self {
        let mut ancestry = Self::new(cfg.reverse_postorder()[0], cfg.block_count());
        for &block in cfg.reverse_postorder() {
            if let Some(parent) = dominators.parent(block) {
                ancestry.attach(block, parent);
            }
        }
        ancestry
    }
}

impl<K: Handle> Ancestry<K> {
    /// Just a root, with room for `count` nodes.
    pub(crate) fn new(root: K, count: usize) -> Self {
        Self(SideTable::filled(count, Link { parent: root, jump: root, depth: 0 }))
    }

    pub(crate) fn attach(&mut self, node: K, parent: K) {
        let above = self.0[parent];
        let landing = self.0[above.jump];
        let doubles = above.depth - landing.depth == landing.depth - self.0[landing.jump].depth;
        self.0[node] =
            Link { parent, jump: if doubles { landing.jump } else { parent }, depth: above.depth + 1 };
    }

    /// The highest ancestor up to which `holds` does, or else the node itself.
    pub(crate) fn climb(&self, mut node: K, holds: impl Fn(K) -> bool) -> K {
        loop {
            work::count(1);
            let Link { parent, jump, .. } = self.0[node];
            match [jump, parent].into_iter().find(|&above| above != node && holds(above)) {
                Some(above) => node = above,
                None => return node,
            }
        }
    }

    /// The ancestor of `node`, or itself, that is as deep as `peer`.
    pub(crate) fn level_with(&self, node: K, peer: K) -> Option<K> {
        let deep_enough = |node: K| self.0[node].depth >= self.0[peer].depth;
        deep_enough(node).then(|| self.climb(node, deep_enough))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn agrees_with_following_parents() {
        let mut rng = fastrand::Rng::with_seed(0);
        let mut ancestry = Ancestry::new(Block::new(0), 300);
        let mut paths = vec![vec![Block::new(0)]];
        for index in 1..300_usize {
            let parent = rng.usize(index.saturating_sub(4)..index);
            ancestry.attach(Block::new(index), Block::new(parent));
            paths.push([&paths[parent][..], &[Block::new(index)]].concat());
        }
        for (node, path) in paths.iter().enumerate() {
            for (peer, peer_path) in paths.iter().enumerate() {
                let found = ancestry.level_with(Block::new(node), Block::new(peer));
                assert_eq!(found, path.get(peer_path.len() - 1).copied());
            }
        }
    }
}
