//! Pointers that remember how their matrix is laid out.
//!
//! The layout of a matrix, and of a column of a row-major one, comes from the member that holds it.
//! Along a chain, and into a copy of a callee, that is known. Where such a pointer may be chosen,
//! returned or stored it is *marked* instead: the number of its layout goes in the low bits of its
//! offset, which alignment leaves free, and each use switches on them.

use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;
use spirel_ir::{
    Builder, Diagnostic, Func, Inst, MatrixLayout, MemoryOperands, Module, Op, Opcode, Operand, Operands,
    Traits, Type, TypeKind, Value, View,
};
use spirel_layout::{Layout, Shape};

use crate::Lowering;
use crate::types::is_logical_pointer;

/// For each pointee type, its special layouts. The mark of the first is 1.
pub(crate) type Marks = FxHashMap<Type, SmallVec<[MatrixLayout; 3]>>;

/// The instructions, other than parameters, whose pointers come from somewhere that no chain shows.
fn is_choice(op: Opcode) -> bool {
    matches!(op, Opcode::Spv(Op::Phi | Op::Select | Op::Load | Op::FunctionCall | Op::CompositeExtract))
}

impl Lowering<'_, '_> {
    /// Decides whether pointers need marks, and if so makes every use of a marked one test it.
    pub(crate) fn mark_matrices(&mut self, module: &mut Module) -> Result<(), Diagnostic> {
        let cx = self.cx;
        let values =
            || module.functions().flat_map(|(_, function)| function.all_insts().map(|(_, data)| data));
        let pointee =
            |ty: Option<Type>| Some(cx.pointer_parts(ty.filter(|&it| is_logical_pointer(cx, it))?)?.1);
        let may_be_special = |&ty: &Type| cx[ty].holds(Traits::MATRIX) || cx[ty].op == Op::TypeVector;
        let chosen = values().filter(|data| is_choice(data.op)).filter_map(|data| pointee(data.ty));
        let chosen: Vec<Type> = chosen.filter(may_be_special).collect();
        if chosen.is_empty() {
            return Ok(());
        }
        let (mut marks, mut seen) = (Marks::default(), FxHashSet::default());
        for ty in values()
            .map(|data| data.ty)
            .chain(module.globals.values().iter().map(|data| data.ty))
            .filter_map(pointee)
        {
            if let Some(layout) = cx[ty].holds(Traits::MATRIX).then(|| self.layout(ty, None).ok()).flatten() {
                self.collect(layout, &mut marks, &mut seen);
            }
        }
        if chosen.iter().any(|ty| marks.contains_key(ty)) {
            self.marks = marks;
            self.check_room(module)?;
            module.func_order.clone().into_iter().for_each(|func| self.test_marks(module, func));
        }
        Ok(())
    }

    fn collect(&self, layout: Layout, marks: &mut Marks, seen: &mut FxHashSet<Layout>) {
        let data = &self.layouts[layout];
        if !seen.insert(layout) {
            return;
        }
        if let Some(matrix) = data.matrix {
            marks.entry(data.ty).or_default().push(matrix);
        }
        if let Shape::Sequence { element, .. } = data.shape {
            self.collect(element, marks, seen);
        }
        self.layouts.fields(layout).iter().for_each(|field| self.collect(field.layout, marks, seen));
    }

    /// The offsets that the marks of a pointee type take up.
    fn room(&self, pointee: Type) -> u32 {
        (self.marks[&pointee].len() as u32 + 1).next_power_of_two()
    }

    fn check_room(&self, module: &Module) -> Result<(), Diagnostic> {
        let cx = self.cx;
        let alignments = module.functions().flat_map(|(_, function)| {
            function.all_insts().filter_map(|(inst, _)| match function.view(inst) {
                View::Load { memory, .. } | View::Store { memory, .. } => {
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
                "there is room for three layouts of a 32-bit matrix type, and none if floats are unaligned",
            ));
        }
        Ok(())
    }

    fn test_marks(&self, module: &mut Module, func: Func) {
        Builder::rewrite_function(self.cx, module, func, |b, inst| {
            let operands = b.operands(inst);
            let looks_at = |position: usize| match b.function().view(inst) {
                View::Store { .. } => position == 0,
                View::Call { .. } | View::Select { .. } | View::Return { .. } => false,
                View::Construct { .. } | View::Insert { .. } => false,
                _ => !b.function().is_debug_info(inst),
            };
            let marked = |position: usize| Some((position, self.marked(b, operands[position].value()?)?));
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

    /// The pointer and its pointee, if it may be marked.
    fn marked(&self, b: &Builder<'_>, ptr: Value) -> Option<(Value, Type)> {
        let data = &b.function()[ptr.inst()?];
        let (_, pointee) = self.cx.pointer_parts(data.ty.filter(|&ty| is_logical_pointer(self.cx, ty))?)?;
        ((is_choice(data.op) || data.op == Op::FunctionParameter) && self.marks.contains_key(&pointee))
            .then_some((ptr, pointee))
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

fn scalar_of(cx: &spirel_ir::Context, ty: Type) -> Type {
    match cx.kind(ty) {
        TypeKind::Struct { .. } => ty,
        _ => cx.part(ty, 0).map_or(ty, |part| scalar_of(cx, part)),
    }
}
