//! Execution modes whose parameters are ids.

use spirel_ir::spirv::{BuiltIn, Decoration, ExecutionMode};
use spirel_ir::{Attr, Const, Context, Decl, Module, Operand, Site, Vulkan};

use crate::Lowering;

impl Lowering<'_> {
    pub(crate) fn modes(&mut self, module: &mut Module) {
        // Vulkan took `LocalSizeId` only in 1.3, long after SPIR-V did.
        if self.vulkan < Vulkan::V1_3 {
            self.local_sizes(module);
        }
        for mode in
            module.execution_modes.iter().filter(|mode| mode.args.iter().any(|arg| arg.literal().is_none()))
        {
            if self.loses(2) && mode.mode != ExecutionMode::LocalSizeId {
                self.refuse(Site::Func(mode.func), &format!("the execution mode {:?}", mode.mode), 2);
            }
        }
    }

    /// A specialized size becomes a `WorkgroupSize` constant, which holds for every entry point.
    fn local_sizes(&mut self, module: &mut Module) {
        let cx = self.cx;
        let is_size = |mode| matches!(mode, ExecutionMode::LocalSize | ExecutionMode::LocalSizeId);
        let sizes: Vec<_> =
            module.execution_modes.iter().filter(|it| is_size(it.mode)).map(|it| it.args.clone()).collect();
        let mut specialized = None;
        for mode in module.execution_modes.iter_mut().filter(|mode| mode.mode == ExecutionMode::LocalSizeId) {
            let fixed = |arg: &Operand| cx.as_uint(arg.value()?).map(|size| size as u32);
            if !mode.args.iter().all(|arg| fixed(arg).is_some()) {
                specialized = Some((mode.func, mode.args.clone()));
            }
            let default = |arg: &Operand| cx[arg.value()?.constant()?].operands.first()?.literal();
            let is_plain = |arg: &Operand| {
                arg.value().and_then(|it| it.constant()).is_some_and(|it| cx[it].operands.len() == 1)
            };
            mode.mode = ExecutionMode::LocalSize;
            for arg in &mut mode.args {
                *arg = Operand::Literal(default(arg).filter(|_| is_plain(arg)).unwrap_or(1));
            }
        }
        let Some((func, args)) = specialized.filter(|_| module.workgroup_size(cx).is_none()) else { return };
        match size_constant(cx, &args).filter(|_| sizes.iter().all(|size| *size == args)) {
            Some(size) => module.decls.push(Decl { item: size.into(), loc: None }),
            None => {
                let message = format!(
                    "{} has no LocalSizeId, and one WorkgroupSize constant cannot stand for these sizes",
                    self.target_name()
                );
                self.faults.report(Site::Func(func), message);
            }
        }
    }
}

fn size_constant(cx: &Context, args: &[Operand]) -> Option<Const> {
    let lanes: Vec<Const> = args.iter().map(|arg| arg.value()?.constant()).collect::<Option<_>>()?;
    let lane = cx.const_type(*lanes.first()?);
    let is_vector = lanes.len() == 3
        && cx.int_width(lane) == Some(32)
        && lanes.iter().all(|&it| cx.const_type(it) == lane);
    let attrs = cx.attrs([Attr::number(Decoration::BuiltIn, BuiltIn::WorkgroupSize as u32)]);
    is_vector
        .then(|| cx.intern_const(spirel_ir::Op::SpecConstantComposite, cx.vector(lane, 3), args, attrs, 0))
}
