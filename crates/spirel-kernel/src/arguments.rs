//! Turning the parameters of entry points into variables.

use rustc_hash::{FxHashMap, FxHashSet};
use spirel_ir::spirv::{Decoration, MemoryModel, StorageClass};
use spirel_ir::{
    Attr, Attrs, Context, Diagnostic, Diagnostics, Global, Inst, Module, NarrowStorage, Site, Str, Target,
    Type, Variable, Version,
};
use spirel_layout::{LayoutData, Layouts};

use crate::by_value::{self, PushConstants};
use crate::expr::scalar_width;
use crate::signature::{Param, ParamKind, Signature};
use crate::usage::{Element, Usage, Usages};
use crate::work_items::SpecIds;
use crate::{Argument, EntryPoint, Place};

/// The descriptor set of all arguments.
pub(crate) const ARGUMENT_SET: u32 = 0;

/// Declares the resources of one module.
pub(crate) struct Resources<'a, 'cx> {
    pub(crate) cx: &'cx Context,
    pub(crate) module: &'a mut Module,
    pub(crate) layouts: &'a mut Layouts<'cx>,
    pub(crate) target: &'a Target,
    pub(crate) usages: &'a Usages,
    pub(crate) push_constants: PushConstants,
    /// The bindings of [`ARGUMENT_SET`] that a shader already has.
    taken: FxHashSet<u32>,
}

impl<'a, 'cx> Resources<'a, 'cx> {
    pub(crate) fn new(
        module: &'a mut Module,
        layouts: &'a mut Layouts<'cx>,
        target: &'a Target,
        usages: &'a Usages,
    ) -> Self {
        let cx = layouts.cx();
        let bound = module.live_globals().map(|global| module[global].attrs);
        let taken = bound
            .filter(|&attrs| cx.attr_number(attrs, Decoration::DescriptorSet) == Some(ARGUMENT_SET))
            .filter_map(|attrs| cx.attr_number(attrs, Decoration::Binding))
            .collect();
        Self { cx, push_constants: PushConstants::of(cx, module), module, layouts, target, usages, taken }
    }

    /// Replaces every parameter of an entry function.
    pub(crate) fn place_arguments(
        &mut self,
        signature: &Signature,
        spec_ids: &mut SpecIds,
    ) -> Result<EntryPoint, Diagnostics> {
        let (cx, func) = (self.cx, signature.func);
        let names: FxHashMap<Inst, Str> = self.module[func].names.iter().copied().collect();
        let mut places = Vec::new();
        let pod_size = self
            .place_pointers(signature, spec_ids, &names, &mut places)
            .and_then(|binding| by_value::place(self, signature, binding, &names, &mut places))
            .map_err(|fault| fault.at(cx, self.module, Site::Func(func)))?;
        let function = &mut self.module[func];
        function.params.clear();
        function.update_type(cx, cx.void_type());
        function.sweep();
        let argument = |(ordinal, (param, place)): (u32, (&Param, Option<Place>))| Argument {
            ordinal,
            name: names.get(&param.inst).map(|&name| cx.text(name).into()),
            place: place.expect("every parameter is a pointer or a value"),
        };
        Ok(EntryPoint {
            name: cx.text(signature.name).into(),
            args: (0..).zip(signature.params.iter().zip(places)).map(argument).collect(),
            pod_size,
            workgroup_size: None,
            workgroup_size_spec_ids: None,
        })
    }

    /// Adds a place for each parameter, none for those passed by value, and returns the next binding.
    fn place_pointers(
        &mut self,
        signature: &Signature,
        spec_ids: &mut SpecIds,
        names: &FxHashMap<Inst, Str>,
        places: &mut Vec<Option<Place>>,
    ) -> Result<u32, Diagnostic> {
        let usages = self.usages;
        let usage_of = |inst: Inst| usages.get(Some(signature.func), inst.into());
        let shared =
            signature.params.iter().filter(|it| matches!(it.kind, ParamKind::Buffer { may_alias: true, .. }));
        let are_aliased =
            shared.clone().count() > 1 && shared.clone().any(|param| usage_of(param.inst).is_written);
        let mut binding = self.free_binding(0);
        for param in &signature.params {
            let usage = usage_of(param.inst);
            let (global, place) = match param.kind {
                ParamKind::Buffer { block, may_alias } => {
                    let block = block.map_or_else(|| self.array_block(usage), Ok)?;
                    let attrs = self.buffer_attrs(ARGUMENT_SET, binding, usage, may_alias && are_aliased);
                    let place = Place::Buffer { set: ARGUMENT_SET, binding };
                    binding = self.free_binding(binding + 1);
                    (self.declare(StorageClass::StorageBuffer, block, attrs), place)
                }
                ParamKind::Local => self.local_array(usage, spec_ids)?,
                ParamKind::Value | ParamKind::ByVal(_) => {
                    places.push(None);
                    continue;
                }
            };
            if let Some(&name) = names.get(&param.inst) {
                self.module.add_name(global, name);
            }
            self.module[signature.func].forward(param.inst, global.into());
            places.push(Some(place));
        }
        Ok(binding)
    }

