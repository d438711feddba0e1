//! The pointers that instructions other than accesses take.

use spirel_ir::spirv::GlslStd450Op;
use spirel_ir::{Builder, ExtSet, Function, Inst, View};

use super::{Outcome, Storage};

impl Storage<'_, '_> {
    /// Gives an instruction that lowering did not understand the typed pointer that it needs.
    pub(super) fn typed(&mut self, b: &mut Builder<'_>, inst: Inst) -> Outcome {
        let View::Typed { ptr } = b.function().view(inst) else { return Ok(()) };
        let pointee = self.cx.pointer_parts(b.type_of(inst.into())).map(|(_, pointee)| pointee);
        let typed = match self.survey.root(b.func(), ptr).zip(pointee) {
            Some((object, pointee)) => self.typed_pointer(b, ptr, object, pointee)?,
            None => None,
        };
        let typed = match (typed, written_through(b.function(), inst).zip(pointee)) {
            (Some(typed), _) => typed,
            (None, Some((user, pointee))) => {
                // The store is rebuilt when its turn comes.
                let (result, block, position) = (self.temporary(b, pointee), b.block(), b.position());
                b.go_to(block, Some(user));
                let value = b.load(pointee, result.ptr, &[]);
                b.store(ptr, value, &[]);
                b.go_to(block, position);
                result
            }
            (None, None) => {
                return Err(
                    "an instruction needs a pointer to a part of a variable that has its pointee type".into(),
                );
            }
        };
        b.replace(inst, typed.ptr);
        Ok(())
    }
}

/// The instruction that follows a typed pointer, if all it does with it is to store a result.
pub(super) fn written_through(function: &Function, typed: Inst) -> Option<Inst> {
    const MODF: u32 = GlslStd450Op::Modf as u32;
    const FREXP: u32 = GlslStd450Op::Frexp as u32;
    let user = function.next_inst(function.entry()?, Some(typed))?;
    let View::Ext { set: ExtSet::GLSL, op: MODF | FREXP, args: &[_, ptr] } = function.view(user) else {
        return None;
    };
    (ptr == typed.into()).then_some(user)
}
