//! Pointers in memory.
//!
//! The first word of a stored pointer is its address. With 8 bytes the second is its tag. With 4
//! there is no room for one beside an offset of up to 4 GiB, so the tag goes at the same offset in a
//! *shadow* of the object, and copies carry it along.

use spirel_ir::{Attrs, Builder, Diagnostic, Inst, MemoryOperands, Op, Operands, Value};

use super::dispatch::Operation;
use super::form::{Flat, Form};
use super::{Flattening, Outcome};

pub(super) fn exchanged_with_host() -> Diagnostic {
    Diagnostic::new("a logical pointer is exchanged with the host or with another stage")
        .with_note("it has no meaning outside the shader; use an index or a PhysicalStorageBuffer pointer")
}

/// One word of a stored pointer.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Word {
    Address,
    Tag,
}

impl Flattening<'_, '_> {
    /// Whether any load takes a tag from a shadow.
    pub(super) fn has_shadows(&self) -> bool {
        let needs_tag = |&load| {
            !self.provenance.is_raw(Some(load))
                && self.form(&self.provenance.of_node(Some(load))).fixed_tag.is_none()
        };
        *self
            .variables
            .has_shadows
            .get_or_init(|| self.pointer_size() == 4 && self.provenance.loads.iter().any(needs_tag))
    }

    pub(super) fn load_pointer(
        &mut self,
        b: &mut Builder<'_>,
        inst: Inst,
        ptr: Value,
        form: Form,
    ) -> Outcome<Flat> {
        let node = self.provenance.node(b.func(), Some(inst));
        let address = self.access_word(b, inst, ptr, Word::Address, None)?;
        let tag = match form.fixed_tag {
            Some(tag) => b.u32(tag),
            None if self.pointer_size() == 4 && self.provenance.is_raw(node) => {
                self.tag_of_address(b, address)?
            }
            None => self.access_word(b, inst, ptr, Word::Tag, None)?,
        };
        let base = self.base_of_tag(b, tag, &self.provenance.of_node(node))?;
        let bytes = b.binary(Op::ISub, address, base);
        Ok(form.at_bytes(b, tag, bytes))
    }

    pub(super) fn store_pointer(
        &mut self,
        b: &mut Builder<'_>,
        inst: Inst,
        ptr: Value,
        value: Value,
    ) -> Outcome {
        let [address, tag] = self.address_and_tag(b, value)?;
        self.access_word(b, inst, ptr, Word::Address, Some(address))?;
        if self.pointer_size() == 8 || self.has_shadows() {
            self.access_word(b, inst, ptr, Word::Tag, Some(tag))?;
        }
        b.remove(inst);
        Ok(())
    }

    /// Loads one word for the load `inst`, or stores it for the store `inst`.
    fn access_word(
        &mut self,
        b: &mut Builder<'_>,
        inst: Inst,
        ptr: Value,
        word: Word,
        stored: Option<Value>,
    ) -> Outcome<Value> {
        let on_shadows = word == Word::Tag && self.pointer_size() == 4;
        let offset = if word == Word::Tag && !on_shadows { 4 } else { 0 };
        let pointer = self.pointer(b, 0, self.place(b, ptr).offset_by(offset));
        let is_any_internal = pointer.origin.objects().map(|it| self.survey.objects[it].is_internal()).max();
        // A chosen pointer may in truth be null, and list objects only because provenance is coarse.
        if is_any_internal == Some(false) && !pointer.origin.is_chosen {
            return Err(exchanged_with_host());
        }
        let head = [ptr].into_iter().chain(stored).map(Into::into);
        let memory = MemoryOperands::of(&b.function().operands(inst)[1 + usize::from(stored.is_some())..]);
        let operands: Operands = head.chain(memory.at_offset(offset).to_operands()).collect();
        let (op, ty) =
            if stored.is_some() { (Op::Store, None) } else { (Op::Load, Some(self.cx.u32_type())) };
        let operation = Operation { op: op.into(), ty, attrs: Attrs::NONE, operands, on_shadows };
        Ok(self.access(b, &operation, &[pointer])?.unwrap_or_else(|| b.u32(0)))
    }
}
