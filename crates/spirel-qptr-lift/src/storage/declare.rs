//! Declaring each variable and pointer parameter with the type that the plan gave it.

use spirel_ir::spirv::Decoration;
use spirel_ir::{
    Attrs, Context, LayoutRules, LayoutSettings, Module, Op, Operands, Substitute, Substitution, Type,
    Variable,
};

use super::Storage;
use super::plan::Home;
use crate::Rung;
use crate::object::{Object, ObjectData, writable};

impl Storage<'_, '_> {
    pub(super) fn declare(&mut self, module: &mut Module) {
        let (cx, survey) = (self.cx, self.survey);
        let mut late_initializers = Vec::new();
        for (object, data) in survey.objects.iter() {
            let (mut variable, mut attrs) =
                (self.stored_variable(object, data), self.stored_attrs(object, data));
            if let Some(initializer) =
                data.variable.initializer.filter(|_| variable.pointee != data.variable.pointee)
            {
                variable.initializer = self.convert_initializer(object, initializer, variable.pointee);
                if variable.initializer.is_none() {
                    late_initializers.push((data.owner, initializer));
                    attrs = writable(cx, attrs);
                }
            }
            data.owner.redeclare(module, variable.typed(attrs));
            if self.homes[object].rung == Rung::View {
                let Home { contents, cell, .. } = self.homes[object];
                self.homes[object].variable = self.add_view(module, object, contents, cell).into();
            }
        }
        for &func in survey.calls.postorder() {
            let function = &mut module[func];
            if !function.params.is_empty() {
                function.update_type(cx, function.result_type(cx));
            }
        }
        crate::initialize::store_at_start(cx, module, &late_initializers);
    }

    #[inline]
    fn stored_variable(&mut self, object: Object, data: &ObjectData) -> Variable {
        let (cx, home) = (self.cx, self.homes[object]);
        let pointee = match home.rung {
            Rung::Retyped => data.holding(cx, home.contents),
            _ if home.is_stripped => self.twins.strip(cx, home.contents),
            _ => return data.variable,
        };
        Variable { initializer: data.variable.initializer, ..Variable::new(cx, data.class(), pointee) }
    }

    #[inline]
    fn stored_attrs(&self, object: Object, data: &ObjectData) -> Attrs {
        match self.homes[object].rung {
            Rung::Retyped => self.cells_attrs(data),
            _ => data.attrs,
        }
    }
}

/// Removes `CPacked`, which layouts needed until now and which Vulkan does not have.
pub(super) fn drop_packing(cx: &Context, module: &mut Module, settings: LayoutSettings) {
    struct Unpack<'cx>(&'cx Context, Substitution);

    impl<'cx> Substitute<'cx> for Unpack<'cx> {
        fn cx(&self) -> &'cx Context {
            self.0
        }

        fn memory(&mut self) -> &mut Substitution {
            &mut self.1
        }

        fn replace_type(&mut self, ty: Type) -> Option<Type> {
            let (cx, def) = (self.0, &self.0[ty]);
            cx.attr(def.attrs, Decoration::CPacked)?;
            let members: Operands = def.operands.iter().map(|&member| self.map_operand(member)).collect();
            let attrs = cx.filter_attrs(def.attrs, |attr| attr.decoration != Decoration::CPacked);
            // It stays apart from its unpacked twin, to which `OpCopyLogical` may convert it.
            Some(cx.intern_type(Op::TypeStruct, &members, attrs, u32::MAX - def.ordinal))
        }
    }

    if settings.rules == LayoutRules::OpenCl {
        let mut unpack = Unpack(cx, Substitution::default());
        unpack.map_declarations(module);
        module.func_order.iter().for_each(|&func| unpack.map_function(&mut module.funcs[func]));
    }
}
