//! Calls between kernel modules that disagree on what a pointer points to.
//!
//! LLVM's pointers have no pointee, so it guesses one from each module's own code, and a function
//! that is only declared gets another guess than its definition.

use rustc_hash::FxHashSet;
use spirel_ir::{Builder, Context, Module, Type, TypeKind, Value, View};

/// Whether two function types differ in nothing but the pointees of their parameters and results.
pub(crate) fn can_bridge(cx: &Context, left: Type, right: Type) -> bool {
    let class = |ty| cx.pointer_parts(ty).map(|(class, _)| class);
    let types = |ty: Type| cx[ty].operands.iter().filter_map(|operand| operand.ty());
    [left, right].iter().all(|&ty| matches!(cx.kind(ty), TypeKind::Function { .. }))
        && cx[left].operands.len() == cx[right].operands.len()
        && types(left).zip(types(right)).all(|(a, b)| a == b || class(a).is_some() && class(a) == class(b))
}

/// Casts the arguments and the result of the calls to some functions to the types that they have.
pub(crate) fn bridge_calls(cx: &Context, module: &mut Module, callees: &FxHashSet<Value>) {
    for func in module.func_order.clone() {
        Builder::rewrite_function(cx, module, func, |b, inst| {
            let View::Call { callee, args } = b.function().view(inst) else { return };
            if !callees.contains(&callee.into()) || args.iter().count() != b.module[callee].params.len() {
                return;
            }
            let (args, params): (Vec<Value>, Vec<Type>) =
                (args.iter().collect(), cx.parts(b.module[callee].ty).collect());
            let args: Vec<Value> = args.into_iter().zip(params).map(|(arg, ty)| b.bitcast(ty, arg)).collect();
            let result = b.call(callee, &args);
            let result = b.bitcast(b.type_of(inst.into()), result);
            b.replace(inst, result);
        });
    }
}
