//! Printing functions, with each construct indented.

use std::fmt::Write;

use rustc_hash::FxHashMap;
use spirel_grammar::OperandKind;
use spirel_ir::{
    Attrs, Block, Edge, Func, Function, Inst, Loc, Op, Opcode, Operand, SideTable, Site, Str, Type, TypeKind,
    Value, Variable,
};

use super::{Printer, Section};
use crate::label::Labels;
use crate::syntax::{Extras, Place, implied_type};

/// Constructs that nest deeper are not indented further, or the text would grow quadratically.
const MAX_INDENT: u8 = 16;

/// What is known of the function being printed.
#[derive(Default)]
pub(super) struct Locals {
    func: Option<Func>,
    values: SideTable<Inst, String>,
    blocks: SideTable<Block, String>,
    names: FxHashMap<Inst, Vec<Str>>,
    /// The block whose edges an [`Operand::Edge`] means.
    block: Option<Block>,
    place: Place,
}

/// What an instruction or a global is, apart from its decorations.
#[derive(Clone, Copy)]
pub(super) struct Definition<'a> {
    pub(super) op: Opcode,
    pub(super) ty: Option<Type>,
    pub(super) operands: &'a [Operand],
}

impl<'a> Printer<'a> {
    pub(super) fn function(&mut self, out: &mut Section, func: Func) {
        let function = &self.module[func];
        self.label_locals(func);
        if !out.text.is_empty() {
            out.text.push('\n');
        }
        self.signature(out, func);
        if function.entry().is_some() {
            out.text.push_str(" {\n");
            function.variables.iter().for_each(|&variable| self.instruction(out, variable, 1));
            let depths = nesting(function);
            function.blocks().for_each(|block| self.block(out, block, depths[block].unwrap_or(0)));
            out.text.push('}');
        }
        out.text.push('\n');
        self.locals = Locals::default();
    }

    fn current(&self) -> (Func, &'a Function) {
        let func = self.locals.func.expect("a function is being printed");
        (func, &self.module[func])
    }

    /// Labels every value and block that needs it, in the order of the page.
    fn label_locals(&mut self, func: Func) {
        let (cx, function) = (self.cx, &self.module[func]);
        let mut locals = Locals { func: Some(func), ..Locals::default() };
        function.names.iter().for_each(|&(inst, name)| locals.names.entry(inst).or_default().push(name));
        let mut is_used = SideTable::<Inst, bool>::default();
        function.uses().filter_map(Value::inst).for_each(|inst| *is_used.entry(inst) = true);
        let (mut values, mut blocks) = (Labels::default(), Labels::default());
        let in_blocks =
            function.blocks().flat_map(|it| function[it].params.iter().copied().chain(function.body(it)));
        for inst in function.params.iter().chain(&function.variables).copied().chain(in_blocks) {
            let name = locals.names.get(&inst).map(|names| &cx[names[0]]);
            if name.is_some() || *is_used.entry(inst) || self.needs_label(function, inst) {
                *locals.values.entry(inst) = values.fresh('%', name);
            }
        }
        let mut targets =
            function.blocks().flat_map(|it| function[it].successors().chain(function[it].merge_targets()));
        let is_bare = |&entry: &Block| {
            let data = &function[entry];
            data.name.is_none()
                && data.attrs == Attrs::NONE
                && data.params.is_empty()
                && data.loop_merge.is_none()
        };
        let bare_entry = function.entry().filter(|entry| is_bare(entry) && !targets.any(|it| it == *entry));
        for block in function.blocks().filter(|&block| Some(block) != bare_entry) {
            *locals.blocks.entry(block) = blocks.fresh('^', function[block].name.map(|name| &cx[name]));
        }
        self.locals = locals;
    }

    /// Whether an instruction has a result that cannot go unmentioned, as that of a void call can.
    fn needs_label(&self, function: &Function, inst: Inst) -> bool {
        let data = &function[inst];
        let is_void =
            data.ty.is_some() && data.ty == implied_type(self.cx, data.op).filter(|&it| it != Type::QPTR);
        data.ty.is_some() && !is_void
    }

