//! Pointers that remember how their matrix is laid out.
//!
//! The layout of a matrix, and of a column of a row-major one, comes from the member that holds it.
//! Along a chain, and into a copy of a callee, that is known. Where such a pointer may be chosen,
//! returned or stored it is *marked* instead: the number of its layout goes in the low bits of its
//! offset, which alignment leaves free, and each use that it can reach switches on them.

use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;
use spirel_ir::{
    Builder, Context, Diagnostic, Func, Handle, Inst, MatrixLayout, MemoryOperands, Module, Op, Opcode,
    Operand, Operands, Traits, Type, TypeKind, Value, View,
};
use spirel_layout::{Layout, Shape};

use crate::Lowering;
use crate::flow::{Flow, Node};
use crate::types::is_logical_pointer;

/// For each pointee type, its special layouts. The mark of the first is 1.
pub(crate) type Marks = FxHashMap<Type, SmallVec<[MatrixLayout; 3]>>;

/// The instructions, other than parameters, whose pointers come from somewhere that no chain shows.
fn is_choice(op: Opcode) -> bool {
    matches!(op, Opcode::Spv(Op::Phi | Op::Select | Op::Load | Op::FunctionCall | Op::CompositeExtract))
}

/// The instructions whose pointers may arrive with a mark.
fn is_tested(op: Opcode) -> bool {
    is_choice(op) || op == Op::FunctionParameter
}

impl Lowering<'_, '_> {
    /// Decides whether pointers need marks, and if so makes every use of a marked one test it.
    pub(crate) fn mark_matrices(&mut self, module: &mut Module) -> Result<(), Diagnostic> {
        let cx = self.cx;
        if !cx.has_member_matrices() {
            return Ok(());
        }
        let values =
            || module.functions().flat_map(|(_, function)| function.all_insts().map(|(_, data)| data));
        let pointee = |ty| pointee_of(cx, ty);
        let may_be_special = |&ty: &Type| cx[ty].holds(Traits::MATRIX) || cx[ty].op == Op::TypeVector;
        let chosen = values().filter(|data| is_choice(data.op)).filter_map(|data| pointee(data.ty));
        let chosen: Vec<Type> = chosen.filter(may_be_special).collect();
        if chosen.is_empty() {
            return Ok(());
        }
        let (mut marks, mut seen, mut holders) =
            (Marks::default(), FxHashMap::default(), FxHashSet::default());
        for ty in values()
            .map(|data| data.ty)
            .chain(module.globals.values().iter().map(|data| data.ty))
            .filter_map(pointee)
        {
            if let Some(layout) = cx[ty].holds(Traits::MATRIX).then(|| self.layout(ty, None).ok()).flatten() {
                holders.extend(self.collect(layout, &mut marks, &mut seen).then_some(ty));
            }
        }
        if !chosen.iter().any(|ty| marks.contains_key(ty)) {
            return Ok(());
        }
        let flow = Flow::of(cx, module);
        let special = special_pointers(cx, module, &flow, &marks, &holders);
        let has_op = |node, test: fn(Opcode) -> bool| match node {
            Node::Value(func, inst) => test(module[func][inst].op),
            Node::Result(_) | Node::Memory => false,
        };
        if special.iter().any(|&node| has_op(node, is_choice)) {
            self.marks = marks;
            let tested: FxHashSet<Node> =
                special.into_iter().filter(|&node| has_op(node, is_tested)).collect();
            self.check_room(module, &flow.reach(tested.iter().copied().collect(), |_| true))?;
            module.func_order.clone().into_iter().for_each(|func| self.test_marks(module, func, &tested));
        }
        Ok(())
    }

    /// Adds the special layouts within a layout to `marks`, and returns whether it has any.
    fn collect(&self, layout: Layout, marks: &mut Marks, seen: &mut FxHashMap<Layout, bool>) -> bool {
        if let Some(&known) = seen.get(&layout) {
            return known;
        }
        let data = &self.layouts[layout];
        if let Some(matrix) = data.matrix {
            marks.entry(data.ty).or_default().push(matrix);
        }
        let element = if let Shape::Sequence { element, .. } = data.shape { Some(element) } else { None };
        let parts = self.layouts.fields(layout).iter().map(|field| field.layout).chain(element);
        let has_any =
            parts.fold(data.matrix.is_some(), |found, part| found | self.collect(part, marks, seen));
        seen.insert(layout, has_any);
        has_any
    }

    /// The offsets that the marks of a pointee type take up.
    fn room(&self, pointee: Type) -> u32 {
        (self.marks[&pointee].len() as u32 + 1).next_power_of_two()
    }

