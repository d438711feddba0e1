//! Outside judges for Spirel's tests: SPIRV-Tools, glslang and a Vulkan device.
//!
//! This crate depends on no other part of Spirel, so a fault in the product cannot hide itself here.
//! A test that calls a tool or the device is marked `#[ignore = "needs ..."]`, and `cargo xtask test` runs it.
//!
//! ```no_run
//! use spirel_testkit::{Device, Job, VULKAN, assemble, validate};
//!
//! let words = assemble(&std::fs::read_to_string("case.spvasm")?, VULKAN)?;
//! validate(&words, VULKAN)?;
//! let job = Job::load("case.json")?;
//! job.check(&Device::shared()?.dispatch(&words, &job)?)?;
//! # anyhow::Ok(())
//! ```

mod damage;
mod inputs;
mod job;
mod kernel;
mod shorthand;
mod spirv_tools;
mod tools;
mod vulkan;

pub use damage::damage;
pub use inputs::{find_modules, load_module};
pub use job::{Buffer, BufferKind, Image, ImageKind, Job, Outcome, Texel};
pub use kernel::{KernelArg, KernelJob};
pub use shorthand::expand;
pub use spirv_tools::{
    VULKAN, assemble, compile_glsl, disassemble, link_modules, read_words, validate, validate_all,
};
pub use tools::Tools;
pub use vulkan::{Device, Draw};
