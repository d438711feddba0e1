//! The dominator tree with each loop as one node, and the plan for what follows what.
//!
//! A child that only its parent's terminator leads to is an *arm*. Any other is a *follower*: it
//! comes after the parent's construct has merged. Followers stand in *tiers*, each after those
//! that lead to it, so that many joins become siblings and not a nest.

use smallvec::SmallVec;
use spirel_grammar::MAX_CASES;
use spirel_ir::{Block, Function, Handle, Op, SideTable, Table, handle};

use super::graph::Graph;
use super::hints::Hints;
use super::loops::Loops;
use crate::ancestry::Ancestry;

/// Up to this many edges reach a join through nested `if`s. More break out of a `switch (0)`.
const MAX_INFLOW: usize = 8;
/// A subtree with more blocks than this is worth a test that saves it a level of nesting.
const SMALL_WEIGHT: u32 = 8;
/// Below this much nesting the rest of a subtree is laid out flat.
const NESTING_ALLOWANCE: u32 = 640;
/// An unannotated level may come to two wrappers and a nest of [`MAX_INFLOW`] selections.
const UNANNOTATED_LEVEL_COST: u32 = 10;

handle! {
    /// A block or a loop. Nodes are numbered so that only back edges lead to lower ones.
    pub(super) struct Node;
}

/// The nodes of a function. The first is the root.
pub(super) struct Tree<'a> {
    pub(super) nodes: Table<Node, NodeData>,
    graph: &'a Graph,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Kind {
    /// A loop, whose only arm is its header block, with the continue target that it keeps.
    Loop(Option<Block>),
    /// A block with one successor or none.
    Straight,
    If,
    Switch,
}

pub(super) struct NodeData {
    pub(super) block: Block,
    pub(super) kind: Kind,
    /// Whether the input made it a construct.
    pub(super) is_annotated: bool,
    pub(super) arms: SmallVec<[Node; 4]>,
    /// Sorted by tier.
    pub(super) followers: SmallVec<[Node; 4]>,
    /// Its tier among its siblings. An arm's is zero.
    pub(super) tier: u32,
    /// The number of nodes in its subtree.
    pub(super) weight: u32,
    /// Whether a `switch (0)` around the block and its arms lets them break to the first tier.
    pub(super) is_wrapped: bool,
    /// The edges from the block and its arms to its followers, as a source and a follower.
    inflow: SmallVec<[(Block, Node); 2]>,
    /// The `if` whose merge is reached by running off the end of this subtree.
    falls_into: Option<Node>,
}

impl NodeData {
    /// Whether SPIR-V lets any block nested in its construct branch to the merge.
    pub(super) fn is_breakable(&self) -> bool {
        matches!(self.kind, Kind::Loop(_) | Kind::Switch)
    }
}

impl<'a> Tree<'a> {
    pub(super) fn of(function: &Function, graph: &'a Graph, loops: &Loops, hints: &Hints) -> Self {
        let mut tree = Self { nodes: Table::with_capacity(graph.cfg.block_count()), graph };
        tree.grow(function, loops, hints);
        for node in tree.nodes.keys().rev() {
            tree.nodes[node].weight += tree.children(node).map(|child| tree.nodes[child].weight).sum::<u32>();
            tree.order_followers(node, hints);
        }
        tree.flatten_deep_nests();
        for node in tree.nodes.keys() {
            tree.choose_wrappers(node);
        }
        tree
    }

    /// The followers of a node, a tier at a time.
    pub(super) fn tiers(&self, node: Node) -> impl DoubleEndedIterator<Item = &[Node]> {
        self.nodes[node].followers.chunk_by(|&a, &b| self.nodes[a].tier == self.nodes[b].tier)
    }

    /// The last tier, if a `switch (0)` around all before it should let them break straight to it.
    pub(super) fn tier_after_wrapper(&self, node: Node) -> Option<&[Node]> {
        let mut tiers = self.tiers(node);
        tiers.next_back().filter(|_| !self.nodes[node].is_breakable() && tiers.next().is_some())
    }

    /// Whether one side of a node's branch has to run off the end of the node's subtree.
    pub(super) fn falls_out(&self, node: Node, target: Block, is_arm: bool) -> bool {
        let data = &self.nodes[node];
        let join =
            data.falls_into.map(|join| &self.nodes[join]).filter(|it| !it.is_wrapped && !data.is_wrapped);
        join.into_iter().flat_map(|join| &join.inflow).any(|&(source, follower)| match is_arm {
            true => self.graph.dominators.dominates(target, source),
            false => source == data.block && self.nodes[follower].block == target,
        })
    }

    /// The last of the nodes with the largest subtree.
    pub(super) fn heaviest(&self, nodes: &[Node]) -> Option<Node> {
        nodes.iter().copied().max_by_key(|&node| self.nodes[node].weight)
    }

