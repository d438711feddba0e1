//! Atomics: on the declared type, on an integer cell, or as plain operations in private memory.

use smallvec::{SmallVec, smallvec};
use spirel_ir::spirv::{Capability, GlslStd450Op, MemoryModel, Scope, StorageClass};
use spirel_ir::{
    Builder, Diagnostic, ExtSet, Features, Inst, MemoryOperands, Op, Operands, Type, TypeKind, Value, View,
};

use super::access::Access;
use super::backing::Backing;
use super::chain::Typed;
use super::plan::Fallback;
use super::{Outcome, Storage};
use crate::object::Object;
use crate::place::Place;
use crate::uses::accessed_type;

/// An atomic instruction without its pointer.
struct Atomic {
    op: Op,
    ty: Type,
    /// The scope and the semantics.
    ordering: SmallVec<[Value; 3]>,
    /// The value, then any comparator.
    inputs: SmallVec<[Value; 2]>,
}

impl Storage<'_, '_> {
    pub(super) fn atomic(&mut self, b: &mut Builder<'_>, inst: Inst) -> Outcome {
        let View::Atomic { op, ptr, rest } = b.function().view(inst) else { return Ok(()) };
        let rest = rest.to_vec();
        let Some(object) = self.survey.root(b.func(), ptr) else {
            return self.unreachable_access(b, inst, ptr);
        };
        let scope = crate::index::Scope { cx: self.cx, module: b.module, function: b.function() };
        let ty = accessed_type(scope, inst).ok_or("an atomic has no value")?;
        let (ordering, inputs) = rest.split_at(rest.len().min(if is_compare_exchange(op) { 3 } else { 2 }));
        let atomic = Atomic { op, ty, ordering: ordering.into(), inputs: inputs.into() };
        let data = &self.survey.objects[object];
        if data.is_read_only(self.cx) && op != Op::AtomicLoad {
            return self.unreachable_access(b, inst, ptr);
        }
        let is_native =
            (data.is_shared() && !data.is_read_only(self.cx)) || data.class() == StorageClass::AtomicCounter;
        if is_native {
            self.require_atomics(b, object, ty)?;
            if let Some(typed) = self.typed_pointer(b, ptr, object, ty)? {
                b.function_mut().operands_mut(inst)[0] = typed.ptr.into();
                return Ok(());
            }
        }
        self.is_changed = true;
        let (access, layout) = self.open_access(b, inst, (ptr, object), ty, MemoryOperands::NONE)?;
        let old = if is_native {
            let cell = self.atomic_pointer(b, &access, self.layouts[layout].size)?;
            self.require_atomics(b, object, cell.pointee)?;
            atomic.on_cell(b, cell)?
        } else {
            let old = self.load(b, &access, layout)?;
            if op != Op::AtomicLoad {
                let new = atomic.apply(b, old)?;
                self.store(b, &access, layout, new)?;
            }
            old
        };
        if b.function()[inst].ty.is_some() {
            b.replace(inst, old)
        } else {
            b.remove(inst)
        }
        Ok(())
    }

    /// Refuses integer atomics of a width that the target lacks.
    fn require_atomics(&self, b: &mut Builder<'_>, object: Object, ty: Type) -> Outcome {
        let is_buffer = self.survey.objects[object].is_buffer();
        let feature = if is_buffer { Features::BUFFER_INT64_ATOMICS } else { Features::SHARED_INT64_ATOMICS };
        match self.cx.int_width(ty) {
            None | Some(32) => {}
            Some(64) if b.module.has_capability(Capability::Int64Atomics) => {}
            Some(64) if self.target.features.contains(feature) => {
                b.module.require_capability(Capability::Int64);
                b.module.require_capability(Capability::Int64Atomics);
            }
            Some(64) => {
                let fault = Diagnostic::new("the target has no 64-bit integer atomics");
                return Err(
                    fault.with_note(format!("they need the feature {}", feature.names().collect::<String>()))
                );
            }
            Some(width) => return Err(format!("Vulkan has no {width}-bit integer atomics").into()),
        }
        Ok(())
    }

    /// The backing, if it has an integer of `size` bytes at a place.
    pub(super) fn atomic_cell(&self, backing: &Backing, place: &Place, size: u32) -> Option<Backing> {
        let backing = Backing { cell: size, ..*backing };
        (self.fixed_cell(&backing, place).is_some() || self.cell_lanes(&backing, place).is_some())
            .then_some(backing)
    }

    fn atomic_pointer(&mut self, b: &mut Builder<'_>, access: &Access, size: u32) -> Outcome<Typed> {
        let own = self.backing(access.object)?;
        let backing = match (self.atomic_cell(&own, &access.place, size), self.fallback(access.object)?) {
            (Some(backing), _) => backing,
            (None, Fallback::View | Fallback::Replace) if size >= 4 => self.view(b, access.object, size)?,
            (None, _) => {
                let fault = Diagnostic::new(format!(
                    "a {}-bit atomic has no integer of its width to work on",
                    8 * size
                ));
                return Err(fault
                    .with_note("a variable without views can have atomics of only one width through casts"));
            }
        };
        self.cell_pointer(b, &backing, &access.place)
    }

