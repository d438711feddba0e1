//! Orders the tree into a flat list of steps that open and close constructs.

use spirel_ir::{Block, Function, Handle, SideTable};

use super::route::Label;
use super::tree::{Kind, Node, Tree};

/// The function as it will be written. The position of a step is the [`Label`] of what it starts.
pub(super) struct Layout {
    pub(super) steps: Vec<Step>,
    /// For a step that opens a construct, the step that merges it.
    pub(super) ends: Vec<Label>,
    pub(super) places: SideTable<Block, Place>,
    /// How deeply the constructs nest.
    pub(super) depth: usize,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Step {
    /// Starts a block, which becomes the current one.
    Enter(Block),
    /// Opens a loop that the current block heads.
    Loop,
    /// Opens a `switch (0)` before the current block's terminator.
    Wrap,
    /// Routes the edges of the current block, which opens no selection.
    Branch,
    /// Opens a selection at the current block's terminator, and routes its edges.
    Select,
    /// Ends the body of the innermost loop, at its old continue target or a new one.
    Latch { header: Block, kept: Option<Block> },
    /// Closes the innermost construct.
    Merge(Then),
}

/// What becomes of control at a merge.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Then {
    /// It leaves the enclosing construct.
    Leave,
    /// It goes to the next block, unless it is bound for somewhere further.
    Proceed,
    /// It opens a switch whose cases are the blocks of one tier.
    Dispatch,
}

/// Where the edges to a block lead.
#[derive(Clone, Copy, Default)]
pub(super) struct Place {
    pub(super) start: Label,
    /// Where back edges lead.
    pub(super) latch: Label,
    /// Whether its one incoming edge stays as it is.
    pub(super) is_direct: bool,
}

#[derive(Clone, Copy)]
enum Task {
    Emit(Step),
    Start {
        node: Node,
        is_direct: bool,
    },
    /// A node whose block has been entered.
    Resume(Node),
}

impl Layout {
    pub(super) fn of(function: &Function, tree: &Tree) -> Self {
        let places = SideTable::filled(function.block_count(), Place::default());
        let mut layout = Self { steps: Vec::new(), ends: Vec::new(), places, depth: 0 };
        let mut tasks = vec![Task::Start { node: Node::new(0), is_direct: true }];
        let mut open = Vec::new();
        while let Some(task) = tasks.pop() {
            match task {
                Task::Emit(step) => layout.push(step, &mut open),
                Task::Start { node, is_direct } => {
                    layout.places[tree.nodes[node].block].is_direct = is_direct;
                    layout.push(Step::Enter(tree.nodes[node].block), &mut open);
                    tasks.push(Task::Resume(node));
                }
                Task::Resume(node) => {
                    let start = tasks.len();
                    Planner { function, tree, tasks: &mut tasks }.node(node);
                    tasks[start..].reverse();
                }
            }
        }
        layout
    }

    /// The block that a label stands for.
    pub(super) fn block_at(&self, label: Label) -> Block {
        match self.steps[label as usize] {
            Step::Enter(block) => block,
            Step::Latch { header, kept } => kept.unwrap_or(header),
            _ => unreachable!("only blocks and latches have labels"),
        }
    }

    fn push(&mut self, step: Step, open: &mut Vec<usize>) {
        let label = self.steps.len() as Label;
        match step {
            Step::Enter(block) => self.places[block].start = label,
            Step::Latch { header, kept } => {
                self.places[header].latch = label;
                kept.into_iter().for_each(|kept| self.places[kept].start = label);
            }
            Step::Merge(_) => self.ends[open.pop().expect("an open construct")] = label,
            _ => {}
        }
        if matches!(step, Step::Loop | Step::Wrap | Step::Select | Step::Merge(Then::Dispatch)) {
            open.push(self.steps.len());
            self.depth = self.depth.max(open.len());
        }
        self.steps.push(step);
        self.ends.push(label);
    }
}

/// Lists the tasks of one node, in order.
struct Planner<'a> {
    function: &'a Function,
    tree: &'a Tree<'a>,
    tasks: &'a mut Vec<Task>,
}

impl Planner<'_> {
    fn node(&mut self, node: Node) {
        let (tree, data) = (self.tree, &self.tree.nodes[node]);
        let after_wrapper = tree.tier_after_wrapper(node);
        if after_wrapper.is_some() {
            self.emit(Step::Wrap);
        }
        if let Kind::Loop(kept) = data.kind {
            self.emit(Step::Loop);
            self.tasks.push(Task::Resume(data.arms[0]));
            self.emit(Step::Latch { header: data.block, kept });
        } else if data.is_wrapped {
            self.emit(Step::Wrap);
            self.last_branch(node);
        } else if data.followers.is_empty() {
            return self.last_branch(node);
        } else {
            self.select(&data.arms);
        }
        let mut tiers = tree.tiers(node);
        if after_wrapper.is_some() {
            tiers.next_back();
        }
        let last = tiers.next_back();
        tiers.for_each(|tier| self.dispatch(tier));
        self.last_tier(last.unwrap_or_default());
        after_wrapper.into_iter().for_each(|tier| self.last_tier(tier));
    }

    /// A branch that no join follows. One side goes on at the same depth where it can,
    /// which keeps a long run of checks flat.
    fn last_branch(&mut self, node: Node) {
        let (tree, data) = (self.tree, &self.tree.nodes[node]);
        if data.kind == Kind::Switch || data.is_annotated {
            self.select(&data.arms);
            return self.last_tier(&[]);
        }
        let arm_at = |target| data.arms.iter().copied().find(|&arm| tree.nodes[arm].block == target);
        let sides = self.function[data.block].successors().filter(|_| data.kind == Kind::If);
        let mut falling = sides.filter(|&side| tree.falls_out(node, side, arm_at(side).is_some()));
        let onward = match (falling.next(), falling.next()) {
            (None, _) => tree.heaviest(&data.arms),
            (Some(side), None) if arm_at(side).is_some() || data.arms.is_empty() => arm_at(side),
            _ => {
                self.select(&data.arms);
                return self.last_tier(&[]);
            }
        };
        match data.arms.iter().find(|&&arm| Some(arm) != onward) {
            Some(&nested) => {
                self.select(&[nested]);
                self.last_tier(onward.as_slice());
            }
            None => {
                self.emit(Step::Branch);
                self.start(&data.arms, true);
            }
        }
    }

    fn select(&mut self, arms: &[Node]) {
        self.emit(Step::Select);
        self.start(arms, true);
    }

    fn dispatch(&mut self, tier: &[Node]) {
        self.emit(Step::Merge(Then::Dispatch));
        self.start(tier, false);
    }

    /// Closes the open construct, and leaves none open after the tier.
    fn last_tier(&mut self, tier: &[Node]) {
        if tier.len() == 1 {
            self.emit(Step::Merge(Then::Proceed));
            return self.start(tier, false);
        }
        if !tier.is_empty() {
            self.dispatch(tier);
        }
        self.emit(Step::Merge(Then::Leave));
    }

    fn start(&mut self, nodes: &[Node], is_direct: bool) {
        self.tasks.extend(nodes.iter().map(|&node| Task::Start { node, is_direct }));
    }

    fn emit(&mut self, step: Step) {
        self.tasks.push(Task::Emit(step));
    }
}
