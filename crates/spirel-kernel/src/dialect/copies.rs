//! Copies between ranges that may overlap.
//!
//! LLVM emits a short `memmove` as an `OpCopyMemorySized`, just as it does a `memcpy`, and only a
//! long one as a loop. Later passes take the ranges of a copy to be apart.

use spirel_ir::{Attrs, Builder, Function, Inst, MemoryOperands, Op, Opcode, Value, View};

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
