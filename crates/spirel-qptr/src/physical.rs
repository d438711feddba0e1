//! Copies of bytes to or from a physical pointer, which become loops of loads and stores.

use spirel_ir::spirv::{Capability, Decoration, StorageClass};
use spirel_ir::{Attr, Bound, Builder, Diagnostic, Inst, MemoryOperands, Op, Operand, Type, Value, View};

use crate::function::Body;

/// The target or the source of a copy.
struct Side {
    ptr: Value,
    is_physical: bool,
    memory: MemoryOperands,
}

impl Body<'_, '_, '_> {
    /// Leaves a copy between two logical pointers to the lift.
    pub(crate) fn copy_bytes(&mut self, b: &mut Builder<'_>, inst: Inst) -> Result<(), Diagnostic> {
        let View::CopyBytes { to, from, size, memory } = b.function().view(inst) else { return Ok(()) };
        self.require_lowered(b, to)?;
        self.require_lowered(b, from)?;
        let [write, read] = MemoryOperands::of_copy(memory);
        let sides = [(to, write), (from, read)].map(|(ptr, memory)| Side {
            ptr: self.value(ptr).value().unwrap_or(ptr),
            is_physical: self.pointer(ptr).is_none(),
            memory,
        });
        if sides.iter().all(|side| !side.is_physical) {
            return Ok(());
        }
        let unit = unit(b, &sides, size)?;
        let (ty, size) = (b.cx.int_type(8 * unit, false), b.zero_extend(b.cx.u32_type(), size));
        let count = b.div_by(size, unit);
        b.for_range(b.u32(0), count, |b, index| {
            let [to, from] = sides.each_ref().map(|side| side.element(b, ty, unit, index));
            let [write, read] = sides.each_ref().map(|side| side.element_memory(unit).to_operands());
            let value = b.load(ty, from, &read);
            b.store(to, value, &write);
        });
        b.remove(inst);
        Ok(())
    }
}

/// The bytes that each step moves.
fn unit(b: &Builder<'_>, sides: &[Side; 2], size: Value) -> Result<u32, Diagnostic> {
    let is_aligned = sides.iter().all(|side| !side.is_physical || side.memory.alignment >= Some(4));
    let byte_storage = [Capability::StorageBuffer8BitAccess, Capability::UniformAndStorageBuffer8BitAccess];
    let has = |&capability: &Capability| b.module.has_capability(capability);
    if is_aligned && b.cx.as_uint(size).is_some_and(|size| size.is_multiple_of(4)) {
        Ok(4)
    } else if has(&Capability::Int8) && byte_storage.iter().any(has) {
        Ok(1)
    } else {
        let fault = Diagnostic::new("a copy through a physical pointer may not be of whole, aligned words");
        Err(fault.with_note("single bytes need the capabilities Int8 and StorageBuffer8BitAccess"))
    }
}

impl Side {
    fn element(&self, b: &mut Builder<'_>, ty: Type, stride: u32, index: Value) -> Value {
        if !self.is_physical {
            return b.index(self.ptr, index, stride, Bound::None);
        }
        let operands = [Operand::Literal(StorageClass::PhysicalStorageBuffer as u32), ty.into()];
        let attrs = b.cx.attrs([Attr::number(Decoration::ArrayStride, stride)]);
        let pointer_type = b.cx.intern_type(Op::TypePointer, &operands, attrs, 0);
        let first = b.bitcast(pointer_type, self.ptr);
        b.op(Op::PtrAccessChain, pointer_type, &[first, index])
    }

    fn element_memory(&self, stride: u32) -> MemoryOperands {
        MemoryOperands { alignment: self.memory.alignment.or(Some(1)), ..self.memory }.at_offset(stride)
    }
}
