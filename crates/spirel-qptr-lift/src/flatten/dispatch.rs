//! Accessing memory through an indirect pointer: a switch around the access alone, with a direct
//! pointer in each arm.

use smallvec::SmallVec;
use spirel_ir::spirv::{Capability, Decoration, StorageClass};
use spirel_ir::{
    Attr, Attrs, Bound, Builder, Diagnostic, Inst, Op, Opcode, Operand, Operands, Traits, Type, Value, View,
    signed_steps,
};

use super::congruence::Congruence;
use super::constraints::is_copy;
use super::form::{Flat, divide_exactly};
use super::origin::{MAX_TARGETS, Origin};
use super::{Flattening, Outcome};
use crate::narrow;
use crate::object::Object;
use crate::place::{Place, Root, Term};
use crate::uses::{accessed_operands, writes};

/// The most buffers of one array that get an arm each.
const MAX_ELEMENT_ARMS: u64 = 256;

/// An instruction to be emitted once for each object that its pointers may reach.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct Operation {
    pub(super) op: Opcode,
    pub(super) ty: Option<Type>,
    pub(super) attrs: Attrs,
    pub(super) operands: Operands,
    /// Whether it goes to the tags that shadow the objects, and not to the objects.
    pub(super) on_shadows: bool,
}

/// One pointer among an operation's operands.
#[derive(Clone)]
pub(super) struct Pointer {
    pub(super) position: usize,
    pub(super) place: Place,
    /// What the place starts from, and where that may point.
    pub(super) root: Flat,
    pub(super) origin: Origin,
    /// The type that the instruction needs the pointer to have.
    pub(super) typed: Option<Type>,
}

impl Operation {
    pub(super) fn of(b: &Builder<'_>, inst: Inst) -> Self {
        let data = &b.function()[inst];
        Self { op: data.op, ty: data.ty, attrs: data.attrs, operands: b.operands(inst), on_shadows: false }
    }

    /// The type of its result, if it has one that can be used.
    pub(super) fn result(&self, cx: &spirel_ir::Context) -> Option<Type> {
        self.ty.filter(|&ty| cx[ty].op != Op::TypeVoid)
    }
}

impl Flattening<'_, '_> {
    pub(super) fn pointer(&self, b: &mut Builder<'_>, position: usize, place: Place) -> Pointer {
        let origin = self.provenance.of_place(self.cx, b.func(), &Place::at(place.root));
        Pointer { position, root: self.root_of(b, &place), origin, place, typed: None }
    }

    /// Makes the pointers of any other instruction direct.
    pub(super) fn redirect(&mut self, b: &mut Builder<'_>, inst: Inst) -> Outcome {
        let op = b.function()[inst].op;
        if op == Opcode::QTyped || b.function().is_debug_info(inst) {
            return Ok(());
        }
        let mut pointers: SmallVec<[Pointer; 2]> = SmallVec::new();
        for (position, operand) in b.operands(inst).into_iter().enumerate() {
            let Some(value) = operand.value() else { continue };
            if let View::Typed { ptr } = b.function().definition(value) {
                pointers.push(Pointer {
                    typed: Some(b.type_of(value)),
                    ..self.pointer(b, position, self.place(b, ptr))
                });
            } else if b.type_of(value) == Type::QPTR && position < accessed_operands(op) {
                pointers.push(self.pointer(b, position, self.place(b, value)));
            } else if b.type_of(value) == Type::QPTR && b.function().view(inst).address_base().is_none() {
                return Err("the instruction cannot take a logical pointer".into());
            }
        }
        let is_indirect = pointers.iter().any(|pointer| matches!(pointer.place.root, Root::Anchor(_)));
        if is_copy(op)
            && self.has_shadows()
            && pointers.len() == 2
            && pointers.iter().all(|it| self.may_hold_pointers(&it.origin))
        {
            self.access(b, &Operation { on_shadows: true, ..Operation::of(b, inst) }, &pointers)?;
        }
        if is_indirect {
            match self.access(b, &Operation::of(b, inst), &pointers)? {
                Some(value) => b.replace(inst, value),
                None => b.remove(inst),
            }
        }
        Ok(())
    }

    fn may_hold_pointers(&self, origin: &Origin) -> bool {
        origin.wide.is_some() || origin.objects().any(|object| self.provenance.holds_pointers(object))
    }

    /// Emits an operation for whichever objects its pointers point into.
    pub(super) fn access(
        &mut self,
        b: &mut Builder<'_>,
        operation: &Operation,
        pointers: &[Pointer],
    ) -> Outcome<Option<Value>> {
        // Mesa cannot compile a function that takes an empty struct, as a helper for this would.
        if self.stores_nothing(b, operation)? {
            return Ok(None);
        }
        let arms = pointers.iter().map(|it| {
            if it.origin.wide.is_some() { self.wide_objects().len() } else { it.origin.targets.len() }
        });
        match pointers {
            [only] if arms.clone().product::<usize>() > MAX_TARGETS => self.call_helper(b, operation, only),
            [to, from] if arms.product::<usize>() > 2 * MAX_TARGETS && is_copy(operation.op) => {
                self.copy_in_two_steps(b, operation, [to, from]).map(|()| None)
            }
            _ => self.dispatch(b, operation.clone(), pointers),
        }
    }

