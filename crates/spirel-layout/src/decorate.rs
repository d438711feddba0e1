//! Writing a layout down as decorations.

use spirel_ir::spirv::Decoration::{ArrayStride, ColMajor, MatrixStride, Offset, RowMajor};
use spirel_ir::{Attr, MatrixLayout, Op, Operand, Operands, Type};

use crate::compute::{holds_blocks, matrix_within};
use crate::{Layout, LayoutError, Layouts, Reason, Shape};

impl Layouts<'_> {
    /// The twin of a type in which every offset and stride is explicit, as buffers require.
    /// Other decorations stay, and so do booleans, which no buffer may hold.
    pub fn decorate(&mut self, ty: Type) -> Result<Type, LayoutError> {
        let layout = self.of(ty, None)?;
        self.decorate_layout(layout)
    }

    /// The `MatrixStride` and order of a matrix or an array of matrices.
    pub fn matrix_of(&self, layout: Layout) -> Option<MatrixLayout> {
        let (data, inner) = (&self[layout], matrix_within(self.cx, self[layout].ty)?);
        let Shape::Sequence { element, stride, .. } = data.shape else { return None };
        let by_columns = MatrixLayout { stride, row_major: false };
        if data.ty == inner { data.matrix.or(Some(by_columns)) } else { self.matrix_of(element) }
    }

    fn decorate_layout(&mut self, layout: Layout) -> Result<Type, LayoutError> {
        if let Some(known) = self.decorated.get(layout) {
            return Ok(known);
        }
        let (cx, data) = (self.cx, self[layout]);
        let def = &cx[data.ty];
        let mut operands = Operands::from_slice(&def.operands);
        let is_kept = |attr: &&Attr| {
            !matches!(attr.decoration, Offset | ArrayStride | MatrixStride | RowMajor | ColMajor)
        };
        let mut attrs: Vec<Attr> = cx[def.attrs].iter().filter(is_kept).cloned().collect();
        let is_descriptor_array = def.op != Op::TypeStruct && holds_blocks(cx, data.ty);
        match data.shape {
            _ if data.nominal && !is_descriptor_array => {
                return Err(LayoutError::new(cx, data.ty, Reason::SpecializedLength));
            }
            Shape::Sequence { element, stride, .. }
                if def.op != Op::TypeVector && def.op != Op::TypeMatrix =>
            {
                operands[0] = self.decorate_layout(element)?.into();
                attrs.extend((!is_descriptor_array).then(|| Attr::number(ArrayStride, stride)));
            }
            Shape::Struct { .. } => self.decorate_members(layout, &mut operands, &mut attrs)?,
            _ => return Ok(data.ty),
        }
        let decorated = cx.intern_type(def.op, &operands, cx.attrs(attrs), def.ordinal);
        self.decorated.insert(layout, decorated);
        Ok(decorated)
    }

    fn decorate_members(
        &mut self,
        layout: Layout,
        members: &mut [Operand],
        attrs: &mut Vec<Attr>,
    ) -> Result<(), LayoutError> {
        for (member, operand) in members.iter_mut().enumerate() {
            let field = self.fields(layout)[member];
            *operand = self.decorate_layout(field.layout)?.into();
            attrs.push(Attr::number(Offset, field.offset).on_member(member));
            if let Some(matrix) = self.matrix_of(field.layout) {
                attrs.push(Attr::number(MatrixStride, matrix.stride).on_member(member));
                attrs.push(Attr::flag(if matrix.row_major { RowMajor } else { ColMajor }).on_member(member));
            }
        }
        Ok(())
    }
}
