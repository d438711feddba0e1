//! Types that know their layout, and the contracts of the pointers that they hold.

use std::rc::Rc;

use spirel_ir::spirv::{Decoration, StorageClass};
use spirel_ir::{Attr, Attrs, Op, Operand, Type, TypeKind};

use super::contract::Contract;
use super::{Program, Uses};

pub(super) type Ty = Rc<Shape>;

#[derive(Clone, Debug, PartialEq)]
pub(super) struct Shape {
    pub(super) ir: Type,
    pub(super) size: u32,
    pub(super) align: u32,
    pub(super) kind: Kind,
}

#[derive(Clone, Debug, PartialEq)]
pub(super) enum Kind {
    Bool,
    Int,
    Float,
    /// A pointer, or an integer that holds one.
    Pointer(Contract),
    /// A vector, matrix or array.
    Repeated {
        element: Ty,
        count: u32,
        stride: u32,
    },
    Struct(Vec<(u32, Ty)>),
}

/// Which layout decorations an aggregate has.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Packing {
    Plain,
    Std430,
    Std140,
}

impl Shape {
    /// The parts with their offsets.
    pub(super) fn parts(&self) -> Vec<(u32, Ty)> {
        match &self.kind {
            Kind::Repeated { element, count, stride } => {
                (0..*count).map(|at| (at * stride, element.clone())).collect()
            }
            Kind::Struct(members) => members.clone(),
            _ => Vec::new(),
        }
    }

    pub(super) fn is_composite(&self) -> bool {
        matches!(self.kind, Kind::Repeated { .. } | Kind::Struct(_))
    }

    /// Whether this or any part of it passes `test`.
    pub(super) fn holds(&self, test: &impl Fn(&Self) -> bool) -> bool {
        test(self)
            || match &self.kind {
                Kind::Repeated { element, .. } => element.holds(test),
                Kind::Struct(members) => members.iter().any(|(_, member)| member.holds(test)),
                _ => false,
            }
    }

    pub(super) fn has_floats(&self) -> bool {
        self.holds(&|it| it.kind == Kind::Float)
    }

    pub(super) fn has_pointers(&self) -> bool {
        self.holds(&|it| matches!(it.kind, Kind::Pointer(_)))
    }

    /// Whether its scalars are all numbers, so that any bytes make a value of it.
    pub(super) fn is_numeric(&self) -> bool {
        !self.holds(&|it| matches!(it.kind, Kind::Bool | Kind::Pointer(_)))
    }

    /// Whether it is numeric and has no padding, so that storing a value initializes every byte.
    pub(super) fn is_dense(&self) -> bool {
        let is_padded = |it: &Self| {
            it.is_composite() && it.parts().iter().map(|(_, part)| part.size).sum::<u32>() < it.size
        };
        self.is_numeric() && !self.holds(&is_padded)
    }
}

