//! Reading and writing any bytes of an object through the integers, or cells, that hold them.

use spirel_ir::spirv::{ExecutionModel, MemoryModel, StorageClass};
use spirel_ir::{Builder, Diagnostic, Op, Value};
use spirel_layout::Layout;

use super::access::Access;
use super::backing::{Backing, Piece, pieces};
use super::bits::{Words, byte_mask, from_words, low_bytes, resize, to_words};
use super::chain::Typed;
use super::plan::Fallback;
use super::{Outcome, Storage};
use crate::Rung;
use crate::parts::opaque_bytes;
use crate::place::{Place, sum};

/// What holds the cells of an access.
#[derive(Clone, Copy)]
pub(super) enum Cells {
    Integers(Backing),
    /// The declared type, in cells of this many bytes.
    Leaves(u32),
}

/// One cell, ready to be read or written.
#[derive(Clone, Copy)]
enum Cell {
    Integer(Typed),
    /// The byte offset of a cell of the declared type.
    Leaf(Value),
}

impl Cells {
    fn width(&self) -> u32 {
        match self {
            Self::Integers(backing) => backing.cell,
            Self::Leaves(width) => *width,
        }
    }
}

impl Storage<'_, '_> {
    pub(super) fn load_scalar(
        &mut self,
        b: &mut Builder<'_>,
        access: &Access,
        layout: Layout,
    ) -> Outcome<Value> {
        let (ty, size) = (self.layouts[layout].ty, self.layouts[layout].size);
        let word = |start| self.load_bytes(b, &access.part(start), (size - start).min(4));
        let words: Words = (0..size).step_by(4).map(word).collect::<Outcome<_>>()?;
        from_words(b, ty, size, &words)
    }

    pub(super) fn store_scalar(
        &mut self,
        b: &mut Builder<'_>,
        access: &Access,
        layout: Layout,
        value: Value,
    ) -> Outcome {
        let size = self.layouts[layout].size;
        let mut words = to_words(b, value, size)?.into_iter().zip((0..size).step_by(4));
        words.try_for_each(|(word, start)| {
            self.store_bytes(b, &access.part(start), (size - start).min(4), word)
        })
    }

    /// Chooses what to reach `size` bytes through.
    fn cells_for(&mut self, b: &mut Builder<'_>, access: &Access, size: u32) -> Outcome<Cells> {
        let (object, backing) = (access.object, self.backing(access.object)?);
        if self.cx[self.layouts[backing.layout].ty].holds(spirel_ir::Traits::OPAQUE) {
            return Err(opaque_bytes());
        }
        if access.align.max(access.place.alignment()) >= size
            && let Some(narrow) = self.narrow_view(b, object, size)?
        {
            return Ok(Cells::Integers(narrow));
        }
        if self.has_cells_for(&backing, &access.place, size) {
            return Ok(Cells::Integers(backing));
        }
        match self.fallback(object)? {
            Fallback::View | Fallback::Replace => self.view(b, object, 4).map(Cells::Integers),
            Fallback::Accessor => {
                self.climb(object, Rung::Accessor);
                self.leaf_width(backing.layout).map(Cells::Leaves)
            }
            Fallback::Retype => Err("a variable of no fixed size is accessed through a cast".into()),
        }
    }

    /// Reads up to four bytes into the low end of a word, whose other bytes may be anything.
    pub(super) fn load_bytes(&mut self, b: &mut Builder<'_>, access: &Access, size: u32) -> Outcome<Value> {
        let cells = self.cells_for(b, access, size)?;
        let pieces = pieces(&access.place, size, access.align, cells.width());
        if pieces.len() > 1 && cells.width() == 4 && !access.place.modulus().is_multiple_of(4) {
            return self.load_straddling(b, access, &cells, size);
        }
        let mut word = b.u32(0);
        for Piece { start, len } in pieces {
            let (cell, shift) = self.locate(b, &cells, &access.part(start), len)?;
            let bits = self.load_cell(b, access, cell, len < cells.width())?;
            let bits = b.binary(Op::ShiftRightLogical, bits, shift);
            let mut bits = resize(b, self.cx.u32_type(), bits);
            if start + len < size {
                bits = low_bytes(b, bits, len);
            }
            let bits = b.binary_by(Op::ShiftLeftLogical, bits, (8 * start).into());
            word = b.binary(Op::BitwiseOr, word, bits);
        }
        Ok(word)
    }

