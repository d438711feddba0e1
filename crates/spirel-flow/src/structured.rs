//! Tells whether a function obeys SPIR-V's construct rules, in one walk and without dominators.
//!
//! A block belongs to the scope that first reaches it. Every later edge to it must come from the
//! same scope, or be one of the exits that the rules allow.

mod unreached;

use smallvec::{SmallVec, smallvec};
use spirel_grammar::MAX_NESTING;
use spirel_ir::{Block, Function, Handle, Op, View};

/// Whether a function's control flow is structured as Vulkan demands.
pub fn is_structured(function: &Function) -> bool {
    let Some(entry) = function.entry() else { return true };
    if function.next_block(entry).is_none() {
        return function[entry].edges.is_empty() && function[entry].merge_targets().next().is_none();
    }
    let mut walk = Walk {
        function,
        marks: smallvec![Mark::default(); function.block_count()],
        scopes: smallvec![Scope::default()],
        stack: SmallVec::new(),
        switches_that_fall: SmallVec::new(),
    };
    walk.run(entry).is_some()
}

/// The top level of the function, a selection, a case, a loop body or a continue construct.
#[derive(Clone, Copy, Default)]
struct Scope {
    merge: Option<Block>,
    switch_merge: Option<Block>,
    loop_merge: Option<Block>,
    continue_target: Option<Block>,
    /// In a continue construct, the loop's header and merge, until the back edge is found.
    back_edge: Option<(Block, Block)>,
    /// In a case, the header of the switch.
    switch: Option<Block>,
    falls_to: Option<Block>,
    is_fallen_into: bool,
    is_within_continue: bool,
    depth: u16,
}

#[derive(Clone, Copy, Default)]
struct Mark {
    scope: u32,
    role: Role,
    state: State,
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
enum Role {
    #[default]
    Unclaimed,
    Plain,
    Case,
    /// The entry, a merge block or a continue target: no ordinary edge may lead to it.
    Reserved,
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
enum State {
    #[default]
    New,
    Open,
    Done,
}

/// Each method gives `None` as soon as a rule is broken.
struct Walk<'a> {
    function: &'a Function,
    marks: SmallVec<[Mark; 64]>,
    scopes: SmallVec<[Scope; 16]>,
    /// A block to visit, or with `true` one whose visit has ended.
    stack: SmallVec<[(Block, bool); 64]>,
    switches_that_fall: SmallVec<[Block; 4]>,
}

fn require(rule: bool) -> Option<()> {
    rule.then_some(())
}

impl Walk<'_> {
    fn run(&mut self, entry: Block) -> Option<()> {
        require(self.function[entry].loop_merge.is_none())?;
        self.claim(entry, 0, Role::Reserved)?;
        while let Some((block, has_ended)) = self.stack.pop() {
            let state = &mut self.marks[block.index()].state;
            if has_ended {
                *state = State::Done;
            } else if *state == State::New {
                *state = State::Open;
                self.stack.push((block, true));
                self.visit(block)?;
            }
        }
        self.switches_that_fall.sort_unstable();
        self.switches_that_fall.dedup();
        self.switches_that_fall.iter().try_for_each(|&header| self.check_case_order(header))?;
        self.check_unreached()
    }

    fn claim(&mut self, block: Block, scope: usize, role: Role) -> Option<()> {
        let mark = &mut self.marks[block.index()];
        require(mark.role == Role::Unclaimed)?;
        (mark.scope, mark.role) = (scope as u32, role);
        self.stack.push((block, false));
        Some(())
    }

    /// The scope that a claimed block is in.
    fn scope_of(&self, block: Block) -> usize {
        self.marks[block.index()].scope as usize
    }

    fn add_scope(&mut self, scope: Scope) -> Option<usize> {
        require(usize::from(scope.depth) <= MAX_NESTING)?;
        self.scopes.push(scope);
        Some(self.scopes.len() - 1)
    }

    fn visit(&mut self, block: Block) -> Option<()> {
        let data = &self.function[block];
        let op = self.function[data.terminator?].op;
        let mut scope = self.scope_of(block);
        require(!data.edges.is_empty() || !self.scopes[scope].is_within_continue)?;
        if let Some(selection) = data.selection_merge {
            self.claim(selection.merge, scope, Role::Reserved)?;
            let outer = self.scopes[scope];
            let inner = Scope { merge: Some(selection.merge), back_edge: None, switch: None, ..outer };
            let inner = Scope { depth: outer.depth + 1, falls_to: None, is_fallen_into: false, ..inner };
            if op == Op::Switch {
                return self.open_cases(block, inner);
            }
            require(op == Op::BranchConditional)?;
            scope = self.add_scope(inner)?;
        } else if let Some(annotation) = data.loop_merge {
            require(!data.edges.is_empty())?;
            scope = self.open_loop(block, annotation.merge, annotation.continue_target)?;
        }
        require(op != Op::Switch)?;
        if let Some((header, merge)) = self.scopes[scope].back_edge
            && data.successors().any(|target| target == header)
        {
            self.scopes[scope].back_edge = None;
            return require(data.successors().all(|target| target == header || target == merge));
        }
        let mut onward = 0;
        for target in data.successors() {
            onward += usize::from(self.follow(scope, target)?);
        }
        // `spirv-val` also accepts a fork to a block that an earlier branch names, but drivers do not.
        require(onward < 2 || data.selection_merge.is_some())
    }

