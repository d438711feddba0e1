//! Objects: runs of bytes at distinct addresses.

use spirel_ir::{Table, handle};

use crate::scalar::Scalar;
use crate::{Fault, Run};

handle! {
    /// One instance of a variable, or one buffer.
    pub(crate) struct ObjectId;
}

#[derive(Clone, Debug)]
pub(crate) struct Memory {
    /// Objects start at multiples of this and are at least this far apart, so that neither null, nor
    /// a dangling pointer, nor the end of one object is the address of another.
    pub(crate) spacing: u64,
    pub(crate) objects: Table<ObjectId, Object>,
}

#[derive(Clone, Debug)]
pub(crate) struct Object {
    pub(crate) address: u64,
    pub(crate) bytes: Vec<Byte>,
    pub(crate) access: Access,
    /// The buffers of a descriptor array, which has no bytes of its own.
    pub(crate) elements: Vec<ObjectId>,
}

/// Who may touch an object.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Access {
    Private,
    Shared,
    ReadOnly,
    /// A local of a function that has returned.
    Dead,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Byte {
    bits: u8,
    undefined: u8,
    provenance: Option<ObjectId>,
    matrix: Option<spirel_ir::MatrixLayout>,
}

impl Byte {
    pub(crate) const UNDEFINED: Self = Self { bits: 0, undefined: u8::MAX, provenance: None, matrix: None };
}

impl Memory {
    /// Adds an object whose bytes are undefined.
    pub(crate) fn allocate(&mut self, size: u64, access: Access) -> ObjectId {
        let end = self.objects.values().last().map_or(0, |last| last.address + last.bytes.len() as u64);
        let (address, bytes) =
            (end.next_multiple_of(self.spacing) + self.spacing, vec![Byte::UNDEFINED; size as usize]);
        self.objects.push(Object { address, bytes, access, elements: Vec::new() })
    }

    /// Adds an object that holds `words`.
    pub(crate) fn upload(&mut self, words: &[u32], access: Access) -> ObjectId {
        let object = self.allocate(4 * words.len() as u64, access);
        for (bytes, &word) in self.objects[object].bytes.chunks_mut(4).zip(words) {
            write(bytes, Scalar::new(32, word.into()));
        }
        object
    }

    /// The words of an object, which must all be defined.
    pub(crate) fn download(&self, object: ObjectId) -> Run<Vec<u32>> {
        let word = |bytes| Ok(read(bytes).deciding("the contents of a buffer")? as u32);
        self.objects[object].bytes.chunks(4).map(word).collect()
    }

    /// The object that a pointer points into, and the offset.
    pub(crate) fn locate(&self, ptr: Scalar) -> Run<(ObjectId, i64)> {
        let address = ptr.deciding("an address")?;
        let by_address = || {
            let after = self.objects.values().partition_point(|object| object.address <= address);
            after.checked_sub(1).map(spirel_ir::Handle::new)
        };
        let object =
            ptr.provenance.or_else(by_address).ok_or(Fault::Undefined("a null or dangling pointer"))?;
        Ok((object, address.wrapping_sub(self.objects[object].address) as i64))
    }

    /// The `size` bytes at a pointer, and who may touch them.
    pub(crate) fn bytes(&mut self, ptr: Scalar, size: u64) -> Run<(&mut [Byte], Access)> {
        let (object, offset) = self.locate(ptr)?;
        let Object { bytes, access, .. } = &mut self.objects[object];
        if *access == Access::Dead {
            return Err(Fault::Undefined("an access to a local of a function that has returned"));
        }
        let out_of_bounds = Fault::OutOfBounds { offset, size, object_size: bytes.len() };
        let bytes = bytes.get_mut(offset as usize..).and_then(|rest| rest.get_mut(..size as usize));
        match (bytes, ptr.stray) {
            (None, _) => Err(out_of_bounds),
            (_, true) => Err(Fault::Undefined("an access through an index outside its array")),
            (Some(bytes), false) => Ok((bytes, *access)),
        }
    }

    /// The `size` bytes at a pointer, for writing.
    pub(crate) fn writable(&mut self, ptr: Scalar, size: u64) -> Run<&mut [Byte]> {
        match self.bytes(ptr, size)? {
            (_, Access::ReadOnly) => Err(Fault::Undefined("a store to read-only memory")),
            (bytes, _) => Ok(bytes),
        }
    }
}

/// The scalar that up to eight bytes hold.
pub(crate) fn read(bytes: &[Byte]) -> Scalar {
    let gather =
        |field: fn(&Byte) -> u8| bytes.iter().rev().fold(0, |high, low| high << 8 | u64::from(field(low)));
    let provenance = bytes[0].provenance.filter(|&first| bytes.iter().all(|it| it.provenance == Some(first)));
    Scalar {
        provenance,
        matrix: bytes[0].matrix,
        ..Scalar::partial(8 * bytes.len() as u8, gather(|it| it.bits), gather(|it| it.undefined))
    }
}

/// Fills up to eight bytes with a scalar.
pub(crate) fn write(bytes: &mut [Byte], Scalar { bits, undefined, provenance, matrix, .. }: Scalar) {
    for (byte, at) in bytes.iter_mut().zip((0..).step_by(8)) {
        *byte = Byte { bits: (bits >> at) as u8, undefined: (undefined >> at) as u8, provenance, matrix };
    }
}
