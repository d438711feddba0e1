//! SPIR-V's rules for structured control flow, in one walk of the structural dominator tree.

use spirel_grammar::MAX_NESTING;
use spirel_ir::{Block, Cfg, Dominators, Edges, Function, Op, SideTable, View};

use crate::checker::{Check, Fault, ensure};

/// Checks a well-formed function with a body, and gives the first block at fault.
pub(crate) fn check(function: &Function) -> Result<(), (Block, Fault)> {
    let cfg = Cfg::of(function, Edges::Structural);
    let count = function.block_count();
    let mut walk = Walk {
        function,
        dominators: Dominators::of(&cfg),
        cfg: &cfg,
        facts: SideTable::filled(count, Facts::default()),
    };
    let rules = [Walk::nest, Walk::edges, Walk::header];
    for rule in rules {
        for &block in cfg.reverse_postorder() {
            rule(&mut walk, block).map_err(|fault| (block, fault))?;
        }
    }
    Ok(())
}

struct Walk<'a> {
    function: &'a Function,
    cfg: &'a Cfg,
    dominators: Dominators,
    facts: SideTable<Block, Facts>,
}

#[derive(Clone, Copy, Default)]
struct Facts {
    /// Where the block is, not counting a construct that it heads.
    place: Place,
    /// The switch that has it as a target, if it starts a case.
    case_of: Option<Block>,
    /// Of a case, the case that it falls through to.
    falls_to: Option<Block>,
    is_fallen_to: bool,
    /// Of a loop header, the source of its back edge.
    latch: Option<Block>,
    /// Whether an earlier header has it as a merge block or continue target.
    is_exit: bool,
}

/// The innermost constructs around a block, each by its first block.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
struct Place {
    header: Option<Block>,
    /// The case of `header`, if that is a switch.
    case: Option<Block>,
    /// The switch that a break may leave: none if a loop is nearer.
    switch: Option<Block>,
    loop_header: Option<Block>,
    /// The loop whose continue construct this is part of.
    continuing: Option<Block>,
    depth: usize,
}

