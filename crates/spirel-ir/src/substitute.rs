//! Rewriting types and constants wherever they occur, each distinct one once.

use spirv::Op;

use crate::{
    Attr, Attrs, Const, Context, Function, Inst, Loc, Location, Module, Operand, Operands, SparseTable, Type,
    Value,
};

/// The memory of a [`Substitute`].
#[derive(Clone, Debug, Default)]
pub struct Substitution {
    types: SparseTable<Type, Type>,
    constants: SparseTable<Const, Value>,
}

/// A change of some types, constants or module items that carries over to all that holds them.
/// Implement the `replace_` methods that apply, and call the `map_` methods.
pub trait Substitute<'cx> {
    /// The context.
    fn cx(&self) -> &'cx Context;

    /// Where results are remembered.
    fn memory(&mut self) -> &mut Substitution;

    /// What a type becomes, or none to map its parts.
    fn replace_type(&mut self, _ty: Type) -> Option<Type> {
        None
    }

    /// What a constant becomes, or none to map its type and parts.
    fn replace_const(&mut self, _constant: Const) -> Option<Value> {
        None
    }

    /// What a global, a function or an instruction becomes.
    fn replace_item(&mut self, value: Value) -> Value {
        value
    }

    /// Maps a type.
    #[inline]
    fn map_type(&mut self, ty: Type) -> Type {
        if let Some(known) = self.memory().types.get(ty) {
            return known;
        }
        let mapped = self.replace_type(ty).unwrap_or_else(|| rebuild_type(self, ty));
        self.memory().types.insert(ty, mapped);
        mapped
    }

    /// Maps a value.
    #[inline]
    fn map_value(&mut self, value: Value) -> Value {
        let Some(constant) = value.constant() else { return self.replace_item(value) };
        if let Some(known) = self.memory().constants.get(constant) {
            return known;
        }
        let mapped = self.replace_const(constant).unwrap_or_else(|| rebuild_const(self, constant).into());
        self.memory().constants.insert(constant, mapped);
        mapped
    }

    /// Maps an operand.
    #[inline]
    fn map_operand(&mut self, operand: Operand) -> Operand {
        match operand {
            Operand::Type(ty) => self.map_type(ty).into(),
            Operand::Value(value) => self.map_value(value).into(),
            other => other,
        }
    }

    /// Maps the ids in some decorations.
    fn map_attrs(&mut self, attrs: Attrs) -> Attrs {
        let cx = self.cx();
        if cx[attrs].iter().all(|attr| attr.form != crate::AttrForm::Id) {
            return attrs;
        }
        let map = |attr: &Attr| Attr {
            args: attr.args.iter().map(|&arg| self.map_operand(arg)).collect(),
            ..*attr
        };
        cx.attrs(cx[attrs].iter().map(map))
    }

    /// Maps the debug markers of a location.
    fn map_loc(&mut self, loc: Option<Loc>) -> Option<Loc> {
        let old = self.cx()[loc?];
        let [debug_line, debug_scope] =
            [old.debug_line, old.debug_scope].map(|marker| self.map_value(marker?.into()).constant());
        self.cx().loc(Location { debug_line, debug_scope, ..old })
    }

    /// Maps everything in a function.
    fn map_function(&mut self, function: &mut Function) {
        function.ty = self.map_type(function.ty);
        function.attrs = self.map_attrs(function.attrs);
        function.loc = self.map_loc(function.loc);
        for inst in (0..function.inst_count()).map(<Inst as crate::Handle>::new) {
            let data = &mut function[inst];
            if !data.op.is_live() {
                continue;
            }
            data.ty = data.ty.map(|ty| self.map_type(ty));
            data.attrs = self.map_attrs(data.attrs);
            data.loc = self.map_loc(data.loc);
            for operand in function.operands_mut(inst) {
                if let Operand::Type(ty) = operand {
                    *ty = self.map_type(*ty);
                }
            }
        }
        function.map_uses(|value| self.map_value(value));
    }

    /// Maps everything in a module but the handles that [`Module::map_listed_items`] covers.
    fn map_module(&mut self, module: &mut Module) {
        self.map_declarations(module);
        module.func_order.iter().for_each(|&func| self.map_function(&mut module.funcs[func]));
    }

    /// Maps everything in a module but its functions and the handles in its lists of entry points,
    /// execution modes and functions.
    fn map_declarations(&mut self, module: &mut Module) {
        for global in module.globals.values_mut() {
            global.ty = global.ty.map(|ty| self.map_type(ty));
            global.attrs = self.map_attrs(global.attrs);
            global.operands.iter_mut().for_each(|operand| *operand = self.map_operand(*operand));
        }
        let declared = module.decls.iter_mut().map(|decl| &mut decl.item);
        let named = module.names.iter_mut().map(|name| &mut name.target);
        let parameters = module.execution_modes.iter_mut().flat_map(|mode| &mut mode.args);
        declared.chain(named).chain(parameters).for_each(|operand| *operand = self.map_operand(*operand));
    }
}

fn rebuild_type<'cx>(substitute: &mut (impl Substitute<'cx> + ?Sized), ty: Type) -> Type {
    let cx = substitute.cx();
    let def = &cx[ty];
    // A forward-declared pointer is nominal and may be cyclic, so it changes only if replaced.
    if def.op == Op::TypePointer && def.operands.len() == 1 {
        return ty;
    }
    let operands: Operands = def.operands.iter().map(|&operand| substitute.map_operand(operand)).collect();
    let attrs = substitute.map_attrs(def.attrs);
    if operands[..] == def.operands[..] && attrs == def.attrs {
        return ty;
    }
    // SPIR-V forbids equal function types, so those that become equal must become one.
    let ordinal = if def.op == Op::TypeFunction { 0 } else { def.ordinal };
    cx.intern_type(def.op, &operands, attrs, ordinal)
}

fn rebuild_const<'cx>(substitute: &mut (impl Substitute<'cx> + ?Sized), constant: Const) -> Const {
    let cx = substitute.cx();
    let def = &cx[constant];
    let ty = substitute.map_type(cx.const_type(constant));
    let operands: Operands = def.operands.iter().map(|&operand| substitute.map_operand(operand)).collect();
    let attrs = substitute.map_attrs(def.attrs);
    if Some(ty) == def.ty && operands[..] == def.operands[..] && attrs == def.attrs {
        return constant;
    }
    cx.intern_const(def.op, ty, &operands, attrs, def.ordinal)
}
