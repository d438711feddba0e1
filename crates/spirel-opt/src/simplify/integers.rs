//! Rules for arithmetic on scalar integers.

use spirel_ir::fold::{self, truncate};
use spirel_ir::{Op, Type, Value, View};

use super::folder::Folder;

impl Folder<'_> {
    pub(super) fn fold_integers(&mut self, op: Op, ty: Type, left: Value, right: Value) -> Option<Value> {
        self.width(right)?;
        if let Some(folded) = fold::binary(self.cx, op, ty, left, right) {
            return Some(self.cast(ty, folded));
        }
        if fold::is_commutative(op) && self.cx.as_uint(left).is_some() {
            return Some(self.make(op, ty, &[right, left]));
        }
        if let Some(folded) = self.fold_into_select(op, ty, left, right) {
            return Some(folded);
        }
        let plain = [left, right].map(|value| self.without_sign_cast(value));
        if plain != [left, right] && ignores_signedness(op) {
            return Some(self.make(op, ty, &plain));
        }
        let Some(width) = self.cx.int_width(ty) else { return self.fold_comparison(op, left, right) };
        match self.cx.as_uint(right) {
            Some(constant) => self.fold_with_constant(op, ty, width, left, constant),
            None => self.fold_variables(op, ty, left, right),
        }
    }

    fn fold_variables(&mut self, op: Op, ty: Type, left: Value, right: Value) -> Option<Value> {
        let ((left_base, left_addend), (right_base, right_addend)) = (self.as_sum(left), self.as_sum(right));
        let result = match (op, self.definition(left), self.definition(right)) {
            (Op::BitwiseAnd | Op::BitwiseOr, ..) if left == right => left,
            (Op::BitwiseXor, ..) if left == right => self.number(ty, 0),
            (Op::ISub, ..) if left_base == right_base => {
                self.number(ty, left_addend.wrapping_sub(right_addend))
            }
            (Op::ISub, ..) if left_addend == right_addend && left_addend != 0 => {
                self.make(op, ty, &[left_base, right_base])
            }
            (Op::ISub, View::Binary { op: Op::IAdd, left: a, right: b }, _) if a == right => b,
            (Op::ISub, View::Binary { op: Op::IAdd, left: a, right: b }, _) if b == right => a,
            (Op::IAdd, _, View::Binary { op: Op::ISub, left: a, right: b }) if b == left => a,
            (Op::IAdd, View::Binary { op: Op::ISub, left: a, right: b }, _) if b == right => a,
            _ => return None,
        };
        Some(self.cast(ty, result))
    }

    fn fold_with_constant(
        &mut self,
        op: Op,
        ty: Type,
        width: u32,
        value: Value,
        constant: u64,
    ) -> Option<Value> {
        let shifted_one = (constant < width.into()).then(|| 1 << constant);
        match op {
            Op::IAdd => self.fold_sum(ty, value, constant),
            Op::ISub => self.fold_sum(ty, value, constant.wrapping_neg()),
            Op::IMul => self.fold_product(ty, value, constant),
            Op::ShiftLeftLogical => self.fold_product(ty, value, shifted_one?),
            Op::BitwiseAnd => self.fold_mask(ty, value, constant),
            Op::BitwiseOr | Op::BitwiseXor => {
                let (inner, first) = self.with_constant(op, value)?;
                Some(self.make_by(
                    op,
                    ty,
                    inner,
                    if op == Op::BitwiseOr { first | constant } else { first ^ constant },
                ))
            }
            Op::ShiftRightLogical => self
                .fold_quotient(ty, value, shifted_one?)
                .or_else(|| self.fold_shift(ty, width, value, constant)),
            Op::ShiftRightArithmetic if width == 64 && constant <= 32 => {
                self.fold_sign_extension(ty, value, constant)
            }
            Op::UDiv if constant.is_power_of_two() => {
                Some(self.make_by(Op::ShiftRightLogical, ty, value, constant.ilog2().into()))
            }
            Op::UMod if constant.is_power_of_two() => {
                Some(self.make_by(Op::BitwiseAnd, ty, value, constant - 1))
            }
            Op::UDiv if constant != 0 => self.fold_quotient(ty, value, constant),
            Op::UMod if self.known(value).max < constant => Some(value),
            _ => None,
        }
    }

    fn fold_sum(&mut self, ty: Type, value: Value, addend: u64) -> Option<Value> {
        let (base, first) = Some(self.as_sum(value)).filter(|&(base, _)| base != value)?;
        Some(self.make_by(Op::IAdd, ty, base, first.wrapping_add(addend)))
    }

    fn fold_product(&mut self, ty: Type, value: Value, factor: u64) -> Option<Value> {
        let (base, first) = self.as_product(value)?;
        Some(self.make_by(Op::IMul, ty, base, first.wrapping_mul(factor)))
    }

    fn fold_mask(&mut self, ty: Type, value: Value, mask: u64) -> Option<Value> {
        let ones = self.known(value).ones;
        if ones & mask == 0 {
            return Some(self.number(ty, 0));
        }
        if ones & !mask == 0 {
            return Some(self.cast(ty, value));
        }
        if let Some((inner, first)) = self.with_constant(Op::BitwiseAnd, value) {
            return Some(self.make_by(Op::BitwiseAnd, ty, inner, first & mask));
        }
        // Carries reach the mask from every bit below its highest.
        let carried = u64::MAX >> mask.leading_zeros();
        let rest = self.without_part(value, &[Op::BitwiseOr, Op::BitwiseXor], mask);
        let rest = rest.or_else(|| self.without_part(value, &[Op::IAdd], carried))?;
        Some(self.make_by(Op::BitwiseAnd, ty, rest, mask))
    }

    fn fold_shift(&mut self, ty: Type, width: u32, value: Value, shift: u64) -> Option<Value> {
        if let Some((inner, first)) = self.with_constant(Op::ShiftRightLogical, value) {
            let total = Some(first.saturating_add(shift)).filter(|&total| total < width.into())?;
            return Some(self.make_by(Op::ShiftRightLogical, ty, inner, total));
        }
        if let Some((base, _)) = self.as_product(value).filter(|&(_, factor)| factor == 1 << shift) {
            return Some(self.make_by(Op::BitwiseAnd, ty, base, truncate(u64::MAX, width) >> shift));
        }
        if let Some([_, high]) = self.as_halves(value).filter(|_| shift == 32) {
            return Some(self.resize(Op::UConvert, ty, high));
        }
        let rest = self.without_part(value, &[Op::BitwiseOr, Op::BitwiseXor], u64::MAX << shift)?;
        Some(self.make_by(Op::ShiftRightLogical, ty, rest, shift))
    }

    /// LLVM extends the sign of a low half by shifting it up and down again.
    fn fold_sign_extension(&mut self, ty: Type, value: Value, shift: u64) -> Option<Value> {
        let (base, factor) = self.as_product(value).filter(|(_, factor)| factor.trailing_zeros() >= 32)?;
        let word = self.cx.u32_type();
        let low = self.resize(Op::UConvert, word, base);
        let high = self.make_by(Op::IMul, word, low, factor >> 32);
        let extended = self.resize(Op::SConvert, ty, high);
        Some(self.make_by(Op::ShiftLeftLogical, ty, extended, 32 - shift))
    }

    /// `(base * factor + addend) / divisor`, where the divisor goes into the factor and nothing wraps.
    fn fold_quotient(&mut self, ty: Type, value: Value, divisor: u64) -> Option<Value> {
        if self.known(value).max < divisor {
            return Some(self.number(ty, 0));
        }
        let width = self.cx.int_width(ty)?;
        let (product, addend) = self.as_sum(value);
        let (base, factor) = self.as_product(product).filter(|(_, factor)| factor.is_multiple_of(divisor))?;
        let addend = truncate(addend, width);
        let max = self.known(base).max.checked_mul(factor)?.checked_add(addend)?;
        if max != truncate(max, width) {
            return None;
        }
        let scaled = self.make_by(Op::IMul, ty, base, factor / divisor);
        Some(self.make_by(Op::IAdd, ty, scaled, addend / divisor))
    }

    /// The one operand of `value`, if it is one of `ops` and the other has none of the bits `needed`.
    pub(super) fn without_part(&self, value: Value, ops: &[Op], needed: u64) -> Option<Value> {
        let View::Binary { op, left, right } = self.definition(value) else { return None };
        let mut orders = [(left, right), (right, left)].into_iter().filter(|_| ops.contains(&op));
        orders.find(|&(_, other)| self.known(other).ones & needed == 0).map(|(rest, _)| rest)
    }

    /// A value as some base plus a constant, which may be zero.
    pub(super) fn as_sum(&self, value: Value) -> (Value, u64) {
        let difference = || self.with_constant(Op::ISub, value).map(|(base, it)| (base, it.wrapping_neg()));
        self.with_constant(Op::IAdd, value).or_else(difference).unwrap_or((value, 0))
    }

    pub(super) fn as_product(&self, value: Value) -> Option<(Value, u64)> {
        self.with_constant(Op::IMul, value).or_else(|| {
            let (base, shift) = self.with_constant(Op::ShiftLeftLogical, value)?;
            (shift < self.width(value)?.into()).then(|| (base, 1 << shift))
        })
    }

    /// The operands of `value`, if it is `op` with a constant on the right.
    pub(super) fn with_constant(&self, op: Op, value: Value) -> Option<(Value, u64)> {
        match self.definition(value) {
            View::Binary { op: found, left, right } if found == op => Some((left, self.cx.as_uint(right)?)),
            _ => None,
        }
    }

    pub(super) fn make_by(&mut self, op: Op, ty: Type, value: Value, constant: u64) -> Value {
        self.make(op, ty, &[value, self.number(ty, constant)])
    }

    pub(super) fn number(&self, ty: Type, bits: u64) -> Value {
        self.cx.scalar(ty, bits).into()
    }

    /// The source of a bitcast between scalar integers.
    pub(super) fn without_sign_cast(&self, value: Value) -> Value {
        match self.definition(value) {
            View::Unary { op: Op::Bitcast, value: source } if self.width(source).is_some() => source,
            _ => value,
        }
    }
}

/// Whether the operands' types may differ from each other and from the result's in signedness.
fn ignores_signedness(op: Op) -> bool {
    let comparisons = Op::IEqual as u32..=Op::SLessThanEqual as u32;
    let bitwise = Op::ShiftRightLogical as u32..=Op::BitwiseAnd as u32;
    matches!(op, Op::IAdd | Op::ISub | Op::IMul)
        || comparisons.contains(&(op as u32))
        || bitwise.contains(&(op as u32))
}
