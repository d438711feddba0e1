//! A builder for language front ends: it keeps the books that SPIR-V asks of its producers.
//!
//! A [`Program`] declares types, memory, functions and entry points, and a [`Body`] emits the code of
//! one function. Types are described once, in their plain form; a [`Place`] knows how its memory
//! stores them and converts on each load and store. [`Program::finish`] infers capabilities,
//! extensions and interfaces.
//!
//! No method fails or panics on misuse. Each records a fault and returns a stand-in, so that a front
//! end needs no error handling around each call, and [`Program::finish`] reports them all.
//!
//! ```
//! use spirel_front::{Buffer, Operator, Program};
//! use spirel_ir::{Attrs, Context, LayoutRules, Target, Version};
//!
//! let cx = Context::new();
//! let mut program = Program::new(&cx, Version(1, 3), &Target::default());
//! let numbers = cx.array(cx.u32_type(), None, Attrs::NONE);
//! let data = program.buffer("data", Buffer::Storage { set: 0, binding: 0 }, numbers, LayoutRules::Std430);
//! let main = program.function("main", cx.void_type(), &[], |f, _| {
//!     let first = f.element(data, cx.u32(0));
//!     let number = f.load(first);
//!     let square = f.binary(Operator::Mul, number, number);
//!     f.store(first, square);
//! });
//! program.compute_entry("main", main, [1, 1, 1]);
//! let module = program.finish()?;
//! assert_eq!(module.capabilities[..], [spirel_ir::spirv::Capability::Shader]);
//! # Ok::<(), spirel_ir::Diagnostics>(())
//! ```

mod body;
mod globals;
mod interface;
mod program;
mod requirements;
mod types;

pub use body::{Body, Operator, Place};
pub use globals::Buffer;
pub use program::Program;
pub use requirements::declare_requirements;
pub use types::Member;
