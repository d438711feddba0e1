//! The cursor that emits one function.

mod control;
mod glsl;
mod memory;
mod raw;
mod values;

use spirel_ir::spirv::FunctionControl;
use spirel_ir::{
    Block, Builder, Cfg, Context, Diagnostic, Edges, Func, Function, Handle, Inst, Line, Loc, Location, Op,
    Operand, Site, SourceSpan, Type, Value,
};

use self::control::Loop;
pub use self::memory::Place;
pub use self::values::Operator;
use crate::Program;

/// Emits the code of one function, each instruction after the one before.
///
/// Values and blocks belong to the function that made them. Constants come from the [`Context`].
#[derive(Debug)]
pub struct Body<'p, 'cx> {
    /// The program, to which types, memory and functions may be added at any time.
    pub program: &'p mut Program<'cx>,
    cx: &'cx Context,
    func: Func,
    block: Block,
    last: Option<Inst>,
    loc: Option<Loc>,
    loops: Vec<Loop>,
    has_free_flow: bool,
}

impl<'p, 'cx> Body<'p, 'cx> {
    pub(crate) fn new(program: &'p mut Program<'cx>, func: Func) -> Self {
        let (cx, block) = (program.cx, program.module[func].add_block(None));
        Self { program, cx, func, block, last: None, loc: None, loops: Vec::new(), has_free_flow: false }
    }

    /// Gives the instructions that follow, and any faults in them, a place in the source.
    pub fn at(&mut self, file: &str, line: u32, column: u32) {
        let line = Some(Line { file: self.cx.str(file), line, column });
        self.loc = self.cx.loc(Location { line, ..Location::default() });
    }

    /// Sets the function's inlining and purity hints.
    pub fn set_control(&mut self, control: FunctionControl) {
        self.function().control = control;
    }

    /// The type of a value.
    pub fn type_of(&mut self, value: impl Into<Value>) -> Type {
        let value = self.own(value.into());
        self.program.module.type_of(self.cx, &self.program.module[self.func], value)
    }

    /// Emits any instruction but a terminator. One without a result type gives no usable value.
    pub fn instruction(&mut self, op: Op, ty: Option<Type>, operands: &[Operand]) -> Value {
        if spirel_grammar::Signature::of_op(op).class != spirel_grammar::Class::Other {
            return self.poison(
                ty.unwrap_or(self.cx.void_type()),
                format!("Op{op:?} cannot be in the middle of a block"),
            );
        }
        let own = |&operand: &Operand| operand.value().map_or(operand, |value| self.own(value).into());
        let operands: spirel_ir::Operands = operands.iter().map(own).collect();
        self.emit(|b| b.emit(op, ty, &operands).into())
    }

    /// Emits an instruction that has a result, from operands that are all values.
    pub fn op(&mut self, op: Op, ty: Type, args: &[Value]) -> Value {
        let operands: spirel_ir::Operands = args.iter().map(|&arg| arg.into()).collect();
        self.instruction(op, Some(ty), &operands)
    }

    /// Calls a function.
    pub fn call(&mut self, callee: Func, args: &[Value]) -> Value {
        let operands: Vec<Value> = [callee.into()].into_iter().chain(args.iter().copied()).collect();
        self.op(Op::FunctionCall, self.program.module[callee].result_type(self.cx), &operands)
    }

    /// Ends every open block, and puts the blocks in the order that the IR requires.
    pub(crate) fn close(mut self) {
        let blocks: Vec<Block> = self.function().blocks().collect();
        if self.has_free_flow {
            // Jumps may cut across the constructs, so the structurizer must find them all anew.
            for &block in &blocks {
                let data = &mut self.function()[block];
                (data.loop_merge, data.selection_merge) = (None, None);
            }
        }
        let (last, executable) = (self.block, Cfg::of(self.function(), Edges::Executable));
        let returns_nothing = self.program.module[self.func].result_type(self.cx) == self.cx.void_type();
        for &block in &blocks {
            self.block = block;
            match (self.is_open(), executable.is_reachable(block)) {
                (false, _) => {}
                (true, true) if block == last && returns_nothing => self.ret(None),
                (true, is_reachable) => {
                    if is_reachable {
                        self.fault("control reaches the end of a block without a return or a jump");
                    }
                    self.end(Op::Unreachable);
                }
            }
        }
        let structural = Cfg::of(self.function(), Edges::Structural);
        let dead = blocks.iter().filter(|&&block| !structural.is_reachable(block));
        let order: Vec<Block> = structural.reverse_postorder().iter().chain(dead).copied().collect();
        self.function().set_block_order(&order);
    }

    fn function(&mut self) -> &mut Function {
        &mut self.program.module[self.func]
    }

    /// Runs the IR's own builder at the cursor, with the program's twins at hand.
    fn emit_with<R>(&mut self, emit: impl FnOnce(&mut Builder<'_>, &mut spirel_layout::Twins) -> R) -> R {
        self.ensure_open();
        let mut b = Builder::new(self.cx, &mut self.program.module, self.func);
        b.go_to(self.block, self.last);
        b.loc = self.loc;
        let result = emit(&mut b, &mut self.program.forms.twins);
        (self.block, self.last) = (b.block(), b.position());
        result
    }

    fn emit<R>(&mut self, emit: impl FnOnce(&mut Builder<'_>) -> R) -> R {
        self.emit_with(|b, _| emit(b))
    }

    /// The value, unless it cannot be one of this function's.
    fn own(&mut self, value: Value) -> Value {
        match value.inst() {
            Some(inst) if inst.index() >= self.function().inst_count() => {
                self.poison(self.cx.u32_type(), "a value of another function is used")
            }
            _ => value,
        }
    }

    /// The value if it has the type; otherwise a fault about `what`, and a stand-in.
    fn expect(&mut self, what: &str, value: Value, ty: Type) -> Value {
        let (value, found) = (self.own(value), self.type_of(value));
        if found == ty {
            return value;
        }
        self.poison(
            ty,
            format!("{what} must be a {}, not a {}", self.program.spell(ty), self.program.spell(found)),
        )
    }

    /// Records a fault, and gives a stand-in for the value that could not be made.
    fn poison(&mut self, ty: Type, message: impl Into<String>) -> Value {
        self.fault(message);
        self.cx.undef(ty).into()
    }

    fn fault(&mut self, message: impl Into<String>) {
        let mut fault = Diagnostic::new(message);
        fault.source = SourceSpan::of(self.cx, &self.program.module, self.loc);
        fault.call_path = vec![self.program.module.describe_func(self.cx, self.func)];
        self.program.faults.report(Site::Module, fault);
    }
}
