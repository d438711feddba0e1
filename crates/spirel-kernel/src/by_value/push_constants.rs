//! The push constants that a shader has of its own. An entry point may use only one block of them,
//! so its arguments must join that one.

use rustc_hash::FxHashMap;
use spirel_ir::spirv::StorageClass;
use spirel_ir::{CallGraph, Context, Func, Global, Module, Type};

use crate::usage::base_of;

/// Which block each entry function uses, and how far arguments have extended each block.
#[derive(Default)]
pub(crate) struct PushConstants {
    by_entry: FxHashMap<Func, Existing>,
    ends: FxHashMap<Global, u32>,
}

#[derive(Clone, Copy)]
pub(super) struct Existing {
    pub(super) global: Global,
    /// The type that the shader gave it.
    pub(super) ty: Type,
    /// Whether another entry point uses it too.
    pub(super) is_shared: bool,
}

impl PushConstants {
    pub(crate) fn of(cx: &Context, module: &Module) -> Self {
        let block = |global: Global| {
            Some((
                global,
                module[global].variable(cx).filter(|it| it.class == StorageClass::PushConstant)?.pointee,
            ))
        };
        if !module.live_globals().any(|global| block(global).is_some()) {
            return Self::default();
        }
        let used_by = |func: Func| {
            let calls = CallGraph::from_roots(module, [func]);
            let mut uses = calls.postorder().iter().flat_map(|&func| module[func].uses());
            uses.find_map(|value| block(base_of(cx, value).global()?)).map(|block| (func, block))
        };
        let users: Vec<(Func, (Global, Type))> =
            module.entry_points.iter().filter_map(|entry| used_by(entry.func)).collect();
        let is_shared = |global| users.iter().filter(|(_, (other, _))| *other == global).count() > 1;
        let by_entry = users
            .iter()
            .map(|&(func, (global, ty))| (func, Existing { global, ty, is_shared: is_shared(global) }));
        Self { by_entry: by_entry.collect(), ends: FxHashMap::default() }
    }

    pub(super) fn used_by(&self, func: Func) -> Option<Existing> {
        self.by_entry.get(&func).copied()
    }

    /// Makes a block reach at least to `end`, and returns where it now ends.
    pub(super) fn extend(&mut self, global: Global, end: u32) -> u32 {
        *self.ends.entry(global).and_modify(|old| *old = end.max(*old)).or_insert(end)
    }
}
