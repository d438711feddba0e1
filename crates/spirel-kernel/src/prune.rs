//! Cutting a Kernel module down to what its kernels run, while its pointers still have types.

use spirel_ir::spirv::{Decoration, MemorySemantics, StorageClass};
use spirel_ir::{
    Builder, CallGraph, Context, Diagnostic, Diagnostics, Faults, Inst, Location, Module, Op, Operand, Site,
    Value, View,
};

use crate::expr::compute;
use crate::lanes::per_lane;

/// The casts of generic pointers that LLVM leaves as imports.
pub(crate) const CASTS: [&str; 3] = ["__to_global", "__to_local", "__to_private"];

/// Drops exports, debug information and lifetime markers, and answers what asks about generic pointers.
pub(crate) fn prune(cx: &Context, module: &mut Module) -> Result<(), Diagnostics> {
    if module.entry_points.is_empty() {
        return Err(Diagnostic::new("the module has no kernel").with_note("link it to one that has").into());
    }
    let calls = CallGraph::from_roots(module, module.entry_points.iter().map(|entry| entry.func));
    let mut faults = Faults::default();
    for &func in calls.postorder() {
        if cx.linkage(module[func].attrs).is_some_and(|(symbol, _)| cx[symbol].starts_with(b"spirv.llvm_fsh"))
        {
            Builder::rewrite_function(cx, module, func, allow_full_shift);
        }
        let function = &mut module[func];
        if function.entry().is_some() {
            function.attrs =
                cx.filter_attrs(function.attrs, |attr| attr.decoration != Decoration::LinkageAttributes);
        }
        function.loc = cx.loc(Location { line: cx.location(function.loc).line, ..Location::default() });
        Builder::rewrite_function(cx, module, func, |b, inst| {
            if let Err(fault) = simplify(b, inst) {
                faults.report(Site::Inst(func, inst), fault);
            }
        });
    }
    let used = calls.used_items(cx, module);
    module.retain_items(cx, |item| used.contains(&item));
    faults.check(cx, module)
}

fn simplify(b: &mut Builder<'_>, inst: Inst) -> Result<(), Diagnostic> {
    b.loc = b.cx.loc(Location { line: b.cx.location(b.loc).line, ..Location::default() });
    b.function_mut()[inst].loc = b.loc;
    match (b.function()[inst].op.spv(), b.function().operands(inst)) {
        (Some(Op::LifetimeStart | Op::LifetimeStop), _) => b.remove(inst),
        (Some(Op::GenericCastToPtrExplicit), &[Operand::Value(ptr), _]) => cast_if_in_class(b, inst, ptr)?,
        (Some(Op::FunctionCall), &[Operand::Value(callee), Operand::Value(ptr)]) if is_cast(b, callee) => {
            cast_if_in_class(b, inst, ptr)?;
        }
        (Some(Op::GenericPtrMemSemantics), &[Operand::Value(ptr)]) => {
            let semantics = match class_behind(b, ptr)? {
                StorageClass::Workgroup => MemorySemantics::WORKGROUP_MEMORY,
                _ => MemorySemantics::CROSS_WORKGROUP_MEMORY,
            };
            b.replace(inst, b.u32(semantics.bits()));
        }
        _ if b.function().is_debug_info(inst) => b.remove(inst),
        _ => {}
    }
    Ok(())
}

/// The functions in which LLVM expands a rotation or a funnel shift by zero shift by the whole
/// width, which is undefined. They mean zero.
fn allow_full_shift(b: &mut Builder<'_>, inst: Inst) {
    if let View::Binary { op: op @ (Op::ShiftLeftLogical | Op::ShiftRightLogical), left, right } =
        b.function().view(inst)
    {
        let shifted = per_lane(b, b.type_of(left), &[left, right], |b, args| {
            compute(b, args, |x| x[0].arithmetic(op, x[1]).unless(x[1].ge(x[0].width()), 0))
        });
        b.replace(inst, shifted);
    }
}

fn is_cast(b: &Builder<'_>, callee: Value) -> bool {
    let import = callee.func().filter(|&func| b.module[func].entry().is_none());
    let symbol = import.and_then(|func| b.cx.linkage(b.module[func].attrs));
    symbol.is_some_and(|(symbol, _)| CASTS.contains(&&*b.cx.text(symbol)))
}

/// Makes an instruction give `ptr` if that is in the class of its result, and otherwise null.
fn cast_if_in_class(b: &mut Builder<'_>, inst: Inst, ptr: Value) -> Result<(), Diagnostic> {
    let (ty, class) = (b.type_of(inst.into()), class_behind(b, ptr)?);
    if b.cx.pointer_parts(ty).is_some_and(|(wanted, _)| wanted == class) {
        b.function_mut().rewrite(inst, Op::GenericCastToPtr, &[ptr.into()]);
    } else {
        b.replace(inst, b.cx.null(ty).into());
    }
    Ok(())
}

/// The class that a generic pointer was cast from.
fn class_behind(b: &Builder<'_>, mut ptr: Value) -> Result<StorageClass, Diagnostic> {
    // Dead code may go round in a circle.
    for _ in 0..=b.function().inst_count() {
        match b.cx.pointer_parts(b.type_of(ptr)) {
            Some((StorageClass::Generic, _)) => {}
            Some((class, _)) => return Ok(class),
            None => break,
        }
        let constant = ptr.constant().filter(|&constant| b.cx[constant].op == Op::SpecConstantOp);
        ptr = match (b.function().definition(ptr), constant.and_then(|it| b.cx[it].operands.get(1)?.value()))
        {
            (View::Unary { op: Op::PtrCastToGeneric | Op::Bitcast | Op::CopyObject, value }, _) => value,
            (View::Chain { base, .. }, _) | (_, Some(base)) => base,
            _ => break,
        };
    }
    Err(Diagnostic::new("the address space of this generic pointer is not known here").with_note(
        "`to_global`, `to_local` and `to_private` need a pointer that is cast in the same function",
    ))
}
