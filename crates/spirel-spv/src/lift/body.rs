//! Functions: parameters become phis, annotations become merges, and locations become markers.

use smallvec::SmallVec;
use spirel_grammar::Signature;
use spirel_ir::spirv::{Decoration, NonsemanticShaderDebuginfo100Op as Debug};
use spirel_ir::{Block, Const, Edge, Func, Function, Inst, Loc, Location, Op, Operand, SideTable, Value};

use super::{Lifting, Section, id_in};
use crate::LiftError;

struct Body<'l, 'a> {
    outer: &'l mut Lifting<'a>,
    function: &'a Function,
    /// The code section, held here so that writing it does not borrow `outer`.
    out: Vec<u32>,
    inst_ids: SideTable<Inst, u32>,
    block_ids: SideTable<Block, u32>,
    /// The edges into each block that has parameters.
    incoming: SideTable<Block, SmallVec<[(Block, &'a Edge); 2]>>,
    /// The markers in effect, and the location that they spell if they are complete.
    location: Location,
    loc: Option<Loc>,
}

impl<'a> Lifting<'a> {
    pub(super) fn function(&mut self, func: Func, function: &'a Function) {
        let mut out = std::mem::take(&mut self.sections[Section::Code as usize]);
        out.reserve(6 * function.inst_count() + 6 * function.block_count() + 8);
        let mut body = Body {
            outer: self,
            function,
            out,
            inst_ids: SideTable::filled(function.inst_count(), 0),
            block_ids: SideTable::filled(function.block_count(), 0),
            incoming: SideTable::default(),
            location: Location::default(),
            loc: None,
        };
        body.lift(func);
        self.sections[Section::Code as usize] = body.out;
    }
}

impl<'a> Body<'_, 'a> {
    fn lift(&mut self, func: Func) {
        let function = self.function;
        for block in function.blocks() {
            for edge in function[block].edges.iter().filter(|edge| !edge.args.is_empty()) {
                self.incoming.entry(edge.target).push((block, edge));
            }
        }
        self.mark_line(function.loc);
        let result = self.outer.type_id(function.result_type(self.outer.cx));
        let (id, ty) = (self.outer.operand_word(func.into()), self.outer.type_id(function.ty));
        self.write(Op::Function, &[result, id, function.control.bits(), ty]);
        self.define(id, function.attrs);
        for &param in &function.params {
            self.mark_line(function[param].loc);
            self.parameter(param);
        }
        for block in function.blocks() {
            self.block(block);
        }
        self.mark_line(None);
        self.write(Op::FunctionEnd, &[]);
        let names = function.names.iter().map(|&(inst, name)| (self.inst_ids[inst], name));
        self.outer.local_names.extend(names.filter(|&(id, _)| id != 0));
    }

    /// OpenCL's conformance tests mark parameters `Constant`, which is valid only through a group.
    fn parameter(&mut self, param: Inst) {
        let (cx, data) = (self.outer.cx, &self.function[param]);
        let (ty, id) = (data.ty.map_or(0, |ty| self.outer.type_id(ty)), self.inst_id(param));
        self.write(Op::FunctionParameter, &[ty, id]);
        self.define(id, cx.filter_attrs(data.attrs, |attr| attr.decoration != Decoration::Constant));
        if cx.has_attr(data.attrs, Decoration::Constant) {
            let group = self.outer.ids.fresh();
            self.outer.emit(Section::Annotations, Op::Decorate, &[group, Decoration::Constant as u32]);
            self.outer.emit(Section::Annotations, Op::DecorationGroup, &[group]);
            self.outer.emit(Section::Annotations, Op::GroupDecorate, &[group, id]);
        }
    }

    fn block(&mut self, block: Block) {
        let function = self.function;
        let data = &function[block];
        let id = self.block_id(block);
        self.write(Op::Label, &[id]);
        // The line of the function's header would otherwise reach into its entry block.
        self.mark_line(None);
        self.define(id, data.attrs);
        if let Some(name) = data.name {
            self.outer.local_names.push((id, name));
        }
        // Only lines may be marked among phis and variables.
        for (position, &param) in data.params.iter().enumerate() {
            self.mark_line(function[param].loc);
            self.phi(block, position, param);
        }
        for &variable in function.variables.iter().take_while(|_| function.entry() == Some(block)) {
            self.mark_line(function[variable].loc);
            self.instruction(variable, &[]);
        }
        self.loc = self.outer.cx.loc(self.location);
        for inst in function.insts(block) {
            self.mark(function[inst].loc);
            self.instruction(inst, &[]);
        }
        let Some(terminator) = data.terminator else { return self.outer.fail(LiftError::UnterminatedBlock) };
        self.mark(function[terminator].loc);
        self.merge(block);
        self.instruction(terminator, &data.edges);
        (self.location, self.loc) = Default::default();
    }

    fn merge(&mut self, block: Block) {
        let data = &self.function[block];
        if let Some(merge) = data.loop_merge {
            let start = self.out.len();
            let head = [0, self.block_id(merge.merge), self.block_id(merge.continue_target)];
            self.out.extend(head);
            match self.function.list(merge.control) {
                [] => self.out.push(0),
                control => self.operands(control, &[]),
            }
            self.close(start, Op::LoopMerge);
        } else if let Some(merge) = data.selection_merge {
            let target = self.block_id(merge.merge);
            self.write(Op::SelectionMerge, &[target, merge.control.bits()]);
        }
    }

    fn phi(&mut self, block: Block, position: usize, param: Inst) {
        let start = self.open(param, Op::Phi);
        for index in 0..self.incoming.get(block).map_or(0, SmallVec::len) {
            let (from, edge) = self.incoming[block][index];
            let value = edge.args.get(position).map(|&arg| self.value_id(arg));
            let pair = [value.unwrap_or_else(|| self.outer.dangling()), self.block_id(from)];
            self.out.extend(pair);
        }
        self.close(start, Op::Phi);
    }

    #[inline(always)]
    fn instruction(&mut self, inst: Inst, edges: &[Edge]) {
        let op = self.outer.spirv_op(self.function[inst].op);
        let start = self.open(inst, op);
        self.operands(self.function.operands(inst), edges);
        self.close(start, op);
    }

    /// Writes an instruction up to its operands, and returns where it starts.
    #[inline(always)]
    fn open(&mut self, inst: Inst, op: Op) -> usize {
        let (start, data) = (self.out.len(), &self.function[inst]);
        if let Some(ty) = data.ty {
            let head = [0, self.outer.type_id(ty), self.inst_id(inst)];
            self.out.extend_from_slice(&head);
            self.define(head[2], data.attrs);
        } else if Signature::of_op(op).has_result {
            let id = self.inst_id(inst);
            self.out.extend_from_slice(&[0, id]);
            self.define(id, data.attrs);
        } else {
            self.out.push(0);
        }
        start
    }

    #[inline]
    fn close(&mut self, start: usize, op: Op) {
        self.out[start] = self.outer.first_word(op, self.out.len() - start);
    }

    #[inline(always)]
    fn operands(&mut self, operands: &[Operand], edges: &[Edge]) {
        for &operand in operands {
            let word = match operand {
                Operand::Value(value) => self.value_id(value),
                Operand::Literal(word) => word,
                Operand::Edge(position) if (position as usize) < edges.len() => {
                    self.block_id(edges[position as usize].target)
                }
                _ => {
                    self.outer.push_operand(&mut self.out, operand);
                    continue;
                }
            };
            self.out.push(word);
        }
    }

    #[inline]
    fn write(&mut self, op: Op, words: &[u32]) {
        self.out.push(self.outer.first_word(op, 1 + words.len()));
        self.out.extend_from_slice(words);
    }

    #[inline]
    fn define(&mut self, id: u32, attrs: spirel_ir::Attrs) {
        self.outer.ids.undefined -= 1;
        self.outer.decorate(id, attrs);
    }

    #[inline(always)]
    fn value_id(&mut self, value: Value) -> u32 {
        match value.inst() {
            Some(inst) => self.inst_id(inst),
            None => self.outer.operand_word(value.into()),
        }
    }

    #[inline]
    fn inst_id(&mut self, inst: Inst) -> u32 {
        id_in!(self.outer.ids, self.inst_ids[inst])
    }

    #[inline]
    fn block_id(&mut self, block: Block) -> u32 {
        id_in!(self.outer.ids, self.block_ids[block])
    }

    /// Emits the markers that put a location in effect.
    #[inline]
    fn mark(&mut self, loc: Option<Loc>) {
        if loc != self.loc {
            self.change_markers(loc);
        }
    }

    fn change_markers(&mut self, loc: Option<Loc>) {
        let (old, new) = (self.location, self.outer.cx.location(loc));
        self.debug_marker(old.debug_scope, new.debug_scope, Debug::DebugNoScope);
        self.debug_marker(old.debug_line, new.debug_line, Debug::DebugNoLine);
        self.mark_line(loc);
        (self.location, self.loc) = (new, loc);
    }

    #[inline]
    fn mark_line(&mut self, loc: Option<Loc>) {
        let line = self.outer.cx.location(loc).line;
        if line != self.location.line {
            self.location.line = line;
            let (op, words) = self.outer.line_marker(line);
            self.write(op, &words);
        }
    }

    fn debug_marker(&mut self, old: Option<Const>, new: Option<Const>, end: Debug) {
        let Some(marker) = new.or(old).filter(|_| old != new) else { return };
        let (cx, start) = (self.outer.cx, self.out.len());
        let head = [0, self.outer.type_id(cx.const_type(marker)), self.outer.ids.fresh()];
        self.out.extend(head);
        match (new, &cx[marker].operands[..]) {
            (None, &[set, ..]) => self.operands(&[set, Operand::Literal(end as u32)], &[]),
            (_, operands) => self.operands(operands, &[]),
        }
        self.close(start, Op::ExtInst);
    }
}
