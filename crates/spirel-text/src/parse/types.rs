//! Types.

use smallvec::smallvec;
use spirel_grammar::{OperandKind, Placement};
use spirel_ir::spirv::{Decoration, StorageClass};
use spirel_ir::{Attr, Def, MAX_DEPTH, Op, Opcode, Operand, Operands, Type};

use super::decls::placement;
use super::{Parsed, Parser};
use crate::scalar::Scalar;
use crate::syntax::{Extras, Separators, opcode_named};
use crate::{Token, TokenKind};

/// How deeply types and constants may be written inside each other. The parser recurses over them.
const MAX_INLINE_DEPTH: usize = 64;

/// A type that is not interned yet, since decorations may follow.
pub(super) struct Shape {
    op: Opcode,
    operands: Operands,
    pub(super) extras: Extras,
}

impl Shape {
    fn new(op: impl Into<Opcode>, operands: Operands) -> Self {
        Self { op: op.into(), operands, extras: Extras::default() }
    }
}

impl<'a> Parser<'a> {
    pub(super) fn ty(&mut self) -> Parsed<Type> {
        let start = self.at.peek();
        let is_one_word =
            start.kind == TokenKind::Word && start.text.starts_with(char::is_lowercase) && start.text != "fn";
        if start.kind == TokenKind::Type || is_one_word && self.items.contains_key(start.text) {
            return self.item(start.kind, "a type", Operand::ty);
        }
        let shape = self.nested(Self::shape)?;
        let ty = self.intern_type(start, &shape)?;
        self.declare(ty);
        self.add_names(ty.into(), shape.extras.names);
        if is_one_word {
            self.items.insert(start.text, ty.into());
        }
        Ok(ty)
    }

    /// Reads something that is written inside a type or a constant.
    pub(super) fn nested<T>(&mut self, read: impl FnOnce(&mut Self) -> Parsed<T>) -> Parsed<T> {
        if self.nesting == MAX_INLINE_DEPTH {
            return Err(self
                .at
                .peek()
                .error(format!("this is nested more than {MAX_INLINE_DEPTH} deep; declare a part of it")));
        }
        self.nesting += 1;
        let result = read(self);
        self.nesting -= 1;
        result
    }

    pub(super) fn intern_type(&mut self, start: Token<'a>, shape: &Shape) -> Parsed<Type> {
        let ty =
            self.cx.intern_type(shape.op, &shape.operands, shape.extras.attrs(self.cx), shape.extras.ordinal);
        check_interned(start, &self.cx[ty]).map(|()| ty)
    }

    pub(super) fn shape(&mut self) -> Parsed<Shape> {
        let start = self.at.peek();
        if start.kind != TokenKind::Word && !matches!(start.text, "*" | "[" | "{") {
            return Err(self.at.expected("a type"));
        }
        match self.at.advance().text {
            "*" => {
                let class = self.known(OperandKind::StorageClass, StorageClass::from_u32)?;
                Ok(Shape::new(Op::TypePointer, smallvec![Operand::Literal(class as u32), self.ty()?.into()]))
            }
            "[" => self.array(),
            "{" => self.members(),
            "fn" => self.function_type(),
            "void" => Ok(Shape::new(Op::TypeVoid, Operands::new())),
            "qptr" => Ok(Shape::new(Opcode::TypeQPtr, Operands::new())),
            _ => self.named_shape(start),
        }
    }

    fn named_shape(&mut self, name: Token<'a>) -> Parsed<Shape> {
        let cx = self.cx;
        let lane = |name: &str| {
            if name == "bool" { Some(cx.bool_type()) } else { Some(Scalar::named(name)?.ty(cx)) }
        };
        if let Some(ty) = lane(name.text) {
            return Ok(Shape::new(cx[ty].op, cx[ty].operands[..].into()));
        }
        let vector = name
            .text
            .split_once('x')
            .and_then(|(element, count)| Some((lane(element)?, count.parse().ok()?)));
        if let Some((element, count)) = vector {
            self.declare(element);
            return Ok(Shape::new(Op::TypeVector, smallvec![element.into(), Operand::Literal(count)]));
        }
        let op = opcode_named(&format!("Type{}", name.text));
        let op = op.filter(|&op| placement(op) == Placement::Type && op != Op::TypeForwardPointer);
        let op = op.ok_or_else(|| name.error(format!("`{}` is not a type", name.text)))?;
        Ok(Shape::new(op, self.operands(op, None, &[], Separators::Angles)?))
    }

    fn array(&mut self) -> Parsed<Shape> {
        let mut shape = Shape::new(Op::TypeRuntimeArray, smallvec![self.ty()?.into()]);
        if self.at.eat(";") {
            shape.op = Op::TypeArray.into();
            shape.operands.push(self.value(None)?.into());
        }
        if self.at.eat(",") {
            self.at.expect("stride")?;
            shape.extras.attrs.push(Attr::number(Decoration::ArrayStride, self.at.u32()?));
        }
        self.at.expect("]").map(|()| shape)
    }

    fn members(&mut self) -> Parsed<Shape> {
        let mut shape = Shape::new(Op::TypeStruct, Operands::new());
        self.at.cross_line();
        self.list("}", |this| {
            let start = this.at.peek();
            let member = u16::try_from(shape.operands.len())
                .map_err(|_| start.error("this struct has too many members"))?;
            let is_named = start.kind == TokenKind::Word && this.at.peek_second().text == ":";
            if is_named {
                this.at.advance();
                this.at.advance();
            }
            shape.operands.push(this.ty()?.into());
            let own = this.extras(&["name", "decoration"])?;
            shape.extras.attrs.extend(own.attrs.iter().map(|attr| attr.clone().on_member(member.into())));
            let names = own.names_or(this.cx, is_named.then_some(start.text));
            shape.extras.names.extend(names.into_iter().map(|(_, name)| (Some(member.into()), name)));
            Ok(())
        })?;
        Ok(shape)
    }

    fn function_type(&mut self) -> Parsed<Shape> {
        let mut operands = Operands::new();
        self.at.expect("(")?;
        self.list(")", |this| this.ty().map(|param| operands.push(param.into())))?;
        operands.insert(0, self.returned_type()?.into());
        Ok(Shape::new(Op::TypeFunction, operands))
    }

    /// What follows the parameters of a function.
    pub(super) fn returned_type(&mut self) -> Parsed<Type> {
        let ty = if self.at.eat("->") { self.ty()? } else { self.cx.void_type() };
        self.declare(ty);
        Ok(ty)
    }

    /// Reads items with commas between them, and perhaps after the last, up to a closing bracket.
    pub(super) fn list(&mut self, close: &str, mut item: impl FnMut(&mut Self) -> Parsed<()>) -> Parsed<()> {
        while !self.at.eat_closing(close) {
            item(self)?;
            if self.at.eat_closing(close) {
                break;
            }
            if !self.at.eat(",") {
                return Err(self.at.expected(&format!("`,` or `{close}`")));
            }
        }
        Ok(())
    }
}

/// Refuses a type or a constant that breaks what holds of everything interned.
pub(super) fn check_interned(start: Token<'_>, def: &Def) -> Parsed<()> {
    if def.depth() > MAX_DEPTH {
        return Err(start.error(format!("types and constants nest more than {MAX_DEPTH} deep")));
    }
    check_not_local(start, &def.operands)
}

pub(super) fn check_not_local(start: Token<'_>, operands: &[Operand]) -> Parsed<()> {
    let is_local = operands.iter().any(|operand| operand.value().is_some_and(|value| value.inst().is_some()));
    if is_local { Err(start.error("this cannot depend on a value of a function")) } else { Ok(()) }
}
