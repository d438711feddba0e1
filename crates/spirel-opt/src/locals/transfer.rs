//! One copy to or from a local, and the loads and stores that can replace it.

use spirel_ir::{Builder, Function, Inst, MemoryOperands, Operands, Type, Value, View};
use spirel_layout::Layouts;

use super::parts::Part;
use super::usage::{Local, Usage};

/// The positions of a copy's two ends in each pair.
pub(super) const TARGET: usize = 0;
pub(super) const SOURCE: usize = 1;

pub(super) struct Transfer {
    pub(super) inst: Inst,
    pub(super) pointers: [Value; 2],
    /// The local and the offset at each end that is one that could be promoted.
    pub(super) places: [Option<(Local, i64)>; 2],
    /// None stands for the alignment of each scalar.
    alignments: [Option<u32>; 2],
    pub(super) runs: Vec<Run>,
}

/// Bytes that are adjacent at both ends of a copy.
pub(super) struct Run {
    pub(super) offsets: [i64; 2],
    pub(super) size: i64,
    /// The type of the scalar that they are, in a copy that has types.
    pub(super) ty: Option<Type>,
}

/// One scalar to load and store.
pub(super) struct Piece {
    pub(super) offsets: [i64; 2],
    pub(super) size: i64,
    pub(super) ty: Type,
}

impl Transfer {
    pub(super) fn of(
        function: &Function,
        layouts: &mut Layouts<'_>,
        usage: &Usage,
        inst: Inst,
    ) -> Option<Self> {
        let (View::Copy { to, from, memory, .. } | View::CopyBytes { to, from, memory, .. }) =
            function.view(inst)
        else {
            return None;
        };
        let (pointers, mut alignments) = ([to, from], MemoryOperands::of_copy(memory).map(|it| it.alignment));
        let places = pointers.map(|pointer| usage.place_of(pointer));
        places[TARGET].or(places[SOURCE])?;
        let runs = match function.view(inst) {
            View::Copy { to_type, from_type, .. } => {
                let [mut targets, mut sources] = [Vec::new(), Vec::new()];
                Part::of_type(layouts, 0, to_type)?.push_scalars(layouts, &mut targets);
                Part::of_type(layouts, 0, from_type)?.push_scalars(layouts, &mut sources);
                let run = |(to, from): (Part, Part)| Run {
                    offsets: [to.offset, from.offset],
                    size: layouts[to.layout].size.into(),
                    ty: Some(to.ty(layouts)),
                };
                targets.into_iter().zip(sources).map(run).collect()
            }
            View::CopyBytes { size, .. } => {
                alignments = alignments.map(|alignment| alignment.or(Some(1)));
                vec![Run { offsets: [0, 0], size: layouts.cx().as_uint(size)? as i64, ty: None }]
            }
            _ => return None,
        };
        // An access directly through `qptr.matrix` is not laid out as its type says.
        let is_plain = |&pointer: &Value| !matches!(function.definition(pointer), View::Matrix { .. });
        pointers.iter().all(is_plain).then_some(Self { inst, pointers, places, alignments, runs })
    }

    /// Where a run starts at each end that is a local.
    pub(super) fn starts_of(&self, run: &Run) -> impl Iterator<Item = (Local, i64)> {
        self.places
            .into_iter()
            .zip(run.offsets)
            .filter_map(|(place, offset)| place.map(|(local, it)| (local, it + offset)))
    }

    /// Emits all the loads, then all the stores.
    pub(super) fn emit(&self, b: &mut Builder<'_>, pieces: &[Piece]) {
        let load = |piece: &Piece| {
            let source = b.offset(self.pointers[SOURCE], piece.offsets[SOURCE] as i32);
            b.load(piece.ty, source, &self.memory_operands(piece, SOURCE))
        };
        let values: Vec<Value> = pieces.iter().map(load).collect();
        for (piece, value) in pieces.iter().zip(values) {
            let target = b.offset(self.pointers[TARGET], piece.offsets[TARGET] as i32);
            b.store(target, value, &self.memory_operands(piece, TARGET));
        }
    }

    /// `Aligned`, if the piece may be less aligned than its size.
    fn memory_operands(&self, piece: &Piece, end: usize) -> Operands {
        let whole = MemoryOperands { alignment: self.alignments[end], ..MemoryOperands::NONE };
        let memory = whole.at_offset(piece.offsets[end] as u32);
        MemoryOperands { alignment: memory.alignment.filter(|&it| i64::from(it) < piece.size), ..memory }
            .to_operands()
    }
}
