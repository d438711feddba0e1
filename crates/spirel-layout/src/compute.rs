//! The layout engine: one type's layout from those of its parts.
//!
//! Sums and products are taken in 64 bits and narrowed once, where overflow becomes an error.

use smallvec::SmallVec;
use spirel_ir::spirv::{Decoration, StorageClass};
use spirel_ir::{Attr, Context, MatrixLayout, Op, Traits, Type, TypeKind};

use crate::rules::{Rules, round_up};
use crate::{
    Count, Field, FieldRange, Layout, LayoutData, LayoutError, Layouts, NOMINAL_LENGTH, Reason, Shape,
};

const OPAQUE_SIZE: u32 = 4;
const PHYSICAL_POINTER_SIZE: u32 = 8;

/// The most bytes given to a made-up length, so that nesting several still fits in 32 bits.
const NOMINAL_BUDGET: u32 = 1 << 24;

type Computed = Result<LayoutData, LayoutError>;

impl Layouts<'_> {
    pub(crate) fn compute(&mut self, ty: Type, matrix: Option<MatrixLayout>) -> Computed {
        let scalar = |size: u32| Ok(LayoutData::leaf(ty, size.next_power_of_two(), Shape::Scalar));
        match self.cx.kind(ty) {
            TypeKind::Bool => scalar(self.settings.bool_size),
            TypeKind::Int { width, .. } | TypeKind::Float { width } => scalar(width.div_ceil(8)),
            TypeKind::Pointer { class: StorageClass::PhysicalStorageBuffer, .. }
            | TypeKind::UntypedPointer { class: StorageClass::PhysicalStorageBuffer } => {
                scalar(PHYSICAL_POINTER_SIZE)
            }
            TypeKind::Pointer { .. } | TypeKind::UntypedPointer { .. } | TypeKind::QPtr => {
                scalar(self.settings.pointer_size)
            }
            TypeKind::Vector { element, count } => self.vector(ty, element, count, matrix),
            TypeKind::Matrix { column, count } => self.matrix(ty, column, count, matrix),
            TypeKind::Array { element, length } => {
                let fixed = self.cx.as_uint(length).map(|count| self.narrow(ty, count)).transpose()?;
                self.array(ty, element, fixed.map_or(Count::Specialized(length), Count::Fixed), matrix)
            }
            TypeKind::RuntimeArray { element } => self.array(ty, element, Count::Runtime, matrix),
            TypeKind::Struct { .. } => self.structure(ty),
            // An image and a sampler: it must have room for the two numbers that may stand for it.
            TypeKind::Opaque if self.cx[ty].op == Op::TypeSampledImage => {
                let (size, align) = self.settings.rules.vector(OPAQUE_SIZE, 2);
                Ok(LayoutData { align: align as u32, ..LayoutData::leaf(ty, size as u32, Shape::Opaque) })
            }
            TypeKind::Opaque => match indexable_component(self.cx, ty) {
                // Chains can index these, though only the device knows their length.
                Some(component) => {
                    let component = self.of(component, None)?;
                    let LayoutData { size, align, .. } = self[component];
                    Ok(LayoutData {
                        dense: false,
                        ..self.sequence(ty, component, size, NOMINAL_LENGTH, align, false)?
                    })
                }
                None => Ok(LayoutData::leaf(ty, OPAQUE_SIZE, Shape::Opaque)),
            },
            TypeKind::Void | TypeKind::Function { .. } => Err(LayoutError::new(self.cx, ty, Reason::NotData)),
        }
    }

    /// Whether `matrix` makes the layout of a type differ from its bare one.
    pub(crate) fn is_changed_by(&mut self, ty: Type, matrix: MatrixLayout) -> Result<bool, LayoutError> {
        if let TypeKind::Vector { element, .. } = self.cx.kind(ty) {
            let lane = self.of(element, None)?;
            return Ok(matrix.row_major && matrix.stride != self[lane].size);
        }
        let Some(inner) = matrix_within(self.cx, ty) else { return Ok(false) };
        Ok(matrix.row_major || matrix != self.matrix_layout(inner, false)?)
    }

    /// The stride that the rules give a matrix, or the matrices of an array, in either order.
    pub fn matrix_layout(&mut self, ty: Type, row_major: bool) -> Result<MatrixLayout, LayoutError> {
        let (size, align) = self.matrix_vector(matrix_within(self.cx, ty).unwrap_or(ty), row_major)?;
        Ok(MatrixLayout { stride: self.narrow(ty, round_up(size, align))?, row_major })
    }

    /// The size of the rows or columns that a matrix is stored as, and the matrix's alignment.
    pub(crate) fn matrix_vector(&mut self, ty: Type, row_major: bool) -> Result<(u32, u32), LayoutError> {
        let column = self.cx.part(ty, 0).unwrap_or(ty);
        let lane = self.of(self.cx.lane_type(column), None)?;
        let lanes = self.cx.part_count(if row_major { ty } else { column }).unwrap_or(1);
        let (size, align) = self.vector_size(ty, lane, lanes)?;
        Ok((size, self.settings.rules.composite_align(align)))
    }

    fn vector_size(&self, ty: Type, lane: Layout, lanes: u32) -> Result<(u32, u32), LayoutError> {
        let (size, align) = self.settings.rules.vector(self[lane].size, lanes);
        Ok((self.narrow(ty, size)?, self.narrow(ty, align.next_power_of_two())?))
    }

    fn vector(&mut self, ty: Type, lane: Type, lanes: u32, matrix: Option<MatrixLayout>) -> Computed {
        let lane = self.of(lane, None)?;
        if let Some(matrix) = matrix {
            return self.sequence(ty, lane, matrix.stride, lanes, self[lane].align, false);
        }
        let (size, align) = self.vector_size(ty, lane, lanes)?;
        let packed = self.sequence(ty, lane, self[lane].size, lanes, align, false)?;
        Ok(LayoutData { size, reserved: size, dense: size == packed.size, ..packed })
    }

    fn matrix(&mut self, ty: Type, column: Type, columns: u32, matrix: Option<MatrixLayout>) -> Computed {
        let matrix = matrix.map_or_else(|| self.matrix_layout(ty, false), Ok)?;
        let (_, align) = self.matrix_vector(ty, matrix.row_major)?;
        let pads_tail = self.settings.rules.pads_tail();
        let element = self.of(column, Some(matrix))?;
        if !matrix.row_major {
            return self.sequence(ty, element, matrix.stride, columns, align, pads_tail);
        }
        let lane = self.of(self.cx.lane_type(column), None)?;
        let spanned = self.sequence(ty, element, self[lane].size, columns, align, false)?;
        let rows = u64::from(self.cx.part_count(column).unwrap_or(1));
        let padded = if pads_tail { self.narrow(ty, rows * u64::from(matrix.stride))? } else { 0 };
        let dense = u64::from(matrix.stride) == u64::from(columns) * u64::from(self[lane].size);
        Ok(LayoutData { reserved: padded.max(spanned.size), dense, ..spanned })
    }

    fn array(&mut self, ty: Type, element: Type, count: Count, matrix: Option<MatrixLayout>) -> Computed {
        let (cx, rules) = (self.cx, self.settings.rules);
        let element = self.of(element, matrix)?;
        let part = self[element];
        let align = rules.composite_align(part.align);
        let explicit =
            cx.attr_number(cx[ty].attrs, Decoration::ArrayStride).filter(|_| self.follows_decorations);
        let stride = explicit.map_or_else(|| self.narrow(ty, round_up(part.reserved, align)), Ok)?;
        let affordable = || (NOMINAL_BUDGET / stride.max(1)).clamp(1, NOMINAL_LENGTH);
        let counted = match count {
            // Each descriptor has a buffer of its own, so together they may exceed any address space.
            Count::Fixed(count) if count.checked_mul(stride).is_none() && holds_blocks(cx, ty) => {
                affordable()
            }
            Count::Fixed(count) => count,
            Count::Specialized(_) => affordable(),
            Count::Runtime => 1,
        };
        let mut data = self.sequence(ty, element, stride, counted, align, rules.pads_tail())?;
        data.shape = Shape::Sequence { element, stride, count };
        data.nominal |=
            explicit.is_none() && part.is_unsized || count.fixed().is_some_and(|it| it != counted);
        if count.fixed().is_none() {
            let dense = part.dense && stride == part.size;
            data = LayoutData { size: 0, extent: 0, dense, is_unsized: true, ..data };
        }
        Ok(data)
    }

    #[inline]
    fn sequence(
        &self,
        ty: Type,
        element: Layout,
        stride: u32,
        count: u32,
        align: u32,
        pad: bool,
    ) -> Computed {
        let part = &self[element];
        let up_to_last = |bytes: u32| match count.checked_sub(1) {
            Some(before) => u64::from(before) * u64::from(stride) + u64::from(bytes),
            None => 0,
        };
        let size = self
            .narrow(ty, up_to_last(if pad || part.is_unsized { part.size.max(stride) } else { part.size }))?;
        Ok(LayoutData {
            extent: if part.is_unsized { size } else { up_to_last(part.extent) as u32 },
            align,
            dense: part.dense && stride == part.size && !part.is_unsized,
            nominal: part.nominal,
            ..LayoutData::leaf(ty, size, Shape::Sequence { element, stride, count: Count::Fixed(count) })
        })
    }

    fn structure(&mut self, ty: Type) -> Computed {
        let (cx, rules) = (self.cx, self.settings.rules);
        let packed = cx.has_attr(cx[ty].attrs, Decoration::CPacked);
        let mut fields = SmallVec::<[Field; 16]>::new();
        let (mut free, mut align, mut nominal) = (0, 1, false);
        for (member, part) in cx.parts(ty).enumerate() {
            let mut declared = MemberLayout::of(cx.member_attrs(cx[ty].attrs, member));
            if !self.follows_decorations {
                (declared.offset, declared.matrix_stride) = (None, None);
            }
            let matrix = self.member_matrix(part, declared)?;
            let layout = self.of(part, matrix)?;
            let data = &self[layout];
            let part_align = if packed { 1 } else { data.align };
            let offset = match declared.offset {
                Some(offset) => offset,
                None => {
                    nominal |= self.is_open_ended(ty, fields.last())?;
                    self.narrow(ty, rules.place(free, data.size, part_align))?
                }
            };
            free = u64::from(offset) + u64::from(data.reserved);
            align = align.max(part_align);
            nominal |= data.nominal;
            fields.push(Field { member: member as u32, offset, layout });
        }
        let fields = self.add_fields(&fields);
        let data = self.measure(ty, fields, if packed { 1 } else { rules.composite_align(align) })?;
        Ok(LayoutData { nominal, ..data })
    }

    /// Whether placing a member after `previous` has to make up a length.
    #[inline]
    fn is_open_ended(&self, ty: Type, previous: Option<&Field>) -> Result<bool, LayoutError> {
        match previous.map(|field| &self[field.layout]).filter(|data| data.is_unsized) {
            Some(data) if self.cx[data.ty].holds(Traits::UNSIZED) => {
                Err(LayoutError::new(self.cx, ty, Reason::UnsizedMember))
            }
            open => Ok(open.is_some()),
        }
    }

    #[inline]
    fn member_matrix(
        &mut self,
        ty: Type,
        declared: MemberLayout,
    ) -> Result<Option<MatrixLayout>, LayoutError> {
        let row_major = declared.row_major == Some(true);
        match declared.matrix_stride {
            _ if !self.cx[ty].holds(Traits::MATRIX) => Ok(None),
            Some(stride) => Ok(Some(MatrixLayout { stride, row_major })),
            None => row_major.then(|| self.matrix_layout(ty, true)).transpose(),
        }
    }

    /// The sizes of a struct whose members are placed.
    fn measure(&self, ty: Type, fields: FieldRange, align: u32) -> Computed {
        let (mut end, mut extent, mut dense) = (0, 0, true);
        for field in self.sorted(fields) {
            let (offset, part) = (u64::from(field.offset), &self[field.layout]);
            dense &= part.dense && offset == extent;
            end = end.max(offset + u64::from(if part.is_unsized { part.size } else { part.reserved }));
            extent = extent.max(offset + u64::from(part.extent));
        }
        let tail = self.sorted(fields).last().filter(|field| self[field.layout].is_unsized);
        let room =
            tail.map_or(end, |tail| end.max(u64::from(tail.offset) + u64::from(self[tail.layout].reserved)));
        let reserved =
            self.narrow(ty, if self.settings.rules.pads_tail() { round_up(room, align) } else { room })?;
        let size = if tail.is_some() { end as u32 } else { reserved };
        Ok(LayoutData {
            extent: extent as u32,
            reserved,
            align,
            dense: dense && extent == u64::from(size),
            is_unsized: tail.is_some(),
            ..LayoutData::leaf(ty, size, Shape::Struct { fields })
        })
    }

    #[inline]
    fn narrow(&self, ty: Type, bytes: u64) -> Result<u32, LayoutError> {
        bytes.try_into().map_err(|_| LayoutError::new(self.cx, ty, Reason::Overflow))
    }
}