impl Walk<'_> {
    fn merge_of(&self, header: Option<Block>) -> Option<Block> {
        self.function[header?].merge_targets().next()
    }

    fn continue_of(&self, header: Option<Block>) -> Option<Block> {
        Some(self.function[header?].loop_merge?.continue_target)
    }

    fn view(&self, block: Block) -> View<'_> {
        self.function[block].terminator.map_or(View::Other, |terminator| self.function.view(terminator))
    }

    fn is_switch(&self, block: Block) -> bool {
        self.function[block].terminator.is_some_and(|terminator| self.function[terminator].op == Op::Switch)
    }

    /// Where the terminator of a block is: inside the construct that the block heads, if any.
    fn inside(&self, block: Block) -> Place {
        let (data, outer) = (&self.function[block], self.facts[block].place);
        let inner = Place { header: Some(block), case: None, depth: outer.depth + 1, ..outer };
        match (data.loop_merge, data.selection_merge) {
            (Some(_), _) => Place { loop_header: Some(block), switch: None, ..inner },
            (_, Some(_)) if self.is_switch(block) => Place { switch: Some(block), ..inner },
            (_, Some(_)) => inner,
            _ => outer,
        }
    }

    /// Finds the place of a block from that of its immediate dominator.
    fn nest(&mut self, block: Block) -> Check {
        if let Some(parent) = self.dominators.parent(block) {
            let mut place = self.inside(parent);
            if self.merge_of(Some(parent)) == Some(block) {
                place = self.facts[parent].place;
            } else if self.continue_of(Some(parent)) == Some(block) {
                place.continuing = Some(parent);
            } else if self.facts[block].case_of == Some(parent) {
                place.case = Some(block);
            }
            self.facts[block].place = place;
        }
        ensure!(self.inside(block).depth <= MAX_NESTING, "constructs nest more than {MAX_NESTING} deep");
        let is_dominated = |target| target == block || self.dominators.parent(target) == Some(block);
        let dominates = self.function[block].merge_targets().all(is_dominated);
        ensure!(dominates, "a header does not dominate its merge block or continue target");
        if self.is_switch(block) {
            ensure!(self.function[block].selection_merge.is_some(), "a switch has no merge");
            for target in self.function[block].successors() {
                if self.merge_of(Some(block)) != Some(target) {
                    ensure!(is_dominated(target), "a switch does not dominate one of its cases");
                    self.facts[target].case_of = Some(block);
                }
            }
        }
        Ok(())
    }

    fn edges(&mut self, block: Block) -> Check {
        let data = &self.function[block];
        let place = self.inside(block);
        let returns = data.edges.is_empty() && data.merge_targets().next().is_none();
        ensure!(!returns || place.continuing.is_none(), "a continue construct must end in its back edge");
        data.merge_targets().for_each(|target| self.facts[target].is_exit = true);
        let goes_onward = |&target: &Block| {
            let Facts { is_exit, case_of, .. } = self.facts[target];
            !is_exit && case_of.is_none() && self.cfg.position(target) > self.cfg.position(block)
        };
        let forks = data.successors().filter(goes_onward).count() > 1;
        ensure!(!forks || data.selection_merge.is_some(), "a conditional branch needs a merge");
        data.successors().try_for_each(|target| self.edge(block, place, target))
    }

    fn edge(&mut self, block: Block, place: Place, target: Block) -> Check {
        if self.cfg.position(target) <= self.cfg.position(block) {
            return self.back_edge(block, place, target);
        }
        let is_continuing = place.continuing.is_some() && place.continuing == place.loop_header;
        if Some(target) == self.merge_of(place.loop_header) {
            let is_latch = self.function[block].successors().any(|it| Some(it) == place.loop_header);
            ensure!(
                !is_continuing || is_latch,
                "only the back-edge block can break from a continue construct"
            );
            return Ok(());
        }
        let exits =
            [self.merge_of(place.header), self.merge_of(place.switch), self.continue_of(place.loop_header)];
        let there = self.facts[target].place;
        if exits.contains(&Some(target)) || there == place || self.facts[target].case_of == Some(block) {
            return Ok(());
        }
        let is_sibling = there.case == Some(target) && there.header == place.header;
        let case =
            place.case.filter(|_| is_sibling).ok_or("a branch enters or leaves a construct sideways")?;
        if self.facts[case].falls_to != Some(target) {
            let is_second = self.facts[case].falls_to.replace(target).is_some();
            let is_shared = std::mem::replace(&mut self.facts[target].is_fallen_to, true);
            ensure!(!is_second && !is_shared, "cases must fall through in chains");
        }
        Ok(())
    }

    fn back_edge(&mut self, block: Block, place: Place, header: Block) -> Check {
        let continue_target = self.continue_of(Some(header)).ok_or("a back edge leads to no loop header")?;
        let is_continuing =
            if continue_target == header { block == header } else { place.continuing == Some(header) };
        ensure!(
            is_continuing && place.header == Some(header),
            "a back edge must end the loop's continue construct"
        );
        ensure!(self.facts[header].latch.replace(block).is_none(), "a loop has two back edges");
        Ok(())
    }

    fn header(&mut self, block: Block) -> Check {
        let has_latch = self.function[block].loop_merge.is_none() || self.facts[block].latch.is_some();
        ensure!(has_latch, "a loop has no back edge");
        let View::Switch { default, cases, .. } = self.view(block) else { return Ok(()) };
        let target = |edge: usize| self.function[block].edges[edge].target;
        let mut order: Vec<Block> = cases.iter().map(|(_, edge)| target(edge)).collect();
        order.dedup();
        let unlisted_default = Some(target(default)).filter(|default| !order.contains(default));
        for (position, &case) in
            order.iter().enumerate().filter(|&(_, &it)| self.facts[it].case_of == Some(block))
        {
            let next = match self.facts[case].falls_to {
                Some(next) if Some(next) == unlisted_default => self.facts[next].falls_to,
                next => next,
            };
            let follows = next.is_none() || next == order.get(position + 1).copied();
            ensure!(follows, "a case must fall through to the next one listed");
        }
        Ok(())
    }
}
