//! Loads, stores, copies and atomics.

use spirel_ir::spirv::MemoryAccess;
use spirel_ir::{Op, Opcode, Operand, Type, Value, Values, View};

use crate::layout::{Leaf, Parts};
use crate::machine::{Machine, State};
use crate::memory::{self, Access};
use crate::scalar::{Data, Scalar};
use crate::{Fault, Run, float, integer, unsupported};

impl Machine<'_> {
    /// Runs an instruction that has no result.
    pub(crate) fn perform(&mut self, op: Opcode, view: View<'_>) -> Run<()> {
        match (view, op) {
            (View::Store { ptr, value, memory }, _) => {
                let (ty, data) = (self.type_of(value), self.value(value)?);
                self.aligned(ptr, ty, memory).and_then(|ptr| self.store(ptr, ty, &data))
            }
            (View::CopyMemory { to, from, .. }, _) => {
                let (to_type, from_type) = (self.pointee(to, None), self.pointee(from, None));
                self.copy((to, to_type.clone().or(from_type.clone())?), (from, from_type.or(to_type)?))
            }
            (View::Copy { to, from, to_type, from_type, .. }, _) => {
                self.copy((to, to_type), (from, from_type))
            }
            (View::CopyBytes { to, from, size, .. }, _) => self.copy_bytes(to, from, size),
            (View::Atomic { op: Op::AtomicStore, ptr, rest }, _) if let Some(value) = rest.get(2) => {
                self.atomic(Op::AtomicStore, ptr, rest, self.type_of(value)).map(drop)
            }
            (_, Opcode::Spv(Op::MemoryBarrier | Op::Nop | Op::LifetimeStart | Op::LifetimeStop)) => Ok(()),
            _ => unsupported(op),
        }
    }

    /// A pointer, checked to be aligned for a scalar or vector `ty` as far as `memory` promises.
    pub(crate) fn aligned(&mut self, ptr: Value, ty: Type, memory: &[Operand]) -> Run<Scalar> {
        let ptr = self.scalar(ptr)?;
        let promised = match *memory {
            [Operand::Literal(mask), Operand::Literal(bytes), ..]
                if mask & MemoryAccess::ALIGNED.bits() != 0 =>
            {
                bytes.into()
            }
            _ => u64::MAX,
        };
        match self.layout((self.cx.lane_type(ty), None))?.parts {
            Parts::Scalar(leaf) if !ptr.bits.is_multiple_of(leaf.size.min(promised)) => {
                Err(Fault::Undefined("a misaligned access"))
            }
            _ => Ok(ptr),
        }
    }

    pub(crate) fn load(&mut self, ptr: Scalar, ty: Type) -> Run<Data> {
        let mut data = Data::new();
        for &leaf in self.leaves((ty, ptr.matrix))?.iter() {
            let (bytes, access) = self.memory.bytes(ptr.moved(leaf.offset as i64), leaf.size)?;
            let stored = memory::read(bytes);
            if self.options.adversarial && access == Access::Shared {
                self.current.state = State::Yielded;
            }
            data.push(self.in_transit(leaf, stored.resized(leaf.width)));
        }
        Ok(data)
    }

    pub(crate) fn store(&mut self, ptr: Scalar, ty: Type, data: &[Scalar]) -> Run<()> {
        for (&leaf, &scalar) in self.leaves((ty, ptr.matrix))?.iter().zip(data) {
            let scalar = self.in_transit(leaf, scalar);
            memory::write(self.memory.writable(ptr.moved(leaf.offset as i64), leaf.size)?, scalar);
        }
        Ok(())
    }

    fn in_transit(&self, leaf: Leaf, scalar: Scalar) -> Scalar {
        if self.options.adversarial && leaf.is_float { float::canonical(scalar) } else { scalar }
    }

    fn copy(&mut self, (to, to_type): (Value, Type), (from, from_type): (Value, Type)) -> Run<()> {
        let (to, from) = (self.scalar(to)?, self.scalar(from)?);
        let (lower, ty) = if to.bits < from.bits { (to, to_type) } else { (from, from_type) };
        // The columns of a row-major matrix interleave without overlapping.
        if lower.matrix.is_none() {
            disjoint(to, from, self.layout((ty, None))?.size)?;
        }
        let data = self.load(from, from_type)?;
        self.store(to, to_type, &data)
    }

    fn copy_bytes(&mut self, to: Value, from: Value, size: Value) -> Run<()> {
        let (to, from, size) = (self.scalar(to)?, self.scalar(from)?, self.scalar(size)?.deciding("a size")?);
        if size == 0 {
            return Ok(());
        }
        let bytes = self.memory.bytes(from, size)?.0.to_vec();
        self.memory.writable(to, size)?.copy_from_slice(&bytes);
        disjoint(to, from, size)
    }

    /// Runs an atomic operation and returns the old value. `rest` ends with its data operands.
    pub(crate) fn atomic(&mut self, op: Op, ptr: Value, rest: Values<'_>, ty: Type) -> Run<Data> {
        let ptr = self.aligned(ptr, ty, &[])?;
        let rest = rest.iter().map(|value| self.scalar(value)).collect::<Run<Vec<_>>>()?;
        let old = self.load(ptr, ty)?[0];
        let (one, operand) = (Scalar::new(old.width, 1), rest.last().copied().unwrap_or(old));
        let combine =
            |op, right| integer::apply(op, old.width, &[old, right])?.map_or_else(|| unsupported(op), Ok);
        let replace_if = |op, new| {
            Ok(if combine(op, operand)?.bits != 0 { new } else { old }.depending_on(&[old, operand]))
        };
        let new = match op {
            Op::AtomicLoad => return Ok([old].into()),
            Op::AtomicStore | Op::AtomicExchange => Ok(operand),
            Op::AtomicCompareExchange | Op::AtomicCompareExchangeWeak => {
                let equal = combine(Op::IEqual, operand)?.deciding("an atomic comparison");
                Ok(if equal? != 0 { rest[rest.len() - 2] } else { old })
            }
            Op::AtomicIIncrement => combine(Op::IAdd, one),
            Op::AtomicIDecrement => combine(Op::ISub, one),
            Op::AtomicIAdd => combine(Op::IAdd, operand),
            Op::AtomicISub => combine(Op::ISub, operand),
            Op::AtomicAnd => combine(Op::BitwiseAnd, operand),
            Op::AtomicOr => combine(Op::BitwiseOr, operand),
            Op::AtomicXor => combine(Op::BitwiseXor, operand),
            Op::AtomicSMin => replace_if(Op::SGreaterThan, operand),
            Op::AtomicUMin => replace_if(Op::UGreaterThan, operand),
            Op::AtomicSMax => replace_if(Op::SLessThan, operand),
            Op::AtomicUMax => replace_if(Op::ULessThan, operand),
            Op::AtomicFAddEXT => float::apply(Op::FAdd, old.width, &[old, operand]),
            _ => unsupported(op),
        };
        self.store(ptr, ty, &[new?])?;
        Ok([old].into())
    }
}

fn disjoint(to: Scalar, from: Scalar, size: u64) -> Run<()> {
    if to.bits.abs_diff(from.bits) < size {
        return Err(Fault::Undefined("a copy between ranges that overlap"));
    }
    Ok(())
}
