//! Types, constants, variables and decorations.

use spirel_ir::spirv::{Decoration, StorageClass};
use spirel_ir::{
    Attr, AttrForm, Attrs, Const, Context, Module, Op, Operand, Operands, Site, Substitute, Substitution,
    Type, TypeKind, Value, View, fold,
};

use crate::Lowering;

impl Lowering<'_> {
    pub(crate) fn declarations(&mut self, module: &mut Module) {
        let cx = self.cx;
        if self.loses(4) {
            drop_local_non_writable(cx, module);
        }
        let mut older = Older { lowering: self, extensions: Vec::new(), memory: Substitution::default() };
        older.map_module(module);
        older.extensions.iter().for_each(|extension| module.require_extension(cx, extension));
        if self.loses(6) && has_non_semantic_set(cx, module) {
            module.require_extension(cx, "SPV_KHR_non_semantic_info");
        }
    }
}

fn has_non_semantic_set(cx: &Context, module: &Module) -> bool {
    let in_functions = module
        .functions()
        .flat_map(|(_, function)| function.all_insts().map(|(inst, _)| function.operands(inst)));
    let all = module.live_globals().map(|global| &module[global].operands[..]).chain(in_functions);
    let used =
        all.filter_map(|operands| if let [Operand::ExtSet(set), ..] = operands { Some(*set) } else { None });
    module.imports.iter().copied().chain(used).any(|set| set.name(cx).starts_with("NonSemantic."))
}

fn drop_local_non_writable(cx: &Context, module: &mut Module) {
    let writable = |attrs| cx.filter_attrs(attrs, |attr| attr.decoration != Decoration::NonWritable);
    for data in module.globals.values_mut() {
        if data.variable(cx).is_some_and(|variable| variable.class == StorageClass::Private) {
            data.attrs = writable(data.attrs);
        }
    }
    for function in module.funcs.values_mut() {
        for inst in function.variables.clone().into_iter().chain(function.params.clone()) {
            let class = function[inst].ty.and_then(|ty| cx.pointer_parts(ty)).map(|(class, _)| class);
            if matches!(class, Some(StorageClass::Function | StorageClass::Private)) {
                function[inst].attrs = writable(function[inst].attrs);
            }
        }
    }
}

/// Respells what is interned, and notes the extensions that it then needs.
struct Older<'a, 'cx> {
    lowering: &'a mut Lowering<'cx>,
    extensions: Vec<&'static str>,
    memory: Substitution,
}

impl Older<'_, '_> {
    fn require(&mut self, extension: &'static str, minor: u8) {
        if self.lowering.loses(minor) && !self.extensions.contains(&extension) {
            self.extensions.push(extension);
        }
    }

    /// Whether a decoration only helps the optimizer, and is too new.
    fn is_lost_hint(&self, attr: &Attr) -> bool {
        match attr.decoration {
            Decoration::NoSignedWrap | Decoration::NoUnsignedWrap | Decoration::UniformId => {
                self.lowering.loses(4)
            }
            Decoration::AlignmentId | Decoration::MaxByteOffsetId => self.lowering.loses(2),
            _ => false,
        }
    }

    /// The operation, and its operands, that gives the same result before SPIR-V 1.4.
    fn older_operation(&mut self, op: Op, ty: Type, operands: &[Operand]) -> Option<(Op, Operands)> {
        let cx = self.lowering.cx;
        let type_of = |value: Value| value.constant().map(|constant| cx.const_type(constant));
        let splat = |shape: Type, lane: Const| {
            let ty = cx.with_lanes_of(shape, cx.const_type(lane));
            cx.part_count(shape).map_or(lane, |count| cx.composite(ty, (0..count).map(|_| lane)))
        };
        match View::of(op.into(), operands) {
            View::Unary { op: Op::UConvert, value } => {
                let width = cx.int_width(cx.lane_type(type_of(value)?))?;
                let extended = cx.intern_const(
                    Op::SpecConstantOp,
                    ty,
                    &[Operand::Literal(Op::SConvert as u32), value.into()],
                    Attrs::NONE,
                    0,
                );
                let mask = splat(ty, cx.scalar(cx.lane_type(ty), fold::truncate(u64::MAX, width)));
                Some((Op::BitwiseAnd, [extended, mask].map(Operand::from).into_iter().collect()))
            }
            View::Select { condition, if_true, if_false }
                if cx.kind(type_of(condition)?) == TypeKind::Bool =>
            {
                if cx.part(ty, 0).is_some() && cx[ty].op != Op::TypeVector {
                    self.lowering.refuse(
                        Site::Module,
                        "a specialization constant that selects a composite",
                        4,
                    );
                    return None;
                }
                Some((
                    op,
                    [splat(ty, condition.constant()?).into(), if_true.into(), if_false.into()]
                        .into_iter()
                        .collect(),
                ))
            }
            _ => None,
        }
    }
}

impl<'cx> Substitute<'cx> for Older<'_, 'cx> {
    fn cx(&self) -> &'cx Context {
        self.lowering.cx
    }

    fn memory(&mut self) -> &mut Substitution {
        &mut self.memory
    }

    fn replace_type(&mut self, ty: Type) -> Option<Type> {
        if let TypeKind::Pointer { class: StorageClass::StorageBuffer, .. }
        | TypeKind::UntypedPointer { class: StorageClass::StorageBuffer } = self.cx().kind(ty)
        {
            self.require("SPV_KHR_storage_buffer_storage_class", 3);
        }
        None
    }

    fn replace_const(&mut self, constant: Const) -> Option<Value> {
        let (cx, def) = (self.cx(), &self.cx()[constant]);
        let (code, operands) =
            def.operands.split_first().filter(|_| def.op == Op::SpecConstantOp && self.lowering.loses(4))?;
        let operands: Operands = operands.iter().map(|&operand| self.map_operand(operand)).collect();
        let ty = self.map_type(def.ty?);
        let (op, mut operands) = self.older_operation(Op::from_u32(code.literal()?)?, ty, &operands)?;
        operands.insert(0, Operand::Literal(op as u32));
        Some(cx.intern_const(def.op, ty, &operands, self.map_attrs(def.attrs), def.ordinal).into())
    }

    fn map_attrs(&mut self, attrs: Attrs) -> Attrs {
        let cx = self.cx();
        let mut kept = Vec::new();
        for attr in cx[attrs].iter() {
            match attr.decoration {
                _ if self.is_lost_hint(attr) => continue,
                Decoration::CounterBuffer | Decoration::UserSemantic => {
                    self.require("SPV_GOOGLE_hlsl_functionality1", 4)
                }
                _ if attr.form == AttrForm::String => self.require("SPV_GOOGLE_decorate_string", 4),
                decoration if attr.form == AttrForm::Id && self.lowering.loses(2) => {
                    self.lowering.refuse(Site::Module, &format!("the decoration {decoration:?}"), 2);
                }
                _ => {}
            }
            kept.push(Attr { args: attr.args.iter().map(|&arg| self.map_operand(arg)).collect(), ..*attr });
        }
        cx.drain_attrs(&mut kept)
    }
}
