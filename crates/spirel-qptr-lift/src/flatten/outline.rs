//! Helper functions, which keep the output linear where many accesses may each reach many objects.

use smallvec::SmallVec;
use spirel_ir::spirv::StorageClass;
use spirel_ir::{
    Attrs, Bound, Builder, Func, Function, MatrixLayout, Op, Operand, Type, Value, Variable, View,
};

use super::congruence::Congruence;
use super::dispatch::{Operation, Pointer};
use super::form::Form;
use super::origin::Origin;
use super::{Flattening, Outcome};
use crate::narrow;
use crate::place::{Place, Root, Term};

/// A copy between two pointers of many targets moves this many bytes at a time.
const CHUNK: u32 = 64;

/// What a helper does, and for which entry point.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) enum Helper {
    /// An operation through a wide pointer. Its operands that are parameters are blanked.
    Access {
        root: Option<Func>,
        operation: Operation,
        position: usize,
        offsets: Congruence,
        matrix: Option<MatrixLayout>,
        typed: Option<Type>,
    },
    BaseOfTag(Option<Func>),
    TagOfAddress(Option<Func>),
}

impl Flattening<'_, '_> {
    /// Calls a helper, which `body` writes from its parameters if this is its first use.
    pub(super) fn call_outlined(
        &mut self,
        b: &mut Builder<'_>,
        helper: Helper,
        result: Option<Type>,
        args: &[Value],
        body: impl FnOnce(&mut Self, &mut Builder<'_>, &[Value]) -> Outcome<Option<Value>>,
    ) -> Outcome<Option<Value>> {
        let cx = self.cx;
        let wide_args: SmallVec<[Value; 4]> = args.iter().map(|&arg| narrow::widen(b, arg)).collect();
        if !self.helpers.contains_key(&helper) {
            let [types, wide_types]: [SmallVec<[Type; 4]>; 2] =
                [args, &wide_args].map(|args| args.iter().map(|&arg| b.type_of(arg)).collect());
            let wide_result = result.map_or_else(|| cx.void_type(), |ty| narrow::wide_type(b, ty));
            let func = b.module.add_func(Function::define(cx, wide_result, &wide_types));
            self.helpers.insert(helper.clone(), func);
            let b = &mut Builder::new(cx, b.module, func);
            let params = b.function().params.clone().into_iter().zip(types);
            let params: SmallVec<[Value; 4]> =
                params.map(|(param, ty)| narrow::convert(b, ty, param.into())).collect();
            let value = body(self, b, &params)?.map(|value| narrow::widen(b, value));
            b.ret(value);
        }
        let value = b.call(self.helpers[&helper], &wide_args);
        Ok(result.map(|ty| narrow::convert(b, ty, value)))
    }

    /// Does an operation through a wide pointer in a helper that all like it share.
    pub(super) fn call_helper(
        &mut self,
        b: &mut Builder<'_>,
        operation: &Operation,
        pointer: &Pointer,
    ) -> Outcome<Option<Value>> {
        let place = pointer.root.rebase(&pointer.place);
        // Few kinds of offset are told apart, so that there are few helpers.
        let is_start = place.offset == 0 && place.terms.is_empty();
        let offsets = if is_start { Congruence::ZERO } else { Congruence::new(0, place.alignment().min(4)) };
        let form = Form { fixed_tag: None, offsets };
        let mut args = self.convert(b, &pointer.place, form).parts();
        let (mut shape, mut positions) = (operation.clone(), SmallVec::<[usize; 4]>::new());
        shape.operands[pointer.position] = Operand::Literal(0);
        for (position, operand) in shape.operands.iter_mut().enumerate() {
            if let Some(value) =
                operand.value().filter(|value| value.inst().is_some() || is_data(operation, position))
            {
                *operand = b.type_of(value).into();
                args.push(value);
                positions.push(position);
            }
        }
        let Pointer { position, typed, place: Place { matrix, .. }, .. } = *pointer;
        let helper =
            Helper::Access { root: self.root, operation: shape.clone(), position, offsets, matrix, typed };
        self.call_outlined(b, helper, operation.result(self.cx), &args, |this, b, params| {
            let mut params = params.iter().copied();
            let root = form.assemble(b, |_| params.next().expect("one parameter for each part"));
            positions
                .into_iter()
                .zip(params)
                .for_each(|(position, param)| shape.operands[position] = param.into());
            let (origin, place) = (
                Origin { wide: Some(offsets), ..Origin::anywhere() },
                Place { matrix, ..Place::at(Root::Undefined) },
            );
            this.dispatch(b, shape, &[Pointer { position, place, root, origin, typed }])
        })
    }

    /// Copies by way of a private variable, so that the two pointers' targets add and do not multiply.
    pub(super) fn copy_in_two_steps(
        &mut self,
        b: &mut Builder<'_>,
        copy: &Operation,
        sides: [&Pointer; 2],
    ) -> Outcome {
        let size = match View::of(copy.op, &copy.operands) {
            View::CopyBytes { size, .. } => b.zero_extend(self.cx.u32_type(), size),
            View::Copy { from_type, .. } => {
                let words = self.words_type(from_type)?;
                return self.copy_through(b, copy, sides.map(Pointer::clone), words);
            }
            _ => return Ok(()),
        };
        let chunk = self.cx.array(self.cx.u32_type(), Some(self.cx.u32(CHUNK / 4)), Attrs::NONE);
        let (rounded, mut outcome) = (b.binary_by(Op::IAdd, size, (CHUNK - 1).into()), Ok(()));
        let chunks = b.div_by(rounded, CHUNK);
        b.for_range(b.u32(0), chunks, |b, index| {
            let done = b.binary_by(Op::IMul, index, CHUNK.into());
            let left = b.binary(Op::ISub, size, done);
            let is_last = b.compare(Op::ULessThan, left, b.u32(CHUNK));
            let mut step = copy.clone();
            step.operands[2] = b.select(is_last, left, b.u32(CHUNK)).into();
            let sides = sides.map(|side| Pointer {
                place: side.place.indexed(Term::new(index, CHUNK, Bound::None)),
                ..side.clone()
            });
            outcome = self.copy_through(b, &step, sides, chunk);
        });
        outcome
    }

    fn copy_through(
        &mut self,
        b: &mut Builder<'_>,
        copy: &Operation,
        [to, from]: [Pointer; 2],
        words: Type,
    ) -> Outcome {
        let declare =
            || b.module.add_global(Variable::new(self.cx, StorageClass::Private, words).untyped(Attrs::NONE));
        let scratch = (*self.variables.scratch.entry(words).or_insert_with(declare)).into();
        let [mut read, mut write] = [copy.clone(), copy.clone()];
        (read.operands[0], write.operands[1]) = (scratch, scratch);
        if let View::Copy { from_type, .. } = View::of(copy.op, &copy.operands) {
            read.operands[2] = from_type.into();
        }
        self.access(b, &read, &[from])?;
        self.access(b, &write, &[to]).map(drop)
    }
}

/// Whether an operand is what a store or an atomic writes, as opposed to a scope or semantics.
fn is_data(operation: &Operation, position: usize) -> bool {
    match operation.op.spv() {
        Some(Op::Store) => position == 1,
        Some(Op::AtomicCompareExchange | Op::AtomicCompareExchangeWeak) => position > 3,
        _ => operation.op.is_atomic() && position > 2,
    }
}
