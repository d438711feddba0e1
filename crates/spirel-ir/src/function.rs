//! A function: instructions, blocks and edges, and the ways to read them.

mod edit;
mod prune;
mod sampled;
mod sweep;

use std::iter::successors;

use smallvec::SmallVec;
use spirv::FunctionControl;

use crate::{
    Attrs, Context, Loc, Opcode, Operand, Str, Table, Type, TypeKind, Value, Variable, View, handle,
};

handle! {
    /// An instruction, parameter or local variable of a function, and the value that it defines.
    pub struct Inst;
}

handle! {
    /// A basic block of a function.
    pub struct Block;
}

/// A function's signature and body. One without blocks is a declaration.
#[derive(Clone, Debug)]
pub struct Function {
    /// The function type.
    pub ty: Type,
    /// Inlining and purity hints.
    pub control: FunctionControl,
    /// The decorations.
    pub attrs: Attrs,
    /// Where it was declared.
    pub loc: Option<Loc>,
    /// Its `OpFunctionParameter`s.
    pub params: SmallVec<[Inst; 4]>,
    /// Its local variables.
    pub variables: Vec<Inst>,
    /// The names of its values.
    pub names: Vec<(Inst, Str)>,
    insts: Table<Inst, InstData>,
    blocks: Table<Block, BlockData>,
    pool: Vec<Operand>,
    entry: Option<Block>,
    has_forwards: bool,
    /// Whether a variable or a block parameter may have been removed.
    has_removals: bool,
}

/// One instruction.
#[derive(Clone, Copy, Debug)]
pub struct InstData {
    /// The opcode.
    pub op: Opcode,
    /// The result type.
    pub ty: Option<Type>,
    /// The decorations of the result.
    pub attrs: Attrs,
    /// Where it came from.
    pub loc: Option<Loc>,
    operands: OperandList,
    next: Option<Inst>,
}

const _: () = assert!(size_of::<InstData>() == 28 && !std::mem::needs_drop::<InstData>());

/// A run of operands in a function's pool.
#[derive(Clone, Copy, Debug, Default)]
pub struct OperandList {
    start: u32,
    len: u32,
}

/// One basic block.
#[derive(Clone, Debug, Default)]
pub struct BlockData {
    /// The values that arrive along its incoming edges.
    pub params: SmallVec<[Inst; 4]>,
    /// The terminator, which is not in the list of instructions. Only an unfinished block has none.
    pub terminator: Option<Inst>,
    /// The distinct targets of the terminator, which names each by an [`Operand::Edge`].
    pub edges: SmallVec<[Edge; 2]>,
    /// Makes the block a loop header. It stays with the head when the block is split.
    pub loop_merge: Option<LoopMerge>,
    /// Makes the terminator open a selection. It goes with the tail when the block is split.
    pub selection_merge: Option<SelectionMerge>,
    /// The name of its label.
    pub name: Option<Str>,
    /// The decorations of its label.
    pub attrs: Attrs,
    first: Option<Inst>,
    next: Option<Block>,
}

/// A way from one block to another.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Edge {
    /// Where it leads.
    pub target: Block,
    /// One value for each parameter of the target.
    pub args: SmallVec<[Value; 4]>,
}

/// An `OpLoopMerge`.
#[derive(Clone, Copy, Debug)]
pub struct LoopMerge {
    /// Where control goes after the loop.
    pub merge: Block,
    /// Where control goes to start the next iteration.
    pub continue_target: Block,
    /// The loop control mask and its parameters. An empty list stands for `None`.
    pub control: OperandList,
}

/// An `OpSelectionMerge`.
#[derive(Clone, Copy, Debug)]
pub struct SelectionMerge {
    /// Where the branches meet again.
    pub merge: Block,
    /// The selection control mask.
    pub control: spirv::SelectionControl,
}

impl OperandList {
    /// Whether it has no operands.
    #[inline]
    pub fn is_empty(self) -> bool {
        self.len == 0
    }
}

impl Edge {
    /// An edge with arguments.
    pub fn new(target: Block, args: impl IntoIterator<Item = Value>) -> Self {
        Self { target, args: args.into_iter().collect() }
    }
}

impl From<Block> for Edge {
    #[inline]
    fn from(target: Block) -> Self {
        Self { target, args: SmallVec::new() }
    }
}

impl BlockData {
    /// The blocks that its terminator can branch to.
    #[inline]
    pub fn successors(&self) -> impl DoubleEndedIterator<Item = Block> {
        self.edges.iter().map(|edge| edge.target)
    }

    /// The merge block and continue target that its annotations name.
    #[inline]
    pub fn merge_targets(&self) -> impl DoubleEndedIterator<Item = Block> + use<> {
        let merge = self.loop_merge.map(|it| it.merge).or(self.selection_merge.map(|it| it.merge));
        merge.into_iter().chain(self.loop_merge.map(|it| it.continue_target))
    }
}

impl Function {
    /// A function of type `ty` with no parameters yet and no blocks.
    pub fn new(ty: Type) -> Self {
        Self::with_capacity(ty, 0, 0, 0)
    }