    fn signature(&mut self, out: &mut Section, func: Func) {
        let (cx, function, item) = (self.cx, &self.module[func], Operand::from(func));
        let label = self.spellings[&item].text.clone();
        out.mark(Site::Func(func));
        put!(out.text, "fn {label}(");
        self.parameters(out, &function.params);
        out.text.push(')');
        let mut is_implied = cx[function.ty].attrs == Attrs::NONE && cx[function.ty].ordinal == 0;
        if let TypeKind::Function { result, .. } = cx.kind(function.ty) {
            if result != cx.void_type() {
                out.text.push_str(" -> ");
                self.item(&mut out.text, result.into());
            }
            is_implied &=
                cx.parts(function.ty).map(Some).eq(function.params.iter().map(|&it| function[it].ty));
        }
        self.imply(function.ty.into());
        let (attrs, names) = (cx[function.attrs].to_vec(), self.names_of(item));
        let (control, ty) = (Some(function.control), (!is_implied).then_some(function.ty));
        self.extras(&mut out.text, &label, Extras { attrs, names, ordinal: 0, control, ty });
        self.local_place(&mut out.text, function.loc);
    }

    fn parameters(&mut self, out: &mut Section, params: &[Inst]) {
        let (func, function) = self.current();
        for (position, &param) in params.iter().enumerate() {
            out.mark(Site::Inst(func, param));
            out.text.push_str(if position > 0 { ", " } else { "" });
            self.value(&mut out.text, param.into());
            if let Some(ty) = function[param].ty {
                out.text.push_str(": ");
                self.item(&mut out.text, ty.into());
            }
            self.trailer(&mut out.text, param);
        }
    }

    fn block(&mut self, out: &mut Section, block: Block, depth: u8) {
        let function = self.current().1;
        self.locals.block = Some(block);
        if self.locals.blocks.get(block).is_some_and(|label| !label.is_empty()) {
            indent(&mut out.text, depth);
            self.block_header(out, block);
        }
        function.body(block).for_each(|inst| self.instruction(out, inst, depth + 1));
    }

    fn block_header(&mut self, out: &mut Section, block: Block) {
        let function = self.current().1;
        let (data, label) = (&function[block], self.locals.blocks[block].clone());
        out.text.push_str(&label);
        if !data.params.is_empty() {
            out.text.push('(');
            self.parameters(out, &data.params);
            out.text.push(')');
        }
        let out = &mut out.text;
        out.push(':');
        if let Some(merge) = data.loop_merge {
            put!(
                out,
                " loop merge {} continue {}",
                self.block_label(merge.merge),
                self.block_label(merge.continue_target)
            );
            if let [Operand::Literal(mask @ 1..), ref parameters @ ..] = *function.list(merge.control) {
                out.push(' ');
                self.enumerant(out, OperandKind::LoopControl, mask, parameters);
            }
        }
        self.local_extras(out, &label, data.attrs, data.name.as_slice());
        out.push('\n');
    }

    fn instruction(&mut self, out: &mut Section, inst: Inst, depth: u8) {
        let (func, function) = self.current();
        out.mark(Site::Inst(func, inst));
        let (out, data, operands) = (&mut out.text, &function[inst], function.operands(inst));
        indent(out, depth);
        let label = std::mem::take(self.locals.values.entry(inst));
        let is_variable = self.variable(out, &label, Definition { op: data.op, ty: data.ty, operands });
        if !is_variable && !label.is_empty() {
            out.push_str(&label);
            self.result_type(out, data.op, data.ty);
        }
        self.locals.values[inst] = label;
        if !is_variable {
            self.operation(out, data.op, data.ty, operands);
        }
        let ended =
            self.locals.block.map(|block| &function[block]).filter(|block| block.terminator == Some(inst));
        if let Some(merge) = ended.and_then(|block| block.selection_merge) {
            put!(out, " merge {}", self.block_label(merge.merge));
            if !merge.control.is_empty() {
                out.push(' ');
                self.enumerant(out, OperandKind::SelectionControl, merge.control.bits(), &[]);
            }
        }
        self.trailer(out, inst);
        out.push('\n');
    }

