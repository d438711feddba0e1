//! The quick look that spares most shaders the analysis.

use spirel_ir::spirv::Capability;
use spirel_ir::{Context, Function, Inst, InstData, Module, Op, Opcode, Traits, Type, Value};

use crate::descriptors::{constant_address, descriptor_type, is_handle};

/// Whether every handle is loaded straight from its variable and only consumed. A module that fails
/// this may still be legal.
pub(crate) fn is_plainly_legal(cx: &Context, module: &Module) -> bool {
    let mut has_descriptors = false;
    for global in module.live_globals() {
        let Some(variable) = module[global].variable(cx) else { continue };
        if cx[variable.pointee].holds(Traits::OPAQUE) {
            has_descriptors = true;
            if descriptor_type(cx, module, global).is_none() {
                return false;
            }
        }
    }
    // With bindless textures, handles are values like any other.
    !has_descriptors
        || module.has_capability(Capability::BindlessTextureNV)
        || module.functions().all(|(_, function)| Survey { cx, module, function }.run())
}

struct Survey<'a> {
    cx: &'a Context,
    module: &'a Module,
    function: &'a Function,
}

impl Survey<'_> {
    fn run(&self) -> bool {
        let function = self.function;
        let edges = function.blocks().flat_map(|block| &function[block].edges);
        function.all_insts().all(|(inst, data)| self.computes_numbers(data) || self.is_plain(inst))
            && !edges.flat_map(|edge| &edge.args).any(|&arg| self.points_to_descriptor(arg))
    }

    #[inline]
    fn computes_numbers(&self, data: &InstData) -> bool {
        data.op.only_computes() && data.ty.is_some_and(|ty| !self.cx[ty].holds(Traits::OPAQUE | Traits::QPTR))
    }

    fn is_plain(&self, inst: Inst) -> bool {
        let data = &self.function[inst];
        let first = || self.function.args(inst).next();
        let is_opaque = |ty: Type| self.cx[ty].holds(Traits::OPAQUE);
        let reads_descriptor =
            |ty| is_handle(self.cx, ty) && first().is_some_and(|it| self.points_to_descriptor(it));
        match (data.op, data.ty) {
            (Opcode::Spv(Op::Load), Some(ty)) if is_opaque(ty) => reads_descriptor(ty),
            (Opcode::QTyped, Some(ty)) => match self.cx.pointer_parts(ty) {
                Some((_, pointee)) if is_opaque(pointee) => reads_descriptor(pointee),
                _ => !self.uses_descriptor(inst),
            },
            // Only one step from a variable is followed.
            (Opcode::QOffset | Opcode::QIndex, _) => {
                first().is_some_and(|base| base.inst().is_none() || !self.points_to_descriptor(base))
            }
            (
                Opcode::Spv(Op::SampledImage | Op::Image | Op::CopyObject | Op::FunctionParameter),
                Some(ty),
            ) if is_handle(self.cx, ty) => true,
            (Opcode::Spv(Op::Store), _) => {
                let stored =
                    self.function.args(inst).nth(1).map(|it| self.module.type_of(self.cx, self.function, it));
                !stored.is_some_and(is_opaque) && !self.uses_descriptor(inst)
            }
            (Opcode::QVariable | Opcode::QCopy, _) => {
                let types = self.function.operands(inst).iter().filter_map(|operand| operand.ty());
                let mut contents =
                    types.map(|ty| self.cx.pointer_parts(ty).map_or(ty, |(_, pointee)| pointee));
                !contents.any(is_opaque) && !self.uses_descriptor(inst)
            }
            (_, ty) => !ty.is_some_and(is_opaque) && !self.uses_descriptor(inst),
        }
    }

    #[inline]
    fn uses_descriptor(&self, inst: Inst) -> bool {
        self.function.args(inst).any(|arg| self.points_to_descriptor(arg))
    }

    /// Whether a value is a descriptor variable, or one step from one.
    #[inline]
    fn points_to_descriptor(&self, value: Value) -> bool {
        let base = match value.inst() {
            Some(inst) if matches!(self.function[inst].op, Opcode::QOffset | Opcode::QIndex) => {
                self.function.args(inst).next().unwrap_or(value)
            }
            Some(_) => return false,
            None => value,
        };
        constant_address(self.cx, base)
            .is_some_and(|(it, _)| descriptor_type(self.cx, self.module, it).is_some())
    }
}
