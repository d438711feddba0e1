//! SPIR-V's memory operands, taken apart so that one access can be made into several.

use spirv::MemoryAccess;

use crate::{Operand, Operands, Value};

/// The memory operands of one load or store. Vendor alias hints are dropped.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct MemoryOperands {
    /// The flags that have no parameter.
    pub flags: MemoryAccess,
    /// The promised alignment in bytes.
    pub alignment: Option<u32>,
    /// The scope at which a store is made available.
    pub available: Option<Value>,
    /// The scope at which a load is made visible.
    pub visible: Option<Value>,
}

impl MemoryOperands {
    /// No memory operands.
    pub const NONE: Self =
        Self { flags: MemoryAccess::NONE, alignment: None, available: None, visible: None };

    /// Reads the memory operands of a load or a store.
    #[inline]
    pub fn of(mut operands: &[Operand]) -> Self {
        Self::take(&mut operands)
    }

    /// Reads the memory operands of a copy: those of its store, then those of its load.
    pub fn of_copy(mut operands: &[Operand]) -> [Self; 2] {
        let write = Self::take(&mut operands);
        let read = if operands.is_empty() { write } else { Self::take(&mut operands) };
        [Self { visible: None, ..write }, Self { available: None, ..read }]
    }

    #[inline]
    fn take(operands: &mut &[Operand]) -> Self {
        let Some(&Operand::Literal(bits)) = operands.split_off_first() else { return Self::NONE };
        let mask = MemoryAccess::from_bits_retain(bits);
        let mut parameter = |flag| mask.contains(flag).then(|| operands.split_off_first().copied()).flatten();
        let taken = Self {
            flags: mask
                & (MemoryAccess::VOLATILE | MemoryAccess::NONTEMPORAL | MemoryAccess::NON_PRIVATE_POINTER),
            alignment: parameter(MemoryAccess::ALIGNED).and_then(Operand::literal),
            available: parameter(MemoryAccess::MAKE_POINTER_AVAILABLE).and_then(Operand::value),
            visible: parameter(MemoryAccess::MAKE_POINTER_VISIBLE).and_then(Operand::value),
        };
        parameter(MemoryAccess::ALIAS_SCOPE_INTEL_MASK);
        parameter(MemoryAccess::NO_ALIAS_INTEL_MASK);
        taken
    }

    /// The same for a part that lies `offset` bytes, or any multiple of that, into the access.
    pub fn at_offset(self, offset: u32) -> Self {
        Self { alignment: self.alignment.map(|bytes| 1 << (bytes | offset).trailing_zeros().min(31)), ..self }
    }

    /// The operands that spell them, or none if there is nothing to say.
    pub fn to_operands(self) -> Operands {
        let parameters = [
            (MemoryAccess::ALIGNED, self.alignment.map(Operand::Literal)),
            (MemoryAccess::MAKE_POINTER_AVAILABLE, self.available.map(Operand::Value)),
            (MemoryAccess::MAKE_POINTER_VISIBLE, self.visible.map(Operand::Value)),
        ];
        let present = parameters.iter().filter(|(_, parameter)| parameter.is_some());
        let mask = present.clone().fold(self.flags, |mask, &(flag, _)| mask | flag);
        let head = (!mask.is_empty()).then_some(Operand::Literal(mask.bits()));
        head.into_iter().chain(present.filter_map(|&(_, parameter)| parameter)).collect()
    }
}
