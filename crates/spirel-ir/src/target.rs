//! What the output must run on, and the settings that shape it.

use spirv::AddressingModel;

use crate::{Module, Version};

/// The consumer of a legalized module. The default keeps the input's SPIR-V version and adds no
/// capability.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Target {
    /// The Vulkan version. With one, the output's SPIR-V version is at most the newest it takes.
    pub vulkan: Option<Vulkan>,
    /// Device features that the output may use beyond those that the input declares.
    pub features: Features,
    /// Keep one variable for each binding, for consumers that reject aliased views.
    pub single_view: bool,
    /// How types without layout decorations are laid out.
    pub layout: LayoutSettings,
    /// How the arguments of entry points are placed.
    pub kernel: KernelSettings,
}

/// A version of Vulkan.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[expect(missing_docs, reason = "the names are the versions")]
pub enum Vulkan {
    V1_0,
    V1_1,
    V1_2,
    V1_3,
    V1_4,
}

impl Vulkan {
    /// Every version with its name on the command line.
    pub const NAMES: [(Self, &'static str); 5] = [
        (Self::V1_0, "vulkan1.0"),
        (Self::V1_1, "vulkan1.1"),
        (Self::V1_2, "vulkan1.2"),
        (Self::V1_3, "vulkan1.3"),
        (Self::V1_4, "vulkan1.4"),
    ];

    /// The newest SPIR-V that it takes without an extension.
    pub fn newest_spirv(self) -> Version {
        match self {
            Self::V1_0 => Version(1, 0),
            Self::V1_1 => Version(1, 3),
            Self::V1_2 => Version(1, 5),
            Self::V1_3 | Self::V1_4 => Version(1, 6),
        }
    }
}

macro_rules! features {
    ($($flag:ident = $bit:literal $name:literal,)*) => {
        bitflags::bitflags! {
            /// A set of Vulkan device features.
            #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
            pub struct Features: u32 {
                $(#[doc = concat!("`", $name, "`.")] const $flag = 1 << $bit;)*
            }
        }

        impl Features {
            /// Every feature with Vulkan's name for it.
            pub const NAMES: &[(Self, &str)] = &[$((Self::$flag, $name)),*];
        }
    };
}

features! {
    SHADER_INT8 = 0 "shaderInt8",
    SHADER_INT16 = 1 "shaderInt16",
    SHADER_INT64 = 2 "shaderInt64",
    SHADER_FLOAT16 = 3 "shaderFloat16",
    SHADER_FLOAT64 = 4 "shaderFloat64",
    STORAGE_BUFFER_8BIT = 5 "storageBuffer8BitAccess",
    UNIFORM_BUFFER_8BIT = 6 "uniformAndStorageBuffer8BitAccess",
    PUSH_CONSTANT_8BIT = 7 "storagePushConstant8",
    STORAGE_BUFFER_16BIT = 8 "storageBuffer16BitAccess",
    UNIFORM_BUFFER_16BIT = 9 "uniformAndStorageBuffer16BitAccess",
    PUSH_CONSTANT_16BIT = 10 "storagePushConstant16",
    SCALAR_BLOCK_LAYOUT = 11 "scalarBlockLayout",
    UNIFORM_STANDARD_LAYOUT = 12 "uniformBufferStandardLayout",
    RELAXED_BLOCK_LAYOUT = 13 "relaxedBlockLayout",
    WORKGROUP_EXPLICIT_LAYOUT = 14 "workgroupMemoryExplicitLayout",
    WORKGROUP_SCALAR_LAYOUT = 15 "workgroupMemoryExplicitLayoutScalarBlockLayout",
    BUFFER_INT64_ATOMICS = 16 "shaderBufferInt64Atomics",
    SHARED_INT64_ATOMICS = 17 "shaderSharedInt64Atomics",
    UNTYPED_POINTERS = 18 "shaderUntypedPointers",
    FMA_FLOAT32 = 19 "shaderFmaFloat32",
}

impl Features {
    /// The feature that Vulkan calls `name`.
    pub fn named(name: &str) -> Option<Self> {
        Self::NAMES.iter().find(|(_, known)| *known == name).map(|&(feature, _)| feature)
    }

    /// Vulkan's names for the features in the set.
    pub fn names(self) -> impl Iterator<Item = &'static str> {
        Self::NAMES.iter().filter(move |(feature, _)| self.contains(*feature)).map(|&(_, name)| name)
    }
}

/// A set of rules that gives types their sizes, strides and offsets.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum LayoutRules {
    /// GLSL's scalar layout: C's, except that a member may lie in the tail padding of the one before.
    Scalar,
    /// GLSL's layout for uniform blocks.
    Std140,
    /// GLSL's layout for storage blocks.
    Std430,
    /// Slang's natural layout, which places members as the scalar layout does.
    Natural,
    /// C's layout: everything is aligned as its scalars are, and padded to that alignment.
    #[default]
    C,
    /// Direct3D's constant-buffer packing.
    ConstantBuffer,
    /// OpenCL C's layout: C's, with vectors aligned to their size and three lanes padded to four.
    OpenCl,
}

impl LayoutRules {
    /// Every set of rules with its name on the command line.
    pub const NAMES: [(Self, &'static str); 7] = [
        (Self::Scalar, "scalar"),
        (Self::Std140, "std140"),
        (Self::Std430, "std430"),
        (Self::Natural, "natural"),
        (Self::C, "c"),
        (Self::ConstantBuffer, "cbuffer"),
        (Self::OpenCl, "opencl"),
    ];
}

/// How memory is laid out where no decoration says.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct LayoutSettings {
    /// The rules.
    pub rules: LayoutRules,
    /// The bytes of a stored boolean: 1, 2 or 4.
    pub bool_size: u32,
    /// The bytes of a stored logical pointer: 4 or 8.
    pub pointer_size: u32,
}

impl Default for LayoutSettings {
    fn default() -> Self {
        Self { rules: LayoutRules::C, bool_size: 1, pointer_size: 4 }
    }
}

impl LayoutSettings {
    /// These settings, unless the module's own addressing model fixes them as OpenCL's.
    pub fn for_module(self, module: &Module) -> Self {
        match module.addressing {
            AddressingModel::Physical32 => Self { rules: LayoutRules::OpenCl, bool_size: 1, pointer_size: 4 },
            AddressingModel::Physical64 => Self { rules: LayoutRules::OpenCl, bool_size: 1, pointer_size: 8 },
            _ => self,
        }
    }
}

/// Limits and choices for kernels, and for the by-value arguments of any entry point.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct KernelSettings {
    /// The bytes of push constants that the device has.
    pub max_push_constants: u32,
    /// The bytes of the largest uniform buffer.
    pub max_uniform_buffer: u32,
    /// One placement for every kernel, instead of the first that fits.
    pub placement: Option<ArgumentPlacement>,
    /// Use the device's own `fma`, roots, exponentials, logarithms and circular functions, which
    /// are faster and less accurate than OpenCL requires.
    pub native_math: bool,
}

impl Default for KernelSettings {
    fn default() -> Self {
        Self { max_push_constants: 128, max_uniform_buffer: 16 * 1024, placement: None, native_math: false }
    }
}

/// Where the by-value arguments of an entry point go.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ArgumentPlacement {
    /// In push constants.
    PushConstant,
    /// In a uniform buffer.
    Uniform,
    /// In a storage buffer.
    Storage,
}

impl ArgumentPlacement {
    /// Every placement with its name on the command line.
    pub const NAMES: [(Self, &'static str); 3] =
        [(Self::PushConstant, "push-constant"), (Self::Uniform, "uniform"), (Self::Storage, "storage")];
}
