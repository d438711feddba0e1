//! Keeping the interfaces of entry points true after passes add and remove globals.

use spirv::{Op, StorageClass};

use crate::{CallGraph, Context, Func, Global, Module, SideTable, Version};

/// Stands for no entry point in a table that says which one last met each item.
const NONE: usize = usize::MAX;

impl Module {
    /// Makes each interface list the variables that its version of SPIR-V requires, and none that
    /// it forbids or that no longer exist. Unused variables that are listed stay.
    pub fn update_interfaces(&mut self, cx: &Context) {
        // Only the globals that belong in an interface have an entry.
        let mut listed_by = SideTable::filled(self.globals.len(), None);
        let mut count = 0;
        for global in self.live_globals().filter(|&global| self.belongs_in_interface(cx, global)) {
            listed_by[global] = Some(NONE);
            count += 1;
        }
        let mut uses = None;
        for position in 0..self.entry_points.len() {
            let mut is_new = |global: Global| {
                listed_by[global].as_mut().is_some_and(|last| std::mem::replace(last, position) != position)
            };
            let mut interface = std::mem::take(&mut self.entry_points[position].interface);
            interface.retain(|global| is_new(*global));
            // An interface that lists everything lacks nothing, and most do.
            if interface.len() < count {
                let uses = uses.get_or_insert_with(|| Uses::of(cx, self));
                uses.visit(position, self.entry_points[position].func, |global| {
                    interface.extend(is_new(global).then_some(global));
                });
            }
            self.entry_points[position].interface = interface;
        }
    }

    fn belongs_in_interface(&self, cx: &Context, global: Global) -> bool {
        let lists_all = self.version >= Version(1, 4);
        match self[global].variable(cx) {
            Some(variable) => {
                lists_all || matches!(variable.class, StorageClass::Input | StorageClass::Output)
            }
            None => lists_all && self[global].op == Op::UntypedVariableKHR,
        }
    }
}

/// The globals that each function uses.
struct Uses {
    calls: CallGraph,
    globals: SideTable<Func, Vec<Global>>,
    visited_by: SideTable<Func, usize>,
}

impl Uses {
    fn of(cx: &Context, module: &Module) -> Self {
        let calls = CallGraph::of(cx, module);
        let mut globals = SideTable::filled(module.funcs.len(), Vec::new());
        let mut last_user = SideTable::filled(module.globals.len(), None);
        for &func in calls.postorder() {
            module[func].uses().filter_map(|value| value.global()).for_each(|global| {
                globals[func].extend((last_user[global].replace(func) != Some(func)).then_some(global));
            });
        }
        Self { calls, globals, visited_by: SideTable::filled(module.funcs.len(), NONE) }
    }

    /// Visits the globals of each function that an entry point reaches.
    fn visit(&mut self, entry_point: usize, root: Func, mut visit: impl FnMut(Global)) {
        let mut stack = vec![root];
        while let Some(func) = stack.pop() {
            if std::mem::replace(&mut self.visited_by[func], entry_point) != entry_point {
                self.globals[func].iter().copied().for_each(&mut visit);
                stack.extend(self.calls.calls_from(func).iter().map(|site| site.callee));
            }
        }
    }
}
