//! Keeping 8- and 16-bit scalars in buffers, which takes a device feature for each storage class.

use spirv::{Capability, StorageClass};

use crate::{Context, Features, Module, Target, Version};

/// The leave to keep scalars of one narrow width in one storage class.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct NarrowStorage {
    /// The storage class.
    pub class: StorageClass,
    /// The bits of a scalar.
    pub width: u32,
    /// What the device must have.
    pub feature: Features,
    /// What the module must declare.
    pub capability: Capability,
}

impl NarrowStorage {
    /// Every one.
    pub const ALL: [Self; 6] = {
        use {Capability as C, Features as F, StorageClass as S};
        const fn row(class: S, width: u32, feature: F, capability: C) -> NarrowStorage {
            NarrowStorage { class, width, feature, capability }
        }
        [
            row(S::StorageBuffer, 8, F::STORAGE_BUFFER_8BIT, C::StorageBuffer8BitAccess),
            row(S::Uniform, 8, F::UNIFORM_BUFFER_8BIT, C::UniformAndStorageBuffer8BitAccess),
            row(S::PushConstant, 8, F::PUSH_CONSTANT_8BIT, C::StoragePushConstant8),
            row(S::StorageBuffer, 16, F::STORAGE_BUFFER_16BIT, C::StorageBuffer16BitAccess),
            row(S::Uniform, 16, F::UNIFORM_BUFFER_16BIT, C::UniformAndStorageBuffer16BitAccess),
            row(S::PushConstant, 16, F::PUSH_CONSTANT_16BIT, C::StoragePushConstant16),
        ]
    };

    /// What scalars of `width` bits need in a storage class, if they need anything.
    pub fn of(class: StorageClass, width: u32) -> Option<Self> {
        Self::ALL.into_iter().find(|row| (row.class, row.width) == (class, width))
    }

    /// Whether the target offers it or the module already relies on it.
    pub fn is_available(self, module: &Module, target: &Target) -> bool {
        let has = |row: Self| target.features.contains(row.feature) || module.has_capability(row.capability);
        let with_uniform = Self::of(StorageClass::Uniform, self.width);
        has(self) || self.class == StorageClass::StorageBuffer && with_uniform.is_some_and(has)
    }

    /// Declares the capability, and its extension if the module's version needs that.
    pub fn require(self, cx: &Context, module: &mut Module) {
        let with_uniform =
            Self::of(StorageClass::Uniform, self.width).filter(|_| self.class == StorageClass::StorageBuffer);
        if !with_uniform.is_some_and(|wider| module.has_capability(wider.capability)) {
            module.require_capability(self.capability);
        }
        match self.width {
            8 if module.version < Version(1, 5) => module.require_extension(cx, "SPV_KHR_8bit_storage"),
            16 if module.version < Version(1, 3) => module.require_extension(cx, "SPV_KHR_16bit_storage"),
            _ => {}
        }
    }
}
