//! Stores to `Private` variables that nothing reads.

use rustc_hash::FxHashSet;
use spirel_ir::spirv::StorageClass;
use spirel_ir::{Context, Func, Function, Global, Inst, Module, Traits, Value};

use super::remove_dead_insts;
use crate::effects::written_pointer;
use crate::roots::{Roots, base_of};

/// Removes such stores from some functions, with whatever only they needed.
pub(crate) fn remove_unread_stores(cx: &Context, module: &mut Module, funcs: &[Func]) {
    let mut unread = private_variables(cx, module);
    for (_, function) in module.functions() {
        if unread.is_empty() {
            return;
        }
        strike_those_read(cx, function, &mut unread);
    }
    for &func in funcs {
        let (roots, function) = (Roots::of(&module[func]), &mut module[func]);
        let target =
            |inst: Inst| roots.get(written_pointer(function[inst].op, function.operands(inst))?).global();
        let insts = function.all_insts().map(|(inst, _)| inst);
        let stores: Vec<Inst> =
            insts.filter(|&inst| target(inst).is_some_and(|it| unread.contains(&it))).collect();
        if !stores.is_empty() {
            stores.into_iter().for_each(|store| function.remove(store));
            remove_dead_insts(function);
        }
    }
}

/// The `Private` variables that are neither linked nor named by an initializer or another global.
pub(crate) fn private_variables(cx: &Context, module: &Module) -> FxHashSet<Global> {
    let is_private = |&global: &Global| {
        module[global].variable(cx).is_some_and(|it| it.class == StorageClass::Private)
            && cx.linkage(module[global].attrs).is_none()
    };
    let mut variables: FxHashSet<Global> = module.live_globals().filter(is_private).collect();
    for global in module.live_globals().filter(|&global| !module[global].is_debug_info()) {
        module[global]
            .operands
            .iter()
            .filter_map(|it| it.value())
            .for_each(|it| strike(cx, it, &mut variables));
    }
    for (_, function) in module.functions() {
        let initializers = function.variables.iter().flat_map(|&inst| function.args(inst));
        initializers.for_each(|it| strike(cx, it, &mut variables));
    }
    variables
}

fn strike_those_read(cx: &Context, function: &Function, unread: &mut FxHashSet<Global>) {
    let roots = Roots::of(function);
    for block in function.blocks() {
        for inst in function.body(block).filter(|&inst| !function.is_debug_info(inst)) {
            let pointer = written_pointer(function[inst].op, function.operands(inst));
            let pointer = pointer.or_else(|| base_of(function.view(inst)));
            // An address that is a constant has no root here, and so counts as read.
            let skipped = usize::from(pointer.is_some_and(|it| it.constant().is_none()));
            function.args(inst).skip(skipped).for_each(|arg| strike(cx, roots.get(arg), unread));
        }
        let args = function[block].edges.iter().flat_map(|edge| &edge.args);
        args.for_each(|&arg| strike(cx, roots.get(arg), unread));
    }
}

/// Takes the global that a value is, or those that it holds, out of a set.
pub(crate) fn strike(cx: &Context, value: Value, globals: &mut FxHashSet<Global>) {
    if let Some(global) = value.global() {
        globals.remove(&global);
    }
    let holds_items = |value: &Value| value.constant().is_some_and(|it| cx[it].holds(Traits::MODULE_ITEM));
    let mut stack: Vec<Value> = Some(value).filter(holds_items).into_iter().collect();
    let mut seen = FxHashSet::default();
    while let Some(value) = stack.pop() {
        if let Some(global) = value.global() {
            globals.remove(&global);
        } else if let Some(constant) = Some(value).filter(holds_items).and_then(Value::constant) {
            stack.extend(
                cx[constant].operands.iter().filter_map(|it| it.value()).filter(|&it| seen.insert(it)),
            );
        }
    }
}
