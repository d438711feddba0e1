//! The integers that stand for a pointer at run time.

use smallvec::SmallVec;
use spirel_ir::{Bound, Builder, Func, Handle, Inst, Op, Type, Value};

use super::Flattening;
use super::congruence::Congruence;
use super::origin::Origin;
use crate::object::Object;
use crate::place::{Place, Root, Term, sum};

/// Which parts of a pointer vary. Offsets are counted in steps of their modulus, so a pointer that
/// walks an array carries an index, and needs no division.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Form {
    /// The tag, if it can have only one.
    pub(super) fixed_tag: Option<u32>,
    pub(super) offsets: Congruence,
}

/// A pointer as integers. Those that its form fixes are constants.
#[derive(Clone, Copy)]
pub(super) struct Flat {
    pub(super) form: Form,
    pub(super) tag: Value,
    pub(super) steps: Value,
}

pub(super) type Parts = SmallVec<[Value; 2]>;

impl Form {
    /// How many integers vary.
    pub(super) fn part_count(self) -> usize {
        usize::from(self.fixed_tag.is_none()) + usize::from(self.offsets.modulus != 0)
    }

    /// The pointer that has the varying integers which `next` gives.
    pub(super) fn assemble(
        self,
        b: &mut Builder<'_>,
        mut next: impl FnMut(&mut Builder<'_>) -> Value,
    ) -> Flat {
        let tag = match self.fixed_tag {
            Some(tag) => b.u32(tag),
            None => next(b),
        };
        Flat { form: self, tag, steps: if self.offsets.modulus == 0 { b.u32(0) } else { next(b) } }
    }

    /// The pointer with a tag and an offset in bytes.
    pub(super) fn at_bytes(self, b: &mut Builder<'_>, tag: Value, bytes: Value) -> Flat {
        let Congruence { residue, modulus } = self.offsets;
        let past = b.binary_by(Op::ISub, bytes, residue as u64);
        let steps = if modulus == 0 { b.u32(0) } else { divide_exactly(b, past, modulus) };
        Flat { form: self, tag: self.fixed_tag.map_or(tag, |tag| b.u32(tag)), steps }
    }

    /// The type in which a function returns the varying integers.
    pub(super) fn result_type(self, cx: &spirel_ir::Context) -> Type {
        match self.part_count() {
            0 => cx.void_type(),
            1 => cx.u32_type(),
            _ => cx.vector(cx.u32_type(), 2),
        }
    }
}

/// Divides a multiple of `divisor` by it, with a shift and a multiplication by the odd part's inverse.
pub(super) fn divide_exactly(b: &mut Builder<'_>, value: Value, divisor: u32) -> Value {
    let odd = divisor >> divisor.trailing_zeros();
    // Each of Newton's steps doubles the bits that are right, from three.
    let inverse =
        (0..4).fold(odd, |inverse, _| inverse.wrapping_mul(2u32.wrapping_sub(odd.wrapping_mul(inverse))));
    let shifted = b.div_by(value, divisor / odd);
    b.binary_by(Op::IMul, shifted, inverse.into())
}

impl Flat {
    pub(super) fn parts(self) -> Parts {
        let tag = self.form.fixed_tag.is_none().then_some(self.tag);
        tag.into_iter().chain((self.form.offsets.modulus != 0).then_some(self.steps)).collect()
    }

    /// A place that starts from this pointer, as one that starts from the object.
    pub(super) fn rebase(self, place: &Place) -> Place {
        let Congruence { residue, modulus } = self.form.offsets;
        place.offset_by(residue).indexed(Term::new(self.steps, modulus, Bound::None))
    }
}

impl Flattening<'_, '_> {
    /// An object's tag. The index into an array of buffers goes above these bits.
    pub(super) fn tag_of(object: Option<Object>) -> u32 {
        object.map_or(0, |object| object.index() as u32 + 1)
    }

    pub(super) fn tag_bits(&self) -> u32 {
        (self.survey.objects.len() as u32 + 1).ilog2() + 1
    }

    pub(super) fn is_array_of_buffers(&self, object: Object) -> bool {
        self.survey.objects[object].descriptors(self.cx).is_some()
    }

    pub(super) fn form(&self, origin: &Origin) -> Form {
        let fixed_tag = match origin.targets[..] {
            [] if origin.wide.is_none() => Some(0),
            [(object, _)] if !object.is_some_and(|object| self.is_array_of_buffers(object)) => {
                Some(Self::tag_of(object))
            }
            _ => None,
        };
        Form { fixed_tag, offsets: origin.offsets() }
    }

    /// The form of an anchor, or with no instruction, of a function's result.
    pub(super) fn form_of(&self, func: Func, inst: Option<Inst>) -> Form {
        self.form(&self.provenance.of_node(self.provenance.node(func, inst)))
    }

    /// The pointer that a place starts from.
    pub(super) fn root_of(&self, b: &mut Builder<'_>, place: &Place) -> Flat {
        let (fixed_tag, known) = match place.root {
            Root::Anchor(anchor) => (0, self.flats.get(anchor).copied().flatten()),
            Root::Object(object) => (Self::tag_of(Some(object)), None),
            Root::Null | Root::Undefined => (0, None),
        };
        known.unwrap_or_else(|| {
            Form { fixed_tag: Some(fixed_tag), offsets: Congruence::ZERO }.assemble(b, |b| b.u32(0))
        })
    }

    pub(super) fn tag(&self, b: &mut Builder<'_>, place: &Place) -> Value {
        let tag = self.root_of(b, place).tag;
        let Some(element) = place.element else { return tag };
        let element = b.zero_extend(self.cx.u32_type(), element);
        let element = b.binary_by(Op::ShiftLeftLogical, element, self.tag_bits().into());
        b.add(element, tag)
    }

    /// A place's offset, in steps of a progression that holds it.
    pub(super) fn steps(&self, b: &mut Builder<'_>, place: &Place, offsets: Congruence) -> Value {
        let place = self.root_of(b, place).rebase(place);
        let own = Congruence::new(place.offset, place.modulus());
        // Only an undefined pointer is outside the progression.
        if offsets.modulus == 0 || offsets.join(own) != offsets {
            return b.u32(0);
        }
        sum(b, &place.terms, offsets.modulus, (place.offset - offsets.residue) / i64::from(offsets.modulus))
    }

    pub(super) fn bytes(&self, b: &mut Builder<'_>, place: &Place) -> Value {
        self.steps(b, place, Congruence::ANY)
    }

    /// A place in a form that can hold it.
    pub(super) fn convert(&self, b: &mut Builder<'_>, place: &Place, form: Form) -> Flat {
        let tag = match form.fixed_tag {
            Some(tag) => b.u32(tag),
            None => self.tag(b, place),
        };
        Flat { form, tag, steps: self.steps(b, place, form.offsets) }
    }
}
