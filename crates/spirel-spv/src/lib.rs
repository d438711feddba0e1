//! Lossless conversion between SPIR-V and the Spirel IR.
//!
//! Lowering and then lifting keeps every fact of a module. Only its spelling changes: ids are
//! renumbered, decoration groups are expanded, equal plain constants become one, and debug markers
//! are emitted where they change. The output is deterministic, and a second trip leaves it as it is.

mod error;
mod interop;
mod lift;
mod lower;

pub use error::{LiftError, LowerError, Malformed};
pub use interop::{lift_to_rspirv, lower_rspirv};
pub use lift::{lift, lift_to_bytes};
pub use lower::{MAX_WORDS, lower, lower_bytes};
