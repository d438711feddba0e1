//! Where the parts of a type lie in memory.
//!
//! [`Layouts`] is the one layout engine: it follows a type's `Offset`, `ArrayStride`,
//! `MatrixStride` and `RowMajor` decorations, and a set of [`LayoutRules`](spirel_ir::LayoutRules)
//! where there are none. [`Twins`] takes those decorations off a type and converts values between
//! the two forms, and [`Layouts::decorate`] puts them on. [`check_layouts`] holds explicit layouts
//! to Vulkan's rules, and [`tables`] lists them for people.

mod cache;
mod check;
mod compute;
mod data;
mod decorate;
mod error;
mod memory;
mod rules;
mod table;
mod twins;

pub use cache::Layouts;
pub use check::{Finding, Rule, block_findings, check_layouts};
pub use data::{Count, Field, FieldRange, Layout, LayoutData, NOMINAL_LENGTH, Shape};
pub use error::{LayoutError, Reason, describe};
pub use table::{MemberRow, StructTable, tables};
pub use twins::{Twins, strip};
