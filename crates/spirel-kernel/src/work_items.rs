//! The work-group size, and the built-ins that tell a work-item where it is.

mod built_ins;

use rustc_hash::FxHashSet;
use spirel_ir::spirv::{BuiltIn, Capability, Decoration, ExecutionMode, ExecutionModel, StorageClass};
use spirel_ir::{
    Attr, Builder, Const, Context, Decl, Func, Module, Op, Operand, Type, Value, Variable, Version,
};

pub(crate) use self::built_ins::lower_built_ins;
use crate::Reflection;

const SIZE_SPEC_IDS: [u32; 3] = [0, 1, 2];

/// Hands out the specialization ids that are neither the module's own nor those of the work-group size.
pub(crate) struct SpecIds {
    own: FxHashSet<u32>,
    next: u32,
}

impl SpecIds {
    pub(crate) fn of(cx: &Context, module: &Module) -> Self {
        let own =
            constants(module).filter_map(|constant| cx.attr_number(cx[constant].attrs, Decoration::SpecId));
        Self { own: own.collect(), next: SIZE_SPEC_IDS.len() as u32 }
    }

    /// Declares a new 32-bit specialization constant.
    pub(crate) fn declare(&mut self, cx: &Context, module: &mut Module, default: u32) -> (u32, Const) {
        let id = self.take();
        (id, spec_constant(cx, module, id, default))
    }

    /// The usual ids of the work-group size, unless the module has taken any of them.
    fn for_size(&mut self) -> [u32; 3] {
        if SIZE_SPEC_IDS.iter().any(|id| self.own.contains(id)) {
            [(); 3].map(|()| self.take())
        } else {
            SIZE_SPEC_IDS
        }
    }

    fn take(&mut self) -> u32 {
        let id =
            (self.next..).find(|id| !self.own.contains(id)).expect("a module has fewer constants than ids");
        self.next = id + 1;
        id
    }
}

fn constants(module: &Module) -> impl Iterator<Item = Const> {
    module.decls.iter().filter_map(|decl| decl.item.value()?.constant())
}

fn spec_constant(cx: &Context, module: &mut Module, id: u32, default: u32) -> Const {
    let attrs = cx.attrs([Attr::number(Decoration::SpecId, id)]);
    let constant = cx.intern_const(Op::SpecConstant, cx.u32_type(), &[Operand::Literal(default)], attrs, 0);
    module.decls.push(Decl { item: constant.into(), loc: None });
    constant
}

/// The work-group size of each entry function.
pub(crate) type GroupSizes = Vec<(Func, [Const; 3])>;

/// Leaves the sizes as they are if every kernel declares one. Otherwise all take theirs from
/// specialization constants, since the `WorkgroupSize` constant holds for a whole module.
pub(crate) fn set_group_sizes(
    cx: &Context,
    module: &mut Module,
    spec_ids: &mut SpecIds,
    reflection: &mut Reflection,
) -> GroupSizes {
    let built_in = cx.attrs([Attr::number(Decoration::BuiltIn, BuiltIn::WorkgroupSize as u32)]);
    let is_size_mode = |mode: &spirel_ir::ExecutionMode| {
        matches!(mode.mode, ExecutionMode::LocalSize | ExecutionMode::LocalSizeId)
    };
    let has_constant = constants(module).any(|constant| cx[constant].attrs == built_in);
    let mut kernels: Vec<_> = module.entry_points.iter().zip(&mut reflection.entry_points).collect();
    kernels.retain(|(entry, _)| entry.model == ExecutionModel::GLCompute && !has_constant);
    let mut are_all_declared = true;
    for (entry, kernel) in &mut kernels {
        let mode = module.execution_modes.iter().find(|mode| mode.func == entry.func && is_size_mode(mode));
        let number = |arg: &Operand| arg.literal().or_else(|| Some(cx.as_uint(arg.value()?)? as u32));
        kernel.workgroup_size =
            mode.and_then(|mode| mode.args.iter().filter_map(number).collect::<Vec<_>>().try_into().ok());
        are_all_declared &= mode.is_some();
    }
    let declared = kernels.iter().filter_map(|(entry, kernel)| Some((entry.func, kernel.workgroup_size?)));
    if are_all_declared {
        return declared.map(|(func, size)| (func, size.map(|count| cx.u32(count)))).collect();
    }
    let defaults = declared.map(|(_, size)| size).next().unwrap_or([1; 3]);
    let ids = spec_ids.for_size();
    kernels.iter_mut().for_each(|(_, kernel)| kernel.workgroup_size_spec_ids = Some(ids));
    let funcs: Vec<Func> = kernels.iter().map(|(entry, _)| entry.func).collect();

    let size = [0, 1, 2].map(|axis| spec_constant(cx, module, ids[axis], defaults[axis]));
    let vector = cx.intern_const(
        Op::SpecConstantComposite,
        cx.vector(cx.u32_type(), 3),
        &size.map(Operand::from),
        built_in,
        0,
    );
    module.decls.push(Decl { item: vector.into(), loc: None });
    module.execution_modes.retain(|mode| !is_size_mode(mode));
    for &func in &funcs {
        let args = defaults.map(Operand::Literal).into();
        module.execution_modes.push(spirel_ir::ExecutionMode { func, mode: ExecutionMode::LocalSize, args });
    }
    funcs.into_iter().map(|func| (func, size)).collect()
}

/// Reads a built-in as a kernel would, for [`lower_built_ins`] to translate with the rest.
pub(crate) fn kernel_built_in(b: &mut Builder<'_>, built_in: BuiltIn, ty: Type) -> Value {
    let global = declare_built_in(b.cx, b.module, built_in, ty);
    b.load(ty, global, &[])
}

fn declare_built_in(cx: &Context, module: &mut Module, built_in: BuiltIn, ty: Type) -> Value {
    let attrs = cx.attrs([Attr::number(Decoration::BuiltIn, built_in as u32)]);
    module.add_global(Variable::new(cx, StorageClass::Input, ty).untyped(attrs)).into()
}

/// Declares what any use of subgroups needs.
pub(crate) fn require_subgroups(module: &mut Module) {
    module.require_capability(Capability::GroupNonUniform);
    module.version = module.version.max(Version(1, 3));
}
