//! `ByVal` parameters of the functions that kernels call.

use rustc_hash::{FxHashMap, FxHashSet};
use spirel_ir::{Builder, CallGraph, Diagnostics, Func, Inst, Module, Op, Site, Type, Value};
use spirel_layout::Layouts;

use super::block::Member;
use super::local_copy;
use crate::arguments::sized_layout;
use crate::signature::CopiedParam;
use crate::usage::Usages;

/// Gives each function that is called with a `ByVal` pointer its own copy, unless every call
/// passes on such a pointer of its own and nothing writes through either.
pub(crate) fn copy_params(
    module: &mut Module,
    layouts: &mut Layouts<'_>,
    usages: &Usages,
    copied: &[CopiedParam],
) -> Result<(), Diagnostics> {
    if copied.is_empty() {
        return Ok(());
    }
    let cx = layouts.cx();
    let param_of = |param: &CopiedParam| (param.func, Value::from(module[param.func].params[param.position]));
    let unchanging: FxHashSet<(Func, Value)> = copied
        .iter()
        .map(param_of)
        .filter(|&(func, param)| !usages.get(Some(func), param).is_written)
        .collect();
    let mut calls: FxHashMap<Func, Vec<(Func, Inst)>> = FxHashMap::default();
    for site in CallGraph::of(cx, module).sites() {
        calls.entry(site.callee).or_default().push((site.caller, site.inst));
    }
    let passes_on = |param: &CopiedParam, &(caller, call): &(Func, Inst)| {
        module[caller]
            .args(call)
            .nth(1 + param.position)
            .is_some_and(|arg| unchanging.contains(&(caller, arg)))
    };
    let needy: Vec<CopiedParam> = copied
        .iter()
        .filter(|it| calls.get(&it.func).is_some_and(|calls| !calls.iter().all(|call| passes_on(it, call))))
        .copied()
        .collect();
    for CopiedParam { func, position, pointee } in needy {
        let layout =
            sized_layout(layouts, pointee).map_err(|fault| fault.at(cx, module, Site::Func(func)))?;
        let mut b = Builder::new(cx, module, func);
        let (old, new) = (
            b.function().params[position],
            b.function_mut().create(Op::FunctionParameter, Some(Type::QPTR), &[]),
        );
        b.function_mut().params[position] = new;
        let own = local_copy(
            &mut b,
            new.into(),
            &Member { ty: pointee, offset: 0, size: layout.size, align: layout.align },
        );
        b.replace(old, own);
        b.function_mut().sweep();
    }
    Ok(())
}
