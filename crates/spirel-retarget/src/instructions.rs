//! Instructions that an older SPIR-V lacks, or allows fewer forms of.

use spirel_ir::spirv::{ImageOperands, LoopControl};
use spirel_ir::{
    Builder, Function, Inst, MemoryOperands, Module, Op, Operand, Site, Type, TypeKind, Value, View,
};
use spirel_layout::Twins;

use crate::Lowering;

impl Lowering<'_> {
    pub(crate) fn instructions(&mut self, module: &mut Module) {
        let mut twins = Twins::default();
        for func in module.func_order.clone() {
            self.loop_controls(&mut module[func]);
            Builder::rewrite_function(self.cx, module, func, |b, inst| {
                if let Err((what, minor)) = self.instruction(b, &mut twins, inst) {
                    self.refuse(Site::Inst(func, inst), what, minor);
                }
            });
            module[func].localize_sampled_images();
        }
    }

    /// Fails with what has no older form, and the minor version that it needs.
    fn instruction(
        &self,
        b: &mut Builder<'_>,
        twins: &mut Twins,
        inst: Inst,
    ) -> Result<(), (&'static str, u8)> {
        let (Some(op), ty) = (b.function()[inst].op.spv(), b.function()[inst].ty) else { return Ok(()) };
        match (op, b.function().view(inst), ty) {
            (Op::CopyLogical, View::Unary { value, .. }, Some(ty)) if self.loses(4) => {
                let converted = twins.convert(b, value, ty);
                b.replace(inst, converted);
            }
            (_, View::Select { condition, if_true, if_false }, Some(ty)) if self.loses(4) => {
                select(b, inst, ty, [condition, if_true, if_false]);
            }
            (_, View::CopyMemory { to, from, memory }, _) if self.loses(4) && has_two_masks(memory) => {
                let [write, read] = MemoryOperands::of_copy(memory);
                let (_, ty) = self.cx.pointer_parts(b.type_of(from)).ok_or(("a copy with two masks", 4))?;
                let value = b.load(ty, from, &read.to_operands());
                b.store(to, value, &write.to_operands());
                b.remove(inst);
            }
            (Op::PtrEqual | Op::PtrNotEqual | Op::PtrDiff, ..) if self.loses(4) => {
                return Err(("comparing variable pointers", 4));
            }
            (Op::GroupNonUniformBroadcast | Op::GroupNonUniformQuadBroadcast, ..) if self.loses(5) => {
                let source = b.function().args(inst).next_back().and_then(Value::constant);
                source.ok_or(("a broadcast from an invocation that is not constant", 5))?;
            }
            (Op::TerminateInvocation, ..) if self.loses(6) => {
                // Before Vulkan 1.3, `OpKill` may only demote.
                b.module.require_extension(self.cx, "SPV_KHR_terminate_invocation");
            }
            _ if takes_image_operands(op) => self.image_operands(b, inst)?,
            _ => {}
        }
        Ok(())
    }

    fn image_operands(&self, b: &mut Builder<'_>, inst: Inst) -> Result<(), (&'static str, u8)> {
        let cx = self.cx;
        let mut operands = b.operands(inst);
        let Some(position) = operands.iter().position(|operand| operand.literal().is_some()) else {
            return Ok(());
        };
        let mut mask = ImageOperands::from_bits_retain(operands[position].literal().unwrap_or(0));
        let extension = mask & (ImageOperands::SIGN_EXTEND | ImageOperands::ZERO_EXTEND);
        if self.loses(4) && !extension.is_empty() {
            // Without either operand, the signedness of the sampled type decides.
            let inner = |&ty: &Type| cx[ty].operands.first()?.ty();
            let sampled = std::iter::successors(operands[0].value().map(|it| b.type_of(it)), inner).last();
            let is_signed =
                sampled.is_some_and(|ty| matches!(cx.kind(ty), TypeKind::Int { signed: true, .. }));
            if is_signed != (extension == ImageOperands::SIGN_EXTEND) {
                return Err(("extending texels against the signedness of their image", 4));
            }
            mask -= extension;
        }
        if self.loses(6) {
            mask -= ImageOperands::NONTEMPORAL;
        }
        operands[position] = Operand::Literal(mask.bits());
        b.function_mut().operands_mut(inst).copy_from_slice(&operands);
        Ok(())
    }

    fn loop_controls(&self, function: &mut Function) {
        let mut lost = LoopControl::NONE;
        if self.loses(4) {
            lost |=
                LoopControl::MIN_ITERATIONS | LoopControl::MAX_ITERATIONS | LoopControl::ITERATION_MULTIPLE;
            lost |= LoopControl::PEEL_COUNT | LoopControl::PARTIAL_COUNT;
        }
        if self.loses(1) {
            lost |= LoopControl::DEPENDENCY_INFINITE | LoopControl::DEPENDENCY_LENGTH;
        }
        for block in function.blocks().collect::<Vec<_>>() {
            let Some(mut merge) = function[block].loop_merge else { continue };
            let &[Operand::Literal(mask), ref parameters @ ..] = function.list(merge.control) else {
                continue;
            };
            if mask & lost.bits() == 0 {
                continue;
            }
            // Of the controls that can stay, only `DependencyLength` has a parameter, and it comes first.
            let kept = mask & (LoopControl::DEPENDENCY_LENGTH.bits() * 2 - 1) & !lost.bits();
            let length = parameters.first().filter(|_| kept & LoopControl::DEPENDENCY_LENGTH.bits() != 0);
            let control: Vec<Operand> = [Operand::Literal(kept)].into_iter().chain(length.copied()).collect();
            merge.control = function.add_list(&control);
            function[block].loop_merge = Some(merge);
        }
    }
}

/// Before SPIR-V 1.4 a select has one condition for each lane, and no composite but a vector.
fn select(b: &mut Builder<'_>, inst: Inst, ty: Type, [condition, if_true, if_false]: [Value; 3]) {
    match b.cx.kind(ty) {
        TypeKind::Vector { count, .. } if b.cx.kind(b.type_of(condition)) == TypeKind::Bool => {
            let lanes = b.construct(b.cx.vector(b.cx.bool_type(), count), &vec![condition; count as usize]);
            b.function_mut().operands_mut(inst)[0] = lanes.into();
        }
        TypeKind::Matrix { .. } | TypeKind::Array { .. } | TypeKind::Struct { .. } => {
            let chosen =
                b.if_else(condition, Some(ty), |_, truth| Some(if truth { if_true } else { if_false }));
            b.replace(inst, chosen.expect("a selection with a type has a value"));
        }
        _ => {}
    }
}

/// Whether the memory operands of a copy have a second mask.
fn has_two_masks(memory: &[Operand]) -> bool {
    MemoryOperands::of(memory).to_operands().len().max(1) < memory.len()
}

pub(crate) fn takes_image_operands(op: Op) -> bool {
    let within = |first: Op, last: Op| (first as u32..=last as u32).contains(&(op as u32));
    within(Op::ImageSampleImplicitLod, Op::ImageWrite)
        || within(Op::ImageSparseSampleImplicitLod, Op::ImageSparseDrefGather)
        || matches!(op, Op::ImageSparseRead | Op::ImageSampleFootprintNV)
}