/// The layout decorations of one member.
#[derive(Clone, Copy, Default)]
pub(crate) struct MemberLayout {
    pub(crate) offset: Option<u32>,
    pub(crate) matrix_stride: Option<u32>,
    pub(crate) row_major: Option<bool>,
}

impl MemberLayout {
    #[inline]
    pub(crate) fn of(attrs: &[Attr]) -> Self {
        let mut declared = Self::default();
        for attr in attrs {
            match attr.decoration {
                Decoration::Offset => declared.offset = attr.literal(),
                Decoration::MatrixStride => declared.matrix_stride = attr.literal(),
                Decoration::RowMajor => declared.row_major = Some(true),
                Decoration::ColMajor => declared.row_major = Some(false),
                _ => {}
            }
        }
        declared
    }
}

/// The matrix that a type is, or is an array of.
pub(crate) fn matrix_within(cx: &Context, ty: Type) -> Option<Type> {
    Some(cx.innermost(ty)).filter(|&inner| matches!(cx.kind(inner), TypeKind::Matrix { .. }))
}

/// Whether a type is a `Block` or a `BufferBlock`, or an array of them.
pub(crate) fn holds_blocks(cx: &Context, ty: Type) -> bool {
    let attrs = cx[cx.innermost(ty)].attrs;
    cx.has_attr(attrs, Decoration::Block) || cx.has_attr(attrs, Decoration::BufferBlock)
}

/// The component type of a cooperative matrix or vector.
fn indexable_component(cx: &Context, ty: Type) -> Option<Type> {
    let is_indexable = matches!(
        cx[ty].op.spv()?,
        Op::TypeCooperativeMatrixKHR | Op::TypeCooperativeMatrixNV | Op::TypeVectorIdEXT
    );
    cx[ty].operands.first().filter(|_| is_indexable)?.ty()
}
