//! Atomics and barriers, with the scopes and semantics that Vulkan allows.

use smallvec::SmallVec;
use spirel_ir::spirv::{Capability, MemorySemantics as Semantics, Scope};
use spirel_ir::{Builder, Inst, Op, Operands, Type, Value};

use crate::expr::scalar_width;
use crate::library::Expansion;
use crate::work_items::require_subgroups;

/// The class of a generic pointer is not known yet, so an ordered atomic orders both.
pub(super) const ALL_MEMORY: Semantics = Semantics::UNIFORM_MEMORY.union(Semantics::WORKGROUP_MEMORY);

/// Emits an atomic. `operands` start with its scope and semantics.
pub(super) fn atomic(
    b: &mut Builder<'_>,
    op: Op,
    ty: Option<Type>,
    ptr: Value,
    operands: &[Value],
) -> Expansion {
    let semantics_count =
        1 + usize::from(matches!(op, Op::AtomicCompareExchange | Op::AtomicCompareExchangeWeak));
    let (head, values) = operands.split_at_checked(1 + semantics_count).ok_or("an atomic lacks operands")?;
    let is_ordered = head[1..].iter().any(|&semantics| is_ordered(semantics_of(b, semantics)));
    Ok(match op {
        Op::AtomicFlagClear => emit_atomic(b, Op::AtomicStore, None, ptr, is_ordered, &[b.u32(0)]),
        Op::AtomicFlagTestAndSet => {
            emit_atomic(b, Op::AtomicExchange, Some(b.cx.u32_type()), ptr, is_ordered, &[b.u32(1)])
                .map(|old| b.compare(Op::INotEqual, old, b.u32(0)))
        }
        Op::AtomicCompareExchangeWeak => {
            emit_atomic(b, Op::AtomicCompareExchange, ty, ptr, is_ordered, values)
        }
        _ => emit_atomic(b, op, ty, ptr, is_ordered, values),
    })
}

/// Emits an atomic for the whole device: LLVM gives those of OpenCL 1.2 the scope of a work-group
/// even in global memory. Floats are only moved as integers, which needs no device feature.
pub(super) fn emit_atomic(
    b: &mut Builder<'_>,
    op: Op,
    ty: Option<Type>,
    ptr: Value,
    is_ordered: bool,
    values: &[Value],
) -> Option<Value> {
    let cx = b.cx;
    let only_moves = matches!(op, Op::AtomicLoad | Op::AtomicStore | Op::AtomicExchange);
    let stored =
        |ty| scalar_width(cx, ty).filter(|_| only_moves).map_or(ty, |width| cx.int_type(width, false));
    let semantics = |order| cx.u32(if is_ordered { (ALL_MEMORY | order).bits() } else { 0 }).into();
    let mut args: SmallVec<[Value; 6]> = [ptr, b.u32(Scope::Device as u32)][..].into();
    args.push(semantics(match op {
        Op::AtomicLoad => Semantics::ACQUIRE,
        Op::AtomicStore => Semantics::RELEASE,
        _ => Semantics::ACQUIRE_RELEASE,
    }));
    args.extend((op == Op::AtomicCompareExchange).then(|| semantics(Semantics::ACQUIRE)));
    args.extend(values.iter().map(|&value| b.bitcast(stored(b.type_of(value)), value)));
    if ty.or(values.first().map(|&value| b.type_of(value))).and_then(|ty| cx.int_width(stored(ty)))
        == Some(64)
    {
        b.module.require_capability(Capability::Int64Atomics);
    }
    let result = b.emit(op, ty.map(stored), &args.into_iter().map(Into::into).collect::<Operands>());
    ty.map(|ty| b.bitcast(ty, result.into()))
}

/// Emits an `OpControlBarrier` or an `OpMemoryBarrier`.
pub(super) fn barrier(b: &mut Builder<'_>, inst: Inst) -> Expansion {
    let args: SmallVec<[Value; 3]> = b.function().args(inst).collect();
    let [ref execution @ .., scope, semantics] = args[..] else {
        return Err("a barrier lacks operands".into());
    };
    let semantics = semantics_of(b, semantics);
    let mut memory = semantics & Semantics::WORKGROUP_MEMORY;
    memory.set(Semantics::UNIFORM_MEMORY, semantics.contains(Semantics::CROSS_WORKGROUP_MEMORY));
    let scope = match scope_of(b, scope) {
        Some(Scope::Workgroup | Scope::Subgroup | Scope::Invocation) => Scope::Workgroup,
        _ => Scope::Device,
    };
    let execution = match execution.first().map(|&execution| scope_of(b, execution)) {
        Some(Some(scope @ (Scope::Workgroup | Scope::Subgroup))) => Some(scope),
        Some(_) => return Err("a barrier must be for a work-group or a subgroup".into()),
        None => None,
    };
    emit_barrier(b, execution, scope, memory);
    Ok(None)
}

/// Orders accesses to `memory` within `scope`, and makes the invocations of `execution` wait.
pub(super) fn emit_barrier(b: &mut Builder<'_>, execution: Option<Scope>, scope: Scope, memory: Semantics) {
    let semantics = if memory.is_empty() { memory } else { memory | Semantics::ACQUIRE_RELEASE };
    let words = execution.into_iter().chain([scope]).map(|scope| scope as u32).chain([semantics.bits()]);
    let operands: Operands = words.map(|word| b.u32(word).into()).collect();
    if execution == Some(Scope::Subgroup) {
        require_subgroups(b.module);
    }
    if execution.is_some() || !memory.is_empty() {
        b.emit(if execution.is_some() { Op::ControlBarrier } else { Op::MemoryBarrier }, None, &operands);
    }
}

pub(super) fn scope_of(b: &Builder<'_>, scope: Value) -> Option<Scope> {
    Scope::from_u32(b.cx.as_uint(scope)? as u32)
}

/// Semantics that are chosen at run time count as the strongest.
fn semantics_of(b: &Builder<'_>, semantics: Value) -> Semantics {
    b.cx.as_uint(semantics).map_or(Semantics::all(), |bits| Semantics::from_bits_retain(bits as u32))
}

fn is_ordered(semantics: Semantics) -> bool {
    semantics.intersects(
        Semantics::ACQUIRE
            | Semantics::RELEASE
            | Semantics::ACQUIRE_RELEASE
            | Semantics::SEQUENTIALLY_CONSISTENT,
    )
}
