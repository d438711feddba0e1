//! The one scan of a function: each instruction in its place, with its references and its types.

use spirel_grammar::{Class, Signature};
use spirel_ir::{Block, ExtSet, Func, Function, Inst, Op, Opcode, Operand, Site, Value, ValueKind};

use crate::checker::{Check, Checker, Operation, ensure};
use crate::dominance::Definitions;
use crate::globals::declares_variable;

/// The part of a function that lists an instruction.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Role {
    Parameter,
    Variable,
    BlockParameter,
    Ordinary,
    Terminator,
}

impl Role {
    /// The only role that an opcode can have, if it can be in a function at all.
    #[inline]
    fn of(op: Opcode) -> Option<Self> {
        Some(match op {
            Opcode::Removed | Opcode::Forwarded | Opcode::TypeQPtr => return None,
            Opcode::Spv(Op::Label | Op::SelectionMerge | Op::LoopMerge | Op::Function | Op::FunctionEnd) => {
                return None;
            }
            Opcode::Spv(Op::FunctionParameter) => Self::Parameter,
            Opcode::Spv(Op::Phi) => Self::BlockParameter,
            _ if declares_variable(op) => Self::Variable,
            Opcode::Spv(op) => match Signature::of_op(op).class {
                Class::Terminator => Self::Terminator,
                Class::Other => Self::Ordinary,
                _ => return None,
            },
            _ => Self::Ordinary,
        })
    }
}

/// The scan of one function.
pub(crate) struct Scan<'a, 'c> {
    pub(crate) checker: &'c mut Checker<'a>,
    pub(crate) definitions: Definitions<'a>,
    pub(crate) func: Func,
    pub(crate) function: &'a Function,
}

impl Checker<'_> {
    pub(crate) fn bodies(&mut self) {
        for (func, function) in self.module.functions() {
            let Some(entry) = function.entry() else { continue };
            self.function = Some(function);
            match self.graph(function, entry) {
                Ok(is_ascending) => {
                    let definitions = Definitions::new(function, entry);
                    Scan { checker: self, definitions, func, function }.run(entry, is_ascending);
                }
                Err((inst, fault)) => {
                    fault.report(&mut self.faults, inst.map_or(Site::Func(func), |it| Site::Inst(func, it)))
                }
            }
        }
        self.function = None;
    }
}

impl Scan<'_, '_> {
    fn run(&mut self, entry: Block, is_ascending: bool) {
        let mut scan = || {
            self.all(entry, Role::Parameter, self.function.params.iter().copied())?;
            self.all(entry, Role::Variable, self.function.variables.iter().copied())?;
            self.function.blocks().try_for_each(|block| self.block(block))?;
            if is_ascending { Ok(()) } else { self.definitions.check_block_order() }
        };
        if let Err(fault) = scan() {
            return fault.report(&mut self.checker.faults, Site::Func(self.func));
        }
        if let Err((user, message)) = self.definitions.check_early_uses() {
            self.checker.faults.report(Site::Inst(self.func, user), message);
        }
    }

    #[inline]
    fn block(&mut self, block: Block) -> Check {
        let data = &self.function[block];
        self.all(block, Role::BlockParameter, data.params.iter().copied())?;
        self.all(block, Role::Ordinary, self.function.insts(block))?;
        self.all(block, Role::Terminator, data.terminator)
    }

    /// Records the faults of some instructions. It fails only if the scan cannot go on.
    #[inline]
    fn all(&mut self, block: Block, role: Role, insts: impl IntoIterator<Item = Inst>) -> Check {
        for inst in insts {
            self.definitions.check_fresh(inst)?;
            if let Err(fault) = self.instruction(block, role, inst) {
                fault.report(&mut self.checker.faults, Site::Inst(self.func, inst));
            }
            self.definitions.define(inst, block);
        }
        Ok(())
    }

    #[inline]
    fn instruction(&mut self, block: Block, role: Role, inst: Inst) -> Check {
        let data = &self.function[inst];
        let operation = Operation { op: data.op, ty: data.ty, operands: self.function.operands(inst) };
        ensure!(data.op.is_live(), "a removed value is still listed: the function needs a sweep");
        ensure!(Role::of(data.op) == Some(role), "the instruction cannot be in this part of a function");
        if let Some(ty) = data.ty {
            self.checker.shape(ty)?;
        }
        self.checker.decorations(data.attrs)?;
        match role {
            Role::Ordinary => self.ordinary(block, inst, operation),
            Role::Terminator => self.terminator(block, inst, operation),
            Role::Variable => {
                operation.operands.iter().try_for_each(|&operand| self.checker.reference(operand))?;
                self.checker.variable(operation, true)
            }
            Role::Parameter | Role::BlockParameter => self.checker.value_type(operation.result()?).map(drop),
        }
    }

    #[inline]
    fn ordinary(&mut self, block: Block, inst: Inst, operation: Operation<'_>) -> Check {
        let mut functions = 0;
        for &operand in operation.operands {
            match operand {
                Operand::Value(value) => functions += usize::from(value.func().is_some()),
                Operand::Type(_) | Operand::String(_) => {
                    ensure!(takes_any_id(operation), "an operand is not a value")
                }
                _ => {}
            }
            self.operand(block, inst, operand)?;
        }
        if uses_function_pointer(operation, functions) {
            self.checker.function_pointers.push(Site::Inst(self.func, inst));
            return Ok(());
        }
        self.checker.operation(operation)
    }

    /// Checks an operand of `user`, or an argument of one of its edges.
    #[inline(always)]
    pub(crate) fn operand(&mut self, block: Block, user: Inst, operand: Operand) -> Check {
        match operand.value().map(Value::kind) {
            Some(ValueKind::Inst(inst)) => self.definitions.check_use(inst, user, block),
            _ => self.checker.reference(operand),
        }
    }
}

/// Whether an instruction that names `functions` functions treats one as a value, or calls a value.
/// Some instructions that no pass reads name a callback, which is neither.
#[inline]
fn uses_function_pointer(operation: Operation<'_>, functions: usize) -> bool {
    match operation.op.spv() {
        Some(Op::FunctionPointerCallINTEL) => true,
        Some(Op::FunctionCall) => match operation.operands.first().and_then(|callee| callee.value()) {
            Some(callee) => callee.func().is_none() || functions > 1,
            None => false,
        },
        Some(Op::Store | Op::Select | Op::Bitcast | Op::CopyObject | Op::ConvertPtrToU) => functions > 0,
        Some(Op::CompositeConstruct | Op::CompositeInsert) => functions > 0,
        _ => false,
    }
}

/// Whether an instruction may name a type or a string: only those that extensions added do.
fn takes_any_id(operation: Operation<'_>) -> bool {
    match operation.operands.first() {
        Some(Operand::ExtSet(set)) => !matches!(*set, ExtSet::GLSL | ExtSet::OPENCL),
        _ => operation.op.spv().is_none_or(|op| op as u32 > Op::PtrDiff as u32),
    }
}