    /// Refuses marks that do not fit the alignment of the accesses through `derived` pointers.
    fn check_room(&self, module: &Module, derived: &FxHashSet<Node>) -> Result<(), Diagnostic> {
        let cx = self.cx;
        let alignments = module.functions().flat_map(|(func, function)| {
            function.all_insts().filter_map(move |(inst, _)| match function.view(inst) {
                View::Load { ptr, memory } | View::Store { ptr, memory, .. } => {
                    derived.get(&Node::Value(func, ptr.inst()?))?;
                    let ty = function[inst]
                        .ty
                        .or_else(|| module.try_type_of(cx, function, function.args(inst).nth(1)?))?;
                    MemoryOperands::of(memory)
                        .alignment
                        .filter(|_| matches!(cx.kind(scalar_of(cx, ty)), TypeKind::Float { .. }))
                }
                _ => None,
            })
        });
        let promised = alignments.min().unwrap_or(u32::MAX);
        let natural =
            |ty| if let TypeKind::Float { width } = cx.kind(scalar_of(cx, ty)) { width / 8 } else { 1 };
        if self.marks.keys().any(|&ty| self.room(ty) > natural(ty).min(promised)) {
            let fault =
                Diagnostic::new("pointers to matrices of too many layouts are chosen, returned or stored");
            return Err(fault.with_note(
                "there is room for three layouts of a 32-bit matrix type, and none if such a pointer may be unaligned",
            ));
        }
        Ok(())
    }

    fn test_marks(&self, module: &mut Module, func: Func, tested: &FxHashSet<Node>) {
        // A test makes a choice of its own out of each pointer that is derived from a marked one.
        let first_new = module[func].inst_count();
        let may_be_marked =
            |inst: Inst| inst.index() >= first_new || tested.contains(&Node::Value(func, inst));
        Builder::rewrite_function(self.cx, module, func, |b, inst| {
            let operands = b.operands(inst);
            let looks_at = |position: usize| match b.function().view(inst) {
                View::Store { .. } => position == 0,
                View::Call { .. } | View::Select { .. } | View::Return { .. } => false,
                View::Construct { .. } | View::Insert { .. } => false,
                _ => !b.function().is_debug_info(inst),
            };
            let marked = |position: usize| {
                let ptr = operands[position].value()?.inst().filter(|&it| may_be_marked(it))?;
                let pointee =
                    pointee_of(self.cx, b.function()[ptr].ty).filter(|it| self.marks.contains_key(it))?;
                Some((position, (ptr.into(), pointee)))
            };
            let marked: SmallVec<[_; 2]> =
                (0..operands.len()).filter(|&it| looks_at(it)).filter_map(marked).collect();
            if !marked.is_empty() {
                match self.for_each_layout(b, inst, operands, &marked) {
                    Some(value) => b.replace(inst, value),
                    None => b.remove(inst),
                }
            }
        });
    }

    /// Emits a copy of an instruction for each layout that its marked pointers can have.
    fn for_each_layout(
        &self,
        b: &mut Builder<'_>,
        inst: Inst,
        operands: Operands,
        marked: &[(usize, (Value, Type))],
    ) -> Option<Value> {
        let data = b.function()[inst];
        let result = data.ty.filter(|&ty| self.cx[ty].op != Op::TypeVoid);
        let Some((&(position, (ptr, pointee)), rest)) = marked.split_first() else {
            let copy = b.emit(data.op, data.ty, &operands);
            b.function_mut()[copy].attrs = data.attrs;
            return result.map(|_| copy.into());
        };
        let address = b.op(Op::ConvertPtrToU, self.cx.u32_type(), &[ptr]);
        let (mark, layouts) = (b.rem_by(address, self.room(pointee)), &self.marks[&pointee]);
        b.switch(mark, &(0..=layouts.len() as u32).collect::<Vec<_>>(), result, |b, mark| {
            let mut operands = operands.clone();
            if let Some(&layout) = mark.checked_sub(1).and_then(|position| layouts.get(position)) {
                let unmarked = b.offset(ptr, -(mark as i32));
                let laid_out = b.matrix_pointer(unmarked, Some(layout));
                operands[position] =
                    b.emit(Opcode::QTyped, Some(b.type_of(ptr)), &[Operand::Value(laid_out)]).into();
            }
            self.for_each_layout(b, inst, operands, rest)
        })
    }
}

/// The pointers that may have a special layout.
fn special_pointers(
    cx: &Context,
    module: &Module,
    flow: &Flow,
    marks: &Marks,
    holders: &FxHashSet<Type>,
) -> FxHashSet<Node> {
    let mut sources = Vec::new();
    for (func, function) in module.functions() {
        let is_source = |&inst: &Inst| match function.view(inst) {
            View::Chain { base_type: Some(whole), .. } => {
                cx[whole].traits().contains(Traits::MATRIX | Traits::LAID_OUT)
            }
            View::Chain { base, .. } => pointee_of(cx, module.try_type_of(cx, function, base))
                .is_some_and(|whole| holders.contains(&whole)),
            view => matches!(view, View::Typed { .. }),
        };
        let insts = function.all_insts().map(|(inst, _)| inst);
        sources.extend(insts.filter(is_source).map(|inst| Node::Value(func, inst)));
    }
    flow.reach(sources, |node| match node {
        Node::Value(func, inst) => {
            pointee_of(cx, module[func][inst].ty).is_some_and(|ty| marks.contains_key(&ty))
        }
        Node::Result(_) | Node::Memory => true,
    })
}

fn pointee_of(cx: &Context, ty: Option<Type>) -> Option<Type> {
    Some(cx.pointer_parts(ty.filter(|&it| is_logical_pointer(cx, it))?)?.1)
}

fn scalar_of(cx: &Context, ty: Type) -> Type {
    match cx.kind(ty) {
        TypeKind::Struct { .. } => ty,
        _ => cx.part(ty, 0).map_or(ty, |part| scalar_of(cx, part)),
    }
}
