//! Statements that are defined for reasons that a contract cannot express.

use spirel_ir::spirv::{BuiltIn, Decoration, MemorySemantics, Scope, StorageClass};
use spirel_ir::{Attr, Attrs, Op, Operand, Value, Variable};

use super::Uses;
use super::body::{Body, Pointer, Typed};
use super::contract::{Contract, Index};
use super::types::Packing;

impl Body<'_, '_> {
    /// Any pointer, and how many pointees lie from it on.
    fn any_slice(&mut self) -> Option<(Pointer, i32)> {
        let mut start = self.any_pointer()?;
        if start.to.pointee.is_composite() && !self.program.one_in(4) {
            let first = Index { first: 0, last: 0 };
            start = (!start.to.pointee.parts().is_empty()).then(|| self.chain(&start, &[first]))?;
        }
        let count = start.to.after.checked_div(start.to.pointee.size)?.min(4);
        Some((start, count as i32))
    }

    /// Subtracts and orders two pointers into one slice, either of which may be its end.
    pub(super) fn measure(&mut self) -> Option<()> {
        let (start, count) = self.any_slice()?;
        let stride = start.to.pointee.size;
        let [left, right] = [(); 2].map(|()| {
            let (first, last) = self.narrowed(0, count);
            let steps = self.number_in(first, last);
            let moved = self.step_value(&start, steps, stride);
            let value = self.disguise(moved);
            self.with_stride(&Pointer { value, ..start.clone() }, stride).0
        });
        let ty = self.program.int(if self.program.has(Uses::INT64) {
            self.program.layout.pointer_size
        } else {
            4
        });
        let distance = self.b.op(Op::PtrDiff, ty.ir, &[left, right]);
        self.observe_scalar(distance, ty.size);
        let (left, right) = self.address(left).zip(self.address(right))?;
        let (is_before, bytes) =
            (self.b.compare(Op::ULessThan, left, right), self.b.binary(Op::ISub, left, right));
        self.observe_truth(is_before);
        self.observe_scalar(bytes, ty.size);
        Some(())
    }

    /// Walks a slice with a pointer, in either direction. An empty slice may dangle.
    pub(super) fn iterate(&mut self) -> Option<()> {
        let (mut start, count) = self.any_slice()?;
        let (stride, ty) = (start.to.pointee.size, self.program.pointer_to(start.to.clone()));
        let (first, last) = self.narrowed(0, count);
        let length = self.number_in(first, last);
        if self.program.one_in(3)
            && let Some(address) = self.address(start.value)
        {
            let nowhere = self.b.cx.scalar(self.b.type_of(address), start.to.pointee.align.into());
            let dangling = self.b.op(Op::ConvertUToPtr, ty.ir, &[nowhere.into()]);
            let is_empty = self.b.compare(Op::IEqual, length, self.b.u32(0));
            start.value = self.b.select(is_empty, dangling, start.value);
        }
        let (end, is_forward) = (self.step_value(&start, length, stride), !self.program.one_in(3));
        let (from, until, direction) =
            if is_forward { (start.value, end, 1) } else { (end, start.value, u32::MAX) };
        let element = start.to.moved(0, (count - 1) * stride as i32, stride);
        let test = |body: &mut Self, at: &[Typed]| {
            body.b.op(Op::PtrNotEqual, body.b.cx.bool_type(), &[at[0].value, until])
        };
        self.repeat(&[Typed { value: from, ty }], test, |body, at, _| {
            let next = body.step_value(
                &Pointer { value: at[0].value, to: element.clone() },
                body.b.u32(direction),
                stride,
            );
            body.access(&Pointer { value: if is_forward { at[0].value } else { next }, to: element });
            body.statements();
            vec![next]
        });
        Some(())
    }

    /// Goes from a part back to the whole.
    pub(super) fn container_of(&mut self) -> Option<()> {
        let whole = self.any_pointer()?;
        let at = self.any_index(&whole.to.pointee)?.first;
        let part = self.chain(&whole, &[Index { first: at, last: at }]);
        let part = Pointer { value: self.disguise(part.value), ..part };
        let offset = whole.to.pointee.parts()[at as usize].0;
        let start = self.step_value(&part, self.b.u32(offset.wrapping_neg()), 1);
        let whole = self.as_contract(
            &Pointer { value: start, ..part.clone() },
            Contract { class: part.to.class, ..whole.to },
        );
        self.access(&whole);
        Some(())
    }

