//! The block that gathers the by-value arguments of one entry point.

use rustc_hash::FxHashSet;
use spirel_ir::spirv::{Decoration, StorageClass};
use spirel_ir::{Attr, Attrs, Context, Diagnostic, NarrowStorage, Type, TypeKind};
use spirel_layout::block_findings;

use crate::arguments::Resources;

/// Arguments laid out in order as the members of a C struct are.
pub(super) struct Block {
    /// The push constants that the arguments follow.
    existing: Option<Type>,
    pub(super) members: Vec<Member>,
    /// The first byte that the arguments may take, a multiple of four.
    pub(super) start: u32,
    /// The byte after the last argument, rounded up to a multiple of four.
    pub(super) end: u32,
}

#[derive(Clone, Copy)]
pub(super) struct Member {
    pub(super) ty: Type,
    pub(super) offset: u32,
    pub(super) size: u32,
    pub(super) align: u32,
}

impl Block {
    pub(super) fn arrange(
        resources: &mut Resources<'_, '_>,
        existing: Option<Type>,
        types: &[Type],
    ) -> Result<Self, Diagnostic> {
        let mut block = Self { existing, members: Vec::new(), start: 0, end: 0 };
        if let Some(existing) = existing {
            // Vulkan keeps the padding after a struct, an array or a matrix empty.
            let end = resources.layout(existing)?.extent.next_multiple_of(4);
            let with_word_at = |offset| block.struct_type(resources.cx, [(resources.cx.u32_type(), offset)]);
            let is_free = |&offset: &u32| {
                block_findings(
                    resources.cx,
                    with_word_at(offset),
                    StorageClass::PushConstant,
                    resources.target,
                )
                .is_empty()
            };
            block.start = (end..).step_by(4).take(16).find(is_free).unwrap_or(end);
        }
        let mut end = u64::from(block.start);
        let narrow = |bytes: u64| u32::try_from(bytes).map_err(|_| "the by-value arguments take over 4 GiB");
        for &ty in types {
            let layout = resources.layout(ty)?;
            let offset = end.next_multiple_of(layout.align.into());
            end = offset + u64::from(layout.size);
            block.members.push(Member {
                ty,
                offset: narrow(offset)?,
                size: layout.size,
                align: layout.align,
            });
        }
        block.end = narrow(end.next_multiple_of(4))?.max(block.start + 4);
        Ok(block)
    }

    /// The position of the first argument among the members.
    pub(super) fn first_member(&self, cx: &Context) -> u32 {
        self.existing.and_then(|existing| cx.part_count(existing)).unwrap_or(0)
    }

    /// The block with a member for each argument, and its size, if the target can have that.
    pub(super) fn with_types(
        &self,
        resources: &mut Resources<'_, '_>,
        class: StorageClass,
    ) -> Option<(Type, u32)> {
        let cx = resources.cx;
        let mut narrow = Vec::new();
        let (mut pending, mut seen): (Vec<Type>, _) =
            (self.members.iter().map(|member| member.ty).collect(), FxHashSet::default());
        while let Some(ty) = pending.pop() {
            match cx.kind(ty) {
                _ if !seen.insert(ty) => continue,
                TypeKind::Int { width: width @ (8 | 16 | 32 | 64), .. } | TypeKind::Float { width } => {
                    narrow.extend(NarrowStorage::of(class, width))
                }
                TypeKind::Pointer { class: StorageClass::PhysicalStorageBuffer, .. } => continue,
                TypeKind::Vector { count: ..=4, .. } | TypeKind::Matrix { .. } | TypeKind::Array { .. } => {}
                TypeKind::Struct { members: [_, ..] } if !cx.has_attr(cx[ty].attrs, Decoration::CPacked) => {}
                _ => return None,
            }
            pending.extend(cx[ty].operands.iter().filter_map(|operand| operand.ty()));
        }
        let members = self.members.iter().map(|member| (member.ty, member.offset));
        let ty = resources.layouts.decorate(self.struct_type(cx, members)).ok()?;
        let is_allowed =
            narrow.iter().all(|storage| storage.is_available(resources.module, resources.target));
        if !is_allowed || !block_findings(cx, ty, class, resources.target).is_empty() {
            return None;
        }
        narrow.into_iter().for_each(|storage| storage.require(cx, resources.module));
        Some((ty, self.end))
    }

    /// The block as an array of words that reaches to `end`, and its size. The arrays of a uniform
    /// buffer step by 16 bytes, so there the words come in fours.
    pub(super) fn as_words(&self, cx: &Context, class: StorageClass, end: u32) -> (Type, u32) {
        let (unit, stride) = if class == StorageClass::Uniform {
            (cx.vector(cx.u32_type(), 4), 16)
        } else {
            (cx.u32_type(), 4)
        };
        let count = (end - self.start).div_ceil(stride);
        let array =
            cx.array(unit, Some(cx.u32(count)), cx.attrs([Attr::number(Decoration::ArrayStride, stride)]));
        (self.struct_type(cx, [(array, self.start)]), self.start + count * stride)
    }

    /// The existing members, then those given with their offsets.
    fn struct_type(&self, cx: &Context, members: impl IntoIterator<Item = (Type, u32)>) -> Type {
        let mut types: Vec<Type> = self.existing.iter().flat_map(|&existing| cx.parts(existing)).collect();
        let mut attrs = cx[self.existing.map_or(Attrs::NONE, |existing| cx[existing].attrs)].to_vec();
        attrs.extend(self.existing.is_none().then(|| Attr::flag(Decoration::Block)));
        for (ty, offset) in members {
            attrs.push(Attr::number(Decoration::Offset, offset).on_member(types.len()));
            types.push(ty);
        }
        cx.struct_type(types, cx.attrs(attrs))
    }
}
