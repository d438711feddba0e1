//! Integers of odd widths. Each is carried in a wider one whose spare bits are kept zero.

use spirel_ir::spirv::{GlslStd450Op as Glsl, OpenclStd100Op as Cl};
use spirel_ir::{
    Attrs, Builder, Context, Diagnostic, ExtSet, Function, Inst, Op, Operand, Type, Value, View, fold,
};

use crate::expr::compute;
use crate::memory::{load_low_bytes, store_low_bytes};

/// Whether this is an integer of a width that Vulkan does not have.
pub(crate) fn is_odd(cx: &Context, ty: Type) -> bool {
    odd_width(cx, ty).is_some()
}

fn odd_width(cx: &Context, ty: Type) -> Option<u32> {
    cx.int_width(ty).filter(|width| !matches!(width, 8 | 16 | 32 | 64))
}

/// Refuses on odd integers the instructions that see past their top bit or that need a whole word.
pub(crate) fn check(b: &Builder<'_>, inst: Inst) -> Result<(), Diagnostic> {
    use Cl::{rotate, s_mad_hi, s_mad_sat, s_mul_hi, u_mad_hi, u_mad_sat, u_mul_hi};
    let needs_whole_width = match b.function().view(inst) {
        View::Ext { set: ExtSet::OPENCL, op, .. } => {
            matches!(
                Cl::from_u32(op),
                Some(rotate | s_mul_hi | u_mul_hi | s_mad_hi | u_mad_hi | s_mad_sat | u_mad_sat)
            )
        }
        View::Binary { op, .. } => {
            matches!(op, Op::IAddCarry | Op::ISubBorrow | Op::UMulExtended | Op::SMulExtended)
        }
        view => matches!(view, View::Atomic { .. }),
    };
    let values = b.function().args(inst).chain([inst.into()]).filter(|_| needs_whole_width);
    match values.map(|value| b.cx.lane_type(b.type_of(value))).find_map(|ty| odd_width(b.cx, ty)) {
        Some(width) => Err(format!("this instruction cannot take integers of {width} bits").into()),
        None => Ok(()),
    }
}

/// Makes a scalar instruction, whose odd integers have just become their carriers, compute what it
/// did in `before`.
pub(crate) fn correct(b: &mut Builder<'_>, inst: Inst, before: &Function) {
    let cx = b.cx;
    let odd = |value: Value| odd_width(cx, b.module.type_of(cx, before, value));
    let result = odd(inst.into());
    let operands: Vec<Option<u32>> =
        before.operands(inst).iter().map(|operand| odd(operand.value()?)).collect();
    let Some(op) = before[inst].op.spv().filter(|_| result.is_some() || operands.iter().any(Option::is_some))
    else {
        return extend_index(b, inst, &operands);
    };
    if is_signed(before, inst) {
        extend_operands(b, inst, &operands);
    }
    let value = match (b.function().view(inst), b.function()[inst].ty) {
        (View::Store { ptr, value, memory }, _) => {
            let (bytes, memory) = (operands[1].unwrap_or_default().div_ceil(8), memory.to_vec());
            store_low_bytes(b, ptr, value, bytes, &memory);
            return b.remove(inst);
        }
        (View::Load { ptr, memory }, Some(ty)) => {
            let (bytes, memory) = (result.unwrap_or_default().div_ceil(8), memory.to_vec());
            load_low_bytes(b, ty, ptr, bytes, &memory)
        }
        (View::Unary { op: Op::UConvert, value }, Some(ty)) => b.zero_extend(ty, value),
        (View::Unary { op: Op::SConvert, value }, Some(ty)) => b.sign_extend(ty, value),
        (View::Unary { op: Op::Bitcast, value }, Some(ty)) => b.bitcast(ty, value),
        (_, ty) if result.is_some() => b.emit(op, ty, &b.operands(inst)).into(),
        _ => return b.function_mut()[inst].attrs = Attrs::NONE,
    };
    let value =
        result.map_or(value, |width| b.binary_by(Op::BitwiseAnd, value, fold::truncate(u64::MAX, width)));
    b.replace(inst, value);
}

/// The index of a `qptr.index` is signed.
fn extend_index(b: &mut Builder<'_>, inst: Inst, widths: &[Option<u32>]) {
    if let View::Index { .. } = b.function().view(inst) {
        extend_operands(b, inst, widths);
    }
}

fn extend_operands(b: &mut Builder<'_>, inst: Inst, widths: &[Option<u32>]) {
    let count = if b.function()[inst].op == Op::ShiftRightArithmetic { 1 } else { widths.len() };
    for (position, (width, operand)) in widths.iter().zip(b.operands(inst)).enumerate().take(count) {
        let (Some(width), Operand::Value(value)) = (*width, operand) else { continue };
        let extended = compute(b, &[value], |x| (x[0] << (x[0].width() - width)).sar(x[0].width() - width));
        b.function_mut().operands_mut(inst)[position] = extended.into();
    }
}

/// Whether an instruction reads the top bit of its operands as a sign.
fn is_signed(function: &Function, inst: Inst) -> bool {
    use Op::{ConvertSToF, SConvert, SDiv, SGreaterThan, SGreaterThanEqual, SLessThan, SLessThanEqual};
    match function.view(inst) {
        View::Ext { set: ExtSet::GLSL, op, .. } => {
            matches!(Glsl::from_u32(op), Some(Glsl::SAbs | Glsl::SMin | Glsl::SMax | Glsl::SClamp))
        }
        View::Unary { op, .. } => matches!(op, SConvert | ConvertSToF),
        View::Binary { op, .. } => matches!(
            op,
            SDiv | SLessThan | SLessThanEqual | SGreaterThan | SGreaterThanEqual | Op::ShiftRightArithmetic
        ),
        _ => false,
    }
}
