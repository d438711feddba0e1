//! Functions. Values and blocks may be used before they are defined.

use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use spirel_grammar::{Class, OperandKind, Placement, Signature};
use spirel_ir::spirv::{FunctionControl, LoopControl, SelectionControl};
use spirel_ir::{
    Block, Edge, Function, Inst, Loc, LoopMerge, Op, Opcode, Operand, Operands, SelectionMerge, Type,
    TypeKind, Value,
};

use super::decls::placement;
use super::operands::Operation;
use super::{Parsed, Parser};
use crate::label::implied_name;
use crate::scalar::Scalar;
use crate::syntax::Place;
use crate::{Token, TokenKind};

/// The function being read.
pub(super) struct Body<'a> {
    function: Function,
    values: Scope<'a, Inst>,
    blocks: Scope<'a, Block>,
    order: Vec<Block>,
    /// The block that still lacks its terminator, and its last instruction.
    open: Option<Block>,
    last: Option<Inst>,
    place: Place,
    /// The edges of the terminator being read, by their targets.
    edge_positions: FxHashMap<Block, u32>,
    /// What can be checked only at the end: the arguments of each edge, and the width of each switch.
    arguments: Vec<(Token<'a>, Block, usize)>,
    selectors: Vec<(Token<'a>, Value, Option<Scalar>)>,
}

/// Labels with their handles, and with their first use while they are undefined.
struct Scope<'a, H>(FxHashMap<&'a str, (H, Option<Token<'a>>)>);

impl<'a, H: Copy> Scope<'a, H> {
    fn refer(&mut self, label: Token<'a>, create: impl FnOnce() -> H) -> H {
        self.0.entry(label.text).or_insert_with(|| (create(), Some(label))).0
    }

    fn define(&mut self, label: Token<'a>, create: impl FnOnce() -> H) -> Parsed<H> {
        let (handle, undefined) = self.0.entry(label.text).or_insert_with(|| (create(), Some(label)));
        undefined
            .take()
            .map(|_| *handle)
            .ok_or_else(|| label.error(format!("`{}` is defined twice", label.text)))
    }

    fn check(&self) -> Parsed<()> {
        let first = self.0.values().filter_map(|&(_, undefined)| undefined).min_by_key(|label| label.start);
        first.map_or(Ok(()), |label| Err(label.error(format!("`{}` is not defined", label.text))))
    }
}

impl<'a> Parser<'a> {
    pub(super) fn function(&mut self, keyword: Token<'a>) -> Parsed<()> {
        let (label, func) = self.reserved(Value::func)?;
        self.body = Some(Body::new());
        let own_line = self.own_line(keyword);
        self.at.expect("(")?;
        let params = self.parameters(Op::FunctionParameter)?;
        let (cx, result) = (self.cx, self.returned_type()?);
        let extras = self.extras(&["name", "decoration", "control", "type"])?;
        let loc = self.local_place()?.or(own_line);
        let function = &mut self.body().function;
        (function.params, function.attrs, function.loc) = (params, extras.attrs(cx), loc);
        function.control = extras.control.unwrap_or(FunctionControl::NONE);
        function.update_type(cx, result);
        function.ty = extras.ty.unwrap_or(function.ty);
        let ty = function.ty;
        if !matches!(cx.kind(ty), TypeKind::Function { result: declared, .. } if declared == result) {
            return Err(label.error("its `type` is not a function type with its result type"));
        }
        super::types::check_interned(label, &cx[ty])?;
        self.declare(ty);
        self.name(label, func.into(), extras);
        if self.at.eat("{") {
            self.statements()?;
        }
        self.module[func] = self.finish_function()?;
        self.module.func_order.push(func);
        Ok(())
    }

    fn body(&mut self) -> &mut Body<'a> {
        self.body.as_mut().expect("a function is being read")
    }

    fn parameters(&mut self, op: Op) -> Parsed<SmallVec<[Inst; 4]>> {
        let mut params = SmallVec::new();
        self.list(")", |this| {
            let label = this.at.take(TokenKind::Local, "a parameter such as `%x: u32`")?;
            this.at.expect(":")?;
            let ty = this.ty()?;
            this.define_local(label, Some(label), op.into(), Some(ty), &[]).map(|param| params.push(param))
        })?;
        Ok(params)
    }

    fn statements(&mut self) -> Parsed<()> {
        loop {
            let start = self.at.start_line()?;
            match (start.kind, start.text) {
                (TokenKind::Symbol, "}") if !self.body().order.is_empty() => {
                    return self.require_terminator(start).map(|()| _ = self.at.advance());
                }
                (TokenKind::Block, _) => self.block_header()?,
                (TokenKind::Word, "var" | "qvar") => self.local_variable()?,
                (TokenKind::Word | TokenKind::Local, _) => self.instruction(start)?,
                _ => return Err(self.at.expected("an instruction")),
            }
        }
    }

    fn require_terminator(&mut self, next: Token<'a>) -> Parsed<()> {
        self.body().open.map_or(Ok(()), |_| Err(next.error("the block before this has no terminator")))
    }

    fn block_header(&mut self) -> Parsed<()> {
        let label = self.at.advance();
        self.require_terminator(label)?;
        let body = self.body();
        let block = body.blocks.define(label, || body.function.add_block(None))?;
        body.open_block(block);
        let params = if self.at.eat("(") { self.parameters(Op::Phi)? } else { SmallVec::new() };
        self.at.expect(":")?;
        let loop_merge = self.at.eat("loop").then(|| self.loop_merge()).transpose()?;
        let (cx, extras) = (self.cx, self.extras(&["name", "decoration"])?);
        let data = &mut self.body().function[block];
        (data.params, data.loop_merge, data.attrs) = (params, loop_merge, extras.attrs(cx));
        data.name = extras.names_with(cx, label).last().map(|&(_, name)| name);
        Ok(())
    }

    fn loop_merge(&mut self) -> Parsed<LoopMerge> {
        self.at.expect("merge")?;
        let merge = self.block()?;
        self.at.expect("continue")?;
        let (continue_target, mut control) = (self.block()?, Operands::new());
        if self.has_control() {
            let (mask, parameters) =
                self.with_parameters(OperandKind::LoopControl, LoopControl::from_bits)?;
            control.extend([Operand::Literal(mask.bits())].into_iter().chain(parameters));
        }
        Ok(LoopMerge { merge, continue_target, control: self.body().function.add_list(&control) })
    }

    fn has_control(&self) -> bool {
        let next = self.at.peek();
        next.kind == TokenKind::Number || next.kind == TokenKind::Word && next.text != "at"
    }

    fn local_variable(&mut self) -> Parsed<()> {
        let keyword = self.at.advance();
        let label = self.at.take(TokenKind::Local, "a label such as `%x`")?;
        let data = self.variable(keyword)?;
        let inst = self.define_local(keyword, Some(label), data.op, data.ty, &data.operands)?;
        self.body().function.variables.push(inst);
        Ok(())
    }

    fn instruction(&mut self, start: Token<'a>) -> Parsed<()> {
        let block =
            self.body().current_block().ok_or_else(|| start.error("a label must follow a terminator"))?;
        let label = (start.kind == TokenKind::Local).then(|| self.at.advance());
        let written = if label.is_some() { self.result_type()? } else { None };
        let Operation { name, op, ty, operands } = self.operation(written)?;
        check_placement(name, op, label.is_some())?;
        let is_terminator = op.spv().is_some_and(|op| Signature::of_op(op).class == Class::Terminator);
        if is_terminator && self.at.peek().text == "merge" {
            self.selection_merge(block)?;
        }
        let inst = self.define_local(start, label, op, ty, &operands)?;
        let body = self.body();
        if is_terminator {
            (body.function[block].terminator, body.open) = (Some(inst), None);
        } else if op == Op::Variable || op == Op::UntypedVariableKHR || op == Opcode::QVariable {
            body.function.variables.push(inst);
        } else {
            body.function.insert(block, body.last.replace(inst), inst);
        }
        Ok(())
    }

    fn selection_merge(&mut self, block: Block) -> Parsed<()> {
        let keyword = self.at.advance();
        if self.body().function[block].loop_merge.is_some() {
            return Err(keyword.error("a loop header cannot open a selection too"));
        }
        let merge = self.block()?;
        let control = if self.has_control() { self.word(OperandKind::SelectionControl)? } else { 0 };
        let control = SelectionControl::from_bits_retain(control);
        self.body().function[block].selection_merge = Some(SelectionMerge { merge, control });
        Ok(())
    }

    /// Makes an instruction, and reads the decorations and the location that follow it.
    fn define_local(
        &mut self,
        start: Token<'a>,
        label: Option<Token<'a>>,
        op: Opcode,
        ty: Option<Type>,
        operands: &[Operand],
    ) -> Parsed<Inst> {
        let allowed: &[&str] = if label.is_some() || ty.is_some() { &["name", "decoration"] } else { &[] };
        let (cx, extras) = (self.cx, self.extras(allowed)?);
        let loc = self.local_place()?.or_else(|| self.own_line(start));
        let Body { function, values, .. } = self.body();
        let mut create = || function.create(op, ty, &[]);
        let inst = if let Some(label) = label { values.define(label, create)? } else { create() };
        function.rewrite(inst, op, operands);
        (function[inst].ty, function[inst].attrs, function[inst].loc) = (ty, extras.attrs(cx), loc);
        let names = extras.names_or(cx, label.and_then(|label| implied_name(&label.text[1..])));
        function.names.extend(names.into_iter().map(|(_, name)| (inst, name)));
        Ok(inst)
    }

    fn local_place(&mut self) -> Parsed<Option<Loc>> {
        let mut place = self.body().place;
        let loc = self.place(&mut place)?;
        self.body().place = place;
        Ok(loc)
    }

    /// A use of a value of the function.
    pub(super) fn local(&mut self) -> Parsed<Inst> {
        let label = self.at.advance();
        let body = self.body.as_mut().ok_or_else(|| label.error("this is outside any function"))?;
        Ok(body.values.refer(label, || body.function.create(Op::Nop, None, &[])))
    }

    fn block(&mut self) -> Parsed<Block> {
        let label = self.at.take(TokenKind::Block, "a block such as `^exit`")?;
        let body = self.body();
        Ok(body.blocks.refer(label, || body.function.add_block(None)))
    }

    /// Reads the operands of a terminator that has edges, and gives the open block those edges.
    pub(super) fn branch_operands(&mut self, op: Op) -> Parsed<Operands> {
        let start = self.at.peek();
        let Some(body) = self.body.as_mut().filter(|body| body.open.is_some()) else {
            return Err(start.error("a branch must end a block"));
        };
        body.edge_positions = FxHashMap::default();
        if op == Op::Branch {
            return Ok(Operands::from_slice(&[self.edge()?]));
        }
        let tested = self.value(None)?;
        self.at.expect(",")?;
        let mut operands = Operands::from_slice(&[tested.into(), self.edge()?]);
        if op == Op::Switch {
            return self.cases(start, tested, operands);
        }
        self.at.expect(",")?;
        operands.push(self.edge()?);
        while self.at.eat(",") {
            operands.push(Operand::Literal(self.at.u32()?));
        }
        Ok(operands)
    }

    fn cases(&mut self, start: Token<'a>, selector: Value, mut operands: Operands) -> Parsed<Operands> {
        let mut scalar = self.selector_type(selector);
        while self.at.eat(",") {
            let suffix = Scalar::split_suffix(self.at.peek().text).1;
            let scalar = *scalar.get_or_insert(suffix.unwrap_or(Scalar::U32));
            operands.extend(scalar.words(self.at.number(scalar)?).map(Operand::Literal));
            self.at.expect(":")?;
            operands.push(self.edge()?);
        }
        self.body().selectors.push((start, selector, scalar));
        Ok(operands)
    }

    fn selector_type(&self, selector: Value) -> Option<Scalar> {
        let ty = self.module.try_type_of(self.cx, &self.body.as_ref()?.function, selector)?;
        Scalar::of(self.cx, ty).filter(|scalar| !matches!(scalar, Scalar::Float(_)))
    }

    fn edge(&mut self) -> Parsed<Operand> {
        let label = self.at.peek();
        let mut edge = Edge::from(self.block()?);
        if self.at.eat("(") {
            self.list(")", |this| this.value(None).map(|arg| edge.args.push(arg)))?;
        }
        let body = self.body();
        body.arguments.push((label, edge.target, edge.args.len()));
        let edges = &mut body.function[body.open.expect("the branch is in a block")].edges;
        let position = *body.edge_positions.entry(edge.target).or_insert(edges.len() as u32);
        match edges.get(position as usize) {
            None => edges.push(edge),
            Some(earlier) if *earlier == edge => {}
            Some(_) => {
                return Err(label.error("edges from one block to another must pass the same arguments"));
            }
        }
        Ok(Operand::Edge(position))
    }

    fn finish_function(&mut self) -> Parsed<Function> {
        self.body().values.check()?;
        self.body().blocks.check()?;
        for (start, selector, assumed) in std::mem::take(&mut self.body().selectors) {
            let words = |scalar: Scalar| scalar.words(0).count();
            if self
                .selector_type(selector)
                .is_none_or(|actual| assumed.is_some_and(|it| words(it) != words(actual)))
            {
                return Err(start.error("a selector must be an integer as wide as its cases"));
            }
        }
        let Body { mut function, order, arguments, .. } = self.body.take().expect("a function is being read");
        for (label, target, given) in arguments {
            let wanted = function[target].params.len();
            if given != wanted {
                let takes = format!("takes {wanted} argument{}", if wanted == 1 { "" } else { "s" });
                return Err(label.error(format!("`{}` {takes}, but is given {given}", label.text)));
            }
        }
        function.set_block_order(&order);
        Ok(function)
    }
}

impl Body<'_> {
    fn new() -> Self {
        Self {
            function: Function::new(Type::QPTR),
            values: Scope(FxHashMap::default()),
            blocks: Scope(FxHashMap::default()),
            order: Vec::new(),
            open: None,
            last: None,
            place: Place::default(),
            edge_positions: FxHashMap::default(),
            arguments: Vec::new(),
            selectors: Vec::new(),
        }
    }

    fn open_block(&mut self, block: Block) {
        self.order.push(block);
        (self.open, self.last) = (Some(block), None);
    }

    /// The open block. The entry needs no label.
    fn current_block(&mut self) -> Option<Block> {
        if self.order.is_empty() {
            let entry = self.function.add_block(None);
            self.open_block(entry);
        }
        self.open
    }
}

/// Refuses what the IR says in another way than by an instruction in a block.
fn check_placement(name: Token<'_>, op: Opcode, has_label: bool) -> Parsed<()> {
    let advice = match op.spv() {
        Some(Op::Phi) => "give the block a parameter",
        Some(Op::LoopMerge | Op::SelectionMerge) => {
            "write `loop merge` after the label, or `merge` after the branch"
        }
        Some(Op::Label | Op::Function | Op::FunctionParameter | Op::FunctionEnd | Op::Nop) => {
            "it has its own syntax"
        }
        _ if !matches!(placement(op), Placement::Body | Placement::Global) && op != Op::Undef => {
            "it belongs outside functions"
        }
        _ if has_label && op.spv().map_or(op == Opcode::QCopy, |op| !Signature::of_op(op).has_result) => {
            return Err(name.error(format!("`{}` has no result", name.text)));
        }
        _ => return Ok(()),
    };
    Err(name.error(format!("`{}` is not an instruction here: {advice}", name.text)))
}
