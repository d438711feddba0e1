//! Control-flow graphs as programs that can be run: the inputs of the structurizer's tests.
//!
//! A [`Sketch`] is a bare graph, [random](Sketch::random) or of one of the [`SHAPES`] that make
//! structurizers slow. [`Program::of`] fills its blocks with values that cross between them.

mod nested;
mod program;
mod random;
mod shapes;

pub use program::Program;
pub use shapes::{SHAPES, Shape};

/// A control-flow graph. Its blocks are numbered, and the first is the entry.
#[derive(Clone, Debug, Default)]
pub struct Sketch {
    /// The blocks.
    pub blocks: Vec<Outline>,
}

/// One block of a [`Sketch`].
#[derive(Clone, Debug, Default)]
pub struct Outline {
    /// Where its terminator leads. A switch may repeat a target, and its default comes first.
    pub targets: Vec<usize>,
    /// Whether it ends in a switch even with fewer than three targets.
    pub is_switch: bool,
    /// Whether it ends in `OpUnreachable` rather than a return, if it has no targets.
    pub is_dead_end: bool,
    /// Its merge block.
    pub merge: Option<usize>,
    /// Its continue target, which makes the merge that of a loop.
    pub continue_target: Option<usize>,
}

impl Sketch {
    /// A graph without merges, from the targets of each of `count` blocks.
    pub fn from_fn(count: usize, targets: impl FnMut(usize) -> Vec<usize>) -> Self {
        Self {
            blocks: (0..count)
                .map(targets)
                .map(|targets| Outline { targets, ..Outline::default() })
                .collect(),
        }
    }
}
