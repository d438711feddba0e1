//! Giving up the Vulkan memory model, which SPIR-V had no form of before 1.3.
//!
//! Some compilers declare it for every shader. One that uses nothing of it means the same under GLSL450.

use spirel_ir::spirv::{Capability, ImageOperands, MemoryAccess, MemoryModel, MemorySemantics, Scope};
use spirel_ir::{Context, Function, Inst, MemoryOperands, Module, Op, Site, Value, View};

use crate::Lowering;
use crate::instructions::takes_image_operands;

pub(crate) const EXTENSION: &str = "SPV_KHR_vulkan_memory_model";

impl Lowering<'_> {
    pub(crate) fn memory_model(&mut self, module: &mut Module) {
        if !self.loses(3) || !module.has_capability(Capability::VulkanMemoryModel) {
            return;
        }
        let cx = self.cx;
        let cooperative = [
            Capability::CooperativeMatrixKHR,
            Capability::CooperativeMatrixNV,
            Capability::CooperativeVectorNV,
        ];
        for capability in cooperative.into_iter().filter(|&it| module.has_capability(it)) {
            self.refuse(Site::Module, &format!("the Vulkan memory model of {capability:?}"), 3);
        }
        for (func, function) in module.functions() {
            for (inst, _) in function.all_insts().filter(|&(inst, _)| needs_model(cx, function, inst)) {
                self.refuse(Site::Inst(func, inst), "this use of the Vulkan memory model", 3);
            }
        }
        module.memory_model = MemoryModel::GLSL450;
        let capabilities = [Capability::VulkanMemoryModel, Capability::VulkanMemoryModelDeviceScope];
        module.capabilities.retain(|capability| !capabilities.contains(capability));
        module.extensions.retain(|name| &cx[*name] != EXTENSION.as_bytes());
    }
}

fn needs_model(cx: &Context, function: &Function, inst: Inst) -> bool {
    const SEMANTICS: MemorySemantics = MemorySemantics::OUTPUT_MEMORY
        .union(MemorySemantics::MAKE_AVAILABLE)
        .union(MemorySemantics::MAKE_VISIBLE)
        .union(MemorySemantics::VOLATILE);
    const TEXELS: ImageOperands = ImageOperands::NON_PRIVATE_TEXEL.union(ImageOperands::VOLATILE_TEXEL);
    // No scope has a bit of these semantics, and no semantics equal a scope, so either test suits both.
    let is_new = |control: Value| {
        cx.as_uint(control)
            .is_none_or(|it| it == Scope::QueueFamily as u64 || it as u32 & SEMANTICS.bits() != 0)
    };
    // Making an access available or visible requires it to be non-private.
    let is_shared = |access: MemoryOperands| access.flags.contains(MemoryAccess::NON_PRIVATE_POINTER);
    match (function[inst].op.spv(), function.view(inst)) {
        (_, View::Load { memory, .. } | View::Store { memory, .. }) => is_shared(MemoryOperands::of(memory)),
        (_, View::CopyMemory { memory, .. }) => MemoryOperands::of_copy(memory).into_iter().any(is_shared),
        (_, View::Atomic { op, rest, .. }) => {
            rest.iter().take(if op == Op::AtomicCompareExchange { 3 } else { 2 }).any(is_new)
        }
        (Some(Op::ControlBarrier | Op::MemoryBarrier), _) => function.args(inst).any(is_new),
        (Some(op), _) if takes_image_operands(op) => {
            let mask = function.operands(inst).iter().find_map(|operand| operand.literal());
            mask.is_some_and(|mask| mask & TEXELS.bits() != 0)
        }
        _ => false,
    }
}
