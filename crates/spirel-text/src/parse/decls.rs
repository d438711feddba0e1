//! The statements that declare types, constants, strings and globals.

use spirel_grammar::{OperandKind, Placement, Signature};
use spirel_ir::spirv::StorageClass;
use spirel_ir::{Attrs, Decl, GlobalData, Name, Op, Opcode, Operand, Str, Traits, Type, Value, Variable};

use super::{Parsed, Parser};
use crate::syntax::{Extras, Place};
use crate::{Token, TokenKind};

impl<'a> Parser<'a> {
    /// Takes a label that is already defined, if `pick` accepts what it stands for.
    pub(super) fn item<T>(
        &mut self,
        kind: TokenKind,
        what: &str,
        pick: impl FnOnce(Operand) -> Option<T>,
    ) -> Parsed<T> {
        let label = self.at.take(kind, what)?;
        let Some(&item) = self.items.get(label.text) else {
            let place = if self.at.text[label.span().end..].contains(&format!("{} =", label.text)) {
                " above"
            } else {
                ""
            };
            return Err(label.error(format!("`{}` is not defined{place}", label.text)));
        };
        pick(item).ok_or_else(|| label.error(format!("`{}` is not {what}", label.text)))
    }

    /// Lists an item in the module unless it is there already, as lowering would have.
    pub(super) fn declare(&mut self, item: impl Into<Operand>) {
        let item = item.into();
        let def = item.ty().map(|ty| &self.cx[ty]).or_else(|| Some(&self.cx[item.value()?.constant()?]));
        // No binary declares these, and a module is to have none once it is lifted from the qptr form.
        if def.is_some_and(|def| def.holds(Traits::QPTR)) || !self.declared.insert(item) {
            return;
        }
        match item {
            Operand::String(string) => self.module.strings.push(string),
            Operand::ExtSet(set) => self.module.imports.push(set),
            _ => self.module.decls.push(Decl { item, loc: None }),
        }
    }

    /// Ends the declaration of something interned: reads its location, and records its names.
    fn define(&mut self, label: Token<'a>, item: Operand, extras: Extras) -> Parsed<()> {
        if self.items.insert(label.text, item).is_some() {
            return Err(label.error(format!("`{}` is defined twice", label.text)));
        }
        let loc = self.place(&mut Place::default())?;
        if matches!(item, Operand::String(_) | Operand::ExtSet(_)) {
            self.declare(item);
        } else if self.declared.insert(item) || loc.is_some() {
            self.module.decls.push(Decl { item, loc });
        }
        self.name(label, item, extras);
        Ok(())
    }

    pub(super) fn name(&mut self, label: Token<'a>, target: Operand, extras: Extras) {
        self.add_names(target, extras.names_with(self.cx, label));
    }

    pub(super) fn add_names(&mut self, target: Operand, names: Vec<(Option<u32>, Str)>) {
        self.module.names.extend(names.into_iter().map(|(member, name)| Name { target, member, name }));
    }

