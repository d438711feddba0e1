//! Rules for comparisons, booleans and selects.

use spirel_ir::{ConstKind, Op, Type, Value, View, fold};

use super::folder::Folder;
use crate::known::Known;

/// Integer comparisons that are each other's negation.
const OPPOSITES: [[Op; 2]; 5] = [
    [Op::IEqual, Op::INotEqual],
    [Op::ULessThan, Op::UGreaterThanEqual],
    [Op::UGreaterThan, Op::ULessThanEqual],
    [Op::SLessThan, Op::SGreaterThanEqual],
    [Op::SGreaterThan, Op::SLessThanEqual],
];

impl Folder<'_> {
    pub(super) fn fold_comparison(&mut self, op: Op, left: Value, right: Value) -> Option<Value> {
        let (ty, zero) = (self.cx.bool_type(), self.b.u32(0));
        OPPOSITES.as_flattened().contains(&op).then_some(())?;
        if left == right {
            return fold::binary(self.cx, op, ty, zero, zero);
        }
        let Some(constant) = self.cx.as_uint(right) else { return self.cancel_addends(op, left, right) };

        let known = self.known(left);
        let truth = match op {
            Op::IEqual | Op::INotEqual if constant > known.max || constant & !known.ones != 0 => {
                op == Op::INotEqual
            }
            Op::ULessThan | Op::UGreaterThanEqual if known.max < constant => op == Op::ULessThan,
            Op::ULessThanEqual | Op::UGreaterThan if known.max <= constant => op == Op::ULessThanEqual,
            _ => return None,
        };
        Some(self.cx.bool(truth).into())
    }

    /// Two addresses in one object compare as their offsets do.
    fn cancel_addends(&mut self, op: Op, left: Value, right: Value) -> Option<Value> {
        let ((left, addend), (right, other)) =
            (self.with_constant(Op::IAdd, left)?, self.with_constant(Op::IAdd, right)?);
        let room = Known::any(self.width(left)?).max - addend;
        let is_unsigned = OPPOSITES[1..3].as_flattened().contains(&op);
        let keeps_order = is_unsigned && self.known(left).max.max(self.known(right).max) <= room;
        (addend == other && (keeps_order || OPPOSITES[0].contains(&op)))
            .then(|| self.make(op, self.cx.bool_type(), &[left, right]))
    }

    /// An operation on a choice between constants is a choice between its results.
    pub(super) fn fold_into_select(&mut self, op: Op, ty: Type, left: Value, right: Value) -> Option<Value> {
        let View::Select { condition, if_true, if_false } = self.definition(left) else { return None };
        let fold = |arm: Value| {
            self.cx
                .as_uint(arm)
                .and(self.cx.as_uint(right))
                .and_then(|_| fold::binary(self.cx, op, ty, arm, right))
        };
        Some(self.make(Op::Select, ty, &[condition, fold(if_true)?, fold(if_false)?]))
    }

    pub(super) fn fold_not(&mut self, value: Value) -> Option<Value> {
        if let Some(truth) = self.cx.as_bool(value) {
            return Some(self.cx.bool(!truth).into());
        }
        match self.definition(value) {
            View::Unary { op: Op::LogicalNot, value } => Some(value),
            View::Binary { op, left, right } => {
                let position = OPPOSITES.as_flattened().iter().position(|&it| it == op)?;
                Some(self.make(OPPOSITES.as_flattened()[position ^ 1], self.b.type_of(value), &[left, right]))
            }
            _ => None,
        }
    }

    pub(super) fn fold_booleans(&mut self, op: Op, left: Value, right: Value) -> Option<Value> {
        if left == right && matches!(op, Op::LogicalAnd | Op::LogicalOr) {
            return Some(left);
        }
        let (truth, other) =
            self.cx.as_bool(right).map(|it| (it, left)).or(self.cx.as_bool(left).map(|it| (it, right)))?;
        match (op, truth) {
            (Op::LogicalAnd | Op::LogicalEqual, true) | (Op::LogicalOr | Op::LogicalNotEqual, false) => {
                Some(other)
            }
            (Op::LogicalAnd, false) | (Op::LogicalOr, true) => Some(self.cx.bool(truth).into()),
            (Op::LogicalEqual | Op::LogicalNotEqual, _) => {
                Some(self.make(Op::LogicalNot, self.cx.bool_type(), &[other]))
            }
            _ => None,
        }
    }

    pub(super) fn fold_select(
        &mut self,
        ty: Type,
        condition: Value,
        if_true: Value,
        if_false: Value,
    ) -> Option<Value> {
        if let Some(truth) = self.cx.as_bool(self.decided(condition).unwrap_or(condition)) {
            return Some(if truth { if_true } else { if_false });
        }
        if if_true == if_false || self.is_undefined(if_false) {
            return Some(if_true);
        }
        if self.is_undefined(if_true) {
            return Some(if_false);
        }
        if let View::Unary { op: Op::LogicalNot, value } = self.definition(condition) {
            return Some(self.make(Op::Select, ty, &[value, if_false, if_true]));
        }
        match (self.cx.as_bool(if_true), self.cx.as_bool(if_false)) {
            (Some(false), Some(true)) => Some(self.make(Op::LogicalNot, ty, &[condition])),
            (Some(true), Some(false)) => Some(condition),
            _ => None,
        }
    }

    fn is_undefined(&self, value: Value) -> bool {
        value.constant().is_some_and(|constant| matches!(self.cx.const_kind(constant), ConstKind::Undef))
    }
}
