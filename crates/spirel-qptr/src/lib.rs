//! Typed pointers to untyped offset pointers.
//!
//! Every logical pointer becomes a [`Type::QPTR`], every access chain becomes byte offsets and
//! strided indices, and casts vanish. Only variables keep their declared types, and only accesses
//! say what type they read or write. Nothing remembers the chains.

mod chain;
mod flow;
mod function;
mod marks;
mod operations;
mod physical;
mod types;

use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use spirel_ir::spirv::{Capability, Decoration, StorageClass};
use spirel_ir::{
    Attr, Attrs, CallGraph, Context, Diagnostics, Faults, Func, Global, MatrixLayout, Module, Op, Operand,
    SideTable, Site, Substitute, Substitution, Traits, Type, ValueKind, Variable,
};
use spirel_layout::Layouts;

/// Lowers every logical pointer, and drops the functions that no entry point or export reaches.
///
/// Physical pointers stay typed. So do pointers that come from no variable, such as those into a
/// descriptor heap, and all that is derived from them.
pub fn lower<'cx>(
    cx: &'cx Context,
    module: &mut Module,
    layouts: &mut Layouts<'cx>,
) -> Result<(), Diagnostics> {
    let calls = CallGraph::of(cx, module);
    if calls.postorder().len() != module.func_order.len() {
        module.retain_items(cx, |item| item.func().is_none_or(|func| calls.reaches(func)));
    }
    let mut lowering = Lowering::new(cx, module, layouts);
    lowering.mark_matrices(module)?;
    // Callers come first, so that a callee is still typed when one needs a copy of it.
    for &func in calls.postorder().iter().rev() {
        let copies = lowering.copies.remove(&func).unwrap_or_default();
        lowering.function(module, func, &[]);
        for (matrices, copy) in copies {
            lowering.function(module, copy, &matrices);
        }
    }
    lowering.declarations(module);
    lowering.faults.check(cx, module)
}

/// For each parameter, the layout of the matrices that it points to.
type Matrices = SmallVec<[Option<MatrixLayout>; 4]>;

struct Lowering<'l, 'cx> {
    cx: &'cx Context,
    layouts: &'l mut Layouts<'cx>,
    substitution: Substitution,
    faults: Faults,
    /// Whether plain array indices stay in their arrays. LLVM's may range over the whole variable.
    bounds_hold: bool,
    /// Copies of functions for callers that pass pointers to specially laid-out matrices.
    copies: FxHashMap<Func, Vec<(Matrices, Func)>>,
    /// The layouts that pointers are marked with, if copies of functions are not enough.
    marks: marks::Marks,
    /// The type of each global variable before lowering.
    global_types: SideTable<Global, Option<Type>>,
    changed_aggregates: bool,
    has_foreign_pointers: bool,
}

impl<'l, 'cx> Lowering<'l, 'cx> {
    fn new(cx: &'cx Context, module: &Module, layouts: &'l mut Layouts<'cx>) -> Self {
        let mut global_types = SideTable::with_capacity(module.globals.len());
        for data in module.globals.values() {
            let is_variable = data.op != Op::UntypedVariableKHR || data.variable(cx).is_some();
            global_types.push(
                data.ty.filter(|&ty| is_variable && (ty == Type::QPTR || types::is_logical_pointer(cx, ty))),
            );
        }
        let mut faults = Faults::default();
        if module.has_capability(Capability::LongCompositesINTEL) {
            faults.report(Site::Module, "Vulkan has no long composites (SPV_INTEL_long_composites)");
        }
        Self {
            cx,
            layouts,
            substitution: Substitution::default(),
            faults,
            bounds_hold: !module.has_capability(Capability::Kernel),
            copies: FxHashMap::default(),
            marks: marks::Marks::default(),
            global_types,
            changed_aggregates: false,
            has_foreign_pointers: false,
        }
    }

    fn declarations(&mut self, module: &mut Module) {
        let cx = self.cx;
        // Types and plain constants are declared again where they are still used.
        module.decls.retain(|decl| match decl.item.value().map(|value| value.kind()) {
            Some(ValueKind::Const(it)) => {
                cx[it].attrs != Attrs::NONE && !cx[it].holds(Traits::LOGICAL_POINTER)
            }
            kind => kind.is_some(),
        });
        for global in module.decls.iter().filter_map(|decl| decl.item.value()?.global()) {
            let data = &mut module.globals[global];
            if let Some(variable) = data.variable(cx) {
                let attrs = self.variable_attrs(data.op == Op::UntypedVariableKHR, variable, data.attrs);
                *data = self.variable(variable).untyped(attrs);
            } else {
                self.has_foreign_pointers |= data.op == Op::UntypedVariableKHR;
                data.operands.iter_mut().for_each(|operand| *operand = self.operand(*operand));
            }
        }
        if self.changed_aggregates {
            for name in module.names.iter_mut().filter(|name| types::is_aggregate(cx, name.target)) {
                name.target = self.map_operand(name.target);
            }
        }
        if !self.has_foreign_pointers && module.has_capability(Capability::UntypedPointersKHR) {
            self.drop_untyped_pointers(module);
        }
    }

    /// Untyped pointers let explicitly laid-out workgroup blocks overlap without saying so.
    fn variable_attrs(&self, is_untyped: bool, variable: Variable, attrs: Attrs) -> Attrs {
        let is_block = || self.cx.has_attr(self.cx[variable.pointee].attrs, Decoration::Block);
        if is_untyped && variable.class == StorageClass::Workgroup && is_block() {
            return self.cx.with_attr(attrs, Attr::flag(Decoration::Aliased));
        }
        attrs
    }

    fn drop_untyped_pointers(&self, module: &mut Module) {
        let is_untyped = |ty: Option<Type>| ty.is_some_and(|ty| self.cx[ty].op == Op::TypeUntypedPointerKHR);
        if !module.functions().any(|(_, function)| function.all_insts().any(|(_, data)| is_untyped(data.ty)))
        {
            module.capabilities.retain(|capability| *capability != Capability::UntypedPointersKHR);
            module.extensions.retain(|name| &self.cx[*name] != b"SPV_KHR_untyped_pointers");
        }
    }

    /// Lowers the constant in an operand, if it holds a pointer.
    #[inline]
    fn operand(&mut self, operand: Operand) -> Operand {
        match operand.value().and_then(|value| value.constant()) {
            Some(constant) if self.cx[constant].holds(Traits::LOGICAL_POINTER) => self.map_operand(operand),
            _ => operand,
        }
    }
}
