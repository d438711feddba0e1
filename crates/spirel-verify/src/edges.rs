//! Terminators, the edges that they name, and the merge annotations that are present.

use smallvec::{SmallVec, smallvec};
use spirel_ir::spirv::Capability;
use spirel_ir::{Block, BlockData, Edge, Function, Handle, Inst, Op, Operand, TypeKind, Value, View, fold};

use crate::body::Scan;
use crate::checker::{Check, Checker, Fault, MISSHAPEN, Operation, ensure};
use crate::types::Class;

/// What the walk over a function's blocks has learnt of one.
#[derive(Clone, Copy, Default)]
struct Marks {
    is_listed: bool,
    is_visited: bool,
    /// Whether a path of blocks in ascending order leads to it from the entry.
    is_reached: bool,
    is_merge_target: bool,
    last_source: Option<Block>,
}

impl Checker<'_> {
    /// Checks what building a graph of the function relies on. Returns whether every reachable block
    /// is reached in ascending order, which proves that it follows its dominators.
    pub(crate) fn graph(&self, function: &Function, entry: Block) -> Result<bool, (Option<Inst>, Fault)> {
        let mut marks: SmallVec<[Marks; 32]> = smallvec![Marks::default(); function.block_count()];
        for block in function.blocks() {
            if std::mem::replace(&mut marks[block.index()].is_listed, true) {
                return Err((None, "a block is listed twice".into()));
            }
        }
        marks[entry.index()].is_reached = true;
        let mut is_ascending = true;
        for block in function.blocks() {
            let data = &function[block];
            let terminator = data.terminator.filter(|it| it.index() < function.inst_count());
            let terminator = terminator.ok_or_else(|| (None, "a block has no terminator".into()))?;
            is_ascending &= targets(block, data, entry, &mut marks).map_err(|it| (Some(terminator), it))?;
            self.merges(function, block, terminator, &mut marks).map_err(|it| (Some(terminator), it))?;
        }
        if !function[entry].params.is_empty() {
            return Err((None, "the entry block has parameters".into()));
        }
        Ok(is_ascending)
    }

    fn merges(&self, function: &Function, block: Block, terminator: Inst, marks: &mut [Marks]) -> Check {
        let data = &function[block];
        let branches = match (data.loop_merge, data.selection_merge) {
            (None, None) => return Ok(()),
            (Some(_), Some(_)) => return Err("a block heads both a loop and a selection".into()),
            (Some(_), None) => [Op::BranchConditional, Op::Branch],
            (None, Some(_)) => [Op::BranchConditional, Op::Switch],
        };
        ensure!(
            branches.iter().any(|&op| function[terminator].op == op),
            "the merge has the wrong kind of branch"
        );
        for (position, target) in data.merge_targets().enumerate() {
            let mark = marks.get_mut(target.index()).filter(|mark| mark.is_listed);
            let mark = mark.ok_or("a merge names a block that the function lacks")?;
            let is_own_continue = position == 1 && target == block;
            // In a kernel, merges are hints that structurizing drops.
            if is_own_continue || self.module.has_capability(Capability::Kernel) {
                continue;
            }
            ensure!(
                target != block && Some(target) != function.entry(),
                "a merge must come after its header"
            );
            let is_shared = std::mem::replace(&mut mark.is_merge_target, true);
            ensure!(!is_shared, "a block is the merge or continue target of two constructs");
        }
        Ok(())
    }
}

/// Checks where the edges of a block lead. Returns false if one is the first to reach an earlier block.
#[inline]
fn targets(block: Block, data: &BlockData, entry: Block, marks: &mut [Marks]) -> Check<bool> {
    marks[block.index()].is_visited = true;
    let (is_reached, mut is_ascending) = (marks[block.index()].is_reached, true);
    for target in data.successors() {
        let mark = marks.get_mut(target.index()).filter(|mark| mark.is_listed);
        let mark = mark.ok_or("a branch leads to a block that the function lacks")?;
        ensure!(target != entry, "a branch leads to the entry block");
        ensure!(mark.last_source.replace(block) != Some(block), "a block has two edges to one target");
        is_ascending &= !is_reached || mark.is_reached || !mark.is_visited;
        mark.is_reached |= is_reached;
    }
    Ok(is_ascending)
}

