//! A module under construction: its functions and entry points, and finishing it.

use rustc_hash::{FxHashMap, FxHashSet};
use spirel_ir::spirv::{Decoration, ExecutionMode, ExecutionModel, LinkageType};
use spirel_ir::{
    Attr, Context, Diagnostic, Diagnostics, EntryPoint, Faults, Func, Function, Module, Operand, Site, Str,
    Target, Type, Value, Version,
};
use spirel_layout::{Rule, check_layouts};

use crate::globals::Slot;
use crate::types::Forms;
use crate::{Body, Place, declare_requirements, interface};

/// A module under construction.
#[derive(Debug)]
pub struct Program<'cx> {
    pub(crate) cx: &'cx Context,
    pub(crate) module: Module,
    pub(crate) forms: Forms<'cx>,
    pub(crate) faults: Faults,
    /// What has been declared at each binding, specialization id or built-in.
    pub(crate) slots: FxHashMap<Slot, Option<Place>>,
    entry_names: FxHashSet<(ExecutionModel, Str)>,
    target: Target,
}

impl<'cx> Program<'cx> {
    /// An empty program. Its buffers must be valid on `target`, whose settings lay out other memory.
    pub fn new(cx: &'cx Context, version: Version, target: &Target) -> Self {
        let (faults, slots, entry_names) = Default::default();
        let (module, forms) = (Module::new(version), Forms::new(cx, target.layout));
        Self { cx, module, forms, faults, slots, entry_names, target: target.clone() }
    }

    /// The module so far, for what the builder has no method for.
    pub fn module_mut(&mut self) -> &mut Module {
        &mut self.module
    }

    /// Declares and defines a function. `emit` gets its parameters.
    pub fn function(
        &mut self,
        name: &str,
        result: Type,
        params: &[Type],
        emit: impl FnOnce(&mut Body<'_, 'cx>, &[Value]),
    ) -> Func {
        let func = self.declare(name, result, params);
        self.define(func, emit);
        func
    }

    /// Declares a function, so that it can be called before it is defined or imported.
    pub fn declare(&mut self, name: &str, result: Type, params: &[Type]) -> Func {
        let mut function = Function::new(self.cx.function_type(result, params.iter().copied()));
        for &ty in params {
            function.add_param(ty);
        }
        let func = self.module.add_func(function);
        self.name(func, name);
        func
    }

    /// Gives a declared function its body. If it returns nothing, it may run off its end.
    pub fn define(&mut self, func: Func, emit: impl FnOnce(&mut Body<'_, 'cx>, &[Value])) {
        if self.module[func].entry().is_some() {
            return self.faults.report(Site::Func(func), "the function is defined twice");
        }
        let params: Vec<Value> = self.module[func].params.iter().map(|&param| param.into()).collect();
        let mut body = Body::new(self, func);
        emit(&mut body, &params);
        body.close();
    }

    /// Exports a defined function under a symbol, or imports one that is only declared.
    pub fn link(&mut self, func: Func, symbol: &str, direction: LinkageType) {
        if self.cx.linkage(self.module[func].attrs).is_some() {
            return self.faults.report(Site::Func(func), "the function already has a symbol");
        }
        let args = [Operand::Text(self.cx.str(symbol)), Operand::Literal(direction as u32)].into();
        let linkage = Attr { args, ..Attr::flag(Decoration::LinkageAttributes) };
        self.module[func].attrs = self.cx.with_attr(self.module[func].attrs, linkage);
    }

    /// Makes a function an entry point. A fragment shader gets Vulkan's `OriginUpperLeft`.
    pub fn entry_point(&mut self, model: ExecutionModel, name: &str, func: Func) {
        if self.module[func].ty != self.cx.function_type(self.cx.void_type(), []) {
            self.faults.report(Site::Func(func), "an entry point takes and returns nothing");
        }
        if !self.entry_names.insert((model, self.cx.str(name))) {
            self.faults
                .report(Site::Func(func), format!("there are two {model:?} entry points named `{name}`"));
        }
        self.module.entry_points.push(EntryPoint {
            model,
            func,
            name: self.cx.str(name),
            interface: Default::default(),
        });
        if model == ExecutionModel::Fragment {
            self.execution_mode(func, ExecutionMode::OriginUpperLeft, &[]);
        }
    }

    /// Makes a function a compute entry point with a workgroup size.
    pub fn compute_entry(&mut self, name: &str, func: Func, local_size: [u32; 3]) {
        self.entry_point(ExecutionModel::GLCompute, name, func);
        self.execution_mode(func, ExecutionMode::LocalSize, &local_size);
    }

    /// Gives the entry points of a function a mode with literal parameters.
    pub fn execution_mode(&mut self, func: Func, mode: ExecutionMode, parameters: &[u32]) {
        let args = parameters.iter().map(|&number| Operand::Literal(number)).collect();
        match self.module.execution_modes.iter().find(|known| (known.func, known.mode) == (func, mode)) {
            Some(known) if known.args == args => {}
            Some(known) if known.args.len() != 1 => {
                self.faults
                    .report(Site::Func(func), format!("the function has two different {mode:?} modes"));
            }
            // A mode with one parameter may be given once for each width of float.
            _ => self.module.execution_modes.push(spirel_ir::ExecutionMode { func, mode, args }),
        }
    }

    /// Checks the program, and infers its capabilities, extensions and entry-point interfaces.
    ///
    /// The module is valid SPIR-V as it stands if it keeps to structured control flow and makes no
    /// pointer values. Any other needs `legalize`.
    pub fn finish(mut self) -> Result<Module, Diagnostics> {
        let cx = self.cx;
        for (func, function) in self.module.functions() {
            let is_import =
                cx.linkage(function.attrs).is_some_and(|(_, direction)| direction == LinkageType::Import);
            match (function.entry(), is_import) {
                (None, false) => {
                    self.faults.report(Site::Func(func), "the function is neither defined nor imported")
                }
                (Some(_), true) => {
                    self.faults.report(Site::Func(func), "the function is both defined and imported")
                }
                _ => {}
            }
        }
        self.faults.check(cx, &self.module)?;
        // SPIR-V wants declarations before definitions.
        let Module { func_order, funcs, .. } = &mut self.module;
        func_order.sort_by_key(|&func| funcs[func].entry().is_some());
        spirel_verify::check_input(cx, &self.module)?;
        interface::complete(cx, &mut self.module, &mut self.faults);
        declare_requirements(cx, &mut self.module)?;
        // Legalization takes layout decorations off the variables that may not have them.
        let findings = check_layouts(cx, &self.module, &self.target).into_iter();
        for finding in findings.filter(|finding| finding.rule != Rule::ForbiddenDecorations) {
            self.fault(finding);
        }
        self.faults.check(cx, &self.module)?;
        Ok(self.module)
    }

    pub(crate) fn name(&mut self, target: impl Into<Operand>, name: &str) {
        if !name.is_empty() {
            self.module.add_name(target, self.cx.str(name));
        }
    }

    pub(crate) fn fault(&mut self, fault: impl Into<Diagnostic>) {
        self.faults.report(Site::Module, fault);
    }
}
