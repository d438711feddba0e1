//! Rules for taking composites apart and putting them together.

use smallvec::{SmallVec, smallvec};
use spirel_ir::{Const, ConstKind, Op, Operand, Operands, Traits, Type, TypeKind, Value, Values, View};

use super::folder::Folder;

/// How many inserts an extract looks through, and how many parts a run of inserts may fill.
const MAX_STEPS: usize = 32;

impl Folder<'_> {
    pub(super) fn fold_extract(&mut self, ty: Type, composite: Value, path: &[Operand]) -> Option<Value> {
        let (mut source, mut rest) = (composite, path);
        for _ in 0..MAX_STEPS {
            let Some(nearer) = self.look_inside(source, rest) else { break };
            (source, rest) = nearer;
        }
        if rest.is_empty() {
            return Some(source);
        }
        if source != composite {
            return Some(self.extract(ty, source, rest));
        }
        match self.definition(composite) {
            // Provenance then sees a choice between two pointers.
            View::Select { condition, if_true, if_false }
                if self.cx[self.b.type_of(composite)].holds(Traits::QPTR) =>
            {
                let [if_true, if_false] = [if_true, if_false].map(|arm| self.extract(ty, arm, path));
                Some(self.make(Op::Select, ty, &[condition, if_true, if_false]))
            }
            // The 64-bit built-ins of kernels are widened whole, but used one lane at a time.
            View::Unary { op: Op::UConvert, value } if self.cx.int_width(ty) == Some(64) => {
                let lane = self.cx.lane_type(self.b.type_of(value));
                let lane = self.extract(lane, value, path);
                Some(self.resize(Op::UConvert, ty, lane))
            }
            _ => self.extract_from_shuffle(ty, composite, path.first()?.literal()?),
        }
    }

    /// A value nearer to the part at `path`, with the path that remains.
    fn look_inside<'p>(&self, composite: Value, path: &'p [Operand]) -> Option<(Value, &'p [Operand])> {
        let (first, rest) = path.split_first()?;
        if let Some(constant) = composite.constant() {
            return Some((self.cx.const_part(constant, first.literal()?)?, rest));
        }
        match self.definition(composite) {
            View::Construct { parts }
                if self.cx.part_count(self.b.type_of(composite)) == Some(parts.len() as u32) =>
            {
                Some((parts.get(first.literal()? as usize)?, rest))
            }
            View::Insert { part, path: inserted, .. } if path.starts_with(inserted) => {
                Some((part, &path[inserted.len()..]))
            }
            View::Insert { composite, path: inserted, .. } if !inserted.starts_with(path) => {
                Some((composite, path))
            }
            _ => None,
        }
    }

    fn extract_from_shuffle(&mut self, ty: Type, shuffled: Value, lane: u32) -> Option<Value> {
        let inst = shuffled.inst().filter(|&inst| self.b.function()[inst].op == Op::VectorShuffle)?;
        let &[Operand::Value(first), Operand::Value(second), ref lanes @ ..] =
            self.b.function().operands(inst)
        else {
            return None;
        };
        let lane = lanes.get(lane as usize)?.literal().filter(|&lane| lane != u32::MAX)?;
        let count = self.cx.part_count(self.b.type_of(first))?;
        let (source, lane) = if lane < count { (first, lane) } else { (second, lane - count) };
        Some(self.extract(ty, source, &[Operand::Literal(lane)]))
    }

    fn extract(&mut self, ty: Type, composite: Value, path: &[Operand]) -> Value {
        let operands: Operands = [composite.into()].into_iter().chain(path.iter().copied()).collect();
        self.make_from(Op::CompositeExtract, ty, &operands)
    }

    pub(super) fn fold_construct(&mut self, ty: Type, parts: Values<'_>) -> Option<Value> {
        if self.cx.part_count(ty) != Some(parts.len() as u32) {
            return None;
        }
        let plain = |part: Value| part.constant().filter(|&it| self.is_plain_constant(it));
        if parts.iter().all(|part| plain(part).is_some()) {
            return Some(self.cx.composite(ty, parts.iter().filter_map(plain)).into());
        }
        let source_of = |(index, part): (usize, Value)| match self.definition(part) {
            View::Extract { composite, path } if path == [Operand::Literal(index as u32)] => Some(composite),
            _ => None,
        };
        let source = source_of((0, parts.get(0)?)).filter(|&source| self.b.type_of(source) == ty)?;
        parts.iter().enumerate().all(|part| source_of(part) == Some(source)).then_some(source)
    }

    fn is_plain_constant(&self, constant: Const) -> bool {
        !self.cx[constant]
            .holds(Traits::SPECIALIZED | Traits::QPTR | Traits::LOGICAL_POINTER | Traits::OPAQUE)
            && !matches!(self.cx.const_kind(constant), ConstKind::Opaque | ConstKind::Undef)
    }

    /// A run of inserts that sets every part is a construct.
    pub(super) fn fold_insert(
        &mut self,
        ty: Type,
        part: Value,
        composite: Value,
        path: &[Operand],
    ) -> Option<Value> {
        let count = self.cx.part_count(ty).filter(|&count| count as usize <= MAX_STEPS)?;
        if matches!(self.cx.kind(ty), TypeKind::Array { .. }) && count > 4 {
            return None;
        }
        let mut parts: SmallVec<[Option<Value>; 8]> = smallvec![None; count as usize];
        let mut insert = View::Insert { part, composite, path };
        for _ in 0..count {
            let View::Insert { part, composite, path: &[Operand::Literal(index)] } = insert else {
                return None;
            };
            parts.get_mut(index as usize)?.get_or_insert(part);
            insert = self.definition(composite);
        }
        let parts: SmallVec<[Value; 8]> = parts.into_iter().collect::<Option<_>>()?;
        Some(self.make(Op::CompositeConstruct, ty, &parts))
    }
}
