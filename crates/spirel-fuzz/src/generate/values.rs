//! Making values of a given type, and making the program's result depend on values.

use spirel_ir::spirv::Decoration;
use spirel_ir::{Attr, Const, Op, Operand, Value};

use super::body::{Body, Pointer, Typed};
use super::contract::{Contract, TAME_BITS, TAME_MASK};
use super::types::{Kind, Packing, Shape, Ty};
use super::{Program, Uses};

impl Program<'_> {
    /// Random bits. Wild ones often make a NaN or a denormal.
    pub(super) fn bits(&mut self, tame: bool) -> u64 {
        let bytes =
            [(); 8].map(|()| if self.one_in(3) { self.pick(&[0, 0x7f, 0xff]) } else { self.rng.u8(..) });
        let bits = u64::from_le_bytes(bytes);
        if tame { bits & !TAME_MASK | TAME_BITS } else { bits }
    }

    /// A constant, unless the type holds a pointer that cannot be one.
    pub(super) fn constant(&mut self, ty: &Ty, tame: bool) -> Option<Value> {
        let cx = self.cx;
        Some(match &ty.kind {
            Kind::Bool => cx.bool(self.rng.bool()).into(),
            Kind::Int | Kind::Float => cx.scalar(ty.ir, self.bits(tame || ty.kind == Kind::Float)).into(),
            Kind::Pointer(_) if cx.int_width(ty.ir).is_some() => return None,
            Kind::Pointer(wanted) => {
                let address = self.constant_address(wanted);
                address.or(wanted.nullable.then(|| cx.null(ty.ir).into()))?
            }
            _ if !tame && !ty.has_pointers() && self.one_in(8) => cx.null(ty.ir).into(),
            _ => {
                let parts =
                    ty.parts().into_iter().map(|(_, part)| self.constant(&part, tame).map(Operand::Value));
                let parts = parts.collect::<Option<Vec<_>>>()?;
                cx.intern_const(Op::ConstantComposite, ty.ir, &parts, Default::default(), 0).into()
            }
        })
    }

    /// A specialization constant that the job overrides.
    pub(super) fn specialized(&mut self, default: u32, chosen: u32) -> Const {
        let id = self.job.spec.len() as u32;
        self.job.spec.insert(id, chosen);
        let attrs = self.cx.attrs([Attr::number(Decoration::SpecId, id)]);
        self.cx.intern_const(Op::SpecConstant, self.cx.u32_type(), &[Operand::Literal(default)], attrs, 0)
    }
}

impl Body<'_, '_> {
    pub(super) fn number(&mut self) -> Value {
        let number = self.program.pick_recent(&self.scope.numbers).expect("a function starts with a number");
        let shift = self.program.rng.u64(..4) * 5;
        self.b.binary_by(Op::ShiftRightLogical, number, shift)
    }

    /// A number from `first` to `last` that is known only at run time, unless they are equal.
    pub(super) fn number_in(&mut self, first: i32, last: i32) -> Value {
        if first == last {
            return self.b.u32(first as u32);
        }
        let number = self.number();
        let beyond_first = self.b.rem_by(number, first.abs_diff(last) + 1);
        self.b.add(beyond_first, self.b.u32(first as u32))
    }

    pub(super) fn condition(&mut self) -> Value {
        let bit = self.number_in(0, 1);
        self.b.compare(Op::IEqual, bit, self.b.u32(0))
    }

    pub(super) fn value(&mut self, ty: &Ty, tame: bool) -> Option<Value> {
        if (ty.size > 32 || self.program.one_in(5))
            && let Some(constant) = self.program.constant(ty, tame)
        {
            return Some(constant);
        }
        match &ty.kind {
            Kind::Bool => Some(self.condition()),
            Kind::Int | Kind::Float => Some(self.scalar(ty, tame || ty.kind == Kind::Float)),
            Kind::Pointer(wanted) if wanted.nullable && self.program.one_in(3) => {
                Some(self.b.cx.null(ty.ir).into())
            }
            Kind::Pointer(wanted) => {
                let pointer = self.pointer(wanted)?.value;
                if self.b.cx.int_width(ty.ir).is_some() { self.address(pointer) } else { Some(pointer) }
            }
            _ => self.composite(ty, tame),
        }
    }

    fn scalar(&mut self, ty: &Ty, tame: bool) -> Value {
        let number = self.number();
        let mut bits = self.b.zero_extend(self.program.int(ty.size).ir, number);
        if ty.size == 8 {
            bits = self.b.binary_by(Op::IMul, bits, self.program.rng.u64(..) | 1);
        }
        if tame {
            bits = self.b.binary_by(Op::BitwiseAnd, bits, !TAME_MASK);
            bits = self.b.binary_by(Op::BitwiseOr, bits, TAME_BITS);
        }
        self.b.bitcast(ty.ir, bits)
    }

