//! Control flow: structured constructs, and free blocks and jumps.

use spirel_ir::spirv::SelectionControl;
use spirel_ir::{Block, Edge, Handle, LoopMerge, Op, OperandList, SelectionMerge, Type, Value};

use crate::Body;

/// Where `break` and `continue` lead.
#[derive(Clone, Copy, Debug)]
pub(super) struct Loop {
    exit: Block,
    next: Block,
}

impl Body<'_, '_> {
    /// Runs `then` if the condition holds.
    pub fn if_then(&mut self, condition: impl Into<Value>, then: impl FnOnce(&mut Self)) {
        self.if_else(condition, then, |_| {});
    }

    /// Runs one of two arms.
    pub fn if_else(
        &mut self,
        condition: impl Into<Value>,
        then: impl FnOnce(&mut Self),
        otherwise: impl FnOnce(&mut Self),
    ) {
        let condition = self.expect("a condition", condition.into(), self.cx.bool_type());
        let [merge, if_false, if_true] = [(); 3].map(|()| self.add_block());
        self.open_selection(merge);
        self.emit(|b| b.branch(condition, if_true, if_false));
        self.run_arm(if_true, merge, then);
        self.run_arm(if_false, merge, otherwise);
        self.enter(merge);
    }

    /// Runs `arm(Some(n))` where the integer selector equals `cases[n]`, or else `arm(None)`.
    pub fn switch(
        &mut self,
        selector: impl Into<Value>,
        cases: &[u64],
        mut arm: impl FnMut(&mut Self, Option<usize>),
    ) {
        let selector = self.own(selector.into());
        let Some(width) = self.cx.int_width(self.type_of(selector)) else {
            return self.fault("the selector of a switch must be an integer");
        };
        // A negative case may come with its sign extended.
        let fits = |case: u64| case.checked_shr(width).unwrap_or(0) == 0 || case as i64 >> (width - 1) == -1;
        if let Some(case) = cases.iter().find(|&&case| !fits(case)) {
            self.fault(format!("the case {case} does not fit in {width} bits"));
        }
        let distinct: rustc_hash::FxHashSet<u64> =
            cases.iter().map(|&case| spirel_ir::fold::truncate(case, width)).collect();
        if distinct.len() != cases.len() {
            self.fault("a switch has the same case twice");
        }
        let [merge, default] = [(); 2].map(|()| self.add_block());
        let blocks: Vec<Block> = cases.iter().map(|_| self.add_block()).collect();
        self.open_selection(merge);
        self.emit(|b| {
            b.branch_table(
                selector,
                default.into(),
                cases.iter().zip(&blocks).map(|(&case, &it)| (case, it.into())),
            )
        });
        for (position, &block) in blocks.iter().enumerate() {
            self.run_arm(block, merge, |f| arm(f, Some(position)));
        }
        self.run_arm(default, merge, |f| arm(f, None));
        self.enter(merge);
    }

    /// Repeats `body` until it leaves by [`Self::break_loop`] or a return.
    pub fn repeat(&mut self, body: impl FnOnce(&mut Self)) {
        let [exit, next, first, header] = [(); 4].map(|()| self.add_block());
        self.emit(|b| b.jump(header));
        self.function()[header].loop_merge =
            Some(LoopMerge { merge: exit, continue_target: next, control: OperandList::default() });
        self.run_arm(header, first, |_| {});
        self.loops.push(Loop { exit, next });
        self.run_arm(first, next, body);
        self.loops.pop();
        self.run_arm(next, header, |_| {});
        self.enter(exit);
    }

    /// Repeats `body` while `test` gives true.
    pub fn while_loop(&mut self, test: impl FnOnce(&mut Self) -> Value, body: impl FnOnce(&mut Self)) {
        self.repeat(|f| {
            let goes_on = test(f);
            f.if_else(goes_on, |_| {}, Self::break_loop);
            body(f);
        });
    }

    /// Leaves the innermost loop.
    pub fn break_loop(&mut self) {
        self.leave("break", |innermost| innermost.exit);
    }

    /// Starts the next turn of the innermost loop.
    pub fn continue_loop(&mut self) {
        self.leave("continue", |innermost| innermost.next);
    }

    /// Returns, with a value unless the function's result is void.
    pub fn ret(&mut self, value: Option<Value>) {
        let result = self.program.module[self.func].result_type(self.cx);
        if value.is_none() && result != self.cx.void_type() {
            self.fault(format!("the function must return a {}", self.program.spell(result)));
        }
        let value = value.map(|value| self.expect("the returned value", value, result));
        self.emit(|b| b.ret(value));
    }