    /// Reads unaligned bytes from the cells of the first and the last, which may be one cell.
    fn load_straddling(
        &mut self,
        b: &mut Builder<'_>,
        access: &Access,
        cells: &Cells,
        size: u32,
    ) -> Outcome<Value> {
        let (first, shift) = self.locate(b, cells, access, 1)?;
        let (last, _) = self.locate(b, cells, &access.part(size - 1), 1)?;
        let (low, high) = (self.load_cell(b, access, first, true)?, self.load_cell(b, access, last, true)?);
        let low = b.binary(Op::ShiftRightLogical, low, shift);
        // Two shifts, because one of 32 bits is undefined.
        let (high, rest) =
            (b.binary_by(Op::ShiftLeftLogical, high, 1), b.binary_by(Op::BitwiseXor, shift, 31));
        let high = b.binary(Op::ShiftLeftLogical, high, rest);
        Ok(b.binary(Op::BitwiseOr, low, high))
    }

    /// Writes the low bytes of a word, and no others.
    pub(super) fn store_bytes(
        &mut self,
        b: &mut Builder<'_>,
        access: &Access,
        size: u32,
        word: Value,
    ) -> Outcome {
        let cells = self.cells_for(b, access, size)?;
        for Piece { start, len } in pieces(&access.place, size, access.align, cells.width()) {
            let (access, bits) =
                (access.part(start), b.binary_by(Op::ShiftRightLogical, word, (8 * start).into()));
            if len == cells.width() {
                let (cell, _) = self.locate(b, &cells, &access, len)?;
                self.store_cell(b, &access, cell, bits)?;
            } else if let Some(narrow) = self.narrow_view_within(b, &access, len)? {
                for offset in (0..len).step_by(narrow.cell as usize) {
                    let bits = b.binary_by(Op::ShiftRightLogical, bits, (8 * offset).into());
                    let cell =
                        Cell::Integer(self.cell_pointer(b, &narrow, &access.place.offset_by(offset))?);
                    self.store_cell(b, &access, cell, bits)?;
                }
            } else {
                self.store_within(b, &access, &cells, len, bits)?;
            }
        }
        Ok(())
    }

    /// The widest narrow view whose cells make up exactly `len` bytes.
    fn narrow_view_within(
        &mut self,
        b: &mut Builder<'_>,
        access: &Access,
        len: u32,
    ) -> Outcome<Option<Backing>> {
        let fits_halves = len.is_multiple_of(2) && access.align.max(access.place.alignment()) >= 2;
        match if fits_halves { self.narrow_view(b, access.object, 2)? } else { None } {
            None => self.narrow_view(b, access.object, 1),
            halves => Ok(halves),
        }
    }

    /// Replaces some bytes of a cell.
    fn store_within(
        &mut self,
        b: &mut Builder<'_>,
        access: &Access,
        cells: &Cells,
        len: u32,
        bits: Value,
    ) -> Outcome {
        let (cell, shift) = self.locate(b, cells, access, len)?;
        let ty = self.cx.int_type(8 * cells.width().max(4), false);
        let (bits, mask) = (low_bytes(b, bits, len), self.cx.scalar(ty, byte_mask(len)).into());
        let bits = resize(b, ty, bits);
        let (bits, mask) =
            (b.binary(Op::ShiftLeftLogical, bits, shift), b.binary(Op::ShiftLeftLogical, mask, shift));
        let keep = b.binary_by(Op::BitwiseXor, mask, u64::MAX);
        if let (Cell::Integer(typed), true) = (cell, self.survey.objects[access.object].is_shared()) {
            // Another invocation may own the rest of the cell, and a plain read-modify-write would
            // undo its store.
            self.relaxed_atomic(b, access.object, Op::AtomicAnd, typed, Some(keep));
            self.relaxed_atomic(b, access.object, Op::AtomicOr, typed, Some(bits));
            return Ok(());
        }
        self.check_partial_store(b, access)?;
        let old = self.load_cell(b, access, cell, false)?;
        let kept = b.binary(Op::BitwiseAnd, old, keep);
        let new = b.binary(Op::BitwiseOr, kept, bits);
        self.store_cell(b, access, cell, new)
    }

