//! Giving a consumer real handles: one copy of it for each combination of descriptors that can reach it.

use itertools::Itertools;
use spirel_ir::spirv::Decoration;
use spirel_ir::{Attr, Bound, Builder, Inst, Op, Opcode, Operand, Type, TypeKind, Value};

use crate::choices::{Choice, allows_non_uniform, image_of};
use crate::descriptors::{Descriptors, Place};
use crate::plan::Need;

/// The second half of the code of a sampled image that is one descriptor.
pub(crate) const OWN_SAMPLER: u32 = 0;

/// Replaces a consumer whose operands have become codes.
pub(crate) fn consume(b: &mut Builder<'_>, descriptors: &Descriptors, inst: Inst, needs: &[Need]) {
    let codes = needs.iter().map(|need| Code::of(b, inst, need)).collect();
    let consumer = Consumer { descriptors, inst, needs, codes };
    let options = |need: &Need| need.choices.iter().copied().map(Some).pad_using(1, |_| None).collect_vec();
    let arms: Vec<Arm> = needs.iter().map(options).multi_cartesian_product().collect();
    let result = b.function()[inst].ty.filter(|&ty| b.cx.kind(ty) != TypeKind::Void);
    let value = if arms.len() > 1 && takes_derivatives(b.function()[inst].op) {
        // Neighbouring fragments may choose differently, so all of them run every copy.
        let values: Vec<Option<Value>> = arms.iter().map(|arm| consumer.copy(b, arm, true)).collect();
        consumer.choose(b, &arms, result, |_, position| values[position])
    } else {
        consumer.choose(b, &arms, result, |b, position| consumer.copy(b, &arms[position], false))
    };
    match value {
        Some(value) => b.replace(inst, value),
        None => b.remove(inst),
    }
}

fn takes_derivatives(op: Opcode) -> bool {
    matches!(
        op.spv(),
        Some(
            Op::ImageSampleImplicitLod
                | Op::ImageSampleDrefImplicitLod
                | Op::ImageSampleProjImplicitLod
                | Op::ImageSampleProjDrefImplicitLod
                | Op::ImageSparseSampleImplicitLod
                | Op::ImageSparseSampleDrefImplicitLod
                | Op::ImageSparseSampleProjImplicitLod
                | Op::ImageSparseSampleProjDrefImplicitLod
                | Op::ImageQueryLod
                | Op::ImageSampleFootprintNV
        )
    )
}

/// A choice for each need, or none where the handle is undefined.
type Arm = Vec<Option<Choice>>;

/// The addresses in a code.
#[derive(Clone, Copy)]
struct Code {
    first: Value,
    /// Absent where no choice has a separate sampler.
    sampler: Option<Value>,
}

impl Code {
    fn of(b: &mut Builder<'_>, inst: Inst, need: &Need) -> Self {
        let (user, position) = need.texel.map_or((inst, need.position), |texel| (texel, 0));
        let code = b.function().operands(user)[position].value().expect("a need is a value");
        if b.cx[need.handle].op != Op::TypeSampledImage {
            return Self { first: code, sampler: None };
        }
        let has_sampler = need.choices.iter().any(|choice| choice.sampler.is_some());
        Self { first: b.extract(code, 0), sampler: has_sampler.then(|| b.extract(code, 1)) }
    }
}

struct Consumer<'a> {
    descriptors: &'a Descriptors,
    inst: Inst,
    needs: &'a [Need],
    codes: Vec<Code>,
}

