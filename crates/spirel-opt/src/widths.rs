//! Doing without the capabilities for widths that a kernel does not really need.

use spirel_ir::fold::truncate;
use spirel_ir::spirv::{Capability, GlslStd450Op as Glsl};
use spirel_ir::{
    Attrs, Builder, ConstKind, Context, ExtSet, Func, Function, Inst, Module, Op, Operand, SideTable, Type,
    TypeKind, Value, View,
};

use crate::dead::keep_used_items;
use crate::simplify::simplify;

/// Computes on unsigned 8- and 16-bit scalars in 32 bits, if that leaves the module none of their
/// width, and then drops the capability for each width of integer or float that it no longer has.
///
/// It also removes what [`remove_unused_items`](crate::remove_unused_items) does.
pub fn drop_unused_widths(cx: &Context, module: &mut Module) {
    let mut used = keep_used_items(cx, module);
    let mut changed = SideTable::filled(module.funcs.len(), false);
    for width in [8, 16] {
        let small = Small { ty: cx.int_type(width, false), width };
        if small.can_go(cx, module, &used) {
            module
                .func_order
                .clone()
                .into_iter()
                .for_each(|func| changed[func] |= small.widen(cx, module, func));
        }
    }
    if changed.values().contains(&true) {
        changed.iter().filter(|(_, changed)| **changed).for_each(|(func, _)| simplify(cx, module, func));
        used = keep_used_items(cx, module);
    }
    let has_int = |bits| used.iter().any(|&ty| cx.int_width(ty) == Some(bits));
    let has_float = |width| used.iter().any(|&ty| cx.kind(ty) == TypeKind::Float { width });
    module.capabilities.retain(|capability| match capability {
        Capability::Int8 => has_int(8),
        Capability::Int16 => has_int(16),
        Capability::Int64 | Capability::Int64Atomics => has_int(64),
        Capability::Float16 => has_float(16),
        Capability::Float64 => has_float(64),
        _ => true,
    });
}

/// A type whose values are to be held in 32 bits, with zeros above their own.
#[derive(Clone, Copy)]
struct Small {
    ty: Type,
    width: u32,
}

/// What an instruction needs in order to work on such values.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Fix {
    Nothing,
    MaskResult,
    ExtendSignsAndMask,
}

impl Small {
    fn can_go(self, cx: &Context, module: &Module, used: &[Type]) -> bool {
        let is_container =
            |&ty: &Type| cx[ty].op != Op::TypeFunction && cx[ty].operands.contains(&self.ty.into());
        let is_linked = |function: &Function| cx.linkage(function.attrs).is_some();
        let can_widen = |function: &Function| {
            let mut touching =
                function.all_insts().filter(|&(inst, _)| self.touches(cx, module, function, inst));
            !is_linked(function) && touching.all(|(inst, _)| fix_for(function, inst).is_some())
        };
        let mut constants = module.decls.iter().filter_map(|decl| decl.item.value()?.constant());
        used.contains(&self.ty)
            && !used.iter().any(is_container)
            && !constants
                .any(|it| cx.const_type(it) == self.ty && matches!(cx.const_kind(it), ConstKind::Opaque))
            && module.functions().all(|(_, function)| can_widen(function))
    }

    fn touches(self, cx: &Context, module: &Module, function: &Function, inst: Inst) -> bool {
        let mut values = function.args(inst).chain([inst.into()]);
        values.any(|value| module.try_type_of(cx, function, value) == Some(self.ty))
    }

    /// Returns whether the function had any such values.
    fn widen(self, cx: &Context, module: &mut Module, func: Func) -> bool {
        let (function, word) = (&module[func], cx.u32_type());
        let mut was_small = SideTable::filled(function.inst_count(), false);
        let mut fixes = SideTable::filled(function.inst_count(), None);
        for (inst, data) in function.all_insts().filter(|&(inst, _)| self.touches(cx, module, function, inst))
        {
            (was_small[inst], fixes[inst]) = (data.ty == Some(self.ty), fix_for(function, inst));
        }
        let function = &mut module[func];
        for inst in was_small.keys().filter(|&inst| was_small[inst]) {
            function[inst].ty = Some(word);
        }
        let result = function.result_type(cx);
        function.update_type(cx, if result == self.ty { word } else { result });
        Builder::rewrite_function(cx, module, func, |b, inst| {
            if let Some(fix @ (Fix::MaskResult | Fix::ExtendSignsAndMask)) = fixes[inst] {
                self.apply(b, inst, fix, &was_small);
            }
        });
        module[func].map_uses(|value| self.widened_constant(cx, value).unwrap_or(value));
        fixes.values().iter().any(Option::is_some)
    }

