//! Branches with their edges, and merge annotations.

use rustc_hash::FxHashMap;
use spirel_grammar::OperandKind;
use spirel_ir::spirv::{LoopControl, SelectionControl};
use spirel_ir::{Block, Edge, LoopMerge, Op, Operand, Operands, SelectionMerge, Value};

use super::{Parsed, Parser};
use crate::scalar::Scalar;
use crate::{Token, TokenKind};

/// What is remembered of the branches of a function.
#[derive(Default)]
pub(super) struct Branches<'a> {
    /// The edges of the terminator being read, by their targets.
    edge_positions: FxHashMap<Block, u32>,
    /// What can be checked only at the end: the arguments of each edge, and the width of each switch.
    arguments: Vec<(Token<'a>, Block, usize)>,
    selectors: Vec<(Token<'a>, Value, Option<Scalar>)>,
}

impl<'a> Parser<'a> {
    /// Reads the operands of a terminator that has edges, and gives the open block those edges.
    pub(super) fn branch_operands(&mut self, op: Op) -> Parsed<Operands> {
        let start = self.at.peek();
        let Some(body) = self.body.as_mut().filter(|body| body.open.is_some()) else {
            return Err(start.error("a branch must end a block"));
        };
        body.branches.edge_positions = FxHashMap::default();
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
        self.body().branches.selectors.push((start, selector, scalar));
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
        body.branches.arguments.push((label, edge.target, edge.args.len()));
        let edges = &mut body.function[body.open.expect("the branch is in a block")].edges;
        let position = *body.branches.edge_positions.entry(edge.target).or_insert(edges.len() as u32);
        match edges.get(position as usize) {
            None => edges.push(edge),
            Some(earlier) if *earlier == edge => {}
            Some(_) => {
                return Err(label.error("edges from one block to another must pass the same arguments"));
            }
        }
        Ok(Operand::Edge(position))
    }

    pub(super) fn loop_merge(&mut self) -> Parsed<LoopMerge> {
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

    pub(super) fn selection_merge(&mut self, block: Block) -> Parsed<()> {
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

    pub(super) fn check_branches(&mut self) -> Parsed<()> {
        let Branches { arguments, selectors, .. } = std::mem::take(&mut self.body().branches);
        for (start, selector, assumed) in selectors {
            let words = |scalar: Scalar| scalar.words(0).count();
            if self
                .selector_type(selector)
                .is_none_or(|actual| assumed.is_some_and(|it| words(it) != words(actual)))
            {
                return Err(start.error("a selector must be an integer as wide as its cases"));
            }
        }
        for (label, target, given) in arguments {
            let wanted = self.body().function[target].params.len();
            if given != wanted {
                let takes = format!("takes {wanted} argument{}", if wanted == 1 { "" } else { "s" });
                return Err(label.error(format!("`{}` {takes}, but is given {given}", label.text)));
            }
        }
        Ok(())
    }
}
