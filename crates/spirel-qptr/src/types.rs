//! Lowering the types and constants that hold pointers.

use spirel_ir::{
    Attrs, Const, Context, Op, Opcode, Operand, Site, Substitute, Substitution, Traits, Type, TypeKind,
    Value, ValueKind, Variable, View,
};

use crate::Lowering;
use crate::chain::{Chain, Step};
use crate::function::Pointer;

/// Whether a type is itself a pointer that lowering replaces.
#[inline]
pub(crate) fn is_logical_pointer(cx: &Context, ty: Type) -> bool {
    let def = &cx[ty];
    def.holds(Traits::LOGICAL_POINTER) && (def.op == Op::TypePointer || def.op == Op::TypeUntypedPointerKHR)
}

pub(crate) fn is_aggregate(cx: &Context, operand: Operand) -> bool {
    operand.ty().is_some_and(|ty| matches!(cx.kind(ty), TypeKind::Struct { .. } | TypeKind::Array { .. }))
}

impl Lowering<'_, '_> {
    #[inline]
    pub(crate) fn ty(&mut self, ty: Type) -> Type {
        if !self.cx[ty].holds(Traits::LOGICAL_POINTER) {
            ty
        } else if is_logical_pointer(self.cx, ty) {
            Type::QPTR
        } else {
            self.changed_aggregates |= self.cx[ty].op != Op::TypeFunction;
            self.map_type(ty)
        }
    }

    /// A pointer type that stays typed, with its pointee lowered.
    pub(crate) fn typed_pointer(&mut self, pointer_type: Type) -> Type {
        match self.cx.pointer_parts(pointer_type) {
            Some((class, pointee)) if self.ty(pointee) != pointee => self.cx.pointer(class, self.ty(pointee)),
            _ => pointer_type,
        }
    }

    #[inline]
    pub(crate) fn variable(&mut self, mut variable: Variable) -> Variable {
        if self.cx[variable.pointee].holds(Traits::LOGICAL_POINTER) {
            variable.pointer_type = self.typed_pointer(variable.pointer_type);
            variable.pointee = self.ty(variable.pointee);
            variable.initializer = variable.initializer.map(|value| self.map_value(value));
        }
        variable
    }

    /// A cast or an access chain in an `OpSpecConstantOp`, as a constant offset from its base.
    fn constant_pointer(&mut self, op: Op, operands: &[Operand]) -> Option<Value> {
        let (base, bytes) = match View::of(op.into(), operands) {
            View::Unary { op: Op::ConvertUToPtr, value } => {
                (self.cx.null(Type::QPTR).into(), self.cx.as_int(value)?)
            }
            View::Unary { op: Op::Bitcast | Op::PtrCastToGeneric | Op::GenericCastToPtr, value } => {
                self.constant_type(value)?;
                (value, 0)
            }
            View::Chain { base, base_type, step, indices } => {
                let pointer = Pointer { ty: self.constant_type(base)?, matrix: None };
                let chain = Chain { pointer, base_type, step, indices: indices.to_vec() };
                let (steps, _) = self.walk(&chain).ok()?;
                let bytes =
                    |step: &Step| if let Step::Bytes(bytes) = *step { Some(i64::from(bytes)) } else { None };
                (base, steps.iter().map(bytes).sum::<Option<i64>>()?)
            }
            _ => return None,
        };
        let operands = [self.map_value(base).into(), Operand::Literal(bytes as u32)];
        let offset = || self.cx.intern_const(Opcode::QOffset, Type::QPTR, &operands, Attrs::NONE, 0).into();
        if bytes == 0 { operands[0].value() } else { Some(offset()) }
    }

    /// The type, before lowering, of a pointer that a constant is made from.
    fn constant_type(&self, value: Value) -> Option<Type> {
        let ty = match value.kind() {
            ValueKind::Const(constant) => self.cx.const_type(constant),
            ValueKind::Global(global) => (*self.global_types.get(global)?)?,
            _ => return None,
        };
        is_logical_pointer(self.cx, ty).then_some(ty)
    }
}

impl<'cx> Substitute<'cx> for Lowering<'_, 'cx> {
    fn cx(&self) -> &'cx Context {
        self.cx
    }

    fn memory(&mut self) -> &mut Substitution {
        &mut self.substitution
    }

    fn replace_type(&mut self, ty: Type) -> Option<Type> {
        if is_logical_pointer(self.cx, ty) {
            return Some(Type::QPTR);
        }
        (!self.cx[ty].holds(Traits::LOGICAL_POINTER)).then_some(ty)
    }

    fn replace_const(&mut self, constant: Const) -> Option<Value> {
        let def = &self.cx[constant];
        if def.op != Op::SpecConstantOp || !is_logical_pointer(self.cx, def.ty?) {
            return None;
        }
        let (op, operands) = def.operands.split_first()?;
        let lowered = op.literal().and_then(Op::from_u32).and_then(|op| self.constant_pointer(op, operands));
        lowered.or_else(|| {
            self.faults.report(Site::Module, "a constant pointer is not a fixed offset from a variable");
            Some(self.cx.undef(Type::QPTR).into())
        })
    }
}
