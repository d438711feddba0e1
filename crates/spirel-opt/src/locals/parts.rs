//! Walking the parts of a layout.

use std::ops::Range;

use spirel_ir::{Traits, Type};
use spirel_layout::{Layout, Layouts, Shape};

/// The most bytes that an access or a copy may have if it is to be taken apart.
pub(super) const MAX_BYTES: u32 = 256;

/// Some bytes of a variable, seen as one type.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Part {
    pub(super) offset: i64,
    pub(super) layout: Layout,
}

impl Part {
    /// A `ty` at `offset`, if it has real bytes.
    pub(super) fn of_type(layouts: &mut Layouts<'_>, offset: i64, ty: Type) -> Option<Self> {
        let layout = layouts.of(ty, None).ok()?;
        let is_real = !layouts[layout].nominal && !layouts[layout].is_unsized;
        (is_real && !layouts.cx()[ty].holds(Traits::OPAQUE)).then_some(Self { offset, layout })
    }

    pub(super) fn ty(self, layouts: &Layouts<'_>) -> Type {
        layouts[self.layout].ty
    }

    /// The offset just past its data.
    pub(super) fn end(self, layouts: &Layouts<'_>) -> i64 {
        self.offset + i64::from(layouts[self.layout].extent)
    }

    pub(super) fn is_scalar(self, layouts: &Layouts<'_>) -> bool {
        layouts[self.layout].shape == Shape::Scalar
    }

    /// Whether it has few enough parts to be taken apart.
    pub(super) fn is_small(self, layouts: &Layouts<'_>) -> bool {
        layouts[self.layout].extent <= MAX_BYTES && self.spend(layouts, 4 * MAX_BYTES).is_some()
    }

    /// Takes one from a budget for each part at any depth, since any number of empty ones fit in no bytes.
    fn spend(self, layouts: &Layouts<'_>, budget: u32) -> Option<u32> {
        self.children(layouts).try_fold(budget.checked_sub(1)?, |left, child| child.spend(layouts, left))
    }

    /// Its members, elements, columns or lanes.
    pub(super) fn children(self, layouts: &Layouts<'_>) -> impl Iterator<Item = Self> {
        (0..).map_while(move |index: u32| {
            let (offset, layout) = match layouts[self.layout].shape {
                Shape::Sequence { element, stride, count } if index < count.fixed()? => {
                    (i64::from(index) * i64::from(stride), element)
                }
                _ => {
                    layouts.fields(self.layout).get(index as usize).map(|it| (it.offset.into(), it.layout))?
                }
            };
            Some(Self { offset: self.offset + offset, layout })
        })
    }

    /// The last child with any bytes that starts at or before `offset`, and its index.
    pub(super) fn child_at(self, layouts: &Layouts<'_>, offset: i64) -> Option<(u32, Self)> {
        let inside = u32::try_from(offset - self.offset).ok()?;
        let (index, start, layout) = match layouts[self.layout].shape {
            Shape::Sequence { element, stride, .. } => {
                (inside.checked_div(stride)?, inside - inside % stride, element)
            }
            _ => {
                let fields = layouts.fields_by_offset(self.layout);
                let before = &fields[..fields.partition_point(|field| field.offset <= inside)];
                let field = before.iter().rfind(|it| layouts[it.layout].reserved > 0)?;
                (field.member, field.offset, field.layout)
            }
        };
        Some((index, Self { offset: self.offset + i64::from(start), layout }))
    }

    /// Appends its scalars in the order of its parts.
    pub(super) fn push_scalars(self, layouts: &Layouts<'_>, scalars: &mut Vec<Self>) {
        if self.is_scalar(layouts) {
            return scalars.push(self);
        }
        self.children(layouts).for_each(|child| child.push_scalars(layouts, scalars));
    }
}

/// Whether an access to a `ty` at `offset` in a `declared` finds that type there. Where layout
/// cannot tell, it does.
pub(crate) fn is_declared_part(layouts: &mut Layouts<'_>, declared: Type, offset: i64, ty: Type) -> bool {
    let Ok(layout) = layouts.of(declared, None) else { return true };
    let mut part = Part { offset: 0, layout };
    while (part.offset, part.ty(layouts)) != (offset, ty) {
        // The columns of a row-major matrix interleave.
        if layouts[part.layout].matrix.is_some_and(|matrix| matrix.row_major) {
            return true;
        }
        let Some((_, child)) = part.child_at(layouts, offset) else {
            return layouts.of(ty, None).is_ok_and(|it| layouts[it].reserved == 0);
        };
        part = child;
    }
    true
}

/// Whether a shader may make such an access to a private variable.
pub(super) fn is_legal_access(layouts: &mut Layouts<'_>, declared: Type, offset: i64, ty: Type) -> bool {
    !layouts.cx()[ty].holds(Traits::QPTR) && is_declared_part(layouts, declared, offset, ty)
}

/// Splits sorted items, none with an empty range, into the runs that overlaps tie together.
pub(super) fn overlapping<T>(
    mut items: &[T],
    range_of: impl Fn(&T) -> Range<i64>,
) -> impl Iterator<Item = (&[T], Range<i64>)> {
    std::iter::from_fn(move || {
        let (mut span, mut count) = (range_of(items.first()?), 1);
        while let Some(next) = items.get(count).map(&range_of).filter(|next| next.start < span.end) {
            (span.end, count) = (span.end.max(next.end), count + 1);
        }
        Some((items.split_off(..count)?, span))
    })
}
