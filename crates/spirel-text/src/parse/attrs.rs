//! What follows a definition: its `#[...]` list and its location.

use spirel_grammar::OperandKind;
use spirel_ir::spirv::{Decoration, FunctionControl, NonsemanticShaderDebuginfo100Op as DebugOp};
use spirel_ir::{Attr, Attrs, Context, ExtSet, Line, Loc, Location, Op, Operand, Str, Type};

use super::types::{check_interned, check_not_local};
use super::{Parsed, Parser};
use crate::label::implied_name;
use crate::syntax::{ATTR_FORMS, Extras, Place, Separators, usual_form};
use crate::{Token, TokenKind};

impl Extras {
    pub(super) fn attrs(&self, cx: &Context) -> Attrs {
        cx.attrs(self.attrs.iter().cloned())
    }

    /// The names given, with the one that a label implies unless they say otherwise.
    pub(super) fn names_with(self, cx: &Context, label: Token<'_>) -> Vec<(Option<u32>, Str)> {
        self.names_or(cx, implied_name(&label.text[1..]))
    }

    pub(super) fn names_or(mut self, cx: &Context, implied: Option<&str>) -> Vec<(Option<u32>, Str)> {
        if let Some(name) = implied.filter(|_| self.names.iter().all(|(member, _)| member.is_some())) {
            self.names.insert(0, (None, cx.str(name)));
        }
        self.names
    }

    pub(super) fn extend(&mut self, more: Self) {
        self.attrs.extend(more.attrs);
        self.names.extend(more.names);
        self.ordinal = more.ordinal;
    }
}

impl<'a> Parser<'a> {
    /// Reads the list, if there is one. `allowed` has the words that it may use, and `decoration`.
    pub(super) fn extras(&mut self, allowed: &[&str]) -> Parsed<Extras> {
        let mut extras = Extras::default();
        while self.at.eat("#[") {
            self.list("]", |this| this.extra(&mut extras, allowed))?;
        }
        Ok(extras)
    }

    fn extra(&mut self, extras: &mut Extras, allowed: &[&str]) -> Parsed<()> {
        let member = self.at.eat("member").then(|| self.in_parentheses(|this| this.at.u32())).transpose()?;
        let start = self.at.peek();
        let is_word = matches!(start.text, "name" | "distinct" | "control" | "type");
        if !allowed.contains(&if is_word { start.text } else { "decoration" }) {
            return Err(start.error(format!("`{}` does not apply here", start.text)));
        }
        if !is_word {
            return self.decoration(member).map(|attr| extras.attrs.push(attr));
        }
        self.at.advance();
        self.in_parentheses(|this| match start.text {
            "name" => this.string().map(|name| extras.names.push((member, name))),
            "distinct" => this.at.u32().map(|ordinal| extras.ordinal = ordinal),
            "type" => this.ty().map(|ty: Type| extras.ty = Some(ty)),
            _ => this
                .word(OperandKind::FunctionControl)
                .map(|it| extras.control = Some(FunctionControl::from_bits_retain(it))),
        })
    }

    fn in_parentheses<T>(&mut self, read: impl FnOnce(&mut Self) -> Parsed<T>) -> Parsed<T> {
        self.at.expect("(")?;
        let inside = read(self)?;
        self.at.expect(")").map(|()| inside)
    }

    fn decoration(&mut self, member: Option<u32>) -> Parsed<Attr> {
        let start = self.at.peek();
        let member = member
            .map(u16::try_from)
            .transpose()
            .map_err(|_| start.error("no struct has so many members"))?;
        let form = ATTR_FORMS.iter().find(|(_, word)| self.at.eat(word)).map(|&(form, _)| form);
        let (decoration, args) = self.with_parameters(OperandKind::Decoration, Decoration::from_u32)?;
        check_not_local(start, &args)?;
        Ok(Attr {
            member,
            decoration,
            form: form.unwrap_or_else(|| usual_form(&args)),
            args: args[..].into(),
        })
    }

    /// Reads any `at`, and gives the location that is then in effect.
    pub(super) fn place(&mut self, place: &mut Place) -> Parsed<Option<Loc>> {
        if !self.at.eat("at") {
            return Ok(place.loc);
        }
        let mut location = Location::default();
        if !self.at.eat("none") {
            if self.at.peek().kind != TokenKind::Word {
                location.line = Some(self.line(place)?);
            }
            while self.at.peek().kind == TokenKind::Word {
                self.marker(&mut location)?;
            }
        }
        place.loc = self.cx.loc(location);
        Ok(place.loc)
    }

    fn line(&mut self, place: &mut Place) -> Parsed<Line> {
        let file = match place.file {
            Some(file) if self.at.peek().kind == TokenKind::Number => file,
            _ => self.string_id().and_then(|file| self.at.expect(":").map(|()| file))?,
        };
        place.file = Some(file);
        let line = self.at.u32()?;
        Ok(Line { file, line, column: if self.at.eat(":") { self.at.u32()? } else { 0 } })
    }

    fn marker(&mut self, location: &mut Location) -> Parsed<()> {
        let marker = self.operation_with(None, Separators::Parentheses)?;
        let slot = match (marker.op == Op::ExtInst, &marker.operands[..]) {
            (true, &[Operand::ExtSet(set), Operand::Literal(op), ..]) => match DebugOp::from_u32(op) {
                Some(DebugOp::DebugScope) if set.is_debug_info() => Some(&mut location.debug_scope),
                Some(DebugOp::DebugLine) if set == ExtSet::SHADER_DEBUG => Some(&mut location.debug_line),
                _ => None,
            },
            _ => None,
        };
        let slot =
            slot.ok_or_else(|| marker.name.error("a location holds only a debug line and a debug scope"))?;
        let constant =
            self.cx.intern_const(Op::ExtInst, self.cx.void_type(), &marker.operands, Attrs::NONE, 0);
        *slot = Some(constant);
        check_interned(marker.name, &self.cx[constant])
    }

    /// The line of the text that a statement is on, if such locations are wanted.
    pub(super) fn own_line(&mut self, start: Token<'a>) -> Option<Loc> {
        let line = Line { file: self.own_file?, line: self.at.line_of(start), column: 0 };
        self.cx.loc(Location { line: Some(line), ..Location::default() })
    }
}