impl Scan<'_, '_> {
    pub(crate) fn terminator(&mut self, block: Block, inst: Inst, operation: Operation<'_>) -> Check {
        let data = &self.function[block];
        let mut is_named: SmallVec<[bool; 16]> = smallvec![false; data.edges.len()];
        for &operand in operation.operands {
            match operand {
                Operand::Edge(edge) => {
                    *is_named.get_mut(edge as usize).ok_or("a branch names no edge")? = true
                }
                _ => self.operand(block, inst, operand)?,
            }
        }
        ensure!(is_named.iter().all(|&it| it), "the block has an edge that its terminator does not name");
        for edge in &data.edges {
            self.arguments(block, inst, edge)?;
        }
        let controls = data.loop_merge.map_or(&[][..], |merge| self.function.list(merge.control));
        ensure!(controls.iter().all(|it| it.literal().is_some()), "loop controls must be literals");
        self.branch_operands(operation, data.edges.len())
    }

    fn arguments(&mut self, block: Block, terminator: Inst, edge: &Edge) -> Check {
        let params = &self.function[edge.target].params;
        let count = edge.args.len();
        ensure!(count == params.len(), "an edge has {count} arguments for {} parameters", params.len());
        for (&arg, &param) in edge.args.iter().zip(params) {
            self.operand(block, terminator, arg.into())?;
            // A parameter without a type is reported in its own block.
            if let Some(ty) =
                (param.index() < self.function.inst_count()).then(|| self.function[param].ty).flatten()
            {
                self.checker.expect("the argument of an edge", arg, ty)?;
            }
        }
        Ok(())
    }

    fn branch_operands(&mut self, operation: Operation<'_>, edges: usize) -> Check {
        let checker = &mut *self.checker;
        match (operation.view(), operation.operands) {
            (View::Jump, [Operand::Edge(_)]) => {}
            (
                View::Branch { condition, .. },
                [_, _, _] | [_, _, _, Operand::Literal(_), Operand::Literal(_)],
            ) => {
                ensure!(checker.shape_of(condition)?.is_scalar(Class::Bool), "the condition must be a bool");
            }
            (View::Switch { selector, cases, .. }, [_, _, words @ ..]) => {
                checker.cases(selector, cases.iter().map(|(number, _)| number).collect(), words)?;
            }
            (View::Return { value }, [] | [_]) if edges == 0 => {
                let result = self.function.result_type(checker.cx);
                let is_void = checker.cx.kind(result) == TypeKind::Void;
                ensure!(is_void == value.is_none(), "the function returns {}", checker.name(result));
                value.map_or(Ok(()), |value| checker.expect("the value returned", value, result))?;
            }
            _ => {
                let branches = [Op::Branch, Op::BranchConditional, Op::Switch, Op::Return, Op::ReturnValue];
                ensure!(edges == 0 && branches.iter().all(|&op| operation.op != op), "{MISSHAPEN}");
            }
        }
        Ok(())
    }
}

impl Checker<'_> {
    fn cases(&mut self, selector: Value, mut numbers: SmallVec<[u64; 16]>, words: &[Operand]) -> Check {
        self.expect_integer("the selector", selector)?;
        let width = u32::from(self.shape_of(selector)?.width);
        let length = width.div_ceil(32) as usize + 1;
        let is_case = |case: &[Operand]| matches!(case, [.., Operand::Edge(_)]);
        let fits = words.len() == numbers.len() * length && words.chunks(length).all(is_case);
        ensure!(fits, "the cases must be numbers as wide as the selector");
        numbers.iter_mut().for_each(|number| *number = fold::truncate(*number, width));
        numbers.sort_unstable();
        ensure!(numbers.is_sorted_by(|a, b| a < b), "two cases have the same value");
        Ok(())
    }
}