    fn stores_nothing(&mut self, b: &Builder<'_>, operation: &Operation) -> Outcome<bool> {
        let View::Store { value, .. } = View::of(operation.op, &operation.operands) else { return Ok(false) };
        let layout = self.layouts.of(b.type_of(value), None)?;
        Ok(crate::parts::is_empty(self.layouts, layout))
    }

    /// The objects that an operation may reach through a pointer, each with its root's offsets.
    fn candidates(&self, operation: &Operation, pointer: &Pointer) -> Vec<(Object, Congruence)> {
        let listed = pointer.origin.targets.iter().filter_map(|&(object, offsets)| Some((object?, offsets)));
        let wide = pointer
            .origin
            .wide
            .into_iter()
            .flat_map(|offsets| self.wide_objects().iter().map(move |&it| (it, offsets)));
        let is_written = pointer.position == 0 && pointer.typed.is_none() && writes(operation.op);
        let is_handle =
            operation.ty.is_some_and(|ty| self.cx[ty].holds(Traits::OPAQUE)) || pointer.typed.is_some();
        let is_possible = |&(object, _): &(Object, Congruence)| {
            let data = &self.survey.objects[object];
            let is_read_only =
                || data.is_read_only(self.cx) || data.has_throughout(self.cx, Decoration::NonWritable);
            let is_stray_handle =
                pointer.origin.wide.is_some() && data.class() == StorageClass::UniformConstant && !is_handle;
            let is_reached = matches!(pointer.place.root, Root::Object(_)) || self.can_reach(object);
            let lacks_length = operation.op == Opcode::QArrayLength && !data.is_open_ended(self.cx);
            is_reached && !(is_stray_handle || lacks_length || is_written && is_read_only())
        };
        let mut candidates: Vec<_> = listed.chain(wide).filter(is_possible).collect();
        let is_readable = |&(object, _): &(Object, Congruence)| !self.survey.objects[object].is_write_only();
        if !is_written && candidates.iter().any(is_readable) {
            candidates.retain(is_readable);
        }
        candidates
    }

    pub(super) fn dispatch(
        &mut self,
        b: &mut Builder<'_>,
        operation: Operation,
        pointers: &[Pointer],
    ) -> Outcome<Option<Value>> {
        let result = operation.result(self.cx);
        let Some((pointer, rest)) = pointers.split_first() else {
            let inst = b.emit(operation.op, operation.ty, &operation.operands);
            b.function_mut()[inst].attrs = operation.attrs;
            return Ok(result.map(|_| inst.into()));
        };
        let candidates = self.candidates(&operation, pointer);
        if candidates.is_empty() {
            return Ok(result.map(|ty| narrow::undefined(b, ty)));
        }
        if candidates.len() > 1
            && result.is_some_and(|ty| {
                self.cx[ty].holds(Traits::OPAQUE)
                    || self
                        .cx
                        .pointer_parts(ty)
                        .is_some_and(|(class, _)| class != StorageClass::PhysicalStorageBuffer)
            })
        {
            return Err(
                "an opaque value is read through a pointer that may point to several variables".into()
            );
        }
        let mut selector = pointer.root.tag;
        if candidates.iter().any(|&(object, _)| self.is_array_of_buffers(object)) {
            selector = b.rem_by(selector, 1 << self.tag_bits());
        }
        let tags: Vec<u32> = candidates.iter().map(|&(object, _)| Self::tag_of(Some(object))).collect();
        choose(b, selector, &tags, result, |b, arm| self.arm(b, &operation, pointer, rest, candidates[arm]))
    }

