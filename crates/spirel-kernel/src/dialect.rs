//! The instructions of the Kernel dialect, rewritten as those of shaders.

mod arithmetic;
mod constants;
mod copies;
mod groups;
mod header;
mod imports;
mod synchronization;

use rustc_hash::FxHashSet;
use spirel_ir::spirv::{Capability, Decoration, ExecutionMode, FPFastMathMode, OpenclStd100Op as Cl};
use spirel_ir::{
    Attr, Attrs, Builder, CallGraph, Context, Diagnostic, Diagnostics, ExtSet, Faults, Features, Func, Inst,
    MemoryOperands, Module, Op, Opcode, Site, Target, View,
};

pub use self::imports::is_built_in_function;
use crate::expr::make_precise;
use crate::library::{Expansion, Library};
use crate::widths;

/// Rewrites every instruction that a shader may not have or that would mean something else in one.
pub(crate) fn lower(cx: &Context, module: &mut Module, target: &Target) -> Result<(), Diagnostics> {
    let strict = module.execution_modes.iter().filter(|mode| mode.mode == ExecutionMode::ContractionOff);
    let contraction_off = CallGraph::from_roots(module, strict.map(|mode| mode.func));
    let (mut library, mut faults) = (Library::default(), Faults::default());
    for func in module.func_order.clone() {
        constants::expand(cx, module, func);
        copies::direct_moves(cx, module, func);
        let mut rewriter =
            Rewriter { library: &mut library, target, may_contract: !contraction_off.reaches(func) };
        Builder::rewrite_function(cx, module, func, |b, inst| {
            if let Err(fault) = rewriter.rewrite(b, inst) {
                faults.report(Site::Inst(func, inst), fault);
            }
        });
        drop_types_of_pointers(module, func);
    }
    constants::check_initializers(cx, module, &mut faults);
    faults.check(cx, module)?;
    let imports: FxHashSet<Func> =
        module.functions().filter(|(_, it)| it.entry().is_none()).map(|(func, _)| func).collect();
    module.retain_items(cx, |item| item.func().is_none_or(|func| !imports.contains(&func)));
    header::lower(cx, module)
}

struct Rewriter<'a> {
    library: &'a mut Library,
    target: &'a Target,
    may_contract: bool,
}

