//! What each parameter of an entry point is, read from its typed declaration.

use rustc_hash::FxHashSet;
use spirel_ir::spirv::{Decoration, FunctionParameterAttribute as Attribute, StorageClass};
use spirel_ir::{
    CallGraph, Context, Diagnostic, Diagnostics, EntryPoint, ExecutionMode, Faults, Func, Function, Inst,
    Module, Op, Site, Str, Traits, Type, TypeKind,
};

/// The parameters of one entry point, whose function nothing else uses.
#[derive(Clone, Debug)]
pub(crate) struct Signature {
    pub(crate) func: Func,
    pub(crate) name: Str,
    pub(crate) params: Vec<Param>,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Param {
    pub(crate) inst: Inst,
    pub(crate) kind: ParamKind,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum ParamKind {
    /// A pointer to global or constant memory. `block` is what it points to, if that is a `Block`.
    Buffer { block: Option<Type>, may_alias: bool },
    /// A pointer to local memory.
    Local,
    /// A value, which has the type of the parameter.
    Value,
    /// A pointer to the kernel's own copy of a value of this type.
    ByVal(Type),
}

/// A `ByVal` parameter of any function: the callee works on a copy of what it points to.
#[derive(Clone, Copy, Debug)]
pub(crate) struct CopiedParam {
    pub(crate) func: Func,
    pub(crate) position: usize,
    pub(crate) pointee: Type,
}

impl Signature {
    pub(crate) fn of_entry_points(cx: &Context, module: &mut Module) -> Result<Vec<Self>, Diagnostics> {
        separate_entry_functions(cx, module);
        let mut faults = Faults::default();
        let signature = |entry: &EntryPoint| {
            let function = &module[entry.func];
            let param = |(ordinal, &inst): (usize, &Inst)| {
                let kind = ParamKind::of(cx, function, inst).map_err(|what| {
                    let message = format!("argument {ordinal} of `{}` is {what}", cx.text(entry.name));
                    let fault = Diagnostic::new(message)
                        .with_note("a kernel takes values and global, constant and local pointers");
                    faults.report(Site::Inst(entry.func, inst), fault);
                });
                Some(Param { inst, kind: kind.ok()? })
            };
            Self {
                func: entry.func,
                name: entry.name,
                params: function.params.iter().enumerate().filter_map(param).collect(),
            }
        };
        let signatures = module.entry_points.iter().map(signature).collect();
        faults.check(cx, module).map(|()| signatures)
    }
}

impl ParamKind {
    /// The error says what the parameter is instead.
    fn of(cx: &Context, function: &Function, param: Inst) -> Result<Self, String> {
        use StorageClass::*;
        let ty = function[param].ty.unwrap_or_else(|| cx.void_type());
        let (class, pointee) = match cx.kind(ty) {
            TypeKind::Pointer { class, pointee } => (class, Some(pointee)),
            TypeKind::UntypedPointer { class } => (class, None),
            _ if cx[ty].holds(Traits::OPAQUE) => return Err(format!("an {}", opaque_within(cx, ty))),
            _ => return Ok(Self::Value),
        };
        let is_handle = |ty: Type| cx[ty].holds(Traits::OPAQUE) && cx[ty].op != Op::TypeOpaque;
        match (class, pointee) {
            (_, Some(pointee)) if is_handle(pointee) => {
                Err(format!("a pointer to an {}", opaque_within(cx, pointee)))
            }
            (CrossWorkgroup | UniformConstant | StorageBuffer | Uniform, _) => Ok(Self::Buffer {
                block: pointee.filter(|&ty| cx.has_attr(cx[ty].attrs, Decoration::Block)),
                may_alias: !has_attribute(cx, function, param, Attribute::NoAlias)
                    && !cx.has_attr(function[param].attrs, Decoration::Restrict),
            }),
            (Workgroup, _) => Ok(Self::Local),
            (PhysicalStorageBuffer, _) => Ok(Self::Value),
            (Function | PushConstant, Some(pointee)) => Ok(Self::ByVal(pointee)),
            _ => Err(format!("a pointer into `{class:?}` memory")),
        }
    }
}

impl CopiedParam {
    /// Those of every function, each function before the ones that it calls.
    pub(crate) fn all(cx: &Context, module: &Module) -> Vec<Self> {
        let mut copied = Vec::new();
        for &func in CallGraph::of(cx, module).postorder().iter().rev() {
            for (position, &param) in module[func].params.iter().enumerate() {
                let pointer = module[func][param].ty.and_then(|ty| cx.pointer_parts(ty));
                if let Some((_, pointee)) =
                    pointer.filter(|_| has_attribute(cx, &module[func], param, Attribute::ByVal))
                {
                    copied.push(Self { func, position, pointee });
                }
            }
        }
        copied
    }
}

fn has_attribute(cx: &Context, function: &Function, param: Inst, attribute: Attribute) -> bool {
    let attrs = &cx[function[param].attrs];
    attrs
        .iter()
        .any(|attr| attr.decoration == Decoration::FuncParamAttr && attr.literal() == Some(attribute as u32))
}

/// The opcode of the first opaque type in a type.
fn opaque_within(cx: &Context, ty: Type) -> String {
    let mut parts = cx[ty].operands.iter().filter_map(|operand| operand.ty());
    match parts.find(|&part| cx[part].holds(Traits::OPAQUE)) {
        Some(part) if cx.kind(ty) != TypeKind::Opaque => opaque_within(cx, part),
        _ => cx[ty].op.to_string(),
    }
}

/// Gives a copy of its function to each entry point that shares it with a call or another entry point.
fn separate_entry_functions(cx: &Context, module: &mut Module) {
    let mut taken: FxHashSet<Func> =
        CallGraph::of(cx, module).sites().iter().map(|site| site.callee).collect();
    for position in 0..module.entry_points.len() {
        let shared = module.entry_points[position].func;
        if taken.insert(shared) {
            continue;
        }
        let func = module.copy_func(cx, shared);
        module.entry_points[position].func = func;
        let modes = module.execution_modes.iter().filter(|mode| mode.func == shared);
        let modes: Vec<ExecutionMode> = modes.map(|mode| ExecutionMode { func, ..mode.clone() }).collect();
        module.execution_modes.extend(modes);
    }
    let entries: FxHashSet<Func> = module.entry_points.iter().map(|entry| entry.func).collect();
    module.execution_modes.retain(|mode| entries.contains(&mode.func));
}
