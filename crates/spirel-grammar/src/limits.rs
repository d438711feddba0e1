//! The limits that SPIR-V sets for every module.

/// The most words that one instruction can have.
pub const MAX_INST_WORDS: usize = 0xffff;

/// The most predecessors that the words of one `OpPhi` can list.
pub const MAX_PHI_EDGES: usize = (MAX_INST_WORDS - 3) / 2;

/// How deeply loops and selections may nest.
pub const MAX_NESTING: usize = 1023;

/// The most cases that a switch may have.
pub const MAX_CASES: usize = 16_383;

/// The most members that a struct may have.
pub const MAX_MEMBERS: usize = 16_383;
