//! Turns SPIR-V with any defined use of pointers into valid Vulkan SPIR-V.

mod pipeline;
mod promises;

pub use pipeline::{Legalizer, Report, Stage, legalize};
pub use spirel_flow as flow;
pub use spirel_front as front;
pub use spirel_handles::legalize_handles;
pub use spirel_ir as ir;
pub use spirel_ir::{Context, Diagnostic, Diagnostics, Features, Module, Target, Vulkan};
pub use spirel_kernel as kernel;
pub use spirel_kernel::Reflection;
pub use spirel_layout as layout;
pub use spirel_link as link;
pub use spirel_opt as opt;
pub use spirel_retarget::retarget;
pub use spirel_spv as spv;
pub use spirel_text as text;
pub use spirel_verify as verify;

/// Untyped offset pointers: lowering to them, and lifting back to typed access chains.
pub mod qptr {
    pub use spirel_qptr::lower;
    pub use spirel_qptr_lift::{Cause, Decision, Lifted, Rung, explain, lift};
}

/// Runs the code on these pages of the manual as tests.
#[cfg(doctest)]
mod manual {
    #[doc = include_str!("../../../docs/layouts.md")]
    struct Layouts;
    #[doc = include_str!("../../../docs/writing-a-backend.md")]
    struct WritingABackend;
    #[doc = include_str!("../../../docs/writing-a-pass.md")]
    struct WritingAPass;
}
