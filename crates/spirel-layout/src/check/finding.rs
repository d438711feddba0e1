//! What validation reports.

use std::fmt;

use spirel_ir::spirv::{Decoration, StorageClass};
use spirel_ir::{Diagnostic, Features};

use crate::LayoutError;

/// One breach of the layout rules.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Finding {
    /// The storage class whose rules are broken.
    pub class: StorageClass,
    /// The way to the member, such as `scene.lights[1].color`. A member without a name has its position.
    pub path: String,
    /// The rule.
    pub rule: Rule,
    /// The valid offset or stride nearest to the one at fault, given the members before it.
    pub nearest: Option<u32>,
    /// A device feature that would allow it as it is.
    pub feature: Option<Features>,
}

/// A layout rule, with the numbers that break it. Offsets count from the enclosing struct.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
#[expect(missing_docs, reason = "the messages describe the variants and their fields")]
pub enum Rule {
    #[error("offset {offset} is not a multiple of its alignment, {align}")]
    Alignment { offset: u32, align: u32 },
    #[error("offset {offset} overlaps an earlier member, which ends at {end}")]
    Overlap { offset: u32, end: u64 },
    #[error("offset {offset} is in the padding after a struct, array or matrix, which ends at {end}")]
    Padding { offset: u32, end: u64 },
    #[error("at offset {offset}, which is {in_block} in the block, the vector straddles a 16-byte boundary")]
    Straddle { offset: u32, in_block: u64 },
    #[error("{decoration:?} {stride} is not a multiple of its alignment, {align}")]
    StrideAlignment { decoration: Decoration, stride: u32, align: u32 },
    #[error("{decoration:?} {stride} is less than the {size} bytes of what it steps over")]
    StrideSize { decoration: Decoration, stride: u32, size: u64 },
    #[error("it has no {0:?} decoration")]
    Missing(Decoration),
    #[error("it has neither a RowMajor nor a ColMajor decoration")]
    MissingMatrixOrder,
    #[error("it has layout decorations, which its storage class forbids")]
    ForbiddenDecorations,
    #[error("an array of blocks must have no ArrayStride")]
    DescriptorArrayStride,
    #[error("a block must not be inside another")]
    NestedBlock,
    #[error("a runtime array must be the last member of the block itself")]
    RuntimeArrayNotLast,
    #[error("a boolean, a logical pointer or an opaque value cannot be in explicitly laid-out memory")]
    NotStorable,
    #[error(transparent)]
    NoLayout(LayoutError),
}

impl Finding {
    pub(super) fn new(class: StorageClass, path: String, rule: Rule) -> Self {
        Self { class, path, rule, nearest: None, feature: None }
    }
}

impl From<Finding> for Diagnostic {
    fn from(Finding { class, path, rule, nearest, feature }: Finding) -> Self {
        let is_stride = matches!(rule, Rule::StrideAlignment { .. } | Rule::StrideSize { .. });
        let number = if is_stride { "stride" } else { "offset" };
        let mut diagnostic = Self::new(format!("`{path}` in {class:?} memory: {rule}"));
        diagnostic.notes.extend(nearest.map(|valid| format!("the nearest valid {number} is {valid}")));
        let features = feature.into_iter().flat_map(Features::names);
        diagnostic.notes.extend(features.map(|name| format!("the feature {name} would allow it")));
        diagnostic
    }
}

impl fmt::Display for Finding {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        Diagnostic::from(self.clone()).fmt(f)
    }
}
