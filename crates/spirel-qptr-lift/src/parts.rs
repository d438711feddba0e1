//! Taking an access to a composite apart, in the same way for planning and for emitting.

use spirel_ir::{Bound, Const, Diagnostic, Traits, Value};
use spirel_layout::{Count, Layout, Layouts, Shape};

use crate::Outcome;
use crate::place::Term;

/// Arrays of more bytes than this are handled by a loop.
const UNROLLED_BYTES: u32 = 128;

/// One access is taken apart into no more than this many.
const MAX_PARTS: u32 = 1 << 16;

pub(crate) enum Parts {
    /// A scalar or an opaque value.
    None,
    /// Each part in order, with its offset.
    Each(Vec<(u32, Layout)>),
    Loop(Repeat),
}

#[derive(Clone, Copy)]
pub(crate) struct Repeat {
    pub(crate) element: Layout,
    pub(crate) length: Const,
    stride: u32,
    bound: Bound,
}

impl Repeat {
    pub(crate) fn term(&self, index: Value) -> Term {
        Term::new(index, self.stride, self.bound)
    }

    /// What is left of the array's alignment for any of its elements.
    pub(crate) fn align(&self, align: u32) -> u32 {
        align_at(align, self.stride)
    }
}

/// The alignment of what lies `offset` bytes past something aligned.
pub(crate) fn align_at(align: u32, offset: u32) -> u32 {
    1 << (align | offset).trailing_zeros()
}

impl Parts {
    pub(crate) fn of(layouts: &Layouts<'_>, layout: Layout) -> Outcome<Self> {
        let is_small = layouts[layout].size <= UNROLLED_BYTES;
        Self::split(layouts, layout, |count| (is_small && count <= UNROLLED_BYTES) || count <= 4)
    }

    /// The parts, as a loop unless a sequence's length is one to `unroll`.
    pub(crate) fn split(
        layouts: &Layouts<'_>,
        layout: Layout,
        unroll: impl Fn(u32) -> bool,
    ) -> Outcome<Self> {
        Ok(match layouts[layout].shape {
            Shape::Scalar | Shape::Opaque => Self::None,
            Shape::Struct { .. } => {
                Self::Each(layouts.fields(layout).iter().map(|it| (it.offset, it.layout)).collect())
            }
            Shape::Sequence { element, stride, count: Count::Fixed(count) } if unroll(count) => {
                Self::Each((0..count).map(|index| (index.wrapping_mul(stride), element)).collect())
            }
            Shape::Sequence { element, stride, count: Count::Fixed(count) } => Self::Loop(Repeat {
                element,
                length: layouts.cx().u32(count),
                stride,
                bound: Bound::Below(count),
            }),
            Shape::Sequence { element, stride, count: Count::Specialized(length) } => {
                Self::Loop(Repeat { element, length, stride, bound: Bound::InArray })
            }
            Shape::Sequence { count: Count::Runtime, .. } => {
                return Err("a runtime array is accessed as a whole".into());
            }
        })
    }
}

/// Whether an access to it touches no memory.
pub(crate) fn is_empty(layouts: &Layouts<'_>, layout: Layout) -> bool {
    layouts[layout].size == 0 && !layouts[layout].is_unsized
}

/// Refuses an access that cannot be taken apart, or whose parts would be too many to write out.
pub(crate) fn check_divisible(layouts: &Layouts<'_>, layout: Layout) -> Outcome {
    fn spend(layouts: &Layouts<'_>, layout: Layout, budget: u32) -> Outcome<u32> {
        let too_many =
            || Diagnostic::new(format!("an access would have to be split into more than {MAX_PARTS} parts"));
        let budget = budget.checked_sub(1).ok_or_else(too_many)?;
        match Parts::of(layouts, layout)? {
            _ if is_empty(layouts, layout) => Ok(budget),
            Parts::None => Ok(budget),
            Parts::Each(parts) => {
                parts.iter().try_fold(budget, |left, &(_, part)| spend(layouts, part, left))
            }
            Parts::Loop(repeat) => spend(layouts, repeat.element, budget),
        }
    }
    if layouts.cx()[layouts[layout].ty].holds(Traits::OPAQUE) {
        return Err(opaque_bytes());
    }
    if layouts[layout].nominal {
        return Err(
            "a value whose offsets depend on a specialization constant is accessed through a cast".into()
        );
    }
    spend(layouts, layout, MAX_PARTS).map(drop)
}

pub(crate) fn opaque_bytes() -> Diagnostic {
    Diagnostic::new("an image, a sampler or another opaque object is accessed as bytes or as another type")
}
