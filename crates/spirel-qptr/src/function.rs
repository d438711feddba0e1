//! Lowering one function: which of its values are pointers, and what they pointed to.

use spirel_ir::{
    Builder, Diagnostic, Func, Function, Handle, Inst, MatrixLayout, Module, Op, Opcode, Operand, SideTable,
    Site, Traits, Type, Value, ValueKind,
};

use crate::Lowering;
use crate::types::is_logical_pointer;

/// What a lowered pointer was.
#[derive(Clone, Copy)]
pub(crate) struct Pointer {
    /// Its type before lowering.
    pub(crate) ty: Type,
    /// How the member that it came through lays out matrices, if that differs from the default.
    pub(crate) matrix: Option<MatrixLayout>,
}

pub(crate) struct Body<'a, 'l, 'cx> {
    pub(crate) outer: &'a mut Lowering<'l, 'cx>,
    pub(crate) pointers: SideTable<Inst, Option<Pointer>>,
    /// Casts stay until the end, because their uses need the types that they give.
    pub(crate) casts: Vec<(Inst, Value)>,
    pub(crate) has_matrices: bool,
}

impl Lowering<'_, '_> {
    pub(crate) fn function(&mut self, module: &mut Module, func: Func, matrices: &[Option<MatrixLayout>]) {
        let cx = self.cx;
        let pointers = self.lower_types(&mut module[func]);
        let has_matrices = !matrices.is_empty();
        let mut body = Body { outer: self, pointers, casts: Vec::new(), has_matrices };
        for (&param, &matrix) in module[func].params.iter().zip(matrices) {
            body.set_matrix(param, matrix);
        }
        let looks_at_all = cx.has_wrapped_pointers();
        Builder::rewrite_some(
            cx,
            module,
            func,
            |op| looks_at_all | !op.only_computes(),
            |b, inst| {
                if let Err(fault) = body.instruction(b, inst) {
                    body.outer.faults.report(Site::Inst(func, inst), fault);
                }
            },
        );
        if body.outer.faults.is_empty() {
            body.drop_casts(&mut module[func]);
        }
    }

    /// Lowers the type of every value and the declaration of every variable.
    fn lower_types(&mut self, function: &mut Function) -> SideTable<Inst, Option<Pointer>> {
        let mut pointers = SideTable::filled(function.inst_count(), None);
        for inst in (0..function.inst_count()).map(Inst::new) {
            let Some(ty) = function[inst].ty else { continue };
            if !self.cx[ty].holds(Traits::LOGICAL_POINTER | Traits::QPTR) {
                continue;
            }
            if ty == Type::QPTR || is_logical_pointer(self.cx, ty) {
                pointers[inst] = Some(Pointer { ty, matrix: None });
            }
            match function.variable(self.cx, inst) {
                Some(variable) => {
                    function.redeclare(inst, &self.variable(variable).untyped(function[inst].attrs))
                }
                None => function[inst].ty = Some(self.ty(ty)),
            }
        }
        function.ty = self.ty(function.ty);
        pointers
    }
}

