//! Accesses that are spelled in other ways than loads and stores.

use spirel_ir::spirv::{Capability, FPRoundingMode, MemoryAccess, OpenclStd100Op as Cl, StorageClass};
use spirel_ir::{Attrs, Bound, Builder, Diagnostic, Op, Operand, Type, Value, Variable};

use crate::expr::{compute, scalar_width};
use crate::lanes::{from_lanes, lanes_of};
use crate::library::{Expansion, convert};

/// The memory operands that promise an alignment.
pub(crate) fn aligned(bytes: u32) -> [Operand; 2] {
    [Operand::Literal(MemoryAccess::ALIGNED.bits()), Operand::Literal(bytes)]
}

/// A new local variable.
pub(crate) fn local(b: &mut Builder<'_>, ty: Type) -> Value {
    let declaration = Variable::new(b.cx, StorageClass::Function, ty).untyped(Attrs::NONE);
    b.function_mut().add_variable(&declaration).into()
}

/// Copies a constant number of bytes.
pub(crate) fn copy(b: &mut Builder<'_>, to: Value, from: Value, bytes: u32, memory: &[Operand]) {
    b.emit(Op::CopyMemorySized, None, &[&[to.into(), from.into(), b.u32(bytes).into()], memory].concat());
}

/// Loads the low `bytes` of an integer, without a type of that size. The other bytes are zero.
pub(crate) fn load_low_bytes(
    b: &mut Builder<'_>,
    ty: Type,
    ptr: Value,
    bytes: u32,
    memory: &[Operand],
) -> Value {
    let whole = local(b, ty);
    b.store(whole, b.cx.scalar(ty, 0).into(), &[]);
    copy(b, whole, ptr, bytes, memory);
    b.load(ty, whole, &[])
}

/// Stores the low `bytes` of an integer, without a type of that size.
pub(crate) fn store_low_bytes(b: &mut Builder<'_>, ptr: Value, value: Value, bytes: u32, memory: &[Operand]) {
    let whole = local(b, b.type_of(value));
    b.store(whole, value, &[]);
    copy(b, ptr, whole, bytes, memory);
}

/// Expands a `vload` or `vstore` of `OpenCL.std` lane by lane, since only the lanes are aligned.
pub(crate) fn vector_access(b: &mut Builder<'_>, op: Cl, ty: Type, operands: &[Operand]) -> Expansion {
    use Operand::Value as V;
    match (op, operands) {
        (Cl::vloadn | Cl::vload_half | Cl::vload_halfn | Cl::vloada_halfn, &[V(index), V(base), ..]) => {
            let lane = b.cx.lane_type(ty);
            let (size, addresses) = lane_addresses(b, op, ty, base, index)?;
            let load = |ptr| {
                if op == Cl::vloadn { b.load(lane, ptr, &aligned(size)) } else { load_half(b, lane, ptr) }
            };
            let lanes: Vec<Value> = addresses.into_iter().map(load).collect();
            Ok(Some(from_lanes(b, ty, &lanes)))
        }
        (
            Cl::vstoren | Cl::vstore_half | Cl::vstore_halfn | Cl::vstorea_halfn,
            &[V(data), V(index), V(base)],
        ) => store_lanes(b, op, data, base, index, FPRoundingMode::RTE),
        (
            Cl::vstore_half_r | Cl::vstore_halfn_r | Cl::vstorea_halfn_r,
            &[V(data), V(index), V(base), Operand::Literal(mode)],
        ) => store_lanes(
            b,
            op,
            data,
            base,
            index,
            FPRoundingMode::from_u32(mode).ok_or("unknown rounding mode")?,
        ),
        _ => Err(format!("the OpenCL function `{op:?}` has no counterpart in Vulkan").into()),
    }
}

fn store_lanes(
    b: &mut Builder<'_>,
    op: Cl,
    data: Value,
    base: Value,
    index: Value,
    mode: FPRoundingMode,
) -> Expansion {
    let (size, addresses) = lane_addresses(b, op, b.type_of(data), base, index)?;
    for (ptr, lane) in addresses.into_iter().zip(lanes_of(b, data)) {
        if op == Cl::vstoren {
            b.store(ptr, lane, &aligned(size));
        } else {
            store_half(b, ptr, lane, mode);
        }
    }
    Ok(None)
}

/// The bytes of a stored lane, and the address of each lane of vector number `index`.
fn lane_addresses(
    b: &mut Builder<'_>,
    op: Cl,
    ty: Type,
    base: Value,
    index: Value,
) -> Result<(u32, Vec<Value>), Diagnostic> {
    let width = scalar_width(b.cx, b.cx.lane_type(ty)).ok_or_else(|| format!("`{op:?}` takes numbers"))?;
    let size = if matches!(op, Cl::vloadn | Cl::vstoren) { width.div_ceil(8) } else { 2 };
    let count = b.cx.part_count(ty).unwrap_or(1);
    let is_padded = matches!(op, Cl::vloada_halfn | Cl::vstorea_halfn | Cl::vstorea_halfn_r);
    let start =
        b.index(base, index, size * if is_padded { count.next_power_of_two() } else { count }, Bound::None);
    Ok((size, (0..count).map(|lane| b.offset(start, (lane * size) as i32)).collect()))
}

fn load_half(b: &mut Builder<'_>, ty: Type, ptr: Value) -> Value {
    let bits = if b.module.has_capability(Capability::Int16) {
        b.load(b.cx.int_type(16, false), ptr, &aligned(2))
    } else {
        load_low_bytes(b, b.cx.u32_type(), ptr, 2, &aligned(2))
    };
    let width = scalar_width(b.cx, ty).unwrap_or(32);
    compute(b, &[bits], |bits| convert::from_half_bits(bits[0].resize(32)).resize_float(width))
}

fn store_half(b: &mut Builder<'_>, ptr: Value, number: Value, mode: FPRoundingMode) {
    let bits = compute(b, &[number], |number| convert::half_bits(number[0], mode));
    if b.module.has_capability(Capability::Int16) {
        let half = b.zero_extend(b.cx.int_type(16, false), bits);
        b.store(ptr, half, &aligned(2));
    } else {
        store_low_bytes(b, ptr, bits, 2, &aligned(2));
    }
}
