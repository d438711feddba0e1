//! Making and reading types.

use spirv::{Op, StorageClass};

use crate::{Attrs, Const, Context, Opcode, Operand, Operands, Type};

/// A type, in the form that passes match on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[expect(missing_docs, reason = "the fields are SPIR-V's own operands")]
pub enum TypeKind<'a> {
    Void,
    Bool,
    Int {
        width: u32,
        signed: bool,
    },
    Float {
        width: u32,
    },
    Vector {
        element: Type,
        count: u32,
    },
    Matrix {
        column: Type,
        count: u32,
    },
    Array {
        element: Type,
        length: Const,
    },
    RuntimeArray {
        element: Type,
    },
    /// Every member is an [`Operand::Type`]; [`Context::parts`] lists them.
    Struct {
        members: &'a [Operand],
    },
    Pointer {
        class: StorageClass,
        pointee: Type,
    },
    UntypedPointer {
        class: StorageClass,
    },
    QPtr,
    /// Every parameter is an [`Operand::Type`]; [`Context::parts`] lists them.
    Function {
        result: Type,
        params: &'a [Operand],
    },
    /// An image, a sampler, or anything else.
    Opaque,
}

impl Context {
    /// What kind of type this is.
    #[inline]
    pub fn kind(&self, ty: Type) -> TypeKind<'_> {
        self.known_kind(ty).unwrap_or(TypeKind::Opaque)
    }

    #[inline]
    fn known_kind(&self, ty: Type) -> Option<TypeKind<'_>> {
        use Operand::{Literal, Type as Ty, Value};
        let def = &self[ty];
        let Opcode::Spv(op) = def.op else { return Some(TypeKind::QPtr) };
        let class = StorageClass::from_u32;
        Some(match (op, &def.operands[..]) {
            (Op::TypeVoid, _) => TypeKind::Void,
            (Op::TypeBool, _) => TypeKind::Bool,
            (Op::TypeInt, &[Literal(width), Literal(signed)]) => TypeKind::Int { width, signed: signed != 0 },
            (Op::TypeFloat, &[Literal(width), ..]) => TypeKind::Float { width },
            (Op::TypeVector, &[Ty(element), Literal(count)]) => TypeKind::Vector { element, count },
            (Op::TypeMatrix, &[Ty(column), Literal(count)]) => TypeKind::Matrix { column, count },
            (Op::TypeArray, &[Ty(element), Value(length)]) => {
                TypeKind::Array { element, length: length.constant()? }
            }
            (Op::TypeRuntimeArray, &[Ty(element)]) => TypeKind::RuntimeArray { element },
            (Op::TypeStruct, members) => TypeKind::Struct { members },
            (Op::TypePointer, _) => {
                self.pointer_parts(ty).map(|(class, pointee)| TypeKind::Pointer { class, pointee })?
            }
            (Op::TypeUntypedPointerKHR, &[Literal(word)]) => TypeKind::UntypedPointer { class: class(word)? },
            (Op::TypeFunction, [Ty(result), params @ ..]) => TypeKind::Function { result: *result, params },
            _ => return None,
        })
    }

    fn plain_type(&self, op: Op, operands: &[Operand]) -> Type {
        self.intern_type(op, operands, Attrs::NONE, 0)
    }

    /// `OpTypeVoid`.
    pub fn void_type(&self) -> Type {
        self.plain_type(Op::TypeVoid, &[])
    }

    /// `OpTypeBool`.
    pub fn bool_type(&self) -> Type {
        self.plain_type(Op::TypeBool, &[])
    }

    /// An integer type.
    pub fn int_type(&self, width: u32, signed: bool) -> Type {
        self.plain_type(Op::TypeInt, &[Operand::Literal(width), Operand::Literal(signed.into())])
    }

    /// The unsigned 32-bit integer type.
    pub fn u32_type(&self) -> Type {
        self.int_type(32, false)
    }

    /// An IEEE floating-point type.
    pub fn float_type(&self, width: u32) -> Type {
        self.plain_type(Op::TypeFloat, &[Operand::Literal(width)])
    }

    /// A vector type.
    pub fn vector(&self, element: Type, count: u32) -> Type {
        self.plain_type(Op::TypeVector, &[element.into(), Operand::Literal(count)])
    }

    /// A matrix type.
    pub fn matrix(&self, column: Type, count: u32) -> Type {
        self.plain_type(Op::TypeMatrix, &[column.into(), Operand::Literal(count)])
    }

    /// An array type, or a runtime array if it has no length.
    pub fn array(&self, element: Type, length: Option<Const>, attrs: Attrs) -> Type {
        match length {
            Some(length) => self.intern_type(Op::TypeArray, &[element.into(), length.into()], attrs, 0),
            None => self.intern_type(Op::TypeRuntimeArray, &[element.into()], attrs, 0),
        }
    }

    /// A struct type.
    pub fn struct_type(&self, members: impl IntoIterator<Item = Type>, attrs: Attrs) -> Type {
        self.intern_type(
            Op::TypeStruct,
            &members.into_iter().map(Operand::Type).collect::<Operands>(),
            attrs,
            0,
        )
    }

    /// A typed pointer.
    #[inline]
    pub fn pointer(&self, class: StorageClass, pointee: Type) -> Type {
        self.plain_type(Op::TypePointer, &[Operand::Literal(class as u32), pointee.into()])
    }

    /// A function type.
    pub fn function_type(&self, result: Type, params: impl IntoIterator<Item = Type>) -> Type {
        let operands: Operands = [result].into_iter().chain(params).map(Operand::Type).collect();
        self.plain_type(Op::TypeFunction, &operands)
    }

    /// The same type with other decorations.
    pub fn redecorate(&self, ty: Type, attrs: Attrs) -> Type {
        self.intern_type(self[ty].op, &self[ty].operands, attrs, self[ty].ordinal)
    }

    /// The storage class and pointee of a typed pointer.
    #[inline]
    pub fn pointer_parts(&self, ty: Type) -> Option<(StorageClass, Type)> {
        let def = &self[ty];
        let (class, pointee) = match (def.op, &def.operands[..]) {
            (Opcode::Spv(Op::TypePointer), &[Operand::Literal(class), Operand::Type(pointee)]) => {
                (class, pointee)
            }
            (Opcode::Spv(Op::TypePointer), &[Operand::Literal(class)]) => {
                (class, *def.forward_pointee.get()?)
            }
            _ => return None,
        };
        Some((StorageClass::from_u32(class)?, pointee))
    }

    /// The width in bits of an integer type.
    #[inline]
    pub fn int_width(&self, ty: Type) -> Option<u32> {
        self[ty].operands.first().filter(|_| self[ty].op == Op::TypeInt)?.literal()
    }

    /// The element of a vector, or else the type itself.
    pub fn lane_type(&self, ty: Type) -> Type {
        if let TypeKind::Vector { element, .. } = self.kind(ty) { element } else { ty }
    }

    /// The type under all levels of arrays.
    pub fn innermost(&self, mut ty: Type) -> Type {
        while let TypeKind::Array { element, .. } | TypeKind::RuntimeArray { element } = self.kind(ty) {
            ty = element;
        }
        ty
    }

    /// `lane`, in a vector as long as `shape` if that is a vector.
    pub fn with_lanes_of(&self, shape: Type, lane: Type) -> Type {
        if let TypeKind::Vector { count, .. } = self.kind(shape) { self.vector(lane, count) } else { lane }
    }

    /// The number of members, elements, columns or lanes, where it is a plain constant.
    pub fn part_count(&self, ty: Type) -> Option<u32> {
        match self.kind(ty) {
            TypeKind::Vector { count, .. } | TypeKind::Matrix { count, .. } => Some(count),
            TypeKind::Array { length, .. } => self.as_uint(length)?.try_into().ok(),
            TypeKind::Struct { members } => Some(members.len() as u32),
            _ => None,
        }
    }

    /// The type of one member, element, column or lane. Only a struct's index is checked.
    #[inline]
    pub fn part(&self, ty: Type, index: u32) -> Option<Type> {
        match self.kind(ty) {
            TypeKind::Vector { element, .. } | TypeKind::Matrix { column: element, .. } => Some(element),
            TypeKind::Array { element, .. } | TypeKind::RuntimeArray { element } => Some(element),
            TypeKind::Struct { members } => members.get(index as usize)?.ty(),
            _ => None,
        }
    }

    /// The members of a struct or the parameters of a function type.
    pub fn parts(&self, ty: Type) -> impl DoubleEndedIterator<Item = Type> + Clone {
        let list = match self.kind(ty) {
            TypeKind::Struct { members: list } | TypeKind::Function { params: list, .. } => list,
            _ => &[],
        };
        list.iter().filter_map(|operand| operand.ty())
    }
}
