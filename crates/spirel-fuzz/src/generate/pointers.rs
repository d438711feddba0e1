//! Finding a pointer that meets a contract, and deriving one pointer from another.

use spirel_ir::spirv::StorageClass;
use spirel_ir::{Op, Operand, Type, Value};

use super::Uses;
use super::body::{Body, Pointer};
use super::contract::{Contract, Index};
use super::types::{Kind, Packing, Ty};

/// A way from one pointer to another that is known, before anything is emitted, to meet a contract.
#[derive(Clone, Debug)]
enum Route {
    Chain(Vec<Index>),
    /// A cast, and a move by `stride` times some number from `first` to `last`.
    Pun {
        first: i32,
        last: i32,
        stride: u32,
    },
}

impl Body<'_, '_> {
    /// Any pointer that is not null.
    pub(super) fn any_pointer(&mut self) -> Option<Pointer> {
        let old = match self.program.rng.u32(..6) {
            0 => None,
            1 => self.program.pick_recent(&self.program.roots.clone()).map(|root| self.share_of(&root)),
            _ => self.program.pick_recent(&self.scope.pointers),
        };
        let mut pointer = old.or_else(|| self.any_object())?;
        for _ in 0..self.program.rng.u32(..=3) {
            pointer = self.derive(&pointer).unwrap_or(pointer);
        }
        self.scope.pointers.push(pointer.clone());
        Some(pointer)
    }

    fn any_object(&mut self) -> Option<Pointer> {
        let extras = if self.program.one_in(6) { vec![self.program.boolean()] } else { Vec::new() };
        let (class, ty) = (self.program.random_class(), self.program.random_type(2, &extras));
        let whole = self.whole(class, ty);
        self.object(whole)
    }

    fn derive(&mut self, pointer: &Pointer) -> Option<Pointer> {
        let Contract { pointee, before, after, raw, .. } = &pointer.to;
        match self.program.rng.u32(..9) {
            0..=2 => self.any_part(pointer),
            3 | 4 if *raw && self.program.has(Uses::CASTS) => {
                let depth = self.program.rng.u32(..=2);
                let ty = self.program.random_type(depth, &[]);
                (ty.size <= *after).then(|| self.cast(pointer, ty))
            }
            5 | 6 if pointee.size > 0 && self.program.has(Uses::STEPS) => {
                let is_bytewise = *raw && self.program.sometimes(Uses::CASTS, 3);
                let stride =
                    if is_bytewise { self.program.pick(&[1, 2, 3, 4, 4, 8, 12]) } else { pointee.size };
                let (first, last) =
                    self.narrowed(-((before / stride) as i32), ((after - pointee.size) / stride) as i32);
                Some(self.step(pointer, first, last, stride))
            }
            7 if self.program.has(Uses::GENERIC) => Some(
                self.as_contract(pointer, Contract { class: StorageClass::Generic, ..pointer.to.clone() }),
            ),
            8 => Some(Pointer { value: self.disguise(pointer.value), ..pointer.clone() }),
            _ => None,
        }
    }

    /// Part of a range: often one number, so that it is a constant.
    pub(super) fn narrowed(&mut self, first: i32, last: i32) -> (i32, i32) {
        let [one, other] = [(); 2].map(|()| self.program.rng.i32(first..=last));
        self.program.pick(&[(one, one), (one, one), (one.min(other), one.max(other)), (first, last)])
    }

    /// An index into a composite type, unless it has no parts.
    pub(super) fn any_index(&mut self, ty: &Ty) -> Option<Index> {
        let (first, last) = self.narrowed(0, ty.parts().len().checked_sub(1)? as i32);
        let last = if matches!(ty.kind, Kind::Struct(_)) { first } else { last };
        Some(Index { first: first as u32, last: last as u32 })
    }

    pub(super) fn any_part(&mut self, pointer: &Pointer) -> Option<Pointer> {
        let index = self.any_index(&pointer.to.pointee)?;
        Some(self.chain(pointer, &[index]))
    }

    /// The same pointer under a contract that asks less, which others can meet more easily.
    pub(super) fn loosened(&mut self, pointer: Pointer) -> Pointer {
        let (program, mut to) = (&mut *self.program, pointer.to.clone());
        if !program.one_in(3) {
            let count = program.pick(&[1, 1, 2, 4]);
            (to.before, to.after) = (0, to.after.min(count * to.pointee.size));
        }
        to.align = to.align.min(if program.sometimes(Uses::CASTS, 8) { 1 } else { to.pointee.align });
        if program.sometimes(Uses::GENERIC, 2) {
            to.class = StorageClass::Generic;
        }
        to.writable &= !program.one_in(4);
        to.reads_tame &= to.pointee.has_floats();
        to.writes_tame |= program.sometimes(Uses::FLOATS, 3);
        to.nullable |= program.sometimes(Uses::NULL, 4);
        to.depth = program.pick(&[to.depth, self.depth]);
        self.as_contract(&pointer, to)
    }

