//! Passes that reshape control flow.
//!
//! [`structurize()`] turns any control-flow graph into the nested constructs that Vulkan demands,
//! and [`inline_calls`] replaces calls with the bodies of their callees.

mod ancestry;
mod inline;
mod repair;
mod structured;
mod structurize;
mod work;

pub use inline::inline_calls;
pub use structured::is_structured;
pub use structurize::{rebuild_merges, structurize, structurize_function};
