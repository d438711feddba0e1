//! Functions: labels become blocks, phis become parameters, and merges become annotations.

use rustc_hash::FxHashMap;
use smallvec::{SmallVec, smallvec};
use spirel_grammar::{Class, OperandKind};
use spirel_ir::spirv::{FunctionControl, NonsemanticShaderDebuginfo100Op as Debug, SelectionControl};
use spirel_ir::{
    Attrs, Block, Edge, ExtSet, Func, Function, Handle, Inst, Location, LoopMerge, Op, Operand, OperandList,
    SelectionMerge, TypeKind,
};

use super::operands::{Reader, Words};
use super::{Lowering, Placement, Raw};
use crate::{LowerError, Malformed};

/// Blocks with more edges than this find the one to a target through a map.
const FEW_EDGES: usize = 8;

struct Body<'l, 'a> {
    outer: &'l mut Lowering<'a>,
    function: Function,
    /// The open block and its last instruction.
    block: Option<Block>,
    last: Option<Inst>,
    labels: usize,
    /// Phis and switches wait for the end, when every edge and every selector's type is known.
    phis: Vec<(Block, u32)>,
    switches: Vec<(Block, u32)>,
    wide_edges: FxHashMap<(Block, Block), usize>,
}

impl<'a> Lowering<'a> {
    /// Lowers a function and returns the offset after it.
    pub(super) fn function(&mut self, head: &Raw<'a>) -> Result<usize, LowerError> {
        let function = self.open_function(head).map_err(|reason| head.blame(reason))?;
        let stream = self.stream;
        let (phis, switches, wide_edges) = Default::default();
        let mut body =
            Body { outer: self, function, block: None, last: None, labels: 0, phis, switches, wide_edges };
        let mut raw = Raw::at(stream, head.end);
        while raw.op() != Op::FunctionEnd {
            body.instruction(&raw).map_err(|reason| raw.blame(reason))?;
            raw = Raw::at(stream, raw.end);
        }
        let function = body.finish(&raw)?;
        self.module.add_func(function);
        self.index.ids.scope = None;
        self.set_location(Location::default());
        Ok(raw.end)
    }

    fn open_function(&mut self, head: &Raw<'a>) -> Result<Function, Malformed> {
        let func = Func::new(self.module.funcs.len());
        let mut words = head.words();
        let control = FunctionControl::from_bits_retain(words.word()?);
        let (result, ty) = (self.index.ids.ty(head.type_id)?, self.index.ids.ty(words.word()?)?);
        if !matches!(self.cx.kind(ty), TypeKind::Function { result: declared, .. } if declared == result) {
            return Err(Malformed::FunctionType);
        }
        // The slack lets passes add a little without moving the tables.
        let extent = self.index.functions[func.index()];
        let mut function = Function::with_capacity(
            ty,
            extent.insts * 9 / 8 + 4,
            extent.operands * 5 / 4 + 16,
            extent.blocks,
        );
        (function.control, function.attrs, function.loc) = (control, self.attrs_of(head.id)?, self.loc);
        (0..extent.blocks).fold(None, |previous, _| Some(function.add_block(previous)));
        self.index.ids.scope = Some(func);
        words.finish().map(|()| function)
    }
}

