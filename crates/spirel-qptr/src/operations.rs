//! Lowering each instruction that takes or gives a pointer.

use spirel_ir::{Builder, Diagnostic, Func, Inst, Op, Opcode, Operand, Operands, Type, Value, View};
use spirel_layout::Shape;

use crate::Matrices;
use crate::chain::{Chain, Step};
use crate::function::{Body, Pointer};

type Outcome = Result<(), Diagnostic>;

/// A function is copied for at most this many combinations of matrix layouts.
const MAX_COPIES: usize = 16;

impl Body<'_, '_, '_> {
    pub(crate) fn operation(&mut self, b: &mut Builder<'_>, inst: Inst) -> Outcome {
        match b.function().view(inst) {
            View::Load { ptr, .. } => self.access(b, inst, ptr),
            View::Store { ptr, .. } => {
                self.release_operands(b, inst, 1).and_then(|()| self.access(b, inst, ptr))
            }
            View::Chain { base, base_type, step, indices } => match self.pointer(base) {
                Some(pointer) => {
                    self.chain(b, inst, base, &Chain { pointer, base_type, step, indices: indices.to_vec() })
                }
                None => self.opaque_use(b, inst),
            },
            View::CopyMemory { to, from, .. } => self.copy(b, inst, to, from),
            View::ArrayLength { ptr, base_type, member } => {
                self.array_length(b, inst, ptr, base_type, member)
            }
            View::Call { callee, .. } => self.call(b, inst, callee),
            View::Matrix { layout, .. } => {
                self.set_matrix(inst, Some(layout));
                Ok(())
            }
            View::Unary { op, value } if is_cast(op) => self.cast(b, inst, value),
            View::Typed { ptr } => self.cast(b, inst, ptr),
            View::Binary { op: Op::PtrDiff, left, right } => self.difference(b, inst, left, right),
            View::Construct { .. } | View::Insert { .. } | View::Return { .. } | View::Select { .. } => {
                self.release_operands(b, inst, 0)
            }
            _ => self.other(b, inst),
        }
    }

    fn other(&mut self, b: &mut Builder<'_>, inst: Inst) -> Outcome {
        let Opcode::Spv(op) = b.function()[inst].op else { return Ok(()) };
        match op {
            Op::LifetimeStart | Op::LifetimeStop => b.remove(inst),
            Op::Undef => self.casts.push((inst, b.cx.undef(Type::QPTR).into())),
            Op::PtrEqual | Op::PtrNotEqual => {
                return b.function().args(inst).try_for_each(|value| self.require_lowered(b, value));
            }
            Op::CompositeExtract | Op::ConvertPtrToU | Op::ConvertUToPtr | Op::CopyMemorySized => {}
            _ if Opcode::Spv(op).is_atomic() || b.function().is_debug_info(inst) => {}
            _ => return self.opaque_use(b, inst),
        }
        Ok(())
    }

    /// An instruction that lowering does not understand takes typed pointers, and gives one.
    fn opaque_use(&mut self, b: &mut Builder<'_>, inst: Inst) -> Outcome {
        for (position, operand) in b.operands(inst).into_iter().enumerate() {
            let Some((value, pointer)) = operand.value().and_then(|it| Some((it, self.pointer(it)?))) else {
                continue;
            };
            let (laid_out, ty) = (self.laid_out(b, value), self.outer.typed_pointer(pointer.ty));
            let typed = b.emit(Opcode::QTyped, Some(ty), &[laid_out]);
            b.function_mut().operands_mut(inst)[position] = typed.into();
        }
        if let Some(pointer) = self.pointers[inst].take() {
            b.function_mut()[inst].ty = Some(pointer.ty);
            self.outer.has_foreign_pointers = true;
        }
        Ok(())
    }

    /// The pointer as an access takes it.
    #[inline]
    fn laid_out(&mut self, b: &mut Builder<'_>, ptr: Value) -> Operand {
        match self.matrix(ptr) {
            None => self.value(ptr),
            matrix => b.matrix_pointer(ptr, matrix).into(),
        }
    }

    #[inline]
    fn access(&mut self, b: &mut Builder<'_>, inst: Inst, ptr: Value) -> Outcome {
        if self.matrix(ptr).is_some() {
            let ptr = self.laid_out(b, ptr);
            b.function_mut().operands_mut(inst)[0] = ptr;
        }
        Ok(())
    }

    /// Releases the operands from `first` on.
    #[inline]
    fn release_operands(&self, b: &mut Builder<'_>, inst: Inst, first: usize) -> Outcome {
        for position in first..b.function().operands(inst).len() {
            if let Some(value) = b.function().operands(inst)[position].value() {
                b.function_mut().operands_mut(inst)[position] = self.release(b, value)?.into();
            }
        }
        Ok(())
    }

    fn chain(&mut self, b: &mut Builder<'_>, inst: Inst, base: Value, chain: &Chain) -> Outcome {
        if self.pointers[inst].is_none() {
            return Err("an access chain turns a logical pointer into something else".into());
        }
        let (steps, matrix) = self.outer.walk(chain)?;
        self.set_matrix(inst, matrix);
        let mut base = self.value(base);
        for (position, &step) in steps.iter().enumerate() {
            let (op, operands): (_, &[Operand]) = match step {
                Step::Bytes(bytes) => (Opcode::QOffset, &[base, Operand::Literal(bytes as u32)]),
                Step::Element(index) => (Opcode::QElement, &[base, index.into()]),
                Step::Index { index, stride, bound } => {
                    (Opcode::QIndex, &[base, index.into(), Operand::Literal(stride), bound.operand()])
                }
            };
            if position + 1 == steps.len() {
                b.function_mut().rewrite(inst, op, operands);
            } else {
                base = b.emit(op, Some(Type::QPTR), operands).into();
            }
        }
        Ok(())
    }

    fn cast(&mut self, b: &mut Builder<'_>, inst: Inst, source: Value) -> Outcome {
        let is_integer = |ty: Type| b.cx.int_width(b.cx.lane_type(ty)).is_some();
        let op = match (self.pointer(source), self.pointers[inst]) {
            (Some(from), Some(to)) => {
                let keeps_layout =
                    from.ty == Type::QPTR || self.outer.pointee(from).ok() == self.outer.pointee(to).ok();
                self.set_matrix(inst, from.matrix.filter(|_| keeps_layout));
                let lowered = self.value(source).value().unwrap_or(source);
                self.casts.push((inst, lowered));
                return Ok(());
            }
            (Some(_), None) if is_integer(b.type_of(inst.into())) => Op::ConvertPtrToU,
            (None, Some(_)) if is_integer(b.type_of(source)) => Op::ConvertUToPtr,
            (None, Some(_)) if self.require_lowered(b, source).is_err() => return self.opaque_use(b, inst),
            _ => return Err("a logical pointer is cast to or from a physical one, or a non-integer".into()),
        };
        b.function_mut()[inst].op = op.into();
        let integer = b.type_of(if op == Op::ConvertPtrToU { inst.into() } else { source });
        if let Some(lanes) = b.cx.part_count(integer) {
            self.cast_through_scalar(
                b,
                inst,
                source,
                lanes * b.cx.int_width(b.cx.lane_type(integer)).unwrap_or(0),
            );
        }
        Ok(())
    }

    /// A bitcast may have a vector on its integer side, and a conversion may not.
    fn cast_through_scalar(&mut self, b: &mut Builder<'_>, inst: Inst, source: Value, width: u32) {
        let to_integer = b.function()[inst].op == Op::ConvertPtrToU;
        let (first, second) =
            if to_integer { (Op::ConvertPtrToU, Op::Bitcast) } else { (Op::Bitcast, Op::ConvertUToPtr) };
        let scalar = b.emit(first, Some(b.cx.int_type(width, false)), &[self.value(source)]);
        b.function_mut().rewrite(inst, second, &[scalar.into()]);
        if width == 64 {
            b.module.require_capability(spirel_ir::spirv::Capability::Int64);
        }
    }

    fn copy(&mut self, b: &mut Builder<'_>, inst: Inst, to: Value, from: Value) -> Outcome {
        let pointee = |value| {
            let ty = self.pointer(value).map_or_else(|| b.type_of(value), |pointer| pointer.ty);
            b.cx.pointer_parts(ty).map(|(_, pointee)| pointee)
        };
        let types = pointee(to).or(pointee(from)).zip(pointee(from).or(pointee(to)));
        let (to_type, from_type) =
            types.ok_or(Diagnostic::new("neither pointer of a copy has a pointee type"))?;
        let (to_type, from_type) = (self.outer.ty(to_type), self.outer.ty(from_type));
        let is_mixed = self.pointer(to).is_none() || self.pointer(from).is_none();
        let head = [self.laid_out(b, to), self.laid_out(b, from), to_type.into(), from_type.into()];
        let memory = Operands::from_slice(&b.function().operands(inst)[2..]);
        if !is_mixed {
            b.function_mut().rewrite(
                inst,
                Opcode::QCopy,
                &head.into_iter().chain(memory).collect::<Operands>(),
            );
            return Ok(());
        }
        let [write, read] = spirel_ir::MemoryOperands::of_copy(&memory);
        let value = b.load(from_type, head[1].value().unwrap_or(from), &read.to_operands());
        let value = spirel_layout::Twins::default().convert(b, value, to_type);
        let operands: Operands = [head[0], value.into()].into_iter().chain(write.to_operands()).collect();
        b.function_mut().rewrite(inst, Op::Store, &operands);
        Ok(())
    }

    fn array_length(
        &mut self,
        b: &mut Builder<'_>,
        inst: Inst,
        ptr: Value,
        ty: Option<Type>,
        member: u32,
    ) -> Outcome {
        let Some(pointer) = self.pointer(ptr) else { return Ok(()) };
        let block = ty.map_or_else(|| self.outer.pointee(pointer), Ok)?;
        let (block, layouts) = (self.outer.layout(block, None)?, &self.outer.layouts);
        let field = layouts.fields(block).get(member as usize);
        let Some((offset, Shape::Sequence { stride, .. })) =
            field.map(|it| (it.offset, layouts[it.layout].shape))
        else {
            return Err("the member whose length is asked is not an array".into());
        };
        if stride == 0 {
            return Err("an array whose elements take no bytes has no length".into());
        }
        let operands = [ptr.into(), Operand::Literal(offset), Operand::Literal(stride)];
        b.function_mut().rewrite(inst, Opcode::QArrayLength, &operands);
        Ok(())
    }

    fn difference(&mut self, b: &mut Builder<'_>, inst: Inst, left: Value, right: Value) -> Outcome {
        let (Some(pointer), Some(_)) = (self.pointer(left), self.pointer(right)) else {
            return self.opaque_use(b, inst);
        };
        let stride = self.difference_stride(pointer)?;
        b.function_mut().rewrite(inst, Opcode::QDiff, &[left.into(), right.into(), Operand::Literal(stride)]);
        Ok(())
    }

    /// Untyped pointers without an `ArrayStride` are told apart in bytes.
    fn difference_stride(&mut self, pointer: Pointer) -> Result<u32, Diagnostic> {
        let cx = self.outer.cx;
        self.outer.stride(pointer, self.outer.pointee(pointer).unwrap_or_else(|_| cx.int_type(8, false)))
    }

    fn call(&mut self, b: &mut Builder<'_>, inst: Inst, callee: Func) -> Outcome {
        self.release_operands(b, inst, 1)?;
        let matrices: Matrices = b.function().args(inst).skip(1).map(|value| self.matrix(value)).collect();
        if matrices.iter().all(Option::is_none) {
            return Ok(());
        }
        let copies = self.outer.copies.entry(callee).or_default();
        let copy = match copies.iter().find(|(known, _)| *known == matrices) {
            Some(&(_, copy)) => copy,
            None if copies.len() == MAX_COPIES => {
                return Err(
                    "a function is passed pointers to matrices in too many combinations of layouts".into()
                );
            }
            None => {
                copies.push((matrices, b.module.copy_func(b.cx, callee)));
                copies[copies.len() - 1].1
            }
        };
        b.function_mut().operands_mut(inst)[0] = copy.into();
        Ok(())
    }
}

fn is_cast(op: Op) -> bool {
    matches!(op, Op::Bitcast | Op::CopyObject | Op::PtrCastToGeneric | Op::GenericCastToPtr)
}
