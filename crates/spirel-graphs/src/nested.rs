//! Random structured graphs, as a compiler makes them from nested statements.

use fastrand::Rng;

use crate::{Outline, Sketch};

const MAX_DEPTH: usize = 8;

pub(crate) fn generate(rng: &mut Rng, size: usize) -> Sketch {
    let mut writer = Writer { rng, size, sketch: Sketch::default() };
    let (entry, first) = (writer.block(), writer.block());
    writer.sketch.blocks[entry].targets.push(first);
    let mut block = first;
    while writer.sketch.blocks.len() < size {
        block = writer.statement(block, &Scope { exits: Vec::new(), may_return: true, depth: 0 });
    }
    writer.sketch
}

struct Writer<'a> {
    rng: &'a mut Rng,
    size: usize,
    sketch: Sketch,
}

#[derive(Clone)]
struct Scope {
    /// The merge and continue target of the innermost loop, then the merge of a switch within it.
    exits: Vec<usize>,
    may_return: bool,
    depth: usize,
}

impl Writer<'_> {
    fn block(&mut self) -> usize {
        self.sketch.blocks.push(Outline::default());
        self.sketch.blocks.len() - 1
    }

    /// Writes statements from `block` on, and returns the block that they end in.
    fn statements(&mut self, mut block: usize, scope: &Scope) -> usize {
        while self.sketch.blocks.len() < self.size && scope.depth < MAX_DEPTH && self.rng.u32(..5) < 3 {
            block = self.statement(block, &Scope { depth: scope.depth + 1, ..scope.clone() });
        }
        block
    }

    /// Writes statements that lead to `end` or else leave early.
    fn body(&mut self, block: usize, end: usize, scope: &Scope) {
        let last = self.statements(block, scope);
        self.sketch.blocks[last].targets = match (self.rng.u32(..10), self.rng.choice(&scope.exits)) {
            (0, _) if scope.may_return => Vec::new(),
            (1..4, Some(&exit)) => vec![exit],
            _ => vec![end],
        };
    }

    fn statement(&mut self, block: usize, scope: &Scope) -> usize {
        let merge = self.block();
        match (self.rng.u32(..10), self.rng.choice(&scope.exits)) {
            (0, Some(&exit)) => self.sketch.blocks[block].targets = vec![exit, merge],
            (0..6, _) => self.selection(block, merge, scope),
            (6..9, _) => self.repetition(block, merge, scope),
            _ => self.switch(block, merge, scope),
        }
        merge
    }

    fn selection(&mut self, header: usize, merge: usize, scope: &Scope) {
        let mut targets = vec![self.block(), if self.rng.bool() { self.block() } else { merge }];
        targets.iter().filter(|&&arm| arm != merge).for_each(|&arm| self.body(arm, merge, scope));
        self.rng.shuffle(&mut targets);
        self.sketch.blocks[header] = Outline { targets, merge: Some(merge), ..Outline::default() };
    }

    fn switch(&mut self, header: usize, merge: usize, scope: &Scope) {
        let cases: Vec<usize> = (0..self.rng.usize(1..5)).map(|_| self.block()).collect();
        let loop_exits = if scope.exits.len() < 2 { &[] } else { &scope.exits[..2] };
        let inner = Scope { exits: [loop_exits, &[merge]].concat(), ..scope.clone() };
        for (position, &case) in cases.iter().enumerate() {
            let next = cases.get(position + 1).filter(|_| self.rng.u32(..4) == 0);
            self.body(case, *next.unwrap_or(&merge), &inner);
        }
        let targets = if self.rng.bool() { [&[merge], &cases[..]].concat() } else { cases };
        self.sketch.blocks[header] =
            Outline { targets, is_switch: true, merge: Some(merge), ..Outline::default() };
    }

    fn repetition(&mut self, before: usize, merge: usize, scope: &Scope) {
        let [header, body, continuing] = [(); 3].map(|()| self.block());
        self.sketch.blocks[before].targets = vec![header];
        let targets = if self.rng.bool() { vec![body, merge] } else { vec![body] };
        self.sketch.blocks[header] =
            Outline { targets, merge: Some(merge), continue_target: Some(continuing), ..Outline::default() };
        self.body(body, continuing, &Scope { exits: vec![merge, continuing], ..scope.clone() });
        let mut latch = continuing;
        if self.rng.u32(..4) == 0 {
            latch =
                self.statements(latch, &Scope { exits: Vec::new(), may_return: false, depth: scope.depth });
        }
        self.sketch.blocks[latch].targets = if self.rng.bool() { vec![header, merge] } else { vec![header] };
    }
}
