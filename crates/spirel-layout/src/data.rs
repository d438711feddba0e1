//! What the cache knows about one type.

use spirel_ir::{Const, MatrixLayout, Type, handle};

/// The elements that an array of specialized length is given where something must follow it.
/// It gets fewer if they would be too large to leave room for that.
pub const NOMINAL_LENGTH: u32 = 1024;

handle! {
    /// One node of a [`Layouts`](crate::Layouts). `layouts[layout]` is its [`LayoutData`].
    pub struct Layout;
}

/// The layout of one type.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct LayoutData {
    /// The type.
    pub ty: Type,
    /// Its bytes, with any tail padding that the rules give it. For a row-major matrix or one of
    /// its columns, the bytes spanned. For an unsized type, those of the fixed part.
    pub size: u32,
    /// The offset just past its last byte of data: `size` without tail padding.
    pub extent: u32,
    /// The bytes that it takes where something follows it without an explicit offset or stride.
    /// This counts an array of specialized length at its [`NOMINAL_LENGTH`].
    pub reserved: u32,
    /// Its alignment under the rules, a power of two.
    pub align: u32,
    /// Its parts.
    pub shape: Shape,
    /// What an access must carry to get this layout; none where it is that of the bare type.
    pub matrix: Option<MatrixLayout>,
    /// Whether it has no padding anywhere.
    pub dense: bool,
    /// Whether it ends in a runtime array or in an array of specialized length.
    pub is_unsized: bool,
    /// Whether some offset or stride in it stands on a made-up length, so that it tells parts
    /// apart but says nothing about bytes.
    pub nominal: bool,
}

/// The parts of a layout.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Shape {
    /// An integer, a float, a boolean or a pointer.
    Scalar,
    /// An image or other value whose bytes cannot be seen. It takes the room of a `u32`, and a
    /// sampled image that of two.
    Opaque,
    /// A vector, a matrix or an array. The columns of a row-major matrix interleave: their stride
    /// is one scalar, and the stride of each one's lanes is the `MatrixStride`.
    Sequence {
        /// The layout of each lane, column or element.
        element: Layout,
        /// The bytes from one to the next.
        stride: u32,
        /// How many there are.
        count: Count,
    },
    /// A struct.
    Struct {
        /// Its members, which [`Layouts::fields`](crate::Layouts::fields) lists.
        fields: FieldRange,
    },
}

/// The length of a sequence.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Count {
    /// A plain constant.
    Fixed(u32),
    /// A specialization constant.
    Specialized(Const),
    /// As many as the buffer holds.
    Runtime,
}

/// One member of a struct.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Field {
    /// Its position among the members.
    pub member: u32,
    /// Its bytes from the start of the struct.
    pub offset: u32,
    /// Its layout.
    pub layout: Layout,
}

/// Where the fields of a struct lie in the cache's pool.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct FieldRange {
    pub(crate) by_member: u32,
    pub(crate) by_offset: u32,
    pub(crate) len: u32,
}

impl Count {
    /// The length, if it is a plain constant.
    #[inline]
    pub fn fixed(self) -> Option<u32> {
        if let Self::Fixed(count) = self { Some(count) } else { None }
    }
}

impl LayoutData {
    /// A value without parts.
    #[inline]
    pub(crate) fn leaf(ty: Type, size: u32, shape: Shape) -> Self {
        Self {
            ty,
            size,
            extent: size,
            reserved: size,
            align: size,
            shape,
            matrix: None,
            dense: true,
            is_unsized: false,
            nominal: false,
        }
    }
}
