//! Module scope: what exists, variables, signatures and entry points.

use spirel_ir::spirv::StorageClass;
use spirel_ir::{
    EntryPoint, Function, GlobalData, Handle, Op, Opcode, Site, Type, TypeKind, Value, ValueKind, Variable,
};

use crate::checker::{Check, Checker, MISSHAPEN, Operation, ensure};

impl Checker<'_> {
    pub(crate) fn module_scope(&mut self) {
        let module = self.module;
        let items =
            module.live_globals().map(Value::from).chain(module.func_order.iter().map(|&it| it.into()));
        if !self.check(Site::Module, |this| items.into_iter().try_for_each(|item| this.list(item))) {
            return;
        }
        for item in
            module.decls.iter().map(|decl| decl.item).chain(module.epilogue.iter().map(|&it| it.into()))
        {
            match item.value().and_then(Value::global) {
                Some(global) => self.check(Site::Global(global), |this| this.global(&module[global])),
                None => self.check(Site::Module, |this| this.reference(item)),
            };
        }
        for &global in module.epilogue.iter().filter(|&&global| declares_variable(module[global].op)) {
            self.faults.report(Site::Global(global), "a variable must be declared before the functions");
        }
        for (func, function) in module.functions() {
            self.check(Site::Func(func), |this| this.header(function));
        }
        for entry in &module.entry_points {
            self.check(Site::Module, |this| this.entry_point(entry));
        }
        for mode in &module.execution_modes {
            let mut operands = mode.args.iter().copied().chain([mode.func.into()]);
            self.check(Site::Module, |this| operands.try_for_each(|operand| this.reference(operand)));
        }
    }

    /// The position in [`Self::exists`] of a global or a function of this module.
    #[inline]
    fn slot(&self, item: Value) -> Check<usize> {
        let (globals, funcs) = (&self.module.globals, &self.module.funcs);
        match item.kind() {
            ValueKind::Global(global) if global.index() < globals.len() => Ok(global.index()),
            ValueKind::Func(func) if func.index() < funcs.len() => Ok(globals.len() + func.index()),
            _ => Err(format!("{item:?} belongs to another module").into()),
        }
    }

    fn list(&mut self, item: Value) -> Check {
        let slot = self.slot(item)?;
        ensure!(!std::mem::replace(&mut self.exists[slot], true), "{item:?} is listed twice");
        Ok(())
    }

    /// Checks that a global or a function exists.
    #[inline]
    pub(crate) fn item(&self, item: Value) -> Check {
        let kind = if item.func().is_some() { "function" } else { "global" };
        ensure!(self.exists[self.slot(item)?], "a {kind} is used that the module has dropped");
        Ok(())
    }

    fn global(&mut self, data: &GlobalData) -> Check {
        let operation = Operation { op: data.op, ty: data.ty, operands: &data.operands };
        let is_code = matches!(data.op.spv(), Some(op) if (Op::Function as u32..=Op::PtrDiff as u32).contains(&(op as u32)));
        ensure!(
            declares_variable(data.op) || !is_code && data.op.spv().is_some(),
            "the instruction must be in a function"
        );
        if let Some(ty) = data.ty {
            self.shape(ty)?;
        }
        self.decorations(data.attrs)?;
        data.operands.iter().try_for_each(|&operand| self.reference(operand))?;
        if declares_variable(data.op) { self.variable(operation, false) } else { self.operation(operation) }
    }

    /// Checks the declaration of a variable, whose references have been checked.
    pub(crate) fn variable(&mut self, declaration: Operation<'_>, is_local: bool) -> Check {
        let Operation { op, ty, operands } = declaration;
        let Some(variable) = Variable::of(self.cx, op, ty, operands) else {
            let has_no_data = op == Op::UntypedVariableKHR && operands.len() == 1 && !is_local;
            ensure!(
                has_no_data && self.shape(declaration.result()?)?.is_pointer(),
                "a variable must be a pointer"
            );
            return Ok(());
        };
        let class = variable.class;
        let declared = match self.cx.kind(declaration.result()?) {
            TypeKind::QPtr if op == Opcode::QVariable => class as u32,
            TypeKind::Pointer { .. } if op == Op::Variable => operands[0].literal().ok_or(MISSHAPEN)?,
            TypeKind::UntypedPointer { class } if op == Op::UntypedVariableKHR => class as u32,
            _ => return Err("a variable has the wrong kind of pointer type".into()),
        };
        ensure!(declared == class as u32, "a variable and its type differ in storage class");
        let has_storage = !matches!(class, StorageClass::Generic | StorageClass::PhysicalStorageBuffer);
        ensure!(has_storage, "no variable can be in the {class:?} class");
        ensure!(
            is_local == (class == StorageClass::Function),
            "local variables, and only they, are Function"
        );
        self.contents(variable)?;
        let count =
            1 + usize::from(op == Op::UntypedVariableKHR) + usize::from(variable.initializer.is_some());
        ensure!(operands.len() == count, "{MISSHAPEN}");
        Ok(())
    }

    fn contents(&mut self, variable: Variable) -> Check {
        match variable.class {
            StorageClass::Function | StorageClass::Private => self.value_type(variable.pointee)?,
            _ => self.data_type(variable.pointee)?,
        };
        let Some(initializer) = variable.initializer else { return Ok(()) };
        // The declared type of a `qptr.variable` may keep the typed pointers that its initializer has lost.
        if self.type_of(initializer)? == Type::QPTR && self.shape(variable.pointee)?.is_pointer() {
            return Ok(());
        }
        self.expect("the initializer", initializer, variable.pointee)
    }

    fn header(&mut self, function: &Function) -> Check {
        self.shape(function.ty)?;
        self.decorations(function.attrs)?;
        let TypeKind::Function { params, .. } = self.cx.kind(function.ty) else {
            return Err(format!("a function cannot have type {}", self.name(function.ty)).into());
        };
        let count = function.params.len();
        ensure!(count == params.len(), "the function has {count} parameters, and its type {}", params.len());
        for (&param, expected) in function.params.iter().zip(self.cx.parts(function.ty)) {
            let is_param =
                param.index() < function.inst_count() && function[param].op == Op::FunctionParameter;
            ensure!(is_param, "a parameter is not an OpFunctionParameter");
            self.expect_type("a parameter", function[param].ty.ok_or(MISSHAPEN)?, expected)?;
        }
        Ok(())
    }

    /// The interface may list what has been dropped, until `Module::update_interfaces`.
    fn entry_point(&mut self, entry: &EntryPoint) -> Check {
        let name = || self.cx.text(entry.name);
        self.item(entry.func.into())?;
        ensure!(self.module[entry.func].entry().is_some(), "the entry point `{}` has no body", name());
        if let TypeKind::Function { result, .. } = self.cx.kind(self.module[entry.func].ty) {
            ensure!(self.cx[result].op == Op::TypeVoid, "the entry point `{}` returns a value", name());
        }
        for &global in &entry.interface {
            let is_variable =
                !self.exists[self.slot(global.into())?] || declares_variable(self.module[global].op);
            ensure!(is_variable, "the interface of `{}` lists something that is not a variable", name());
        }
        Ok(())
    }
}

pub(crate) fn declares_variable(op: Opcode) -> bool {
    matches!(op, Opcode::QVariable | Opcode::Spv(Op::Variable | Op::UntypedVariableKHR))
}
