//! Which constants are well formed.

use spirel_ir::{Const, MAX_DEPTH, Op, Opcode, Operand, Type, Values};

use crate::checker::{Check, Checker, MISSHAPEN, Operation, ensure};
use crate::types::Class;

impl Checker<'_> {
    /// The type of a constant, which is checked when it is first met.
    #[inline(always)]
    pub(crate) fn constant(&mut self, constant: Const) -> Check<Type> {
        self.constants.get(constant).map_or_else(|| self.new_constant(constant), Ok)
    }

    #[inline(never)]
    fn new_constant(&mut self, constant: Const) -> Check<Type> {
        let def = &self.cx[constant];
        ensure!(def.depth() <= MAX_DEPTH, "a constant nests more than {MAX_DEPTH} deep");
        let ty = self.cx.const_type(constant);
        self.decorations(def.attrs)?;
        def.operands.iter().try_for_each(|&operand| self.reference(operand))?;
        self.constant_value(def.op, ty, &def.operands).map_err(|fault| fault.within(def.op))?;
        self.constants.insert(constant, ty);
        Ok(ty)
    }

    #[inline]
    fn constant_value(&mut self, op: Opcode, ty: Type, operands: &[Operand]) -> Check {
        let shape = self.value_type(ty)?;
        let Opcode::Spv(spv) = op else { return self.operation(Operation { op, ty: Some(ty), operands }) };
        match spv {
            Op::Constant | Op::SpecConstant => {
                ensure!(shape.is_number() && shape.lanes == 1, "a number cannot have type {}", self.name(ty));
                let words = usize::from(shape.width).div_ceil(32);
                ensure!(operands.len() == words && Operand::number(operands).is_some(), "{MISSHAPEN}");
            }
            Op::ConstantTrue | Op::ConstantFalse | Op::SpecConstantTrue | Op::SpecConstantFalse => {
                ensure!(shape.is_scalar(Class::Bool), "a truth value cannot have type {}", self.name(ty));
            }
            Op::ConstantComposite | Op::SpecConstantComposite => {
                self.parts(ty, Values::new(operands).ok_or(MISSHAPEN)?)?;
            }
            Op::ConstantCompositeReplicateEXT | Op::SpecConstantCompositeReplicateEXT => {
                self.replica(Operation { op, ty: Some(ty), operands })?;
            }
            Op::SpecConstantOp => {
                let (code, operands) = operands.split_first().ok_or(MISSHAPEN)?;
                let op = code.literal().and_then(Op::from_u32).ok_or(MISSHAPEN)?;
                ensure!(!has_effects(op), "Op{op:?} cannot be part of a constant");
                self.operation(Operation { op: op.into(), ty: Some(ty), operands })?;
            }
            _ => {}
        }
        Ok(())
    }
}

fn has_effects(op: Op) -> bool {
    matches!(op, Op::Load | Op::Store | Op::CopyMemory | Op::CopyMemorySized | Op::FunctionCall)
        || Opcode::Spv(op).is_atomic()
}
