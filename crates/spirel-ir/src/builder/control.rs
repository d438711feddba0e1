//! Emitting control flow. The combinators write merges and block arguments, so that passes need not.

use rustc_hash::FxHashMap;
use smallvec::{SmallVec, smallvec};
use spirv::{Op, SelectionControl};

use crate::{Block, Builder, Edge, LoopMerge, Operand, OperandList, Operands, SelectionMerge, Type, Value};

impl Builder<'_> {
    /// Ends the current block with any terminator.
    pub fn terminate(&mut self, op: Op, operands: &[Operand], edges: SmallVec<[Edge; 2]>) {
        let (block, loc) = (self.block, self.loc);
        let terminator = self.function_mut().set_terminator(block, op, operands, edges);
        self.function_mut()[terminator].loc = loc;
    }

    /// Ends the current block with a return.
    pub fn ret(&mut self, value: Option<Value>) {
        match value {
            Some(value) => self.terminate(Op::ReturnValue, &[value.into()], SmallVec::new()),
            None => self.terminate(Op::Return, &[], SmallVec::new()),
        }
    }

    /// Ends the current block with a branch.
    pub fn jump(&mut self, edge: impl Into<Edge>) {
        self.terminate(Op::Branch, &[Operand::Edge(0)], smallvec![edge.into()]);
    }

    /// Ends the current block with a conditional branch to two different blocks.
    pub fn branch(&mut self, condition: Value, if_true: impl Into<Edge>, if_false: impl Into<Edge>) {
        let edges: SmallVec<[Edge; 2]> = smallvec![if_true.into(), if_false.into()];
        assert_ne!(edges[0].target, edges[1].target, "one edge for each target");
        self.terminate(Op::BranchConditional, &[condition.into(), Operand::Edge(0), Operand::Edge(1)], edges);
    }

    /// Ends the current block with a switch. Edges to one block must have the same arguments.
    pub fn branch_table(
        &mut self,
        selector: Value,
        default: Edge,
        cases: impl IntoIterator<Item = (u64, Edge)>,
    ) {
        let selector_type = self.type_of(selector);
        let mut positions = FxHashMap::from_iter([(default.target, 0)]);
        let mut edges: SmallVec<[Edge; 2]> = smallvec![default];
        let mut operands: Operands = smallvec![selector.into(), Operand::Edge(0)];
        for (number, edge) in cases {
            operands.extend_from_slice(&self.cx[self.cx.scalar(selector_type, number)].operands);
            operands.push(Operand::Edge(*positions.entry(edge.target).or_insert_with(|| {
                edges.push(edge);
                edges.len() as u32 - 1
            })));
        }
        self.terminate(Op::Switch, &operands, edges);
    }

    /// Adds an empty block after the current one.
    pub fn add_block(&mut self) -> Block {
        let block = self.block;
        self.function_mut().add_block(Some(block))
    }

    /// Cuts the block here to make room for a construct, and returns the block that holds the rest.
    /// The builder stays at the end of the first half, which is no loop header and has no terminator.
    pub fn open_gap(&mut self) -> Block {
        if self.function()[self.block].loop_merge.is_some() {
            let body = self.split();
            self.jump(body);
            self.go_to(body, None);
        }
        self.split()
    }

    fn split(&mut self) -> Block {
        let (block, after) = (self.block, self.after);
        self.function_mut().split_block(block, after)
    }

    /// Runs `arm(true)` or `arm(false)`. Each gives a value if there is a result type.
    pub fn if_else(
        &mut self,
        condition: Value,
        result: Option<Type>,
        mut arm: impl FnMut(&mut Self, bool) -> Option<Value>,
    ) -> Option<Value> {
        if let Some(truth) = self.cx.as_bool(condition) {
            return arm(self, truth);
        }
        let branch = |b: &mut Self, arms: &[Block]| b.branch(condition, arms[0], arms[1]);
        self.selection(2, result, branch, |b, position| arm(b, position == 0))
    }

    /// Runs `body` if the condition holds.
    pub fn if_then(&mut self, condition: Value, body: impl FnOnce(&mut Self)) {
        let merge = self.open_selection();
        let then = self.add_block();
        self.branch(condition, then, merge);
        self.go_to(then, None);
        body(self);
        self.jump(merge);
        self.go_to(merge, None);
    }

    /// Runs `arm(n)` where `cases[n]` equals the selector. The last arm also takes any other value.
    pub fn switch(
        &mut self,
        selector: Value,
        cases: &[u32],
        result: Option<Type>,
        mut arm: impl FnMut(&mut Self, usize) -> Option<Value>,
    ) -> Option<Value> {
        let (_, tested) = cases.split_last().expect("at least one case");
        match (self.cx.as_uint(selector), tested) {
            (Some(known), _) => {
                arm(self, tested.iter().position(|&case| u64::from(case) == known).unwrap_or(tested.len()))
            }
            (_, []) => arm(self, 0),
            _ => {
                let branch = |b: &mut Self, arms: &[Block]| {
                    let edges = tested.iter().zip(arms).map(|(&case, &arm)| (case.into(), arm.into()));
                    b.branch_table(selector, arms[tested.len()].into(), edges);
                };
                self.selection(cases.len(), result, branch, arm)
            }
        }
    }

    fn open_selection(&mut self) -> Block {
        let merge = self.open_gap();
        let header = self.block;
        self.function_mut()[header].selection_merge =
            Some(SelectionMerge { merge, control: SelectionControl::NONE });
        merge
    }

    fn selection(
        &mut self,
        count: usize,
        result: Option<Type>,
        branch: impl FnOnce(&mut Self, &[Block]),
        mut arm: impl FnMut(&mut Self, usize) -> Option<Value>,
    ) -> Option<Value> {
        let merge = self.open_selection();
        let mut arms: Vec<Block> = (0..count).map(|_| self.add_block()).collect();
        arms.reverse();
        branch(self, &arms);
        for (position, &block) in arms.iter().enumerate() {
            self.go_to(block, None);
            let value = arm(self, position);
            self.jump(Edge::new(merge, result.map(|ty| value.unwrap_or_else(|| self.cx.undef(ty).into()))));
        }
        self.go_to(merge, None);
        result.map(|ty| self.function_mut().add_block_param(merge, ty).into())
    }

    /// Runs `body` on a state, starting from `initial`, while `test` holds. Returns the last state.
    pub fn while_loop(
        &mut self,
        initial: &[Value],
        test: impl FnOnce(&mut Self, &[Value]) -> Value,
        body: impl FnOnce(&mut Self, &[Value]) -> SmallVec<[Value; 4]>,
    ) -> SmallVec<[Value; 4]> {
        let merge = self.open_gap();
        let [continue_target, work, check, header] = [(); 4].map(|()| self.add_block());
        let types: SmallVec<[Type; 4]> = initial.iter().map(|&value| self.type_of(value)).collect();
        let state: SmallVec<[Value; 4]> =
            types.iter().map(|&ty| self.function_mut().add_block_param(header, ty).into()).collect();
        self.jump(Edge::new(header, initial.iter().copied()));
        self.function_mut()[header].loop_merge =
            Some(LoopMerge { merge, continue_target, control: OperandList::default() });
        self.go_to(header, None);
        self.jump(check);
        self.go_to(check, None);
        let condition = test(self, &state);
        self.branch(condition, work, merge);
        self.go_to(work, None);
        let next = body(self, &state);
        self.jump(continue_target);
        self.go_to(continue_target, None);
        self.jump(Edge::new(header, next));
        self.go_to(merge, None);
        state
    }

    /// Runs `body` on each unsigned integer from `start` up to, but without, `end`.
    pub fn for_range(&mut self, start: Value, end: Value, body: impl FnOnce(&mut Self, Value)) {
        let test = |b: &mut Self, state: &[Value]| b.compare(Op::ULessThan, state[0], end);
        self.while_loop(&[start], test, |b, state| {
            body(b, state[0]);
            smallvec![b.binary_by(Op::IAdd, state[0], 1)]
        });
    }
}
