//! The variables that flattening moves, adds and retypes.

use std::cell::OnceCell;

use rustc_hash::{FxHashMap, FxHashSet};
use spirel_ir::spirv::{Decoration, StorageClass};
use spirel_ir::{Attr, Attrs, Builder, Global, Module, Substitute, Traits, Type, TypeKind, Value, Variable};

use super::{Flattening, Outcome};
use crate::initialize::store_at_start;
use crate::object::{Object, ObjectData, Owner, block_of, cell_count, writable};

#[derive(Default)]
pub(super) struct Variables {
    /// The locals that are reached where they cannot be named, and the globals that they become.
    moved: FxHashMap<Object, Global>,
    shadows: FxHashMap<Object, Global>,
    pub(super) has_shadows: OnceCell<bool>,
    /// What copies between pointers of many targets go through, by type.
    pub(super) scratch: FxHashMap<Type, Global>,
}

impl Flattening<'_, '_> {
    /// An object's variable, as the current function can name it. Without recursion a local has one
    /// live instance, so it can just as well be `Private`.
    pub(super) fn name(&mut self, b: &mut Builder<'_>, object: Object) -> Value {
        let data = &self.survey.objects[object];
        match data.owner {
            Owner::Local(func, _) if func != b.func() => {
                let declare = || {
                    b.module.add_global(
                        Variable::new(self.cx, StorageClass::Private, data.variable.pointee)
                            .untyped(data.attrs),
                    )
                };
                (*self.variables.moved.entry(object).or_insert_with(declare)).into()
            }
            owner => owner.value(),
        }
    }

    /// The variable that holds the tags of the pointers in an object.
    pub(super) fn shadow(&mut self, b: &mut Builder<'_>, object: Object) -> Outcome<Value> {
        if !self.variables.shadows.contains_key(&object) {
            let data = &self.survey.objects[object];
            let class = if data.is_shared() { data.class() } else { StorageClass::Private };
            let variable = Variable::new(self.cx, class, self.words_type(data.variable.pointee)?);
            self.variables.shadows.insert(object, b.module.add_global(variable.untyped(Attrs::NONE)));
        }
        Ok(self.variables.shadows[&object].into())
    }

    /// An array of words as large as a type.
    pub(super) fn words_type(&mut self, ty: Type) -> Outcome<Type> {
        let layout = self.layouts.of(ty, None)?;
        let count = cell_count(self.layouts, layout, 0, 4)?
            .ok_or("a variable that holds pointers has no fixed size")?;
        Ok(self.cx.array(self.cx.u32_type(), Some(count), Attrs::NONE))
    }

    pub(super) fn settle_variables(&mut self, module: &mut Module) {
        let (cx, mut initializers, mut moved) = (self.cx, Vec::new(), FxHashSet::default());
        for (object, data) in
            self.survey.objects.iter().filter(|(_, data)| !matches!(data.owner, Owner::Parameter(..)))
        {
            let variable = self.without_pointers(module, data).unwrap_or_else(|fault| {
                self.faults.report(data.owner.site(), fault);
                data.variable
            });
            match (self.variables.moved.get(&object), data.owner) {
                (Some(&global), Owner::Local(func, inst)) => {
                    let attrs = writable(cx, data.attrs);
                    module[global] =
                        Variable::new(cx, StorageClass::Private, variable.pointee).untyped(attrs);
                    initializers.extend(variable.initializer.map(|value| (data.owner, value)));
                    module[func].forward(inst, global.into());
                    moved.insert((func, inst));
                }
                _ => data.owner.redeclare(module, variable.untyped(data.attrs)),
            }
        }
        store_at_start(cx, module, &initializers);
        for func in module.func_order.clone() {
            let function = &mut module.funcs[func];
            for (inst, name) in std::mem::take(&mut function.names) {
                let value = function.resolve(inst.into());
                function.names.extend(value.inst().map(|inst| (inst, name)));
                // A mere pointer into a global must not rename it.
                if let Some(global) = value.global().filter(|_| moved.contains(&(func, inst))) {
                    module.names.push(spirel_ir::Name { target: global.into(), member: None, name });
                }
            }
            function.sweep();
        }
        for name in module.names.iter_mut().filter(|name| name.target.ty().is_some_and(|ty| ty != Type::QPTR))
        {
            name.target = self.map_operand(name.target);
        }
    }

    /// A variable that is declared to hold pointers holds words instead.
    fn without_pointers(&mut self, module: &Module, data: &ObjectData) -> Outcome<Variable> {
        if !self.cx[data.variable.pointee].holds(Traits::QPTR) {
            return Ok(data.variable);
        }
        let mut words = self.words_type(data.variable.pointee)?;
        if let TypeKind::Array { element, length } = self.cx.kind(words)
            && data.is_workgroup_block(self.cx, module)
        {
            words = block_of(self.cx, element, [0, 4], Some(length), [Attr::flag(Decoration::Block)]);
        }
        let initializer = data.variable.initializer.map(|_| self.cx.null(words).into());
        Ok(Variable { initializer, ..Variable::new(self.cx, data.class(), words) })
    }
}
