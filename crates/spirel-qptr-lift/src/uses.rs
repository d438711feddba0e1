//! What an instruction does with the pointers that it takes.

use spirel_ir::{ConstKind, Context, Inst, Op, Opcode, Traits, Type, Value};

use crate::index::Scope;

/// Whether a value is the address of a global, or a constant made from an address.
pub(crate) fn is_address(cx: &Context, value: Value) -> bool {
    value.constant().is_none_or(|constant| {
        let is_blank = matches!(cx.const_kind(constant), ConstKind::Null | ConstKind::Undef);
        cx[constant].holds(Traits::QPTR | Traits::MODULE_ITEM) && !is_blank
    })
}

/// How many of an instruction's first operands are addresses that it accesses.
#[inline]
pub(crate) fn accessed_operands(op: Opcode) -> usize {
    match op {
        Opcode::Spv(Op::Load | Op::Store) | Opcode::QArrayLength | Opcode::QTyped => 1,
        Opcode::Spv(Op::CopyMemorySized) | Opcode::QCopy => 2,
        _ => op.is_atomic().into(),
    }
}

/// Whether an access may write through its first operand.
#[inline]
pub(crate) fn writes(op: Opcode) -> bool {
    !matches!(op, Opcode::Spv(Op::Load | Op::AtomicLoad) | Opcode::QArrayLength)
}

/// The type that a load, a store, an atomic or the user of a typed pointer reads or writes.
#[inline]
pub(crate) fn accessed_type(scope: Scope<'_>, inst: Inst) -> Option<Type> {
    let type_of = |position| {
        scope.module.try_type_of(scope.cx, scope.function, scope.function.args(inst).nth(position)?)
    };
    match scope.function[inst].op {
        Opcode::Spv(Op::Store) => type_of(1),
        Opcode::Spv(Op::AtomicStore) => type_of(3),
        Opcode::Spv(Op::AtomicFlagClear | Op::AtomicFlagTestAndSet) => Some(scope.cx.u32_type()),
        Opcode::Spv(_) => scope.function[inst].ty,
        Opcode::QTyped => scope.cx.pointer_parts(scope.function[inst].ty?).map(|(_, pointee)| pointee),
        _ => None,
    }
}
