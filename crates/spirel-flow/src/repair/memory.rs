//! Local variables in place of block parameters, where those would be too many or too long.

use std::cell::OnceCell;

use rustc_hash::FxHashMap;
use spirel_grammar::MAX_PHI_EDGES;
use spirel_ir::spirv::StorageClass;
use spirel_ir::{
    Arrival, Attrs, Block, Context, Function, Global, GlobalData, Inst, Op, Table, Traits, Type, TypeKind,
    Variable,
};

/// The variables that repair has added to one function.
pub(super) struct Variables<'a> {
    cx: &'a Context,
    globals: &'a Table<Global, GlobalData>,
    is_qptr_form: OnceCell<bool>,
    of_value: FxHashMap<Inst, Inst>,
}

impl<'a> Variables<'a> {
    pub(super) fn new(cx: &'a Context, globals: &'a Table<Global, GlobalData>) -> Self {
        Self { cx, globals, is_qptr_form: OnceCell::new(), of_value: FxHashMap::default() }
    }

    /// Whether a variable may have this type without any decoration or capability.
    pub(super) fn can_hold(&self, ty: Type) -> bool {
        match self.cx.kind(ty) {
            _ if self.cx[ty].holds(Traits::LOGICAL_POINTER | Traits::OPAQUE | Traits::LAID_OUT) => false,
            TypeKind::Pointer { .. } | TypeKind::UntypedPointer { .. } => false,
            TypeKind::Array { element, .. } => self.can_hold(element),
            _ => true,
        }
    }

    pub(super) fn holds(&self, inst: Inst) -> bool {
        self.of_value.contains_key(&inst)
    }

    /// A load, in no block yet, of the last value that an instruction of `home` had.
    pub(super) fn load(&mut self, function: &mut Function, inst: Inst, home: Block) -> Inst {
        if !self.holds(inst) {
            let variable = self.declare(function, inst);
            let store = function.create(Op::Store, None, &[variable.into(), inst.into()]);
            function.insert(home, Some(inst).filter(|&inst| function[inst].op != Op::Phi), store);
            self.of_value.insert(inst, variable);
        }
        function.create(Op::Load, function[inst].ty, &[self.of_value[&inst].into()])
    }

    /// Passes the arguments of a block through variables, if it has more edges than a phi can list.
    pub(super) fn replace_overlong_phis(&self, function: &mut Function, block: Block, incoming: &[Arrival]) {
        if incoming.len() <= MAX_PHI_EDGES {
            return;
        }
        let mut lasts: Vec<_> = incoming.iter().map(|it| function.insts(it.from).last()).collect();
        for (position, param) in function[block].params.clone().into_iter().enumerate() {
            if !function[param].ty.is_some_and(|ty| self.can_hold(ty)) {
                continue;
            }
            let variable = self.declare(function, param);
            for (arrival, last) in incoming.iter().zip(&mut lasts) {
                let argument = arrival.arg(function, position);
                let store = function.create(Op::Store, None, &[variable.into(), argument.into()]);
                function.insert(arrival.from, last.replace(store), store);
            }
            let load = function.create(Op::Load, function[param].ty, &[variable.into()]);
            function.insert(block, None, load);
            function.forward(param, load.into());
        }
    }

    /// A variable for the value of an instruction, in the form that the module's other pointers have.
    fn declare(&self, function: &mut Function, inst: Inst) -> Inst {
        let is_qptr_form = *self.is_qptr_form.get_or_init(|| {
            let globals = self.globals.values().iter().map(|global| global.ty);
            globals.chain(function.all_insts().map(|(_, data)| data.ty)).any(|ty| ty == Some(Type::QPTR))
        });
        let ty = function[inst].ty.expect("a value has a type");
        let variable = Variable::new(self.cx, StorageClass::Function, ty);
        function.add_variable(&if is_qptr_form {
            variable.untyped(Attrs::NONE)
        } else {
            variable.typed(Attrs::NONE)
        })
    }
}
