//! Copies: of whole parts where both sides have them, and otherwise of the widest integers.

use spirel_ir::{Bound, Builder, Inst, MemoryOperands, Module, Op, Operand, Operands, Value, View};
use spirel_layout::{Layout, LayoutData};

use super::access::Access;
use super::backing::Backing;
use super::resolve::Path;
use super::{Outcome, Storage};
use crate::index::Scope;
use crate::object::Object;
use crate::parts::{Parts, align_at, check_divisible, is_empty};
use crate::place::{Place, Term};

/// A copy of up to this many units is written out, and a longer one is a loop.
const UNROLLED_UNITS: u64 = 16;

/// The target and the source of a copy.
type Sides<T> = [T; 2];

impl Storage<'_, '_> {
    /// The parts that a copy goes between, if both sides have one that it covers exactly.
    pub(super) fn whole_copy(
        &mut self,
        module: &Module,
        copy: View<'_>,
        places: &Sides<Place>,
        objects: Sides<Object>,
    ) -> Outcome<Option<Sides<(Backing, Path)>>> {
        let [to, from] = [self.backing(objects[0])?, self.backing(objects[1])?];
        let paths = match copy {
            View::Copy { to_type, from_type, .. } => {
                let layouts = [
                    self.layouts.of(to_type, places[0].matrix)?,
                    self.layouts.of(from_type, places[1].matrix)?,
                ];
                self.exact(&to, &places[0], layouts[0]).zip(self.exact(&from, &places[1], layouts[1]))
            }
            View::CopyBytes { size, .. } => {
                let size = self.cx.as_uint(size);
                let is_filled = |part: &LayoutData| {
                    Some(part.size.into()) == size && part.dense && !part.is_unsized && !part.nominal
                };
                self.find(&to, &places[0], is_filled).and_then(|target| {
                    let source = self.exact(&from, &places[1], target.part)?;
                    Some((target, source))
                })
            }
            _ => None,
        };
        let paths =
            paths.filter(|(target, _)| !module.is_storage_only(self.cx, self.layouts[target.part].ty));
        Ok(paths.map(|(target, source)| [(to, target), (from, source)]))
    }

    pub(super) fn copy(&mut self, b: &mut Builder<'_>, inst: Inst) -> Outcome {
        let (op, operands) = (b.function()[inst].op, b.operands(inst));
        let copy = View::of(op, &operands);
        let (View::Copy { to, from, memory, .. } | View::CopyBytes { to, from, memory, .. }) = copy else {
            return Ok(());
        };
        if self.is_lowered(b, to) != self.is_lowered(b, from) {
            return Err(
                "bytes are copied between a pointer into a variable and one that comes from none".into()
            );
        }
        let objects = self.survey.root(b.func(), to).zip(self.survey.root(b.func(), from));
        let Some((target, source)) =
            objects.filter(|&(it, _)| !self.survey.objects[it].is_read_only(self.cx))
        else {
            return self.unreachable_access(b, inst, to);
        };
        let byte = self.cx.int_type(8, false);
        let types =
            if let View::Copy { to_type, from_type, .. } = copy { [to_type, from_type] } else { [byte; 2] };
        let [write, read] = MemoryOperands::of_copy(memory);
        let (to_access, to_layout) = self.open_access(b, inst, (to, target), types[0], write)?;
        let (from_access, from_layout) = self.open_access(b, inst, (from, source), types[1], read)?;
        let sides = [to_access, from_access];
        let places = [to, from].map(|ptr| self.survey.place(self.cx, b.func(), ptr));
        if let Some(parts) = self.whole_copy(b.module, copy, &places, [target, source])? {
            self.copy_whole(b, &sides, parts, memory);
        } else if let View::CopyBytes { size, .. } = copy {
            self.is_changed = true;
            self.copy_bytes(b, &sides, size)?;
        } else {
            self.is_changed = true;
            check_divisible(self.layouts, to_layout)?;
            self.copy_members(b, &sides, [to_layout, from_layout])?;
        }
        b.remove(inst);
        Ok(())
    }