    fn children(&self, node: Node) -> impl Iterator<Item = Node> {
        self.nodes[node].arms.iter().chain(&self.nodes[node].followers).copied()
    }

    /// The follower that is alone in the last tier. It goes on at its parent's depth.
    fn sequel(&self, node: Node) -> Option<Node> {
        self.tiers(node).next_back().filter(|tier| tier.len() == 1).map(|tier| tier[0])
    }

    fn add(&mut self, block: Block, kind: Kind, is_annotated: bool) -> Node {
        let (arms, followers, inflow) = Default::default();
        let (tier, weight, is_wrapped, falls_into) = (0, 1, false, None);
        self.nodes.push(NodeData {
            block,
            kind,
            is_annotated,
            arms,
            followers,
            tier,
            weight,
            is_wrapped,
            inflow,
            falls_into,
        })
    }

    fn grow(&mut self, function: &Function, loops: &Loops, hints: &Hints) {
        let (graph, root) = (self.graph, Node::new(0));
        let mut ancestry = Ancestry::new(root, 2 * graph.cfg.block_count());
        // The node of a loop comes just before that of its header block.
        let loop_of = |header: Node| Node::new(header.index() - 1);
        let mut node_of = SideTable::filled(graph.cfg.block_count(), root);
        for block in graph.blocks() {
            let (hint, around) = (hints.of(block), loops.around(block));
            if let Some(header) = around
                && self.nodes[loop_of(node_of[header])].kind == Kind::Loop(Some(block))
            {
                node_of[block] = node_of[header];
                continue;
            }
            let kept = || kept_continue_target(function, graph, loops, hints, block);
            let whole_loop =
                loops.is_header(block).then(|| self.add(block, Kind::Loop(kept()), hint.is_loop));
            let is_annotated = hint.selection.is_some();
            node_of[block] = self.add(block, kind_of(function, block, is_annotated), is_annotated);
            let Some(above) = loops.above(block) else { continue };
            let leaves_loop = loops.is_header(above) && around != Some(above);
            let parent = if leaves_loop { loop_of(node_of[above]) } else { node_of[above] };
            let node = whole_loop.unwrap_or(node_of[block]);
            ancestry.attach(node, parent);
            if whole_loop.is_some() {
                ancestry.attach(node_of[block], node);
                self.nodes[node].arms.push(node_of[block]);
            }
            if !leaves_loop && graph.entries(block).nth(1).is_none() {
                self.nodes[parent].arms.push(node);
            } else {
                self.add_follower(parent, node, |source| ancestry.level_with(node_of[source], node));
            }
        }
    }

    fn add_follower(&mut self, parent: Node, node: Node, sibling_above: impl Fn(Block) -> Option<Node>) {
        self.nodes[parent].followers.push(node);
        for source in self.graph.entries(self.nodes[node].block) {
            let tier = sibling_above(source).map_or(0, |sibling| self.nodes[sibling].tier);
            self.nodes[node].tier = self.nodes[node].tier.max(tier + 1);
            if tier == 0 && !self.nodes[parent].is_breakable() {
                self.nodes[parent].inflow.push((source, node));
            }
        }
    }

    fn order_followers(&mut self, node: Node, hints: &Hints) {
        let mut followers = std::mem::take(&mut self.nodes[node].followers);
        let merge = hints.of(self.nodes[node].block).merge;
        // A declared merge comes first and alone, so that it stays the merge.
        followers.sort_by_key(|&it| (self.nodes[it].tier, Some(self.nodes[it].block) != merge));
        let (mut tier, mut size, mut last) = (0, 0, None);
        for &follower in &followers {
            let key = Some((self.nodes[follower].tier, Some(self.nodes[follower].block) == merge));
            if std::mem::replace(&mut last, key) != key || size == MAX_CASES {
                (tier, size) = (tier + 1, 0);
            }
            (self.nodes[follower].tier, size) = (tier, size + 1);
        }
        self.nodes[node].followers = followers;
        let data = &self.nodes[node];
        let last_cases = match self.tiers(node).next_back() {
            Some(last) if last.len() > 1 => last,
            None if data.kind == Kind::Switch && !data.is_annotated => &data.arms,
            _ => return,
        };
        let total: u32 = last_cases.iter().map(|&case| self.nodes[case].weight).sum();
        if let Some(main) =
            self.heaviest(last_cases).filter(|&it| self.nodes[it].weight > SMALL_WEIGHT.max(total / 2))
        {
            self.move_to_end(node, main, tier + 1);
        }
    }

    /// Gives a child a tier of its own after all others.
    fn move_to_end(&mut self, node: Node, child: Node, tier: u32) {
        let data = &mut self.nodes[node];
        data.arms.retain(|arm| *arm != child);
        data.followers.retain(|follower| *follower != child);
        data.followers.push(child);
        self.nodes[child].tier = tier;
    }

