//! Rebuilding loads and stores.

use spirel_ir::spirv::{MemoryAccess, StorageClass};
use spirel_ir::{Attrs, Builder, Inst, MemoryOperands, Op, Operands, Type, Value, Variable, View};
use spirel_layout::Layout;

use super::chain::Typed;
use super::{Outcome, Storage};
use crate::object::Object;
use crate::parts::{Parts, Repeat, align_at, check_divisible, is_empty};
use crate::place::Place;
use crate::{Cause, Rung, narrow};

/// Where an access or a part of one goes, and what it promises.
#[derive(Clone)]
pub(super) struct Access {
    pub(super) object: Object,
    pub(super) place: Place,
    pub(super) align: u32,
    /// The memory operands for each instruction that it turns into.
    pub(super) memory: MemoryOperands,
}

impl Access {
    pub(super) fn part(&self, offset: u32) -> Self {
        Self { place: self.place.offset_by(offset), align: align_at(self.align, offset), ..*self }
    }

    pub(super) fn element(&self, repeat: &Repeat, index: Value) -> Self {
        Self { place: self.place.indexed(repeat.term(index)), align: repeat.align(self.align), ..*self }
    }
}

impl Storage<'_, '_> {
    #[inline]
    pub(super) fn load_or_store(&mut self, b: &mut Builder<'_>, inst: Inst) -> Outcome {
        let (ptr, stored, has_memory) = match b.function().view(inst) {
            View::Load { ptr, memory } => (ptr, None, !memory.is_empty()),
            View::Store { ptr, value, memory } => (ptr, Some(value), !memory.is_empty()),
            _ => return Ok(()),
        };
        let Some(object) = self.survey.root(b.func(), ptr) else {
            return self.unreachable_access(b, inst, ptr);
        };
        if stored.is_some() && self.survey.objects[object].is_read_only(self.cx) {
            return self.unreachable_access(b, inst, ptr);
        }
        let ty = b.type_of(stored.unwrap_or(inst.into()));
        let typed = self.typed_pointer(b, ptr, object, ty)?;
        if let Some(typed) = typed.filter(|typed| typed.pointee == ty) {
            b.function_mut().operands_mut(inst)[0] = typed.ptr.into();
            if !has_memory || self.survey.objects[object].is_shared() {
                return Ok(());
            }
        }
        self.rebuild_access(b, inst, (ptr, object), stored, typed)
    }

    /// An access through a null or undefined pointer, or a store to read-only memory, never runs.
    pub(super) fn unreachable_access(&mut self, b: &mut Builder<'_>, inst: Inst, ptr: Value) -> Outcome {
        if self.is_lowered(b, ptr) {
            self.is_changed = true;
            match b.function()[inst].ty {
                Some(ty) => {
                    let value = narrow::undefined(b, ty);
                    b.replace(inst, value);
                }
                None => b.remove(inst),
            }
        }
        Ok(())
    }

    /// The pointer to the part of the object that has the very type of an access, if there is one.
    #[inline]
    pub(super) fn typed_pointer(
        &mut self,
        b: &mut Builder<'_>,
        ptr: Value,
        object: Object,
        ty: Type,
    ) -> Outcome<Option<Typed>> {
        let (data, home) = (&self.survey.objects[object], &self.homes[object]);
        if ptr == home.variable
            && ty == data.variable.pointee
            && home.rung == Rung::Declared
            && !home.is_stripped
        {
            return Ok(Some(Typed { ptr, pointee: ty }));
        }
        if let Some(known) = self.chains.known(ptr, ty) {
            return Ok(Some(known));
        }
        let place = self.survey.place(self.cx, b.func(), ptr);
        let (backing, layout) = (self.backing(object)?, self.layouts.of(ty, place.matrix)?);
        Ok(self
            .exact(&backing, &place, layout)
            .map(|path| self.shared_chain(b, ptr, &backing, &place, &path)))
    }

    fn rebuild_access(
        &mut self,
        b: &mut Builder<'_>,
        inst: Inst,
        (ptr, object): (Value, Object),
        stored: Option<Value>,
        typed: Option<Typed>,
    ) -> Outcome {
        let ty = b.type_of(stored.unwrap_or(inst.into()));
        let declared = MemoryOperands::of(&b.function().operands(inst)[1 + usize::from(stored.is_some())..]);
        let (access, layout) = self.open_access(b, inst, (ptr, object), ty, declared)?;
        if typed.is_some_and(|typed| typed.pointee == ty) {
            let memory = MemoryOperands { alignment: declared.alignment, ..access.memory }.to_operands();
            let operands: Operands =
                b.operands(inst).into_iter().take(1 + usize::from(stored.is_some())).chain(memory).collect();
            let op = b.function()[inst].op;
            b.function_mut().rewrite(inst, op, &operands);
            return Ok(());
        }
        if typed.is_none() {
            self.is_changed = true;
            check_divisible(self.layouts, layout)?;
        }
        match (stored, typed) {
            (Some(value), Some(typed)) => self.store_typed(b, typed, value, access.memory),
            (Some(value), None) => self.store(b, &access, layout, value)?,
            (None, _) => {
                let value = match typed {
                    Some(typed) => self.load_typed(b, typed, ty, access.memory),
                    None => self.load(b, &access, layout)?,
                };
                b.replace(inst, value);
                return Ok(());
            }
        }
        b.remove(inst);
        Ok(())
    }

