//! Turns SPIR-V with any defined use of pointers into valid Vulkan SPIR-V that computes the same thing.
//!
//! Lower words to the IR, [`legalize`] it, and lift it back:
//!
//! ```
//! # let cx = spirel::Context::new();
//! # let text = "spirel 1\ncapability Shader\nentry_point GLCompute, @f, \"main\"\nfn @f() {\nReturn\n}";
//! # let words = spirel::spv::lift(&cx, &spirel::text::parse(&cx, "input", text)?)?;
//! let cx = spirel::Context::new();
//! let mut module = spirel::spv::lower(&cx, &words)?;
//! spirel::legalize(&cx, &mut module, &spirel::Target::default())?;
//! let words: Vec<u32> = spirel::spv::lift(&cx, &module)?;
//! # assert_eq!(words[0], 0x0723_0203);
//! # Ok::<(), spirel::Diagnostics>(())
//! ```
//!
//! A [`Legalizer`] runs the same [`Stage`]s one at a time, so that other passes can go between them.
//! Here it stops to show a cast as the untyped offset that it becomes:
//!
//! ```
//! use spirel::{Context, Legalizer, Stage, Target, text};
//!
//! let cx = Context::new();
//! let source = r#"spirel 1
//!     capability Shader
//!     entry_point GLCompute, @main, "main"
//!     var @pair: *Private {f32, f32}
//!     fn @main() {
//!       %words: *Private [u32; 2] = Bitcast @pair
//!       %second: *Private u32 = AccessChain %words, 1
//!       Store %second, 7
//!       Return
//!     }"#;
//! let mut module = text::parse(&cx, "example", source)?;
//! let target = Target::default();
//! let mut legalizer = Legalizer::new(&cx, &module, &target);
//! for &stage in Stage::ALL {
//!     legalizer.run(stage, &mut module)?;
//!     if stage == Stage::QptrLower {
//!         assert!(text::print(&cx, &module).contains("%second = qptr.offset @pair, 4"));
//!     }
//! }
//! # Ok::<(), spirel::Diagnostics>(())
//! ```
//!
//! | To | See |
//! |---|---|
//! | Read and write SPIR-V, as words, bytes or rspirv's module | [`spv`] |
//! | Read and write the text form, and render diagnostics | [`text`] |
//! | Emit a module from a language front end | [`front`] |
//! | Write a pass | [`ir`], [`verify`] |
//! | Lay out types, or check a layout | [`layout`] |
//! | Run OpenCL C or Rust kernels | [`kernel`] |
//! | Link modules | [`link`] |
//! | Run one stage alone | [`qptr`], [`flow`], [`opt`] |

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
    #[doc = include_str!("../../../README.md")]
    struct Readme;
    #[doc = include_str!("../../../docs/layouts.md")]
    struct Layouts;
    #[doc = include_str!("../../../docs/writing-a-backend.md")]
    struct WritingABackend;
    #[doc = include_str!("../../../docs/writing-a-pass.md")]
    struct WritingAPass;
}
