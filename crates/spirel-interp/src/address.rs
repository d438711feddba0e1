//! Computing with pointers, typed or in the `qptr` form.

use spirel_ir::spirv::{Capability, Decoration};
use spirel_ir::{Bound, Op, Type, Value, Values, View};

use crate::layout::Parts;
use crate::machine::Machine;
use crate::scalar::Scalar;
use crate::{Fault, Run, unsupported};

impl Machine<'_> {
    /// The result of an instruction, if it is one that computes with addresses.
    pub(crate) fn address(&mut self, view: View<'_>, ty: Type) -> Run<Option<Scalar>> {
        Ok(Some(match view {
            View::Chain { base, base_type, step, indices } => self.chain(base, base_type, step, indices)?,
            View::Offset { base, bytes } => {
                let base = self.scalar(base)?;
                Scalar { matrix: None, stray: base.stray && bytes >= 0, ..base.moved(bytes.into()) }
            }
            View::Index { base, index, stride, bound } => {
                let (base, index) = (self.scalar(base)?, self.scalar(index)?);
                let stray = match bound {
                    Bound::None => false,
                    Bound::InArray => base.stray || index.signed() < 0,
                    Bound::Below(count) => base.stray || index.signed() as u64 >= count.into(),
                };
                Scalar { matrix: None, stray, ..base.stepped(index, stride.into()) }
            }
            View::Element { base, index } => self.scalar(base).and_then(|base| self.element(base, index))?,
            View::Matrix { base, layout } => Scalar { matrix: Some(layout), ..self.scalar(base)? },
            View::Typed { ptr } => self.scalar(ptr)?,
            View::Unary { op: Op::Bitcast, value } if self.keeps_pointee(value, ty) => self.scalar(value)?,
            View::Diff { left, right, stride } => self.difference(left, right, stride.into(), ty)?,
            View::Binary { op: Op::PtrDiff, left, right } => {
                let stride = self.step_stride(left, None)?;
                self.difference(left, right, stride, ty)?
            }
            View::BufferLength { ptr, offset, stride } => {
                self.length(ptr, offset.into(), stride.into(), ty)?
            }
            View::ArrayLength { ptr, base_type, member } => self.array_length(ptr, base_type, member, ty)?,
            _ => return Ok(None),
        }))
    }

    /// The type that a pointer points to, which for an untyped one its instruction has `named`.
    pub(crate) fn pointee(&self, ptr: Value, named: Option<Type>) -> Run<Type> {
        let declared = self.cx.pointer_parts(self.type_of(ptr)).map(|(_, pointee)| pointee);
        named.or(declared).map_or_else(|| unsupported("an untyped pointer where a type is needed"), Ok)
    }

    fn keeps_pointee(&self, ptr: Value, result: Type) -> bool {
        self.cx.pointer_parts(result).is_some_and(|(_, pointee)| self.pointee(ptr, None) == Ok(pointee))
    }

    fn step_stride(&mut self, ptr: Value, named: Option<Type>) -> Run<u64> {
        match self.cx.attr_number(self.cx[self.type_of(ptr)].attrs, Decoration::ArrayStride) {
            Some(stride) => Ok(stride.into()),
            None => self.pointee(ptr, named).map_or(Ok(1), |pointee| Ok(self.layout((pointee, None))?.size)),
        }
    }

    fn chain(
        &mut self,
        base: Value,
        named: Option<Type>,
        step: Option<Value>,
        indices: Values<'_>,
    ) -> Run<Scalar> {
        let (mut ptr, mut ty) = (self.scalar(base)?, self.pointee(base, named)?);
        if let Some(step) = step {
            ptr = Scalar { stray: false, ..ptr.stepped(self.scalar(step)?, self.step_stride(base, named)?) };
        }
        // LLVM's indices may leave their array, as long as they stay in the object.
        let is_bounded = !self.module.has_capability(Capability::Kernel);
        for value in indices.iter() {
            let index = self.scalar(value)?;
            let is_descriptors =
                ptr.provenance.is_some_and(|it| !self.memory.objects[it].elements.is_empty());
            (ptr, ty) = match self.layout((ty, ptr.matrix))?.parts {
                Parts::Repeated { element, .. } if is_descriptors => (self.element(ptr, value)?, element.0),
                Parts::Repeated { element: (element, matrix), stride, count } => {
                    let is_outside = index.signed() as u64 >= count.unwrap_or(1 << 63);
                    let stray = ptr.stray || (is_bounded && is_outside);
                    (Scalar { matrix, stray, ..ptr.stepped(index, stride) }, element)
                }
                Parts::Members(ref members) if (index.bits as usize) < members.len() => {
                    let (offset, (member, matrix)) = members[index.bits as usize];
                    (Scalar { matrix, ..ptr.moved(offset as i64) }, member)
                }
                _ => return unsupported("an access chain that leaves its type"),
            };
        }
        Ok(ptr)
    }

    fn element(&mut self, array: Scalar, index: Value) -> Run<Scalar> {
        let (index, (array, _)) = (self.scalar(index)?.deciding("a descriptor")?, self.memory.locate(array)?);
        let buffer = self.memory.objects[array].elements.get(index as usize);
        Ok(self.start_of(*buffer.ok_or(Fault::Undefined("an index outside a descriptor array"))?))
    }

    fn difference(&mut self, left: Value, right: Value, stride: u64, ty: Type) -> Run<Scalar> {
        let (left, right) = (self.scalar(left)?, self.scalar(right)?);
        if left.provenance.zip(right.provenance).is_some_and(|(left, right)| left != right) {
            return Err(Fault::Undefined("the difference of pointers into two objects"));
        }
        let count = left.extend_sign(left.bits.wrapping_sub(right.bits)).checked_div(stride as i64);
        let count = count.ok_or(Fault::Undefined("the difference of pointers to empty types"))?;
        Ok(Scalar::new(self.lane_width(ty)?, count as u64).depending_on(&[left, right]))
    }

    fn array_length(&mut self, ptr: Value, named: Option<Type>, member: u32, ty: Type) -> Run<Scalar> {
        if let Parts::Members(members) = &self.layout((self.pointee(ptr, named)?, None))?.parts
            && let Some(&(offset, array)) = members.get(member as usize)
            && let Parts::Repeated { stride, .. } = self.layout(array)?.parts
        {
            return self.length(ptr, offset, stride, ty);
        }
        unsupported("the length of something that is no array")
    }

    fn length(&mut self, ptr: Value, offset: u64, stride: u64, ty: Type) -> Run<Scalar> {
        let ptr = self.scalar(ptr)?;
        let (buffer, start) = self.memory.locate(ptr.moved(offset as i64))?;
        let bytes = (self.memory.objects[buffer].bytes.len() as u64).saturating_sub(start as u64);
        Ok(Scalar::new(self.lane_width(ty)?, bytes.checked_div(stride).unwrap_or(0)))
    }
}