    /// Refuses a read-modify-write of memory that other invocations write, and that has no atomics.
    pub(super) fn check_partial_store(&self, b: &Builder<'_>, access: &Access) -> Outcome {
        use ExecutionModel::{MeshEXT, MeshNV, TessellationControl};
        let data = &self.survey.objects[access.object];
        let shares_outputs = |entry: &spirel_ir::EntryPoint| {
            matches!(entry.model, MeshEXT | MeshNV | TessellationControl)
                && entry.interface.iter().any(|&it| data.owner.value() == it.into())
        };
        if data.is_shared()
            || (data.class() == StorageClass::Output && b.module.entry_points.iter().any(shares_outputs))
        {
            return Err(Diagnostic::new(
                "part of a scalar is stored in an output or a payload that invocations share",
            ));
        }
        Ok(())
    }

    /// The cell that holds `len` bytes, and how many bits into it they start.
    fn locate(
        &mut self,
        b: &mut Builder<'_>,
        cells: &Cells,
        access: &Access,
        len: u32,
    ) -> Outcome<(Cell, Value)> {
        let (width, place) = (cells.width(), &access.place);
        let shift = if place.modulus().is_multiple_of(width) {
            b.u32(8 * place.offset.rem_euclid(width.into()) as u32)
        } else if len == width {
            b.u32(0)
        } else {
            let bytes = place.bytes(b);
            let within = b.rem_by(bytes, width);
            b.binary_by(Op::ShiftLeftLogical, within, 3)
        };
        let cell = match cells {
            Cells::Integers(backing) => Cell::Integer(self.cell_pointer(b, backing, place)?),
            Cells::Leaves(_) => {
                let bytes = place.bytes(b);
                Cell::Leaf(b.binary_by(Op::BitwiseAnd, bytes, !u64::from(width - 1)))
            }
        };
        Ok((cell, shift))
    }

    /// A pointer to the cell that holds a place's first byte.
    pub(super) fn cell_pointer(
        &mut self,
        b: &mut Builder<'_>,
        backing: &Backing,
        place: &Place,
    ) -> Outcome<Typed> {
        if let Some(path) = self.fixed_cell(backing, place) {
            return Ok(self.chain(b, backing, place, &path));
        }
        let lanes = self.cell_lanes(backing, place).ok_or("an access lies outside its variable")?;
        let unit = num_integer::gcd(place.modulus(), backing.cell);
        let units = sum(b, &place.terms, unit, place.offset.div_euclid(unit.into()));
        let index = b.div_by(units, backing.cell / unit);
        let position = [b.div_by(index, lanes), b.rem_by(index, lanes)];
        let place = backing.cell_place(place, lanes, position);
        let path = self.cell_at(backing, &place).expect("the type is nothing but cells");
        Ok(self.chain(b, backing, &place, &path))
    }

    /// Reads a cell as an unsigned integer of at least 32 bits.
    fn load_cell(
        &mut self,
        b: &mut Builder<'_>,
        access: &Access,
        cell: Cell,
        is_partial: bool,
    ) -> Outcome<Value> {
        let typed = match cell {
            Cell::Integer(typed) => typed,
            Cell::Leaf(offset) => return self.access_leaf(b, access, offset, None),
        };
        let data = &self.survey.objects[access.object];
        // In Vulkan's memory model a plain load would race with atomics on the cell's other bytes.
        let may_race = is_partial && data.is_shared() && self.survey.objects[data.group].is_written;
        let value = match may_race && b.module.memory_model == MemoryModel::Vulkan {
            true => self.relaxed_atomic(b, access.object, Op::AtomicLoad, typed, None),
            false => self.load_typed(b, typed, typed.pointee, access.memory),
        };
        Ok(resize(b, self.cx.int_type(self.cx.int_width(typed.pointee).unwrap_or(32).max(32), false), value))
    }

    fn store_cell(&mut self, b: &mut Builder<'_>, access: &Access, cell: Cell, bits: Value) -> Outcome {
        match cell {
            Cell::Integer(typed) => {
                let value = resize(b, typed.pointee, bits);
                self.store_typed(b, typed, value, access.memory);
                Ok(())
            }
            Cell::Leaf(offset) => self.access_leaf(b, access, offset, Some(bits)).map(drop),
        }
    }
}
