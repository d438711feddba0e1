//! Scalars to and from their bits, in 32-bit words with the low one first.

use smallvec::{SmallVec, smallvec};
use spirel_ir::spirv::GlslStd450Op;
use spirel_ir::{Builder, ConstKind, ExtSet, Op, Type, TypeKind, Value};

use super::Outcome;
use crate::narrow;
use crate::parts::opaque_bytes;

/// The bits of a scalar. Those beyond its size in a short word may be anything.
pub(super) type Words = SmallVec<[Value; 2]>;

pub(super) fn to_words(b: &mut Builder<'_>, value: Value, size: u32) -> Outcome<Words> {
    let (cx, ty) = (b.cx, b.type_of(value));
    let word = cx.u32_type();
    let constant = match value.constant().map(|constant| cx.const_kind(constant)) {
        _ if cx.kind(ty) == TypeKind::Opaque => return Err(opaque_bytes()),
        Some(ConstKind::Scalar(bits)) => Some(bits),
        Some(ConstKind::Null | ConstKind::Undef) => Some(0),
        _ => None,
    };
    if let Some(bits) = constant {
        return Ok((0..size.div_ceil(4)).map(|index| b.u32(bits.unbounded_shr(32 * index) as u32)).collect());
    }
    Ok(match (cx.kind(ty), size) {
        (TypeKind::Bool, _) => smallvec![b.select(value, b.u32(1), b.u32(0))],
        (TypeKind::Int { .. }, ..=4) => smallvec![b.zero_extend(word, value)],
        (TypeKind::Float { .. }, 2) if b.module.is_storage_only(b.cx, ty) => {
            let (float, pair) = (cx.float_type(32), cx.vector(cx.float_type(32), 2));
            let wide = b.op(Op::FConvert, float, &[value]);
            let pair = b.construct(pair, &[wide, wide]);
            smallvec![b.ext(ExtSet::GLSL, GlslStd450Op::PackHalf2x16 as u32, word, &[pair])]
        }
        (TypeKind::Float { .. }, 1 | 2) => {
            let lanes = b.construct(cx.vector(ty, 4 / size), &vec![value; 4 / size as usize]);
            smallvec![b.bitcast(word, lanes)]
        }
        (_, 4) => smallvec![b.bitcast(word, value)],
        (_, 8) => {
            let pair = b.bitcast(cx.vector(word, 2), value);
            smallvec![b.extract(pair, 0), b.extract(pair, 1)]
        }
        _ => return Err(odd_size(size)),
    })
}

pub(super) fn from_words(b: &mut Builder<'_>, ty: Type, size: u32, words: &[Value]) -> Outcome<Value> {
    let cx = b.cx;
    Ok(match (cx.kind(ty), size, words) {
        (TypeKind::Opaque, ..) => return Err(opaque_bytes()),
        (TypeKind::Bool, _, &[word]) => {
            let bits = low_bytes(b, word, size);
            b.compare(Op::INotEqual, bits, b.u32(0))
        }
        (TypeKind::Int { .. }, ..=4, &[word]) => resize(b, ty, word),
        (TypeKind::Float { .. }, 2, &[word]) if b.module.is_storage_only(b.cx, ty) => {
            let pair = b.ext(
                ExtSet::GLSL,
                GlslStd450Op::UnpackHalf2x16 as u32,
                cx.vector(cx.float_type(32), 2),
                &[word],
            );
            let wide = b.extract(pair, 0);
            b.op(Op::FConvert, ty, &[wide])
        }
        (TypeKind::Float { .. }, 1 | 2, &[word]) => {
            let lanes = b.bitcast(cx.vector(ty, 4 / size), word);
            b.extract(lanes, 0)
        }
        (_, 4, &[word]) => b.bitcast(ty, word),
        (_, 8, [_, _]) => {
            let pair = b.construct(cx.vector(cx.u32_type(), 2), words);
            b.bitcast(ty, pair)
        }
        _ => return Err(odd_size(size)),
    })
}

/// An integer as one of another type, extended with zeros.
pub(super) fn resize(b: &mut Builder<'_>, ty: Type, value: Value) -> Value {
    let (from, to) = (b.cx.int_width(b.type_of(value)), b.cx.int_width(ty));
    let is_signed = matches!(b.cx.kind(ty), TypeKind::Int { signed: true, .. });
    match (to < from, is_signed) {
        (true, _) if b.module.is_storage_only(b.cx, ty) => narrow::convert(b, ty, value),
        (true, true) => b.sign_extend(ty, value),
        _ => b.zero_extend(ty, value),
    }
}

/// A word with all but its low bytes cleared.
pub(super) fn low_bytes(b: &mut Builder<'_>, word: Value, count: u32) -> Value {
    b.binary_by(Op::BitwiseAnd, word, byte_mask(count))
}

pub(super) fn byte_mask(count: u32) -> u64 {
    spirel_ir::fold::truncate(u64::MAX, 8 * count)
}

fn odd_size(size: u32) -> spirel_ir::Diagnostic {
    format!("a scalar of {size} bytes cannot be accessed through a cast").into()
}