    /// Appends the short form of a variable's declaration, if this is one.
    pub(super) fn variable(&mut self, out: &mut String, label: &str, definition: Definition<'_>) -> bool {
        let Definition { op, ty, operands } = definition;
        let Some(variable) = Variable::of(self.cx, op, ty, operands) else { return false };
        let (keyword, usual) = if op == Op::Variable {
            ("var", variable.typed(Attrs::NONE))
        } else {
            ("qvar", variable.untyped(Attrs::NONE))
        };
        if (usual.op, usual.ty, &usual.operands[..]) != (op, ty, operands) {
            return false;
        }
        put!(out, "{keyword} {label}: ");
        self.item(out, variable.pointer_type.into());
        if let Some(initializer) = variable.initializer {
            out.push_str(" = ");
            self.value(out, initializer);
        }
        true
    }

    /// Appends what stands between a label and its operation.
    pub(super) fn result_type(&mut self, out: &mut String, op: Opcode, ty: Option<Type>) {
        if let Some(ty) = ty.filter(|&ty| Some(ty) != implied_type(self.cx, op)) {
            out.push_str(": ");
            self.item(out, ty.into());
        }
        out.push_str(" = ");
    }

    fn trailer(&mut self, out: &mut String, inst: Inst) {
        let data = &self.current().1[inst];
        let names = self.locals.names.remove(&inst).unwrap_or_default();
        if data.attrs != Attrs::NONE || !names.is_empty() {
            let label = self.locals.values.entry(inst).clone();
            self.local_extras(out, &label, data.attrs, &names);
        }
        self.local_place(out, data.loc);
    }

    fn local_extras(&mut self, out: &mut String, label: &str, attrs: Attrs, names: &[Str]) {
        let names = names.iter().map(|&name| (None, name)).collect();
        self.extras(out, label, Extras { attrs: self.cx[attrs].to_vec(), names, ..Extras::default() });
    }

    fn local_place(&mut self, out: &mut String, loc: Option<Loc>) {
        let mut place = self.locals.place;
        self.place(out, loc, &mut place);
        self.locals.place = place;
    }

    pub(super) fn value(&mut self, out: &mut String, value: Value) {
        match value.inst() {
            Some(inst) => out.push_str(label_or_removed(self.locals.values.get(inst))),
            None => self.item(out, value.into()),
        }
    }

    /// The type of a value that the function being printed uses.
    pub(super) fn type_of(&self, value: Value) -> Option<Type> {
        self.module.try_type_of(self.cx, &self.module[self.locals.func?], value)
    }

    pub(super) fn edge(&mut self, out: &mut String, position: u32) {
        let edge = self.locals.block.and_then(|block| self.current().1[block].edges.get(position as usize));
        let Some(Edge { target, args }) = edge else { return out.push_str(label_or_removed(None)) };
        out.push_str(self.block_label(*target));
        for (position, &arg) in args.iter().enumerate() {
            out.push_str(if position == 0 { "(" } else { ", " });
            self.value(out, arg);
        }
        out.push_str(if args.is_empty() { "" } else { ")" });
    }

    fn block_label(&self, block: Block) -> &str {
        label_or_removed(self.locals.blocks.get(block))
    }
}

fn label_or_removed(label: Option<&String>) -> &str {
    label.filter(|label| !label.is_empty()).map_or("<removed>", String::as_str)
}

fn indent(out: &mut String, depth: u8) {
    out.extend(std::iter::repeat_n("  ", depth.into()));
}

/// How many constructs enclose each block. A header places its merge before any break can.
fn nesting(function: &Function) -> SideTable<Block, Option<u8>> {
    let mut depths = SideTable::filled(function.block_count(), None);
    let mut previous = 0;
    for block in function.blocks() {
        let depth = *depths[block].get_or_insert(previous);
        let mut targets = function[block].merge_targets();
        let merge = targets.next();
        let inner = if merge.is_some() { MAX_INDENT.min(depth + 1) } else { depth };
        if let Some(merge) = merge {
            depths[merge].get_or_insert(depth);
        }
        for next in targets.chain(function[block].successors()) {
            depths[next].get_or_insert(inner);
        }
        previous = depth;
    }
    depths
}
