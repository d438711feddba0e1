//! One walk down the dominator tree that folds each instruction, or finds an equal one above it.

use std::hash::BuildHasher;

use rustc_hash::{FxBuildHasher, FxHashMap};
use spirel_ir::spirv::Decoration;
use spirel_ir::{
    Attrs, Block, Builder, Cfg, Context, Dominators, Edges, Func, Inst, Module, Op, Opcode, Operand,
    Operands, SideTable, Type, Value, View,
};

use super::decisions::Decisions;
use crate::effects::is_pure;
use crate::known::Known;

/// How many rules may be at work on one instruction at once, each on the result of another.
const MAX_DEPTH: u32 = 8;

pub(super) fn fold_function(cx: &Context, module: &mut Module, func: Func) {
    let function = &module[func];
    let cfg = Cfg::of(function, Edges::Executable);
    let (dominators, decisions) = (Dominators::of(&cfg), Decisions::new(cfg));
    let known = SideTable::filled(function.inst_count(), None);
    let available = FxHashMap::with_capacity_and_hasher(function.inst_count(), FxBuildHasher);
    let order = dominators.preorder();
    let mut folder =
        Folder { cx, b: Builder::new(cx, module, func), dominators, decisions, known, available, depth: 0 };
    for block in order {
        folder.b.go_to(block, None);
        folder.decisions.enter(block);
        let mut next = folder.b.function().next_inst(block, None);
        while let Some(inst) = next {
            folder.visit(inst);
            folder.b.go_to(block, Some(inst));
            next = folder.b.function().next_inst(block, Some(inst));
        }
        folder.visit_terminator(block);
    }
    folder.b.function_mut().sweep();
}

/// The rules, in the sibling modules, read through this and build through [`Folder::make`].
pub(super) struct Folder<'a> {
    pub(super) cx: &'a Context,
    pub(super) b: Builder<'a>,
    dominators: Dominators,
    decisions: Decisions,
    known: SideTable<Inst, Option<Known>>,
    /// The latest instruction with each hash. In preorder, an earlier one is out of scope for good.
    available: FxHashMap<u64, (Inst, Block)>,
    depth: u32,
}

