//! What a group of locals holds, and the scalars that its copies are therefore cut into.

use std::collections::BTreeSet;

use smallvec::SmallVec;
use spirel_ir::spirv::Capability;
use spirel_ir::{Module, Type, TypeKind};
use spirel_layout::Layouts;

use super::copies::Group;
use super::parts::Part;
use super::transfer::{Piece, Run, Transfer};
use super::usage::{Local, Usage};

/// How often the places of pointers are carried along all copies, each time forth and back.
const MAX_SWEEPS: usize = 8;
const WIDEST_SCALAR: i64 = 8;

pub(super) struct Contents<'a> {
    module: &'a Module,
    layouts: &'a Layouts<'a>,
    /// The scalars that loads and stores access, sorted and distinct.
    scalars: Vec<(Local, Part)>,
    /// The places at which a pointer starts.
    pointers: BTreeSet<(Local, i64)>,
    /// Whether bytes that are accessed only as a float are sure to be one, and not just any bits.
    keeps_floats: bool,
}

impl<'a> Contents<'a> {
    /// None if a pointer shares a byte with a number or with another pointer.
    pub(super) fn of(
        module: &'a Module,
        layouts: &'a Layouts<'a>,
        usage: &Usage,
        group: &Group<'_>,
        keeps_floats: bool,
    ) -> Option<Self> {
        let (mut scalars, mut own) = (Vec::new(), Vec::new());
        for &local in &group.locals {
            for access in &usage.locals[local].accesses {
                access.is_small(layouts).then(|| access.push_scalars(layouts, &mut own))?;
            }
            scalars.extend(own.drain(..).map(|scalar| (local, scalar)));
        }
        scalars.sort_unstable();
        scalars.dedup();
        let accessed = scalars.iter().filter(|(_, scalar)| scalar.ty(layouts) == Type::QPTR);
        let mut pointers: BTreeSet<_> = accessed.map(|&(local, scalar)| (local, scalar.offset)).collect();
        for transfer in &group.transfers {
            let typed = transfer.runs.iter().filter(|run| run.ty == Some(Type::QPTR));
            pointers.extend(typed.flat_map(|run| transfer.starts_of(run)));
        }
        let mut contents = Self { module, layouts, scalars, pointers, keeps_floats };
        let settles = (0..MAX_SWEEPS).any(|_| !contents.carry_pointers(&group.transfers));
        (settles && contents.are_pointers_apart()).then_some(contents)
    }

    pub(super) fn has_pointers(&self) -> bool {
        !self.pointers.is_empty()
    }

    /// Returns whether any place was new.
    fn carry_pointers(&mut self, transfers: &[&Transfer]) -> bool {
        let before = self.pointers.len();
        for transfer in transfers.iter().chain(transfers.iter().rev()) {
            for run in &transfer.runs {
                let [to, from] = transfer.starts_of(run).collect::<SmallVec<[_; 2]>>()[..] else { break };
                for ((local, start), (other, other_start)) in [(to, from), (from, to)] {
                    let inside = self.pointers.range((local, start)..(local, start + run.size));
                    let carried: Vec<_> =
                        inside.map(|&(_, offset)| (other, offset - start + other_start)).collect();
                    self.pointers.extend(carried);
                }
            }
        }
        self.pointers.len() != before
    }

    fn are_pointers_apart(&self) -> bool {
        let is_alone = |&(local, offset): &(Local, i64)| {
            self.pointers_over(local, offset, offset + self.pointer_size()).count() == 1
        };
        let mut numbers = self.scalars.iter().filter(|(_, scalar)| scalar.ty(self.layouts) != Type::QPTR);
        self.pointers.iter().all(is_alone)
            && numbers.all(|&(local, it)| {
                self.pointers_over(local, it.offset, it.end(self.layouts)).next().is_none()
            })
    }

    /// None if a pointer is copied in part, or if the module has no integer for an odd end.
    pub(super) fn pieces_of(&self, transfer: &Transfer) -> Option<Vec<Piece>> {
        let mut pieces = Vec::new();
        for run in &transfer.runs {
            let mut done = 0;
            while done < run.size {
                let places: SmallVec<[_; 2]> =
                    transfer.starts_of(run).map(|(local, start)| (local, start + done)).collect();
                let (ty, size) = self.next_piece(run, &places, run.size - done)?;
                pieces.push(Piece { offsets: run.offsets.map(|offset| offset + done), size, ty });
                done += size;
            }
        }
        Some(pieces)
    }

    fn next_piece(&self, run: &Run, places: &[(Local, i64)], left: i64) -> Option<(Type, i64)> {
        let cx = self.layouts.cx();
        let next_pointer = |&(local, offset): &(Local, i64)| {
            Some(self.pointers_over(local, offset, offset + left).next()? - offset)
        };
        let room = places.iter().filter_map(next_pointer).min().unwrap_or(left);
        if room <= 0 {
            return (room == 0 && left >= self.pointer_size()).then_some((Type::QPTR, self.pointer_size()));
        }
        let is_float = |ty| matches!(cx.kind(ty), TypeKind::Float { .. });
        if let Some(ty) = run.ty.filter(|&ty| !is_float(ty)) {
            return (room == run.size).then_some((ty, run.size));
        }
        let accessed = places.iter().find_map(|&(local, offset)| self.only_scalar_at(local, offset));
        if let Some(scalar) = accessed.map(|scalar| self.layouts[scalar.layout])
            && (4..=room).contains(&scalar.size.into())
            && (cx.int_width(scalar.ty).is_some() || is_float(scalar.ty) && self.keeps_floats)
        {
            return Some((scalar.ty, scalar.size.into()));
        }
        let widths = [(4, None), (2, Some(Capability::Int16)), (1, Some(Capability::Int8))];
        let mut usable =
            widths.into_iter().filter(|(_, needed)| needed.is_none_or(|it| self.module.has_capability(it)));
        usable.find(|&(size, _)| size <= room).map(|(size, _)| (cx.int_type(8 * size as u32, false), size))
    }

    /// The scalar that starts at an offset, unless another shares a byte with it.
    fn only_scalar_at(&self, local: Local, offset: i64) -> Option<Part> {
        let first = self
            .scalars
            .partition_point(|&(it, scalar)| (it, scalar.offset) <= (local, offset - WIDEST_SCALAR));
        let near = self.scalars[first..]
            .iter()
            .take_while(|it| it.0 == local && it.1.offset < offset + WIDEST_SCALAR);
        let mut near = near.map(|&(_, scalar)| scalar).filter(|scalar| scalar.end(self.layouts) > offset);
        let scalar = near.next().filter(|scalar| scalar.offset == offset)?;
        near.next().is_none_or(|next| next.offset >= scalar.end(self.layouts)).then_some(scalar)
    }

    /// The offsets of the pointers that have a byte from `start` up to `end`.
    fn pointers_over(&self, local: Local, start: i64, end: i64) -> impl Iterator<Item = i64> {
        self.pointers.range((local, start + 1 - self.pointer_size())..(local, end)).map(|&(_, offset)| offset)
    }

    fn pointer_size(&self) -> i64 {
        self.layouts.settings().pointer_size.into()
    }
}