    fn free_binding(&self, from: u32) -> u32 {
        (from..).find(|binding| !self.taken.contains(binding)).unwrap_or(from)
    }

    fn local_array(&mut self, usage: Usage, spec_ids: &mut SpecIds) -> Result<(Global, Place), Diagnostic> {
        let (element, element_size) = self.element(StorageClass::Workgroup, usage)?;
        let (spec_id, length) = spec_ids.declare(self.cx, self.module, 1);
        let array = self.cx.array(element, Some(length), Attrs::NONE);
        Ok((
            self.declare(StorageClass::Workgroup, array, Attrs::NONE),
            Place::Local { spec_id, element_size },
        ))
    }

    /// A block that is one runtime array.
    pub(crate) fn array_block(&mut self, usage: Usage) -> Result<Type, Diagnostic> {
        let cx = self.cx;
        let (element, stride) = self.element(StorageClass::StorageBuffer, usage)?;
        let array = cx.array(element, None, cx.attrs([Attr::number(Decoration::ArrayStride, stride)]));
        Ok(cx.struct_type(
            [array],
            cx.attrs([Attr::flag(Decoration::Block), Attr::number(Decoration::Offset, 0).on_member(0)]),
        ))
    }

    /// The type that the accesses use, if an array of it can be declared, or else a word; and its stride.
    fn element(&mut self, class: StorageClass, usage: Usage) -> Result<(Type, u32), Diagnostic> {
        let cx = self.cx;
        let Element::Uniform(mut ty) = usage.element else { return Ok((cx.u32_type(), 4)) };
        let width = scalar_width(cx, cx.lane_type(ty)).unwrap_or(32);
        match NarrowStorage::of(class, width) {
            Some(storage) if storage.is_available(self.module, self.target) => {
                storage.require(cx, self.module)
            }
            Some(_) => return Ok((cx.u32_type(), 4)),
            None => {}
        }
        // Only OpenCL's rules align a vector as an array in a buffer must.
        if self.layout(ty)?.align < width / 8 * cx.part_count(ty).unwrap_or(1) {
            ty = cx.lane_type(ty);
        }
        Ok((ty, self.layout(ty)?.size))
    }

    /// The decorations of a storage buffer. One that is aliased may change under another name.
    pub(crate) fn buffer_attrs(&self, set: u32, binding: u32, usage: Usage, is_aliased: bool) -> Attrs {
        let changes = usage.is_written || is_aliased;
        let is_coherent =
            changes && self.usages.orders_buffers && self.module.memory_model != MemoryModel::Vulkan;
        let flags = [
            (Decoration::Aliased, is_aliased),
            (Decoration::NonWritable, !changes),
            (Decoration::Coherent, is_coherent),
        ];
        let flags = flags.into_iter().filter(|&(_, is_set)| is_set).map(|(flag, _)| Attr::flag(flag));
        self.cx.attrs(flags.chain(binding_attrs(set, binding)))
    }

    pub(crate) fn declare(&mut self, class: StorageClass, pointee: Type, attrs: Attrs) -> Global {
        self.require_class(class);
        self.module.add_global(Variable::new(self.cx, class, pointee).untyped(attrs))
    }

    pub(crate) fn require_class(&mut self, class: StorageClass) {
        if class == StorageClass::StorageBuffer && self.module.version < Version(1, 3) {
            self.module.require_extension(self.cx, "SPV_KHR_storage_buffer_storage_class");
        }
    }

    pub(crate) fn layout(&mut self, ty: Type) -> Result<LayoutData, Diagnostic> {
        sized_layout(self.layouts, ty)
    }
}

/// The layout of a type whose size is known now.
pub(crate) fn sized_layout(layouts: &mut Layouts<'_>, ty: Type) -> Result<LayoutData, Diagnostic> {
    let layout = layouts.of(ty, None).map_err(|error| error.to_string())?;
    if layouts[layout].is_unsized || layouts[layout].nominal {
        return Err(
            format!("the size of `{}` is not a constant", spirel_layout::describe(layouts.cx(), ty)).into()
        );
    }
    Ok(layouts[layout])
}

pub(crate) fn binding_attrs(set: u32, binding: u32) -> [Attr; 2] {
    [Attr::number(Decoration::DescriptorSet, set), Attr::number(Decoration::Binding, binding)]
}
