//! Carrying an edge through blocks that other edges share.
//!
//! An edge on its way is a [`Bundle`]: the label of its target, and its arguments. Bundles that
//! meet at a [`Port`] go on as one, and a selector tells which target is meant. Only one target
//! is meant at a time, so their arguments share block parameters.

use std::collections::{BTreeMap, BTreeSet};

use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::{SmallVec, smallvec};
use spirel_ir::{Block, Context, Edge, Function, Inst, Op, Operand, Traits, Type, Value};

use crate::work;

/// This many pointers and handles each travel alone, since mixing them hides where they point.
const UNSHARED_SLOTS: usize = 64;

/// The number of a target. Nearer targets have lower ones.
pub(super) type Label = u32;

/// A block and the position of one of its edges.
pub(super) type Exit = (Block, usize);

/// Control that is bound for one of several targets.
pub(super) struct Bundle {
    labels: BTreeSet<Label>,
    selector: Selector,
    /// Sorted by slot.
    cargo: SmallVec<[Cargo; 2]>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Selector {
    Known(Label),
    Number(Value),
    /// Whether the nearer of two targets is meant.
    IsNearer(Value),
}

#[derive(Clone, Copy)]
struct Cargo {
    slot: usize,
    value: Value,
    /// The farthest target that needs it.
    until: Label,
}

/// The edges that wait for a block that does not exist yet.
#[derive(Default)]
pub(super) struct Port {
    labels: BTreeSet<Label>,
    arrivals: Vec<Arrival>,
    sources: FxHashSet<Block>,
}

struct Arrival {
    exit: Exit,
    selector: Selector,
    cargo: SmallVec<[Cargo; 2]>,
}

/// Knows the slot that the argument for each block parameter travels in.
pub(super) struct Router<'a> {
    pub(super) cx: &'a Context,
    slot_types: Vec<Type>,
    shared: FxHashMap<(Type, usize), usize>,
    slots: FxHashMap<Inst, usize>,
    unshared: usize,
}

/// An empty block, to be put in order later.
pub(super) fn new_block(function: &mut Function) -> Block {
    function.add_block(function.entry())
}

pub(super) fn jump(function: &mut Function, block: Block, edge: Edge) {
    function.set_terminator(block, Op::Branch, &[Operand::Edge(0)], smallvec![edge]);
}

fn find(cargo: &[Cargo], slot: usize) -> Option<Value> {
    cargo.binary_search_by_key(&slot, |it| it.slot).ok().map(|position| cargo[position].value)
}

impl Bundle {
    pub(super) fn len(&self) -> usize {
        self.labels.len()
    }

    pub(super) fn labels(&self) -> impl Iterator<Item = Label> {
        self.labels.iter().copied()
    }

    pub(super) fn nearest(&self) -> Label {
        *self.labels.first().expect("a bundle has a target")
    }

    /// Whether it is bound for `label` and also for something farther.
    pub(super) fn passes(&self, label: Label) -> bool {
        self.labels.contains(&label) && self.labels.last() != Some(&label)
    }

    /// The part of it that is bound for one target.
    pub(super) fn only(&self, label: Label) -> Self {
        Self { labels: [label].into(), selector: Selector::Known(label), cargo: self.cargo.clone() }
    }

    /// Drops what only the targets that have been removed needed.
    fn lighten(&mut self) {
        let nearest = self.nearest();
        self.cargo.retain(|cargo| cargo.until >= nearest);
        if self.len() == 1 {
            self.selector = Selector::Known(nearest);
        }
    }
}

impl Port {
    pub(super) fn has_edge_from(&self, block: Block) -> bool {
        self.sources.contains(&block)
    }

    pub(super) fn target_count(&self) -> usize {
        self.labels.len()
    }

    /// The block that the only edge comes from.
    pub(super) fn only_source(&self) -> Option<Block> {
        if let [arrival] = &self.arrivals[..] { Some(arrival.exit.0) } else { None }
    }

    /// Takes in an edge from a block that has no other to this port.
    pub(super) fn receive(&mut self, exit: Exit, Bundle { mut labels, selector, cargo }: Bundle) {
        if labels.len() > self.labels.len() {
            std::mem::swap(&mut labels, &mut self.labels);
        }
        work::count(1 + labels.len());
        self.labels.extend(labels);
        self.sources.insert(exit.0);
        self.arrivals.push(Arrival { exit, selector, cargo });
    }
}

impl<'a> Router<'a> {
    pub(super) fn new(cx: &'a Context) -> Self {
        Self {
            cx,
            slot_types: Vec::new(),
            shared: FxHashMap::default(),
            slots: FxHashMap::default(),
            unshared: 0,
        }
    }

    /// Starts an edge on its way.
    pub(super) fn pick_up(&mut self, function: &Function, (block, position): Exit, label: Label) -> Bundle {
        let edge = &function[block].edges[position];
        let params = &function[edge.target].params;
        if params.first().is_some_and(|param| !self.slots.contains_key(param)) {
            self.assign_slots(function, params);
        }
        let load = |(param, &value)| Cargo { slot: self.slots[param], value, until: label };
        let mut cargo: SmallVec<[Cargo; 2]> = params.iter().zip(&edge.args).map(load).collect();
        cargo.sort_unstable_by_key(|it| it.slot);
        Bundle { labels: [label].into(), selector: Selector::Known(label), cargo }
    }

