//! Unused functions, variables, types and constants.

use spirel_ir::spirv::{Decoration, LinkageType, StorageClass};
use spirel_ir::{
    Attrs, Const, Context, Def, Func, Function, Global, Module, Operand, SideTable, SparseTable, Type,
    ValueKind,
};

/// Removes the functions that no entry point or export reaches, the internal variables that they
/// do not use, and the types and constants that nothing then needs.
///
/// What the host can see stays even if unused: bindings, inputs, outputs and decorated constants.
/// Debug information keeps no function or variable alive.
pub fn remove_unused_items(cx: &Context, module: &mut Module) {
    keep_used_items(cx, module);
}

/// The same, which also returns the types that stay.
pub(crate) fn keep_used_items(cx: &Context, module: &mut Module) -> Vec<Type> {
    let mut used = Used::new(cx, module);
    module.roots(cx).for_each(|func| used.mark(func.into()));
    module.execution_modes.iter().flat_map(|mode| &mode.args).for_each(|&arg| used.mark(arg));
    module.live_globals().filter(|&it| must_stay(cx, module, it)).for_each(|global| used.mark(global.into()));
    let constants = module.decls.iter().filter_map(|decl| decl.item.value()?.constant());
    constants.filter(|&it| cx[it].attrs != Attrs::NONE).for_each(|constant| used.mark(constant.into()));
    used.follow(module);

    module.retain_items(cx, |item| used.has(item.into()));
    module
        .decls
        .retain(|decl| decl.item.value().is_some_and(|it| it.global().is_some()) || used.has(decl.item));
    used.type_list
}

fn must_stay(cx: &Context, module: &Module, global: Global) -> bool {
    let data = &module[global];
    let Some(variable) = data.variable(cx) else { return true };
    match cx.linkage(data.attrs) {
        Some((_, kind)) => kind != LinkageType::Import || cx.has_attr(data.attrs, Decoration::BuiltIn),
        None => !matches!(variable.class, StorageClass::Private | StorageClass::Workgroup),
    }
}

struct Used<'cx> {
    cx: &'cx Context,
    funcs: SideTable<Func, bool>,
    globals: SideTable<Global, bool>,
    types: SparseTable<Type, ()>,
    constants: SparseTable<Const, ()>,
    type_list: Vec<Type>,
    stack: Vec<Operand>,
}

impl<'cx> Used<'cx> {
    fn new(cx: &'cx Context, module: &Module) -> Self {
        let funcs = SideTable::filled(module.funcs.len(), false);
        let globals = SideTable::filled(module.globals.len(), false);
        let (types, constants, type_list, stack) = Default::default();
        Self { cx, funcs, globals, types, constants, type_list, stack }
    }

    #[inline]
    fn has(&self, operand: Operand) -> bool {
        match (operand, operand.value().map(|value| value.kind())) {
            (Operand::Type(ty), _) => self.types.get(ty).is_some(),
            (_, Some(ValueKind::Const(constant))) => self.constants.get(constant).is_some(),
            (_, Some(ValueKind::Global(global))) => self.globals[global],
            (_, Some(ValueKind::Func(func))) => self.funcs[func],
            _ => true,
        }
    }

    #[inline]
    fn mark(&mut self, operand: Operand) {
        if self.has(operand) {
            return;
        }
        match (operand, operand.value().map(|value| value.kind())) {
            (Operand::Type(ty), _) => _ = self.types.insert(ty, ()),
            (_, Some(ValueKind::Const(constant))) => _ = self.constants.insert(constant, ()),
            (_, Some(ValueKind::Global(global))) => self.globals[global] = true,
            (_, Some(ValueKind::Func(func))) => self.funcs[func] = true,
            _ => {}
        }
        self.stack.push(operand);
    }

    fn follow(&mut self, module: &Module) {
        let cx = self.cx;
        while let Some(operand) = self.stack.pop() {
            match (operand, operand.value().map(|value| value.kind())) {
                (Operand::Type(ty), _) => {
                    self.type_list.push(ty);
                    self.mark_def(&cx[ty]);
                    cx.pointer_parts(ty).into_iter().for_each(|(_, pointee)| self.mark(pointee.into()));
                }
                (_, Some(ValueKind::Const(constant))) => self.mark_def(&cx[constant]),
                (_, Some(ValueKind::Global(global))) => {
                    let data = &module[global];
                    self.mark_inst(data.ty, data.attrs, &data.operands, data.is_debug_info());
                }
                (_, Some(ValueKind::Func(func))) => self.mark_function(&module[func]),
                _ => {}
            }
        }
    }

    fn mark_def(&mut self, def: &Def) {
        self.mark_inst(def.ty, def.attrs, &def.operands, false);
    }

    fn mark_function(&mut self, function: &Function) {
        self.mark_inst(Some(function.ty), function.attrs, &[], false);
        for (inst, data) in function.all_insts() {
            self.mark_inst(data.ty, data.attrs, function.operands(inst), function.is_debug_info(inst));
        }
        let edges = function.blocks().flat_map(|block| &function[block].edges);
        edges.flat_map(|edge| &edge.args).for_each(|&arg| self.mark(arg.into()));
    }

    #[inline]
    fn mark_inst(&mut self, ty: Option<Type>, attrs: Attrs, operands: &[Operand], is_weak: bool) {
        let cx = self.cx;
        ty.into_iter().for_each(|ty| self.mark(ty.into()));
        cx[attrs].iter().flat_map(|attr| &attr.args).for_each(|&arg| self.mark(arg));
        for &operand in operands {
            let is_item = |value: spirel_ir::Value| {
                value.constant().is_none_or(|it| cx[it].holds(spirel_ir::Traits::MODULE_ITEM))
            };
            if !(is_weak && operand.value().is_some_and(is_item)) {
                self.mark(operand);
            }
        }
    }
}
