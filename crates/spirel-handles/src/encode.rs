//! Carrying out the plans: handles become codes, and pointers to descriptors become their addresses.

use rustc_hash::{FxHashMap, FxHashSet};
use spirel_ir::spirv::StorageClass;
use spirel_ir::{
    Builder, Context, Func, Function, Inst, Module, Op, Operand, Substitute, Traits, Type, Value, View,
};

use crate::descriptors::{Codes, Descriptors, is_handle};
use crate::dispatch;
use crate::plan::{Action, Plan};

pub(crate) fn apply(
    cx: &Context,
    module: &mut Module,
    descriptors: &Descriptors,
    plans: &[(Func, Plan)],
) -> Vec<Func> {
    let mut codes = Codes::new(cx);
    retype_globals(cx, module, &mut codes);
    for (func, plan) in plans {
        retype(cx, &mut module[*func], plan, &mut codes);
        if module[*func].entry().is_none() {
            continue;
        }
        take_addresses(Builder::new(cx, module, *func), descriptors, plan);
        Builder::rewrite_function(cx, module, *func, |b, inst| match plan.actions.get(&inst) {
            Some(&Action::ReadDescriptor { ty, stride }) => {
                read_descriptor(b, inst, codes.map_type(ty), stride)
            }
            Some(&Action::ReadMemory { ty }) => {
                let ptr = b.operands(inst);
                b.function_mut().rewrite(inst, Op::Load, &ptr);
                b.function_mut()[inst].ty = Some(codes.map_type(ty));
            }
            Some(Action::Step) => step(b, inst),
            Some(Action::Regroup) => regroup(b, inst),
            Some(Action::Consume(needs)) => dispatch::consume(b, descriptors, inst, needs),
            Some(Action::TexelPointer) | None => {}
        });
        remove_leftovers(&mut module[*func], plan);
    }
    if !plans.is_empty() {
        forget_declarations(cx, module, &mut codes);
    }
    plans.iter().map(|(func, _)| *func).collect()
}

fn retype_globals(cx: &Context, module: &mut Module, codes: &mut Codes<'_>) {
    for data in module.globals.values_mut() {
        if data
            .variable(cx)
            .is_some_and(|it| it.class != StorageClass::UniformConstant && codes.holds_handle(it.pointee))
        {
            data.operands.iter_mut().for_each(|operand| *operand = codes.map_operand(*operand));
        }
    }
}

fn retype(cx: &Context, function: &mut Function, plan: &Plan, codes: &mut Codes<'_>) {
    for &inst in &plan.retyped {
        function[inst].ty = function[inst].ty.map(|ty| codes.map_type(ty));
        function.operands_mut(inst).iter_mut().for_each(|operand| *operand = codes.map_operand(*operand));
    }
    map_edge_arguments(function, |arg| codes.map_value(arg));
    function.update_type(cx, codes.map_type(function.result_type(cx)));
}

fn map_edge_arguments(function: &mut Function, mut map: impl FnMut(Value) -> Value) {
    for block in function.blocks().collect::<Vec<_>>() {
        function[block].edges.iter_mut().flat_map(|edge| &mut edge.args).for_each(|arg| *arg = map(*arg));
    }
}

/// A pointer made from an address can go wherever pointers go, and gives the address back when it is read through.
fn take_addresses(mut b: Builder<'_>, descriptors: &Descriptors, plan: &Plan) {
    let function = b.function();
    let operands =
        plan.addresses.iter().filter_map(|&(inst, position)| function.operands(inst)[position].value());
    let edges = function.blocks().flat_map(|block| &function[block].edges);
    let constants: Vec<Value> = operands.chain(edges.flat_map(|edge| edge.args.iter().copied())).collect();
    let mut pointers = FxHashMap::default();
    for constant in constants {
        if let Some(place) = descriptors.place_of(b.cx, constant) {
            let address = b.u32(descriptors.address(place));
            pointers.entry(constant).or_insert_with(|| b.op(Op::ConvertUToPtr, Type::QPTR, &[address]));
        }
    }
    let map = |value: Value| pointers.get(&value).copied().unwrap_or(value);
    for &(inst, position) in &plan.addresses {
        if let Operand::Value(value) = &mut b.function_mut().operands_mut(inst)[position] {
            *value = map(*value);
        }
    }
    map_edge_arguments(b.function_mut(), map);
}

