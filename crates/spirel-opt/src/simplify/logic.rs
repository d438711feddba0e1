//! Rules for comparisons, booleans and selects.

use spirel_ir::{ConstKind, Op, Type, Value, View, fold};

use super::folder::Folder;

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
        let constant = self.cx.as_uint(right)?;
        if let View::Select { condition, if_true, if_false } = self.definition(left) {
            let [if_true, if_false] =
                [if_true, if_false].map(|arm| fold::binary(self.cx, op, ty, arm, right));
            if let (Some(if_true), Some(if_false)) = (if_true, if_false) {
                return Some(self.make(Op::Select, ty, &[condition, if_true, if_false]));
            }
        }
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
        if let Some(truth) = self.cx.as_bool(condition) {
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
