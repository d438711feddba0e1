//! Which types are well formed, and how two types may relate.

use spirel_ir::spirv::{Capability, Decoration};
use spirel_ir::{Attrs, Const, ConstKind, MAX_DEPTH, Op, Operand, Traits, Type, TypeKind, Value};

use crate::Promises;
use crate::checker::{Check, Checker, Fault, MISSHAPEN, ensure};

/// What the rules ask of a type, small enough to be remembered for each.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct Shape {
    /// Of a vector, the class of its lanes.
    pub(crate) class: Class,
    /// The bits of a number.
    pub(crate) width: u8,
    /// One, unless this is a vector.
    pub(crate) lanes: u16,
    /// What a typed pointer points to, or the type that all the parts of a composite have.
    pub(crate) inner: Option<Type>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Class {
    Bool,
    Int,
    Float,
    /// A typed or untyped logical pointer, or a `qptr`.
    Pointer,
    /// A pointer that stays as it is.
    Address,
    /// A cooperative matrix or vector, whose arithmetic no pass reads.
    Cooperative,
    /// An aggregate or a handle.
    OtherData,
    /// A runtime array, or what holds one.
    Unsized,
    /// Void, or a function type.
    NoData,
}

/// The most lanes that an implementation of long vectors is required to support.
const MAX_LANES: u32 = 1024;

const STRUCT_DECORATIONS: [Decoration; 3] = [Decoration::Block, Decoration::BufferBlock, Decoration::CPacked];

impl Shape {
    const fn of(class: Class) -> Self {
        Self { class, width: 0, lanes: 1, inner: None }
    }

    #[inline]
    pub(crate) fn is_scalar(self, class: Class) -> bool {
        self.class == class && self.lanes == 1
    }

    #[inline]
    pub(crate) fn is_number(self) -> bool {
        matches!(self.class, Class::Int | Class::Float)
    }

    #[inline]
    pub(crate) fn is_pointer(self) -> bool {
        matches!(self.class, Class::Pointer | Class::Address)
    }
}

