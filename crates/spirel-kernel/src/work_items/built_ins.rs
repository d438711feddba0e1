//! The built-ins of kernels, which have the width of `size_t`, computed from those of shaders.

use rustc_hash::{FxHashMap, FxHashSet};
use spirel_ir::spirv::{BuiltIn, Decoration, GlslStd450Op as Glsl, StorageClass};
use spirel_ir::{
    Attrs, Builder, CallGraph, Const, Context, Diagnostic, Diagnostics, ExtSet, Func, Global, Module, Op,
    Site, Type, Value, Variable, View,
};

use super::{GroupSizes, SpecIds, declare_built_in, require_subgroups};
use crate::Reflection;
use crate::lanes::{Lanes, from_lanes, lanes_of};
use crate::usage::base_of;

/// Computes each built-in where it is loaded whole. One that is reached in any other way, or that
/// differs between kernels, becomes a private variable that each kernel fills first.
pub(crate) fn lower_built_ins(
    cx: &Context,
    module: &mut Module,
    sizes: &GroupSizes,
    spec_ids: &mut SpecIds,
    reflection: &mut Reflection,
) -> Result<(), Diagnostics> {
    let wanted = kernel_inputs(cx, module)?;
    let Some(&(_, size)) = sizes.first().filter(|_| !wanted.is_empty()) else { return Ok(()) };
    let asks_dimensions = wanted.values().any(|&(built_in, _)| built_in == BuiltIn::WorkDim);
    let work_dim = asks_dimensions.then(|| spec_ids.declare(cx, module, 3));
    reflection.work_dim_spec_id = work_dim.map(|(id, _)| id);
    let mut inputs =
        Inputs { declared: FxHashMap::default(), size, work_dim: work_dim.map_or(cx.u32(3), |(_, it)| it) };
    let has_one_size = sizes.iter().all(|&(_, other)| other == size);

    let mut remaining: FxHashMap<Func, FxHashSet<Global>> = FxHashMap::default();
    for func in module.func_order.clone() {
        Builder::rewrite_function(cx, module, func, |b, inst| {
            if let View::Load { ptr, .. } = b.function().view(inst)
                && let Some(&(built_in, ty)) = ptr.global().and_then(|global| wanted.get(&global))
                && b.function()[inst].ty == Some(ty)
                && (has_one_size || !depends_on_size(built_in))
            {
                let value = inputs.value(b, built_in, ty);
                b.replace(inst, value);
            }
        });
        let used = module[func].uses().filter_map(|value| base_of(cx, value).global());
        remaining.insert(func, used.filter(|global| wanted.contains_key(global)).collect());
    }
    let mut kept = FxHashSet::default();
    for &(func, size) in sizes.iter().filter(|_| remaining.values().any(|globals| !globals.is_empty())) {
        let calls = CallGraph::from_roots(module, [func]);
        let used: FxHashSet<Global> =
            calls.postorder().iter().flat_map(|func| &remaining[func]).copied().collect();
        let used: Vec<Global> = module.live_globals().filter(|global| used.contains(global)).collect();
        let mut b = Builder::new(cx, module, func);
        inputs.size = size;
        for global in used {
            let (built_in, ty) = wanted[&global];
            let value = inputs.value(&mut b, built_in, ty);
            b.store(global.into(), value, &[]);
            b.module[global] = Variable::new(cx, StorageClass::Private, ty).untyped(Attrs::NONE);
            kept.insert(global);
        }
    }
    module.retain_items(cx, |item| {
        item.global().is_none_or(|it| !wanted.contains_key(&it) || kept.contains(&it))
    });
    Ok(())
}

/// Which built-in each input variable is, and its type.
fn kernel_inputs(cx: &Context, module: &Module) -> Result<FxHashMap<Global, (BuiltIn, Type)>, Diagnostic> {
    let inputs = module.live_globals().filter_map(|global| Some((global, module[global].variable(cx)?)));
    let classify = |(global, variable): (Global, Variable)| {
        let built_in = cx.attr_number(module[global].attrs, Decoration::BuiltIn).and_then(BuiltIn::from_u32);
        let lanes = cx
            .int_width(cx.lane_type(variable.pointee))
            .map(|_| cx.part_count(variable.pointee).unwrap_or(1));
        let message = match built_in.map(|built_in| (built_in, lane_count(built_in))) {
            Some((built_in, Some(count))) if lanes == Some(count) => {
                return Ok((global, (built_in, variable.pointee)));
            }
            Some((built_in, Some(count))) => format!("the built-in `{built_in:?}` must be {count} integers"),
            Some((built_in, None)) => {
                format!("the built-in `{built_in:?}` has no counterpart in a compute shader")
            }
            None => "the only inputs of a kernel are built-ins".into(),
        };
        Err(Diagnostic::new(message).at(cx, module, Site::Global(global)))
    };
    inputs.filter(|(_, variable)| variable.class == StorageClass::Input).map(classify).collect()
}

