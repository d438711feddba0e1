//! Statements that load, store, copy and compare.

use spirel_ir::spirv::{GlslStd450Op, MemoryAccess, Scope, StorageClass};
use spirel_ir::{ExtSet, Op, Operand, Value, Version};

use super::Uses;
use super::body::{Body, Pointer, Typed};
use super::contract::{Contract, Index};
use super::types::{Packing, Ty};

impl Body<'_, '_> {
    pub(super) fn any_access(&mut self) -> Option<()> {
        let pointer = self.any_pointer()?;
        self.access(&pointer);
        Some(())
    }

    /// Reads or writes through a pointer, or both, and keeps it for later use.
    pub(super) fn access(&mut self, pointer: &Pointer) {
        self.scope.pointers.push(pointer.clone());
        let writes = pointer.to.writable && self.program.one_in(2);
        if !writes || self.program.one_in(2) {
            self.read_some(pointer);
        }
        if writes {
            let part = self.some_part(pointer);
            self.store(&part);
        }
    }

    fn some_part(&mut self, pointer: &Pointer) -> Pointer {
        let (mut path, mut to) = (Vec::new(), pointer.to.clone());
        while !self.program.one_in(3)
            && let Some(index) = self.any_index(&to.pointee)
        {
            path.push(index);
            to = to.part(index);
        }
        self.chain(pointer, &path)
    }

    pub(super) fn read_some(&mut self, pointer: &Pointer) {
        let mut part = self.some_part(pointer);
        while !part.to.is_loadable() {
            part = self
                .any_part(&part)
                .unwrap_or_else(|| self.cast(&part, self.program.int(part.to.pointee.size)));
        }
        let loaded = self.load(&part);
        self.consume(loaded);
    }

    pub(super) fn load(&mut self, Pointer { value, to }: &Pointer) -> Typed {
        Typed { value: self.b.load(to.pointee.ir, *value, &memory(&[to])), ty: to.pointee.clone() }
    }

    /// Stores a new value to the whole pointee.
    pub(super) fn store(&mut self, pointer: &Pointer) -> Option<()> {
        let (to, count) = (&pointer.to, pointer.to.pointee.parts().len() as u32);
        if (1..=4).contains(&count) && self.program.one_in(3) {
            return (0..count).try_for_each(|at| {
                let part = self.chain(pointer, &[Index { first: at, last: at }]);
                self.store(&part)
            });
        }
        let value = self.value(&to.pointee, to.writes_tame)?;
        self.b.store(pointer.value, value, &memory(&[to]));
        Some(())
    }

    /// Declares a variable that holds pointers.
    pub(super) fn declare_holder(&mut self) -> Option<()> {
        let held: Vec<_> = (0..self.program.rng.u32(1..=2)).map(|_| self.passenger().ty).collect();
        let ty = (0..8).map(|_| self.program.random_type(2, &held)).find(|ty| ty.has_pointers())?;
        let class = self.program.pick(&[StorageClass::Function, StorageClass::Private]);
        let whole = self.whole(class, ty);
        let holder = self.object(whole)?;
        self.access(&holder);
        Some(())
    }

    /// A contract for one `pointee` in any memory.
    pub(super) fn anywhere(&mut self, pointee: Ty, writable: bool) -> Contract {
        let class = if self.program.sometimes(Uses::GENERIC, 3) {
            StorageClass::Generic
        } else {
            self.program.random_class()
        };
        Contract { align: pointee.align, writable, ..Contract::whole(class, pointee, false, self.depth) }
    }