impl Folder<'_> {
    fn visit(&mut self, inst: Inst) {
        self.b.function_mut().resolve_operands(inst);
        let data = self.b.function()[inst];
        let Some(ty) = data.ty else { return };
        if data.op == Op::Undef {
            return self.b.replace(inst, self.cx.undef(ty).into());
        }
        let operands = self.b.operands(inst);
        if !is_pure(data.op, &operands) && !self.loads_a_constant(inst) {
            return;
        }
        self.b.loc = data.loc;
        let folded = self.are_only_hints(data.attrs).then(|| self.fold(data.op, ty, &operands)).flatten();
        let hash = hash_of(data.op, ty, &operands);
        match folded.or_else(|| self.find(hash, data.op, ty, data.attrs, &operands)) {
            Some(value) => self.b.replace(inst, value),
            None => self.record(hash, inst, ty),
        }
    }

    fn visit_terminator(&mut self, block: Block) {
        let data = &self.b.function()[block];
        let Some(terminator) = data.terminator.filter(|_| data.edges.len() > 1) else { return };
        self.b.function_mut().resolve_operands(terminator);
        let Some(selector) = self.b.function().args(terminator).next() else { return };
        match self.decided(selector) {
            Some(constant) => self.b.function_mut().operands_mut(terminator)[0] = constant.into(),
            None => self.decisions.leave(self.cx, self.b.function(), block, self.b.type_of(selector)),
        }
    }

    /// The constant that a branch above has shown a value to be.
    pub(super) fn decided(&self, value: Value) -> Option<Value> {
        self.decisions.get(&self.dominators, value, self.b.block())
    }

    /// Whether the instruction means the same without its decorations.
    fn are_only_hints(&self, attrs: Attrs) -> bool {
        use Decoration::{Alignment, NoSignedWrap, NoUnsignedWrap};
        self.cx[attrs].iter().all(|attr| matches!(attr.decoration, NoSignedWrap | NoUnsignedWrap | Alignment))
    }

    fn fold(&mut self, op: Opcode, ty: Type, operands: &[Operand]) -> Option<Value> {
        if self.depth == MAX_DEPTH {
            return None;
        }
        self.depth += 1;
        let folded = match View::of(op, operands) {
            View::Unary { op: Op::CopyObject, value } => Some(value),
            View::Unary { op: Op::LogicalNot, value } => self.fold_not(value),
            View::Unary { op, value } => self.fold_conversion(op, ty, value),
            View::Binary { op: op @ (Op::PtrEqual | Op::PtrNotEqual), left, right } => {
                self.fold_pointer_equality(op, left, right)
            }
            View::Binary { op, left, right } if self.width(left).is_some() => {
                self.fold_integers(op, ty, left, right)
            }
            View::Binary { op, left, right } => self.fold_booleans(op, left, right),
            View::Select { condition, if_true, if_false } => {
                self.fold_select(ty, condition, if_true, if_false)
            }
            View::Construct { parts } => self.fold_construct(ty, parts),
            View::Extract { composite, path } => self.fold_extract(ty, composite, path),
            View::Insert { part, composite, path } => self.fold_insert(ty, part, composite, path),
            other => self.fold_address(ty, other),
        };
        self.depth -= 1;
        folded
    }

    /// The value of a pure instruction: folded, found, or else emitted.
    pub(super) fn make_from(&mut self, op: impl Into<Opcode>, ty: Type, operands: &[Operand]) -> Value {
        let op = op.into();
        let hash = hash_of(op, ty, operands);
        let known = self.fold(op, ty, operands).or_else(|| self.find(hash, op, ty, Attrs::NONE, operands));
        known.unwrap_or_else(|| {
            let inst = self.b.emit(op, Some(ty), operands);
            self.record(hash, inst, ty);
            inst.into()
        })
    }

    /// The same, from operands that are all values.
    pub(super) fn make(&mut self, op: Op, ty: Type, args: &[Value]) -> Value {
        self.make_from(op, ty, &args.iter().map(|&arg| arg.into()).collect::<Operands>())
    }

    fn find(&self, hash: u64, op: Opcode, ty: Type, attrs: Attrs, operands: &[Operand]) -> Option<Value> {
        let &(inst, block) = self.available.get(&hash)?;
        let (function, data) = (self.b.function(), self.b.function()[inst]);
        let is_equal =
            (data.op, data.ty, data.attrs) == (op, Some(ty), attrs) && function.operands(inst) == operands;
        (is_equal && self.dominators.dominates(block, self.b.block())).then_some(inst.into())
    }

    fn record(&mut self, hash: u64, inst: Inst, ty: Type) {
        self.available.insert(hash, (inst, self.b.block()));
        if let Some(width) = self.cx.int_width(ty) {
            let known =
                Known::of_inst(self.cx, self.b.function(), inst, width, |value| self.try_known(value));
            *self.known.entry(inst) = Some(known);
        }
    }

    /// The instruction that defines a value, unless a decoration may change what it means.
    pub(super) fn definition(&self, value: Value) -> View<'_> {
        let function = self.b.function();
        let plain = value.inst().filter(|&inst| self.are_only_hints(function[inst].attrs));
        plain.map_or(View::Other, |inst| function.view(inst))
    }

    /// The width of a scalar integer.
    pub(super) fn width(&self, value: Value) -> Option<u32> {
        self.cx.int_width(self.b.type_of(value))
    }

    /// What is known of a scalar integer.
    pub(super) fn known(&self, value: Value) -> Known {
        self.try_known(value).unwrap_or(Known::any(64))
    }

    fn try_known(&self, value: Value) -> Option<Known> {
        let recorded = value.inst().and_then(|inst| *self.known.get(inst)?);
        recorded
            .or_else(|| self.cx.as_uint(value).map(Known::exactly))
            .or_else(|| self.width(value).map(Known::any))
    }
}

fn hash_of(op: Opcode, ty: Type, operands: &[Operand]) -> u64 {
    FxBuildHasher.hash_one((op, ty, operands))
}