    /// Ends the block with a terminator that has no operands, such as `OpKill` or `OpUnreachable`.
    pub fn end(&mut self, op: Op) {
        if spirel_grammar::Signature::of_op(op).class != spirel_grammar::Class::Terminator {
            self.fault(format!("Op{op:?} cannot end a block"));
        }
        self.emit(|b| b.terminate(op, &[], Default::default()));
    }

    /// Whether the current block can take more code. It is a fault to emit any after a return or a jump.
    pub fn is_open(&self) -> bool {
        self.program.module[self.func][self.block].terminator.is_none()
    }

    /// A new block for free control flow, and its parameters. Legalization structurizes the function.
    pub fn block(&mut self, params: &[Type]) -> (Block, Vec<Value>) {
        self.has_free_flow = true;
        let block = self.add_block();
        (block, params.iter().map(|&ty| self.function().add_block_param(block, ty).into()).collect())
    }

    /// Goes on at the end of a block.
    pub fn switch_to(&mut self, block: Block) {
        if self.owns_block(block) {
            let last = self.function().insts(block).last();
            (self.block, self.last) = (block, last);
        }
    }

    /// Jumps to a block, with one argument for each of its parameters.
    pub fn jump(&mut self, target: Block, args: &[Value]) {
        if let Some(edge) = self.edge(target, args) {
            self.emit(|b| b.jump(edge));
        }
    }

    /// Jumps to one of two blocks.
    pub fn branch(
        &mut self,
        condition: impl Into<Value>,
        if_true: (Block, &[Value]),
        if_false: (Block, &[Value]),
    ) {
        let condition = self.expect("a condition", condition.into(), self.cx.bool_type());
        let (Some(if_true), Some(mut if_false)) =
            (self.edge(if_true.0, if_true.1), self.edge(if_false.0, if_false.1))
        else {
            return;
        };
        // The IR has one edge for each target, so a second goes through a block of its own.
        if if_true.target == if_false.target {
            let detour = self.add_block();
            let onward = std::mem::replace(&mut if_false, detour.into());
            self.function().set_terminator(
                detour,
                Op::Branch,
                &[spirel_ir::Operand::Edge(0)],
                [onward].into_iter().collect(),
            );
        }
        self.emit(|b| b.branch(condition, if_true, if_false));
    }

    fn edge(&mut self, target: Block, args: &[Value]) -> Option<Edge> {
        let params = self.owns_block(target).then(|| self.function()[target].params.clone())?;
        if params.len() != args.len() {
            self.fault(format!("the block takes {} arguments, not {}", params.len(), args.len()));
        }
        let check = |(&param, &arg)| {
            let ty = self.type_of(Value::from(param));
            self.expect("a block's argument", arg, ty)
        };
        Some(Edge::new(target, params.iter().zip(args).map(check)))
    }

    fn owns_block(&mut self, block: Block) -> bool {
        let is_own = block.index() < self.function().block_count();
        if !is_own {
            self.fault("a block of another function is used");
        }
        is_own
    }

    /// Makes sure that there is a block to emit into.
    pub(super) fn ensure_open(&mut self) {
        if !self.is_open() {
            self.fault("code follows the end of its block");
            let dead = self.add_block();
            self.enter(dead);
        }
    }

    fn leave(&mut self, word: &str, target: impl FnOnce(Loop) -> Block) {
        match self.loops.last().copied().map(target) {
            Some(target) => self.emit(|b| b.jump(target)),
            None => self.fault(format!("there is no loop to {word}")),
        }
    }

    fn open_selection(&mut self, merge: Block) {
        self.ensure_open();
        let header = self.block;
        self.function()[header].selection_merge =
            Some(SelectionMerge { merge, control: SelectionControl::NONE });
    }

    fn run_arm(&mut self, block: Block, onward: Block, arm: impl FnOnce(&mut Self)) {
        self.enter(block);
        arm(self);
        if self.is_open() {
            self.emit(|b| b.jump(onward));
        }
    }

    fn add_block(&mut self) -> Block {
        let current = self.block;
        self.function().add_block(Some(current))
    }

    fn enter(&mut self, empty: Block) {
        (self.block, self.last) = (empty, None);
    }
}
