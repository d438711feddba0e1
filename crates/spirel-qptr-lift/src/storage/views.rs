//! Variables that hold an object's bytes as integers: retyped ones, and views beside a buffer.

use spirel_ir::spirv::{Decoration, StorageClass};
use spirel_ir::{Attr, Attrs, Builder, Global, Module, NarrowStorage, Type, Variable};

use super::backing::{Backing, ROW_LANES};
use super::{Outcome, Storage};
use crate::Rung;
use crate::object::{Object, ObjectData, Owner, block_of, cell_count};

impl Storage<'_, '_> {
    /// The type that holds an object's bytes as integers of `cell` bytes.
    pub(super) fn cells_type(&mut self, object: Object, cell: u32) -> Outcome<Type> {
        let (cx, data) = (self.cx, &self.survey.objects[object]);
        let declared = data.contents(cx);
        let layout = self.layouts.of(declared, None)?;
        let integer = cx.int_type(8 * cell, false);
        let is_uniform = data.class() == StorageClass::Uniform && data.is_read_only(cx);
        let (element, stride) =
            if is_uniform { (cx.vector(integer, ROW_LANES), ROW_LANES * cell) } else { (integer, cell) };
        let start = self.start(data, layout);
        let count = cell_count(self.layouts, layout, start, stride)?.filter(|_| !data.is_open_ended(cx));
        let is_plain =
            data.is_internal() && (data.class() != StorageClass::Workgroup || self.homes[object].is_stripped);
        let kind = [Decoration::Block, Decoration::BufferBlock]
            .into_iter()
            .find(|&it| cx.has_attr(cx[declared].attrs, it));
        let Some(kind) = kind.filter(|_| !is_plain) else { return Ok(cx.array(element, count, Attrs::NONE)) };
        let anywhere =
            [Decoration::Coherent, Decoration::Volatile].into_iter().filter(|&it| data.has_anywhere(cx, it));
        let throughout = Some(Decoration::NonWritable).filter(|&it| data.has_throughout(cx, it));
        let qualifiers = anywhere.chain(throughout).filter(|&it| !cx.has_attr(data.attrs, it));
        let attrs = qualifiers.map(|it| Attr::flag(it).on_member(0)).chain([Attr::flag(kind)]);
        Ok(block_of(cx, element, [start, stride], count, attrs))
    }

    /// The decorations of a variable that holds an object's bytes. Partial stores read it.
    pub(super) fn cells_attrs(&self, data: &ObjectData) -> Attrs {
        let is_untrue =
            |it| matches!(it, Decoration::NonReadable | Decoration::RelaxedPrecision | Decoration::Restrict);
        self.cx.filter_attrs(data.attrs, |attr| !is_untrue(attr.decoration))
    }

    /// Declares another variable on a buffer's binding.
    pub(super) fn add_view(
        &mut self,
        module: &mut Module,
        object: Object,
        contents: Type,
        cell: u32,
    ) -> Global {
        let (cx, data) = (self.cx, &self.survey.objects[object]);
        let Owner::Global(declared) = data.owner else { unreachable!("a buffer is a global") };
        let alias = |attrs| {
            if data.is_written { cx.with_attr(attrs, Attr::flag(Decoration::Aliased)) } else { attrs }
        };
        if !data.has_anywhere(cx, Decoration::Restrict) {
            module[declared].attrs = alias(data.attrs);
        }
        let variable = Variable::new(cx, data.class(), data.holding(cx, contents));
        let view = module.add_global(variable.typed(alias(self.cells_attrs(data))));
        if let Some(name) = module.name_of(declared).filter(|&name| !cx[name].is_empty()) {
            module.add_name(view, cx.str(format!("{}_u{}", cx.text(name), 8 * cell)));
        }
        self.views.insert((object, cell), (view, contents));
        view
    }

    /// A buffer's view as integers of `cell` bytes.
    pub(super) fn view(&mut self, b: &mut Builder<'_>, object: Object, cell: u32) -> Outcome<Backing> {
        if !self.views.contains_key(&(object, cell)) {
            let contents = self.cells_type(object, cell)?;
            self.add_view(b.module, object, contents, cell);
        }
        let (view, contents) = self.views[&(object, cell)];
        self.climb(object, Rung::View);
        let layout = self.layouts.of(contents, None)?;
        Ok(Backing { variable: view.into(), layout, is_stripped: false, cell, ..self.backing(object)? })
    }

    /// A storage buffer's view as 8- or 16-bit integers, if the target has those.
    pub(super) fn narrow_view(
        &mut self,
        b: &mut Builder<'_>,
        object: Object,
        bytes: u32,
    ) -> Outcome<Option<Backing>> {
        let data = &self.survey.objects[object];
        let has_views = data.class() == StorageClass::StorageBuffer && !self.target.single_view;
        let narrow = NarrowStorage::of(data.class(), 8 * bytes)
            .filter(|it| has_views && it.is_available(b.module, self.target));
        let Some(narrow) = narrow else { return Ok(None) };
        narrow.require(self.cx, b.module);
        self.view(b, object, bytes).map(Some)
    }

    /// Records that the current access took an object to a higher rung.
    pub(super) fn climb(&mut self, object: Object, rung: Rung) {
        self.homes[object].reached.get_or_insert((rung, self.current));
    }
}
