//! The text form of Spirel's IR: [`print()`] writes any module at any stage, and [`parse()`] reads
//! it back without loss. [`render()`] shows a diagnostic with its source line.
//!
//! ```
//! let cx = spirel_ir::Context::new();
//! let text = "\
//! spirel 1
//! spirv 1.5
//! capability Shader
//! memory_model Logical, GLSL450
//!
//! fn @double(%x: u32) -> u32 {
//!   %0: u32 = IMul %x, 2u32
//!   ReturnValue %0
//! }
//! ";
//! let module = spirel_text::parse(&cx, "double.spirel", text)?;
//! assert_eq!(spirel_text::print(&cx, &module), text);
//! # Ok::<(), spirel_ir::Diagnostics>(())
//! ```

/// Appends formatted text to a `String`, which cannot fail.
macro_rules! put {
    ($out:expr, $($format:tt)*) => {
        write!($out, $($format)*).expect("a string takes any text")
    };
}

mod label;
mod lex;
mod parse;
mod print;
mod render;
mod scalar;
mod string;
mod syntax;

pub use lex::{Token, TokenKind, tokens};
pub use parse::{parse, parse_located};
pub use print::{Listing, print};
pub use render::{Color, render};
pub use string::escape_controls;

/// The number on the first line of the text form. It changes when old text would be misread.
pub const FORMAT_VERSION: u32 = 1;
