//! Typed memory: places, and loads and stores that convert between a type's forms.

use spirel_ir::spirv::{MemoryAccess, StorageClass};
use spirel_ir::{Attrs, Op, Operand, Traits, Type, TypeKind, Value, Variable};

use crate::Body;

/// Somewhere in memory that holds a value of a plain type, in whatever form that memory needs.
#[derive(Clone, Copy, Debug)]
pub struct Place {
    /// A pointer to the place, or to the struct that it is the `member` of.
    pub(crate) base: Value,
    /// Keeping this step apart lets a wrapped buffer be a place in every function, and gives
    /// `OpArrayLength` the struct that it needs.
    pub(crate) member: Option<u32>,
    pub(crate) class: StorageClass,
    pub(crate) ty: Type,
    pub(crate) stored: Type,
}

impl Place {
    /// The plain type that loads give and stores take.
    pub fn ty(self) -> Type {
        self.ty
    }
}

impl Body<'_, '_> {
    /// A local variable.
    pub fn local(&mut self, name: &str, ty: Type) -> Place {
        let (cx, class) = (self.cx, StorageClass::Function);
        self.program.require_sized(name, ty);
        let variable = self.function().add_variable(&Variable::new(cx, class, ty).typed(Attrs::NONE));
        self.function().names.extend((!name.is_empty()).then(|| (variable, cx.str(name))));
        Place { base: variable.into(), member: None, class, ty, stored: ty }
    }

    /// One member of a struct.
    pub fn field(&mut self, place: Place, member: u32) -> Place {
        match (
            self.cx[place.ty].op == Op::TypeStruct,
            self.cx.part(place.ty, member),
            self.cx.part(place.stored, member),
        ) {
            (true, Some(ty), Some(stored)) => {
                Place { base: self.pointer(place), member: Some(member), ty, stored, ..place }
            }
            _ => {
                self.fault(format!("a {} has no member {member}", self.program.spell(place.ty)));
                place
            }
        }
    }

    /// One element of an array, column of a matrix or lane of a vector.
    pub fn element(&mut self, place: Place, index: impl Into<Value>) -> Place {
        let (cx, index) = (self.cx, self.own(index.into()));
        let in_bounds =
            cx.as_uint(index).zip(cx.part_count(place.ty)).is_none_or(|(index, count)| index < count.into());
        match (cx[place.ty].op != Op::TypeStruct && in_bounds, cx.part(place.ty, 0), cx.part(place.stored, 0))
        {
            (true, Some(ty), Some(stored)) => {
                let base = self.chain(place, stored, Some(index));
                Place { base, member: None, ty, stored, ..place }
            }
            _ => {
                self.fault(format!("a {} has no such element", self.program.spell(place.ty)));
                place
            }
        }
    }

    /// The number of elements of an array, as an unsigned 32-bit integer if it is a runtime array.
    pub fn length(&mut self, place: Place) -> Value {
        let ty = self.cx.u32_type();
        match (self.cx.kind(place.ty), place.member) {
            (TypeKind::Array { length, .. }, _) => length.into(),
            (TypeKind::RuntimeArray { .. }, Some(member)) if place.class == StorageClass::StorageBuffer => {
                self.instruction(Op::ArrayLength, Some(ty), &[place.base.into(), Operand::Literal(member)])
            }
            _ => self.poison(ty, format!("the length of this {} is not known", self.program.spell(place.ty))),
        }
    }

    /// The value in a place, in its plain form.
    pub fn load(&mut self, place: Place) -> Value {
        if self.cx[place.ty].holds(Traits::UNSIZED) {
            return self.poison(place.ty, "a runtime array cannot be loaded whole");
        }
        let (pointer, access) = (self.pointer(place), self.access(place));
        self.emit_with(|b, twins| {
            let stored = b.load(place.stored, pointer, &access);
            twins.convert(b, stored, place.ty)
        })
    }

    /// Puts a value of the plain type in a place.
    pub fn store(&mut self, place: Place, value: impl Into<Value>) {
        use StorageClass::{Input, PushConstant, ShaderRecordBufferKHR, Uniform, UniformConstant};
        if matches!(place.class, Input | PushConstant | ShaderRecordBufferKHR | Uniform | UniformConstant) {
            return self.fault(format!("{:?} memory is read-only", place.class));
        }
        let value = self.expect("the stored value", value.into(), place.ty);
        let (pointer, access) = (self.pointer(place), self.access(place));
        self.emit_with(|b, twins| {
            let stored = twins.convert(b, value, place.stored);
            b.store(pointer, stored, &access);
        });
    }

    /// Converts a value between any two forms of one plain type.
    pub fn convert(&mut self, value: impl Into<Value>, to: Type) -> Value {
        let value = self.own(value.into());
        let from = self.type_of(value);
        if !self.program.forms.twins.are_twins(self.cx, from, to) {
            return self.poison(
                to,
                format!("a {} is no form of a {}", self.program.spell(from), self.program.spell(to)),
            );
        }
        self.emit_with(|b, twins| twins.convert(b, value, to))
    }

    /// A typed pointer to a place, in its own storage class and to its stored form.
    pub fn pointer(&mut self, place: Place) -> Value {
        if place.member.is_some() { self.chain(place, place.stored, None) } else { self.own(place.base) }
    }

    /// The place that a typed pointer points to.
    pub fn deref(&mut self, pointer: impl Into<Value>) -> Place {
        let (cx, base) = (self.cx, self.own(pointer.into()));
        let ty = self.type_of(base);
        let (class, stored) = cx.pointer_parts(ty).unwrap_or_else(|| {
            self.fault(format!("a {} is no typed pointer", self.program.spell(ty)));
            (StorageClass::Function, ty)
        });
        Place { base, member: None, class, ty: self.program.forms.plain(cx, stored), stored }
    }

    fn chain(&mut self, place: Place, pointee: Type, index: Option<Value>) -> Value {
        let member = place.member.map(|member| self.cx.u32(member).into());
        let operands: Vec<Value> = [place.base].into_iter().chain(member).chain(index).collect();
        self.op(Op::AccessChain, self.cx.pointer(place.class, pointee), &operands)
    }

    /// The memory operands of an access: a physical pointer must state its alignment.
    fn access(&mut self, place: Place) -> Vec<Operand> {
        if place.class != StorageClass::PhysicalStorageBuffer {
            return Vec::new();
        }
        let align = self.program.forms.scalar_alignment(place.stored);
        vec![Operand::Literal(MemoryAccess::ALIGNED.bits()), Operand::Literal(align)]
    }
}
