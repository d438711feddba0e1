//! Turns SPIR-V with any defined use of pointers into valid Vulkan SPIR-V.

mod pipeline;

pub use pipeline::{Legalizer, Report, Stage, legalize};
pub use spirel_ir as ir;
pub use spirel_ir::{Context, Diagnostic, Diagnostics, Features, Module, Target, Vulkan};
pub use spirel_spv as spv;
