//! What may be done through a pointer, whichever object it points into when the program runs.

use spirel_ir::spirv::StorageClass;

use super::types::{Kind, Ty};

/// A byte is tame if it has these bits under [`TAME_MASK`]. Tame bytes make a normal float in any
/// order, and a device keeps the bits of a normal float.
pub(super) const TAME_BITS: u64 = 0x4040_4040_4040_4040;
pub(super) const TAME_MASK: u64 = 0x6060_6060_6060_6060;

#[derive(Clone, Debug, PartialEq)]
pub(super) struct Contract {
    pub(super) class: StorageClass,
    pub(super) pointee: Ty,
    /// How many bytes before the address are in reach.
    pub(super) before: u32,
    /// How many from the address on, which is at least a pointee's.
    pub(super) after: u32,
    /// A power of two that divides the offset in the object.
    pub(super) align: u32,
    /// Whether the bytes in reach are all initialized numbers, and so may be seen as any numeric
    /// type. Otherwise they are an array of pointees.
    pub(super) raw: bool,
    pub(super) writable: bool,
    /// Whether the numbers in reach are tame, so that floats may be loaded.
    pub(super) reads_tame: bool,
    /// Whether only tame numbers may be stored.
    pub(super) writes_tame: bool,
    /// The depth of the deepest call whose local it may point into. Globals have depth 0.
    pub(super) depth: u32,
    pub(super) nullable: bool,
}

/// One index of an access chain, which is some number from `first` to `last`.
#[derive(Clone, Copy, Debug)]
pub(super) struct Index {
    pub(super) first: u32,
    pub(super) last: u32,
}

impl Contract {
    /// The contract of the address of a variable.
    pub(super) fn whole(class: StorageClass, pointee: Ty, tame: bool, depth: u32) -> Self {
        let (after, raw) = (pointee.size, pointee.is_dense());
        let (reads_tame, writes_tame) = (tame, tame);
        Self {
            class,
            pointee,
            before: 0,
            after,
            align: 16,
            raw,
            writable: true,
            reads_tame,
            writes_tame,
            depth,
            nullable: false,
        }
    }

    /// Whether a pointer with this contract may be used as one with `wanted`.
    pub(super) fn meets(&self, wanted: &Self) -> bool {
        self.pointee == wanted.pointee
            && (self.before >= wanted.before && self.after >= wanted.after && self.align >= wanted.align)
            && self.allows(wanted)
    }

    /// Whether it meets `wanted` in all but its pointee and its place in the object.
    pub(super) fn allows(&self, wanted: &Self) -> bool {
        (wanted.class == self.class || wanted.class == StorageClass::Generic)
            && self.raw == wanted.raw
            && (!wanted.writable || (self.writable && (wanted.writes_tame || !self.writes_tame)))
            && (self.reads_tame || !wanted.reads_tame)
            && self.depth <= wanted.depth
            && (wanted.nullable || !self.nullable)
    }

    /// Whether the whole pointee may be loaded.
    pub(super) fn is_loadable(&self) -> bool {
        self.reads_tame || !self.pointee.has_floats()
    }

    /// The contract after moving by `first` bytes and any multiple of `stride` more, up to `last`.
    pub(super) fn moved(&self, first: i32, last: i32, stride: u32) -> Self {
        let varying = if first == last { 0 } else { stride };
        Self {
            before: self.before.strict_add_signed(first),
            after: self.after.strict_sub_signed(last),
            align: 1 << (self.align | first as u32 | varying).trailing_zeros(),
            ..self.clone()
        }
    }

    /// The contract of a part of the pointee.
    pub(super) fn part(&self, Index { first, last }: Index) -> Self {
        let parts = self.pointee.parts();
        let ((first, pointee), (last, _)) = (parts[first as usize].clone(), &parts[last as usize]);
        let stride = if let Kind::Repeated { stride, .. } = self.pointee.kind { stride } else { 0 };
        let moved = self.moved(first as i32, *last as i32, stride);
        let (before, after) = match (self.raw, stride == pointee.size && stride > 0) {
            (true, _) => (moved.before, moved.after),
            (false, true) => (first, self.pointee.size - last),
            (false, false) => (0, pointee.size),
        };
        Self { before, after, raw: self.raw || pointee.is_dense(), pointee, ..moved }
    }
}