    fn copy_whole(
        &mut self,
        b: &mut Builder<'_>,
        [to, from]: &Sides<Access>,
        parts: Sides<(Backing, Path)>,
        memory: &[Operand],
    ) {
        let target = self.chain(b, &parts[0].0, &to.place, &parts[0].1);
        let source = self.chain(b, &parts[1].0, &from.place, &parts[1].1);
        let [to_matrix, from_matrix] = parts.map(|(_, path)| self.layouts[path.part].matrix);
        let declared = MemoryOperands::of_copy(memory).map(|it| MemoryOperands { alignment: None, ..it });
        if target.pointee == source.pointee
            && to_matrix == from_matrix
            && declared == [to.memory, from.memory]
        {
            let operands: Operands =
                [target.ptr.into(), source.ptr.into()].into_iter().chain(memory.iter().copied()).collect();
            b.emit(Op::CopyMemory, None, &operands);
        } else {
            let value = self.load_typed(b, source, source.pointee, from.memory);
            self.store_typed(b, target, value, to.memory);
        }
    }

    /// Copies member by member, as bytes wherever both sides lay a member out alike without gaps.
    fn copy_members(
        &mut self,
        b: &mut Builder<'_>,
        [to, from]: &Sides<Access>,
        [target, source]: Sides<Layout>,
    ) -> Outcome {
        let data = self.layouts[target];
        if is_empty(self.layouts, target) {
            return Ok(());
        }
        if target == source && data.dense && !data.is_unsized {
            return self.copy_bytes(b, &[to.clone(), from.clone()], b.u32(data.size));
        }
        let target_parts = Parts::of(self.layouts, target)?;
        let source_parts = Parts::split(self.layouts, source, |_| matches!(target_parts, Parts::Each(_)))?;
        match (target_parts, source_parts) {
            (Parts::None, Parts::None) if data.size == self.layouts[source].size => {
                self.copy_bytes(b, &[to.clone(), from.clone()], b.u32(data.size))
            }
            (Parts::Each(targets), Parts::Each(sources)) if targets.len() == sources.len() => targets
                .into_iter()
                .zip(sources)
                .try_for_each(|((to_offset, target), (from_offset, source))| {
                    self.copy_members(b, &[to.part(to_offset), from.part(from_offset)], [target, source])
                }),
            (Parts::Loop(targets), Parts::Loop(sources)) => self.repeat(b, &targets, |this, b, index| {
                let sides = [to.element(&targets, index), from.element(&sources, index)];
                this.copy_members(b, &sides, [targets.element, sources.element])
            }),
            _ => Err("the two types of a copy have different shapes".into()),
        }
    }

    fn copy_bytes(&mut self, b: &mut Builder<'_>, sides: &Sides<Access>, size: Value) -> Outcome {
        // A word is read from any offset at little cost, so the target alone decides the unit.
        let [to, _] = sides;
        let unit = to.align.max(to.place.alignment()).min(4);
        if let Some(size) = self.cx.as_uint(size).filter(|&size| size <= UNROLLED_UNITS * u64::from(unit)) {
            let size = size as u32;
            return (0..size).step_by(4).try_for_each(|start| {
                self.copy_unit(b, &sides.each_ref().map(|it| it.part(start)), (size - start).min(4))
            });
        }
        let granularity = Scope { cx: self.cx, module: b.module, function: b.function() }.granularity(size);
        let size = b.zero_extend(self.cx.u32_type(), size);
        let units = b.div_by(size, unit);
        self.copy_range(b, sides, b.u32(0), units, unit)?;
        if granularity < unit {
            let done = b.binary_by(Op::IMul, units, unit.into());
            let [start, end] = [done, size].map(|bytes| b.div_by(bytes, granularity));
            self.copy_range(b, sides, start, end, granularity)?;
        }
        Ok(())
    }

    fn copy_range(
        &mut self,
        b: &mut Builder<'_>,
        sides: &Sides<Access>,
        start: Value,
        end: Value,
        unit: u32,
    ) -> Outcome {
        let mut outcome = Ok(());
        b.for_range(start, end, |b, index| {
            let step = |side: &Access| {
                let align = align_at(side.align.max(side.place.alignment()), unit);
                Access { place: side.place.indexed(Term::new(index, unit, Bound::None)), align, ..*side }
            };
            outcome = self.copy_unit(b, &sides.each_ref().map(step), unit);
        });
        outcome
    }

    fn copy_unit(&mut self, b: &mut Builder<'_>, [to, from]: &Sides<Access>, size: u32) -> Outcome {
        let word = self.load_bytes(b, from, size)?;
        self.store_bytes(b, to, size, word)
    }
}
