//! Statements that branch and loop, and carry pointers along their edges.

use spirel_ir::spirv::SelectionControl;
use spirel_ir::{Block, Edge, LoopMerge, Op, SelectionMerge, Value};

use super::Uses;
use super::body::{Body, Typed};

/// A place that nested code may jump to, with values of the types that it takes.
#[derive(Clone, Debug)]
pub(super) struct Exit {
    /// None for a return.
    pub(super) target: Option<Block>,
    /// What a loop's counter must be, which comes before the passengers.
    pub(super) counter: Option<Value>,
    pub(super) passengers: Vec<Typed>,
}

impl Body<'_, '_> {
    fn passengers(&mut self) -> Vec<Typed> {
        let count = if self.program.has(Uses::CHOICES) { self.program.rng.u32(..=2) } else { 0 };
        (0..count).map(|_| self.passenger()).collect()
    }

    fn values_like(&mut self, passengers: &[Typed]) -> Vec<Value> {
        passengers
            .iter()
            .map(|it| if self.program.one_in(4) { it.value } else { self.value_like(it) })
            .collect()
    }

    /// Gives a block a parameter for each passenger.
    fn receive(&mut self, block: Block, passengers: &[Typed]) -> Vec<Typed> {
        let param = |it: &Typed| Typed {
            value: self.b.function_mut().add_block_param(block, it.ty.ir).into(),
            ty: it.ty.clone(),
        };
        passengers.iter().map(param).collect()
    }

    /// Goes on in a block, using its parameters.
    fn arrive(&mut self, block: Block, passengers: &[Typed]) {
        self.b.go_to(block, None);
        self.receive(block, passengers).into_iter().for_each(|param| self.consume(param));
    }

    /// Generates statements in a scope of their own, and returns new values for the passengers.
    fn arm(&mut self, exits: &[Exit], passengers: &[Typed]) -> Vec<Value> {
        self.nested(|body| {
            body.scope.exits.extend_from_slice(exits);
            body.statements();
            body.values_like(passengers)
        })
    }

    fn keeps_merge(&mut self) -> bool {
        !self.program.has(Uses::GOTO) && !self.program.sometimes(Uses::FEW_MERGES, 2)
    }

    /// Makes the current block a selection header, and returns its merge block.
    fn open_selection(&mut self) -> Block {
        let (header, merge) = (self.b.block(), self.b.add_block());
        let annotation = SelectionMerge { merge, control: SelectionControl::NONE };
        self.b.function_mut()[header].selection_merge = self.keeps_merge().then_some(annotation);
        merge
    }

    pub(super) fn only_if(&mut self, condition: Value, inner: impl FnOnce(&mut Self)) {
        let (merge, then) = (self.open_selection(), self.b.add_block());
        self.b.branch(condition, then, merge);
        self.b.go_to(then, None);
        self.nested(inner);
        self.b.jump(merge);
        self.b.go_to(merge, None);
    }

    pub(super) fn if_else(&mut self) -> Option<()> {
        let (passengers, condition) = (self.passengers(), self.condition());
        let (merge, otherwise, then) = (self.open_selection(), self.b.add_block(), self.b.add_block());
        self.b.branch(condition, then, otherwise);
        let exit = self.program.has(Uses::GOTO).then(|| Exit {
            target: Some(merge),
            counter: None,
            passengers: passengers.clone(),
        });
        for block in [then, otherwise] {
            self.b.go_to(block, None);
            let values = self.arm(exit.as_slice(), &passengers);
            self.b.jump(Edge::new(merge, values));
        }
        self.arrive(merge, &passengers);
        Some(())
    }

    pub(super) fn switch(&mut self) -> Option<()> {
        let (passengers, count) = (self.passengers(), self.program.rng.usize(1..=3));
        let (selector, merge) = (self.number_in(0, count as i32), self.open_selection());
        let mut cases: Vec<_> = (0..count).map(|_| self.b.add_block()).collect();
        cases.reverse();
        let edge = |target| Edge::new(target, passengers.iter().map(|it| it.value));
        self.b.branch_table(selector, edge(merge), (0..).zip(cases.iter().map(|&case| edge(case))));
        for (position, &case) in cases.iter().enumerate() {
            let values = self.nested(|body| {
                body.arrive(case, &passengers);
                body.arm(&[], &passengers)
            });
            let falls_to = cases.get(position + 1).filter(|_| self.program.one_in(3));
            self.b.jump(Edge::new(*falls_to.unwrap_or(&merge), values));
        }
        self.arrive(merge, &passengers);
        Some(())
    }

