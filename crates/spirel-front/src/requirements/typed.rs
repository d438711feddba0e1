//! The capabilities that depend on types, which the grammar cannot state.

use spirel_ir::spirv::{Capability, Decoration, Dim, ImageFormat, StorageClass};
use spirel_ir::{Context, Function, Inst, Op, Operand, Site, Type, TypeKind, Variable, View};

use super::Scan;

/// Whether a type holds 8-bit and 16-bit scalars.
pub(super) type Narrow = [bool; 2];

/// The operands of an `OpTypeImage` that decide capabilities.
struct Image {
    dim: Option<Dim>,
    is_arrayed: bool,
    is_multisampled: bool,
    is_storage: bool,
    has_format: bool,
}

impl Image {
    fn of(cx: &Context, ty: Type) -> Option<Self> {
        use Operand::Literal;
        let [
            _,
            Literal(dim),
            _,
            Literal(arrayed),
            Literal(multisampled),
            Literal(sampled),
            Literal(format),
            ..,
        ] = cx[ty].operands[..]
        else {
            return None;
        };
        (cx[ty].op == Op::TypeImage).then(|| Self {
            dim: Dim::from_u32(dim),
            is_arrayed: arrayed != 0,
            is_multisampled: multisampled != 0,
            is_storage: sampled == 2 && dim != Dim::DimSubpassData as u32,
            has_format: format != ImageFormat::Unknown as u32,
        })
    }

    fn capabilities(&self) -> impl Iterator<Item = Capability> {
        let by_shape = match (self.dim, self.is_storage) {
            (Some(Dim::Dim1D), true) => Some(Capability::Image1D),
            (Some(Dim::DimBuffer), true) => Some(Capability::ImageBuffer),
            (Some(Dim::DimCube), true) if self.is_arrayed => Some(Capability::ImageCubeArray),
            (Some(Dim::DimCube), false) if self.is_arrayed => Some(Capability::SampledCubeArray),
            _ => None,
        };
        let has_samples = self.is_storage && self.is_multisampled;
        let by_samples = [
            (has_samples, Capability::StorageImageMultisample),
            (has_samples && self.is_arrayed, Capability::ImageMSArray),
        ];
        by_samples
            .into_iter()
            .filter_map(|(applies, capability)| applies.then_some(capability))
            .chain(by_shape)
    }
}

