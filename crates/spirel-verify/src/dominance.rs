//! Definitions dominate their uses, and blocks follow their dominators.

use spirel_ir::{Block, Cfg, Dominators, Edges, Function, Inst, SideTable};

use crate::checker::{Check, ensure};

/// Where the values met so far in a scan are defined.
pub(crate) struct Definitions<'a> {
    function: &'a Function,
    entry: Block,
    blocks: SideTable<Inst, Option<Block>>,
    /// Made only for a value that is used outside its block and not defined in the entry.
    graph: Option<(Cfg, Dominators)>,
    /// The uses in unreachable blocks that come before their definitions: the value, then its user.
    early_uses: Vec<(Inst, Inst)>,
}

impl<'a> Definitions<'a> {
    pub(crate) fn new(function: &'a Function, entry: Block) -> Self {
        let blocks = SideTable::filled(function.inst_count(), None);
        Self { function, entry, blocks, graph: None, early_uses: Vec::new() }
    }

    /// An instruction that is placed twice may tie its block into a ring.
    #[inline]
    pub(crate) fn check_fresh(&self, inst: Inst) -> Check {
        ensure!(
            self.blocks.get(inst) == Some(&None),
            "{inst:?} is placed twice, or belongs to another function"
        );
        Ok(())
    }

    #[inline]
    pub(crate) fn define(&mut self, inst: Inst, block: Block) {
        self.blocks[inst] = Some(block);
    }

    #[inline(always)]
    pub(crate) fn check_use(&mut self, value: Inst, user: Inst, block: Block) -> Check {
        match self.blocks.get(value) {
            Some(&Some(home)) if home == block || home == self.entry => Ok(()),
            Some(&home) => self.check_distant_use(value, home, user, block),
            None => Err("a value of another function is used".into()),
        }
    }

    #[inline(never)]
    fn check_distant_use(&mut self, value: Inst, home: Option<Block>, user: Inst, block: Block) -> Check {
        ensure!(self.function[value].op.is_live(), "a removed or forwarded value is used");
        let (cfg, dominators) = self.graph();
        match home {
            None if cfg.is_reachable(block) => return Err("a value is used before its definition".into()),
            None => self.early_uses.push((value, user)),
            Some(home) => ensure!(
                dominators.dominates(home, block) || !cfg.is_reachable(block),
                "a value is used where its definition does not dominate"
            ),
        }
        Ok(())
    }

    fn graph(&mut self) -> &(Cfg, Dominators) {
        self.graph.get_or_insert_with(|| {
            let cfg = Cfg::of(self.function, Edges::Executable);
            let dominators = Dominators::of(&cfg);
            (cfg, dominators)
        })
    }

    pub(crate) fn check_block_order(&mut self) -> Check {
        let function = self.function;
        let (_, dominators) = self.graph();
        let mut is_earlier = SideTable::filled(function.block_count(), false);
        for block in function.blocks() {
            let follows = dominators.parent(block).is_none_or(|parent| is_earlier[parent]);
            ensure!(follows, "a block comes before one that dominates it");
            is_earlier[block] = true;
        }
        Ok(())
    }

    /// Unreachable code may refer forward, but a pass that follows operands must still come to an end.
    pub(crate) fn check_early_uses(&self) -> Result<(), (Inst, &'static str)> {
        if self.early_uses.is_empty() {
            return Ok(());
        }
        let operands = |inst: Inst| self.function.args(inst).filter_map(|value| value.inst());
        // Absent until it is visited, then whether all its operands have been.
        let mut is_done: SideTable<Inst, Option<bool>> = SideTable::filled(self.blocks.len(), None);
        for &(value, user) in &self.early_uses {
            self.blocks[value].ok_or((user, "a value is used that is in no block"))?;
            let mut stack = Vec::new();
            let mut next = Some(value);
            while next.is_some() || !stack.is_empty() {
                match next.and_then(|inst| Some((inst, *is_done.get(inst)?))) {
                    Some((inst, None)) => {
                        is_done[inst] = Some(false);
                        stack.push((inst, operands(inst)));
                    }
                    Some((inst, Some(false))) => return Err((inst, "a value is computed from itself")),
                    _ => {}
                }
                next = stack.last_mut().and_then(|(_, rest)| rest.next());
                if let Some((inst, _)) = stack.pop_if(|_| next.is_none()) {
                    is_done[inst] = Some(true);
                }
            }
        }
        Ok(())
    }
}