fn known_address(b: &Builder<'_>, ptr: Value) -> Option<Value> {
    let View::Unary { op: Op::ConvertUToPtr, value } = b.function().definition(ptr) else { return None };
    Some(value).filter(|&address| b.type_of(address) == b.cx.u32_type())
}

/// Keeps an address a number for as long as it can, so that most need no pointer in the end.
fn step(b: &mut Builder<'_>, inst: Inst) {
    let Some(base) = b.function().view(inst).address_base().and_then(|base| known_address(b, base)) else {
        return;
    };
    let bytes = match b.function().view(inst) {
        View::Index { index, stride, .. } => {
            let index = b.sign_extend(b.cx.u32_type(), index);
            b.binary_by(Op::IMul, index, stride.into())
        }
        View::Offset { bytes, .. } => b.u32(bytes as u32),
        _ => return,
    };
    let address = b.add(base, bytes);
    let pointer = b.op(Op::ConvertUToPtr, Type::QPTR, &[address]);
    b.replace(inst, pointer);
}

fn read_descriptor(b: &mut Builder<'_>, inst: Inst, ty: Type, stride: u32) {
    let (ptr, target) = match b.function().view(inst) {
        View::Copy { to, from, .. } => (from, Some(to)),
        View::Load { ptr, .. } | View::Typed { ptr } => (ptr, None),
        _ => unreachable!("only these read descriptors"),
    };
    let address = known_address(b, ptr).unwrap_or_else(|| b.op(Op::ConvertPtrToU, b.cx.u32_type(), &[ptr]));
    let code = codes_at(b, ty, address, stride);
    match target {
        Some(to) => b.function_mut().rewrite(inst, Op::Store, &[to.into(), code.into()]),
        None => b.replace(inst, code),
    }
}

/// The code of the descriptor at an address, or the codes of an array of them.
fn codes_at(b: &mut Builder<'_>, ty: Type, address: Value, stride: u32) -> Value {
    let (Some(part), Some(count)) = (b.cx.part(ty, 0), b.cx.part_count(ty)) else { return address };
    if b.cx[ty].op == Op::TypeVector {
        return b.construct(ty, &[address, b.u32(dispatch::OWN_SAMPLER)]);
    }
    let element = |index: u32| {
        let address = b.binary_by(Op::IAdd, address, u64::from(index) * u64::from(stride));
        codes_at(b, part, address, stride)
    };
    let elements: Vec<Value> = (0..count).map(element).collect();
    b.construct(ty, &elements)
}

fn regroup(b: &mut Builder<'_>, inst: Inst) {
    let code = match b.function().view(inst) {
        View::Binary { left: image, right: sampler, .. } => {
            b.construct(b.type_of(inst.into()), &[image, sampler])
        }
        View::Unary { op: Op::Image, value } => b.extract(value, 0),
        View::Unary { value, .. } => value,
        _ => unreachable!("only these regroup handles"),
    };
    b.replace(inst, code);
}

fn remove_leftovers(function: &mut Function, plan: &Plan) {
    for (&inst, _) in plan.actions.iter().filter(|(_, action)| matches!(action, Action::TexelPointer)) {
        function.remove(inst);
    }
    let used: FxHashSet<Value> = function.uses().collect();
    let conversions =
        function.all_insts().filter(|(_, data)| data.op == Op::ConvertUToPtr).map(|(inst, _)| inst);
    for inst in conversions.filter(|&inst| !used.contains(&inst.into())).collect::<Vec<_>>() {
        function.remove(inst);
    }
    function.drop_dangling_debug_info();
    function.sweep();
    function.localize_sampled_images();
}

/// Vulkan forbids even an unused struct of handles. Whatever is still used is declared again by lifting.
fn forget_declarations(cx: &Context, module: &mut Module, codes: &mut Codes<'_>) {
    let mut is_stale = |item: Operand| match (item.ty(), item.value().and_then(Value::constant)) {
        (Some(ty), _) => !is_handle(cx, ty) && codes.map_type(ty) != ty,
        (_, Some(constant)) => {
            cx[constant].holds(Traits::OPAQUE) && codes.holds_handle(cx.const_type(constant))
        }
        _ => false,
    };
    module.decls.retain(|decl| !is_stale(decl.item));
    for name in
        module.names.iter_mut().filter(|name| name.target.ty().is_some_and(|ty| cx[ty].op == Op::TypeStruct))
    {
        name.target = codes.map_operand(name.target);
    }
}
