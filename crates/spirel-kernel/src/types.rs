//! Replacing the types that Vulkan does not have, while every byte stays where it was.

use spirel_ir::spirv::{Capability, Decoration};
use spirel_ir::{
    Attr, Attrs, Builder, Const, ConstKind, Context, Diagnostics, Faults, Func, Module, Op, Site, Substitute,
    Substitution, Type, TypeKind, Value, Variable,
};
use spirel_layout::{Layouts, Shape, describe};

use crate::{lanes, widths};

/// Turns wide vectors into arrays, odd integers into their carriers and events into words, and
/// declares the capabilities of the scalars that remain.
pub(crate) fn lower<'cx>(
    cx: &'cx Context,
    module: &mut Module,
    layouts: &mut Layouts<'cx>,
) -> Result<(), Diagnostics> {
    for func in module.func_order.clone() {
        Builder::rewrite_function(cx, module, func, lanes::split);
    }
    let mut types = VulkanTypes {
        layouts,
        memory: Substitution::default(),
        needed: Vec::new(),
        declared: module.capabilities.to_vec(),
        faults: Faults::default(),
    };
    for func in module.func_order.clone() {
        types.lower_function(module, func);
    }
    for global in module.live_globals().collect::<Vec<_>>() {
        let Some(variable) = module[global].variable(cx) else { continue };
        module[global] = types.variable(variable).untyped(module[global].attrs);
    }
    types.needed.iter().for_each(|&capability| module.require_capability(capability));
    types.faults.check(cx, module)
}

struct VulkanTypes<'a, 'cx> {
    layouts: &'a mut Layouts<'cx>,
    memory: Substitution,
    needed: Vec<Capability>,
    declared: Vec<Capability>,
    faults: Faults,
}

impl<'cx> VulkanTypes<'_, 'cx> {
    fn lower_function(&mut self, module: &mut Module, func: Func) {
        let cx = self.cx();
        let function = &module[func];
        let is_odd_constant =
            |value: Value| value.constant().is_some_and(|it| widths::is_odd(cx, cx.const_type(it)));
        let has_odd = function.all_insts().any(|(_, data)| data.ty.is_some_and(|ty| widths::is_odd(cx, ty)))
            || function.uses().any(is_odd_constant);
        let before = has_odd.then(|| function.clone());
        let variables: Vec<_> = function
            .variables
            .iter()
            .filter_map(|&inst| Some((inst, function.variable(cx, inst)?)))
            .collect();
        self.map_function(&mut module[func]);
        for (inst, variable) in variables {
            module[func].redeclare(inst, &self.variable(variable).untyped(Attrs::NONE));
        }
        if let Some(before) = before {
            Builder::rewrite_function(cx, module, func, |b, inst| widths::correct(b, inst, &before));
        }
    }

    /// A struct loses its tail padding with the alignment of its wide vectors, but a copy of all
    /// its bytes must stay inside its variable. An array of one brings the padding back.
    fn variable(&mut self, old: Variable) -> Variable {
        let cx = self.cx();
        let pointee = self.map_type(old.pointee);
        let initializer = old.initializer.map(|value| self.map_value(value));
        if pointee == old.pointee || self.size(pointee) >= self.size(old.pointee) {
            return Variable { initializer, ..Variable::new(cx, old.class, pointee) };
        }
        let padded = cx.array(pointee, Some(cx.u32(1)), stride(cx, self.size(old.pointee)));
        let initializer =
            initializer.and_then(Value::constant).map(|part| cx.composite(padded, [part]).into());
        Variable { initializer, ..Variable::new(cx, old.class, padded) }
    }

    fn size(&mut self, ty: Type) -> u32 {
        self.layouts.of(ty, None).map_or(0, |layout| self.layouts[layout].size)
    }

    fn alignment(&mut self, ty: Type) -> u32 {
        self.layouts.of(ty, None).map_or(1, |layout| self.layouts[layout].align)
    }

    /// An aggregate of new parts, with explicit offsets if they would otherwise move.
    fn aggregate(&mut self, ty: Type) -> Option<Type> {
        let cx = self.cx();
        let old: Vec<Type> = cx[ty].operands.iter().filter_map(|operand| operand.ty()).collect();
        let new: Vec<Type> = old.iter().map(|&part| self.map_type(part)).collect();
        let mut changed = old.iter().zip(&new).filter(|(old, new)| old != new);
        changed.find(|&(&old, &new)| self.alignment(old) != self.alignment(new))?;
        if old.iter().zip(&new).any(|(&old, &new)| self.size(new) > self.size(old)) {
            let message = format!("`{}` needs the Int8 or Int16 capability for its layout", describe(cx, ty));
            self.faults.report(Site::Module, message);
        }
        let layout = self.layouts.of(ty, None).ok()?;
        if let (Shape::Sequence { stride: bytes, .. }, TypeKind::Array { length, .. }) =
            (self.layouts[layout].shape, cx.kind(ty))
        {
            return Some(cx.array(new[0], self.map_value(length.into()).constant(), stride(cx, bytes)));
        }
        let fields = self.layouts.fields(layout).iter();
        let offsets = fields
            .map(|field| Attr::number(Decoration::Offset, field.offset).on_member(field.member as usize));
        Some(cx.struct_type(new, cx.attrs(cx[cx[ty].attrs].iter().cloned().chain(offsets))))
    }

    /// The integer that is as large as an odd one is in memory, if the module has it.
    fn carrier(&mut self, width: u32) -> Type {
        let natural = self.cx().int_type(width.next_power_of_two().clamp(8, 64), false);
        let is_missing = capability_of(self.cx(), natural).is_some_and(|it| !self.declared.contains(&it));
        self.map_type(if width < 32 && is_missing { self.cx().u32_type() } else { natural })
    }

    fn refuse(&mut self, ty: Type) -> Option<Type> {
        let message = format!("the type `{}` has no counterpart in Vulkan", describe(self.cx(), ty));
        self.faults.report(Site::Module, message);
        Some(ty)
    }
}

