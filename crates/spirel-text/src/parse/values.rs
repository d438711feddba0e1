//! What an id can stand for: values, types, strings and instruction sets.

use spirel_ir::{Attrs, Const, ExtSet, Op, Operand, Operands, Str, Traits, Type, Value};

use super::types::check_interned;
use super::{Parsed, Parser};
use crate::scalar::Scalar;
use crate::string::unquote;
use crate::{Token, TokenKind};

impl<'a> Parser<'a> {
    /// Any id. A bare number has the type `expected` if that is a scalar, and else is a `u32`.
    pub(super) fn id(&mut self, expected: Option<Type>) -> Parsed<Operand> {
        let start = self.at.peek();
        let constant = match (start.kind, start.text) {
            (TokenKind::Local, _) => return self.local().map(Operand::from),
            (TokenKind::Global, _) => return self.item(TokenKind::Global, "a value", Some),
            (TokenKind::String, _) => return self.string_id().map(Operand::String),
            (TokenKind::Number, _) => self.scalar(start, expected)?,
            (TokenKind::Word, "true" | "false") => self.cx.bool(self.at.advance().text == "true"),
            (TokenKind::Word, "null" | "undef") => self.null_or_undef()?,
            (TokenKind::Word | TokenKind::Type, _) | (TokenKind::Symbol, "*" | "[" | "{") => {
                let ty = self.ty()?;
                if !self.at.eat("(") {
                    return Ok(ty.into());
                }
                self.nested(|this| this.composite(start, ty))?
            }
            _ => return Err(self.at.expected("a value")),
        };
        check_interned(start, &self.cx[constant])?;
        self.declare(self.cx.const_type(constant));
        self.declare(constant);
        Ok(constant.into())
    }

    pub(super) fn value(&mut self, expected: Option<Type>) -> Parsed<Value> {
        let start = self.at.peek();
        self.id(expected)?.value().ok_or_else(|| start.error("this is not a value"))
    }

    fn scalar(&mut self, token: Token<'a>, expected: Option<Type>) -> Parsed<Const> {
        let cx = self.cx;
        let (ty, scalar) =
            match (Scalar::split_suffix(token.text).1, expected.and_then(|ty| Scalar::of(cx, ty))) {
                (Some(scalar), _) | (None, Some(scalar)) => (scalar.ty(cx), scalar),
                (None, None) => (cx.u32_type(), Scalar::U32),
            };
        Ok(cx.scalar(ty, self.at.number(scalar)?))
    }

    fn null_or_undef(&mut self) -> Parsed<Const> {
        let is_null = self.at.advance().text == "null";
        self.at.expect("<")?;
        let ty = self.ty()?;
        self.at.expect(">")?;
        Ok(if is_null { self.cx.null(ty) } else { self.cx.undef(ty) })
    }

    fn composite(&mut self, start: Token<'a>, ty: Type) -> Parsed<Const> {
        let (cx, mut parts) = (self.cx, Operands::new());
        if cx.part(ty, 0).is_none() && cx[ty].op != Op::TypeStruct {
            return Err(start.error("only a vector, a matrix, an array or a struct has parts"));
        }
        self.list(")", |this| {
            this.value(cx.part(ty, parts.len() as u32)).map(|part| parts.push(part.into()))
        })?;
        let mut constants = parts.iter().filter_map(|part| part.value()?.constant());
        let is_specialized = constants.any(|part| cx[part].holds(Traits::SPECIALIZED));
        let op = if is_specialized { Op::SpecConstantComposite } else { Op::ConstantComposite };
        Ok(cx.intern_const(op, ty, &parts, Attrs::NONE, 0))
    }

    /// A string literal, joined with any that follow it.
    pub(super) fn string(&mut self) -> Parsed<Str> {
        let mut bytes = Vec::new();
        let mut next = Some(self.at.take(TokenKind::String, "a string")?);
        while let Some(literal) = next {
            let (start, known) = (bytes.len(), r#"\n, \r, \t, \", \\, \xNN and \u{N}"#);
            unquote(literal.text, &mut bytes).map_err(|offset| {
                Token { start: literal.start + offset, ..literal }.error(format!("the escapes are {known}"))
            })?;
            if bytes[start..].contains(&0) {
                return Err(literal.error("a SPIR-V string cannot hold a zero byte"));
            }
            next = self.at.continuation(TokenKind::String);
        }
        Ok(self.cx.str(bytes))
    }

    /// An `OpString`, written in place or by its label.
    pub(super) fn string_id(&mut self) -> Parsed<Str> {
        if self.at.peek().kind == TokenKind::Global {
            return self.item(TokenKind::Global, "a string", |it| {
                if let Operand::String(it) = it { Some(it) } else { None }
            });
        }
        self.string().inspect(|&string| self.declare(Operand::String(string)))
    }

    /// An instruction set, by its name or its label.
    pub(super) fn ext_set(&mut self) -> Parsed<ExtSet> {
        if self.at.peek().kind == TokenKind::Global {
            return self.item(TokenKind::Global, "an import", |it| {
                if let Operand::ExtSet(it) = it { Some(it) } else { None }
            });
        }
        let set = self.string().map(|name| self.module.import(self.cx, name))?;
        self.declare(Operand::ExtSet(set));
        Ok(set)
    }
}