    /// A pointer that meets `wanted` and is not null.
    pub(super) fn pointer(&mut self, wanted: &Contract) -> Option<Pointer> {
        let fresh = if self.program.one_in(3) { self.fresh(wanted) } else { None };
        let (source, route) = fresh.or_else(|| self.known(wanted)).or_else(|| self.fresh(wanted))?;
        let pointer = match route {
            Route::Chain(path) => self.chain(&source, &path),
            Route::Pun { first, last, stride } => {
                let cast = self.cast(&source, wanted.pointee.clone());
                self.step(&cast, first, last, stride)
            }
        };
        Some(self.as_contract(&pointer, wanted.clone()))
    }

    /// A pointer in scope or a global from which `wanted` can be reached, with the way there.
    fn known(&mut self, wanted: &Contract) -> Option<(Pointer, Route)> {
        let (mut pointers, mut roots) = (self.scope.pointers.clone(), self.program.roots.clone());
        self.program.rng.shuffle(&mut pointers);
        self.program.rng.shuffle(&mut roots);
        let in_scope =
            pointers.into_iter().find_map(|it| self.route(&it.to, wanted).map(|route| (it, route)));
        in_scope.or_else(|| {
            roots.iter().find_map(|it| self.route(&it.to, wanted).map(|route| (self.share_of(it), route)))
        })
    }

    /// A fresh object that is likely to have room for `wanted`, with the way there.
    fn fresh(&mut self, wanted: &Contract) -> Option<(Pointer, Route)> {
        let class =
            if wanted.class == StorageClass::Generic { self.program.random_class() } else { wanted.class };
        let depth = if class == StorageClass::Function { self.depth } else { 0 };
        let is_punned = wanted.raw && self.program.sometimes(Uses::CASTS, 2);
        let element = if is_punned { self.program.random_type(1, &[]) } else { wanted.pointee.clone() };
        let count = [wanted.before, wanted.after].map(|bytes| bytes.div_ceil(element.size.max(1)));
        let mut ty = match count[0] + count[1] + self.program.pick(&[0, 0, 1, 2]) {
            0 | 1 => element,
            count => self.program.array(element, count, Packing::Plain),
        };
        if self.program.one_in(4) {
            let members = vec![self.program.random_type(0, &[]), ty];
            ty = self.program.structure(members, Packing::Plain);
        }
        let tame = wanted.reads_tame || (wanted.writes_tame && self.program.one_in(2));
        let whole = Contract::whole(class, ty, tame, depth);
        let raw = whole.raw || (wanted.raw && (is_punned || !wanted.pointee.is_dense()));
        let is_read_only =
            matches!(class, StorageClass::Uniform | StorageClass::PushConstant | StorageClass::Input);
        if depth > wanted.depth || whole.after > 256 || (wanted.writable && is_read_only) {
            return None;
        }
        let object = self.object(Contract { raw, ..whole })?;
        let route = (0..4).find_map(|_| self.route(&object.to, wanted))?;
        Some((object, route))
    }

    fn route(&mut self, from: &Contract, wanted: &Contract) -> Option<Route> {
        let mut paths = Vec::new();
        self.find_paths(from, wanted, &mut Vec::new(), &mut paths);
        let chain = self.program.pick_recent(&paths).map(Route::Chain);
        let pun = self.pun(from, wanted);
        if self.program.one_in(4) { pun.or(chain) } else { chain.or(pun) }
    }

    fn find_paths(
        &mut self,
        from: &Contract,
        wanted: &Contract,
        path: &mut Vec<Index>,
        found: &mut Vec<Vec<Index>>,
    ) {
        if from.meets(wanted) {
            found.push(path.clone());
        }
        let indices = match &from.pointee.kind {
            _ if from.pointee.size < wanted.pointee.size => Vec::new(),
            Kind::Struct(members) => {
                (0..members.len() as u32).map(|at| Index { first: at, last: at }).collect()
            }
            _ => self.any_index(&from.pointee).into_iter().collect(),
        };
        for index in indices {
            path.push(index);
            self.find_paths(&from.part(index), wanted, path, found);
            path.pop();
        }
    }

    fn pun(&mut self, from: &Contract, wanted: &Contract) -> Option<Route> {
        let stride = wanted.align as i32;
        let mut first = -(from.before as i32 - wanted.before as i32).div_euclid(stride);
        let mut last = (from.after as i32 - wanted.after as i32).div_euclid(stride);
        if !self.program.has(Uses::STEPS) {
            (first, last) = (first.max(0), last.min(0));
        }
        let fits = from.raw && from.allows(wanted) && from.align >= wanted.align && first <= last;
        let (first, last) = (fits && self.program.has(Uses::CASTS)).then(|| self.narrowed(first, last))?;
        Some(Route::Pun { first, last, stride: wanted.align })
    }

