//! Promotion of locals to SSA values.

use std::cell::LazyCell;

use rustc_hash::FxHashMap;
use spirel_ir::spirv::DebuginfoOp;
use spirel_ir::{Builder, Context, Func, Inst, Module, Op, Operand, SideTable, Str, Traits, Value, View};
use spirel_layout::Layouts;

use super::copies::{self, Policy};
use super::parts::Part;
use super::slots::{Cut, Memory, Slots};
use super::ssa::Ssa;
use super::usage::{Local, Usage};
use crate::effects::marks_lifetime;

/// Promotes the locals that are accessed only at constant offsets and, without `everything`, are
/// also illegal as they stand. Adds them to `promoted`, and returns the functions that changed.
pub(crate) fn promote(
    cx: &Context,
    module: &mut Module,
    layouts: &mut Layouts<'_>,
    funcs: &[Func],
    everything: bool,
    promoted: &mut Vec<(Func, Inst)>,
) -> Vec<Func> {
    let policy = Policy { everything, stores_pointers: copies::stores_pointers(cx, module) };
    let mut promote_in = |func: Func| {
        if module[func].variables.is_empty() || !module[func].prune_blocks(cx) {
            return false;
        }
        let mut usage = Usage::of(cx, module, &module[func], layouts);
        let has_split = copies::split(module, func, layouts, &usage, policy);
        if has_split {
            usage = Usage::of(cx, module, &module[func], layouts);
        }
        let Some(promoter) = Promoter::new(module, func, layouts, &usage, everything) else {
            return has_split;
        };
        let chosen = usage.locals.iter().filter(|&(local, _)| promoter.promoted[local].is_some());
        promoted.extend(chosen.map(|(_, data)| (func, data.inst)));
        promoter.run(module, func, layouts);
        true
    };
    funcs.iter().copied().filter(|&func| promote_in(func)).collect()
}

struct Promoter<'a> {
    usage: &'a Usage,
    promoted: SideTable<Local, Option<Promoted>>,
    ssa: Ssa,
}

struct Promoted {
    slots: Slots,
    /// Whether it is one slot of its declared type, whose values debug information can describe.
    is_whole: bool,
    /// Its `DebugDeclare`, which becomes a `DebugValue` at each store.
    declaration: Option<Inst>,
}

impl<'a> Promoter<'a> {
    fn new(
        module: &Module,
        func: Func,
        layouts: &Layouts<'_>,
        usage: &'a Usage,
        everything: bool,
    ) -> Option<Self> {
        let function = &module[func];
        let names = LazyCell::new(|| function.names.iter().copied().collect::<FxHashMap<Inst, Str>>());
        let mut promoter = Self { usage, promoted: SideTable::default(), ssa: Ssa::default() };
        for local in usage.locals.values() {
            let is_wanted = !local.is_copied && (everything || local.is_illegal);
            let cut = is_wanted.then(|| Cut::of(module, layouts, &local.accesses)).flatten();
            let declared = local.variable.pointee;
            promoter.promoted.push(cut.map(|cut| Promoted {
                slots: Slots::new(&cut, layouts, &mut promoter.ssa, names.get(&local.inst).copied()),
                is_whole: cut.only_part().is_some_and(|part| part.ty(layouts) == declared)
                    && !layouts.cx()[declared].holds(Traits::QPTR),
                declaration: None,
            }));
        }
        for (inst, _) in function.all_insts().filter(|&(inst, _)| function.is_debug_info(inst)) {
            if let View::Ext { op, args: &[_, Operand::Value(memory), _], .. } = function.view(inst)
                && op == DebuginfoOp::DebugDeclare as u32
                && let Some((local, 0)) = usage.place_of(memory)
                && let Some(promoted) = &mut promoter.promoted[local]
            {
                promoted.declaration = Some(inst);
            }
        }
        promoter.promoted.values().iter().any(Option::is_some).then_some(promoter)
    }

    fn run(mut self, module: &mut Module, func: Func, layouts: &mut Layouts<'_>) {
        let cx = layouts.cx();
        let mut b = Builder::new(cx, module, func);
        for (local, data) in self.usage.locals.iter() {
            if let (Some(initializer), Some(_)) = (data.variable.initializer, &self.promoted[local]) {
                b.loc = b.function()[data.inst].loc;
                b.store(data.inst.into(), initializer, &[]);
            }
        }
        Builder::rewrite_function(cx, module, func, |b, inst| _ = self.rewrite(b, layouts, inst));
        let function = &mut module[func];
        self.ssa.finish(cx, function);
        // Nothing but the addresses themselves and debug information still refers to the variables.
        let is_promoted =
            |inst: Inst| self.usage.place_of(inst.into()).is_some_and(|it| self.promoted[it.0].is_some());
        let unused: Vec<Inst> =
            function.all_insts().map(|(inst, _)| inst).filter(|&inst| is_promoted(inst)).collect();
        unused.into_iter().for_each(|inst| function.remove(inst));
        function.drop_dangling_debug_info();
        function.sweep();
    }

    fn rewrite(&mut self, b: &mut Builder<'_>, layouts: &mut Layouts<'_>, inst: Inst) -> Option<()> {
        let is_mark = marks_lifetime(b.function()[inst].op);
        let (ptr, stored) = match b.function().view(inst) {
            View::Load { ptr, .. } => (ptr, None),
            View::Store { ptr, value, .. } => (ptr, Some(value)),
            _ => (b.function().args(inst).next().filter(|_| is_mark)?, None),
        };
        let (local, offset) = self.usage.place_of(ptr)?;
        let promoted = self.promoted[local].as_ref()?;
        if is_mark {
            b.remove(inst);
            return Some(());
        }
        let part = Part::of_type(layouts, offset, b.type_of(stored.unwrap_or(inst.into())));
        let part = part.expect("every access to a promoted local has a layout");
        let mut memory = Memory { b, layouts, ssa: &mut self.ssa };
        if let Some(value) = stored {
            promoted.slots.write(&mut memory, part, value);
            promoted.describe(b, value);
            b.remove(inst);
        } else {
            let value = promoted.slots.read(&mut memory, part);
            let value = b.keep_non_uniform(value, b.function()[inst].attrs);
            b.replace(inst, value);
        }
        Some(())
    }
}

impl Promoted {
    fn describe(&self, b: &mut Builder<'_>, value: Value) {
        let Some(declaration) = self.declaration.filter(|_| self.is_whole) else { return };
        let &[set, _, variable, _, expression] = b.function().operands(declaration) else { return };
        let operands =
            [set, Operand::Literal(DebuginfoOp::DebugValue as u32), variable, value.into(), expression];
        b.emit(Op::ExtInst, b.function()[declaration].ty, &operands);
    }
}
