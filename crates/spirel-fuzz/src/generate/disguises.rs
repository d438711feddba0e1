//! Detours that give back the pointer that went in.

use spirel_ir::spirv::StorageClass;
use spirel_ir::{Attrs, Op, Type, Value, Variable};

use super::Uses;
use super::body::Body;

impl Body<'_, '_> {
    /// A pointer as an integer, if the program does that and has an integer of the size.
    pub(super) fn address(&mut self, pointer: Value) -> Option<Value> {
        let ty = self.address_type()?;
        Some(self.b.op(Op::ConvertPtrToU, ty, &[pointer]))
    }

    fn address_type(&self) -> Option<Type> {
        let size = self.program.layout.pointer_size;
        let needs = if size == 8 { Uses::ADDRESSES | Uses::INT64 } else { Uses::ADDRESSES };
        self.program.has(needs).then(|| self.program.int(size).ir)
    }

    pub(super) fn disguise(&mut self, pointer: Value) -> Value {
        let ty = self.b.type_of(pointer);
        let disguised = match self.program.rng.u32(..8) {
            0 | 1 => self.address(pointer).map(|address| self.b.op(Op::ConvertUToPtr, ty, &[address])),
            2 => self.through_bits(pointer),
            3 => self.through_generic(pointer),
            4 => self.through_punned_memory(pointer),
            _ => self.program.has(Uses::STORED_POINTERS).then(|| self.through_memory(pointer, ty)),
        };
        disguised.unwrap_or_else(|| self.b.op(Op::CopyObject, ty, &[pointer]))
    }

    /// Stores a value and loads a `ty` from the same bytes.
    fn through_memory(&mut self, value: Value, ty: Type) -> Value {
        let class = self.program.pick(&[StorageClass::Function, StorageClass::Private]);
        let slot = self.declare(Variable::new(self.b.cx, class, self.b.type_of(value)), Attrs::NONE);
        self.b.store(slot, value, &[]);
        let view = self.b.bitcast(self.b.cx.pointer(class, ty), slot);
        self.b.load(ty, view, &[])
    }

    fn through_punned_memory(&mut self, pointer: Value) -> Option<Value> {
        let integer =
            self.address_type().filter(|_| self.program.has(Uses::STORED_POINTERS | Uses::CASTS))?;
        let ty = self.b.type_of(pointer);
        if self.program.one_in(2) {
            let address = self.address(pointer)?;
            return Some(self.through_memory(address, ty));
        }
        let address = self.through_memory(pointer, integer);
        Some(self.b.op(Op::ConvertUToPtr, ty, &[address]))
    }

    /// Through `OpBitcast`, or through arithmetic that cancels.
    fn through_bits(&mut self, pointer: Value) -> Option<Value> {
        let (integer, ty) = (self.address_type()?, self.b.type_of(pointer));
        let mut address = self.b.op(Op::Bitcast, integer, &[pointer]);
        if self.program.one_in(2) {
            let number = self.number();
            let key = self.b.zero_extend(integer, number);
            let ops = self.program.pick(&[[Op::BitwiseXor, Op::BitwiseXor], [Op::IAdd, Op::ISub]]);
            address = ops.into_iter().fold(address, |address, op| self.b.binary(op, address, key));
        }
        Some(self.b.op(Op::Bitcast, ty, &[address]))
    }

    fn through_generic(&mut self, pointer: Value) -> Option<Value> {
        let ty = self.b.type_of(pointer);
        let (class, pointee) = self.b.cx.pointer_parts(ty)?;
        (class != StorageClass::Generic && self.program.has(Uses::GENERIC)).then(|| {
            let generic = self.b.cx.pointer(StorageClass::Generic, pointee);
            let generic = self.b.op(Op::PtrCastToGeneric, generic, &[pointer]);
            self.b.op(Op::GenericCastToPtr, ty, &[generic])
        })
    }
}
