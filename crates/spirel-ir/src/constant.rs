//! Making and reading constants.

use spirv::Op;

use crate::{Attrs, Const, Context, Opcode, Operand, Operands, Traits, Type, TypeKind, Value, Values, fold};

/// A constant, in the form that passes match on.
#[derive(Clone, Copy, Debug)]
pub enum ConstKind<'a> {
    /// A boolean.
    Bool(bool),
    /// An integer or a float, as its bits with none set beyond its width.
    Scalar(u64),
    /// All zero, or a null pointer.
    Null,
    /// Any value.
    Undef,
    /// A composite, whose parts may be specialization constants or the addresses of globals.
    Composite(Values<'a>),
    /// A specialization constant, or anything else that is never folded.
    Opaque,
}

impl Context {
    /// What kind of constant this is.
    #[inline]
    pub fn const_kind(&self, constant: Const) -> ConstKind<'_> {
        let def = &self[constant];
        let Opcode::Spv(op) = def.op else { return ConstKind::Opaque };
        match op {
            Op::ConstantTrue | Op::ConstantFalse => ConstKind::Bool(op == Op::ConstantTrue),
            Op::Constant => match (Operand::number(&def.operands), self.kind(self.const_type(constant))) {
                (Some(bits), TypeKind::Int { width, .. } | TypeKind::Float { width }) => {
                    ConstKind::Scalar(fold::truncate(bits, width))
                }
                _ => ConstKind::Opaque,
            },
            Op::ConstantNull => ConstKind::Null,
            Op::Undef => ConstKind::Undef,
            Op::ConstantComposite | Op::SpecConstantComposite => {
                Values::new(&def.operands).map_or(ConstKind::Opaque, ConstKind::Composite)
            }
            _ => ConstKind::Opaque,
        }
    }

    /// The type of a constant.
    #[inline]
    pub fn const_type(&self, constant: Const) -> Type {
        self[constant].ty.expect("every constant has a type")
    }

    /// An integer or float of type `ty` from its low bits.
    pub fn scalar(&self, ty: Type, bits: u64) -> Const {
        // SPIR-V extends a narrow literal as its type's signedness says.
        let (bits, width) = match self.kind(ty) {
            TypeKind::Int { width, signed: true } => (fold::sign_extend(bits, width) as u64, width),
            TypeKind::Int { width, .. } | TypeKind::Float { width } => (fold::truncate(bits, width), width),
            other => panic!("a scalar constant of type {other:?}"),
        };
        let words = [Operand::Literal(bits as u32), Operand::Literal((bits >> 32) as u32)];
        self.intern_const(Op::Constant, ty, &words[..if width > 32 { 2 } else { 1 }], Attrs::NONE, 0)
    }

    /// An unsigned 32-bit integer.
    pub fn u32(&self, number: u32) -> Const {
        self.intern_const(Op::Constant, self.u32_type(), &[Operand::Literal(number)], Attrs::NONE, 0)
    }

    /// A boolean.
    pub fn bool(&self, truth: bool) -> Const {
        let op = if truth { Op::ConstantTrue } else { Op::ConstantFalse };
        self.intern_const(op, self.bool_type(), &[], Attrs::NONE, 0)
    }

    /// The zero or null value of a type.
    pub fn null(&self, ty: Type) -> Const {
        self.intern_const(Op::ConstantNull, ty, &[], Attrs::NONE, 0)
    }

    /// An undefined value.
    pub fn undef(&self, ty: Type) -> Const {
        self.intern_const(Op::Undef, ty, &[], Attrs::NONE, 0)
    }

    /// A composite of constants, specialized if any of them is.
    pub fn composite(&self, ty: Type, parts: impl IntoIterator<Item = Const>) -> Const {
        let mut op = Op::ConstantComposite;
        let mut operands = Operands::new();
        for part in parts {
            if self[part].holds(Traits::SPECIALIZED) {
                op = Op::SpecConstantComposite;
            }
            operands.push(part.into());
        }
        self.intern_const(op, ty, &operands, Attrs::NONE, 0)
    }

    /// An integer constant as an unsigned number. Specialization constants are not constant.
    #[inline]
    pub fn as_uint(&self, value: impl Into<Value>) -> Option<u64> {
        self.int_bits(value.into()).map(|(bits, width)| fold::truncate(bits, width))
    }

    /// An integer constant as a signed number, whatever its type's signedness.
    #[inline]
    pub fn as_int(&self, value: impl Into<Value>) -> Option<i64> {
        self.int_bits(value.into()).map(|(bits, width)| fold::sign_extend(bits, width))
    }

    #[inline]
    fn int_bits(&self, value: Value) -> Option<(u64, u32)> {
        let def = &self[value.constant()?];
        let bits = match def.op.spv()? {
            Op::Constant => Operand::number(&def.operands)?,
            Op::ConstantNull => 0,
            _ => return None,
        };
        Some((bits, self.int_width(def.ty?)?))
    }

    /// A boolean constant.
    pub fn as_bool(&self, value: impl Into<Value>) -> Option<bool> {
        let constant = value.into().constant()?;
        match self.const_kind(constant) {
            ConstKind::Bool(truth) => Some(truth),
            ConstKind::Null if self.kind(self.const_type(constant)) == TypeKind::Bool => Some(false),
            _ => None,
        }
    }

    /// One part of a composite, null or undefined constant.
    pub fn const_part(&self, constant: Const, index: u32) -> Option<Value> {
        let part_type = || self.part(self.const_type(constant), index);
        match self.const_kind(constant) {
            ConstKind::Composite(parts) => parts.get(index as usize),
            ConstKind::Null => Some(self.null(part_type()?).into()),
            ConstKind::Undef => Some(self.undef(part_type()?).into()),
            _ => None,
        }
    }
}
