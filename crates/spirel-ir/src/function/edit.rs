//! The primitive edits of a function. Most passes use a [`Builder`](crate::Builder) instead.

use std::mem::take;

use smallvec::SmallVec;
use spirv::Op;

use super::{Block, BlockData, Edge, Function, Inst, InstData, OperandList};
use crate::{Attrs, Context, GlobalData, Opcode, Operand, Type};

impl Function {
    /// Stores operands in the pool.
    #[inline]
    pub fn add_list(&mut self, operands: &[Operand]) -> OperandList {
        let start = self.pool.len() as u32;
        self.pool.extend_from_slice(operands);
        OperandList { start, len: operands.len() as u32 }
    }

    /// Stores the operands that `push` appends to the pool, without a copy.
    #[inline]
    pub fn add_list_with<E>(
        &mut self,
        push: impl FnOnce(&mut Vec<Operand>) -> Result<(), E>,
    ) -> Result<OperandList, E> {
        let start = self.pool.len();
        push(&mut self.pool)?;
        Ok(OperandList { start: start as u32, len: (self.pool.len() - start) as u32 })
    }

    /// Makes an instruction that is in no block yet. Place it or remove it before the pass ends.
    #[inline]
    pub fn create(&mut self, op: impl Into<Opcode>, ty: Option<Type>, operands: &[Operand]) -> Inst {
        let operands = self.add_list(operands);
        self.create_from_list(op.into(), ty, operands)
    }

    /// The same, from operands already in the pool.
    #[inline]
    pub fn create_from_list(&mut self, op: Opcode, ty: Option<Type>, operands: OperandList) -> Inst {
        self.insts.push(InstData { op, ty, attrs: Attrs::NONE, loc: None, operands, next: None })
    }

    /// Places an instruction in a block, after another or else first.
    #[inline]
    pub fn insert(&mut self, block: Block, after: Option<Inst>, inst: Inst) {
        match after {
            Some(after) => self.insert_after(after, inst),
            None => self.insts[inst].next = self.blocks[block].first.replace(inst),
        }
    }

    /// Places an instruction after one that is in the list of some block.
    #[inline]
    pub fn insert_after(&mut self, after: Inst, inst: Inst) {
        self.insts[inst].next = self.insts[after].next.replace(inst);
    }

    /// Makes `insts`, which are in no other block, the instructions of a block.
    pub fn set_insts(&mut self, block: Block, insts: impl IntoIterator<Item = Inst>) {
        self.blocks[block].first = None;
        let mut last = None;
        for inst in insts {
            self.insert(block, last.replace(inst), inst);
        }
    }

    /// The operands of an instruction, for changing.
    #[inline]
    pub fn operands_mut(&mut self, inst: Inst) -> &mut [Operand] {
        let list = self.insts[inst].operands;
        &mut self.pool[list.start as usize..][..list.len as usize]
    }

    /// Changes what an instruction does. Its value, type, place, name and decorations stay.
    #[inline]
    pub fn rewrite(&mut self, inst: Inst, op: impl Into<Opcode>, operands: &[Operand]) {
        self.insts[inst].op = op.into();
        if operands.len() <= self.insts[inst].operands.len as usize {
            self.insts[inst].operands.len = operands.len() as u32;
            self.operands_mut(inst).copy_from_slice(operands);
        } else {
            self.insts[inst].operands = self.add_list(operands);
        }
    }

    /// Makes an instruction the given declaration of a variable.
    #[inline]
    pub fn redeclare(&mut self, inst: Inst, declaration: &GlobalData) {
        self.rewrite(inst, declaration.op, &declaration.operands);
        self.insts[inst].ty = declaration.ty;
        self.insts[inst].attrs = declaration.attrs;
    }

    /// Adds a local variable, declared by [`Variable::typed`](crate::Variable::typed) or its twin.
    pub fn add_variable(&mut self, declaration: &GlobalData) -> Inst {
        let inst = self.create(declaration.op, declaration.ty, &declaration.operands);
        self.insts[inst].attrs = declaration.attrs;
        self.variables.push(inst);
        inst
    }

    /// Adds a last parameter. [`Self::update_type`] then makes the function type agree.
    pub fn add_param(&mut self, ty: Type) -> Inst {
        let param = self.create(Op::FunctionParameter, Some(ty), &[]);
        self.params.push(param);
        param
    }

    /// Sets the function type from the parameters and a result type.
    pub fn update_type(&mut self, cx: &Context, result: Type) {
        self.ty = cx.function_type(result, self.params.iter().filter_map(|&param| self.insts[param].ty));
    }

    /// Adds a last parameter to a block. Every edge to it then needs one more argument.
    pub fn add_block_param(&mut self, block: Block, ty: Type) -> Inst {
        let param = self.create(Op::Phi, Some(ty), &[]);
        self.blocks[block].params.push(param);
        param
    }

    /// Adds an empty block after another in order, or else first, as the entry.
    #[inline]
    pub fn add_block(&mut self, after: Option<Block>) -> Block {
        let block = self.blocks.push(BlockData::default());
        let link = after.map_or(&mut self.entry, |after| &mut self.blocks[after].next);
        self.blocks[block].next = link.replace(block);
        block
    }

    /// Puts the blocks in a new order, the entry first. Those left out are emptied.
    pub fn set_block_order(&mut self, order: &[Block]) {
        let mut kept = crate::SideTable::filled(self.blocks.len(), false);
        order.iter().for_each(|&block| kept[block] = true);
        let dropped: Vec<Block> = self.blocks().filter(|&block| !kept[block]).collect();
        for block in dropped {
            let dead: Vec<Inst> = self.body(block).chain(self.blocks[block].params.iter().copied()).collect();
            dead.into_iter().for_each(|inst| self.remove(inst));
            self.blocks[block] = BlockData::default();
        }
        self.entry = None;
        for &block in order.iter().rev() {
            self.blocks[block].next = self.entry.replace(block);
        }
    }

    /// Ends a block in place of any old terminator. The selection annotation is left as it is.
    pub fn set_terminator(
        &mut self,
        block: Block,
        op: Op,
        operands: &[Operand],
        edges: SmallVec<[Edge; 2]>,
    ) -> Inst {
        self.blocks[block].edges = edges;
        match self.blocks[block].terminator {
            Some(old) => self.rewrite(old, op, operands),
            None => self.blocks[block].terminator = Some(self.create(op, None, operands)),
        }
        self.blocks[block].terminator.expect("it was just set")
    }

    /// Moves what follows `after`, or everything but the parameters, to a new next block and
    /// returns it. The head is left without a terminator. This takes constant time.
    pub fn split_block(&mut self, head: Block, after: Option<Inst>) -> Block {
        let tail = self.add_block(Some(head));
        self.blocks[tail].first = match after {
            Some(after) => self.insts[after].next.take(),
            None => self.blocks[head].first.take(),
        };
        self.blocks[tail].terminator = self.blocks[head].terminator.take();
        self.blocks[tail].edges = take(&mut self.blocks[head].edges);
        self.blocks[tail].selection_merge = self.blocks[head].selection_merge.take();
        // A header that is its own continue target must be the whole loop.
        if let Some(merge) = self.blocks[head].loop_merge.as_mut().filter(|it| it.continue_target == head) {
            merge.continue_target = tail;
        }
        tail
    }
}