    fn label_then_equals(&mut self, kind: TokenKind, what: &str) -> Parsed<Token<'a>> {
        let label = self.at.take(kind, what)?;
        self.at.expect("=").map(|()| label)
    }

    pub(super) fn import(&mut self) -> Parsed<()> {
        if self.at.peek().kind == TokenKind::String {
            return self.ext_set().map(drop);
        }
        let label = self.label_then_equals(TokenKind::Global, "the name of an instruction set")?;
        let (name, extras) = (self.string()?, self.extras(&["name"])?);
        let set = self.module.import(self.cx, name);
        self.define(label, Operand::ExtSet(set), extras)
    }

    pub(super) fn string_declaration(&mut self) -> Parsed<()> {
        let label = self.label_then_equals(TokenKind::Global, "a label such as `@file`")?;
        let (string, extras) = (self.string()?, self.extras(&["name"])?);
        self.define(label, Operand::String(string), extras)
    }

    pub(super) fn type_declaration(&mut self) -> Parsed<()> {
        let label = self.label_then_equals(TokenKind::Type, "a label such as `$Light`")?;
        if self.at.eat("forward") {
            let class = self.known(OperandKind::StorageClass, StorageClass::from_u32)?;
            let extras = self.extras(&["name", "decoration"])?;
            let pointer = self.cx.forward_pointer(class, extras.attrs(self.cx)).into();
            self.pending.insert(pointer, label);
            return self.define(label, pointer, extras);
        }
        let mut shape = self.shape()?;
        shape.extras.extend(self.extras(&["name", "decoration", "distinct"])?);
        let ty = self.intern_type(label, &shape)?;
        self.define(label, ty.into(), shape.extras)
    }

    pub(super) fn pointee(&mut self) -> Parsed<()> {
        let label = self.at.peek();
        let pointer = self.item(TokenKind::Type, "a type", Operand::ty)?;
        self.at.expect("=")?;
        if self.pending.remove(&pointer.into()).is_none() {
            return Err(
                label.error(format!("`{}` is not a forward pointer that lacks its pointee", label.text))
            );
        }
        let pointee = self.ty()?;
        self.cx.set_pointee(pointer, pointee);
        self.module.decls.push(Decl { item: pointer.into(), loc: None });
        Ok(())
    }

    pub(super) fn constant_declaration(&mut self) -> Parsed<()> {
        let label = self.at.take(TokenKind::Global, "a label such as `@count`")?;
        let written = self.result_type()?;
        let operation = self.operation(written)?;
        let is_constant = operation.op == Opcode::QOffset || placement(operation.op) == Placement::Constant;
        let Some(ty) = operation.ty.filter(|_| is_constant) else {
            return Err(operation.name.error(format!("`{}` does not make a constant", operation.name.text)));
        };
        let extras = self.extras(&["name", "decoration", "distinct"])?;
        let attrs = extras.attrs(self.cx);
        let constant = self.cx.intern_const(operation.op, ty, &operation.operands, attrs, extras.ordinal);
        super::types::check_interned(label, &self.cx[constant])?;
        self.define(label, constant.into(), extras)
    }

    pub(super) fn unused(&mut self) -> Parsed<()> {
        loop {
            // What only the qptr form has is otherwise never listed.
            let item = self.id(None)?;
            if item.ty().is_some() || item.value().is_some_and(|value| value.constant().is_some()) {
                self.module.decls.extend(self.declared.insert(item).then_some(Decl { item, loc: None }));
            }
            if !self.at.eat(",") {
                return Ok(());
            }
        }
    }

    /// Takes the label of a global or a function, whose handle is reserved.
    pub(super) fn reserved<T>(&mut self, pick: impl FnOnce(Value) -> Option<T>) -> Parsed<(Token<'a>, T)> {
        let label = self.at.take(TokenKind::Global, "a label such as `@name`")?;
        let item = self.items.get(label.text).filter(|item| self.pending.remove(item).is_some());
        let handle = item.and_then(|item| pick(item.value()?));
        Ok((label, handle.ok_or_else(|| label.error(format!("`{}` is defined twice", label.text)))?))
    }

    pub(super) fn global(&mut self, keyword: Token<'a>) -> Parsed<()> {
        let (label, global) = self.reserved(Value::global)?;
        let mut data = match keyword.text {
            "var" | "qvar" => self.variable(keyword)?,
            _ => self.global_operation()?,
        };
        let extras = self.extras(&["name", "decoration"])?;
        data.attrs = extras.attrs(self.cx);
        self.module[global] = data;
        let loc = self.place(&mut Place::default())?.or_else(|| self.own_line(keyword));
        if keyword.text == "epilogue" {
            self.module.epilogue.push(global);
        } else {
            self.module.decls.push(Decl { item: global.into(), loc });
        }
        self.name(label, global.into(), extras);
        Ok(())
    }

    fn global_operation(&mut self) -> Parsed<GlobalData> {
        let written = self.result_type()?;
        let operation = self.operation(written)?;
        if operation.op != Opcode::QVariable && placement(operation.op) != Placement::Global {
            return Err(operation.name.error(format!("`{}` cannot be a global", operation.name.text)));
        }
        Ok(GlobalData {
            op: operation.op,
            ty: operation.ty,
            attrs: Attrs::NONE,
            operands: operation.operands[..].into(),
        })
    }

    /// What follows the label of a `var` or a `qvar`.
    pub(super) fn variable(&mut self, keyword: Token<'a>) -> Parsed<GlobalData> {
        self.at.expect(":")?;
        let (start, pointer_type) = (self.at.peek(), self.ty()?);
        let parts = self.cx.pointer_parts(pointer_type);
        let (class, pointee) =
            parts.ok_or_else(|| start.error("a variable has a pointer type, such as `*Function u32`"))?;
        let initializer = self.at.eat("=").then(|| self.value(Some(pointee))).transpose()?;
        let variable = Variable { class, pointee, pointer_type, initializer };
        Ok(if keyword.text == "var" { variable.typed(Attrs::NONE) } else { variable.untyped(Attrs::NONE) })
    }

    /// What stands between a label and its operation.
    pub(super) fn result_type(&mut self) -> Parsed<Option<Type>> {
        let ty = self.at.eat(":").then(|| self.ty()).transpose()?;
        self.at.expect("=").map(|()| ty)
    }
}

/// Where an operation may stand.
pub(super) fn placement(op: Opcode) -> Placement {
    op.spv().map_or(Placement::Body, |op: Op| Signature::of_op(op).placement)
}