    /// The same, with room for a body of known size.
    pub fn with_capacity(ty: Type, insts: usize, operands: usize, blocks: usize) -> Self {
        Self {
            ty,
            control: FunctionControl::NONE,
            attrs: Attrs::NONE,
            loc: None,
            params: SmallVec::new(),
            variables: Vec::new(),
            names: Vec::new(),
            insts: Table::with_capacity(insts),
            blocks: Table::with_capacity(blocks),
            pool: Vec::with_capacity(operands),
            entry: None,
            has_forwards: false,
            has_removals: false,
        }
    }

    /// A function with its parameters and an empty entry block, ready for a [`Builder`](crate::Builder).
    pub fn define(cx: &Context, result: Type, params: &[Type]) -> Self {
        let mut function = Self::new(cx.function_type(result, params.iter().copied()));
        for &ty in params {
            function.add_param(ty);
        }
        function.add_block(None);
        function
    }

    /// The type that it returns.
    #[inline]
    pub fn result_type(&self, cx: &Context) -> Type {
        match cx.kind(self.ty) {
            TypeKind::Function { result, .. } => result,
            other => panic!("a function of type {other:?}"),
        }
    }

    /// The first block, unless this is a declaration.
    #[inline]
    pub fn entry(&self) -> Option<Block> {
        self.entry
    }

    /// The size of a side table of instructions.
    #[inline]
    pub fn inst_count(&self) -> usize {
        self.insts.len()
    }

    /// The size of a side table of blocks.
    #[inline]
    pub fn block_count(&self) -> usize {
        self.blocks.len()
    }

    /// The blocks in order.
    #[inline]
    pub fn blocks(&self) -> impl Iterator<Item = Block> + Clone {
        successors(self.entry, |&block| self.next_block(block))
    }

    /// The block that follows another in order.
    #[inline]
    pub fn next_block(&self, block: Block) -> Option<Block> {
        self.blocks[block].next
    }

    /// The instructions of a block, without its parameters and its terminator.
    #[inline]
    pub fn insts(&self, block: Block) -> impl Iterator<Item = Inst> + Clone {
        successors(self.next_inst(block, None), move |&inst| self.next_inst(block, Some(inst)))
    }

    /// The instructions of a block, then its terminator.
    #[inline]
    pub fn body(&self, block: Block) -> impl Iterator<Item = Inst> + Clone {
        self.insts(block).chain(self.blocks[block].terminator)
    }

    /// The live instruction that follows `after` in a block, or its first one.
    #[inline]
    pub fn next_inst(&self, block: Block, after: Option<Inst>) -> Option<Inst> {
        let mut inst = after.map_or_else(|| self.blocks[block].first, |after| self.insts[after].next)?;
        while !self.insts[inst].op.is_live() {
            inst = self.insts[inst].next?;
        }
        Some(inst)
    }

    /// Every live instruction, parameter and variable in the order of creation. This is the fastest
    /// scan, for when neither the block nor the order matters.
    #[inline]
    pub fn all_insts(&self) -> impl Iterator<Item = (Inst, &InstData)> {
        self.insts.iter().filter(|(_, data)| data.op.is_live())
    }

    /// Whether any live instruction has an opcode.
    #[inline]
    pub fn has_op(&self, op: spirv::Op) -> bool {
        // With no early exit there is no branch for each instruction.
        self.insts.values().iter().fold(false, |found, data| found | (data.op == op))
    }

    /// The operands of an instruction.
    #[inline]
    pub fn operands(&self, inst: Inst) -> &[Operand] {
        self.list(self.insts[inst].operands)
    }

    /// The values among the operands of an instruction.
    #[inline]
    pub fn args(&self, inst: Inst) -> impl DoubleEndedIterator<Item = Value> + Clone {
        self.operands(inst).iter().filter_map(|operand| operand.value())
    }

    /// The operands of a list.
    #[inline]
    pub fn list(&self, list: OperandList) -> &[Operand] {
        &self.pool[list.start as usize..][..list.len as usize]
    }

    /// An instruction, in the form that passes match on.
    #[inline]
    pub fn view(&self, inst: Inst) -> View<'_> {
        View::of(self.insts[inst].op, self.operands(inst))
    }

    /// The view of the instruction that defines a value, if one does.
    #[inline]
    pub fn definition(&self, value: Value) -> View<'_> {
        value.inst().map_or(View::Other, |inst| self.view(inst))
    }

    /// The local variable that an instruction declares.
    #[inline]
    pub fn variable(&self, cx: &Context, inst: Inst) -> Option<Variable> {
        Variable::of(cx, self.insts[inst].op, self.insts[inst].ty, self.operands(inst))
    }

    /// The name of a value. This searches all names.
    pub fn name_of(&self, inst: Inst) -> Option<Str> {
        self.names.iter().find(|(named, _)| *named == inst).map(|&(_, name)| name)
    }
}

crate::table::index_field!(Function, insts: Inst => InstData);
crate::table::index_field!(Function, blocks: Block => BlockData);