    fn composite(&mut self, ty: &Ty, tame: bool) -> Option<Value> {
        let parts = ty.parts();
        let known = self.scope.composites.iter().rfind(|known| known.ty == *ty && !tame && !parts.is_empty());
        if let Some(known) = known.map(|known| known.value) {
            let index = self.program.rng.usize(..parts.len());
            let operands =
                [self.value(&parts[index].1, tame)?.into(), known.into(), Operand::Literal(index as u32)];
            return Some(self.b.emit(Op::CompositeInsert, Some(ty.ir), &operands).into());
        }
        let parts = parts.iter().map(|(_, part)| self.value(part, tame)).collect::<Option<Vec<_>>>()?;
        if self.program.one_in(4) {
            let insert = |whole: Value, (index, part): (u32, Value)| {
                let operands = [part.into(), whole.into(), Operand::Literal(index)];
                self.b.emit(Op::CompositeInsert, Some(ty.ir), &operands).into()
            };
            return Some((0..).zip(parts).fold(self.program.cx.undef(ty.ir).into(), insert));
        }
        Some(self.b.construct(ty.ir, &parts))
    }

    /// A value to pass along an edge or to a function, of a type that others may have too.
    pub(super) fn passenger(&mut self) -> Typed {
        let number = Typed { value: self.number(), ty: self.program.int(4) };
        let Some(pointer) = self.any_pointer().filter(|_| !self.program.one_in(5)) else { return number };
        let pointer = self.loosened(pointer);
        let mut pointer = Typed { value: pointer.value, ty: self.program.pointer_to(pointer.to) };
        if self.program.one_in(5)
            && let Some(address) = self.address(pointer.value)
        {
            let ty = Shape { ir: self.b.type_of(address), ..Shape::clone(&pointer.ty) };
            pointer = Typed { value: address, ty: ty.into() };
        }
        if !self.program.sometimes(Uses::STORED_POINTERS, 4) {
            return pointer;
        }
        let ty = self.program.structure(vec![pointer.ty, number.ty], Packing::Plain);
        Typed { value: self.b.construct(ty.ir, &[pointer.value, number.value]), ty }
    }

    /// Another value of a passenger's type, or else the passenger.
    pub(super) fn value_like(&mut self, passenger: &Typed) -> Value {
        self.value(&passenger.ty, false).unwrap_or(passenger.value)
    }

    /// Makes the checksum depend on a value or on what it points to, and keeps it for later use.
    pub(super) fn consume(&mut self, Typed { value, ty }: Typed) {
        match &ty.kind {
            Kind::Bool => self.observe_truth(value),
            Kind::Int | Kind::Float => self.observe_scalar(value, ty.size),
            Kind::Pointer(to) if self.b.cx.int_width(ty.ir).is_some() => {
                let ty = self.program.pointer_to(to.clone());
                let value = self.b.op(Op::ConvertUToPtr, ty.ir, &[value]);
                self.consume(Typed { value, ty });
            }
            Kind::Pointer(to) if to.nullable => {
                let is_set =
                    self.b.op(Op::PtrNotEqual, self.b.cx.bool_type(), &[value, self.b.cx.null(ty.ir).into()]);
                let ty = self.program.pointer_to(Contract { nullable: false, ..to.clone() });
                self.only_if(is_set, |body| body.consume(Typed { value, ty }));
            }
            Kind::Pointer(to) => self.access(&Pointer { value, to: to.clone() }),
            _ => {
                let mut parts: Vec<_> = (0..).zip(ty.parts()).collect();
                self.program.rng.shuffle(&mut parts);
                for (index, (_, part)) in parts.into_iter().take(2) {
                    let value = self.b.extract(value, index);
                    self.consume(Typed { value, ty: part });
                }
                self.scope.composites.push(Typed { value, ty });
            }
        }
    }

    pub(super) fn observe_truth(&mut self, truth: Value) {
        let number = self.b.select(truth, self.b.u32(1), self.b.u32(0));
        self.observe(number);
    }

    pub(super) fn observe_scalar(&mut self, value: Value, size: u32) {
        let mut bits = self.b.bitcast(self.program.int(size).ir, value);
        if size == 8 {
            bits = self.b.binary_by(Op::UMod, bits, 0xffff_fffb);
        }
        let number = self.b.zero_extend(self.b.cx.u32_type(), bits);
        self.observe(number);
    }
}
