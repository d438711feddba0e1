//! Objects: the variables that pointers point into, and what their storage classes allow.

use spirel_ir::spirv::{Capability, Decoration, ExecutionModel, StorageClass};
use spirel_ir::{
    Attr, Attrs, Const, Context, Diagnostic, Func, Global, GlobalData, Inst, Module, Op, Operand, Site, Type,
    TypeKind, Value, Variable, handle,
};
use spirel_layout::{Count, Layout, Layouts, Shape};

handle! {
    /// A variable, or a parameter that always receives a whole variable of one type.
    pub(crate) struct Object;
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Owner {
    Global(Global),
    Local(Func, Inst),
    Parameter(Func, Inst),
}

#[derive(Clone, Copy)]
pub(crate) struct ObjectData {
    pub(crate) owner: Owner,
    pub(crate) variable: Variable,
    pub(crate) attrs: Attrs,
    /// A parameter and the variables passed to it must be stored alike. One of them stands for all.
    pub(crate) group: Object,
    /// Whether a pointer into the group is used for anything but an access.
    pub(crate) escapes: bool,
    pub(crate) is_written: bool,
    /// Whether a pointer may get into it, by a store or a copy.
    pub(crate) may_hold_pointers: bool,
    /// The stage of an entry point that lists it. Of several, any intersection stage.
    pub(crate) stage: Option<ExecutionModel>,
    /// Whether it is a buffer whose qualifiers rule out a second variable on its binding.
    pub(crate) forbids_views: bool,
}

impl Owner {
    #[inline]
    pub(crate) fn value(self) -> Value {
        match self {
            Self::Global(global) => global.into(),
            Self::Local(_, inst) | Self::Parameter(_, inst) => inst.into(),
        }
    }

    /// Replaces the declaration of a variable, or the type of a parameter.
    #[inline]
    pub(crate) fn redeclare(self, module: &mut Module, declaration: GlobalData) {
        match self {
            Self::Global(global) => module[global] = declaration,
            Self::Local(func, inst) => module[func].redeclare(inst, &declaration),
            Self::Parameter(func, inst) => {
                (module[func][inst].ty, module[func][inst].attrs) = (declaration.ty, declaration.attrs)
            }
        }
    }

    pub(crate) fn site(self) -> Site {
        match self {
            Self::Global(global) => Site::Global(global),
            Self::Local(func, inst) | Self::Parameter(func, inst) => Site::Inst(func, inst),
        }
    }
}

impl ObjectData {
    #[inline]
    pub(crate) fn class(&self) -> StorageClass {
        self.variable.class
    }

    #[inline]
    pub(crate) fn is_buffer(&self) -> bool {
        matches!(self.class(), StorageClass::StorageBuffer | StorageClass::Uniform)
    }

    /// Whether only the shader sees it, so that its type is free to change.
    #[inline]
    pub(crate) fn is_internal(&self) -> bool {
        matches!(self.class(), StorageClass::Function | StorageClass::Private | StorageClass::Workgroup)
    }

    /// Whether other invocations may write it.
    pub(crate) fn is_shared(&self) -> bool {
        self.is_buffer()
            || matches!(self.class(), StorageClass::Workgroup | StorageClass::TaskPayloadWorkgroupEXT)
    }

    /// Whether its storage class forbids stores. A store that may reach it never does when run.
    #[inline]
    pub(crate) fn is_read_only(&self, cx: &Context) -> bool {
        use StorageClass::{Input, PushConstant, ShaderRecordBufferKHR, Uniform, UniformConstant};
        match self.class() {
            Input | PushConstant | UniformConstant | ShaderRecordBufferKHR => true,
            StorageClass::HitAttributeKHR => {
                matches!(self.stage, Some(ExecutionModel::AnyHitKHR | ExecutionModel::ClosestHitKHR))
            }
            Uniform => !cx.has_attr(cx[self.contents(cx)].attrs, Decoration::BufferBlock),
            _ => false,
        }
    }

    /// Whether its stage forbids loads. A load that may reach it never does when run.
    pub(crate) fn is_write_only(&self) -> bool {
        self.class() == StorageClass::Output && self.stage == Some(ExecutionModel::MeshEXT)
    }

    /// Whether it is an explicitly laid-out `Workgroup` block. All of those share their bytes.
    pub(crate) fn is_workgroup_block(&self, cx: &Context, module: &Module) -> bool {
        self.class() == StorageClass::Workgroup
            && cx.has_attr(cx[self.variable.pointee].attrs, Decoration::Block)
            && module.has_capability(Capability::WorkgroupMemoryExplicitLayoutKHR)
    }

    /// Whether it is a storage buffer, which may be larger than its type says.
    #[inline]
    pub(crate) fn is_open_ended(&self, cx: &Context) -> bool {
        self.is_buffer() && !self.is_read_only(cx)
    }

    /// The block and the length of an array of buffers.
    #[inline]
    pub(crate) fn descriptors(&self, cx: &Context) -> Option<(Type, Option<Const>)> {
        match cx.kind(Some(self.variable.pointee).filter(|_| self.is_buffer())?) {
            TypeKind::Array { element, length } => Some((element, Some(length))),
            TypeKind::RuntimeArray { element } => Some((element, None)),
            _ => None,
        }
    }

    /// The type of what offsets count into: for an array of buffers, one of them.
    #[inline]
    pub(crate) fn contents(&self, cx: &Context) -> Type {
        self.descriptors(cx).map_or(self.variable.pointee, |(block, _)| block)
    }

    /// The type of a variable like this one, with other contents.
    pub(crate) fn holding(&self, cx: &Context, contents: Type) -> Type {
        self.descriptors(cx).map_or(contents, |(_, length)| cx.array(contents, length, Attrs::NONE))
    }

    /// Whether the variable or any member of its block has a decoration.
    pub(crate) fn has_anywhere(&self, cx: &Context, decoration: Decoration) -> bool {
        cx[self.attrs]
            .iter()
            .chain(&cx[cx[self.contents(cx)].attrs])
            .any(|attr| attr.decoration == decoration)
    }

    /// Whether the variable or every member of its block has a decoration.
    pub(crate) fn has_throughout(&self, cx: &Context, decoration: Decoration) -> bool {
        let block = self.contents(cx);
        let has = |member| {
            cx.member_attrs(cx[block].attrs, member as usize).iter().any(|attr| attr.decoration == decoration)
        };
        cx.has_attr(self.attrs, decoration)
            || cx.part_count(block).is_some_and(|count| (0..count.max(1)).all(has))
    }
}

/// The decorations of a variable whose initializer has become a store.
pub(crate) fn writable(cx: &Context, attrs: Attrs) -> Attrs {
    cx.filter_attrs(attrs, |attr| attr.decoration != Decoration::NonWritable)
}

/// How many cells of `width` bytes hold a layout from `start` on, and at least one. None for a runtime array.
pub(crate) fn cell_count(
    layouts: &Layouts<'_>,
    whole: Layout,
    start: u32,
    width: u32,
) -> Result<Option<Const>, Diagnostic> {
    let cx = layouts.cx();
    if layouts[whole].nominal {
        return Err(nominal_offsets("a variable is accessed by its bytes"));
    }
    if !layouts[whole].is_unsized {
        return Ok(Some(cx.u32((layouts[whole].size - start).div_ceil(width).max(1))));
    }
    let (mut tail, mut before) = (whole, 0);
    while let Some(last) = layouts.fields_by_offset(tail).last() {
        (tail, before) = (last.layout, last.offset.wrapping_add(before));
    }
    let Shape::Sequence { stride, count: Count::Specialized(length), .. } = layouts[tail].shape else {
        return Ok(None);
    };
    if cx.int_width(cx.const_type(length)) != Some(32) {
        return Err(
            "a variable is accessed by its bytes, but its specialized length is not a 32-bit integer".into(),
        );
    }
    let apply = |left: Const, (op, right): (Op, u32)| {
        let operands = [Operand::Literal(op as u32), left.into(), cx.u32(right).into()];
        cx.intern_const(Op::SpecConstantOp, cx.u32_type(), &operands, Attrs::NONE, 0)
    };
    let steps = [
        (Op::IMul, stride),
        (Op::IAdd, before.wrapping_sub(start).wrapping_add(width - 1)),
        (Op::UDiv, width),
    ];
    Ok(Some(steps.into_iter().fold(length, apply)))
}

/// The refusal of something that needs real offsets, in a variable that has only nominal ones.
pub(crate) fn nominal_offsets(what: &str) -> Diagnostic {
    Diagnostic::new(format!("{what}, but its offsets depend on a specialization constant"))
        .with_note("an array of specialized length must be outermost or last")
}

/// A block with one member: from byte `start`, an array of `count` elements, `stride` bytes apart.
pub(crate) fn block_of(
    cx: &Context,
    element: Type,
    [start, stride]: [u32; 2],
    count: Option<Const>,
    attrs: impl IntoIterator<Item = Attr>,
) -> Type {
    let array = cx.array(element, count, cx.attrs([Attr::number(Decoration::ArrayStride, stride)]));
    cx.struct_type(
        [array],
        cx.attrs(attrs.into_iter().chain([Attr::number(Decoration::Offset, start).on_member(0)])),
    )
}
