//! Printing what follows a definition: its `#[...]` list and its location.

use std::fmt::Write;

use spirel_grammar::OperandKind;
use spirel_ir::{Attr, AttrForm, Const, Loc, Operand};

use super::Printer;
use crate::label::implied_name;
use crate::string::quote;
use crate::syntax::{ATTR_FORMS, Extras, Place, Separators, usual_form};

impl Printer<'_> {
    /// Appends the list, if it has more to say than the label does.
    pub(super) fn extras(&mut self, out: &mut String, label: &str, mut extras: Extras) {
        let (cx, start) = (self.cx, out.len());
        let implied = label.get(1..).and_then(implied_name).map(str::as_bytes);
        let own_names = extras.names.iter().filter(|(member, _)| member.is_none());
        if own_names.map(|&(_, name)| &cx[name]).eq(implied) {
            extras.names.retain(|(member, _)| member.is_some());
        }
        let open = |out: &mut String, member: Option<u32>| {
            out.push_str(if out.len() == start { " #[" } else { ", " });
            member.into_iter().for_each(|member| put!(out, "member({member}) "));
        };
        for attr in &extras.attrs {
            open(out, attr.member.map(u32::from));
            self.decoration(out, attr);
        }
        if let Some(control) = extras.control.filter(|control| !control.is_empty()) {
            open(out, None);
            out.push_str("control(");
            self.enumerant(out, OperandKind::FunctionControl, control.bits(), &[]);
            out.push(')');
        }
        if let Some(ty) = extras.ty {
            open(out, None);
            out.push_str("type(");
            self.item(out, ty.into());
            out.push(')');
        }
        if extras.ordinal != 0 {
            open(out, None);
            put!(out, "distinct({})", extras.ordinal);
        }
        for &(member, name) in &extras.names {
            open(out, member);
            out.push_str("name(");
            quote(out, &cx[name]);
            out.push(')');
        }
        if out.len() > start {
            out.push(']');
        }
    }

    fn decoration(&mut self, out: &mut String, attr: &Attr) {
        let is_unusual = |form: AttrForm| form == attr.form && form != usual_form(&attr.args);
        if let Some((_, word)) = ATTR_FORMS.iter().find(|&&(form, _)| is_unusual(form)) {
            put!(out, "{word} ");
        }
        self.enumerant(out, OperandKind::Decoration, attr.decoration as u32, &attr.args);
    }

    /// Appends a location, if it is not the one in effect.
    pub(super) fn place(&mut self, out: &mut String, loc: Option<Loc>, place: &mut Place) {
        if std::mem::replace(&mut place.loc, loc) == loc {
            return;
        }
        out.push_str(if loc.is_some() { " at" } else { " at none" });
        let location = self.cx.location(loc);
        if let Some(line) = location.line {
            out.push(' ');
            if place.file.replace(line.file) != Some(line.file) {
                self.item(out, Operand::String(line.file));
                out.push(':');
            }
            put!(out, "{}:{}", line.line, line.column);
        }
        for marker in location.debug_line.into_iter().chain(location.debug_scope) {
            self.marker(out, marker);
        }
    }

    fn marker(&mut self, out: &mut String, marker: Const) {
        let def = &self.cx[marker];
        out.push(' ');
        self.operation_with(out, def.op, def.ty, &def.operands, Separators::Parentheses);
    }
}
