//! Rules for addresses, and for loads from memory that cannot change.

use spirel_ir::spirv::{BuiltIn, Decoration, StorageClass};
use spirel_ir::{Bound, ConstKind, Inst, Op, Opcode, Operand, Type, Value, View};

use super::folder::Folder;
use crate::effects::is_plain_access;
use crate::roots::base_of;

/// The built-in inputs that are fixed for an invocation in every stage that has them.
const FIXED_BUILT_INS: [BuiltIn; 5] = [
    BuiltIn::GlobalInvocationId,
    BuiltIn::LocalInvocationId,
    BuiltIn::LocalInvocationIndex,
    BuiltIn::WorkgroupId,
    BuiltIn::NumWorkgroups,
];

impl Folder<'_> {
    pub(super) fn fold_address(&mut self, ty: Type, view: View<'_>) -> Option<Value> {
        match view {
            View::Chain { base, step: None, indices, .. } if indices.is_empty() => {
                (self.b.type_of(base) == ty).then_some(base)
            }
            View::Offset { base, bytes } => match self.definition(base) {
                View::Offset { base, bytes: first } => Some(self.offset(base, first.checked_add(bytes)?)),
                // An access would then go directly through the matrix layout.
                View::Matrix { .. } => None,
                _ => (bytes == 0).then_some(base),
            },
            View::Index { base, index, stride, bound } => {
                let Some(index) = self.cx.as_int(index) else {
                    return self
                        .offset_last(base, index, stride, bound)
                        .or_else(|| self.widen_stride(base, index, stride, bound));
                };
                // An index that may leave its array must still tell the lift which array that is.
                let is_plain = match bound {
                    Bound::None => true,
                    Bound::InArray => false,
                    Bound::Below(count) => (0..count.into()).contains(&index),
                };
                let bytes = i32::try_from(index.checked_mul(stride.into())?).ok().filter(|_| is_plain)?;
                Some(self.offset(base, bytes))
            }
            _ => None,
        }
    }

    /// Moves a constant offset to after an array index, where it can join the next one.
    fn offset_last(&mut self, base: Value, index: Value, stride: u32, bound: Bound) -> Option<Value> {
        let (View::Offset { base, bytes }, Bound::Below(_)) = (self.definition(base), bound) else {
            return None;
        };
        let element = self.index(base, index, stride, bound);
        Some(self.offset(element, bytes))
    }

    /// Moves a factor of a 64-bit index into the stride, before narrowing hides that it cannot wrap.
    fn widen_stride(&mut self, base: Value, index: Value, stride: u32, bound: Bound) -> Option<Value> {
        let (count, factor) =
            self.as_product(index).filter(|_| bound == Bound::None && self.width(index) == Some(64))?;
        let is_extended =
            matches!(self.definition(count), View::Unary { op: Op::UConvert | Op::SConvert, .. });
        let factor = u16::try_from(factor).ok().filter(|factor| factor.is_power_of_two() || is_extended)?;
        let stride = stride.checked_mul(factor.into()).filter(|&stride| stride <= i32::MAX as u32)?;
        Some(self.index(base, count, stride, bound))
    }

    fn index(&mut self, base: Value, index: Value, stride: u32, bound: Bound) -> Value {
        let operands = [base.into(), index.into(), Operand::Literal(stride), bound.operand()];
        self.make_from(Opcode::QIndex, Type::QPTR, &operands)
    }

    fn offset(&mut self, base: Value, bytes: i32) -> Value {
        self.make_from(Opcode::QOffset, Type::QPTR, &[base.into(), Operand::Literal(bytes as u32)])
    }

    pub(super) fn fold_address_conversion(&mut self, op: Op, ty: Type, value: Value) -> Option<Value> {
        if op == Op::ConvertPtrToU {
            return (self.is_null(value) && self.cx.int_width(ty).is_some()).then(|| self.number(ty, 0));
        }
        match self.definition(value) {
            View::Unary { op: Op::ConvertPtrToU, value: pointer } => {
                (ty == Type::QPTR && self.b.type_of(pointer) == ty && self.width(value) >= Some(32))
                    .then_some(pointer)
            }
            _ => (ty == Type::QPTR && self.cx.as_uint(value) == Some(0)).then(|| self.cx.null(ty).into()),
        }
    }

    pub(super) fn fold_pointer_equality(&mut self, op: Op, left: Value, right: Value) -> Option<Value> {
        let [(left, left_bytes), (right, right_bytes)] = [left, right].map(|it| match self.definition(it) {
            View::Offset { base, bytes } => (base, bytes),
            _ => (it, 0),
        });
        let are_apart = |a: Value, b: Value| self.is_null(a) && self.is_variable(b);
        let is_equal = match left == right {
            true => left_bytes == right_bytes,
            false if are_apart(left, right) || are_apart(right, left) => false,
            false => return None,
        };
        Some(self.cx.bool(is_equal == (op == Op::PtrEqual)).into())
    }

    fn is_null(&self, value: Value) -> bool {
        value.constant().is_some_and(|constant| matches!(self.cx.const_kind(constant), ConstKind::Null))
    }

    fn is_variable(&self, value: Value) -> bool {
        let local = value.inst().and_then(|inst| self.b.function().variable(self.cx, inst));
        local.or_else(|| self.b.module[value.global()?].variable(self.cx)).is_some()
    }

    /// Whether an instruction loads from push constants or from a built-in that never changes.
    pub(super) fn loads_a_constant(&self, inst: Inst) -> bool {
        let function = self.b.function();
        let View::Load { ptr, memory } = function.view(inst) else { return false };
        let chain = std::iter::successors(Some(ptr), |&ptr| base_of(function.definition(ptr)));
        let Some(global) = chain.take(4).find_map(Value::global) else { return false };
        let data = &self.b.module[global];
        let built_in = || BuiltIn::from_u32(self.cx.attr_number(data.attrs, Decoration::BuiltIn)?);
        let is_fixed = match data.variable(self.cx).map(|variable| variable.class) {
            Some(StorageClass::PushConstant) => true,
            Some(StorageClass::Input) => built_in().is_some_and(|it| FIXED_BUILT_INS.contains(&it)),
            _ => false,
        };
        is_fixed && is_plain_access(memory)
    }
}
