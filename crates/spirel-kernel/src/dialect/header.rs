//! What a module says of itself: capabilities, extensions, models, modes and decorations.

use spirel_ir::spirv::{
    AddressingModel, Capability, Decoration, ExecutionMode, ExecutionModel, FunctionControl, MemoryModel,
};
use spirel_ir::{Attrs, Context, Diagnostics, ExtSet, Faults, Module, Op, Operand, Site};

use crate::features::is_vulkan_capability;

const EXTENSIONS: [&str; 10] = [
    "SPV_EXT_shader_atomic_float_add",
    "SPV_EXT_shader_atomic_float_min_max",
    "SPV_EXT_shader_atomic_float16_add",
    "SPV_KHR_float_controls",
    "SPV_KHR_fma",
    "SPV_KHR_integer_dot_product",
    "SPV_KHR_no_integer_wrap_decoration",
    "SPV_KHR_non_semantic_info",
    "SPV_KHR_relaxed_extended_instruction",
    "SPV_KHR_subgroup_rotate",
];

/// Makes the module a compute shader. Call it once nothing needs the decorations of kernels.
pub(super) fn lower(cx: &Context, module: &mut Module) -> Result<(), Diagnostics> {
    module.capabilities.retain(|capability| is_vulkan_capability(*capability));
    module.capabilities.insert(0, Capability::Shader);
    module.extensions.retain(|name| EXTENSIONS.contains(&&*cx.text(*name)));
    module.imports = [ExtSet::GLSL][..].into();
    (module.addressing, module.memory_model) = (AddressingModel::Logical, MemoryModel::GLSL450);
    module.entry_points.iter_mut().for_each(|entry| entry.model = ExecutionModel::GLCompute);
    // Lifting declares what is still used. Specialization constants are part of the interface.
    let is_kept = |item: Operand| match item.value().map(|value| value.constant()) {
        Some(Some(constant)) => {
            cx.has_attr(cx[constant].attrs, Decoration::SpecId)
                || cx.has_attr(cx[constant].attrs, Decoration::BuiltIn)
        }
        Some(None) => true,
        None => false,
    };
    module.decls.retain(|decl| is_kept(decl.item));
    for func in module.func_order.clone() {
        let function = &mut module[func];
        function.attrs = Attrs::NONE;
        function.control &= FunctionControl::INLINE | FunctionControl::DONT_INLINE;
        let declared = function.all_insts().filter(|(inst, data)| {
            matches!(data.op.spv(), Some(Op::FunctionParameter | Op::Phi) | None)
                && function[*inst].attrs != Attrs::NONE
        });
        for inst in declared.map(|(inst, _)| inst).collect::<Vec<_>>() {
            function[inst].attrs = Attrs::NONE;
        }
    }
    lower_modes(cx, module)
}

fn lower_modes(cx: &Context, module: &mut Module) -> Result<(), Diagnostics> {
    use ExecutionMode::*;
    let mut faults = Faults::default();
    for mode in module.execution_modes.iter_mut().filter(|mode| mode.mode == LocalSizeId) {
        let literal = |arg: &Operand| Some(Operand::Literal(cx.as_uint(arg.value()?)?.try_into().ok()?));
        if let Some(args) = mode.args.iter().map(literal).collect() {
            (mode.mode, mode.args) = (LocalSize, args);
        }
    }
    module.execution_modes.retain(|mode| match mode.mode {
        LocalSize
        | DenormPreserve
        | DenormFlushToZero
        | SignedZeroInfNanPreserve
        | RoundingModeRTE
        | RoundingModeRTZ => true,
        ContractionOff | LocalSizeHint | LocalSizeHintId | VecTypeHint | FPFastMathDefault => false,
        other => {
            faults.report(
                Site::Func(mode.func),
                format!("the execution mode `{other:?}` has no counterpart in Vulkan"),
            );
            false
        }
    });
    faults.check(cx, module)
}
