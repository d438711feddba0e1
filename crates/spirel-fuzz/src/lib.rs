//! Random programs with defined results, to check that legalizing keeps what a program computes.
//!
//! [`generate()`] makes the [`Case`] of a seed, [`Case::judge`] judges the legalizer on it, and
//! [`shrink()`] cuts a failing one down to a few instructions. `cargo xtask fuzz` does all three.
//!
//! ```
//! let cx = spirel::Context::new();
//! let case = spirel_fuzz::generate(&cx, 7);
//! assert_eq!(case.expected(&cx)?.buffers.len(), case.job.buffers.len());
//! # Ok::<(), spirel_fuzz::Failure>(())
//! ```

mod check;
mod file;
mod generate;
pub mod graphs;
mod shrink;
mod summary;

use spirel::Stage;
use spirel_ir::{Module, Target};
use spirel_testkit::Job;

pub use check::{Failure, Judges};
pub use generate::generate;
pub use shrink::shrink;
pub use summary::Summary;

/// A program with its inputs and its target.
#[derive(Clone, Debug)]
pub struct Case {
    /// The program.
    pub module: Module,
    /// Its inputs.
    pub job: Job,
    /// What it is legalized for.
    pub target: Target,
    /// The stages that it goes through. Leaving out an optional one gives the later ones harder input.
    pub stages: Vec<Stage>,
}
