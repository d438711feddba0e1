//! Random graphs: arbitrary ones, and structured ones that have been tampered with.

use fastrand::Rng;

use crate::{Sketch, nested};

impl Sketch {
    /// A random graph of up to 400 blocks. Most are small, as most faults show in small ones.
    pub fn random(rng: &mut Rng) -> Self {
        let size = match rng.u32(..100) {
            0..2 => rng.usize(100..400),
            2..12 => rng.usize(30..100),
            _ => rng.usize(2..30),
        };
        if rng.bool() {
            let mut sketch = arbitrary(rng, size);
            if rng.u32(..8) == 0 {
                sketch.scatter_merges(rng);
            }
            return sketch;
        }
        let mut sketch = Self::structured(rng, size);
        let kept = rng.u32(..=4);
        for block in sketch.blocks.iter_mut().filter(|_| rng.u32(..4) >= kept) {
            (block.merge, block.continue_target) = (None, None);
        }
        for _ in 0..rng.usize(..3) * size.div_ceil(30) {
            sketch.add_goto(rng);
        }
        sketch
    }

    /// A valid structured graph of about `size` blocks.
    pub fn structured(rng: &mut Rng, size: usize) -> Self {
        nested::generate(rng, size)
    }

    /// Makes one edge lead anywhere.
    fn add_goto(&mut self, rng: &mut Rng) {
        let count = self.blocks.len();
        let targets = &mut self.blocks[rng.usize(..count)].targets;
        if let Some(target) = rng.choice(targets) {
            *target = rng.usize(1..count);
        }
    }

    /// Adds merges that obey no rule.
    fn scatter_merges(&mut self, rng: &mut Rng) {
        let count = self.blocks.len();
        for (number, block) in self.blocks.iter_mut().enumerate() {
            if block.targets.len() == 2 && !block.is_switch && rng.bool() {
                block.merge = Some(rng.usize(number.max(1)..count));
                block.continue_target = rng.bool().then(|| rng.usize(number.max(1)..count));
            }
        }
    }
}

/// Each graph has its own mix of near and far, forward and backward edges.
fn arbitrary(rng: &mut Rng, size: usize) -> Sketch {
    let (backward, reach) = (rng.u32(..5), [2, 4, 8, size][rng.usize(..4)]);
    let mut sketch = Sketch::from_fn(size, |block| {
        let count = match rng.u32(..20) {
            _ if block + 1 == size => 0,
            0 if block > 0 => 0,
            0..6 => 1,
            6..18 => 2,
            _ => rng.usize(3..7),
        };
        let mut target = || match rng.u32(..10) {
            roll if roll < backward => block.saturating_sub(rng.usize(..reach)).max(1),
            7.. => block + 1,
            _ => (block + rng.usize(1..=reach)).min(size - 1),
        };
        (0..count).map(|_| target()).collect()
    });
    for block in &mut sketch.blocks {
        (block.is_switch, block.is_dead_end) = (rng.u32(..16) == 0, rng.u32(..8) == 0);
    }
    sketch
}
