//! Opcodes: all of SPIR-V's, and those of the `qptr` form.

use std::fmt;

use spirv::Op;

/// What an instruction does. [`View`](crate::View) gives the operands of each `qptr` operation.
///
/// In the `qptr` form, loads, stores, atomics, `OpCopyMemorySized`, `OpPtrEqual`, `OpPtrNotEqual`,
/// `OpConvertPtrToU`, `OpConvertUToPtr`, selects and calls keep their SPIR-V opcodes and take
/// [`Type::QPTR`](crate::Type::QPTR) operands. An access is laid out as its value's type is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Opcode {
    /// A SPIR-V instruction. A block parameter is an `OpPhi` with no operands.
    Spv(Op),
    /// Declares [`Type::QPTR`](crate::Type::QPTR).
    TypeQPtr,
    /// A global or local variable: its declared pointer type, then any initializer.
    QVariable,
    /// Adds a constant number of bytes.
    QOffset,
    /// Adds an index times a stride.
    QIndex,
    /// Picks one buffer of a descriptor array.
    QElement,
    /// The same address, for accesses to matrices that are laid out by an enclosing member.
    QMatrix,
    /// Copies member by member between two types of the same shape.
    QCopy,
    /// The signed distance between two pointers, in strides.
    QDiff,
    /// The number of whole strides from an offset to the end of a buffer.
    QArrayLength,
    /// A typed pointer, for an instruction that needs one.
    QTyped,
    /// A removed instruction. No iterator yields it.
    Removed,
    /// An instruction replaced by another value. No iterator yields it.
    Forwarded,
}

const _: () = assert!(size_of::<Opcode>() == 4);

impl Opcode {
    /// The operations of the `qptr` form, with their names.
    pub const QPTR_OPS: [(Self, &'static str); 9] = [
        (Self::QVariable, "qptr.variable"),
        (Self::QOffset, "qptr.offset"),
        (Self::QIndex, "qptr.index"),
        (Self::QElement, "qptr.element"),
        (Self::QMatrix, "qptr.matrix"),
        (Self::QCopy, "qptr.copy"),
        (Self::QDiff, "qptr.diff"),
        (Self::QArrayLength, "qptr.array_length"),
        (Self::QTyped, "qptr.typed"),
    ];

    /// The SPIR-V opcode, if this is one.
    #[inline]
    pub fn spv(self) -> Option<Op> {
        match self {
            Self::Spv(op) => Some(op),
            _ => None,
        }
    }

    /// Whether the instruction has been neither removed nor forwarded.
    #[inline]
    pub fn is_live(self) -> bool {
        !matches!(self, Self::Removed | Self::Forwarded)
    }

    /// Whether this is an atomic operation, whose first operand is the pointer.
    #[inline]
    pub fn is_atomic(self) -> bool {
        let Self::Spv(op) = self else { return false };
        (Op::AtomicLoad as u32..=Op::AtomicXor as u32).contains(&(op as u32))
            || matches!(op, Op::AtomicFlagTestAndSet | Op::AtomicFlagClear)
            || matches!(op, Op::AtomicFAddEXT | Op::AtomicFMinEXT | Op::AtomicFMaxEXT)
    }

    /// Whether it only computes a value from values, as arithmetic and the making of composites do.
    /// Most instructions are such, and can meet a pointer only as a part of a composite or a constant.
    #[inline]
    pub fn only_computes(self) -> bool {
        let within =
            |first: Op, last: Op| self.code().wrapping_sub(first as u32) <= last as u32 - first as u32;
        // One branch on the answer is easier to predict than one on each range.
        within(Op::SNegate, Op::FwidthCoarse) & (self != Op::Select)
            | within(Op::VectorExtractDynamic, Op::CompositeInsert)
            | within(Op::ConvertFToU, Op::QuantizeToF16)
    }

    #[inline]
    pub(crate) fn code(self) -> u32 {
        self.spv().map_or(u32::MAX, |op| op as u32)
    }
}

impl From<Op> for Opcode {
    #[inline]
    fn from(op: Op) -> Self {
        Self::Spv(op)
    }
}

impl PartialEq<Op> for Opcode {
    #[inline]
    fn eq(&self, op: &Op) -> bool {
        *self == Self::Spv(*op)
    }
}

impl fmt::Display for Opcode {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (self, Self::QPTR_OPS.iter().find(|(op, _)| op == self)) {
            (Self::Spv(op), _) => write!(f, "Op{op:?}"),
            (_, Some((_, name))) => f.write_str(name),
            _ => write!(f, "{self:?}"),
        }
    }
}

/// An offset as operands of `qptr.offset`, which are signed: 2 GiB or more takes several.
#[inline]
pub fn signed_steps(bytes: i64) -> impl Iterator<Item = i32> {
    let mut rest = bytes % (1 << 32);
    std::iter::from_fn(move || {
        let step = rest.clamp(i32::MIN.into(), i32::MAX.into());
        rest -= step;
        (step != 0).then_some(step as i32)
    })
}
