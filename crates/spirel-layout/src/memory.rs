//! The memory that a module declares, and the names that it gives to its parts.

use std::cell::OnceCell;

use rustc_hash::{FxHashMap, FxHashSet};
use spirel_ir::spirv::StorageClass;
use spirel_ir::{Context, Global, Module, Name, Operand, Str, Type, TypeKind, View};

use crate::describe;

/// A type that a module keeps in some storage class.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Memory {
    pub(crate) class: StorageClass,
    pub(crate) ty: Type,
    /// The variable, unless it is local or the memory is reached only through pointers.
    pub(crate) global: Option<Global>,
}

/// Every global variable, then each distinct type of a local variable, of the pointee of a physical
/// pointer, and of the base of an untyped access chain.
pub(crate) fn memories(cx: &Context, module: &Module) -> Vec<Memory> {
    let of_global = |global: Global| {
        let variable = module[global].variable(cx)?;
        Some(Memory { class: variable.class, ty: variable.pointee, global: Some(global) })
    };
    let mut found: Vec<Memory> = module.live_globals().filter_map(of_global).collect();
    let declared = module.decls.iter().filter_map(|decl| cx.pointer_parts(decl.item.ty()?));
    let physical = declared.filter(|&(class, _)| class == StorageClass::PhysicalStorageBuffer);
    let in_functions = module.functions().flat_map(|(_, function)| {
        function.all_insts().filter_map(|(inst, data)| match (function.view(inst), cx.kind(data.ty?)) {
            (View::Chain { base_type, .. }, TypeKind::UntypedPointer { class }) => Some((class, base_type?)),
            (_, TypeKind::Pointer { class: class @ StorageClass::PhysicalStorageBuffer, pointee }) => {
                Some((class, pointee))
            }
            _ => function.variable(cx, inst).map(|variable| (variable.class, variable.pointee)),
        })
    });
    let mut seen: FxHashSet<_> = found.iter().map(|memory| (memory.class, memory.ty)).collect();
    let others = physical.chain(in_functions).filter(|&key| seen.insert(key));
    found.extend(others.map(|(class, ty)| Memory { class, ty, global: None }));
    found
}

/// Whether a storage class requires explicit layouts of everything in it.
pub(crate) fn is_buffer(class: StorageClass) -> bool {
    use StorageClass::{PhysicalStorageBuffer, PushConstant, ShaderRecordBufferKHR, StorageBuffer, Uniform};
    matches!(class, Uniform | StorageBuffer | PushConstant | PhysicalStorageBuffer | ShaderRecordBufferKHR)
}

/// The names of a module's types, members and variables, indexed when the first is asked for.
#[derive(Debug, Default)]
pub(crate) struct Names<'m> {
    list: &'m [Name],
    index: OnceCell<FxHashMap<(Operand, Option<u32>), Str>>,
}

impl<'m> Names<'m> {
    pub(crate) fn of(module: &'m Module) -> Self {
        Self { list: &module.names, index: OnceCell::new() }
    }

    pub(crate) fn item(&self, cx: &Context, item: impl Into<Operand>) -> Option<String> {
        self.get(cx, item.into(), None)
    }

    /// The name of a member, or else its position.
    pub(crate) fn member(&self, cx: &Context, ty: Type, member: u32) -> String {
        self.get(cx, ty.into(), Some(member)).unwrap_or_else(|| member.to_string())
    }

    /// The name of the variable or of its struct, or else its type.
    pub(crate) fn memory(&self, cx: &Context, Memory { ty, global, .. }: Memory) -> String {
        let name =
            global.and_then(|global| self.item(cx, global)).or_else(|| self.item(cx, cx.innermost(ty)));
        name.unwrap_or_else(|| describe(cx, ty))
    }

    fn get(&self, cx: &Context, target: Operand, member: Option<u32>) -> Option<String> {
        let given = self.list.iter().rev().filter(|name| !cx[name.name].is_empty());
        let index =
            self.index.get_or_init(|| given.map(|name| ((name.target, name.member), name.name)).collect());
        index.get(&(target, member)).map(|&name| cx.text(name).into())
    }
}
