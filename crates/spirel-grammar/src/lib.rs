//! SPIR-V's grammar, compiled from rspirv's tables into a form that is fast to follow.
//!
//! A [`Signature`] says what an opcode's operands are. [`Signature::walk`] leads an
//! [`OperandSource`] through them, so that the binary reader, the printer, the parser and the
//! rspirv converter share one account of optional, repeated and parameterized operands.

mod enumerant;
mod limits;
mod placement;
mod signature;
mod walk;
mod words;

pub use enumerant::{enumerant, enumerant_name, parse_enumerant};
pub use limits::{MAX_CASES, MAX_INST_WORDS, MAX_MEMBERS, MAX_NESTING, MAX_PHI_EDGES};
pub use placement::Placement;
pub use rspirv::grammar::OperandKind;
pub use signature::{Class, Signature};
pub use walk::{ExtTable, OperandSource, ext_table, walk_operand};
pub use words::{HEADER_WORDS, RawInst, split_string};
