//! The type and the initializer of a variable that is split off from another.

use std::ops::Range;

use spirel_ir::{Const, Context, Type, TypeKind, Value};
use spirel_layout::{Layouts, Shape};

use super::parts::Part;

/// The smallest declared part, or run of an array's elements, that holds some bytes.
pub(super) struct Holder {
    pub(super) offset: i64,
    pub(super) size: i64,
    pub(super) ty: Type,
    pub(super) initializer: Option<Value>,
}

impl Holder {
    /// The holder of `bytes` in `part` that starts at a multiple of `alignment`.
    pub(super) fn find(
        layouts: &Layouts<'_>,
        mut part: Part,
        mut initializer: Option<Value>,
        bytes: Range<i64>,
        alignment: i64,
    ) -> Option<Self> {
        let cx = layouts.cx();
        (part.offset <= bytes.start && bytes.end <= part.end(layouts)).then_some(())?;
        while let Some((index, child)) = part.child_at(layouts, bytes.start)
            && bytes.end <= child.end(layouts)
            && child.offset % alignment == 0
            && layouts[child.layout].matrix.is_none()
        {
            if let Some(outer) = initializer {
                initializer = Some(cx.const_part(outer.constant()?, index)?);
            }
            part = child;
        }
        let whole = Self {
            offset: part.offset,
            size: part.end(layouts) - part.offset,
            ty: part.ty(layouts),
            initializer,
        };
        match (cx.kind(whole.ty), layouts[part.layout].shape) {
            (TypeKind::Array { element, .. }, Shape::Sequence { stride: stride @ 1.., .. }) => {
                let stride = i64::from(stride);
                let first = (0..=(bytes.start - part.offset) / stride)
                    .rfind(|index| index * stride % alignment == 0)?;
                whole.elements(cx, element, stride, first..(bytes.end - part.offset + stride - 1) / stride)
            }
            _ => Some(whole),
        }
    }

    /// Some of the elements of a holder that is an array.
    fn elements(self, cx: &Context, element: Type, stride: i64, indices: Range<i64>) -> Option<Self> {
        let (offset, count) = (self.offset + indices.start * stride, indices.end - indices.start);
        if Some(count as u32) == cx.part_count(self.ty) {
            return Some(self);
        }
        let ty = cx.array(element, Some(cx.u32(count as u32)), cx[self.ty].attrs);
        let slice = |array: Value| -> Option<Vec<Const>> {
            indices.map(|index| cx.const_part(array.constant()?, index as u32)?.constant()).collect()
        };
        let initializer = match self.initializer {
            Some(array) if array == cx.null(self.ty).into() => Some(cx.null(ty).into()),
            Some(array) => Some(cx.composite(ty, slice(array)?).into()),
            None => None,
        };
        Some(Self { offset, size: count * stride, ty, initializer })
    }
}
