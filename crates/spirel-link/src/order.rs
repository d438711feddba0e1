//! Putting the joined declarations in an order that SPIR-V allows, each once.

use rustc_hash::{FxHashMap, FxHashSet};
use spirel_ir::{Context, Decl, Faults, Module, Operand, Site, Traits, ValueKind};

pub(crate) fn settle(cx: &Context, module: &mut Module, faults: &mut Faults) {
    let mut named = FxHashSet::default();
    module.names.retain(|name| named.insert((name.target, name.member)));
    let funcs = &module.funcs;
    module.func_order.sort_by_key(|&func| funcs[func].entry().is_some());
    module.decls = declarations(cx, module, faults);
}

/// A variable that took the place of an import may be needed before its own turn.
fn declarations(cx: &Context, module: &Module, faults: &mut Faults) -> Vec<Decl> {
    let listed: FxHashMap<Operand, Decl> = module.decls.iter().rev().map(|&decl| (decl.item, decl)).collect();
    // Absent until it is met, then whether all that it needs has been placed.
    let mut is_placed = FxHashMap::default();
    let mut order = Vec::with_capacity(listed.len());
    let mut stack: Vec<(Operand, bool)> = module.decls.iter().rev().map(|decl| (decl.item, false)).collect();
    while let Some((item, is_ready)) = stack.pop() {
        match is_placed.get(&item) {
            _ if is_ready => {
                is_placed.insert(item, true);
                order.extend(listed.get(&item));
            }
            None => {
                is_placed.insert(item, false);
                stack.push((item, true));
                stack.extend(needs(cx, module, item).rev().map(|need| (need, false)));
            }
            Some(false) => {
                let site = item.value().and_then(|it| it.global()).map_or(Site::Module, Site::Global);
                faults.report(
                    site,
                    "variables of different inputs initialize each other, which SPIR-V cannot express",
                );
            }
            Some(true) => {}
        }
    }
    order
}

/// The variables that an item refers to, and the constants through which it refers to more.
fn needs<'a>(
    cx: &'a Context,
    module: &'a Module,
    item: Operand,
) -> impl DoubleEndedIterator<Item = Operand> + 'a {
    let operands: &[Operand] = match item.value().map(|value| value.kind()) {
        Some(ValueKind::Const(constant)) => &cx[constant].operands,
        Some(ValueKind::Global(global)) => &module[global].operands,
        _ => &[],
    };
    operands.iter().copied().filter(move |operand| match operand.value().map(|value| value.kind()) {
        Some(ValueKind::Const(constant)) => cx[constant].holds(Traits::MODULE_ITEM),
        Some(ValueKind::Global(global)) => module[global].variable(cx).is_some(),
        _ => false,
    })
}