    /// A loop that carries `initial` around while `test` holds, and returns what it carries at the end.
    /// `inner` is given the merge and continue blocks, and returns the arguments of the latter.
    pub(super) fn repeat(
        &mut self,
        initial: &[Typed],
        test: impl FnOnce(&mut Self, &[Typed]) -> Value,
        inner: impl FnOnce(&mut Self, &[Typed], [Block; 2]) -> Vec<Value>,
    ) -> Vec<Typed> {
        let [merge, latch, work, header] = [(); 4].map(|()| self.b.add_block());
        self.b.jump(Edge::new(header, initial.iter().map(|it| it.value)));
        let annotation = LoopMerge { merge, continue_target: latch, control: Default::default() };
        self.b.function_mut()[header].loop_merge = self.keeps_merge().then_some(annotation);
        self.b.go_to(header, None);
        let state = self.receive(header, initial);
        let goes_on = test(self, &state);
        self.b.branch(goes_on, work, merge);
        self.b.go_to(work, None);
        let next = self.nested(|body| {
            if !body.program.has(Uses::GOTO) {
                body.scope.exits.retain(|exit| exit.target.is_none());
            }
            inner(body, &state, [merge, latch])
        });
        self.b.jump(Edge::new(latch, next));
        self.b.go_to(latch, None);
        let next = self.receive(latch, initial);
        self.b.jump(Edge::new(header, next.iter().map(|it| it.value)));
        self.b.go_to(merge, None);
        state
    }

    /// Passengers of which the first counts the iterations that are left.
    fn counter_and_passengers(&mut self) -> Vec<Typed> {
        let (first, last) = self.narrowed(0, 3);
        let counter = Typed { value: self.number_in(first, last), ty: self.program.int(4) };
        [vec![counter], self.passengers()].concat()
    }

    /// One iteration, whose state starts with a counter. Returns the next state.
    fn iteration(&mut self, state: &[Typed], exits: &[Exit]) -> Vec<Value> {
        let left = self.b.binary_by(Op::ISub, state[0].value, 1);
        state.iter().for_each(|it| self.consume(it.clone()));
        [vec![left], self.arm(exits, &state[1..])].concat()
    }

    pub(super) fn counted_loop(&mut self) -> Option<()> {
        let initial = self.counter_and_passengers();
        let test =
            |body: &mut Self, state: &[Typed]| body.b.compare(Op::INotEqual, state[0].value, body.b.u32(0));
        let last = self.repeat(&initial, test, |body, state, [merge, latch]| {
            let left = body.b.binary_by(Op::ISub, state[0].value, 1);
            let exit = |target, passengers: &[Typed], counter| Exit {
                target: Some(target),
                counter,
                passengers: passengers.to_vec(),
            };
            body.iteration(state, &[exit(merge, &[], None), exit(latch, &state[1..], Some(left))])
        });
        last.into_iter().for_each(|it| self.consume(it));
        Some(())
    }

    /// Two blocks that branch to each other, and that are both entered from outside.
    pub(super) fn irreducible_loop(&mut self) -> Option<()> {
        let (initial, condition) = (self.counter_and_passengers(), self.condition());
        let [after, second, first] = [(); 3].map(|()| self.b.add_block());
        let edge = |target| Edge::new(target, initial.iter().map(|it| it.value));
        self.b.branch(condition, edge(first), edge(second));
        for (block, other) in [(first, second), (second, first)] {
            self.b.go_to(block, None);
            let state = self.receive(block, &initial);
            let exits = [Exit { target: Some(after), counter: None, passengers: state.clone() }];
            let next = self.nested(|body| body.iteration(&state, &exits));
            let goes_on = self.b.compare(Op::INotEqual, state[0].value, self.b.u32(0));
            self.b.branch(goes_on, Edge::new(other, next.clone()), Edge::new(after, next));
        }
        self.arrive(after, &initial);
        Some(())
    }

    /// A conditional break, continue or return.
    pub(super) fn exit(&mut self) -> Option<()> {
        let Exit { target, counter, passengers } = self.program.pick_recent(&self.scope.exits)?;
        let condition = self.condition();
        let (merge, then) = (self.open_selection(), self.b.add_block());
        self.b.branch(condition, then, merge);
        self.b.go_to(then, None);
        let values = self.nested(|body| body.values_like(&passengers));
        match target {
            Some(target) => self.b.jump(Edge::new(target, counter.into_iter().chain(values))),
            None => self.b.ret(values.first().copied()),
        }
        self.b.go_to(merge, None);
        Some(())
    }
}
