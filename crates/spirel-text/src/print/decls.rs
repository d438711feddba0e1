//! Printing declarations: those of globals, and of whatever is not spelled in place.

use std::fmt::Write;

use spirel_grammar::OperandKind;
use spirel_ir::{Attr, Const, ExtSet, Global, Op, Operand, Site, Str, Type, TypeKind, ValueKind};

use super::function::Definition;
use super::{Printer, Section, write_list};
use crate::label::Labels;
use crate::string::quote;
use crate::syntax::{Extras, Place};

impl Printer<'_> {
    pub(super) fn declarations(&mut self) {
        for decl in &self.module.decls {
            match decl.item.value().and_then(|value| value.global()) {
                Some(global) => {
                    let line = self.global(global, "global");
                    self.declared.mark(Site::Global(global));
                    self.declared.text += &line;
                }
                // A forward pointer is listed where it is declared, and again where it is completed.
                None if self.open_pointers.contains(&decl.item) => self.pointee(decl.item),
                None => self.prepare(decl.item),
            }
        }
    }

    pub(super) fn epilogue(&mut self) -> Section {
        let mut section = Section::default();
        for &global in &self.module.epilogue {
            section.mark(Site::Global(global));
            section.text += &self.global(global, "epilogue");
        }
        section
    }

    /// Completes the forward pointers, and lists what the module declares but never uses.
    pub(super) fn finish_declarations(&mut self) {
        let (module, mut lines) = (self.module, String::new());
        module.strings.iter().for_each(|&string| self.prepare(Operand::String(string)));
        while let Some(&pointer) = self.open_pointers.last() {
            self.pointee(pointer);
        }
        let strings = module.strings.iter().map(|&string| Operand::String(string));
        let mut unused = module.decls.iter().map(|decl| decl.item).chain(strings).collect::<Vec<_>>();
        unused.retain(|item| {
            self.spellings.get_mut(item).is_some_and(|it| !std::mem::replace(&mut it.is_shown, true))
        });
        if !unused.is_empty() {
            lines.push_str("unused ");
            write_list(&mut lines, unused, |out, item| self.item(out, item));
            lines.push('\n');
        }
        self.declared.text += &lines;
    }

    fn pointee(&mut self, pointer: Operand) {
        self.open_pointers.swap_remove(&pointer);
        if let Some((_, pointee)) = pointer.ty().and_then(|ty| self.cx.pointer_parts(ty)) {
            let mut line = format!("pointee {} = ", self.spellings[&pointer].text);
            self.item(&mut line, pointee.into());
            put!(self.declared.text, "{line}\n");
        }
    }

    /// Imports are in the header, before any other declaration, so that their order is kept.
    pub(super) fn import(&mut self, out: &mut String, set: ExtSet) {
        let item = Operand::ExtSet(set);
        if self.is_inline(item) {
            put!(out, "import {}\n", self.spellings[&item].text);
        }
        *out += &std::mem::take(&mut self.declared.text);
    }

    /// Gives an item a label and adds its declaration, after those of its parts.
    pub(super) fn declare(&mut self, item: Operand) {
        let (cx, mut body) = (self.cx, String::new());
        let mut extras = Extras { names: self.names_of(item), ..Extras::default() };
        let keyword = match (item, item.value().map(|value| value.kind())) {
            (Operand::Type(ty), _) => self.declared_type(&mut body, ty, &mut extras),
            (_, Some(ValueKind::Const(constant))) => self.declared_constant(&mut body, constant, &mut extras),
            (Operand::String(string), _) => declared_string(&mut body, &cx[string], "string"),
            (Operand::ExtSet(set), _) => {
                declared_string(&mut body, self.module.import_name(cx, set).as_bytes(), "import")
            }
            _ => {
                self.give_label(item);
                return;
            }
        };
        let label = self.give_label(item);
        self.extras(&mut body, &label, extras);
        self.place(&mut body, self.decl_locs.get(&item).copied(), &mut Place::default());
        put!(self.declared.text, "{keyword} {label}{body}\n");
    }

    pub(super) fn names_of(&self, item: Operand) -> Vec<(Option<u32>, Str)> {
        self.names.get(&item).cloned().unwrap_or_default()
    }

    fn declared_type(&mut self, out: &mut String, ty: Type, extras: &mut Extras) -> &'static str {
        let (cx, def) = (self.cx, &self.cx[ty]);
        out.push_str(" = ");
        if self.stride(ty).is_none() {
            extras.attrs = cx[def.attrs].to_vec();
        }
        if self.is_forward(ty) {
            out.push_str("forward ");
            self.enumerant(out, OperandKind::StorageClass, def.operands[0].literal().unwrap_or(0), &[]);
            self.open_pointers.insert(ty.into());
            return "type";
        }
        extras.ordinal = def.ordinal;
        match cx.kind(ty) {
            TypeKind::Struct { members } if !members.is_empty() => self.members(out, members, extras),
            _ => self.type_body(out, ty),
        }
        "type"
    }

    /// Writes each member on a line, and takes from `extras` what belongs to it.
    fn members(&mut self, out: &mut String, members: &[Operand], extras: &mut Extras) {
        let mut own = vec![Extras::default(); members.len()];
        let is_member = |member: Option<usize>| member.is_some_and(|member| member < members.len());
        for attr in extras.attrs.extract_if(.., |attr| is_member(attr.member.map(usize::from))) {
            own[usize::from(attr.member.unwrap_or(0))].attrs.push(Attr { member: None, ..attr });
        }
        for (member, name) in
            extras.names.extract_if(.., |(member, _)| is_member(member.map(|it| it as usize)))
        {
            own[member.unwrap_or(0) as usize].names.push((None, name));
        }
        out.push_str("{\n");
        for (&member, extras) in members.iter().zip(own) {
            let label = Labels::default().fresh('.', extras.names.first().map(|&(_, name)| &self.cx[name]));
            let is_word = label[1..].starts_with(|first: char| first == '_' || first.is_ascii_alphabetic());
            out.push_str("  ");
            if is_word {
                put!(out, "{}: ", &label[1..]);
            }
            self.item(out, member);
            self.extras(out, if is_word { &label } else { "" }, extras);
            out.push_str(",\n");
        }
        out.push('}');
    }

    fn declared_constant(&mut self, out: &mut String, constant: Const, extras: &mut Extras) -> &'static str {
        let def = &self.cx[constant];
        (extras.attrs, extras.ordinal) = (self.cx[def.attrs].to_vec(), def.ordinal);
        self.result_type(out, def.op, def.ty);
        if def.op == Op::ConstantComposite && !def.operands.is_empty() {
            out.push_str("ConstantComposite ");
            write_list(out, &def.operands, |out, &part| self.item(out, part));
        } else {
            self.operation(out, def.op, def.ty, &def.operands);
        }
        "const"
    }

    fn global(&mut self, global: Global, keyword: &str) -> String {
        let (data, item, mut line) = (&self.module[global], Operand::from(global), String::new());
        let label = self.spellings[&item].text.clone();
        let definition = Definition { op: data.op, ty: data.ty, operands: &data.operands };
        if keyword == "epilogue" || !self.variable(&mut line, &label, definition) {
            put!(line, "{keyword} {label}");
            self.result_type(&mut line, data.op, data.ty);
            self.operation(&mut line, data.op, data.ty, &data.operands);
        }
        let extras =
            Extras { attrs: self.cx[data.attrs].to_vec(), names: self.names_of(item), ..Extras::default() };
        self.extras(&mut line, &label, extras);
        self.place(&mut line, self.decl_locs.get(&item).copied(), &mut Place::default());
        line + "\n"
    }
}

fn declared_string(out: &mut String, bytes: &[u8], keyword: &'static str) -> &'static str {
    out.push_str(" = ");
    quote(out, bytes);
    keyword
}