impl Program<'_> {
    pub(super) fn int(&self, size: u32) -> Ty {
        scalar(self.cx.int_type(8 * size, false), size, Kind::Int)
    }

    pub(super) fn float(&self, size: u32) -> Ty {
        scalar(self.cx.float_type(8 * size), size, Kind::Float)
    }

    pub(super) fn pointer_to(&self, contract: Contract) -> Ty {
        let ir = self.pointer_type(contract.class, contract.pointee.ir, None);
        scalar(ir, self.layout.pointer_size, Kind::Pointer(contract))
    }

    pub(super) fn is_untyped(&self, class: StorageClass) -> bool {
        self.has(Uses::UNTYPED) && is_buffer(class)
    }

    pub(super) fn pointer_type(&self, class: StorageClass, pointee: Type, stride: Option<u32>) -> Type {
        let attrs = self.cx.attrs(stride.map(|stride| Attr::number(Decoration::ArrayStride, stride)));
        let operands = [Operand::Literal(class as u32), pointee.into()];
        match self.is_untyped(class) {
            true => self.cx.intern_type(Op::TypeUntypedPointerKHR, &operands[..1], attrs, 0),
            false => self.cx.intern_type(Op::TypePointer, &operands, attrs, 0),
        }
    }

    pub(super) fn vector(&self, lane: Ty, count: u32) -> Ty {
        repeated(self.cx.vector(lane.ir, count), lane.size, lane, count)
    }

    pub(super) fn array(&self, element: Ty, count: u32, packing: Packing) -> Ty {
        let stride = self.stride(&element, packing);
        let attr = (packing != Packing::Plain).then(|| Attr::number(Decoration::ArrayStride, stride));
        repeated(
            self.cx.array(element.ir, Some(self.cx.u32(count)), self.cx.attrs(attr)),
            stride,
            element,
            count,
        )
    }

    pub(super) fn stride(&self, element: &Ty, packing: Packing) -> u32 {
        element.size.next_multiple_of(packing.of_aggregate(self.placement(element, packing)))
    }

    pub(super) fn structure(&self, members: Vec<Ty>, packing: Packing) -> Ty {
        let (mut placed, mut end, mut free) = (Vec::new(), 0, 0u32);
        for member in members {
            let placement = self.placement(&member, packing);
            let offset = free.next_multiple_of(placement);
            end = offset + member.size;
            free = if self.is_vector(&member) { end } else { end.next_multiple_of(placement) };
            placed.push((offset, member));
        }
        let offsets =
            placed.iter().enumerate().map(|(at, it)| Attr::number(Decoration::Offset, it.0).on_member(at));
        let attrs = if packing == Packing::Plain { Attrs::NONE } else { self.cx.attrs(offsets) };
        let ir = self.cx.struct_type(placed.iter().map(|(_, member)| member.ir), attrs);
        let align = placed.iter().map(|(_, member)| member.align).max().unwrap_or(1);
        Rc::new(Shape { ir, size: end.next_multiple_of(align), align, kind: Kind::Struct(placed) })
    }

    pub(super) fn is_vector(&self, ty: &Shape) -> bool {
        matches!(self.cx.kind(ty.ir), TypeKind::Vector { .. })
    }

    /// What the offset of a member of this type is a multiple of.
    pub(super) fn placement(&self, ty: &Ty, packing: Packing) -> u32 {
        match packing {
            Packing::Plain => ty.align,
            _ if self.is_vector(ty) || !ty.is_composite() => ty.size.next_power_of_two(),
            _ => packing
                .of_aggregate(ty.parts().iter().map(|it| self.placement(&it.1, packing)).max().unwrap_or(1)),
        }
    }

    /// The same members under another packing, unless it has ones that cannot be decorated.
    pub(super) fn twin(&self, ty: &Ty, packing: Packing) -> Option<Ty> {
        match (&ty.kind, self.cx.kind(ty.ir)) {
            (Kind::Bool | Kind::Pointer(_), _)
            | (_, TypeKind::Matrix { .. } | TypeKind::Struct { members: [] }) => None,
            (Kind::Repeated { element, count, .. }, TypeKind::Array { .. }) => {
                Some(self.array(self.twin(element, packing)?, *count, packing))
            }
            (Kind::Struct(members), _) => {
                let members = members.iter().map(|(_, member)| self.twin(member, packing));
                Some(self.structure(members.collect::<Option<_>>()?, packing))
            }
            _ => Some(ty.clone()),
        }
    }

    pub(super) fn random_int(&mut self) -> Ty {
        let always = Uses::empty();
        let size =
            self.pick_used(&[(always, 4), (always, 4), (Uses::INT8, 1), (Uses::INT16, 2), (Uses::INT64, 8)]);
        self.int(size)
    }

    fn random_number_type(&mut self) -> Ty {
        let int = self.random_int();
        match self.rng.u32(..6) {
            0 | 1 if self.has(Uses::FLOATS) => self.float(int.size.max(4)),
            2 => scalar(self.cx.int_type(8 * int.size, true), int.size, Kind::Int),
            _ => int,
        }
    }

    /// A type of at most `depth` levels of aggregates. Any of `extras` may be among its parts.
    pub(super) fn random_type(&mut self, depth: u32, extras: &[Ty]) -> Ty {
        let ty = match self.rng.u32(..if depth == 0 { 4 } else { 10 }) {
            0..=2 if !extras.is_empty() && self.one_in(2) => self.pick(extras),
            0..=2 => self.random_number_type(),
            3 if self.sometimes(Uses::FLOATS, 6) => {
                let (rows, count) = (self.rng.u32(2..=3), self.rng.u32(2..=3));
                let column = self.vector(self.float(4), rows);
                repeated(self.cx.matrix(column.ir, count), column.size, column, count)
            }
            3 => {
                let (lane, count) = (self.random_number_type(), self.rng.u32(2..=4));
                self.vector(lane, count)
            }
            4..=6 => {
                let element = self.random_type(depth - 1, extras);
                // A long array is copied by a loop, and a short one part by part.
                if element.is_numeric() && (4..=8).contains(&element.size) && self.one_in(24) {
                    return self.array(element, 35, Packing::Plain);
                }
                let count = self.rng.u32(1..=5);
                self.array(element, count, Packing::Plain)
            }
            _ => {
                let mut members: Vec<_> =
                    (0..self.rng.u32(1..=4)).map(|_| self.random_type(depth - 1, extras)).collect();
                if self.one_in(16) {
                    members
                        .insert(self.rng.usize(..=members.len()), self.structure(Vec::new(), Packing::Plain));
                }
                self.structure(members, Packing::Plain)
            }
        };
        if ty.size > 96 { self.random_type(depth.saturating_sub(1), &[]) } else { ty }
    }

    pub(super) fn boolean(&self) -> Ty {
        scalar(self.cx.bool_type(), self.layout.bool_size, Kind::Bool)
    }
}

impl Packing {
    fn of_aggregate(self, placement: u32) -> u32 {
        if self == Self::Std140 { placement.max(16) } else { placement }
    }
}

/// Whether the host fills memory of this class.
pub(super) fn is_buffer(class: StorageClass) -> bool {
    matches!(class, StorageClass::StorageBuffer | StorageClass::Uniform | StorageClass::PushConstant)
}

fn scalar(ir: Type, size: u32, kind: Kind) -> Ty {
    Rc::new(Shape { ir, size, align: size, kind })
}

fn repeated(ir: Type, stride: u32, element: Ty, count: u32) -> Ty {
    Rc::new(Shape {
        ir,
        size: stride * count,
        align: element.align,
        kind: Kind::Repeated { element, count, stride },
    })
}
