//! Where the parts of a type lie in memory.
//!
//! [`Layouts`] is the one layout engine: it follows a type's `Offset`, `ArrayStride`,
//! `MatrixStride` and `RowMajor` decorations, and a set of [`LayoutRules`](spirel_ir::LayoutRules)
//! where there are none. [`Twins`] takes those decorations off a type and converts values between
//! the two forms.

mod cache;
mod compute;
mod data;
mod error;
mod rules;
mod twins;

pub use cache::Layouts;
pub use data::{Count, Field, FieldRange, Layout, LayoutData, NOMINAL_LENGTH, Shape};
pub use error::{LayoutError, Reason, describe};
pub use twins::{Twins, strip};
