//! Rules for bitcasts and changes of width.

use spirel_ir::fold::{sign_extend, truncate};
use spirel_ir::{ConstKind, Op, Type, TypeKind, Value, View};

use super::folder::Folder;

impl Folder<'_> {
    pub(super) fn fold_conversion(&mut self, op: Op, ty: Type, value: Value) -> Option<Value> {
        match op {
            Op::Bitcast => self.fold_bitcast(ty, value),
            Op::UConvert | Op::SConvert => self.fold_resize(op, ty, value),
            Op::ConvertUToPtr | Op::ConvertPtrToU => self.fold_address_conversion(op, ty, value),
            Op::Not => Some(self.number(ty, !self.cx.as_uint(value)?)),
            Op::SNegate => Some(self.number(ty, self.cx.as_uint(value)?.wrapping_neg())),
            _ => None,
        }
    }

    fn fold_bitcast(&mut self, ty: Type, value: Value) -> Option<Value> {
        if self.b.type_of(value) == ty {
            return Some(value);
        }
        let (lane_width, lanes) = self.numeric_shape(ty)?;
        if let View::Unary { op: Op::Bitcast, value: source } = self.definition(value) {
            self.numeric_shape(self.b.type_of(source))?;
            return Some(self.cast(ty, source));
        }
        let bits = self.constant_bits(value).filter(|_| self.has_constants_of(self.cx.lane_type(ty)))?;
        let lane = |index: u32| self.cx.scalar(self.cx.lane_type(ty), bits >> (index * lane_width));
        Some(if lanes == 1 { lane(0) } else { self.cx.composite(ty, (0..lanes).map(lane)) }.into())
    }

    /// The bits of a constant scalar or vector that has at most 64.
    fn constant_bits(&self, value: Value) -> Option<u64> {
        let constant = value.constant()?;
        let (lane_width, _) =
            self.numeric_shape(self.cx.const_type(constant)).filter(|it| it.0 * it.1 <= 64)?;
        match self.cx.const_kind(constant) {
            ConstKind::Scalar(bits) => Some(bits),
            ConstKind::Null => Some(0),
            ConstKind::Composite(lanes) => lanes.iter().rev().try_fold(0, |bits: u64, lane| {
                Some(bits.unbounded_shl(lane_width) | self.constant_bits(lane)?)
            }),
            _ => None,
        }
    }

    /// The width and the count of the lanes of an integer or float, scalar or vector.
    fn numeric_shape(&self, ty: Type) -> Option<(u32, u32)> {
        match self.cx.kind(self.cx.lane_type(ty)) {
            TypeKind::Int { width, .. } | TypeKind::Float { width } => {
                Some((width, self.cx.part_count(ty).unwrap_or(1)))
            }
            _ => None,
        }
    }

    /// A narrow type that is declared only for storage can be converted, but has no constants.
    fn has_constants_of(&self, ty: Type) -> bool {
        !self.b.module.is_storage_only(self.cx, ty)
    }

    fn fold_resize(&mut self, op: Op, ty: Type, value: Value) -> Option<Value> {
        let (to, from) = (self.cx.int_width(ty)?, self.width(value)?);
        if let Some(bits) = self.cx.as_uint(value) {
            let bits = if op == Op::SConvert { sign_extend(bits, from) as u64 } else { bits };
            return self.has_constants_of(ty).then(|| self.number(ty, bits));
        }
        let is_natural = self.known(value).max >> (from - 1) == 0;
        if op == Op::SConvert && to > from && is_natural && self.is_unsigned(ty) {
            return Some(self.resize(Op::UConvert, ty, value));
        }
        if let View::Unary { op: inner @ (Op::UConvert | Op::SConvert), value: source } =
            self.definition(value)
        {
            return self.fold_resizes(op, ty, from, inner, source);
        }
        let unchanged = Some(self.without_sign_cast(value)).filter(|&plain| plain != value);
        let source = unchanged.or_else(|| self.with_same_low_bits(value, to).filter(|_| to < from))?;
        Some(self.resize(op, ty, source))
    }

    /// `source`, resized by `inner` to the width `middle` and then by `outer` to `ty`.
    fn fold_resizes(&mut self, outer: Op, ty: Type, middle: u32, inner: Op, source: Value) -> Option<Value> {
        let (to, from) = (self.cx.int_width(ty)?, self.width(source)?);
        // A type that is only for storage cannot be cast to its twin of the other sign.
        let needs_cast = self.b.type_of(source) != ty && (from == to || (from < to && !self.is_unsigned(ty)));
        if needs_cast && !self.has_constants_of(ty) {
            return None;
        }
        let extends_twice = from < middle && (inner == outer || inner == Op::UConvert);
        if to < middle || extends_twice {
            return Some(self.resize(inner, ty, source));
        }
        let is_mask = from > middle && outer == Op::UConvert && self.has_constants_of(self.b.type_of(source));
        is_mask.then(|| {
            let masked =
                self.make_by(Op::BitwiseAnd, self.b.type_of(source), source, truncate(u64::MAX, middle));
            self.resize(Op::UConvert, ty, masked)
        })
    }

    /// A simpler value that agrees with `value` in its low `width` bits.
    fn with_same_low_bits(&self, value: Value, width: u32) -> Option<Value> {
        let low = truncate(u64::MAX, width);
        let masked = self.with_constant(Op::BitwiseAnd, value).filter(|(_, mask)| mask & low == low);
        let low_half = || self.as_halves(value).filter(|_| width <= 32).map(|[low, _]| low);
        let part = || self.without_part(value, &[Op::BitwiseOr, Op::BitwiseXor, Op::IAdd], low);
        masked.map(|(inner, _)| inner).or_else(low_half).or_else(part)
    }

    /// The two words that a 64-bit integer was put together from.
    pub(super) fn as_halves(&self, value: Value) -> Option<[Value; 2]> {
        let View::Unary { op: Op::Bitcast, value: pair } = self.definition(value) else { return None };
        let View::Construct { parts } = self.definition(pair) else { return None };
        let halves = [parts.get(0)?, parts.get(1)?];
        (parts.len() == 2 && self.width(halves[0]) == Some(32)).then_some(halves)
    }

    /// A scalar integer as a `ty`, extended as `op` does if that is wider.
    pub(super) fn resize(&mut self, op: Op, ty: Type, value: Value) -> Value {
        let width = self.cx.int_width(ty).expect("an integer type");
        let from = self.width(value).expect("an integer");
        if from == width {
            return self.cast(ty, value);
        }
        // Shaders require the result of `OpUConvert` to be unsigned, and either opcode truncates.
        if from > width || op == Op::SConvert {
            let op = if from > width && self.is_unsigned(ty) { Op::UConvert } else { Op::SConvert };
            return self.make(op, ty, &[value]);
        }
        let extended = self.make(op, self.cx.int_type(width, false), &[value]);
        self.cast(ty, extended)
    }

    /// The same bits as a `ty`.
    pub(super) fn cast(&mut self, ty: Type, value: Value) -> Value {
        if self.b.type_of(value) == ty { value } else { self.make(Op::Bitcast, ty, &[value]) }
    }

    fn is_unsigned(&self, ty: Type) -> bool {
        matches!(self.cx.kind(ty), TypeKind::Int { signed: false, .. })
    }
}