impl Checker<'_> {
    /// The shape of a type, which is checked when it is first met.
    #[inline(always)]
    pub(crate) fn shape(&mut self, ty: Type) -> Check<Shape> {
        self.shapes.get(ty).map_or_else(|| self.new_type(ty), Ok)
    }

    #[inline(always)]
    pub(crate) fn shape_of(&mut self, value: Value) -> Check<Shape> {
        let ty = self.type_of(value)?;
        self.shape(ty)
    }

    /// The shape of a type that a value can have.
    #[inline(always)]
    pub(crate) fn value_type(&mut self, ty: Type) -> Check<Shape> {
        let shape = self.shape(ty)?;
        ensure!(!matches!(shape.class, Class::NoData | Class::Unsized), "no value is a {}", self.name(ty));
        Ok(shape)
    }

    /// The shape of a type that memory can hold.
    pub(crate) fn data_type(&mut self, ty: Type) -> Check<Shape> {
        let shape = self.shape(ty)?;
        ensure!(shape.class != Class::NoData, "memory cannot hold a {}", self.name(ty));
        Ok(shape)
    }

    #[inline(never)]
    fn new_type(&mut self, ty: Type) -> Check<Shape> {
        let def = &self.cx[ty];
        ensure!(def.depth() <= MAX_DEPTH, "a type nests more than {MAX_DEPTH} deep");
        self.decorations(def.attrs)?;
        for attr in &self.cx[def.attrs] {
            let is_struct = def.op == Op::TypeStruct;
            let fits = match attr.member {
                Some(member) => is_struct && usize::from(member) < def.operands.len(),
                None => is_struct || !STRUCT_DECORATIONS.contains(&attr.decoration),
            };
            ensure!(fits, "an {} has nothing that {:?} could decorate there", def.op, attr.decoration);
        }
        let shape = self.classify(ty)?;
        // Passes make these types from their widths, and SPIR-V allows only one of each.
        let is_unique = shape.is_number() || shape.class == Class::Bool;
        ensure!(!is_unique || def.attrs == Attrs::NONE, "a scalar or vector type cannot be decorated");
        self.shapes.insert(ty, shape);
        Ok(shape)
    }

    #[inline]
    fn classify(&mut self, ty: Type) -> Check<Shape> {
        let def = &self.cx[ty];
        let pointer = if def.holds(Traits::LOGICAL_POINTER) { Class::Pointer } else { Class::Address };
        let aggregate = if def.holds(Traits::UNSIZED) { Class::Unsized } else { Class::OtherData };
        let kind = self.cx.kind(ty);
        let class = match kind {
            TypeKind::Void => Class::NoData,
            TypeKind::Bool => Class::Bool,
            // LLVM gives kernels integers of any width, which lowering widens.
            TypeKind::Int { width: width @ 1..64, .. } if self.module.has_capability(Capability::Kernel) => {
                return Ok(Shape { width: width as u8, ..number(Class::Int, 64)? });
            }
            TypeKind::Int { width, .. } => return number(Class::Int, width),
            TypeKind::Float { width: 8 } if def.operands.len() == 1 => {
                return Err("an 8-bit float needs an encoding".into());
            }
            TypeKind::Float { width } => return number(Class::Float, width),
            TypeKind::Vector { element, count } => return self.vector(element, count),
            TypeKind::Matrix { column, count } => self.matrix(column, count).map(|()| aggregate)?,
            TypeKind::Array { element, length } => self.array(element, length).map(|()| aggregate)?,
            TypeKind::RuntimeArray { element } => self.data_type(element).map(|_| aggregate)?,
            TypeKind::Struct { members } => self.members(members).map(|()| aggregate)?,
            TypeKind::Pointer { pointee, .. } if def.operands.len() == 1 => {
                self.pointees.push(pointee);
                pointer
            }
            TypeKind::Pointer { pointee, .. } => self.shape(pointee).map(|_| pointer)?,
            TypeKind::UntypedPointer { .. } => pointer,
            TypeKind::QPtr => Class::Pointer,
            TypeKind::Function { result, params } => {
                self.signature(result, params).map(|()| Class::NoData)?
            }
            TypeKind::Opaque => self.opaque(ty)?,
        };
        let inner = match kind {
            TypeKind::Pointer { pointee: inner, .. } | TypeKind::Matrix { column: inner, .. } => Some(inner),
            TypeKind::Array { element, .. } | TypeKind::RuntimeArray { element } => Some(element),
            _ => def.operands.first().and_then(|first| first.ty()).filter(|_| class == Class::Cooperative),
        };
        Ok(Shape { inner, ..Shape::of(class) })
    }

    fn vector(&mut self, element: Type, count: u32) -> Check<Shape> {
        let lane = self.shape(element)?;
        let is_scalar = lane.lanes == 1 && (lane.is_number() || lane.class == Class::Bool);
        ensure!(is_scalar, "the lanes of a vector must be scalars, not {}", self.name(element));
        let is_long =
            || self.module.has_capability(Capability::LongVectorEXT) && (2..=MAX_LANES).contains(&count);
        ensure!(matches!(count, 2..=4 | 8 | 16) || is_long(), "a vector cannot have {count} lanes");
        Ok(Shape { lanes: count as u16, inner: Some(element), ..lane })
    }

    fn matrix(&mut self, column: Type, count: u32) -> Check {
        let shape = self.shape(column)?;
        let is_column = shape.class == Class::Float && (2..=4).contains(&shape.lanes);
        ensure!(is_column, "the columns of a matrix must be float vectors, not {}", self.name(column));
        ensure!((2..=4).contains(&count), "a matrix cannot have {count} columns");
        Ok(())
    }

    /// A length of zero is accepted: front ends write zero-sized types that way.
    fn array(&mut self, element: Type, length: Const) -> Check {
        self.data_type(element)?;
        let ty = self.constant(length)?;
        let is_defined = !matches!(self.cx.const_kind(length), ConstKind::Undef);
        ensure!(
            self.shape(ty)?.is_scalar(Class::Int) && is_defined,
            "the length of an array must be an integer"
        );
        let is_signed = matches!(self.cx.kind(ty), TypeKind::Int { signed: true, .. });
        ensure!(
            !is_signed || self.cx.as_int(length).is_none_or(|it| it >= 0),
            "an array has a negative length"
        );
        Ok(())
    }

    fn members(&mut self, members: &[Operand]) -> Check {
        ensure!(members.len() <= usize::from(u16::MAX), "a struct has more than {} members", u16::MAX);
        for (position, member) in members.iter().enumerate() {
            let shape = self.data_type(member.ty().ok_or("a member of a struct is not a type")?)?;
            let is_last = position + 1 == members.len();
            ensure!(
                shape.class != Class::Unsized || is_last,
                "only the last member of a struct may be unsized"
            );
        }
        Ok(())
    }

    fn signature(&mut self, result: Type, params: &[Operand]) -> Check {
        if self.cx[result].op != Op::TypeVoid {
            self.value_type(result)?;
        }
        self.shape(result)?;
        params.iter().try_for_each(|param| {
            self.value_type(param.ty().ok_or("a parameter of a function type is not a type")?).map(drop)
        })
    }

    fn opaque(&mut self, ty: Type) -> Check<Class> {
        let def = &self.cx[ty];
        def.operands.iter().try_for_each(|&operand| self.reference(operand))?;
        let first = def.operands.first().and_then(|first| first.ty());
        let (class, is_well_formed) = match def.op.spv() {
            Some(Op::TypePointer) if def.operands.len() == 1 => {
                return Err("a forward-declared pointer is never defined".into());
            }
            Some(Op::TypeCooperativeMatrixKHR | Op::TypeCooperativeMatrixNV | Op::TypeVectorIdEXT) => {
                (Class::Cooperative, first.is_some())
            }
            Some(Op::TypeImage) => (Class::OtherData, first.is_some() && def.operands.len() >= 7),
            Some(Op::TypeSampledImage) => {
                (Class::OtherData, first.is_some_and(|image| self.cx[image].op == Op::TypeImage))
            }
            Some(Op::TypePointer | Op::TypeUntypedPointerKHR) => (Class::Pointer, false),
            _ => (Class::OtherData, def.holds(Traits::OPAQUE) && !is_transparent(def.op.spv())),
        };
        ensure!(is_well_formed, "{}: {MISSHAPEN}", def.op);
        Ok(class)
    }

    /// Checks that `what`, a `found`, can stand for an `expected`.
    #[inline(always)]
    pub(crate) fn expect_type(&mut self, what: &str, found: Type, expected: Type) -> Check {
        if found == expected { Ok(()) } else { self.expect_pointers(what, found, expected) }
    }

    /// Lowering makes all logical pointers one type, so until then any stands for any other.
    #[cold]
    fn expect_pointers(&mut self, what: &str, found: Type, expected: Type) -> Check {
        let classes = [self.shape(found)?.class, self.shape(expected)?.class];
        let is_exact = self.promises.intersects(Promises::TYPED | Promises::UNTYPED);
        let (found, expected) = (self.name(found), self.name(expected));
        let other = if found == expected { "another " } else { "" };
        ensure!(
            classes == [Class::Pointer; 2] && !is_exact,
            "{what} has type {found}, not {other}{expected}"
        );
        Ok(())
    }

    #[inline(always)]
    pub(crate) fn expect(&mut self, what: &str, value: Value, expected: Type) -> Check {
        let found = self.type_of(value)?;
        self.expect_type(what, found, expected)
    }

    #[inline(always)]
    pub(crate) fn expect_integer(&mut self, what: &str, value: Value) -> Check {
        ensure!(self.shape_of(value)?.is_scalar(Class::Int), "{what} must be a scalar integer");
        Ok(())
    }

    /// Checks that two types differ in nothing but the decorations of their arrays and structs.
    pub(crate) fn expect_twins(&mut self, left: Type, right: Type) -> Check {
        if left == right || self.twins.contains(&(left, right)) {
            return Ok(());
        }
        let cx = self.cx;
        match (cx.kind(left), cx.kind(right)) {
            (TypeKind::Array { element: a, length: m }, TypeKind::Array { element: b, length: n }) => {
                let is_as_long = m == n || cx.as_uint(m).is_some_and(|m| Some(m) == cx.as_uint(n));
                ensure!(is_as_long, "a copy between arrays of different lengths");
                self.expect_twins(a, b)?;
            }
            (TypeKind::Struct { members: a }, TypeKind::Struct { members: b }) => {
                ensure!(a.len() == b.len(), "a copy between structs of {} and {} members", a.len(), b.len());
                cx.parts(left).zip(cx.parts(right)).try_for_each(|(a, b)| self.expect_twins(a, b))?;
            }
            _ if self.shape(left)?.class == Class::Address && self.shape(right)?.class == Class::Address => {}
            _ => self.expect_type("a part of the copy", right, left)?,
        }
        self.twins.insert((left, right));
        Ok(())
    }

    /// The type of one part, of a cooperative type too. Only a struct's index is checked.
    #[inline]
    pub(crate) fn part(&mut self, ty: Type, index: u32) -> Check<Type> {
        let shape = self.shape(ty)?;
        let member =
            || self.cx[ty].operands.get(index as usize).filter(|_| self.cx[ty].op == Op::TypeStruct)?.ty();
        let part = shape.inner.filter(|_| !shape.is_pointer()).or_else(member);
        part.ok_or_else(|| Fault::with(|| format!("a {} has no part {index}", self.name(ty))))
    }

    /// A short name for a type in a message.
    #[cold]
    pub(crate) fn name(&self, ty: Type) -> String {
        match self.cx.kind(ty) {
            TypeKind::Void => "void".into(),
            TypeKind::Bool => "bool".into(),
            TypeKind::Int { width, signed } => format!("{}{width}", if signed { 'i' } else { 'u' }),
            TypeKind::Float { width } => format!("f{width}"),
            TypeKind::Vector { element, count } => format!("{}x{count}", self.name(element)),
            TypeKind::Pointer { class, .. } => format!("{class:?} pointer"),
            TypeKind::QPtr => "qptr".into(),
            _ => self.cx[ty].op.to_string(),
        }
    }
}

fn number(class: Class, width: u32) -> Check<Shape> {
    ensure!(matches!(width, 8 | 16 | 32 | 64), "a number cannot be {width} bits wide");
    Ok(Shape { width: width as u8, ..Shape::of(class) })
}

/// Whether a well-formed type with this opcode has a [`TypeKind`] of its own.
fn is_transparent(op: Option<Op>) -> bool {
    use Op::{TypeArray, TypeFloat, TypeFunction, TypeInt, TypeMatrix, TypeRuntimeArray, TypeVector};
    matches!(
        op,
        Some(TypeInt | TypeFloat | TypeVector | TypeMatrix | TypeArray | TypeRuntimeArray | TypeFunction)
    )
}