    /// The target and the source of a copy. One is `one`, and the other is fresh, so they cannot overlap.
    fn copy_ends(&mut self, one: Pointer, other_type: Ty) -> Option<(Pointer, Pointer)> {
        let is_target = one.to.writable && self.program.one_in(2);
        let class =
            if other_type.is_numeric() { self.program.random_class() } else { StorageClass::Function };
        let tame = if is_target { one.to.writes_tame || other_type.has_floats() } else { one.to.reads_tame };
        let whole = Contract { reads_tame: tame, writes_tame: tame, ..self.whole(class, other_type.clone()) };
        let known = (self.scope.pointers.len(), self.program.roots.len());
        let other = self.object(Contract { raw: one.to.raw || other_type.is_dense(), ..whole })?;
        // If others could point to it, `one` might when this code runs again.
        self.scope.pointers.truncate(known.0);
        self.program.roots.truncate(known.1);
        let is_fresh = class != StorageClass::Input;
        let (to, from) = if is_target { (one, other) } else { (other, one) };
        (is_fresh && to.to.writable).then_some((to, from))
    }

    pub(super) fn copy(&mut self) -> Option<()> {
        let one = self.any_pointer()?;
        let packing = self.program.pick(&[Packing::Plain, Packing::Std430, Packing::Std140]);
        let ty = self.program.twin(&one.to.pointee, packing).unwrap_or(one.to.pointee.clone());
        let (to, from) = self.copy_ends(one, ty)?;
        let plain =
            |it: &Pointer| self.program.twin(&it.to.pointee, Packing::Plain).unwrap_or(it.to.pointee.clone());
        if plain(&to) != plain(&from) || !from.to.is_loadable() {
            return None;
        }
        let is_untyped = self.program.is_untyped(to.to.class) || self.program.is_untyped(from.to.class);
        let is_same = to.to.pointee == from.to.pointee;
        if !is_untyped && !self.program.one_in(3) {
            let operands = [&[to.value.into(), from.value.into()][..], &memory(&[&to.to, &from.to])].concat();
            self.b.emit(Op::CopyMemory, None, &operands);
        } else if is_same || self.b.module.version >= Version(1, 4) {
            let loaded = self.load(&from).value;
            let value =
                if is_same { loaded } else { self.b.op(Op::CopyLogical, to.to.pointee.ir, &[loaded]) };
            self.b.store(to.value, value, &memory(&[&to.to]));
        }
        self.read_some(&to);
        Some(())
    }

    pub(super) fn copy_bytes(&mut self) -> Option<()> {
        let one = self.any_pointer()?;
        let is_raw = one.to.raw;
        let ty = if is_raw && self.program.one_in(2) {
            self.program.random_type(2, &[])
        } else {
            one.to.pointee.clone()
        };
        let (to, from) = self.copy_ends(one, ty)?;
        if is_raw {
            let unit = self.program.pick(&[1, 2, 4, 4]);
            let (first, last) = self.narrowed(0, (to.to.after.min(from.to.after) / unit) as i32);
            let count = (last > 0).then(|| self.number_in(first, last))?;
            let size = self.b.binary_by(Op::IMul, count, unit.into());
            self.copy_sized(&to, &from, size);
        } else if !to.to.raw && !from.to.raw {
            self.copy_whole(&to, &from);
        }
        self.read_some(&to);
        Some(())
    }

    fn copy_sized(&mut self, to: &Pointer, from: &Pointer, size: Value) {
        let operands =
            [&[to.value.into(), from.value.into(), size.into()][..], &memory(&[&to.to, &from.to])].concat();
        self.b.emit(Op::CopyMemorySized, None, &operands);
    }

    /// Copies the bytes of a pointee, those of its pointers and padding too.
    pub(super) fn copy_whole(&mut self, to: &Pointer, from: &Pointer) {
        let (size, cell) = (to.to.pointee.size, self.program.random_int());
        if size > 0 && size.is_multiple_of(cell.size) && self.program.sometimes(Uses::CASTS, 3) {
            let cells = self.program.array(cell.clone(), size / cell.size, Packing::Plain);
            let (to, from) = (self.cast(to, cells.clone()), self.cast(from, cells));
            let value = self.load(&from).value;
            self.b.store(to.value, value, &memory(&[&to.to]));
        } else if size > 0 {
            self.copy_sized(to, from, self.b.u32(size));
        }
    }

