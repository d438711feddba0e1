//! Moving the inputs' globals and functions into one module, in which equal types are one type.

use spirel_ir::{
    Context, Func, Global, Handle, Module, Op, Substitute, Substitution, Type, Value, ValueKind, View,
};

use crate::Input;
use crate::pointers::Unifier;

/// Which input each item of the joined module came from.
pub(crate) struct Origins(Vec<Origin>);

struct Origin {
    name: String,
    first_global: usize,
    first_func: usize,
}

impl Origins {
    /// The position among the inputs.
    pub(crate) fn position(&self, item: Value) -> usize {
        let later = self.0.partition_point(|origin| match item.kind() {
            ValueKind::Global(global) => origin.first_global <= global.index(),
            ValueKind::Func(func) => origin.first_func <= func.index(),
            _ => unreachable!("only globals and functions have origins"),
        });
        later - 1
    }

    pub(crate) fn name(&self, item: Value) -> &str {
        &self.0[self.position(item)].name
    }
}

pub(crate) fn join(cx: &Context, module: &mut Module, inputs: Vec<Input>) -> Origins {
    let (mut origins, mut pointers) = (Vec::new(), Vec::new());
    for Input { name, module: mut part } in inputs {
        let origin = Origin { name, first_global: module.globals.len(), first_func: module.funcs.len() };
        let mut relocation =
            Relocation { cx, origin: &origin, pointers: &mut pointers, memory: Substitution::default() };
        relocation.map_module(&mut part);
        part.map_listed_items(|item| relocation.replace_item(item));
        append(module, part);
        origins.push(origin);
    }
    Unifier::of(cx, pointers).map_module(module);
    copy_equal_types_plainly(cx, module);
    Origins(origins)
}

fn append(module: &mut Module, mut part: Module) {
    module.entry_points.append(&mut part.entry_points);
    module.execution_modes.append(&mut part.execution_modes);
    module.names.append(&mut part.names);
    module.decls.append(&mut part.decls);
    module.epilogue.append(&mut part.epilogue);
    module.func_order.append(&mut part.func_order);
    module.globals.append(part.globals);
    module.funcs.append(part.funcs);
}

/// `OpCopyLogical` must be between different types.
fn copy_equal_types_plainly(cx: &Context, module: &mut Module) {
    for func in module.func_order.clone() {
        let function = &module[func];
        let is_plain = |&(inst, data): &(_, &spirel_ir::InstData)| match function.view(inst) {
            View::Unary { op: Op::CopyLogical, value } => module.try_type_of(cx, function, value) == data.ty,
            _ => false,
        };
        let copies: Vec<_> = function.all_insts().filter(is_plain).map(|(inst, _)| inst).collect();
        copies.into_iter().for_each(|inst| module[func][inst].op = Op::CopyObject.into());
    }
}

/// Renumbers the items of one input, and collects the pointer types that it uses.
struct Relocation<'a, 'cx> {
    cx: &'cx Context,
    origin: &'a Origin,
    pointers: &'a mut Vec<Type>,
    memory: Substitution,
}

impl<'cx> Substitute<'cx> for Relocation<'_, 'cx> {
    fn cx(&self) -> &'cx Context {
        self.cx
    }

    fn memory(&mut self) -> &mut Substitution {
        &mut self.memory
    }

    fn replace_type(&mut self, ty: Type) -> Option<Type> {
        self.pointers.extend(self.cx.pointer_parts(ty).map(|_| ty));
        None
    }

    fn replace_item(&mut self, value: Value) -> Value {
        match value.kind() {
            ValueKind::Global(global) => Global::new(self.origin.first_global + global.index()).into(),
            ValueKind::Func(func) => Func::new(self.origin.first_func + func.index()).into(),
            _ => value,
        }
    }
}
