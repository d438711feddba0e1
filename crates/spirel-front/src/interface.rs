//! What Vulkan asks of each entry point and its variables.

use rustc_hash::FxHashSet;
use spirel_ir::spirv::{Decoration, ExecutionMode, ExecutionModel, StorageClass};
use spirel_ir::{
    Attr, CallGraph, Context, EntryPoint, Faults, Func, Global, Module, Operand, Site, SparseTable, Type,
    TypeKind,
};

/// Completes the interfaces, and reports what clashes in them.
pub(crate) fn complete(cx: &Context, module: &mut Module, faults: &mut Faults) {
    module.update_interfaces(cx);
    check_entry_functions(cx, module, faults);
    let mut varyings = Varyings { cx, known: SparseTable::default() };
    for entry in &module.entry_points {
        let mut ranges = Vec::new();
        for &global in &entry.interface {
            let data = &mut module.globals[global];
            let Some(variable) = data.variable(cx) else { continue };
            if (entry.model, variable.class) == (ExecutionModel::GLCompute, StorageClass::Output) {
                faults.report(Site::Global(global), "a compute shader has no outputs");
            }
            let varying = varyings.of(variable.pointee);
            if (entry.model, variable.class) == (ExecutionModel::Fragment, StorageClass::Input)
                && varying.is_flat
            {
                data.attrs = cx.with_attr(data.attrs, Attr::flag(Decoration::Flat));
            }
            let shares_location =
                [Decoration::Component, Decoration::Index].iter().any(|&it| cx.has_attr(data.attrs, it));
            if let Some(first) = cx.attr_number(data.attrs, Decoration::Location).filter(|_| !shares_location)
            {
                // Other stages may have an element for each vertex, all at the same locations.
                let is_whole = matches!(entry.model, ExecutionModel::Vertex | ExecutionModel::Fragment);
                ranges.push((variable.class, first, if is_whole { varying.locations } else { 1 }, global));
            }
        }
        ranges.sort_by_key(|&(class, first, ..)| (class, first));
        for &[(class, first, count, _), (next_class, next, _, global)] in ranges.array_windows() {
            if class == next_class && next - first < count {
                faults.report(Site::Global(global), format!("two {class:?} variables take location {next}"));
            }
        }
        if push_constants(cx, module, entry).len() > 1 {
            faults.report(Site::Func(entry.func), "an entry point may use only one buffer of push constants");
        }
    }
}

fn check_entry_functions(cx: &Context, module: &Module, faults: &mut Faults) {
    let called: FxHashSet<Func> = CallGraph::of(cx, module).sites().iter().map(|site| site.callee).collect();
    let is_size = |mode: &&spirel_ir::ExecutionMode| {
        matches!(mode.mode, ExecutionMode::LocalSize | ExecutionMode::LocalSizeId)
            && !mode.args.contains(&Operand::Literal(0))
    };
    let sized: FxHashSet<Func> =
        module.execution_modes.iter().filter(is_size).map(|mode| mode.func).collect();
    let all_are_sized = module.workgroup_size(cx).is_some();
    for &EntryPoint { model, func, .. } in &module.entry_points {
        if called.contains(&func) {
            faults.report(Site::Func(func), "an entry point cannot be called");
        }
        if model == ExecutionModel::GLCompute && !all_are_sized && !sized.contains(&func) {
            faults.report(Site::Func(func), "a compute entry point needs a workgroup size of at least 1");
        }
    }
}

fn push_constants(cx: &Context, module: &Module, entry: &EntryPoint) -> FxHashSet<Global> {
    let calls = CallGraph::from_roots(module, [entry.func]);
    let used =
        calls.postorder().iter().flat_map(|&func| module[func].uses()).filter_map(|value| value.global());
    used.filter(|&global| {
        module[global].variable(cx).is_some_and(|it| it.class == StorageClass::PushConstant)
    })
    .collect()
}

/// How a type passes between stages.
#[derive(Clone, Copy, Default)]
struct Varying {
    locations: u32,
    /// Vulkan interpolates nothing but floats of up to 32 bits.
    is_flat: bool,
}

struct Varyings<'cx> {
    cx: &'cx Context,
    known: SparseTable<Type, Varying>,
}

impl Varyings<'_> {
    fn of(&mut self, ty: Type) -> Varying {
        let cx = self.cx;
        let count = cx.part_count(ty).unwrap_or(1);
        let varying = match (self.known.get(ty), cx.kind(cx.lane_type(ty))) {
            (Some(known), _) => return known,
            (_, lane @ (TypeKind::Int { width, .. } | TypeKind::Float { width })) => Varying {
                locations: width.saturating_mul(count).div_ceil(128),
                is_flat: width > 32 || matches!(lane, TypeKind::Int { .. }),
            },
            (_, TypeKind::Array { element, .. } | TypeKind::Matrix { column: element, .. }) => {
                let each = self.of(element);
                Varying { locations: each.locations.saturating_mul(count), ..each }
            }
            (_, TypeKind::Struct { .. }) => {
                cx.parts(ty).map(|part| self.of(part)).fold(Varying::default(), |all, it| Varying {
                    locations: all.locations.saturating_add(it.locations),
                    is_flat: all.is_flat || it.is_flat,
                })
            }
            (_, other) => Varying { locations: 1, is_flat: matches!(other, TypeKind::Pointer { .. }) },
        };
        self.known.insert(ty, varying);
        varying
    }
}
