//! A cursor that emits instructions into a function.

mod control;
mod values;

use smallvec::SmallVec;
use spirv::Op;

use crate::{Block, Context, Func, Function, Inst, Loc, Module, Opcode, Operand, Operands, Type, Value};

/// A position in a function at which new instructions go, each after the one before.
///
/// A pass that rewrites a function calls [`Builder::rewrite_function`].
#[derive(Debug)]
pub struct Builder<'a> {
    /// The context.
    pub cx: &'a Context,
    /// The module, to which a pass may add globals and functions as it builds.
    pub module: &'a mut Module,
    /// The source location given to new instructions.
    pub loc: Option<Loc>,
    func: Func,
    block: Block,
    after: Option<Inst>,
}

impl<'a> Builder<'a> {
    /// A builder at the start of a function, which must have an entry block.
    #[inline]
    pub fn new(cx: &'a Context, module: &'a mut Module, func: Func) -> Self {
        let block = module[func].entry().expect("a function with a body");
        Self { cx, module, loc: None, func, block, after: None }
    }

    /// Calls `visit` on each instruction and terminator in order, then sweeps the function.
    ///
    /// The builder stands just before the instruction, has its source location and has brought its
    /// operands up to date. What `visit` emits, control flow included, is not visited.
    #[inline]
    pub fn rewrite_function(
        cx: &'a Context,
        module: &'a mut Module,
        func: Func,
        visit: impl FnMut(&mut Self, Inst),
    ) {
        Self::rewrite_some(cx, module, func, |_| true, visit);
    }

    /// The same for terminators and the instructions whose opcodes are `wanted`. Passing over the
    /// others costs next to nothing.
    #[inline]
    pub fn rewrite_some(
        cx: &'a Context,
        module: &'a mut Module,
        func: Func,
        wanted: impl Fn(Opcode) -> bool,
        mut visit: impl FnMut(&mut Self, Inst),
    ) {
        let mut next_block = module[func].entry();
        let Some(block) = next_block else { return };
        let mut b = Self { cx, module, loc: None, func, block, after: None };
        while let Some(block) = next_block {
            next_block = b.function().next_block(block);
            b.go_to(block, None);
            while let Some(inst) = b.advance_to(&wanted) {
                b.prepare(inst);
                visit(&mut b, inst);
                b.after = Some(inst);
            }
            if let Some(terminator) = b.function()[b.block].terminator {
                b.prepare(terminator);
                visit(&mut b, terminator);
            }
        }
        b.function_mut().sweep();
    }

    /// Moves to just before the block's next wanted instruction, or else to its end.
    #[inline(always)]
    fn advance_to(&mut self, wanted: impl Fn(Opcode) -> bool) -> Option<Inst> {
        let function = &self.module[self.func];
        loop {
            let inst = function.next_inst(self.block, self.after)?;
            if wanted(function[inst].op) {
                return Some(inst);
            }
            self.after = Some(inst);
        }
    }

    #[inline]
    fn prepare(&mut self, inst: Inst) {
        self.function_mut().resolve_operands(inst);
        self.loc = self.function()[inst].loc;
    }

    /// The function being built.
    #[inline]
    pub fn func(&self) -> Func {
        self.func
    }

    /// Its body.
    #[inline]
    pub fn function(&self) -> &Function {
        &self.module[self.func]
    }

    /// Its body, for changing.
    #[inline]
    pub fn function_mut(&mut self) -> &mut Function {
        &mut self.module[self.func]
    }

    /// The current block.
    #[inline]
    pub fn block(&self) -> Block {
        self.block
    }

    /// The instruction that new ones follow, or none at the start of the block.
    #[inline]
    pub fn position(&self) -> Option<Inst> {
        self.after
    }

    /// Moves to just after an instruction of a block, or to its start.
    #[inline]
    pub fn go_to(&mut self, block: Block, after: Option<Inst>) {
        (self.block, self.after) = (block, after);
    }

    /// Moves to just before the terminator of a block. This walks the block.
    pub fn go_to_end(&mut self, block: Block) {
        self.go_to(block, self.function().insts(block).last());
    }