impl<'a> Body<'_, 'a> {
    #[inline]
    fn instruction(&mut self, raw: &Raw<'a>) -> Result<(), Malformed> {
        match (raw.op(), self.block) {
            (Op::Line | Op::NoLine, _) => self.outer.line_marker(raw),
            (Op::Nop, _) => Ok(()),
            (Op::Label, None) => self.open_block(raw),
            (Op::Label, Some(_)) => Err(Malformed::UnterminatedBlock),
            (Op::FunctionParameter, None) if self.labels == 0 => {
                self.create(raw).map(|it| self.function.params.push(it))
            }
            (Op::ExtInst, _) if self.debug_marker(raw)? => Ok(()),
            (_, None) | (Op::FunctionParameter | Op::Function, _) => Err(Malformed::Misplaced),
            (Op::Variable | Op::UntypedVariableKHR, _) => {
                self.create(raw).map(|it| self.function.variables.push(it))
            }

            (Op::Phi, Some(block)) => self.phi(raw, block),
            (Op::SelectionMerge, Some(block)) => self.selection_merge(raw, block),
            (Op::LoopMerge, Some(block)) => self.loop_merge(raw, block),
            (_, Some(block)) if raw.signature.class == Class::Terminator => self.terminator(raw, block),
            (_, Some(block)) => self.ordinary(raw, block),
        }
    }

    fn open_block(&mut self, raw: &Raw<'a>) -> Result<(), Malformed> {
        let block = Block::new(self.labels);
        (self.block, self.last, self.labels) = (Some(block), None, self.labels + 1);
        self.function[block].attrs = self.outer.attrs_of(raw.id)?;
        raw.words().finish()
    }

    #[inline]
    fn ordinary(&mut self, raw: &Raw<'a>, block: Block) -> Result<(), Malformed> {
        if !matches!(raw.signature.placement, Placement::Global | Placement::Body) && raw.op() != Op::Undef {
            return Err(Malformed::Misplaced);
        }
        let inst = self.create(raw)?;
        self.function.insert(block, self.last.replace(inst), inst);
        Ok(())
    }

    #[inline]
    fn create(&mut self, raw: &Raw<'a>) -> Result<Inst, Malformed> {
        let (cx, ids) = (self.outer.cx, &self.outer.index.ids);
        let read =
            |out: &mut Vec<Operand>| Reader { cx, ids, words: raw.words(), out }.read_all(raw.signature);
        let operands = self.function.add_list_with(read)?;
        self.create_with(raw, operands)
    }

    #[inline(always)]
    fn create_with(&mut self, raw: &Raw<'a>, operands: OperandList) -> Result<Inst, Malformed> {
        let ty = if raw.signature.has_type { Some(self.outer.index.ids.ty(raw.type_id)?) } else { None };
        let attrs = self.outer.attrs_of(raw.id)?;
        let inst = self.function.create_from_list(raw.op().into(), ty, operands);
        (self.function[inst].attrs, self.function[inst].loc) = (attrs, self.outer.loc);
        Ok(inst)
    }

    /// Takes a `DebugScope`, a `DebugLine` or the end of either into the current location.
    #[inline]
    fn debug_marker(&mut self, raw: &Raw<'a>) -> Result<bool, Malformed> {
        let &[set, op, ..] = raw.operands else { return Ok(false) };
        let Ok(Operand::ExtSet(set)) = self.outer.index.ids.operand(set) else { return Ok(false) };
        // The three debug sets number their scope markers alike.
        let mut location = self.outer.location;
        let (marker, opens) = match Debug::from_u32(op).filter(|_| set.is_debug_info()) {
            Some(op @ (Debug::DebugScope | Debug::DebugNoScope)) => {
                (&mut location.debug_scope, op == Debug::DebugScope)
            }
            Some(op @ (Debug::DebugLine | Debug::DebugNoLine)) if set == ExtSet::SHADER_DEBUG => {
                (&mut location.debug_line, op == Debug::DebugLine)
            }
            _ => return Ok(false),
        };
        let inst = self.create(raw)?;
        if self.function.args(inst).any(|arg| arg.inst().is_some()) {
            return Err(Malformed::WrongKind(raw.id));
        }
        let ty = self.outer.index.ids.ty(raw.type_id)?;
        *marker = opens.then(|| {
            self.outer.cx.intern_const(Op::ExtInst, ty, self.function.operands(inst), Attrs::NONE, 0)
        });
        self.function.remove(inst);
        self.outer.set_location(location);
        Ok(true)
    }

    fn phi(&mut self, raw: &Raw<'a>, block: Block) -> Result<(), Malformed> {
        let param = self.create_with(raw, OperandList::default())?;
        self.function[block].params.push(param);
        self.phis.push((block, raw.offset as u32));
        Ok(())
    }

    fn selection_merge(&mut self, raw: &Raw<'a>, block: Block) -> Result<(), Malformed> {
        let mut words = raw.words();
        let merge = self.merge_block(block, &mut words)?;
        let control = SelectionControl::from_bits_retain(words.word()?);
        self.function[block].selection_merge = Some(SelectionMerge { merge, control });
        words.finish()
    }

    fn loop_merge(&mut self, raw: &Raw<'a>, block: Block) -> Result<(), Malformed> {
        let (cx, ids, mut words) = (self.outer.cx, &self.outer.index.ids, raw.words());
        let (merge, continue_target) = (self.merge_block(block, &mut words)?, ids.block(words.word()?)?);
        let read =
            |out: &mut Vec<Operand>| Reader { cx, ids, words, out }.read_last(OperandKind::LoopControl);
        let control = self.function.add_list_with(read)?;
        self.function[block].loop_merge = Some(LoopMerge { merge, continue_target, control });
        Ok(())
    }

    fn merge_block(&self, header: Block, words: &mut Words<'a>) -> Result<Block, Malformed> {
        if self.function[header].merge_targets().next().is_some() {
            return Err(Malformed::Misplaced);
        }
        self.outer.index.ids.block(words.word()?)
    }

    fn terminator(&mut self, raw: &Raw<'a>, block: Block) -> Result<(), Malformed> {
        let inst = match raw.op() {
            Op::Branch | Op::BranchConditional => self.branch(raw, block)?,
            Op::Switch => {
                self.switches.push((block, raw.offset as u32));
                self.create_with(raw, OperandList::default())?
            }
            _ => self.create(raw)?,
        };
        self.function[block].terminator = Some(inst);
        self.block = None;
        if self.outer.loc.is_some() {
            self.outer.set_location(Location::default());
        }
        Ok(())
    }

    fn branch(&mut self, raw: &Raw<'a>, block: Block) -> Result<Inst, Malformed> {
        let operands: SmallVec<[Operand; 5]> = match (raw.op(), raw.operands) {
            (Op::Branch, &[target]) => smallvec![self.edge(block, target)?],
            (Op::BranchConditional, &[condition, if_true, if_false, ref weights @ ..])
                if matches!(weights.len(), 0 | 2) =>
            {
                let condition = self.outer.index.ids.value(condition)?.into();
                let head = [condition, self.edge(block, if_true)?, self.edge(block, if_false)?];
                head.into_iter().chain(weights.iter().map(|&weight| Operand::Literal(weight))).collect()
            }
            (Op::Branch, [_, ..]) | (_, [_, _, _, _, _, ..]) => return Err(Malformed::ExtraOperand),
            _ => return Err(Malformed::MissingOperand),
        };
        let operands = self.function.add_list(&operands);
        self.create_with(raw, operands)
    }

    fn switch(&mut self, raw: &Raw<'a>, block: Block) -> Result<(), Malformed> {
        let (cx, mut words) = (self.outer.cx, raw.words());
        let id = words.word()?;
        let selector = self.outer.index.ids.value(id)?;
        let ty =
            selector.func().is_none().then(|| self.outer.module.try_type_of(cx, &self.function, selector));
        let width = ty.flatten().and_then(|ty| cx.int_width(ty)).ok_or(Malformed::WrongKind(id))?;
        let mut operands = vec![selector.into(), self.edge(block, words.word()?)?];
        while !words.0.is_empty() {
            for _ in 0..width.div_ceil(32) {
                operands.push(Operand::Literal(words.word()?));
            }
            operands.push(self.edge(block, words.word()?)?);
        }
        let inst = self.function[block].terminator.expect("the switch ended the block");
        self.function.rewrite(inst, Op::Switch, &operands);
        Ok(())
    }

    /// The edge from a block to a label, added if it is new.
    fn edge(&mut self, from: Block, label: u32) -> Result<Operand, Malformed> {
        let target = self.outer.index.ids.block(label)?;
        let position = self.find_edge(from, target).unwrap_or_else(|| {
            let position = self.function[from].edges.len();
            self.function[from].edges.push(Edge::from(target));
            if position >= FEW_EDGES {
                self.wide_edges.insert((from, target), position);
            }
            position
        });
        Ok(Operand::Edge(position as u32))
    }

    fn find_edge(&self, from: Block, target: Block) -> Option<usize> {
        let near = self.function[from].successors().take(FEW_EDGES).position(|block| block == target);
        near.or_else(|| self.wide_edges.get(&(from, target)).copied())
    }

    /// Hands the values of the block's `position`th phi to the edges that they arrive on.
    fn phi_arguments(&mut self, raw: &Raw<'a>, block: Block, position: usize) -> Result<(), Malformed> {
        let mut words = raw.words();
        while !words.0.is_empty() {
            let ids = &self.outer.index.ids;
            let (value, from) = (ids.value(words.word()?)?, ids.block(words.word()?)?);
            let edge = self.find_edge(from, block).ok_or(Malformed::PhiMismatch)?;
            let args = &mut self.function[from].edges[edge].args;
            if args.len() == position {
                args.push(value);
            } else if args.get(position) != Some(&value) {
                return Err(Malformed::PhiMismatch);
            }
        }
        Ok(())
    }

    fn finish(mut self, end: &Raw<'a>) -> Result<Function, LowerError> {
        if self.block.is_some() {
            return Err(end.blame(Malformed::UnterminatedBlock));
        }
        for (block, offset) in std::mem::take(&mut self.switches) {
            let raw = Raw::at(self.outer.stream, offset as usize);
            self.switch(&raw, block).map_err(|reason| raw.blame(reason))?;
        }
        let phis = std::mem::take(&mut self.phis);
        for (position, &(block, offset)) in
            phis.chunk_by(|a, b| a.0 == b.0).flat_map(|run| run.iter().enumerate())
        {
            let raw = Raw::at(self.outer.stream, offset as usize);
            self.phi_arguments(&raw, block, position).map_err(|reason| raw.blame(reason))?;
        }
        let mut edges =
            self.function.blocks().take_while(|_| !phis.is_empty()).flat_map(|it| &self.function[it].edges);
        if let Some(short) = edges.find(|edge| edge.args.len() != self.function[edge.target].params.len()) {
            let (_, offset) = phis.iter().rfind(|(block, _)| *block == short.target).expect("it has a phi");
            return Err(Raw::at(self.outer.stream, *offset as usize).blame(Malformed::PhiMismatch));
        }
        drop(edges);
        self.function.sweep();
        Ok(self.function)
    }
}