impl Rewriter<'_> {
    fn rewrite(&mut self, b: &mut Builder<'_>, inst: Inst) -> Result<(), Diagnostic> {
        let Some(op) = b.function()[inst].op.spv() else { return Ok(()) };
        widths::check(b, inst)?;
        let is_fast = is_fast(b.cx, b.function()[inst].attrs);
        let expansion = match b.function().view(inst) {
            View::Ext { set: ExtSet::OPENCL, op, .. } => self.opencl(b, inst, op, is_fast),
            View::Ext { set, .. } if set.name(b.cx).starts_with("NonSemantic.") => return Ok(()),
            View::Ext { set, .. } => {
                Err(format!("Vulkan has no instruction set `{}`", set.name(b.cx)).into())
            }
            View::Call { callee, .. } if b.module[callee].entry().is_none() => imports::call(b, inst, callee),
            View::Atomic { ptr, rest, .. } => {
                let (rest, ty) = (rest.to_vec(), b.function()[inst].ty);
                synchronization::atomic(b, op, ty, ptr, &rest)
            }
            _ if matches!(op, Op::ControlBarrier | Op::MemoryBarrier) => synchronization::barrier(b, inst),
            _ if groups::handles(op) => groups::lower(b, inst, op),
            _ => match arithmetic::expand(self.library, b, inst, op) {
                Some(expansion) => expansion,
                None => return self.keep(b, inst, op, is_fast),
            },
        };
        match expansion? {
            Some(value) => b.replace(inst, value),
            None => b.remove(inst),
        }
        Ok(())
    }

    fn opencl(&mut self, b: &mut Builder<'_>, inst: Inst, op: u32, is_fast: bool) -> Expansion {
        let op = Cl::from_u32(op).ok_or_else(|| format!("OpenCL.std has no instruction {op}"))?;
        let (ty, operands) = (b.type_of(inst.into()), b.operands(inst));
        let has_fma = self.target.features.contains(Features::FMA_FLOAT32);
        if op == Cl::fma && has_fma && b.cx.lane_type(ty) == b.cx.float_type(32) {
            b.module.require_capability(Capability::FMAKHR);
            b.module.require_extension(b.cx, "SPV_KHR_fma");
            return Ok(Some(b.emit(Op::FmaKHR, Some(ty), &operands[2..]).into()));
        }
        self.library.expand(b, op, ty, &operands[2..], self.target.kernel.native_math || is_fast)
    }

    /// Trims an instruction that shaders have too.
    fn keep(&self, b: &mut Builder<'_>, inst: Inst, op: Op, is_fast: bool) -> Result<(), Diagnostic> {
        use Op::{Dot, FAdd, FConvert, FDiv, FMul, FNegate, FSub, VectorTimesScalar};
        if !is_shared(op) {
            return Err(format!("{} has no counterpart in Vulkan", Opcode::from(op)).into());
        }
        let wraps =
            |attr: &Attr| matches!(attr.decoration, Decoration::NoSignedWrap | Decoration::NoUnsignedWrap);
        b.function_mut()[inst].attrs = b.cx.filter_attrs(b.function()[inst].attrs, wraps);
        match op {
            // Vulkan may also reorder what it may contract, which OpenCL allows only in fast mode.
            FAdd | FConvert | FSub | FMul | FDiv | FNegate | Dot | VectorTimesScalar
                if !(is_fast && self.may_contract) =>
            {
                make_precise(b, inst.into());
            }
            Op::Load | Op::Store => trim_memory_operands(b, inst, op),
            Op::CopyMemorySized => copies::allow_overlap(b, inst),
            _ => {}
        }
        Ok(())
    }
}

fn is_fast(cx: &Context, attrs: Attrs) -> bool {
    let mode =
        FPFastMathMode::from_bits_retain(cx.attr_number(attrs, Decoration::FPFastMathMode).unwrap_or(0));
    mode.intersects(FPFastMathMode::FAST | FPFastMathMode::ALLOW_REASSOC)
}

/// Whether both dialects have an opcode.
fn is_shared(op: Op) -> bool {
    let within = |first: Op, last: Op| (first as u32..=last as u32).contains(&(op as u32));
    within(Op::VectorExtractDynamic, Op::CopyObject)
        || within(Op::ConvertFToU, Op::ConvertUToPtr)
        || within(Op::Bitcast, Op::BitCount)
        || within(Op::Branch, Op::Unreachable)
        || within(Op::GroupNonUniformElect, Op::PtrNotEqual)
        || within(Op::SDot, Op::SUDotAccSat)
        || matches!(op, Op::Nop | Op::Undef | Op::FunctionCall | Op::Load | Op::Store | Op::CopyMemorySized)
        || matches!(op, Op::FmaKHR | Op::GroupNonUniformRotateKHR)
}

/// Drops the memory operands of vendor extensions.
fn trim_memory_operands(b: &mut Builder<'_>, inst: Inst, op: Op) {
    let (View::Load { memory, .. } | View::Store { memory, .. }) = b.function().view(inst) else { return };
    let mut operands = b.operands(inst);
    operands.truncate(operands.len() - memory.len());
    operands.extend(MemoryOperands::of(memory).to_operands());
    b.function_mut().rewrite(inst, op, &operands);
}

/// The instructions that took typed pointers have all been expanded into plain accesses.
fn drop_types_of_pointers(module: &mut Module, func: Func) {
    let function = &mut module[func];
    let typed: Vec<Inst> =
        function.all_insts().filter(|(_, data)| data.op == Opcode::QTyped).map(|(inst, _)| inst).collect();
    for inst in typed {
        if let View::Typed { ptr } = function.view(inst) {
            function.forward(inst, ptr);
        }
    }
    function.sweep();
}