impl Consumer<'_> {
    /// Runs `body` for the arm that the codes name. The last arm takes whatever the others do not.
    fn choose(
        &self,
        b: &mut Builder<'_>,
        arms: &[Arm],
        result: Option<Type>,
        mut body: impl FnMut(&mut Builder<'_>, usize) -> Option<Value>,
    ) -> Option<Value> {
        if let [first, _] = arms {
            let is_first = self.test(b, first);
            return b.if_else(is_first, result, |b, is_first| body(b, usize::from(!is_first)));
        }
        let positions: Vec<u32> = (0..arms.len() as u32).collect();
        let mut selector = b.u32(arms.len() as u32 - 1);
        for (arm, position) in arms[..arms.len() - 1].iter().zip(0..) {
            let is_chosen = self.test(b, arm);
            selector = b.select(is_chosen, b.u32(position), selector);
        }
        b.switch(selector, &positions, result, body)
    }

    /// Whether the codes name an arm, asking only about what differs between arms.
    fn test(&self, b: &mut Builder<'_>, arm: &Arm) -> Value {
        let mut tests = Vec::new();
        for ((need, code), choice) in self.needs.iter().zip(&self.codes).zip(arm) {
            let Some(choice) = choice else { continue };
            if need.choices.iter().any(|other| other.place != choice.place) {
                tests.push(self.is_at(b, code.first, choice.place));
            }
            if let Some(sampler) =
                code.sampler.filter(|_| need.choices.iter().any(|it| it.sampler != choice.sampler))
            {
                tests.push(match choice.sampler {
                    Some(place) => self.is_at(b, sampler, place),
                    None => b.compare(Op::IEqual, sampler, b.u32(OWN_SAMPLER)),
                });
            }
        }
        let both = |left, right| b.op(Op::LogicalAnd, b.cx.bool_type(), &[left, right]);
        tests.into_iter().reduce(both).expect("two arms differ in something")
    }

    fn is_at(&self, b: &mut Builder<'_>, address: Value, place: Place) -> Value {
        let start = b.u32(self.descriptors.address(place));
        if place.offset.is_some() {
            return b.compare(Op::IEqual, address, start);
        }
        let offset = b.binary(Op::ISub, address, start);
        b.compare(Op::ULessThan, offset, b.u32(self.descriptors.table[place.descriptor].size))
    }

    /// Emits the consumer for one arm. A speculative copy runs even when the codes name another.
    fn copy(&self, b: &mut Builder<'_>, arm: &Arm, is_speculative: bool) -> Option<Value> {
        let mut operands = b.operands(self.inst);
        for ((need, &code), choice) in self.needs.iter().zip(&self.codes).zip(arm) {
            let first = b.function().inst_count();
            let mut value = match *choice {
                Some(choice) => self.handle(b, need, code, choice, is_speculative),
                None => b.cx.undef(need.reference.unwrap_or(need.handle)).into(),
            };
            if let Some(texel) = need.texel {
                let mut operands = b.operands(texel);
                operands[0] = value.into();
                value = copy_with(b, texel, &operands).into();
            }
            let mut places = choice.iter().flat_map(|choice| [Some(choice.place), choice.sampler]).flatten();
            if places.any(|place| place.offset.is_none()) && allows_non_uniform(b.module) {
                mark_non_uniform(b, first);
            }
            operands[need.position] = value.into();
        }
        let copy = copy_with(b, self.inst, &operands);
        b.function()[copy].ty.map(|_| copy.into())
    }

    fn handle(
        &self,
        b: &mut Builder<'_>,
        need: &Need,
        code: Code,
        choice: Choice,
        is_speculative: bool,
    ) -> Value {
        let stored = |place: Place| self.descriptors.table[place.descriptor].handle;
        let ptr = self.pointer(b, code.first, choice.place, is_speculative);
        if let Some(reference) = need.reference {
            return b.op(Opcode::QTyped, reference, &[ptr]);
        }
        let mut handle = b.load(stored(choice.place), ptr, &[]);
        let image = image_of(b.cx, stored(choice.place));
        if image != stored(choice.place) && (choice.sampler.is_some() || image == need.handle) {
            handle = b.op(Op::Image, image, &[handle]);
        }
        let Some((place, address)) = choice.sampler.zip(code.sampler) else { return handle };
        let ptr = self.pointer(b, address, place, is_speculative);
        let sampler = b.load(stored(place), ptr, &[]);
        b.op(Op::SampledImage, need.handle, &[handle, sampler])
    }

    fn pointer(&self, b: &mut Builder<'_>, address: Value, place: Place, is_speculative: bool) -> Value {
        let data = &self.descriptors.table[place.descriptor];
        if let Some(offset) = place.offset {
            return b.offset(data.global.into(), offset as i32);
        }
        let mut offset = b.binary_by(Op::ISub, address, data.base.into());
        if is_speculative {
            let is_inside = b.compare(Op::ULessThan, offset, b.u32(data.size));
            offset = b.select(is_inside, offset, b.u32(0));
        }
        let index = b.div_by(offset, data.stride);
        let bound =
            if data.is_sized { Bound::Below(data.size.div_ceil(data.stride)) } else { Bound::InArray };
        b.index(data.global.into(), index, data.stride, bound)
    }
}

/// Emits an instruction again, with its decorations, on other operands.
fn copy_with(b: &mut Builder<'_>, inst: Inst, operands: &[Operand]) -> Inst {
    let original = b.function()[inst];
    let copy = b.emit(original.op, original.ty, operands);
    b.function_mut()[copy].attrs = original.attrs;
    copy
}

/// Decorates the pointers and handles among the instructions made from the `first` on.
fn mark_non_uniform(b: &mut Builder<'_>, first: usize) {
    let cx = b.cx;
    for inst in (first..b.function().inst_count()).map(<Inst as spirel_ir::Handle>::new) {
        let data = &mut b.function_mut()[inst];
        if data.ty.is_some_and(|ty| cx.int_width(ty).is_none() && cx.kind(ty) != TypeKind::Bool) {
            data.attrs = cx.with_attr(data.attrs, Attr::flag(Decoration::NonUniform));
        }
    }
}
