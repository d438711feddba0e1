//! Which of Vulkan's alignments apply to a block.

use spirel_ir::spirv::{Decoration, StorageClass};
use spirel_ir::{Context, Features, LayoutRules, Type};

/// The requirements on one block.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Standard {
    /// The rules whose alignments are Vulkan's: `Scalar` for its scalar alignment, `Std430` for its
    /// base alignment and `Std140` for its extended alignment.
    pub(super) rules: LayoutRules,
    /// Whether a member that is a vector needs only the alignment of its lanes.
    pub(super) relaxed: bool,
    /// The alignment of an empty struct.
    pub(super) empty_align: u32,
}

impl Standard {
    pub(super) fn new(cx: &Context, block: Type, class: StorageClass, features: Features) -> Self {
        let [.., scalar] = Self::relaxations(class);
        if features.contains(scalar) {
            return Self { rules: LayoutRules::Scalar, relaxed: false, empty_align: 1 };
        }
        let extended = class == StorageClass::Uniform
            && !cx.has_attr(cx[block].attrs, Decoration::BufferBlock)
            && !features.contains(Features::UNIFORM_STANDARD_LAYOUT);
        Self {
            rules: if extended { LayoutRules::Std140 } else { LayoutRules::Std430 },
            relaxed: features.contains(Features::RELAXED_BLOCK_LAYOUT),
            empty_align: smallest_scalar(class, features),
        }
    }

    /// The features that may allow more in a storage class, the most widely supported first.
    pub(super) fn relaxations(class: StorageClass) -> [Features; 3] {
        let scalar = match class {
            StorageClass::Workgroup => Features::WORKGROUP_SCALAR_LAYOUT,
            _ => Features::SCALAR_BLOCK_LAYOUT,
        };
        [Features::RELAXED_BLOCK_LAYOUT, Features::UNIFORM_STANDARD_LAYOUT, scalar]
    }

    pub(super) fn is_scalar(self) -> bool {
        self.rules == LayoutRules::Scalar
    }
}

fn smallest_scalar(class: StorageClass, features: Features) -> u32 {
    let (bytes, halves) = match class {
        StorageClass::Uniform => (Features::UNIFORM_BUFFER_8BIT, Features::UNIFORM_BUFFER_16BIT),
        StorageClass::PushConstant => (Features::PUSH_CONSTANT_8BIT, Features::PUSH_CONSTANT_16BIT),
        _ => (
            Features::STORAGE_BUFFER_8BIT | Features::UNIFORM_BUFFER_8BIT,
            Features::STORAGE_BUFFER_16BIT | Features::UNIFORM_BUFFER_16BIT,
        ),
    };
    [(bytes, 1), (halves, 2)]
        .iter()
        .find(|(needed, _)| features.intersects(*needed))
        .map_or(4, |&(_, size)| size)
}
