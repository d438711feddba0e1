//! The device features behind the capabilities that a kernel can have.

use std::collections::BTreeSet;

use spirel_ir::spirv::Capability;
use spirel_ir::{Context, Features, Module, NarrowStorage, Substitute, Substitution, Target, Type};

use crate::types::capability_of;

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

/// The names of the features that a module needs, in alphabetical order.
pub(crate) fn list(cx: &Context, module: &Module, target: &Target) -> Vec<String> {
    let shared = SHARED.iter().filter(|(capability, _)| module.has_capability(*capability));
    let narrow = NarrowStorage::ALL.into_iter().filter(|row| module.has_capability(row.capability));
    let mut optional = layout_features(cx, module, target) | narrow.map(|row| row.feature).collect();
    optional.set(Features::UNTYPED_POINTERS, module.has_capability(Capability::UntypedPointersKHR));
    let has_explicit_workgroup = module.has_capability(Capability::WorkgroupMemoryExplicitLayoutKHR);
    optional.set(Features::WORKGROUP_EXPLICIT_LAYOUT, has_explicit_workgroup);
    let names: BTreeSet<&str> =
        shared.flat_map(|(_, names)| names.iter().copied()).chain(optional.names()).collect();
    names.into_iter().map(String::from).collect()
}

/// Drops the capabilities of the scalar types that a module does not have.
pub(crate) fn drop_unused_scalars(cx: &Context, module: &mut Module) {
    let mut scalars = Scalars { cx, memory: Substitution::default(), needed: Vec::new() };
    scalars.map_declarations(module);
    for &func in &module.func_order {
        scalars.map_function(&mut module.funcs[func]);
    }
    module.capabilities.retain(|capability| {
        use Capability::{Float16, Float64, Int8, Int16, Int64};
        !matches!(capability, Int8 | Int16 | Int64 | Float16 | Float64) || scalars.needed.contains(capability)
    });
}

/// Visits each type once, and changes none.
struct Scalars<'cx> {
    cx: &'cx Context,
    memory: Substitution,
    needed: Vec<Capability>,
}

impl<'cx> Substitute<'cx> for Scalars<'cx> {
    fn cx(&self) -> &'cx Context {
        self.cx
    }

    fn memory(&mut self) -> &mut Substitution {
        &mut self.memory
    }

    fn replace_type(&mut self, ty: Type) -> Option<Type> {
        self.needed.extend(capability_of(self.cx, ty));
        None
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
