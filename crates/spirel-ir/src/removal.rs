//! Removing functions and globals, and the weak references that debug information has to them.

use smallvec::{SmallVec, smallvec};
use spirv::{DebuginfoOp, Op};

use crate::{
    Attrs, Context, Decl, ExtSet, Func, Function, Global, GlobalData, Inst, Module, Opcode, Operand,
    SideTable, Traits, Value, ValueKind, View,
};

impl Module {
    /// Removes the functions and globals that `keep` rejects, with their names, their places in
    /// interfaces and the constants that hold them. Only debug information may still refer to them.
    pub fn retain_items(&mut self, cx: &Context, mut keep: impl FnMut(Value) -> bool) {
        let count = |module: &Self| module.func_order.len() + module.decls.len() + module.epilogue.len();
        let before = count(self);
        self.func_order.retain(|&func| keep(func.into()));
        self.decls.retain(|decl| decl.item.value().is_none_or(|it| it.global().is_none() || keep(it)));
        self.epilogue.retain(|&global| keep(global.into()));
        if count(self) != before {
            self.decay_debug_references(cx);
        }
    }

    /// Repairs what refers weakly to functions and globals that are no longer listed. An operand of
    /// a debug node becomes `DebugInfoNone`; in functions, see [`Function::drop_dangling_debug_info`].
    pub fn decay_debug_references(&mut self, cx: &Context) {
        let mut items = Items::of(cx, self);
        self.decls.retain(|decl| items.has_operand(decl.item));
        self.names.retain(|name| items.has_operand(name.target));
        self.execution_modes.retain(|mode| items.funcs[mode.func]);
        for entry in &mut self.entry_points {
            entry.interface.retain(|global| items.globals[*global]);
        }
        self.decay_debug_nodes(&mut items);
        for &func in &self.func_order {
            self.funcs[func].drop_debug_info_about(|value| !items.has(value));
        }
    }

    fn decay_debug_nodes(&mut self, items: &mut Items<'_>) {
        let mut nones = SmallVec::<[(ExtSet, Global); 1]>::new();
        for global in self.live_globals().collect::<Vec<_>>() {
            let Some(set) = debug_set(self[global].op, &self[global].operands) else { continue };
            for position in 0..self[global].operands.len() {
                if items.has_operand(self[global].operands[position]) {
                    continue;
                }
                let none = nones.iter().find(|(known, _)| *known == set).map(|&(_, none)| none);
                let none = none.unwrap_or_else(|| {
                    nones.push((set, self.declare_debug_info_none(set, global)));
                    nones[nones.len() - 1].1
                });
                self[global].operands[position] = none.into();
            }
        }
    }

    fn declare_debug_info_none(&mut self, set: ExtSet, first_user: Global) -> Global {
        let operands = smallvec![Operand::ExtSet(set), Operand::Literal(DebuginfoOp::DebugInfoNone as u32)];
        let data =
            GlobalData { op: Op::ExtInst.into(), ty: self[first_user].ty, attrs: Attrs::NONE, operands };
        let none = self.globals.push(data);
        let position = self.decls.iter().position(|decl| decl.item == first_user.into());
        self.decls.insert(position.unwrap_or(self.decls.len()), Decl { item: none.into(), loc: None });
        none
    }
}

impl GlobalData {
    /// Whether this is a node of debug information, whose references to values are weak.
    #[inline]
    pub fn is_debug_info(&self) -> bool {
        debug_set(self.op, &self.operands).is_some()
    }
}

impl Function {
    /// Whether an instruction is debug information, whose references to values are weak.
    #[inline]
    pub fn is_debug_info(&self, inst: Inst) -> bool {
        matches!(self[inst].op, Opcode::Spv(Op::ExtInst | Op::ExtInstWithForwardRefsKHR))
            && debug_set(self[inst].op, self.operands(inst)).is_some()
    }

    /// Removes each debug instruction that describes a removed instruction or variable, since
    /// `DebugDeclare` cannot take `DebugInfoNone`.
    pub fn drop_dangling_debug_info(&mut self) {
        self.drop_debug_info_about(|_| false);
    }

    fn drop_debug_info_about(&mut self, mut is_gone: impl FnMut(Value) -> bool) {
        let mut dangles = |value: Value| match self.resolve(value).kind() {
            ValueKind::Inst(inst) => self[inst].op == Opcode::Removed,
            _ => is_gone(value),
        };
        let insts = self.all_insts().map(|(inst, _)| inst);
        let dangling: Vec<Inst> =
            insts.filter(|&inst| self.is_debug_info(inst) && self.args(inst).any(&mut dangles)).collect();
        dangling.into_iter().for_each(|inst| self.remove(inst));
    }
}

#[inline]
fn debug_set(op: Opcode, operands: &[Operand]) -> Option<ExtSet> {
    match View::of(op, operands) {
        View::Ext { set, .. } if set.is_debug_info() => Some(set),
        _ => None,
    }
}

/// Which functions and globals exist, and which constants hold only those.
struct Items<'cx> {
    cx: &'cx Context,
    funcs: SideTable<Func, bool>,
    globals: SideTable<Global, bool>,
    constants: crate::SparseTable<crate::Const, bool>,
}

impl<'cx> Items<'cx> {
    fn of(cx: &'cx Context, module: &Module) -> Self {
        let mut funcs = SideTable::filled(module.funcs.len(), false);
        let mut globals = SideTable::filled(module.globals.len(), false);
        module.func_order.iter().for_each(|&func| funcs[func] = true);
        module.live_globals().for_each(|global| globals[global] = true);
        Self { cx, funcs, globals, constants: crate::SparseTable::default() }
    }

    fn has_operand(&mut self, operand: Operand) -> bool {
        operand.value().is_none_or(|value| self.has(value))
    }

    fn has(&mut self, value: Value) -> bool {
        let cx = self.cx;
        match value.kind() {
            ValueKind::Func(func) => self.funcs[func],
            ValueKind::Global(global) => self.globals.get(global).is_none_or(|&exists| exists),
            ValueKind::Const(constant) if cx[constant].holds(Traits::MODULE_ITEM) => {
                self.constants.get(constant).unwrap_or_else(|| {
                    let exists = cx[constant].operands.iter().all(|&part| self.has_operand(part));
                    self.constants.insert(constant, exists);
                    exists
                })
            }
            ValueKind::Const(_) | ValueKind::Inst(_) => true,
        }
    }
}

#[cfg(test)]
mod tests {
    use spirv::StorageClass;

    use super::*;
    use crate::{Variable, Version};

    #[test]
    fn a_removed_variable_decays_in_its_debug_node() {
        let cx = Context::new();
        let mut module = Module::new(Version(1, 5));
        let variable =
            module.add_global(Variable::new(&cx, StorageClass::Private, cx.u32_type()).typed(Attrs::NONE));
        let head = [Operand::ExtSet(ExtSet::SHADER_DEBUG), Operand::Literal(18)];
        let operands = head.into_iter().chain([variable.into()]).collect();
        let ty = Some(cx.void_type());
        let node = module.add_global(GlobalData { op: Op::ExtInst.into(), ty, attrs: Attrs::NONE, operands });

        module.retain_items(&cx, |item| item != variable.into());

        let [none, last] = module.live_globals().collect::<Vec<_>>()[..] else { panic!("two nodes") };
        assert_eq!((last, module[node].operands[2]), (node, none.into()));
        assert_eq!(module[none].operands[1], Operand::Literal(0));
    }
}
