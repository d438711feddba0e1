//! Raw memory: untyped pointers and byte offsets, which legalization turns into typed accesses.

use spirel_ir::spirv::StorageClass;
use spirel_ir::{Bound, Op, Type, Value};

use crate::{Body, Place};

impl Body<'_, '_> {
    /// The address of a place as a [`Type::QPTR`], which may point into any logical memory.
    ///
    /// The bytes there are those of the place's stored form.
    pub fn address(&mut self, place: Place) -> Value {
        if place.class == StorageClass::PhysicalStorageBuffer {
            return self.poison(Type::QPTR, "physical memory is reached through typed pointers only");
        }
        let pointer = self.pointer(place);
        self.op(Op::Bitcast, Type::QPTR, &[pointer])
    }

    /// The bytes at an address as a place of any type, plain or laid out.
    pub fn view(&mut self, address: Value, ty: Type) -> Place {
        let address = self.expect("an address", address, Type::QPTR);
        let pointer = self.op(Op::Bitcast, self.cx.pointer(StorageClass::Generic, ty), &[address]);
        self.deref(pointer)
    }

    /// An address plus a number of bytes.
    pub fn offset(&mut self, address: Value, bytes: i32) -> Value {
        let address = self.expect("an address", address, Type::QPTR);
        self.emit(|b| b.offset(address, bytes))
    }

    /// An address plus a signed integer times a stride.
    pub fn index(&mut self, address: Value, index: impl Into<Value>, stride: u32) -> Value {
        let (address, index) = (self.expect("an address", address, Type::QPTR), self.own(index.into()));
        self.emit(|b| b.index(address, index, stride, Bound::None))
    }

    /// Loads any type from an address.
    pub fn read(&mut self, ty: Type, address: Value) -> Value {
        let address = self.expect("an address", address, Type::QPTR);
        self.op(Op::Load, ty, &[address])
    }

    /// Stores any value at an address.
    pub fn write(&mut self, address: Value, value: impl Into<Value>) {
        let address = self.expect("an address", address, Type::QPTR);
        self.instruction(Op::Store, None, &[address.into(), value.into().into()]);
    }

    /// Copies bytes between two ranges that do not overlap.
    pub fn copy_bytes(&mut self, to: Value, from: Value, size: impl Into<Value>) {
        let [to, from] = [to, from].map(|address| self.expect("an address", address, Type::QPTR));
        self.instruction(Op::CopyMemorySized, None, &[to, from, size.into()].map(Into::into));
    }
}