    /// The type of a value.
    #[inline]
    pub fn type_of(&self, value: Value) -> Type {
        self.module.type_of(self.cx, self.function(), value)
    }

    /// Emits any instruction.
    #[inline]
    pub fn emit(&mut self, op: impl Into<Opcode>, ty: Option<Type>, operands: &[Operand]) -> Inst {
        let (block, after, loc) = (self.block, self.after, self.loc);
        let function = self.function_mut();
        let inst = function.create(op, ty, operands);
        function[inst].loc = loc;
        function.insert(block, after, inst);
        self.after = Some(inst);
        inst
    }

    /// Emits an instruction that has a result, from operands that are all values.
    #[inline]
    pub fn op(&mut self, op: impl Into<Opcode>, ty: Type, args: &[Value]) -> Value {
        let operands: Operands = args.iter().map(|&arg| arg.into()).collect();
        self.emit(op, Some(ty), &operands).into()
    }

    /// Removes an instruction and has its uses take `value`.
    #[inline]
    pub fn replace(&mut self, inst: Inst, value: Value) {
        self.function_mut().forward(inst, value);
    }

    /// Removes an instruction whose value is not used.
    #[inline]
    pub fn remove(&mut self, inst: Inst) {
        self.function_mut().remove(inst);
    }

    /// A copy of an instruction's operands that does not borrow the builder.
    #[inline]
    pub fn operands(&self, inst: Inst) -> Operands {
        SmallVec::from_slice(self.function().operands(inst))
    }

    /// Loads a `ty` through a typed or untyped pointer.
    pub fn load(&mut self, ty: Type, ptr: Value, memory: &[Operand]) -> Value {
        let operands: Operands = [ptr.into()].into_iter().chain(memory.iter().copied()).collect();
        self.emit(Op::Load, Some(ty), &operands).into()
    }

    /// Stores through a typed or untyped pointer.
    pub fn store(&mut self, ptr: Value, value: Value, memory: &[Operand]) -> Inst {
        let operands: Operands =
            [ptr.into(), value.into()].into_iter().chain(memory.iter().copied()).collect();
        self.emit(Op::Store, None, &operands)
    }

    /// Calls a function.
    pub fn call(&mut self, callee: Func, args: &[Value]) -> Value {
        let operands: Operands =
            [callee.into()].into_iter().chain(args.iter().map(|&arg| arg.into())).collect();
        self.emit(Op::FunctionCall, Some(self.module[callee].result_type(self.cx)), &operands).into()
    }

    /// Emits an extended instruction.
    pub fn ext(&mut self, set: crate::ExtSet, op: u32, ty: Type, args: &[Value]) -> Value {
        let head = [Operand::ExtSet(set), Operand::Literal(op)];
        let operands: Operands = head.into_iter().chain(args.iter().map(|&arg| arg.into())).collect();
        self.emit(Op::ExtInst, Some(ty), &operands).into()
    }

    /// `qptr.offset`, unless the offset is zero.
    pub fn offset(&mut self, base: Value, bytes: i32) -> Value {
        if bytes == 0 {
            return base;
        }
        self.emit(Opcode::QOffset, Some(Type::QPTR), &[base.into(), Operand::Literal(bytes as u32)]).into()
    }

    /// `qptr.index`.
    pub fn index(&mut self, base: Value, index: Value, stride: u32, bound: crate::Bound) -> Value {
        let operands = [base.into(), index.into(), Operand::Literal(stride), bound.operand()];
        self.emit(Opcode::QIndex, Some(Type::QPTR), &operands).into()
    }

    /// `qptr.matrix`, if there is a layout.
    pub fn matrix_pointer(&mut self, base: Value, layout: Option<crate::MatrixLayout>) -> Value {
        let Some(layout) = layout else { return base };
        let operands =
            [base.into(), Operand::Literal(layout.stride), Operand::Literal(layout.row_major.into())];
        self.emit(Opcode::QMatrix, Some(Type::QPTR), &operands).into()
    }
}
