//! The device features behind the capabilities that a kernel can have.

use spirel_ir::spirv::Capability;
use spirel_ir::{Context, Features, Module, NarrowStorage, Target};

use crate::Reflection;

/// Each capability that both dialects have, with the features or properties that allow it in Vulkan.
const SHARED: &[(Capability, &[&str])] = {
    use Capability::*;
    &[
        (Int8, &["shaderInt8"]),
        (Int16, &["shaderInt16"]),
        (Int64, &["shaderInt64"]),
        (Float16, &["shaderFloat16"]),
        (Float64, &["shaderFloat64"]),
        (Int64Atomics, &["shaderBufferInt64Atomics", "shaderSharedInt64Atomics"]),
        (AtomicFloat16AddEXT, &["shaderBufferFloat16AtomicAdd", "shaderSharedFloat16AtomicAdd"]),
        (AtomicFloat32AddEXT, &["shaderBufferFloat32AtomicAdd", "shaderSharedFloat32AtomicAdd"]),
        (AtomicFloat64AddEXT, &["shaderBufferFloat64AtomicAdd", "shaderSharedFloat64AtomicAdd"]),
        (AtomicFloat16MinMaxEXT, &["shaderBufferFloat16AtomicMinMax", "shaderSharedFloat16AtomicMinMax"]),
        (AtomicFloat32MinMaxEXT, &["shaderBufferFloat32AtomicMinMax", "shaderSharedFloat32AtomicMinMax"]),
        (AtomicFloat64MinMaxEXT, &["shaderBufferFloat64AtomicMinMax", "shaderSharedFloat64AtomicMinMax"]),
        (DotProduct, &["shaderIntegerDotProduct"]),
        (DotProductInputAll, &["shaderIntegerDotProduct"]),
        (DotProductInput4x8Bit, &["shaderIntegerDotProduct"]),
        (DotProductInput4x8BitPacked, &["shaderIntegerDotProduct"]),
        (FMAKHR, &["shaderFmaFloat32"]),
        (GroupNonUniform, &["VK_SUBGROUP_FEATURE_BASIC_BIT"]),
        (GroupNonUniformVote, &["VK_SUBGROUP_FEATURE_VOTE_BIT"]),
        (GroupNonUniformArithmetic, &["VK_SUBGROUP_FEATURE_ARITHMETIC_BIT"]),
        (GroupNonUniformBallot, &["VK_SUBGROUP_FEATURE_BALLOT_BIT"]),
        (GroupNonUniformShuffle, &["VK_SUBGROUP_FEATURE_SHUFFLE_BIT"]),
        (GroupNonUniformShuffleRelative, &["VK_SUBGROUP_FEATURE_SHUFFLE_RELATIVE_BIT"]),
        (GroupNonUniformClustered, &["VK_SUBGROUP_FEATURE_CLUSTERED_BIT"]),
        (GroupNonUniformRotateKHR, &["shaderSubgroupRotate"]),
        (DenormPreserve, &["shaderDenormPreserveFloat32"]),
        (DenormFlushToZero, &["shaderDenormFlushToZeroFloat32"]),
        (SignedZeroInfNanPreserve, &["shaderSignedZeroInfNanPreserveFloat32"]),
        (RoundingModeRTE, &["shaderRoundingModeRTEFloat32"]),
        (RoundingModeRTZ, &["shaderRoundingModeRTZFloat32"]),
    ]
};

/// Whether a kernel's capability is one that Vulkan has too.
pub(crate) fn is_vulkan_capability(capability: Capability) -> bool {
    SHARED.iter().any(|&(shared, _)| shared == capability)
}

impl Reflection {
    /// Fills in [`Self::features`] from the finished module, if it has kernels.
    pub fn list_features(&mut self, cx: &Context, module: &Module, target: &Target) {
        if self.entry_points.is_empty() {
            return;
        }
        let shared = SHARED.iter().filter(|(capability, _)| module.has_capability(*capability));
        let narrow = NarrowStorage::ALL.into_iter().filter(|row| module.has_capability(row.capability));
        let mut optional: Features = narrow.map(|row| row.feature).collect();
        optional.set(Features::UNTYPED_POINTERS, module.has_capability(Capability::UntypedPointersKHR));
        let has_explicit_workgroup = module.has_capability(Capability::WorkgroupMemoryExplicitLayoutKHR);
        optional.set(Features::WORKGROUP_EXPLICIT_LAYOUT, has_explicit_workgroup);
        let names = shared.flat_map(|(_, names)| names.iter().copied());
        self.features =
            names.chain((optional | layout_features(cx, module, target)).names()).map(String::from).collect();
        self.features.sort();
        self.features.dedup();
    }
}

/// The layout rules of the target that the module cannot do without, tried from the most lenient.
fn layout_features(cx: &Context, module: &Module, target: &Target) -> Features {
    let rules = [
        Features::WORKGROUP_SCALAR_LAYOUT,
        Features::SCALAR_BLOCK_LAYOUT,
        Features::UNIFORM_STANDARD_LAYOUT,
        Features::RELAXED_BLOCK_LAYOUT,
    ];
    let mut needed = Target { features: target.features & Features::from_iter(rules), ..target.clone() };
    for rule in rules.into_iter().filter(|&rule| target.features.contains(rule)) {
        needed.features.remove(rule);
        needed.features.set(rule, !spirel_layout::check_layouts(cx, module, &needed).is_empty());
    }
    needed.features
}