    /// An extended instruction that stores through a pointer, which must therefore have its type.
    pub(super) fn whole_part(&mut self) -> Option<()> {
        let wanted = Some(self.anywhere(self.program.float(4), true));
        let wanted = wanted.filter(|it| !self.program.is_untyped(it.class))?;
        let (whole, number) = (self.pointer(&wanted)?, self.value(&wanted.pointee, true)?);
        self.b.ext(ExtSet::GLSL, GlslStd450Op::Modf as u32, wanted.pointee.ir, &[number, whole.value]);
        let value = self.load(&whole).value;
        self.observe_scalar(value, 4);
        Some(())
    }

    /// An atomic operation on a word that no other invocation touches.
    pub(super) fn atomic(&mut self) -> Option<()> {
        let wanted = self.anywhere(self.program.int(4), true);
        let word = self.pointer(&wanted)?;
        let mut args = [word.value, self.atomic_scope(), self.b.u32(0)].to_vec();
        let (op, extra) = self.program.pick(&[
            (Op::AtomicLoad, 0),
            (Op::AtomicIIncrement, 0),
            (Op::AtomicIDecrement, 0),
            (Op::AtomicStore, 1),
            (Op::AtomicExchange, 1),
            (Op::AtomicIAdd, 1),
            (Op::AtomicISub, 1),
            (Op::AtomicAnd, 1),
            (Op::AtomicOr, 1),
            (Op::AtomicXor, 1),
            (Op::AtomicUMax, 1),
            (Op::AtomicSMin, 1),
            (Op::AtomicCompareExchange, 1),
        ]);
        args.extend((0..extra).map(|_| self.number()));
        if op == Op::AtomicCompareExchange {
            let (condition, current, other) = (self.condition(), self.load(&word).value, self.number());
            args.insert(3, self.b.u32(0));
            args.push(self.b.select(condition, current, other));
        }
        if op == Op::AtomicStore {
            self.b.emit(op, None, &args.into_iter().map(Operand::Value).collect::<Vec<_>>());
        } else {
            let old = self.b.op(op, self.b.cx.u32_type(), &args);
            self.observe(old);
        }
        self.read_some(&word);
        Some(())
    }

    pub(super) fn atomic_scope(&self) -> Value {
        self.b.u32(if self.program.has(Uses::VULKAN_MEMORY) { Scope::QueueFamily } else { Scope::Device } as u32)
    }

    pub(super) fn select(&mut self) -> Option<()> {
        let selects_composites = self.b.module.version >= Version(1, 4);
        let first = Some(self.passenger()).filter(|it| selects_composites || !it.ty.is_composite())?;
        let (condition, second) = (self.condition(), self.value_like(&first));
        let value = self.b.select(condition, first.value, second);
        self.consume(Typed { value, ..first });
        Some(())
    }

    /// Compares two pointers for equality. Neither is the end of its object.
    pub(super) fn compare(&mut self) -> Option<()> {
        let left = self.any_pointer().filter(|it| it.to.pointee.size > 0)?;
        let left = self.loosened(left);
        let right = self.pointer(&left.to)?;
        let op = self.program.pick(&[Op::PtrEqual, Op::PtrNotEqual]);
        let truth =
            match self.program.one_in(3).then(|| self.address(left.value).zip(self.address(right.value))) {
                Some(Some((left, right))) => self.b.compare(Op::IEqual, left, right),
                _ => self.b.op(op, self.b.cx.bool_type(), &[left.value, right.value]),
            };
        self.observe_truth(truth);
        Some(())
    }
}

/// The memory operands of an access through these pointers.
fn memory(pointers: &[&Contract]) -> Vec<Operand> {
    let lacking = pointers.iter().any(|to| to.align < to.pointee.align);
    let align = pointers.iter().map(|to| to.align).min().filter(|_| lacking);
    align.into_iter().flat_map(|align| [MemoryAccess::ALIGNED.bits(), align]).map(Operand::Literal).collect()
}
