//! Taking vectors apart, and splitting the operations on those that Vulkan does not have.

use smallvec::SmallVec;
use spirel_ir::{Attrs, Builder, Context, Inst, Op, Operand, Type, TypeKind, Value};

use crate::expr::{Expr, compute, compute_many, scalar_width};
use crate::widths::is_odd;

pub(crate) type Lanes = SmallVec<[Value; 4]>;

/// Whether a vector has more lanes than Vulkan allows.
pub(crate) fn is_wide(cx: &Context, ty: Type) -> bool {
    matches!(cx.kind(ty), TypeKind::Vector { count: 5.., .. })
}

/// The lanes of a vector, or a scalar alone.
pub(crate) fn lanes_of(b: &mut Builder<'_>, value: Value) -> Lanes {
    match b.cx.kind(b.type_of(value)) {
        TypeKind::Vector { count, .. } => (0..count).map(|lane| b.extract(value, lane)).collect(),
        _ => [value][..].into(),
    }
}

/// A vector of its lanes, or the one scalar.
pub(crate) fn from_lanes(b: &mut Builder<'_>, ty: Type, lanes: &[Value]) -> Value {
    if let [scalar] = lanes { *scalar } else { b.construct(ty, lanes) }
}

/// Computes each lane of a `ty` from that lane of the vectors among `args` and from the scalars.
pub(crate) fn per_lane(
    b: &mut Builder<'_>,
    ty: Type,
    args: &[Value],
    mut lane: impl FnMut(&mut Builder<'_>, &[Value]) -> Value,
) -> Value {
    let args: SmallVec<[Lanes; 3]> = args.iter().map(|&arg| lanes_of(b, arg)).collect();
    let count = b.cx.part_count(ty).unwrap_or(1) as usize;
    let inputs =
        |position: usize| -> Lanes { args.iter().map(|lanes| lanes[position % lanes.len()]).collect() };
    let lanes: Lanes = (0..count).map(|position| lane(b, &inputs(position))).collect();
    from_lanes(b, ty, &lanes)
}

/// The lane at an index that may be known only at run time.
pub(crate) fn pick_lane(b: &mut Builder<'_>, lanes: &[Value], index: Value) -> Value {
    lanes.iter().enumerate().skip(1).fold(lanes[0], |picked, (position, &lane)| {
        let is_here = is_position(b, index, position);
        b.select(is_here, lane, picked)
    })
}

fn is_position(b: &mut Builder<'_>, index: Value, position: usize) -> Value {
    b.compare(Op::IEqual, index, b.cx.scalar(b.type_of(index), position as u64).into())
}

/// Rewrites an operation on wide vectors, or on vectors of odd integers, as one for each lane.
/// What remains only moves such vectors and their lanes about, as it could an array.
pub(crate) fn split(b: &mut Builder<'_>, inst: Inst) {
    let cx = b.cx;
    let (Some(op), Some(ty)) = (b.function()[inst].op.spv(), b.function()[inst].ty) else { return };
    let is_foreign =
        |ty| is_wide(cx, ty) || is_odd(cx, cx.lane_type(ty)) && (cx.lane_type(ty) != ty || op == Op::Bitcast);
    if !is_foreign(ty) && !b.function().args(inst).any(|arg| is_foreign(b.type_of(arg))) {
        return;
    }
    let args: Lanes = b.function().args(inst).collect();
    let value = match (op, &args[..]) {
        (Op::Load | Op::FunctionCall | Op::CopyObject | Op::CompositeExtract | Op::CompositeInsert, _) => {
            return;
        }
        (Op::CompositeConstruct, _) if cx.lane_type(ty) == ty => return,
        (Op::CompositeConstruct, _) => {
            let lanes = concatenate(b, &args);
            b.construct(ty, &lanes)
        }
        (Op::VectorShuffle, _) => shuffle(b, inst, ty, &args),
        (Op::VectorExtractDynamic, &[vector, index]) => {
            let lanes = lanes_of(b, vector);
            pick_lane(b, &lanes, index)
        }
        (Op::VectorInsertDynamic, &[vector, part, index]) => insert_dynamic(b, vector, part, index),
        (Op::Bitcast, &[value]) => repack(b, ty, value),
        (Op::Any, &[vector]) => reduce(b, Op::LogicalOr, vector),
        (Op::All, &[vector]) => reduce(b, Op::LogicalAnd, vector),
        (Op::Dot, &[left, right]) => {
            let products =
                per_lane(b, b.type_of(left), &[left, right], |b, pair| b.binary(Op::FMul, pair[0], pair[1]));
            reduce(b, Op::FAdd, products)
        }
        (Op::IAddCarry | Op::ISubBorrow | Op::UMulExtended | Op::SMulExtended, _) => {
            split_pair(b, op, ty, &args)
        }
        _ => split_lanewise(b, inst, op, ty, &args),
    };
    b.replace(inst, value);
}

fn concatenate(b: &mut Builder<'_>, vectors: &[Value]) -> Vec<Value> {
    vectors.iter().flat_map(|&vector| lanes_of(b, vector)).collect()
}

fn shuffle(b: &mut Builder<'_>, inst: Inst, ty: Type, sources: &[Value]) -> Value {
    let (lanes, undefined) = (concatenate(b, sources), b.cx.undef(b.cx.lane_type(ty)).into());
    let positions = b.function().operands(inst).iter().filter_map(|operand| operand.literal());
    let picked: Lanes =
        positions.map(|position| lanes.get(position as usize).copied().unwrap_or(undefined)).collect();
    b.construct(ty, &picked)
}

fn insert_dynamic(b: &mut Builder<'_>, vector: Value, part: Value, index: Value) -> Value {
    let mut lanes = lanes_of(b, vector);
    for (position, lane) in lanes.iter_mut().enumerate() {
        let is_here = is_position(b, index, position);
        *lane = b.select(is_here, part, *lane);
    }
    b.construct(b.type_of(vector), &lanes)
}

fn reduce(b: &mut Builder<'_>, op: Op, vector: Value) -> Value {
    let lanes = lanes_of(b, vector);
    compute(b, &lanes, |lanes| lanes[1..].iter().fold(lanes[0], |total, &lane| total.arithmetic(op, lane)))
}

/// The same bits in other lanes, the first lane lowest.
fn repack(b: &mut Builder<'_>, ty: Type, value: Value) -> Value {
    let (lanes, lane) = (lanes_of(b, value), b.cx.lane_type(ty));
    let (count, width) = (b.cx.part_count(ty).unwrap_or(1), scalar_width(b.cx, lane).unwrap_or(1));
    let lanes = compute_many(b, &lanes, |lanes| {
        (0..count).map(|position| bit_range(lanes, position * width, width).bitcast(lane)).collect()
    });
    from_lanes(b, ty, &lanes)
}

fn bit_range<'e>(lanes: &[Expr<'e>], start: u32, width: u32) -> Expr<'e> {
    let step = lanes[0].width();
    let overlapping =
        (start / step..(start + width).div_ceil(step)).zip(lanes.iter().skip((start / step) as usize));
    let pieces = overlapping.map(|(position, lane)| match (position * step).checked_sub(start) {
        Some(shift) => lane.bits().resize(width) << shift,
        None => (lane.bits() >> (start - position * step)).resize(width),
    });
    pieces.reduce(|bits, piece| bits | piece).unwrap_or_else(|| lanes[0].bits().resize(width))
}

/// Splits an operation whose result is a struct of two vectors.
fn split_pair(b: &mut Builder<'_>, op: Op, ty: Type, args: &[Value]) -> Value {
    let vector = b.type_of(args[0]);
    let pair = b.cx.struct_type([b.cx.lane_type(vector); 2], Attrs::NONE);
    let halves = [0, 1].map(|half| {
        per_lane(b, vector, args, |b, args| {
            let both = b.op(op, pair, args);
            b.extract(both, half)
        })
    });
    b.construct(ty, &halves)
}

fn split_lanewise(b: &mut Builder<'_>, inst: Inst, op: Op, ty: Type, args: &[Value]) -> Value {
    let (mut operands, attrs) = (b.operands(inst), b.function()[inst].attrs);
    let op = if op == Op::VectorTimesScalar { Op::FMul } else { op };
    per_lane(b, ty, args, |b, lanes| {
        let values = operands.iter_mut().filter(|operand| operand.value().is_some());
        values.zip(lanes).for_each(|(operand, &lane)| *operand = Operand::Value(lane));
        let lane = b.emit(op, Some(b.cx.lane_type(ty)), &operands);
        b.function_mut()[lane].attrs = attrs;
        lane.into()
    })
}