    /// An enum whose variants overlap, and of which one holds a pointer.
    pub(super) fn tagged_union(&mut self) -> Option<()> {
        let (class, word) =
            (self.program.pick(&[StorageClass::Function, StorageClass::Private]), self.program.int(4));
        let (with_pointer, other) = (self.passenger(), self.program.random_type(1, &[]));
        let payloads = [with_pointer, Typed { value: self.value(&other, false)?, ty: other }];
        let variants =
            payloads.clone().map(|it| self.program.structure(vec![word.clone(), it.ty], Packing::Plain));
        let size = variants[0].size.max(variants[1].size);
        let cell = self.program.random_int();
        let cells = self.program.array(cell.clone(), size.div_ceil(cell.size), Packing::Plain);
        let declared =
            variants.iter().find(|it| it.size == size && self.program.one_in(2)).unwrap_or(&cells).clone();
        let storage = |body: &mut Self| {
            let value = body.declare(Variable::new(body.b.cx, class, declared.ir), Attrs::NONE);
            Pointer { value, to: Contract::whole(class, declared.clone(), false, body.depth) }
        };
        let mut union = storage(self);
        let write = |body: &mut Self, variant: usize| {
            let view = body.cast(&union, variants[variant].clone());
            let parts = [body.b.u32(variant as u32), body.value_like(&payloads[variant])];
            let value = body.b.construct(variants[variant].ir, &parts);
            body.b.store(view.value, value, &[]);
        };
        let first = self.program.rng.usize(..2);
        write(self, first);
        for variant in [1 - first, first] {
            let condition = self.condition();
            self.only_if(condition, |body| write(body, variant));
        }
        if self.program.has(Uses::COPIES) {
            let moved = storage(self);
            self.copy_whole(&moved, &union);
            union = moved;
        }
        let tag = self.cast(&union, word);
        let tag = self.load(&tag).value;
        for (variant, ty) in (0..).zip(variants) {
            let matches = self.b.compare(Op::IEqual, tag, self.b.u32(variant));
            self.only_if(matches, |body| {
                let view = body.cast(&union, ty);
                let payload = body.chain(&view, &[Index { first: 1, last: 1 }]);
                let payload = body.load(&payload);
                body.consume(payload);
            });
        }
        Some(())
    }

    /// A store that could reach read-only memory as far as analysis can tell, and never does.
    pub(super) fn guarded_store(&mut self) -> Option<()> {
        let ty = self.program.random_int();
        let writable = Contract { class: StorageClass::Generic, ..self.anywhere(ty, true) };
        let class =
            self.program.pick(&[StorageClass::Uniform, StorageClass::PushConstant, StorageClass::Input]);
        let read_only = self.pointer(&Contract { class, writable: false, ..writable.clone() })?;
        let (read_only, target) = (self.as_contract(&read_only, writable.clone()), self.pointer(&writable)?);
        let is_writable = self.condition();
        let either =
            Pointer { value: self.b.select(is_writable, target.value, read_only.value), to: writable };
        self.only_if(is_writable, |body| _ = body.store(&either));
        self.read_some(&either);
        Some(())
    }

    /// Atomic additions by all invocations to the words of one buffer.
    pub(super) fn count_together(&mut self) -> Option<()> {
        let (class, word) = (StorageClass::StorageBuffer, self.program.int(4));
        let declared = match self.program.sometimes(Uses::CASTS, 2) {
            true => self.program.vector(self.program.float(4), 4),
            false => self.program.array(word.clone(), 4, Packing::Std430),
        };
        let (block, attrs) =
            (self.program.block(&[(0, declared.ir)]), self.program.bind(class, 1, 16, false));
        let buffer = self.declare(Variable::new(self.b.cx, class, block), attrs);
        let value = self.chain_value(buffer, block, &[self.b.u32(0)], class, declared.ir);
        let whole = Pointer { value, to: Contract::whole(class, declared, false, 0) };
        let words = self.cast(&whole, self.program.array(word.clone(), 4, Packing::Std430));
        let counter = self.any_part(&words)?.value;
        let args = [self.disguise(counter), self.atomic_scope(), self.b.u32(0), self.number()];
        self.b.op(Op::AtomicIAdd, word.ir, &args);
        Some(())
    }

