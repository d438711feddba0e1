//! What is known about the bits of a scalar integer.

use spirel_ir::fold::truncate;
use spirel_ir::{Context, Function, Inst, Op, Value, View};

/// Two bounds on an unsigned number, each as tight as the other allows.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Known {
    /// The bits that may be set.
    pub(crate) ones: u64,
    /// The largest value.
    pub(crate) max: u64,
}

impl Known {
    pub(crate) fn exactly(number: u64) -> Self {
        Self { ones: number, max: number }
    }

    pub(crate) fn any(width: u32) -> Self {
        Self::exactly(truncate(u64::MAX, width))
    }

    pub(crate) fn new(ones: u64, max: u64) -> Self {
        let ones = ones & u64::MAX.unbounded_shr(max.leading_zeros());
        Self { ones, max: max.min(ones) }
    }

    /// What holds of both.
    pub(crate) fn join(self, other: Self) -> Self {
        Self { ones: self.ones | other.ones, max: self.max.max(other.max) }
    }

    /// What follows for an instruction of an integer type from what `known` says of its operands.
    pub(crate) fn of_inst(
        cx: &Context,
        function: &Function,
        inst: Inst,
        width: u32,
        known: impl Fn(Value) -> Option<Self>,
    ) -> Self {
        let any = Self::any(width);
        let derived = || match function.view(inst) {
            View::Select { if_true, if_false, .. } => Some(known(if_true)?.join(known(if_false)?)),
            View::Unary { op: Op::UConvert | Op::Bitcast | Op::CopyObject, value } => known(value),
            View::Unary { op: Op::BitCount, .. } => Some(Self::new(u64::MAX, 64)),
            View::Binary { op, left, right } => {
                known(left)?.binary(op, known(right)?, cx.as_uint(right), any)
            }
            _ => None,
        };
        derived().map_or(any, |it| Self::new(it.ones & any.ones, it.max.min(any.max)))
    }

    /// The bounds before truncation. A result that may wrap keeps only its low zero bits.
    fn binary(self, op: Op, other: Self, constant: Option<u64>, any: Self) -> Option<Self> {
        let shift = constant.filter(|&it| it < u64::from(any.ones.count_ones()));
        let above = |zeros: u32| u64::MAX.unbounded_shl(zeros);
        let (zeros, other_zeros) = (self.ones.trailing_zeros(), other.ones.trailing_zeros());
        Some(match op {
            Op::BitwiseAnd => Self::new(self.ones & other.ones, self.max.min(other.max)),
            Op::BitwiseOr | Op::BitwiseXor => {
                Self::new(self.ones | other.ones, self.max.saturating_add(other.max))
            }
            Op::IAdd => Self::new(above(zeros.min(other_zeros)), self.max.saturating_add(other.max)),
            Op::ISub => Self::new(above(zeros.min(other_zeros)), u64::MAX),
            Op::IMul => Self::new(above(zeros + other_zeros), self.max.saturating_mul(other.max)),
            Op::ShiftLeftLogical => Self::new(self.ones << shift?, self.max.saturating_mul(1 << shift?)),
            Op::ShiftRightLogical => match shift {
                Some(shift) => Self::new(self.ones >> shift, self.max >> shift),
                None => Self::new(u64::MAX, self.max),
            },
            Op::UDiv => Self::new(u64::MAX, self.max / constant.unwrap_or(1).max(1)),
            Op::UMod => Self::new(u64::MAX, self.max.min(other.max.saturating_sub(1))),
            _ => return None,
        })
    }
}

#[cfg(test)]
mod tests {
    use spirel_ir::fold;

    use super::*;

    #[test]
    fn bounds_hold_of_every_result() {
        let cx = Context::new();
        let byte = cx.int_type(8, false);
        let ops = [Op::BitwiseAnd, Op::BitwiseOr, Op::BitwiseXor, Op::IAdd, Op::ISub, Op::IMul];
        let ops = [&ops[..], &[Op::ShiftLeftLogical, Op::ShiftRightLogical, Op::UDiv, Op::UMod]].concat();
        let mut rng = fastrand::Rng::with_seed(1);
        for _ in 0..20_000 {
            let [a, b] = [(); 2].map(|()| rng.u64(..256) >> rng.u32(..8));
            let [left, right] = [a, b].map(|number| Value::from(cx.scalar(byte, number)));
            let op = ops[rng.usize(..ops.len())];
            let Some(result) = fold::binary(&cx, op, byte, left, right).and_then(|it| cx.as_uint(it)) else {
                continue;
            };
            let mut function = Function::define(&cx, byte, &[byte, byte]);
            let second = if rng.bool() { right } else { function.params[1].into() };
            let inst = function.create(op, Some(byte), &[left.into(), second.into()]);
            let [loose_a, loose_b] = [a, b].map(|it| Known::exactly(it).join(Known::exactly(rng.u64(..64))));
            let known = Known::of_inst(&cx, &function, inst, 8, |it| match (it == left, it == second) {
                (true, true) => Some(loose_a.join(loose_b)),
                (is_left, _) => Some(if is_left { loose_a } else { loose_b }),
            });
            assert!(result <= known.max && result & !known.ones == 0, "{op:?} {a} {b}: {known:?}");
        }
    }
}
