//! The rules that only a pass can break: stray instructions, and the promises of a stage.

use spirel_ir::{
    CallGraph, Context, Diagnostics, Faults, Func, Function, Module, Op, Opcode, Operand, SideTable, Site,
    Traits, Type, Variable,
};

use crate::checker::{Check, Operation, ensure};
use crate::{Promises, constructs};

/// Checks a module that is well formed.
pub(crate) fn check(cx: &Context, module: &Module, promises: Promises) -> Result<(), Diagnostics> {
    let mut stage = Stage { cx, module, promises, faults: Faults::default() };
    stage.declarations();
    let graph = CallGraph::of(cx, module);
    for (func, function) in module.functions() {
        stage.strays(func, function);
        if graph.reaches(func) || promises.contains(Promises::TYPED) {
            stage.pointers(func, function);
        }
        if promises.contains(Promises::STRUCTURED)
            && function.entry().is_some()
            && let Err((block, fault)) = constructs::check(function)
        {
            let site = function[block].terminator.map_or(Site::Func(func), |it| Site::Inst(func, it));
            fault.report(&mut stage.faults, site);
        }
    }
    stage.faults.check(cx, module)
}

struct Stage<'a> {
    cx: &'a Context,
    module: &'a Module,
    promises: Promises,
    faults: Faults,
}

impl Stage<'_> {
    fn record(&mut self, site: Site, outcome: Check) {
        if let Err(fault) = outcome {
            fault.report(&mut self.faults, site);
        }
    }

    /// `Function::all_insts` would yield an instruction that is neither placed nor removed.
    fn strays(&mut self, func: Func, function: &Function) {
        let mut is_placed = SideTable::filled(function.inst_count(), false);
        let in_blocks =
            function.blocks().flat_map(|it| function.body(it).chain(function[it].params.iter().copied()));
        for inst in function.params.iter().chain(&function.variables).copied().chain(in_blocks) {
            is_placed[inst] = true;
        }
        for (inst, _) in function.all_insts().filter(|&(inst, _)| !is_placed[inst]) {
            self.faults.report(Site::Inst(func, inst), "the instruction is in no block, yet not removed");
        }
    }

    fn declarations(&mut self) {
        let module = self.module;
        for global in module.live_globals() {
            let data = &module[global];
            let operation = Operation { op: data.op, ty: data.ty, operands: &data.operands };
            self.record(Site::Global(global), self.operation(operation));
        }
        // Typed pointers stay declared through the `qptr` form, for the lift to use again.
        if self.promises.contains(Promises::TYPED) {
            for decl in &module.decls {
                self.record(Site::Module, self.operand(decl.item));
            }
        }
    }

    fn pointers(&mut self, func: Func, function: &Function) {
        self.record(Site::Func(func), self.ty(function.ty));
        for (inst, data) in function.all_insts() {
            let operation = Operation { op: data.op, ty: data.ty, operands: function.operands(inst) };
            self.record(Site::Inst(func, inst), self.operation(operation));
        }
    }

    fn operation(&self, operation: Operation<'_>) -> Check {
        let is_spv = operation.op.spv().is_some();
        ensure!(
            is_spv || !self.promises.contains(Promises::TYPED),
            "a qptr operation is left after the lift"
        );
        if matches!(operation.op, Opcode::QTyped | Opcode::QVariable) || operation.is_debug_info() {
            return Ok(());
        }
        let may_be_typed = self.promises.contains(Promises::UNTYPED) && !self.starts_pointer(operation);
        operation.ty.filter(|_| !may_be_typed).map_or(Ok(()), |ty| self.ty(ty))?;
        operation
            .operands
            .iter()
            .filter(|it| !may_be_typed || it.ty().is_none())
            .try_for_each(|&operand| self.operand(operand))
    }

    /// Whether lowering always unties the pointers that an operation gives. Any other is typed only if
    /// it derives from one of these, from `qptr.typed`, or from no variable, as those into a heap do.
    fn starts_pointer(&self, Operation { op, ty, operands }: Operation<'_>) -> bool {
        let sources = [Op::FunctionParameter, Op::FunctionCall, Op::Load, Op::ConvertUToPtr, Op::Undef];
        sources.iter().any(|&source| op == source) || Variable::of(self.cx, op, ty, operands).is_some()
    }

    fn operand(&self, operand: Operand) -> Check {
        let constant = operand.value().and_then(|value| value.constant());
        operand.ty().or(constant.map(|it| self.cx.const_type(it))).map_or(Ok(()), |ty| self.ty(ty))
    }

    fn ty(&self, ty: Type) -> Check {
        let breaks = |promise, traits| self.promises.contains(promise) && self.cx[ty].holds(traits);
        ensure!(
            !breaks(Promises::UNTYPED, Traits::LOGICAL_POINTER),
            "a typed pointer is left in the qptr form"
        );
        ensure!(!breaks(Promises::TYPED, Traits::QPTR), "a qptr is left after the lift");
        Ok(())
    }
}
