//! Cutting a local into slots, each of which becomes one SSA variable.
//!
//! Bytes that are always accessed as one type are a slot of that type. Bytes that are accessed in
//! several ways are 32-bit words, which keep any bits. If one of those ways is as a pointer, the
//! pointer has a slot as well, and each store sets both; what no load needs is then dead.

use std::ops::Range;

use spirel_ir::spirv::Capability;
use spirel_ir::{Builder, Module, Str, Traits, Type, TypeKind, Value};
use spirel_layout::Layouts;

use super::parts::{Part, overlapping};
use super::ssa::{Slot, Ssa};
use super::words::{self, Word};

/// How a local is cut. Each list is sorted by offset.
#[derive(Default)]
pub(super) struct Cut {
    whole: Vec<Part>,
    /// The runs of bytes that have several types.
    mixed: Vec<Range<i64>>,
    mixed_pointers: Vec<Part>,
}

impl Cut {
    /// The cut for some accesses, unless one is too large to take apart or has no form as words.
    pub(super) fn of(module: &Module, layouts: &Layouts<'_>, accesses: &[Part]) -> Option<Self> {
        let mut cut = Self::default();
        cut.add(module, layouts, accesses.to_vec())?;
        Some(cut)
    }

    /// The one slot of a local that has no other.
    pub(super) fn only_part(&self) -> Option<Part> {
        (self.whole.len() == 1 && self.mixed.is_empty()).then(|| self.whole[0])
    }

    fn add(&mut self, module: &Module, layouts: &Layouts<'_>, mut parts: Vec<Part>) -> Option<()> {
        if parts.iter().any(|&part| part.end(layouts) == part.offset && !part.is_small(layouts)) {
            return None;
        }
        parts.retain(|part| part.end(layouts) > part.offset);
        parts.sort_unstable();
        parts.dedup();
        let mut groups = overlapping(&parts, |part| part.offset..part.end(layouts));
        groups.try_for_each(|(group, span)| self.add_group(module, layouts, group, span))
    }

    fn add_group(
        &mut self,
        module: &Module,
        layouts: &Layouts<'_>,
        group: &[Part],
        span: Range<i64>,
    ) -> Option<()> {
        if let [only] = *group
            && (only.is_scalar(layouts) || !layouts.cx()[only.ty(layouts)].holds(Traits::QPTR))
        {
            self.whole.push(only);
        } else if group.iter().all(|part| part.is_scalar(layouts)) {
            group.iter().all(|&part| has_words(module, layouts, part)).then_some(())?;
            self.mixed.push(span);
            self.mixed_pointers.extend(group.iter().filter(|part| part.ty(layouts) == Type::QPTR));
        } else {
            // Only the most deeply nested come apart, so that a vector in a struct may stay whole.
            let depth =
                |part: &Part| (!part.is_scalar(layouts)).then(|| layouts.cx()[part.ty(layouts)].depth());
            let deepest = group.iter().filter_map(depth).max();
            let mut finer: Vec<Part> = group.iter().copied().filter(|part| depth(part) != deepest).collect();
            for part in group.iter().filter(|part| depth(part) == deepest) {
                finer.extend(part.is_small(layouts).then(|| part.children(layouts))?);
            }
            self.add(module, layouts, finer)?;
        }
        Some(())
    }
}

fn has_words(module: &Module, layouts: &Layouts<'_>, scalar: Part) -> bool {
    match layouts.cx().kind(scalar.ty(layouts)) {
        TypeKind::Bool
        | TypeKind::Int { width: 8 | 16 | 32 | 64, .. }
        | TypeKind::Float { width: 16 | 32 | 64 } => true,
        TypeKind::QPtr => layouts.settings().pointer_size == 4 || module.has_capability(Capability::Int64),
        _ => false,
    }
}

/// The slots of one local.
pub(super) struct Slots {
    typed: Vec<(Part, Slot)>,
    words: Vec<Word>,
    mixed_pointers: Vec<(Part, Slot)>,
}

/// What reading and writing slots takes.
pub(super) struct Memory<'a, 'b> {
    pub(super) b: &'a mut Builder<'b>,
    pub(super) layouts: &'a Layouts<'a>,
    pub(super) ssa: &'a mut Ssa,
}

impl Slots {
    pub(super) fn new(cut: &Cut, layouts: &Layouts<'_>, ssa: &mut Ssa, name: Option<Str>) -> Self {
        let cx = layouts.cx();
        let mut slots_for = |parts: &[Part]| -> Vec<_> {
            parts.iter().map(|&part| (part, ssa.add_slot(cx.undef(part.ty(layouts)), name))).collect()
        };
        let (typed, mixed_pointers) = (slots_for(&cut.whole), slots_for(&cut.mixed_pointers));
        // A word starts as zero, since a store to part of an undefined one would leave it undefined.
        let spans = cut.mixed.iter().cloned().flat_map(words::chunks_of);
        let words = spans.map(|bytes| Word { bytes, slot: ssa.add_slot(cx.u32(0), name) }).collect();
        Self { typed, words, mixed_pointers }
    }

    pub(super) fn read(&self, m: &mut Memory<'_, '_>, part: Part) -> Value {
        let layouts = m.layouts;
        if let Some(slot) = find(&self.typed, part).or_else(|| find(&self.mixed_pointers, part)) {
            return m.ssa.get(m.b, slot);
        }
        if part.is_scalar(layouts) {
            return words::read(m, &self.words, part);
        }
        let parts: Vec<Value> = part.children(layouts).map(|child| self.read(m, child)).collect();
        m.b.construct(part.ty(layouts), &parts)
    }

    pub(super) fn write(&self, m: &mut Memory<'_, '_>, part: Part, value: Value) {
        let layouts = m.layouts;
        if let Some(slot) = find(&self.typed, part) {
            return m.ssa.set(m.b, slot, value);
        }
        if part.is_scalar(layouts) {
            words::write(m, &self.words, part, value);
            return self.refresh_pointers(m, part, value);
        }
        for (index, child) in part.children(layouts).enumerate() {
            let value = m.b.extract(value, index as u32);
            self.write(m, child, value);
        }
    }

    /// Brings the pointers up to date that share bytes with a scalar just written.
    fn refresh_pointers(&self, m: &mut Memory<'_, '_>, written: Part, value: Value) {
        let layouts = m.layouts;
        let first =
            self.mixed_pointers.partition_point(|(pointer, _)| pointer.end(layouts) <= written.offset);
        for &(pointer, slot) in
            self.mixed_pointers[first..].iter().take_while(|it| it.0.offset < written.end(layouts))
        {
            let value = if pointer == written { value } else { words::read(m, &self.words, pointer) };
            m.ssa.set(m.b, slot, value);
        }
    }
}

fn find(slots: &[(Part, Slot)], part: Part) -> Option<Slot> {
    slots.binary_search_by_key(&part, |&(known, _)| known).ok().map(|position| slots[position].1)
}
