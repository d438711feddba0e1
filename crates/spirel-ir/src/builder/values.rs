//! Emitting arithmetic and composites, folded where the operands allow.

use spirv::Op;

use crate::{Builder, Const, Operand, Type, TypeKind, Value, View, fold};

impl Builder<'_> {
    /// An unsigned 32-bit constant.
    pub fn u32(&self, number: u32) -> Value {
        self.cx.u32(number).into()
    }

    /// A binary operation whose result has the type of `left`.
    pub fn binary(&mut self, op: Op, left: Value, right: Value) -> Value {
        let ty = self.type_of(left);
        match fold::binary(self.cx, op, ty, left, right) {
            Some(folded) => self.bitcast(ty, folded),
            None => self.op(op, ty, &[left, right]),
        }
    }

    /// A binary operation on a scalar integer and a constant of its type.
    pub fn binary_by(&mut self, op: Op, left: Value, right: u64) -> Value {
        self.binary(op, left, self.cx.scalar(self.type_of(left), right).into())
    }

    /// An integer or floating-point comparison.
    pub fn compare(&mut self, op: Op, left: Value, right: Value) -> Value {
        let ty = self.cx.with_lanes_of(self.type_of(left), self.cx.bool_type());
        fold::binary(self.cx, op, ty, left, right).unwrap_or_else(|| self.op(op, ty, &[left, right]))
    }

    /// The sum of two integers.
    pub fn add(&mut self, left: Value, right: Value) -> Value {
        self.binary(Op::IAdd, left, right)
    }

    /// An unsigned quotient, as a shift where that is the same.
    pub fn div_by(&mut self, value: Value, divisor: u32) -> Value {
        if divisor.is_power_of_two() {
            return self.binary_by(Op::ShiftRightLogical, value, divisor.ilog2().into());
        }
        self.binary_by(Op::UDiv, value, divisor.into())
    }

    /// An unsigned remainder, as a mask where that is the same.
    pub fn rem_by(&mut self, value: Value, divisor: u32) -> Value {
        if divisor.is_power_of_two() {
            return self.binary_by(Op::BitwiseAnd, value, (divisor - 1).into());
        }
        self.binary_by(Op::UMod, value, divisor.into())
    }

    /// One of two values.
    pub fn select(&mut self, condition: Value, if_true: Value, if_false: Value) -> Value {
        match self.cx.as_bool(condition) {
            Some(true) => if_true,
            Some(false) => if_false,
            None if if_true == if_false => if_true,
            None => self.op(Op::Select, self.type_of(if_true), &[condition, if_true, if_false]),
        }
    }

    /// The same bits as a `ty`.
    pub fn bitcast(&mut self, ty: Type, value: Value) -> Value {
        if self.type_of(value) == ty {
            return value;
        }
        let is_scalar = matches!(self.cx.kind(ty), TypeKind::Int { .. } | TypeKind::Float { .. });
        match (value.constant().map(|it| self.cx.const_kind(it)), self.function().definition(value)) {
            (Some(crate::ConstKind::Scalar(bits)), _) if is_scalar => self.cx.scalar(ty, bits).into(),
            (_, View::Unary { op: Op::Bitcast, value: source }) if self.type_of(source) == ty => source,
            _ => self.op(Op::Bitcast, ty, &[value]),
        }
    }

    /// A scalar integer as a `ty`, truncated or extended with zeros.
    pub fn zero_extend(&mut self, ty: Type, value: Value) -> Value {
        self.resize(Op::UConvert, ty, value, self.cx.as_uint(value))
    }

    /// A scalar integer as a `ty`, truncated or extended with its sign.
    pub fn sign_extend(&mut self, ty: Type, value: Value) -> Value {
        self.resize(Op::SConvert, ty, value, self.cx.as_int(value).map(|number| number as u64))
    }

    fn resize(&mut self, op: Op, ty: Type, value: Value, constant: Option<u64>) -> Value {
        let width = self.cx.int_width(ty).expect("an integer type");
        if let Some(bits) = constant {
            return self.cx.scalar(ty, bits).into();
        }
        if self.cx.int_width(self.type_of(value)) == Some(width) {
            return self.bitcast(ty, value);
        }
        if let View::Unary { op: Op::UConvert | Op::SConvert, value: source } =
            self.function().definition(value)
            && self.cx.int_width(self.type_of(source)) == Some(width)
            && self.cx.int_width(self.type_of(value)) > Some(width)
            && value.inst().is_some_and(|inst| self.function()[inst].attrs == crate::Attrs::NONE)
        {
            return self.bitcast(ty, source);
        }
        // Shaders require the result of `OpUConvert` to be unsigned.
        let converted =
            self.op(op, if op == Op::UConvert { self.cx.int_type(width, false) } else { ty }, &[value]);
        self.bitcast(ty, converted)
    }

    /// `value`, through a decorated copy if what it replaces has `NonUniform` among its `attrs`.
    pub fn keep_non_uniform(&mut self, value: Value, attrs: crate::Attrs) -> Value {
        let attrs = self.cx.filter_attrs(attrs, |attr| attr.decoration == spirv::Decoration::NonUniform);
        if attrs == crate::Attrs::NONE {
            return value;
        }
        let copy = self.emit(Op::CopyObject, Some(self.type_of(value)), &[value.into()]);
        self.function_mut()[copy].attrs = attrs;
        copy.into()
    }

    /// One part of a composite.
    pub fn extract(&mut self, composite: Value, index: u32) -> Value {
        let ty = self.type_of(composite);
        let known = match (composite.constant(), self.function().definition(composite)) {
            (Some(constant), _) => self.cx.const_part(constant, index),
            (_, View::Construct { parts }) if self.cx.part_count(ty) == Some(parts.len() as u32) => {
                parts.get(index as usize)
            }
            _ => None,
        };
        known.unwrap_or_else(|| {
            let part = self.cx.part(ty, index).expect("a part of a composite");
            self.emit(Op::CompositeExtract, Some(part), &[composite.into(), Operand::Literal(index)]).into()
        })
    }

    /// A composite from one value for each of its parts.
    pub fn construct(&mut self, ty: Type, parts: &[Value]) -> Value {
        let constants: Option<Vec<Const>> = parts.iter().map(|part| part.constant()).collect();
        match constants {
            Some(constants) if self.cx.part_count(ty) == Some(parts.len() as u32) => {
                self.cx.composite(ty, constants).into()
            }
            _ => self.op(Op::CompositeConstruct, ty, parts),
        }
    }
}
