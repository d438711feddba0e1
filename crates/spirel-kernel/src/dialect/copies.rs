//! Copies between ranges that may overlap.
//!
//! LLVM emits a short `memmove` as an `OpCopyMemorySized`, just as it does a `memcpy`, and only a
//! long one as a loop. Later passes take the ranges of a copy to be apart.

use rustc_hash::{FxHashMap, FxHashSet};
use spirel_ir::{
    Attrs, Block, Builder, Context, Func, Function, Inst, MemoryOperands, Module, Op, Opcode, Operand, Value,
    View,
};

use crate::memory::{copy, local};
use crate::usage::base_of;

/// LLVM 22 stops at 64 bytes.
const LONGEST_MOVE: u64 = 128;

/// How many offsets and indices are followed back in search of a variable.
const LONGEST_CHAIN: usize = 16;

/// Sends a short copy through a variable of its own, unless its ranges are clearly apart.
pub(super) fn allow_overlap(b: &mut Builder<'_>, inst: Inst) {
    let View::CopyBytes { to, from, size, memory } = b.function().view(inst) else { return };
    let Some(bytes @ 2..=LONGEST_MOVE) = b.cx.as_uint(size) else { return };
    let [write, read] = MemoryOperands::of_copy(memory).map(MemoryOperands::to_operands);
    let [to_root, from_root] = [to, from].map(|ptr| base_of(b.cx, root(b.function(), ptr)));
    if !are_apart(b.function(), to_root, from_root) && !are_apart(b.function(), from_root, to_root) {
        let bytes = bytes as u32;
        let between = local(b, b.cx.array(b.cx.u32_type(), Some(b.cx.u32(bytes.div_ceil(4))), Attrs::NONE));
        copy(b, between, from, bytes, &read);
        copy(b, to, between, bytes, &write);
        b.remove(inst);
    }
}

/// Makes each long `memmove` pick its direction by offsets alone.
///
/// Two arguments may be one buffer, yet each has addresses of its own. Offsets give the right
/// direction if they are one, and either direction is right if they are not. A `memmove` is known by
/// a comparison of two pointers, between which values are then moved, that does nothing but branch.
pub(super) fn direct_moves(cx: &Context, module: &mut Module, func: Func) {
    let function = &module[func];
    if !function.has_op(Op::ConvertPtrToU) {
        return;
    }
    let mut uses = FxHashMap::<Value, usize>::default();
    function.uses().for_each(|value| *uses.entry(value).or_default() += 1);
    let pointer = |address| match function.definition(address) {
        View::Unary { op: Op::ConvertPtrToU, value } if uses[&address] == 1 => Some(value),
        _ => None,
    };
    let moves = moved_between(function);
    let direction = |block: Block| {
        let View::Branch { condition, .. } = function.view(function[block].terminator?) else { return None };
        let View::Binary { op: Op::ULessThan, left, right } = function.definition(condition) else {
            return None;
        };
        let sides = (pointer(left)?, pointer(right)?);
        (uses[&condition] == 1 && moves.contains(&sides)).then_some((condition.inst()?, sides))
    };
    let directions: FxHashMap<Inst, (Value, Value)> = function.blocks().filter_map(direction).collect();
    Builder::rewrite_function(cx, module, func, |b, inst| {
        if let Some(&(from, to)) = directions.get(&inst) {
            // Ranges 2 GiB apart get the wrong sign, but only a longer move could overlap them.
            let distance =
                b.emit(Opcode::QDiff, Some(cx.u32_type()), &[from.into(), to.into(), Operand::Literal(1)]);
            b.function_mut().rewrite(inst, Op::SLessThan, &[distance.into(), cx.u32(0).into()]);
        }
    });
}

/// The pairs of pointers such that a value is loaded from near the first and stored near the second.
fn moved_between(function: &Function) -> FxHashSet<(Value, Value)> {
    let mut initial = FxHashMap::default();
    for edge in function.blocks().flat_map(|block| &function[block].edges) {
        for (&param, &arg) in function[edge.target].params.iter().zip(&edge.args) {
            initial.entry(Value::from(param)).or_insert(arg);
        }
    }
    // A loop may index from the pointer, or step a parameter that starts at it.
    let earlier =
        |ptr: &Value| function.definition(*ptr).address_base().or_else(|| initial.get(ptr).copied());
    let near = |ptr| std::iter::successors(Some(ptr), earlier).take(4);
    let mut pairs = FxHashSet::default();
    for (inst, _) in function.all_insts() {
        if let View::Store { ptr: to, value, .. } = function.view(inst)
            && let View::Load { ptr: from, .. } = function.definition(value)
        {
            pairs.extend(near(from).flat_map(|from| near(to).map(move |to| (from, to))));
        }
    }
    pairs
}

fn root(function: &Function, ptr: Value) -> Value {
    let bases = std::iter::successors(Some(ptr), |&ptr| function.definition(ptr).address_base());
    bases.take(LONGEST_CHAIN).last().unwrap_or(ptr)
}

/// No other variable overlaps a variable, and no parameter can point to a local of its own function.
fn are_apart(function: &Function, variable: Value, other: Value) -> bool {
    let op = |value: Value| value.inst().map(|inst| function[inst].op);
    let is_local = |value| op(value) == Some(Opcode::QVariable);
    let is_variable = |value: Value| is_local(value) || value.global().is_some();
    variable != other && is_variable(variable) && is_variable(other)
        || is_local(variable) && op(other) == Some(Op::FunctionParameter.into())
}
