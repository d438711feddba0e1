//! Scalars of any type as bits in 32-bit words, using no integer type that the scalar does not have.

use std::ops::Range;

use smallvec::{SmallVec, smallvec};
use spirel_ir::fold::truncate;
use spirel_ir::{Builder, Op, Type, TypeKind, Value};

use super::parts::Part;
use super::slots::Memory;
use super::ssa::Slot;

/// A slot that holds up to four bytes of a local in its low bits, and zeros above them.
pub(super) struct Word {
    pub(super) bytes: Range<i64>,
    pub(super) slot: Slot,
}

type Chunks = SmallVec<[Value; 2]>;

pub(super) fn read(m: &mut Memory<'_, '_>, words: &[Word], scalar: Part) -> Value {
    let mut chunks = Chunks::new();
    for bytes in chunks_of(scalar.offset..scalar.end(m.layouts)) {
        let mut chunk = m.b.u32(0);
        for word in touching(words, &bytes) {
            let bits = m.ssa.get(m.b, word.slot);
            let bits = shift(m.b, bits, word.bytes.start - bytes.start);
            chunk = m.b.binary(Op::BitwiseOr, chunk, bits);
        }
        chunks.push(chunk);
    }
    from_chunks(m.b, scalar.ty(m.layouts), m.layouts[scalar.layout].size, &chunks)
}

pub(super) fn write(m: &mut Memory<'_, '_>, words: &[Word], scalar: Part, value: Value) {
    let chunks = to_chunks(m.b, value, m.layouts[scalar.layout].size);
    for (bytes, chunk) in chunks_of(scalar.offset..scalar.end(m.layouts)).zip(chunks) {
        for word in touching(words, &bytes) {
            let mut bits = shift(m.b, chunk, bytes.start - word.bytes.start);
            if word.bytes.start < bytes.start || bytes.end < word.bytes.end {
                let below =
                    |offset: i64| truncate(u64::MAX, 8 * (offset - word.bytes.start).clamp(0, 4) as u32);
                let old = m.ssa.get(m.b, word.slot);
                let kept = m.b.binary_by(Op::BitwiseAnd, old, !below(bytes.end) | below(bytes.start));
                bits = m.b.binary(Op::BitwiseOr, kept, bits);
            }
            m.ssa.set(m.b, word.slot, bits);
        }
    }
}

/// Cuts some bytes into runs of up to four.
pub(super) fn chunks_of(bytes: Range<i64>) -> impl Iterator<Item = Range<i64>> {
    bytes.clone().step_by(4).map(move |start| start..bytes.end.min(start + 4))
}

fn touching<'a>(words: &'a [Word], bytes: &Range<i64>) -> impl Iterator<Item = &'a Word> {
    let first = words.partition_point(|word| word.bytes.end <= bytes.start);
    words[first..].iter().take_while(|word| word.bytes.start < bytes.end)
}

/// Moves bits up by a number of bytes, or down if it is negative.
fn shift(b: &mut Builder<'_>, bits: Value, bytes: i64) -> Value {
    let op = if bytes < 0 { Op::ShiftRightLogical } else { Op::ShiftLeftLogical };
    b.binary_by(op, bits, 8 * bytes.unsigned_abs())
}

/// The bits of a scalar, low word first, with zeros above its size.
fn to_chunks(b: &mut Builder<'_>, value: Value, size: u32) -> Chunks {
    let (cx, ty) = (b.cx, b.type_of(value));
    let word = cx.u32_type();
    match (cx.kind(ty), size) {
        (TypeKind::Bool, _) => smallvec![b.select(value, b.u32(1), b.u32(0))],
        (TypeKind::QPtr, _) => {
            let address = b.op(Op::ConvertPtrToU, cx.int_type(8 * size, false), &[value]);
            to_chunks(b, address, size)
        }
        (_, 8) => {
            let halves = b.bitcast(cx.vector(word, 2), value);
            smallvec![b.extract(halves, 0), b.extract(halves, 1)]
        }
        (TypeKind::Float { .. }, 2) => {
            let pair = b.op(Op::CompositeConstruct, cx.vector(ty, 2), &[value, value]);
            let bits = b.bitcast(word, pair);
            smallvec![b.binary_by(Op::ShiftRightLogical, bits, 16)]
        }
        (TypeKind::Float { .. }, _) => smallvec![b.bitcast(word, value)],
        _ => smallvec![b.zero_extend(word, value)],
    }
}

/// The scalar with these bits. Those above its size may be anything.
fn from_chunks(b: &mut Builder<'_>, ty: Type, size: u32, chunks: &[Value]) -> Value {
    let cx = b.cx;
    match (cx.kind(ty), size) {
        (TypeKind::Bool, _) => {
            let bits = b.binary_by(Op::BitwiseAnd, chunks[0], truncate(u64::MAX, 8 * size));
            b.compare(Op::INotEqual, bits, b.u32(0))
        }
        (TypeKind::QPtr, _) => {
            let address = from_chunks(b, cx.int_type(8 * size, false), size, chunks);
            b.op(Op::ConvertUToPtr, ty, &[address])
        }
        (_, 8) => {
            let halves = b.construct(cx.vector(cx.u32_type(), 2), chunks);
            b.bitcast(ty, halves)
        }
        (TypeKind::Float { .. }, 2) => {
            let pair = b.bitcast(cx.vector(ty, 2), chunks[0]);
            b.extract(pair, 0)
        }
        (TypeKind::Float { .. }, _) => b.bitcast(ty, chunks[0]),
        _ => b.zero_extend(ty, chunks[0]),
    }
}
