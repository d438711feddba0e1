//! Which version of SPIR-V took in which capabilities, and what they were before.

use spirel_ir::spirv::Capability::{self, *};
use spirel_ir::{Module, Site};

use crate::Lowering;

/// The minor version, the extension that it absorbed, and that extension's capabilities.
const ABSORBED: &[(u8, &str, &[Capability])] = &[
    (3, "SPV_KHR_shader_draw_parameters", &[DrawParameters]),
    (3, "SPV_KHR_device_group", &[DeviceGroup]),
    (3, "SPV_KHR_multiview", &[MultiView]),
    (3, "SPV_KHR_variable_pointers", &[VariablePointers, VariablePointersStorageBuffer]),
    (
        3,
        "SPV_KHR_16bit_storage",
        &[
            StorageBuffer16BitAccess,
            UniformAndStorageBuffer16BitAccess,
            StoragePushConstant16,
            StorageInputOutput16,
        ],
    ),
    (
        4,
        "SPV_KHR_float_controls",
        &[DenormPreserve, DenormFlushToZero, SignedZeroInfNanPreserve, RoundingModeRTE, RoundingModeRTZ],
    ),
    (
        5,
        "SPV_KHR_8bit_storage",
        &[StorageBuffer8BitAccess, UniformAndStorageBuffer8BitAccess, StoragePushConstant8],
    ),
    (5, "SPV_KHR_physical_storage_buffer", &[PhysicalStorageBufferAddresses]),
    (5, crate::memory_model::EXTENSION, &[VulkanMemoryModel, VulkanMemoryModelDeviceScope]),
    (5, "SPV_EXT_shader_viewport_index_layer", &[ShaderViewportIndexLayerEXT]),
    (
        5,
        "SPV_EXT_descriptor_indexing",
        &[
            ShaderNonUniform,
            RuntimeDescriptorArray,
            InputAttachmentArrayDynamicIndexing,
            UniformTexelBufferArrayDynamicIndexing,
            StorageTexelBufferArrayDynamicIndexing,
            UniformBufferArrayNonUniformIndexing,
            SampledImageArrayNonUniformIndexing,
            StorageBufferArrayNonUniformIndexing,
            StorageImageArrayNonUniformIndexing,
            InputAttachmentArrayNonUniformIndexing,
            UniformTexelBufferArrayNonUniformIndexing,
            StorageTexelBufferArrayNonUniformIndexing,
        ],
    ),
    (6, "SPV_EXT_demote_to_helper_invocation", &[DemoteToHelperInvocation]),
    (
        6,
        "SPV_KHR_integer_dot_product",
        &[DotProduct, DotProductInputAll, DotProductInput4x8Bit, DotProductInput4x8BitPacked],
    ),
];

/// The extensions that need more than SPIR-V 1.0, with the minor version that they need.
const RECENT_EXTENSIONS: &[(&str, u8)] = &[
    ("SPV_QCOM_cooperative_matrix_conversion", 3),
    ("SPV_EXT_mesh_shader", 4),
    ("SPV_EXT_shader_invocation_reorder", 4),
    ("SPV_KHR_ray_tracing", 4),
    ("SPV_KHR_workgroup_memory_explicit_layout", 4),
    ("SPV_NV_cluster_acceleration_structure", 4),
    ("SPV_NV_linear_swept_spheres", 4),
    ("SPV_NV_shader_invocation_reorder", 4),
    ("SPV_QCOM_image_processing", 4),
    ("SPV_QCOM_image_processing2", 4),
];

impl Lowering<'_> {
    pub(crate) fn header(&mut self, module: &mut Module) {
        let cx = self.cx;
        if self.loses(6) {
            module.capabilities.retain(|capability| *capability != UniformDecoration);
        }
        if self.loses(5) && (module.has_capability(ShaderLayer) || module.has_capability(ShaderViewportIndex))
        {
            module.capabilities.retain(|capability| !matches!(capability, ShaderLayer | ShaderViewportIndex));
            module.require_capability(ShaderViewportIndexLayerEXT);
        }
        if self.loses(1) {
            module.processes.clear();
        }
        for &(minor, extension, capabilities) in ABSORBED {
            if self.loses(minor) && capabilities.iter().any(|&capability| module.has_capability(capability)) {
                module.require_extension(cx, extension);
            }
        }
        for &capability in &module.capabilities {
            let is_subgroup =
                (GroupNonUniform as u32..=GroupNonUniformQuad as u32).contains(&(capability as u32));
            if is_subgroup && self.loses(3) {
                self.refuse(Site::Module, &format!("the capability {capability:?}"), 3);
            }
        }
        for &(extension, minor) in RECENT_EXTENSIONS {
            if self.loses(minor) && module.extensions.iter().any(|&name| &cx[name] == extension.as_bytes()) {
                self.refuse(Site::Module, &format!("the extension {extension}"), minor);
            }
        }
    }
}
