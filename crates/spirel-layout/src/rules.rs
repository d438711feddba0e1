//! The few points in which the sets of layout rules differ.

use spirel_ir::LayoutRules;

/// The bytes of a line: a `vec4`, or a Direct3D constant register.
pub(crate) const LINE: u32 = 16;

/// The questions that the engine asks of a set of rules.
pub(crate) trait Rules: Copy {
    /// The size and alignment of a vector.
    fn vector(self, lane_size: u32, lanes: u32) -> (u64, u64);
    /// The alignment of a struct, array or matrix whose parts need `parts`.
    fn composite_align(self, parts: u32) -> u32;
    /// Whether a struct, array or matrix owns the padding up to its next aligned offset.
    fn pads_tail(self) -> bool;
    /// The first offset from `free` on that a member may take.
    fn place(self, free: u64, size: u32, align: u32) -> u64;
}

impl Rules for LayoutRules {
    #[inline]
    fn vector(self, lane_size: u32, lanes: u32) -> (u64, u64) {
        let (lane_size, lanes) = (u64::from(lane_size), u64::from(lanes));
        match self {
            Self::Std140 | Self::Std430 => (lane_size * lanes, lane_size * lanes.next_power_of_two().min(4)),
            Self::OpenCl => (lane_size * lanes.next_power_of_two(), lane_size * lanes.next_power_of_two()),
            Self::Scalar | Self::Natural | Self::C | Self::ConstantBuffer => (lane_size * lanes, lane_size),
        }
    }

    #[inline]
    fn composite_align(self, parts: u32) -> u32 {
        if matches!(self, Self::Std140 | Self::ConstantBuffer) { parts.max(LINE) } else { parts }
    }

    #[inline]
    fn pads_tail(self) -> bool {
        !matches!(self, Self::Scalar | Self::Natural | Self::ConstantBuffer)
    }

    #[inline]
    fn place(self, free: u64, size: u32, align: u32) -> u64 {
        let offset = round_up(free, align);
        let crosses_line = offset % u64::from(LINE) + u64::from(size) > u64::from(LINE);
        if self == Self::ConstantBuffer && crosses_line { round_up(offset, LINE) } else { offset }
    }
}

/// The next multiple of a power of two. A mask is several times as fast as `next_multiple_of`.
#[inline]
pub(crate) fn round_up(bytes: impl Into<u64>, align: u32) -> u64 {
    let mask = u64::from(align) - 1;
    (bytes.into() + mask) & !mask
}