    fn open_cases(&mut self, header: Block, inner: Scope) -> Option<()> {
        for target in self.function[header].successors().filter(|&target| Some(target) != inner.merge) {
            let case = self.add_scope(Scope { switch_merge: inner.merge, switch: Some(header), ..inner })?;
            self.claim(target, case, Role::Case)?;
        }
        Some(())
    }

    /// Returns the scope that the header's own edges start in.
    fn open_loop(&mut self, header: Block, merge: Block, continue_target: Block) -> Option<usize> {
        let scope = self.scope_of(header);
        let Scope { depth, is_within_continue, .. } = self.scopes[scope];
        let blank = Scope { depth: depth + 1, ..Scope::default() };
        self.claim(merge, scope, Role::Reserved)?;
        let back_edge = Some((header, merge));
        let continuing = self.add_scope(Scope { back_edge, is_within_continue: true, ..blank })?;
        if continue_target == header {
            require(self.function[header].successors().any(|target| target == header))?;
            return Some(continuing);
        }
        self.claim(continue_target, continuing, Role::Reserved)?;
        let (loop_merge, continue_target) = (Some(merge), Some(continue_target));
        self.add_scope(Scope { loop_merge, continue_target, is_within_continue, ..blank })
    }

    /// Checks one edge, and tells whether it stays in its scope.
    fn follow(&mut self, scope: usize, target: Block) -> Option<bool> {
        let Scope { merge, switch_merge, loop_merge, continue_target, .. } = self.scopes[scope];
        if [merge, switch_merge, loop_merge, continue_target].contains(&Some(target)) {
            return Some(false);
        }
        let mark = self.marks[target.index()];
        match mark.role {
            Role::Unclaimed => self.claim(target, scope, Role::Plain)?,
            Role::Plain if mark.scope as usize == scope && mark.state != State::Open => {
                self.stack.push((target, false));
            }
            Role::Case => return self.fall_through(scope, target).map(|()| false),
            Role::Plain | Role::Reserved => return None,
        }
        Some(true)
    }

    fn fall_through(&mut self, scope: usize, target: Block) -> Option<()> {
        let (header, next) = (self.scopes[scope].switch?, self.scope_of(target));
        require(next != scope && self.scopes[next].switch == Some(header))?;
        if let Some(known) = self.scopes[scope].falls_to.replace(target) {
            return require(known == target);
        }
        self.switches_that_fall.push(header);
        require(!std::mem::replace(&mut self.scopes[next].is_fallen_into, true))
    }

    /// A case must be listed just before the one that it falls into. An unlisted default is skipped over.
    fn check_case_order(&self, header: Block) -> Option<()> {
        let data = &self.function[header];
        let View::Switch { default, cases, .. } = self.function.view(data.terminator?) else { return None };
        let default = data.edges[default].target;
        let mut listed: Vec<Block> = cases.iter().map(|(_, edge)| data.edges[edge].target).collect();
        listed.dedup();
        let unlisted = Some(default).filter(|default| !listed.contains(default));
        let falls_to = |case: Block| {
            self.scopes[self.scope_of(case)].falls_to.filter(|_| self.marks[case.index()].role == Role::Case)
        };
        require(listed.iter().enumerate().all(|(position, &case)| {
            let next = falls_to(case)
                .and_then(|next| if Some(next) == unlisted { falls_to(next) } else { Some(next) });
            next.is_none_or(|next| listed.get(position + 1) == Some(&next))
        }))
    }

    /// In unreachable code a header's merge is its alone, and only a loop header closes a cycle.
    fn check_unreached(&mut self) -> Option<()> {
        let mut may_have_cycle = false;
        for block in self.function.blocks() {
            if self.marks[block.index()].state == State::Done {
                continue;
            }
            self.marks[block.index()].state = State::Open;
            let data = &self.function[block];
            require(data.merge_targets().next() != Some(block))?;
            require(
                data.loop_merge.is_none_or(|it| self.marks[it.continue_target.index()].state != State::Done),
            )?;
            for target in data.merge_targets().filter(|&target| target != block) {
                let role = std::mem::replace(&mut self.marks[target.index()].role, Role::Reserved);
                require(role != Role::Reserved)?;
            }
            let mut targets = data.successors().chain(data.merge_targets());
            may_have_cycle |= targets.any(|target| self.marks[target.index()].state == State::Open);
        }
        require(!may_have_cycle || unreached::only_loops_close_cycles(self.function))
    }
}
