//! Which instructions may be shared or removed. Whatever is not named here has effects.

use spirel_ir::spirv::{GlslStd450Op, MemoryAccess};
use spirel_ir::{ExtSet, MemoryOperands, Op, Opcode, Operand, Value, View};

/// Whether an instruction has no effect, and its result depends on its operands alone.
#[inline]
pub(crate) fn is_pure(op: Opcode, operands: &[Operand]) -> bool {
    // A `qptr.typed` belongs to the one instruction that follows it, so it cannot be shared.
    let Opcode::Spv(op) = op else {
        return !matches!(op, Opcode::QCopy | Opcode::QVariable | Opcode::QTyped);
    };
    match op {
        Op::AccessChain | Op::InBoundsAccessChain | Op::PtrAccessChain | Op::InBoundsPtrAccessChain => true,
        Op::ArrayLength | Op::CopyLogical | Op::PtrEqual | Op::PtrNotEqual | Op::PtrDiff => true,
        Op::ExtInst => match View::of(op.into(), operands) {
            View::Ext { set: ExtSet::GLSL, op, .. } => {
                op != GlslStd450Op::Modf as u32 && op != GlslStd450Op::Frexp as u32
            }
            _ => false,
        },
        _ => {
            is_among(op, Op::VectorExtractDynamic, Op::Transpose)
                || is_among(op, Op::ConvertFToU, Op::BitCount)
        }
    }
}

/// Whether an instruction can go if nothing uses its result.
#[inline]
pub(crate) fn is_removable(op: Opcode, operands: &[Operand]) -> bool {
    match op {
        Opcode::Spv(Op::Load) => operands.get(1..).is_some_and(is_plain_access),
        Opcode::Spv(Op::SampledImage | Op::Image | Op::ImageTexelPointer) | Opcode::QTyped => true,
        _ => is_pure(op, operands),
    }
}

/// Whether memory operands ask for nothing that another invocation or the host could observe.
#[inline]
pub(crate) fn is_plain_access(memory: &[Operand]) -> bool {
    let is_plain = |it: &MemoryOperands| {
        MemoryAccess::NONTEMPORAL.contains(it.flags) && it.available.is_none() && it.visible.is_none()
    };
    memory.is_empty() || MemoryOperands::of_copy(memory).iter().all(is_plain)
}

/// The pointer that a plain store or copy writes through, or whose lifetime an instruction marks.
#[inline]
pub(crate) fn written_pointer(op: Opcode, operands: &[Operand]) -> Option<Value> {
    match View::of(op, operands) {
        View::Store { ptr: to, memory, .. }
        | View::Copy { to, memory, .. }
        | View::CopyMemory { to, memory, .. }
        | View::CopyBytes { to, memory, .. } => is_plain_access(memory).then_some(to),
        _ if marks_lifetime(op) => operands.first()?.value(),
        _ => None,
    }
}

#[inline]
pub(crate) fn marks_lifetime(op: Opcode) -> bool {
    op == Op::LifetimeStart || op == Op::LifetimeStop
}

fn is_among(op: Op, first: Op, last: Op) -> bool {
    (first as u32..=last as u32).contains(&(op as u32))
}
