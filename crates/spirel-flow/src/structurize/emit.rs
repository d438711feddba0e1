//! Writes a layout into the function: its merges, its new blocks and the order of all blocks.
//!
//! Each edge takes the longest hop towards its target that SPIR-V allows: a continue, a break from
//! the innermost loop or switch, or a branch to the innermost merge. It goes on from there.

use smallvec::{SmallVec, smallvec};
use spirel_ir::spirv::SelectionControl;
use spirel_ir::{Block, Edge, Function, LoopMerge, Op, Operand, SelectionMerge};

use super::hints::Hints;
use super::layout::{Layout, Step, Then};
use super::route::{Bundle, Exit, Label, Port, Router, jump, new_block};

pub(super) fn emit(function: &mut Function, layout: &Layout, hints: &Hints, router: &mut Router) {
    let entry = layout.block_at(0);
    let (order, open) = (Vec::with_capacity(layout.steps.len()), Vec::new());
    let mut emitter =
        Emitter { function, layout, hints, router, order, open, entered: entry, last_merge: None };
    for (label, (&step, &end)) in (0..).zip(layout.steps.iter().zip(&layout.ends)) {
        match step {
            Step::Enter(block) => emitter.enter(block),
            Step::Loop => emitter.open_loop(end),
            Step::Wrap => emitter.wrap(end),
            Step::Branch => emitter.branch(label),
            Step::Select => emitter.select(label, end),
            Step::Latch { header, kept } => emitter.latch(label, header, kept),
            Step::Merge(then) => emitter.merge(label, then, end),
        }
    }
    emitter.function.set_block_order(&emitter.order);
    emitter.function.sweep();
}

struct Emitter<'a, 'cx> {
    function: &'a mut Function,
    layout: &'a Layout,
    hints: &'a Hints,
    router: &'a mut Router<'cx>,
    order: Vec<Block>,
    open: Vec<Construct>,
    /// The block of the input that was entered last.
    entered: Block,
    last_merge: Option<Block>,
}

struct Construct {
    header: Block,
    /// The step that merges it.
    end: Label,
    control: SelectionControl,
    merge: Port,
    /// The edges to a loop's continue target.
    continues: Port,
    continue_target: Option<Block>,
    /// Positions among the open constructs, this one included. A loop hides the switches around it.
    innermost_loop: Option<usize>,
    innermost_switch: Option<usize>,
}

/// A port of the open construct at some position.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Hop {
    Merge(usize),
    Continue(usize),
}

impl Emitter<'_, '_> {
    fn current(&self) -> Block {
        *self.order.last().expect("the entry comes first")
    }

    fn enter(&mut self, block: Block) {
        self.entered = block;
        self.order.push(block);
    }

    fn append_block(&mut self) -> Block {
        self.order.push(new_block(self.function));
        self.current()
    }

    fn ends_in_switch(&self, block: Block) -> bool {
        self.function[block].terminator.is_some_and(|terminator| self.function[terminator].op == Op::Switch)
    }

    /// Opens a construct at the current block.
    fn open(&mut self, end: Label, control: SelectionControl) -> &mut Construct {
        let (header, outer) = (self.current(), self.open.last());
        let own = self.ends_in_switch(header).then_some(self.open.len());
        self.open.push_mut(Construct {
            header,
            end,
            control,
            merge: Port::default(),
            continues: Port::default(),
            continue_target: None,
            innermost_loop: outer.and_then(|outer| outer.innermost_loop),
            innermost_switch: own.or(outer.and_then(|outer| outer.innermost_switch)),
        })
    }

    fn open_loop(&mut self, end: Label) {
        let position = self.open.len();
        let construct = self.open(end, SelectionControl::NONE);
        (construct.innermost_loop, construct.innermost_switch) = (Some(position), None);
    }

    /// Moves the terminator of the current block to a new one, and returns both.
    fn split_off_terminator(&mut self) -> (Block, Block) {
        let head = self.current();
        let tail = self.function.split_block(head, self.function.insts(head).last());
        jump(self.function, head, tail.into());
        (head, tail)
    }

    /// A loop header cannot also open a selection.
    fn leave_loop_header(&mut self) {
        if self.open.last().is_some_and(|construct| construct.header == self.current()) {
            let (_, tail) = self.split_off_terminator();
            self.order.push(tail);
        }
    }

    fn wrap(&mut self, end: Label) {
        self.leave_loop_header();
        let (head, tail) = self.split_off_terminator();
        let operands = [self.router.cx.u32(0).into(), Operand::Edge(0)];
        self.function.set_terminator(head, Op::Switch, &operands, smallvec![tail.into()]);
        self.open(end, SelectionControl::NONE);
        self.order.push(tail);
    }

    fn select(&mut self, label: Label, end: Label) {
        self.leave_loop_header();
        self.open(end, self.hints.of(self.entered).selection.unwrap_or(SelectionControl::NONE));
        self.route_edges(label);
    }

    fn branch(&mut self, label: Label) {
        let block = self.current();
        if let [edge] = &self.function[block].edges[..] {
            jump(self.function, block, edge.clone());
        }
        self.route_edges(label);
    }

    fn route_edges(&mut self, now: Label) {
        let block = self.current();
        for position in 0..self.function[block].edges.len() {
            let place = self.layout.places[self.function[block].edges[position].target];
            if place.start < now || !place.is_direct {
                let label = if place.start < now { place.latch } else { place.start };
                let bundle = self.router.pick_up(self.function, (block, position), label);
                self.send((block, position), bundle);
            }
        }
    }

