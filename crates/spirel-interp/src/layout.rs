//! Where the scalars of a type lie in memory.

use std::rc::Rc;

use rustc_hash::FxHashMap;
use spirel_ir::spirv::{Decoration, StorageClass};
use spirel_ir::{LayoutRules, MatrixLayout, Type, TypeKind};

use crate::machine::Machine;
use crate::{Run, unsupported};

/// A type, with the matrix decorations of the member that encloses it.
pub(crate) type Placed = (Type, Option<MatrixLayout>);

#[derive(Debug, Default)]
pub(crate) struct LayoutCache {
    layouts: FxHashMap<Placed, Rc<Layout>>,
    leaves: FxHashMap<Placed, Rc<[Leaf]>>,
}

#[derive(Debug)]
pub(crate) struct Layout {
    pub(crate) size: u64,
    pub(crate) alignment: u64,
    /// The length of a value's [`Data`](crate::scalar::Data).
    pub(crate) scalars: usize,
    pub(crate) parts: Parts,
}

#[derive(Debug)]
pub(crate) enum Parts {
    Scalar(Leaf),
    /// Lanes, columns or elements. A runtime array has no count.
    Repeated {
        element: Placed,
        stride: u64,
        count: Option<u64>,
    },
    Members(Vec<(u64, Placed)>),
}

/// One scalar of a type.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Leaf {
    pub(crate) offset: u64,
    pub(crate) size: u64,
    pub(crate) width: u8,
    pub(crate) is_float: bool,
}