    /// Reads what the next invocation of the workgroup wrote, between two barriers.
    pub(super) fn exchange(&mut self) -> Option<()> {
        if self.scope.diverges || self.program.has(Uses::VULKAN_MEMORY) {
            return None;
        }
        let ty = self.program.random_type(2, &[]);
        let whole = self.whole(StorageClass::Workgroup, ty);
        let (own, array) = self.workgroup_array(whole)?;
        self.access(&own);
        self.statements();
        self.barrier();
        let id = self.built_in(BuiltIn::LocalInvocationId);
        let next = self.b.add(id, self.b.u32(1));
        let next = self.b.rem_by(next, self.program.local_size);
        let (_, array_type) = self.b.cx.pointer_parts(self.b.type_of(array))?;
        let value = self.chain_value(array, array_type, &[next], own.to.class, own.to.pointee.ir);
        self.read_some(&Pointer { value, to: own.to });
        self.barrier();
        Some(())
    }

    fn barrier(&mut self) {
        let semantics = MemorySemantics::ACQUIRE_RELEASE | MemorySemantics::WORKGROUP_MEMORY;
        let operands = [Scope::Workgroup as u32, Scope::Workgroup as u32, semantics.bits()];
        self.b.emit(Op::ControlBarrier, None, &operands.map(|it| Operand::Value(self.b.u32(it))));
    }

    /// A matrix that its enclosing member lays out, seen by column, by lane and as raw words.
    pub(super) fn laid_out_matrix(&mut self) -> Option<()> {
        let (cx, class, float) = (self.b.cx, StorageClass::StorageBuffer, self.program.float(4));
        let (rows, columns) = (self.program.rng.u32(2..=4), self.program.rng.i32(2..=4));
        let column = self.program.vector(float.clone(), rows);
        let matrix = cx.matrix(column.ir, columns as u32);
        let order = self.program.pick(&[Decoration::RowMajor, Decoration::ColMajor]);
        let layout = [
            Attr::number(Decoration::Offset, 0),
            Attr::flag(order),
            Attr::number(Decoration::MatrixStride, 16),
        ];
        let holder = cx.struct_type([matrix], cx.attrs(layout.map(|attr| attr.on_member(0))));
        let block = self.program.block(&[(0, self.program.runtime_array(holder, 64))]);
        let attrs = self.program.bind(class, 1, 64 * self.program.invocations(), true);
        let buffer: Value = self.b.module.add_global(Variable::new(cx, class, block).typed(attrs)).into();
        let (zero, own) = (self.b.u32(0), self.built_in(BuiltIn::GlobalInvocationId));
        let [one, other] = [(); 2].map(|()| {
            let index = self.number_in(0, columns - 1);
            self.b.op(Op::AccessChain, cx.pointer(class, column.ir), &[buffer, zero, own, zero, index])
        });
        let condition = self.condition();
        let chosen = if self.program.has(Uses::CHOICES) { self.b.select(condition, one, other) } else { one };
        let new = self.value(&column, true)?;
        self.b.store(other, new, &[]);
        let value = self.b.load(column.ir, chosen, &[]);
        self.consume(Typed { value, ty: column.clone() });
        let whole = self.b.op(Op::AccessChain, cx.pointer(class, matrix), &[buffer, zero, own, zero]);
        if self.program.has(Uses::CASTS) {
            let words = self.program.array(self.program.int(4), 16, Packing::Plain);
            let value = self.cast_value(whole, class, &words);
            // The copy keeps a later cast from folding back to `whole`, which remembers its layout.
            let value = self.b.op(Op::CopyObject, self.b.type_of(value), &[value]);
            self.access(&Pointer { value, to: Contract::whole(class, words, true, 0) });
        }
        let loaded = self.b.load(matrix, whole, &[]);
        let value = self.b.extract(loaded, 1);
        self.consume(Typed { value, ty: column });
        Some(())
    }
}
