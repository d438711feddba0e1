//! Where each scalar of a laid-out type lies, read from its decorations without the layout engine.

use anyhow::{Context as _, Result};
use spirel::Context;
use spirel::ir::spirv::Decoration;
use spirel::ir::{Attr, Type, TypeKind};

/// The elements of a runtime array that are listed: enough to show its stride.
pub(super) const RUNTIME_ELEMENTS: u32 = 2;

/// The offset and size in bytes of one scalar.
pub(super) type Leaf = (u32, u32);

/// Every scalar in the order of its indices.
pub(super) fn leaves(cx: &Context, ty: Type) -> Result<Vec<Leaf>> {
    let mut found = Vec::new();
    visit(cx, ty, 0, &[], &mut found)?;
    Ok(found)
}

fn visit(cx: &Context, ty: Type, start: u32, member: &[Attr], found: &mut Vec<Leaf>) -> Result<()> {
    let number = |attrs: &[Attr], decoration| {
        attrs
            .iter()
            .find(|attr| attr.decoration == decoration)
            .and_then(Attr::literal)
            .with_context(|| format!("no {decoration:?}"))
    };
    match cx.kind(ty) {
        TypeKind::Struct { .. } => {
            for (index, part) in cx.parts(ty).enumerate() {
                let attrs = cx.member_attrs(cx[ty].attrs, index);
                visit(cx, part, start + number(attrs, Decoration::Offset)?, attrs, found)?;
            }
        }
        TypeKind::Array { element, .. } | TypeKind::RuntimeArray { element } => {
            let stride = number(&cx[cx[ty].attrs], Decoration::ArrayStride)?;
            for index in 0..cx.part_count(ty).unwrap_or(RUNTIME_ELEMENTS) {
                visit(cx, element, start + index * stride, member, found)?;
            }
        }
        TypeKind::Matrix { column, count } => {
            let (stride, size) = (number(member, Decoration::MatrixStride)?, lane_size(cx, column));
            let row_major = member.iter().any(|attr| attr.decoration == Decoration::RowMajor);
            let (across, down) = if row_major { (size, stride) } else { (stride, size) };
            for first in (0..count).map(|column| start + column * across) {
                found.extend((0..cx.part_count(column).unwrap_or(1)).map(|row| (first + row * down, size)));
            }
        }
        _ => {
            let size = lane_size(cx, ty);
            found.extend((0..cx.part_count(ty).unwrap_or(1)).map(|lane| (start + lane * size, size)));
        }
    }
    Ok(())
}

fn lane_size(cx: &Context, ty: Type) -> u32 {
    match cx.kind(cx.lane_type(ty)) {
        TypeKind::Int { width, .. } | TypeKind::Float { width } => width / 8,
        _ => 8,
    }
}