    fn arm(
        &mut self,
        b: &mut Builder<'_>,
        operation: &Operation,
        pointer: &Pointer,
        rest: &[Pointer],
        (object, offsets): (Object, Congruence),
    ) -> Outcome<Option<Value>> {
        if operation.on_shadows && !self.provenance.holds_pointers(object) {
            return Ok(None);
        }
        let variable = if operation.on_shadows { self.shadow(b, object)? } else { self.name(b, object) };
        let mut place = within(b, pointer, offsets);
        if pointer.origin.is_non_uniform {
            place.attrs = self.cx.with_attr(place.attrs, Attr::flag(Decoration::NonUniform));
        }
        let arms = self.pick_element(b, pointer, object, &mut place)?;
        let mut emit = |b: &mut Builder<'_>, place: &Place| {
            let (mut operation, ptr) = (operation.clone(), emit_place(b, variable, place));
            operation.operands[pointer.position] = match pointer.typed {
                Some(ty) => b.op(Opcode::QTyped, ty, &[ptr]).into(),
                None => ptr.into(),
            };
            self.dispatch(b, operation, rest)
        };
        let Some((count, element)) = arms.zip(place.element) else { return emit(b, &place) };
        choose(b, element, &(0..count).collect::<Vec<_>>(), operation.result(b.cx), |b, element| {
            place.element = Some(b.u32(element as u32));
            emit(b, &place)
        })
    }

    /// Sets which of an array of buffers a place is in. Returns their number if each needs its own
    /// arm, because invocations may differ and the module cannot index them that way.
    fn pick_element(
        &self,
        b: &mut Builder<'_>,
        pointer: &Pointer,
        object: Object,
        place: &mut Place,
    ) -> Outcome<Option<u32>> {
        let (cx, data) = (self.cx, &self.survey.objects[object]);
        let Some((_, length)) = data.descriptors(cx) else {
            place.element = None;
            return Ok(None);
        };
        if matches!(pointer.place.root, Root::Object(_)) {
            return Ok(None);
        }
        let from_tag = b.div_by(pointer.root.tag, 1 << self.tag_bits());
        let own = place.element.unwrap_or(b.u32(0));
        let own = b.zero_extend(cx.u32_type(), own);
        place.element = Some(b.add(own, from_tag));
        if !pointer.origin.is_chosen {
            return Ok(None);
        }
        let capability = match data.is_read_only(cx) {
            true => Capability::UniformBufferArrayNonUniformIndexing,
            false => Capability::StorageBufferArrayNonUniformIndexing,
        };
        if b.module.has_capability(capability) && b.module.has_capability(Capability::ShaderNonUniform) {
            place.attrs = cx.with_attr(place.attrs, Attr::flag(Decoration::NonUniform));
            return Ok(None);
        }
        let count = length
            .and_then(|length| cx.as_uint(length))
            .filter(|count| (1..=MAX_ELEMENT_ARMS).contains(count));
        let fault = || {
            Diagnostic::new("a pointer is chosen among the buffers of a large or unsized array")
                .with_note(format!("that needs the capabilities ShaderNonUniform and {capability:?}"))
        };
        count.map(|count| Some(count as u32)).ok_or_else(fault)
    }
}

/// A switch whose arms may fail, and whose result may have a type that is only for storage.
fn choose(
    b: &mut Builder<'_>,
    selector: Value,
    cases: &[u32],
    result: Option<Type>,
    mut arm: impl FnMut(&mut Builder<'_>, usize) -> Outcome<Option<Value>>,
) -> Outcome<Option<Value>> {
    if cases.len() == 1 {
        return arm(b, 0);
    }
    let mut outcome = Ok(());
    let value = b.switch(selector, cases, result.map(|ty| narrow::wide_type(b, ty)), |b, position| {
        let value = arm(b, position).map_err(|fault| outcome = Err(fault)).ok()??;
        Some(narrow::widen(b, value))
    });
    outcome.map(|()| result.zip(value).map(|(ty, value)| narrow::convert(b, ty, value)))
}

/// A pointer's place within one object, where its root is known to have the given offsets.
fn within(b: &mut Builder<'_>, pointer: &Pointer, offsets: Congruence) -> Place {
    let (place, all) = (&pointer.place, pointer.root.form.offsets);
    match offsets.modulus {
        0 => place.offset_by(offsets.residue),
        modulus if modulus == all.modulus || all.modulus == 0 => pointer.root.rebase(place),
        modulus => {
            let skipped = (offsets.residue - all.residue) / i64::from(all.modulus);
            let past = b.binary_by(Op::ISub, pointer.root.steps, skipped as u64);
            let steps = divide_exactly(b, past, modulus / all.modulus);
            place.offset_by(offsets.residue).indexed(Term::new(steps, modulus, Bound::None))
        }
    }
}

/// Spells out a direct pointer.
pub(super) fn emit_place(b: &mut Builder<'_>, variable: Value, place: &Place) -> Value {
    let mut ptr =
        place.element.map_or(variable, |element| b.op(Opcode::QElement, Type::QPTR, &[variable, element]));
    for term in &place.terms {
        ptr = b.index(
            ptr,
            term.value,
            term.stride >> term.shift,
            if term.shift == 0 { term.bound } else { Bound::None },
        );
    }
    ptr = signed_steps(place.offset).fold(ptr, |ptr, bytes| b.offset(ptr, bytes));
    if place.attrs != Attrs::NONE {
        let marked = b.emit(Opcode::QOffset, Some(Type::QPTR), &[ptr.into(), Operand::Literal(0)]);
        b.function_mut()[marked].attrs = place.attrs;
        ptr = marked.into();
    }
    b.matrix_pointer(ptr, place.matrix)
}
