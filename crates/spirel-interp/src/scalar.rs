//! Values: flat lists of scalars that know which of their bits are undefined.

use smallvec::SmallVec;
use spirel_ir::MatrixLayout;

use crate::memory::ObjectId;
use crate::{Fault, Run};

/// The scalars of a value of any type, depth first.
pub(crate) type Data = SmallVec<[Scalar; 1]>;

/// A boolean, integer, float or pointer. A pointer's bits are its address.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Scalar {
    /// Zero where undefined, and beyond the width.
    pub(crate) bits: u64,
    /// A mask of the undefined bits.
    pub(crate) undefined: u64,
    pub(crate) width: u8,
    /// The object that an address came from. Without it, the address alone finds the object.
    pub(crate) provenance: Option<ObjectId>,
    /// How the matrix, matrices or column behind a pointer are laid out.
    pub(crate) matrix: Option<MatrixLayout>,
    /// Whether a pointer was made by an index outside its array. It may be compared or stepped.
    pub(crate) stray: bool,
}

impl Scalar {
    pub(crate) fn partial(width: u8, bits: u64, undefined: u64) -> Self {
        let mask = ones(width);
        Self { bits: bits & !undefined & mask, undefined: undefined & mask, width, ..Self::default() }
    }

    pub(crate) fn new(width: u8, bits: u64) -> Self {
        Self::partial(width, bits, 0)
    }

    pub(crate) fn unknown(width: u8) -> Self {
        Self::partial(width, 0, u64::MAX)
    }

    pub(crate) fn bool(truth: bool) -> Self {
        Self::new(1, truth.into())
    }

    pub(crate) fn is_known(self) -> bool {
        self.undefined == 0
    }

    /// The same, or wholly undefined if any bit of `inputs` is.
    pub(crate) fn depending_on(self, inputs: &[Self]) -> Self {
        if inputs.iter().all(|input| input.is_known()) { self } else { Self::unknown(self.width) }
    }

    /// The bits, which are about to decide `what`.
    pub(crate) fn deciding(self, what: &'static str) -> Run<u64> {
        if self.is_known() { Ok(self.bits) } else { Err(Fault::Uninitialized(what)) }
    }

    pub(crate) fn signed(self) -> i64 {
        self.extend_sign(self.bits)
    }

    /// `bits`, which have this scalar's width, as a signed number.
    pub(crate) fn extend_sign(self, bits: u64) -> i64 {
        let unused = 64 - u32::from(self.width);
        (bits << unused) as i64 >> unused
    }

    /// Truncates, or extends with zeros.
    pub(crate) fn resized(self, width: u8) -> Self {
        Self {
            provenance: self.provenance,
            matrix: self.matrix,
            ..Self::partial(width, self.bits, self.undefined)
        }
    }

    /// A pointer moved by a number of bytes.
    pub(crate) fn moved(self, bytes: i64) -> Self {
        Self { bits: self.bits.wrapping_add(bytes as u64) & ones(self.width), ..self }
    }

    /// A pointer moved by a signed number of strides.
    pub(crate) fn stepped(self, count: Self, stride: u64) -> Self {
        self.moved(count.signed().wrapping_mul(stride as i64)).depending_on(&[self, count])
    }
}

/// A mask of the low `width` bits.
pub(crate) fn ones(width: u8) -> u64 {
    1u64.unbounded_shl(width.into()).wrapping_sub(1)
}

/// The same bits, cut into scalars of another width.
pub(crate) fn recut(data: &[Scalar], width: u8) -> Data {
    let from = data[0].width;
    if from >= width {
        let piece = |whole: Scalar, at| Scalar {
            provenance: whole.provenance.filter(|_| from == width),
            ..Scalar::partial(width, whole.bits >> at, whole.undefined >> at)
        };
        let pieces = |&whole| (0..from).step_by(width.into()).map(move |at| piece(whole, at));
        return data.iter().flat_map(pieces).collect();
    }
    let join = |pieces: &[Scalar]| {
        let gather =
            |field: fn(&Scalar) -> u64| pieces.iter().rev().fold(0, |high, low| high << from | field(low));
        Scalar::partial(width, gather(|piece| piece.bits), gather(|piece| piece.undefined))
    };
    data.chunks(usize::from(width / from)).map(join).collect()
}
