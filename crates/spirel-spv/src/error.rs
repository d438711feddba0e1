//! Why a module could not be lowered or lifted.

use std::fmt;

use spirel_grammar::OperandKind;
use spirel_ir::{Diagnostic, Diagnostics, MAX_DEPTH, Op, Opcode};

use crate::MAX_WORDS;

/// The input is not well-formed SPIR-V.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct LowerError {
    /// The position, in words, of the instruction or header field at fault.
    pub offset: usize,
    /// The instruction, if its opcode is known.
    pub op: Option<Op>,
    /// What is wrong with it.
    pub reason: Malformed,
}

/// The ways in which SPIR-V can be malformed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
#[expect(missing_docs, reason = "each variant's message describes it")]
pub enum Malformed {
    #[error("the input is empty")]
    Empty,
    #[error("the input is not SPIR-V: it does not start with the magic number")]
    Magic,
    #[error("the input is cut short, or its size is not a whole number of words")]
    CutShort,
    #[error("the input has more than {MAX_WORDS} words")]
    TooLarge,
    #[error("SPIR-V {0}.{1} is not supported, only 1.0 to 1.6")]
    Version(u8, u8),
    #[error("an instruction has a length of zero")]
    ZeroLength,
    #[error("opcode {0} is unknown")]
    UnknownOpcode(u16),
    #[error("{1} is not a known {0:?}")]
    UnknownEnumerant(OperandKind, u32),
    #[error("an operand is missing")]
    MissingOperand,
    #[error("there are too many operands")]
    ExtraOperand,
    #[error("a string has no terminating zero")]
    UnterminatedString,
    #[error("id %{0} is zero or not below the header's bound")]
    IdOutOfBounds(u32),
    #[error("id %{0} is defined twice")]
    Redefined(u32),
    #[error("id %{0} is not defined here")]
    Undefined(u32),
    #[error("id %{0} is not a type")]
    NotAType(u32),
    #[error("id %{0} is not a block of this function")]
    NotABlock(u32),
    #[error("id %{0} is the wrong kind of thing for this operand")]
    WrongKind(u32),
    #[error("the instruction is not allowed in this part of a module")]
    Misplaced,
    #[error("a block has no terminator")]
    UnterminatedBlock,
    #[error("a function has no OpFunctionEnd; the input may be cut short")]
    UnterminatedFunction,
    #[error("a phi does not have exactly one value for each predecessor")]
    PhiMismatch,
    #[error("the function's type is not a function type with its result type")]
    FunctionType,
    #[error("a forward-declared pointer is never defined, or defined with another storage class")]
    ForwardPointer,
    #[error("there is no OpMemoryModel; the input may be cut short")]
    NoMemoryModel,
    #[error("types and constants nest more than {MAX_DEPTH} deep")]
    TooDeep,
    #[error("decoration groups expand to far more decorations than the module has words")]
    TooManyDecorations,
}

/// The module cannot be spelled in SPIR-V.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
#[expect(missing_docs, reason = "each variant's message describes it")]
pub enum LiftError {
    #[error("{0} is not SPIR-V; legalize the module before lifting it")]
    NotSpirv(Opcode),
    #[error("an Op{0:?} would have more than 65,535 words")]
    TooLong(Op),
    #[error("a block has no terminator")]
    UnterminatedBlock,
    #[error("the module uses a value, block or type that it never defines")]
    Dangling,
    #[error("rspirv has no form for an operand of an Op{0:?}")]
    NoRspirvForm(Op),
}

impl fmt::Display for LowerError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.op {
            Some(op) => write!(f, "{} (Op{op:?} at word {})", self.reason, self.offset),
            None if self.offset == 0 => self.reason.fmt(f),
            None => write!(f, "{} (at word {})", self.reason, self.offset),
        }
    }
}

impl std::error::Error for LowerError {}

impl From<LowerError> for Diagnostics {
    fn from(error: LowerError) -> Self {
        Diagnostic::new(error.to_string()).into()
    }
}

impl From<LiftError> for Diagnostics {
    fn from(error: LiftError) -> Self {
        Diagnostic::new(error.to_string()).into()
    }
}
