//! Views of instructions: the one place that knows which operand is which.

use spirv::Op;

use crate::{ExtSet, Func, Opcode, Operand, Type, Value, Values};

/// An instruction, in the form that passes match on. One whose operands do not have the right
/// shape is [`View::Other`], and the verifier refuses it.
///
/// A field named `memory` holds SPIR-V's memory operands: nothing, or masks with their parameters.
#[derive(Clone, Copy, Debug)]
#[expect(missing_docs, reason = "the fields are described with their variants")]
pub enum View<'a> {
    /// `OpLoad`.
    Load { ptr: Value, memory: &'a [Operand] },
    /// `OpStore`.
    Store { ptr: Value, value: Value, memory: &'a [Operand] },
    /// `OpCopyMemory`.
    CopyMemory { to: Value, from: Value, memory: &'a [Operand] },
    /// `OpCopyMemorySized`.
    CopyBytes { to: Value, from: Value, size: Value, memory: &'a [Operand] },
    /// Any atomic operation. `rest` starts with the scope and the semantics.
    Atomic { op: Op, ptr: Value, rest: Values<'a> },
    /// Any access chain. An untyped one names its `base_type`, and a `Ptr` one has a `step`.
    Chain { base: Value, base_type: Option<Type>, step: Option<Value>, indices: Values<'a> },
    /// `OpArrayLength`, or its untyped twin, which names its `base_type`.
    ArrayLength { ptr: Value, base_type: Option<Type>, member: u32 },
    /// `OpFunctionCall`.
    Call { callee: Func, args: Values<'a> },
    /// `OpExtInst`.
    Ext { set: ExtSet, op: u32, args: &'a [Operand] },
    /// `OpSelect`.
    Select { condition: Value, if_true: Value, if_false: Value },
    /// `OpCompositeConstruct`.
    Construct { parts: Values<'a> },
    /// `OpCompositeExtract`, whose `path` is all literals.
    Extract { composite: Value, path: &'a [Operand] },
    /// `OpCompositeInsert`, whose `path` is all literals.
    Insert { part: Value, composite: Value, path: &'a [Operand] },
    /// `OpBranch`, along the block's only edge.
    Jump,
    /// `OpBranchConditional`, with positions in the block's edges.
    Branch { condition: Value, if_true: usize, if_false: usize },
    /// `OpSwitch`, with positions in the block's edges.
    Switch { selector: Value, default: usize, cases: Cases<'a> },
    /// `OpReturn` or `OpReturnValue`.
    Return { value: Option<Value> },
    /// `qptr.offset`: `base + bytes`. Offsets wrap at 32 bits.
    Offset { base: Value, bytes: i32 },
    /// `qptr.index`: `base + index * stride`. The index is any integer, and is signed.
    Index { base: Value, index: Value, stride: u32, bound: Bound },
    /// `qptr.element`: the start of buffer `index` of the descriptor array `base`.
    Element { base: Value, index: Value },
    /// `qptr.matrix`: `base`. An access directly through it lays out its matrix, its array of
    /// matrices or its column as `layout` says.
    Matrix { base: Value, layout: MatrixLayout },
    /// `qptr.copy`: reads a `from_type` and writes a `to_type`, leaving padding alone.
    Copy { to: Value, from: Value, to_type: Type, from_type: Type, memory: &'a [Operand] },
    /// `qptr.diff`: `(left - right) / stride`, signed.
    Diff { left: Value, right: Value, stride: u32 },
    /// `qptr.array_length`: `(the buffer's size - offset) / stride`, where `ptr` is its start.
    BufferLength { ptr: Value, offset: u32, stride: u32 },
    /// `qptr.typed`: `ptr` as a pointer of the instruction's type.
    Typed { ptr: Value },
    /// Anything else with one operand, a value.
    Unary { op: Op, value: Value },
    /// Anything else with two operands, both values.
    Binary { op: Op, left: Value, right: Value },
    /// Anything else.
    Other,
}

/// What a program promises about the index of a `qptr.index`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Bound {
    /// Nothing: it steps either way, anywhere in the object.
    None,
    /// It stays in the array at the base, whose length is not a plain constant.
    InArray,
    /// It is not negative, and less than this.
    Below(u32),
}

impl Bound {
    /// The operand that spells the bound.
    #[inline]
    pub fn operand(self) -> Operand {
        Operand::Literal(match self {
            Self::None => 0,
            Self::InArray => u32::MAX,
            Self::Below(count) => count,
        })
    }

    #[inline]
    fn from_word(word: u32) -> Self {
        match word {
            0 => Self::None,
            u32::MAX => Self::InArray,
            count => Self::Below(count),
        }
    }
}

/// The `MatrixStride` and `RowMajor` decorations of a member.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct MatrixLayout {
    /// The bytes from one column to the next, or from one row to the next if `row_major`.
    pub stride: u32,
    /// Whether the elements of a row are adjacent.
    pub row_major: bool,
}

/// The cases of a switch: each value with its position in the block's edges.
#[derive(Clone, Copy, Debug)]
pub struct Cases<'a>(&'a [Operand]);

impl<'a> Cases<'a> {
    /// The cases in order.
    pub fn iter(self) -> impl Iterator<Item = (u64, usize)> + use<'a> {
        self.0.split_inclusive(|operand| matches!(operand, Operand::Edge(_))).filter_map(|case| match case {
            [words @ .., Operand::Edge(edge)] => Some((Operand::number(words)?, *edge as usize)),
            _ => None,
        })
    }
}

impl<'a> View<'a> {
    /// The view of an instruction, or of the operation in an `OpSpecConstantOp`.
    #[inline]
    pub fn of(op: Opcode, operands: &'a [Operand]) -> Self {
        match op {
            Opcode::Spv(op) => Self::of_spv(op, operands).unwrap_or(Self::Other),
            _ => Self::of_qptr(op, operands),
        }
    }

    #[inline]
    fn of_spv(op: Op, operands: &'a [Operand]) -> Option<Self> {
        use Operand::{Edge, Literal, Type as Ty, Value as V};
        Some(match (op, operands) {
            (Op::Load, &[V(ptr), ref memory @ ..]) => Self::Load { ptr, memory },
            (Op::Store, &[V(ptr), V(value), ref memory @ ..]) => Self::Store { ptr, value, memory },
            (Op::CopyMemory, &[V(to), V(from), ref memory @ ..]) => Self::CopyMemory { to, from, memory },
            (Op::CopyMemorySized, &[V(to), V(from), V(size), ref memory @ ..]) => {
                Self::CopyBytes { to, from, size, memory }
            }
            (Op::AccessChain | Op::InBoundsAccessChain, _) => Self::chain(None, false, operands)?,
            (Op::PtrAccessChain | Op::InBoundsPtrAccessChain, _) => Self::chain(None, true, operands)?,
            (Op::UntypedAccessChainKHR | Op::UntypedInBoundsAccessChainKHR, [Ty(ty), rest @ ..]) => {
                Self::chain(Some(*ty), false, rest)?
            }
            (Op::UntypedPtrAccessChainKHR | Op::UntypedInBoundsPtrAccessChainKHR, [Ty(ty), rest @ ..]) => {
                Self::chain(Some(*ty), true, rest)?
            }
            (Op::ArrayLength, &[V(ptr), Literal(member)]) => {
                Self::ArrayLength { ptr, base_type: None, member }
            }
            (Op::UntypedArrayLengthKHR, &[Ty(ty), V(ptr), Literal(member)]) => {
                Self::ArrayLength { ptr, base_type: Some(ty), member }
            }
            (Op::FunctionCall, [V(callee), args @ ..]) => {
                Self::Call { callee: callee.func()?, args: Values::new(args)? }
            }
            (
                Op::ExtInst | Op::ExtInstWithForwardRefsKHR,
                &[Operand::ExtSet(set), Literal(op), ref args @ ..],
            ) => Self::Ext { set, op, args },
            (Op::Select, &[V(condition), V(if_true), V(if_false)]) => {
                Self::Select { condition, if_true, if_false }
            }
            (Op::CompositeConstruct, _) => Self::Construct { parts: Values::new(operands)? },
            (Op::CompositeExtract, &[V(composite), ref path @ ..]) => Self::Extract { composite, path },
            (Op::CompositeInsert, &[V(part), V(composite), ref path @ ..]) => {
                Self::Insert { part, composite, path }
            }
            (Op::Branch, _) => Self::Jump,
            (Op::BranchConditional, &[V(condition), Edge(if_true), Edge(if_false), ..]) => {
                Self::Branch { condition, if_true: if_true as usize, if_false: if_false as usize }
            }
            (Op::Switch, &[V(selector), Edge(default), ref cases @ ..]) => {
                Self::Switch { selector, default: default as usize, cases: Cases(cases) }
            }
            (Op::Return, _) => Self::Return { value: None },
            (Op::ReturnValue, &[V(value)]) => Self::Return { value: Some(value) },
            (_, &[V(ptr), ref rest @ ..]) if Opcode::Spv(op).is_atomic() => {
                Self::Atomic { op, ptr, rest: Values::new(rest)? }
            }
            (_, &[V(value)]) => Self::Unary { op, value },
            (_, &[V(left), V(right)]) => Self::Binary { op, left, right },
            _ => return None,
        })
    }

    #[inline]
    fn chain(base_type: Option<Type>, steps: bool, operands: &'a [Operand]) -> Option<Self> {
        let (head, indices) = operands.split_at_checked(1 + usize::from(steps))?;
        let head = Values::new(head)?;
        Some(Self::Chain { base: head.get(0)?, base_type, step: head.get(1), indices: Values::new(indices)? })
    }

    #[inline]
    fn of_qptr(op: Opcode, operands: &'a [Operand]) -> Self {
        use Operand::{Literal, Type as Ty, Value as V};
        match (op, operands) {
            (Opcode::QOffset, &[V(base), Literal(bytes)]) => Self::Offset { base, bytes: bytes as i32 },
            (Opcode::QIndex, &[V(base), V(index), Literal(stride), Literal(bound)]) => {
                Self::Index { base, index, stride, bound: Bound::from_word(bound) }
            }
            (Opcode::QElement, &[V(base), V(index)]) => Self::Element { base, index },
            (Opcode::QMatrix, &[V(base), Literal(stride), Literal(row_major)]) => {
                Self::Matrix { base, layout: MatrixLayout { stride, row_major: row_major != 0 } }
            }
            (Opcode::QCopy, &[V(to), V(from), Ty(to_type), Ty(from_type), ref memory @ ..]) => {
                Self::Copy { to, from, to_type, from_type, memory }
            }
            (Opcode::QDiff, &[V(left), V(right), Literal(stride)]) => Self::Diff { left, right, stride },
            (Opcode::QArrayLength, &[V(ptr), Literal(offset), Literal(stride)]) => {
                Self::BufferLength { ptr, offset, stride }
            }
            (Opcode::QTyped, &[V(ptr)]) => Self::Typed { ptr },
            _ => Self::Other,
        }
    }

    /// The pointer that a `qptr.offset`, `index`, `element` or `matrix` starts from.
    #[inline]
    pub fn address_base(self) -> Option<Value> {
        match self {
            Self::Offset { base, .. } | Self::Index { base, .. } => Some(base),
            Self::Element { base, .. } | Self::Matrix { base, .. } => Some(base),
            _ => None,
        }
    }
}