    /// An atomic that orders nothing, at the widest scope that may share the object.
    pub(super) fn relaxed_atomic(
        &self,
        b: &mut Builder<'_>,
        object: Object,
        op: Op,
        cell: Typed,
        input: Option<Value>,
    ) -> Value {
        let scope = match self.survey.objects[object].is_buffer() {
            false => Scope::Workgroup,
            true if b.module.memory_model == MemoryModel::Vulkan => Scope::QueueFamily,
            true => Scope::Device,
        };
        let ordering = smallvec![b.u32(scope as u32), b.u32(0)];
        Atomic { op, ty: cell.pointee, ordering, inputs: input.into_iter().collect() }.emit(b, cell)
    }
}

fn is_compare_exchange(op: Op) -> bool {
    matches!(op, Op::AtomicCompareExchange | Op::AtomicCompareExchangeWeak)
}

impl Atomic {
    /// The same operation on the bits in an integer cell.
    fn emit(&self, b: &mut Builder<'_>, cell: Typed) -> Value {
        let inputs: SmallVec<[Value; 2]> =
            self.inputs.iter().map(|&input| b.bitcast(cell.pointee, input)).collect();
        let operands: Operands =
            [cell.ptr].iter().chain(&self.ordering).chain(&inputs).map(|&it| it.into()).collect();
        b.emit(self.op, (self.op != Op::AtomicStore).then_some(cell.pointee), &operands).into()
    }

    /// Runs it on an integer cell and gives the old value. Float arithmetic becomes a loop.
    fn on_cell(&self, b: &mut Builder<'_>, cell: Typed) -> Outcome<Value> {
        if !matches!(self.op, Op::AtomicFAddEXT | Op::AtomicFMinEXT | Op::AtomicFMaxEXT) {
            let old = self.emit(b, cell);
            return Ok(if self.op == Op::AtomicStore { old } else { b.bitcast(self.ty, old) });
        }
        let &[scope, semantics] = &self.ordering[..] else {
            return Err("an atomic has no scope or semantics".into());
        };
        let (relaxed, mut outcome) = (b.u32(0), Ok(()));
        let guess = b.op(Op::AtomicLoad, cell.pointee, &[cell.ptr, scope, relaxed]);
        let state = b.while_loop(
            &[guess, b.cx.bool(true).into()],
            |_, state| state[1],
            |b, state| {
                let old = b.bitcast(self.ty, state[0]);
                let new = self.apply(b, old).map_err(|fault| outcome = Err(fault)).unwrap_or(old);
                let new = b.bitcast(cell.pointee, new);
                let seen = b.op(
                    Op::AtomicCompareExchange,
                    cell.pointee,
                    &[cell.ptr, scope, semantics, relaxed, new, state[0]],
                );
                smallvec![seen, b.compare(Op::INotEqual, seen, state[0])]
            },
        );
        outcome.map(|()| b.bitcast(self.ty, state[0]))
    }

    /// The value that it leaves in memory that held `old`.
    fn apply(&self, b: &mut Builder<'_>, old: Value) -> Outcome<Value> {
        let is_integer = matches!(b.cx.kind(self.ty), TypeKind::Int { .. });
        let glsl = |b: &mut Builder<'_>, op: GlslStd450Op, input| {
            b.ext(ExtSet::GLSL, op as u32, self.ty, &[old, input])
        };
        Ok(match (self.op, &self.inputs[..]) {
            (Op::AtomicStore | Op::AtomicExchange, &[input]) => input,
            (Op::AtomicIIncrement, []) if is_integer => b.binary_by(Op::IAdd, old, 1),
            (Op::AtomicIDecrement, []) if is_integer => b.binary_by(Op::ISub, old, 1),
            (Op::AtomicIAdd, &[input]) => b.binary(Op::IAdd, old, input),
            (Op::AtomicISub, &[input]) => b.binary(Op::ISub, old, input),
            (Op::AtomicAnd, &[input]) => b.binary(Op::BitwiseAnd, old, input),
            (Op::AtomicOr, &[input]) => b.binary(Op::BitwiseOr, old, input),
            (Op::AtomicXor, &[input]) => b.binary(Op::BitwiseXor, old, input),
            (Op::AtomicFAddEXT, &[input]) => b.op(Op::FAdd, self.ty, &[old, input]),
            (Op::AtomicSMin, &[input]) => glsl(b, GlslStd450Op::SMin, input),
            (Op::AtomicSMax, &[input]) => glsl(b, GlslStd450Op::SMax, input),
            (Op::AtomicUMin, &[input]) => glsl(b, GlslStd450Op::UMin, input),
            (Op::AtomicUMax, &[input]) => glsl(b, GlslStd450Op::UMax, input),
            (Op::AtomicFMinEXT, &[input]) => glsl(b, GlslStd450Op::NMin, input),
            (Op::AtomicFMaxEXT, &[input]) => glsl(b, GlslStd450Op::NMax, input),
            (op, &[input, comparator]) if is_compare_exchange(op) => {
                let matches = b.compare(Op::IEqual, old, comparator);
                b.select(matches, input, old)
            }
            (op, _) => return Err(format!("Vulkan has no Op{op:?} on this type").into()),
        })
    }
}