    /// The position of the innermost loop, and the label of its latch.
    fn innermost_latch(&self) -> Option<(usize, Label)> {
        let position = self.open.last()?.innermost_loop?;
        Some((position, self.layout.places[self.open[position].header].latch))
    }

    fn hop_towards(&self, label: Label) -> Hop {
        let innermost = self.open.len() - 1;
        if let Some((position, _)) = self.innermost_latch().filter(|&(_, latch)| latch == label) {
            return Hop::Continue(position);
        }
        let breakable = [self.open[innermost].innermost_loop, self.open[innermost].innermost_switch];
        Hop::Merge(breakable.into_iter().flatten().find(|&it| self.open[it].end < label).unwrap_or(innermost))
    }

    fn port(&mut self, hop: Hop) -> &mut Port {
        match hop {
            Hop::Merge(position) => &mut self.open[position].merge,
            Hop::Continue(position) => &mut self.open[position].continues,
        }
    }

    /// Sends a bundle along an edge. It needs a block of its own if another edge takes the same hop,
    /// or if a switch would have a case that it does not dominate.
    fn send(&mut self, (block, position): Exit, bundle: Bundle) {
        let hop = self.hop_towards(bundle.nearest());
        let is_foreign_case = self.ends_in_switch(block) && hop != Hop::Merge(self.open.len() - 1);
        if is_foreign_case || self.port(hop).has_edge_from(block) {
            self.function[block].edges[position] = self.append_block().into();
            return self.leave(bundle);
        }
        self.port(hop).receive((block, position), bundle);
    }

    /// Ends the current block with a branch that sends a bundle.
    fn leave(&mut self, bundle: Bundle) {
        let block = self.current();
        jump(self.function, block, block.into());
        self.port(self.hop_towards(bundle.nearest())).receive((block, 0), bundle);
    }

    fn latch(&mut self, label: Label, header: Block, kept: Option<Block>) {
        let position = self.open.len() - 1;
        let port = std::mem::take(&mut self.open[position].continues);
        let last = self.current();
        if let Some(kept) = kept {
            self.router.connect(self.function, port, kept);
            self.enter(kept);
            self.route_edges(label);
            let back_edge = std::mem::take(&mut self.open[position].continues);
            self.router.connect(self.function, back_edge, header);
        } else if port.only_source() == Some(last) && (last == header || self.last_merge != Some(last)) {
            self.router.connect(self.function, port, header);
        } else if port.target_count() == 0 {
            let block = self.append_block();
            let types = self.function[header].params.iter().filter_map(|&param| self.function[param].ty);
            let edge = Edge::new(header, types.map(|ty| self.router.cx.undef(ty).into()));
            jump(self.function, block, edge);
        } else {
            let (block, bundle) = self.router.gather(self.function, port, false);
            jump(self.function, block, self.router.deliver(self.function, &bundle, header));
            self.order.push(block);
        }
        self.open[position].continue_target = Some(self.current());
    }

    fn merge(&mut self, label: Label, then: Then, end: Label) {
        let Construct { header, control, merge: port, continue_target, .. } =
            self.open.pop().expect("a construct");
        let merge = match (then, port.target_count()) {
            (_, 0) => {
                let block = self.append_block();
                self.function.set_terminator(block, Op::Unreachable, &[], SmallVec::new());
                block
            }
            (Then::Proceed, 1) => {
                let next = self.layout.block_at(label + 1);
                self.router.connect(self.function, port, next);
                next
            }
            _ => {
                let (block, bundle) = self.router.gather(self.function, port, then == Then::Proceed);
                self.order.push(block);
                self.pass_on(bundle, then, end);
                block
            }
        };
        self.last_merge = Some(merge);
        if let Some(continue_target) = continue_target {
            let control = self.hints.of(header).loop_control;
            self.function[header].loop_merge = Some(LoopMerge { merge, continue_target, control });
        } else {
            self.function[header].selection_merge = Some(SelectionMerge { merge, control });
        }
    }

    /// Ends the current block, a new merge block, so that each target of the bundle is reached.
    fn pass_on(&mut self, mut bundle: Bundle, then: Then, end: Label) {
        // What leaves a loop must not go to its continue target with the rest.
        if let Some((position, latch)) = self.innermost_latch().filter(|&(_, latch)| bundle.passes(latch)) {
            let block = self.current();
            self.open[position].continues.receive((block, 0), bundle.only(latch));
            self.router.fork(self.function, block, &mut bundle, latch, block.into());
            self.function[block].edges[1] = self.append_block().into();
        }
        let (block, layout) = (self.current(), self.layout);
        match then {
            Then::Leave => self.leave(bundle),
            Then::Proceed => {
                let next = bundle.nearest();
                let edge = self.router.deliver(self.function, &bundle, layout.block_at(next));
                self.router.fork(self.function, block, &mut bundle, next, edge);
                self.send((block, 1), bundle);
            }
            Then::Dispatch => {
                let rest =
                    self.router.switch(self.function, block, &mut bundle, end, |it| layout.block_at(it));
                self.open(end, SelectionControl::NONE);
                if let Some(position) = rest {
                    self.send((block, position), bundle);
                }
            }
        }
    }
}
