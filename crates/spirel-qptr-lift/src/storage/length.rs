//! The length of a buffer's runtime array.

use spirel_ir::{Builder, Inst, Op, Operand, View};
use spirel_layout::{Count, Shape};

use super::backing::Backing;
use super::plan::Fallback;
use super::{Outcome, Storage};
use crate::Cause;

impl Storage<'_, '_> {
    pub(super) fn array_length(&mut self, b: &mut Builder<'_>, inst: Inst) -> Outcome {
        let View::BufferLength { ptr, offset, stride } = b.function().view(inst) else { return Ok(()) };
        let Some(object) = self.survey.root(b.func(), ptr) else {
            return self.unreachable_access(b, inst, ptr);
        };
        let place = self.survey.place(self.cx, b.func(), ptr);
        let mut backing = self.backing(object)?;
        if let Some((member, _)) = self
            .tail(&backing)
            .filter(|&(_, tail)| tail == (offset, stride) && place.offset == 0 && place.terms.is_empty())
        {
            let block = self
                .typed_pointer(b, ptr, object, self.layouts[backing.layout].ty)?
                .expect("the block is at its own start");
            b.function_mut().rewrite(inst, Op::ArrayLength, &[block.ptr.into(), Operand::Literal(member)]);
            return Ok(());
        }
        (self.current, self.is_changed) = (Some(Cause::of(b.module, b.func(), inst, &place)), true);
        let has_view = backing.is_open_ended && self.fallback(object)? != Fallback::Retype;
        if has_view && self.tail(&backing).is_none_or(|(_, (_, stride))| stride > 4) {
            backing = self.view(b, object, 4)?;
        }
        let (member, (start, step)) =
            self.tail(&backing).ok_or("the length is asked of something that has no runtime array")?;
        let whole = super::resolve::Path { steps: Default::default(), part: backing.layout };
        let block = self.chain(b, &backing, &place, &whole).ptr;
        let count =
            b.emit(Op::ArrayLength, Some(self.cx.u32_type()), &[block.into(), Operand::Literal(member)]);
        let (bytes, skipped) = (
            b.binary_by(Op::IMul, count.into(), step.into()),
            place.offset_by(offset).offset_by(-i64::from(start)).bytes(b),
        );
        let rest = b.binary(Op::ISub, bytes, skipped);
        let length = b.div_by(rest, stride.max(1));
        let length = b.zero_extend(b.type_of(inst.into()), length);
        b.replace(inst, length);
        Ok(())
    }

    /// The member, offset and stride of a block's runtime array.
    pub(super) fn tail(&self, backing: &Backing) -> Option<(u32, (u32, u32))> {
        let last = self.layouts.fields(backing.layout).last()?;
        let Shape::Sequence { stride, count: Count::Runtime, .. } = self.layouts[last.layout].shape else {
            return None;
        };
        Some((last.member, (last.offset, stride)))
    }
}
