//! Families of graphs that make structurizers slow, or their output deep or large.

use crate::Sketch;

/// A family of graphs.
#[derive(Clone, Copy, Debug)]
pub struct Shape {
    /// Its name.
    pub name: &'static str,
    /// The member with this many of what the name says.
    pub sketch: fn(usize) -> Sketch,
}

/// Every family.
pub const SHAPES: [Shape; 12] = [
    Shape { name: "checks with one failure block", sketch: shared_checks },
    Shape { name: "checks with their own failure blocks", sketch: own_checks },
    Shape { name: "checks in a loop", sketch: checks_in_loop },
    Shape { name: "sequential ifs", sketch: sequential_ifs },
    Shape { name: "sequential loops with checks", sketch: sequential_loops },
    Shape { name: "nested ifs", sketch: nested_ifs },
    Shape { name: "nested loops", sketch: nested_loops },
    Shape { name: "overlapping skips", sketch: overlapping_skips },
    Shape { name: "switch cases", sketch: |size| switch(size, |_| size + 1) },
    Shape { name: "cases that fall through", sketch: |size| switch(size, |case| case + 1) },
    Shape { name: "sequential switches", sketch: sequential_switches },
    Shape { name: "blocks in an irreducible tangle", sketch: tangle },
];

fn shared_checks(size: usize) -> Sketch {
    Sketch::from_fn(size + 2, |block| if block < size { vec![block + 1, size + 1] } else { vec![] })
}

fn own_checks(size: usize) -> Sketch {
    let checks = |block| block % 2 == 0 && block < 2 * size;
    Sketch::from_fn(2 * size + 1, |block| if checks(block) { vec![block + 1, block + 2] } else { vec![] })
}

fn checks_in_loop(size: usize) -> Sketch {
    Sketch::from_fn(2 * size + 3, |block| match block {
        0 => vec![1],
        _ if block == 2 * size + 1 => vec![1, block + 1],
        _ if block % 2 == 1 => vec![block + 1, block + 2],
        _ => vec![],
    })
}

fn sequential_ifs(size: usize) -> Sketch {
    Sketch::from_fn(2 * size + 1, |block| match block {
        _ if block == 2 * size => vec![],
        _ if block % 2 == 0 => vec![block + 1, block + 2],
        _ => vec![block + 1],
    })
}

fn sequential_loops(size: usize) -> Sketch {
    Sketch::from_fn(2 * size + 3, |block| match block {
        0 => vec![1],
        _ if block > 2 * size => vec![],
        _ if block % 2 == 1 => vec![block + 1, 2 * size + 2],
        _ => vec![block - 1, block + 1],
    })
}

/// Also the ladder of `goto`s with which C undoes what it has set up.
fn nested_ifs(size: usize) -> Sketch {
    Sketch::from_fn(2 * size + 1, |block| match block {
        _ if block < size => vec![block + 1, 2 * size - block],
        _ if block < 2 * size => vec![block + 1],
        _ => vec![],
    })
}

/// Each level may also leave the whole nest.
fn nested_loops(size: usize) -> Sketch {
    Sketch::from_fn(2 * size + 2, |block| match block {
        0 => vec![1],
        _ if block <= size => vec![block + 1, 2 * size + 1],
        _ if block <= 2 * size => vec![2 * size + 1 - block, block + 1],
        _ => vec![],
    })
}

fn overlapping_skips(size: usize) -> Sketch {
    Sketch::from_fn(size + 2, |block| (block + 1..size + 2).take(2).collect())
}

fn switch(size: usize, after_case: impl Fn(usize) -> usize) -> Sketch {
    Sketch::from_fn(size + 2, |block| match block {
        0 => (1..=size).collect(),
        _ if block <= size => vec![after_case(block)],
        _ => vec![],
    })
}

/// Each has one case that goes on to the next, as a chain of `match`es that return early does.
fn sequential_switches(size: usize) -> Sketch {
    let chooses = |block| block % 2 == 0 && block < 2 * size;
    Sketch::from_fn(2 * size + 2, |block| {
        if chooses(block) { vec![block + 1, block + 2, 2 * size + 1] } else { vec![] }
    })
}

fn tangle(size: usize) -> Sketch {
    let mut rng = fastrand::Rng::with_seed(0);
    Sketch::from_fn(size + 1, |block| if block < size { vec![block + 1, rng.usize(1..size)] } else { vec![] })
}