    pub(super) fn chain(&mut self, pointer: &Pointer, path: &[Index]) -> Pointer {
        let mut to = path.iter().fold(pointer.to.clone(), |to, &index| to.part(index));
        if path.iter().all(|index| index.last == 0)
            && (path.is_empty() || self.program.sometimes(Uses::CASTS, 4))
        {
            return self.as_contract(pointer, to);
        }
        if !self.program.is_untyped(to.class) && self.program.sometimes(Uses::GENERIC, 8) {
            to.class = StorageClass::Generic;
        }
        let indices: Vec<_> = path.iter().map(|it| self.number_in(it.first as i32, it.last as i32)).collect();
        Pointer {
            value: self.chain_value(pointer.value, pointer.to.pointee.ir, &indices, to.class, to.pointee.ir),
            to,
        }
    }

    /// An access chain from a `base_type` to a `part`.
    pub(super) fn chain_value(
        &mut self,
        base: Value,
        base_type: Type,
        indices: &[Value],
        class: StorageClass,
        part: Type,
    ) -> Value {
        let op = self.program.pick(&[Op::AccessChain, Op::AccessChain, Op::InBoundsAccessChain]);
        let op = if self.program.is_untyped(class) { Op::UntypedAccessChainKHR } else { op };
        self.any_chain(op, self.program.pointer_type(class, part, None), base_type, base, indices)
    }

    fn any_chain(&mut self, op: Op, ty: Type, base_type: Type, base: Value, indices: &[Value]) -> Value {
        let named =
            matches!(op, Op::UntypedAccessChainKHR | Op::UntypedPtrAccessChainKHR).then(|| base_type.into());
        let operands: Vec<Operand> =
            named.into_iter().chain([base].iter().chain(indices).map(|&it| it.into())).collect();
        self.b.emit(op, Some(ty), &operands).into()
    }

    pub(super) fn cast(&mut self, pointer: &Pointer, pointee: Ty) -> Pointer {
        self.as_contract(pointer, Contract { pointee, ..pointer.to.clone() })
    }

    /// The same address under another contract.
    pub(super) fn as_contract(&mut self, pointer: &Pointer, to: Contract) -> Pointer {
        Pointer { value: self.cast_value(pointer.value, to.class, &to.pointee), to }
    }

    pub(super) fn cast_value(&mut self, value: Value, class: StorageClass, pointee: &Ty) -> Value {
        self.b.bitcast(self.program.pointer_type(class, pointee.ir, None), value)
    }

    fn step(&mut self, pointer: &Pointer, first: i32, last: i32, stride: u32) -> Pointer {
        if (first, last) == (0, 0) {
            return pointer.clone();
        }
        let (count, bytes) = (self.number_in(first, last), stride as i32);
        Pointer {
            value: self.step_value(pointer, count, stride),
            to: pointer.to.moved(first * bytes, last * bytes, stride),
        }
    }

    /// The address `count` strides on, of the same type, in any of the ways to say so.
    pub(super) fn step_value(&mut self, pointer: &Pointer, mut count: Value, stride: u32) -> Value {
        let (class, ty) = (pointer.to.class, self.b.type_of(pointer.value));
        if self.program.one_in(6)
            && let Some(address) = self.address(pointer.value)
        {
            let count = self.b.sign_extend(self.b.type_of(address), count);
            let bytes = self.b.binary_by(Op::IMul, count, stride.into());
            let address = self.b.add(address, bytes);
            return self.b.op(Op::ConvertUToPtr, ty, &[address]);
        }
        if self.program.sometimes(Uses::INT64, 3) {
            count = self.b.sign_extend(self.program.int(8).ir, count);
        }
        let (base, unit) = self.with_stride(pointer, stride);
        let op = self.program.pick(&[Op::PtrAccessChain, Op::InBoundsPtrAccessChain]);
        let op = if self.program.is_untyped(class) { Op::UntypedPtrAccessChainKHR } else { op };
        let moved = self.any_chain(op, self.b.type_of(base), unit, base, &[count]);
        self.b.bitcast(ty, moved)
    }

    /// The same address as a pointer that steps by `stride`, and its pointee.
    pub(super) fn with_stride(&mut self, pointer: &Pointer, stride: u32) -> (Value, Type) {
        let (program, Contract { class, pointee, .. }) = (&mut *self.program, &pointer.to);
        let cell = program.int(if program.has(Uses::INT8) { 1 } else { 4 });
        let unit = match stride / cell.size {
            _ if stride == pointee.size || !stride.is_multiple_of(cell.size) => pointee.clone(),
            1 => cell,
            count => program.array(cell, count, Packing::Plain),
        };
        let declared = (unit.size != stride || program.is_untyped(*class)).then_some(stride);
        (self.b.bitcast(program.pointer_type(*class, unit.ir, declared), pointer.value), unit.ir)
    }
}
