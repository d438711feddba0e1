//! The optimizations that legalization needs, and no others.
//!
//! [`prepare`] runs before pointers are lifted, and removes as many illegal pointer uses as inlining
//! and promotion to SSA can. [`clean_up`] runs afterwards, and removes what lifting left behind.
//! [`narrow_integers`] and [`drop_unused_widths`] spare kernels the features that only their pointers
//! needed. [`remove_dead_code`] and
//! [`remove_unused_items`] strip a module without changing what stays.
//!
//! No pass folds a specialization constant, reassociates floats or touches a volatile access.

mod aggregates;
mod dead;
mod effects;
mod known;
mod locals;
mod narrow;
mod prepare;
mod roots;
mod simplify;
mod stores;
mod widths;

pub use dead::{remove_dead_code, remove_unused_items};
pub use narrow::narrow_integers;
pub use prepare::{Prepared, prepare};
pub use simplify::clean_up;
pub use widths::drop_unused_widths;
