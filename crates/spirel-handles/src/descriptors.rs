//! The variables that hold descriptors, the addresses given to them, and the types of handles.

use rustc_hash::FxHashMap;
use spirel_ir::spirv::StorageClass;
use spirel_ir::{
    Context, Diagnostic, Diagnostics, Global, Module, Op, Site, Substitute, Substitution, Table, Traits,
    Type, Value, View, handle,
};
use spirel_layout::{Count, Layouts, Shape};

handle! {
    /// A variable in the `UniformConstant` class that holds handles. They are numbered in the module's order.
    pub(crate) struct Descriptor;
}

pub(crate) struct DescriptorData {
    pub(crate) global: Global,
    /// The type under all its arrays.
    pub(crate) handle: Type,
    /// The bytes from one handle to the next.
    pub(crate) stride: u32,
    /// The address of its first byte.
    pub(crate) base: u32,
    /// The bytes that it has, or that it is allowed if its length is unknown.
    pub(crate) size: u32,
    pub(crate) is_sized: bool,
}

/// A descriptor variable and a byte offset into it, if that is constant.
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(crate) struct Place {
    pub(crate) descriptor: Descriptor,
    pub(crate) offset: Option<u32>,
}

pub(crate) struct Descriptors {
    pub(crate) table: Table<Descriptor, DescriptorData>,
    by_global: FxHashMap<Global, Descriptor>,
}

/// The bytes between two variables. It keeps null and the end of each from naming a descriptor.
const GAP: u32 = 16;

/// The fewest bytes allowed to an array of unknown length: room for a million handles.
const MIN_UNSIZED: u32 = 8 << 20;

impl Descriptors {
    pub(crate) fn of(cx: &Context, module: &Module, layouts: &mut Layouts<'_>) -> Result<Self, Diagnostics> {
        let mut this = Self { table: Table::default(), by_global: FxHashMap::default() };
        for global in module.live_globals() {
            let Some(pointee) = descriptor_type(cx, module, global) else { continue };
            let locate = |error| Diagnostic::from(error).at(cx, module, Site::Global(global));
            let mut layout = layouts.of(pointee, None).map_err(locate)?;
            let size = layouts[layout].size;
            let (mut stride, mut is_sized) = (size, true);
            while let Shape::Sequence { element, stride: step, count } = layouts[layout].shape {
                is_sized &= matches!(count, Count::Fixed(_));
                (layout, stride) = (element, step);
            }
            let (handle, stride) = (layouts[layout].ty, stride.max(1));
            let data = DescriptorData { global, handle, stride, base: 0, size, is_sized };
            this.by_global.insert(global, this.table.push(data));
        }
        this.assign_addresses().ok_or(Diagnostic::new("there are too many descriptors to choose among"))?;
        Ok(this)
    }

    /// Arrays of unknown length share what the others leave.
    fn assign_addresses(&mut self) -> Option<()> {
        let all = self.table.values_mut();
        let free =
            all.iter().try_fold(u32::MAX - GAP, |free, it| free.checked_sub(it.size)?.checked_sub(GAP))?;
        let sharers = all.iter().filter(|it| !it.is_sized).count() as u32;
        let share = 1 << (free / sharers.max(1)).checked_ilog2()?;
        let mut next = GAP;
        for data in all {
            if !data.is_sized {
                data.size = Some(share).filter(|&share| share >= MIN_UNSIZED)?;
            }
            data.base = next;
            next += data.size + GAP;
        }
        Some(())
    }

    /// The descriptor that a global or a constant points to.
    pub(crate) fn place_of(&self, cx: &Context, value: Value) -> Option<Place> {
        let (global, offset) = constant_address(cx, value)?;
        Some(Place { descriptor: *self.by_global.get(&global)?, offset: Some(offset) })
    }

    /// The address of a place, or of its variable if the offset is not constant.
    pub(crate) fn address(&self, place: Place) -> u32 {
        self.table[place.descriptor].base.wrapping_add(place.offset.unwrap_or(0))
    }
}

/// The contents of a global, if it is a descriptor variable.
#[inline]
pub(crate) fn descriptor_type(cx: &Context, module: &Module, global: Global) -> Option<Type> {
    let variable = module[global].variable(cx)?;
    let is_descriptor = variable.class == StorageClass::UniformConstant;
    (is_descriptor && cx[variable.pointee].holds(Traits::OPAQUE)).then_some(variable.pointee)
}

/// The variable and the offset of a constant pointer.
#[inline]
pub(crate) fn constant_address(cx: &Context, value: Value) -> Option<(Global, u32)> {
    let Some(constant) = value.constant() else { return Some((value.global()?, 0)) };
    let View::Offset { base, bytes } = View::of(cx[constant].op, &cx[constant].operands) else { return None };
    constant_address(cx, base).map(|(global, offset)| (global, offset.wrapping_add_signed(bytes)))
}

#[inline]
pub(crate) fn is_handle(cx: &Context, ty: Type) -> bool {
    let handles = [Op::TypeImage, Op::TypeSampler, Op::TypeSampledImage, Op::TypeAccelerationStructureKHR];
    cx[ty].op.spv().is_some_and(|op| handles.contains(&op))
}

/// Turns handles into codes in any type or constant. A code is laid out as its handle is.
pub(crate) struct Codes<'cx> {
    cx: &'cx Context,
    memory: Substitution,
}

impl<'cx> Codes<'cx> {
    pub(crate) fn new(cx: &'cx Context) -> Self {
        Self { cx, memory: Substitution::default() }
    }

    /// Whether a type is or holds a handle. Ray queries and the like are opaque, but are not handles.
    pub(crate) fn holds_handle(&mut self, ty: Type) -> bool {
        self.cx[ty].holds(Traits::OPAQUE) && self.map_type(ty) != ty
    }
}

impl<'cx> Substitute<'cx> for Codes<'cx> {
    fn cx(&self) -> &'cx Context {
        self.cx
    }

    fn memory(&mut self) -> &mut Substitution {
        &mut self.memory
    }

    fn replace_type(&mut self, ty: Type) -> Option<Type> {
        let cx = self.cx;
        if cx[ty].op == Op::TypeSampledImage {
            return Some(cx.vector(cx.u32_type(), 2));
        }
        is_handle(cx, ty).then(|| cx.u32_type())
    }
}