fn lane_count(built_in: BuiltIn) -> Option<u32> {
    use BuiltIn::*;
    match built_in {
        GlobalInvocationId | LocalInvocationId | WorkgroupId | NumWorkgroups => Some(3),
        WorkgroupSize | EnqueuedWorkgroupSize | GlobalSize | GlobalOffset => Some(3),
        LocalInvocationIndex | GlobalLinearId | WorkDim => Some(1),
        SubgroupSize | SubgroupMaxSize | NumSubgroups | NumEnqueuedSubgroups => Some(1),
        SubgroupId | SubgroupLocalInvocationId => Some(1),
        SubgroupEqMask | SubgroupGeMask | SubgroupGtMask | SubgroupLeMask | SubgroupLtMask => Some(4),
        _ => None,
    }
}

fn depends_on_size(built_in: BuiltIn) -> bool {
    use BuiltIn::*;
    matches!(built_in, WorkgroupSize | EnqueuedWorkgroupSize | GlobalSize | GlobalLinearId | SubgroupSize)
}

/// The built-ins of the shader.
struct Inputs {
    declared: FxHashMap<BuiltIn, Value>,
    size: [Const; 3],
    work_dim: Const,
}

impl Inputs {
    fn value(&mut self, b: &mut Builder<'_>, built_in: BuiltIn, ty: Type) -> Value {
        let lane = b.cx.lane_type(ty);
        let mut lanes = self.words(b, built_in);
        lanes.iter_mut().for_each(|word| *word = b.zero_extend(lane, *word));
        if built_in == BuiltIn::GlobalLinearId {
            // This alone may need more than 32 bits.
            let [x, y, z, width, height, _] = lanes[..] else { unreachable!("an id and a size") };
            let plane = b.binary(Op::IMul, z, height);
            let row = b.add(plane, y);
            let start = b.binary(Op::IMul, row, width);
            return b.add(start, x);
        }
        from_lanes(b, ty, &lanes)
    }

    /// The lanes of a kernel's built-in as 32-bit numbers.
    fn words(&mut self, b: &mut Builder<'_>, built_in: BuiltIn) -> Lanes {
        use BuiltIn::*;
        let size: Lanes = self.size.iter().map(|&count| count.into()).collect();
        match built_in {
            WorkgroupSize | EnqueuedWorkgroupSize => size,
            GlobalOffset => [b.u32(0); 3][..].into(),
            WorkDim => [self.work_dim.into()][..].into(),
            GlobalSize => self
                .load(b, NumWorkgroups)
                .iter()
                .zip(size)
                .map(|(&n, size)| b.binary(Op::IMul, n, size))
                .collect(),
            GlobalLinearId => {
                self.load(b, GlobalInvocationId).into_iter().chain(self.words(b, GlobalSize)).collect()
            }
            SubgroupMaxSize => self.load(b, SubgroupSize),
            NumEnqueuedSubgroups => self.load(b, NumSubgroups),
            // The last subgroup of a kernel may be smaller than the others.
            SubgroupSize => {
                let (most, position) = (self.load(b, SubgroupSize)[0], self.load(b, SubgroupId)[0]);
                let total =
                    size.into_iter().fold(b.u32(1), |product, count| b.binary(Op::IMul, product, count));
                let before = b.binary(Op::IMul, position, most);
                let rest = b.binary(Op::ISub, total, before);
                [b.ext(ExtSet::GLSL, Glsl::UMin as u32, b.cx.u32_type(), &[most, rest])][..].into()
            }
            _ => self.load(b, built_in),
        }
    }

    fn load(&mut self, b: &mut Builder<'_>, built_in: BuiltIn) -> Lanes {
        use BuiltIn::{NumSubgroups, SubgroupId, SubgroupLocalInvocationId, SubgroupSize};
        let (word, count) = (b.cx.u32_type(), lane_count(built_in).unwrap_or(1));
        if count == 4
            || matches!(built_in, SubgroupSize | NumSubgroups | SubgroupId | SubgroupLocalInvocationId)
        {
            require_subgroups(b.module);
        }
        let ty = if count == 1 { word } else { b.cx.vector(word, count) };
        let global =
            *self.declared.entry(built_in).or_insert_with(|| declare_built_in(b.cx, b.module, built_in, ty));
        let value = b.load(ty, global, &[]);
        lanes_of(b, value)
    }
}