impl<'cx> Substitute<'cx> for VulkanTypes<'_, 'cx> {
    fn cx(&self) -> &'cx Context {
        self.layouts.cx()
    }

    fn memory(&mut self) -> &mut Substitution {
        &mut self.memory
    }

    fn replace_type(&mut self, ty: Type) -> Option<Type> {
        let cx = self.cx();
        match cx.kind(ty) {
            TypeKind::Int { width: 65.., .. } => self.refuse(ty),
            TypeKind::Int { width, .. } if widths::is_odd(cx, ty) => Some(self.carrier(width)),
            TypeKind::Vector { element, count } if lanes::is_wide(cx, ty) => {
                Some(cx.array(self.map_type(element), Some(cx.u32(count)), Attrs::NONE))
            }
            TypeKind::Array { .. } | TypeKind::Struct { .. } => self.aggregate(ty),
            TypeKind::Opaque if cx[ty].op == Op::TypeEvent => Some(cx.u32_type()),
            TypeKind::Opaque => self.refuse(ty),
            _ => {
                self.needed.extend(capability_of(cx, ty));
                None
            }
        }
    }

    fn replace_const(&mut self, constant: Const) -> Option<Value> {
        let (cx, ty) = (self.cx(), self.cx().const_type(constant));
        match cx.const_kind(constant) {
            ConstKind::Scalar(bits) if widths::is_odd(cx, ty) => {
                Some(cx.scalar(self.map_type(ty), bits).into())
            }
            _ => None,
        }
    }
}

fn stride(cx: &Context, bytes: u32) -> Attrs {
    cx.attrs([Attr::number(Decoration::ArrayStride, bytes)])
}

/// The capability that arithmetic on a scalar type needs.
pub(crate) fn capability_of(cx: &Context, ty: Type) -> Option<Capability> {
    match cx.kind(ty) {
        TypeKind::Int { width: 8, .. } => Some(Capability::Int8),
        TypeKind::Int { width: 16, .. } => Some(Capability::Int16),
        TypeKind::Int { width: 64, .. } => Some(Capability::Int64),
        TypeKind::Float { width: 16 } => Some(Capability::Float16),
        TypeKind::Float { width: 64 } => Some(Capability::Float64),
        _ => None,
    }
}