    fn assign_slots(&mut self, function: &Function, params: &[Inst]) {
        let mut counts: FxHashMap<Type, usize> = FxHashMap::default();
        for &param in params {
            let ty = function[param].ty.expect("a block parameter has a type");
            let mut slot = self.slot_types.len();
            if self.cx[ty].holds(Traits::QPTR | Traits::LOGICAL_POINTER | Traits::OPAQUE)
                && self.unshared < UNSHARED_SLOTS
            {
                self.unshared += 1;
            } else {
                let count = counts.entry(ty).and_modify(|count| *count += 1).or_default();
                slot = *self.shared.entry((ty, *count)).or_insert(slot);
            }
            if slot == self.slot_types.len() {
                self.slot_types.push(ty);
            }
            self.slots.insert(param, slot);
        }
    }

    /// The edge that ends a bundle's way at one of its targets.
    pub(super) fn deliver(&self, function: &Function, bundle: &Bundle, target: Block) -> Edge {
        self.unload(function, &bundle.cargo, target)
    }

    fn unload(&self, function: &Function, cargo: &[Cargo], target: Block) -> Edge {
        let argument = |param| find(cargo, self.slots[param]).expect("a bundle has its targets' arguments");
        Edge::new(target, function[target].params.iter().map(argument))
    }

    /// Lets the only target of a port be the port's block.
    pub(super) fn connect(&self, function: &mut Function, port: Port, target: Block) {
        for Arrival { exit: (block, position), cargo, .. } in port.arrivals {
            function[block].edges[position] = self.unload(function, &cargo, target);
        }
    }

    /// Makes the block of a port that has edges, and the bundle that goes on from it.
    /// If the block `forks`, a choice between two targets is made by a boolean.
    pub(super) fn gather(&self, function: &mut Function, port: Port, forks: bool) -> (Block, Bundle) {
        let Port { labels, arrivals, .. } = port;
        let block = new_block(function);
        arrivals.iter().for_each(|it| function[it.exit.0].edges[it.exit.1] = block.into());
        let mut add_param = |ty, argument: &dyn Fn(&Arrival) -> Value| {
            work::count(arrivals.len());
            arrivals.iter().for_each(|it| function[it.exit.0].edges[it.exit.1].args.push(argument(it)));
            Value::from(function.add_block_param(block, ty))
        };
        let nearest = Selector::Known(*labels.first().expect("a port with edges"));
        let selector = if arrivals.iter().all(|it| it.selector == arrivals[0].selector) {
            arrivals[0].selector
        } else if forks
            && labels.len() == 2
            && arrivals.iter().all(|it| matches!(it.selector, Selector::Known(_)))
        {
            Selector::IsNearer(add_param(self.cx.bool_type(), &|it| {
                self.cx.bool(it.selector == nearest).into()
            }))
        } else {
            Selector::Number(add_param(self.cx.u32_type(), &|it| self.number(it.selector)))
        };
        let mut slots: BTreeMap<usize, (Cargo, bool)> = BTreeMap::new();
        for cargo in arrivals.iter().flat_map(|it| &it.cargo) {
            work::count(1);
            let (known, varies) = slots.entry(cargo.slot).or_insert((*cargo, false));
            *varies |= known.value != cargo.value;
            known.until = known.until.max(cargo.until);
        }
        // A slot with one value goes on as that value; SSA repair adds a parameter if it needs one.
        let merge = |(mut cargo, varies): (Cargo, bool)| {
            if varies {
                let ty = self.slot_types[cargo.slot];
                let argument =
                    |it: &Arrival| find(&it.cargo, cargo.slot).unwrap_or_else(|| self.cx.undef(ty).into());
                cargo.value = add_param(ty, &argument);
            }
            cargo
        };
        let cargo = slots.into_values().map(merge).collect();
        (block, Bundle { labels, selector, cargo })
    }

    fn number(&self, selector: Selector) -> Value {
        match selector {
            Selector::Known(label) => self.cx.u32(label).into(),
            Selector::Number(value) => value,
            Selector::IsNearer(_) => unreachable!("a boolean selector ends at its fork"),
        }
    }

    /// Ends an empty block with a branch that takes `edge` if `label` is meant, and removes the
    /// label from the bundle. The second edge is left for the rest.
    pub(super) fn fork(
        &self,
        function: &mut Function,
        block: Block,
        bundle: &mut Bundle,
        label: Label,
        edge: Edge,
    ) {
        let condition = if let Selector::IsNearer(condition) = bundle.selector {
            condition
        } else {
            let operands = [self.number(bundle.selector).into(), self.cx.u32(label).into()];
            let test = function.create(Op::IEqual, Some(self.cx.bool_type()), &operands);
            function.insert(block, None, test);
            test.into()
        };
        let operands = [condition.into(), Operand::Edge(0), Operand::Edge(1)];
        function.set_terminator(block, Op::BranchConditional, &operands, smallvec![edge, block.into()]);
        bundle.labels.remove(&label);
        bundle.lighten();
    }

    /// Ends a block with a switch to the targets below `limit`, and removes them from the bundle.
    /// Returns the position of the edge that is left for the rest, if there are any.
    pub(super) fn switch(
        &self,
        function: &mut Function,
        block: Block,
        bundle: &mut Bundle,
        limit: Label,
        block_of: impl Fn(Label) -> Block,
    ) -> Option<usize> {
        let mut operands = vec![self.number(bundle.selector).into(), Operand::Edge(0)];
        let mut edges = SmallVec::new();
        while let Some(&label) = bundle.labels.first().filter(|&&label| label < limit) {
            bundle.labels.pop_first();
            if !bundle.labels.is_empty() {
                operands.extend([Operand::Literal(label), Operand::Edge(edges.len() as u32)]);
            }
            edges.push(self.deliver(function, bundle, block_of(label)));
        }
        let rest = (!bundle.labels.is_empty()).then_some(edges.len());
        if rest.is_some() {
            edges.push(block.into());
            bundle.lighten();
        }
        operands[1] = Operand::Edge(edges.len() as u32 - 1);
        function.set_terminator(block, Op::Switch, &operands, edges);
        rest
    }
}