    /// Makes each node that lies too deep the host of all the followers below it, up to the next loop.
    /// What remains are trees of arms, which nest only as deep as the logarithm of their size.
    fn flatten_deep_nests(&mut self) {
        let mut costs = SideTable::filled(self.nodes.len(), 0);
        let mut hosts: SideTable<Node, Option<Node>> = SideTable::filled(self.nodes.len(), None);
        for node in self.nodes.keys() {
            let data = &self.nodes[node];
            if costs[node] >= NESTING_ALLOWANCE {
                hosts[node].get_or_insert(node);
            }
            let stays_level = match data.followers.is_empty() && !data.is_breakable() && !data.is_annotated {
                true => self.heaviest(&data.arms),
                false => self.sequel(node),
            };
            let level = if data.is_annotated { 1 } else { UNANNOTATED_LEVEL_COST };
            for child in self.children(node) {
                costs[child] = costs[node] + if Some(child) == stays_level { 0 } else { level };
                let is_body = matches!(data.kind, Kind::Loop(_)) && self.nodes[child].tier == 0;
                hosts[child] = hosts[node].filter(|_| !is_body);
            }
            if let Some(host) = hosts[node] {
                self.hand_over_followers(node, host);
            }
        }
        for host in self.nodes.keys().filter(|&node| hosts[node] == Some(node)) {
            self.nodes[host].followers.sort_unstable();
            for (tier, follower) in (1..).zip(self.nodes[host].followers.clone()) {
                self.nodes[follower].tier = tier;
            }
            self.nodes[host].is_wrapped =
                !self.nodes[host].is_breakable() && !self.nodes[host].followers.is_empty();
        }
    }

    fn hand_over_followers(&mut self, node: Node, host: Node) {
        if let Some(main) =
            self.heaviest(&self.nodes[node].arms).filter(|_| self.nodes[node].kind == Kind::Switch)
        {
            self.move_to_end(node, main, 1);
        }
        self.nodes[node].is_annotated = false;
        self.nodes[node].inflow.clear();
        let followers = std::mem::take(&mut self.nodes[node].followers);
        self.nodes[host].followers.extend(followers);
    }

    /// An `if` needs a wrapper unless each edge to its followers comes from the very end of an arm.
    fn choose_wrappers(&mut self, node: Node) {
        let falls_into = self.nodes[node].falls_into;
        let mut arms_fall_into = falls_into;
        if !self.nodes[node].followers.is_empty() {
            let broken_to = self.tier_after_wrapper(node).map(|tier| self.nodes[tier[0]].tier);
            let mut inflow = std::mem::take(&mut self.nodes[node].inflow);
            inflow.retain(|&mut (_, follower)| Some(self.nodes[follower].tier) != broken_to);
            let data = &mut self.nodes[node];
            data.is_wrapped |= data.kind == Kind::Straight || inflow.len() > MAX_INFLOW;
            data.inflow = inflow;
            arms_fall_into = Some(node);
            let sequel = self.sequel(node);
            if let Some(join) = falls_into.filter(|&join| !self.nodes[join].is_wrapped) {
                let holds =
                    |above: Node, source| self.graph.dominators.dominates(self.nodes[above].block, source);
                let is_early = |source| holds(node, source) && !sequel.is_some_and(|it| holds(it, source));
                self.nodes[join].is_wrapped =
                    self.nodes[join].inflow.iter().any(|&(source, _)| is_early(source));
            }
            if let Some(sequel) = sequel {
                self.nodes[sequel].falls_into = falls_into;
            }
        }
        if !self.nodes[node].is_breakable() {
            for arm in self.nodes[node].arms.clone() {
                self.nodes[arm].falls_into = arms_fall_into;
            }
        }
    }
}

fn kind_of(function: &Function, block: Block, is_annotated: bool) -> Kind {
    let data = &function[block];
    match data.terminator.and_then(|terminator| function[terminator].op.spv()) {
        _ if data.edges.len() < 2 && !is_annotated => Kind::Straight,
        Some(Op::Switch) => Kind::Switch,
        _ => Kind::If,
    }
}

/// A loop's declared continue target, if that one block is a whole continue construct.
/// Any other becomes a merge block at the end of the body.
fn kept_continue_target(
    function: &Function,
    graph: &Graph,
    loops: &Loops,
    hints: &Hints,
    header: Block,
) -> Option<Block> {
    let target = hints.of(header).continue_target?;
    let is_whole = graph.latches(header).eq([target])
        && !loops.is_header(target)
        && hints.of(target).selection.is_none()
        && function[function[target].terminator?].op != Op::Switch
        && function[target].successors().all(|next| next == header || Some(next) == hints.of(header).merge);
    is_whole.then_some(target)
}
