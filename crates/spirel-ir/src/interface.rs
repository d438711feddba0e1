//! Keeping the interfaces of entry points true after passes add and remove globals.

use rustc_hash::FxHashSet;
use spirv::StorageClass;

use crate::{CallGraph, Context, Func, Global, Module, SideTable, Version};

impl Module {
    /// Makes each interface list the variables that its version of SPIR-V requires, and none that
    /// it forbids or that no longer exist. Unused variables that are listed stay.
    pub fn update_interfaces(&mut self, cx: &Context) {
        let lists_all = self.version >= Version(1, 4);
        let mut belongs = SideTable::filled(self.globals.len(), false);
        for global in self.live_globals() {
            belongs[global] = match self[global].variable(cx) {
                Some(variable) => {
                    lists_all || matches!(variable.class, StorageClass::Input | StorageClass::Output)
                }
                None => lists_all && self[global].op == spirv::Op::UntypedVariableKHR,
            };
        }
        let graph = CallGraph::of(cx, self);
        let mut used: SideTable<Func, Vec<Global>> = SideTable::filled(self.funcs.len(), Vec::new());
        for &func in graph.postorder() {
            let mut seen = FxHashSet::default();
            let globals = self[func].uses().filter_map(|value| value.global());
            used[func] = globals.filter(|&global| belongs[global] && seen.insert(global)).collect();
        }
        for entry in &mut self.entry_points {
            let mut listed = FxHashSet::default();
            entry.interface.retain(|global| belongs[*global] && listed.insert(*global));
            let (mut visited, mut stack) = (FxHashSet::default(), vec![entry.func]);
            while let Some(func) = stack.pop() {
                entry.interface.extend(used[func].iter().copied().filter(|&global| listed.insert(global)));
                stack.extend(
                    graph.calls_from(func).iter().map(|site| site.callee).filter(|&it| visited.insert(it)),
                );
            }
        }
    }
}