    /// Starts on an access of a `ty` that takes more than a chain.
    pub(super) fn open_access(
        &mut self,
        b: &Builder<'_>,
        inst: Inst,
        (ptr, object): (Value, Object),
        ty: Type,
        declared: MemoryOperands,
    ) -> Outcome<(Access, Layout)> {
        let place = self.survey.place(self.cx, b.func(), ptr);
        let layout = self.layouts.of(ty, place.matrix)?;
        self.current = Some(Cause::of(b.module, b.func(), inst, &place));
        let align = align_at(8, declared.alignment.unwrap_or(self.layouts[layout].align));
        let mut memory = MemoryOperands { alignment: None, ..declared };
        // A `Generic` pointer may carry these, but memory that is private to an invocation may not.
        if !self.survey.objects[object].is_shared() {
            memory = MemoryOperands {
                flags: memory.flags - MemoryAccess::NON_PRIVATE_POINTER,
                ..MemoryOperands::NONE
            };
        }
        Ok((Access { object, place: Place { matrix: None, ..place }, align, memory }, layout))
    }

    pub(super) fn load_typed(
        &mut self,
        b: &mut Builder<'_>,
        typed: Typed,
        ty: Type,
        memory: MemoryOperands,
    ) -> Value {
        let value =
            b.load(typed.pointee, typed.ptr, &MemoryOperands { available: None, ..memory }.to_operands());
        self.twins.convert(b, value, ty)
    }

    pub(super) fn store_typed(
        &mut self,
        b: &mut Builder<'_>,
        typed: Typed,
        value: Value,
        memory: MemoryOperands,
    ) {
        let value = self.twins.convert(b, value, typed.pointee);
        b.store(typed.ptr, value, &MemoryOperands { visible: None, ..memory }.to_operands());
    }

    /// A pointer to a part of the declared type that holds a whole value, as it is or as integers.
    fn whole(&mut self, b: &mut Builder<'_>, access: &Access, layout: Layout) -> Outcome<Option<Typed>> {
        let (backing, place) = (self.backing(access.object)?, &access.place);
        let path = self.exact(&backing, place, layout).or_else(|| self.similar(&backing, place, layout));
        Ok(path.map(|path| self.chain(b, &backing, place, &path)))
    }

    /// Loads a value from whatever parts of the object hold its bytes.
    pub(super) fn load(&mut self, b: &mut Builder<'_>, access: &Access, layout: Layout) -> Outcome<Value> {
        let ty = self.layouts[layout].ty;
        if is_empty(self.layouts, layout) {
            return Ok(self.cx.undef(ty).into());
        }
        if let Some(typed) = self.whole(b, access, layout)? {
            return Ok(self.load_typed(b, typed, ty, access.memory));
        }
        match Parts::of(self.layouts, layout)? {
            Parts::None => self.load_scalar(b, access, layout),
            Parts::Each(parts) => {
                let values = parts.into_iter().map(|(offset, part)| self.load(b, &access.part(offset), part));
                let values = values.collect::<Outcome<Vec<Value>>>()?;
                narrow::construct(b, ty, &values)
            }
            Parts::Loop(repeat) => {
                let buffer = self.temporary(b, ty);
                self.repeat(b, &repeat, |this, b, index| {
                    let value = this.load(b, &access.element(&repeat, index), repeat.element)?;
                    let slot = element_of(b, buffer, index);
                    this.store_typed(b, slot, value, MemoryOperands::NONE);
                    Ok(())
                })?;
                Ok(self.load_typed(b, buffer, ty, MemoryOperands::NONE))
            }
        }
    }

    /// Stores a value in whatever parts of the object hold its bytes, leaving its padding alone.
    pub(super) fn store(
        &mut self,
        b: &mut Builder<'_>,
        access: &Access,
        layout: Layout,
        value: Value,
    ) -> Outcome {
        if is_empty(self.layouts, layout) {
            return Ok(());
        }
        if let Some(typed) = self.whole(b, access, layout)? {
            self.store_typed(b, typed, value, access.memory);
            return Ok(());
        }
        match Parts::of(self.layouts, layout)? {
            Parts::None => self.store_scalar(b, access, layout, value),
            Parts::Each(parts) => parts.into_iter().zip(0..).try_for_each(|((offset, part), index)| {
                let value = narrow::extract(b, value, index)?;
                self.store(b, &access.part(offset), part, value)
            }),
            Parts::Loop(repeat) => {
                let buffer = self.temporary(b, self.layouts[layout].ty);
                self.store_typed(b, buffer, value, MemoryOperands::NONE);
                self.repeat(b, &repeat, |this, b, index| {
                    let (slot, ty) = (element_of(b, buffer, index), this.layouts[repeat.element].ty);
                    let value = this.load_typed(b, slot, ty, MemoryOperands::NONE);
                    this.store(b, &access.element(&repeat, index), repeat.element, value)
                })
            }
        }
    }

    pub(super) fn repeat(
        &mut self,
        b: &mut Builder<'_>,
        repeat: &Repeat,
        body: impl FnOnce(&mut Self, &mut Builder<'_>, Value) -> Outcome,
    ) -> Outcome {
        let mut outcome = Ok(());
        let length = b.zero_extend(self.cx.u32_type(), repeat.length.into());
        b.for_range(b.u32(0), length, |b, index| outcome = body(self, b, index));
        outcome
    }

    /// A fresh local variable for a value of type `ty`.
    pub(super) fn temporary(&mut self, b: &mut Builder<'_>, ty: Type) -> Typed {
        let pointee = self.twins.strip(self.cx, ty);
        let declaration = Variable::new(self.cx, StorageClass::Function, pointee).typed(Attrs::NONE);
        Typed { ptr: b.function_mut().add_variable(&declaration).into(), pointee }
    }
}

fn element_of(b: &mut Builder<'_>, array: Typed, index: Value) -> Typed {
    let pointee = b.cx.part(array.pointee, 0).expect("an array has elements");
    Typed {
        ptr: b.op(Op::AccessChain, b.cx.pointer(StorageClass::Function, pointee), &[array.ptr, index]),
        pointee,
    }
}