impl Body<'_, '_, '_> {
    /// What a value was, if it is a pointer that is lowered.
    #[inline(always)]
    pub(crate) fn pointer(&self, value: Value) -> Option<Pointer> {
        let ty = match value.kind() {
            ValueKind::Inst(inst) => return *self.pointers.get(inst)?,
            ValueKind::Global(global) => self.outer.global_types[global]?,
            ValueKind::Const(constant) if self.outer.cx.has_wrapped_pointers() => {
                self.outer.cx[constant].ty?
            }
            ValueKind::Const(_) | ValueKind::Func(_) => return None,
        };
        let is_lowered =
            value.global().is_some() || ty == Type::QPTR || is_logical_pointer(self.outer.cx, ty);
        is_lowered.then_some(Pointer { ty, matrix: None })
    }

    #[inline]
    pub(crate) fn matrix(&self, value: Value) -> Option<MatrixLayout> {
        self.pointers.get(value.inst().filter(|_| self.has_matrices)?)?.as_ref()?.matrix
    }

    #[inline]
    pub(crate) fn set_matrix(&mut self, inst: Inst, matrix: Option<MatrixLayout>) {
        if let (Some(pointer), Some(_)) = (&mut self.pointers[inst], matrix) {
            (pointer.matrix, self.has_matrices) = (matrix, true);
        }
    }

    #[inline]
    fn instruction(&mut self, b: &mut Builder<'_>, inst: Inst) -> Result<(), Diagnostic> {
        let (mut takes_pointer, mut takes_constant) = (false, false);
        for value in b.function().args(inst) {
            takes_pointer |= self.pointer(value).is_some();
            takes_constant |= b.cx.has_wrapped_pointers()
                && value.constant().is_some_and(|it| b.cx[it].holds(Traits::LOGICAL_POINTER));
        }
        if takes_pointer || self.pointers[inst].is_some() {
            self.operation(b, inst)?;
        }
        if b.function()[inst].op == Op::CopyMemorySized {
            self.copy_bytes(b, inst)?;
        }
        if takes_constant {
            b.function_mut()
                .operands_mut(inst)
                .iter_mut()
                .for_each(|operand| *operand = self.outer.operand(*operand));
        }
        if b.function()[b.block()].terminator == Some(inst) {
            self.edges(b)?;
        }
        Ok(())
    }

    /// Lowers a value that a new instruction takes.
    pub(crate) fn value(&mut self, value: Value) -> Operand {
        self.outer.operand(value.into())
    }

    fn edges(&mut self, b: &mut Builder<'_>) -> Result<(), Diagnostic> {
        let block = b.block();
        for edge in 0..b.function()[block].edges.len() {
            for position in 0..b.function()[block].edges[edge].args.len() {
                let spirel_ir::Edge { target, args } = &b.function()[block].edges[edge];
                let (arg, param) = (args[position], b.function()[*target].params[position]);
                let arg = if self.pointers[param].is_some() { self.release(b, arg)? } else { arg };
                b.function_mut()[block].edges[edge].args[position] = self.value(arg).value().unwrap_or(arg);
            }
        }
        Ok(())
    }

    /// A value as it must be to go where lowering cannot follow it: with any mark for its layout.
    pub(crate) fn release(&self, b: &mut Builder<'_>, value: Value) -> Result<Value, Diagnostic> {
        self.require_lowered(b, value)?;
        let mark = self.pointer(value).and_then(|pointer| {
            let layouts = self.outer.marks.get(&self.outer.pointee(pointer).ok()?)?;
            layouts.iter().position(|&layout| Some(layout) == pointer.matrix)
        });
        Ok(mark.map_or(value, |position| b.offset(value, position as i32 + 1)))
    }

    /// Refuses a pointer that stays typed where only a lowered one will do.
    pub(crate) fn require_lowered(&self, b: &Builder<'_>, value: Value) -> Result<(), Diagnostic> {
        if self.pointer(value).is_none() && is_logical_pointer(b.cx, b.type_of(value)) {
            return Err("a pointer that comes from no variable can only be indexed and accessed".into());
        }
        Ok(())
    }

    fn drop_casts(self, function: &mut Function) {
        for (cast, source) in self.casts {
            if function[cast].attrs != spirel_ir::Attrs::NONE && self.outer.bounds_hold {
                // `NonUniform` must still be found on the way to the access.
                function.rewrite(cast, Opcode::QOffset, &[source.into(), Operand::Literal(0)]);
            } else if function.resolve(source) == cast.into() {
                // Only unreachable code can be a cycle of casts.
                function.rewrite(cast, Op::Undef, &[]);
            } else {
                function.forward(cast, source);
            }
        }
        function.sweep();
    }
}