impl Machine<'_> {
    pub(crate) fn layout(&mut self, placed: Placed) -> Run<Rc<Layout>> {
        if let Some(layout) = self.cache.layouts.get(&placed) {
            return Ok(layout.clone());
        }
        let layout = Rc::new(self.lay_out(placed)?);
        self.cache.layouts.insert(placed, layout.clone());
        Ok(layout)
    }

    /// The scalars of a type, in the order of a value's.
    pub(crate) fn leaves(&mut self, placed: Placed) -> Run<Rc<[Leaf]>> {
        if let Some(leaves) = self.cache.leaves.get(&placed) {
            return Ok(leaves.clone());
        }
        let mut leaves = Vec::new();
        let layout = self.layout(placed)?;
        let parts = match layout.parts {
            Parts::Scalar(leaf) => {
                leaves.push(leaf);
                Vec::new()
            }
            Parts::Repeated { element, stride, count } => {
                (0..count.unwrap_or(0)).map(|index| (index * stride, element)).collect()
            }
            Parts::Members(ref members) => members.clone(),
        };
        for (start, part) in parts {
            leaves
                .extend(self.leaves(part)?.iter().map(|&leaf| Leaf { offset: start + leaf.offset, ..leaf }));
        }
        Ok(self.cache.leaves.entry(placed).or_insert(leaves.into()).clone())
    }

    /// The width in bits of a scalar, or of a vector's lanes.
    pub(crate) fn lane_width(&self, ty: Type) -> Run<u8> {
        use StorageClass::PhysicalStorageBuffer;
        Ok(match self.cx.kind(ty) {
            TypeKind::Bool => 1,
            TypeKind::Int { width, .. } | TypeKind::Float { width } => width as u8,
            TypeKind::Vector { element, .. } | TypeKind::Matrix { column: element, .. } => {
                self.lane_width(element)?
            }
            TypeKind::Pointer { class: PhysicalStorageBuffer, .. } => 64,
            TypeKind::Pointer { .. } | TypeKind::UntypedPointer { .. } | TypeKind::QPtr => {
                self.pointer_width()
            }
            other => return unsupported(format_args!("{other:?} as a scalar")),
        })
    }

    pub(crate) fn pointer_width(&self) -> u8 {
        8 * self.options.layout.pointer_size as u8
    }

    fn lay_out(&mut self, (ty, matrix): Placed) -> Run<Layout> {
        let array_stride = self.cx.attr_number(self.cx[ty].attrs, Decoration::ArrayStride).map(u64::from);
        match self.cx.kind(ty) {
            TypeKind::Vector { element, count } => self.vector(element, count.into(), matrix),
            TypeKind::Matrix { column, count } => self.matrix(column, count.into(), matrix),
            TypeKind::Array { element, length } => {
                let count = self.scalar(length.into())?.deciding("the length of an array")?;
                self.repeated((element, matrix), array_stride, Some(count))
            }
            TypeKind::RuntimeArray { element } => self.repeated((element, matrix), array_stride, None),
            TypeKind::Struct { .. } => self.members(ty),
            kind => {
                let width = self.lane_width(ty)?;
                let size =
                    if width == 1 { self.options.layout.bool_size.into() } else { u64::from(width / 8) };
                let leaf = Leaf { offset: 0, size, width, is_float: matches!(kind, TypeKind::Float { .. }) };
                Ok(Layout { size, alignment: size, scalars: 1, parts: Parts::Scalar(leaf) })
            }
        }
    }

    fn repeated(&mut self, element: Placed, stride: Option<u64>, count: Option<u64>) -> Run<Layout> {
        let one = self.layout(element)?;
        let (stride, times) = (stride.unwrap_or(one.size), count.unwrap_or(0));
        let parts = Parts::Repeated { element, stride, count };
        Ok(Layout {
            size: stride * times,
            alignment: one.alignment,
            scalars: one.scalars * times as usize,
            parts,
        })
    }

    fn vector(&mut self, lane: Type, count: u64, matrix: Option<MatrixLayout>) -> Run<Layout> {
        let row_stride = matrix.filter(|it| it.row_major).map(|it| it.stride.into());
        let packed = self.repeated((lane, None), row_stride, Some(count))?;
        match self.options.layout.rules {
            LayoutRules::C => Ok(packed),
            LayoutRules::OpenCl => {
                let size = packed.size.next_power_of_two();
                Ok(Layout { size, alignment: size, ..packed })
            }
            rules => unsupported(format_args!("the layout rules {rules:?}")),
        }
    }

    fn matrix(&mut self, column: Type, count: u64, matrix: Option<MatrixLayout>) -> Run<Layout> {
        let Some(MatrixLayout { row_major: true, .. }) = matrix else {
            return self.repeated((column, None), matrix.map(|it| it.stride.into()), Some(count));
        };
        let lane_size = self.lane_width(column)? / 8;
        let size = self.layout((column, matrix))?.size;
        Ok(Layout { size, ..self.repeated((column, matrix), Some(lane_size.into()), Some(count))? })
    }

    fn members(&mut self, ty: Type) -> Run<Layout> {
        let (cx, attrs) = (self.cx, self.cx[ty].attrs);
        let is_packed = cx.has_attr(attrs, Decoration::CPacked);
        let (mut members, mut end, mut alignment, mut scalars) = (Vec::new(), 0u64, 1, 0);
        for (position, member) in cx.parts(ty).enumerate() {
            let find =
                |decoration| cx.member_attrs(attrs, position).iter().find(|it| it.decoration == decoration);
            let number = |decoration| find(decoration)?.literal();
            let row_major = find(Decoration::RowMajor).is_some();
            let placed =
                (member, number(Decoration::MatrixStride).map(|stride| MatrixLayout { stride, row_major }));
            let layout = self.layout(placed)?;
            let needed = if is_packed { 1 } else { layout.alignment };
            let offset = number(Decoration::Offset).map_or(end.next_multiple_of(needed), u64::from);
            members.push((offset, placed));
            end = end.max(offset + layout.size);
            alignment = alignment.max(needed);
            scalars += layout.scalars;
        }
        Ok(Layout {
            size: end.next_multiple_of(alignment),
            alignment,
            scalars,
            parts: Parts::Members(members),
        })
    }
}
