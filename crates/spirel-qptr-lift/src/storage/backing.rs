//! A variable that accesses go through, and the ways in which its type can serve one.

use smallvec::SmallVec;
use spirel_ir::spirv::StorageClass;
use spirel_ir::{Bound, Type, TypeKind, Value};
use spirel_layout::{Layout, LayoutData, Shape};

use super::resolve::{Path, resolve};
use super::{Outcome, Storage};
use crate::Rung;
use crate::object::{Object, ObjectData};
use crate::place::{Place, Term};

/// An object's own variable, or a view of it.
#[derive(Clone, Copy)]
pub(super) struct Backing {
    pub(super) object: Object,
    pub(super) variable: Value,
    pub(super) class: StorageClass,
    /// The layout that offsets count into.
    pub(super) layout: Layout,
    /// Whether the variable has that type without its layout decorations.
    pub(super) is_stripped: bool,
    /// The offset of the object's first byte.
    pub(super) start: u32,
    pub(super) is_open_ended: bool,
    /// The bytes in the integers through which other accesses go.
    pub(super) cell: u32,
}

/// Bytes of a scalar that lie within one cell.
#[derive(Clone, Copy)]
pub(super) struct Piece {
    pub(super) start: u32,
    pub(super) len: u32,
}

/// The lanes in each row of a uniform buffer's cells, whose arrays have a stride of 16.
pub(super) const ROW_LANES: u32 = 4;

/// Cuts `size` bytes at every point that may be a boundary between cells.
pub(super) fn pieces(place: &Place, size: u32, align: u32, cell: u32) -> SmallVec<[Piece; 4]> {
    let is_fixed = place.modulus().is_multiple_of(cell);
    let (mut pieces, mut start) = (SmallVec::new(), 0);
    while start < size {
        let room = match is_fixed {
            true => cell - (place.offset + i64::from(start)).rem_euclid(cell.into()) as u32,
            false => align.max(place.alignment()).min(cell),
        };
        pieces.push(Piece { start, len: room.min(size - start) });
        start += room;
    }
    pieces
}

impl Storage<'_, '_> {
    /// The variable that an object's accesses try first.
    #[inline]
    pub(super) fn backing(&mut self, object: Object) -> Outcome<Backing> {
        let (data, home) = (&self.survey.objects[object], &self.homes[object]);
        let layout = self.layouts.of(home.contents, None)?;
        Ok(Backing {
            object,
            variable: home.variable,
            class: data.class(),
            layout,
            start: self.start(data, layout),
            is_stripped: home.is_stripped,
            is_open_ended: data.is_open_ended(self.cx),
            cell: if home.rung == Rung::Declared { 4 } else { home.cell },
        })
    }

    /// Where an object starts. Push constants before the first member belong to other stages, and a
    /// block that took them in would not fit its range in the pipeline layout.
    #[inline]
    pub(super) fn start(&self, data: &ObjectData, layout: Layout) -> u32 {
        if data.class() != StorageClass::PushConstant {
            return 0;
        }
        self.layouts.fields_by_offset(layout).first().map_or(0, |first| first.offset & !3)
    }

    #[inline]
    pub(super) fn find(
        &self,
        backing: &Backing,
        place: &Place,
        wanted: impl Fn(&LayoutData) -> bool,
    ) -> Option<Path> {
        resolve(self.layouts, backing, place, &wanted)
    }

    /// The part that has the very type and layout of an access.
    #[inline]
    pub(super) fn exact(&self, backing: &Backing, place: &Place, access: Layout) -> Option<Path> {
        let (ty, matrix) = (self.layouts[access].ty, self.layouts[access].matrix);
        self.find(backing, place, |part| part.ty == ty && part.matrix == matrix)
    }

    /// The integer, or vector of them, that has the same bits as an access. A float will not do,
    /// since it may not keep its bits.
    pub(super) fn similar(&self, backing: &Backing, place: &Place, access: Layout) -> Option<Path> {
        let (cx, access) = (self.cx, self.layouts[access]);
        let lane = cx.lane_type(access.ty);
        // Narrower types may be for storage only, which rules out a bitcast.
        let (TypeKind::Int { width: width @ 32.., .. } | TypeKind::Float { width: width @ 32.. }) =
            cx.kind(lane)
        else {
            return None;
        };
        self.find(backing, place, |part| {
            let is_same_shape = part.size == access.size
                && part.matrix == access.matrix
                && cx.with_lanes_of(part.ty, lane) == access.ty;
            cx.int_width(cx.lane_type(part.ty)) == Some(width) && is_same_shape
        })
    }

    /// The cell that holds a place's first byte, if its position in that cell is a constant.
    pub(super) fn fixed_cell(&self, backing: &Backing, place: &Place) -> Option<Path> {
        let start = place.offset_by(-place.offset.rem_euclid(backing.cell.into()));
        place.modulus().is_multiple_of(backing.cell).then(|| self.cell_at(backing, &start))?
    }

    pub(super) fn cell_at(&self, backing: &Backing, place: &Place) -> Option<Path> {
        let is_cell = |ty: Type| self.cx.int_width(ty) == Some(8 * backing.cell);
        self.find(backing, place, |part| part.shape == Shape::Scalar && is_cell(part.ty))
    }

    /// How many cells are in each row, if the type is nothing but cells.
    pub(super) fn cell_lanes(&self, backing: &Backing, place: &Place) -> Option<u32> {
        let any = backing.variable;
        [1, ROW_LANES]
            .into_iter()
            .find(|&lanes| self.cell_at(backing, &backing.cell_place(place, lanes, [any, any])).is_some())
    }

    /// Whether a scalar can be read and written through integers of the type.
    pub(super) fn has_cells_for(&self, backing: &Backing, place: &Place, size: u32) -> bool {
        let has_cell = |piece: &Piece| self.fixed_cell(backing, &place.offset_by(piece.start)).is_some();
        pieces(place, size, 1, backing.cell).iter().all(has_cell) || self.cell_lanes(backing, place).is_some()
    }
}

impl Backing {
    /// A cell by its row and lane, in the same buffer as `place`.
    pub(super) fn cell_place(&self, place: &Place, lanes: u32, [row, lane]: [Value; 2]) -> Place {
        let mut terms = SmallVec::from_slice(&[Term::new(row, lanes * self.cell, Bound::None)]);
        terms.extend((lanes > 1).then(|| Term::new(lane, self.cell, Bound::Below(lanes))));
        Place { offset: 0, terms, matrix: None, ..*place }
    }
}
