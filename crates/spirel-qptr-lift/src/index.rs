//! What the computation of an index says about it. Each question looks only a few steps back.

use spirel_ir::{Bound, Context, Function, Module, Op, Type, Value, View};

use crate::place::Term;

const DEPTH: u32 = 4;

/// A function, with what is needed to read its values.
#[derive(Clone, Copy)]
pub(crate) struct Scope<'a> {
    pub(crate) cx: &'a Context,
    pub(crate) module: &'a Module,
    pub(crate) function: &'a Function,
}

impl Scope<'_> {
    /// An unbounded step as the most telling term, and the constant bytes that were taken out of it.
    pub(crate) fn refine(self, mut value: Value, mut stride: u32) -> (Term, i64) {
        let mut bytes = 0;
        for _ in 0..DEPTH {
            match self.linear(value) {
                Some((inner, factor, addend)) if stride.checked_mul(factor).is_some() => {
                    bytes += i64::from(addend) * i64::from(stride);
                    (value, stride) = (inner, stride * factor);
                }
                _ => break,
            }
        }
        let bound = self.limit(value, DEPTH).map_or(Bound::None, Bound::Below);
        // Known zero bits are worth a shift only where they make a step whole words.
        let shift = self
            .trailing_zeros(value, DEPTH)
            .min(2u32.saturating_sub(stride.trailing_zeros()))
            .min(stride.leading_zeros());
        let bound =
            if let Bound::Below(limit) = bound { Bound::Below(limit.div_ceil(1 << shift)) } else { bound };
        (Term { value, shift: shift as u8, stride: stride << shift, bound }, bytes)
    }

    #[inline]
    pub(crate) fn type_of(self, value: Value) -> Type {
        self.module.type_of(self.cx, self.function, value)
    }

    fn width(self, value: Value) -> u32 {
        self.cx.int_width(self.type_of(value)).unwrap_or(32)
    }

    /// An operation on a value and a constant, with the constant second.
    fn with_constant(self, value: Value) -> Option<(Op, Value, u64)> {
        let View::Binary { op, left, right } = self.function.definition(value) else { return None };
        let swapped =
            || Some((op, right, self.cx.as_uint(left).filter(|_| spirel_ir::fold::is_commutative(op))?));
        self.cx.as_uint(right).map(|constant| (op, left, constant)).or_else(swapped)
    }

    /// `value` as `inner * factor + addend`, where that cannot have wrapped to a different offset.
    fn linear(self, value: Value) -> Option<(Value, u32, u32)> {
        let (op, inner, constant) = self.with_constant(value)?;
        let constant = u32::from(u16::try_from(constant).ok()?);
        let (factor, addend) = match op {
            Op::IAdd => (1, constant),
            Op::IMul if constant != 0 => (constant, 0),
            Op::ShiftLeftLogical if constant < 16 => (1 << constant, 0),
            _ => return None,
        };
        let is_extension =
            matches!(self.function.definition(inner), View::Unary { op: Op::UConvert | Op::SConvert, .. });
        let loses_only_high_bits =
            self.width(value) == 64 && addend == 0 && (factor.is_power_of_two() || is_extension);
        let stays_small = self.limit(inner, DEPTH).is_some_and(|limit| {
            u64::from(limit) * u64::from(factor) + u64::from(addend) < 1 << (self.width(value).min(32) - 1)
        });
        (loses_only_high_bits || stays_small).then_some((inner, factor, addend))
    }

    /// A number that the value, read as signed, is less than and not negative.
    fn limit(self, value: Value, depth: u32) -> Option<u32> {
        let depth = depth.checked_sub(1)?;
        let limit = match (self.with_constant(value), self.function.definition(value)) {
            (Some((Op::BitwiseAnd, _, mask)), _) => mask.checked_add(1)?,
            (Some((Op::UMod, _, divisor @ 1..)), _) => divisor,
            (_, View::Unary { op: Op::UConvert, value: source }) => {
                self.limit(source, depth).map(u64::from).or_else(|| 1u64.checked_shl(self.width(source)))?
            }
            (_, View::Unary { op: Op::SConvert, value: source }) => self.limit(source, depth)?.into(),
            _ => return None,
        };
        (limit <= 1 << (self.width(value).min(32) - 1)).then_some(limit as u32)
    }

    fn trailing_zeros(self, value: Value, depth: u32) -> u32 {
        if let Some(constant) = self.cx.as_uint(value) {
            return constant.trailing_zeros();
        }
        let Some(depth) = depth.checked_sub(1) else { return 0 };
        let of = |value| self.trailing_zeros(value, depth);
        let amount = |value| self.cx.as_uint(value).map(|amount| amount.min(64) as u32);
        match self.function.definition(value) {
            View::Unary { op: Op::UConvert | Op::SConvert, value } => of(value),
            View::Select { if_true, if_false, .. } => of(if_true).min(of(if_false)),
            View::Binary { op, left, right } => match op {
                Op::IAdd | Op::ISub | Op::BitwiseOr | Op::BitwiseXor => of(left).min(of(right)),
                Op::BitwiseAnd => of(left).max(of(right)),
                Op::IMul => of(left) + of(right),
                Op::ShiftLeftLogical => of(left) + amount(right).unwrap_or(0),
                Op::ShiftRightLogical | Op::ShiftRightArithmetic => {
                    of(left).saturating_sub(amount(right).unwrap_or(u32::MAX))
                }
                _ => 0,
            },
            _ => 0,
        }
    }

    /// The power of two, up to a word, that a size in bytes is a multiple of.
    pub(crate) fn granularity(self, size: Value) -> u32 {
        1 << self.trailing_zeros(size, DEPTH).min(2)
    }
}
