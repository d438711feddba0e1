//! What a work-group or a subgroup does together: copies, votes, broadcasts, reductions and scans.

use smallvec::smallvec;
use spirel_ir::spirv::{BuiltIn, Capability, Scope, StorageClass};
use spirel_ir::{Bound, Builder, Inst, Op, Opcode, Value};

use super::synchronization::{ALL_MEMORY, emit_barrier, scope_of};
use crate::expr::scalar_width;
use crate::lanes::{Lanes, lanes_of};
use crate::library::Expansion;
use crate::memory::aligned;
use crate::work_items::{kernel_built_in, require_subgroups};

/// Whether this is one of the group instructions that only kernels have.
pub(super) fn handles(op: Op) -> bool {
    (Op::GroupAsyncCopy as u32..=Op::GroupSMax as u32).contains(&(op as u32))
}

pub(super) fn lower(b: &mut Builder<'_>, inst: Inst, op: Op) -> Expansion {
    let args: Lanes = b.function().args(inst).collect();
    match (op, args.first().and_then(|&scope| scope_of(b, scope)), &args[..]) {
        (Op::GroupAsyncCopy, Some(Scope::Workgroup), &[_, to, from, count, stride, event]) => {
            copy(b, to, from, count, stride).ok_or("an asynchronous copy must be of numbers or vectors")?;
            Ok(Some(event))
        }
        (Op::GroupWaitEvents, Some(Scope::Workgroup), _) => {
            emit_barrier(b, Some(Scope::Workgroup), Scope::Workgroup, ALL_MEMORY);
            Ok(None)
        }
        (_, Some(Scope::Subgroup), _) if let Some((twin, capability)) = subgroup_twin(op) => {
            require_subgroups(b.module);
            b.module.require_capability(capability);
            Ok(Some(b.emit(twin, b.function()[inst].ty, &b.operands(inst)).into()))
        }
        _ => Err(format!("{} across a work-group has no counterpart in Vulkan", Opcode::from(op)).into()),
    }
}

fn subgroup_twin(op: Op) -> Option<(Op, Capability)> {
    let arithmetic = |op| (op, Capability::GroupNonUniformArithmetic);
    Some(match op {
        Op::GroupAll => (Op::GroupNonUniformAll, Capability::GroupNonUniformVote),
        Op::GroupAny => (Op::GroupNonUniformAny, Capability::GroupNonUniformVote),
        Op::GroupBroadcast => (Op::GroupNonUniformShuffle, Capability::GroupNonUniformShuffle),
        Op::GroupIAdd => arithmetic(Op::GroupNonUniformIAdd),
        Op::GroupFAdd => arithmetic(Op::GroupNonUniformFAdd),
        Op::GroupFMin => arithmetic(Op::GroupNonUniformFMin),
        Op::GroupUMin => arithmetic(Op::GroupNonUniformUMin),
        Op::GroupSMin => arithmetic(Op::GroupNonUniformSMin),
        Op::GroupFMax => arithmetic(Op::GroupNonUniformFMax),
        Op::GroupUMax => arithmetic(Op::GroupNonUniformUMax),
        Op::GroupSMax => arithmetic(Op::GroupNonUniformSMax),
        _ => return None,
    })
}

/// Shares the elements out among the work-items at once. The stride is that of the global side.
fn copy(b: &mut Builder<'_>, to: Value, from: Value, count: Value, stride: Value) -> Option<()> {
    let (class, element) = b.cx.pointer_parts(b.type_of(to))?;
    let lanes = b.cx.part_count(element).unwrap_or(1).next_power_of_two();
    let (lane, word) = (b.cx.lane_type(element), b.cx.u32_type());
    let size = scalar_width(b.cx, lane)? / 8 * lanes;
    // Three lanes are copied as four.
    let element = if lanes > 1 { b.cx.vector(lane, lanes) } else { lane };
    let [count, stride] = [count, stride].map(|number| b.zero_extend(word, number));
    let first = kernel_built_in(b, BuiltIn::LocalInvocationIndex, word);
    let sizes = kernel_built_in(b, BuiltIn::WorkgroupSize, b.cx.vector(word, 3));
    let step = lanes_of(b, sizes).into_iter().reduce(|product, size| b.binary(Op::IMul, product, size))?;
    b.while_loop(
        &[first],
        |b, state| b.compare(Op::ULessThan, state[0], count),
        |b, state| {
            let (near, far) = (state[0], b.binary(Op::IMul, state[0], stride));
            let is_gather = class == StorageClass::Workgroup;
            let to = b.index(to, if is_gather { near } else { far }, size, Bound::None);
            let from = b.index(from, if is_gather { far } else { near }, size, Bound::None);
            let value = b.load(element, from, &aligned(size));
            b.store(to, value, &aligned(size));
            smallvec![b.add(near, step)]
        },
    );
    Some(())
}