impl Scan<'_> {
    pub(super) fn typed_declaration(&mut self, ty: Type) {
        match self.cx.kind(ty) {
            TypeKind::Int { width: 8, .. } => self.needs.capability(Capability::Int8),
            TypeKind::Int { width: 16, .. } => self.needs.capability(Capability::Int16),
            TypeKind::Int { width: 64, .. } => self.needs.capability(Capability::Int64),
            // A float with an encoding has the capability of that encoding.
            TypeKind::Float { width: 16 } if self.cx[ty].operands.len() == 1 => {
                self.needs.capability(Capability::Float16)
            }
            TypeKind::Float { width: 64 } => self.needs.capability(Capability::Float64),
            TypeKind::Array { length, .. } if self.cx.as_uint(length) == Some(0) => {
                self.faults.report(Site::Module, "an array cannot have a length of 0");
            }
            TypeKind::Pointer { class: class @ StorageClass::PhysicalStorageBuffer, pointee } => {
                self.operand(pointee.into());
                self.storage(class, pointee);
            }
            _ => Image::of(self.cx, ty)
                .iter()
                .flat_map(Image::capabilities)
                .for_each(|it| self.needs.capability(it)),
        }
    }

    pub(super) fn variable(&mut self, Variable { class, pointee, .. }: Variable) {
        let has_attr = |decoration| self.cx.has_attr(self.cx[self.cx.innermost(pointee)].attrs, decoration);
        let is_shared_block = class == StorageClass::Workgroup && has_attr(Decoration::Block);
        if is_shared_block {
            self.needs.capability(Capability::WorkgroupMemoryExplicitLayoutKHR);
        }
        if class != StorageClass::Workgroup || is_shared_block {
            self.storage(class, pointee);
        }
        if self.cx[pointee].op == Op::TypeRuntimeArray {
            self.needs.capability(Capability::RuntimeDescriptorArray);
        }
    }

    pub(super) fn typed_instruction(&mut self, function: &Function, inst: Inst) {
        let (cx, op) = (self.cx, function[inst].op);
        let type_of = |value| self.module.type_of(cx, function, value);
        let capability = if let View::Atomic { op, rest, .. } = function.view(inst) {
            let ty = function[inst].ty.or(rest.iter().next_back().map(type_of));
            ty.and_then(|ty| atomic_capability(op, cx.kind(ty)))
        } else {
            let image = || Image::of(cx, type_of(function.args(inst).next()?));
            let lacks_format = || image().is_some_and(|image| image.is_storage && !image.has_format);
            match op.spv() {
                Some(Op::ImageRead | Op::ImageSparseRead) if lacks_format() => {
                    Some(Capability::StorageImageReadWithoutFormat)
                }
                Some(Op::ImageWrite) if lacks_format() => Some(Capability::StorageImageWriteWithoutFormat),
                _ => None,
            }
        };
        capability.into_iter().for_each(|capability| self.needs.capability(capability));
    }

    /// Records what it takes to keep narrow scalars in memory that others see.
    fn storage(&mut self, class: StorageClass, ty: Type) {
        use Capability as C;
        let by_width = match class {
            StorageClass::StorageBuffer
            | StorageClass::PhysicalStorageBuffer
            | StorageClass::ShaderRecordBufferKHR => {
                [Some(C::StorageBuffer8BitAccess), Some(C::StorageBuffer16BitAccess)]
            }
            StorageClass::Uniform => {
                [Some(C::UniformAndStorageBuffer8BitAccess), Some(C::UniformAndStorageBuffer16BitAccess)]
            }
            StorageClass::PushConstant => [Some(C::StoragePushConstant8), Some(C::StoragePushConstant16)],
            StorageClass::Workgroup => [
                Some(C::WorkgroupMemoryExplicitLayout8BitAccessKHR),
                Some(C::WorkgroupMemoryExplicitLayout16BitAccessKHR),
            ],
            StorageClass::Input | StorageClass::Output => [None, Some(C::StorageInputOutput16)],
            _ => return,
        };
        for (capability, is_held) in by_width.into_iter().zip(self.narrow_scalars(ty)) {
            capability
                .filter(|_| is_held)
                .into_iter()
                .for_each(|capability| self.needs.capability(capability));
        }
    }

    fn narrow_scalars(&mut self, ty: Type) -> Narrow {
        let cx = self.cx;
        let narrow = match (self.narrow.get(ty), cx.kind(ty)) {
            (Some(known), _) => return known,
            (_, TypeKind::Int { width, .. } | TypeKind::Float { width }) => [width == 8, width == 16],
            (_, TypeKind::Pointer { .. }) => [false; 2],
            _ => {
                let parts = cx[ty].operands.iter().filter_map(|operand| operand.ty());
                parts
                    .map(|part| self.narrow_scalars(part))
                    .fold([false; 2], |a, b| [a[0] || b[0], a[1] || b[1]])
            }
        };
        self.narrow.insert(ty, narrow);
        narrow
    }
}

fn atomic_capability(op: Op, operand: TypeKind<'_>) -> Option<Capability> {
    let (TypeKind::Int { width, .. } | TypeKind::Float { width }) = operand else { return None };
    match (op, width) {
        (Op::AtomicFAddEXT, 16) => Some(Capability::AtomicFloat16AddEXT),
        (Op::AtomicFAddEXT, 32) => Some(Capability::AtomicFloat32AddEXT),
        (Op::AtomicFAddEXT, _) => Some(Capability::AtomicFloat64AddEXT),
        (Op::AtomicFMinEXT | Op::AtomicFMaxEXT, 16) => Some(Capability::AtomicFloat16MinMaxEXT),
        (Op::AtomicFMinEXT | Op::AtomicFMaxEXT, 32) => Some(Capability::AtomicFloat32MinMaxEXT),
        (Op::AtomicFMinEXT | Op::AtomicFMaxEXT, _) => Some(Capability::AtomicFloat64MinMaxEXT),
        _ => matches!(operand, TypeKind::Int { width: 64, .. }).then_some(Capability::Int64Atomics),
    }
}
