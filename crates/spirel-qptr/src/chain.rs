//! Turning the indices of an access chain into byte offsets and strides.

use smallvec::SmallVec;
use spirel_ir::spirv::{Decoration, StorageClass};
use spirel_ir::{Bound, Diagnostic, MatrixLayout, Type, TypeKind, Value, signed_steps};
use spirel_layout::{Count, Layout, Shape};

use crate::Lowering;
use crate::function::Pointer;

/// An access chain, copied out of its function.
pub(crate) struct Chain {
    pub(crate) pointer: Pointer,
    pub(crate) base_type: Option<Type>,
    pub(crate) step: Option<Value>,
    pub(crate) indices: SmallVec<[Value; 8]>,
}

#[derive(Clone, Copy)]
pub(crate) enum Step {
    Element(Value),
    Index { index: Value, stride: u32, bound: Bound },
    Bytes(i32),
}

pub(crate) type Steps = SmallVec<[Step; 4]>;

#[derive(Default)]
struct Path {
    steps: Steps,
    bytes: i32,
}

impl Path {
    /// An offset is signed, so a sum of 2 GiB or more takes several steps.
    #[inline]
    fn add(&mut self, bytes: i32) {
        self.bytes = self.bytes.checked_add(bytes).unwrap_or_else(|| {
            self.steps.push(Step::Bytes(self.bytes));
            bytes
        });
    }
}

impl Lowering<'_, '_> {
    /// The steps that a chain takes, of which there is at least one, and the layout of the matrices
    /// that it ends at. All constant offsets are summed into a last step.
    pub(crate) fn walk(&mut self, chain: &Chain) -> Result<(Steps, Option<MatrixLayout>), Diagnostic> {
        let mut path = Path::default();
        let mut pointee = chain.base_type.map_or_else(|| self.pointee(chain.pointer), Ok)?;
        let mut indices = &chain.indices[..];
        if let Some(step) = chain.step.filter(|&step| self.cx.as_int(step) != Some(0)) {
            let stride = self.stride(chain.pointer, pointee)?;
            self.advance(&mut path, step, stride, Bound::None);
        }
        if let (Some(block), [index, rest @ ..]) = (self.descriptor_element(chain.pointer, pointee), indices)
        {
            path.steps.push(Step::Element(*index));
            (pointee, indices) = (block, rest);
        }
        let mut matrix = chain.pointer.matrix;
        if !indices.is_empty() {
            let whole = self.layout(pointee, matrix)?;
            let part =
                indices.iter().try_fold(whole, |layout, &index| self.descend(&mut path, layout, index))?;
            matrix = self.layouts[part].matrix;
        }
        if path.bytes != 0 || path.steps.is_empty() {
            path.steps.push(Step::Bytes(path.bytes));
        }
        Ok((path.steps, matrix))
    }

    #[inline]
    pub(crate) fn pointee(&self, pointer: Pointer) -> Result<Type, Diagnostic> {
        let parts = self.cx.pointer_parts(pointer.ty);
        parts
            .map(|(_, pointee)| pointee)
            .ok_or_else(|| "the instruction needs a pointer with a pointee type".into())
    }

    /// Layouts are asked of lowered types, which are the ones that later stages ask about.
    #[inline]
    pub(crate) fn layout(&mut self, ty: Type, matrix: Option<MatrixLayout>) -> Result<Layout, Diagnostic> {
        let ty = self.ty(ty);
        Ok(self.layouts.of(ty, matrix)?)
    }

    /// The bytes that a pointer steps by.
    pub(crate) fn stride(&mut self, pointer: Pointer, pointee: Type) -> Result<u32, Diagnostic> {
        if let Some(stride) = self.cx.attr_number(self.cx[pointer.ty].attrs, Decoration::ArrayStride) {
            return Ok(stride);
        }
        let layout = self.layout(pointee, pointer.matrix)?;
        if self.layouts[layout].is_unsized || self.layouts[layout].nominal {
            return Err("a pointer steps over a type whose size is not a constant".into());
        }
        Ok(self.layouts.stride(layout))
    }

    /// The block type, if the pointee is an array of separate buffers.
    #[inline]
    fn descriptor_element(&self, pointer: Pointer, pointee: Type) -> Option<Type> {
        let cx = self.cx;
        let (TypeKind::Array { element, .. } | TypeKind::RuntimeArray { element }) = cx.kind(pointee) else {
            return None;
        };
        let (TypeKind::Pointer { class, .. } | TypeKind::UntypedPointer { class }) = cx.kind(pointer.ty)
        else {
            return None;
        };
        // An array of blocks may also be a variable's plain data.
        let is_bound = || {
            let mut variables = self.global_types.values().iter().filter_map(|&ty| cx.pointer_parts(ty?));
            variables.any(|(class, declared)| is_buffer(class) && declared == pointee)
        };
        let is_block =
            [Decoration::Block, Decoration::BufferBlock].iter().any(|&it| cx.has_attr(cx[element].attrs, it));
        (is_block && (is_buffer(class) || class == StorageClass::Generic && is_bound())).then_some(element)
    }

    #[inline]
    fn descend(&mut self, path: &mut Path, layout: Layout, index: Value) -> Result<Layout, Diagnostic> {
        match self.layouts[layout].shape {
            Shape::Struct { .. } => {
                let field = self
                    .cx
                    .as_uint(index)
                    .and_then(|member| self.layouts.fields(layout).get(member as usize));
                let field = field.ok_or("the index into a struct is not the constant number of a member")?;
                signed_steps(field.offset.into()).for_each(|bytes| path.add(bytes));
                Ok(field.layout)
            }
            Shape::Sequence { element, stride, count } => {
                let bound = match count {
                    _ if !self.bounds_hold => Bound::None,
                    Count::Fixed(count) => Bound::Below(count),
                    Count::Specialized(_) | Count::Runtime => Bound::InArray,
                };
                if let Count::Specialized(_) = count {
                    path.steps.push(Step::Index { index, stride, bound });
                } else {
                    self.advance(path, index, stride, bound);
                }
                Ok(element)
            }
            Shape::Scalar | Shape::Opaque => {
                Err("an access chain indexes into something that has no parts".into())
            }
        }
    }

    /// A constant index that is out of bounds stays an index, so that it cannot name a neighbour.
    #[inline]
    fn advance(&self, path: &mut Path, index: Value, stride: u32, bound: Bound) {
        let in_bounds = |&number: &i64| match bound {
            Bound::None => true,
            Bound::InArray => number >= 0,
            Bound::Below(count) => (0..i64::from(count)).contains(&number),
        };
        let bytes =
            self.cx.as_int(index).filter(in_bounds).and_then(|number| number.checked_mul(stride.into()));
        match bytes.and_then(|bytes| i32::try_from(bytes).ok()) {
            Some(bytes) => path.add(bytes),
            None if stride == 0 => {}
            None => path.steps.push(Step::Index { index, stride, bound }),
        }
    }
}

fn is_buffer(class: StorageClass) -> bool {
    matches!(class, StorageClass::Uniform | StorageClass::StorageBuffer)
}
