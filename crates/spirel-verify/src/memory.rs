//! The types of operations on memory, through typed pointers and in the `qptr` form.

use spirel_ir::{Op, Operand, Type, Value, View};

use crate::checker::{Check, Checker, MISSHAPEN, Operation, ensure};
use crate::types::Class;

impl Checker<'_> {
    /// What a pointer points to, if it is typed.
    #[inline(always)]
    fn pointee(&mut self, ptr: Value) -> Check<Option<Type>> {
        let ty = self.type_of(ptr)?;
        let shape = self.shape(ty)?;
        ensure!(shape.is_pointer(), "a {} is used as a pointer", self.name(ty));
        Ok(shape.inner)
    }

    /// Checks that a `ty` can be read or written through a pointer.
    #[inline]
    fn through(&mut self, ptr: Value, ty: Type) -> Check {
        self.value_type(ty)?;
        self.pointee(ptr)?.map_or(Ok(()), |pointee| self.expect_type("the value accessed", ty, pointee))
    }

    #[inline]
    pub(crate) fn access(&mut self, operation: Operation<'_>) -> Check {
        let (ptr, ty, memory) = match operation.view() {
            View::Load { ptr, memory } => (ptr, operation.result()?, memory),
            View::Store { ptr, value, memory } => (ptr, self.type_of(value)?, memory),
            _ => return Err(MISSHAPEN.into()),
        };
        self.memory_operands(memory)?;
        self.through(ptr, ty)
    }

    /// Masks with their parameters. Those that are ids are scopes, or alias lists, which have no type.
    #[inline]
    fn memory_operands(&mut self, memory: &[Operand]) -> Check {
        ensure!(matches!(memory, [] | [Operand::Literal(_), ..]), "{MISSHAPEN}");
        let module = self.module;
        let values = memory.iter().filter_map(|operand| operand.value());
        let mut scopes =
            values.filter(|value| value.global().is_none_or(|global| module[global].ty.is_some()));
        scopes.try_for_each(|scope| self.expect_integer("a scope", scope))
    }

    pub(crate) fn copy(&mut self, operation: Operation<'_>) -> Check {
        match operation.view() {
            View::CopyMemory { to, from, memory } => {
                let (to, from) = (self.pointee(to)?, self.pointee(from)?);
                let known = to.or(from).ok_or("a copy without a size needs a typed pointer")?;
                self.typed_copy(known, from.unwrap_or(known), memory)
            }
            View::CopyBytes { to, from, size, memory } => {
                self.pointee(to)?;
                self.pointee(from)?;
                self.memory_operands(memory)?;
                self.expect_integer("the size", size)
            }
            _ => Err(MISSHAPEN.into()),
        }
    }

    fn typed_copy(&mut self, to: Type, from: Type, memory: &[Operand]) -> Check {
        self.memory_operands(memory)?;
        self.value_type(to)?;
        self.value_type(from)?;
        self.expect_twins(to, from)
    }

    pub(crate) fn atomic(&mut self, operation: Operation<'_>) -> Check {
        let View::Atomic { op, ptr, rest } = operation.view() else { return Err(MISSHAPEN.into()) };
        let (controls, values) = match op {
            Op::AtomicCompareExchange | Op::AtomicCompareExchangeWeak => (3, 2),
            Op::AtomicLoad | Op::AtomicIIncrement | Op::AtomicIDecrement => (2, 0),
            Op::AtomicFlagTestAndSet | Op::AtomicFlagClear => (2, 0),
            _ => (2, 1),
        };
        ensure!(rest.len() == controls + values, "{MISSHAPEN}");
        rest.iter().take(controls).try_for_each(|it| self.expect_integer("a scope or semantics", it))?;
        let ty = match op {
            Op::AtomicFlagTestAndSet | Op::AtomicFlagClear => return self.pointee(ptr).map(drop),
            Op::AtomicStore => self.type_of(rest.get(controls).ok_or(MISSHAPEN)?)?,
            _ => operation.result()?,
        };
        let shape = self.shape(ty)?;
        let fits = match op {
            Op::AtomicLoad | Op::AtomicStore | Op::AtomicExchange => shape.is_number(),
            Op::AtomicFAddEXT | Op::AtomicFMinEXT | Op::AtomicFMaxEXT => shape.class == Class::Float,
            _ => shape.is_scalar(Class::Int),
        };
        ensure!(fits, "the atomic operation cannot work on a {}", self.name(ty));
        rest.iter().skip(controls).try_for_each(|value| self.expect("an operand", value, ty))?;
        self.through(ptr, ty)
    }

    #[inline]
    pub(crate) fn chain(&mut self, operation: Operation<'_>) -> Check {
        let View::Chain { base, base_type, step, indices } = operation.view() else {
            return Err(MISSHAPEN.into());
        };
        let mut ty = self.base_type(base, base_type)?;
        if let Some(step) = step {
            self.expect_integer("the step", step)?;
        }
        for index in indices.iter() {
            self.expect_integer("an index", index)?;
            let mut member = 0;
            if self.cx[ty].op == Op::TypeStruct {
                let number = self.cx.as_uint(index).ok_or("the index into a struct must be a constant")?;
                member = number.try_into().unwrap_or(u32::MAX);
            }
            ty = self.part(ty, member)?;
        }
        let result = self.shape(operation.result()?)?;
        let is_like_base = result.class == self.shape_of(base)?.class;
        ensure!(is_like_base, "the result must be a pointer, and logical only if the base is");
        let pointee = result.inner.filter(|_| base_type.is_none());
        pointee.map_or(Ok(()), |pointee| self.expect_type("what the result points to", pointee, ty))
    }

    #[inline]
    fn base_type(&mut self, base: Value, named: Option<Type>) -> Check<Type> {
        let pointee = self.pointee(base)?;
        let ty = named.or(pointee).ok_or("the base must be a typed pointer")?;
        self.data_type(ty).map(|_| ty)
    }

    pub(crate) fn array_length(&mut self, operation: Operation<'_>) -> Check {
        let View::ArrayLength { ptr, base_type, member } = operation.view() else {
            return Err(MISSHAPEN.into());
        };
        let block = self.base_type(ptr, base_type)?;
        let array = self.cx.parts(block).nth(member as usize);
        let is_tail = array.is_some_and(|array| self.cx[array].op == Op::TypeRuntimeArray);
        ensure!(is_tail, "member {member} is not the runtime array of a struct");
        self.integer_result(operation)
    }

    fn integer_result(&mut self, operation: Operation<'_>) -> Check {
        ensure!(
            self.shape(operation.result()?)?.is_scalar(Class::Int),
            "the result must be a scalar integer"
        );
        Ok(())
    }

    pub(crate) fn qptr_operation(&mut self, operation: Operation<'_>) -> Check {
        let (base, index) = match operation.view() {
            View::Offset { base, .. } | View::Matrix { base, .. } => (base, None),
            View::Index { base, index, .. } | View::Element { base, index } => (base, Some(index)),
            View::Copy { to, from, to_type, from_type, memory } => {
                self.expect_qptrs(&[to, from])?;
                return self.typed_copy(to_type, from_type, memory);
            }
            View::Diff { left, right, .. } => {
                return self.expect_qptrs(&[left, right]).and(self.integer_result(operation));
            }
            View::BufferLength { ptr, stride, .. } => {
                ensure!(stride != 0, "the stride must not be zero");
                return self.expect_qptrs(&[ptr]).and(self.integer_result(operation));
            }
            View::Typed { ptr } => {
                let ty = operation.result()?;
                ensure!(
                    ty != Type::QPTR && self.shape(ty)?.class == Class::Pointer,
                    "the result must be typed"
                );
                return self.expect_qptrs(&[ptr]);
            }
            _ => return Err(MISSHAPEN.into()),
        };
        ensure!(operation.ty == Some(Type::QPTR), "the result must be a qptr");
        self.expect_qptrs(&[base])?;
        index.map_or(Ok(()), |index| self.expect_integer("the index", index))
    }

    fn expect_qptrs(&mut self, pointers: &[Value]) -> Check {
        pointers.iter().try_for_each(|&ptr| self.expect("the pointer", ptr, Type::QPTR))
    }
}