    fn apply(self, b: &mut Builder<'_>, inst: Inst, fix: Fix, was_small: &SideTable<Inst, bool>) {
        let (data, mut operands) = (b.function()[inst], b.operands(inst));
        for operand in &mut operands {
            let Operand::Value(value) = operand else { continue };
            let constant = self.widened_constant(b.cx, *value);
            *value = constant.unwrap_or(*value);

            let is_small = constant.is_some() || value.inst().is_some_and(|it| was_small[it]);
            if is_small && fix == Fix::ExtendSignsAndMask {
                let raised = b.binary_by(Op::ShiftLeftLogical, *value, (32 - self.width).into());
                *value = b.binary_by(Op::ShiftRightArithmetic, raised, (32 - self.width).into());
            }
        }
        let is_resize = data.op == Op::UConvert || data.op == Op::SConvert;
        let width_of = |value: Value| b.cx.int_width(b.type_of(value));
        let op = if is_resize && operands[0].value().and_then(width_of) == width_of(inst.into()) {
            Op::Bitcast.into()
        } else {
            data.op
        };
        if was_small[inst] {
            let unmasked = b.emit(op, data.ty, &operands);
            let mask = b.cx.u32(truncate(u64::MAX, self.width) as u32);
            b.function_mut().rewrite(inst, Op::BitwiseAnd, &[unmasked.into(), mask.into()]);
            b.function_mut()[inst].attrs = Attrs::NONE;
        } else {
            b.function_mut().rewrite(inst, op, &operands);
        }
    }

    fn widened_constant(self, cx: &Context, value: Value) -> Option<Value> {
        value.constant().filter(|&constant| cx.const_type(constant) == self.ty)?;
        Some(cx.u32(cx.as_uint(value).unwrap_or(0) as u32).into())
    }
}

/// None if the instruction depends on the width in some other way.
fn fix_for(function: &Function, inst: Inst) -> Option<Fix> {
    if let View::Ext { set, op, .. } = function.view(inst) {
        return match (set, Glsl::from_u32(op)) {
            (ExtSet::GLSL, Some(Glsl::UMin | Glsl::UMax | Glsl::UClamp)) => Some(Fix::Nothing),
            (ExtSet::GLSL, Some(Glsl::SMin | Glsl::SMax | Glsl::SClamp | Glsl::SAbs)) => {
                Some(Fix::ExtendSignsAndMask)
            }
            _ => set.is_debug_info().then_some(Fix::Nothing),
        };
    }
    Some(match function[inst].op.spv()? {
        Op::Phi | Op::FunctionParameter | Op::FunctionCall | Op::ReturnValue | Op::Select | Op::Switch => {
            Fix::Nothing
        }
        Op::BitwiseAnd | Op::BitwiseOr | Op::BitwiseXor | Op::ShiftRightLogical | Op::UDiv | Op::UMod => {
            Fix::Nothing
        }
        Op::IEqual | Op::INotEqual | Op::ConvertUToF | Op::ConvertFToU | Op::BitCount => Fix::Nothing,
        Op::ULessThan | Op::ULessThanEqual | Op::UGreaterThan | Op::UGreaterThanEqual => Fix::Nothing,
        Op::IAdd | Op::ISub | Op::IMul | Op::ShiftLeftLogical | Op::Not | Op::SNegate => Fix::MaskResult,
        Op::UConvert | Op::ConvertFToS => Fix::MaskResult,
        Op::SConvert | Op::ConvertSToF | Op::ShiftRightArithmetic | Op::SDiv | Op::SRem | Op::SMod => {
            Fix::ExtendSignsAndMask
        }
        Op::SLessThan | Op::SLessThanEqual | Op::SGreaterThan | Op::SGreaterThanEqual => {
            Fix::ExtendSignsAndMask
        }
        _ => return None,
    })
}
