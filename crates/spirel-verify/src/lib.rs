//! The verifier: what makes a module well formed, and what each stage of a pipeline promises.
//!
//! [`check_input`] is the boundary between bad input, which gets a diagnostic, and a broken
//! invariant, which may panic. [`verify`] adds the rules that only a faulty pass can break.
//!
//! Neither replaces `spirv-val`: an instruction that no pass reads is checked only for what it
//! refers to.

mod body;
mod checker;
mod constants;
mod constructs;
mod dominance;
mod edges;
mod globals;
mod memory;
mod opencl;
mod stages;
mod types;
mod values;

use spirel_ir::{Context, Diagnostics, Module};

use checker::Checker;

bitflags::bitflags! {
    /// What holds of a module at some stage, beyond being well formed.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub struct Promises: u8 {
        /// Control flow follows SPIR-V's rules for constructs.
        const STRUCTURED = 1 << 0;
        /// In reachable code, only `qptr.typed` gives a typed pointer into a variable.
        const UNTYPED = 1 << 1;
        /// Nothing of the `qptr` form is left, and pointer types match exactly.
        const TYPED = 1 << 2;
    }
}

/// Checks all that passes rely on, in one scan.
///
/// It accepts what legalization mends: pointer casts, `Generic` pointers, one logical pointer where
/// another kind is expected, and missing merges. Recursion and function pointers are refused where
/// an entry point or an export reaches them.
pub fn check_input(cx: &Context, module: &Module) -> Result<(), Diagnostics> {
    Checker::new(cx, module, Promises::empty()).run()
}

/// Checks what [`check_input`] does, the rest of the IR's invariants, and `promises`.
pub fn verify(cx: &Context, module: &Module, promises: Promises) -> Result<(), Diagnostics> {
    Checker::new(cx, module, promises).run()?;
    stages::check(cx, module, promises)
}
