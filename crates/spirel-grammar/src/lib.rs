//! SPIR-V operand signatures and word streams.
