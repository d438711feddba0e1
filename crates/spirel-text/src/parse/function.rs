//! Functions. Values and blocks may be used before they are defined.

use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use spirel_grammar::{Class, Placement, Signature};
use spirel_ir::spirv::FunctionControl;
use spirel_ir::{Block, Function, Inst, Loc, Op, Opcode, Operand, Type, TypeKind, Value};

use super::branches::Branches;
use super::cursor::Error;
use super::decls::placement;
use super::operands::Operation;
use super::types::check_interned;
use super::{Parsed, Parser};
use crate::label::implied_name;
use crate::syntax::Place;
use crate::{Token, TokenKind};

/// The function being read.
pub(super) struct Body<'a> {
    pub(super) function: Function,
    values: Scope<'a, Inst>,
    blocks: Scope<'a, Block>,
    order: Vec<Block>,
    /// The block that still lacks its terminator, and its last instruction.
    pub(super) open: Option<Block>,
    last: Option<Inst>,
    place: Place,
    pub(super) branches: Branches<'a>,
}

/// Labels with their handles, and with the offset of their first use while they are undefined.
struct Scope<'a, H>(FxHashMap<&'a str, (H, Option<usize>)>);

impl<'a, H: Copy> Scope<'a, H> {
    fn refer(&mut self, label: Token<'a>, create: impl FnOnce() -> H) -> H {
        self.0.entry(label.text).or_insert_with(|| (create(), Some(label.start))).0
    }

    fn define(&mut self, label: Token<'a>, create: impl FnOnce() -> H) -> Parsed<H> {
        let (handle, undefined) = self.0.entry(label.text).or_insert_with(|| (create(), Some(label.start)));
        undefined
            .take()
            .map(|_| *handle)
            .ok_or_else(|| label.error(format!("`{}` is defined twice", label.text)))
    }

    fn check(&self) -> Parsed<()> {
        let first = self.0.iter().filter_map(|(label, &(_, undefined))| Some((undefined?, label))).min();
        first.map_or(Ok(()), |(start, label)| {
            Err(Error { start, message: format!("`{label}` is not defined") })
        })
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
        check_interned(label, &cx[ty])?;
        self.declare(ty);
        self.name(label, func.into(), extras);
        if self.at.eat("{") {
            self.statements()?;
        }
        self.module[func] = self.finish_function()?;
        self.module.func_order.push(func);
        Ok(())
    }

    pub(super) fn body(&mut self) -> &mut Body<'a> {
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

    pub(super) fn block(&mut self) -> Parsed<Block> {
        let label = self.at.take(TokenKind::Block, "a block such as `^exit`")?;
        let body = self.body();
        Ok(body.blocks.refer(label, || body.function.add_block(None)))
    }

    fn finish_function(&mut self) -> Parsed<Function> {
        self.body().values.check()?;
        self.body().blocks.check()?;
        self.check_branches()?;
        let Body { mut function, order, .. } = self.body.take().expect("a function is being read");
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
            branches: Branches::default(),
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
